"""Hellinger and chi-squared divergences between mixtures, with ``h² = 1 - affinity`` (chapters D, F, G)."""

import math
from typing import Any

import numpy as np

from .._inputs import Array, Seed, at_least, chunks, finite_array, moderate, require_broadcast, whole
from .._labels import column_labels, common_labels
from .._limits import at_most, in_range, require_room
from .grammar import Grammar, as_comparable
from .likelihood import mix

MOST_SHIFTS = 10_000_000
MOST_DRAWS = 10_000_000
#: The most that ``mean_hellinger2`` takes of points times pairs of programs times entries of an operator.
MOST_WORK = 20_000_000_000
_CHUNK_NUMBERS = 2**18
#: The normal law's mass beyond this many deviations is below rounding.
_REACH = 9
#: Beyond this shift the affinity is below rounding.
_FAR = 20
_SYMMETRY_TOLERANCE = 1e-9


def duplicated_hellinger2(r: Any) -> Any:
    """Return ``h²`` between ``N(0, 1)`` and the equal mixture of ``N(r, 1)`` and ``N(-r, 1)`` (F.17).

    ``r`` is a number, or an array of up to ten million. The relative error is below 1e-12, from ``r⁴/16``
    near 0 to 1 far away.
    """
    require_broadcast(MOST_SHIFTS, r=r)
    shifts = np.minimum(abs(finite_array(r, "r")), _FAR)
    nodes, masses = _normal_rule(step=1 / 16, reach=shifts.max(initial=0) + _REACH)
    masses = masses[nodes > 0]  # the integrand is even, and this halves it
    nodes = nodes[nodes > 0]
    values = []
    for chunk in np.array_split(shifts.reshape(-1, 1), 1 + shifts.size * len(nodes) // _CHUNK_NUMBERS):
        log_ratio = np.log1p(2 * np.sinh(chunk * nodes / 2) ** 2) - chunk**2 / 2
        values.append(np.expm1(log_ratio / 2) ** 2 @ masses)
    return np.minimum(np.concatenate(values), 1).reshape(shifts.shape)[()]


def duplicated_chi2(n: Any, a: Any) -> Any:
    """Return ``((1 - 2a)^(-n/2) + (1 + 2a)^(-n/2)) / 2 - 1`` (eq. 122), which is infinite from ``a = 1/2``.

    ``n`` is the number of examples and ``a = t²/σ²``; arrays broadcast. The formula is rearranged into
    positive terms, since as written it cancels to 0 for small ``a``.
    """
    require_broadcast(n=n, a=a)
    n = at_least(n, "n", 1)
    a = np.minimum(at_least(a, "a", 0), 0.5)
    with np.errstate(all="ignore"):
        # The two powers are exp(centre + spread) and exp(centre - spread).
        centre = -n / 4 * np.where(a < 0.25, np.log1p(-4 * a**2), np.log1p(-2 * a) + np.log1p(2 * a))
        spread = n / 2 * np.arctanh(2 * a)
        value = np.expm1(centre) * np.cosh(spread) + 2 * np.sinh(spread / 2) ** 2
    return np.where(np.isnan(value), np.inf, value)[()]  # a centre that underflows, times an overflow


@in_range("the gaps between the operators, in units of sigma,")
def mean_hellinger2(
    grammar: Grammar, other: Grammar, grams: Any, sigma: float, *, draws: int = 20_000, rng: Seed = 0
) -> float:
    """Return the mean over designs of ``h²`` between two grammars' laws of ``Ŵ`` (eq. 56).

    ``grams`` is ``(m, features, features)``, or one such matrix. The languages may differ. With ``p`` and
    ``q`` the two densities, ``h²`` is the mean of ``1 - sech(log(p/q) / 2)`` under ``(p + q) / 2``. This
    lies in [0, 1] and vanishes to second order, so small distances keep their relative accuracy.

    For 1×1 operators the mean is a quadrature, good to about ten digits. Otherwise it is an unbiased Monte
    Carlo estimate from at least ``draws`` normal matrices, shared out among the designs; the relative
    error is typically ``2 / sqrt(draws)``. The limits are ten million draws, and 2e10 for the draws times
    the squared number of programs in both grammars times the entries of an operator.
    """
    grammar, other = as_comparable(grammar, other)
    p, q = grammar.operators.shape[1:]
    if other.operators.shape[1:] != (p, q):
        raise ValueError(f"the operators differ in shape: {(p, q)} and {other.operators.shape[1:]}")
    features = grammar._columns.features or other._columns.features
    first_gram = grams[0] if isinstance(grams, list | tuple) and grams else None
    labels = column_labels(grams) or column_labels(first_gram)
    common_labels("features", {"the grammars": features, "grams": labels})
    roots = _gram_roots(grams, q) / moderate(sigma, "sigma")
    operators = np.concatenate([grammar.operators, other.operators])
    weights = np.concatenate([grammar.weights, other.weights]) / 2
    split = len(grammar.language)
    generator = np.random.default_rng(rng)
    each = math.ceil(whole(draws, "draws", most=MOST_DRAWS) / len(roots))
    nodes, masses = _normal_rule(step=1 / 8, reach=_REACH) if p * q == 1 else (None, np.full(each, 1 / each))
    require_room("one design's draws", len(masses), max(len(weights), p * q))
    work = len(roots) * len(masses) * len(weights) ** 2 * p * q
    at_most(work, MOST_WORK, "terms (draws * programs² * entries of an operator)")

    total = 0.0
    for rows in chunks(len(roots), len(masses) * max(len(weights), p * q), block=_CHUNK_NUMBERS):
        chunk = roots[rows]
        noise = generator.standard_normal((len(chunk), p * q, each)) if nodes is None else nodes[None]
        for weight, centre in zip(weights, operators, strict=True):
            gaps = ((operators - centre)[:, None] @ chunk).reshape(len(weights), len(chunk), 1, p * q)
            logs = (gaps @ noise)[:, :, 0] - (gaps**2).sum(axis=3) / 2
            half = abs(mix(grammar.weights, logs[:split])[0] - mix(other.weights, logs[split:])[0]) / 2
            total += weight * (np.expm1(-half) ** 2 / (1 + np.exp(-2 * half)) @ masses).sum()
    return min(float(total) / len(roots), 1.0)


def _normal_rule(step: float, reach: float) -> tuple[Array, Array]:
    """The midpoint rule for ``N(0, 1)``. It converges geometrically for analytic integrands."""
    count = np.ceil(reach / step)
    nodes = step * (np.arange(-count, count) + 0.5)
    return nodes, step * np.exp(-(nodes**2) / 2) / np.sqrt(2 * np.pi)


def _gram_roots(grams: Any, q: int) -> Array:
    stack = finite_array(grams, "grams")
    if stack.ndim not in (2, 3) or stack.shape[-2:] != (q, q) or not stack.size:
        raise ValueError(f"grams have shape {stack.shape}, but the operators need (m, {q}, {q})")
    stack = stack.reshape(-1, q, q)
    skew = abs(stack - stack.mT).max(axis=(1, 2)) > _SYMMETRY_TOLERANCE * abs(stack).max(axis=(1, 2))
    if skew.any():
        raise ValueError(f"grams[{skew.argmax()}] is not symmetric")
    try:
        return np.asarray(np.linalg.cholesky(stack), dtype=float)
    except np.linalg.LinAlgError:
        worst = np.linalg.eigvalsh(stack)[:, 0].argmin()
        raise ValueError(f"grams[{worst}] is not positive definite: its design is rank-deficient") from None
