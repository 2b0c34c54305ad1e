"""The stored notebooks: complete, clean, and as last accepted."""

import json
import re
from collections import Counter

import pytest
import yaml

from book.snapshot import ROOT, book_ledger, chapters, differences, snapshot
from proofbook.site.ledger import build_ledger, listed_results
from proofbook.site.pages import evidence, marks, read_page

PAGES = sorted(
    p for p in (ROOT / "book").rglob("*.*") if p.suffix in (".md", ".ipynb") and p.parent.name[0] != "."
)
NOTEBOOKS = [path for path in PAGES if path.suffix == ".ipynb"]
CHAPTERS = [path for path in NOTEBOOKS if path.parent.name != "guide"]
LOCAL_PATH = re.compile(
    r"/(home|Users|tmp|root|work|var|opt|usr)/\w|site-packages|\b[A-Z]:\\\\[A-Z][a-z]+\\\\|ipykernel_\d"
)


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name[:5]}")


def test_the_contents_list_every_page():
    contents = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    listed = [contents["root"], *(entry["file"] for part in contents["parts"] for entry in part["chapters"])]
    assert sorted(listed) == sorted(path.relative_to(ROOT).with_suffix("").as_posix() for path in PAGES)
    assert len(CHAPTERS) == 17


@each(NOTEBOOKS)
def test_a_notebook_is_stored_executed_and_clean(path):
    notebook = read_page(path)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        output.get("data", {}).pop("image/png", None)
    assert not LOCAL_PATH.search(json.dumps(notebook))
    assert "version" not in notebook.metadata.language_info


@each(NOTEBOOKS)
def test_a_notebook_reads_well_without_sphinx(path):
    cells = read_page(path).cells
    for cell, following in zip(cells, [*cells[1:], cells[0]], strict=True):
        assert not re.search(r"(```|:::)\{|\{\w+\}`|\bglue\(|NBVAL_", cell.source)
        assert not any(tag.startswith(("nbval", "raises", "skip")) for tag in cell.metadata.get("tags", []))
        if pictures := sum("image/png" in output.get("data", {}) for output in cell.get("outputs", [])):
            assert pictures == 1
            assert marks(cell).get("alt"), cell.source
            assert marks(following).get("role") == "caption", cell.source


@each(CHAPTERS)
def test_a_chapter_has_the_skeleton(path):
    cells = read_page(path).cells
    text = "\n".join(cell.source for cell in cells)
    for part in ("<!-- proofbook: results -->", "## What to remember", "## Exercises"):
        assert part in text
    assert sum(marks(cell).get("role") == "solution" and cell.cell_type == "code" for cell in cells) >= 2
    methods = {check["method"] for cell in cells for check in evidence(cell)}
    assert "symbolic" in methods
    assert methods & {"numerical", "simulated"}


def test_every_numbered_result_has_a_box_a_proof_and_a_check():
    ledger = build_ledger(chapters(), listed_results(ROOT / "book/reference/results.tsv"))
    theirs = [claim for claim in ledger.values() if claim.in_paper]
    assert Counter(claim.paper for claim in theirs) == {"grammars": 70, "facts": 48}
    assert [claim.id for claim in theirs if not (claim.texts["proof"] and claim.number in claim.title)] == []
    assert [claim.id for claim in theirs if claim.main_text and not claim.depends_on] == []
    assert [claim.id for claim in ledger.values() if claim.status == "unchecked"] == []


def test_the_readme_counts_the_verdicts_as_the_ledger_does():
    theirs = [claim for claim in book_ledger(chapters()).values() if claim.in_paper]
    printed = Counter(claim.as_printed for claim in theirs)
    proved = sum(claim.status == "proved" for claim in theirs)
    derived = sum(claim.derived for claim in theirs)
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    assert f"{printed['corrected']} are false as printed, and {printed['proof repaired']} more" in readme
    assert f'{proved} results are "proved"' in readme
    assert f'Another {derived - proved} are "derived"' in readme
    assert f'The other {len(theirs) - derived} are "supported"' in readme


def test_boxes_and_verdicts_are_as_last_accepted():
    changed = differences(snapshot(chapters()))
    assert not changed, "Read these against their checks, then run 'make accept':\n" + "\n".join(changed)


def test_the_snapshot_sees_a_changed_constant():
    pages = chapters()
    before = snapshot(pages)
    (box,) = (c for c in pages["book/facts/e-localisation"].cells if "**Lemma E.8" in c.source)
    box.source = box.source.replace("75", "76")
    assert [key for key, entry in snapshot(pages).items() if entry != before[key]] == ["facts-E.8"]
