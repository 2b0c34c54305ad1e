// Typeset a formula when it nears the screen, and fit it to its line.
{
  const FORMULAS = ".math, .mathjax_process, .tex2jax_process";
  const DEFINES = /\\((re)?new(command|environment)|def|let|DeclareMathOperator|require|label)\b/;
  // Where a formula may break, best first. MathJax gives a relation the space 4, and a sum or product 3.
  const BREAKS = ["mjx-mstyle:has(> mjx-mspace:only-child) + *", "mjx-mo[space='4']", "mjx-mo[space='3']"];

  const tooWide = (formula) => formula.scrollWidth > formula.clientWidth + 3;

  function fit(formulas) {
    for (const formula of formulas) formula.classList.remove("proofbook-wide");
    let wide = formulas.filter(tooWide);
    for (const selector of BREAKS) {
      for (const formula of wide) {
        formula.classList.add("proofbook-broken");
        for (const piece of formula.querySelectorAll(`mjx-math > ${selector}`)) {
          piece.before(proofbook.element("span", { className: "proofbook-break", textContent: " " }));
        }
      }
      wide = wide.filter(tooWide);
    }
    for (const formula of wide) formula.classList.add("proofbook-wide");
  }

  // Keep a full stop, comma or hyphen on the same line as its formula.
  function takePunctuation(formula) {
    const text = formula.nextSibling;
    if (formula.tagName !== "SPAN" || text?.nodeType !== Node.TEXT_NODE || !/^[-.,;:)]/.test(text.data)) return;
    text.splitText(1);
    formula.append(text);
  }

  const waiting = (root) => [...root.querySelectorAll(FORMULAS)].filter((formula) => !formula.dataset.typeset);
  const shown = (root) => [...root.querySelectorAll("[data-typeset]")].filter(proofbook.isShown);

  function claim(formulas) {
    const fresh = formulas.filter((formula) => !formula.dataset.typeset);
    for (const formula of fresh) {
      formula.dataset.typeset = "true";
      observer.unobserve(formula);
      takePunctuation(formula);
    }
    return fresh;
  }

  // MathJax takes one job at a time.
  let queue = new Promise((ready) => addEventListener("DOMContentLoaded", ready)).then(() => MathJax.startup.promise);
  function typeset(formulas) {
    if (!formulas.length) return queue;
    const job = async () => {
      const fresh = claim(formulas);
      await MathJax.typesetPromise(fresh);
      fit(fresh);
    };
    queue = queue.then(() => proofbook.keepingPlace(job)).catch(reportError);
    return queue;
  }

  const observer = new IntersectionObserver(
    (entries) => {
      const near = entries.filter((entry) => entry.isIntersecting);
      const visible = ({ boundingClientRect: box }) => box.bottom > 0 && box.top < innerHeight;
      const formulas = (chosen) => chosen.map((entry) => entry.target);
      // The screen is painted before its surroundings are begun.
      typeset(formulas(near.filter(visible))).then(() => {
        requestAnimationFrame(() => setTimeout(() => typeset(formulas(near.filter((entry) => !visible(entry))))));
      });
    },
    { rootMargin: "100% 0px" },
  );

  proofbook.typeset = (root) => typeset(waiting(root));
  proofbook.watch = (root) => waiting(root).forEach((formula) => observer.observe(formula));

  const unfold = () => {
    const folds = ".proofbook-solution, :is(.proofbook-evidence, .proofbook-formal) > details";
    document.querySelectorAll(folds).forEach((fold) => (fold.open = true));
  };
  const printed = () => waiting(document).filter((formula) => !formula.closest(".proofbook-relations"));
  // Open and typeset the whole page, but for the folds under the boxes, which only repeat it.
  proofbook.showAll = async () => {
    unfold();
    await typeset(printed());
    await document.fonts.ready;
  };
  addEventListener("beforeprint", () => {
    unfold();
    MathJax.typeset(claim(printed())); // printing does not wait for a promise
  });

  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width) fit(shown(document));
    width = innerWidth;
  });
  // A formula that was measured before its font came may have seemed too wide.
  document.fonts.addEventListener("loadingdone", () => fit([...document.querySelectorAll(".proofbook-wide")]));
  document.addEventListener("toggle", (event) => fit(shown(event.target)), true);

  typeset(waiting(document).filter((formula) => DEFINES.test(formula.textContent)));
  proofbook.watch(document);
}
