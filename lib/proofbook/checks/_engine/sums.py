"""Identities and inequalities with finite sums and products, for every length.

Sums are split by linearity, and those that differ by a few terms are brought to one range. Each that is left
is an unknown number, whose sign may follow from its terms'. A claim that still stands open is tried term by
term, with closed forms, and by induction on an upper limit. An empty range is allowed. One that may
run backwards, or hold an undefined term, proves nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from typing import Any

import sympy as sp
from sympy.concrete.gosper import gosper_sum
from sympy.core.function import AppliedUndef

from proofbook.checks._engine import solver
from proofbook.checks._engine.linearity import monomials
from proofbook.checks._engine.scalars import Prove, by_solver, cauchy_schwarz, poles, stand_ins

_DEPTH = 2  # of inductions and comparisons of terms, one within another
_MOST_PEELED = 4
_LATEST_START = 8
_ANALYTIC = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.erf)
_EVERYWHERE = (*_ANALYTIC, sp.Abs, sp.sign, sp.Max, sp.Min, sp.floor, sp.ceiling, AppliedUndef)
_INDICES = [sp.Dummy(f"i{height}", integer=True) for height in range(8)]


class _OutOfReach(Exception):
    """No rule here applies."""


class _Fold(sp.Function):  # type: ignore[misc]
    """``(term, index, low, high)``, which SymPy leaves alone. The index is never used outside the term."""

    is_commutative = True
    is_number = False

    def opened(self) -> tuple[Any, Any, list[Any]]:
        """The term at a fresh index, that index, and its bounds."""
        term, index, low, high = self.args
        fresh = sp.Dummy(
            integer=True, positive=low.is_positive or None, nonnegative=low.is_nonnegative or None
        )
        return term.xreplace({index: fresh}), fresh, [sp.Le(low, fresh), sp.Le(fresh, high)]


class _Total(_Fold):
    """A finite sum."""


class _Times(_Fold):
    """A finite product."""


def holds(goal: Any, facts: Sequence[Any] = (), prove: Prove = by_solver) -> bool:
    """Whether a relation follows from the facts. ``prove`` decides what is left once the sums are gone."""
    if goal.has(sp.MatrixExpr) or goal.rel_op not in ("==", "<=", "<"):
        return False
    leaves = (goal.atoms(sp.Indexed, AppliedUndef) | goal.free_symbols) - _labels(goal)
    # An inequality speaks of real numbers, unless a symbol is declared otherwise.
    real = all(leaf.is_real or (goal.rel_op != "==" and leaf.is_complex is None) for leaf in leaves)
    prover = _Prover(prove, real and not goal.has(sp.I))
    with suppress(_OutOfReach, TypeError):  # SymPy will not compare what is undefined
        gap = _folded(goal.rhs) - _folded(goal.lhs)
        known = [fact for fact in facts if not fact.has(sp.Sum, sp.Product)]
        for fact in [fact for fact in facts if fact not in known]:
            with suppress(_OutOfReach):
                known += [_folded(fact)] if prover.is_sound(_folded(fact), known) else []
        known += poles(_folded(goal))
        if all(leaf.is_commutative for leaf in leaves) and prover.is_sound(_folded(goal), known):
            return prover.shows(goal.func, gap, known, _DEPTH)
    return False


def _labels(e: Any) -> set[Any]:
    return {indexed.base.label for indexed in e.atoms(sp.Indexed)}


def _folded(e: Any) -> Any:
    """Each sum and product as a fold. An index keeps its assumptions, to be held against its range."""
    if not e.has(sp.Sum, sp.Product):
        return e
    if not isinstance(e, sp.Sum | sp.Product):
        return _rebuilt(e, map(_folded, e.args))
    term = _folded(e.function)
    for index, low, high in e.limits:
        if not (low.is_integer and high.is_integer):
            raise _OutOfReach
        fresh = sp.Dummy(**index.assumptions0)
        term = (_Total if isinstance(e, sp.Sum) else _Times)(term.xreplace({index: fresh}), fresh, low, high)
    return term


def _rebuilt(e: Any, parts: Any) -> Any:
    return e.func(*parts, evaluate=False) if e.is_Relational else e.func(*parts)


def _outermost(e: Any) -> list[Any]:
    if isinstance(e, _Fold):
        return [e]
    return list(dict.fromkeys(fold for part in e.args if e.has(_Fold) for fold in _outermost(part)))


def _assumed(symbol: Any, value: Any) -> list[Any]:
    """What a symbol's assumptions say of a whole number that stands in its place."""
    if symbol.is_integer is False or symbol.is_even is not None or symbol.is_prime or symbol.is_composite:
        raise _OutOfReach
    signs = {
        "positive": sp.Gt,
        "nonnegative": sp.Ge,
        "negative": sp.Lt,
        "nonpositive": sp.Le,
        "nonzero": sp.Ne,
    }
    return [relation(value, 0) for name, relation in signs.items() if symbol.assumptions0.get(name)]


def _needs(e: Any) -> Any:
    """What an operation asks of its arguments, to give a finite real number."""
    if e.is_Pow:
        base, power = e.args
        if power.is_integer:
            return sp.Ne(base, 0) if power.is_negative else sp.Or(sp.Ge(power, 0), sp.Ne(base, 0))
        return sp.Or(sp.Gt(base, 0), sp.And(sp.Ge(base, 0), sp.Gt(power, 0)))
    if isinstance(e, sp.log | sp.gamma | sp.factorial | sp.harmonic) and len(e.args) == 1:
        return sp.Gt(e.args[0], 0 if isinstance(e, sp.log | sp.gamma) else -1)
    if isinstance(e, sp.binomial) and e.args[1].is_integer:
        return sp.true
    if isinstance(e, _EVERYWHERE) or (e.is_Atom and e.is_finite is not False and e is not sp.nan):
        return sp.true
    raise _OutOfReach


class _Prover:
    def __init__(self, prove: Prove, real: bool) -> None:
        self.prove = prove
        self.real = real

    def is_sound(self, e: Any, facts: list[Any], scopes: Any = None) -> bool:
        """Whether no range runs backwards, and all is defined within sums (everywhere, given ``scopes``)."""
        if isinstance(e, sp.Indexed) or (scopes is None and not e.has(_Fold)):
            return True
        # What is free of an index may be taken out of its sum, so it must exist even if that is empty.
        bounds: list[Any] = []
        for index, own in reversed(scopes or ()):
            bounds += own if sp.Tuple(e, *bounds).has(index) else []
        if isinstance(e, _Fold):
            _, index, low, high = e.args
            term, fresh, own = e.opened()
            plain = sp.Dummy(integer=True)
            fits = sp.Implies((plain >= low) & (plain <= high), sp.And(*_assumed(index, plain)))
            proper = self.plainly((high >= low - 1) & fits, facts + bounds)
            return proper and self.is_sound(term, facts, [*(scopes or ()), (fresh, own)])
        parts = all(self.is_sound(part, facts, scopes) for part in e.args)
        return parts and (scopes is None or self.plainly(_needs(e), facts + bounds))

    def plainly(self, goal: Any, facts: list[Any]) -> bool:
        """A side condition, for which the solver's quick effort must do."""
        if goal in (sp.true, sp.false):
            return bool(goal)
        whole = self.normal(sp.Tuple(goal, *facts), facts) if goal.has(_Fold) else sp.Tuple(goal, *facts)
        signs = [law for fold in _outermost(whole[0]) for law in self._signs(fold, facts)]
        first, *rest = self._unknowns(sp.Tuple(*whole, *signs))
        return solver.implies(rest, first, solver.QUICK).proved

    def _unknowns(self, e: Any) -> Any:
        e = e.xreplace(stand_ins(e, _Fold))
        plain = [s for s in e.free_symbols - _labels(e) if s.is_Symbol and s.is_real is None]
        return e.xreplace({s: sp.Dummy(s.name, real=True) for s in plain})

    def normal(self, e: Any, facts: list[Any], ranges: set[Any] | None = None) -> Any:
        """Split each sum into monomials, over the shortest of the ranges that are nearly its own."""
        ranges = ranges or {fold.args[2:] for fold in e.atoms(_Fold)}
        if not e.has(_Fold):
            return e
        if not isinstance(e, _Fold):
            return _rebuilt(e, (self.normal(part, facts, ranges) for part in e.args))
        term, index, low, high = e.args
        combine = sp.Add if isinstance(e, _Total) else sp.Mul
        if (high - low).is_Integer and high - low < _MOST_PEELED:
            places = [low + step for step in range(high - low + 1)]
            return self.normal(combine(*(term.xreplace({index: place}) for place in places)), facts, ranges)
        nearby = [(a - low, high - b) for a, b in ranges if (a - low).is_Integer and (high - b).is_Integer]
        for end, shorter, surplus in (
            (high, (low, high - 1), [top for _, top in nearby]),
            (low, (low + 1, high), [bottom for bottom, _ in nearby]),
        ):
            if 0 < max(surplus, default=0) <= _MOST_PEELED and self.plainly(high >= low, facts):
                return self.normal(
                    combine(e.func(term, index, *shorter), term.xreplace({index: end})), facts, ranges
                )
        term, fresh, bounds = e.opened()
        term = self.normal(term, facts + bounds, ranges)
        if isinstance(e, _Times):
            return _closed(_Times, term, fresh, low, high) if term.has(fresh) else term ** (high - low + 1)
        parts = monomials(term, fresh)
        constant = parts.pop(sp.S.One, 0) * (high - low + 1)
        return constant + sp.Add(*(c * _closed(_Total, part, fresh, low, high) for part, c in parts.items()))

    def _signs(self, fold: Any, facts: list[Any]) -> list[Any]:
        """What the terms say of the whole."""
        term, _, bounds = fold.opened()
        low, high = fold.args[2:]
        known = facts + bounds
        neutral = 0 if isinstance(fold, _Total) else 1
        laws = [sp.Implies(high < low, sp.Eq(fold, neutral, evaluate=False))]
        if not self.plainly(term >= 0, known):
            return laws
        laws.append(sp.Ge(fold, 0, evaluate=False))
        if self.plainly(term > 0, known):
            laws.append(sp.Implies(high >= low, sp.Gt(fold, 0, evaluate=False)))
        if isinstance(fold, _Times) and self.plainly(term <= 1, known):
            laws.append(sp.Le(fold, 1, evaluate=False))
        return laws

    def shows(self, relation: Any, gap: Any, facts: list[Any], depth: int) -> bool:
        """Whether ``relation(0, gap)`` holds."""
        with suppress(_OutOfReach):
            whole = sp.Tuple(gap, *facts)
            for _ in range(2):  # the first pass may shift a range
                whole = self.normal(whole, [fact for fact in facts if not fact.has(_Fold)])
            split, *known = whole
            if self._directly(relation, split, known):
                return True
            if not (depth and split.has(_Fold)):
                return False
            if any(self._termwise(relation, form, known, depth - 1) for form in dict.fromkeys([gap, split])):
                return True
            closed = dict(self._closed_forms(split, known))
            if closed and self.shows(relation, split.xreplace(closed), known, depth - 1):
                return True
            return any(
                self._by_induction(relation, gap, known, depth - 1, *way) for way in self._ways(gap, known)
            )
        return False

    def _directly(self, relation: Any, gap: Any, facts: list[Any]) -> bool:
        for fact in [fact for fact in facts if isinstance(fact, sp.Eq)]:  # it may give one sum by the rest
            for fold in _outermost(fact):
                if (parts := _linear(fact.lhs - fact.rhs, [fold])) and parts[1].is_Rational and parts[1]:
                    gap = gap.xreplace({fold: -parts[0] / parts[1]})
                    break
        if relation is not sp.Lt and _is_zero(gap):
            return True
        if not self.real:
            return False
        folds = _outermost(sp.Tuple(gap, *facts))
        laws = [law for fold in folds for law in self._signs(fold, facts)] + _inner_products(folds)
        for u, v in permutations(
            sorted(gap.atoms(sp.log), key=str), 2
        ):  # a logarithm lies below its tangents
            if u.args[0].is_positive and v.args[0].is_positive:
                laws.append(u - v <= u.args[0] / v.args[0] - 1)
        goal = relation(0, sp.expand_power_exp(gap), evaluate=False)
        first, *rest = self._unknowns(sp.Tuple(goal, *facts, *laws))
        return bool(first) if first in (sp.true, sp.false) else self.prove(rest, first)

    def _termwise(self, relation: Any, gap: Any, facts: list[Any], depth: int) -> bool:
        """Compare the terms at one index. What is outside the sums is left there, or shared among them."""
        folds = _outermost(gap)
        if len({(fold.func, *fold.args[2:]) for fold in folds}) != 1 or not (parts := _linear(gap, folds)):
            return False
        outside, *weights = parts
        _, index, bounds = folds[0].opened()
        terms = [fold.args[0].xreplace({fold.args[1]: index}) for fold in folds]
        term = sp.Add(*(weight * each for weight, each in zip(weights, terms, strict=True)))
        within = facts + bounds
        if isinstance(folds[0], _Times):
            compares_two = relation is sp.Le and outside == 0 and weights in ([1, -1], [-1, 1])
            return compares_two and all(self.shows(sp.Le, e, within, depth) for e in (term, *terms))
        if self._directly(relation, outside, facts) and self.shows(_weak(relation), term, within, depth):
            return True
        count = folds[0].args[3] - folds[0].args[2] + 1
        if_empty = count.is_positive or self._directly(relation, outside, [*facts, sp.Eq(count, 0)])
        return (
            if_empty
            and outside != 0
            and self.shows(relation, term + sp.cancel(outside / count), within, depth)
        )

    def _closed_forms(self, gap: Any, facts: list[Any]) -> Iterator[tuple[Any, Any]]:
        """Gosper's algorithm suggests, and induction confirms."""
        for fold in _outermost(gap):
            term, index, low, high = fold.args
            if isinstance(fold, _Total) and not term.has(_Fold, sp.Indexed, AppliedUndef):
                with suppress(_OutOfReach, sp.PolynomialError):
                    if (value := gosper_sum(term, (index, low, high))) is not None:
                        ways = self._ways(fold, facts)
                        if any(self._by_induction(sp.Eq, fold - value, facts, 0, *way) for way in ways):
                            yield fold, value

    def _ways(self, gap: Any, facts: list[Any]) -> Iterator[tuple[Any, Any]]:
        """Each whole symbol in an upper limit, with the latest value from which it is known to run."""
        limits = [fold.args[2:] for fold in _outermost(gap)]
        for n in sorted({n for _, high in limits for n in high.free_symbols if n.is_integer}, key=str):
            starts = [low - high + n - empty for low, high in limits for empty in (0, 1)]
            starts = [start for start in starts if start.free_symbols and not start.has(n)]
            for start in (*starts, *map(sp.Integer, range(_LATEST_START, -2, -1))):
                if self.plainly(n >= start, facts):
                    yield n, start
                    break

    def _by_induction(
        self, relation: Any, gap: Any, facts: list[Any], depth: int, n: Any, start: Any
    ) -> bool:
        count = sp.Dummy(integer=True, nonnegative=True)

        def at(steps: Any, e: Any) -> Any:
            return e.xreplace({n: start + steps})

        fixed = [fact for fact in facts if not fact.has(n)]
        moving = [fact for fact in facts if fact.has(n) and not fact.has(_Fold)]
        # Only a hypothesis that held at every earlier length may be used.
        moving = [fact for fact in moving if self.plainly(at(count, fact), [*fixed, at(count + 1, fact)])]
        first, now, later = (
            [*fixed, *(at(steps, fact) for fact in moving)] for steps in (0, count, count + 1)
        )
        before, after = at(count, gap), at(count + 1, gap)
        if not (self.is_sound(before, now, scopes=[]) and self.shows(relation, at(0, gap), first, depth)):
            return False
        if self.shows(_weak(relation), after - before, now + later, 0):
            return True
        return self.shows(relation, after, [*now, *later, relation(0, before, evaluate=False)], depth)


def _weak(relation: Any) -> Any:
    return sp.Le if relation is sp.Lt else relation


def _linear(e: Any, folds: list[Any]) -> list[Any]:
    """The constant and the coefficients, if the expression is linear in the folds."""
    names = stand_ins(e, _Fold, real=None)
    back = {name: fold for fold, name in names.items()}
    unknowns = [names.get(fold, sp.Dummy()) for fold in folds]
    linear = e.xreplace(names).as_poly(*unknowns)
    if linear is None or not linear.is_linear:
        return []
    return [linear.coeff_monomial(unknown).xreplace(back) for unknown in (1, *unknowns)]


def _closed(kind: Any, term: Any, index: Any, low: Any, high: Any) -> Any:
    """A fold in a standard form: its index unshifted, and named by how deep the folds within it go."""
    shifts = {part: part - index for part in term.atoms(sp.Add) if (part - index).is_Integer}
    bare = term.xreplace({part: sp.Dummy() for part in shifts}).has(index)
    shift = 0 if bare else min(shifts.values(), default=0)
    inner = [_INDICES.index(fold.args[1]) for fold in term.atoms(_Fold)]
    name = _INDICES[max(inner, default=-1) + 1]
    return kind(term.xreplace({index: name - shift}), name, low + shift, high + shift)


def _is_zero(e: Any) -> bool:
    e = e.xreplace(stand_ins(e, _Fold, real=None)).replace(sp.factorial, lambda x: sp.gamma(x + 1))
    numerator = sp.together(sp.expand_func(e)).as_numer_denom()[0]
    return bool(sp.expand(numerator) == 0)


def _inner_products(folds: list[Any]) -> list[Any]:
    """Cauchy and Schwarz's inequality among the constant 1 and the sequences whose squares are summed."""
    index = _INDICES[0]
    squares = [f for f in folds if isinstance(f, _Total) and f.args[1] == index and _root(f.args[0])]
    vectors = [(root, *f.args[2:]) for f in squares for root in (_root(f.args[0]), sp.S.One)]

    def inner(u: Any, v: Any) -> Any:
        if u[1:] != v[1:]:
            return None
        return _Total(u[0] * v[0], index, *u[1:]) if u[0] * v[0] != 1 else u[2] - u[1] + 1

    return cauchy_schwarz(list(dict.fromkeys(vectors)), inner, sp.Tuple(*folds).atoms(sp.Function))


def _root(term: Any) -> Any:
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(term)]
    return (
        sp.Mul(*(base ** (power / 2) for base, power in powers))
        if all(p.is_even for _, p in powers)
        else None
    )
