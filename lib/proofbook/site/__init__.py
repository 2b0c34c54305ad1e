"""The Sphinx extension: add ``proofbook.site`` to a book's extensions to get boxes, badges and a ledger.

pages.py, table.py        a page as cells with their marks and evidence; the table of a paper's results
citations.py, scripts.py  the links of each proof, as Sphinx parsed them; what each proof script rests on
ledger.py                 the claims and their verdicts
context.py, markup.py     what the rendering of a page may know; small pieces of Markdown
boxes.py, records.py      a claim's box, with its folds and notes; a check's line, with its steps
reports.py, graph.py      the generated parts of pages
rendering.py              a page's cells as MyST Markdown
targets.py, mentions.py   the boxes that can be linked, previewed and found; links made from plain mentions
theme.py, static/         what every HTML page gains, with its style sheet and scripts
extension.py              the hooks: run the notebooks, judge, render
"""

from typing import Any

from proofbook import __version__


def setup(app: Any) -> dict[str, Any]:
    """Sphinx's entry point."""
    from proofbook.site.extension import connect

    connect(app)
    return {"version": __version__, "parallel_read_safe": True}
