"""Where an expression is real, defined or smooth, and the parameters at which it may change its nature."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from typing import Any

import sympy as sp

from proofbook.checks._engine.claims import BINDERS, Facts, bound_variables, scalar_symbols
from proofbook.checks._engine.solver import positive

_REAL_WHERE = {
    **dict.fromkeys((sp.log, sp.loggamma, sp.Ci, sp.Chi, sp.li, sp.bessely, sp.besselk), (0, sp.oo)),
    **dict.fromkeys((sp.uppergamma, sp.lowergamma, sp.expint), (0, sp.oo)),
    **dict.fromkeys((sp.asin, sp.acos, sp.atanh, sp.erfinv), (-1, 1)),
    **dict.fromkeys((sp.polylog, sp.elliptic_k, sp.elliptic_e), (-sp.oo, 1)),
    **dict.fromkeys((sp.acosh, sp.acoth, sp.asec, sp.acsc), (1, sp.oo)),
    sp.erfcinv: (0, 2),
    sp.LambertW: (-1 / sp.E, sp.oo),
}
_DIVISORS = {
    sp.tan: sp.cos,
    sp.sec: sp.cos,
    sp.cot: sp.sin,
    sp.csc: sp.sin,
    sp.coth: sp.sinh,
    sp.csch: sp.sinh,
}
_ENTIRE = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.atan, sp.asinh)
_ENTIRE_SPECIAL = (sp.erf, sp.erfc, sp.erfi, sp.Si, sp.Shi, sp.fresnels, sp.fresnelc, sp.sinc, sp.Symbol)
_GAMMAS = (sp.gamma, sp.loggamma, sp.polygamma, sp.factorial, sp.Ei, sp.Ci, sp.lowergamma, sp.uppergamma)
KINKS = (sp.Abs, sp.Max, sp.Min)
JUMPS = (sp.Piecewise, sp.sign, sp.Heaviside, sp.floor, sp.ceiling, sp.frac, sp.Mod, sp.KroneckerDelta)


def parts(e: Any, local: Facts = (), inside: bool = True) -> Iterator[tuple[Any, Facts]]:
    """Every subexpression, with what is known where it is read: a case's condition, a variable's range."""
    yield e, local
    if isinstance(e, sp.Piecewise):
        for piece, condition in e.args:
            yield from parts(condition, local, inside)
            yield from parts(piece, (*local, condition), inside)
            local = (*local, sp.Not(condition))
    elif isinstance(e, sp.Integral | sp.Sum | sp.Product):
        if inside and len(e.limits[-1]) == 3:
            body, _, span = opened(e)
            for end in e.limits[-1][1:]:
                yield from parts(end, local) if end.is_finite is not False else ()
            yield from parts(body, (*local, *span))
    elif not isinstance(e, (*BINDERS, sp.Indexed, sp.MatrixSymbol)):
        for argument in e if isinstance(e, sp.MatrixBase) else e.args:
            yield from parts(argument, local, inside)


@cache
def opened(e: Any) -> tuple[Any, Any, Facts]:
    """What is under the outermost sum, product or integral, in a fresh variable, and its range."""
    old, low, high = e.limits[-1]
    continuous = isinstance(e, sp.Integral)
    x = sp.Dummy(old.name, real=True) if continuous else sp.Dummy(old.name, integer=True)
    body = e.func(e.function, *e.limits[:-1]) if len(e.limits) > 1 else e.function
    below = sp.Lt if continuous else sp.Le
    span = sp.And(below(low, x), below(x, high))
    if continuous and not (high - low).is_extended_nonnegative:
        span |= sp.And(below(high, x), below(x, low))
    return body.xreplace({old: x}), x, tuple(sp.ordered(sp.And.make_args(span)))


def _within(x: Any, ends: tuple[Any, Any], below: Any) -> Any:
    gaps = [sign * (x - end) for sign, end in zip((1, -1), ends, strict=True) if sp.S(end).is_finite]
    return sp.And(*(positive(gap, strict=below is sp.Lt) for gap in gaps))


def real_if(node: Any) -> Any:
    """A condition under which a node with real arguments is real, or a pole."""
    if node.is_Pow and not node.exp.is_integer:
        return _within(node.base, (0, sp.oo), sp.Le)
    if isinstance(node, sp.besselj | sp.besseli) and not node.order.is_integer:
        return _within(node.argument, (0, sp.oo), sp.Le)
    if type(node) in _REAL_WHERE:
        branch = isinstance(node, sp.LambertW) and len(node.args) > 1
        return sp.false if branch else _within(node.args[-1], _REAL_WHERE[type(node)], sp.Le)
    abstract = isinstance(node, sp.Symbol | sp.Indexed | sp.core.function.AppliedUndef)
    return sp.false if node is sp.I or (abstract and not node.is_real) else sp.true


def real_conditions(e: Any) -> Iterator[tuple[Any, Facts, Any]]:
    """For each part that might not be real: the part, what is known there, and what makes it real."""
    for node, local in parts(e):
        if isinstance(node, sp.Expr) and not node.is_Matrix and (goal := real_if(node)) is not sp.true:
            yield node, local, goal


def defined_if(e: Any) -> list[Any]:
    """Conditions under which ``e`` is a real number."""
    real = [sp.Or(sp.Not(sp.And(*local)), goal) for _, local, goal in real_conditions(e)]
    gammas = [positive(f.args[0] + int(isinstance(f, sp.factorial))) for f in e.atoms(sp.gamma, sp.factorial)]
    return [sp.false] if e.has(sp.nan, sp.zoo) else [*real, *gammas, *no_poles(e)]


def divisors(node: Any) -> list[Any]:
    """Expressions at whose zeros a node has a pole."""
    if (node.is_Pow and node.exp.is_negative) or isinstance(node, sp.log):
        return _factors(node.args[0])
    if isinstance(node, sp.atanh):
        return [1 - node.args[0], 1 + node.args[0]]
    return [_DIVISORS[type(node)](node.args[0])] if type(node) in _DIVISORS else []


def _factors(e: Any) -> list[Any]:
    if e.is_Mul:
        return [inner for factor in e.args for inner in _factors(factor)]
    if e.is_Pow and e.exp.is_number and e.exp.is_real:
        return _factors(e.base) if e.exp > 0 else []
    if e.is_Add and e.is_rational_function() and sp.count_ops(e) < 30 and not (form := sp.factor(e)).is_Add:
        return [factor for part in sp.Mul.make_args(form) for factor in _factors(part)]
    return [] if isinstance(e, sp.exp) or e.is_nonzero else [e]


def no_poles(*expressions: Any) -> Facts:
    """Facts that hold wherever the expressions have no pole."""
    facts = []
    for e in expressions:
        for node, local in parts(e, inside=False):
            needs = [sp.Ne(divisor, 0) for divisor in divisors(node) if not divisor.is_Matrix]
            if node.is_Pow and node.exp.is_negative is None and node.is_commutative and node.exp.is_real:
                needs.append(sp.Ne(node.base, 0) | (node.exp >= 0))
            facts += [sp.Or(sp.Not(sp.And(*local)), need) for need in needs]
    return tuple(dict.fromkeys(fact for fact in facts if fact is not sp.true))


def smooth_if(e: Any, x: Any, only_continuous: bool = False) -> Iterator[Any]:
    """Conditions under which ``e`` is differentiable in ``x``, or at least continuous."""
    for node in sp.preorder_traversal(e):
        if not (isinstance(node, sp.Expr) and node.has(x)) or isinstance(node, _ENTIRE + _ENTIRE_SPECIAL):
            continue
        yield from (sp.Ne(divisor, 0) for divisor in divisors(node))
        if node.is_Pow and not node.exp.is_Integer:
            inside = _within(node.base, (0, sp.oo), sp.Lt)
            at_zero = real_if(node) & _within(node.exp, (0, sp.oo), sp.Lt)
            yield inside | at_zero if only_continuous else inside
        elif isinstance(node, _GAMMAS):
            yield _within(node.args[-1], (-1 if isinstance(node, sp.factorial) else 0, sp.oo), sp.Lt)
        elif isinstance(node, sp.log | sp.asin | sp.acos | sp.atanh | sp.acosh):
            yield _within(node.args[0], _REAL_WHERE[type(node)], sp.Le if only_continuous else sp.Lt)
        elif isinstance(node, sp.Piecewise) and only_continuous:
            yield from _joins(node)
        elif not (node.is_Pow or type(node) in _DIVISORS or (only_continuous and isinstance(node, KINKS))):
            yield sp.false


def _joins(cases: Any) -> Iterator[Any]:
    """That each piece agrees with the whole up to the edge of its own set."""
    earlier = sp.false
    for piece, condition in cases.args:
        own = sp.to_nnf(condition & ~earlier, simplify=False)
        closure = own.replace(sp.Lt, sp.Le).replace(sp.Gt, sp.Ge).replace(sp.Ne, lambda *_: sp.true)
        yield sp.Or(sp.Not(closure), sp.Eq(piece, cases, evaluate=False))
        earlier |= condition


def switches(node: Any) -> list[Any]:
    """Expressions at whose zeros a node has a kink or a jump."""
    if isinstance(node, sp.Max | sp.Min | sp.Rel | sp.KroneckerDelta):
        return [
            a - b for a, b in combinations(node.args, 2) if isinstance(a, sp.Expr) and isinstance(b, sp.Expr)
        ]
    if isinstance(node, sp.floor | sp.ceiling | sp.frac | sp.Mod):
        ratio = node.args[0] / node.args[1] if isinstance(node, sp.Mod) else node.args[0]
        return [ratio, ratio - 1]
    if node.is_Pow and not node.exp.is_Integer:
        return [node.base, *([node.exp] if node.base == 0 else [])]
    return [node.args[0]] if isinstance(node, sp.Abs | sp.sign | sp.Heaviside | sp.atan2 | sp.acot) else []


def landmarks(e: Any) -> list[Any]:
    """Expressions in the free symbols at whose zeros an answer for generic values may be wrong."""
    found = []
    for node in sp.preorder_traversal(e):
        if isinstance(node, (*JUMPS, sp.Rel)) or (node.is_Pow and node.base == 0):
            found += switches(node)
        elif isinstance(node, sp.Derivative):
            found += [g for part in sp.preorder_traversal(node.expr) for g in switches(part)]
        elif isinstance(node, BINDERS):
            found += _coefficients(node) + _at_the_ends(node)
    free = set(scalar_symbols(e))
    usable = (g for g in found if isinstance(g, sp.Expr) and g.is_commutative and not g.has(*BINDERS))
    factors = {f for g in usable for f in _factors(g) if f.free_symbols and f.free_symbols <= free}
    return sorted({-f if f.could_extract_minus_sign() else f for f in factors}, key=sp.default_sort_key)


def _coefficients(node: Any) -> list[Any]:
    """What multiplies the bound variables, and the differences between their rates of growth."""
    variables = bound_variables(node)
    found: list[Any] = []
    rates = {sp.S.One}
    scalars = [part for part in sp.preorder_traversal(node.args[0]) if part.is_commutative and part.args]
    for part in scalars:
        if not (isinstance(part, sp.Expr) and part.has(*variables)):
            continue
        if part.is_Add or part.is_Mul:
            groups: dict[Any, Any] = defaultdict(int)
            for term in sp.Add.make_args(sp.expand_mul(part, deep=False) if part.is_Add else part):
                coefficient, rest = term.as_independent(*variables, as_Add=False)
                groups[rest] += coefficient
            found += groups.values()
        elif part.is_Pow:
            rates |= {side for side in part.args if not side.has(*variables)}
        elif isinstance(part, sp.exp | sp.sin | sp.cos | sp.sinh | sp.cosh):
            rates |= {rate for x in variables if not (rate := part.args[0].diff(x)).has(*variables)}
    pairs = combinations(sorted(rates, key=sp.default_sort_key), 2)
    return [*found, *rates, *(a + sign * b for a, b in pairs for sign in (1, -1))]


def _at_the_ends(node: Any) -> list[Any]:
    """What is zero when a pole or a kink enters the range, or the range becomes empty."""
    if isinstance(node, sp.Limit):
        ends = [node.args[1:3]]
    elif isinstance(node, sp.Subs):
        ends = list(zip(node.variables, node.point, strict=True))
    else:
        ends = [(x, end) for x, *limits in node.limits for end in limits]
    inner = [g for part in sp.preorder_traversal(node.args[0]) for g in divisors(part) + switches(part)]
    found = [g.subs(x, end) for x, end in ends for g in inner if g.has(x) and end.is_finite is not False]
    if isinstance(node, sp.Sum | sp.Product):
        found += [high - low + 1 for _, low, high in node.limits if (high - low).is_finite is not False]
    return found
