// Show a mentioned box in place: on pointing, on focus, or on a first tap.
{
  let loading;
  // The list of the book's boxes, which the build writes. It is loaded on first use.
  proofbook.boxes = () =>
    (loading ??= new Promise((loaded) => {
      const src = new URL("_static/proofbook/boxes.js", proofbook.root);
      document.head.append(proofbook.element("script", { src, onload: () => loaded(PROOFBOOK_BOXES) }));
    }));

  proofbook.address = (box) => new URL(box.address, proofbook.root).href;

  proofbook.boxAt = async (address) => (await proofbook.boxes()).find((box) => proofbook.address(box) === address);

  // A box's heading or body, with links that work from this page.
  proofbook.copy = (box, part) => {
    const node = proofbook.element("div", { innerHTML: box[part] });
    node.querySelectorAll(".proofbook-permalink").forEach((link) => link.remove());
    for (const child of node.querySelectorAll("[id]")) {
      child.classList.toggle("proofbook-meant", box.address.endsWith(`#${child.id}`));
      child.removeAttribute("id");
    }
    for (const link of node.querySelectorAll("a[href]")) {
      link.href = new URL(link.getAttribute("href"), proofbook.address(box));
      link.classList.remove("proofbook-mention");
    }
    for (const image of node.querySelectorAll("img")) image.src = new URL(image.getAttribute("src"), proofbook.address(box));
    return node;
  };

  const preview = proofbook.element("aside", { className: "proofbook-preview bd-article", hidden: true });
  preview.setAttribute("aria-label", "Preview");
  document.body.append(preview);
  let current = null;
  let timer;
  let touching = false;

  function hide() {
    clearTimeout(timer);
    current = null;
    preview.hidden = true;
  }

  async function show(link) {
    clearTimeout(timer);
    current = link;
    const box = await proofbook.boxAt(link.href);
    if (!box || current !== link) return;
    const footer = proofbook.element("footer");
    footer.append(
      proofbook.element("a", { href: link.href, textContent: `Open in “${box.chapter}”`, onclick: hide }),
      proofbook.element("button", { textContent: "Close", onclick: hide }),
    );
    preview.replaceChildren(proofbook.copy(box, "body"), footer);
    preview.hidden = false;
    position(link);
    await proofbook.typeset(preview);
    if (current !== link) return;
    position(link);
    preview.scrollTop = preview.querySelector("p.proofbook-meant")?.offsetTop ?? 0; // one of a box's definitions
  }

  // Below the link or above it, whichever has room, and never over it.
  function position(link) {
    const box = link.getBoundingClientRect();
    const below = innerHeight - box.bottom - 14;
    const above = box.top - 14;
    const goesBelow = below >= Math.min(preview.scrollHeight, above);
    const left = Math.min(box.left - 40, document.documentElement.clientWidth - preview.offsetWidth - 8);
    preview.style.maxHeight = `${goesBelow ? below : above}px`;
    preview.style.left = `${Math.max(8, left)}px`;
    preview.style.top = `${scrollY + (goesBelow ? box.bottom + 6 : box.top - 6 - preview.offsetHeight)}px`;
  }

  const mention = (event) => event.target.closest?.("a.proofbook-mention");
  const soon = (action) => {
    clearTimeout(timer);
    timer = setTimeout(action, 350);
  };

  document.addEventListener("pointerdown", (event) => (touching = event.pointerType !== "mouse"));
  document.addEventListener("pointerover", (event) => {
    if (event.pointerType !== "mouse") return;
    const link = mention(event);
    if (preview.contains(event.target) || (link && link === current)) clearTimeout(timer);
    else soon(link ? () => show(link) : hide);
  });
  document.addEventListener("focusin", (event) => {
    if (mention(event)?.matches(":focus-visible")) show(mention(event));
    else if (!mention(event) && !preview.contains(event.target)) hide();
  });
  document.addEventListener("click", (event) => {
    const link = mention(event);
    if (link && touching && link !== current) {
      event.preventDefault();
      show(link);
    } else if (!preview.contains(event.target) || event.target.closest("a")) hide();
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && hide());
}
