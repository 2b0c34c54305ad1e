"""Sums of a known function: the binomial theorem, the exponential series, and comparison with an integral."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

from proofbook.checks._engine import algebra, domain
from proofbook.checks._engine.claims import BINDERS, Facts
from proofbook.checks._engine.signs import Search
from proofbook.checks._engine.solver import follows, positive


def summed(e: Any, facts: Facts) -> Any:
    """``e`` with its binomial sums and exponential series, times any polynomial, in closed form."""
    values = {total: _closed(total, facts) for total in e.atoms(sp.Sum) if len(total.limits) == 1}
    return e.xreplace({total: value for total, value in values.items() if value is not None})


def _closed(total: Any, facts: Facts) -> Any:
    ((k, low, n),) = total.limits
    factors = list(sp.Mul.make_args(total.function))
    weight = 1 / sp.factorial(k) if n is sp.oo else sp.binomial(n, k)
    counted = n is sp.oo or (n.is_integer and n.is_nonnegative)
    if not (low == 0 and counted and weight in factors and total.function.is_commutative):
        return None
    factors.remove(weight)
    if not (parts := _as_powers(factors, k, n)):
        return None
    polynomial, a, b = parts
    degree = sp.degree(polynomial, k)
    if n is not sp.oo and degree > 0 and not follows(facts, sp.Ne(a + b, 0)):
        return None
    value = sp.S.Zero
    for j in range(degree + 1):  # Newton's series in the binomial(k, j), each of which sums alone
        if n is sp.oo:
            value += polynomial.subs(k, 0) * a**j * sp.exp(a) / sp.factorial(j)
        else:
            value += polynomial.subs(k, 0) * a**j * (a + b) ** (n - j) * sp.expand_func(sp.binomial(n, j))
        polynomial = sp.expand(polynomial.subs(k, k + 1) - polynomial)
    return value


def _as_powers(factors: list[Any], k: Any, n: Any) -> tuple[Any, Any, Any] | None:
    """``(polynomial, a, b)`` such that the factors multiply to ``polynomial * a**k * b**(n - k)``."""
    polynomial = a = b = sp.S.One
    for factor in factors:
        base, power = factor.as_base_exp()
        if not factor.has(k) or factor.is_polynomial(k):
            polynomial *= factor
        elif base.has(k) or not power.is_polynomial(k) or power.diff(k).has(k):
            return None
        elif power == k:
            a *= base
        elif power == n - k:
            b *= base
        elif base.is_positive:
            a *= base ** power.diff(k)
            polynomial *= base ** power.subs(k, 0)
        else:
            return None
    return polynomial, a, b


def integral_bounds(gap: Any, facts: Facts, search: Search) -> Iterator[Any]:
    """Lower bounds on a gap, in which its one sum of monotone terms has become an integral."""
    totals = gap.atoms(*BINDERS)
    if len(totals) != 1 or not isinstance(total := totals.pop(), sp.Sum) or len(total.limits) != 1:
        return
    parts = algebra.linear_in(gap, total)
    k, low, high = total.limits[0]
    if not (parts and low.is_integer and (high is sp.oo or follows(facts, positive(high - low, False)))):
        return
    x = sp.Dummy(k.name, **({"positive": True} if low.is_positive else {"real": True}))
    term = parts[0] * total.function.xreplace({k: x})
    # Each term is at least the integral over the unit step on the side where the function is smaller.
    ways = [(1, low - 1, high, 0), (1, low, high, term.subs(x, low)), (-1, low, high + 1, 0)]
    ways += [(-1, low, high, term.subs(x, high))] if high is not sp.oo else []
    for direction, start, end, spare in ways:
        span = (*facts, sp.Le(start, x), sp.Le(x, end))
        if x.is_positive and not follows(facts, positive(start)):
            continue
        if _is_smooth(term, x, span) and search.holds(span, positive(direction * term.diff(x), False), 1):
            with suppress(NotImplementedError, sp.PoleError):
                area = _integral(term, x, start, end, span)
                if not area.has(sp.oo, -sp.oo, sp.nan, sp.zoo, sp.AccumBounds, sp.Limit):
                    yield parts[1] + spare + area


def _integral(term: Any, x: Any, start: Any, end: Any, span: Facts) -> Any:
    """The change in an antiderivative that SymPy suggests and differentiation confirms, or else NaN."""
    primitive = sp.integrate(term, x, meijerg=False)
    if not (_is_smooth(primitive, x, span) and algebra.vanishes(primitive.diff(x) - term, quickly=True)):
        return sp.nan
    last = sp.limit(primitive, x, end) if end is sp.oo else primitive.subs(x, end)
    return last - primitive.subs(x, start)


def _is_smooth(e: Any, x: Any, span: Facts) -> bool:
    return follows(span, sp.And(*domain.smooth_if(e, x), *domain.defined_if(e)))
