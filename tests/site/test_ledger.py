"""The rules that turn boxes and evidence into verdicts."""

import pytest
from nbformat import v4

from proofbook.checks.evidence import MIME_TYPE, REFUTATION_TYPE
from proofbook.site.context import Context
from proofbook.site.ledger import Claim, build_ledger, listed_results
from proofbook.site.pages import marks, read_page
from proofbook.site.rendering import rendered


def text(role, key, source="**Lemma.** Text.", **more):
    return v4.new_markdown_cell(source, metadata={"proofbook": {"role": role, "id": key, **more}})


def check(key, covers="statement", method="symbolic", role=None, **more):
    record = {"claim": key, "method": method, "covers": covers, "says": "x", "wrong": "y", **more}
    output = v4.new_output("display_data", {MIME_TYPE: record, "text/markdown": "x"})
    return v4.new_code_cell(outputs=[output], metadata={"proofbook": {"role": role}} if role else {})


def script(key, name, covers="statement", uses="", prose=0):
    """``uses`` holds words such as ``b:x``, for the statement x of the claim b."""
    applied = [dict(zip(("claim", "statement"), word.split(":"), strict=True)) for word in uses.split()]
    return check(key, covers, "proof", statement=name, uses=applied, steps=3, in_prose=prose)


def refutation(key, role=None):
    output = v4.new_output("display_data", {REFUTATION_TYPE: {"claim": key}})
    return v4.new_code_cell(outputs=[output], metadata={"proofbook": {"role": role}} if role else {})


def ledger(*cells, listed=None, **options):
    return build_ledger({"page": v4.new_notebook(cells=list(cells))}, listed, **options)


@pytest.mark.parametrize(
    ("box", "checks", "status"),
    [
        ({}, [], "unchecked"),
        ({}, [check("a", role="solution")], "unchecked"),
        ({}, [check("a")], "proved"),
        ({}, [check("a", "step"), check("a", "instance")], "supported"),
        ({}, [check("a", method="simulated")], "supported"),
        ({}, [check("a", "illustration")], "unchecked"),
        ({}, [check("a"), refutation("a")], "supported"),
        ({}, [refutation("a")], "unchecked"),
        ({}, [check("a"), refutation("a", "solution"), refutation("attempt")], "proved"),
        ({"parts": [1, 2]}, [check("a", "part 1"), script("a", "x", "part 2")], "proved"),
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


@pytest.mark.parametrize(
    ("box", "cells", "verdict"),
    [
        ({}, [check("a")], "supported"),
        ({}, [script("a", "x")], "proved, derived"),
        ({}, [script("a", "x", prose=1)], "supported"),
        ({}, [script("a", "x", "step")], "supported"),
        ({}, [script("a", "x"), refutation("a")], "supported"),
        ({"outside": "Fano"}, [script("a", "x")], "supported, derived"),
        ({"parts": ["1", "2"]}, [script("a", "x", "part 1"), check("a", "part 2")], "supported"),
        ({"parts": ["1", "2"]}, [script("a", "x", "part 1"), script("a", "y", "part 2")], "proved, derived"),
        # Its own fragments.
        ({}, [script("a", "x", uses="a:y"), script("a", "y", "step")], "proved, derived"),
        ({}, [script("a", "x", uses="a:x"), script("a", "x", "step")], "proved, derived"),
        ({}, [script("a", "x"), script("a", "y", "step", prose=1)], "proved, derived"),
        (
            {},
            [
                script("a", "x", uses="a:y"),
                script("a", "y", "step", "a:z"),
                script("a", "z", "step", prose=1),
            ],
            "supported",
        ),
        # Other claims.
        ({}, [script("a", "x", uses="b:y"), script("b", "y")], "proved, derived"),
        ({}, [script("a", "x", uses="b:y"), script("b", "y", prose=1)], "supported, derived, b"),
        ({}, [script("a", "x", uses="b:y"), script("b", "y", "step")], "supported, derived, b"),
        ({}, [script("a", "x"), text("proof", "a", "[B](#b)"), check("b")], "supported, derived, b"),
        (
            {},
            [
                script("a", "x", uses="b:y"),
                script("b", "whole"),
                script("b", "y", "step", "b:z"),
                script("b", "z", "step", prose=1),
            ],
            "supported, derived, b",
        ),
    ],
)
def test_only_scripts_prove(box, cells, verdict):
    claim = ledger(text("statement", "a", **box), text("statement", "b"), *cells, scripts_only=True)["a"]
    derived = ["derived"] if claim.derived else []
    assert ", ".join([claim.status, *derived, *claim.waits_on]) == verdict


def test_a_script_in_the_file_of_claims():
    boxes = [text("statement", key) for key in "ab"]
    record = ledger(*boxes, script("a", "x", uses="b:y"), script("b", "y"))["a"].record()
    assert (record["derived"], record["depends_on"]) == (True, ["b"])
    assert record["checks"] == [
        {"method": "proof", "covers": "statement", "wrong": "y", "steps": 3, "in_prose": 0, "textbook": []}
    ]


@pytest.mark.parametrize(
    ("box", "cells", "scripts_only", "status"),
    [
        ({}, [], False, "proved"),
        ({"outside": "Fano"}, [], False, "supported"),
        ({"parts": ["1"]}, [], False, "supported"),
        ({"parts": ["1"]}, [check("m", "part 1")], False, "proved"),
        ({}, [refutation("m")], False, "supported"),
        ({}, [], True, "supported"),
        ({}, [script("m", "x", uses="a:y")], True, "proved"),
    ],
)
def test_a_main_text_result_with_a_proved_source(box, cells, scripts_only, status):
    source = [text("statement", "a"), script("a", "y"), text("proof", "m", "[A](#a)")]
    listed = [Claim("m", "M", main_text=True)]
    claims = ledger(text("statement", "m", **box), *source, *cells, listed=listed, scripts_only=scripts_only)
    assert (claims["m"].status, claims["m"].as_printed) == (status, "holds")


@pytest.mark.parametrize("cell", [script("a", "x", uses="b:y"), script("a", "x", uses="unboxed:y")])
def test_a_page_apart_is_no_stronger_than_what_it_uses(cell):
    book = ledger(text("statement", "b"), script("b", "y", prose=1))
    claim = ledger(text("statement", "a"), cell, beside=book)["a"]
    assert (claim.status, claim.derived, len(claim.waits_on)) == ("supported", True, 1)


def test_a_link_counts_even_if_sphinx_never_saw_its_proof():
    cells = [*(text("statement", key) for key in "abc"), text("proof", "a", "[B](#b)"), check("a")]
    assert ledger(*cells, links={"a": ["C"]})["a"].depends_on == ["b", "c"]


def test_a_book_with_no_table_has_nothing_printed():
    assert ledger(text("statement", "a"), check("a"))["a"].as_printed is None


@pytest.mark.parametrize(
    ("key", "paper", "number"), [("facts-E.7", "facts", "E.7"), ("lem:two-point", "", "lem:two-point")]
)
def test_ids(key, paper, number):
    claim = ledger(text("statement", key))[key]
    assert (claim.paper, claim.number) == (paper, number)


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
        ([text("statement", "b", parts="xy")], "must be a list"),
        ([script("a", "x", uses="b:y")], "no script of b gives"),
        ([text("statement", "b"), script("a", "x", uses="b:z"), script("b", "y")], "no script of b gives"),
        ([script("a", "x", uses="a:x")], "circle"),
        ([script("a", "x", uses="a:y"), script("a", "y", "step", "a:x")], "circle"),
        ([text("proof", "b")], "no box"),
        ([check("a", "part x")], "the box lists"),
        ([text("erratum", "a"), check("a")], "no check that ran refutes"),
        ([check("a", printed=True)], "no erratum"),
        ([text("statement", "b"), text("proof", "a", "[B](#b)"), text("proof", "b", "[A](#a)")], "circle"),
    ],
)
def test_faults(cells, message):
    with pytest.raises(ValueError, match=message):
        ledger(text("statement", "a"), *cells)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'id\tkind\na"><b\tLemma', ", line 2: an id is a letter"),
        (b"id\tkind\np-1", ", line 2: a result needs an id and a kind"),
        (b"id\tkind\np-a\tLemma\nP-A\tLemma", ", line 3: P-A is listed twice"),
        (b"id\tkind\tplace\np-1\tLemma\tmain txt", ", line 2: the place must be"),
        (b"p-1\tLemma", " needs a header"),
        ("id\tkind".encode("utf-16"), " is not UTF-8"),
    ],
)
def test_a_bad_list_of_results_is_refused(tmp_path, content, message):
    (tmp_path / "results.tsv").write_bytes(content)
    with pytest.raises(ValueError, match=f"^results.tsv{message}"):
        listed_results(tmp_path / "results.tsv")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffid\tkind\tplace\r\np-A.1\tLemma\tmain text\r\n",
        "ID \tKind\tPlace\t\n\t\t\n p-A.1\tLEMMA\tMain\xa0Text \t\n\n",
        'My results;;\n"place";"id";"kind"\n"main text";"p-A.1";"Lemma"',
        "id,kind,place\rp-A.1, Lemma, main text\r",
    ],
)
def test_a_list_of_results_saved_by_a_spreadsheet(tmp_path, content):
    (tmp_path / "results.tsv").write_bytes(content.encode())
    assert listed_results(tmp_path / "results.tsv") == [Claim("p-A.1", "Lemma A.1", main_text=True)]


def test_a_listed_id_finds_its_box_in_any_letter_case():
    claims = ledger(text("statement", "p-a"), check("p-a"), listed=[Claim("P-A", "A")])
    assert [(key, claim.as_printed) for key, claim in claims.items()] == [("p-a", "holds")]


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
