"""Build the website, and print it as DIR/_build/proofbook.pdf."""

import argparse

from proofbook.commands import build, require

add_arguments = build.add_arguments


def run(args: argparse.Namespace) -> None:
    """Print with the system's Chromium or Chrome, so that no TeX is needed."""
    require("book", "pdf")
    from proofbook.printing import chromium, print_site

    browser = chromium()  # before the build, which may take minutes
    target = args.folder / "_build" / "proofbook.pdf"
    build.run(args)
    pages = print_site(args.folder / "_build" / "html", target, browser)
    print(f"Wrote {target}: {pages} pages.")
