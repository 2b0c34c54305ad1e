"""Ask SymPy to close an identity, or to show a sign, by several routes, the quick ones first."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, permutations
from typing import Any

import sympy as sp

from proofbook.checks._engine.crosscheck import Ranges

_PROCESSES = (sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.Derivative, sp.Subs)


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


def vanishes(e: Any) -> bool:
    """Whether some route turns an evaluated expression into zero."""
    if isinstance(e, sp.MatrixBase):
        return all(map(vanishes, e))
    if e.has(sp.BlockMatrix) and isinstance(collapsed := sp.block_collapse(e), sp.BlockMatrix):
        return all(vanishes(block.doit()) for block in collapsed.blocks)
    noncommuting = not all(symbol.is_commutative for symbol in e.atoms(sp.Symbol))
    for route in _ROUTES[:2] if noncommuting else _ROUTES:  # the later routes let factors commute
        with suppress(Exception):  # a route that SymPy cannot follow is just not a proof
            result = route(e)
            if result == 0 or getattr(result, "is_ZeroMatrix", False) is True:
                return True
    return False


def _minus(a: Any, b: Any) -> Any:
    if a.is_Matrix != b.is_Matrix:  # a bare 0 stands for the zero matrix
        return a if b == 0 else b
    return a - b


def _expanded_inside(e: Any) -> Any:
    """Expand under each integral, sum or derivative: quicker, and safe for noncommuting symbols."""

    def expand(node: Any) -> Any:
        body = sp.expand(node.args[0])
        if isinstance(node, sp.Integral):
            return sp.Add(*(sp.Integral(sp.powsimp(term), *node.limits) for term in sp.Add.make_args(body)))
        return node.func(body, *node.args[1:])

    return e.replace(lambda node: isinstance(node, sp.Integral | sp.Sum | sp.Derivative), expand)


def _cancels_under_the_sign(difference: Any) -> bool:
    """Linearity: gather the integrals and sums that share their limits, and compare what is inside."""
    groups: dict[Any, Any] = defaultdict(int)
    for term in sp.Add.make_args(sp.expand_mul(difference, deep=False)):
        totals = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.Integral | sp.Sum)]
        if len(totals) == 1 and not (term / totals[0]).has(*totals[0].variables):
            groups[type(totals[0]), totals[0].limits] += term / totals[0] * totals[0].function
        else:
            groups[None] += term
    shared = len(difference.atoms(sp.Integral, sp.Sum)) > len(groups.keys() - {None})
    return shared and all(vanishes(sp.S(inside)) for inside in groups.values())


def equal(a: Any, b: Any) -> bool:
    """Whether SymPy can show that two expressions are equal."""
    if a == b:
        return True
    if not (a.has(*_PROCESSES) or b.has(*_PROCESSES)):
        return vanishes(_minus(a.doit(), b.doit()))
    with suppress(Exception):  # a trace is a sum over entries, whatever its indices are called
        if (a - b).has(sp.Trace) and a.rewrite(sp.Sum).as_dummy() == b.rewrite(sp.Sum).as_dummy():
            return True
    with suppress(Exception):
        if a.is_commutative and b.is_commutative and _cancels_under_the_sign(a - b):
            return True
    for prepare in (_expanded_inside, lambda e: e):
        with suppress(Exception):
            first, second = prepare(a).doit(), prepare(b).doit()
            if (first == second and first is not sp.nan) or vanishes(_minus(first, second)):
                return True
    return False


def closes(forms: Sequence[Any], antiderivative: Any) -> bool:
    """Whether each form equals the next. The first one's integral may be taken by an antiderivative."""
    first, *rest = forms
    if antiderivative is not None:
        (integral,) = first.atoms(sp.Integral)
        ((x, lower, upper),) = integral.limits
        if not equal(antiderivative.diff(x), integral.function):
            return False
        change = sp.limit(antiderivative, x, upper, "-") - sp.limit(antiderivative, x, lower, "+")
        first = first.xreplace({integral: change})
    return all(equal(a, b) for a, b in pairwise([first, *rest]))


def _plainly_nonnegative(e: Any) -> bool:
    """Sums and products of nonnegative things. SymPy's subtler rules for sums are not trusted."""
    if e.is_Add or isinstance(e, sp.Min):
        return all(map(_plainly_nonnegative, e.args)) or (e.is_Add and _exponentials_ordered(e))
    if e.is_Mul:
        doubtful = [factor for factor in e.args if not _plainly_nonnegative(factor)]
        return len(doubtful) % 2 == 0 and all(map(_plainly_nonpositive, doubtful))
    if e.is_Pow and e.exp.is_real:
        return _plainly_nonnegative(e.base) or bool(e.exp.is_even and _real_where_defined(e.base))
    if isinstance(e, sp.exp | sp.cosh):
        return _real_where_defined(e.args[0])
    if isinstance(e, sp.Sum):
        ordered = all((upper - lower + 1).is_nonnegative for _, lower, upper in e.limits)
        return ordered and _plainly_nonnegative(sp.factor(e.function))
    return bool(e.is_extended_nonnegative)


def _plainly_nonpositive(factor: Any) -> bool:
    if factor.is_Pow and factor.exp.is_odd:
        return _plainly_nonpositive(factor.base)
    return _plainly_nonnegative(-factor) if factor.is_Add else bool(factor.is_extended_nonpositive)


def _exponentials_ordered(e: Any) -> bool:
    """Whether ``e`` is exp(u) - exp(v) with u >= v plainly; either term may be 1."""
    for first, second in permutations(e.args) if len(e.args) == 2 else ():
        u, v = (
            sp.S.Zero if term == 1 else term.exp if isinstance(term, sp.exp) else None
            for term in (first, -second)
        )
        if u is not None and v is not None and _real_where_defined(v):
            return any(_plainly_nonnegative(route(u - v)) for route in (sp.expand, sp.factor))
    return False


def _real_where_defined(e: Any) -> bool:
    if e.is_Add or e.is_Mul or (e.is_Pow and e.exp.is_integer) or isinstance(e, sp.exp):
        return all(map(_real_where_defined, e.args))
    return bool(e.is_real)


def _with_slack(gap: Any, over: Ranges) -> Iterator[Any]:
    """The gap in variables that are only nonnegative: one form for each piece of the region."""
    if not over:
        yield gap
        return
    *earlier, (x, (low, high)) = over.items()
    slack = sp.Dummy(positive=True)
    if low.is_finite is not False and high.is_finite is not False:
        places = [low, (low + high * slack) / (1 + slack), high]
    elif low.is_finite is False and high.is_finite is False:
        places = [sp.Dummy(real=True)]
    else:
        places = [low, low + slack] if high.is_infinite else [high, high - slack]
    for place in places:
        if not (place == 0 and x.is_nonzero):
            yield from _with_slack(gap.subs(x, place), dict(earlier))


def _is_steep(exponent: Any) -> bool:
    return sp.count_ops(exponent) > 4 or any(max(abs(c.p), c.q) > 16 for c in exponent.atoms(sp.Rational))


def nonnegative(gap: Any, over: Ranges, thorough: bool) -> bool:
    """Whether the gap can be rewritten so that its sign is plain to see."""

    def roots_cleared(e: Any) -> Any:
        rooted = {p.base for p in e.atoms(sp.Pow) if p.base.is_Symbol and p.exp.is_Rational and p.exp.q == 2}
        return e.subs({s: sp.Dummy(positive=True) ** 2 for s in rooted if s.is_positive})

    routes = [lambda e: e, lambda e: sp.factor(roots_cleared(e)), sp.expand]
    routes += [lambda e: sp.factor(e, deep=True), lambda e: sp.factor(sp.simplify(e))] * thorough

    def shown(e: Any) -> bool:
        if e.has(sp.exp) and _plainly_nonnegative(sp.factor_terms(sp.powsimp(sp.expand_mul(e)))):
            return True
        # To the factoriser exp(1000 x) is a polynomial of degree 1000, so hide the steep ones.
        steep = [f for f in e.atoms(sp.exp) if _is_steep(f.exp) and f.exp.is_real]
        e = e.xreplace({f: sp.Dummy(positive=True) for f in steep})
        for route in routes:
            with suppress(Exception):
                if _plainly_nonnegative(route(e)):
                    return True
        return thorough and vanishes(e)

    return shown(gap) or (bool(over) and all(map(shown, _with_slack(gap, over))))
