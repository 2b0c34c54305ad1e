// A click or tap on a result in the graph traces all that it rests on, and a second opens it.
if (document.querySelector(".proofbook-graph")) {
  const nodes = [...document.querySelectorAll(".proofbook-graph a")];
  const byClaim = new Map(nodes.map((node) => [node.dataset.claim, node]));
  const bar = proofbook.element("aside", { className: "proofbook-selection", hidden: true });
  bar.setAttribute("aria-live", "polite");
  document.querySelector("article").append(bar);
  let selected = null;
  let traced = null;

  function trace(start) {
    traced = start;
    const found = new Set(start ? [start] : []);
    for (const claim of found) {
      for (const cited of byClaim.get(claim).dataset.cites.split(" ")) if (byClaim.has(cited)) found.add(cited);
    }
    for (const svg of document.querySelectorAll(".proofbook-graph svg")) {
      const items = [...svg.querySelectorAll("[data-claim], [data-to]")];
      for (const item of items) item.classList.toggle("traced", found.has(item.dataset.claim ?? item.dataset.to));
      svg.classList.toggle("tracing", Boolean(svg.querySelector(".traced")));
    }
    if (start) describe(start, [...found].slice(1));
    else bar.hidden = true;
  }

  async function describe(claim, sources) {
    const href = new URL(byClaim.get(claim).getAttribute("href"), location).href;
    const box = await proofbook.boxAt(href);
    if (traced !== claim) return;
    const marked = (verdict) => sources.filter((source) => byClaim.get(source).dataset.printed === verdict).length;
    const faults = ["corrected", "proof repaired"].filter(marked).map((verdict) => `; ${verdict}: ${marked(verdict)}`);
    const footer = proofbook.element("footer");
    footer.append(
      `Rests on ${sources.length} ${sources.length === 1 ? "result" : "results"}${faults.join("")}.`,
      proofbook.element("a", { href, textContent: "Open" }),
      proofbook.element("button", { textContent: "Clear", onclick: () => select(null) }),
    );
    bar.replaceChildren(box ? proofbook.copy(box, "heading") : claim, footer);
    bar.classList.toggle("passing", !selected);
    bar.hidden = false;
    proofbook.typeset(bar);
  }

  function select(claim) {
    selected = claim;
    for (const node of nodes) node.classList.toggle("selected", node.dataset.claim === claim);
    const address = new URL(location);
    address.search = new URLSearchParams(claim ? { trace: claim } : {});
    history.replaceState(null, "", address);
    trace(claim);
  }

  for (const node of nodes) {
    const claim = node.dataset.claim;
    node.addEventListener("click", (event) => {
      if (selected === claim || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      select(claim);
    });
    node.addEventListener("pointerenter", (event) => event.pointerType === "mouse" && !selected && trace(claim));
    node.addEventListener("pointerleave", () => selected || trace(null));
  }
  for (const graph of document.querySelectorAll(".proofbook-graph")) {
    graph.addEventListener("click", (event) => event.target.closest("a") || select(null));
  }
  document.addEventListener("keydown", (event) => event.key === "Escape" && select(null));

  const asked = new URLSearchParams(location.search).get("trace");
  if (byClaim.has(asked)) {
    select(asked);
    const node = nodes.find((node) => node.dataset.claim === asked && node.getBoundingClientRect().width);
    node.scrollIntoView({ block: "center" });
  }
}
