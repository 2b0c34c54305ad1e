"""The numerical method: two independent computations agree, or a bound holds on sampled cases."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proofbook.checks.evidence import Evidence, Refuted, Undecided, Wrongs, check, counted

Floats = NDArray[np.float64]
NUMBER = (float, Real)  # mypy does not count a float as Real
_LAST_EXACT_INTEGER = 2**53


def close(
    claim: str,
    says: str,
    computed: ArrayLike,
    expected: ArrayLike,
    *,
    wrong: Wrongs,
    rtol: float = 1e-9,
    atol: float = 0.0,
    covers: str = "instance",
) -> Evidence:
    """Check that ``abs(computed - expected) <= atol + rtol * abs(expected)`` in every entry.

    Compare logarithms where the values would underflow.
    """

    def decide(computed: ArrayLike, expected: ArrayLike) -> dict[str, str]:
        got, want = _paired(rtol, atol, computed=computed, expected=expected)
        _require(np.abs(got - want) - atol - rtol * np.abs(want), got, "differs from", want)
        limits = [f"{size:g} {kind}" for size, kind in ((rtol, "relative"), (atol, "absolute")) if size]
        agreement = f"within {' plus '.join(limits)}" if limits else "equal to the last bit"
        return {"detail": f"{counted(got.size, 'value')}, {agreement}"}

    return check(claim, "numerical", covers, says, wrong, decide, computed=computed, expected=expected)


def bounded(
    claim: str,
    says: str,
    smaller: ArrayLike,
    larger: ArrayLike,
    *,
    wrong: Wrongs,
    log: bool = False,
    rtol: float = 0.0,
    setting: str = "",
    sharper: str = "",
    covers: str = "instance",
) -> Evidence:
    """Check that ``smaller <= larger`` in every entry, and report the slack.

    With ``log=True`` both sides are natural logarithms. ``rtol`` allows for round-off where the bound is
    attained. A check that states its ``setting`` is listed on the page of bounds, with a link to the claim
    whose id is ``sharper``.
    """

    def decide(smaller: ArrayLike, larger: ArrayLike) -> dict[str, str]:
        low, high = _paired(rtol, smaller=smaller, larger=larger)
        _require(low - high - (rtol if log else rtol * np.abs(high)), low, "exceeds", high)
        slack = _slack(low, high, log)
        detail = f"{counted(low.size, 'case')}, slack {slack}"
        if rtol:
            detail += f", round-off {rtol:g}"
        return {"detail": detail, "slack": slack, "setting": setting, "sharper": sharper}

    return check(claim, "numerical", covers, says, wrong, decide, smaller=smaller, larger=larger)


def finite(values: ArrayLike, name: str) -> Floats:
    """Return the values as floats; an empty, NaN or infinite input decides nothing."""
    if np.ma.is_masked(values):
        raise Undecided(f"{name} has masked entries")
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("it is complex, so compare its real and imaginary parts")
        if values is None or array.dtype.kind not in "biufO":
            raise TypeError(f"it is {values!r:.60}")
        original = array
        array = array.astype(float, copy=False)
    except OverflowError:
        raise ValueError(f"{name} is too large for a float; compare logarithms, or use exact") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a real number or a rectangular array of them: {error}") from None
    if not array.size:
        raise Undecided(f"{name} is empty")
    if original.dtype.kind == "O" and any(abs(entry) > 0 for entry in original[array == 0]):
        raise ValueError(f"{name} is too small for a float; compare logarithms, or use exact")
    if not np.isfinite(array).all():
        raise Undecided(f"{name} holds {array[~np.isfinite(array)][0]}")
    return array


def _paired(rtol: float, atol: float = 0.0, **sides: ArrayLike) -> list[Floats]:
    if not (isinstance(rtol, NUMBER) and isinstance(atol, NUMBER) and 0 <= rtol < 1 and 0 <= atol < np.inf):
        raise ValueError(f"tolerances need 0 <= rtol < 1 and 0 <= atol < inf, not {rtol!r} and {atol!r}")
    first, second = (finite(values, name) for name, values in sides.items())
    lengths = list(zip(reversed(first.shape), reversed(second.shape), strict=False))
    fits_second = first.ndim <= second.ndim and all(a in (1, b) for a, b in lengths)
    fits_first = second.ndim <= first.ndim and all(b in (1, a) for a, b in lengths)
    if not (fits_first or fits_second):
        raise ValueError(f"the two sides have shapes {first.shape} and {second.shape}")
    first, second = np.broadcast_arrays(first, second)
    merged = (first == second) & (np.abs(first) >= _LAST_EXACT_INTEGER)
    if not (rtol or atol) and merged.any():
        one, other = (np.asarray(values, dtype=object) for values in sides.values())
        if (merged & (one != other)).any():
            raise ValueError("the two sides differ by less than a float can hold; use exact")
    return [first, second]


def _require(excess: Floats, first: Floats, relation: str, second: Floats) -> None:
    if excess.max() > 0:
        at = tuple(map(int, np.unravel_index(excess.argmax(), excess.shape)))
        witness = {"index": at, "values": (float(first[at]), float(second[at]))}
        raise Refuted(f"{first[at]:.17g} {relation} {second[at]:.17g} at index {at}", witness)


def _slack(low: Floats, high: Floats, log: bool) -> str:
    if log or (low > 0).all():
        digits = np.maximum((high - low) / np.log(10) if log else np.log10(high) - np.log10(low), 0)
        return " to ".join(dict.fromkeys(_factor(float(end)) for end in (digits.min(), digits.max())))
    margin = float((high - low).min())
    return f"at least {margin:.2g}" if margin > 1e-12 else "below 1e-12"


def _factor(digits: float) -> str:
    return f"×{10**digits:.3g}" if digits < 2.99 else f"$×10^{{{digits:.0f}}}$"
