"""A page as a list of cells, whether it is a notebook or a Markdown file."""

import json
import re
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat
from markdown_it import MarkdownIt
from nbformat import NotebookNode, v4

from proofbook.checks.evidence import MIME_TYPE, REFUTATION_TYPE

_RECORD_TYPES = {MIME_TYPE, REFUTATION_TYPE}
_CELL_BREAK = re.compile(r"^\+\+\+[ \t]*(\{.*\})?[ \t]*$", re.MULTILINE)
_ANCHOR = re.compile(r'\A\s*<a id="[^"]*"></a>\s*')


def read_page(path: Path) -> NotebookNode:
    """Read a notebook, or a Markdown file whose cells begin at lines such as ``+++ {"proofbook": ...}``."""
    text = _text(path)
    try:
        if path.suffix == ".ipynb":
            return nbformat.reads(text, as_version=4)
        pieces = ["", *_CELL_BREAK.split(text)]
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        cells = [v4.new_markdown_cell(t.strip("\n"), metadata=json.loads(tag or "{}")) for tag, t in pairs]
        return v4.new_notebook(cells=cells)
    except ValueError as error:
        raise ValueError(f"{path.name} holds invalid JSON: {error}") from None
    except (nbformat.ValidationError, AttributeError, TypeError) as error:
        raise ValueError(f"{path.name} is not a notebook: {str(error).splitlines()[0]}") from None


def read_notebook(path: Path, markdown: Any, settings: Any) -> NotebookNode | None:
    """Read a file that MyST-NB, with these settings, takes for a notebook. Return ``None`` for any other."""
    from myst_nb.core.read import create_nb_reader

    if path.suffix == ".ipynb":
        return read_page(path)
    text = _text(path)
    reader = create_nb_reader(str(path), markdown, settings, text)
    try:
        return reader.read(text) if reader else None
    except Exception as error:  # a custom format's reader may raise anything
        raise ValueError(f"{path.name} cannot be read as a notebook: {error}") from None


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path.name} is not UTF-8 text; save it with that encoding") from None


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


def without_evidence(notebook: NotebookNode) -> NotebookNode:
    """Return a copy with no stored record, so that a cell which does not run can earn nothing."""
    result = deepcopy(notebook)
    for cell in result.cells:
        if "outputs" in cell:
            cell.outputs = [out for out in cell.outputs if _RECORD_TYPES.isdisjoint(out.get("data", {}))]
    return result


def for_myst_nb(notebook: NotebookNode, settings_key: str) -> str:
    """Return a rendered notebook as JSON that MyST-NB will show as it is, and without a warning."""
    result = deepcopy(notebook)
    result.metadata.get(settings_key, {}).pop("execution_mode", None)  # or it would run again
    result.metadata.pop("source_map", None)  # rendering adds cells
    if "language" not in result.metadata.get("kernelspec", {}):
        result.metadata.setdefault("language_info", {"name": "python"})
    for cell in result.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop(REFUTATION_TYPE, None)
    return str(nbformat.writes(result))


def _records(cell: NotebookNode, kind: str) -> list[dict[str, Any]]:
    return [dict(output.data[kind]) for output in cell.get("outputs", []) if kind in output.get("data", {})]
