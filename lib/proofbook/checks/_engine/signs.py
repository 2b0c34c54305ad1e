"""Show that a gap is nonnegative, as one would by hand: cases, factors, logarithms, monotonicity.

Z3 closes each branch. Sampled signs only steer the search, and never count as grounds.
Throughout, the gap is real and defined wherever the facts hold.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import sympy as sp

from proofbook.checks._engine import algebra, boxes, domain
from proofbook.checks._engine.calculus import Unevaluable
from proofbook.checks._engine.claims import BINDERS, ORDERS, Claim, Facts, scalar_symbols
from proofbook.checks._engine.crosscheck import Trial
from proofbook.checks._engine.evaluate import SEED, Point, evaluate
from proofbook.checks._engine.functions import real
from proofbook.checks._engine.region import (
    LOWER,
    QUICK_BITS,
    UPPER,
    Bound,
    Region,
    assumed,
    bound,
    roots,
    substituted,
)
from proofbook.checks._engine.solver import BRIEF, QUICK, follows, positive
from proofbook.checks.evidence import CheckFailed, Undecided

Case = tuple[Any, Facts]
_MOST_GOALS = 300
_LONGEST = 400  # operations in a gap
_FEW_BOXES = 40
_SIMPLEST_CUT = 5  # operations; to cut at a longer value counts as a step
_FIRST_VALUES = 4  # of an integer, which are tried one by one if the rest behave better
_MULTIPLICATIVE = (sp.exp, sp.Pow, sp.factorial, sp.cosh, sp.sinh)


class Search:
    """One search, which remembers what it has shown and stops after a fixed number of goals."""

    def __init__(self) -> None:
        self.shown: set[Any] = set()
        self.tried: dict[Any, int] = {}
        self.used_balls = False

    def holds(self, facts: Any, goal: Any, depth: int = 3) -> bool:
        """Whether a condition on real terms follows from the facts."""
        facts = tuple(facts)
        if follows(facts, goal):
            return True
        if isinstance(goal, sp.And | sp.Or):
            return (all if isinstance(goal, sp.And) else any)(self.holds(facts, g, depth) for g in goal.args)
        if not isinstance(goal, sp.Rel):
            return False
        gap = goal.gts - goal.lts if isinstance(goal, ORDERS) else goal.lhs - goal.rhs
        if not _all_follow(facts, domain.defined_if(gap)):
            return False
        strict = isinstance(goal, sp.Lt | sp.Gt | sp.Ne)
        gaps = [gap] if isinstance(goal, ORDERS) else [gap, -gap]
        outcomes = (any(self.shows(g, facts, strict, d) for d in range(depth + 1)) for g in gaps)
        return all(outcomes) if isinstance(goal, sp.Eq) else any(outcomes)

    def shows(self, gap: Any, facts: Facts, strict: bool, depth: int) -> bool:
        """Whether the gap is nonnegative, or positive, by at most ``depth`` nested steps of calculus."""
        facts = _relevant(gap, facts)
        key = (gap, frozenset(facts), strict)
        if key in self.shown:
            return True
        if self.tried.get(key, -1) >= depth or len(self.tried) > _MOST_GOALS or sp.count_ops(gap) > _LONGEST:
            return False
        if -1 in _signs(gap, facts):
            return False
        self.tried[key] = depth
        effort = QUICK if _is_algebraic(gap) else BRIEF  # the rules do better than Z3 with the rest
        if follows(facts, positive(gap, strict), effort) or self._by_rules(gap, facts, strict, depth):
            self.shown.add(key)
        return key in self.shown

    def _by_rules(self, gap: Any, facts: Facts, strict: bool, depth: int) -> bool:
        if gap.has(sp.nan, sp.zoo):
            return False
        if gap.is_number:
            with suppress(Unevaluable):
                if real(evaluate(gap, {}, certain=True)) > 0:
                    return True
            return not strict and algebra.vanishes(gap)
        if cases := _cases(gap, facts):
            return all(self.shows(*case, strict, depth) for case in cases)
        if (tidy := algebra.tidied(gap, facts)) != gap and self.shows(tidy, facts, strict, depth):
            return True
        if self._by_factors(gap, facts, strict, depth):
            return True
        if not strict and _signs(gap, facts) == {0}:
            return algebra.vanishes(gap)
        if not depth:
            return False
        symbols = sorted(scalar_symbols(gap), key=lambda x: (bool(x.is_integer), gap.count(x)))
        return (
            self._by_logarithms(gap, facts, strict, depth)
            or any(
                (self._by_steps if x.is_integer else self._by_calculus)(gap, x, facts, strict, depth)
                for x in symbols
            )
            or (depth > 1 and len(symbols) == 1 and self._by_balls(gap, facts, strict))
        )

    def _by_factors(self, gap: Any, facts: Facts, strict: bool, depth: int) -> bool:
        """Each factor keeps one sign."""
        for product in dict.fromkeys((sp.factor_terms(gap), algebra.factored(gap))):
            factors = [factor.as_base_exp() for factor in sp.Mul.make_args(product)]
            factors = [(b, e) if e.is_Integer else (b**e, sp.S.One) for b, e in factors]
            factors = [(base, power) for base, power in factors if strict or power.is_odd]
            doubtful = [base for base, _ in factors if base.is_Add]
            if len(doubtful) == 1 and (
                doubtful[0] in (gap, -gap) or sp.count_ops(doubtful[0]) > sp.count_ops(gap)
            ):
                continue
            signs = [-1 if -1 in _signs(base, facts) else 1 for base, _ in factors]
            if gap in [sign * base for sign, (base, _) in zip(signs, factors, strict=True)]:
                continue
            if sp.Mul(
                *(sp.S(sign) ** power for sign, (_, power) in zip(signs, factors, strict=True))
            ) == 1 and all(
                self.shows(sign * base, facts, strict, depth)
                for sign, (base, _) in zip(signs, factors, strict=True)
            ):
                return True
        return False

    def _by_logarithms(self, gap: Any, facts: Facts, strict: bool, depth: int) -> bool:
        """Put a product on one side and the rest on the other, and compare their logarithms."""
        for atom in algebra.atoms(gap):
            root = atom.is_Pow and atom.exp.is_Rational and atom.exp.q == 2
            if (
                isinstance(atom, _MULTIPLICATIVE)
                and not (root or atom.is_number)
                and (parts := algebra.linear_in(gap, atom))
            ):
                product, rest = parts[0] * atom, parts[1]
                larger, smaller = (rest, -product) if -1 in _signs(product, facts) else (product, -rest)
                if smaller == 0 or not self.shows(larger, facts, True, depth - 1):
                    continue
                known = (*facts, positive(larger), positive(smaller))  # where smaller <= 0 all is well
                logs = algebra.logarithm(larger, known) - algebra.logarithm(smaller, known)
                left = depth - int(larger.is_Add or smaller.is_Add)  # between two products it is no step
                if self.shows(algebra.tidied(logs, known), known, strict, left):
                    return True
        return False

    def _by_calculus(self, gap: Any, x: Any, facts: Facts, strict: bool, depth: int) -> bool:
        """Monotone from an end, on either side of a turning point, or concave between two ends."""
        if sp.false in domain.smooth_if(gap, x):
            return False
        forms = list(_forms(gap, x, facts))
        for form in forms:
            if any(self._from_an_end(form, x, side, facts, strict, depth) for side in (LOWER, UPPER)):
                return True
        if (cut := next(_cuts(forms, x, facts), None)) is not None:
            halves = [(*facts, positive(sign * (x - cut), strict=False)) for sign in (1, -1)]
            left = depth - int(sp.count_ops(cut) > _SIMPLEST_CUT)
            if all(self.shows(gap, half, strict, left) for half in halves):
                return True
        return self._by_concavity(gap, x, facts, strict, depth)

    def _from_an_end(self, gap: Any, x: Any, side: int, facts: Facts, strict: bool, depth: int) -> bool:
        """The gap grows away from one end of the range of ``x``, and is nonnegative at that end."""
        if -1 in _signs(-side * gap.diff(x), facts):
            return False
        for end, span, edge in _ends(x, side, facts):
            y, form, span = _freed(x, gap, span, real=True)
            slope = algebra.shortest(-side * form.diff(y))
            if -1 in _signs(slope, span) or not _all_follow(span, domain.smooth_if(form, y)):
                continue
            start = _approach(form, y, end, side, edge)
            if -1 in _signs(start, edge):
                continue
            for rising in (True, False) if strict else (False,):
                if self.shows(slope, span, rising, depth - 1) and self._at_end(
                    start, edge, strict and not rising, depth
                ):
                    return True
        return False

    def _by_concavity(self, gap: Any, x: Any, facts: Facts, strict: bool, depth: int) -> bool:
        (low, _, _), (high, _, _) = (next(_ends(x, side, facts)) for side in (LOWER, UPPER))
        if low.is_infinite or high.is_infinite or 1 in _signs(gap.diff(x, 2), facts):
            return False
        edge = (*(fact for fact in facts if not fact.has(x)), positive(high - low))
        y, form, span = _freed(x, gap, (*edge, positive(x - low), positive(high - x)), real=True)
        starts = [_approach(form, y, end, side, edge) for end, side in ((low, LOWER), (high, UPPER))]
        return (
            _all_follow(span, domain.smooth_if(form, y))
            and self.shows(algebra.shortest(-form.diff(y, 2)), span, strict, depth - 1)
            and all(self._at_end(start, edge, False, depth) for start in starts)
        )

    def _at_end(self, start: Any, facts: Facts, strict: bool, depth: int) -> bool:
        if isinstance(start, sp.Limit):
            start = _limit(start, facts)
        return start is sp.oo or (start is not None and self.shows(start, facts, strict, depth))

    def _by_steps(self, gap: Any, n: Any, facts: Facts, strict: bool, depth: int) -> bool:
        """For an integer: the same claim for reals, induction from an end, or its first values apart."""
        if not any(node.has(n) for node in gap.atoms(sp.factorial, sp.Sum, sp.Product, sp.Indexed)):
            _, form, span = _freed(n, gap, facts, real=True)
            if _all_follow(span, domain.defined_if(form)) and self.shows(form, span, strict, depth):
                return True
        for side in (LOWER, UPPER):
            for end, span, edge in _ends(n, side, facts):
                if (end.is_integer or end.is_infinite) and self._by_induction(
                    gap, n, side, end, span, edge, strict, depth
                ):
                    return True
        first = next(_ends(n, LOWER, facts))[0]
        if depth < 2 or not first.is_Integer:
            return False
        cases = [_fixed(gap, facts, n, first + k) for k in range(_FIRST_VALUES)]
        cases.append((gap, (*facts, positive(n - first - _FIRST_VALUES, strict=False))))
        return all(self.shows(*case, strict, depth - 1) for case in reversed(cases))

    def _by_induction(
        self, gap: Any, n: Any, side: int, end: Any, span: Facts, edge: Facts, strict: bool, depth: int
    ) -> bool:
        m, form, span = _freed(n, gap, span, integer=True)
        if not _all_follow(span, domain.defined_if(form)):
            return False
        start = _approach(form, m, end, side, edge) if end.is_infinite else form.subs(m, end)
        further = form.subs(m, m - side)
        both = (*span, *(substituted(fact, m, m - side) for fact in span if fact.has(m)))
        step = algebra.tidied(further - form, both)
        if end.is_infinite:
            return self.shows(step, both, strict, depth - 1) and self._at_end(start, edge, False, depth)
        inherited = follows((*both, positive(form, strict)), positive(further, strict))
        return (inherited or self.shows(step, both, False, depth - 1)) and self._at_end(
            start, edge, strict, depth
        )

    def _by_balls(self, gap: Any, facts: Facts, strict: bool) -> bool:
        certified = _certified(gap, facts, strict)
        self.used_balls |= certified
        return certified


@lru_cache(maxsize=1024)
def _certified(gap: Any, facts: Facts, strict: bool) -> bool:
    with suppress(Undecided):
        boxes.certify_sign(gap, facts, strict, _FEW_BOXES)
        return True
    return False


def _is_algebraic(e: Any) -> bool:
    """Whether the solver knows all there is to know of each part."""
    known = (sp.Abs, sp.Piecewise, sp.sign, sp.Heaviside, sp.floor, sp.ceiling)
    roots_only = all(power.exp.is_Rational or power.is_number for power in e.atoms(sp.Pow))
    return roots_only and all(isinstance(f, known) or f.is_number for f in e.atoms(sp.Function))


def _all_follow(facts: Facts, goals: Any) -> bool:
    return follows(facts, sp.And(*goals))


def _relevant(gap: Any, facts: Facts) -> Facts:
    """The facts that bear on the gap, with its symbols' signs among them and whole bounds closed."""
    symbols = set(scalar_symbols(gap))
    for _ in facts:
        symbols.update(*(fact.free_symbols for fact in facts if fact.free_symbols & symbols))
    scalars = sorted((x for x in symbols if x.is_Symbol), key=str)
    signs = [
        fact for x in scalars for fact in assumed(x) if not any(_repeats(fact, other, x) for other in facts)
    ]
    kept = [
        part
        for fact in (*signs, *facts)
        for part in sp.ordered(sp.And.make_args(fact))
        if part is not sp.true
    ]
    for index, fact in enumerate(kept):
        if isinstance(fact, sp.Lt | sp.Gt) and (fact.gts - fact.lts).is_integer:
            kept[index] = positive(fact.gts - fact.lts - 1, strict=False)
    return tuple(dict.fromkeys(kept))


def _repeats(sign: Any, fact: Any, x: Any) -> bool:
    """Whether a fact says at least what an assumption on the sign of ``x`` does."""
    own, other = bound(sign, x), bound(fact, x)
    if not (own and other and other.end.is_number and other.side and own.side in (0, other.side)):
        return False
    closer = other.side * (own.end - other.end)
    return bool(
        closer > 0 or (closer == 0 and (isinstance(fact, sp.Lt | sp.Gt) or isinstance(sign, sp.Le | sp.Ge)))
    )


@lru_cache(maxsize=1024)
def _points(symbols: tuple[Any, ...], facts: Facts) -> list[Point]:
    region = Region([sp.Tuple(*symbols)], facts, seed=0)
    return (
        [*region.points(region.ordinary, 10), *region.points(region.daring, 22)] if symbols else [{SEED: 0}]
    )


@lru_cache(maxsize=2**13)
def _signs(e: Any, facts: Facts) -> set[int]:
    """The signs that ``e`` takes at some points of the region."""
    signs = set()
    long_sums = e.has(sp.Sum, sp.Product)
    for point in _points(tuple(scalar_symbols(e, *facts)), facts):
        if long_sums and any(x.is_integer and abs(value) > 40 for x, value in point.items()):
            continue
        with suppress(Unevaluable):
            value = real(evaluate(e, point, bits=QUICK_BITS))
            signs |= set() if value.is_nan() else {int(value > 0) - int(value < 0)}
    return signs


def _fixed(gap: Any, facts: Facts, x: Any, value: Any) -> Case:
    """The goal at ``x = value``."""
    return gap.subs(x, value), tuple(substituted(fact, x, value) for fact in (*assumed(x), *facts))


def _cases(gap: Any, facts: Facts) -> list[Case]:
    """Split off what calculus cannot use: a kink, an equation, a disjunction, a closed end, a hole."""
    for node in reversed(list(sp.preorder_traversal(gap))):
        if isinstance(node, sp.Abs | sp.Max | sp.Min | sp.sign | sp.Heaviside | sp.Piecewise) and not gap.has(
            *BINDERS
        ):
            return [(gap.xreplace({node: piece}), (*facts, *known)) for piece, known in _pieces(node)]
    symbols = scalar_symbols(gap)
    for kinds in ((sp.Eq,), (sp.Or,), (sp.Le, sp.Ge), (sp.Ne,)):
        for fact in (fact for fact in facts if isinstance(fact, kinds)):
            others = tuple(other for other in facts if other != fact)
            if isinstance(fact, sp.Or | sp.Ne) and follows(others, fact):
                return [(gap, others)]
            if isinstance(fact, sp.Or):
                return [(gap, (*others, part)) for part in fact.args]
            for x in reversed(symbols):
                if (found := bound(fact, x)) and (not x.is_integer or isinstance(fact, sp.Eq | sp.Ne)):
                    if isinstance(fact, sp.Ne):
                        return [(gap, (*others, positive(sign * (x - found.end)))) for sign in (1, -1)]
                    face = [_fixed(gap, others, x, found.end)]
                    if isinstance(fact, sp.Eq):
                        return face
                    inside = tuple(
                        positive(fact.gts - fact.lts) if other == fact else other for other in facts
                    )
                    return [(gap, inside), *face]
    return []


def _pieces(node: Any) -> Iterator[tuple[Any, Facts]]:
    if isinstance(node, sp.Max | sp.Min):
        sign = 1 if isinstance(node, sp.Max) else -1
        for index, best in enumerate(node.args):
            others = [(other, place < index) for place, other in enumerate(node.args) if place != index]
            yield best, tuple(positive(sign * (best - other), strict) for other, strict in others)
    elif isinstance(node, sp.Piecewise):
        earlier: Facts = ()
        for piece, condition in node.args:
            yield piece, (*earlier, sp.to_nnf(condition, simplify=False))
            earlier = (*earlier, sp.to_nnf(sp.Not(condition), simplify=False))
        yield sp.nan, earlier
    else:
        u = node.args[0]
        for sign, condition in ((1, positive(u)), (-1, positive(-u)), (0, sp.Eq(u, 0, evaluate=False))):
            yield sign * u if isinstance(node, sp.Abs) else node.func(sign, *node.args[1:]), (condition,)


def _forms(gap: Any, x: Any, facts: Facts) -> Iterator[Any]:
    """Positive multiples of the gap. One in which a logarithm stands alone loses it when differentiated."""
    isolated = []
    for atom in algebra.atoms(gap):
        parts = algebra.linear_in(gap, atom) if atom.has(x) and not atom.is_Pow else None
        if parts and parts[0].has(x):
            sign = -1 if -1 in _signs(parts[0], facts) else 1
            if follows(facts, positive(sign * parts[0])):
                isolated.append((isinstance(atom, sp.exp), sign * (atom + parts[1] / parts[0])))
    numerator, denominator = sp.fraction(algebra.factored(gap))
    sign = -1 if -1 in _signs(denominator, facts) else 1
    cleared = (
        [sign * numerator] if denominator.has(x) and follows(facts, positive(sign * denominator)) else []
    )
    logarithms, exponentials = (
        [form for kind, form in isolated if kind is wanted] for wanted in (False, True)
    )
    return iter(dict.fromkeys([*logarithms, gap, *cleared, *exponentials]))


def _cuts(forms: list[Any], x: Any, facts: Facts) -> Iterator[Any]:
    """Values of ``x`` inside the region at which the gap has a pole or a turning point."""

    def inside(cut: Any) -> bool:
        return _signs(x - cut, facts) >= {-1, 1} and _all_follow(facts, domain.defined_if(cut))

    holes = [fact.lhs - fact.rhs for fact in facts if isinstance(fact, sp.Ne) and fact.has(x)]
    yield from filter(inside, (root for hole in holes for root in roots(hole, x)))
    for form in forms:
        slope = form.diff(x)
        if _signs(slope, facts) >= {-1, 1}:
            simple = [sp.S.Zero, sp.S.One, *(y for y in scalar_symbols(form) if y != x)]
            factors = (
                f.as_base_exp()[0] if f.is_Pow else f for f in sp.Mul.make_args(algebra.factored(slope))
            )
            solved = (root for factor in factors if factor.has(x) for root in roots(factor, x))
            for cut in filter(inside, chain(simple, solved)):
                if _signs(slope.subs(x, cut), facts) == {0}:
                    yield cut


def _ends(x: Any, side: int, facts: Facts) -> Iterator[tuple[Any, Facts, Facts]]:
    """Each end of the range of ``x`` on one side, the interval that it closes, and what holds at that end."""
    free = tuple(fact for fact in facts if not fact.has(x))
    bounds = [found for fact in facts if (found := bound(fact, x))]
    far = [found for found in bounds if found.side == -side]
    near = [found for found in reversed(bounds) if found.side == side]
    for end in near or [Bound(side, side * sp.oo, sp.true)]:
        apart = [positive(side * (end.end - other.end), strict=not x.is_integer) for other in far if near]
        yield end.end, (*free, *(other.fact for other in far), end.fact), (*free, *apart)


def _freed(x: Any, gap: Any, facts: Facts, **kind: bool) -> tuple[Any, Any, Facts]:
    """The goal in a symbol that assumes no more of ``x`` than these facts say."""
    y = sp.Symbol(x.name, **kind) if type(x) is sp.Symbol else sp.Dummy(x.name, **kind)
    if follows(tuple(substituted(fact, x, y) for fact in facts), positive(y)):
        y = type(y)(y.name, positive=True, **kind)
    return y, gap.subs(x, y), tuple(substituted(fact, x, y) for fact in facts if fact is not sp.true)


def _approach(gap: Any, x: Any, end: Any, side: int, facts: Facts) -> Any:
    """The value of the gap at an end if it is continuous there, and else its unevaluated limit."""
    conditions = (substituted(c, x, end) for c in domain.smooth_if(gap, x, only_continuous=True))
    if not end.is_infinite and _all_follow(facts, conditions):
        return gap.subs(x, end)
    t = sp.Symbol("distance ", positive=True)
    return sp.Limit(gap.subs(x, side * t if end.is_infinite else end - side / t), t, sp.oo)


@lru_cache(maxsize=256)
def _limit(limit: Any, facts: Facts) -> Any:
    """SymPy's value of a limit, if the numerical cross-check bears it out."""
    if _signs(limit, facts):
        with suppress(CheckFailed, ArithmeticError, NotImplementedError, TypeError, ValueError, sp.PoleError):
            value = limit.doit()
            Trial(Claim(limit, "=", value, facts), seed=0).compare()
            finite = not value.has(sp.Limit, sp.oo, -sp.oo) and _all_follow(facts, domain.defined_if(value))
            return value if finite or value is sp.oo else None
    return None
