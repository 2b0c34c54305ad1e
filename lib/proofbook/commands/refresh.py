"""Run notebooks again and store their outputs in place."""

import argparse
from pathlib import Path

from proofbook._files import writing
from proofbook.commands import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a notebook, or a folder of them")


def run(args: argparse.Namespace) -> None:
    """Store the outputs only if every notebook ran clean."""
    require("book")
    import nbformat

    from proofbook.execution.runner import execute_all
    from proofbook.execution.settings import run_alone
    from proofbook.seeding import base_seed
    from proofbook.site.pages import read_page

    if base_seed():
        raise ValueError("stored outputs belong to the default seed; unset PROOFBOOK_SEED")
    paths = {str(notebook): notebook for path in args.paths for notebook in _notebooks(path)}
    before = {name: path.read_bytes() for name, path in paths.items()}
    results = execute_all({name: run_alone(path, read_page(path)) for name, path in paths.items()}, print)
    edited = [name for name, path in paths.items() if path.read_bytes() != before[name]]
    for name in results.keys() - edited:
        with writing(paths[name]) as file:
            file.write(f"{nbformat.writes(results[name])}\n".encode())
    if edited:
        raise ValueError(f"edited during the run, and so left alone: {', '.join(edited)}")


def _notebooks(path: Path) -> list[Path]:
    if path.is_file() and path.suffix == ".ipynb":
        return [path]
    found = [
        notebook
        for notebook in path.rglob("*.ipynb")
        if not any(name.startswith((".", "_")) for name in notebook.relative_to(path).parts)
    ]
    if not found:
        raise ValueError(f"there is no notebook at {path}")
    return found
