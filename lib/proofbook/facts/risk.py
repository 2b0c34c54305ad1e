"""The excess risk of a sum of tents: exactly, and between two bounds (chapters E, F and H)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from .._inputs import Array, chunks, finite_array
from .._labels import require_same_rows
from ._quadrature import LOG_ROOT_2PI, TEMPORARIES
from .masses import log_tent_moment, log_tent_overlap
from .tents import MAX_FACTS, cosine_blocks, geometry

EXACT_LIMIT = 200
#: Nearer to 1 than this, a correlation leaves too few digits in the variance for a tangent plane.
_NEARLY_PARALLEL = 1e-6


def log_fact_gram(codes: ArrayLike, scale: float = 1.0) -> Array:
    """Return the logarithm of each entry of ``G_FF = E[b_mu(Z) b_nu(Z)]``, ``(m, m)`` (eq. 110; chapter H).

    ``codes`` is ``(m, d)`` and ``Z`` is ``N(0, scale**2 I)``. Each pair costs an integral, so ``m`` is at
    most 200.
    """
    directions, centres, width = _standardised(codes, scale)
    if len(centres) > EXACT_LIMIT:
        raise ValueError(
            f"exact overlaps are computed for at most {EXACT_LIMIT} facts, not {len(centres)}: "
            f"log_excess_risk_bounds takes {MAX_FACTS:,}"
        )
    i, j = np.triu_indices(len(centres), 1)
    gram = np.diag(log_tent_moment(centres, width, 2))
    cosines = np.clip((directions @ directions.T)[i, j], -1, 1)
    gram[i, j] = gram[j, i] = log_tent_overlap(centres[i], centres[j], width, cosines)
    return gram


def _standardised(codes: ArrayLike, scale: float) -> tuple[Array, Array, float]:
    """Return the tents' directions, and their centres and half-width in units of ``scale``."""
    directions, norms, width = geometry(codes, scale)
    return directions, norms / scale, width / scale


def _stored(codes: ArrayLike, residuals: ArrayLike) -> tuple[Array, Array, Array]:
    """Return the codes of the facts with a nonzero residual, and those residuals' logarithms and signs."""
    require_same_rows(codes=codes, residuals=residuals)
    codes = finite_array(codes, "codes", ("m", "d"))
    residuals = finite_array(residuals, "residuals", (len(codes),))
    kept = residuals != 0
    return codes[kept], np.log(np.abs(residuals[kept])), np.sign(residuals[kept])


def _log_difference(plus: float, minus: float) -> float:
    return float(plus + np.log(-np.expm1(minus - plus))) if plus > minus else -np.inf


def log_excess_risk(codes: ArrayLike, residuals: ArrayLike, scale: float = 1.0) -> float:
    """Return ``log E[g(Z) ** 2]`` for ``g = sum_mu residuals[mu] b_mu``, the left side of eq. 63 (chapter F).

    Residuals have any signs, and at most 200 may be nonzero. The risk of none is 0, so the result is
    ``-inf``. Tents that nearly coincide and cancel lose digits; tents that interpolate cannot nearly
    coincide.
    """
    codes, sizes, signs = _stored(codes, residuals)
    terms = log_fact_gram(codes, scale) + np.add.outer(sizes, sizes)
    agree = np.equal.outer(signs, signs)
    return _log_difference(logsumexp(terms[agree]), logsumexp(terms[~agree]))


def log_excess_risk_bounds(codes: ArrayLike, residuals: ArrayLike, scale: float = 1.0) -> tuple[float, float]:
    """Return a lower and an upper bound on ``log_excess_risk``, for any codes of up to 50,000 facts.

    The diagonal ``D = sum_mu residuals[mu]**2 E[b_mu**2]`` is exact. Each overlap lies between 0 and a
    ceiling in closed form. With every overlap at its ceiling, let ``P`` be the total of the cross terms whose
    residuals agree in sign, and ``N`` the size of the others' total. Then ``max(D - N, 0) <= risk <= D + P``,
    up to rounding.

    The ceiling is the smaller of two: Cauchy–Schwarz, and the integral with the concave logarithm of the
    joint density replaced by a tangent plane. The time is quadratic in the number of facts.
    """
    codes, sizes, signs = _stored(codes, residuals)
    directions, centres, width = _standardised(codes, scale)
    roots = log_tent_moment(centres, width, 2) / 2
    agreeing = opposing = -np.inf
    for rows, cosines in cosine_blocks(directions):
        for part in chunks(len(cosines), TEMPORARIES * cosines.shape[1]):
            i = np.arange(len(centres))[rows][part, None]
            j = np.arange(rows.start, len(centres))
            ceiling = np.fmin(_log_ceiling(centres[i], centres[j], width, cosines[part]), roots[i] + roots[j])
            terms = ceiling + sizes[i] + sizes[j] + np.log(2)
            agree = signs[i] == signs[j]
            agreeing = np.logaddexp(agreeing, logsumexp(terms[(i < j) & agree]))
            opposing = np.logaddexp(opposing, logsumexp(terms[(i < j) & ~agree]))
    diagonal = logsumexp(2 * (sizes + roots))
    return _log_difference(diagonal, opposing), float(np.logaddexp(diagonal, agreeing))


def _log_ceiling(s1: Array, s2: Array, width: float, rho: Array) -> Array:
    """An upper bound on the log overlap, or NaN. Under a tangent plane the double integral factorises."""
    # Any point of contact gives a bound. This one is near the mean of each tent under the normal law.
    u, v = (s - width * s * width / (2 + s * width) for s in (s1, s2))
    with np.errstate(all="ignore"):
        variance = np.where(np.abs(rho) < 1 - _NEARLY_PARALLEL, 1 - rho**2, np.nan)
        total = -2 * LOG_ROOT_2PI - np.log(variance) / 2
        for s, point, slope in ((s1, u, (u - rho * v) / variance), (s2, v, (v - rho * u) / variance)):
            # A tent's Laplace transform about its centre is w (2 sinh(z / 2) / z)**2.
            z = np.abs(slope) * width
            total += slope * (point / 2 - s) + np.log(width) + z + 2 * np.log(-np.expm1(-z) / z)
    return np.asarray(total)
