"""The grammars paper's benchmark: four suites, 85 cells and their metrics (Part I, chapters H and I)."""

from .fits import distances, posterior_of
from .geometry import LocalLaw, local_law, quartic_law
from .results import Result, warnings
from .runner import compare_with_sampler, run_cells, run_suite
from .suites import SUITES, Cell, Settings, cells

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
