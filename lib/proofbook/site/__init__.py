"""The Sphinx extension: add ``proofbook.site`` to a book's extensions to get boxes, badges and a ledger."""

from typing import Any

from proofbook import __version__


def setup(app: Any) -> dict[str, Any]:
    """Sphinx's entry point."""
    from proofbook.site.extension import connect

    connect(app)
    return {"version": __version__, "parallel_read_safe": True}
