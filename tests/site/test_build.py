"""Tiny books, built whole: no badge by accident, and a failure that ends on its cause."""

import json
import re

import nbformat
import pytest
import yaml
from nbformat import v4

from proofbook.checks.evidence import MIME_TYPE
from proofbook.cli import main


def box(key, role="statement", text="**Lemma.** Text."):
    return v4.new_markdown_cell(text, metadata={"proofbook": {"role": role, "id": key}})


def bundle(key, covers="statement"):
    record = {"claim": key, "method": "symbolic", "covers": covers, "says": "x", "wrong": "y"}
    return {MIME_TYPE: record, "text/markdown": f"Tick of {key}"}


def stored(key, covers="statement", source="1", tags=()):
    """A cell with evidence among its stored outputs, which its code does not publish."""
    output = v4.new_output("display_data", bundle(key, covers))
    return v4.new_code_cell(source, outputs=[output], metadata={"tags": list(tags)})


def write_book(folder, pages, execute=None, **settings):
    """``pages`` maps each file's name to its text, or to its cells."""
    for name, content in pages.items():
        if not isinstance(content, str):
            content = nbformat.writes(v4.new_notebook(cells=[v4.new_markdown_cell("# Title"), *content]))
        (folder / name).write_text(content, encoding="utf-8")
    sphinx = {"extra_extensions": ["proofbook.site"], "config": settings}
    config = {"only_build_toc_files": True, "execute": execute or {}, "sphinx": sphinx}
    (folder / "_config.yml").write_text(yaml.safe_dump(config))
    root, *others = pages
    contents = {"format": "jb-book", "root": root} | (
        {"chapters": [{"file": n} for n in others]} if others else {}
    )
    (folder / "_toc.yml").write_text(yaml.safe_dump(contents))


def build(folder):
    assert main(["build", str(folder)]) == 0
    return {claim["id"]: claim for claim in json.loads((folder / "_build/html/claims.json").read_bytes())}


def html(folder, name):
    return (folder / f"_build/html/{name}.html").read_text(encoding="utf-8")


TEXT_NOTEBOOK = f"""---
file_format: mystnb
mystnb: {{execution_mode: force, execution_in_temp: true, execution_allow_errors: true}}
---
# Text

+++ {{"proofbook": {{"role": "statement", "id": "text"}}}}
**Lemma.** Text.

```{{code-cell}}
1 / 0
```

```{{code-cell}}
import os
assert not os.path.exists("_config.yml")
display({bundle("text")}, raw=True)
```
"""


def exact(key, value):
    """Code for a check that passes if ``value`` is 1, and is refuted otherwise."""
    wrong = "Wrong('y', lambda n: n == 3)"
    return f"exact('{key}', 'x', [1], lambda n: n == {value}, wrong={wrong}, covers='statement')"


def test_evidence_comes_only_from_cells_that_ran(tmp_path):
    cells = [
        *map(box, ["lem:sound", "skipped", "emptied", "raised", "caught"]),
        v4.new_code_cell("from proofbook.checks import Refuted, Wrong, exact"),
        *(v4.new_code_cell(exact(key, 1)) for key in ["lem:sound", "raised", "caught"]),
        stored("skipped", tags=["skip-execution"]),
        stored("emptied", source=""),
        v4.new_code_cell(exact("raised", 2), metadata={"tags": ["raises-exception"]}),
        v4.new_code_cell(f"try: {exact('caught', 2)}\nexcept Refuted: pass"),
    ]
    excluded = [box("excluded"), stored("excluded", source="1 / 0")]
    pages = {"page.ipynb": cells, "slow.ipynb": excluded, "text.md": TEXT_NOTEBOOK}
    write_book(tmp_path, pages, {"exclude_patterns": ["slow*"], "timeout": 600})
    assert {key: claim["status"] for key, claim in build(tmp_path).items()} == {
        "lem:sound": "proved",
        "skipped": "unchecked",
        "emptied": "unchecked",
        "raised": "supported",
        "caught": "supported",
        "excluded": "unchecked",
        "text": "proved",
    }
    assert 'id="lem:sound"' in html(tmp_path, "page")
    assert "Tick of skipped" not in html(tmp_path, "page")
    assert "ZeroDivisionError" in html(tmp_path, "text")


SCRIPTS = """
from proofbook.proofs import Proof, real, recall
x = real("x")
Proof("a", show=x**2 >= 0, wrong=x**2 >= 2, example={x: 1}, covers="statement").qed()
later = Proof("b", show=x**2 + 1 > 0, wrong=x**2 > 1, example={x: 1}, covers="statement")
later.qed(recall("a", show=x**2 >= LEAST)({x: x}))
"""


def test_the_build_verifies_a_recalled_statement(tmp_path, capsys):
    def recalling(least):
        cells = [box("a"), box("b"), v4.new_code_cell(SCRIPTS.replace("LEAST", least))]
        write_book(tmp_path, {"page.ipynb": cells}, {"timeout": 600}, proofbook_scripts_only=True)

    recalling("0")
    claim = build(tmp_path)["b"]
    assert (claim["status"], claim["derived"], claim["depends_on"]) == ("proved", True, ["a"])
    recalling("1")
    assert main(["build", str(tmp_path)]) == 1
    assert "a statement of a that no script of a gives" in capsys.readouterr().err.splitlines()[-1]


CITATIONS = [
    "[B](one.ipynb#lem:weak)",
    '[B](one.ipynb#lem:weak "its title")',
    "[B](#LEM:Weak)",
    "[B](lem:weak)",
    "<project:#lem:weak>",
    "{ref}`lem:weak`",
    "{ref}`B <Lem:Weak>`",
    "[B][far]",
    "{eq}`inside`",
    "{{ cite }}",
    "See the note.[^note]",
    '<a href="one.html#lem:weak">B</a>',
    ":::{note}\n{ref}`lem:weak`\n:::",
    "```{eval-rst}\n:ref:`lem:weak`\n```",
]
NO_CITATIONS = ["`[B](#lem:weak)`", "[B](https://example.org/#lem:weak)", "[The page](one.ipynb)"]


def test_dependencies_are_the_links_that_sphinx_resolves(tmp_path):
    weak = [box("lem:weak", text="**B.**\n\n$$ x = 1 $$ (inside)"), stored("lem:weak", "step")]
    cells = [v4.new_markdown_cell("[far]: #lem:weak\n\n[^note]: By {ref}`lem:weak`.")]
    for number, text in enumerate(CITATIONS + NO_CITATIONS):
        cells += [box(f"c{number}"), box(f"c{number}", "proof", text), stored(f"c{number}")]
    pages = {"one.ipynb": weak, "two.ipynb": cells}
    substitutions = {"cite": "{ref}`lem:weak`"}
    write_book(
        tmp_path,
        pages,
        {"execute_notebooks": "off"},
        proofbook_preview=True,
        myst_substitutions=substitutions,
    )
    claims = build(tmp_path)
    for number, text in enumerate(CITATIONS + NO_CITATIONS):
        expected = ("supported", ["lem:weak"]) if text in CITATIONS else ("proved", [])
        assert (claims[f"c{number}"]["status"], claims[f"c{number}"]["depends_on"]) == expected, text
    assert len(re.findall('data-verdict="proved"', html(tmp_path, "two"))) == len(NO_CITATIONS)
    assert html(tmp_path, "two").count("This is a preview") == 1
    assert claims["c0"]["preview"]


def test_with_execution_off_stored_evidence_earns_nothing(tmp_path):
    write_book(tmp_path, {"page.ipynb": [box("a"), stored("a")]}, {"execute_notebooks": "off"})
    assert build(tmp_path)["a"]["status"] == "unchecked"


@pytest.mark.parametrize(
    ("pages", "settings", "cause"),
    [
        ({"page.ipynb": [box("two words")]}, {}, "page: a statement needs an id, which is a letter"),
        ({"page.ipynb": "[]"}, {}, "page.ipynb is not a notebook"),
        ({"page.md": "# Title\n\n[A](#nowhere)"}, {}, "page.md:3: WARNING: .*nowhere"),
        (
            {"page.md": "---\nfile_format: mystnb\n---\n# Title\n```{code-cell}\n1 / 0\n```"},
            {},
            "page failed in cell 2: ZeroDivisionError",
        ),
        (
            {"page.ipynb": [box("a"), box("a", "proof", "{ref}`b`")], "guide.ipynb": [box("b")]},
            {"proofbook_apart": ["guide"]},
            "the proof of a cites b, whose page is in proofbook_apart",
        ),
    ],
)
def test_a_failed_build_ends_on_its_cause(tmp_path, capsys, pages, settings, cause):
    write_book(tmp_path, pages, **settings)
    assert main(["build", str(tmp_path)]) == 1
    errors = capsys.readouterr().err
    assert re.match(f"proofbook build: error: {cause}", errors.splitlines()[-1])
    assert "Traceback" not in errors
