"""Small pieces of MyST Markdown: boxes, badges, links and tables."""

from collections.abc import Iterable, Sequence
from textwrap import indent

from proofbook.site.ledger import Claim

#: A sign and a meaning for each verdict, so that none is shown by colour alone.
VERDICTS = {
    "proved": ("✓", "Checks cover the whole statement, and all that its proof cites is proved"),
    "supported": ("◐", "A written proof or argument, with checks of steps, instances or simulations"),
    "unchecked": ("?", "No check has run"),
    "holds": ("=", "The paper's statement and proof stand"),
    "proof repaired": ("+", "The paper's statement stands; its proof had a gap"),
    "corrected": ("≠", "The printed statement is false; this is the repaired one"),
}
_FENCE = "`" * 7


def directive(name: str, argument: str, body: str, options: str = "") -> str:
    return f"{_FENCE}{{{name}}} {argument}\n{options}\n{body}\n{_FENCE}"


def box(kind: str, body: str, claim: str = "") -> str:
    return directive("proofbook-box", f"{kind} {claim}", body)


def badge(verdict: str | None, prefix: str = "", suffix: str = "") -> str:
    if verdict is None:
        return ""
    sign, meaning = VERDICTS[verdict]
    return (
        f'<span class="proofbook-badge" data-verdict="{verdict}" title="{meaning}">'
        f'<span aria-hidden="true">{sign}</span> {prefix}{verdict}{suffix}</span>'
    )


def badges(claim: Claim) -> str:
    return f"<span>{badge(claim.status)} {badge(claim.as_printed, 'as printed: ')}</span>"


def link(claim: Claim) -> str:
    return f"[{claim.title}](#{claim.id})"


def table(kind: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A list table, since the bars in mathematics would break a table drawn with bars."""
    items = ("\n".join(f"- {' '.join(entry.split())}" for entry in row) for row in (header, *rows))
    body = "\n".join("*" + indent(item, "  ")[1:] for item in items)
    if "\n*" not in body:
        return "None."
    return directive("list-table", "", body, f":header-rows: 1\n:class: proofbook-table proofbook-{kind}\n")
