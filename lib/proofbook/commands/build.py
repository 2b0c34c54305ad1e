"""Run the notebooks and build the website in DIR/_build/html."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from proofbook.commands import packaged_book, require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "folder",
        type=Path,
        metavar="DIR",
        help="a book with _config.yml and _toc.yml; any other folder gets this book",
    )
    parser.add_argument("--omit", metavar="PART", help="leave out a part, such as facts")


def run(args: argparse.Namespace) -> None:
    """Build the folder's own book, or else the packaged one."""
    require("book")
    folder = args.folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{args.folder} is a file, not a folder")
    own = all((folder / name).is_file() for name in ("_config.yml", "_toc.yml"))
    site, mark = folder / "_build" / "html", folder / "_build" / ".executed"
    built_here = mark.exists() or (own and (site / ".buildinfo").exists())
    if not built_here and site.exists() and any(site.iterdir()):
        raise ValueError(
            f"{site} holds files that this command did not write; move them or choose another folder"
        )
    mark.mkdir(parents=True, exist_ok=True)
    source = folder if own else packaged_book()
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(source)]
    options = ["--path-output", str(folder), "--warningiserror", "--keep-going"]
    environment = os.environ | ({"PROOFBOOK_OMIT": args.omit} if args.omit else {})
    if subprocess.run([*command, *options], env=environment, check=False).returncode:
        raise ValueError("the build failed; the cause is above")
