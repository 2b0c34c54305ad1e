"""The benchmark's suites and defaults. They stand apart so that the command line needs no NumPy."""

from typing import NamedTuple


class Grid(NamedTuple):
    """A suite's sizes in the paper. ``levels`` are its values of ``rho``, ``t``, ``s`` or ``q``."""

    levels: tuple[float, ...]
    m: tuple[int, ...]
    n: tuple[int, ...]


GRIDS = {
    "observability": Grid(levels=(0, 0.05, 0.1, 0.2, 0.4, 0.8), m=(256,), n=(4, 8, 16, 32, 64)),
    "singular": Grid(levels=(0,), m=(64, 128, 256, 512, 1024), n=(4, 8, 16, 32)),
    "anchors": Grid(levels=(1, 2, 4, 8), m=(64, 128, 256, 512), n=(16,)),
    "regular": Grid(levels=(1, 2, 4), m=(64, 128, 256, 512, 1024), n=(32,)),
}
SUITES = tuple(GRIDS)
PAPER_SIGMA = 0.15
PAPER_REPLICATIONS = 32

# Where the anchor suite's search can start, and where it does unless told otherwise.
STARTS = ("truth", "clustered", "centred", "uniform")
LIBRARY_STARTS = ("truth", "clustered")
COMMAND_STARTS = (*LIBRARY_STARTS, "centred")
