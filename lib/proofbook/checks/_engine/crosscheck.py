"""Compare two expressions numerically, at points that their symbols' assumptions allow."""

import random
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, ctx

from proofbook.checks._engine.calculus import PRECISION, Undefined, Unevaluable, Value, size
from proofbook.checks._engine.evaluate import INFINITE_PROCESSES, compiled, identity_matrix, number, real
from proofbook.checks.evidence import Refuted, Undecided

Ranges = Mapping[Any, tuple[Any, Any]]
Sample = tuple[tuple[Any, Any], ...]  # (symbol, exact value) pairs
_RESOLUTION = 1e-9  # sides that are known less closely than this, relatively, are not said to agree


def scalar_symbols(*expressions: Any) -> list[Any]:
    """The commuting symbols that need a value, matrix sizes included, in a fixed order."""
    free = set().union(*(e.free_symbols for e in expressions)) | _sizes(expressions)
    labels = {item.base.label for e in expressions for item in e.atoms(sp.Indexed)}
    return sorted((s for s in free - labels if isinstance(s, sp.Symbol) and s.is_commutative), key=str)


def _sizes(expressions: tuple[Any, ...]) -> set[Any]:
    shapes = [m.shape for e in expressions for m in e.atoms(sp.MatrixSymbol, sp.Identity, sp.ZeroMatrix)]
    return {s for shape in shapes for side in shape for s in sp.sympify(side).free_symbols}


def allows(symbol: Any, value: Any) -> bool:
    """Whether a number meets a symbol's assumptions."""
    return all(getattr(value, f"is_{fact}") in (truth, None) for fact, truth in symbol.assumptions0.items())


def _samples(expressions: tuple[Any, ...], over: Ranges, seed: int) -> Iterator[tuple[Sample, bool]]:
    """Ordinary points, which must evaluate, then awkward ones: zero, ties, extremes, complex values."""
    symbols = scalar_symbols(*expressions, *over, *(end for ends in over.values() for end in ends))
    sizes, source = _sizes(expressions), random.Random(seed)
    whole = sizes | {s for e in expressions for t in e.atoms(sp.Sum, sp.Product) for s in _limit_symbols(t)}
    integrals = [t for e in expressions for t in e.atoms(sp.Integral)]
    costly, deep = bool(integrals), any(len(t.limits) > 1 or t.function.has(sp.Integral) for t in integrals)
    count = 4 if deep else 6 if costly else 16
    written = sorted({abs(c) for e in expressions for c in e.atoms(sp.Rational)}, reverse=True)[:3]
    awkward = [0, 1, -1] + [sp.Rational(1, 64), 29, -29, 1 + sp.I / 2] * (not deep)
    awkward += [2, 1000, -1000, *(k * c for c in written for k in (1, -1, 2, -2))] * (not costly)

    def ordinary(symbol: Any, turn: int) -> Any:
        for attempt in range(1000):
            octaves = source.uniform(*((-2, 0), (0, 1), (1, 3))[turn % 3])
            magnitude = sp.Rational(round(256 * 2**octaves), 256)
            if symbol.is_integer or symbol in whole or attempt > 20:
                magnitude = sp.Integer(source.randint(1, 7 + attempt // 20))
            sign = 1 if symbol in whole else source.choice((1, -1)) if attempt else (-1) ** turn
            if allows(symbol, sign * magnitude):
                return sign * magnitude
        raise Undecided(f"no test value meets the assumptions on {symbol}")

    def place(symbol: Any, values: dict[Any, Any], wanted: Any, turn: int) -> Any:
        if symbol not in over:
            fits = wanted is not None and allows(symbol, wanted)
            return wanted if fits and (symbol not in whole or wanted in range(9)) else ordinary(symbol, turn)
        low, high = (end.subs(values) for end in over[symbol])
        reach = abs(ordinary(sp.Dummy(), turn)) if wanted is None else abs(wanted)
        if low.is_finite and high.is_finite:
            value = low + (high - low) * (1 if wanted == 1 else reach / (1 + reach))
        else:
            value = low + reach if low.is_finite else high - reach if high.is_finite else reach * (-1) ** turn
        value = sp.ceiling(value) if symbol.is_integer else value
        return value if low <= value <= high and allows(symbol, value) else None

    order = [s for s in symbols if s not in over] + list(over)
    quantified = any(e.free_symbols or e.atoms(sp.core.function.AppliedUndef) for e in expressions)
    for index in range(count + 2 * len(awkward) if quantified else 1):
        values: dict[Any, Any] = {}
        for position, symbol in enumerate(order):
            wanted = sp.S(awkward[(index - count) // 2]) if index >= count else None
            if index >= count and index % 2 and len(order) > 1 and source.random() < 0.5:
                wanted = None
            turn = index if index < 2 or not position else source.randrange(6)
            values[symbol] = place(symbol, values, wanted, turn)
            if values[symbol] is None:
                break
        else:
            yield tuple(values.items()), index < count


def _limit_symbols(total: Any) -> set[Any]:
    return {s for _, *ends in total.limits for end in ends for s in end.free_symbols}


@lru_cache(maxsize=512)  # a wrong version usually keeps one side, and that side is the slow one
def _value(expression: Any, sample: Sample, stand_ins: int) -> Value:
    with ctx.workprec(PRECISION * (1 if expression.has(*INFINITE_PROCESSES) else 8)):
        point = {s: number(v) if v.is_Rational else compiled(v)({}) for s, v in sample}
        try:
            return compiled(expression)({**point, "seed": stand_ins})
        except (ArithmeticError, AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise Unevaluable(f"an operation is not supported ({error!r})") from None


def _entries(left: Value, right: Value) -> list[tuple[Any, Any]]:
    if isinstance(left, np.ndarray) != isinstance(right, np.ndarray):
        shape = np.shape(left) or np.shape(right)
        unit = identity_matrix(max(shape))[: shape[0], : shape[1]]
        left, right = (side if isinstance(side, np.ndarray) else unit * side for side in (left, right))
    if np.shape(left) != np.shape(right):
        raise Refuted(f"the sides have shapes {np.shape(left)} and {np.shape(right)}", {})
    return list(zip(np.ravel(left), np.ravel(right), strict=True))


def _conflict(left: Value, right: Value, relation: str) -> tuple[Any, Any] | None:
    """Two entries that certainly break the relation, if there are any."""
    unresolved = False
    for a, b in _entries(left, right):
        if any(z.real.is_nan() or not (size(z).is_finite() or z.real.is_exact()) for z in (a, b)):
            raise Unevaluable("a side is not a number")
        if not a.overlaps(b) and (relation == "=" or real(a) > real(b)):
            return a, b
        if a.overlaps(b) and a.is_finite():
            scale = acb(1) if a.contains(0) and b.contains(0) else acb(max(size(a), size(b)))
            unresolved |= not a.rad() + b.rad() <= _RESOLUTION * scale.real
    if unresolved:
        raise Unevaluable("the sides are not known closely enough to compare")
    return None


def compare(left: Any, relation: str, right: Any, over: Ranges, seed: int) -> None:
    """Raise ``Refuted`` if the relation fails at a sampled point; ``Undecided`` if it cannot be tried."""
    agreed, ordinary, obstacle = 0, 0, ""
    seen: set[Sample] = set()
    for index, (sample, required) in enumerate(_samples((left, right), over, seed)):
        if sample in seen and not required:
            continue
        seen.add(sample)
        ordinary += required
        try:
            sides = [_value(side, sample, seed + index) for side in (left, right)]
            with ctx.workprec(8 * PRECISION):
                conflict = _conflict(sides[0], sides[1], relation)
        except Undefined:
            continue
        except Unevaluable as reason:
            obstacle = obstacle or required * f"{reason}{_where(sample)}"
            continue
        if conflict:
            a, b = (side.str(25, radius=False) for side in conflict)
            raise Refuted(f"the sides are {a} and {b}{_where(sample)}", dict(sample))
        agreed += 1
    if obstacle or agreed < max(1, ordinary / 4):
        obstacle = obstacle or "a side is undefined at most points"
        raise Undecided(f"the numerical cross-check failed: {obstacle}")


def _where(sample: Sample) -> str:
    return " at " + ", ".join(f"{symbol} = {value}" for symbol, value in sample) if sample else ""
