"""Run the notebooks and build the website in DIR/_build/html."""

import argparse
import io
import os
import re
import sys
from contextlib import redirect_stderr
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
    site = folder / "_build" / "html"
    mark = folder / "_build" / ".executed"
    built_here = mark.exists() or (own and (site / ".buildinfo").exists())
    if not built_here and site.exists() and any(site.iterdir()):
        raise ValueError(
            f"{site} holds files that this command did not write; move them or choose another folder"
        )
    mark.mkdir(parents=True, exist_ok=True)
    _build(folder if own else packaged_book(), site, args.omit)
    print(f"Built the site. Open {site / 'index.html'}")


def _build(source: Path, site: Path, omit: str | None) -> None:
    """Run Jupyter Book with warnings as errors, and raise the cause of a failure instead of its traceback."""
    import yaml
    from jupyter_book.sphinx import build_sphinx

    from proofbook.execution.runner import without_colour

    for name in ("_config.yml", "_toc.yml"):
        try:
            yaml.safe_load((source / name).read_bytes())
        except yaml.YAMLError as error:
            raise ValueError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None
    settings = {"external_toc_path": (source / "_toc.yml").as_posix(), "latex_individualpages": False}
    if omit:
        settings["proofbook_omit"] = omit
    with redirect_stderr(io.StringIO()) as held:
        result = build_sphinx(
            source,
            site,
            noconfig=True,
            path_config=source / "_config.yml",
            confoverrides=settings,
            warningiserror=True,
            keep_going=True,
        )
    log = without_colour(held.getvalue()).replace(f"{source}{os.sep}", "")
    if isinstance(result, KeyboardInterrupt):
        raise result
    if isinstance(result, Exception):
        print(log.removesuffix(f"\nProofbook error:\n{result}\n"), end="", file=sys.stderr)
        raise ValueError(str(result))
    print(log, end="", file=sys.stderr)
    if result:
        first, *others = re.findall(r"^.*\b(?:WARNING|ERROR|CRITICAL): .*$", log, re.MULTILINE) or [log]
        raise ValueError(f"{first} (and {len(others)} more above)" if others else first)
