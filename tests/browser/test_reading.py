"""A chapter as a book: the code switch, typesetting on demand, and the reader's place."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
on_both_devices = pytest.mark.parametrize(
    ("origin", "phone"), [("http", False), ("file", True)], indirect=["origin"]
)
CHAPTER = "book/grammars/f-singularity.html"
CODE = ".cell_input:visible"
SETTLED = """async () => {
  const near = (box) => box.width && box.bottom > -innerHeight / 2 && box.top < 1.5 * innerHeight;
  const formulas = [...document.querySelectorAll("article .math")];
  const raw = (formula) => formula.checkVisibility() && !formula.querySelector("mjx-container");
  do await new Promise((wake) => setTimeout(wake, 200));
  while (formulas.some((formula) => raw(formula) && near(formula.getBoundingClientRect())));
}"""


def top(page, selector):
    """The element's distance from the top of the screen, once all that is near the screen is typeset."""
    page.evaluate(SETTLED)
    return page.locator(selector).first.bounding_box()["y"]


@on_both_devices
def test_links_land_on_their_boxes_with_little_typeset(phone, visit):
    page = visit(f"{CHAPTER}#grammars-F.16", phone=phone)
    assert 40 < top(page, ":target") < 90
    assert page.locator("mjx-container").count() < page.locator(".math").count() / 3
    page.evaluate("location.hash = 'grammars-F.4'")
    assert 40 < top(page, ":target") < 90


def test_back_returns_to_the_same_line(visit):
    page = visit(f"{CHAPTER}#grammars-F.4")
    top(page, ":target")
    fold = "[id='grammars-F.11'] ~ .proofbook-relations"
    page.locator(f"{fold} summary").first.click()
    link = page.locator(f"{fold} a[href$='#grammars-E.1']").first
    link.evaluate("link => link.scrollIntoView({ block: 'center' })")  # or the click would scroll
    before = top(page, fold)
    link.click()
    page.wait_for_url("**/e-contraction.html*")
    page.go_back()
    assert top(page, fold) == pytest.approx(before, abs=30)
    expect(page.locator(f"{fold} details").first).to_have_attribute("open", "")


def test_one_switch_shows_the_code_on_every_page(visit, origin):
    page = visit(f"{CHAPTER}#grammars-F.16")
    before = top(page, ":target")
    assert page.locator(CODE).count() == 0
    check = page.locator(".proofbook-evidence").first
    expect(check.get_by_text("Refuted near miss")).to_be_hidden()
    switch = page.get_by_role("button", name="Code", exact=True).bounding_box()
    page.mouse.click(switch["x"] + 5, switch["y"] + 5)  # a locator's click would scroll first
    assert page.locator(CODE).count() > 10
    assert top(page, ":target") == pytest.approx(before, abs=2)
    assert page.eval_on_selector(f"{CODE} pre", "pre => getComputedStyle(pre).whiteSpace") == "pre"
    check.locator("summary").press("Enter")
    expect(check.get_by_text("Refuted near miss")).to_be_visible()

    page.goto(f"{origin}book/guide/your-facts.html")
    page.get_by_role("button", name="Code", exact=True, pressed=True).click()
    page.reload()
    assert page.locator(CODE).count() == 0


def test_nothing_is_lost_in_print_or_without_scripts(visit):
    page = visit(CHAPTER, java_script_enabled=False)
    assert page.locator(CODE).count() > 10
    page.locator(".proofbook-evidence summary").first.press("Enter")
    expect(page.get_by_text("Refuted near miss").first).to_be_visible()

    page = visit("book/guide/your-appendix.html")
    page.get_by_role("button", name="Code", exact=True).click()
    page.evaluate("MathJax.startup.promise.then(() => dispatchEvent(new Event('beforeprint')))")
    page.emulate_media(media="print")
    assert page.locator(CODE).count() > 0
    expect(page.get_by_text("Refuted near miss:").last).to_be_visible()
    assert page.locator("article .math:visible:not(:has(mjx-container))").count() == 0


def test_a_figure_enlarges_on_a_phone(visit):
    page = visit(CHAPTER, phone=True)
    figure = page.locator(".cell_output img").first
    figure.tap()
    enlarged = page.locator(".proofbook-lightbox img")
    assert enlarged.bounding_box()["width"] > 1.5 * figure.bounding_box()["width"]
    page.get_by_role("button", name="Close").tap()
    expect(page.locator(".proofbook-lightbox")).to_be_hidden()
