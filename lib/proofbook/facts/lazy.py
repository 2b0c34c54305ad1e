"""The lazy class: its spectrum, and the exact price of making it memorise (chapter G)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr, solve_triangular
from scipy.optimize import brentq

from .._inputs import EPSILON, Array, Seed, chunks, finite_array, frozen, positive_array, require, whole
from .decoder import Decoder
from .split import token_shape

MAX_PARAMETERS = 10_000
NEGATIVE = 1e-8  # Asymmetry, or a negative eigenvalue, below this relative size is taken for rounding.


def feature_covariance(decoder: Decoder, samples: int, rng: Seed, *, length: int | None = None) -> Array:
    """Estimate ``E[Phi(X) Phi(X)']``, ``(P, P)``, for the tangent features of Gaussian tokens (chapter G).

    The matrix is not centred, so its nonzero eigenvalues estimate those of the kernel in eq. 76. Inputs are
    drawn in chunks, and ``P`` is at most 10,000. A gap measured on the sample that chose its minimiser is
    biased low.
    """
    shape, size = token_shape(decoder, length), len(decoder.parameters())
    if size > MAX_PARAMETERS:
        raise ValueError(f"a covariance is formed for at most {MAX_PARAMETERS} parameters, not {size}")
    rng, total = np.random.default_rng(rng), np.zeros((size, size))
    for rows in chunks(whole(samples, "samples"), max(size, shape[0] * shape[1])):
        features = decoder.tangent_features(rng.standard_normal((rows.stop - rows.start, *shape)))
        total += features.T @ features
    return total / samples


def effective_dimension(eigenvalues: ArrayLike, zeta: ArrayLike) -> Array:
    """Return ``sum(eigenvalues / (eigenvalues + zeta))`` for each positive ``zeta`` (eq. 77; chapter G)."""
    spectrum = finite_array(eigenvalues, "eigenvalues", ("P",))
    require(spectrum, "eigenvalues", spectrum >= -NEGATIVE * spectrum.max(initial=0), "nonnegative")
    spectrum = np.maximum(spectrum, 0)
    return np.asarray(np.sum(spectrum / (spectrum + positive_array(zeta, "zeta")[..., None]), axis=-1))[()]


class LazyClass:
    """The corrections ``<Phi(X), u>`` for one ``(P, P)`` covariance, diagonalised once for many fact sets.

    ``eigenvalues`` holds its spectrum in increasing order. Those below ``P`` machine epsilons of the largest
    cannot be told from 0, and are set to 0. ``features`` is ``(m, P)`` and ``residuals`` is ``(m,)``.
    """

    def __init__(self, covariance: ArrayLike) -> None:
        matrix = finite_array(covariance, "covariance", ("P", "P"))
        if len(matrix) != matrix.shape[1] or not matrix.size:
            raise ValueError(f"covariance must be square and not empty, but has shape {matrix.shape}")
        require(
            matrix, "covariance", np.abs(matrix - matrix.T) <= NEGATIVE * np.abs(matrix).max(), "symmetric"
        )
        spectrum, self._axes = np.linalg.eigh((matrix + matrix.T) / 2)
        if spectrum[0] < -NEGATIVE * spectrum[-1]:
            raise ValueError(
                f"covariance must be positive semidefinite, but has the eigenvalue {spectrum[0]:.3g}"
            )
        self.eigenvalues = frozen(np.where(spectrum > len(matrix) * EPSILON * spectrum[-1], spectrum, 0.0))

    def least_radius(self, features: ArrayLike, residuals: ArrayLike) -> float:
        """Return the least norm of a ``u`` with ``features @ u = residuals``, or ``inf`` if there is none."""
        constraints = self._constraints(features, residuals)
        return np.inf if constraints is None else _norm(constraints[1])

    def gap(self, features: ArrayLike, residuals: ArrayLike, radius: float = np.inf) -> float:
        """Return ``lazy_gap`` for this covariance."""
        u = self._solve(features, residuals, radius)
        return np.inf if u is None else _norm(np.sqrt(self.eigenvalues) * u) ** 2

    def minimiser(self, features: ArrayLike, residuals: ArrayLike, radius: float = np.inf) -> Array | None:
        """Return a ``u`` of shape ``(P,)`` that attains the gap, or ``None`` if no ``u`` is feasible."""
        u = self._solve(features, residuals, radius)
        return None if u is None else self._axes @ u

    def _constraints(self, features: ArrayLike, residuals: ArrayLike) -> tuple[Array, Array] | None:
        """Return the constraints as orthonormal rows and their targets, or ``None`` if they conflict."""
        rows = finite_array(features, "features", ("m", len(self.eigenvalues)))
        targets = finite_array(residuals, "residuals", (len(rows),))
        sizes = np.hypot.reduce(rows, axis=1)  # A constraint counts the same however it is scaled.
        if targets[sizes == 0].any():
            return None
        rows, targets = rows[sizes > 0] / sizes[sizes > 0, None], targets[sizes > 0] / sizes[sizes > 0]
        left, singular, right = np.linalg.svd(rows, full_matrices=False)
        noise = max(rows.shape) * EPSILON * singular.max(initial=0)
        kept = singular > noise
        reduced = left[:, kept].T @ targets / singular[kept]
        conflict = _norm(targets - rows @ (reduced @ right[kept])) > 100 * noise * _norm(reduced)
        return None if conflict else (right[kept], reduced)

    def _solve(self, features: ArrayLike, residuals: ArrayLike, radius: float) -> Array | None:
        """Return the minimiser in the eigenbasis. It minimises ``u'Cu`` plus some multiple of ``u'u``."""
        if not radius >= 0:
            raise ValueError(f"radius must be 0 or more, not {radius}")
        constraints = self._constraints(features, residuals)
        if constraints is None or _norm(constraints[1]) > radius * (1 + 1e-12):
            return None
        basis, targets = (constraints[0] @ self._axes).T, constraints[1]
        if not targets.any() or not self.eigenvalues.any():
            return np.asarray(basis @ targets)
        # Free directions cost a trace, so that the shortest of several minimisers is the one chosen.
        costs = np.maximum(self.eigenvalues / self.eigenvalues[-1], 1e-3 * len(basis) * EPSILON)

        def penalised(log_share: float) -> Array:
            share = np.exp(log_share)
            stretch = ((1 - share) * costs + share) ** -0.5
            # Pivoted QR, with the heaviest rows first, stays accurate however unequal the costs are.
            q, r, order = qr(stretch[:, None] * basis, mode="economic", pivoting=True)
            u = stretch * (q @ solve_triangular(r, targets[order], trans="T"))
            return np.asarray(u + basis @ (targets - u @ basis))

        lowest = np.log(costs[0] * EPSILON)
        if _norm(unrestricted := penalised(lowest)) <= radius:
            return unrestricted
        if _norm(shortest := penalised(0)) >= radius:
            return shortest
        return penalised(
            brentq(lambda log_share: _norm(penalised(log_share)) / radius - 1, lowest, 0, xtol=1e-13)
        )


def _norm(vector: Array) -> float:
    return float(np.hypot.reduce(vector, initial=0))


def lazy_gap(
    covariance: ArrayLike, features: ArrayLike, residuals: ArrayLike, radius: float = np.inf
) -> float:
    """Return the least ``u' covariance u`` with ``features @ u = residuals`` and ``norm(u) <= radius``.

    This is the coexistence gap of the class in eq. 79 (chapter G), and ``inf`` if no ``u`` is feasible.
    ``covariance`` is ``(P, P)`` and may be singular, ``features`` is ``(m, P)`` and may repeat itself, and
    ``radius`` may be infinite. For many fact sets with one covariance, use ``LazyClass``.
    """
    return LazyClass(covariance).gap(features, residuals, radius)
