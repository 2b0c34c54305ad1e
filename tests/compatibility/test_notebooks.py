"""The notebooks that readers have downloaded still run. ``notebooks-VERSION.json`` holds their code cells."""

import ast
import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from book.conventions import unlisted_names
from book.names import dotted, library_names, library_paths, parse

RELEASED = {
    f"{file.stem.removeprefix('notebooks-')}/{name}": sources
    for file in sorted(Path(__file__).parent.glob("notebooks-*.json"))
    for name, sources in json.loads(file.read_text(encoding="utf-8")).items()
}
#: Cells that held a wrong check, which is now refused: ``{(notebook, index of the code cell): why}``.
WRONG_CHECKS = {}
SECONDS_A_CELL = 900


def resolve(path):
    """Look a name up as ``from ... import`` does: an attribute comes before a submodule of the same name."""
    owner, _, name = path.rpartition(".")
    if owner and hasattr(parent := resolve(owner), name):
        return getattr(parent, name)
    return import_module(path)


def unresolved(sources):
    """List the library's names that these cells use and it lacks, and the calls that it would not accept."""
    trees = [parse(source) for source in sources]
    faults = []
    for path in sorted(library_paths(trees)):
        try:
            resolve(path)
        except ImportError:
            faults.append(f"{path} is gone")
    known = library_names(trees)
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    return faults or [fault for call in calls if (fault := refusal(call, dotted(call.func, known)))]


def refusal(call, path):
    if path is None:
        return None
    signature = inspect.signature(resolve(path))
    places = [argument for argument in call.args if not isinstance(argument, ast.Starred)]
    keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    whole = len(places) + len(keywords) == len(call.args) + len(call.keywords)
    try:
        (signature.bind if whole else signature.bind_partial)(*places, **keywords)
    except TypeError as error:
        return f"{path}: {error}"
    return None


def unclean(sources, folder):
    """Run these cells in a fresh kernel, and map the index of each that fails or warns to what it said."""
    notebook = new_notebook(cells=[new_code_cell(source) for source in sources])
    NotebookClient(notebook, timeout=SECONDS_A_CELL, allow_errors=True).execute(cwd=folder)
    return {
        index: output.get("text") or f"{output.ename}: {output.evalue}"
        for index, cell in enumerate(notebook.cells)
        for output in cell.outputs
        if output.output_type == "error" or output.get("name") == "stderr"
    }


@pytest.mark.parametrize("name", RELEASED)
def test_its_names_are_public_and_its_calls_are_accepted(name):
    assert unresolved(RELEASED[name]) == []
    assert unlisted_names([new_code_cell(source) for source in RELEASED[name]]) == []


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("facts.plant", "proofbook.facts.plant is gone"),
        ("facts.tent(1, 2, 3, height=4)", "unexpected keyword argument 'height'"),
        ("facts.tent(*pair, height=4)", "unexpected keyword argument 'height'"),
        ("facts.tent(1, 2)", "missing a required argument: 'width'"),
    ],
)
def test_a_lost_name_or_argument_is_found(source, fault):
    (found,) = unresolved(["from proofbook import facts", source])
    assert fault in found


@pytest.mark.release
@pytest.mark.parametrize("name", RELEASED)
def test_it_runs_clean(name, tmp_path):
    faults = unclean(RELEASED[name], tmp_path)
    excused = {index for notebook, index in WRONG_CHECKS if notebook == name}
    assert faults.keys() == excused, "\n".join(f"code cell {index}: {text}" for index, text in faults.items())


@pytest.mark.release
def test_an_error_or_a_warning_is_found(tmp_path):
    assert unclean(["1", "1 / 0", "import warnings; warnings.warn('x')", "2"], tmp_path).keys() == {1, 2}
