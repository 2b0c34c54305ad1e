"""The two local laws, which need no posterior: Figure 2's right panel and Figure 5's inset (H.6)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import chi

from ..._inputs import Array, Seed, at_least, positive, whole
from ..._protocol import PAPER_SIGMA
from ...seeding import stream
from .. import duplicated_hellinger2, sample_tasks
from ..programs import operators_of
from .fits import bank_hellinger2, diagonals_of
from .suites import Cell

PAPER_SHIFTS = (0.003, 0.0045, 0.006, 0.008, 0.011, 0.015, 0.021, 0.030, 0.042, 0.060)
PAPER_STEPS = (0.003, 0.006, 0.009, 0.012, 0.018)  # the sizes of the regular truth's perturbations
DIRECTIONS = 12  # at each of these sizes
BANK_SIZE = 20_000
NORM_NODES = 64
NORM_REACH = 8  # a design's norm lies this close to sqrt(n), but for a chance below 1e-13
MAX_SHIFTS = 100_000
MAX_LENGTH = 10**9


def quartic_law(n: int, sigma: float = PAPER_SIGMA, t: ArrayLike | None = None) -> tuple[Array, Array]:
    """Return ``d_q = 2t`` and ``h**2`` in the duplicated family, averaged over designs by quadrature.

    ``t`` defaults to the paper's ten values, scaled with ``sigma``. It may hold up to 100,000 values, and
    ``n`` may be up to ``10**9``.
    """
    scale = positive(sigma, "sigma") / PAPER_SIGMA
    shifts = scale * np.array(PAPER_SHIFTS) if t is None else at_least(t, "t", 0)
    if shifts.size > MAX_SHIFTS:
        raise ValueError(f"t may hold at most {MAX_SHIFTS:,} values, not {shifts.size:,}")
    typical = np.sqrt(whole(n, "n", 1, MAX_LENGTH))
    low = max(0, typical - NORM_REACH)
    nodes, masses = np.polynomial.legendre.leggauss(NORM_NODES)
    norms = low + (typical + NORM_REACH - low) * (nodes + 1) / 2
    masses = masses * chi.pdf(norms, n)
    return 2 * shifts, duplicated_hellinger2(shifts[..., None] * norms / sigma) @ masses / masses.sum()


class LocalLaw(NamedTuple):
    """Grammars near a regular truth. The first two axes run over sizes and directions."""

    #: The perturbed weights: ``(sizes, directions, K)``.
    weights: Array
    #: The perturbed modules, which are diagonal: ``(sizes, directions, r, d, d)``.
    modules: Array
    #: ``d_q`` from the truth.
    distance: Array
    #: ``h**2`` from the truth, on one bank of 20,000 tasks.
    hellinger2: Array


def local_law(q: int = 4, n: int = 32, sigma: float = PAPER_SIGMA, rng: Seed = None) -> LocalLaw:
    """Perturb the regular truth along 12 random directions, drawn afresh for each of five sizes.

    A direction is a zero-sum change of the weights and a change of the diagonals, each of Euclidean length 1.
    """
    truth = Cell("regular", q, 2, n).grammar()
    generator = stream("benchmark/local-law") if rng is None else np.random.default_rng(rng)
    r, d = diagonals_of(truth).shape
    shape = (len(PAPER_STEPS), DIRECTIONS)
    tilts = generator.standard_normal((*shape, r))
    tilts = _at_each_size(tilts - tilts.mean(axis=2, keepdims=True))
    moves = _at_each_size(generator.standard_normal((*shape, r * d))).reshape(*shape, r, d)
    weights = truth.weights + tilts
    modules = truth.modules + moves[..., None] * np.eye(d)
    operators = np.linalg.diagonal(operators_of(truth.language, modules))
    bank, _ = sample_tasks(truth, BANK_SIZE, n, sigma, generator)
    hellinger2 = bank_hellinger2(truth, weights.reshape(-1, r), operators.reshape(-1, r, d), bank, sigma)
    distance = np.abs(tilts).sum(axis=2) + np.linalg.norm(moves, axis=3).sum(axis=2)
    return LocalLaw(weights, modules, distance, hellinger2.reshape(shape))


def _at_each_size(directions: Array) -> Array:
    """Scale the ``(sizes, directions, entries)`` vectors to the lengths ``PAPER_STEPS``."""
    steps = np.array(PAPER_STEPS)[:, None, None]
    return np.asarray(steps * directions / np.linalg.norm(directions, axis=2, keepdims=True))
