"""Evaluate a SymPy expression from its definition, in ball arithmetic, without asking SymPy for a value.

Noncommuting symbols and matrix symbols are matrices, and abstract functions are concrete stand-ins.
"""

import operator
import random
from collections.abc import Callable
from contextlib import suppress
from functools import cache, reduce
from itertools import combinations
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from flint import acb, acb_mat, arb, fmpq
from sympy.core.function import AppliedUndef
from sympy.tensor.array.array_derivatives import ArrayDerivative
from sympy.utilities.lambdify import MPMATH_TRANSLATIONS

from proofbook.checks._engine import calculus
from proofbook.checks._engine.calculus import Undefined, Unevaluable, Value

Point = dict[Any, Any]  # a value for each symbol, and under "seed" the choice of stand-ins
Compiled = Callable[[Point], Value]
INFINITE_PROCESSES = (sp.Integral, sp.Sum, sp.Product, sp.Limit)
_MOST_TERMS = 200_000
_ARB_NAMES = "exp sin cos tan cot sec csc sinh cosh tanh coth sech csch asin acos atan asinh acosh atanh"
_ARB_FUNCTIONS = {getattr(sp, name): name for name in f"{_ARB_NAMES} erf erfc erfi".split()}


def number(value: Any) -> Any:
    """A SymPy rational, or a Gaussian rational, as a ball."""
    return acb(*(arb(fmpq(int(part.p), int(part.q))) for part in value.as_real_imag()))


def real(value: Any) -> Any:
    """The real ball inside a value that has to be real."""
    if not (isinstance(value, acb) and value.imag.contains(0)):
        raise Unevaluable("a value that must be real is not")
    return value.real


def _sign(value: Any) -> int:
    part = real(value)
    if part.is_nan() or (part.contains(0) and part.rad() > 1e-30):
        raise Unevaluable("a sign is not known")
    return int(part > 0) - int(part < 0)


def _integer(value: Any) -> int:
    whole = value.unique_fmpz()
    if whole is None:
        raise Unevaluable("an index or a size is not a whole number; declare its symbol an integer")
    return int(whole)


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
            matrix, count = acb_mat(base.tolist()), _integer(exponent)
            return np.array(((matrix.inv() if count < 0 else matrix) ** abs(count)).tolist(), dtype=object)
        except ZeroDivisionError:
            raise Undefined("a matrix is singular") from None
    if not base.contains(0) or not base.is_finite():
        return base**exponent
    if exponent.is_zero():
        return acb(1)
    if not exponent.real > 0:
        raise Undefined("division by zero")
    return acb(0) if base.is_zero() else calculus.widened(acb(0), base.abs_upper() ** exponent.real)


def _finite(value: Any) -> Any:
    if not value.is_finite():
        raise Undefined("a function has a pole here")
    return value


def _binomial(n: Any, k: Any) -> Any:
    if k.unique_fmpz() is None or not k.is_exact():
        return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()
    return acb(0) if k.real < 0 else (n - k + 1).rising(k) * (k + 1).rgamma()


def _entrywise(function: Callable[[Any], Any]) -> Callable[[Value], Value]:
    return np.frompyfunc(function, 1, 1)  # type: ignore[no-any-return]


_RULES: dict[Any, Callable[..., Value]] = {
    **{kind: operator.methodcaller(name) for kind, name in _ARB_FUNCTIONS.items()},
    **dict.fromkeys((sp.Add, sp.MatAdd), lambda *terms: reduce(_add, terms)),
    **dict.fromkeys((sp.Mul, sp.MatMul), lambda *factors: reduce(_multiply, factors)),
    **dict.fromkeys((sp.Pow, sp.MatPow), _power),
    sp.Inverse: lambda matrix, *_: _power(matrix, acb(-1)),
    sp.UnevaluatedExpr: lambda value: value,
    sp.log: lambda x, base=None: _finite(x.log() if base is None else x.log() / base.log()),
    sp.gamma: lambda x: _finite(x.gamma()),
    sp.factorial: lambda x: _finite((x + 1).gamma()),
    sp.binomial: _binomial,
    sp.Abs: lambda x: acb(abs(x)),
    sp.re: lambda x: acb(x.real),
    sp.im: lambda x: acb(x.imag),
    sp.conjugate: _entrywise(lambda x: x.conjugate()),
    sp.sign: lambda x: acb(_sign(x)) if x.imag.contains(0) else x / abs(x),
    sp.floor: _floor,
    sp.ceiling: lambda x: -_floor(-x),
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
    sp.Transpose: np.transpose,
    sp.Adjoint: lambda matrix: _entrywise(lambda x: x.conjugate())(matrix).T,
    sp.Trace: np.trace,
    sp.Determinant: lambda matrix: acb_mat(matrix.tolist()).det(),
    sp.KroneckerProduct: lambda *factors: reduce(np.kron, factors),
    sp.HadamardProduct: lambda *factors: reduce(operator.mul, factors),
    sp.Identity: lambda rows: identity_matrix(_integer(rows)),
    sp.ZeroMatrix: lambda rows, columns: _matrix(_integer(rows), _integer(columns), lambda i, j: 0),
    sp.OneMatrix: lambda rows, columns: _matrix(_integer(rows), _integer(columns), lambda i, j: 1),
    sp.matrices.expressions.matexpr.MatrixElement: lambda m, i, j: m[_integer(i), _integer(j)],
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


@cache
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
        return lambda point: _stand_in(e, point)
    if isinstance(e, sp.BlockMatrix):
        return lambda point: np.block(
            [[compiled(block)(point) for block in row] for row in e.blocks.tolist()]
        )
    if isinstance(e, sp.MatrixBase):
        return lambda point: _explicit(e, point)
    if isinstance(e, sp.Integral | sp.Sum | sp.Product):
        inner = e.func(e.function, *e.limits[:-1]) if len(e.limits) > 1 else e.function
        if len(e.limits[-1]) != 3:
            raise Unevaluable("an indefinite integral has no value; give its limits")
        return (_integral if isinstance(e, sp.Integral) else _sum_or_product)(e, inner, *e.limits[-1])
    if type(e) in _BINDERS:
        return lambda point: _BINDERS[type(e)](e, point)
    if isinstance(e, sp.exp) and not e.is_commutative:
        return lambda point: np.array(acb_mat(compiled(e.args[0])(point).tolist()).exp().tolist())
    rule, parts = _RULES.get(type(e)) or _special_function(e), [compiled(part) for part in e.args]
    return lambda point: rule(*[part(point) for part in parts])


def _explicit(e: Any, point: Point) -> Value:
    entries = [[compiled(entry)(point) for entry in row] for row in e.tolist()]
    if all(entry.is_commutative for entry in e):
        return np.array(entries, dtype=object)
    return np.block([[_add(identity_matrix(3) * acb(0), entry) for entry in row] for row in entries])


def _special_function(e: Any) -> Callable[..., Any]:
    name = MPMATH_TRANSLATIONS.get(type(e).__name__, type(e).__name__)
    if not (isinstance(e, sp.Function) and type(e).__module__.startswith("sympy.") and hasattr(mpmath, name)):
        raise Unevaluable(f"there is no independent way to evaluate {type(e).__name__}")

    def through_mpmath(*values: Any) -> Any:
        if any(value.rad() > 1e-60 * value.abs_upper() for value in values):
            raise Unevaluable(f"the argument of {name} is not known closely enough")
        with mpmath.workdps(130):
            exact = [value.unique_fmpz() if value.is_exact() else None for value in values]
            arguments = [
                int(whole) if whole is not None else mpmath.mpmathify(v.real if v.imag.is_zero() else v)
                for v, whole in zip(values, exact, strict=True)
            ]
            try:
                answer = _finite(acb(mpmath.mpc(getattr(mpmath, name)(*arguments))))
            except (ValueError, ZeroDivisionError):
                raise Undefined(f"{name} has no value here") from None
        return calculus.widened(answer, answer.abs_upper() * 1e-100)

    return through_mpmath


def _stand_in(e: Any, point: Point) -> Value:
    """A value for an object that the claim quantifies over, the same wherever the object recurs."""
    indices = [_integer(compiled(index)(point)) for index in e.indices] if isinstance(e, sp.Indexed) else []
    name = e.base if indices else e.func if isinstance(e, AppliedUndef) else e.name
    source = random.Random(f"{point['seed']} {name} {indices}")
    if indices:
        low = 1 if e.is_nonnegative else -48
        high = -1 if e.is_nonpositive else 48
        return acb(source.randint(low, high)) / (1 if e.is_integer else 16)
    if isinstance(e, AppliedUndef):
        if e.is_integer or e.is_nonpositive or not e.is_commutative:
            raise Unevaluable(f"there is no stand-in for the function {name}")
        values = [compiled(argument)(point) for argument in e.args]
        phase = sum((value * source.uniform(0.3, 1) for value in values), acb(source.uniform(0, 6)))
        decay = (-sum((value * value for value in values), acb(0)) / 16).exp()
        return (phase.sin() + (1.5 if e.is_nonnegative else 0.25)) * decay
    shape = [_integer(compiled(side)(point)) for side in e.shape] if e.is_Matrix else (3, 3)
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
        return calculus.integrate(lambda t: f({**at, x: t}), [*kept, b], 12 if nested else 22, half_period)

    return value


def _sum_or_product(e: Any, term: Any, k: Any, lower: Any, upper: Any) -> Compiled:
    f, adding = compiled(term), isinstance(e, sp.Sum)

    def value(point: Point) -> Value:
        def at(index: int) -> Value:
            return f({**point, k: acb(index)})

        def tail(start: int, step: int) -> Value:
            if adding:
                return calculus.series(lambda j: at(start + step * j))
            return calculus.series(lambda j: at(start + step * j).log()).exp()

        a, b = (None if end.is_infinite else _integer(compiled(end)(point)) for end in (lower, upper))
        if a is None or b is None:
            if lower == sp.oo or upper == -sp.oo:
                raise Unevaluable("the limits of a series are reversed")
            parts = [tail(a or 0, 1)] if b is None else []
            parts += [tail(-1 if b is None else b, -1)] if a is None else []
        elif b < a - 1:
            raise Undefined("a sum runs backwards")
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
    raise Undefined("no case of a piecewise expression applies")


def _limit(e: Any, point: Point) -> Value:
    body, x, target, direction = e.args
    closed_form, f = not body.has(*INFINITE_PROCESSES, sp.Derivative), compiled(body)
    if target.is_infinite:
        scale = acb(int(sp.sign(target))) * (1 if x.is_integer or not closed_form else acb(2).sqrt())
        return calculus.limit(lambda n: f({**point, x: scale * n}), closed_form)

    def from_side(side: int) -> Value:
        return calculus.limit(lambda n: f({**point, x: compiled(target)(point) + side / n}), closed_form)

    first, *rest = (from_side(1 if sign == "+" else -1) for sign in str(direction))
    if rest and not (first == rest[0] or (first.is_finite() and first.overlaps(rest[0]))):
        raise Unevaluable("the two one-sided limits differ")
    return first


def _derivative(e: Any, point: Point) -> Value:
    *earlier, (x, order) = e.variable_count
    if not (isinstance(x, sp.Symbol) and x.is_commutative):
        raise Unevaluable(f"a derivative in {x} cannot be taken numerically")
    f = compiled(sp.Derivative(e.expr, *earlier) if earlier else e.expr)
    count, closed_form = _integer(compiled(order)(point)), not e.has(*INFINITE_PROCESSES)
    return calculus.derivative(lambda t: f({**point, x: t}), point.get(x, acb(0)), count, closed_form)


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
