"""A proof script: hypotheses and goals, then lines that each follow from what came before."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from proofbook.checks._engine import worker
from proofbook.checks.evidence import Refuted, Undecided, Vacuous, near_misses, publish_refutation, validate
from proofbook.proofs import record
from proofbook.proofs.display import typeset_name
from proofbook.proofs.example import Example, Unevaluable
from proofbook.proofs.logic import Knowledge, first_gap
from proofbook.proofs.lowering import name_of
from proofbook.proofs.obligations import obligations
from proofbook.proofs.reasons import SECONDS, Reason, Result, Rule, formulas, symbols_of
from proofbook.proofs.terms import (
    Term,
    assuming,
    closed,
    declared,
    for_all,
    formula,
    is_point,
    ranges,
    subterms,
    variables,
)


class Line(Term):
    """A formula that a script has shown. A notebook does not echo it."""

    def _ipython_display_(self) -> None:
        pass


@dataclass(frozen=True)
class Step:
    claim: Term
    reasons: tuple[Reason, ...]
    cited: tuple[Term, ...]


class Proof:
    """A script for the claim with this id: if all of ``given`` hold, so do all of ``show``.

    ``example`` gives each symbol a value. It must meet the hypotheses, and every line is evaluated there.
    ``wrong`` is a near miss that must be false there: a formula, a ``Wrong``, or a list of them. A ``Wrong``
    may replace ``given``, ``show``, or some values of the ``example``. ``covers`` is ``"statement"`` or
    ``"part NAME"`` if the script states that much of its claim's box, and ``"step"`` if it is a fragment.
    """

    def __init__(
        self,
        claim: str,
        *,
        show: Any,
        example: Mapping[Any, Any],
        wrong: Any,
        given: Any = (),
        covers: str = "step",
    ) -> None:
        validate(claim, covers, "proof")
        self._result = Result(claim, given, show)
        self._covers = covers
        self._wrong = near_misses(wrong, bare=True)
        self._steps: list[Step] = []
        self._knowledge = Knowledge(tuple(map(closed, self._result.hypotheses)))
        #: The hypotheses and lines in the form in which a reason asks for them, which needs no search.
        self._general = {for_all(variables(claim), claim) for claim in self._result.hypotheses}
        self._names: dict[tuple[bool, str], Any] = {}
        if not self._result.show or any(goal in self._result.hypotheses for goal in self._result.show):
            raise ValueError(f"{claim}: a script needs a goal, and one that is not among its hypotheses")
        self._register([*self._result.given, *self._result.show])
        self._example = self._meeting(self._result, example, "the example")
        for goal in self._result.show:
            with suppress(Unevaluable):  # the last line will say what is undefined
                self._test(goal, self._example, "the goal")
        for version in self._wrong:
            self._refute(version, example)

    def have(self, claim: Term, *reasons: Reason | Rule | Result | Term) -> Term:
        """Show one line, and return it. If it is an implication, its reasons may use its premise.

        A line follows from the hypotheses, its reasons and the lines before it. If earlier lines are among
        its reasons, only those are used, which can be much quicker.
        """
        earlier = [step.claim for step in self._steps]
        number = earlier.index(claim) if claim in earlier else len(earlier)  # a cell may be run twice
        step = self._checked(formula(claim), reasons, f"line {number + 1}")
        if claim not in earlier:
            self._steps.append(step)
        return Line(claim.op, claim.args, claim.sort, claim.label)

    def qed(self, *reasons: Reason | Rule | Result | Term) -> Result:
        """Show each goal that is not yet a line, publish the record, and return the result for later use."""
        for goal in self._result.show:
            if goal not in [step.claim for step in self._steps]:
                self._steps.append(self._checked(goal, reasons, "the goal"))
        for hypothesis in self._result.hypotheses:
            self._require_defined(self._knowledge, closed(hypothesis), "a hypothesis")
        record.of_script(self._result, self._covers, self._steps, self._wrong).publish()
        return self._result

    def _checked(self, claim: Term, offered: tuple[Any, ...], place: str) -> Step:
        self._register([claim])
        unevaluable = None
        try:
            self._test(claim, self._example, place)
        except Unevaluable as error:
            unevaluable = error  # most likely a term is undefined, and its obligation will say which
        cited = tuple(formula(item) for item in offered if isinstance(item, Term))
        reasons = _resolved(claim, [item for item in offered if not isinstance(item, Term)])
        knowledge = self._knowledge
        self._require(knowledge, [closed(line) for line in cited], f"{place} cites a line that was not shown")
        premises = [claim.plain.args[0]] if claim.plain.op == "implies" else []
        for premise in premises:
            self._require_defined(knowledge, closed(premise), place)
            knowledge = replace(
                knowledge, local=(*ranges(premise), premise), fixed=frozenset(variables(premise))
            )
        for reason in reasons:
            knowledge = self._applied(knowledge, reason, place)
        self._require_defined(knowledge, closed(claim), place)
        if cited:
            named = tuple(map(closed, [*self._result.hypotheses, *cited]))
            knowledge = replace(
                knowledge,
                facts=(*named, *(f for f in knowledge.facts if f in knowledge.minor)),
                minor=knowledge.minor - set(named),
            )
        self._require(knowledge, [closed(claim)], f"{place} does not follow", claim)
        if unevaluable:
            raise Undecided(
                f"{self._result.claim}: {place} cannot be evaluated at the example: {unevaluable}"
            )
        learnt = self._knowledge.adding(closed(claim))
        stated = set(learnt.facts) - self._knowledge.minor
        self._knowledge = Knowledge(
            tuple(dict.fromkeys(learnt.facts + learnt.local)), minor=learnt.minor - stated
        )
        self._general.add(for_all(variables(claim), claim))
        return Step(claim, tuple(reasons), cited)

    def _applied(self, knowledge: Knowledge, reason: Reason, place: str) -> Knowledge:
        """Show what a reason needs, and learn what it gives."""
        self._register([*reason.needs, *reason.gives], abbreviations=False)
        within = ranges(*reason.needs, *reason.gives)
        where = f"{place}, by {reason.name or 'a calculation'},"
        for need in (assuming(within, need) for need in reason.needs if need not in self._general):
            self._require_defined(knowledge, need, where)
            self._require(knowledge, [need], f"{where} needs what does not follow")
        for given in (assuming(within, given) for given in reason.gives):
            if not reason.defined:
                self._require_defined(knowledge, given, where)
            knowledge = knowledge.adding(given)
        return knowledge

    def _require_defined(self, knowledge: Knowledge, claim: Term, place: str) -> None:
        self._require(knowledge, list(obligations(claim)), f"{place} has a term that may be undefined. Show")

    def _require(
        self, knowledge: Knowledge, goals: list[Term], complaint: str, line: Term | None = None
    ) -> None:
        goals = [goal for goal in goals if goal not in knowledge.facts and goal not in knowledge.local]
        try:
            gap = worker.call(SECONDS, first_gap, knowledge, goals) if goals else None
        except Undecided as failure:
            raise Undecided(f"{self._result.claim}: {complaint}: {goals[0]} ({failure})") from None
        if gap is None:
            return
        model = {s: gap[1][name_of(s)] for s in self._result.symbols if name_of(s) in gap[1]}
        if line is not None:
            with suppress(Unevaluable, Vacuous, ValueError):  # the solver's values may be a counterexample
                there = self._meeting(self._result, {**self._example.given, **model}, "")
                self._test(line, there, complaint.removesuffix(" does not follow"))
        doubt = ", ".join(f"{symbol} = {float(value):.6g}" for symbol, value in model.items())
        raise Undecided(
            f"{self._result.claim}: {complaint}: {goals[gap[0]] if line is None else line}\n"
            + (f"The solver could not rule out {doubt}. " if doubt else "")
            + "Add a line or a reason that bridges the gap, or name the earlier lines that this one uses."
        )

    def _register(self, items: list[Term], abbreviations: bool = True) -> None:
        """Refuse an unknown that the statement lacks, and a name with two meanings."""
        if strangers := [symbol for symbol in symbols_of(items) if symbol not in self._result.symbols]:
            raise ValueError(
                f"{self._result.claim}: the statement has no {strangers[0]}. If it is a symbol of an earlier "
                f"result, give it a value, as in result({{{strangers[0]}: ...}})"
            )
        names = dict(self._names)
        for item in subterms(items if abbreviations else []):
            if item.op not in ("symbol", "named", "variable") or (
                item.op == "variable" and item.label.serial
            ):
                continue
            name = item.sort.name if is_point(item) else item.label.name
            meaning = (
                item.label[1:] if item.op == "named" else declared(item) if item.op == "symbol" else item
            )
            if names.setdefault((is_point(item), typeset_name(name)), meaning) != meaning:
                raise ValueError(
                    f"{self._result.claim}: the name {name} has two meanings, or is printed like another"
                )
        self._names = names

    def _meeting(self, statement: Result, values: Mapping[Any, Any], name: str) -> Example:
        try:
            example = Example(statement.symbols, values)
            for hypothesis in statement.hypotheses:
                if failure := example.failure(hypothesis, lenient=False):
                    raise Vacuous(f"{statement.claim}: {name} breaks the hypothesis {hypothesis}: {failure}")
        except Unevaluable as error:
            raise ValueError(f"{statement.claim}: {name} cannot be used: {error}") from None
        return example

    def _test(self, claim: Term, example: Example, place: str) -> None:
        if failure := example.failure(claim):
            publish_refutation(self._result.claim)
            raise Refuted(
                f"{self._result.claim}: {place} is false: {claim}\nAt {example}, {failure}.", example.given
            )

    def _refute(self, wrong: Any, example: Mapping[Any, Any]) -> None:
        claim = self._result.claim
        changed = wrong.applied({"example": {}, "given": self._result.given, "show": self._result.show})
        statement = Result(claim, changed["given"], changed["show"])
        name = f"the near miss {wrong.text or formulas(changed['show'])[0]}"
        symbols = list(dict.fromkeys([*self._result.symbols, *statement.symbols]))
        statement.symbols = symbols
        there = self._meeting(statement, {**example, **changed["example"]}, f"the example of {name}")
        try:
            if not any(there.failure(goal) for goal in statement.show):
                raise Vacuous(f"{claim}: {name} is not false at {there}; choose an example where it is")
        except Unevaluable as error:
            raise Undecided(f"{claim}: {name} cannot be evaluated: {error}") from None


def _resolved(claim: Term, offered: list[Any]) -> list[Reason]:
    """The reasons in the order given, with those that are made from the line itself last."""
    ready = [item() if isinstance(item, Result) else item for item in offered]
    reasons = [item for item in ready if isinstance(item, Reason)]
    for rule in (item for item in ready if not isinstance(item, Reason)):
        if not isinstance(rule, Rule):
            raise TypeError(f"a reason is a line, a result, a textbook theorem or a rule, not {rule!r}")
        reasons.append(rule.make(claim))
    return reasons
