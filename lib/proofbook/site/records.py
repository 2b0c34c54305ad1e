"""A check's record as one line that opens into its near misses, and for a script into its steps."""

import re

from proofbook.checks.evidence import escape
from proofbook.site.context import Context
from proofbook.site.ledger import Claim
from proofbook.site.markup import box, explained, fold, home_link, inline, link, short_name, slug, span
from proofbook.site.scripts import Record, used

_SCOPES = {
    "step": "one step",
    "instance": "an instance",
    "statement": "the whole statement",
    "illustration": "an illustration",
}


def label(claim: Claim, record: Record) -> str:
    """The name by which a link finds one of the claim's checks."""
    counterexamples = [check for check in claim.checks if check.get("printed")]
    if record in counterexamples[:1]:
        return f"{claim.id}-counterexample"
    return f"{claim.id}-check-{claim.checks.index(record) + 1}"


def scope(record: Record) -> str:
    """Return, say, "symbolic, one step"."""
    covers = _SCOPES.get(record["covers"]) or inline(record["covers"], also="[]")
    if record["method"] == "proof":
        return f"script, {'a fragment' if record['covers'] == 'step' else covers}"
    method = inline(record["method"], also="[]")
    return f"{method}, {covers}, with a counterexample" if record.get("printed") else f"{method}, {covers}"


def sentence(text: str) -> str:
    return f"{inline(text).removesuffix('.')}."


def says(record: Record) -> str:
    return sentence(record.get("says", "passed"))


def formal_statement(script: Record) -> str:
    """The statement that the machine read. No line of it can close the box or open a directive."""
    return re.sub(r"(```|~~~|:::)", r"\\\1", escape(script.get("formal", "")))


def is_shown_by_its_box(script: Record) -> bool:
    return str(script["covers"]).startswith(("statement", "part "))


def evidence_box(record: Record, context: Context, in_solution: bool) -> str:
    """If the ledger counts the record, its claim's box links to this one."""
    claim = context.ledger.get(record["claim"])
    anchor = label(claim, record) if claim and record in claim.checks and not in_solution else ""
    name = link(claim, short_name(claim)) if claim else inline(record["claim"])
    kind, sign = _appearance(record)
    lines = record.get("lines", [])
    strip = "".join(span("prose" if line.get("prose") else "checked", "") for line in lines)
    heading = span("scope", f"{sign} {name} · {scope(record)}:")
    summary = f"{heading} {says(record)} {span('strip', strip) if strip else ''}"

    body = []
    if record.get("formal") and not (anchor and is_shown_by_its_box(record)):
        body += ["**The statement that the machine read.**", formal_statement(record)]
    if lines:
        body.append("\n".join(f"1. {_step(line)}" for line in lines))
    refuted = "Refuted as printed" if record.get("printed") else "Refuted near miss"
    body.append(f"**{refuted}:** {sentence(record['wrong'])}")
    body.append(span("particulars", " ".join(_particulars(record, context))))
    content = fold(summary, "\n\n".join(body), opened=bool(record.get("printed")))
    return box(f"evidence,{kind}", content, anchor)


def _appearance(record: Record) -> tuple[str, str]:
    if record.get("printed"):
        return "counterexample", "✓"
    if record["covers"] == "illustration":
        return "illustration", "◇"
    return ("partial", "◐") if record.get("in_prose") else ("passed", "✓")


def _step(line: Record) -> str:
    mark = span("prose", "in prose") if line.get("prose") else span("checked", "checked")
    return f"{mark} {span('says', inline(line['says']))} {span('reason', inline(line.get('reason', '')))}"


def _particulars(record: Record, context: Context) -> list[str]:
    found = []
    if detail := record.get("detail"):
        text = sentence(detail[0].upper() + detail[1:])
        found.append(re.sub(r"(?i)\b(slack|allowance)\b", lambda w: explained(w[0], w[0], context), text))
    if setting := record.get("setting"):
        found.append(f"Setting: {sentence(setting)}")
    applied = dict.fromkeys(key for key, _ in used(record) if key != record["claim"])
    if earlier := [context.ledger[key] for key in applied if key in context.ledger]:
        found.append(f"Earlier results: {', '.join(link(claim, short_name(claim)) for claim in earlier)}.")
    if names := record.get("textbook"):
        theorems = (home_link(inline(name), context, "textbook", f"#textbook-{slug(name)}") for name in names)
        found.append(f"From the textbook: {', '.join(theorems)}.")
    if record["covers"] == "illustration":
        found.append("An illustration earns no status.")
    if "verdicts" in context.homes:
        term = "script" if record["method"] == "proof" else record["method"]
        found.append(explained("What this method establishes", term, context) + ".")
    return found
