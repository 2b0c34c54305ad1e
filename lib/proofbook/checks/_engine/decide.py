"""Decide one claim. A pass needs a proof and a cross-check, and a refutation needs a certain witness."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import sympy as sp

from proofbook.checks._engine import algebra, boxes, domain, equality, matrices, series, solver, sums, worker
from proofbook.checks._engine.claims import (
    BINDERS,
    ORDERS,
    Claim,
    Facts,
    conditions,
    expression,
    refuse_ambiguity,
    scalar_symbols,
    spelled_out,
)
from proofbook.checks._engine.crosscheck import Trial, relation
from proofbook.checks._engine.evaluate import SEED
from proofbook.checks._engine.region import assumed, substituted
from proofbook.checks._engine.signs import Search
from proofbook.checks._engine.solver import follows, positive
from proofbook.checks.evidence import Refuted, Undecided, Vacuous

_ROUNDS = ((range(3), 100), (range(3, 6), 4000))  # depths of calculus to try, and then a number of boxes


def establish(statement: Any, given: Sequence[Any] = (), seconds: float = 60) -> str:
    """Return the method that shows a SymPy relation under some conditions, or raise a ``CheckFailed``."""
    if statement is sp.true or statement is sp.false:
        statement = sp.Le(0 if statement else 1, 0, evaluate=False)
    if not isinstance(statement, (sp.Eq, *ORDERS)):
        raise TypeError(f"expected an equation or an inequality, not {statement!r}")
    statement = statement.reversed if isinstance(statement, sp.Ge | sp.Gt) else statement
    sign = "=" if isinstance(statement, sp.Eq) else statement.rel_op
    return decide(
        Claim(expression(statement.lhs), sign, expression(statement.rhs), conditions(given)), 0, seconds
    )


def decide(claim: Claim, seed: int, seconds: float, proved: Claim | None = None) -> str:
    """Return the method that shows a claim, or raise. For a near miss, ``proved`` is what passed."""
    refuse_ambiguity(claim)
    for form in (claim.left, *claim.via, claim.right) if claim.relation != "=" else ():
        if (form.is_Matrix and form.shape != (1, 1)) or any(
            not s.is_commutative for s in form.atoms(sp.Symbol)
        ):
            raise ValueError("an inequality compares real scalars, not matrices or noncommuting symbols")
    try:
        return worker.call(seconds, _decide, claim, seed, proved)
    except Refuted as refutation:
        named = {x.name: x for x in scalar_symbols(claim.left, claim.right, *claim.facts)}
        refutation.witness = {named.get(x.name, x): value for x, value in refutation.witness.items()}
        raise


def _decide(claim: Claim, seed: int, proved: Claim | None) -> str:
    """Runs in the worker."""
    claim = spelled_out(claim)
    if sp.false in claim.facts:
        raise Vacuous("a hypothesis contradicts its symbols' assumptions, so SymPy has turned it into False")
    if claim.facts and follows(claim.facts, sp.false):
        raise Vacuous(f"these cannot all hold, given the symbols' assumptions: {_listed(claim.facts)}")
    for form in (claim.left, *claim.via, claim.right):
        _check_variables(form, claim.facts, near_miss=proved is not None)
    trial = Trial(claim, seed, proved and spelled_out(proved), wary=True)
    try:
        return _try_and_prove(trial, seed)
    except Refuted as refutation:
        refutation.witness = {x: value for x, value in refutation.witness.items() if x is not SEED}
        raise


def _try_and_prove(trial: Trial, seed: int) -> str:
    claim = trial.claim
    helpers = list(claim.via)
    if claim.antiderivative is not None:
        (integral,) = claim.left.atoms(sp.Integral)
        helpers.append(sp.Integral(claim.antiderivative, *integral.limits))
    hunted = False
    try:
        worker.announce("comparing the sides numerically")
        trial.compare(helpers)
        if hunted := trial.proved is not None:
            worker.announce("looking for a counterexample")
            trial.hunt()
        return _prove(trial, claim, seed)
    except Undecided:
        if not hunted:
            trial.hunt()
        if claim.facts and not trial.region.draw(trial.region.daring):
            _refuse_contradiction(claim.facts)
        raise


def _listed(facts: Facts) -> str:
    return ", ".join(map(str, facts))


def _refuse_contradiction(facts: Facts) -> None:
    for fact in facts:
        if Search().holds([other for other in facts if other != fact], sp.Not(fact)):
            raise Vacuous(f"these cannot all hold: {_listed(facts)}")


def _check_variables(form: Any, facts: Facts, near_miss: bool) -> None:
    """SymPy simplifies by a variable's assumptions as a term is built, so they must hold on its range."""
    for node, local in domain.parts(form):
        known = (*facts, *local)
        if isinstance(node, sp.Integral | sp.Sum | sp.Product) and len(node.limits[-1]) == 3:
            _, x, span = domain.opened(node)
            old = node.limits[-1][0]
            if near_miss and isinstance(node, sp.Sum) and not node.function.has(old):
                continue  # it miscounts equal terms
            gappy = old.is_even or old.is_odd or old.is_prime or (old.is_rational and not x.is_integer)
            kept = not gappy and all(
                follows((*known, *span), substituted(sign, old, x)) for sign in assumed(old)
            )
        elif isinstance(node, sp.Limit):
            old, target, direction = node.args[1:]
            shifts = {"+": [1], "-": [-1]}.get(str(direction), [1, -1]) if target == 0 else [0]
            kept = not any(
                sign.xreplace({old: target + d}) is sp.false for sign in assumed(old) for d in shifts
            )
        else:
            continue
        if not kept:
            raise Undecided(
                f"{old} ranges over values that its assumptions forbid in {node}, so SymPy may have "
                f"simplified it wrongly; declare {old} as just real, or as just an integer in a sum"
            )


def _check_domain(form: Any, facts: Facts, real: bool) -> None:
    """The form must be real if it is to be ordered, and no term of a sum may be missing."""
    search = Search()
    for node, local, goal in domain.real_conditions(form) if real else ():
        if not search.holds((*facts, *local), goal):
            advice = "" if goal is sp.false else f"; add {_plain(goal)} to given=, or narrow the range"
            raise Undecided(f"{_plain(node)} is not shown to be real on the whole range{advice}")
    for total in form.atoms(sp.Sum, sp.Product):
        for node, local in domain.parts(total):
            whole = [g for g in domain.divisors(node) if g.has(sp.Dummy) and g.is_rational]
            if local and not all(
                search.holds((*facts, *local), sp.Ne(g, 0)) for g in whole if _is_free(total, form)
            ):
                raise Undecided(f"a term of {total} may divide by zero; use given= to leave such sizes out")


def _check_integrands(form: Any, facts: Facts) -> None:
    """A pole that may enter a range must be ruled out, unless it is one that the samples can solve for."""
    for integral in form.atoms(sp.Integral):
        moving = integral.free_symbols and _is_free(integral, form)
        for node, local in domain.parts(integral) if moving else ():
            mild = isinstance(node, sp.log) or (node.is_Pow and (node.exp + 1).is_positive)
            for divisor in () if mild else domain.divisors(node):
                solvable = divisor.is_polynomial(*divisor.atoms(sp.Dummy)) or not divisor.has(sp.Dummy)
                if not (solvable or Search().holds((*facts, *local), sp.Ne(divisor, 0))):
                    raise Undecided(f"{_plain(divisor)} may be zero inside the range of {integral}")


def _plain(e: Any) -> Any:
    """``e`` with its bound variables under the author's names."""
    return e.xreplace({x: sp.Symbol(x.name) for x in e.atoms(sp.Dummy)})


def _is_free(total: Any, form: Any) -> bool:
    return bool(total.free_symbols <= form.free_symbols)


def _prove(trial: Trial, claim: Claim, seed: int) -> str:
    forms = [claim.left, *claim.via, claim.right]
    facts = claim.facts + domain.no_poles(claim.left, claim.right)
    if backwards := _may_run_backwards(forms, facts):
        total, length = backwards
        empty = [form.xreplace({total: sp.S(int(isinstance(total, sp.Product)))}) for form in forms]
        cases = [
            claim._replace(facts=(*claim.facts, positive(length, strict=False))),
            Claim(empty[0], claim.relation, empty[-1], (*claim.facts, positive(-length)), tuple(empty[1:-1])),
        ]
        return min(_prove(trial, case, seed) for case in cases)
    for form in forms:
        _check_domain(form, facts, real=claim.relation != "=")
        _check_integrands(form, facts)
    if claim.antiderivative is not None:
        worker.announce("verifying the antiderivative")
        forms[0] = equality.by_antiderivative(claim.left, claim.antiderivative, facts)
    for need in domain.no_poles(*claim.via):
        if not Search().holds(facts, need):  # the chain says nothing at its own poles
            _prove_apart(trial, claim, need, seed)
            facts += (need,)
    forms = [series.summed(form, facts) for form in forms]
    strict_links = 0
    methods = {"symbolic"}
    for number, (a, b) in enumerate(pairwise(forms), 1):
        link = Claim(a, claim.relation, b, facts)
        name = f"link {number} of via=, from {a} to {b}" if claim.via else "the claim"
        worker.announce(f"proving {name}")
        if claim.relation == "=":
            if not equality.equal(a, b, claim.facts):
                _refuse_false_link(link, name, seed)
                hint = "via= or antiderivative=" if claim.left.has(sp.Integral) else "via="
                raise Undecided(f"{name} holds at every sample, but could not be proved; try {hint}")
            continue
        for sign in ("<", "<=") if claim.relation == "<" and number < len(forms) - 1 else [claim.relation]:
            last = sign == "<=" or number == len(forms) - 1
            try:
                methods.add(_order(trial, link._replace(relation="<=" if strict_links else sign), seed))
                strict_links += sign == "<"
                break
            except Undecided as obstacle:
                if last:
                    _refuse_false_link(link._replace(relation="<="), name, seed)
                    raise Undecided(f"{name} holds at every sample, but {obstacle}; try via=") from None
    return min(methods)


def _prove_apart(trial: Trial, claim: Claim, need: Any, seed: int) -> None:
    """Prove the claim, without its chain, where a condition fails."""
    try:
        _prove(trial, claim._replace(facts=(*claim.facts, sp.Not(need)), via=()), seed)
    except Undecided:
        raise Undecided(f"via= is defined only if {need}, and the claim is not shown elsewhere") from None


def _refuse_false_link(link: Claim, name: str, seed: int) -> None:
    if name != "the claim":
        try:
            trial = Trial(link, seed)
            trial.compare()
            trial.hunt()
        except Refuted as refutation:
            raise Undecided(f"{name}, is false: {refutation}") from None


def _may_run_backwards(forms: list[Any], facts: Facts) -> tuple[Any, Any] | None:
    """A sum or product, and its number of terms, if that may be negative. SymPy would not call it empty."""
    for form in forms:
        for node, local in domain.parts(form):
            if isinstance(node, sp.Sum | sp.Product):
                _, low, high = node.limits[-1]
                length = high - low + 1
                if length.has(sp.oo) or follows((*facts, *local), positive(length, strict=False)):
                    continue
                if length.has(sp.Dummy) or not any(other.has(node) for other in forms):
                    raise Undecided(
                        f"an inner sum or product from {_plain(low)} to {_plain(high)} may run backwards"
                    )
                return node, length
    return None


def _order(trial: Trial, link: Claim, seed: int) -> str:
    """Prove one inequality."""
    strict = link.relation == "<"
    search = Search()
    sides = sp.Tuple(link.left, link.right)
    if (
        (sides.has(sp.MatrixSymbol) and matrices.holds(relation(link), link.facts, search.holds))
        or (sides.has(sp.Sum) and not sides.has(sp.MatrixExpr) and _by_integral(link, search))
        or (sides.has(sp.Sum, sp.Product) and sums.holds(relation(link), link.facts, search.holds))
        or (sides.has(sp.Integral, sp.Sum) and not strict and _pointwise(link, search))
    ):
        return "certified" if search.used_balls else "symbolic"
    smaller, larger = (_closed(side, link.facts, seed) for side in sides)
    if (smaller == -sp.oo or larger == sp.oo) and not (strict and smaller == larger):
        return "symbolic"
    gap = larger - smaller
    search = Search()
    if follows(link.facts, positive(gap, strict)):
        return "symbolic"
    for depths, most_boxes in _ROUNDS:
        if any(search.shows(gap, link.facts, strict, depth) for depth in depths):
            return "certified" if search.used_balls else "symbolic"
        if most_boxes > _ROUNDS[0][1] or not algebra.atoms(gap):
            answer = solver.implies(link.facts, positive(gap, strict), patient=False)
            if answer.proved:
                return "symbolic"
            trial.try_near(answer.model)
        try:
            boxes.certify_sign(gap, link.facts, strict, most_boxes)
            return "certified"
        except Undecided as reason:
            obstacle = reason
            trial.try_near(getattr(reason, "values", None))
    raise Undecided(f"no rule shows that {gap} is {'positive' if strict else 'nonnegative'}, and {obstacle}")


def _by_integral(link: Claim, search: Search) -> bool:
    bounds = series.integral_bounds(link.right - link.left, link.facts, search)
    return any(search.holds(link.facts, positive(gap, link.relation == "<"), depth=2) for gap in bounds)


def _pointwise(link: Claim, search: Search) -> bool:
    """Compare what is under the integrals or series. A term outside may be spread over a finite range."""
    totals, outside = algebra.gathered(link.right - link.left)
    goals = []
    for total in totals:
        body, facts = total, link.facts
        volume = sp.S.One
        for _, low, high in reversed(total.limits):
            ordered = positive(high - low + int(isinstance(total, sp.Sum)), strict=False)
            if not (low == -sp.oo or high == sp.oo or follows(facts, ordered)):
                return False
            body, _, span = domain.opened(body)
            facts = (*facts, *span)
            volume *= high - low
        if (
            isinstance(total, sp.Integral)
            and len(total.limits) == 1
            and follows(link.facts, positive(volume))
        ):
            body, outside = body + outside / volume, sp.S.Zero
        goals.append(((*facts, *domain.no_poles(body)), body))
    goals.append((link.facts, outside))
    return bool(totals) and all(search.holds(facts, positive(gap, strict=False)) for facts, gap in goals)


def _closed(side: Any, facts: Facts, seed: int) -> Any:
    """SymPy's closed form of a side, if the numbers bear it out and it is real and defined."""
    closed = algebra.evaluated(side, facts)
    if side.has(*BINDERS, sp.Derivative) and closed != side:
        try:
            Trial(Claim(side, "=", closed, facts), seed).compare()
        except Refuted as refutation:
            raise Undecided(f"SymPy evaluates {side} as {closed}, whereas {refutation}") from None
        _check_domain(closed, facts, real=True)
    search = Search()
    for need in domain.no_poles(closed):
        if not search.holds(facts, need):
            raise Undecided(f"{closed} is defined only if {need}")
    return closed
