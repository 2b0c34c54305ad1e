"""Gaussian moments and overlaps of tents, in logarithms, since the values underflow (chapter E)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfcx

from .._inputs import Array, finite_array, positive_array, require, require_broadcast
from .._limits import require_moderate
from ._quadrature import LOG_ROOT_2PI, MAX_INTEGRALS, log_integral

#: A normal law's mass beyond this many deviations is below rounding.
_REACH = 8
#: Stands in for a correlation of 0, whose bends lie at infinity.
_LEAST_CORRELATION = 1e-100
#: Below this width, in units of the density's own scale, a series replaces the three ramps.
_NARROW = 0.1
#: Beyond this the asymptotic series of a ramp is exact to rounding.
_FAR = 50
#: This many half-widths from a tent, rounding begins to hide the spacing of its knots.
_DISTANT = 1e8


def log_tent_moment(centre: ArrayLike, width: ArrayLike, power: ArrayLike) -> Array:
    """Return ``log E[tent(N, centre, width) ** power]`` for a standard normal ``N`` (Lemma E.7; chapter E).

    ``width`` is the half-width and ``power`` is positive. The arguments broadcast, and scalars give a scalar.
    Here and in ``log_tent_overlap`` the error is about 1e-12 of the larger of 1 and the logarithm, plus a
    rounding error of about ``1e-16 * abs(centre)``. One call takes up to a million integrals, with
    arguments of up to 1e100.
    """
    require_broadcast(MAX_INTEGRALS, centre=centre, width=width, power=power)
    args = np.broadcast_arrays(
        finite_array(centre, "centre"), positive_array(width, "width"), positive_array(power, "power")
    )
    s, w, p = (arg.ravel() for arg in args)
    for name, sizes in (("centre", abs(s)), ("width", w), ("power", p)):
        require_moderate(np.maximum(sizes, 1), name)
    edges = np.broadcast_to([-1.0, 1.0, 0.0], (len(s), 3))
    return log_integral(_log_weighted_tent, edges, (s, w, p), bool(np.any(p % 1))).reshape(args[0].shape)[()]


def log_tent_overlap(
    centre1: ArrayLike, centre2: ArrayLike, width: ArrayLike, correlation: ArrayLike
) -> Array:
    """Return ``log E[tent(U, centre1, width) tent(V, centre2, width)]`` (Lemma E.8; chapter E).

    ``U`` and ``V`` are standard normal with the given correlation, which may be 1 or -1. The result is
    ``-inf`` if the tents never meet. The arguments broadcast, and scalars give a scalar.
    """
    require_broadcast(MAX_INTEGRALS, centre1=centre1, centre2=centre2, width=width, correlation=correlation)
    correlation = finite_array(correlation, "correlation")
    require(correlation, "correlation", np.abs(correlation) <= 1, "between -1 and 1")
    args = np.broadcast_arrays(
        finite_array(centre1, "centre1"),
        finite_array(centre2, "centre2"),
        positive_array(width, "width"),
        correlation,
    )
    s1, s2, w, rho = (arg.ravel() for arg in args)
    require_moderate(np.maximum(np.abs([s1, s2]), 1), "each centre")
    require_moderate(w, "width")
    s2 = np.where(rho < 0, -s2, s2)
    rho = np.abs(rho)
    # Given U = s1 + w y, (s2 - V) / w is normal with mean gap - rho y and standard deviation blur.
    gap = (s2 - s1 + (1 - rho) * s1) / w
    blur = np.sqrt((1 - rho) * (1 + rho)) / w
    slope = np.maximum(rho, _LEAST_CORRELATION)
    with np.errstate(over="ignore"):  # a bend at infinity is clipped like any other
        bends = [(gap + knot + _REACH * side * blur) / slope for knot in (-1, 0, 1) for side in (-1, 1)]
    low = np.where(blur > 0, -1.0, np.clip(gap - 1, -1, 1))
    high = np.where(blur > 0, 1.0, np.clip(gap + 1, -1, 1))
    edges = np.column_stack([low, high, np.zeros_like(low), *bends])
    return log_integral(_log_overlap_density, edges, (s1, w, gap, rho, blur)).reshape(args[0].shape)[()]


def _log_weighted_tent(y: Array, s: Array, w: Array, power: Array | float) -> Array:
    """The logarithm of ``tent ** power`` times the density of ``y``, where ``N = s + w y``."""
    return np.asarray(
        power * np.log1p(-np.minimum(np.abs(y), 1)) - (s + w * y) ** 2 / 2 + (np.log(w) - LOG_ROOT_2PI)
    )


def _log_overlap_density(y: Array, s: Array, w: Array, gap: Array, rho: Array, blur: Array) -> Array:
    distance = np.abs(gap - rho * y)
    sharp = blur[:, 0] == 0
    inner = np.empty_like(y)
    inner[sharp] = np.log1p(-np.minimum(distance[sharp], 1))
    inner[~sharp] = _log_blurred_tent(distance[~sharp], blur[~sharp])
    return _log_weighted_tent(y, s, w, 1) + inner


def _log_blurred_tent(distance: Array, blur: Array) -> Array:
    """``log E[tent(distance + blur N, 0, 1)]`` in closed form, as the three ramps of eq. 51."""
    # In units of the blur: the distance to the peak, the half-width, and the distance to the nearer foot.
    a = distance / blur
    h = 1 / blur
    foot = (distance - 1) / blur
    with np.errstate(all="ignore"):  # Each form below may fail where another is chosen.
        # The ramps are measured against the largest of their three densities, so that none underflows.
        nearest = np.minimum(np.abs(foot), a)
        knots = np.abs(foot), a, a + h
        steps = (np.where(distance > _DISTANT, -k * h, nearest - x) for k, x in enumerate(knots))
        left, middle, right = (
            _ramp(x) * np.exp(step * (nearest + x) / 2) for x, step in zip(knots, steps, strict=True)
        )
        ramps = blur * (left - 2 * middle + right)
        log_density = -(nearest**2) / 2 - LOG_ROOT_2PI
        # Under the tent, the first ramp is a straight line plus its own mirror image.
        result = np.where(
            foot < 0, np.log(1 - distance + ramps * np.exp(log_density)), np.log(ramps) + log_density
        )
        narrow = h * (1 + a) < _NARROW
        if narrow.any():  # The ramps cancel, so expand the density in Hermite polynomials instead.
            x = (a * h) ** 2
            t = h**2
            series = (x - t) / 12 + (x**2 - 6 * x * t + 3 * t**2) / 360
            series += (x**3 - 15 * x**2 * t + 45 * x * t**2 - 15 * t**3) / 20160
            result = np.where(narrow, np.log(h) + np.log1p(series) - a**2 / 2 - LOG_ROOT_2PI, result)
    return np.asarray(result)


def _ramp(x: Array) -> Array:
    """``E[max(N - x, 0)] / phi(x)`` for ``x >= 0``; far out, by its asymptotic series."""
    ramp = 1 - x * np.sqrt(np.pi / 2) * erfcx(x / np.sqrt(2))
    far = x > _FAR
    t = x[far] ** -2
    ramp[far] = t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t * (1 - 9 * t))))
    return np.asarray(ramp)
