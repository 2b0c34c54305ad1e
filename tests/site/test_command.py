"""The command, used as an author would on a book of their own."""

import json
import re
import shutil

import pytest

from proofbook.cli import main
from proofbook.commands import packaged_book
from proofbook.printing import chromium
from proofbook.site.pages import read_page

GUIDE = packaged_book() / "book/guide/your-appendix.ipynb"


def follow_the_guide(folder):
    shutil.copy(GUIDE, folder / "appendix.ipynb")
    blocks = re.findall(r"```yaml\n(.*?)```", "\n".join(c.source for c in read_page(GUIDE).cells), re.DOTALL)
    for name, text in zip(["_config.yml", "_toc.yml"], blocks, strict=True):
        (folder / name).write_text(text)


def test_the_guide_leads_to_a_badge_and_a_broken_link_fails_every_build(tmp_path, capfd):
    follow_the_guide(tmp_path)
    assert main(["build", str(tmp_path)]) == 0
    assert 'data-verdict="proved"' in (tmp_path / "_build/html/appendix.html").read_text(encoding="utf-8")
    claims = json.loads((tmp_path / "_build/html/claims.json").read_text(encoding="utf-8"))
    assert [(claim["id"], claim["status"], claim["derived"], claim["page"]) for claim in claims] == [
        ("mine-1", "proved", False, "appendix.html"),
        ("mine-2", "proved", True, "appendix.html"),
    ]

    (tmp_path / "more.md").write_text("# More\n\n[Lemma 9](appendix.ipynb#mine-9)")
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: appendix\nchapters: [{file: more}]")
    assert [main(["build", str(tmp_path)]) for _ in range(2)] == [1, 1]
    assert capfd.readouterr().err.count("mine-9") >= 2


def test_init_copies_the_book_once(tmp_path, capsys):
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "book/grammars/f-singularity.ipynb").exists()
    (tmp_path / "_toc.yml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "nothing was copied" in capsys.readouterr().err
    assert (tmp_path / "_toc.yml").read_text() == "mine"


def test_build_leaves_a_foreign_site_alone(tmp_path, capsys):
    page = tmp_path / "_build/html/index.html"
    page.parent.mkdir(parents=True)
    page.write_text("mine")
    assert [main(["build", str(tmp_path)]), main(["build", str(page)])] == [1, 1]
    assert len(capsys.readouterr().err.splitlines()) == 2
    assert page.read_text() == "mine"


@pytest.mark.parametrize("arguments", [[], ["frobnicate"], ["build"], ["benchmark", "--sigma", "loud"]])
def test_a_mistake_gets_one_line(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize(
    "place",
    ["Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "Google/Chrome/Application/chrome.exe"],
)
def test_chrome_is_found_where_macos_and_windows_install_it(tmp_path, monkeypatch, place):
    for variable in "HOME", "LOCALAPPDATA":
        monkeypatch.setenv(variable, str(tmp_path))
    installed = set()
    monkeypatch.setattr(shutil, "which", lambda name: name if name in installed else None)
    with pytest.raises(ValueError, match="found no Chromium or Chrome"):
        chromium()
    installed.add(str(tmp_path / place))
    assert chromium() == str(tmp_path / place)
