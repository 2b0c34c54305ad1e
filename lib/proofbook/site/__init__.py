"""The Sphinx extension: add ``proofbook.site`` to a book's extensions to get boxes, badges and a ledger.

pages.py      a page as cells, with their marks and their evidence
table.py      the table of a paper's results
scripts.py    what each proof script rests on
ledger.py     the claims and their verdicts
citations.py  the links of each proof, as Sphinx parsed them
markup.py, rendering.py, reports.py, graph.py, static/   how all that is shown
extension.py  the hooks: run the notebooks, judge, render
"""

from typing import Any

from proofbook import __version__


def setup(app: Any) -> dict[str, Any]:
    """Sphinx's entry point."""
    from proofbook.site.extension import connect

    connect(app)
    return {"version": __version__, "parallel_read_safe": True}
