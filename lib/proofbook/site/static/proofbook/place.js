// Keep the reader's place while the page changes around it, and after Back. The other scripts add to `proofbook`.
// They are plain scripts and fetch nothing, so that the site works from file:// too.
window.proofbook = {
  root: new URL(document.documentElement.dataset.content_root, location),
  element: (tag, properties = {}) => Object.assign(document.createElement(tag), properties),
  isShown: (node) => !node.closest("details:not([open]) > :not(summary)") && node.getClientRects().length > 0,
};

{
  const blocks = [...document.querySelectorAll("article :is(h1, h2, h3, p, pre, img, div.math)")];
  const folds = [...document.querySelectorAll("article details")];
  const top = (node) => node.getBoundingClientRect().top;
  const onScreen = (node) => proofbook.isShown(node) && top(node) >= 0;
  const target = () => document.querySelector(":target");

  // What the reader is looking at: a link's target, or else the first block that survives the code switch.
  const landmark = () => {
    if (target() && onScreen(target()) && top(target()) < innerHeight) return target();
    return blocks.find((block) => !block.closest(".cell_input, .proofbook-setup") && onScreen(block));
  };
  const moveTo = (node, offset) => Math.abs(top(node) - offset) > 1 && scrollBy(0, top(node) - offset);

  proofbook.keepingPlace = async (change) => {
    const node = scrollY > 0 && landmark();
    const offset = node && top(node);
    await change();
    if (node) moveTo(node, offset);
  };

  // A link to a check, or into a solution, opens the fold.
  const unfoldTarget = () => {
    const own = target()?.querySelector(":scope > details");
    for (const fold of folds) if (fold === own || fold.contains(target())) fold.open = true;
  };
  addEventListener("hashchange", unfoldTarget);
  unfoldTarget();

  // The browser remembers a distance in pixels, which is wrong once less of the page is typeset.
  const key = () => `proofbook-place ${location.href}`;
  addEventListener("pagehide", () => {
    const block = blocks.find(onScreen);
    if (!block) return;
    const place = { block: blocks.indexOf(block), offset: top(block), open: folds.map((fold) => fold.open) };
    sessionStorage.setItem(key(), JSON.stringify(place));
  });
  const returning = ["reload", "back_forward"].includes(performance.getEntriesByType("navigation")[0]?.type);
  const place = returning && JSON.parse(sessionStorage.getItem(key()));
  if (place && blocks[place.block] && place.open.length === folds.length) {
    folds.forEach((fold, index) => (fold.open = place.open[index]));
    addEventListener("load", () => setTimeout(() => moveTo(blocks[place.block], place.offset)));
  }
}
