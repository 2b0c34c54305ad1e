"""Whether a formula follows from others. The facts are put at the goal's indices, and Z3 does the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any

import sympy as sp

from proofbook.checks._engine import solver
from proofbook.checks._engine.atoms import Opaque, Ramp, Step
from proofbook.proofs import lowering
from proofbook.proofs.obligations import integrable_if, obligations
from proofbook.proofs.terms import BINDERS, Term, assuming, build, digest, subterms

_EFFORT = 1_000_000  # in Z3's units; a line that needs more is better split
_MOST_INSTANCES = 64  # of one fact
_ALWAYS_DEFINED = ("variable", "symbol", "number", "add", "sub", "neg", "mul")


@dataclass(frozen=True)
class Knowledge:
    """``facts`` hold for all values of their variables. So do the ``local`` ones, but for those ``fixed``."""

    facts: tuple[Term, ...]
    local: tuple[Term, ...] = ()
    fixed: frozenset[Term] = frozenset()
    #: Those of either kind that only say that a term is defined.
    minor: frozenset[Term] = frozenset()

    def adding(self, claim: Term) -> "Knowledge":
        """With a local fact that is known to be defined."""
        defined = obligations(claim)
        return replace(self, local=(*self.local, claim, *defined), minor=self.minor.union(defined) - {claim})


def first_gap(knowledge: Knowledge, goals: list[Term]) -> tuple[int, dict[str, Any]] | None:
    """The place of the first goal that does not follow, with values at which the solver doubts it."""
    for place, goal in enumerate(goals):
        answer = _follows(knowledge, goal)
        if not answer.proved:
            return place, {symbol.name: value for symbol, value in (answer.model or {}).items()}
    return None


def _follows(knowledge: Knowledge, goal: Term) -> solver.Answer:
    target = lowering.condition(goal)
    if target is sp.true:
        return solver.Answer(True)
    near = [fact for fact in knowledge.local if fact.free <= goal.free | knowledge.fixed]
    values = _candidates([goal, *near], goal.free | knowledge.fixed)
    local = {fact: _instances(fact, values, knowledge.fixed) for fact in knowledge.local}
    general = {fact: _instances(fact, values, frozenset()) for fact in knowledge.facts}
    claims = [item for found in (*local.values(), *general.values()) for item in found]
    claims += _evident([goal, *claims])
    everything = [fact for fact in dict.fromkeys(map(lowering.condition, claims)) if fact is not sp.true]
    if target in everything:
        return solver.Answer(True)

    def subjects(instances: dict[Term, list[Term]]) -> list[frozenset[Any]]:
        major = (item for fact in instances.keys() - knowledge.minor for item in instances[fact])
        return [_atoms(lowering.condition(item)) for item in major]

    # Z3 is far quicker without the facts that speak of other things, so the topic widens by stages.
    topics = [_atoms(target), _atoms(target).union(*subjects(local))]
    topics.append(topics[1].union(*(atoms for atoms in subjects(general) if atoms & topics[1])))
    topics.append(
        topics[1].union(*subjects(general), *map(_atoms, map(lowering.condition, _evident([goal]))))
    )
    choices = [tuple(fact for fact in everything if _atoms(fact) <= topic) for topic in topics]
    attempts = [(facts, solver.QUICK) for facts in choices] + [(facts, _EFFORT) for facts in choices[1::2]]
    for facts, effort in dict.fromkeys(attempts):
        answer = solver.implies(facts, target, effort)
        if answer.proved:
            break
    return answer


def _candidates(claims: list[Term], present: frozenset[Term]) -> list[Term]:
    """The variables in play, and whatever else stands as an index or argument outside all binders."""
    found = set(present)

    def visit(item: Term) -> None:
        if item.op in ("symbol", "unit"):
            simple = (arg for arg in item.args if all(p.op in _ALWAYS_DEFINED for p in _inside(arg)))
            found.update(arg for arg in simple if arg.free <= present)
        for arg in (
            item.args[1:] if item.op in BINDERS else item.args[:1] if item.op == "named" else item.args
        ):
            visit(arg)

    for claim in claims:
        visit(claim)
    return sorted(found, key=digest)


def _inside(item: Term) -> Iterator[Term]:
    yield item.plain
    for arg in item.plain.args:
        yield from _inside(arg)


def _instances(fact: Term, values: list[Term], fixed: frozenset[Term]) -> list[Term]:
    free = sorted(fact.free - fixed, key=digest)
    choices = [
        [v for v in values if v.sort == x.sort or (v.sort, x.sort) == ("integer", "real")] or [x]
        for x in free
    ]
    if not free or prod(map(len, choices)) > _MOST_INSTANCES:
        return [fact]
    return [_instance(fact, tuple(zip(free, choice, strict=True))) for choice in product(*choices)]


@lru_cache(maxsize=8192)
def _instance(fact: Term, values: tuple[tuple[Term, Term], ...]) -> Term:
    try:
        return fact.subs(dict(values))
    except ValueError:  # a random value cannot go under a mean
        return fact


def _evident(claims: list[Term]) -> Iterator[Term]:
    """What the normal forms forget: a squared length is nonnegative, and integrable terms form a lattice."""
    for item in subterms(claims):
        if item.op == "norm" or (item.op == "dot" and item.args[0] == item.args[1]):
            needs = list(obligations(item.args[0]))
            if all(need.free <= item.free for need in needs):
                yield assuming(needs, build("dot", item.args[0], item.args[0]) >= 0)
        elif item.op == "integrable" and (needs := integrable_if(item.args[-1], item.args[0])):
            yield assuming(needs, item)
            yield from _evident([need for need in needs if need.op == "integrable"])


@lru_cache(maxsize=8192)
def _atoms(e: Any) -> frozenset[Any]:
    if e.is_Symbol:
        return frozenset() if e.is_integer else frozenset([e])
    if isinstance(e, Opaque) and not isinstance(e, Step | Ramp):
        return frozenset([e])
    own = frozenset([e] if isinstance(e, sp.exp | sp.log) else [])
    return own.union(*map(_atoms, e.args))
