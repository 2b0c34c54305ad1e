"""Every notebook keeps the conventions, and each convention's test sees its fault in a made-up notebook."""

from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from book import conventions
from proofbook.site.pages import read_page

NOTEBOOKS = sorted((Path(__file__).parents[2] / "book").glob("[a-z]*/*.ipynb"))
CHAPTERS = [path for path in NOTEBOOKS if path.parent.name != "guide"]
FOLDED = {"jupyter": {"source_hidden": True}, "tags": ["hide-input"]}
SOLUTION = {"proofbook": {"role": "solution"}, "jupyter": {"source_hidden": True, "outputs_hidden": True}}


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}")


def require(convention, path):
    if faults := convention(read_page(path).cells):
        pytest.fail("\n".join(faults), pytrace=False)


@each(NOTEBOOKS)
def test_a_notebook_uses_only_public_names(path):
    require(conventions.unlisted_names, path)


@each(NOTEBOOKS)
def test_any_cell_can_be_run_again(path):
    require(conventions.rebound_names, path)


@each(CHAPTERS)
@pytest.mark.parametrize(
    "convention", ["parameter_cells", "hidden_definitions", "solutions", "install_line", "long_cells"]
)
def test_a_chapter_keeps_the_convention(convention, path):
    require(getattr(conventions, convention), path)


def code(*sources):
    return [new_code_cell(source) for source in sources]


@pytest.mark.parametrize(
    ("sources", "unlisted"),
    [
        (["from proofbook import facts", "facts.implant, facts.Decoder.heads"], []),
        (["import proofbook.grammars as g", "%time 1", "g.fit"], []),
        (["from proofbook.figures import table", "import numpy as np; np.anything"], []),
        (["from proofbook import facts", "def f(): return facts.tents"], ["facts.tents"]),
        (["from proofbook.figures import COLOURS"], ["figures.COLOURS"]),
        (["from proofbook.facts import tent_x as tent"], ["facts.tent_x"]),
        (["from proofbook.facts import *"], ["facts.*"]),
        (["import proofbook._inputs"], ["_inputs"]),
        (["import proofbook", "proofbook.grammars.programs"], ["grammars.programs"]),
    ],
)
def test_unlisted_names_are_found(sources, unlisted):
    faults = conventions.unlisted_names(code(*sources))
    assert faults == [f"proofbook.{path} is not on the API page" for path in unlisted]


@pytest.mark.parametrize(
    "sources",
    [
        ["x = 1", "print(x)", "x = 2"],
        ["x = 1", "x = x + 1"],
        ["x = 1", "x += 1"],
        ["x = [1]", "x[0] += 1"],
        ["x = [1]", "print(x)", "x[0] = 2"],
        ["x = 1", "print(x)", "del x"],
        ["x = 1", "print(x)", "for x in []: pass"],
        ["x = 1", "for x in range(x): pass"],
        ["x = 1", "print(x)", "with open('f') as x: pass"],
        ["x = 1", "print(x)", "def x(): pass"],
        ["x = 1", "print(x)", "from math import e as x"],
        ["from math import e as x", "print(x)", "x = 2"],
        ["x = 1", "[x for x in range(x)]", "x = 2"],
        ["x = 1", "print(lambda y: x + y)", "x = 2"],
        ["x = 1", "def f(): return x", "x = 2"],
        ["x = 1", "def f(x=x): return x", "x = 2"],
        ["x = 1\ndef f(): return x\ndef g(): return g() + f()", "g()", "x = 2"],
        ["x = 1\ntable = {'f': lambda: x}", "table['f']()", "x = 2"],
        ["x = 1\nclass C:\n    def f(self): return x", "C().f()", "x = 2"],
        ["def f(): return x", "x = 1", "f()", "x = 2"],
    ],
)
def test_a_rebound_name_is_found(sources):
    assert {fault[:2] for fault in conventions.rebound_names(code(*sources))} == {"x:"}


@pytest.mark.parametrize(
    "sources",
    [
        ["x = 1\nprint(x)", "x = 2\nx += 1\nprint(x)"],
        ["x = [1]\nx[0] = 2", "print(x)"],
        ["for x in [1]: print(x)", "for x in [2]: print(x)"],
        ["x = 1", "[x for x in range(3)], (lambda x: x)", "x = 2"],
        ["x = 1", "def f(x): return [x for _ in range(2)]", "f(1)", "x = 2"],
        ["x = 1", "def f():\n    x = 2\n    return lambda: x", "f()", "x = 2"],
        ["x = 1\ndef f(): return x\nf()", "x = 2"],
        ["def f(): return x", "x = 1", "f()"],
        ["import os", "os.sep", "import os\nos.environ['A'] = 'b'"],
    ],
)
def test_harmless_reuse_of_a_name_passes(sources):
    assert conventions.rebound_names(code(*sources)) == []


def test_a_definition_in_a_folded_cell_is_found():
    setup = new_code_cell("import os\nx = 1\ndef f(): return 2", metadata=FOLDED)
    figure = new_code_cell("print(x, f())", metadata=FOLDED)
    assert conventions.hidden_definitions([setup, figure, *code("os.sep", "x = 2", "print(x)")]) == []
    assert len(conventions.hidden_definitions([setup, *code("print(x, f())")])) == 2
    assert len(conventions.hidden_definitions([setup, new_code_cell("x", metadata=SOLUTION)])) == 1


@pytest.mark.parametrize(("count", "faults"), [(0, 1), (1, 0), (2, 1)])
def test_parameter_cells_are_counted(count, faults):
    cells = [new_code_cell("N = 1", metadata={"tags": ["parameters"]})] * count
    assert len(conventions.parameter_cells([*cells, *code("N")])) == faults


def test_a_solution_that_shows_is_found():
    words = new_markdown_cell("**Solution.** Yes.", metadata=SOLUTION)
    work = new_code_cell("# Solution to Exercise 1\n1", metadata=SOLUTION)
    assert conventions.solutions([words, work, new_markdown_cell("**2.**"), words]) == []
    assert len(conventions.solutions([work])) == 1
    assert len(conventions.solutions([new_markdown_cell("Yes.", metadata=SOLUTION), work])) == 1
    assert len(conventions.solutions([words, new_code_cell("1", metadata=SOLUTION)])) == 1
    shown = new_code_cell(work.source, metadata={"proofbook": {"role": "solution"}})
    assert len(conventions.solutions([words, shown])) == 2


def test_a_missing_install_line_is_found():
    opening = new_markdown_cell(f"# A\n\n{conventions.INSTALL_LINE}")
    assert conventions.install_line([opening]) == []
    assert conventions.install_line([new_markdown_cell("# A"), opening])


@pytest.mark.parametrize(
    ("sizes", "faults"),
    [([9] * 9 + [19], 0), ([9] * 8 + [18] * 2, 0), ([10] * 3, 1), ([1] * 8 + [19] * 2, 1)],
)
def test_long_cells_are_found(sizes, faults):
    assert len(conventions.long_cells(code(*("1\n\n" * size for size in sizes)))) == faults
