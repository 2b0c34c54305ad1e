"""The sign of an expression on a box, by enclosures, Taylor forms and subdivision."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import floor
from typing import Any

import sympy as sp
from flint import arb, ctx

from proofbook.checks._engine.algebra import vanishes
from proofbook.checks._engine.claims import Facts, Ranges, scalar_symbols
from proofbook.checks._engine.evaluate import allows
from proofbook.checks._engine.intervals import Interval, NoEnclosure, Unsupported, add, enclose, multiply
from proofbook.checks._engine.region import LOWER, UPPER, layout
from proofbook.checks._engine.solver import follows, positive
from proofbook.checks.evidence import Undecided

_PRECISION = 512
_DEEPEST = 400
_HIGHEST_CONTACT = 16


class Suspect(Undecided):
    """The gap is negative at ``values``, which may lie outside the claim's region."""

    values: dict[Any, Any]


def certify_sign(gap: Any, facts: Facts, strict: bool, most_boxes: int) -> None:
    """Return if the gap is nonnegative, or positive, on a box around the region; else raise ``Undecided``."""
    box, places = _box(gap, facts)
    gap = gap.xreplace(places)
    for x in [x for x in box if gap.has(sp.sqrt(x), 1 / sp.sqrt(x)) and box[x][0] == 0 and not x.is_integer]:
        root = sp.Dummy(nonnegative=True)  # a square root has no Taylor form at zero
        places = {s: place.subs(x, root**2) for s, place in places.items()}
        gap = gap.subs(x, root**2)
        box[root] = (sp.S.Zero, sp.sqrt(box.pop(x)[1]))
    numerator, denominator = sp.together(gap).as_numer_denom()
    sides = [g for x, (low, high) in box.items() for g in (x - low, high - x) if g.is_finite]
    inside = tuple(positive(side, strict=False) for side in sides)
    if denominator.free_symbols and follows(inside, positive(denominator, strict=False)):
        gap = numerator
    pending = deque([(gap, {x: ends for x, ends in box.items() if gap.has(x)}, 0)])
    with ctx.workprec(_PRECISION):
        try:
            for _ in range(most_boxes):
                piece, part, depth = pending.popleft()
                piece = _unfolded(piece, part)
                if not _settled(piece, part, strict):
                    if witness := _witness(piece, part):
                        suspect = Suspect("ball arithmetic found a negative gap, but not inside the region")
                        found = {x: place.xreplace(witness) for x, place in places.items()}
                        suspect.values = {x: value for x, value in found.items() if value.is_number}
                        raise suspect
                    if depth > _DEEPEST or all(low == high for low, high in part.values()):
                        break
                    pending += [(piece, half, depth + 1) for half in _halves(part, depth)]
                if not pending:
                    return
        except Unsupported as reason:
            raise Undecided(str(reason)) from None
    corner = {x: low for x, (low, _) in part.items()}
    near = ", ".join(
        f"{x} = {sp.N(place.xreplace(corner), 6)}" for x, place in places.items() if place.has(*corner)
    )
    raise Undecided(f"ball arithmetic could not settle the sign near {near or 'zero'}")


def _box(gap: Any, facts: Facts) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """A box with numerical ends that maps onto the region or more, and each symbol in its coordinates."""
    box = {}
    places: dict[Any, Any] = {}
    for x, bounds in layout(scalar_symbols(gap, *facts), facts).items():
        lows, highs = ([b.end.xreplace(places) for b in bounds if b.side == side] for side in (LOWER, UPPER))
        low = max(lows, default=-sp.oo) if all(end.is_number for end in lows) else lows[-1]
        high = min(highs, default=sp.oo) if all(end.is_number for end in highs) else highs[-1]
        if low.is_number and high.is_number:
            places[x] = x
            box[x] = (sp.ceiling(low), sp.floor(high)) if x.is_integer else (low, high)
        else:
            t = sp.Dummy(real=True)
            places[x] = low + t if high == sp.oo else high - t if low == -sp.oo else low + (high - low) * t
            box[t] = (sp.S.Zero, sp.oo if high == sp.oo or low == -sp.oo else sp.S.One)
    return box, places


def _intervals(box: Ranges) -> dict[Any, Interval]:
    return {x: Interval(enclose(low, {}).low, enclose(high, {}).high) for x, (low, high) in box.items()}


@cache
def _derivative(e: Any, x: Any, order: int) -> Any:
    return _derivative(e, x, order - 1).diff(x) if order else e


@cache
def _vanishes_at(e: Any, x: Any, end: Any) -> bool:
    """Whether ``e`` is exactly zero at ``x = end``, whatever its other variables. Arb screens the answer."""
    others = {s: (sp.Rational(5 + i, 13),) * 2 for i, s in enumerate(sorted(e.free_symbols, key=str))}
    with suppress(NoEnclosure):
        low, high = enclose(e, _intervals(others | {x: (end, end)}))
        if low > 0 or high < 0:
            return False
    return vanishes(e.subs(x, end))


def _settled(gap: Any, box: Ranges, strict: bool = False) -> bool:
    """Whether the plain enclosure, or a Taylor form from one face of the box, is nonnegative."""
    if gap.has(sp.Piecewise):
        node = min(gap.atoms(sp.Piecewise), key=sp.default_sort_key)
        pieces = (_unfolded(gap.xreplace({node: case}), box) for case in _cases(node, box))
        return all(_settled(piece, box, strict) for piece in pieces)
    intervals = _intervals(box)
    try:
        least = enclose(gap, intervals).low
        if least > 0 or (least == 0 and not strict):
            return True
        enclose(gap, intervals, smooth=True)
    except NoEnclosure:
        return False
    for x, (low, high) in box.items():
        for end, sign in ((low, 1), (high, -1)):
            with suppress(NoEnclosure):
                if end.is_finite and _taylor_form(gap, box, x, end, sign, strict):
                    return True
    return False


def _taylor_form(gap: Any, box: Ranges, x: Any, end: Any, sign: int, strict: bool) -> bool:
    """Expand in the distance from a face. Terms that vanish there exactly are divided out."""
    orders = range(_HIGHEST_CONTACT)
    contact = next((k for k in orders if not _vanishes_at(_derivative(gap, x, k), x, end)), 0)
    if strict and _vanishes_at(gap, x, end):
        return False
    if box[x][0] == box[x][1]:
        return _vanishes_at(gap, x, end)
    whole, face = _intervals(box), _intervals({**box, x: (end, end)})
    distance = Interval(arb(0), (whole[x].high - whole[x].low).upper() if _bounded(box[x]) else arb("inf"))

    def coefficient(order: int, where: dict[Any, Interval]) -> Interval:
        factor = enclose(sp.Integer(sign) ** order / sp.factorial(order), {})
        return multiply(factor, enclose(_derivative(gap, x, order), where))

    for top in range(max(contact, 1), contact + (4 if _bounded(box[x]) else 7)):
        form = coefficient(top, whole)
        for order in reversed(range(contact, top)):
            form = add(coefficient(order, face), multiply(distance, form))
        if form.low > 0 or (form.low == 0 and not strict):
            return True
    return False


def _bounded(ends: tuple[Any, Any]) -> bool:
    return bool(ends[0].is_finite and ends[1].is_finite)


def _unfolded(gap: Any, box: Ranges) -> Any:
    """Replace each absolute value, maximum, minimum or case whose branch is the same on the whole box."""

    def branch(node: Any) -> Any:
        if isinstance(node, sp.Piecewise):
            first, *others = _cases(node, box)
            return node if others else first
        options = [node.args[0], -node.args[0]] if isinstance(node, sp.Abs) else list(node.args)
        sign = -1 if isinstance(node, sp.Min) else 1
        for a, b in combinations(options, 2):
            for kept, dropped in ((a, b), (b, a)):
                if dropped in options and kept in options and _settled(sign * (kept - dropped), box):
                    options.remove(dropped)
        return options[0] if len(options) == 1 else node

    return gap.replace(lambda node: isinstance(node, sp.Abs | sp.Max | sp.Min | sp.Piecewise), branch)


def _cases(node: Any, box: Ranges) -> Iterator[Any]:
    """Each piece that may apply somewhere on the box."""
    for piece, condition in node.args:
        low = high = int(condition is sp.true)
        if isinstance(condition, sp.Lt | sp.Le | sp.Gt | sp.Ge):
            with suppress(NoEnclosure):
                low, high = enclose(condition.gts - condition.lts, _intervals(box))
        if not high < 0:
            yield piece
        if low > 0:
            return
    raise Unsupported("a piecewise expression needs a last case whose condition is True")


def _witness(gap: Any, box: Ranges) -> dict[Any, Any] | None:
    for point in ({x: ends[side] for x, ends in box.items()} for side in (0, 1)):
        point = {x: value if value.is_finite else _cut(box[x][0], box[x][1], 0) for x, value in point.items()}
        spot = {x: (value, value) for x, value in point.items()}
        piece = _unfolded(gap, spot) if gap.has(sp.Piecewise) else gap
        with suppress(NoEnclosure):
            negative = not piece.has(sp.Piecewise) and enclose(piece, _intervals(spot)).high < 0
            if negative and all(allows(x, value) for x, value in point.items()):
                return point
    return None


def _halves(box: Ranges, depth: int) -> Iterator[dict[Any, tuple[Any, Any]]]:
    open_sides = [x for x, (low, high) in box.items() if low != high]
    turn, position = divmod(depth, len(open_sides))
    x = open_sides[position]
    low, high = box[x]
    cut = _cut(low, high, turn)
    before, after = (sp.floor(cut), sp.floor(cut) + 1) if x.is_integer else (cut, cut)
    yield {**box, x: (low, before)}
    yield {**box, x: (after, high)}


def _cut(low: Any, high: Any, turn: int) -> Any:
    """Where to split. Sides tend to touch at simple numbers, so every other cut is the simplest in range."""
    if not _bounded((low, high)):
        return 2 * abs(low) + 1 if low.is_finite else -2 * abs(high) - 1 if high.is_finite else sp.S.Zero
    a, b = (Fraction(str(end if end.is_Rational else sp.Rational(end.evalf(160)))) for end in (low, high))
    margin = (b - a) / (10**9 if turn % 2 == 0 else 3)
    if turn % 2 == 0 and 0 < (b - a) * 10**4 < 1:
        for inverse, forward in _SIMPLE_IRRATIONALS:
            ends = [inverse(sp.Rational(end)).evalf(160) for end in (a + margin, b - margin)]
            if all(end.is_real and end.is_finite for end in ends):
                simple = _simplest(*sorted(Fraction(str(sp.Rational(end))) for end in ends))
                if simple.denominator <= 16 and low < (place := forward(sp.Rational(simple))) < high:
                    return place
    return sp.Rational(_simplest(a + margin, b - margin))


_SIMPLE_IRRATIONALS: list[tuple[Callable[[Any], Any], Callable[[Any], Any]]] = [
    (lambda x: x / sp.pi, lambda q: q * sp.pi),
    (lambda x: x * abs(x), lambda q: sp.sign(q) * sp.sqrt(abs(q))),
    (sp.log, sp.exp),
    (lambda x: sp.exp(sp.Min(x, 9)), sp.log),
]


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator in a closed range."""
    if low <= 0 <= high:
        return Fraction(0)
    if high < 0:
        return -_simplest(-high, -low)
    whole = floor(low)
    if whole == low or whole + 1 <= high:
        return Fraction(whole + (whole != low))
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))
