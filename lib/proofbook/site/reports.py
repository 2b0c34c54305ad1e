"""The generated parts of a book. ``<!-- proofbook: NAME -->`` on a page stands for ``REPORTS[NAME]``."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from urllib.parse import urlencode

from proofbook import __version__
from proofbook.checks.evidence import counted
from proofbook.proofs.textbook import ENTRIES
from proofbook.site import records
from proofbook.site.boxes import note
from proofbook.site.context import Context
from proofbook.site.graph import dependency_graph
from proofbook.site.ledger import Claim
from proofbook.site.markup import (
    badge,
    box,
    home_link,
    inline,
    link,
    numeral,
    pill,
    short_name,
    signed,
    slug,
    span,
    standing,
    status_badge,
    table,
)
from proofbook.site.pages import headed
from proofbook.site.scripts import Record


def _verdicts(claim: Claim, context: Context) -> list[str]:
    as_printed = badge(claim.as_printed, context)
    if not (as_printed or claim.in_paper):
        as_printed = span("own", "not in the paper")
    methods = sorted("script" if method == "proof" else inline(method) for method in claim.methods)
    return [status_badge(claim, context), as_printed, ", ".join(methods)]


def _name(claim: Claim) -> str:
    """A link to a claim that names its paper too."""
    name = link(claim, short_name(claim))
    return f"{claim.paper.title()}, {name}" if claim.paper else name


def _heading(paper: str) -> str:
    return f"## The {paper} paper" if paper else "## The results"


def results(context: Context) -> str:
    claims = [claim for claim in context.ledger.values() if claim.page == context.page]
    rows = ([link(c), *_verdicts(c, context)] for c in sorted(claims, key=lambda c: not c.in_paper))
    return table("results", ["Result", "Status", "As printed", "Checks"], rows)


def ledger(context: Context) -> str:
    def rows(claims: list[Claim], origin: str) -> str:
        entries = (
            [f'<span id="{c.id}" data-origin="{origin}">{c.paper}</span>', link(c), *_verdicts(c, context)]
            for c in claims
        )
        return table("ledger", ["Paper", "Result", "Status", "As printed", "Checks"], entries)

    theirs = [claim for claim in context.ledger.values() if claim.in_paper]
    ours = [claim for claim in context.ledger.values() if not claim.in_paper]
    pieces = ['<form class="proofbook-filters" autocomplete="off"></form>']
    pieces += [f"## The {counted(len(theirs), 'numbered result')}", rows(theirs, "paper")]
    if ours:
        pieces += [f"## The book's own {counted(len(ours), 'claim')}", rows(ours, "book")]
    return "\n\n".join(pieces)


def counts(context: Context) -> str:
    theirs = [claim for claim in context.ledger.values() if claim.in_paper]
    tally = Counter(verdict for claim in theirs for verdict in (standing(claim), claim.as_printed))
    checks = sum(len(claim.checks) for claim in context.ledger.values())

    def filtered(text: str, **filters: str) -> str:
        return home_link(text, context, "ledger", f"?{urlencode(filters)}")

    def line(column: str, *verdicts: str) -> str:
        return " ".join(
            pill(name, filtered(signed(name, f"{name}: {tally[name]}"), origin="paper", **{column: name}))
            for name in verdicts
            if tally[name]
        )

    numbered = filtered(counted(len(theirs), "numbered result"), origin="paper")
    further = filtered(counted(len(context.ledger) - len(theirs), "further claim"), origin="book")
    lines = [
        f"{numbered}, {further} and {counted(checks, 'check')}, each of which also refutes a near miss.",
        f"As the book states them: {line('status', 'proved', 'derived', 'supported', 'unchecked')}",
    ]
    if printed := line("printed", "holds", "proof repaired", "corrected"):
        lines.append(f"As printed: {printed}")
    return box("counts", "\n\n".join(lines))


def corrected(context: Context) -> str:
    """Each result that is false as printed, with the titles of its errata."""
    entries = (
        f"- {_name(claim)}. {' '.join(records.sentence(headed(text)[0]) for text in claim.texts['erratum'])}"
        for claim in context.ledger.values()
        if claim.texts["erratum"]
    )
    return "\n".join(entries) or "None."


def _notes(role: str, context: Context) -> list[str]:
    claims = context.ledger.values()
    return [note(role, claim, text, context, _name(claim)) for claim in claims for text in claim.texts[role]]


def errata(context: Context) -> str:
    return "\n\n".join(_notes("erratum", context)) or "None."


def gaps(context: Context) -> str:
    notes = _notes("gap", context)
    if not notes:
        return "None."
    repaired = [claim for claim in context.ledger.values() if claim.as_printed == "proof repaired"]
    own = sum(bool(claim.texts["gap"]) for claim in repaired)
    total = home_link(counted(len(repaired), "result"), context, "ledger", "?printed=proof+repaired")
    tally = f'The ledger marks {total} "proof repaired"'
    if own < len(repaired):
        tally += f": {own} for a gap below, and {len(repaired) - own} of the main text for sharing one"
    return "\n\n".join([f"{tally}.", *notes])


def tightness(context: Context) -> str:
    def row(claim: Claim, check: Record) -> list[str]:
        remarks = [f"Setting: {records.sentence(check['setting'])}"]
        remarks.append(f"[The check](#{records.label(claim, check)}).")
        if sharper := check.get("sharper"):
            if sharper not in context.ledger:
                raise ValueError(f"{claim.id}: a check names the sharper result {sharper}, which has no box")
            remarks.append(f"Sharper: {link(context.ledger[sharper])}.")
        name = link(claim, numeral(claim) if claim.in_paper else claim.title)
        return [name, f"{inline(check['says'])} <small>{' '.join(remarks)}</small>", inline(check["slack"])]

    def rows(claims: list[Claim]) -> list[list[str]]:
        return [row(claim, check) for claim in claims for check in claim.checks if "setting" in check]

    return "\n\n".join(
        f"{_heading(paper)}\n\n{table('tightness', ['Result', 'Inequality', 'Slack'], rows(claims))}"
        for paper, claims in context.papers().items()
    )


def graph(context: Context) -> str:
    return "\n\n".join(
        f"{_heading(paper)}\n\n{dependency_graph(claims, context.address)}"
        for paper, claims in context.papers().items()
    )


def textbook(context: Context) -> str:
    """Each theorem that a script may use without proof, and the results whose scripts do."""
    claims = context.ledger.values()
    pieces = []
    for name, entry in ENTRIES.items():
        users = [
            claim for claim in claims if any(name in script.get("textbook", []) for script in claim.scripts)
        ]
        call = f"In a script: `{entry.function.__name__}`."
        used = f"Used by {_by_paper(users)}." if users else "No result here uses it."
        body = (
            f"**{name[0].upper()}{name[1:]}.** {entry.statement}\n\n{span('particulars', f'{call} {used}')}"
        )
        pieces.append(box("textbook", body, f"textbook-{slug(name)}"))
    return "\n\n".join(pieces)


def _by_paper(claims: list[Claim]) -> str:
    groups = groupby(sorted(claims, key=lambda claim: claim.paper), lambda claim: claim.paper)
    return "; ".join(
        f"{paper} {', '.join(link(c, numeral(c)) for c in group)}".strip() for paper, group in groups
    )


def version(context: Context) -> str:
    return f"Proofbook {__version__}"


REPORTS: dict[str, Callable[[Context], str]] = {
    "results": results,
    "ledger": ledger,
    "counts": counts,
    "corrected": corrected,
    "errata": errata,
    "gaps": gaps,
    "tightness": tightness,
    "graph": graph,
    "textbook": textbook,
    "version": version,
}
