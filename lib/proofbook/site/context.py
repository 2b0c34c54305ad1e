"""What the rendering of one page may know about the rest of the book."""

import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path

from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

from proofbook.site.ledger import Claim, Ledger
from proofbook.site.pages import marks

#: A line that stands for the report which it names.
PLACEHOLDER = re.compile(r"^<!-- proofbook: (\S+) -->$", re.MULTILINE)


def _embedded(picture: str) -> str:
    return f"data:image/png;base64,{picture}"


@dataclass
class Context:
    """The claims, the page being rendered, and addresses from that page."""

    ledger: Ledger
    page: str
    address: Callable[[Claim], str]
    #: The address of the page that holds each report, and under "verdicts" of the page that explains them.
    homes: Mapping[str, str] = field(default_factory=dict)
    #: The figure cell that is each claim's headline.
    headlines: Mapping[str, NotebookNode] = field(default_factory=dict)
    #: Publishes a PNG that is given in base 64, and returns its address.
    publish: Callable[[str], str] = _embedded

    def papers(self) -> dict[str, list[Claim]]:
        grouped: dict[str, list[Claim]] = {}
        for claim in self.ledger.values():
            grouped.setdefault(claim.paper, []).append(claim)
        return grouped


def contexts(app: Sphinx, pages: Mapping[str, NotebookNode]) -> Callable[[str, Ledger], Context]:
    """Survey the book once, and return the function that gives a page its context."""
    cells = [(name, cell) for name, page in pages.items() for cell in page.cells]
    homes: dict[str, str] = {}
    for name, cell in cells:
        for report in PLACEHOLDER.findall(cell.source):
            homes.setdefault(report, name)
    if app.config.proofbook_verdicts:
        homes["verdicts"] = app.config.proofbook_verdicts
    figures = (cell for _, cell in cells if cell.cell_type == "code" and "headline" in marks(cell))
    headlines = {marks(cell)["headline"]: cell for cell in figures}

    def address(page: str, claim: Claim) -> str:
        return f"{app.builder.get_relative_uri(page, claim.page or homes.get('ledger', page))}#{claim.id}"

    def publish(page: str, picture: str) -> str:
        name = f"_images/{sha256(picture.encode()).hexdigest()}.png"
        path = Path(app.outdir, name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b64decode(picture))
        return relative_uri(app.builder.get_target_uri(page), name)

    def context(page: str, ledger: Ledger) -> Context:
        if app.builder.format != "html":
            return Context(ledger, page, partial(address, page), headlines=headlines)
        addresses = {report: app.builder.get_relative_uri(page, home) for report, home in homes.items()}
        return Context(ledger, page, partial(address, page), addresses, headlines, partial(publish, page))

    return context
