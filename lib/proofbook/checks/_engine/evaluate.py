"""Evaluate a SymPy expression from its definition, in ball arithmetic, without asking SymPy for a value.

Noncommuting symbols and matrix symbols are matrices, and abstract functions are concrete stand-ins.
Limits, derivatives, series and most integrals are only estimated; a ``certain`` evaluation refuses them.
"""

import operator
import random
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, lru_cache, reduce
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, acb_mat, arb, ctx, fmpq
from sympy.core.function import AppliedUndef
from sympy.tensor.array.array_derivatives import ArrayDerivative

from proofbook.checks._engine import calculus
from proofbook.checks._engine.calculus import PRECISION, NoValue, Undefined, Unevaluable, Value
from proofbook.checks._engine.functions import FUNCTIONS, MEROMORPHIC, real, whole

Point = dict[Any, Any]  # a value for each symbol, and under SEED the choice of stand-ins
Compiled = Callable[[Point], Value]
SEED = sp.Dummy("seed")
SAME_NAMES, SAME_INDICES = 1, 2  # a seed with this remainder by 8 makes stand-ins alike, as tight bounds need
INFINITE_PROCESSES = (sp.Integral, sp.Sum, sp.Product, sp.Limit)
_MOST_TERMS = 200_000
_certain = ContextVar("certain", default=False)


def evaluate(e: Any, point: Point, certain: bool = False, bits: int = 0) -> Value:
    """The value of ``e`` at a point of exact numbers. If ``certain``, the ball provably holds it."""
    return _evaluate(e, tuple(point.items()), certain, bits or PRECISION * (1 if _is_costly(e) else 8))


@cache
def _is_costly(e: Any) -> bool:
    return bool(e.has(*INFINITE_PROCESSES))


@lru_cache(maxsize=2048)  # a wrong version usually keeps one side, and that side is the slow one
def _evaluate(e: Any, values: tuple[tuple[Any, Any], ...], certain: bool, bits: int) -> Value:
    _certain.set(certain)
    with ctx.workprec(bits):
        try:
            return compiled(e)({x: int(v) if x is SEED else compiled(v)({}) for x, v in values})
        except (ArithmeticError, AttributeError, IndexError, KeyError, TypeError, ValueError):
            raise Unevaluable(f"{e} holds an operation that cannot be evaluated") from None


def _estimating(what: str) -> None:
    if _certain.get():
        raise Unevaluable(f"{what} is only estimated")


def allows(symbol: Any, value: Any) -> bool:
    """Whether a number meets a symbol's assumptions."""
    declared = symbol._assumptions_orig.items()  # what follows from these need not be asked, which is slow
    return all(getattr(value, f"is_{fact}") is truth for fact, truth in declared if truth is not None)


def _sign(value: Any) -> int:
    part = real(value)
    if part.is_nan() or (part.contains(0) and part.rad() > 1e-30):
        raise Unevaluable("a sign is not known")
    if part.contains(0) and not part.is_zero():
        _estimating("a tie")
    return int(part > 0) - int(part < 0)


def _floor(value: Any) -> Any:
    nearest = acb((real(value) + 0.5).mid().floor())
    return nearest - int(_sign(value - nearest) < 0)


def _matrix(rows: int, columns: int, entry: Callable[[int, int], Any]) -> Value:
    return np.array([[acb(entry(i, j)) for j in range(columns)] for i in range(rows)], dtype=object)


def identity_matrix(rows: int) -> Value:
    """The identity matrix, which a scalar multiplies when it meets a noncommuting symbol."""
    return _matrix(rows, rows, lambda i, j: int(i == j))


def _add(a: Value, b: Value) -> Value:
    if isinstance(a, np.ndarray) == isinstance(b, np.ndarray):
        return a + b
    matrix, scalar = (a, b) if isinstance(a, np.ndarray) else (b, a)
    return matrix + identity_matrix(len(matrix)) * scalar


def _multiply(a: Value, b: Value) -> Value:
    if isinstance(b, np.ndarray):
        return a @ b if isinstance(a, np.ndarray) else b * a
    return a * b


def _power(base: Value, exponent: Any) -> Value:
    if isinstance(base, np.ndarray):
        try:
            matrix, count = acb_mat(base.tolist()), whole(exponent)
            return np.array(((matrix.inv() if count < 0 else matrix) ** abs(count)).tolist(), dtype=object)
        except ZeroDivisionError:
            raise Undefined("a matrix is singular") from None
    if not base.contains(0) or not base.is_finite():
        return base**exponent
    if exponent.is_zero():
        return acb(1)
    if not exponent.real > 0:
        raise Undefined("division by zero")
    if base.is_zero():
        return acb(0)
    bound = arb(0, (base.abs_upper() ** exponent.real * (4 * abs(exponent.imag)).exp()).abs_upper())
    return acb(bound) if base.imag.is_zero() and exponent.unique_fmpz() else acb(bound, bound)


def _with_poles(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*arguments: Any) -> Any:
        value = function(*arguments)
        if not value.is_finite() and all(x.is_finite() and x.rad() < 1e-20 for x in arguments):
            raise Undefined("a function has a pole here")
        return value

    return checked


def _entrywise(function: Callable[[Any], Any]) -> Callable[[Value], Value]:
    return np.frompyfunc(function, 1, 1)  # type: ignore[no-any-return]


_RULES: dict[Any, Callable[..., Value]] = {
    **{kind: _with_poles(function) for kind, function in FUNCTIONS.items()},
    sp.exp: acb.exp,
    **dict.fromkeys((sp.Add, sp.MatAdd), lambda *terms: reduce(_add, terms)),
    **dict.fromkeys((sp.Mul, sp.MatMul), lambda *factors: reduce(_multiply, factors)),
    **dict.fromkeys((sp.Pow, sp.MatPow), _power),
    sp.Inverse: lambda matrix, *_: _power(matrix, acb(-1)),
    sp.UnevaluatedExpr: lambda value: value,
    sp.Abs: lambda x: acb(abs(x)),
    sp.re: lambda x: acb(x.real),
    sp.im: lambda x: acb(x.imag),
    sp.conjugate: _entrywise(lambda x: x.conjugate()),
    sp.sign: lambda x: acb(_sign(x)) if x.imag.contains(0) else x / abs(x),
    sp.floor: _floor,
    sp.ceiling: lambda x: -_floor(-x),
    sp.frac: lambda x: x - _floor(x),
    sp.Mod: lambda x, y: x - y * _floor(x * _power(y, acb(-1))),
    sp.Max: lambda *values: acb(reduce(arb.max, map(real, values))),
    sp.Min: lambda *values: acb(reduce(arb.min, map(real, values))),
    sp.Heaviside: lambda x, at_zero: (at_zero, acb(1), acb(0))[_sign(x)],
    sp.KroneckerDelta: lambda i, j: acb(int(_sign(i - j) == 0)),
    sp.Eq: lambda a, b: _sign(acb(abs(a - b))) == 0,
    sp.Ne: lambda a, b: _sign(acb(abs(a - b))) != 0,
    sp.Lt: lambda a, b: _sign(a - b) < 0,
    sp.Le: lambda a, b: _sign(a - b) <= 0,
    sp.Gt: lambda a, b: _sign(a - b) > 0,
    sp.Ge: lambda a, b: _sign(a - b) >= 0,
    sp.And: lambda *truths: all(truths),
    sp.Or: lambda *truths: any(truths),
    sp.Not: operator.not_,
    sp.Implies: lambda premise, conclusion: conclusion or not premise,
    sp.Transpose: np.transpose,
    sp.Adjoint: lambda matrix: _entrywise(lambda x: x.conjugate())(matrix).T,
    sp.Trace: lambda matrix: np.trace(np.atleast_2d(matrix)),
    sp.Determinant: lambda matrix: acb_mat(matrix.tolist()).det(),
    sp.KroneckerProduct: lambda *factors: reduce(np.kron, factors),
    sp.HadamardProduct: lambda *factors: reduce(operator.mul, factors),
    sp.Identity: lambda rows: identity_matrix(whole(rows)),
    sp.ZeroMatrix: lambda rows, columns: _matrix(whole(rows), whole(columns), lambda i, j: 0),
    sp.OneMatrix: lambda rows, columns: _matrix(whole(rows), whole(columns), lambda i, j: 1),
    sp.matrices.expressions.matexpr.MatrixElement: lambda m, i, j: m[whole(i), whole(j)],
}
_CONSTANTS: dict[Any, Callable[[], Any]] = {
    sp.pi: acb.pi,
    sp.E: lambda: acb(1).exp(),
    sp.I: lambda: acb(0, 1),
    sp.EulerGamma: lambda: acb(arb.const_euler()),
    sp.Catalan: lambda: acb(arb.const_catalan()),
    sp.GoldenRatio: lambda: (1 + acb(5).sqrt()) / 2,
    sp.oo: lambda: acb(arb("inf")),
    -sp.oo: lambda: acb(arb("-inf")),
    sp.true: lambda: True,
    sp.false: lambda: False,
}


@lru_cache(maxsize=2**16)
def compiled(e: Any) -> Compiled:
    """Turn an expression into a function from a point to its value."""
    if isinstance(e, sp.Symbol) and e.is_commutative:
        return lambda point: point[e]
    if isinstance(e, sp.Rational):
        fraction = fmpq(int(e.p), int(e.q))
        return lambda point: acb(fraction)
    if e in _CONSTANTS:
        return lambda point: _CONSTANTS[e]()
    if isinstance(e, sp.Symbol | sp.MatrixSymbol | sp.Indexed | AppliedUndef):
        return lambda point: point[e] if e in point else _stand_in(e, point)
    if isinstance(e, sp.BlockMatrix):
        return lambda point: np.block(
            [[compiled(block)(point) for block in row] for row in e.blocks.tolist()]
        )
    if isinstance(e, sp.MatrixBase):
        return lambda point: _explicit(e, point)
    if isinstance(e, sp.Integral | sp.Sum | sp.Product):
        inner = e.func(e.function, *e.limits[:-1]) if len(e.limits) > 1 else e.function
        if len(e.limits[-1]) != 3:
            raise Unevaluable("an integral without limits has no value")
        return (_integral if isinstance(e, sp.Integral) else _sum_or_product)(e, inner, *e.limits[-1])
    if type(e) in _BINDERS:
        return lambda point: _BINDERS[type(e)](e, point)
    if isinstance(e, sp.exp) and not e.is_commutative:
        return lambda point: np.array(acb_mat(compiled(e.args[0])(point).tolist()).exp().tolist())
    if type(e) not in _RULES:
        raise Unevaluable(f"there is no independent way to evaluate {type(e).__name__}")
    rule = _RULES[type(e)]
    parts = [compiled(part) for part in e.args]
    return lambda point: rule(*[part(point) for part in parts])


def _explicit(e: Any, point: Point) -> Value:
    entries = [[compiled(entry)(point) for entry in row] for row in e.tolist()]
    if all(entry.is_commutative for entry in e):
        return np.array(entries, dtype=object)
    return np.block([[_add(identity_matrix(3) * acb(0), entry) for entry in row] for row in entries])


def _source(seed: int, name: Any, indices: list[int]) -> random.Random:
    alike = seed % 8
    key = (seed, None if alike == SAME_NAMES else name, None if alike == SAME_INDICES else indices)
    return random.Random(str(key))


@lru_cache(maxsize=1024)
def concrete(call: Any, seed: int) -> Any:
    """A smooth and integrable stand-in for an abstract function, at the call's arguments."""
    if call.is_algebraic or call.is_nonpositive or call.is_real is False or not call.is_commutative:
        raise Unevaluable(f"there is no stand-in for the function {call.func}")
    source = _source(seed, call.func, [])
    phase = sp.Add(*(x * source.randint(20, 64) for x in call.args), source.randint(1, 384)) / 64
    lift = sp.Rational(6 if call.is_nonnegative or call.is_nonzero else 1, 4)
    return (sp.sin(phase) + lift) * sp.exp(-sp.Add(*(x**2 for x in call.args)) / 16)


def _stand_in(e: Any, point: Point) -> Value:
    """A value for an object that the claim quantifies over, the same wherever the object recurs."""
    if isinstance(e, AppliedUndef):
        return compiled(concrete(e, point[SEED]))(point)
    indices = [whole(compiled(index)(point)) for index in e.indices] if isinstance(e, sp.Indexed) else []
    name = e.base if indices else e.name
    source = _source(point[SEED], name, indices)
    if indices:
        drawn = (sp.Rational(source.randint(-48, 48), 1 if e.is_integer else 16) for _ in range(200))
        if (entry := next((value for value in drawn if allows(e.base.label, value)), None)) is None:
            raise Unevaluable(f"there is no stand-in for {name}")
        return compiled(entry)({})
    shape = [whole(compiled(side)(point)) for side in e.shape] if e.is_Matrix else (3, 3)
    if not 0 < min(shape) <= max(shape) <= 64:
        raise Undefined("a matrix has no rows, or too many")
    return _matrix(shape[0], shape[1], lambda i, j: source.randint(-999, 999) / 512)


def _landmarks(integrand: Any, x: Any) -> list[Any]:
    """Expressions whose zeros may be kinks, poles or peaks. A useless one only adds a cut."""
    found = set()
    for part in sp.preorder_traversal(integrand):
        if isinstance(part, sp.Abs | sp.sign | sp.Heaviside | sp.log):
            found.add(part.args[0])
        elif isinstance(part, sp.Pow) and not (part.exp.is_Integer and part.exp > 0 and not part.base.is_Add):
            found.add(part.base)
        elif isinstance(part, sp.Max | sp.Min | sp.Rel):
            found.update(a - b for a, b in combinations(part.args, 2))
        elif isinstance(part, sp.floor | sp.ceiling):
            found.add(sp.sin(sp.pi * part.args[0]))
        elif isinstance(part, sp.exp) and part.args[0].is_polynomial(x):
            found.add(part.args[0].diff(x))
    usable = (g for g in found if g.has(x) and g.free_symbols <= integrand.free_symbols and g.is_commutative)
    return sorted((g for g in usable if not g.has(*INFINITE_PROCESSES)), key=sp.default_sort_key)


def _integral(e: Any, integrand: Any, x: Any, lower: Any, upper: Any) -> Compiled:
    f = compiled(integrand)
    marks = [
        (compiled(g), bool(g.is_polynomial(x)) and not g.diff(x).has(x)) for g in _landmarks(integrand, x)
    ]
    speeds = {wave.args[0].diff(x) for wave in integrand.atoms(sp.sin, sp.cos) if wave.has(x)}
    speed = speeds.pop() if len(speeds) == 1 and not next(iter(speeds)).has(x) else None

    def value(point: Point) -> Value:
        nested = point.get("nested", False) or integrand.has(sp.Integral)
        at = {**point, "nested": True}
        a, b = (real(compiled(end)(point)) for end in (lower, upper))
        if a > b:
            return -compiled(e.func(integrand, (x, upper, lower)))(point)
        if _certain.get():
            return _enclosed_integral(integrand, x, a, b, point)
        cuts = [] if a.is_finite() or b.is_finite() else [arb(0)]
        for g, linear in marks:
            with suppress(Unevaluable):
                if linear:
                    start = g({**at, x: acb(0)})
                    cuts.append((start / (start - g({**at, x: acb(1)}))).real.mid())
                else:
                    cuts += calculus.roots(lambda t, g=g: g({**at, x: t}), a, b)  # type: ignore[misc]
        kept = [a]
        for cut in sorted(cut for cut in cuts if cut.is_finite() and a < cut < b):
            kept += [] if abs(cut - kept[-1]) < 1e-25 * abs(cut) or cut == kept[-1] else [cut]
        half_period = None if speed is None else arb.pi() / abs(compiled(speed)(point))
        if not a < b:
            return acb(0)
        try:
            return calculus.integrate(
                lambda t: f({**at, x: t}), [*kept, b], 12 if nested else 22, half_period
            )
        except Undefined:  # a pole of the whole integrand is one of the claim, and any other is not
            inside = (
                (a + b / 7) * 7 / 8 if (b - a).is_finite() else a + 0.3 if a.is_finite() else b.min(0) - 0.3
            )
            f({**at, x: acb(inside)})
            raise NoValue("an integrand has a pole inside its range") from None

    return value


def _enclosed_integral(integrand: Any, x: Any, a: Any, b: Any, point: Point) -> Value:
    """Arb's own quadrature, which bounds its error if it is told where the integrand is analytic."""

    def as_root(u: Any) -> Any:
        return sp.Pow(u**2, sp.S.Half, evaluate=False) if u.is_real else sp.Abs(u)

    body = integrand.rewrite(sp.Max, sp.Min, sp.Abs).replace(sp.Abs, as_root)
    nodes = [node for node in sp.preorder_traversal(body) if node.has(x) and node != x]
    branching = [n for n in nodes if isinstance(n, sp.log) or (n.is_Pow and not n.exp.is_Integer)]
    known = all(type(node) in {sp.Add, sp.Mul, sp.Pow, sp.log, *MEROMORPHIC} for node in nodes)
    if not (known and (b - a).is_finite()):
        _estimating("an integral")

    def f(t: Any, analytic: bool) -> Any:
        at = {**point, x: t}
        with suppress(Unevaluable):
            if not analytic or all(compiled(node.args[0])(at).real > 0 for node in branching):
                return compiled(body)(at)
        return acb("nan")

    with ctx.workprec(96):
        return acb.integral(f, a, b, abs_tol=0, eval_limit=20_000)


def _sum_or_product(e: Any, term: Any, k: Any, lower: Any, upper: Any) -> Compiled:
    f, adding = compiled(term), isinstance(e, sp.Sum)

    def value(point: Point) -> Value:
        def at(index: int) -> Value:
            return f({**point, k: acb(index)})

        def tail(start: int, step: int) -> Value:
            _estimating("a series")
            if adding:
                return calculus.series(lambda j: at(start + step * j))
            return calculus.series(lambda j: at(start + step * j).log()).exp()

        a, b = (None if end.is_infinite else whole(compiled(end)(point)) for end in (lower, upper))
        if a is None or b is None:
            if lower == sp.oo or upper == -sp.oo:
                raise Unevaluable("the limits of a series are reversed")
            parts = [tail(a or 0, 1)] if b is None else []
            parts += [tail(-1 if b is None else b, -1)] if a is None else []
        elif b < a - 1:
            _estimating("a sum or product that runs backwards, taken as empty,")
            parts = []
        elif b - a > _MOST_TERMS:
            raise Unevaluable(f"a sum has more than {_MOST_TERMS} terms")
        else:
            parts = [at(index) for index in range(a, b + 1)]
        return reduce(_add if adding else _multiply, parts) if parts else acb(int(not adding))

    return value


def _piecewise(e: Any, point: Point) -> Value:
    for piece, condition in e.args:
        if compiled(condition)(point):
            return compiled(piece)(point)
    raise NoValue("no case of a piecewise expression applies")


def _limit(e: Any, point: Point) -> Value:
    _estimating("a limit")
    body, x, target, direction = e.args
    closed_form, f = not body.has(*INFINITE_PROCESSES, sp.Derivative), compiled(body)
    if target.is_infinite:
        scale = acb(int(sp.sign(target))) * (1 if x.is_integer or not closed_form else acb(2).sqrt())
        return calculus.limit(lambda n: f({**point, x: scale * n}), closed_form)

    def from_side(side: int) -> Value:
        return calculus.limit(lambda n: f({**point, x: compiled(target)(point) + side / n}), closed_form)

    first, *rest = (from_side(1 if sign == "+" else -1) for sign in str(direction))
    if rest and not (first == rest[0] or (first.is_finite() and first.overlaps(rest[0]))):
        raise NoValue("the two one-sided limits differ")
    return first


def _derivative(e: Any, point: Point) -> Value:
    _estimating("a derivative")
    *earlier, (x, order) = e.variable_count
    f = compiled(sp.Derivative(e.expr, *earlier) if earlier else e.expr)
    count = whole(compiled(order)(point))
    closed_form = not e.has(sp.Integral, sp.Limit, sp.oo)
    if isinstance(x, sp.Symbol) and x.is_commutative:
        return calculus.derivative(lambda t: f({**point, x: t}), point.get(x, acb(0)), count, closed_form)
    if not (isinstance(x, sp.MatrixSymbol) and count == 1 and np.size(f(point)) == 1):
        raise Unevaluable(f"a derivative in {x} cannot be taken numerically")
    matrix = compiled(x)(point)

    def entry(*place: int) -> Value:
        def moved(t: Any) -> Value:
            changed = matrix.copy()
            changed[place] = t
            return np.ravel(f({**point, x: changed}))[0]

        return calculus.derivative(moved, matrix[place], 1, closed_form)

    return _matrix(len(matrix), len(matrix.T), entry)


def _substitution(e: Any, point: Point) -> Value:
    values = {x: compiled(value)(point) for x, value in zip(e.variables, e.point, strict=True)}
    if not all(isinstance(x, sp.Symbol) and x.is_commutative for x in values):
        raise Unevaluable("only a commuting symbol can be substituted numerically")
    return compiled(e.expr)(point | values)


_BINDERS: dict[Any, Callable[[Any, Point], Value]] = {
    sp.Piecewise: _piecewise,
    sp.Limit: _limit,
    sp.Derivative: _derivative,
    ArrayDerivative: _derivative,
    sp.Subs: _substitution,
}
