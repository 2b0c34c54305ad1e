"""The grammars paper's benchmark: four suites, 85 cells and their metrics (Part I, chapters H and I).

Its files, in reading order:

- ``suites``: a cell, its true grammar and its data, and the settings that cells share.
- ``grids``: exact posteriors, for the observability and singular suites.
- ``starts``: where the search for a posterior's mode begins.
- ``fits``: Laplace's approximation and the sampler, for the regular and anchor suites.
- ``geometry``: Hellinger distance against structural distance near a truth, with no posterior.
- ``results``: a cell's metrics, their summaries and their warnings.
- ``runner``: replications and workers.
- ``folder``: results on disk, from which an interrupted run goes on.
"""

from ..._protocol import SUITES
from .fits import distances, posterior_of
from .geometry import LocalLaw, local_law, quartic_law
from .results import Result, warnings
from .runner import compare_with_sampler, run_cells, run_suite
from .suites import Cell, Settings, cells

__all__ = [
    "SUITES",
    "Cell",
    "LocalLaw",
    "Result",
    "Settings",
    "cells",
    "compare_with_sampler",
    "distances",
    "local_law",
    "posterior_of",
    "quartic_law",
    "run_cells",
    "run_suite",
    "warnings",
]
