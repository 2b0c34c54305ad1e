"""The book's plot style, tables and sliders, and the benchmark's figures."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib as mpl
from cycler import cycler

from proofbook.figures._slider import slider as slider

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")


def use_style() -> None:
    """Give every later Matplotlib figure the book's look. ``C0`` to ``C6`` name its colours."""
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#E6E6E6",
            "grid.linewidth": 0.6,
            "figure.figsize": (6.4, 3.6),
            "figure.dpi": 120,
            "figure.facecolor": "white",
            "figure.constrained_layout.use": True,
            "font.size": 10,
            "image.cmap": "cividis",
            "legend.frameon": False,
            "legend.fontsize": 9,
            "lines.linewidth": 1.8,
            "lines.markersize": 5,
        }
    )


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> Any:
    """Return a table for a notebook to display. Its entries are Markdown."""
    from IPython.display import Markdown

    lines = [header, ["---"] * len(header), *rows]
    return Markdown("\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines))
