"""Every page of the built site, on a phone."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("origin", ["http"], indirect=True)]
PAGES = re.findall(
    r"book/\S+", (Path(__file__).resolve().parents[2] / "_toc.yml").read_text(encoding="utf-8")
)
BAD_TEX = r"""() => {
  const failed = [...document.querySelectorAll("mjx-merror, mjx-container [style*='color: red']")];
  const prose = document.querySelector("article").cloneNode(true);
  const others = "mjx-container, pre, code, svg, .sig, .proofbook-relations";
  prose.querySelectorAll(others).forEach((node) => node.remove());
  const raw = prose.textContent.match(/.{0,30}(\$|\\[a-zA-Z(\[]|\*\*|```|\]\().{0,30}/g) ?? [];
  return [...failed.map((node) => node.closest("mjx-container").textContent), ...raw];
}"""
# Mathematics that runs past the edge of its place must cast the shadow that says so.
CUT_OFF = """() => [...document.querySelectorAll("article .math:not(.proofbook-wide) mjx-math")]
  .filter((math) => math.checkVisibility())
  .map((math) => [math, math.closest(".math")])
  .filter(([math, place]) => math.getBoundingClientRect().right > place.getBoundingClientRect().right + 4)
  .map(([math, place]) => place.textContent)"""
VERDICTS_OFF_SCREEN = """() => [...document.querySelectorAll(".proofbook-badge, .proofbook-table td")]
  .filter((node) => node.checkVisibility() && node.getBoundingClientRect().right > innerWidth)
  .map((node) => node.textContent)"""
CONTRAST = r"""(selector) => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\d.]+/g).map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ground = light(getComputedStyle(document.body).backgroundColor);
  const nodes = [...document.querySelectorAll(selector)];
  const ratios = nodes.map((node) => light(getComputedStyle(node).color) / ground);
  return ratios.map((ratio) => Math.max(ratio, 1 / ratio));
}"""


@cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text(encoding="utf-8")))


@pytest.mark.parametrize("name", PAGES)
def test_a_page_on_a_phone(name, visit, site, origin):
    page = visit(f"{name}.html", phone=True)
    page.evaluate("proofbook.showAll()")
    assert page.evaluate(BAD_TEX) == []
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(VERDICTS_OFF_SCREEN) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for alt in page.eval_on_selector_all("article img", "images => images.map((image) => image.alt)"):
        assert len(alt.split()) > 4
    for verdict, text in page.eval_on_selector_all(
        "[data-verdict]", "nodes => nodes.map((node) => [node.dataset.verdict, node.textContent])"
    ):
        assert verdict in text
    links = "links => links.map((link) => new URL(link.getAttribute('href'), location).href)"
    for address in set(page.eval_on_selector_all("a[href]", links)):
        if address.startswith(origin):
            parts = urlsplit(address)
            target = site / unquote(parts.path[1:])
            assert target.is_file(), address
            assert not parts.fragment or unquote(parts.fragment) in anchors(target), address
    if name.startswith(("book/grammars/", "book/facts/")):
        bar = page.eval_on_selector_all(".proofbook-links a", links)
        wanted = [f"notation-{name.split('/')[1]}.html", "statuses.html"]
        assert [address.rpartition("/")[2] for address in bar] == wanted


def test_the_phone_menu_opens(visit):
    page = visit("book/index.html", phone=True)
    page.locator("button.primary-toggle:visible").first.click()
    page.locator("nav.bd-links a:visible", has_text="Errata").click()
    page.wait_for_url("**/errata.html")
    assert page.locator("article h1").inner_text().startswith("Errata")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_badges_and_figures_are_legible(scheme, visit):
    page = visit("book/grammars/f-singularity.html", color_scheme=scheme)
    assert page.evaluate("document.documentElement.dataset.theme") == scheme
    assert min(page.evaluate(CONTRAST, ".proofbook-badge a, .proofbook-caption, .proofbook-scope")) > 4.5
    corner = """(image) => {
      const canvas = document.createElement("canvas").getContext("2d");
      canvas.drawImage(image, 0, 0);
      return [...canvas.getImageData(0, 0, 1, 1).data];
    }"""
    white = [255] * 4  # a figure brings its own ground
    assert page.eval_on_selector(".cell_output img", corner) == white


def test_a_chapter_offers_its_notebook(visit, site):
    page = visit("book/grammars/f-singularity.html")
    offered = site / "book/grammars" / page.get_attribute("a.btn-download-source-button", "href")
    assert offered.read_bytes() == (site.parents[1] / "book/grammars/f-singularity.ipynb").read_bytes()
