"""Copy the editable book into DIR."""

import argparse
import os
import shutil
from pathlib import Path

from proofbook.commands import packaged_book


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="a folder with no book in it; made if need be"
    )


def run(args: argparse.Namespace) -> None:
    """Copy the book, unless any part of it would replace something."""
    source = packaged_book()
    settings = ("_config.yml", "_toc.yml")
    if args.folder.exists() and not args.folder.is_dir():
        raise ValueError(f"{args.folder} is a file, not a folder")
    if taken := [name for name in (*settings, "book") if os.path.lexists(args.folder / name)]:
        raise ValueError(f"{args.folder} already has {', '.join(taken)}; nothing was copied")
    leftovers = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(source / "book", args.folder / "book", ignore=leftovers, copy_function=shutil.copyfile)
    for name in settings:
        shutil.copyfile(source / name, args.folder / name)
    print(f"Copied the book. Build it with: proofbook build {args.folder}")
