"""Where the search for a posterior mode starts. The paper says only that its starts are random."""

from itertools import combinations

import numpy as np

from ..._inputs import Array, Indices
from ..posterior import DiagonalPosterior, joint_log_densities, normalise

EM_STEPS = 30


def near_truth(posterior: DiagonalPosterior, truth: Array, restarts: int, rng: np.random.Generator) -> Array:
    """Return the point ``truth`` plus noise of deviation ``sigma / 3``. No real learner could start there."""
    return np.asarray(truth + posterior.sigma / 3 * rng.standard_normal((restarts, posterior.size)))


def uniform(posterior: DiagonalPosterior, restarts: int, rng: np.random.Generator) -> Array:
    """Return equal weights, and diagonal entries drawn uniformly from ``[0, 1]``."""
    return posterior.pack(np.ones(len(posterior.language)), rng.random((restarts, posterior.entries)))


def clustered(posterior: DiagonalPosterior, restarts: int, rng: np.random.Generator) -> Array:
    """Return starts from the data alone: greedy k-means++, EM, and a matching of clusters to programs."""
    statistics, d, programs = posterior.statistics, posterior.d, len(posterior.language)
    operators = _spread_centres(statistics[d:-1] / statistics[:d], programs, restarts, rng)
    sizes = np.ones((restarts, programs))
    for _ in range(EM_STEPS):
        sums = normalise(joint_log_densities(sizes, operators, statistics))[0] @ statistics.T
        operators, sizes = sums[..., d:-1] / sums[..., :d], sums[..., -1] + 1

    def score(orders: Indices) -> Array:
        rows = np.arange(restarts)[:, None, None]
        dealt = operators[rows, orders]
        diagonals = posterior.modules(dealt).clip(-posterior.bound, posterior.bound)
        misfit = sums[rows, orders, :d] * (posterior.operators(diagonals) - dealt) ** 2
        total = posterior.log_prior(diagonals).sum(axis=-1) - 0.5 * misfit.sum(axis=(-2, -1))
        if posterior.weights is not None:
            total += sizes[rows, orders] @ np.log(posterior.weights)
        return np.asarray(total)

    # Begin with the larger operators on the shorter programs, as the prior expects, and trade while it pays.
    rank = posterior.counts.sum(axis=1).argsort(kind="stable").argsort()
    order = (-(operators**2).sum(axis=2)).argsort(axis=1)[:, rank]
    trades = np.tile(np.arange(programs), (1 + programs * (programs - 1) // 2, 1))
    for trade, (first, second) in zip(trades[1:], combinations(range(programs), 2), strict=True):
        trade[[first, second]] = second, first
    rows = np.arange(restarts)[:, None]
    for _ in range(programs):
        best = (score(order[:, trades]) - 1e-6 * (np.arange(len(trades)) > 0)).argmax(axis=1)
        if not best.any():
            break
        order = order[rows, trades[best]]
    diagonals = posterior.modules(operators[rows, order]).clip(-posterior.bound, posterior.bound)
    return posterior.pack(sizes[rows, order], diagonals)


def _spread_centres(points: Array, count: int, restarts: int, rng: np.random.Generator) -> Array:
    """Choose ``(restarts, count, d)`` centres among ``(d, m)`` points, each the best of three candidates."""
    rows, norms = np.arange(restarts), (points**2).sum(axis=0)
    nearest = np.full((restarts, 1, len(norms)), 4 * norms.max())
    centres = []
    for index in range(count):
        cumulative = nearest.cumsum(axis=2)
        levels = rng.random((restarts, 3 if index else 1, 1)) * cumulative[..., -1:]
        picks = (cumulative < levels).sum(axis=2)
        distances = np.minimum(nearest, np.abs(norms[picks, None] - 2 * points.T[picks] @ points + norms))
        best = distances.sum(axis=2).argmin(axis=1)
        nearest = distances[rows, best, None]
        centres.append(points.T[picks[rows, best]])
    return np.stack(centres, axis=1)
