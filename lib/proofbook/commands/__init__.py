"""The subcommands. Each has ``add_arguments(parser)`` and ``run(args)``, and ``cli.py`` lists them.

build.py      run the notebooks and build the website
pdf.py        build it, and print it
init.py       copy the editable book
refresh.py    run notebooks and store their outputs
benchmark.py  run the first paper's benchmark
"""

from importlib.util import find_spec
from pathlib import Path

_EXTRAS = {"book": ("jupyter_book", "nbclient", "ipykernel"), "pdf": ("playwright", "pypdf")}


def require(*extras: str) -> None:
    """Name the extras to install, if any of their packages is missing."""
    if not all(find_spec(package) for extra in extras for package in _EXTRAS[extra]):
        names = ",".join(extras)
        raise ValueError(f"this needs the '{names}' extra: install the package again as 'proofbook[{names}]'")


def packaged_book() -> Path:
    """Return the folder with the book's ``_config.yml``: in the wheel, or else in the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_book" if (package / "_book").is_dir() else package.parents[1]
