"""Try a claim at points: to guard against SymPy's errors, and to refute it on rigorous grounds."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, ctx
from sympy.core.function import AppliedUndef

from proofbook.checks._engine import algebra, domain, solver
from proofbook.checks._engine.calculus import PRECISION, NoValue, Undefined, Unevaluable, Value, size
from proofbook.checks._engine.claims import PROCESSES, Claim, scalar_symbols
from proofbook.checks._engine.evaluate import SEED, Point, concrete, evaluate, identity_matrix
from proofbook.checks._engine.functions import real
from proofbook.checks._engine.region import QUICK_BITS, Region, place, roots, rounds_blindly, satisfies, shown
from proofbook.checks.evidence import Refuted, Undecided

_RESOLUTION = 1e-9  # sides that are known less closely than this, relatively, are not said to agree
_MOST_DISPUTES = 4
_SMALL_SIZES = 13
_ADVICE = "; if the claim is not meant there, use given= to leave such points out"


class _Kind(Enum):
    ORDINARY = auto()  # must evaluate
    SPECIAL = auto()  # must evaluate, or SymPy must confirm the claim there afresh
    AWKWARD = auto()  # may be too hard to evaluate


class Trial:
    """One claim, tried at points. ``proved`` is a claim that has passed, and may supply a closed form."""

    def __init__(self, claim: Claim, seed: int, proved: Claim | None = None, wary: bool = False) -> None:
        self.claim = claim
        self.wary = wary  # whether each landmark of a limit must be either tried or ruled out
        self.proved = proved
        self.sides = sp.Tuple(claim.left, claim.right)
        self.region = Region(self.sides, claim.facts, seed)
        integrals = self.sides.atoms(sp.Integral)
        self.costly = bool(integrals)
        self.deep = any(len(t.limits) > 1 or t.function.has(sp.Integral) for t in integrals)
        self.disputes = 0

    def compare(self, helpers: Sequence[Any] = ()) -> None:
        """Return if the claim holds at every sample. The poles of ``helpers`` are sampled too."""
        agreed = 0
        doubt = ""
        seen = set()
        for point, kind in self._samples(helpers):
            values = tuple(value for x, value in point.items() if x is not SEED)
            if self.disputes >= _MOST_DISPUTES or (values in seen and kind is _Kind.AWKWARD):
                continue
            seen.add(values)
            try:
                self.judge(point)
                agreed += 1
            except Undefined:
                continue
            except Unevaluable as reason:
                excused = kind is _Kind.AWKWARD or (kind is _Kind.SPECIAL and self._holds_afresh(point))
                if isinstance(reason, NoValue) or not excused:
                    advice = _ADVICE if shown(point) and isinstance(reason, NoValue) else ""
                    doubt = doubt or f"{reason}{shown(point)}{advice}"
        if doubt:
            raise Undecided(f"the numerical cross-check failed: {doubt}")
        if not agreed:
            raise Undecided("no point was found at which the hypotheses hold and both sides are defined")

    def judge(self, point: Point) -> None:
        """Raise ``Refuted`` if the claim certainly fails at a point, and ``NoValue`` if it seems to."""
        left, right = self._estimates(point)
        if not self._conflict(left, right):
            if self.claim.relation == "<" and np.ravel(left)[0].overlaps(np.ravel(right)[0]):
                with suppress(Unevaluable):
                    evaluate(self._specialised(self.claim.left, point), point, certain=True)
                    if algebra.vanishes(self._specialised(self.claim.left - self.claim.right, point)):
                        raise Refuted(f"the sides are equal{shown(point)}", point)
            return
        for sure_left in self._certain(self.claim.left, left, point):
            if self._conflict(sure_left, right):
                for sure_right in self._certain(self.claim.right, right, point):
                    if conflict := self._conflict(sure_left, sure_right):
                        raise Refuted(f"the sides are {conflict}{shown(point)}", point)
                break
        self.disputes += 1
        backwards = any(_runs_backwards(total, point) for total in self.sides.atoms(sp.Sum, sp.Product))
        cause = "a sum or product runs backwards" if backwards else "neither Arb nor SymPy confirms that"
        raise NoValue(f"the sides seem to be {self._conflict(left, right)}, but {cause}")

    def try_near(self, values: Point | None) -> None:
        """Judge the claim at some values that another method suspects, if they are in the region."""
        if values and (point := self.region.draw(self.region.ordinary, values)):
            with suppress(Unevaluable):
                self.judge(point)

    def hunt(self) -> None:
        """Look hard for a counterexample: where Z3 points, at daring points, and downhill from the best."""
        claim = self.claim
        if not self.sides.has(*PROCESSES, sp.MatrixExpr, sp.MatrixBase):
            facts = claim.facts + domain.no_poles(*self.sides)
            self.try_near(solver.implies(facts, relation(claim), solver.QUICK, patient=False).model)
        slow = self.sides.has(sp.Integral, sp.Limit, sp.oo)
        points = self.region.points(self.region.daring, 0 if self.deep else 24 if slow else 400)
        ranked = sorted(((self._margin(point), point) for point in points), key=lambda pair: pair[0])
        movable = [x for x in self.region.bounds if not x.is_integer]
        for margin, point in ranked[:4] if movable and claim.relation != "=" and not slow else ():
            for _ in range(150):
                scale = abs(self.region.offset(-10, 0))
                moved = {
                    x: point[x] + (abs(point[x]) or 1) * scale * self.region.offset(-3, 0) for x in movable
                }
                moved = {x: sp.Rational(float(value)) for x, value in moved.items() if value.is_real}
                candidate = point | dict(
                    self.region.source.sample(list(moved.items()), (len(moved) + 1) // 2)
                )
                if self.region.holds(candidate) and (lower := self._margin(candidate)) < margin:
                    margin, point = lower, candidate

    def _margin(self, point: Point) -> float:
        """How comfortably the claim holds at a point, from 0 to 1. A point without comfort is judged."""
        with suppress(Unevaluable):
            left, right = (
                evaluate(side, point, bits=0 if self.costly else QUICK_BITS) for side in self.sides
            )
            tied = self.claim.relation == "<" and not real(left) < real(right)
            if (tied or self._conflict(left, right)) and self.disputes < _MOST_DISPUTES:
                self.judge(point)
            if self.claim.relation != "=" and real(left) < real(right):
                return float((real(right - left) / (size(left) + size(right))).mid())
        return 1.0

    def _estimates(self, point: Point) -> list[Value]:
        """Both sides. A pole of either comes first, since nothing is claimed there."""
        values = []
        obstacles = []
        for side in self.sides:
            try:
                values.append(evaluate(side, point))
            except Undefined:
                raise
            except Unevaluable as reason:
                obstacles.append(reason)
        if obstacles:
            raise max(obstacles, key=lambda reason: isinstance(reason, NoValue))
        return values

    def _specialised(self, side: Any, point: Point) -> Any:
        values = {x: value for x, value in point.items() if x is not SEED}
        with suppress(Exception):  # what SymPy cannot do is just no ground
            return side if rounds_blindly(side) else algebra.evaluated(side.subs(values), ())
        return side

    def _certain(self, side: Any, estimate: Value, point: Point) -> Iterator[Value]:
        """Rigorous values of a side: its own, or that of a closed form which the estimate bears out."""

        def forms() -> Iterator[Any]:
            known = self.proved
            if known and known.relation == "=" and known.left == side and satisfies(point, known.facts):
                yield known.right
            yield side
            if side.has(sp.Derivative):
                with suppress(NotImplementedError):
                    yield _concrete(side, point).doit()
            yield self._specialised(side, point)

        for form in forms():
            with suppress(Unevaluable):
                value = evaluate(form, point, certain=True)
                if all(a.overlaps(b) for a, b in self._entries(value, estimate)):
                    yield value
        if side is self.claim.left and self.claim.relation != "=":
            with suppress(Unevaluable):
                yield evaluate(algebra.truncated(side, self.claim.facts), point, certain=True)

    def _holds_afresh(self, point: Point) -> bool:
        with suppress(Unevaluable):
            try:
                return not self._conflict(*(evaluate(self._specialised(e, point), point) for e in self.sides))
            except Undefined:
                return False
        return False

    def _entries(self, left: Value, right: Value) -> list[tuple[Any, Any]]:
        """Matching entries. A scalar matches a 1 x 1 matrix, and zero any matrix."""
        noncommuting = any(not s.is_commutative for s in self.sides.atoms(sp.Symbol))
        shape = np.shape(left) or np.shape(right)
        if shape:
            unit = identity_matrix(max(shape))[: shape[0], : shape[1]]
            left, right = (
                unit * side
                if not np.shape(side) and (noncommuting or side.is_zero())
                else np.atleast_2d(side)
                for side in (left, right)
            )
        if np.shape(left) != np.shape(right):
            message = f"the sides have shapes {np.shape(left)} and {np.shape(right)}"
            if self.sides.has(*PROCESSES):
                raise NoValue(f"{message}; a gradient has the shape of its variable")
            raise Refuted(message, {})
        return list(zip(np.ravel(left), np.ravel(right), strict=True))

    def _conflict(self, left: Value, right: Value) -> str:
        """Two entries that break the relation, in words, if there are any."""
        unresolved = False
        with ctx.workprec(8 * PRECISION):
            for a, b in self._entries(left, right):
                if any(z.real.is_nan() or not (size(z).is_finite() or z.real.is_exact()) for z in (a, b)):
                    raise Unevaluable("a side is not a number")
                if self.claim.relation != "=" and not (a.imag.contains(0) and b.imag.contains(0)):
                    raise NoValue("a side is not real")
                if not a.overlaps(b) and (self.claim.relation == "=" or real(a) > real(b)):
                    return _contrasted(a, b)
                if a.overlaps(b) and a.is_finite():
                    scale = acb(1) if a.contains(0) and b.contains(0) else acb(max(size(a), size(b)))
                    unresolved |= not a.rad() + b.rad() <= _RESOLUTION * scale.real
        if unresolved:
            raise Unevaluable("the sides are not known closely enough to compare")
        return ""

    def _samples(self, helpers: Sequence[Any]) -> Iterator[tuple[Point, _Kind]]:
        region = self.region
        abstract = self.sides.free_symbols or self.sides.atoms(AppliedUndef)
        count = 1 if not abstract else 4 if self.deep else 6 if self.costly else 12
        yield from ((point, _Kind.ORDINARY) for point in region.points(region.ordinary, count))
        if not region.bounds:
            return
        yield from ((point, _Kind.AWKWARD) for point in self._awkward() if point)
        marks = domain.landmarks(sp.Tuple(*self.sides, *helpers))
        marks += [g for e in helpers for node in sp.preorder_traversal(e) for g in domain.divisors(node)]
        for mark in dict.fromkeys(marks):
            yield from self._zeros(mark)
        for values in self._suspects():
            if point := region.draw(region.ordinary, values):
                yield point, _Kind.SPECIAL

    def _awkward(self) -> Iterator[Point | None]:
        """Zero, ties, ends, extremes, complex values, every small size, and the numbers in the claim."""
        region = self.region
        written = sorted({abs(c) for c in self.sides.atoms(sp.Rational)}, reverse=True)
        wanted = [0, 1, -1] if self.deep else [0, 1, -1, sp.Rational(1, 64), 29, -29, 1 + sp.I / 2]
        if not self.costly:
            wanted += [2, 1000, -1000, *(k * c for c in written[:3] for k in (1, -1, 2, -2))]
        elif not self.deep:  # a large number in the claim may set the scale on which something happens
            scales = {max(c.p, c.q) for c in written if 8 < max(c.p, c.q) < 10**6}
            wanted += [k * c for c in sorted(scales)[-2:] for k in (2, -2, 8)]
        for value in map(sp.sympify, wanted):
            for share in (1, 0.5) if len(region.bounds) > 1 else (1,):

                def choose(
                    x: Any, low: Any, high: Any, _: Point, value: Any = value, share: float = share
                ) -> Any:
                    if region.source.random() > share or not (value.is_real or x.is_real is None):
                        return region.ordinary(x, low, high, {})
                    if not value.is_real or (abs(value) > 1 and low <= value <= high):
                        return value
                    return high if value == 1 and high.is_finite else place(low, high, value)

                yield region.draw(choose)
        sizes = {*range(_SMALL_SIZES), *(c + k for c in written if c.is_Integer for k in (-1, 0, 1, c))}
        for n in () if self.costly else sorted(sizes):
            for x in (x for x, largest in region.largest.items() if n <= largest):
                yield region.draw(region.ordinary, {x: sp.Integer(n)})

    def _zeros(self, mark: Any) -> Iterator[tuple[Point, _Kind]]:
        """Points at which a landmark is zero, and beside them."""
        region = self.region
        facts = self.claim.facts
        if not mark.free_symbols <= set(region.bounds):
            return
        answer = solver.implies(facts, sp.Ne(mark, 0), solver.QUICK, patient=False)
        for x in () if answer.proved else scalar_symbols(mark):
            found = False
            for root in roots(mark, x):
                for base in region.points(region.ordinary, 8 if root.free_symbols else 1):
                    fixed = {s: base[s] for s in root.free_symbols} | {x: root.xreplace(base)}
                    if fixed[x].is_finite and (point := region.draw(region.ordinary, fixed)):
                        found = True
                        yield point, _Kind.SPECIAL
                        for step in (1, -1) if point[x].is_real and not self.deep else ():
                            if beside := region.draw(region.ordinary, fixed | {x: point[x] + step}):
                                yield beside, _Kind.AWKWARD
                        break
            if found:
                return
        if answer.model and (point := region.draw(region.ordinary, answer.model)):
            yield point, _Kind.SPECIAL
        # An abstract function is mostly a mere coefficient, and is suspected only under a limit.
        may_jump = self.sides.has(sp.Limit, *(() if mark.has(AppliedUndef) else (sp.Derivative, sp.oo)))
        unsure = self.wary and self.sides.has(sp.Limit)
        if not answer.proved and may_jump and (unsure or self._changes_sign(mark)):
            raise Undecided(
                f"SymPy answers for generic values, and no point with {mark} = 0 could be tried; "
                f"add Ne({mark}, 0) to given="
            )

    def _changes_sign(self, mark: Any) -> bool:
        """Whether a landmark takes both signs as real symbols vary."""
        signs = set()
        continuous = not any(x.is_integer for x in mark.free_symbols)
        for point in self.region.points(self.region.daring, 40 if continuous else 0):
            with suppress(Unevaluable):
                value = real(evaluate(mark, point, bits=QUICK_BITS))
                signs.add(int(value > 0) - int(value < 0))
        return signs >= {-1, 1}

    def _suspects(self) -> Iterator[Point]:
        """Values at which, Z3 says, the facts hold, or an integrand has a pole inside its range."""
        facts = self.claim.facts
        questions = [(facts, sp.false)] if facts else []
        for integral in self.sides.atoms(sp.Integral) if self.sides.free_symbols else ():
            for node, local in domain.parts(integral):
                moving = [g for g in domain.divisors(node) if g.atoms(sp.Dummy) and len(g.free_symbols) > 1]
                questions += [((*facts, *local), sp.Ne(g, 0)) for g in moving]
        for known, goal in dict.fromkeys(questions):
            if model := solver.implies(known, goal, solver.QUICK, patient=False).model:
                yield model


def relation(claim: Claim) -> Any:
    """A claim between scalars as an unevaluated SymPy relation."""
    kind = {"=": sp.Eq, "<=": sp.Le, "<": sp.Lt}[claim.relation]
    return kind(claim.left, claim.right, evaluate=False)


def _contrasted(a: Any, b: Any) -> str:
    """Two numbers, with enough digits to tell them apart."""
    if not (a.is_finite() and b.is_finite()):
        return " and ".join(z.str(8, radius=False) if z.is_finite() else "infinite" for z in (a, b))
    for digits in (8, 20, 70):
        texts = [
            re.sub(r"(\.\d*[1-9])0+(?!\d)|\.0+(?!\d)", r"\1", z.str(digits, radius=False)) for z in (a, b)
        ]
        if texts[0] != texts[1]:
            break
    return " and ".join(texts)


def _concrete(e: Any, point: Point) -> Any:
    return e.replace(lambda node: isinstance(node, AppliedUndef), lambda call: concrete(call, point[SEED]))


def _runs_backwards(total: Any, point: Point) -> bool:
    return any((high - low + 1).xreplace(point).is_negative for _, low, high in total.limits)
