"""The benchmark's five figures (Part I, chapters H and I).

Each function takes the results of ``run_suite`` and ignores those of other suites. Lines join medians, bands
are the paper's, and the results' warnings are written underneath.
"""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ..grammars.benchmark import Cell, Result, local_law, quartic_law, warnings

_MARKERS = "os^Dv<>p"
_DASHES = ("-", "--", "-.", ":")
_ERROR_FLOOR = 1e-6
_WIDTH = 8.6  # inches, as are the next two
_ROW_HEIGHT = 2.8
_NOTE_HEIGHT = 0.2
_NOTE_COLUMNS = 125
_STARTS = {
    "truth": "Starts near the truth (use the truth)",
    "clustered": "Clustered starts (use the data alone)",
    "centred": "Centred random starts (use the data alone)",
    "uniform": "Uniform starts",
}
_TASKS = "tasks $m$"


def observability_figure(results: Iterable[Result]) -> Figure:
    """Figure 1: the decoding error against ``n * rho**2 / 2``, and the floors at ``rho = 0``."""
    chosen = _select(results, "observability")
    figure, ((left, right),) = _panels(chosen, 2)
    visible = [result for result in chosen if result.cell.level > 0]
    _curves(
        left, visible, "latent_error", lambda c: f"$n$ = {c.n}", x=lambda c: c.n * c.level**2 / 2, ticks=False
    )
    left.set(xlabel=r"$n\Delta_\mathrm{ctx} = n\rho^2/2$", ylabel="decoding error $1 - M_Z$", yscale="log")
    left.set(ylim=(_ERROR_FLOOR, 1.5), title=r"$\rho > 0$ (errors below $10^{-6}$ run off the axis)")
    hidden = [result for result in chosen if result.cell.level == 0]
    _curves(right, hidden, "r_str", lambda c: r"$R_\mathrm{str}$", x=attrgetter("n"))
    _curves(right, hidden, "latent_error", lambda c: "$1 - M_Z$", x=attrgetter("n"), first=1)
    right.axhline(0.9, color="0.3", linestyle="--", linewidth=1, label="structural floor 0.9")
    right.axhline(0.5, color="0.3", linestyle=":", linewidth=1, label="symmetry floor 1/2")
    right.set(xlabel="examples per task $n$", ylabel="radius or error", ylim=(0, 1.05), title=r"$\rho = 0$")
    _legend(left, loc="lower left")
    _legend(right, loc="lower center", ncols=2)
    return figure


def singular_figure(results: Iterable[Result]) -> Figure:
    """Figure 2: both radii over their rates, and the quartic law."""
    chosen = _select(results, "singular")
    figure, ((left, middle, right),) = _panels(chosen, 3)
    _curves(left, chosen, "r_pred", lambda c: f"$n$ = {c.n}", scale=lambda c: 1 / c.delta())
    _curves(middle, chosen, "r_str", lambda c: f"$n$ = {c.n}", scale=lambda c: (c.n / c.delta()) ** 0.5)
    left.set(xlabel=_TASKS, ylabel=r"$R_\mathrm{pred}\,/\,\delta_{m,n}$", title="Prediction", ylim=(0, None))
    middle.set(xlabel=_TASKS, ylabel=r"$R_\mathrm{str}\sqrt{n}\,/\,\delta_{m,n}^{1/2}$", title="Structure")
    middle.set_ylim(0, None)
    laws = []
    for index, n in enumerate(dict.fromkeys(result.cell.n for result in chosen)):
        distance, hellinger2 = quartic_law(n, chosen[0].settings.sigma)
        laws.append((n**2 * distance**4, hellinger2))
        right.loglog(*laws[-1], **_style(index))
    x, y = np.hstack(laws)
    _guide(right, x, y, offset=6)
    right.set(xlabel=r"$n^2 d_\mathrm{q}^4$", ylabel=r"$\bar h^2$", title="Local geometry")
    _legend(middle, loc="lower center", ncols=2)
    _legend(right, loc="lower right")
    return figure


def anchor_figure(results: Iterable[Result]) -> Figure:
    """Figure 3: the normalised anchor radius, and anchors against none, with a row for each kind of start."""
    chosen = _select(results, "anchors")
    kinds = chosen[0].settings.starts
    figure, rows = _panels(chosen, 2, rows=len(kinds))
    anchored = [result for result in chosen if result.cell.family == "anchored"]
    matched = {result.cell.level for result in chosen if result.cell.family == "no-anchor"}
    pairs = [result for result in chosen if result.cell.level in matched]
    for kind, (left, right) in zip(kinds, rows, strict=True):
        metric = f"r_anc_{kind}"
        _curves(left, anchored, metric, lambda c: f"$s$ = {c.level}", scale=_anchor_scale)
        left.set(xlabel=_TASKS, ylabel=r"$R_\mathrm{anc}\sqrt{mn}\,/\,(d\,s^{3/2})$", title=_STARTS[kind])
        _curves(right, pairs, metric, lambda c: f"{c.family}, $s$ = {c.level}", first=2, step=2)
        right.set(xlabel=_TASKS, ylabel=r"$R_\mathrm{anc}$", title=_STARTS[kind])
    # Uniform starts can be fifty times worse, and would flatten the other rows if they shared a scale.
    for column in rows.T:
        shared = [axes for kind, axes in zip(kinds, column, strict=True) if kind != "uniform"]
        for axes in column:
            peers = shared if axes in shared else [axes]
            axes.set_ylim(0, max(peer.get_ylim()[1] for peer in peers))
    _legend(rows[0, 0], loc="lower center", ncols=4)
    _legend(rows[0, 1], loc="upper right", ncols=2)
    return figure


def _anchor_scale(cell: Cell) -> float:
    return float(np.sqrt(cell.m * cell.n / cell.level**3) / 2)


def predictive_figure(results: Iterable[Result]) -> Figure:
    """Figure 4: the regular suite's predictive radius, raw and over ``delta``."""
    return _regular(_select(results, "regular"), "pred", most=np.inf)[0]


def structural_figure(results: Iterable[Result]) -> Figure:
    """Figure 5: the structural radius, raw and (for ``q <= 2``) over ``delta``, with the local law inset."""
    chosen = _select(results, "regular")
    levels = [int(result.cell.level) for result in chosen]
    figure, right = _regular(chosen, "str", most=max(2, min(levels)))
    right.set_ylim(0, 2.1 * right.get_ylim()[1])  # room for the inset
    law = local_law(max(levels), chosen[0].cell.n, chosen[0].settings.sigma)
    inset = right.inset_axes((0.56, 0.62, 0.41, 0.35))
    inset.loglog(law.distance.ravel() ** 2, law.hellinger2.ravel(), ".", color="C2", markersize=4)
    _guide(inset, law.distance**2, law.hellinger2)
    inset.set_xlabel(r"$d_\mathrm{q}^2$", labelpad=0)
    inset.set_ylabel(r"$\bar h^2$", labelpad=0)
    inset.text(
        0.04, 0.95, f"$q$ = {max(levels)}, slope 1", transform=inset.transAxes, va="top", fontsize="small"
    )
    inset.tick_params(labelsize="small")
    low, high = np.log10(inset.get_xlim())
    inset.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))  # whole decades, to label both ends
    inset.minorticks_off()
    inset.grid(False)
    _legend(right, loc="upper left")
    return figure


def _regular(chosen: list[Result], kind: str, most: float) -> tuple[Figure, Axes]:
    figure, ((left, right),) = _panels(chosen, 2, height=4.0)
    symbol = rf"$R_\mathrm{{{kind}}}"
    simple = [result for result in chosen if result.cell.level <= most]
    _curves(left, chosen, f"r_{kind}", lambda c: f"$q$ = {c.level}")
    _curves(right, simple, f"r_{kind}", lambda c: f"$q$ = {c.level}", scale=lambda c: 1 / c.delta())
    left.set(xlabel=_TASKS, ylabel=symbol + "$", yscale="log", title="Posterior radius")
    left.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter()
    )
    right.set(xlabel=_TASKS, ylabel=symbol + r"\,/\,\delta_{m,n}$", ylim=(0, None), title="Over the rate")
    _legend(left, loc="lower left")
    return figure, right


def _select(results: Iterable[Result], suite: str) -> list[Result]:
    chosen = [result for result in results if result.cell.suite == suite]
    if not chosen:
        raise ValueError(f"this figure needs results of the {suite} suite, and was given none")
    if len({result.settings for result in chosen}) > 1:
        raise ValueError("the results come from runs with different settings; draw one run at a time")
    return chosen


def _panels(chosen: list[Result], columns: int, rows: int = 1, height: float = 3.5) -> tuple[Figure, Any]:
    notes = textwrap.wrap("; ".join(warnings(chosen)), _NOTE_COLUMNS)
    size = (_WIDTH, height + _ROW_HEIGHT * (rows - 1) + _NOTE_HEIGHT * len(notes))
    figure, axes = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    if notes:
        figure.supxlabel("Note: " + "\n".join(notes), fontsize="small", color="0.25")
    return figure, axes


def _curves(
    axes: Axes,
    results: Sequence[Result],
    metric: str,
    label: Callable[[Cell], str],
    x: Callable[[Cell], float] = attrgetter("m"),
    scale: Callable[[Cell], float] = lambda cell: 1,
    ticks: bool = True,
    first: int = 0,
    step: int = 1,
) -> None:
    """Draw a median and a band for each label. A size that would otherwise be hidden joins the label."""
    names = [label(result.cell) for result in results]
    for size in ("m", "n", "beta"):
        points = [(name, x(r.cell), getattr(r.cell, size)) for name, r in zip(names, results, strict=True)]
        if len(set(points)) > len({point[:2] for point in points}):
            names = [f"{name}, {size} = {value}" for name, _, value in points]
    for index, name in enumerate(dict.fromkeys(names)):
        members = sorted(
            (r for r, own in zip(results, names, strict=True) if own == name), key=lambda r: x(r.cell)
        )
        places = [x(r.cell) for r in members]
        style = _style(first + step * index)
        lower, median, upper = np.array([r.band(metric) * scale(r.cell) for r in members]).T
        axes.fill_between(places, lower, upper, color=style["color"], alpha=0.14, linewidth=0)
        axes.plot(places, median, label=name, **style)
    if results:
        axes.set_xscale("log")
    if results and ticks:
        sizes = sorted({x(result.cell) for result in results})
        axes.set_xticks(sizes, map(str, sizes))
        axes.set_xticks([], minor=True)


def _style(index: int) -> dict[str, Any]:
    marker = _MARKERS[index % len(_MARKERS)]
    dashes = _DASHES[index % len(_DASHES)]
    return {"color": f"C{index}", "marker": marker, "linestyle": dashes, "markersize": 4.5}


def _guide(axes: Axes, x: Any, y: Any, offset: float = 1) -> None:
    ends = np.array([x.min(), x.max()])
    axes.plot(
        ends, offset * np.median(y / x) * ends, color="0.3", linewidth=1, linestyle="--", label="slope 1"
    )


def _legend(axes: Axes, **options: Any) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small", columnspacing=1, **options)


#: Each figure's number in the paper, with its suite and its function.
FIGURES: dict[int, tuple[str, Callable[[Iterable[Result]], Figure]]] = {
    1: ("observability", observability_figure),
    2: ("singular", singular_figure),
    3: ("anchors", anchor_figure),
    4: ("regular", predictive_figure),
    5: ("regular", structural_figure),
}
