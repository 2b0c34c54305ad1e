"""The rules that turn boxes and evidence into verdicts."""

import pytest
from nbformat import v4

from proofbook.checks.evidence import MIME_TYPE
from proofbook.site.ledger import Claim, build_ledger, listed_results
from proofbook.site.pages import marks, read_page
from proofbook.site.rendering import rendered
from proofbook.site.reports import Context


def text(role, key, source="**Lemma.** Text.", **more):
    return v4.new_markdown_cell(source, metadata={"proofbook": {"role": role, "id": key, **more}})


def check(key, covers="statement", method="symbolic", role=None, **more):
    record = {"claim": key, "method": method, "covers": covers, "says": "x", "wrong": "y", **more}
    output = v4.new_output("display_data", {MIME_TYPE: record, "text/markdown": "x"})
    return v4.new_code_cell(outputs=[output], metadata={"proofbook": {"role": role}} if role else {})


def ledger(*cells, listed=None):
    return build_ledger({"page": v4.new_notebook(cells=list(cells))}, listed)


@pytest.mark.parametrize(
    ("box", "checks", "status"),
    [
        ({}, [], "unchecked"),
        ({}, [check("a", role="solution")], "unchecked"),
        ({}, [check("a")], "proved"),
        ({}, [check("a", "step"), check("a", "instance")], "supported"),
        ({}, [check("a", method="simulated")], "supported"),
        ({"outside": "Fano"}, [check("a")], "supported"),
        ({"parts": ["x", "y"]}, [check("a", "part x")], "supported"),
        ({"parts": ["x", "y"]}, [check("a", "part x"), check("a", "part y", "exact")], "proved"),
    ],
)
def test_status(box, checks, status):
    assert ledger(text("statement", "a", **box), *checks)["a"].status == status


@pytest.mark.parametrize(("covers", "status"), [("statement", "proved"), ("step", "supported")])
def test_a_result_is_no_stronger_than_what_its_proof_cites(covers, status):
    boxes = [text("statement", key) for key in "abc"]
    proofs = [text("proof", "a", "By [B](#b)."), text("proof", "b", "By [C](page.ipynb#c).")]
    claims = ledger(*boxes, *proofs, check("a"), check("b"), check("c", covers))
    assert (claims["a"].status, claims["a"].depends_on) == (status, ["b"])


def test_a_main_text_result_takes_its_weakest_source_and_their_gaps():
    cells = [
        *(text("statement", key) for key in "mab"),
        text("proof", "m", "[A](#a) [B](#b)"),
        text("gap", "b"),
    ]
    claims = ledger(
        *cells, check("m"), check("a"), check("b", "step"), listed=[Claim("m", "M", main_text=True)]
    )
    assert (claims["m"].status, claims["m"].as_printed) == ("supported", "proof repaired")
    assert (claims["a"].in_paper, claims["a"].as_printed) == (False, None)


def test_a_correction_needs_its_counterexample():
    assert (
        ledger(text("statement", "a"), text("erratum", "a"), check("a", printed=True))["a"].as_printed
        == "corrected"
    )


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([text("statement", "a")], "two boxes"),
        ([text("statement", "A")], "two boxes"),
        ([text("statement", "<b>")], "needs an id"),
        ([text("lemma", "b")], "role 'lemma'"),
        ([check("b")], "no box"),
        ([text("proof", "b")], "no box"),
        ([check("a", "part x")], "the box lists"),
        ([text("erratum", "a"), check("a")], "no check refutes"),
        ([check("a", printed=True)], "no erratum"),
        ([text("statement", "b"), text("proof", "a", "[B](#b)"), text("proof", "b", "[A](#a)")], "circle"),
    ],
)
def test_faults(cells, message):
    with pytest.raises(ValueError, match=message):
        ledger(text("statement", "a"), *cells)


@pytest.mark.parametrize(
    ("line", "message"), [('a"><b\tLemma', "needs ids such as"), ("paper-A.1", "an id and a kind")]
)
def test_a_bad_list_of_results_is_refused(tmp_path, line, message):
    (tmp_path / "results.tsv").write_text(f"id\tkind\n{line}\n")
    with pytest.raises(ValueError, match=message):
        listed_results(tmp_path / "results.tsv")


def test_a_list_of_results_saved_by_a_spreadsheet(tmp_path):
    (tmp_path / "results.tsv").write_text("id\tkind\r\npaper-A.1\tLemma\r\n", encoding="utf-8-sig")
    assert [claim.title for claim in listed_results(tmp_path / "results.tsv")] == ["Lemma A.1"]


def test_links():
    claims = {
        "a": Claim("a", "A", page="one"),
        "b": Claim("b", "B"),
        "gone-c": Claim("gone-c", "C", page="gone/c"),
    }
    context = Context(claims, "two", lambda claim: f"ledger.html#{claim.id}")

    def render(source):
        page = v4.new_notebook(cells=[v4.new_markdown_cell(source)])
        return rendered(page, context, lambda name: name.startswith("gone")).cells[0].source

    assert render("[A](one.ipynb#a), `[A](x#a)`, [C](gone/c.ipynb#gone-c)") == "[A](#a), `[A](x#a)`, C"
    assert render("[B](later.ipynb#b)") == '<a href="ledger.html#b">B</a>'
    with pytest.raises(ValueError, match="wrong page"):
        render("[A](three.ipynb#a)")
    with pytest.raises(ValueError, match="is not one of"):
        render("<!-- proofbook: nonsense -->")


def test_a_markdown_page_has_cells(tmp_path):
    path = tmp_path / "page.md"
    path.write_bytes(b'# Title\r\n\r\n+++ {"proofbook": {"role": "remark"}}\r\n\r\nNote.\r\n\r\n+++\r\nEnd.')
    cells = [(marks(cell).get("role"), cell.source) for cell in read_page(path).cells]
    assert cells == [(None, "# Title"), ("remark", "Note."), (None, "End.")]
