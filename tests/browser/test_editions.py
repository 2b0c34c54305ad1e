"""The book as a PDF, and without Part II."""

import json
from base64 import b64decode

import pytest
from pypdf import PdfReader

from proofbook.cli import main
from proofbook.printing import chromium, print_site
from proofbook.site.pages import read_page

pytestmark = pytest.mark.browser


def test_the_pdf_has_every_chapter_with_bookmarks_and_figures(site, tmp_path):
    print_site(site, tmp_path / "book.pdf", chromium())
    reader = PdfReader(tmp_path / "book.pdf")
    marks = [mark for mark in reader.outline if not isinstance(mark, list)]
    chapters = [mark for mark in marks if mark.title[1:3] == ". "]
    assert "".join(mark.title[0] for mark in chapters) == "ABCDEFGHIABCDEFGH"
    for mark in chapters:
        page = reader.pages[reader.get_destination_page_number(mark)]
        assert len(page.images) > 0
        assert "\\(" not in page.extract_text()
    singular = reader.get_destination_page_number(chapters[5])
    text = " ".join(page.extract_text() for page in reader.pages[singular : singular + 4])
    assert "wrong=" in text  # the code
    assert "Refuted near miss" in text  # what the site folds
    links = [link.get_object() for page in reader.pages for link in page.annotations or []]
    assert sum("/Dest" in link for link in links) > 118
    assert not [
        link
        for link in links
        if "/A" in link and ("file:" in str(link["/A"]) or ".invalid" in str(link["/A"]))
    ]


def test_one_setting_leaves_out_part_two(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    config, site = tmp_path / "_config.yml", tmp_path / "_build/html"
    config.write_text(config.read_text().replace("execute_notebooks: cache", 'execute_notebooks: "off"'))
    (site / "book/facts").mkdir(parents=True)
    for stale in (".buildinfo", "book/facts/index.html"):
        (site / stale).touch()
    assert main(["build", str(tmp_path), "--omit", "facts"]) == 0
    assert {claim["id"].split("-")[0] for claim in json.loads((site / "claims.json").read_bytes())} == {
        "grammars"
    }
    pictures = {
        b64decode(output.data["image/png"])
        for notebook in (tmp_path / "book/facts").glob("*.ipynb")
        for cell in read_page(notebook).cells
        for output in cell.get("outputs", [])
        if "image/png" in output.get("data", {})
    }
    assert pictures.isdisjoint(path.read_bytes() for path in site.rglob("*.png"))
    for path in site.rglob("*"):
        assert "facts" not in path.relative_to(site).as_posix()
        if path.suffix in (".html", ".md", ".ipynb", ".json") or path.name in ("searchindex.js", "boxes.js"):
            text = path.read_text(encoding="utf-8").lower()
            assert not [word for word in ("localisab", "localizab", "implant", "facts-e") if word in text], (
                path
            )
