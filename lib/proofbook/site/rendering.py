"""Turn a page's plain cells into the site's boxes, badges, figures and folded solutions."""

import html
import json
import posixpath
import re
from collections.abc import Callable
from copy import deepcopy
from itertools import groupby

from nbformat import NotebookNode, from_dict, v4

from proofbook.checks.evidence import MIME_TYPE
from proofbook.site.boxes import note, statement
from proofbook.site.context import PLACEHOLDER, Context
from proofbook.site.ledger import LINK
from proofbook.site.markup import badges, box, inline, link, short_name
from proofbook.site.pages import headed, marks, prose
from proofbook.site.records import evidence_box
from proofbook.site.reports import REPORTS

_CODE_OR_LINK = re.compile(rf"{LINK.pattern}|(?s:(`{{1,4}})(?<!`````)(?!`).*?\4)")
#: What a notebook says for JupyterLab's sake, where the site has a label of its own.
_SOLUTION_LABEL = re.compile(r"\A(\*\*Solution\.?\*\*\s*|# Solution to Exercise \d+\n+)")
_HOW_TO_RUN = re.compile(r"^\*To run this notebook\b.*\*$", re.MULTILINE)


def rendered(page: NotebookNode, context: Context, omitted: Callable[[str], bool]) -> NotebookNode:
    """Return a copy of the page in MyST Markdown. ``omitted`` tells the pages that this build leaves out."""
    result = deepcopy(page)
    cells = []
    for solution, group in groupby(result.cells, lambda cell: marks(cell).get("role") == "solution"):
        members = [cell for cell in group if not omitted(marks(cell).get("part", ""))]
        for cell in members:
            if solution:
                cell.source = _SOLUTION_LABEL.sub("", cell.source)
            if cell.cell_type == "markdown":
                cell.source = _markdown(cell, context, omitted)
            elif cell.cell_type == "code":
                _dress_outputs(cell, context, solution)
        if solution and members:
            opening = v4.new_markdown_cell('<details class="proofbook-solution"><summary>Solution</summary>')
            members = [opening, *members, v4.new_markdown_cell("</details>")]
        cells += members
    result.cells = cells
    result.nbformat_minor = 5
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return result


def _markdown(cell: NotebookNode, context: Context, omitted: Callable[[str], bool]) -> str:
    def relink(text: str, verify: bool) -> str:
        return _CODE_OR_LINK.sub(lambda m: m[0] if m[4] else _relinked(m, context, omitted, verify), text)

    def report(match: re.Match[str]) -> str:
        if match[1] not in REPORTS:
            raise ValueError(f"{context.page}: {match[0]} is not one of {', '.join(REPORTS)}")
        return LINK.sub(lambda m: _relinked(m, context, omitted, verify=False), REPORTS[match[1]](context))

    role = marks(cell).get("role")
    key = marks(cell).get("id", "")
    text = relink(prose(cell), verify=True)
    if role == "statement":
        return statement(context.ledger[key], text, context)
    if role in ("erratum", "gap"):
        return note(role, context.ledger[key], text, context)
    if role == "proof":
        return box(role, text, key)
    if role and role != "solution":
        return box(role, text)
    if "headline" in marks(cell):
        return _headline(marks(cell)["headline"], text, context)
    return PLACEHOLDER.sub(report, _HOW_TO_RUN.sub(lambda line: box("setup", line[0]), text))


def _relinked(match: re.Match[str], context: Context, omitted: Callable[[str], bool], verify: bool) -> str:
    text, path, fragment = match[1], match[2], match[3] or ""
    folder = posixpath.dirname(context.page)
    target = posixpath.normpath(posixpath.join(folder, path)) if path else context.page
    if omitted(target) or omitted(fragment):
        return text
    claim = context.ledger.get(fragment)
    if claim is None:
        is_counterexample = fragment.removesuffix("-counterexample") in context.ledger
        return f"[{text}](#{fragment})" if is_counterexample else match[0]
    if claim.page is None:
        return f'<a href="{context.address(claim)}">{text}</a>'
    # The site could find the box anywhere, but JupyterLab follows the path.
    if verify and claim.page != re.sub(r"\.(ipynb|md)$", "", target):
        raise ValueError(f"{context.page}: {match[0]} points to the wrong page; the box is on {claim.page}")
    return f"[{text}](#{claim.id})"


def _headline(key: str, text: str, context: Context) -> str:
    """A card: the cell's own words, beside the claim's figure, which leads to its box."""
    figure = context.headlines.get(key, {})
    shown = [output.data for output in figure.get("outputs", []) if "image/png" in output.get("data", {})]
    if key not in context.ledger or not shown:
        raise ValueError(
            f'{context.page}: the headline {key} needs a box, and a figure with "headline": "{key}"'
        )
    claim = context.ledger[key]
    title, body = headed(text)
    alt = html.escape(" ".join(marks(figure).get("alt", key).split()))
    image = f'<img src="{context.publish(shown[0]["image/png"])}" alt="{alt}">'
    picture = f'<div class="proofbook-picture"><a href="{context.address(claim)}">{image}</a></div>'
    proof = link(claim, f"{short_name(claim)} and its proof")
    words = f"**{inline(title or claim.title)}**\n\n{body}\n\n{proof} {badges(claim, context)}"
    return box("headline", f"<div>\n\n{words}\n\n</div>\n\n{picture}")


def _dress_outputs(cell: NotebookNode, context: Context, in_solution: bool) -> None:
    if alt := marks(cell).get("alt"):
        cell.metadata.mystnb = from_dict({"image": {"alt": alt}})
    outputs = []
    for output in cell.outputs:
        outputs.append(output)
        if record := output.get("data", {}).get(MIME_TYPE):
            output.data = from_dict({"text/markdown": evidence_box(record, context, in_solution)})
        elif slider := output.get("metadata", {}).pop("proofbook", None):
            settings = json.dumps(
                {**slider, "frames": [context.publish(frame) for frame in slider["frames"]]}
            )
            control = f'<div class="proofbook-slider" data-slider="{html.escape(settings)}"></div>'
            outputs.append(v4.new_output("display_data", {"text/markdown": control}))
    cell.outputs = outputs
