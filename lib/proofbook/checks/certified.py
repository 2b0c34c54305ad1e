"""The certified method: a sign on a whole range, by ball arithmetic and subdivision."""

from collections import deque
from collections.abc import Callable
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from proofbook.checks._engine.watch import UNREAD, Rules
from proofbook.checks.evidence import Evidence, Refuted, Undecided, Wrongs, check

_MOST_BALLS = 4000
_MOST_BRANCHES = 64
_PROBES = 16  # points spread over the range, against which the accepted balls are held
_OPPOSITES = {"Lt": "GtE", "GtE": "Lt", "Gt": "LtE", "LtE": "Gt", "Eq": "NotEq", "NotEq": "Eq"}
_ORDERING = {"sorted", "sort", "minimum", "maximum", "clip", "min", "max", "sign", "heaviside"}


def certify(
    claim: str,
    says: str,
    gap: Callable[[Any], Any],
    *,
    over: tuple[Any, Any],
    wrong: Wrongs,
    covers: str = "step",
) -> Evidence:
    """Check that a function which SymPy cannot express is nonnegative on the closed range ``over``.

    ``gap(ball)`` takes a ``flint.arb`` and must return one whose lower end is at most the function's
    least value on that ball, and which holds the function's value when the ball is a point. The range is
    bisected until every ball is nonnegative. Its ends are exact numbers, such as fractions or ``sympy.pi``.

    In ``gap`` and your own helpers, ``min`` and ``max`` enclose, and a comparison that a ball leaves open
    is followed both ways. Turning a ball into a float, as ``math.sin`` does, is refused.
    """
    return check(claim, "certified", covers, says, wrong, _bisect, over=over, gap=gap)


class _Balls(Rules):
    """Arb answers False to a comparison that it cannot settle. Here both answers are tried in turn."""

    def values(self, gap: Callable[[Any], Any], low: Fraction, high: Fraction) -> list[Any]:
        """What ``gap`` gives on a range, along each path through its code."""
        first, last = (arb(fmpq(end.numerator, end.denominator)) for end in (low, high))
        self.untried: list[list[bool]] = [[]]
        values = []
        while self.untried:
            self.path = self.untried.pop()
            self.taken = 0
            values.append(self.call(gap, first.union(last)))
            if not isinstance(values[-1], arb):
                raise TypeError(f"gap must return a flint.arb, not {type(values[-1]).__name__}")
            if len(values) > _MOST_BRANCHES:
                return [arb("nan")]
        return values

    def relate(self, relation: str, left: Any, right: Any) -> Any:
        answer = super().relate(relation, left, right)
        if answer is not False or relation not in _OPPOSITES or arb not in (type(left), type(right)):
            return answer
        if super().relate(_OPPOSITES[relation], left, right):
            return False
        if self.taken == len(self.path):
            if self.taken > _MOST_BRANCHES:
                raise Undecided("gap keeps comparing balls that overlap")
            self.untried.append([*self.path, True])
            self.path.append(False)
        self.taken += 1
        return self.path[self.taken - 1]

    def library(self, function: Any, *arguments: Any, **options: Any) -> Any:
        name = getattr(function, "__name__", "")
        if (function is min or function is max) and not options:
            items = list(arguments[0] if len(arguments) == 1 else arguments)
            enclosing = arb in map(type, items)
            return reduce(getattr(arb, name), map(arb, items)) if enclosing else function(items)
        result = function(*arguments, **options)
        if name in _ORDERING or (isinstance(result, float | int | complex) and not isinstance(result, bool)):
            items = [x for each in arguments for x in (each if isinstance(each, list | tuple) else [each])]
            if function is not len and any(type(item) is arb and not item.is_exact() for item in items):
                raise ValueError(
                    f"{name} treats a ball as a point; use a ball's own methods, as in ball.sin()"
                )
        return result


def _bracket(end: Any) -> tuple[Fraction, Fraction]:
    """Two fractions with an end of the range between them."""
    number = sp.sympify(str(end), rational=True) if isinstance(end, str | float | np.floating) else sp.S(end)
    if not (isinstance(number, sp.Expr) and number.is_number and number.is_real):
        raise ValueError(f"the ends of a range must be finite real numbers, not {end!r}")
    if number.is_Number:
        return Fraction(str(number)), Fraction(str(number))
    middle = Fraction(str(number.evalf(30, strict=True)))
    return middle - abs(middle) / 10**25, middle + abs(middle) / 10**25


def _bisect(over: Any, gap: Callable[[Any], Any]) -> dict[str, str]:
    ends: Any = (over.start, over.end) if isinstance(over, sp.Interval) else over
    if np.shape(ends) != (2,):
        raise ValueError(f"over must be a pair of numbers, such as (0, 1), not {over!r}")
    (outer_low, first), (last, outer_high) = map(_bracket, ends)
    if first > last:
        raise ValueError(f"the range ({ends[0]}, {ends[1]}) is empty")
    rules = _Balls()

    @cache
    def at(point: Fraction) -> Any:
        point = min(max(point, first), last)
        value = reduce(arb.union, rules.values(gap, point, point))
        if value < 0:
            raise Refuted(f"the gap is negative at {point}", point)
        return value

    # Steps of about the golden ratio keep the probes away from the points of bisection.
    probes = [first + (last - first) * Fraction(step * 144 % 233, 233) for step in range(1, _PROBES + 1)]
    rules.values(gap, outer_low, outer_high)  # code that cannot take a ball is refused before it refutes
    for point in (first, last, *probes):
        at(point)
    pending = deque([(outer_low, outer_high)])
    for _ in range(_MOST_BALLS):
        low, high = pending.popleft()
        values = rules.values(gap, low, high)
        if all(value >= 0 for value in values):
            for point in (low, high, *(probe for probe in probes if low < probe < high)):
                if at(point).is_nan() or all(at(point) < value for value in map(arb.lower, values)):
                    raise Undecided(
                        f"gap is no enclosure: on a ball around {point} it misses the value there"
                    )
        else:
            middle = (low + high) / 2
            at(middle)
            pending += [(low, middle), (middle, high)]
        if not pending:
            detail = f"ball arithmetic on [{ends[0]}, {ends[1]}]"
            return {"detail": f"{detail}; {UNREAD}" if rules.unread else detail}
    raise Undecided(f"{_MOST_BALLS} balls did not settle the sign near {float(low):.6g}")
