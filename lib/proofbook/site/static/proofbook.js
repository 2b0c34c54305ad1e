// The ledger's filters: one menu for each column but the result's name.
function addFilters(form) {
  const rows = [...document.querySelectorAll(".proofbook-ledger tbody tr")];
  const values = (row, column) =>
    row.cells[column].textContent.split(",").map((value) => value.replace(/^\W+/, "").trim()).filter(Boolean);
  const menus = Object.entries({ Paper: 0, Status: 2, "As printed": 3, Method: 4 }).map(([name, column]) => {
    const label = form.appendChild(document.createElement("label"));
    const menu = document.createElement("select");
    const choices = [...new Set(rows.flatMap((row) => values(row, column)))].sort();
    menu.name = name;
    menu.append(new Option("any", ""), ...choices.map((choice) => new Option(choice)));
    label.append(name, menu);
    return [menu, column];
  });
  const count = form.appendChild(document.createElement("output"));
  const apply = () => {
    for (const row of rows) {
      row.hidden = menus.some(([menu, column]) => menu.value && !values(row, column).includes(menu.value));
    }
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
  };
  form.addEventListener("change", apply);
  apply();
}

// Pointing at a result in the graph shows all that it rests on.
function addTracing(svg) {
  const nodes = new Map([...svg.querySelectorAll("a")].map((node) => [node.dataset.claim, node]));
  const trace = (start) => {
    const found = new Set(start ? [start] : []);
    for (const claim of found) nodes.get(claim)?.dataset.cites.split(" ").forEach((cited) => found.add(cited));
    svg.classList.toggle("tracing", Boolean(start));
    for (const item of svg.querySelectorAll("a, path")) {
      item.classList.toggle("traced", found.has(item.dataset.claim ?? item.dataset.to));
    }
  };
  for (const [claim, node] of nodes) {
    for (const event of ["mouseenter", "focus"]) node.addEventListener(event, () => trace(claim));
    for (const event of ["mouseleave", "blur"]) node.addEventListener(event, () => trace(null));
  }
}

// Only a formula wider than its line may scroll, since scrolling moves it off the baseline.
function markWideFormulas() {
  const formulas = [...document.querySelectorAll("span.math")];
  const wide = formulas.map((formula) => formula.scrollWidth > formula.clientWidth + 4);
  formulas.forEach((formula, index) => formula.classList.toggle("proofbook-wide", wide[index]));
}

// Keep a full stop or comma on the same line as its formula.
for (const formula of document.querySelectorAll("span.math")) {
  const text = formula.nextSibling;
  if (text?.nodeType !== Node.TEXT_NODE || !/^[.,;:)]/.test(text.data)) continue;
  const pair = Object.assign(document.createElement("span"), { style: "white-space: nowrap" });
  text.splitText(1);
  formula.before(pair);
  pair.append(formula, text);
}

document.querySelectorAll(".proofbook-filters").forEach(addFilters);
document.querySelectorAll(".proofbook-graph svg").forEach(addTracing);
window.addEventListener("resize", markWideFormulas);
document.addEventListener("toggle", markWideFormulas, true);
window.addEventListener("load", () =>
  window.MathJax?.startup?.promise.then(() => {
    markWideFormulas();
    document.querySelector(":target")?.scrollIntoView(); // typesetting has moved it
  }),
);
