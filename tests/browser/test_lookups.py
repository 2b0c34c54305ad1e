"""A referee's jobs: keep a filter, find a lemma, trace a theorem, and follow a mention."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
on_both_devices = pytest.mark.parametrize(
    ("origin", "phone"), [("http", False), ("file", True)], indirect=["origin"]
)
ROWS = ".proofbook-ledger tbody tr:visible"


def standing(claim):
    return "derived" if claim["derived"] and claim["status"] != "proved" else claim["status"]


def rests_on(key, claims):
    return {key}.union(*(rests_on(source, claims) for source in claims[key]["depends_on"]))


def test_the_ledger_keeps_its_filters(visit, claims):
    page = visit("book/reference/ledger.html")
    left = list(claims.values())
    for name, choice, wanted in [
        ("Paper", "facts", lambda claim: claim["id"].startswith("facts")),
        ("Method", "symbolic", lambda claim: any(check["method"] == "symbolic" for check in claim["checks"])),
        ("Status", "supported", lambda claim: standing(claim) == "supported"),
        ("As printed", "holds", lambda claim: claim["as_printed"] == "holds"),
    ]:
        page.select_option(f"select[name='{name}']", choice)
        left = list(filter(wanted, left))
        assert page.locator(ROWS).count() == len(left) > 0
    assert page.url.endswith("?paper=facts&status=supported&printed=holds&method=symbolic")

    page.locator(f"{ROWS} .proofbook-mention").first.click()
    page.wait_for_url("**/facts/*")
    page.go_back()
    expect(page.locator(ROWS)).to_have_count(len(left))
    expect(page.locator("select[name='Paper']")).to_have_value("facts")


def test_the_front_page_counts_lead_to_their_rows(visit, claims):
    page = visit("book/index.html")
    for claim in claims.values():
        if claim["as_printed"] == "corrected":
            expect(page.locator(f"article li a[href$='#{claim['id']}']").first).to_be_visible()
    links = page.eval_on_selector_all(
        ".proofbook-counts a", "links => links.map((a) => [a.href, a.innerText])"
    )
    assert len(links) >= 6
    for address, text in links:
        page.goto(address)
        assert page.locator(ROWS).count() == int(re.search(r"\d+", text)[0]), text


def test_search_puts_boxes_first(visit, origin):
    page = visit("search.html?q=hellinger", phone=True)
    hit = page.locator(".proofbook-hits li", has=page.locator("a[href$='#grammars-E.4']"))
    expect(hit).to_contain_text(re.compile(r"Lemma E\.4.*as printed.*grammars paper", re.DOTALL))
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    assert "api.html" not in page.locator("#search-results li a").first.get_attribute("href")

    page.goto(f"{origin}search.html?q=F.16")
    expect(page.locator(".proofbook-hits strong")).to_have_text([re.compile(r"Lemma F\.16")])
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    found = page.eval_on_selector_all("#search-results li a", "links => links.map((link) => link.href)")
    assert f"{origin}book/grammars/f-singularity.html" in found
    assert not [address for address in found if "/facts/" in address]

    page.goto(f"{origin}search.html?q=assumption+a.2")
    expect(page.locator(".proofbook-hits a")).to_have_attribute("href", re.compile("#assumption-a-2$"))


@on_both_devices
def test_the_graph_keeps_a_trace_and_then_opens(phone, visit, claims):
    page = visit("book/reference/graph.html", phone=phone)
    node = page.locator("[data-claim='grammars-3.5']:visible")
    press = node.tap if phone else node.click

    def traced():
        return set(page.eval_on_selector_all("a.traced", "nodes => nodes.map((node) => node.dataset.claim)"))

    press()
    page.mouse.move(0, 0)
    assert traced() == rests_on("grammars-3.5", claims)
    expect(page.locator(".proofbook-selection")).to_contain_text("Theorem 3.5")
    assert page.evaluate(
        "[...document.querySelectorAll('.proofbook-graph')].every((g) => g.scrollWidth <= innerWidth)"
    )
    assert page.locator(".proofbook-graph title").count() == 0  # a tooltip cannot typeset
    assert page.eval_on_selector("path.traced", "path => getComputedStyle(path).markerEnd") != "none"
    expect(page.locator("[data-claim='grammars-3.2']:visible")).to_contain_text("≠")
    press()
    page.wait_for_url("**/grammars/index.html#grammars-3.5")
    page.go_back()
    assert traced() == rests_on("grammars-3.5", claims)


@on_both_devices
def test_a_mention_shows_its_box_in_place(phone, visit):
    page = visit("book/grammars/index.html#grammars-3.3", phone=phone)
    preview = page.locator(".proofbook-preview")
    source = page.locator(".proofbook-proof a[href$='#grammars-E.1']").first
    (source.tap if phone else source.hover)()
    expect(preview).to_contain_text(re.compile(r"Theorem E\.1.*as printed", re.DOTALL))
    expect(preview.locator("mjx-container").first).to_be_visible()
    expect(preview).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    expect(preview).to_be_hidden()

    assumption = page.locator("[id='grammars-3.3'] a", has_text="Assumption A.2").first
    (assumption.tap if phone else assumption.hover)()
    expect(preview).to_contain_text("Assumption A.2")
    assert "index.html" in page.url
    (assumption.tap if phone else assumption.click)()
    page.wait_for_url("**/a-quotient.html#assumption-a-2")
    expect(page.locator(":target")).to_be_in_viewport()


def test_the_fold_under_a_box(visit, claims):
    page = visit("book/grammars/index.html#grammars-3.5")
    fold = page.locator(":target ~ .proofbook-relations").first
    fold.locator("summary").click()
    linked = {
        address.partition("#")[2] for address in fold.locator("a").evaluate_all("l => l.map((a) => a.href)")
    }
    sources = rests_on("grammars-3.5", claims) - {"grammars-3.5"}
    users = {key for key, claim in claims.items() if "grammars-3.5" in claim["depends_on"]}
    assert linked & claims.keys() == sources | users
    assert sum(name.startswith("grammars-3.5-") for name in linked) == len(claims["grammars-3.5"]["checks"])
    repaired = sum(claims[key]["as_printed"] == "proof repaired" for key in sources)
    expect(fold.locator("summary")).to_contain_text(f"{repaired} proof repaired")

    page.locator(":target .proofbook-badge a").first.click()
    expect(page.locator("tr:target td").first).to_contain_text(standing(claims["grammars-3.5"]))


def test_the_errata_agree_with_the_ledger_and_lead_to_their_counterexamples(visit, claims, site):
    page = visit("book/reference/errata.html")
    repaired = [key for key, claim in claims.items() if claim["as_printed"] == "proof repaired"]
    expect(page.locator("article")).to_contain_text(f"The ledger marks {len(repaired)} results")
    for key in repaired:
        assert page.locator(f".proofbook-gap a[href$='#{key}']").count()
    page.locator("a[href$='#grammars-3.2-counterexample']").last.click()
    expect(page.locator(":target").get_by_text("Refuted as printed")).to_be_in_viewport()
    for name in ("errata", "ledger"):
        download = (site / f"_sources/book/reference/{name}.md").read_text(encoding="utf-8")
        assert "Proposition 3.2" in download
        assert "proofbook-" not in download
