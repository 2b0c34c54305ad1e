"""Whether some conditions imply another, decided by Z3 in real arithmetic.

Whatever is not a polynomial is an atom: a fresh variable that brings its laws. Each law is guarded by the
atom's domain, so a quotient by zero is just some number, and the caller must see that its terms are defined.
Z3's work is bounded by a count, never by the clock. Some of its steps take minutes and count as one, so a
question that is only asked in passing is also given up after some processor time.
"""

import operator
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache, partial, reduce
from itertools import combinations, combinations_with_replacement, permutations
from time import process_time
from typing import Any, NamedTuple

import sympy as sp
import z3

from proofbook.checks._engine import intervals
from proofbook.checks._engine.atoms import Ramp, Step

BRIEF = 20_000  # in Z3's units of work
QUICK = 150_000
THOROUGH = 3_000_000
_STALLED = 2e-5  # seconds of processor time for each unit, some ten times what is usual
_HIGHEST_POWER = 64
_MOST_EXPONENTIALS = 7  # for which every product of two is compared with every third
_MOST_TANGENTS = 5
_RELATIONS = {
    sp.Eq: operator.eq,
    sp.Ne: operator.ne,
    sp.Lt: operator.lt,
    sp.Le: operator.le,
    sp.Gt: operator.gt,
    sp.Ge: operator.ge,
}
_CONNECTIVES = {sp.And: z3.And, sp.Or: z3.Or, sp.Not: z3.Not, sp.Implies: z3.Implies, sp.ITE: z3.If}
_SIGNS = {
    "positive": operator.gt,
    "negative": operator.lt,
    "nonnegative": operator.ge,
    "nonpositive": operator.le,
    "nonzero": operator.ne,
}
_LAWS: dict[Any, Any] = {  # of y = f(x)
    sp.sin: lambda x, y: [
        y >= -1,
        y <= 1,
        z3.If(x == 0, y == 0, z3.Or(z3.And(-x < y, y < x), z3.And(x < y, y < -x))),
    ],
    sp.cos: lambda x, y: [y >= -1, y <= 1],
    sp.atan: lambda x, y: [(y > 0) == (x > 0), (y < 0) == (x < 0)],
    sp.erf: lambda x, y: [y > -1, y < 1, (y > 0) == (x > 0), (y < 0) == (x < 0)],
    sp.erfc: lambda x, y: [y > 0, y < 2, (y > 1) == (x < 0), (y < 1) == (x > 0)],
    sp.gamma: lambda x, y: [z3.Implies(x > 0, y > 0)],
    sp.factorial: lambda x, y: [z3.Implies(x > -1, y > 0)],
}


class Answer(NamedTuple):
    """``model`` holds values that Z3 could not rule out. It is no counterexample until it is evaluated."""

    proved: bool
    model: dict[Any, Any] | None = None


class Untranslatable(Exception):
    """A term is not a real number, or a condition is of a kind that the solver does not know."""


class _Exponential(NamedTuple):
    """``value == exp(power)`` wherever ``guard`` holds. A logarithm is one of these, read backwards."""

    power: Any
    value: Any
    guard: Any


def implies(facts: Sequence[Any], goal: Any, effort: int = THOROUGH, patient: bool = True) -> Answer:
    """Whether the goal holds wherever the facts and the symbols' assumptions do."""
    problem = _Translation(patient)
    try:
        claims = [z3.Not(problem.condition(goal))]
    except Untranslatable:
        return Answer(False)
    for fact in facts:
        with suppress(Untranslatable):  # to drop a fact is always safe
            claims.append(problem.condition(fact))
    further = [problem.order_laws(), *([] if patient else [problem.tangent_laws()]), problem.product_laws()]
    layers: list[Any] = [list, *(cache(partial(list, laws)) for laws in further)]
    model = None
    for limit in sorted({min(QUICK, effort), effort}):
        added: list[Any] = []
        for depth, layer in enumerate(layers):
            added += layer()
            if depth and not layer():
                continue
            outcome, found = problem.solve([*claims, *problem.laws, *added], limit)
            if outcome == z3.unsat:
                return Answer(True)
            model = found or model
        if outcome == z3.sat:
            break
    return Answer(False, model)


@lru_cache(maxsize=2**14)
def follows(facts: tuple[Any, ...], goal: Any, effort: int = QUICK) -> bool:
    """Whether a goal follows from the facts with little effort."""
    if (
        goal is sp.true
        or goal in facts
        or (isinstance(goal, sp.Gt | sp.Ge) and _is_plain(goal.lhs - goal.rhs))
    ):
        return True
    return implies(facts, goal, effort, patient=False).proved


def positive(e: Any, strict: bool = True) -> Any:
    """``e > 0``, or ``e >= 0``, left for the solver to decide. It is false of what is not a real number."""
    unordered = e.has(sp.nan, sp.zoo) or e.is_extended_real is False
    return sp.false if unordered else (sp.Gt if strict else sp.Ge)(e, 0, evaluate=False)


def _is_plain(e: Any) -> bool:
    """Whether ``e`` is positive on its face."""
    if e.is_Add or e.is_Mul:
        return all(map(_is_plain, e.args))
    if e.is_Pow or isinstance(e, sp.exp):
        return _is_plain(e.base) and bool(e.exp.is_real)
    return bool(e.is_Atom and e.is_positive)


class _Translation:
    """SymPy terms as Z3 terms, with the laws of the atoms that were met."""

    def __init__(self, patient: bool) -> None:
        self.patient = patient
        self.context = z3.Context()  # a fresh one, so that no earlier problem steers the search
        self.terms: dict[Any, Any] = {}
        self.laws: list[Any] = []
        self.integers: list[tuple[Any, Any]] = []  # each whole atom, with its twin of Z3's integer sort
        self.applications: list[Any] = []
        self.exponentials = [_Exponential(sp.S.Zero, sp.S.One, sp.true)]

    def solve(self, claims: list[Any], limit: int) -> tuple[Any, dict[Any, Any] | None]:
        """Try two solvers, since each is quick where the other is slow. Only the second knows integers."""
        nonlinear = z3.Tactic("qfnra-nlsat", ctx=self.context).solver()
        nonlinear.set("rlimit", limit)
        nonlinear.add(*claims)
        outcome = self._check(nonlinear, limit)
        if outcome == z3.unsat:
            return outcome, None
        if outcome == z3.sat:
            model = nonlinear.model()
            if all(z3.is_true(model.eval(z3.IsInt(atom), True)) for atom, _ in self.integers):
                return outcome, self._values(model, [])
        general = z3.SimpleSolver(ctx=self.context)
        general.set("rlimit", limit // 4)  # its units cost more
        general.set("arith.nl.nra", False)  # that procedure can run for minutes without counting its work
        general.add(z3.substitute(z3.And(*claims), *self.integers))
        outcome = self._check(general, limit)
        return outcome, self._values(general.model(), self.integers) if outcome == z3.sat else None

    def _check(self, solver: Any, limit: int) -> Any:
        if self.patient:
            return solver.check()
        finished = threading.Event()
        deadline = process_time() + _STALLED * limit

        def watch() -> None:
            while not finished.wait(0.1):
                if process_time() > deadline:
                    solver.interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            return solver.check()
        finally:
            finished.set()
            watcher.join()

    def _values(self, model: Any, integers: list[tuple[Any, Any]]) -> dict[Any, Any]:
        values = {}
        for symbol, term in self.terms.items():
            if symbol.is_Symbol:
                value = model.eval(z3.substitute(term, *integers), model_completion=True)
                value = value.approx(30) if z3.is_algebraic_value(value) else value
                values[symbol] = sp.Rational(value.as_fraction())
        return values

    def condition(self, e: Any) -> Any:
        if e is sp.true or e is sp.false:
            return z3.BoolVal(bool(e), self.context)
        if type(e) in _RELATIONS:
            if _is_whole(e.lhs) and _is_whole(e.rhs):
                gap = self.term(e.lhs) - self.term(e.rhs)
                self.laws.append(z3.Or(gap <= -1, gap == 0, gap >= 1))
            return _RELATIONS[type(e)](self.term(e.lhs), self.term(e.rhs))
        if type(e) in _CONNECTIVES:
            return _CONNECTIVES[type(e)](*map(self.condition, e.args))
        raise Untranslatable(e)

    def term(self, e: Any) -> Any:
        if e not in self.terms:
            self.terms[e] = self._translated(e)
        return self.terms[e]

    def _translated(self, e: Any) -> Any:
        if not (isinstance(e, sp.Expr) and e.is_commutative) or e in (sp.I, sp.oo, -sp.oo, sp.zoo, sp.nan):
            raise Untranslatable(e)
        if e.is_Rational:
            return z3.RealVal(Fraction(int(e.p), int(e.q)), self.context)
        if e.is_Add:
            return z3.Sum(*map(self.term, e.args))
        if e.is_Mul:
            steps = [self.term(factor.args[0]) >= 0 for factor in e.args if isinstance(factor, Step)]
            rest = [self.term(factor) for factor in e.args if not isinstance(factor, Step)]
            product = reduce(operator.mul, rest or [self.term(sp.S.One)])
            return z3.If(z3.And(*steps), product, 0) if steps else product
        if e.is_Pow and e.exp.is_Rational and max(abs(e.exp.p), e.exp.q) <= _HIGHEST_POWER:
            return self._rational_power(e.base, e.exp)
        if isinstance(e, sp.cosh | sp.sinh | sp.tanh):
            return self.term(e.rewrite(sp.exp, deep=False))
        if isinstance(e, sp.Piecewise):
            value = self._fresh()
            for piece, condition in reversed(e.args):
                value = z3.If(self.condition(condition), self.term(piece), value)
            return value
        if isinstance(e, sp.Max | sp.Min):
            beats = operator.ge if isinstance(e, sp.Max) else operator.le
            return reduce(lambda a, b: z3.If(beats(a, b), a, b), map(self.term, e.args))
        if isinstance(e, sp.Abs | sp.sign | sp.Heaviside | Step | Ramp):
            return self._by_sign(e)
        return self._atom(e)

    def _by_sign(self, e: Any) -> Any:
        x = self.term(e.args[0])
        zero = self.term(sp.S.Zero)
        one = self.term(sp.S.One)
        if isinstance(e, sp.Heaviside):
            return z3.If(x > 0, one, z3.If(x < 0, zero, self.term(e.args[1])))
        if isinstance(e, sp.sign):
            return z3.If(x > 0, one, z3.If(x < 0, -one, zero))
        return z3.If(x >= 0, one if isinstance(e, Step) else x, -x if isinstance(e, sp.Abs) else zero)

    def _fresh(self) -> Any:
        return z3.FreshReal(ctx=self.context)

    def _rational_power(self, base: Any, exponent: Any) -> Any:
        x = self.term(base)
        if abs(exponent.p) > 1:
            unit = (
                sp.Pow(base, exponent / abs(exponent.p), evaluate=False)
                if exponent < 0 or exponent.q > 1
                else base
            )
            return _power(self.term(unit), abs(exponent.p))
        if exponent in (0, 1):
            return x if exponent else self.term(sp.S.One)
        atom = self._fresh()
        if exponent > 0:
            root = z3.And(atom >= 0, _power(atom, exponent.q) == x, (atom > 0) == (x > 0))
            self.laws.append(z3.Implies(x >= 0, root))
            return atom
        if exponent.q > 1:
            x = self.term(sp.Pow(base, -exponent, evaluate=False))
        self.laws.append(z3.Implies(x != 0, z3.And(atom * x == 1, (atom > 0) == (x > 0))))
        return atom

    def _atom(self, e: Any) -> Any:
        if e.is_Symbol and not e.is_real:
            raise Untranslatable(e)
        atom = self._fresh()
        if e.is_Symbol or isinstance(e, sp.Indexed | sp.core.function.AppliedUndef):
            self.laws += [holds(atom, 0) for sign, holds in _SIGNS.items() if getattr(e, f"is_{sign}")]
        if e.is_integer and (e.is_Symbol or isinstance(e, sp.Function | sp.Indexed)):
            self.integers.append((atom, z3.ToReal(z3.FreshInt(ctx=self.context))))
            self.laws += [atom >= 1] if e.is_Symbol and e.is_positive else []
        if e.is_number:
            self.laws += self._enclosure(e, atom)
        if isinstance(e, sp.exp) or e is sp.E:
            power = sp.S.One if e is sp.E else e.args[0]
            self.term(power)
            self.laws.append(atom > 0)
            self.exponentials.append(_Exponential(power, e, sp.true))
        elif isinstance(e, sp.log) and len(e.args) == 1:
            self.term(e.args[0])
            self.exponentials.append(_Exponential(e, e.args[0], sp.Gt(e.args[0], 0, evaluate=False)))
        elif e.is_Pow:
            self._general_power(e, atom)
        elif isinstance(e, sp.floor | sp.ceiling):
            excess = (self.term(e.args[0]) - atom) * (1 if isinstance(e, sp.floor) else -1)
            self.laws += [excess >= 0, excess < 1]
        elif type(e) in _LAWS:
            with suppress(Untranslatable):
                self.laws += _LAWS[type(e)](self.term(e.args[0]), atom)
        if e.is_Pow or (isinstance(e, sp.Function | sp.Indexed) and not isinstance(e, sp.exp | sp.log)):
            self._congruence(e, atom)
        return atom

    def _enclosure(self, e: Any, atom: Any) -> list[Any]:
        with suppress(intervals.NoEnclosure, intervals.Unsupported):
            ends = intervals.enclose(e, {})
            if all(1e-30 < abs(float(end)) < 1e30 for end in ends):
                low, high = (Fraction(f"{float(end):.12g}") for end in ends)
                return [atom > low - abs(low) / 10**10, atom < high + abs(high) / 10**10]
        return []

    def _general_power(self, e: Any, atom: Any) -> None:
        base = self.term(e.base)
        exponent = self.term(e.exp)
        self.laws += [z3.Implies(base > 0, atom > 0), z3.Implies(exponent == 0, atom == 1)]
        self.laws += [z3.Implies(exponent == 1, atom == base)]
        self.laws += [z3.Implies(z3.And(base == 0, exponent > 0), atom == 0)]
        power = e.exp * sp.log(e.base, evaluate=False)
        self.term(power)
        self.exponentials.append(_Exponential(power, e, sp.Gt(e.base, 0, evaluate=False)))
        for other in self.applications:
            if e.exp.is_integer and other.is_Pow and other.base == e.base and other.exp - e.exp in (1, -1):
                lower, upper = (atom, self.term(other))[:: int(other.exp - e.exp)]
                defined = z3.Or(base != 0, z3.And(exponent >= 0, self.term(other.exp) >= 0))
                self.laws.append(z3.Implies(defined, upper == base * lower))

    def _congruence(self, e: Any, atom: Any) -> None:
        """Equal arguments give equal values."""
        others = [other for other in self.applications if other.func == e.func]
        self.terms[e] = atom  # first, since e may be an argument of one of the others
        self.applications.append(e)
        for other in others:
            differing = [(a, b) for a, b in zip(e.args, other.args, strict=False) if a != b]
            if differing and len(e.args) == len(other.args):
                with suppress(Untranslatable):  # the difference is in the structure
                    same = z3.And(*(self.term(a) == self.term(b) for a, b in differing))
                    self.laws.append(z3.Implies(same, atom == self.term(other)))

    def _guarded(self, points: Sequence[_Exponential], law: Any) -> Any:
        return z3.Implies(z3.And(*(self.condition(point.guard) for point in points)), law)

    def _same_order(self, power: Any, other_power: Any, value: Any, other_value: Any) -> Any:
        return z3.And(
            (power < other_power) == (value < other_value), (power > other_power) == (value > other_value)
        )

    def order_laws(self) -> Iterator[Any]:
        """The exponential increases, lies above its tangent at 0, and turns sums in sight to products."""
        term = self.term
        for point in self.exponentials[1:]:
            power = term(point.power)
            value = term(point.value)
            yield self._guarded(
                [point], z3.Or(power == 0, z3.And(value > 1 + power, value * (1 - power) < 1))
            )
        for a, b in combinations(self.exponentials, 2):
            yield self._guarded(
                [a, b], self._same_order(term(a.power), term(b.power), term(a.value), term(b.value))
            )
            ratio = a.power / b.power if b.power != 0 else sp.S.Zero
            if ratio.is_Rational and ratio > 0 and 2 < max(ratio.p, ratio.q) <= 8:
                multiple = term(a.power) * ratio.q == term(b.power) * ratio.p
                law = _power(term(a.value), ratio.q) == _power(term(b.value), ratio.p)
                yield self._guarded([a, b], z3.Implies(multiple, law))
        yield from self._products(
            lambda a, b, c: sp.expand(a.power + b.power - c.power) == 0 or a.value * b.value == c.value
        )

    def tangent_laws(self) -> Iterator[Any]:
        """The exponential lies above its tangent at each point in sight, if they are few."""
        term = self.term
        for a, b in (
            permutations(self.exponentials[1:], 2) if len(self.exponentials) <= _MOST_TANGENTS else ()
        ):
            yield self._guarded([a, b], term(a.value) >= term(b.value) * (1 + term(a.power) - term(b.power)))

    def product_laws(self) -> Iterator[Any]:
        """Every product of two exponentials against every third, if they are few."""
        if len(self.exponentials) <= _MOST_EXPONENTIALS:
            yield from self._products(lambda *_: True)

    def _products(self, wanted: Any) -> Iterator[Any]:
        term = self.term
        for a, b in combinations_with_replacement(self.exponentials[1:], 2):
            for c in self.exponentials:
                if c not in (a, b) and wanted(a, b, c):
                    total = term(a.power) + term(b.power)
                    law = self._same_order(total, term(c.power), term(a.value) * term(b.value), term(c.value))
                    yield self._guarded([a, b, c], law)


def _is_whole(e: Any) -> bool:
    """Whether this is a polynomial in integers."""
    if e.is_Add or e.is_Mul or (e.is_Pow and e.exp.is_Integer and e.exp > 0):
        return all(map(_is_whole, e.args))
    return bool(e.is_Integer or (e.is_Symbol and e.is_integer))


def _power(x: Any, count: int) -> Any:
    return reduce(operator.mul, [x] * int(count))
