// The code switch, links to copy, tables of words, sliders, and figures that enlarge.
{
  const page = document.documentElement;
  const describeSwitch = () =>
    document.querySelector(".btn-code-switch")?.setAttribute("aria-pressed", page.dataset.code === "shown");
  const setCode = (state) =>
    proofbook.keepingPlace(() => {
      page.dataset.code = state;
      describeSwitch();
    });
  proofbook.switchCode = () => {
    const state = page.dataset.code === "shown" ? "hidden" : "shown";
    localStorage.setItem("proofbook-code", state);
    setCode(state);
  };
  // Back may revive a page that was left before the switch was thrown.
  addEventListener("pageshow", (event) => {
    if (event.persisted) setCode(localStorage.getItem("proofbook-code") ?? page.dataset.code);
  });
  describeSwitch();

  // The prose speaks of a chapter's sizes, so their cell leaves a way to see them.
  for (const cell of document.querySelectorAll(".cell.tag_parameters")) {
    const properties = { className: "proofbook-sizes", textContent: "Show the sizes, and the code" };
    cell.append(proofbook.element("button", { ...properties, onclick: proofbook.switchCode }));
  }

  for (const link of document.querySelectorAll(".proofbook-permalink")) {
    link.addEventListener("click", async () => {
      if (!navigator.clipboard) return; // plain HTTP has none, and the address bar holds the link
      await navigator.clipboard.writeText(link.href);
      link.classList.add("proofbook-copied");
      setTimeout(() => link.classList.remove("proofbook-copied"), 1500);
    });
  }

  // On a phone the style sheet stacks the cells of a wordy table, so each needs its column's name.
  for (const table of document.querySelectorAll("article table.table:not(.proofbook-table *)")) {
    const cells = [...table.querySelectorAll("tbody td")];
    if (table.querySelectorAll("thead th").length < 3 || !cells.some((cell) => cell.textContent.length > 70)) continue;
    table.classList.add("proofbook-wordy");
    for (const cell of cells.filter((cell) => cell.cellIndex && cell.textContent.trim())) {
      const name = table.tHead.rows[0].cells[cell.cellIndex].querySelector("p")?.innerHTML ?? "";
      cell.prepend(proofbook.element("small", { className: "proofbook-column", innerHTML: name }));
    }
    proofbook.watch(table);
  }

  for (const slider of document.querySelectorAll(".proofbook-slider")) {
    const { frames, labels, start } = JSON.parse(slider.dataset.slider);
    const image = slider.previousElementSibling;
    const range = proofbook.element("input", { type: "range", min: 0, max: frames.length - 1, autocomplete: "off" });
    const label = proofbook.element("output");
    const showFrame = (index) => {
      range.value = index;
      range.setAttribute("aria-valuetext", labels[index]);
      label.value = labels[index];
      image.src = frames[index];
    };
    const preload = () => frames.forEach((src) => proofbook.element("img", { src }));
    range.setAttribute("aria-label", "Vary the figure");
    range.addEventListener("input", () => showFrame(range.value));
    range.addEventListener("focus", preload, { once: true });
    slider.append(range, label);
    showFrame(start);
  }

  const lightbox = proofbook.element("dialog", { className: "proofbook-lightbox", onclick: () => lightbox.close() });
  document.body.append(lightbox);
  for (const image of document.querySelectorAll(".cell_output img")) {
    const enlarge = () => {
      const large = proofbook.element("img", { src: image.src, alt: image.alt });
      large.style.minWidth = `${image.naturalWidth}px`;
      lightbox.replaceChildren(proofbook.element("button", { textContent: "Close" }), large);
      lightbox.showModal();
    };
    image.tabIndex = 0;
    image.addEventListener("click", enlarge);
    image.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or it would press Close
      enlarge();
    });
  }
}
