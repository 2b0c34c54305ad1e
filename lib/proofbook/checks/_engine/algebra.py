"""Rewrite expressions: SymPy's routes to zero, closed forms, and logarithms taken apart."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

from proofbook.checks._engine import domain, gaussian
from proofbook.checks._engine.claims import BINDERS, PROCESSES, Facts, bound_variables
from proofbook.checks._engine.solver import follows, positive

_LONGEST_FACTORED = 160  # operations
_FAR = 64  # where an infinite range is cut


def _traces_cycled(e: Any) -> Any:
    return e.replace(sp.Trace, lambda inner: sp.Trace(inner.expand()).doit()).replace(
        sp.Trace, lambda inner: sp.Trace(inner)._normalize()
    )


def _factored_logs(e: Any) -> Any:
    return sp.expand_log(e.replace(sp.log, lambda inner: sp.log(sp.factor(inner))))


_ROUTES: list[Callable[[Any], Any]] = [
    lambda e: e,
    lambda e: sp.expand(e).doit(),
    lambda e: sp.expand(_traces_cycled(sp.expand(e))),
    lambda e: sp.expand(sp.together(_factored_logs(e)).as_numer_denom()[0]),
    lambda e: sp.expand(sp.together(e.rewrite(sp.erf).rewrite(sp.exp)).as_numer_denom()[0]),
    sp.simplify,
    lambda e: sp.simplify(sp.expand_func(sp.expand(e))),
    lambda e: sp.simplify(sp.piecewise_fold(e.rewrite(sp.Piecewise))),
    lambda e: sp.simplify(e.rewrite(sp.gamma)),
    lambda e: sp.expand(e, complex=True),
]


def vanishes(e: Any, quickly: bool = False) -> bool:
    """Whether some route turns an evaluated expression into zero."""
    if isinstance(e, sp.MatrixBase):
        return all(map(vanishes, e))
    if e.has(sp.BlockMatrix) and isinstance(collapsed := sp.block_collapse(e), sp.BlockMatrix):
        return all(vanishes(block.doit()) for block in collapsed.blocks)
    noncommuting = not all(symbol.is_commutative for symbol in e.atoms(sp.Symbol))
    for route in _ROUTES[:2] if noncommuting or quickly else _ROUTES:  # the later routes let factors commute
        with suppress(Exception):  # a route that SymPy cannot follow is just not a proof
            result = route(e)
            if result == 0 or getattr(result, "is_ZeroMatrix", False) is True:
                return True
    return False


def _expanded_inside(e: Any) -> Any:
    """Expand under each integral, sum or derivative: quicker, and safe for noncommuting symbols."""

    def expand(node: Any) -> Any:
        body = sp.expand(node.args[0])
        if isinstance(node, sp.Integral):
            return sp.Add(*(sp.Integral(sp.powsimp(term), *node.limits) for term in sp.Add.make_args(body)))
        return node.func(body, *node.args[1:])

    return e.replace(lambda node: isinstance(node, sp.Integral | sp.Sum | sp.Derivative), expand)


def closed_forms(e: Any, facts: Facts) -> Iterator[Any]:
    """The expression with its integrals, sums, limits and derivatives taken, in two ways."""
    e = e.replace(lambda node: isinstance(node, sp.Integral), lambda node: gaussian.integral(node, facts))
    for prepare in (_expanded_inside, lambda e: e) if e.has(*PROCESSES) else (lambda e: e,):
        try:
            yield _settled(prepare(e).doit(), facts)
        except Exception:  # what SymPy cannot do is just not done
            yield e


def evaluated(e: Any, facts: Facts) -> Any:
    """The first closed form that is complete, or else the last."""
    for form in closed_forms(e, facts):
        if not form.has(*BINDERS, sp.nan):
            break
    return form


def _settled(e: Any, facts: Facts) -> Any:
    """Drop the cases that the facts rule out. SymPy states conditions of convergence as cases."""

    def decided(*cases: Any) -> Any:
        kept = [(piece, when) for piece, when in cases if not follows(facts, sp.Not(when))]
        return sp.Piecewise(*((piece, True if follows(facts, when) else when) for piece, when in kept))

    bound = {x for node in e.atoms(sp.Limit) for x in bound_variables(node)}
    return e if any(fact.has(*bound) for fact in facts) else e.replace(sp.Piecewise, decided)


def gathered(e: Any) -> tuple[list[Any], Any]:
    """Linearity: one integral or sum for each range that occurs, and what is left outside."""
    groups: dict[Any, Any] = defaultdict(int)
    outside = sp.S.Zero
    for term in sp.Add.make_args(sp.expand_mul(e, deep=False)):
        totals = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.Integral | sp.Sum)]
        if len(totals) == 1 and not (term / totals[0]).has(*totals[0].variables):
            groups[type(totals[0]), totals[0].limits] += term / totals[0] * totals[0].function
        else:
            outside += term
    return [kind(inside, *limits) for (kind, limits), inside in groups.items()], outside


def truncated(e: Any, facts: Facts) -> Any:
    """A lower bound: each integral or series of a nonnegative function, with its infinite ends cut off."""

    def cut(total: Any) -> Any:
        body, _, span = domain.opened(total)
        x, low, high = total.limits[-1]
        if len(total.limits) > 1 or not follows((*facts, *span), positive(body, strict=False)):
            return total
        start = low if low.is_finite else sp.Min(high, 0) - _FAR
        return total.func(total.function, (x, start, high if high.is_finite else sp.Max(low, 0) + _FAR))

    totals, outside = gathered(e)
    return sp.Add(
        outside, *(cut(t) if t.has(sp.oo, -sp.oo) and t.limits[-1][1] != sp.oo else t for t in totals)
    )


def atoms(e: Any) -> list[Any]:
    """The outermost parts of ``e`` that are not rational functions of its symbols."""
    if e.is_Add or e.is_Mul or (e.is_Pow and e.exp.is_Integer):
        return list(dict.fromkeys(atom for argument in e.args for atom in atoms(argument)))
    return [] if e.is_Symbol or e.is_Rational else [e]


def _masked(e: Any) -> tuple[Any, dict[Any, Any]]:
    """``e`` with a symbol for each atom. To the factoriser exp(1000 x) would be of degree 1000."""
    masks = {atom: sp.Symbol(f"atom {index}") for index, atom in enumerate(atoms(e))}
    return e.xreplace(masks), {mask: atom for atom, mask in masks.items()}


def factored(e: Any) -> Any:
    """``e`` as a product, if it is short enough to try."""
    masked, unmask = _masked(e)
    powers = [abs(power.exp) for power in masked.atoms(sp.Pow)]
    if sp.count_ops(masked) > _LONGEST_FACTORED or max(powers, default=0) > 24:
        return e
    return sp.factor(masked).xreplace(unmask)


def shortest(e: Any) -> Any:
    """``e`` or its factored form. Derivatives swell unless their terms are cancelled."""
    return min(e, factored(e), key=sp.count_ops)


def linear_in(e: Any, atom: Any) -> tuple[Any, Any] | None:
    """``(c, r)`` such that ``e == c * atom + r``, if there are such."""
    masked, unmask = _masked(e)
    mask = next((mask for mask in unmask if unmask[mask] == atom), None)
    if mask is None or not masked.is_polynomial(mask) or (slope := masked.diff(mask)).has(mask):
        return None
    return slope.xreplace(unmask), masked.xreplace({mask: sp.S.Zero}).xreplace(unmask)


def tidied(e: Any, facts: Facts) -> Any:
    """``e`` with its logarithms taken apart and collected, and neighbouring factorials made alike."""
    if e.has(sp.erf) and e.has(sp.erfc):
        e = e.replace(sp.erf, lambda u: 1 - sp.erfc(u))
    e = _shifted(e, facts).replace(sp.log, lambda u: logarithm(u, facts))
    terms = []
    for atom in [atom for atom in atoms(e) if isinstance(atom, sp.log) and not atom.is_number]:
        if parts := linear_in(e, atom):
            terms.append(factored(parts[0]) * atom)
            e = parts[1]
    return sp.Add(*terms, sp.expand_mul(e, deep=False) if terms else e)


def logarithm(u: Any, facts: Facts) -> Any:
    """The logarithm of a real ``u``, as a sum over those factors whose sign is known."""
    if u.is_Rational and 0 < u.p * u.q < 10**12:
        return sp.Add(*(power * sp.log(prime) for prime, power in sp.factorrat(u).items()))
    total = sp.S.Zero
    rest = sp.S.One
    for factor in sp.Mul.make_args(factored(u) if u.is_Add else u):
        base, power = factor.as_base_exp() if not factor.is_Rational else (factor, sp.S.One)
        signs = (1, -1) if power.is_Integer else (1,)
        if sign := next((sign for sign in signs if follows(facts, positive(sign * base))), 0):
            whole = base == u or -base == u or not base.args or factored(base).is_Add
            total += power * (
                sp.log(sign * base) if whole and not base.is_Rational else logarithm(sign * base, facts)
            )
            rest *= sign**power
        else:
            rest *= factor
    return total + sp.log(rest)


def _shifted(e: Any, facts: Facts) -> Any:
    def as_factorials(n: Any, k: Any) -> Any:
        ordinary = follows(facts, positive(k, strict=False) & positive(n - k, strict=False))
        return sp.factorial(n) / (sp.factorial(k) * sp.factorial(n - k)) if ordinary else sp.binomial(n, k)

    e = e.replace(sp.binomial, as_factorials)
    e = e.replace(sp.gamma, lambda u: sp.gamma(u) if u.is_number else sp.factorial(u - 1))
    arguments = [sp.expand(node.args[0]) for node in e.atoms(sp.factorial)]

    def from_the_least(u: Any) -> Any:
        steps = max((int(d) for v in arguments if (d := sp.expand(u) - v).is_Integer and d < 20), default=0)
        return sp.factorial(sp.expand(u - steps)) * sp.Mul(*(u - step for step in range(steps)))

    return e.replace(sp.factorial, from_the_least)
