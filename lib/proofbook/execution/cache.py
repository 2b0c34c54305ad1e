"""Outputs kept from an earlier run. The guide's page on running the book states the key."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from nbformat import NotebookNode, from_dict

import proofbook
from proofbook._files import writing
from proofbook.execution.kernel import KERNEL, LANGUAGE, Run
from proofbook.seeding import base_seed

_LIBRARY = Path(proofbook.__file__).parent


@dataclass(frozen=True)
class Entry:
    """The file that keeps one notebook's outputs, and the key that they must have been saved with."""

    path: Path
    key: str
    notebook: NotebookNode

    def load(self) -> NotebookNode | None:
        """Return the notebook with the kept outputs, or ``None`` if there are none that hold."""
        try:
            kept = json.loads(self.path.read_bytes())[self.key]
        except (OSError, ValueError, KeyError):
            return None
        result = deepcopy(self.notebook)
        result.metadata.update(from_dict({"kernelspec": KERNEL, "language_info": LANGUAGE}))
        for cell, fields in zip(_code(result), kept, strict=True):
            cell.update(from_dict(fields))
        return result

    def save(self, result: NotebookNode) -> None:
        kept = [{"outputs": cell.outputs, "execution_count": cell.execution_count} for cell in _code(result)]
        with writing(self.path) as file:
            file.write(json.dumps({self.key: kept}).encode())


def entries(runs: Mapping[str, Run], files: Mapping[str, Path], ignored: Iterable[Path]) -> dict[str, Entry]:
    """Return an entry for each run that ``files`` names. What is ``ignored`` is no part of any key."""
    if not files:
        return {}
    packages = sorted(f"{package.name} {package.version}" for package in distributions())
    shared = [sys.version, packages, _digest(_LIBRARY.rglob("*.py")), base_seed()]
    skipped = {path.resolve() for path in ignored}
    folders = {runs[name].folder for name in files}
    contents = {folder: _digest(_files(folder, set(skipped))) for folder in folders}

    def key(run: Run) -> str:
        code = [(cell.source, cell.metadata.get("tags")) for cell in _code(run.notebook)]
        settings = [run.timeout, run.allow_errors, run.in_temp, run.environment]
        return hashlib.sha256(json.dumps([shared, contents[run.folder], code, settings]).encode()).hexdigest()

    return {name: Entry(path, key(runs[name]), runs[name].notebook) for name, path in files.items()}


def _files(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    skipped.add(folder.resolve())  # a link may lead back to it
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_build", "__pycache__")) or path.resolve() in skipped:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from _files(path, skipped)


def _code(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            digest.update(os.fsencode(path) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
