"""The set of points that some facts allow: its bounds in each symbol, and points drawn from it."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import sympy as sp

from proofbook.checks._engine.calculus import Undefined, Unevaluable
from proofbook.checks._engine.claims import ORDERS, Facts, count_symbols, scalar_symbols, size_symbols
from proofbook.checks._engine.evaluate import SEED, Point, allows, evaluate

LOWER, UPPER = -1, 1
QUICK_BITS = 192
_LARGEST_MATRIX = 6
_MOST_TERMS = 2000
_TRIES = 30

Chooser = Callable[[Any, Any, Any, Point], Any]  # a symbol's value, from its ends and the values so far


class Bound(NamedTuple):
    """A fact solved for a symbol. ``side`` is 0 for an equation or its denial."""

    side: int
    end: Any
    fact: Any


@cache
def bound(fact: Any, x: Any) -> Bound | None:
    """Solve a fact for ``x``, if it is linear in ``x`` with a slope of known sign."""
    if not isinstance(fact, sp.Rel) or x not in fact.free_symbols:
        return None
    ordered = isinstance(fact, ORDERS)
    gap = fact.gts - fact.lts if ordered else fact.lhs - fact.rhs
    if not gap.is_polynomial(x):
        return None
    slope = gap.diff(x)
    if slope.has(x) or not (slope.is_positive or slope.is_negative):
        return None
    return Bound((LOWER if slope.is_positive else UPPER) if ordered else 0, -gap.subs(x, 0) / slope, fact)


def assumed(x: Any) -> Facts:
    """What a symbol's assumptions say of its sign, as facts."""
    if x.is_integer and x.is_positive:
        return (sp.Ge(x, 1, evaluate=False),)
    signs = {
        "positive": sp.Gt,
        "negative": sp.Lt,
        "nonnegative": sp.Ge,
        "nonpositive": sp.Le,
        "nonzero": sp.Ne,
    }
    return tuple(kind(x, 0, evaluate=False) for sign, kind in signs.items() if getattr(x, f"is_{sign}"))[:1]


def bounds(x: Any, facts: Facts) -> list[Bound]:
    """Every bound that the assumptions or the facts put on ``x``."""
    return [found for fact in (*assumed(x), *facts) if (found := bound(fact, x))]


def substituted(condition: Any, x: Any, value: Any) -> Any:
    """A condition at ``x = value``, left for the solver to decide. It is false at a pole."""
    if isinstance(condition, sp.Rel):
        sides = sp.Tuple(*condition.args).xreplace({x: value})
        unreal = sides.has(sp.nan, sp.zoo) or any(side.is_extended_real is False for side in sides)
        return sp.false if unreal else condition.func(*sides, evaluate=not sides.free_symbols)
    return (
        condition.func(*(substituted(part, x, value) for part in condition.args))
        if condition.args
        else condition
    )


def layout(symbols: Sequence[Any], facts: Facts) -> dict[Any, list[Bound]]:
    """The symbols in an order, each with the bounds that hold only earlier ones."""
    if not symbols:
        return {}

    def fit_to_be_last(x: Any) -> tuple[bool, int, int, int]:
        mentions = [fact for fact in facts if x in fact.free_symbols]
        sides = [found.side for fact in mentions if (found := bound(fact, x))]
        alone = min(sum(x in fact.args for fact in mentions), 2)
        first = facts.index(mentions[0]) if mentions else -1
        return len(sides) == len(mentions), len(set(sides)) - len(sides), alone, first

    last = max(reversed(symbols), key=fit_to_be_last)
    rest = tuple(fact for fact in facts if last not in fact.free_symbols)
    return {**layout([x for x in symbols if x != last], rest), last: bounds(last, facts)}


@cache
def roots(e: Any, x: Any) -> list[Any]:
    """Some values of ``x`` at which ``e`` is zero: those that SymPy finds without a long search."""
    with suppress(NotImplementedError, ValueError, TypeError, sp.PolynomialError):
        numerator = sp.together(e).as_numer_denom()[0]
        if numerator.is_polynomial(x):
            return list(sp.roots(numerator, x, cubics=False, quartics=False))
        plain = all(max(abs(c.p), c.q) < 200 for f in e.atoms(sp.exp) for c in f.atoms(sp.Rational))
        if plain and e.count(x) <= 2 and sp.count_ops(e) <= 16 and not e.has(sp.Piecewise, sp.Max, sp.Min):
            found = sp.solve(e, x, check=False, simplify=False)
            return [root for root in found if not root.has(sp.LambertW, sp.Piecewise)]
    return []


def place(low: Any, high: Any, offset: Any) -> Any:
    """The point of a range at some distance from an end. A negative offset counts from the upper end."""
    if low.is_finite and high.is_finite:
        return (high if offset < 0 else low) + (high - low) * offset / (1 + abs(offset))
    return low + abs(offset) if low.is_finite else high - abs(offset) if high.is_finite else offset


class Region:
    """Where some expressions are to be compared."""

    def __init__(self, expressions: Sequence[Any], facts: Facts, seed: int) -> None:
        self.facts = facts
        self.source = random.Random(seed)
        self.bounds = layout(scalar_symbols(*expressions, *facts), facts)
        depth = max(map(_depth_of_sums, expressions))
        counts = count_symbols(expressions) & set(self.bounds)
        self.largest = {n: round(_MOST_TERMS ** (1 / depth)) for n in counts}
        self.largest |= dict.fromkeys(size_symbols(expressions), _LARGEST_MATRIX)

    def offset(self, least: float, most: float) -> Any:
        """A short rational of either sign, whose size lies between two powers of 2."""
        octave = self.source.uniform(least, most)
        scale = sp.Integer(2) ** (6 - round(octave))
        return self.source.choice((1, -1)) * round(2**octave * float(scale)) / scale

    def ordinary(self, x: Any, low: Any, high: Any, _: Point) -> Any:
        """A moderate value."""
        return place(low, high, self.offset(-2, 3))

    def daring(self, x: Any, low: Any, high: Any, earlier: Point) -> Any:
        """A value of the kinds at which bounds are tight: an end, a tie, a simple number, an extreme."""
        simple = [low, high, place(low, high, sp.S.One), sp.S.Zero, sp.S.One, *earlier.values()]
        value = self.source.choice(simple)
        luck = self.source.random()
        if luck < 0.45 and value.is_finite and value.is_real and low <= value <= high:
            return value + (self.offset(-10, -2) if luck < 0.15 else 0)
        return place(low, high, self.offset(-3, 3) if luck < 0.75 else self.offset(-14, 14))

    def draw(self, choose: Chooser, fixed: Mapping[Any, Any] = {}, alike: int = 0) -> Point | None:
        """A point of the region with some values fixed, if a few tries find one."""
        for attempt in range(_TRIES):
            values: Point = {}
            for x in self.bounds:
                patient = attempt < _TRIES // 2
                values[x] = (
                    fixed[x] if x in fixed else self._value(x, values, choose if patient else self.daring)
                )
                if values[x] is None or not allows(x, values[x]):
                    if x in fixed:
                        return None
                    break
            else:
                point = {**values, SEED: 8 * self.source.randrange(2**20) + alike}
                if satisfies(point, self.facts):
                    return point
        return None

    def holds(self, point: Point) -> bool:
        """Whether a point is in the region."""
        return all(allows(x, point[x]) for x in self.bounds) and satisfies(point, self.facts)

    def points(self, choose: Chooser, count: int) -> Iterator[Point]:
        """Up to ``count`` points, fewer if they are hard to find."""
        misses = 0
        for index in range(count):
            if point := self.draw(choose, alike=index % 4 if choose == self.daring else 0):
                yield point
            elif (misses := misses + 1) > 2 + index // 2:
                return

    def _value(self, x: Any, earlier: Point, choose: Chooser) -> Any:
        for fact in self.facts:
            if isinstance(fact, sp.Eq) and fact.free_symbols - earlier.keys() == {x}:
                solutions = [root.xreplace(earlier) for root in roots(fact.lhs - fact.rhs, x)]
                if solutions:
                    return self.source.choice(solutions)
        ends = [(found.side, found.end.xreplace(earlier)) for found in self.bounds[x]]
        low = max((end for side, end in ends if side == LOWER and end.is_comparable), default=-sp.oo)
        high = min((end for side, end in ends if side == UPPER and end.is_comparable), default=sp.oo)
        if not (x.is_integer or x in self.largest):
            return choose(x, low, high, earlier)
        value = choose(x, sp.ceiling(low), sp.floor(high), earlier)
        value = sp.floor(value + (sp.S.Half if high.is_finite else 0))
        excessive = x in self.largest and not abs(value) <= self.largest[x] + (
            abs(low) if low.is_finite else 0
        )
        return sp.floor(place(sp.ceiling(low), sp.oo, self.offset(-2, 2))) if excessive else value


def _depth_of_sums(e: Any) -> int:
    own = len(e.limits) if isinstance(e, sp.Sum | sp.Product) else 0
    return own + max(map(_depth_of_sums, e.args), default=0)


def rounds_blindly(e: Any) -> bool:
    """Whether SymPy may round a part by its digits alone. It takes floor(erf(1000)) to be 1."""
    rounding = (sp.floor, sp.ceiling, sp.frac, sp.Mod)
    inner = (f for node in e.atoms(*rounding) for f in node.atoms(sp.Function, sp.Pow))
    return any(not (isinstance(f, (*rounding, sp.Abs)) or (f.is_Pow and f.exp.is_Integer)) for f in inner)


def satisfies(point: Point, facts: Facts) -> bool:
    """Whether the facts certainly hold at a point. A tie is left to exact arithmetic."""
    for fact in facts:
        try:
            holds = evaluate(fact, point, certain=True, bits=QUICK_BITS)
        except Undefined:
            return False
        except Unevaluable:
            holds = False
            with suppress(TypeError):  # SymPy refuses to order what is not real
                holds = not rounds_blindly(fact) and fact.xreplace(point).doit() is sp.true
        if not holds:
            return False
    return True


def shown(point: Point) -> str:
    """A point as the end of a sentence."""
    values = [f"{x} = {v if len(str(v)) < 30 else sp.N(v, 12)}" for x, v in point.items() if x is not SEED]
    return " at " + ", ".join(values) if values else ""
