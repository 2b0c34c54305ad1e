"""How claims are decided. ``decide`` runs the rest, in the ``worker``.

- ``claims``, ``region``, ``domain``: what was written, where it is claimed, and where it is defined.
- ``crosscheck``: samples and refutations, on ``evaluate``, ``functions`` and ``calculus``.
- ``solver`` and ``atoms``: Z3, and the laws that it is told.
- ``signs``: the search for a proof of an inequality, with ``boxes`` and ``intervals`` for ball arithmetic.
- ``equality`` and ``algebra``: identities, and SymPy's closed forms; ``gaussian``: integrals by moments.
- ``sums``, ``series``, ``linearity``: sums of any length.
- ``matrices``, ``words``, ``scalars``: matrices of any size.
- ``watch`` and ``unrounded``: the arithmetic inside ``exact`` and ``certify``.
"""
