"""The built site, as a reader meets it."""

import json
import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

pytestmark = pytest.mark.browser
PAGES = re.findall(
    r"book/\S+", (Path(__file__).resolve().parents[2] / "_toc.yml").read_text(encoding="utf-8")
)
BAD_TEX = r"""() => {
  const failed = [...document.querySelectorAll("mjx-merror, mjx-container [style*='color: red']")];
  const prose = document.querySelector("article").cloneNode(true);
  prose.querySelectorAll("mjx-container, pre, code, svg, .sig").forEach((node) => node.remove());
  const raw = prose.textContent.match(/.{0,30}(\$|\\[a-zA-Z(\[]|\*\*|```|\]\().{0,30}/g) ?? [];
  return [...failed.map((node) => node.closest("mjx-container").textContent), ...raw];
}"""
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
    page = visit(f"{name}.html", width=390)
    page.evaluate("document.querySelectorAll('details.proofbook-solution').forEach((d) => (d.open = true))")
    assert page.evaluate(BAD_TEX) == []
    page.wait_for_function("document.documentElement.scrollWidth <= 390", timeout=5000)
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


@pytest.mark.parametrize(
    ("query", "found"), [("F.16", "f-singularity.html#box-grammars-f-16"), ("Hellinger", "d-testing")]
)
def test_search(query, found, visit):
    page = visit(f"search.html?q={query}")
    assert page.wait_for_selector(f"#search-results a[href*='{found}']", timeout=20_000).is_visible()


def test_the_phone_menu_opens(visit):
    page = visit("book/index.html", width=390)
    page.locator("button.primary-toggle:visible").first.click()
    page.locator("nav.bd-links a:visible", has_text="Errata").click()
    page.wait_for_url("**/errata.html")
    assert page.locator("article h1").inner_text().startswith("Errata")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_badges_and_figures_are_legible(scheme, visit):
    page = visit("book/grammars/f-singularity.html", color_scheme=scheme)
    assert page.evaluate("document.documentElement.dataset.theme") == scheme
    assert min(page.evaluate(CONTRAST, ".proofbook-badge, .proofbook-caption")) > 4.5
    corner = """(image) => {
      const canvas = document.createElement("canvas").getContext("2d");
      canvas.drawImage(image, 0, 0);
      return [...canvas.getImageData(0, 0, 1, 1).data];
    }"""
    assert (
        page.eval_on_selector(".cell_output img", corner) == [255] * 4
    )  # a figure brings its own white ground


def test_the_ledger_filters(visit, site):
    claims = json.loads((site / "claims.json").read_text(encoding="utf-8"))
    page = visit("book/reference/ledger.html")
    for name, choice, wanted in [
        ("Paper", "facts", lambda claim: claim["id"].startswith("facts")),
        ("Method", "symbolic", lambda claim: any(check["method"] == "symbolic" for check in claim["checks"])),
        ("Status", "supported", lambda claim: claim["status"] == "supported"),
        ("As printed", "holds", lambda claim: claim["as_printed"] == "holds"),
    ]:
        page.select_option(f"select[name='{name}']", choice)
        claims = list(filter(wanted, claims))
        assert page.locator(".proofbook-ledger tbody tr:visible").count() == len(claims) > 0


def test_the_graph_traces_and_links(visit):
    page = visit("book/reference/graph.html")
    page.hover("[data-claim='grammars-F.17']")
    assert "grammars-F.16" in page.eval_on_selector_all(
        "a.traced", "nodes => nodes.map((n) => n.dataset.claim)"
    )
    page.click("[data-claim='grammars-F.17']")
    page.wait_for_url("**/f-singularity.html#grammars-F.17")


def test_a_chapter_offers_its_notebook(visit, site):
    page = visit("book/grammars/f-singularity.html")
    offered = site / "book/grammars" / page.get_attribute("a.btn-download-source-button", "href")
    assert offered.read_bytes() == (site.parents[1] / "book/grammars/f-singularity.ipynb").read_bytes()
