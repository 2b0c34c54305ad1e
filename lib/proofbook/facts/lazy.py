"""The lazy class: its spectrum, and the exact price of making it memorise (chapter G)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr, solve_triangular
from scipy.optimize import brentq

from .._inputs import EPSILON, Array, Seed, chunks, finite_array, frozen, positive_array, require, whole
from .._labels import column_labels, common_labels, require_same_rows, row_labels
from .._limits import at_most, in_range, require_room
from .decoder import Decoder
from .split import token_shape

MAX_PARAMETERS = 10_000
MAX_SAMPLES = 100_000_000
#: The most that a covariance takes of samples times ``P²``.
MAX_WORK = 10**13
#: Constraints conflict if their least-squares error is this many times what rounding explains.
_CONFLICT = 100
_RADIUS_ROUNDING = 1e-12
#: What a free direction costs, as a fraction of the least eigenvalue that can be told from 0.
_FREE_COST = 1e-3
NEGATIVE = 1e-8  # Asymmetry, or a negative eigenvalue, below this relative size is taken for rounding.


@in_range("the covariance")
def feature_covariance(decoder: Decoder, samples: int, rng: Seed, *, length: int | None = None) -> Array:
    """Estimate ``E[Phi(X) Phi(X)']``, ``(P, P)``, for the tangent features of Gaussian tokens (chapter G).

    The matrix is not centred, so its nonzero eigenvalues estimate those of the kernel in eq. 76. Inputs are
    drawn in chunks. ``P`` is at most 10,000, ``samples`` at most 1e8, and ``samples * P**2`` at most 1e13. A
    gap measured on the sample that chose its minimiser is biased low.
    """
    shape = token_shape(decoder, length)
    size = len(decoder.parameters())
    if size > MAX_PARAMETERS:
        raise ValueError(f"a covariance is formed for at most {MAX_PARAMETERS} parameters, not {size}")
    samples = whole(samples, "samples", most=MAX_SAMPLES)
    at_most(samples * size**2, MAX_WORK, "terms in the covariance (samples * parameters²)")
    rng = np.random.default_rng(rng)
    total = np.zeros((size, size))
    for rows in chunks(samples, max(size, shape[0] * shape[1])):
        features = decoder.tangent_features(rng.standard_normal((rows.stop - rows.start, *shape)))
        total += features.T @ features
    return total / samples


@in_range("an eigenvalue plus zeta")
def effective_dimension(eigenvalues: ArrayLike, zeta: ArrayLike) -> Array:
    """Return ``sum(eigenvalues / (eigenvalues + zeta))`` for each positive ``zeta`` (eq. 77; chapter G).

    The number of zetas times that of eigenvalues is at most 200 million.
    """
    spectrum = finite_array(eigenvalues, "eigenvalues", ("P",))
    require(spectrum, "eigenvalues", spectrum >= -NEGATIVE * spectrum.max(initial=0), "nonnegative")
    spectrum = np.maximum(spectrum, 0)
    ridges = positive_array(zeta, "zeta")
    require_room("the table of zetas and eigenvalues", ridges.size, len(spectrum))
    return np.asarray(np.sum(spectrum / (spectrum + ridges[..., None]), axis=-1))[()]


class LazyClass:
    """The corrections ``<Phi(X), u>`` for one ``(P, P)`` covariance, diagonalised once for many fact sets.

    ``eigenvalues`` holds its spectrum in increasing order. Those below ``P`` machine epsilons of the largest
    cannot be told from 0, and are set to 0. ``features`` is ``(m, P)`` and ``residuals`` is ``(m,)``.
    ``P`` is at most 10,000, and ``m P`` at most 200 million.
    """

    @in_range("the covariance")
    def __init__(self, covariance: ArrayLike) -> None:
        matrix = finite_array(covariance, "covariance", ("P", "P"))
        if len(matrix) != matrix.shape[1] or not matrix.size:
            raise ValueError(f"covariance must be square and not empty, but has shape {matrix.shape}")
        at_most(len(matrix), MAX_PARAMETERS, "parameters in the covariance")
        self._labels = column_labels(covariance)
        if self._labels and set(self._labels) == set(row_labels(covariance) or ()):
            common_labels(
                "labels", {"its columns": self._labels, "covariance's rows": row_labels(covariance)}
            )
        symmetric = np.abs(matrix - matrix.T) <= NEGATIVE * np.abs(matrix).max()
        require(matrix, "covariance", symmetric, "symmetric")
        spectrum, self._axes = np.linalg.eigh((matrix + matrix.T) / 2)
        if spectrum[0] < -NEGATIVE * spectrum[-1]:
            raise ValueError(
                f"covariance must be positive semidefinite, but has the eigenvalue {spectrum[0]:.3g}"
            )
        self.eigenvalues = frozen(np.where(spectrum > len(matrix) * EPSILON * spectrum[-1], spectrum, 0.0))

    @in_range("the correction")
    def least_radius(self, features: ArrayLike, residuals: ArrayLike) -> float:
        """Return the least norm of a ``u`` with ``features @ u = residuals``, or ``inf`` if there is none."""
        constraints = self._constraints(features, residuals)
        return np.inf if constraints is None else _norm(constraints[1])

    @in_range("the correction")
    def gap(self, features: ArrayLike, residuals: ArrayLike, radius: float = np.inf) -> float:
        """Return ``lazy_gap`` for this covariance."""
        u = self._solve(features, residuals, radius)
        if u is None:
            return np.inf
        root = np.float64(_norm(np.sqrt(self.eigenvalues) * u))
        with np.errstate(under="raise"):  # a gap of 0 would say that memorising is free
            return float(root**2)

    @in_range("the correction")
    def minimiser(self, features: ArrayLike, residuals: ArrayLike, radius: float = np.inf) -> Array | None:
        """Return a ``u`` of shape ``(P,)`` that attains the gap, or ``None`` if no ``u`` is feasible."""
        u = self._solve(features, residuals, radius)
        return None if u is None else self._axes @ u

    def _constraints(self, features: ArrayLike, residuals: ArrayLike) -> tuple[Array, Array] | None:
        """Return the constraints as orthonormal rows and their targets, or ``None`` if they conflict."""
        common_labels("columns", {"covariance": self._labels, "features": column_labels(features)})
        require_same_rows(features=features, residuals=residuals)
        rows = finite_array(features, "features", ("m", len(self.eigenvalues)))
        require_room("the features", rows.size)
        targets = finite_array(residuals, "residuals", (len(rows),))
        sizes = np.hypot.reduce(rows, axis=1)  # A constraint counts the same however it is scaled.
        if targets[sizes == 0].any():
            return None
        rows = rows[sizes > 0] / sizes[sizes > 0, None]
        with np.errstate(under="raise"):
            targets = targets[sizes > 0] / sizes[sizes > 0]
        left, singular, right = np.linalg.svd(rows, full_matrices=False)
        noise = max(rows.shape) * EPSILON * singular.max(initial=0)
        kept = singular > noise
        reduced = left[:, kept].T @ targets / singular[kept]
        conflict = _norm(targets - rows @ (reduced @ right[kept])) > _CONFLICT * noise * _norm(reduced)
        return None if conflict else (right[kept], reduced)

    def _solve(self, features: ArrayLike, residuals: ArrayLike, radius: float) -> Array | None:
        """Return the minimiser in the eigenbasis. It minimises ``u'Cu`` plus some multiple of ``u'u``."""
        if not radius >= 0:
            raise ValueError(f"radius must be 0 or more, not {radius}")
        constraints = self._constraints(features, residuals)
        if constraints is None or _norm(constraints[1]) > radius * (1 + _RADIUS_ROUNDING):
            return None
        rows, targets = constraints
        basis = (rows @ self._axes).T
        if not targets.any() or not self.eigenvalues.any():
            return np.asarray(basis @ targets)
        # Free directions cost a trace, so that the shortest of several minimisers is the one chosen.
        costs = np.maximum(self.eigenvalues / self.eigenvalues[-1], _FREE_COST * len(basis) * EPSILON)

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
