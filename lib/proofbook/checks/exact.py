"""The exact method: a statement on finitely many cases, in rational arithmetic."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp

from proofbook.checks.evidence import Evidence, Refuted, Undecided, Vacuous, Wrongs, check

Predicate = Callable[..., Any]


def exact(
    claim: str,
    says: str,
    cases: Iterable[Any],
    holds: Predicate,
    *,
    wrong: Wrongs,
    given: Predicate | None = None,
    covers: str = "step",
) -> Evidence:
    """Check that ``holds(case)`` is true on every case that meets the hypothesis ``given(case)``.

    A case that is a tuple is spread over the arguments. Cases may hold integers, fractions and exact
    SymPy objects, but no floats. The check is vacuous if no case meets the hypothesis.
    """
    return check(claim, "exact", covers, says, wrong, _decide, cases=list(cases), given=given, holds=holds)


def _decide(cases: Iterable[Any], given: Predicate | None, holds: Predicate) -> dict[str, str]:
    met = total = 0
    for case in cases:
        total += 1
        if _has_float(case):
            raise ValueError(f"the case {case!r} holds a float; use Fraction or Rational in an exact check")
        if given is None or _truth(given, case):
            met += 1
            if not _truth(holds, case):
                raise Refuted(f"false in the case {case!r}", case)
    if not met:
        raise Vacuous(f"none of the {total} cases meets the hypotheses")
    detail = f"{met:,} case{'s' * (met > 1)}" if met == total else f"{met:,} of {total:,} cases apply"
    return {"detail": detail}


def _truth(predicate: Predicate, case: Any) -> bool:
    answer = predicate(*case) if isinstance(case, tuple) else predicate(case)
    if not (isinstance(answer, bool | np.bool_) or answer is sp.true or answer is sp.false):
        raise Undecided(f"the case {case!r} gave {answer!r}, which is neither true nor false")
    return bool(answer)


def _has_float(value: Any) -> bool:
    if isinstance(value, sp.Basic | sp.MatrixBase):
        return bool(value.has(sp.Float, sp.nan))
    if isinstance(value, np.ndarray):
        return _has_float(value.tolist())
    if isinstance(value, Mapping):
        return _has_float(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return any(map(_has_float, value))
    return isinstance(value, float | complex | np.inexact)
