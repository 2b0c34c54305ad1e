"""The exact method: a statement on finitely many cases, in rational arithmetic."""

import dis
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import sympy as sp

from proofbook.checks._engine.unrounded import Unrounded, is_float, is_symbolic, leaves
from proofbook.checks._engine.watch import UNREAD, nested
from proofbook.checks.evidence import Evidence, Refuted, Undecided, Vacuous, Wrongs, check, counted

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

    Within both functions, and your own helpers that they call, ``1 / 3`` and ``0.1`` are fractions, NumPy's
    integers do not overflow, and ``==`` compares SymPy's expressions by value. Any other float is refused.
    """
    if not np.iterable(cases):
        raise TypeError(f"cases must be a collection, such as a list or a range, not {cases!r}")
    return check(claim, "exact", covers, says, wrong, _decide, cases=list(cases), given=given, holds=holds)


def _decide(cases: Iterable[Any], given: Predicate | None, holds: Predicate) -> dict[str, str]:
    if not callable(holds) or not (given is None or callable(given)):
        raise TypeError("holds and given must be functions of a case, such as lambda n: n < 2**n")
    rules = Unrounded()
    cases = list(cases)
    met = 0
    with np.errstate(over="raise"):
        for case in cases:
            if any(map(is_float, leaves(case))):
                raise ValueError(
                    f"the case {case!r} holds a float; use Fraction or Rational in an exact check"
                )
            if given is None or _truth(rules, given, case):
                met += 1
                if not _truth(rules, holds, case):
                    raise Refuted(f"false in the case {case!r}", case)
    if not met:
        raise Vacuous(f"none of the {len(cases)} cases meets the hypotheses")
    detail = counted(met, "case") if met == len(cases) else f"{met:,} of {len(cases):,} cases apply"
    return {"detail": f"{detail}; {UNREAD}" if rules.unread else detail}


def _truth(rules: Unrounded, predicate: Predicate, case: Any) -> bool:
    screened = len(rules.unread)
    try:
        answer = rules.call(predicate, *case) if isinstance(case, tuple) else rules.call(predicate, case)
    except (FloatingPointError, OverflowError) as error:
        raise Undecided(f"the case {case!r} overflows ({error}); use Python's integers") from None
    if rules.unread and (any(map(_may_round, rules.unread[screened:])) or is_symbolic(case)):
        name = rules.unread[-1].co_name
        raise Undecided(f"{name} may not be exact, and {UNREAD}; define it in a file or a notebook")
    if not (isinstance(answer, bool | np.bool_) or answer is sp.true or answer is sp.false):
        raise Undecided(f"the case {case!r} gave {answer!r}, which is neither true nor false")
    return bool(answer)


def _may_round(code: Any) -> bool:
    steps = [step for part in nested(code) for step in dis.get_instructions(part)]
    return any(step.argrepr in ("/", "/=") or isinstance(step.argval, float) for step in steps)
