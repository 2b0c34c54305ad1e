"""The normal form behind linearity: an expression as constant multiples of what depends on a variable."""

from collections import defaultdict
from functools import reduce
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
        return reduce(_product, (monomials(factor, variable) for factor in e.args))
    if e.is_Pow and e.exp.is_Integer and e.exp > 1:
        return reduce(_product, [monomials(e.base, variable)] * int(e.exp))
    if isinstance(e, sp.exp):
        parts = monomials(e.args[0], variable)
        constant = parts.pop(sp.S.One, sp.S.Zero)
        varying = sp.Mul(*(sp.exp(term) for part, c in parts.items() for term in _terms(c, part)))
        return {varying: sp.exp(constant)}
    return {e: sp.S.One}


def _terms(coefficient: Any, part: Any) -> list[Any]:
    return [term * part for term in sp.Add.make_args(sp.expand_mul(coefficient))]


def _product(first: Monomials, second: Monomials) -> Monomials:
    return _collected((a * b, x * y) for a, x in first.items() for b, y in second.items())


def _collected(pairs: Any) -> Monomials:
    total: Monomials = defaultdict(int)
    for part, coefficient in pairs:
        total[part] += coefficient
    return {part: coefficient for part, coefficient in total.items() if coefficient != 0}
