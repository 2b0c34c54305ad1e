"""Integrals, series, limits and derivatives of numerical functions, with their estimated errors.

Values are Arb balls, or object arrays of them. Round-off is tracked rigorously; the error of each method
is estimated and added to the radius. What does not visibly converge raises ``Unevaluable``.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from math import comb, prod
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb, ctx, fmpq

Value = Any
Function = Callable[[Any], Value]
PRECISION = 448  # bits
_NEGLIGIBLE = arb(10) ** -40
_FIRST_TERMS = 600
_MOST_TERMS = 30_000


class Unevaluable(Exception):
    """The numerics cannot evaluate this reliably."""


class Undefined(Unevaluable):
    """The point is a pole, so the expression has no value there."""


class NoValue(Unevaluable):
    """Something diverges or does not exist at the point. Unlike a pole, that counts against a claim."""


def size(value: Value) -> Any:
    """An upper bound on the absolute value of every entry; infinite if any is NaN."""
    if isinstance(value, np.ndarray):
        return max(map(size, value.flat))
    return value.abs_upper() if value.is_finite() else arb("inf")


def widened(value: Value, error: Any) -> Value:
    """The value with ``error`` added to its radius. A real value stays real."""
    if isinstance(value, np.ndarray):
        return np.frompyfunc(lambda entry: widened(entry, error), 1, 1)(value)
    ball = arb(0, error.abs_upper())
    return value + (ball if value.imag.is_zero() else acb(ball, ball))


@cache
def _node(t: float, infinite: bool) -> tuple[Any, Any]:
    """The double-exponential node and weight at ``t``, for (0, inf) or (0, 1)."""
    with ctx.workprec(PRECISION):
        x = (arb.pi() * arb(t).sinh()).exp()
        weight = arb.pi() * arb(t).cosh() * x
        return (acb(x.mid()), weight) if infinite else (acb((x / (1 + x)).mid()), weight / (1 + x) ** 2)


def _piece(f: Function, a: Any, b: Any, tolerance: Any, floor: Any, depth: int = 0) -> tuple[Value, Any]:
    """The integral of ``f`` over a range with no kink inside it, and the integral of its size."""
    infinite = not (a.is_finite() and b.is_finite())
    start, span = (a, b - a) if not infinite else (a, 1) if a.is_finite() else (b, -1)

    def term(t: float) -> Value:
        x, weight = _node(t, infinite)
        return f(start + span * x) * acb(weight * abs(span))

    terms, ends, tail = {0.0: term(0.0)}, [], arb(0)
    for direction in (-0.5, 0.5):
        t = 0.0
        with suppress(Undefined):
            while abs(t) < 5 and size(value := term(t + direction)).is_finite():
                terms[t := t + direction] = value
                if abs(t) >= 3 and size(value) <= tolerance**1.5 * max(map(size, terms.values())):
                    break
        ends.append(t)
        tail += size(terms[t])
        last, before = (size(terms[u]) / arb(u).cosh() for u in (t, t - direction if t else t))
        if abs(t) >= 2 and last > tolerance * size(terms[0.0]) and last >= 0.999999 * before:
            raise NoValue("an integral diverges")
    total, mass, step = sum(terms.values()) / 2, sum(map(size, terms.values()), arb(0)) / 2, 0.5
    while step > 2**-7 and mass.is_finite():
        fresh = [term(float(t)) for t in np.arange(ends[0] + step / 2, ends[1], step)]
        step /= 2
        previous, total = total, total / 2 + sum(fresh) * acb(step)
        mass = mass / 2 + sum(map(size, fresh)) * step
        error = size(total - previous) + tail
        if step < 0.2 and error.is_finite() and error <= tolerance * mass + floor:
            return widened(total, 4 * error), mass
    if depth == 5 or not tail <= tolerance * mass + floor:
        raise Unevaluable("an integral does not converge numerically")
    middle = start + span * (8 ** (depth + 1) if infinite else 0.5)
    halves = [_piece(f, *half, tolerance, floor, depth + 1) for half in ((a, middle), (middle, b))]
    return halves[0][0] + halves[1][0], halves[0][1] + halves[1][1]


def integrate(f: Function, cuts: Sequence[Any], digits: int, half_period: Any = None) -> Value:
    """Integrate between increasing real ``cuts``; an oscillating tail is summed by half periods."""
    total, mass, tolerance = acb(0), arb(0), arb(10) ** -digits
    for a, b in sorted(pairwise(cuts), key=lambda ends: not (ends[1] - ends[0]).is_finite()):
        try:
            value, weight = _piece(f, a, b, tolerance, tolerance * mass)
        except Unevaluable:
            if half_period is None or (b - a).is_finite():
                raise
            value, weight = _waves(f, *((a, half_period) if a.is_finite() else (b, -half_period))), arb(0)
        total, mass = value + total, mass + weight
    return total


def _waves(f: Function, start: Any, step: Any) -> Value:
    def wave(k: int) -> Value:
        ends = (start + k * step, start + (k + 1) * step)
        return integrate(f, sorted(ends, key=lambda end: end.mid()), 20)

    return series(wave, terms=72)


def roots(g: Function, a: Any, b: Any) -> list[Any]:
    """Points of (a, b) where ``g`` changes sign, found on a grid and refined by bisection."""
    if (b - a).is_finite():
        grid = [a + (b - a) * (k + 0.37) / 128 for k in range(128)]
        grid = [a + (b - a) * 2.0**-50, *grid, b - (b - a) * 2.0**-50]
    else:
        centre = a if a.is_finite() else b if b.is_finite() else arb(0)
        grid = [x for k in range(-80, 81) if a < (x := centre + arb(k / 5 + 0.01).sinh() / 4) < b]

    def positive(x: Any) -> bool:
        try:
            return bool(g(acb(x)).real.mid() > 0)
        except Unevaluable:
            return False

    found = []
    for (low, sign), (high, other) in pairwise((x, positive(x)) for x in grid):
        if sign != other:
            for _ in range(100):
                middle = ((low + high) / 2).mid()
                low, high = (middle, high) if positive(middle) == sign else (low, middle)
            found.append(low)
    return found


def series(term: Callable[[int], Value], terms: int = _FIRST_TERMS) -> Value:
    """The sum of ``term(k)`` over k = 0, 1, ..., if its far terms show that it converges."""
    values = [term(k) for k in range(terms)]
    total, mass = sum(values), sum(map(size, values))
    far = [(k, term(k), term(k + 1)) for k in (2**power for power in (10, 13, 16, 20, 25, 30, 40, 60))]
    tail = terms * max(map(size, values[-20:])) + sum(k * (size(a) + size(b)) for k, a, b in far if k > terms)
    if tail <= _NEGLIGIBLE * mass:
        return widened(total, tail)
    if _FIRST_TERMS <= terms < _MOST_TERMS and all(size(a) <= _NEGLIGIBLE * mass for k, a, _ in far[2:]):
        with suppress(Unevaluable):  # the terms die out, but late
            return series(term, 4 * terms)
    (k0, early, _), (k1, late, after) = far[-3], far[-1]
    # Accelerators give divergent series a value too, so the terms must fall faster than 1/k, or alternate.
    summable = k1 * (size(late) + size(after)) < k0 * size(early) / 2
    alternating = size(late + after) < size(late) / 1000 and size(late) < size(early) / 2
    peaks = [max(map(size, values[end - 12 : end])) for end in (terms // 2 - 20, terms // 2, terms)]
    falling = peaks[0] > peaks[1] > peaks[2] > max(size(a) for _, a, _ in far)
    shrinking = k1 * size(late) < 0.999999 * k0 * size(early) or size(late + after) < size(late) < size(early)
    slowing = size(after) * size(early) < size(far[-3][2]) * size(late) / 2  # as x^k / k! does, for a huge x
    if size(late).is_finite() and size(late) > 0 and not (shrinking or slowing):
        raise NoValue("a series diverges")
    if isinstance(total, np.ndarray) or not (falling and (summable or alternating)):
        raise Unevaluable("a series does not converge numerically")
    first, second = _levin(values[: terms // 2]), _levin(values)
    return widened(second, 10 * size(first - second))


def _levin(values: Sequence[Any], order: int = 18) -> Any:
    """Levin's u-transform of the last partial sums."""
    kept = [value for value in values if not value.contains(0)]
    if len(kept) <= order:
        raise Unevaluable("a series has too few nonzero terms to extrapolate")
    start, partial = len(kept) - order - 1, sum(values) - sum(kept[-order - 1 :])
    numerator = denominator = acb(0)
    for j, value in enumerate(kept[start:]):
        partial += value
        weight = (-1) ** j * comb(order, j) * acb(start + j + 1) ** (order - 2) / value
        numerator, denominator = numerator + weight * partial, denominator + weight
    return numerator / denominator


def limit(f: Function, closed_form: bool) -> Value:
    """The limit of ``f(n)`` as ``n`` grows, from very large values or by Richardson's extrapolation."""
    if not closed_form:  # a sum or integral inside cannot be taken at astronomical sizes
        first, second = (_richardson(f, range(start, start + 12 * 17, 17)) for start in (101, 200))
        return widened(second, 10 * size(first - second))
    with ctx.workprec(8 * PRECISION):
        for near, far in ((100, 200), (2**80, 2**160)):  # the second pair catches logarithmic rates
            early, late = ([f(acb(2) ** power * k + k // 7) for k in (5, 7, 11, 23)] for power in (near, far))
            spread = max(size(value - late[0]) for value in early + late)
            settled = spread <= 1e-15 * size(late[0]) or size(late[0]) <= 1e-12 * spread
            if spread.is_finite() and (settled or spread <= _NEGLIGIBLE):
                return widened(late[0], 2 * spread)
            for sign in (1, -1) if isinstance(late[0], acb) else ():
                if all(sign * value.real > 1e12 * max(map(size, early)) for value in late):
                    return acb(sign * arb("inf"))
    raise Unevaluable("a limit does not settle numerically")


def _richardson(f: Function, sizes: range) -> Value:
    return sum(f(acb(n)) * acb(prod(fmpq(n, n - other) for other in sizes if other != n)) for n in sizes)


@cache
def _stencil(order: int, extra: int) -> list[Any]:
    weights = sp.finite_diff_weights(order, range(order + extra), 0)[order][-1]
    return [fmpq(int(weight.p), int(weight.q)) for weight in weights]


def derivative(f: Function, x: Any, order: int, closed_form: bool) -> Value:
    """A derivative from one-sided differences; the two sides must agree, so a kink is not hidden."""
    bits, extra = (100, 2) if closed_form else (10, 7)
    with ctx.workprec(ctx.prec + bits * order):
        step = acb(2) ** -bits
        right, left = (
            sum(f(x + k * h) * acb(weight) for k, weight in enumerate(_stencil(order, extra))) / h**order
            for h in (step, -1.5 * step)
        )
        if closed_form and size(right - left).is_finite() and size(right - left) > 1e-9 * (1 + size(right)):
            raise NoValue("a derivative does not exist")
        return widened(right, 20 * size(right - left))
