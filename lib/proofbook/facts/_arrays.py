"""Input checks and chunking, shared by the package."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
EPS = float(np.finfo(float).eps)
BLOCK = 1 << 22  # Entries in a working array: 32 MB.


def real(name: str, value: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Array:
    """Return ``value`` as finite floats, without copying if it can. A name in ``shape`` matches any size."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its entries have type {array.dtype}")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if shape is not None:
        sizes = [0 if isinstance(size, str) else size for size in shape]
        if array.shape == (0,) and sizes[:1] == [0]:  # An empty list has no rows of any length.
            array = array.reshape(sizes)
        if array.ndim != len(shape) or any(
            not isinstance(want, str) and want != got for want, got in zip(shape, array.shape, strict=True)
        ):
            raise ValueError(f"{name} must have shape ({', '.join(map(str, shape))}), not {array.shape}")
    require(name, array, np.isfinite(array), "finite")
    return array


def require(name: str, array: Array, good: NDArray[np.bool_], quality: str) -> None:
    """Raise an error that names the first entry of ``array`` which is not ``good``."""
    if not good.all():
        index = np.unravel_index(good.argmin(), good.shape)
        entry = f"{name}[{', '.join(map(str, index))}]" if index else "it"
        raise ValueError(
            f"{name} must be {quality}, but {entry} is {array[index]}".replace("is nan", "is NaN")
        )


def positive(name: str, value: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Array:
    array = real(name, value, shape)
    require(name, array, array > 0, "positive")
    return array


def whole(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def frozen(array: Array) -> Array:
    """Return a read-only copy that owns its data."""
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def chunks(rows: int, entries_per_row: int) -> Iterator[slice]:
    """Cut ``rows`` into slices whose working arrays hold about ``BLOCK`` entries."""
    step = max(1, BLOCK // max(1, entries_per_row))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
