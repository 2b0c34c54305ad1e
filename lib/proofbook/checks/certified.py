"""The certified method: a sign on a whole range, by ball arithmetic and subdivision."""

from collections import deque
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from flint import arb, fmpq

from proofbook.checks.evidence import Evidence, Refuted, Undecided, Wrong, check

_MOST_BOXES = 4000


def certify(
    claim: str,
    says: str,
    gap: Callable[[Any], Any],
    *,
    over: tuple[Any, Any],
    wrong: Wrong,
    covers: str = "step",
) -> Evidence:
    """Check that a function which SymPy cannot express is nonnegative on the closed range ``over``.

    ``gap(ball)`` takes a ``flint.arb`` and must return one whose lower end is at most the function's
    least value on that ball, and which holds the function's value when the ball is a point. The range is
    bisected until every ball is nonnegative. Its ends are exact numbers, such as fractions.
    """
    return check(claim, "certified", covers, says, wrong, _bisect, over=over, gap=gap)


def _bisect(over: tuple[Any, Any], gap: Callable[[Any], Any]) -> dict[str, str]:
    def ball(*ends: Fraction) -> Any:
        first, last = (arb(fmpq(end.numerator, end.denominator)) for end in (ends[0], ends[-1]))
        value = gap(first.union(last))
        if not isinstance(value, arb):
            raise TypeError(f"gap must return a flint.arb, not {type(value).__name__}")
        return value

    low, high = (Fraction(str(end)) for end in over)
    if low > high:
        raise ValueError(f"the range ({low}, {high}) is empty")
    pending = deque([(low, high)])
    for _ in range(_MOST_BOXES):
        low, high = pending.popleft()
        if not ball(low, high) >= 0:
            middle = (low + high) / 2
            if ball(middle) < 0:
                raise Refuted(f"the gap is negative at {middle}", middle)
            pending += [(low, middle), (middle, high)]
        if not pending:
            return {"detail": f"ball arithmetic on [{over[0]}, {over[1]}]"}
    raise Undecided(f"{_MOST_BOXES} balls did not settle the sign near {float(low):.6g}")
