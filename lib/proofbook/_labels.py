"""The labels of DataFrames and Series. They are read by attribute, so pandas is never imported."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

#: ``None`` stands for an array without labels, which is read by position and agrees with any.
Labels: TypeAlias = tuple[Hashable, ...] | None

_MOST_SHOWN = 8


def row_labels(value: Any) -> Labels:
    index = getattr(value, "index", None)
    return None if index is None or callable(index) else tuple(index)  # a list's index is a method


def column_labels(value: Any) -> Labels:
    """Return a DataFrame's columns, or the index of the first in a list of Series, which are its rows."""
    if isinstance(value, list | tuple):
        return row_labels(value[0]) if value and getattr(value[0], "ndim", 0) == 1 else None
    columns = getattr(value, "columns", None)
    return None if columns is None else tuple(columns)


def last_labels(value: Any) -> Labels:
    """Return the labels of the last axis: a DataFrame's columns, or a Series' index."""
    return column_labels(value) or row_labels(value)


def common_labels(kind: str, labelled: Mapping[str, Labels]) -> Labels:
    """Return the labels that these named things share, or say where two of them first differ."""
    known = [(name, labels) for name, labels in labelled.items() if labels is not None]
    if not known:
        return None
    first, expected = known[0]
    for name, labels in known[1:]:
        if labels != expected:
            raise ValueError(
                f"the {kind} of {name} do not match those of {first}: {_difference(labels, expected)}. "
                "Align them, or pass plain arrays to go by position"
            )
    return expected


def require_same_rows(**values: Any) -> None:
    common_labels("rows", {name: row_labels(value) for name, value in values.items()})


def require_same_columns(**values: Any) -> None:
    common_labels("columns", {name: column_labels(value) for name, value in values.items()})


def column_order(labels: Labels, wanted: Labels, name: str, source: str) -> list[int] | slice:
    """Return the index that puts columns with these ``labels`` in the order ``wanted``."""
    if labels is None or wanted is None or labels == wanted:
        return slice(None)
    places = {label: place for place, label in enumerate(labels)}
    if places.keys() != set(wanted) or not len(places) == len(labels) == len(wanted):
        raise ValueError(f"the columns of {name} are {_shown(labels)}, but {source} has {_shown(wanted)}")
    return [places[label] for label in wanted]


def _difference(labels: tuple[Hashable, ...], expected: tuple[Hashable, ...]) -> str:
    for place, (label, other) in enumerate(zip(labels, expected, strict=False)):
        if label != other:
            return f"{label!r} stands at position {place}, where {other!r} is expected"
    return f"there are {len(labels)}, not {len(expected)}"


def _shown(labels: tuple[Hashable, ...]) -> str:
    names = [repr(label) for label in labels[:_MOST_SHOWN]]
    if len(labels) > _MOST_SHOWN:
        names.append("...")
    return f"[{', '.join(names)}]"
