"""What a finished script publishes: the statement that the machine read, and the steps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Any

from proofbook.checks.evidence import Evidence, Wrong, counted, refutations
from proofbook.proofs.display import latex, means_its_name, sort_of, span, typeset_name
from proofbook.proofs.reasons import Reason, Result, formulas
from proofbook.proofs.terms import Domain, Term, is_point, subterms, variables

if TYPE_CHECKING:
    from proofbook.proofs.proof import Step

_SPACES = {
    "set": "a nonempty set ${}$",
    "measure": "an integral ${}$ for a σ-finite measure",
    "probability": "a mean ${}$ over a probability space",
}


@dataclass(frozen=True)
class ScriptEvidence(Evidence):
    """The record of a script. ``statement`` is a digest of what ``formal`` shows."""

    steps: int = 0
    in_prose: int = 0
    textbook: list[str] = field(default_factory=list)
    formal: str = ""
    statement: str = ""
    lines: list[dict[str, Any]] = field(default_factory=list)
    uses: list[dict[str, str]] = field(default_factory=list)

    def _markdown(self) -> str:
        steps = (f"{k}. {line['says']} — {line['reason']}." for k, line in enumerate(self.lines, 1))
        return "\n\n".join([self._line("**"), self.formal, "\n".join(steps)])


def of_script(result: Result, covers: str, steps: Sequence["Step"], wrong: list[Wrong]) -> ScriptEvidence:
    reasons = [reason for step in steps for reason in step.reasons]
    textbook = list(dict.fromkeys(reason.name for reason in reasons if reason.kind == "textbook"))
    uses = list(dict.fromkeys((r.name, r.statement) for r in reasons if r.kind == "result"))
    lines = _lines(result, steps)
    in_prose = sum(line["prose"] for line in lines)
    says = counted(len(steps), "step") + (
        f", {in_prose} in prose" if in_prose else ", all checked" if steps[1:] else ", checked"
    )
    sources = [*textbook, *dict.fromkeys(_cited(claim, result) for claim, _ in uses)]
    says += f", using {_listed(sources)}" if sources else ""
    return ScriptEvidence(
        result.claim,
        "proof",
        covers,
        says,
        **refutations(wrong, _near_miss),
        steps=len(steps),
        in_prose=in_prose,
        textbook=textbook,
        formal=formal(result),
        statement=result.digest,
        lines=lines,
        uses=[{"claim": claim, "statement": statement} for claim, statement in uses],
    )


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _cited(claim: str, result: Result) -> str:
    """A result of the same paper goes by its number."""
    paper, _, number = claim.partition("-")
    if claim == result.claim:
        return "an earlier script for this claim"
    return number if number and paper == result.claim.partition("-")[0] else claim


def _near_miss(wrong: Wrong) -> str:
    shown = wrong.changes.get("show", wrong.last)
    return wrong.text or (
        "the claim with other hypotheses"
        if shown is None
        else _listed([f"${latex(c)}$" for c in formulas(shown)])
    )


def _ranges(found: Iterable[Term]) -> str:
    return _listed([f"${span(v, v.label.low, v.label.high)}$" for v in found])


def _scope(items: Sequence[Term], ranged: Sequence[Term]) -> str:
    """The quantifier of the free variables, but for those whose range stands once for the whole statement."""
    free = [v for v in variables(*items) if not is_point(v) and v not in ranged]
    return f" for all {_ranges(free)}" if free else ""


def _sentence(claim: Term, ranged: Sequence[Term] = ()) -> str:
    everywhere = " at every sample point" if any(map(is_point, claim.free)) else ""
    return f"${latex(claim)}${everywhere}{_scope([claim], ranged)}"


def _declaration(symbol: Term, ranged: Sequence[Term]) -> str:
    label = symbol.label
    name = latex(symbol)
    if label.law:
        kind = rf"${name} \sim N({latex(label.law[0])}, {latex(label.law[1])})$"
    elif symbol.sort == "truth":
        kind = f"a condition ${name}$"
    elif label.quality == "natural":
        kind = rf"an integer ${name} \ge 1$"
    else:
        kind = rf"{'a symmetric ' if label.quality else ''}${name} \in {sort_of(symbol)}$"
    spaces = _listed([f"${v.sort.name}$" for v in symbol.args if is_point(v)])
    if label.moments:
        power = r"\infty" if label.moments == inf else label.moments
        kind += f" of class $L^{{{power}}}$" + (
            f" in the last of {spaces}" if " and " in spaces else f" under {spaces}"
        )
    elif spaces:
        kind += f" under {spaces}" if label.law else f" measurable under {spaces}"
    return kind + _scope(symbol.args, ranged)


def _abbreviations(claims: Sequence[Term], found: dict[str, Any]) -> dict[str, Any]:
    """Add the labels of those that are printed by name, each after those in its own definition."""
    for item in subterms(claims):
        if item.op == "named" and item.label.name not in found and means_its_name(item):
            _abbreviations([item.label.body], found)
            found[item.label.name] = item.label
    return found


def _definitions(claims: Sequence[Term]) -> list[str]:
    labels = _abbreviations(claims, {})
    named = (
        Term("named", (label.body, *label.parameters), label.body.sort, label) for label in labels.values()
    )
    signs = {"truth": r"\;:\Leftrightarrow\;"}
    return [f"${latex(item)} {signs.get(item.sort, '=')} {latex(item.args[0])}$" for item in named]


def formal(result: Result) -> str:
    """The statement with its spaces, unknowns, classes, definitions and ranges, as a Markdown list."""
    claims = [*result.given, *result.show]
    domains = dict.fromkeys(item.sort for item in subterms(claims) if isinstance(item.sort, Domain))
    spaces = [_SPACES[domain.kind].format(typeset_name(domain.name)) for domain in domains]
    free = [v for v in variables(*claims, *result.symbols) if not is_point(v)]
    names = [latex(v) for v in free]
    # A letter that has two ranges keeps a quantifier in each formula.
    ranged = [v for v in free if names.count(latex(v)) == 1]
    clauses = {
        "Take": [*spaces, *(_declaration(symbol, ranged) for symbol in result.symbols)],
        "Read": [f"each formula for all {_ranges(ranged)}, where these occur in it"] if ranged else [],
        "Write": _definitions(claims),
        "Suppose": [_sentence(claim, ranged) for claim in result.given],
        "Then": [_sentence(claim, ranged) for claim in result.show],
    }
    return "\n".join(f"- **{word}** {'; '.join(parts)}." for word, parts in clauses.items() if parts)


def _lines(result: Result, steps: Sequence["Step"]) -> list[dict[str, Any]]:
    numbers = {step.claim: f"step {k}" for k, step in enumerate(steps, 1)}
    known = set(_definitions([*result.given, *result.show]))
    lines = []
    for step in steps:
        new = [
            d
            for d in _definitions([step.claim, *(c for r in step.reasons for c in r.shown)])
            if d not in known
        ]
        known.update(new)
        cited = dict.fromkeys(numbers.get(claim, "the hypotheses") for claim in step.cited)
        reasons = [*cited, *dict.fromkeys(_reason(reason, result) for reason in step.reasons)]
        lines.append(
            {
                "says": _sentence(step.claim) + (f", where {_listed(new)}" if new else ""),
                "reason": f"by {_listed(reasons)}" if reasons else "by arithmetic, from what is known",
                "prose": any(reason.kind == "prose" for reason in step.reasons),
            }
        )
    return lines


def _reason(reason: Reason, result: Result) -> str:
    if reason.kind == "result":
        return _cited(reason.name, result)
    if reason.kind == "prose":
        return f"an argument in words ({reason.name.rstrip('.')})"
    shown = _listed([f"${latex(claim)}$" for claim in reason.shown])
    name = reason.name or "a calculation"
    return f"{name} ({shown})" if shown else name
