"""A page as a list of cells, whether it is a notebook or a Markdown file."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from markdown_it import MarkdownIt
from nbformat import NotebookNode, v4

from proofbook.checks.evidence import MIME_TYPE

REFUTATION_TYPE = "application/vnd.proofbook.refutation+json"
_CELL_BREAK = re.compile(r"^\+\+\+[ \t]*(\{.*\})?[ \t]*$", re.MULTILINE)
_ANCHOR = re.compile(r'\A\s*<a id="[^"]*"></a>\s*')


def read_page(path: Path) -> NotebookNode:
    """Read a notebook, or a Markdown file whose cells begin at lines such as ``+++ {"proofbook": ...}``."""
    text = path.read_text(encoding="utf-8-sig")
    try:
        if path.suffix == ".ipynb":
            return nbformat.reads(text, as_version=4)
        pieces = ["", *_CELL_BREAK.split(text)]
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        cells = [v4.new_markdown_cell(t.strip("\n"), metadata=json.loads(tag or "{}")) for tag, t in pairs]
        return v4.new_notebook(cells=cells)
    except ValueError as error:
        raise ValueError(f"{path.name} holds invalid JSON: {error}") from None


def marks(cell: NotebookNode) -> dict[str, Any]:
    """Return what a cell's metadata says to the extension: its ``role``, its claim's ``id``, and so on."""
    return dict(cell.metadata.get("proofbook", {}))


def prose(cell: NotebookNode) -> str:
    """Return a Markdown cell's text, without the anchor that lets JupyterLab link to it."""
    return _ANCHOR.sub("", cell.source.replace("\r\n", "\n")).strip()


def headed(text: str) -> tuple[str, str]:
    """Split ``**A title.** The rest`` into the title and the rest. The title may be absent."""
    match = re.match(r"\*\*(.+?)\.?\*\*\s*", text, re.DOTALL)
    return (" ".join(match[1].split()), text[match.end() :]) if match else ("", text)


def link_targets(text: str) -> list[str]:
    """Return the fragment of each Markdown link within the book, or its whole target if it has none."""
    tokens = (token for block in MarkdownIt().parse(text) for token in block.children or [])
    addresses = (unquote(str(token.attrs["href"])) for token in tokens if token.type == "link_open")
    return [address.rpartition("#")[2] for address in addresses if "://" not in address]


def evidence(cell: NotebookNode) -> list[dict[str, Any]]:
    """Return the records that a cell's checks published."""
    return _records(cell, MIME_TYPE)


def refuted_claims(cell: NotebookNode) -> list[str]:
    """Return the ids of a cell's checks that were refuted, whether or not the error was caught."""
    return [record["claim"] for record in _records(cell, REFUTATION_TYPE)]


def _records(cell: NotebookNode, kind: str) -> list[dict[str, Any]]:
    return [dict(output.data[kind]) for output in cell.get("outputs", []) if kind in output.get("data", {})]
