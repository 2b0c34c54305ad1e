"""What is guaranteed for ``m`` random facts in residual dimension ``d`` (chapters E and F)."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, log_ndtr, xlogy

from .._inputs import Array, finite_array, require, require_broadcast, whole
from .._limits import in_range
from ._quadrature import MAX_INTEGRALS, log_integral
from .tents import WIDTHS_IN_NORM

#: A chi variable passes the root of its degrees of freedom by this much with negligible probability.
_CHI_REACH = 12
MAX_COLLISION_DIM = 1e9


def _sizes(facts: ArrayLike, residual_dim: ArrayLike) -> tuple[Array, Array]:
    require_broadcast(facts=facts, residual_dim=residual_dim)
    m = finite_array(facts, "facts")
    d = finite_array(residual_dim, "residual_dim")
    require(m, "facts", (m == 0) | (m >= 1), "0, or at least 1")
    require(d, "residual_dim", d >= 1, "at least 1")
    return m, d


@in_range("the bound's logarithm")
def log_risk_bound(facts: ArrayLike, residual_dim: ArrayLike, max_residual: ArrayLike = 1.0) -> Array:
    """Return the logarithm of eq. 63, which bounds the excess risk on ``E_geo``. The arguments broadcast.

    The bound is ``max_residual**2 * (m exp(-25 d / 128) + m (m - 1) exp(-75 d / 224))``. See chapter E.
    """
    require_broadcast(facts=facts, residual_dim=residual_dim, max_residual=max_residual)
    m, d = _sizes(facts, residual_dim)
    per_fact = np.logaddexp(-25 * d / 128, xlogy(1, np.abs(m - 1)) - 75 * d / 224)
    log_square = xlogy(2, np.abs(finite_array(max_residual, "max_residual")))
    return np.asarray(log_square + xlogy(1, m) + per_fact)[()]


@in_range("the bound")
def separation_probability_bound(facts: ArrayLike, residual_dim: ArrayLike) -> Array:
    """Return eq. 53, ``1 - 2 m**2 exp(-d / 128)``, a lower bound on ``P(E_geo)``. The arguments broadcast.

    It is not clipped: where it is negative, it says nothing. See chapter E.
    """
    m, d = _sizes(facts, residual_dim)
    return np.asarray(1 - 2 * np.exp(xlogy(2, m) - d / 128))[()]


def log_collision_bound(facts: ArrayLike, residual_dim: ArrayLike) -> Array:
    """Return the logarithm of ``m (m - 1) P(abs(N - chi_d) < sqrt(d) / 8)``. The arguments broadcast.

    This union bound is at least the probability that the tents of Gaussian codes fail to interpolate: a
    tent's centre is a chi variable, and another code's projection is an independent normal one. See chapter
    E. One call takes up to a million dimensions, each at most 1e9.
    """
    m, d = _sizes(facts, residual_dim)
    require_broadcast(MAX_INTEGRALS, residual_dim=d)
    require(d, "residual_dim", d <= MAX_COLLISION_DIM, f"at most {MAX_COLLISION_DIM:g}")
    flat = d.ravel()
    edges = np.column_stack([np.zeros_like(flat), np.sqrt(flat) + _CHI_REACH])
    one_pair = log_integral(_log_collision_density, edges, [flat]).reshape(d.shape)
    return np.asarray(xlogy(1, m) + xlogy(1, np.abs(m - 1)) + one_pair)[()]


def _log_collision_density(centre: Array, d: Array) -> Array:
    log_chi = xlogy(d - 1, centre) - centre**2 / 2 - (d / 2 - 1) * np.log(2) - gammaln(d / 2)
    width = np.sqrt(d) / WIDTHS_IN_NORM
    past_left = log_ndtr(width - centre)
    past_right = log_ndtr(-width - centre)
    return np.asarray(log_chi + past_left + np.log(-np.expm1(past_right - past_left)))


def residual_dim_for(facts: int, failure: float = 0.01) -> int:
    """Return the least residual dimension from which ``log_collision_bound`` stays at or below ``failure``.

    There the tents of ``facts`` independent Gaussian locations interpolate with probability at least
    ``1 - failure``. This promises recall, not a small excess risk. See chapter E.
    """
    if not 0 < finite_array(failure, "failure", ()) < 1:
        raise ValueError(f"failure must be a probability strictly between 0 and 1, not {failure}")
    # No larger d can fail: with w = sqrt(d) / 8 and a = 0.85, (chi - w)_+^2 >= a chi^2 - a w^2 / (1 - a), so
    # one pair collides with probability at most E[exp(-(chi - w)_+^2 / 2)] <= exp(-d / 4).
    count = float(finite_array(whole(facts, "facts", 0), "facts"))
    ceiling = 4 * (2 * math.log(max(count, 1)) - math.log(failure))
    dims = np.arange(1, math.ceil(ceiling) + 1)
    return int(dims[log_collision_bound(facts, dims) > math.log(failure)].max(initial=0)) + 1
