"""A page as a list of cells, whether it is a notebook or a Markdown file."""

import json
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode, v4

from proofbook.checks.evidence import MIME_TYPE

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


def evidence(cell: NotebookNode) -> list[dict[str, Any]]:
    """Return the records that a cell's checks published."""
    return [dict(out.data[MIME_TYPE]) for out in cell.get("outputs", []) if MIME_TYPE in out.get("data", {})]
