"""The dependency graph of one paper, as inline SVG with a band for each chapter."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape

from proofbook.site.ledger import Claim
from proofbook.site.markup import VERDICTS, numeral, short_name, standing

#: The graph is drawn at two widths, and the style sheet shows the one that fits the screen.
_WIDTHS = {"wide": 760, "narrow": 370}
_MARGIN = 26
_HEIGHT = 26
_LINE = 40
_BAND = 26
_CHARACTER = 7.2
_CAP = 17  # the end of a node, which holds its verdict as printed


@dataclass
class _Node:
    claim: Claim
    x: float
    y: float

    @property
    def label(self) -> str:
        return f"{VERDICTS[standing(self.claim)][0]} {numeral(self.claim)}"

    @property
    def body(self) -> float:
        return round(_CHARACTER * len(self.label) + 10)

    @property
    def width(self) -> float:
        return self.body + (_CAP if self.claim.as_printed else 0)


def dependency_graph(claims: list[Claim], address: Callable[[Claim], str]) -> str:
    """Draw the claims that are numbered or take part in a proof, each linked to its box."""
    cited = {other for claim in claims for other in claim.depends_on}
    bands: dict[str, list[Claim]] = {}
    for claim in sorted(claims, key=lambda claim: (claim.main_text, _band(claim))):
        if claim.in_paper or claim.depends_on or claim.id in cited:
            bands.setdefault(_band(claim), []).append(claim)
    if not bands:
        return "None."
    drawings = "".join(_drawing(bands, size, address) for size in _WIDTHS)
    return f'<div class="proofbook-graph">{drawings}</div>'


def _band(claim: Claim) -> str:
    chapter, dot, _ = claim.number.partition(".")
    if claim.main_text:
        return "§"
    return chapter if dot and len(chapter) <= 2 else ""


def _drawing(bands: dict[str, list[Claim]], size: str, address: Callable[[Claim], str]) -> str:
    nodes: dict[str, _Node] = {}
    labels = []
    y = 30.0
    for band, members in bands.items():
        labels.append(f'<text class="band" x="10" y="{y + 18}">{band}</text>')
        x = float(_MARGIN)
        for claim in members:
            node = nodes[claim.id] = _Node(claim, x, y)
            if x + node.width > _WIDTHS[size]:
                y += _LINE
                node.x, node.y = _MARGIN, y
            x = node.x + node.width + 6
        y += _LINE + _BAND

    arrow = f"arrow-{size}-{next(iter(nodes))}"
    edges = "".join(
        f'<path data-from="{source}" data-to="{key}" d="{_curve(nodes[source], node)}"/>'
        for key, node in nodes.items()
        for source in node.claim.depends_on
        if source in nodes
    )
    return (
        f'<svg class="{size}" viewBox="0 0 {_WIDTHS[size]} {y - _BAND}" role="group" '
        'aria-label="Which results each proof cites">'
        f'<marker id="{arrow}" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5.5" markerHeight="5.5" '
        'orient="auto"><polygon points="0,0 8,4 0,8"/></marker>'
        f'<g marker-end="url(#{arrow})">{edges}</g>'
        f"{''.join(labels)}{''.join(_shape(node, address) for node in nodes.values())}</svg>"
    )


def _shape(node: _Node, address: Callable[[Claim], str]) -> str:
    def cell(verdict: str, x: float, width: float, text: str) -> str:
        return (
            f'<g data-tone="{verdict}"><rect x="{x}" y="{node.y}" width="{width}" height="{_HEIGHT}" rx="3"/>'
            f'<text x="{x + width / 2}" y="{node.y + 17}">{escape(text)}</text></g>'
        )

    claim = node.claim
    name = f"{short_name(claim)}: {standing(claim)}"
    cells = cell(standing(claim), node.x, node.body, node.label)
    if claim.as_printed:
        name += f"; as printed: {claim.as_printed}"
        cells += cell(claim.as_printed, node.x + node.body, _CAP, VERDICTS[claim.as_printed][0])
    return (
        f'<a href="{escape(address(claim))}" aria-label="{escape(name)}" data-claim="{claim.id}" '
        f'data-printed="{claim.as_printed or ""}" data-cites="{" ".join(claim.depends_on)}">{cells}</a>'
    )


def _curve(source: _Node, user: _Node) -> str:
    """A line from a result to one whose proof cites it."""
    x1 = source.x + source.width / 2
    x2 = user.x + user.width / 2
    if source.y == user.y:
        peak = source.y - 18 - min(abs(x2 - x1) / 10, 24)
        return f"M{x1} {source.y} Q{(x1 + x2) / 2} {peak:.0f} {x2} {user.y}"
    y1, y2 = (source.y + _HEIGHT, user.y) if source.y < user.y else (source.y, user.y + _HEIGHT)
    return f"M{x1} {y1} C{x1} {(y1 + y2) / 2} {x2} {(y1 + y2) / 2} {x2} {y2}"
