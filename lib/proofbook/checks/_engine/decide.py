"""Decide one claim."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from time import monotonic
from typing import Any

import sympy as sp

from proofbook.checks._engine import algebra, solver, worker
from proofbook.checks._engine.boxes import certify_nonnegative
from proofbook.checks._engine.claims import Claim, conditions, expression, refuse_ambiguity
from proofbook.checks._engine.crosscheck import Ranges, compare, scalar_symbols
from proofbook.checks.evidence import Refuted, Undecided, Vacuous


def establish(relation: Any, given: Sequence[Any] = (), seconds: float = 60) -> str:
    """Return the method that shows a SymPy relation under some conditions, or raise a ``CheckFailed``."""
    if relation is sp.true or relation is sp.false:
        relation = sp.Le(0 if relation else 1, 0, evaluate=False)
    if not isinstance(relation, sp.Eq | sp.Le | sp.Lt | sp.Ge | sp.Gt):
        raise TypeError(f"expected an equation or an inequality, not {relation!r}")
    relation = relation.reversed if isinstance(relation, sp.Ge | sp.Gt) else relation
    sign = {"==": "="}.get(relation.rel_op, relation.rel_op)
    return decide(
        Claim(expression(relation.lhs), sign, expression(relation.rhs), conditions(given)), 0, seconds
    )


def decide(claim: Claim, seed: int, seconds: float, proved: Claim | None = None) -> str:
    refuse_ambiguity(claim)
    if claim.relation == "=" and not claim.facts:
        _decide_identity(
            claim.left, claim.right, list(claim.via), claim.antiderivative, seed, seconds, not proved
        )
        return "symbolic"
    return worker.call(seconds, _under_hypotheses, claim, seed)


def _under_hypotheses(claim: Claim, seed: int) -> str:
    if solver.implies(claim.facts, sp.false).proved:
        raise Vacuous("the hypotheses cannot all hold")
    over: dict[Any, Any] = {}
    for fact in claim.facts:
        if isinstance(fact, sp.Le | sp.Lt | sp.Ge | sp.Gt):
            for side, (x, end) in enumerate(((fact.gts, fact.lts), (fact.lts, fact.gts))):
                later = list(over)[list(over).index(x) :] if x in over else [x]
                used = x not in over and any(e.has(x) for ends in over.values() for e in ends)
                if x.is_Symbol and not end.has(*later) and not used:
                    ends = list(over.get(x, (sp.S.Zero if x.is_nonnegative else -sp.oo, sp.oo)))
                    ends[side] = end
                    over[x] = tuple(ends)
                    break
    goal = sp.Rel(
        claim.left, claim.right, claim.relation.replace("=", "==").replace("<==", "<="), evaluate=False
    )
    answer = solver.implies(claim.facts, goal, solver.QUICK)
    if answer.proved:
        return "symbolic"
    with suppress(TypeError):
        point = answer.model
        if (
            point
            and all(fact.subs(point) is sp.true for fact in claim.facts)
            and goal.subs(point) is sp.false
        ):
            raise Refuted(f"the claim fails at {point}", point)
    try:
        method = _prove_chain([claim.left, *claim.via, claim.right], over, seed)
        if claim.relation == "=":
            _prove_chain([claim.right, claim.left], over, seed)
    except Refuted as refutation:
        if all(fact.subs(refutation.witness) is sp.true for fact in claim.facts):
            raise
        raise Undecided("the claim could not be shown from its hypotheses") from None
    if claim.relation == "<":
        raise Undecided("the sides could not be shown to differ")
    return method


def _decide_identity(
    lhs: Any, rhs: Any, steps: list[Any], primitive: Any, seed: int, seconds: float, ask_sympy: bool = True
) -> None:
    lhs, rhs, deadline = expression(lhs), expression(rhs), monotonic() + seconds
    shapes = [side.shape if side.is_Matrix else () for side in (lhs, rhs) if side != 0]
    if len(set(shapes)) > 1:
        raise Refuted(f"the sides have shapes {shapes[0]} and {shapes[1]}", shapes)

    def sympy_agrees(limit: float) -> bool:
        allowed = max(min(limit, deadline - monotonic()), min(seconds, 1))
        return worker.call(allowed, algebra.closes, [lhs, *steps, rhs], primitive)

    try:
        worker.call(seconds, compare, lhs, "=", rhs, {}, seed)
    except Refuted as refutation:
        disagreement = False
        with suppress(Undecided):
            disagreement = ask_sympy and sympy_agrees(10)
        if disagreement:
            raise Undecided(f"SymPy says that the sides are equal, but {refutation}") from None
        raise
    if not sympy_agrees(seconds):
        raise Undecided("the sides agree numerically, but SymPy cannot show it; try via= or antiderivative=")


def _prove_chain(chain: list[Any], over: Ranges, seed: int) -> str:
    """Runs in the worker. Returns the method that was needed."""
    symbols = scalar_symbols(*chain, *over, *(end for ends in over.values() for end in ends))
    reals = {s: sp.Symbol(s.name, real=True) for s in symbols if s.is_real is None and not s.is_Dummy}
    chain = [form.xreplace(reals) for form in chain]
    over = {x.xreplace(reals): (a.xreplace(reals), b.xreplace(reals)) for x, (a, b) in over.items()}
    try:
        compare(chain[0], "<=", chain[-1], over, seed)
        methods = {_prove_link(a, b, over, seed) for a, b in pairwise(chain)}
    except Refuted as refutation:
        if len(chain) > 2:
            compare(chain[0], "<=", chain[-1], over, seed)
            raise Undecided(f"a link of the chain in via is false: {refutation}") from None
        named = {new: old for old, new in reals.items()}
        raise Refuted(str(refutation), {named.get(x, x): v for x, v in refutation.witness.items()}) from None
    return "certified" if "certified" in methods else "symbolic"


def _prove_link(smaller: Any, larger: Any, over: Ranges, seed: int) -> str:
    if type(smaller) is type(larger) is sp.Integral and smaller.limits == larger.limits:
        with suppress(Refuted, Undecided):  # compare the integrands, if that is enough
            if all(a.is_infinite or b.is_infinite or (b - a).is_nonnegative for _, a, b in smaller.limits):
                fresh = {x: sp.Dummy(real=True) for x in smaller.variables}
                inner = {x: (a, b) for x, a, b in sp.Tuple(*reversed(smaller.limits)).xreplace(fresh)}
                low, high = (side.function.xreplace(fresh) for side in (smaller, larger))
                return _prove_link(low, high, {**over, **inner}, seed)
    closed = [side.doit() for side in (smaller, larger)]
    for side, value in zip((smaller, larger), closed, strict=True):
        try:
            if side != value:
                compare(side, "=", value, over, seed)
        except Refuted as refutation:
            raise Undecided(f"SymPy evaluates {side} as {value}, but {refutation}") from None
    gap = closed[1] - closed[0]
    if algebra.nonnegative(gap, over, thorough=False):
        return "symbolic"
    try:
        _certify(gap, over)
    except Undecided:
        if algebra.nonnegative(gap, over, thorough=True):
            return "symbolic"
        raise
    return "certified"


def _certify(gap: Any, over: Ranges) -> None:
    """Map the region onto a box with numerical ends, clear what has a known sign, and subdivide."""
    box = {}
    places: dict[Any, Any] = {}
    for x in scalar_symbols(gap, *(end for ends in over.values() for end in ends)):
        if x not in over:
            least = sp.S(1 if x.is_positive and x.is_integer else 0) if x.is_nonnegative else -sp.oo
            box[x] = (least, sp.S.Zero if x.is_nonpositive else sp.oo)
    for x, ends in over.items():
        low, high = (end.xreplace(places) for end in ends)
        t = sp.Dummy(real=True)
        if not (low.is_number and high.is_number):
            places[x] = low + t if high == sp.oo else high - t if low == -sp.oo else low + (high - low) * t
            box[t] = (sp.S.Zero, sp.oo if high == sp.oo or low == -sp.oo else sp.S.One)
        else:
            box[x] = (sp.ceiling(low), sp.floor(high)) if x.is_integer else (low, high)
    gap = gap.xreplace(places)
    for x in [x for x in box if gap.has(sp.sqrt(x), 1 / sp.sqrt(x)) and box[x][0] == 0 and not x.is_integer]:
        root = sp.Dummy(nonnegative=True)  # a square root has no Taylor form at zero
        places = {**{s: place.subs(x, root**2) for s, place in places.items()}, x: root**2}
        gap, box[root] = gap.subs(x, root**2), (sp.S.Zero, sp.sqrt(box.pop(x)[1]))
    numerator, denominator = sp.together(gap).as_numer_denom()
    cleared = denominator.free_symbols and algebra.nonnegative(denominator, box, thorough=False)
    try:
        certify_nonnegative(numerator if cleared else gap, box)
    except Refuted as refutation:
        found = refutation.witness
        named = [x for x in (*found, *places) if not x.is_Dummy or x in over]
        point = {x: places.get(x, x).xreplace(found) for x in named}
        inside = all(a.subs(point) <= point[x] <= b.subs(point) for x, (a, b) in over.items() if x in point)
        fractional = any(x.is_integer and not value.is_integer for x, value in point.items())
        if not inside or fractional or denominator.subs(found) == 0:
            raise Undecided(f"the only violation found, at {point}, is outside the claim's domain") from None
        raise Refuted(f"the smaller side is the larger at {point}", point) from None
