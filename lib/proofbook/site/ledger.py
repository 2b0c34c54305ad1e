"""Every claim of a book, with its two verdicts, computed from the pages' boxes and evidence records."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from proofbook.site.pages import evidence, headed, marks, prose

STATUSES = ("unchecked", "supported", "proved")
LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(([^()#\s:]*)(?:#([^()\s]+))?\)")
CLAIM_ROLES = ("statement", "proof", "erratum", "gap")
ROLES = (*CLAIM_ROLES, "definition", "remark", "figure", "caption", "solution")
_ID = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)


@dataclass
class Claim:
    """A labelled box. ``page`` is ``None`` for a listed result that no page states yet."""

    id: str
    title: str
    page: str | None = None
    in_paper: bool = True
    main_text: bool = False
    parts: list[str] = field(default_factory=list)
    outside: str = ""
    #: The text of its cells, by role.
    texts: dict[str, list[str]] = field(default_factory=lambda: {role: [] for role in CLAIM_ROLES})
    checks: list[dict[str, Any]] = field(default_factory=list)
    depends_on: list[str] = field(default_factory=list)
    status: str = "unchecked"
    as_printed: str | None = None

    @property
    def paper(self) -> str:
        return self.id.partition("-")[0]

    @property
    def number(self) -> str:
        return self.id.partition("-")[2] or self.id

    @property
    def methods(self) -> list[str]:
        return sorted({check["method"] for check in self.checks})

    def record(self) -> dict[str, Any]:
        """Return this claim's entry in ``claims.json``."""
        return {
            "id": self.id,
            "title": self.title,
            "status": self.status,
            "as_printed": self.as_printed,
            "page": self.page and f"{self.page}.html",
            "depends_on": self.depends_on,
            "checks": [{key: check[key] for key in ("method", "covers", "wrong")} for check in self.checks],
        }


Ledger = dict[str, Claim]


def listed_results(path: Path) -> list[Claim]:
    """Read a table of a paper's results, with the columns ``id``, ``kind`` and ``place``."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    if not all(row.get("id") and row.get("kind") for row in rows):
        raise ValueError(f"{path.name} needs an id and a kind on every line, separated by a tab")
    if bad := [row["id"] for row in rows if not _ID.fullmatch(row["id"])]:
        raise ValueError(f"{path.name} needs ids such as 'paper-A.1', not {bad[0]!r}")
    titles = {row["id"]: f"{row['kind']} {row['id'].partition('-')[2]}" for row in rows}
    return [Claim(row["id"], titles[row["id"]], main_text=row.get("place") == "main text") for row in rows]


def build_ledger(
    pages: Mapping[str, NotebookNode], listed: list[Claim] | None = None, strays: bool = False
) -> Ledger:
    """Gather and judge the claims.

    With ``listed``, any other claim is the book's own. With ``strays``, evidence that has no box is ignored.
    """
    ledger = {claim.id: claim for claim in listed or []}
    cells = [(name, cell) for name, page in pages.items() for cell in page.cells]
    for name, cell in cells:
        if marks(cell).get("role", ROLES[0]) not in ROLES:
            raise ValueError(f"{name}: the role {marks(cell)['role']!r} is not one of {', '.join(ROLES)}")
        if marks(cell).get("role") == "statement":
            _add_box(ledger, name, cell, in_paper=listed is None)
    for name, cell in cells:
        role = marks(cell).get("role")
        if role in CLAIM_ROLES:
            _boxed(ledger, marks(cell).get("id"), f"{name}: a {role}").texts[role].append(prose(cell))
        for check in evidence(cell) if role != "solution" else []:
            if check["claim"] in ledger or not strays:
                _boxed(ledger, check["claim"], f"{name}: evidence").checks.append(check)
    for claim in ledger.values():
        cited = dict.fromkeys(link[3] for proof in claim.texts["proof"] for link in LINK.finditer(proof))
        claim.depends_on = [other for other in cited if other in ledger and other != claim.id]
        _require_consistent(claim)
    try:
        for key in TopologicalSorter({c.id: c.depends_on for c in ledger.values()}).static_order():
            _judge(ledger[key], [ledger[other] for other in ledger[key].depends_on])
    except CycleError as error:
        raise ValueError(f"these proofs cite each other in a circle: {' → '.join(error.args[1])}") from None
    return ledger


def _add_box(ledger: Ledger, page: str, cell: NotebookNode, in_paper: bool) -> None:
    key = marks(cell).get("id")
    if not isinstance(key, str) or not _ID.fullmatch(key):
        raise ValueError(f"{page}: a statement needs an id such as 'paper-A.1', not {key!r}")
    # Sphinx folds the case of its labels.
    if twin := next((c for c in ledger.values() if c.page and c.id.lower() == key.lower()), None):
        raise ValueError(f"two boxes have the id {key}: on {twin.page} and on {page}")
    claim = ledger.setdefault(key, Claim(key, key, in_paper=in_paper))
    claim.page, claim.title = page, headed(prose(cell))[0] or claim.title
    claim.parts, claim.outside = list(marks(cell).get("parts", [])), marks(cell).get("outside", "")


def _boxed(ledger: Ledger, key: str | None, what: str) -> Claim:
    if key is None or key not in ledger or not ledger[key].page:
        raise ValueError(f"{what} for the id {key}, which has no box")
    return ledger[key]


def _require_consistent(claim: Claim) -> None:
    for check in claim.checks:
        if check["covers"].startswith("part ") and check["covers"][5:] not in claim.parts:
            raise ValueError(f"{claim.id}: a check covers {check['covers']}, but the box lists {claim.parts}")
    counterexample = any(check.get("printed") for check in claim.checks)
    if claim.texts["erratum"] and not counterexample:
        raise ValueError(f"{claim.id} has an erratum, but no check refutes the printed statement")
    if counterexample and not claim.texts["erratum"]:
        raise ValueError(f"a check refutes {claim.id} as printed, but it has no erratum")


def _judge(claim: Claim, cited: list[Claim]) -> None:
    if not claim.checks:
        return
    covers = {c["covers"] for c in claim.checks if c["method"] in ("symbolic", "certified", "exact")}
    covered = "statement" in covers or (claim.parts and all(f"part {part}" in covers for part in claim.parts))
    if claim.main_text and cited:
        claim.status = min((source.status for source in cited), key=STATUSES.index)
    elif covered and not claim.outside and all(source.status == "proved" for source in cited):
        claim.status = "proved"
    else:
        claim.status = "supported"
    # A main-text result has no proof but its sources', so it shares their gaps.
    if claim.texts["erratum"]:
        claim.as_printed = "corrected"
    elif claim.texts["gap"] or (claim.main_text and any(source.texts["gap"] for source in cited)):
        claim.as_printed = "proof repaired"
    elif claim.in_paper:
        claim.as_printed = "holds"
