// On the search page, the boxes whose names match come before the pages that Sphinx finds.
if (document.getElementById("search-results")) {
  // A page that documents functions ranks below the others, unless a function's whole name was asked for.
  const documentsFunctions = (page) =>
    Object.values(Search._index.objects).flat().some(([number]) => Search._index.docnames[number] === page);
  Scorer.objPrio = {};
  Scorer.score = ([page, , , , score]) => (documentsFunctions(page) ? score - 4 : score);

  const stemmer = new Stemmer();
  const words = (text) => splitQuery(text.normalize("NFKD").replace(/\p{Mark}/gu, "").toLowerCase());
  // F.1 must not find F.16, but "test" finds "testing" and "tests" finds "test".
  const matches = (asked, word) =>
    /\d/.test(asked) ? asked === word : word.startsWith(asked) || stemmer.stemWord(asked) === stemmer.stemWord(word);
  const query = words(new URLSearchParams(location.search).get("q") ?? "").filter((word) => !stopwords.includes(word));

  function hit(box) {
    const item = proofbook.element("li");
    const heading = proofbook.copy(box, "heading");
    const link = proofbook.element("a", { href: proofbook.address(box), className: "proofbook-mention" });
    const title = heading.querySelector("strong");
    title.replaceWith(link);
    link.append(title);
    const place = box.paper ? `The ${box.paper} paper · ${box.chapter}` : box.chapter;
    item.append(heading, proofbook.element("small", { textContent: place }));
    return item;
  }

  proofbook.boxes().then((boxes) => {
    const found = boxes.filter((box) => {
      const own = words(`${box.words} ${box.paper}`);
      return query.length && query.every((asked) => own.some((word) => matches(asked, word)));
    });
    if (!found.length) return;
    const section = proofbook.element("section", { className: "proofbook-hits" });
    section.append(proofbook.element("h2", { textContent: "Results and definitions" }));
    section.appendChild(proofbook.element("ul")).append(...found.map(hit));
    document.getElementById("search-results").before(section);
    proofbook.watch(section);
  });
}
