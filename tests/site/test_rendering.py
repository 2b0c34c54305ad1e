"""What a page makes of mentions, of checks that it cannot show, and of an author's text."""

import re

import nbformat
import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import v4

from proofbook.checks.evidence import MIME_TYPE
from proofbook.cli import main
from proofbook.site.markup import inline

#: A sentence, and the words of it that link, with their anchors.
MENTIONS = {
    "By Lemmas A.7 and A.8.": {"Lemmas A.7": "p-A.7", "A.8": "p-A.8"},
    "By Theorem\n3.1 and (A.7).": {"Theorem\n3.1": "p-3.1", "A.7": "p-A.7"},
    "Under Assumption A.2 or Definition A.4.": {
        "Assumption A.2": "assumption-a-2",
        "Definition A.4": "definition-a-3",
    },
    "Assume A.6.": {"A.6": "definition-a-6"},
    "Within 3.1 of Theorem 3.1, 3.1 times.": {"Theorem 3.1": "p-3.1"},
    "Not Theorem A.7, Section A.7, Lemma A.70, `A.7`, $A.7$, or Theorem 3.1 of Tsybakov.": {},
    "Nor Lemma B.1, which is the other paper's.": {},
}
CONFIG = """
execute: {execute_notebooks: "off"}
sphinx:
  extra_extensions: [proofbook.site]
  config: {proofbook_preview: true, proofbook_results: results.tsv, proofbook_apart: [q/apart]}
"""


def text(source, **marks):
    return v4.new_markdown_cell(source, metadata={"proofbook": marks})


def check(key, says="x", tags=()):
    record = {"claim": key, "method": "symbolic", "covers": "step", "says": says, "wrong": "y"}
    output = v4.new_output("display_data", {MIME_TYPE: record})
    return v4.new_code_cell(outputs=[output], metadata={"tags": list(tags)})


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    pages = {
        "p/boxes": [
            text("**Assumption A.2.** a\n\n**Definitions A.3 to A.5.** b\n\n- **A.6.** c", role="definition"),
            text("**Lemma A.7.** a", role="statement", id="p-A.7"),
            text("As in Lemma A.8, by [Lemma A.9](#p-A.9).", role="proof", id="p-A.7"),
            check("p-A.7", tags=["remove-output"]),
            text("**Lemma A.8.** b", role="statement", id="p-A.8"),
            text("**Theorem 3.1.** c", role="statement", id="p-3.1"),
        ],
        "p/words": [text(sentence, role="caption") for sentence in MENTIONS],
        "q/other": [text("**Lemma B.1.** a", role="statement", id="q-B.1")],
        "q/apart": [check("p-A.7", says="a check that the ledger does not count")],
    }
    for name, cells in pages.items():
        (folder / name).parent.mkdir(exist_ok=True)
        nbformat.write(v4.new_notebook(cells=[text("# Title"), *cells]), folder / f"{name}.ipynb")
    root, *others = pages
    chapters = ", ".join(f"{{file: {name}}}" for name in others)
    (folder / "_toc.yml").write_text(f"format: jb-book\nroot: {root}\nchapters: [{chapters}]")
    (folder / "_config.yml").write_text(CONFIG)
    (folder / "results.tsv").write_text("id\tkind\np-A.9\tLemma\n")
    assert main(["build", str(folder)]) == 0
    return folder / "_build/html"


def test_plain_mentions_become_links(site):
    captions = re.findall(
        r"proofbook-caption.*?</div>", (site / "p/words.html").read_text("utf-8"), re.DOTALL
    )
    found = [re.findall(r'href="boxes.html#([^"]+)">([^<]+)<', caption) for caption in captions]
    assert [{words: anchor for anchor, words in links} for links in found] == list(MENTIONS.values())
    assert "other.html" not in "".join(captions)


def test_a_mention_is_no_dependency_and_a_missing_target_is_no_broken_link(site):
    page = (site / "p/boxes.html").read_text("utf-8")
    relations = re.search(r"proofbook-relations.*?</details>", page, re.DOTALL)[0]
    assert "Rests on 1 result" in relations
    assert "Lemma A.9" in relations
    assert re.findall(r'href="([^"]*)"', relations) == ["#p-A.7"]


@pytest.mark.parametrize("before", ["`", "``", "$", "a \\", "<!--", "`a` `"])
@pytest.mark.parametrize("after", ["`<b>`", "``<b>``", "$<b>$", "<b>", "\n\n```{raw} html\n<b>"])
def test_one_text_cannot_open_a_tag_in_the_next(before, after):
    parser = MarkdownIt().use(dollarmath_plugin)
    tokens = parser.parse(f"x {inline(before)}<i>{inline(after)}")
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert [child.content for child in tokens[1].children if child.type == "html_inline"] == ["<i>"]
