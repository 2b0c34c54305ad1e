"""Turn what a user passes into arrays and numbers, or say what is wrong with it."""

import math
from collections.abc import Iterator
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._labels import common_labels, last_labels, require_same_rows
from ._limits import MODERATE, MOST_NUMBERS, at_most, require_moderate

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | np.random.Generator | None
Shape: TypeAlias = tuple[int | str, ...]

EPSILON = float(np.finfo(float).eps)
#: Added to a divisor or to the argument of a logarithm, which may be 0.
TINY = 1e-300
BLOCK = 2**22  # entries in a working array: 32 MB


def real_array(value: Any, name: str) -> Array:
    """Return ``value`` as floats. The result may share memory with ``value``, and may hold NaN."""
    if isinstance(value, list | tuple) and any(
        hasattr(item, "axes") or hasattr(item, "columns") for item in value
    ):
        common_labels("labels", {f"{name}[{i}]": last_labels(item) for i, item in enumerate(value)})
    try:
        if np.ma.is_masked(value):
            raise TypeError("some entries are masked")
        if (array := np.asarray(value)).dtype.kind not in "biufO":
            raise TypeError(f"its entries have type {array.dtype}")
        return array.astype(float, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None


def finite_array(value: Any, name: str, shape: Shape | None = None) -> Array:
    """As ``real_array``, but refuse NaN, infinity and a wrong shape. A name in ``shape`` is any size."""
    array = real_array(value, name)
    at_most(array.size, 10 * MOST_NUMBERS, f"numbers in {name}")  # more leeway, since the caller made it
    if shape is not None:
        sizes = [0 if isinstance(size, str) else size for size in shape]
        if array.shape == (0,) and sizes[:1] == [0]:  # an empty list has no rows of any length
            array = array.reshape(sizes)
        fits = (isinstance(want, str) or want == got for want, got in zip(shape, array.shape, strict=True))
        if array.ndim != len(shape) or not all(fits):
            raise ValueError(f"{name} must have shape ({', '.join(map(str, shape))}), not {array.shape}")
    return require(array, name, np.isfinite(array), "finite")


def require(array: Array, name: str, good: NDArray[np.bool_], quality: str) -> Array:
    """Return ``array``, or raise an error that names its first entry which is not ``good``."""
    if not good.all():
        index = np.unravel_index(good.argmin(), good.shape)
        entry = f"{name}[{', '.join(map(str, index))}]" if index else "it"
        value = str(array[index]).replace("nan", "NaN")
        raise ValueError(f"{name} must be {quality}, but {entry} is {value}")
    return array


def at_least(value: Any, name: str, least: float) -> Array:
    return require(array := finite_array(value, name), name, array >= least, f"{least} or more")


def positive_array(value: Any, name: str) -> Array:
    return require(array := finite_array(value, name), name, array > 0, "positive")


def positive(value: Any, name: str) -> float:
    array = real_array(value, name)
    if array.ndim or not 0 < array < np.inf:
        raise ValueError(f"{name} must be one positive, finite number, not {value!r}")
    return float(array)


def moderate(value: Any, name: str, limit: float = MODERATE) -> float:
    """As ``positive``, for a scale that will be squared."""
    number = positive(value, name)
    require_moderate(number, name, limit)
    return number


def require_broadcast(most: int = MOST_NUMBERS, /, **values: Any) -> None:
    """Refuse arguments that do not broadcast, broadcast to over ``most`` entries, or differ in labels."""
    shapes = {name: real_array(value, name).shape for name, value in values.items()}
    try:
        shape = np.broadcast_shapes(*shapes.values())
    except ValueError:
        raise ValueError(f"the arguments do not broadcast together: their shapes are {shapes}") from None
    at_most(math.prod(shape), most, "values at once")
    common_labels("labels", {name: last_labels(value) for name, value in values.items()})
    require_same_rows(**{name: value for name, value in values.items() if len(shapes[name]) == 2})


def whole(value: Any, name: str, least: int = 1, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f", {least} or more" if most == np.inf else f" from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number{span}, not {value!r}")
    return int(value)


def frozen(array: NDArray[Any], copy: bool = True) -> NDArray[Any]:
    """Return a copy, or else a view, that cannot be written to. The caller's own array keeps its flags."""
    result = array.copy() if copy else array.view()
    result.flags.writeable = False
    return result


def chunks(rows: int, entries_per_row: int, block: int = 0, least: int = 1) -> Iterator[slice]:
    """Cut ``rows`` into slices whose working arrays hold about ``block`` entries, or else ``BLOCK``."""
    step = max(least, (block or BLOCK) // max(1, entries_per_row))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
