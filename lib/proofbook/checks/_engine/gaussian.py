"""Integrals of polynomials times Gaussians or exponentials, from the recurrence of their moments."""

from typing import Any

import sympy as sp

from proofbook.checks._engine import domain
from proofbook.checks._engine.claims import Facts
from proofbook.checks._engine.solver import follows, positive

Term = tuple[Any, Any]  # a polynomial, and the exponent of the exponential that it multiplies
_MOST_TERMS = 200


class _NotGaussian(Exception):
    """The integrand is of another kind."""


def integral(node: Any, facts: Facts) -> Any:
    """The value of an integral, if its integrand is of this kind; otherwise the integral itself."""
    if len(node.limits[0]) != 3 or not node.function.is_commutative:
        return node
    body, x, _ = domain.opened(sp.Integral(node.function, node.limits[0]))
    try:
        value = _by_pieces(
            body.rewrite([sp.cosh, sp.sinh, sp.cos, sp.sin], sp.exp), x, node.limits[0][1:], facts
        )
    except _NotGaussian:
        return node
    return integral(sp.Integral(value, *node.limits[1:]), facts) if len(node.limits) > 1 else value


def _by_pieces(body: Any, x: Any, ends: tuple[Any, Any], facts: Facts) -> Any:
    """Cut the range at each kink that is known to lie in it."""
    kinks = [node for node in sp.ordered(body.atoms(*domain.KINKS)) if node.has(x)]
    if not kinks:
        return sp.Add(*(_moments(*term, x, ends, facts) for term in _terms(body, x, facts)))
    kink = kinks[0]
    larger, smaller, *others = (kink.args[0], -kink.args[0]) if isinstance(kink, sp.Abs) else kink.args
    gap = larger - smaller
    slope = gap.diff(x) if gap.is_polynomial(x) else x
    if others or slope.has(x) or not (slope.is_positive or slope.is_negative) or not _is_real(gap, facts):
        raise _NotGaussian
    cut = -gap.subs(x, 0) / slope
    low, high = ends
    if not follows(facts, sp.Le(low, cut) & sp.Le(cut, high)):
        raise _NotGaussian
    before, after = (smaller, larger) if slope.is_positive != isinstance(kink, sp.Min) else (larger, smaller)
    pieces = ((before, (low, cut)), (after, (cut, high)))
    return sp.Add(*(_by_pieces(body.xreplace({kink: piece}), x, span, facts) for piece, span in pieces))


def _is_real(e: Any, facts: Facts) -> bool:
    return all(follows((*facts, *local), goal) for _, local, goal in domain.real_conditions(e))


def _terms(e: Any, x: Any, facts: Facts) -> list[Term]:
    if e.is_polynomial(x):
        return [(e, sp.S.Zero)]
    if isinstance(e, sp.exp):
        return [(sp.S.One, e.exp)]
    if e.is_Add:
        return [term for part in e.args for term in _terms(part, x, facts)]
    if e.is_Mul or (e.is_Pow and e.exp.is_Integer and 0 < e.exp < 9):
        terms = [(sp.S.One, sp.S.Zero)]
        for factor in e.args if e.is_Mul else [e.base] * int(e.exp):
            terms = [(p * q, u + v) for q, v in _terms(factor, x, facts) for p, u in terms]
            if len(terms) > _MOST_TERMS:
                raise _NotGaussian
        return terms
    if isinstance(e, sp.log) or (e.is_Pow and not e.exp.has(x)):
        (scale, exponent), *others = _terms(e.args[0], x, facts)
        if not others and not scale.has(x) and _is_real(exponent, facts):
            power = (scale**e.exp, exponent * e.exp) if e.is_Pow else (sp.log(scale) + exponent, sp.S.Zero)
            return [power]
    raise _NotGaussian


def _exponential_moments(polynomial: Any, exponent: Any, x: Any, ends: tuple[Any, Any], facts: Facts) -> Any:
    rate = sp.factor(exponent.diff(x))
    needs = [positive(-sp.sign(end) * rate) if end.is_infinite else sp.Ne(rate, 0) for end in ends]
    if not (_is_real(rate, facts) and all(follows(facts, need) for need in needs)):
        raise _NotGaussian
    orders = range(sp.degree(polynomial, x) + 1) if polynomial != 0 else ()
    primitive = sp.exp(exponent) * sp.Add(*(polynomial.diff(x, k) / rate / (-rate) ** k for k in orders))
    low, high = (0 if end.is_infinite else primitive.subs(x, end) for end in ends)
    return high - low


def _moments(polynomial: Any, exponent: Any, x: Any, ends: tuple[Any, Any], facts: Facts) -> Any:
    if not (polynomial.is_polynomial(x) and exponent.is_polynomial(x)):
        raise _NotGaussian
    slope = exponent.diff(x)
    precision = sp.factor(-slope.diff(x))
    if precision == 0:
        return _exponential_moments(polynomial, exponent, x, ends, facts)
    if precision.has(x) or not (_is_real(precision, facts) and follows(facts, positive(precision))):
        raise _NotGaussian
    mean = sp.factor(slope.subs(x, 0) / precision)
    if ends != (-sp.oo, sp.oo) and not _is_real(mean, facts):
        raise _NotGaussian
    peak = sp.exp(sp.factor(exponent.subs(x, 0) + precision * mean**2 / 2))
    tails = [sp.erfc(end if end.is_infinite else (end - mean) * sp.sqrt(precision / 2)) for end in ends]
    moments = [peak * sp.sqrt(2 * sp.pi) / sp.sqrt(precision) * (tails[0] - tails[1]) / 2]
    coefficients = sp.Poly(polynomial, x).all_coeffs()[::-1]
    for k in range(len(coefficients) - 1):  # integrate x^k times the derivative of the Gaussian by parts
        low, high = (0 if end.is_infinite else (x**k * sp.exp(exponent)).subs(x, end) for end in ends)
        moments.append(mean * moments[k] + (k * moments[k - 1] + low - high) / precision)
    return sp.Add(*(c * moment for c, moment in zip(coefficients, moments, strict=True)))
