"""Turn what a user passes into arrays and numbers, or say what is wrong with it."""

import numbers
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | np.random.Generator | None

EPSILON = float(np.finfo(float).eps)


def real_array(value: Any, name: str) -> Array:
    """Return ``value`` as floats. The result may share memory with ``value``, and may hold NaN."""
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        if np.ma.is_masked(value):
            raise TypeError("some entries are masked")
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None


def finite_array(value: Any, name: str) -> Array:
    """As ``real_array``, but refuse NaN and infinity, naming the first."""
    array = real_array(value, name)
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name}{index or ''} is {array[tuple(index)]}, but must be finite, not NaN or inf")
    return array


def at_least(value: Any, name: str, least: float) -> Array:
    array = finite_array(value, name)
    if (array < least).any():
        raise ValueError(f"{name} must be {least} or more, not {array.min():g}")
    return array


def positive(value: Any, name: str) -> float:
    array = real_array(value, name)
    if array.ndim or not 0 < array < np.inf:
        raise ValueError(f"{name} must be one positive, finite number, not {value!r}")
    return float(array)


def whole(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view that cannot be written to; the caller's own array keeps its flags."""
    view = array.view()
    view.flags.writeable = False
    return view
