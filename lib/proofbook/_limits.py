"""Refusals of input that is too large to compute with, or too far from 1 for floating point."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

#: The most numbers in any one array that the models make: 1.6 GB.
MOST_NUMBERS = 200_000_000
#: Sizes from the inverse of this up to it can be squared, and the squares summed, in floating point.
MODERATE = 1e100

Result = TypeVar("Result")


def at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"too many {what}: {count:,}, and the limit is {limit:,}")


def require_room(what: str, *shape: int) -> None:
    """Refuse to make an array of this shape if it is past ``MOST_NUMBERS``."""
    at_most(math.prod(map(int, shape)), MOST_NUMBERS, f"numbers in {what}")


def require_moderate(sizes: Any, what: str, limit: float = MODERATE) -> None:
    """Refuse sizes above ``limit``, or below its inverse. A size of exactly 0 does no harm."""
    sizes = np.asarray(sizes)
    extreme = ~is_moderate(sizes, limit)
    if extreme.any():
        raise ValueError(
            f"{what} must be between {1 / limit:g} and {limit:g} in size, not {sizes[extreme][0]:.3g}: "
            "change the units"
        )


def is_moderate(sizes: Any, limit: float = MODERATE) -> Any:
    return (sizes == 0) | ((sizes >= 1 / limit) & (sizes <= limit))


def out_of_range(what: str) -> ValueError:
    return ValueError(f"{what} would be too large or too small for floating point: change the units")


def finite_result(value: Result, what: str) -> Result:
    if not np.isfinite(np.asarray(value)).all():
        raise out_of_range(what)
    return value


@contextmanager
def in_range(what: str, *, underflow: bool = False) -> Iterator[None]:
    """Turn an overflow within, and if asked an underflow, into a clear error. It is a decorator too."""
    try:
        with np.errstate(all="raise", under="raise" if underflow else "ignore"):
            yield
    except (FloatingPointError, OverflowError):
        raise out_of_range(what) from None
