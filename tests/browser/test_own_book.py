"""An author's small book, run and built whole: scripts, a slider, macros, and text that must stay text."""

import nbformat
import pytest
import yaml
from nbformat import v4
from playwright.sync_api import expect

from proofbook.cli import main

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
HOSTILE = "n<k and k>1 <script>window.broken = 1</script> | costs 5$ `"
SETUP = f"""
import matplotlib.pyplot as plt
from proofbook.checks import Wrong, bounded
from proofbook.figures import slider
from proofbook.proofs import Ind, Mean, Proof, monotone, prose, real
hostile = {HOSTILE!r}
E = Mean()
X = E.function("X", moments=2)
t = real("t")
tail = E(Ind(abs(X) >= t))
example = {{E: [0.25, 0.75], X: [2, 0], t: 2}}
"""
WITH_PROSE = """
p = Proof("lem:tail", given=t > 0, show=tail <= E(X**2) / t**2, covers="statement",
          example=example, wrong=tail <= E(X**2) / t**3)
below = p.have(Ind(abs(X) >= t) <= X**2 / t**2, prose("compare the two cases"))
lemma = p.qed(monotone(E, below))
"""
CHECKED = """
q = Proof("thm:main", given=t > 0, show=t**2 * tail <= E(X**2), covers="statement",
          example=example, wrong=t**3 * tail <= E(X**2))
q.qed(lemma())
bounded("thm:main", hostile, [1], [2], setting=hostile, covers="illustration", wrong=Wrong(hostile, [0]))
"""
FIGURE = """
slider(lambda n: plt.subplots(figsize=(2, 1))[1].bar(range(n), 1), [1, 2, 3], "<b>bars: {}", start=2)
"""
FRONT = """# Front

+++ {"proofbook": {"headline": "thm:main"}}

**The headline.** $$x^2$$

+++

<!-- proofbook: ledger -->

<!-- proofbook: counts -->

<!-- proofbook: tightness -->

<!-- proofbook: graph -->

<!-- proofbook: textbook -->
"""


def text(source, **marks):
    return v4.new_markdown_cell(source, metadata={"proofbook": marks})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    figure = {
        "proofbook": {"role": "figure", "alt": '"><script>window.broken = 1</script>', "headline": "thm:main"}
    }
    cells = [
        text("# Appendix\n\n$\\newcommand{\\reals}{\\mathbb R}$\n\n" + "Some words.\n\n" * 80),
        v4.new_code_cell(SETUP),
        text(f"**Lemma 1 (On [0, 1), {HOSTILE}).** Text.", role="statement", id="lem:tail", outside=HOSTILE),
        v4.new_code_cell(WITH_PROSE),
        text(r"**Theorem 2.** On $\reals$, as Lemma 1 suggests.", role="statement", id="thm:main"),
        v4.new_code_cell(CHECKED),
        v4.new_code_cell(FIGURE, metadata=figure),
        text("**Solution.** Think.", role="solution"),
    ]
    nbformat.write(v4.new_notebook(cells=cells), folder / "appendix.ipynb")
    (folder / "front.md").write_text(FRONT)
    (folder / "_toc.yml").write_text("format: jb-book\nroot: front\nchapters: [{file: appendix}]")
    extensions = ["sphinx-mathjax-offline", "proofbook.site"]
    config = {"execute": {"execute_notebooks": "force"}, "sphinx": {"extra_extensions": extensions}}
    (folder / "_config.yml").write_text(yaml.safe_dump(config))
    assert main(["build", str(folder)]) == 0
    return folder / "_build/html"


def test_a_script_shows_its_statement_and_its_steps(visit):
    page = visit("appendix.html#thm:main")
    expect(page.locator(":target .proofbook-badge")).to_contain_text("derived, given Lemma 1")
    expect(page.locator(":target + .proofbook-formal").get_by_text("Suppose")).to_be_in_viewport()
    expect(page.locator(":target mjx-container")).to_contain_text("R")  # the macro is far above the screen
    assert page.locator("mjx-container [style*='color: red']").count() == 0

    script = page.locator("[id='lem:tail-check-1']")
    expect(script.locator("summary")).to_contain_text("2 steps, 1 in prose")
    marks = script.locator(".proofbook-strip > span")
    assert marks.evaluate_all("marks => marks.map((mark) => mark.className)") == [
        "proofbook-prose",
        "proofbook-checked",
    ]
    expect(script.locator("ol")).to_be_hidden()
    script.locator("summary").press("Enter")
    expect(script.locator("li")).to_contain_text(["in prose", "checked"])
    expect(page.locator("[id='thm:main-check-2'] summary")).to_contain_text("an illustration")
    expect(page.locator(".proofbook-solution > *")).to_have_text(["Solution", "Think."])

    script.get_by_role("link", name="monotonicity").click()
    expect(page.locator(":target a[href$='#lem:tail']")).to_be_visible()
    expect(page.locator(".proofbook-counts")).to_contain_text("derived: 1")
    expect(page.locator(".wide [data-claim='thm:main'] [data-tone='derived']")).to_be_visible()
    page.select_option("select[name='Status']", "derived")
    expect(page.locator(".proofbook-ledger tbody tr:visible")).to_contain_text(["Theorem 2"])


def test_an_authors_text_stays_text(visit, origin):
    page = visit("appendix.html#thm:main")
    page.locator(":target").get_by_role("link", name="Lemma 1").last.hover()
    for place, times in [(".proofbook-preview", 2), ("[id='lem:tail']", 2), ("[id='thm:main-check-2']", 3)]:
        expect(page.locator(place)).to_contain_text(HOSTILE)
        assert page.locator(place).text_content().count(HOSTILE) == times
    assert page.evaluate("window.broken") is None
    for path, places in [
        ("front.html", [".proofbook-ledger", ".proofbook-tightness"]),
        ("search.html?q=costs", [".proofbook-hits"]),
    ]:
        page.goto(origin + path)
        for place in places:
            expect(page.locator(place)).to_contain_text(HOSTILE)
        assert page.evaluate("window.broken") is None


def test_a_headline_leads_to_its_box_and_a_slider(visit):
    page = visit("front.html", permissions=["clipboard-read", "clipboard-write"])
    page.locator(".proofbook-headline img").click()
    page.wait_for_url("**/appendix.html#thm:main")
    page.locator(":target .proofbook-permalink").click()
    expect(page.locator(".proofbook-copied")).to_be_attached()
    assert page.evaluate("navigator.clipboard.readText()") == page.url

    figure = page.locator(".cell_output img")
    still = figure.get_attribute("src")
    expect(page.locator(".proofbook-slider output")).to_have_text("<b>bars: 2")
    page.get_by_role("slider").press("End")
    expect(page.locator(".proofbook-slider output")).to_have_text("<b>bars: 3")
    assert figure.get_attribute("src") != still
    assert figure.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
