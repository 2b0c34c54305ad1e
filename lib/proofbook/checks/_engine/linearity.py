"""The normal form behind linearity: an expression as constant multiples of what depends on a variable."""

from collections import defaultdict
from typing import Any

import sympy as sp

Monomials = dict[Any, Any]  # each part that depends on the variable, or 1, with its coefficient


def monomials(e: Any, variable: Any) -> Monomials:
    """Multiply out sums, products and whole powers. The result equals ``e`` wherever ``e`` is defined."""
    if not e.has(variable):
        return {sp.S.One: e}
    if e.is_Add:
        return _collected(pair for part in e.args for pair in monomials(part, variable).items())
    if e.is_Mul:
        return _product([monomials(factor, variable) for factor in e.args], variable)
    if e.is_Pow and e.exp.is_Integer and e.exp > 1:
        return _product([monomials(e.base, variable)] * int(e.exp), variable)
    if isinstance(e, sp.exp):
        parts = monomials(e.args[0], variable)
        constant = parts.pop(sp.S.One, sp.S.Zero)
        varying = sp.Mul(*(sp.exp(term) for part, c in parts.items() for term in _terms(c, part)))
        return {varying: sp.exp(constant)}
    return {e: sp.S.One}


def _terms(coefficient: Any, part: Any) -> list[Any]:
    return [term * part for term in sp.Add.make_args(sp.expand_mul(coefficient))]


def _product(factors: list[Monomials], variable: Any) -> Monomials:
    total = factors[0]
    for factor in factors[1:]:
        pairs = [(a * b, x * y) for a, x in total.items() for b, y in factor.items()]
        total = _collected((part, c * d) for whole, c in pairs for part, d in _again(whole, variable).items())
    return total


def _again(monomial: Any, variable: Any) -> Monomials:
    """Two roots of one sum multiply to that sum, which must be multiplied out in its turn."""
    for factor in sp.Mul.make_args(monomial):
        base, power = factor.as_base_exp()
        if not factor.has(variable) or (base.is_Add and power.is_Integer and power > 0):
            return monomials(monomial, variable)
    return {monomial: sp.S.One}


def _collected(pairs: Any) -> Monomials:
    total: Monomials = defaultdict(int)
    for part, coefficient in pairs:
        total[part] += coefficient
    return {part: coefficient for part, coefficient in total.items() if coefficient != 0}
