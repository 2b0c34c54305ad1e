"""The package, installed into a fresh environment and used away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd, check=True):
    result = subprocess.run(list(map(str, command)), cwd=cwd, text=True, capture_output=True, check=False)
    assert not (check and result.returncode), result.stdout[-3000:] + result.stderr[-3000:]
    return result


def environment(folder, requirement):
    """Install at the pinned versions, and return the folder of scripts."""
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    pins = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    (folder / "pins.txt").write_text("\n".join(line for line in pins if not line.startswith("-e")))
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    pip = (
        ["uv", "pip", "install", "--python", scripts / "python"]
        if shutil.which("uv")
        else [scripts / "pip", "install"]
    )
    run(*pip, "-c", "pins.txt", requirement, cwd=folder)
    return scripts


def test_the_bare_wheel_has_the_checks_the_models_and_the_book(tmp_path):
    run(sys.executable, "-m", "venv", "builder", cwd=tmp_path)
    run(tmp_path / "builder/bin/pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
    scripts = environment(tmp_path, next(tmp_path.glob("*.whl")))
    script = (
        "import importlib.util as u, sympy, proofbook.facts, proofbook.grammars\n"
        "from proofbook.checks import identity\n"
        "assert not any(map(u.find_spec, ['sphinx', 'jupyter_core', 'IPython']))\n"
        "x = sympy.Symbol('x'); identity('c', (x + 1)**2, x*x + 2*x + 1, wrong=x*x + 1)"
    )
    assert "symbolic" in run(scripts / "python", "-c", script, cwd=tmp_path).stdout
    refusal = run(scripts / "proofbook", "build", "site", cwd=tmp_path, check=False)
    assert (refusal.returncode, len(refusal.stderr.splitlines())) == (1, 1)
    assert "proofbook[book]" in refusal.stderr
    run(scripts / "proofbook", "init", "copy", cwd=tmp_path)
    assert len(list((tmp_path / "copy/book").glob("[fg]*/[a-i]-*.ipynb"))) == 17


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_an_install_from_git_builds_the_packaged_book(tmp_path):
    url = ROOT.as_uri().replace("file://", "git+file://localhost", 1)  # the pip of Python 3.11 needs a host
    scripts = environment(tmp_path, f"proofbook[book] @ {url}")
    # The notebooks have run in 'make book'. Here one runs, to show that the extra is enough.
    (config,) = (tmp_path / "env").rglob("proofbook/_book/_config.yml")
    text = config.read_text().replace("execute_notebooks: cache", 'execute_notebooks: "off"')
    config.unlink()  # it may be a link into the installer's cache
    config.write_text(text)
    run(scripts / "proofbook", "build", "my site", cwd=tmp_path)
    site = tmp_path / "my site/_build/html"
    assert len(json.loads((site / "claims.json").read_bytes())) >= 118
    download = shutil.copy(site / "_sources/book/guide/your-task-family.ipynb", tmp_path)
    run(scripts / "proofbook", "refresh", download, cwd=tmp_path)
