"""What runs again, and what is stored."""

import pytest
from nbformat import v4

from proofbook import execution
from proofbook.cli import main
from proofbook.execution import execute_all, store
from proofbook.site.pages import read_page


def write(path, *sources):
    store(v4.new_notebook(cells=[v4.new_code_cell(source) for source in sources]), path)
    return path


def test_only_what_has_changed_runs_again(tmp_path, monkeypatch):
    library = tmp_path / "lib" / "execution.py"
    library.parent.mkdir(parents=True)
    library.write_text("")
    monkeypatch.setattr(execution, "__file__", str(library))
    monkeypatch.setattr(execution, "executed", lambda notebook, folder: notebook)
    paths = {name: write(tmp_path / f"{name}.ipynb", "1") for name in "ab"}

    def ran():
        lines = []
        execute_all(paths, tmp_path / "cache", lines.append)
        return sorted(line.split()[1] for line in lines)

    assert (ran(), ran()) == (["a", "b"], [])
    write(paths["a"], "2")
    assert ran() == ["a"]
    library.write_text("# edited")
    assert ran() == ["a", "b"]
    monkeypatch.setenv("PROOFBOOK_SEED", "987")
    assert ran() == ["a", "b"]


def test_refresh_stores_outputs_and_then_leaves_no_difference(tmp_path, monkeypatch):
    monkeypatch.delenv("PROOFBOOK_SEED", raising=False)
    path = write(tmp_path / "é a" / "page.ipynb", "6 * 7")
    assert main(["refresh", str(tmp_path)]) == 0
    first = path.read_bytes()
    assert read_page(path).cells[0].outputs[0].data["text/plain"] == "42"
    assert main(["refresh", str(path)]) == 0
    assert path.read_bytes() == first


def test_refresh_keeps_an_edit_made_during_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("PROOFBOOK_SEED", raising=False)
    path = write(tmp_path / "page.ipynb", "1")
    monkeypatch.setattr(execution, "executed", lambda notebook, folder: write(path, "2") and notebook)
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
    with pytest.raises(ValueError, match=r"(?s)page failed.*Undecided: c: no answer within"):
        execute_all({"page": write(tmp_path / "page.ipynb", source)}, tmp_path / "cache", print)
    assert not (tmp_path / "cache").exists()
