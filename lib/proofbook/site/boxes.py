"""A claim's box, with its formal statement and its place in the book, and the notes on its faults."""

from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from proofbook.checks.evidence import counted
from proofbook.site import records
from proofbook.site.context import Context
from proofbook.site.ledger import Claim, Ledger
from proofbook.site.markup import (
    badge,
    badges,
    box,
    fold,
    home_link,
    inline,
    link,
    short_name,
    span,
    standing,
)
from proofbook.site.pages import headed

UNCONFIRMED = "*The paper's authors have not confirmed this.*"
#: Characters. A longer formal statement starts folded, so that it does not part a box from its proof.
_LONGEST_OPEN = 1200
FAULTS = ("corrected", "proof repaired")


def statement(claim: Claim, text: str, context: Context) -> str:
    permalink = f'<a class="proofbook-permalink" href="#{claim.id}" title="Copy a link to this result">#</a>'
    name = span("name", f"**{inline(claim.title)}** {permalink}")
    body = [f"{name} {badges(claim, context)}", headed(text)[1]]
    if claim.outside:
        body.append(f"*Relies on an outside result: {inline(claim.outside)}.*")
    if claim.refuted:
        body.append("**A check of this claim was refuted, and its notebook went on.**")
    pieces = [box("statement", "\n\n".join(body), claim.id), _formal(claim), _relations(claim, context)]
    return "\n\n".join(piece for piece in pieces if piece)


def _formal(claim: Claim) -> str:
    body = []
    for script in claim.scripts:
        if script.get("formal") and records.is_shown_by_its_box(script):
            if script["covers"] != "statement":
                body.append(span("scope", inline(script["covers"].replace("part", "Part", 1))))
            body.append(records.formal_statement(script))
    if not body:
        return ""
    text = "\n\n".join(body)
    return box("formal", fold("The statement that the machine read", text, opened=len(text) <= _LONGEST_OPEN))


def sources(claim: Claim, ledger: Ledger) -> list[Claim]:
    """Return all that a claim rests on, beginning with what its own proof cites."""
    found = list(claim.depends_on)
    for key in found:
        found += [other for other in ledger[key].depends_on if other not in found]
    return [ledger[key] for key in found]


def _relations(claim: Claim, context: Context) -> str:
    below = sources(claim, context.ledger)
    users = [other for other in context.ledger.values() if claim.id in other.depends_on]
    summary = f"Rests on {counted(len(below), 'result')}" if below else "Rests on no other result"
    tally = Counter(source.as_printed for source in below)
    if faults := [
        f'<span data-verdict="{name}">{tally[name]} {name}</span>' for name in FAULTS if tally[name]
    ]:
        summary += f" ({', '.join(faults)})"
    if users:
        summary += f" · used by {len(users)}"
    summary += f" · {counted(len(claim.checks), 'check')}"

    def entries(claims: Iterable[Claim]) -> str:
        return "\n".join(f"- {link(c)} {badge(standing(c), context)} {_fault(c, context)}" for c in claims)

    direct = len(claim.depends_on)
    further = (f"{link(c, short_name(c))} {_fault(c, context)}".strip() for c in below[direct:])
    checks = (
        f"- [{records.scope(check)}](#{records.label(claim, check)}): {records.says(check)}"
        for check in claim.checks
    )
    sections = {
        "Its proof cites": entries(below[:direct]),
        "Through them it rests on": ", ".join(further),
        "It is used by": entries(users),
        "Its checks": "\n".join(checks),
    }
    body = [f"**{heading}**\n\n{text}" for heading, text in sections.items() if text]
    if below and "graph" in context.homes:
        body.append(home_link("Trace it in the graph", context, "graph", f"?trace={quote(claim.id)}"))
    return box("relations", fold(summary, "\n\n".join(body)))


def _fault(claim: Claim, context: Context) -> str:
    return badge(claim.as_printed, context) if claim.as_printed in FAULTS else ""


def sharers(claim: Claim, ledger: Ledger) -> list[Claim]:
    """Return the main-text results that are marked "proof repaired" for this claim's gap."""
    repaired = (other for other in ledger.values() if other.as_printed == "proof repaired")
    return [other for other in repaired if other.main_text and claim.id in other.depends_on]


def note(role: str, claim: Claim, text: str, context: Context, about: str = "") -> str:
    """An erratum or a gap, as it stands both beside its result and on the errata page."""
    title, body = headed(text)
    heading = about or {"erratum": "Erratum", "gap": "Gap in the proof"}[role]
    if title:
        heading += f": {inline(title)}"
    closing = []
    if role == "erratum":
        closing.append(f"[See the counterexample run](#{claim.id}-counterexample).")
    elif shared := sharers(claim, context.ledger):
        closing.append(f"Shared by {', '.join(link(other, short_name(other)) for other in shared)}.")
    return box(role, f"**{heading}**\n\n{body}\n\n{' '.join([*closing, UNCONFIRMED])}", claim.id)
