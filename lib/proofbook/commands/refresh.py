"""Run notebooks again and store their outputs in place."""

import argparse
from pathlib import Path

from proofbook.commands import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a notebook, or a folder of them")


def run(args: argparse.Namespace) -> None:
    """Store the outputs only if every notebook ran clean."""
    require("book")
    from proofbook.execution import execute_all, store
    from proofbook.seeding import base_seed

    if base_seed():
        raise ValueError("stored outputs belong to the default seed; unset PROOFBOOK_SEED")
    notebooks: dict[str, Path] = {}
    for path in args.paths:
        inside = [
            p for p in path.rglob("*.ipynb") if not any(n[0] in "._" for n in p.relative_to(path).parts)
        ]
        found = [path] if path.is_file() and path.suffix == ".ipynb" else inside
        if not found:
            raise ValueError(f"there is no notebook at {path}")
        notebooks |= {str(notebook): notebook for notebook in found}
    before = {name: path.read_bytes() for name, path in notebooks.items()}
    results = execute_all(notebooks, None, print)
    edited = [name for name, path in notebooks.items() if path.read_bytes() != before[name]]
    for name in results.keys() - edited:
        store(results[name], notebooks[name])
    if edited:
        raise ValueError(f"edited during the run, and so left alone: {', '.join(edited)}")
