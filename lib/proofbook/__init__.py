"""Executable proofs: the checks, the two papers' models, and the tools that build the book.

In reading order:

- ``checks``: one function for each kind of evidence, each of which must also refute a near miss;
- ``proofs``: scripts, whose steps are checked one by one;
- ``grammars``: the first paper's model, with ``fit`` and the benchmark;
- ``facts``: the second paper's decoder, its tents and its lazy class;
- ``seeding`` and ``figures``: named random streams, and the book's plot style;
- ``site``: the Sphinx extension that makes the ledger from the notebooks' evidence;
- ``execution`` and ``printing``: running the notebooks, and printing the site as a PDF;
- ``cli``, ``commands`` and ``_protocol``: the ``proofbook`` command, and the benchmark's defaults;
- ``_inputs``, ``_labels`` and ``_limits``: how the models read arrays and DataFrames, and what they refuse;
- ``_files``: writing a file whole or not at all.

``checks`` and ``proofs`` know neither paper. ``grammars`` and ``facts`` import neither them nor each other.
"""

__version__ = "0.1.0"
