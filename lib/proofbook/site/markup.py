"""Small pieces of MyST Markdown: an author's text, boxes, folds, badges, links and tables."""

import html
import re
from collections.abc import Iterable, Sequence

from proofbook.checks.evidence import escape
from proofbook.site.context import Context
from proofbook.site.ledger import Claim

#: A sign and a meaning for each verdict, so that none is shown by colour alone.
VERDICTS = {
    "proved": ("✓", "The machine confirmed the whole statement, and all that its proof cites is proved"),
    "derived": ("◕", "The machine confirmed every step, from results that are not all proved"),
    "supported": ("◐", "A written proof or argument, with checks of steps, instances or simulations"),
    "unchecked": ("?", "No check has run"),
    "holds": ("=", "The paper's statement and proof stand"),
    "proof repaired": ("+", "The paper's statement stands; its proof had a gap"),
    "corrected": ("≠", "The printed statement is false; this is the repaired one"),
}
_FENCE = "`" * 7
_CLOSED = (
    r"\\.|(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`)|\$(?:\\.|[^\\$])+\$"  # an escape, code or a formula
)
_TAG = re.compile(r"<svg.*</svg>|</?(?:a|details|div|form|img|small|span|summary)\b[^>]*>")


def inline(text: str, also: str = "") -> str:
    """Return an author's Markdown as one line that starts no tag, and leaves no code or formula open.

    The characters in ``also`` lose their meaning too.
    """
    stray = rf"{_CLOSED}|(?P<stray>[\\`${re.escape(also)}])"
    line = re.sub(
        stray, lambda token: f"\\{token[0]}" if token["stray"] else token[0], " ".join(text.split())
    )
    return escape(line)


def box(kind: str, body: str, name: str = "") -> str:
    """``name`` is the id of the claim that the box belongs to, or the label of a check or a theorem."""
    return f"{_FENCE}{{proofbook-box}} {kind} {name}\n\n{body}\n{_FENCE}"


def fold(summary: str, body: str, opened: bool = False) -> str:
    tag = "<details open>" if opened else "<details>"
    return f"{tag}<summary>\n\n{summary}\n\n</summary>\n\n{body}\n\n</details>"


def span(kind: str, text: str) -> str:
    return f'<span class="proofbook-{kind}">{text}</span>'


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")


def home_link(text: str, context: Context, home: str, place: str = "") -> str:
    """Link the text to the page that holds a report, if the book has one. ``place`` ends the address."""
    if home not in context.homes:
        return text
    return f'<a href="{html.escape(context.homes[home] + place)}">{text}</a>'


def explained(text: str, term: str, context: Context) -> str:
    return home_link(text, context, "verdicts", f"#meaning-{slug(term)}")


def standing(claim: Claim) -> str:
    """The status that a reader sees: a supported claim may be derived."""
    return "derived" if claim.derived and claim.status != "proved" else claim.status


def signed(verdict: str, label: str) -> str:
    return f'<span aria-hidden="true">{VERDICTS[verdict][0]}</span> {label}'


def pill(verdict: str, content: str) -> str:
    meaning = VERDICTS[verdict][1]
    return f'<span class="proofbook-badge" data-verdict="{verdict}" title="{meaning}">{content}</span>'


def badge(verdict: str | None, context: Context, prefix: str = "", suffix: str = "") -> str:
    if verdict is None:
        return ""
    return pill(verdict, explained(signed(verdict, prefix + verdict), verdict, context) + suffix)


def status_badge(claim: Claim, context: Context) -> str:
    """The claim's standing. If it is derived, the badge names what it waits on."""
    if standing(claim) != "derived":
        return badge(claim.status, context)
    known = context.ledger
    given = [link(known[key], numeral(known[key])) if key in known else inline(key) for key in claim.waits_on]
    if claim.outside:
        given.append("an outside result")
    return badge("derived", context, suffix=f", given {', '.join(given)}")


def badges(claim: Claim, context: Context) -> str:
    return span(
        "badges", f"{status_badge(claim, context)} {badge(claim.as_printed, context, 'as printed: ')}"
    )


def short_name(claim: Claim) -> str:
    """Return "Lemma F.16", or for a claim whose title has no number, the end of its id."""
    name = claim.title.partition(" (")[0]
    return name if re.search(r"\d", name) else claim.number


def numeral(claim: Claim) -> str:
    """Return "F.16", or the short name of a claim whose id is a label and no paper's number."""
    return claim.number if claim.paper and "." in claim.number else short_name(claim)


def link(claim: Claim, text: str = "") -> str:
    """A listed result that no page states yet has no box to link to."""
    name = inline(text or claim.title, also="[]")
    return f"[{name}](#{claim.id})" if claim.page else name


def table(kind: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    if not body:
        return "None."
    lines = ([entry.replace("|", r"\|") for entry in row] for row in (header, ["---"] * len(header), *body))
    return box(f"table,{kind}", "\n".join(f"| {' | '.join(line)} |" for line in lines))


def plain(text: str) -> str:
    """Return a rendered page as ordinary Markdown, for its download."""
    text = re.sub(rf"^{_FENCE}.*\n?", "", text, flags=re.MULTILINE)
    return re.sub(r"\n{3,}", "\n\n", _TAG.sub("", text)) + "\n"
