"""What runs again, what is stored, and how a run ends."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

import nbformat
import pytest
from myst_nb.core.config import NbParserConfig
from nbformat import v4

from proofbook.cli import main
from proofbook.execution import cache, runner
from proofbook.execution.kernel import Run
from proofbook.execution.settings import run_book
from proofbook.site.pages import read_page


def notebook(*sources, **metadata):
    return v4.new_notebook(cells=[v4.new_code_cell(source) for source in sources], metadata=metadata)


def write(path, *sources):
    path.parent.mkdir(exist_ok=True)
    nbformat.write(notebook(*sources), path)
    return path


@pytest.fixture
def runs(monkeypatch):
    """Stand in for the kernel, and list what it is asked to run."""
    asked = []

    def executed(run, stop):
        asked.append(run)
        output = v4.new_output("stream", text="ran")
        return v4.new_notebook(cells=[v4.new_code_cell(outputs=[output])])

    monkeypatch.setattr(runner, "executed", executed)
    return asked


def run_one(folder, page, **settings):
    config = NbParserConfig(execution_cache_path=str(folder / "kept"), **settings)
    return run_book({"page": (folder / "page.ipynb", page)}, config, [folder / "other.md"], print)


def test_the_cache_holds_until_its_key_changes(tmp_path, monkeypatch, runs):
    book = tmp_path / "book"
    for folder in "lib", "book/data", "book/_build", "book/venv":
        (tmp_path / folder).mkdir(parents=True)
    (book / "venv/pyvenv.cfg").touch()
    (book / "data/loop").symlink_to(book)
    monkeypatch.setattr(cache, "_LIBRARY", tmp_path / "lib")
    z3 = SimpleNamespace(name="z3-solver", version="1")
    monkeypatch.setattr(cache, "distributions", lambda: [z3])
    page = notebook("1")

    def runs_again(**settings):
        runs.clear()
        result = run_one(book, page, execution_mode="cache", **settings)
        assert result["page"].cells[0].outputs[0].text == "ran"
        return bool(runs)

    assert [runs_again(), runs_again()] == [True, False]
    page.cells.append(v4.new_markdown_cell("Prose."))
    for name in "other.md", "_build/page.html", "venv/module.py", ".hidden":
        (book / name).write_text("edited")
    assert not runs_again()
    changes = [
        lambda: page.cells[0].update(source="2"),
        lambda: page.cells[0].metadata.update(tags=["raises-exception"]),
        lambda: (book / "data/table.csv").write_text("1"),
        lambda: (book / "data/table.csv").write_text("2"),
        lambda: (tmp_path / "lib/module.py").write_text("# edited"),
        lambda: setattr(z3, "version", "2"),
        lambda: monkeypatch.setenv("PROOFBOOK_SEED", "987"),
        lambda: (book / "kept/proofbook/page.json").write_text("damaged"),
    ]
    for change in changes:
        change()
        assert [runs_again(), runs_again()] == [True, False]
    assert runs_again(execution_allow_errors=True)


@pytest.mark.parametrize(
    ("book", "own", "times"),
    [
        ({"execution_mode": "auto"}, {}, 2),
        ({"execution_mode": "force"}, {}, 2),
        ({"execution_mode": "cache"}, {}, 1),
        ({"execution_mode": "off"}, {}, 0),
        ({"execution_excludepatterns": ["pa*"]}, {}, 0),
        ({}, {"execution_mode": False}, 0),
        ({"execution_mode": "off"}, {"execution_mode": "force"}, 2),
        ({"execution_mode": "cache"}, {"execution_mode": "force"}, 2),
    ],
)
def test_how_often_two_builds_run_a_notebook(tmp_path, runs, book, own, times):
    for _ in range(2):
        run_one(tmp_path, notebook("1", mystnb=own), **book)
    assert len(runs) == times


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, (7, False, False)),
        ({"mystnb": {"execution_timeout": 9, "execution_in_temp": True}}, (9, False, True)),
        ({"execution": {"timeout": None, "allow_errors": True}}, (-1, True, False)),
    ],
)
def test_a_notebook_overrides_its_book(tmp_path, runs, metadata, expected):
    run_one(tmp_path, notebook("1", **metadata), execution_timeout=7)
    assert [(run.timeout, run.allow_errors, run.in_temp) for run in runs] == [expected]


@pytest.mark.parametrize(
    ("book", "metadata", "name"),
    [
        ({"execution_mode": "inline"}, {}, "inline"),
        ({"kernel_rgx_aliases": {".*": "other"}}, {}, "kernel_rgx_aliases"),
        ({}, {"mystnb": {"execution_timeout": "long"}}, "execution_timeout"),
        ({}, {"kernelspec": {"name": "ir", "display_name": "R", "language": "R"}}, "asks for R"),
    ],
)
def test_a_setting_is_refused_by_name(tmp_path, book, metadata, name):
    with pytest.raises(ValueError, match=f"^page.*{name}"):
        run_one(tmp_path, notebook("1", **metadata), **book)


def test_refresh_stores_outputs_and_then_leaves_no_difference(tmp_path, monkeypatch):
    monkeypatch.delenv("PROOFBOOK_SEED", raising=False)
    scratch = tmp_path / ("long" * 30)  # too long for the path of a socket
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    path = write(tmp_path / "é a" / "page.ipynb", "6 * 7")
    assert main(["refresh", str(tmp_path)]) == 0
    first = path.read_bytes()
    assert read_page(path).cells[0].outputs[0].data["text/plain"] == "42"
    assert main(["refresh", str(path)]) == 0
    assert path.read_bytes() == first


def test_refresh_keeps_an_edit_made_during_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("PROOFBOOK_SEED", raising=False)
    path = write(tmp_path / "page.ipynb", "1")
    monkeypatch.setattr(runner, "executed", lambda run, stop: write(path, "2") and run.notebook)
    assert main(["refresh", str(path)]) == 1
    assert "edited during the run" in capsys.readouterr().err
    assert read_page(path).cells[0].source == "2"


@pytest.mark.parametrize(("seed", "message"), [("7", "default seed"), ("0", "no notebook at")])
def test_refresh_names_what_stops_it(tmp_path, monkeypatch, capsys, seed, message):
    monkeypatch.setenv("PROOFBOOK_SEED", seed)
    assert main(["refresh", str(tmp_path)]) == 1
    assert message in capsys.readouterr().err


def test_a_check_times_out_inside_a_notebook_and_the_failure_is_not_kept(tmp_path):
    source = (
        "import sympy as sp\nfrom proofbook.checks import identity\nx, y, z, w = sp.symbols('x y z w')\n"
        "identity('c', (x + y + z + w + 1)**400, ((x + y + z + w + 1)**2).expand()**200, wrong=x, seconds=1)"
    )
    with pytest.raises(ValueError, match=r"^page failed in cell 2: Undecided: c: [^\n]*$"):
        run_one(tmp_path, notebook("1", source), execution_mode="cache", execution_timeout=600)
    assert not (tmp_path / "kept").exists()


def test_a_slow_cell_meets_the_timeout(tmp_path):
    run = Run(notebook("import time; time.sleep(600)"), tmp_path, timeout=1)
    with pytest.raises(ValueError, match="page failed in cell 1: it ran past the timeout of 1 s"):
        runner.execute_all({"page": run}, print)


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_command_and_its_kernel(tmp_path):
    source = "import os, time; os.symlink(str(os.getpid()), 'pid'); time.sleep(600)"
    command = [sys.executable, "-m", "proofbook", "refresh", write(tmp_path / "page.ipynb", source)]
    with subprocess.Popen(
        command,
        env=os.environ | {"PROOFBOOK_SEED": "0"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    ) as process:
        while process.poll() is None and not (tmp_path / "pid").is_symlink():
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120)[1].splitlines()[-1] == "proofbook refresh: interrupted"
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(tmp_path / "pid")), 0)
