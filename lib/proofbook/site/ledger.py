"""Every claim of a book, with its two verdicts, computed from the pages' boxes and evidence records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from proofbook.site.pages import evidence, headed, link_targets, marks, prose, refuted_claims
from proofbook.site.scripts import Record, require_founded, stated, used, without_prose
from proofbook.site.table import in_main_text, read_table

STATUSES = ("unchecked", "supported", "proved")
#: An inline link: its text, its path and its fragment. It may end with a title.
LINK = re.compile(
    r"""\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(([^()#\s:]*)(?:#([^()\s]+))?(?:\s+["'][^\n]*?["'])?\)"""
)
CLAIM_ROLES = ("statement", "proof", "erratum", "gap")
ROLES = (*CLAIM_ROLES, "definition", "remark", "figure", "caption", "solution")
_ID = re.compile(r"[A-Za-z][\w.:+-]*", re.ASCII)
_ID_RULE = "a letter followed by letters, digits and . : _ + -, such as 'paper-A.1' or 'lem:elliptical'"
_RIGOROUS = ("symbolic", "certified", "exact")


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
    checks: list[Record] = field(default_factory=list)
    #: A check with its id was refuted, and the notebook went on.
    refuted: bool = False
    depends_on: list[str] = field(default_factory=list)
    status: str = "unchecked"
    #: Scripts with no prose step cover it, from the results that they use.
    derived: bool = False
    #: The claims that keep a derived claim from being proved. So does ``outside``.
    waits_on: list[str] = field(default_factory=list)
    as_printed: str | None = None

    @property
    def paper(self) -> str:
        """The prefix of an id such as ``paper-A.1``. A label such as ``lem:two-point`` has none."""
        prefix, hyphen, _ = self.id.partition("-")
        return prefix if hyphen and ":" not in prefix else ""

    @property
    def number(self) -> str:
        return self.id.removeprefix(f"{self.paper}-") or self.id

    @property
    def methods(self) -> list[str]:
        return sorted({check["method"] for check in self.checks})

    @property
    def scripts(self) -> list[Record]:
        return [check for check in self.checks if check["method"] == "proof"]

    def covered_by(self, checks: list[Record]) -> bool:
        """Tell whether those of ``checks`` that are its own cover the statement, or else every part."""
        covers = {check["covers"] for check in checks if check["claim"] == self.id}
        parts = {f"part {part}" for part in self.parts}
        return "statement" in covers or (bool(parts) and parts <= covers)

    def record(self) -> dict[str, Any]:
        """Return this claim's entry in ``claims.json``."""
        return {
            "id": self.id,
            "title": self.title,
            "status": self.status,
            "derived": self.derived,
            "as_printed": self.as_printed,
            "page": self.page and f"{self.page}.html",
            "depends_on": self.depends_on,
            "checks": [_entry(check) for check in self.checks],
        }


def _entry(check: Record) -> Record:
    entry = {key: check[key] for key in ("method", "covers", "wrong")}
    if check["method"] == "proof":
        entry["steps"] = check.get("steps", 0)
        entry["in_prose"] = check.get("in_prose", 0)
        entry["textbook"] = check.get("textbook", [])
    return entry


Ledger = dict[str, Claim]


def listed_results(path: Path) -> list[Claim]:
    """Read a table of a paper's results, with the columns ``id``, ``kind`` and ``place``."""
    claims: Ledger = {}
    for line, row in read_table(path).items():
        key = row["id"]
        try:
            if not (key and row["kind"]):
                raise ValueError("a result needs an id and a kind")
            if not _ID.fullmatch(key):
                raise ValueError(f"an id is {_ID_RULE}, not {key!r}")
            if key.lower() in claims:
                raise ValueError(f"{key} is listed twice")
            claim = Claim(key, key, main_text=in_main_text(row["place"]))
        except ValueError as error:
            raise ValueError(f"{path.name}, line {line}: {error}") from None
        claim.title = f"{row['kind'].capitalize()} {claim.number}"
        claims[key.lower()] = claim
    return list(claims.values())


def build_ledger(
    pages: Mapping[str, NotebookNode],
    listed: list[Claim] | None = None,
    *,
    scripts_only: bool = False,
    beside: Ledger | None = None,
    links: Mapping[str, list[str]] | None = None,
) -> Ledger:
    """Gather and judge the claims.

    With ``listed``, any other claim is the book's own. With ``scripts_only``, no other check earns "proved".
    Pages that stand ``beside`` a finished ledger may cite it, and may hold evidence that has no box.
    ``links`` holds what else each claim's proof links to, besides its plain Markdown links.
    """
    ledger = _gather(pages, listed, strays=beside is not None)
    known = (beside or {}) | ledger
    scripts = [script for claim in known.values() for script in claim.scripts]
    unboxed = {use for script in scripts for use in used(script) if use[0] not in known}
    require_founded(scripts, given=() if beside is None else unboxed)
    sound = without_prose(scripts)

    for claim in ledger.values():
        _require_consistent(claim)
        claim.depends_on = _cited(claim, (links or {}).get(claim.id, []), known)
    try:
        order = list(
            TopologicalSorter({key: claim.depends_on for key, claim in ledger.items()}).static_order()
        )
    except CycleError as error:
        raise ValueError(f"these proofs cite each other in a circle: {' → '.join(error.args[1])}") from None
    for claim in (ledger[key] for key in order if key in ledger):
        cited = [known[other] for other in claim.depends_on]
        _judge(claim, cited, sound, scripts_only)
        claim.as_printed = _as_printed(claim, cited, printed=listed is not None and claim.in_paper)
    return ledger


def _gather(pages: Mapping[str, NotebookNode], listed: list[Claim] | None, strays: bool) -> Ledger:
    folded = {claim.id.lower(): claim for claim in listed or []}  # Sphinx folds the case of its labels
    cells = [(name, cell) for name, page in pages.items() for cell in page.cells]
    for name, cell in cells:
        role = marks(cell).get("role")
        if role is not None and role not in ROLES:
            raise ValueError(f"{name}: the role {role!r} is not one of {', '.join(ROLES)}")
        if role == "statement":
            _add_box(folded, name, cell, in_paper=listed is None)
    ledger = {claim.id: claim for claim in folded.values()}
    for name, cell in cells:
        role = marks(cell).get("role")
        if role == "solution":
            continue
        if role in CLAIM_ROLES:
            _boxed(ledger, marks(cell).get("id"), f"{name}: a {role}").texts[role].append(prose(cell))
        for check in evidence(cell):
            if check["claim"] in ledger or not strays:
                _boxed(ledger, check["claim"], f"{name}: evidence").checks.append(check)
        for key in refuted_claims(cell):
            if key.lower() in folded:
                folded[key.lower()].refuted = True
    return ledger


def _add_box(folded: Ledger, page: str, cell: NotebookNode, in_paper: bool) -> None:
    key = marks(cell).get("id")
    if not isinstance(key, str) or not _ID.fullmatch(key):
        raise ValueError(f"{page}: a statement needs an id, which is {_ID_RULE}, not {key!r}")
    parts = marks(cell).get("parts", [])
    if not isinstance(parts, list):
        raise ValueError(f"{page}: the parts of {key} must be a list of names, not {parts!r}")
    claim = folded.setdefault(key.lower(), Claim(key, key, in_paper=in_paper))
    if claim.page:
        raise ValueError(f"two boxes have the id {key}: on {claim.page} and on {page}")
    claim.id = key
    claim.page = page
    claim.title = headed(prose(cell))[0] or claim.title
    claim.parts = [str(part) for part in parts]
    claim.outside = marks(cell).get("outside", "")


def _boxed(ledger: Ledger, key: str | None, what: str) -> Claim:
    if key is None or key not in ledger or not ledger[key].page:
        raise ValueError(f"{what} for the id {key}, which has no box")
    return ledger[key]


def _cited(claim: Claim, links: list[str], known: Ledger) -> list[str]:
    targets = link_targets("\n\n".join(claim.texts["proof"])) + links
    spellings = {key.lower(): key for key in known}
    linked = [spellings.get(target.lower(), target) for target in targets]
    applied = [other for script in claim.scripts for other, _ in used(script)]
    return [key for key in dict.fromkeys(linked + applied) if key in known and key != claim.id]


def _require_consistent(claim: Claim) -> None:
    for check in claim.checks:
        if check["covers"].startswith("part ") and check["covers"][5:] not in claim.parts:
            raise ValueError(f"{claim.id}: a check covers {check['covers']}, but the box lists {claim.parts}")
    counterexample = any(check.get("printed") for check in claim.checks)
    if claim.texts["erratum"] and not counterexample:
        raise ValueError(f"{claim.id} has an erratum, but no check that ran refutes the printed statement")
    if counterexample and not claim.texts["erratum"]:
        raise ValueError(f"a check refutes {claim.id} as printed, but it has no erratum")


def _judge(claim: Claim, cited: list[Claim], sound: list[Record], scripts_only: bool) -> None:
    """Set the status. ``sound`` holds the book's scripts that rest on no prose step, anywhere."""
    borrowed = [use for script in claim.scripts for use in used(script) if use[0] != claim.id]
    claim.derived = not claim.refuted and claim.covered_by(without_prose(claim.scripts, given=borrowed))

    has_sources = claim.main_text and bool(cited)
    if has_sources:
        checked = all(source.status != "unchecked" for source in cited)
    else:
        checked = any(check["covers"] != "illustration" for check in claim.checks)
    covered = claim.covered_by(sound)
    if not scripts_only:
        declared = [check for check in claim.checks if check["method"] in _RIGOROUS]
        covered = claim.covered_by(sound + declared) or (has_sources and not claim.parts)
    unproved = [source.id for source in cited if source.status != "proved"]

    if covered and not (unproved or claim.outside or claim.refuted):
        claim.status = "proved"
    elif checked or claim.derived:
        claim.status = "supported"
    if claim.derived and claim.status != "proved":
        settled = set(map(stated, sound))
        in_prose = [] if covered else [use[0] for use in borrowed if use not in settled]
        claim.waits_on = list(dict.fromkeys(unproved + in_prose))


def _as_printed(claim: Claim, cited: list[Claim], printed: bool) -> str | None:
    if claim.status == "unchecked":
        return None
    if claim.texts["erratum"]:
        return "corrected"
    # A main-text result has no proof but its sources', so it shares their gaps.
    if claim.texts["gap"] or (claim.main_text and any(source.texts["gap"] for source in cited)):
        return "proof repaired"
    return "holds" if printed else None
