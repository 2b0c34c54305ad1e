"""Where the search for a posterior mode starts. The paper says only that its starts are random."""

from itertools import combinations

import numpy as np

from ..._inputs import Array, Indices
from ..posterior import DiagonalPosterior, joint_log_densities, normalise

EM_STEPS = 30
JITTER_DIVISOR = (
    3  # starts are scattered about their centre with deviation sigma / 3: 0.05 at the paper's noise
)
CANDIDATES = 3  # for each centre of greedy k-means++
LEAST_GAIN = 1e-6  # a trade that gains less is round-off


def near_truth(posterior: DiagonalPosterior, truth: Array, restarts: int, rng: np.random.Generator) -> Array:
    """Return the point ``truth`` plus noise of deviation ``sigma / 3``. No real learner could start there."""
    return np.asarray(truth + _jitter(posterior, (restarts, posterior.size), rng))


def centred(posterior: DiagonalPosterior, restarts: int, rng: np.random.Generator) -> Array:
    """Return equal weights, and every module at the tasks' mean estimate plus the same noise."""
    mean = _estimates(posterior).mean(axis=1)
    shape = (restarts, posterior.entries // posterior.d, posterior.d)
    return posterior.pack(np.ones(len(posterior.language)), mean + _jitter(posterior, shape, rng))


def uniform(posterior: DiagonalPosterior, restarts: int, rng: np.random.Generator) -> Array:
    """Return equal weights, and diagonal entries drawn uniformly from ``[0, 1]``."""
    return posterior.pack(np.ones(len(posterior.language)), rng.random((restarts, posterior.entries)))


def clustered(posterior: DiagonalPosterior, restarts: int, rng: np.random.Generator) -> Array:
    """Return starts from the data alone: greedy k-means++, EM, and a matching of clusters to programs."""
    d = posterior.d
    operators = _spread_centres(_estimates(posterior), len(posterior.language), restarts, rng)
    sizes = np.ones(operators.shape[:2])
    for _ in range(EM_STEPS):
        shares, _ = normalise(joint_log_densities(sizes, operators, posterior.statistics))
        sums = shares @ posterior.statistics.T
        precisions = sums[..., :d]
        operators = sums[..., d:-1] / precisions
        sizes = sums[..., -1] + 1
    order = _match_to_programs(posterior, operators, precisions, sizes)
    rows = np.arange(restarts)[:, None]
    return posterior.pack(sizes[rows, order], _bounded_modules(posterior, operators[rows, order]))


#: The starts that do not use the truth.
FROM_DATA = {"clustered": clustered, "centred": centred, "uniform": uniform}


def _jitter(posterior: DiagonalPosterior, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return posterior.sigma / JITTER_DIVISOR * rng.standard_normal(shape)


def _estimates(posterior: DiagonalPosterior) -> Array:
    """Return each task's least-squares diagonal operator, as ``(d, m)`` columns."""
    return posterior.statistics[posterior.d : -1] / posterior.statistics[: posterior.d]


def _bounded_modules(posterior: DiagonalPosterior, operators: Array) -> Array:
    return posterior.modules(operators).clip(-posterior.bound, posterior.bound)


def _spread_centres(points: Array, count: int, restarts: int, rng: np.random.Generator) -> Array:
    """Choose ``(restarts, count, d)`` centres among ``(d, m)`` points, each the best of a few candidates."""
    rows = np.arange(restarts)
    norms = (points**2).sum(axis=0)
    nearest = np.full((restarts, 1, len(norms)), 4 * norms.max())  # no squared distance is larger
    centres = []
    for index in range(count):
        cumulative = nearest.cumsum(axis=2)
        levels = rng.random((restarts, CANDIDATES if index else 1, 1)) * cumulative[..., -1:]
        picks = (cumulative < levels).sum(axis=2)
        distances = np.minimum(nearest, np.abs(norms[picks, None] - 2 * points.T[picks] @ points + norms))
        best = distances.sum(axis=2).argmin(axis=1)
        nearest = distances[rows, best, None]
        centres.append(points.T[picks[rows, best]])
    return np.stack(centres, axis=1)


def _match_to_programs(
    posterior: DiagonalPosterior, operators: Array, precisions: Array, sizes: Array
) -> Indices:
    """Return the cluster that each program takes, in each restart: ``(restarts, K)``."""
    restarts, programs = sizes.shape
    rows = np.arange(restarts)[:, None]

    def score(orders: Indices) -> Array:
        clusters = (rows[..., None], orders)
        diagonals = _bounded_modules(posterior, operators[clusters])
        misfit = precisions[clusters] * (posterior.operators(diagonals) - operators[clusters]) ** 2
        total = posterior.log_prior(diagonals).sum(axis=-1) - 0.5 * misfit.sum(axis=(-2, -1))
        if posterior.weights is not None:
            total += sizes[clusters] @ np.log(posterior.weights)
        return np.asarray(total)

    # Begin with the larger operators on the shorter programs, as the prior expects, and trade while it pays.
    rank = posterior.counts.sum(axis=1).argsort(kind="stable").argsort()
    order = (-(operators**2).sum(axis=2)).argsort(axis=1)[:, rank]
    trades = _transpositions(programs)
    cost = np.where(np.arange(len(trades)) == 0, 0, LEAST_GAIN)
    for _ in range(programs):
        best = (score(order[:, trades]) - cost).argmax(axis=1)
        if not best.any():
            break
        order = order[rows, trades[best]]
    return np.asarray(order)


def _transpositions(count: int) -> Indices:
    """Return the identity, and then every permutation that swaps two items, as rows."""
    pairs = list(combinations(range(count), 2))
    table = np.tile(np.arange(count), (1 + len(pairs), 1))
    for row, (first, second) in zip(table[1:], pairs, strict=True):
        row[[first, second]] = second, first
    return table
