"""The generated parts of a book. ``<!-- proofbook: NAME -->`` on a page stands for ``REPORTS[NAME]``."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from proofbook.site.graph import dependency_graph
from proofbook.site.ledger import Claim, Ledger
from proofbook.site.markup import badge, box, link, table
from proofbook.site.pages import headed

UNCONFIRMED = "*The paper's authors have not confirmed this.*"


@dataclass
class Context:
    """What a report may know: the claims, the page that it is on, and each claim's address from there."""

    ledger: Ledger
    page: str
    address: Callable[[Claim], str]

    def papers(self) -> dict[str, list[Claim]]:
        grouped: dict[str, list[Claim]] = {}
        for claim in self.ledger.values():
            grouped.setdefault(claim.paper, []).append(claim)
        return grouped


def note(role: str, text: str, about: str = "") -> str:
    """An erratum or a gap, as it stands both beside its result and on the errata page."""
    title, body = headed(text)
    label = about or {"erratum": "Erratum", "gap": "Gap in the proof"}[role]
    return box(role, f"**{label}: {title}**\n\n{body}\n\n{UNCONFIRMED}")


def _verdicts(claim: Claim) -> list[str]:
    as_printed = badge(claim.as_printed) or "ours" * (not claim.in_paper)
    return [badge(claim.status), as_printed, ", ".join(claim.methods)]


def results(context: Context) -> str:
    claims = [claim for claim in context.ledger.values() if claim.page == context.page]
    rows = ([link(c), *_verdicts(c)] for c in sorted(claims, key=lambda c: not c.in_paper))
    return table("results", ["Result", "Status", "As printed", "Checks"], rows)


def ledger(context: Context) -> str:
    def rows(claims: Iterable[Claim]) -> str:
        entries = (
            [f'<span id="{c.id}">{c.paper}</span>', link(c) if c.page else c.title, *_verdicts(c)]
            for c in claims
        )
        return table("ledger", ["Paper", "Result", "Status", "As printed", "Checks"], entries)

    theirs = [claim for claim in context.ledger.values() if claim.in_paper]
    ours = [claim for claim in context.ledger.values() if not claim.in_paper]
    text = '<form class="proofbook-filters"></form>'
    text += f"\n\n## The {len(theirs)} numbered results\n\n{rows(theirs)}"
    return text + f"\n\n## The book's own {len(ours)} claims\n\n{rows(ours)}" * bool(ours)


def counts(context: Context) -> str:
    theirs = [claim for claim in context.ledger.values() if claim.in_paper]
    tally = Counter(verdict for claim in theirs for verdict in (claim.status, claim.as_printed))
    checks = sum(len(claim.checks) for claim in context.ledger.values())

    def line(*verdicts: str) -> str:
        return " ".join(badge(name, suffix=f": {tally[name]}") for name in verdicts if tally[name])

    return box(
        "counts",
        f"**{len(theirs)} numbered results**, {len(context.ledger) - len(theirs)} further claims and "
        f"**{checks} checks**, each of which also refutes a near miss.\n\n"
        f"As the book states them: {line('proved', 'supported', 'unchecked')}\n\n"
        f"As printed: {line('holds', 'proof repaired', 'corrected')}",
    )


def _notes(role: str) -> Callable[[Context], str]:
    def report(context: Context) -> str:
        claims = context.ledger.values()
        found = [note(role, text, f"{c.paper.title()}, {link(c)}") for c in claims for text in c.texts[role]]
        return "\n\n".join(found) or "None."

    return report


def tightness(context: Context) -> str:
    def row(claim: Claim, check: dict[str, str]) -> list[str]:
        sharper = check.get("sharper")
        if sharper and sharper not in context.ledger:
            raise ValueError(f"{claim.id}: a check names the sharper result {sharper}, which has no box")
        better = f"Sharper: {link(context.ledger[sharper])}." if sharper else ""
        name = f"[{claim.number if claim.in_paper else claim.title}](#{claim.id})"
        text = f"{check['says']}<br><small>Setting: {check['setting']}. {better}</small>"
        return [name, text, check["slack"]]

    def rows(claims: list[Claim]) -> list[list[str]]:
        return [row(claim, check) for claim in claims for check in claim.checks if "setting" in check]

    return "\n\n".join(
        f"## The {paper} paper\n\n" + table("tightness", ["Result", "Inequality", "Slack"], rows(claims))
        for paper, claims in context.papers().items()
    )


def graph(context: Context) -> str:
    return "\n\n".join(
        f"## The {paper} paper\n\n{dependency_graph(claims, context.address)}"
        for paper, claims in context.papers().items()
    )


REPORTS: dict[str, Callable[[Context], str]] = {
    "results": results,
    "ledger": ledger,
    "counts": counts,
    "errata": _notes("erratum"),
    "gaps": _notes("gap"),
    "tightness": tightness,
    "graph": graph,
}
