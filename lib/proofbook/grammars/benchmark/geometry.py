"""The two local laws, which need no posterior: Figure 2's right panel and Figure 5's inset (H.6)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import chi

from ..._inputs import Array, Seed, at_least, positive, whole
from ...seeding import stream
from .. import duplicated_hellinger2, sample_tasks
from ..programs import operators_of
from .fits import bank_hellinger2, diagonals_of
from .suites import PAPER_SIGMA, Cell

PAPER_SHIFTS = (0.003, 0.0045, 0.006, 0.008, 0.011, 0.015, 0.021, 0.030, 0.042, 0.060)


def quartic_law(n: int, sigma: float = PAPER_SIGMA, t: ArrayLike | None = None) -> tuple[Array, Array]:
    """Return ``d_q = 2t`` and ``h**2`` in the duplicated family, averaged over designs by quadrature.

    ``t`` defaults to the paper's ten values, scaled with ``sigma``.
    """
    scale = positive(sigma, "sigma") / PAPER_SIGMA
    shifts = scale * np.array(PAPER_SHIFTS) if t is None else at_least(t, "t", 0)
    nodes, masses = np.polynomial.legendre.leggauss(64)
    low = max(0, np.sqrt(whole(n, "n")) - 8)
    norms = low + (np.sqrt(n) + 8 - low) * (nodes + 1) / 2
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
    steps = np.array([0.003, 0.006, 0.009, 0.012, 0.018])[:, None, None]
    shape, (r, d) = (len(steps), 12), diagonals_of(truth).shape
    tilts, moves = generator.standard_normal((*shape, r)), generator.standard_normal((*shape, r * d))
    tilts -= tilts.mean(axis=2, keepdims=True)
    tilts, moves = (steps * v / np.linalg.norm(v, axis=2, keepdims=True) for v in (tilts, moves))
    moves = moves.reshape(*shape, r, d)
    weights, modules = truth.weights + tilts, truth.modules + moves[..., None] * np.eye(d)
    operators = np.linalg.diagonal(operators_of(truth.language, modules))
    bank, _ = sample_tasks(truth, 20_000, n, sigma, generator)
    hellinger2 = bank_hellinger2(truth, weights.reshape(-1, r), operators.reshape(-1, r, d), bank, sigma)
    distance = np.abs(tilts).sum(axis=2) + np.linalg.norm(moves, axis=3).sum(axis=2)
    return LocalLaw(weights, modules, distance, hellinger2.reshape(shape))
