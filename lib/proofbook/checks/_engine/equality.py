"""Show that two expressions are equal wherever some facts hold."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

from proofbook.checks._engine import algebra, domain, matrices, sums
from proofbook.checks._engine.claims import BINDERS, PROCESSES, Facts, scalar_symbols
from proofbook.checks._engine.region import LOWER, UPPER, layout
from proofbook.checks._engine.signs import Search
from proofbook.checks._engine.solver import BRIEF, follows, positive
from proofbook.checks.evidence import Undecided

_MOST_VALUES = 32  # of an integer that are tried one by one


def equal(a: Any, b: Any, facts: Facts) -> bool:
    """Whether the sides can be shown equal, poles aside."""
    if a == b:
        return True
    if isinstance(a, sp.MatrixBase) and isinstance(b, sp.MatrixBase) and a.shape == b.shape:
        return all(equal(left, right, facts) for left, right in zip(a, b, strict=True))
    if _plainly(a, b, facts) or _directly(a, b, facts):
        return True
    pieces = list(_pieces(sp.Tuple(a, b), facts, layout(scalar_symbols(a, b, *facts), facts)))
    return pieces != [(a, b)] and all(_directly(left, right, ()) for left, right in pieces)


def _plainly(a: Any, b: Any, facts: Facts) -> bool:
    """Cheap algebra, once SymPy is told which symbols the facts make positive."""
    both = sp.Tuple(a, b)
    if both.has(*PROCESSES, sp.MatrixExpr, sp.MatrixBase) or not _are_scalars(both):
        return False
    unsigned = [x for x in scalar_symbols(both) if not x.is_positive and sp.Tuple(*facts).has(x)]
    signed = [x for x in unsigned if follows(facts, positive(x), BRIEF)]
    gap = (a - b).xreplace({x: sp.Dummy(positive=True, integer=x.is_integer) for x in signed})
    return algebra.vanishes(gap, quickly=True) or algebra.factored(gap) == 0


def _directly(a: Any, b: Any, facts: Facts) -> bool:
    both = sp.Tuple(a, b)
    if both.has(sp.MatrixSymbol) and matrices.equal(a, b):
        return True
    if both.has(*BINDERS) and _are_scalars(both):
        with suppress(Exception):  # a trace is a sum over entries, whatever its indices are called
            if both.has(sp.Trace) and a.rewrite(sp.Sum).as_dummy() == b.rewrite(sp.Sum).as_dummy():
                return True
        totals, outside = algebra.gathered(a - b)
        shared = len((a - b).atoms(sp.Integral, sp.Sum)) > len(totals)
        if shared and all(map(algebra.vanishes, [outside, *(total.function for total in totals)])):
            return True
        if both.has(sp.Sum, sp.Product) and sums.holds(sp.Eq(a, b, evaluate=False), facts, Search().holds):
            return True
    forms = zip(algebra.closed_forms(a, facts), algebra.closed_forms(b, facts), strict=False)
    return any(_closed_equal(first, second, (*facts, *domain.no_poles(a, b))) for first, second in forms)


def _are_scalars(sides: Any) -> bool:
    return not any(side.is_Matrix for side in sides) and all(s.is_commutative for s in sides.atoms(sp.Symbol))


def _closed_equal(a: Any, b: Any, facts: Facts) -> bool:
    if sp.Tuple(a, b).has(sp.nan):
        return False
    if a == b:
        return True
    if a.is_Matrix != b.is_Matrix:  # a bare 0 stands for the zero matrix
        return 0 in (a, b) and algebra.vanishes(a if b == 0 else b)
    if algebra.vanishes(a - b, quickly=True):
        return True
    search = Search()
    needs = (need for side in (a, b) for need in domain.real_conditions(side))
    real = _are_scalars(sp.Tuple(a, b)) and all(
        search.holds((*facts, *local), goal) for _, local, goal in needs
    )
    goal = sp.Eq(a - b, 0, evaluate=False)
    if real and (follows(facts, goal) or algebra.vanishes(algebra.tidied(a - b, facts), quickly=True)):
        return True
    return algebra.vanishes(a - b) or (real and search.holds(facts, goal, depth=1))


def _pieces(sides: Any, facts: Facts, bounds: dict[Any, Any]) -> Iterator[Any]:
    """The sides on each face of the region, in new symbols whose assumptions tell SymPy the ranges."""
    if not bounds:
        yield sides
        return
    *earlier, (x, own) = bounds.items()
    places = [x]
    if any(found.fact in facts for found in own):
        low, high = (next((b.end for b in reversed(own) if b.side == side), None) for side in (LOWER, UPPER))
        fixed = [found.end for found in own if isinstance(found.fact, sp.Eq)]
        places = fixed[:1] or [
            p for p in _places(x, low, high) if not follows(facts, sp.Ne(x, p)) or p.has(sp.Dummy)
        ]
    for value in places:
        yield from _pieces(sides.subs(x, value), facts, dict(earlier))


def _places(x: Any, low: Any, high: Any) -> list[Any]:
    ends = [end for end in (low, high) if end is not None]
    if x.is_integer and len(ends) == 2 and (high - low).is_number and high - low < _MOST_VALUES:
        return [sp.ceiling(low) + k for k in range(int(sp.floor(high - low)) + 1)]
    whole = x.is_integer and all(end.is_integer for end in ends)
    slack = sp.Dummy(positive=True, **({"integer": True} if whole else {}))
    if len(ends) == 2 and not whole:
        return [low, (low + high * slack) / (1 + slack), high]
    return [low, low + slack] if low is not None else [high, high - slack] if ends else [x]


def by_antiderivative(side: Any, primitive: Any, facts: Facts) -> Any:
    """The side with its one integral replaced by the change in a verified antiderivative."""
    (integral,) = side.atoms(sp.Integral)
    ((variable, low, high),) = integral.limits
    body, x, span = domain.opened(integral)
    known = (*facts, *span)
    function = primitive.xreplace({variable: x})
    cases = sp.piecewise_fold(function.rewrite([sp.sign, sp.Heaviside], sp.Piecewise))
    search = Search()
    if not all(
        search.holds(known, c)
        for c in domain.smooth_if(cases, x, only_continuous=True)
        if c.has(x) or not c.args
    ):
        raise Undecided(f"the antiderivative {primitive} may jump, or have a pole, between {low} and {high}")
    slope = function.diff(x).replace(sp.DiracDelta, lambda *_: sp.S.Zero)
    if not (equal(primitive.diff(variable), integral.function, facts) or equal(slope, body, known)):
        raise Undecided(f"the derivative of {primitive} could not be shown to be the integrand")
    if not follows(facts, sp.Le(low, high)) and not (low == -sp.oo or high == sp.oo):
        needs = [c.xreplace({x: end}) for c in domain.smooth_if(cases, x, True) for end in (low, high)]
        if not all(search.holds(facts, need) for need in needs):
            raise Undecided(
                f"the antiderivative {primitive} is singular at an end, and the ends may be reversed"
            )
    return side.xreplace({integral: sp.limit(function, x, high, "-") - sp.limit(function, x, low, "+")})
