// The ledger's filters. The address holds them, so they can be linked to and they survive Back.
for (const form of document.querySelectorAll(".proofbook-filters")) {
  const listed = (cell) => cell.textContent.split(",").map((word) => word.trim()).filter(Boolean);
  const verdicts = (cell) => [...cell.querySelectorAll("[data-verdict]")].map((badge) => badge.dataset.verdict);
  const MENUS = [
    { key: "paper", name: "Paper", of: (row) => listed(row.cells[0]) },
    { key: "status", name: "Status", of: (row) => verdicts(row.cells[2]) },
    { key: "printed", name: "As printed", of: (row) => verdicts(row.cells[3]) },
    { key: "method", name: "Method", of: (row) => listed(row.cells[4]) },
    { key: "origin", name: "Origin", of: (row) => [row.querySelector("[data-origin]").dataset.origin] },
  ];
  const rows = [...document.querySelectorAll(".proofbook-ledger tbody tr")];
  const names = new Map(rows.map((row) => [row, row.cells[1].textContent.toLowerCase()]));
  const asked = new URLSearchParams(location.search);

  function addFilter(key, name, control, passes) {
    control.name = name;
    control.value = asked.get(key) ?? "";
    form.appendChild(proofbook.element("label")).append(name, control);
    return { key, control, passes };
  }

  const filters = MENUS.map(({ key, name, of }) => {
    const menu = proofbook.element("select");
    const choices = new Set([...rows.flatMap(of), ...asked.getAll(key)].sort());
    menu.append(new Option("any", ""), ...[...choices].map((choice) => new Option(choice)));
    return addFilter(key, name, menu, (row, value) => of(row).includes(value));
  });
  const hasWords = (row, value) => value.toLowerCase().split(" ").every((word) => names.get(row).includes(word));
  filters.push(addFilter("name", "Name or number", proofbook.element("input", { type: "search" }), hasWords));
  const count = form.appendChild(proofbook.element("output"));

  function apply() {
    const active = filters.filter(({ control }) => control.value);
    for (const row of rows) row.hidden = !active.every(({ control, passes }) => passes(row, control.value));
    for (const table of document.querySelectorAll(".proofbook-ledger")) {
      table.closest("section").hidden = !table.querySelector("tbody tr:not([hidden])");
    }
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} shown`;
    const address = new URL(location);
    address.search = new URLSearchParams(active.map(({ key, control }) => [key, control.value]));
    history.replaceState(null, "", address);
  }
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  apply();
}
