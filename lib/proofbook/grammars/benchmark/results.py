"""What a cell's replications measured, and its summaries."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..._inputs import Array
from ..._protocol import STARTS
from .suites import LEVEL_NAMES, Cell, Settings

# Metrics that are 1 in a replication that calls for care, and 0 in the others.
WARNINGS = {
    "grid_edge": "mass at the grid's edge",
    "single_node": "mass on a single node",
    "indefinite": "Hessian not positive definite (left out)",
    "at_bound": "mode on the bound",
    "unconverged": "search not converged",
    "unmixed": "chains not mixed (left out)",
}
WARNINGS |= {f"{flag}_{kind}": f"{WARNINGS[flag]}, {kind} starts" for flag in WARNINGS for kind in STARTS}


@dataclass(frozen=True, eq=False)
class Result:
    """One cell's metrics, each with a value per replication. ``result["r_str"]`` reads one.

    ==============  ==========================================================================
    Suite           Metrics
    ==============  ==========================================================================
    observability   ``r_str``, ``latent_error`` (that is, ``1 - M_Z``)
    singular        ``r_pred``, ``r_str``
    regular         ``r_pred``, ``r_str``
    anchors         ``r_anc_truth``, ``log_posterior_truth``, and the same for each other start
    ==============  ==========================================================================

    The other metrics are the 0 or 1 flags that :func:`warnings` counts. A radius is NaN where the Hessian
    was not positive definite or the chains did not mix, and summaries leave it out.
    """

    cell: Cell
    settings: Settings
    metrics: dict[str, Array]

    def __getitem__(self, metric: str) -> Array:
        if metric not in self.metrics:
            raise KeyError(f"{self.cell.name} has no metric {metric!r}, only {', '.join(self.metrics)}")
        return self.metrics[metric]

    @property
    def percentiles(self) -> tuple[int, int]:
        """The ends of the paper's bands: quartiles in the anchor suite, and otherwise 10% and 90%."""
        return (25, 75) if self.cell.suite == "anchors" else (10, 90)

    def band(self, metric: str) -> Array:
        """Return the lower percentile, the median and the upper percentile of a metric."""
        values = self[metric][~np.isnan(self[metric])]
        lower, upper = self.percentiles
        return np.percentile(values, [lower, 50, upper]) if values.size else np.full(3, np.nan)

    def median(self, metric: str) -> float:
        """Return the median of a metric over the replications."""
        return float(self.band(metric)[1])

    def row(self) -> dict[str, float | str | None]:
        """Return the cell's line of the table: sizes, hardness labels, bands and counts of warnings."""
        cell = self.cell
        level = LEVEL_NAMES[cell.family]
        row: dict[str, float | str | None] = {"cell": cell.name, "suite": cell.suite, "family": cell.family}
        row |= {name: cell.level if name == level else None for name in ("q", "rho", "s")}
        row |= {"m": cell.m, "n": cell.n}
        row |= {"sigma": self.settings.sigma, "replications": self.settings.replications}
        row |= cell.labels() | {"delta": cell.delta(), "band": "{}% to {}%".format(*self.percentiles)}
        for metric, values in self.metrics.items():
            if metric in WARNINGS:
                row[metric] = int(values.sum())
            elif not metric.startswith("log_posterior"):  # comparable only within one replication
                for end, value in zip(("lower", "median", "upper"), self.band(metric).tolist(), strict=True):
                    row[f"{metric}_{end}"] = None if np.isnan(value) else value
        return row


def warnings(results: Iterable[Result]) -> list[str]:
    """Return a line for each kind of warning, such as ``mass on a single node: 3 of 960 posteriors``."""
    flags: dict[str, list[float]] = {}
    for result in results:
        for flag in result.metrics.keys() & WARNINGS.keys():
            flags.setdefault(flag, []).extend(result[flag])
    raised = (flag for flag in WARNINGS if any(flags.get(flag, ())))
    return [f"{WARNINGS[flag]}: {sum(flags[flag]):.0f} of {len(flags[flag])} posteriors" for flag in raised]
