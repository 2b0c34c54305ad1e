"""Turn a page's plain cells into the site's boxes, badges, figures and folded solutions."""

import posixpath
import re
from collections.abc import Callable
from copy import deepcopy
from itertools import groupby

from nbformat import NotebookNode, from_dict, v4

from proofbook.checks.evidence import MIME_TYPE
from proofbook.site.ledger import LINK
from proofbook.site.markup import badges, box
from proofbook.site.pages import headed, marks, prose
from proofbook.site.reports import REPORTS, Context, note

_PLACEHOLDER = re.compile(r"^<!-- proofbook: (\S+) -->$", re.MULTILINE)
_CODE_OR_LINK = re.compile(rf"{LINK.pattern}|(?s:(`{{1,4}})(?<!`````)(?!`).*?\4)")


def rendered(page: NotebookNode, context: Context, omitted: Callable[[str], bool]) -> NotebookNode:
    """Return a copy of the page in MyST Markdown. ``omitted`` tells the pages that this build leaves out."""
    result, cells = deepcopy(page), []
    for folded, group in groupby(result.cells, lambda cell: marks(cell).get("role") == "solution"):
        members = [cell for cell in group if not omitted(marks(cell).get("part", ""))]
        for cell in members:
            if cell.cell_type == "markdown":
                cell.source = _markdown(cell, context, omitted)
            else:
                _dress_outputs(cell)
        if folded:
            opening = v4.new_markdown_cell('<details class="proofbook-solution"><summary>Solution</summary>')
            members = [opening, *members, v4.new_markdown_cell("</details>")]
        cells += members
    result.cells, result.nbformat_minor = cells, 5
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return result


def _markdown(cell: NotebookNode, context: Context, omitted: Callable[[str], bool]) -> str:
    def report(match: re.Match[str]) -> str:
        if match[1] not in REPORTS:
            raise ValueError(f"{context.page}: {match[0]} is not one of {', '.join(REPORTS)}")
        return LINK.sub(
            lambda link: _relinked(link, context, omitted, verify=False), REPORTS[match[1]](context)
        )

    role = marks(cell).get("role")
    text = _CODE_OR_LINK.sub(
        lambda link: link[0] if link[4] else _relinked(link, context, omitted), prose(cell)
    )
    if role == "statement":
        claim = context.ledger[marks(cell)["id"]]
        reliance = f"\n\n*Relies on an outside result: {claim.outside}.*" * bool(claim.outside)
        return box(role, f"**{claim.title}** {badges(claim)}\n\n{headed(text)[1]}{reliance}", claim.id)
    if role in ("erratum", "gap"):
        return note(role, text)
    if role == "proof":
        return box(role, text, marks(cell)["id"])
    if role and role != "solution":
        return box(role, text)
    return _PLACEHOLDER.sub(report, text)


def _relinked(
    link: re.Match[str], context: Context, omitted: Callable[[str], bool], verify: bool = True
) -> str:
    text, path, fragment = link[1], link[2], link[3]
    target = (
        posixpath.normpath(posixpath.join(posixpath.dirname(context.page), path)) if path else context.page
    )
    if omitted(target) or omitted(fragment or ""):
        return text
    claim = context.ledger.get(fragment)
    if claim is None:
        return link[0]
    if claim.page is None:
        return f'<a href="{context.address(claim)}">{text}</a>'
    # The site could find the box anywhere, but JupyterLab follows the path.
    if verify and claim.page != re.sub(r"\.(ipynb|md)$", "", target):
        raise ValueError(f"{context.page}: {link[0]} points to the wrong page; the box is on {claim.page}")
    return f"[{text}](#{claim.id})"


def _dress_outputs(cell: NotebookNode) -> None:
    if alt := marks(cell).get("alt"):
        cell.metadata.mystnb = from_dict({"image": {"alt": alt}})
    for output in cell.get("outputs", []):
        if MIME_TYPE in output.get("data", {}):
            output.data = from_dict({"text/markdown": box("evidence", output.data["text/markdown"])})
