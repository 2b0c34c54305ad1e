"""Rigorous enclosures of an expression over a box, which may be unbounded, with ends computed by Arb."""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import arb, fmpq

INFINITY = arb("inf")


class NoEnclosure(Exception):
    """The box is too wide: the expression may be singular or complex somewhere on it."""


class Unsupported(Exception):
    """Ball arithmetic has no rule for a part of the expression."""


class Interval(NamedTuple):
    """A closed interval with exact, possibly infinite, ends."""

    low: Any
    high: Any


def _hull(*balls: Any) -> Interval:
    if any(ball.is_nan() or not (ball.is_exact() or ball.is_finite()) for ball in balls):
        raise NoEnclosure
    lows, highs = zip(*((b, b) if b.is_exact() else (b.lower(), b.upper()) for b in balls), strict=True)
    return Interval(min(lows), max(highs))


def add(a: Interval, b: Interval) -> Interval:
    """The sum of two intervals."""
    return _hull(a.low + b.low, a.high + b.high)


def multiply(a: Interval, b: Interval) -> Interval:
    """The product of two intervals. An infinite end is never reached, so zero times it is zero."""

    def product(x: Any, y: Any) -> Any:
        if x.is_zero() or y.is_zero():
            return arb(0)
        return x * y if x.is_finite() and y.is_finite() else INFINITY if (x > 0) == (y > 0) else -INFINITY

    return _hull(*(product(x, y) for x in a for y in b))


def _monotone(function: Callable[[Any], Any], left: Any, right: Any) -> Callable[[Interval], Interval]:
    """Extend a monotone function, given its limits at minus and plus infinity, which also bound it."""

    def extended(a: Interval) -> Interval:
        low, high = _hull(*(function(x) if x.is_finite() else arb(right if x > 0 else left) for x in a))
        return Interval(max(low, arb(min(left, right))), min(high, arb(max(left, right))))

    return extended


def _absolute(a: Interval) -> Interval:
    return Interval(max(a.low, -a.high, arb(0)), max(-a.low, a.high))


def _sine(a: Interval, phase: int) -> Interval:
    """Sine (phase 0) or cosine (phase 1): the ends, and any peak or trough that may lie between."""
    if not (a.high - a.low < 7):
        return Interval(arb(-1), arb(1))
    low, high = _hull(*(x.cos() if phase else x.sin() for x in a))
    quarters = _hull(*(x * 2 / arb.pi() + phase for x in a))
    turns = range(int(quarters.low.ceil().unique_fmpz()), int(quarters.high.floor().unique_fmpz()) + 1)
    peak, trough = (any(turn % 4 == place for turn in turns) for place in (1, 3))
    return Interval(arb(-1) if trough else max(low, arb(-1)), arb(1) if peak else min(high, arb(1)))


def _log(a: Interval) -> Interval:
    if a.low < 0 or not a.high > 0:
        raise NoEnclosure
    return _hull(*(-INFINITY if x.is_zero() else x.log() if x.is_finite() else x for x in a))


def _reciprocal(a: Interval) -> Interval:
    if a.low < 0 < a.high or a.low == a.high == 0:
        raise NoEnclosure
    pole = INFINITY if a.high > 0 else -INFINITY
    return _hull(*(pole if x.is_zero() else 1 / x if x.is_finite() else arb(0) for x in a))


def _rational_power(a: Interval, power: Any) -> Interval:
    if power < 0:
        return _reciprocal(_rational_power(a, -power))
    if not power.is_Integer and a.low < 0:
        raise NoEnclosure
    exponent = int(power) if power.is_Integer else arb(fmpq(int(power.p), int(power.q)))
    base = _absolute(a) if power.is_even else a
    return _hull(*(x**exponent if x.is_finite() and not x.is_zero() else x for x in base))


_INF = float("inf")
_exp = _monotone(arb.exp, 0, _INF)
_SMOOTH: dict[Any, Callable[..., Interval]] = {
    sp.Add: lambda *terms: reduce(add, terms),
    sp.Mul: lambda *factors: reduce(multiply, factors),
    sp.exp: _exp,
    sp.sinh: _monotone(arb.sinh, -_INF, _INF),
    sp.asinh: _monotone(arb.asinh, -_INF, _INF),
    sp.cosh: lambda a: _monotone(arb.cosh, 1, _INF)(_absolute(a)),
    sp.tanh: _monotone(arb.tanh, -1, 1),
    sp.atan: _monotone(arb.atan, -1.5707963267948968, 1.5707963267948968),  # just beyond pi / 2
    sp.erf: _monotone(arb.erf, -1, 1),
    sp.erfc: _monotone(arb.erfc, 2, 0),
    sp.sin: lambda a: _sine(a, 0),
    sp.cos: lambda a: _sine(a, 1),
}
_KINKED: dict[Any, Callable[..., Interval]] = {
    sp.Abs: _absolute,
    sp.Max: lambda *parts: Interval(*map(max, zip(*parts, strict=True))),
    sp.Min: lambda *parts: Interval(*map(min, zip(*parts, strict=True))),
}
_ON_BALLS = {sp.tan: arb.tan, sp.asin: arb.asin, sp.acos: arb.acos, sp.atanh: arb.atanh, sp.gamma: arb.gamma}
_CONSTANTS = {sp.pi: arb.pi, sp.E: arb.const_e, sp.oo: lambda: INFINITY, -sp.oo: lambda: -INFINITY}


def enclose(e: Any, box: Mapping[Any, Interval], smooth: bool = False) -> Interval:
    """An interval that holds every value of ``e`` on the box.

    With ``smooth``, success also shows that ``e`` is analytic there, which Taylor's theorem needs.
    """
    if e.is_Symbol:
        return box[e]
    if e.is_Rational or e in _CONSTANTS:
        return _hull(arb(fmpq(int(e.p), int(e.q))) if e.is_Rational else _CONSTANTS[e]())
    kind = type(e)
    if not (kind in _SMOOTH or kind in _KINKED or kind in _ON_BALLS or kind in (sp.Pow, sp.log)):
        raise Unsupported(f"ball arithmetic has no rule for {kind.__name__}")
    parts = [enclose(part, box, smooth) for part in e.args]
    if kind in _SMOOTH:
        return _SMOOTH[kind](*parts)
    if kind in _ON_BALLS:
        ball = parts[0].low.union(parts[0].high)
        if kind in (sp.asin, sp.acos) and not abs(ball) < 1:
            raise NoEnclosure
        return _hull(_ON_BALLS[kind](ball))
    polynomial = kind is sp.Pow and e.exp.is_Integer and e.exp > 0
    if smooth and not polynomial and (kind in _KINKED or parts[0].low <= 0 <= parts[0].high):
        raise NoEnclosure
    if kind in _KINKED:
        return _KINKED[kind](*parts)
    if kind is sp.log:
        return _log(*parts)
    return _rational_power(parts[0], e.exp) if e.exp.is_Rational else _exp(multiply(parts[1], _log(parts[0])))
