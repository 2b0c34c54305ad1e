"""What the rules for matrices and for sums share: each ends in a question about a few unknown scalars."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import sympy as sp

from proofbook.checks._engine import solver
from proofbook.checks._engine.atoms import Opaque

Prove = Callable[[Sequence[Any], Any], bool]


def by_solver(facts: Sequence[Any], goal: Any) -> bool:
    return solver.implies(facts, goal).proved


def stand_ins(e: Any, kind: Any, real: bool | None = True) -> dict[Any, Any]:
    """A fresh symbol for each part of a kind, named in a fixed order."""
    parts = sorted(sp.S(e).atoms(kind), key=sp.default_sort_key)
    return {part: sp.Dummy(f"u{place:03}", real=real) for place, part in enumerate(parts)}


def tidied(e: Any) -> Any:
    """A scalar in lowest terms, with its opaque parts untouched."""
    names = stand_ins(e, Opaque)
    return sp.cancel(sp.S(e).xreplace(names)).xreplace({name: part for part, name in names.items()})


def poles(e: Any) -> list[Any]:
    """That the outer denominators are not zero. Those within a case or a sum may never be reached."""
    if not (e.is_Relational or e.is_Add or e.is_Mul or e.is_Pow):
        return []
    own = [sp.Ne(e.base, 0, evaluate=False)] if e.is_Pow and e.exp.is_negative else []
    return own + [fact for part in e.args for fact in poles(part)]


def cauchy_schwarz(vectors: list[Any], inner: Callable[..., Any], seen: set[Any]) -> list[Any]:
    """That norms are nonnegative, and bound inner products. ``inner`` gives None across different spaces.

    A pair is left out if its product holds a part that is neither in ``seen`` nor in a norm.
    """
    norms = {v: inner(v, v) for v in vectors}
    seen = seen | sp.Tuple(*norms.values()).atoms(sp.Function)
    slacks = list(norms.values())
    for u, v in combinations(vectors, 2):
        if (value := inner(u, v)) is not None and value.atoms(sp.Function) <= seen:
            slacks.append(norms[u] * norms[v] - value**2)
    return [sp.Ge(slack, 0, evaluate=False) for slack in dict.fromkeys(slacks)]
