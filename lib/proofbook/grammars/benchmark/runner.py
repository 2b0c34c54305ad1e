"""Run cells, in this process or through joblib."""

from collections.abc import Iterable, Iterator

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..._inputs import Seed
from ..._protocol import LIBRARY_STARTS, PAPER_REPLICATIONS, PAPER_SIGMA
from . import fits, grids
from .results import Result
from .suites import Cell, Settings, cells


def run_suite(
    suite: str = "all",
    *,
    sigma: float = PAPER_SIGMA,
    replications: int = PAPER_REPLICATIONS,
    levels: Iterable[float] | None = None,
    m: Iterable[int] | None = None,
    n: Iterable[int] | None = None,
    starts: Iterable[str] = LIBRARY_STARTS,
    refinement: int = 1,
    jobs: int = 1,
    rng: Seed = None,
) -> list[Result]:
    """Run one suite, or all four, and return a result for each of its :func:`cells`, in their order.

    The defaults are the paper's protocol; :class:`Settings` explains the rest. A cell's result depends
    neither on ``jobs`` nor on the other cells, and more replications leave the earlier ones as they were.
    """
    chosen = cells(suite, levels=levels, m=m, n=n)
    kinds = (starts,) if isinstance(starts, str) else tuple(starts)
    settings = Settings(sigma, replications, kinds, refinement)
    results = {result.cell: result for result in run_cells(chosen, settings, jobs=jobs, rng=rng)}
    return [results[cell] for cell in chosen]


def run_cells(
    chosen: Iterable[Cell], settings: Settings, *, jobs: int = 1, rng: Seed = None
) -> Iterator[Result]:
    """Yield each cell's result as it finishes, on ``jobs`` workers of joblib's current backend."""
    if isinstance(rng, np.random.Generator):
        rng = int(rng.integers(2**63))
    # Seeds are drawn here because a remote worker does not see this process's PROOFBOOK_SEED.
    calls = [delayed(_replicate)(cell, settings, cell.seed(rng)) for cell in chosen]
    workers = len(calls) if calls and jobs > len(calls) else jobs
    yield from Parallel(workers, return_as="generator_unordered", batch_size=1)(calls)


def compare_with_sampler(
    cell: Cell, *, sigma: float = PAPER_SIGMA, replications: int = 4, rng: Seed = None
) -> Result:
    """Hold Laplace against the sampler on the first data sets of a regular or anchor cell.

    The metrics ``laplace_truth``, ``laplace_clustered`` and ``sampled`` are ``R_str`` in the regular suite
    and ``R_anc`` in the other. ``sampled`` is NaN, and ``unmixed`` is 1, unless ``rhat`` is below 1.01 and
    ``effective_size`` is at least 400. ``rearrangements`` counts the modes over which the chains were spread.
    """
    return _replicate(cell, Settings(sigma, replications), cell.seed(rng), sampled=True)


def _replicate(cell: Cell, settings: Settings, seed: int, sampled: bool = False) -> Result:
    def measure(replication: int) -> dict[str, float]:
        tasks, programs = cell.tasks(settings.sigma, replication, seed)
        if cell.suite == "observability" and not sampled:
            return grids.observability_metrics(tasks, programs, cell.level, settings)
        if cell.suite == "singular" and not sampled:
            return grids.singular_metrics(tasks, settings)
        metrics = fits.regular_metrics if cell.suite == "regular" else fits.anchor_metrics
        return (fits.sampler_metrics if sampled else metrics)(cell, tasks, settings, seed, replication)

    # Threads would only slow these small products, and their number could change the last digits.
    with threadpool_limits(1):
        rows = [measure(replication) for replication in range(settings.replications)]
    return Result(cell, settings, {name: np.array([row[name] for row in rows], float) for name in rows[0]})
