"""The book as a PDF, and without Part II."""

import json

import pytest
from pypdf import PdfReader

from proofbook.cli import main
from proofbook.printing import chromium, print_site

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
    for path in site.rglob("*"):
        assert "facts" not in path.relative_to(site).as_posix()
        if path.suffix in (".html", ".md", ".ipynb", ".json") or path.name == "searchindex.js":
            text = path.read_text(encoding="utf-8").lower()
            assert not [word for word in ("localisab", "localizab", "implant", "facts-e") if word in text], (
                path
            )
