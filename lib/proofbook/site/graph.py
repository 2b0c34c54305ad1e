"""The dependency graph of one paper, as inline SVG with a band for each chapter."""

from collections.abc import Callable
from html import escape

from proofbook.site.ledger import Claim
from proofbook.site.markup import VERDICTS

_WIDTH, _MARGIN, _HEIGHT, _LINE, _BAND = 760, 34, 24, 34, 30


def dependency_graph(claims: list[Claim], address: Callable[[Claim], str]) -> str:
    """Draw the claims that are numbered or take part in a proof, each linked to its box."""
    cited = {other for claim in claims for other in claim.depends_on}
    bands: dict[str, list[Claim]] = {}
    for claim in sorted(claims, key=lambda c: (c.main_text, c.number.partition(".")[0])):
        if claim.in_paper or claim.depends_on or claim.id in cited:
            bands.setdefault("§" if claim.main_text else claim.number[0], []).append(claim)

    centres, labels, nodes, y = {}, [], [], 20.0
    for band, members in bands.items():
        labels.append(f'<text class="band" x="10" y="{y + 17}">{escape(band)}</text>')
        x = float(_MARGIN)
        for claim in members:
            label = f"{VERDICTS[claim.status][0]} {claim.number}"
            width = 7.2 * len(label) + 12
            if x + width > _WIDTH:
                x, y = _MARGIN, y + _LINE
            centres[claim.id] = x + width / 2, y
            nodes.append(
                f'<a href="{escape(address(claim))}" data-claim="{claim.id}" '
                f'data-verdict="{claim.status}" data-cites="{" ".join(claim.depends_on)}">'
                f"<title>{escape(claim.title)}: {claim.status}</title>"
                f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{_HEIGHT}" rx="5"/>'
                f'<text x="{x + width / 2:.0f}" y="{y + 16}">{escape(label)}</text></a>'
            )
            x += width + 6
        y += _LINE + _BAND

    edges = [
        f'<path data-from="{source}" data-to="{claim.id}" '
        f'd="{_curve(*centres[source], *centres[claim.id])}"/>'
        for claim in claims
        for source in claim.depends_on
        if source in centres
    ]
    drawing = "".join(edges + labels + nodes)
    return (
        f'<div class="proofbook-graph"><svg viewBox="0 0 {_WIDTH} {y - _BAND}" role="group" '
        f'aria-label="Which results each proof cites">{drawing}</svg></div>'
    )


def _curve(x1: float, y1: float, x2: float, y2: float) -> str:
    if y1 == y2:
        return f"M{x1:.0f} {y1} Q{(x1 + x2) / 2:.0f} {y1 - 12 - min(abs(x2 - x1) / 10, 24):.0f} {x2:.0f} {y2}"
    y1, y2 = (y1 + _HEIGHT, y2) if y1 < y2 else (y1, y2 + _HEIGHT)
    return f"M{x1:.0f} {y1} C{x1:.0f} {(y1 + y2) / 2} {x2:.0f} {(y1 + y2) / 2} {x2:.0f} {y2}"
