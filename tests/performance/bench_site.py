"""The time until a chapter's first screen shows its mathematics: python bench_site.py [SITE ...]."""

import statistics
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from proofbook.printing import chromium

CHAPTERS = ("book/grammars/f-singularity.html", "book/grammars/g-lower-bounds.html")
REPEATS = 5
SHOWN = """window.shown = new Promise((done) => {
  const look = () => {
    const ready = document.readyState !== "loading" && document.querySelector("article mjx-container");
    const raw = (formula) => formula.checkVisibility() && !formula.querySelector("mjx-container");
    const waiting = ready && [...document.querySelectorAll("article .math")].find(raw);
    if (!ready || waiting?.getBoundingClientRect().top < innerHeight || document.fonts.status !== "loaded") {
      return requestAnimationFrame(look);
    }
    requestAnimationFrame(() => done(performance.now() / 1000));
  };
  look();
})"""


def load(browser, address):
    """Return the seconds that pass, and those that the page's main thread works, with nothing cached."""
    page = browser.new_page(viewport={"width": 1280, "height": 850})
    page.add_init_script(SHOWN)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(address, wait_until="commit")
    seconds = page.evaluate("shown")
    metrics = {
        metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]
    }
    page.close()
    return seconds, metrics["TaskDuration"]


def main(sites):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        for chapter in CHAPTERS:
            rounds = [[load(browser, (site / chapter).as_uri()) for site in sites] for _ in range(REPEATS)]
            for site, loads in zip(sites, zip(*rounds, strict=True), strict=True):
                seconds, busy = map(statistics.median, zip(*loads, strict=True))
                print(f"{site / chapter}: {seconds:.2f} s, main thread {busy:.2f} s")


if __name__ == "__main__":
    main([Path(name).resolve() for name in sys.argv[1:] or ["_build/html"]])
