"""The names of features and outputs, which tasks and grammars keep when they come from DataFrames."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._labels import Labels, column_labels, common_labels, row_labels


class Columns(NamedTuple):
    features: Labels = None
    outputs: Labels = None

    def require_one_order(self) -> None:
        """Products and diagonals of modules pair each output with the feature in the same place."""
        if self.features and self.outputs and set(self.features) == set(self.outputs):
            common_labels("columns", {"the inputs": self.features, "the outputs": self.outputs})


NO_NAMES = Columns()


def common_columns(named: Mapping[str, Columns]) -> Columns:
    """Return the names that these things share, or say where two of them differ."""
    return Columns(
        common_labels("features", {name: columns.features for name, columns in named.items()}),
        common_labels("outputs", {name: columns.outputs for name, columns in named.items()}),
    )


def columns_of(matrices: Iterable[Any], name: str) -> Columns:
    """Return the names that some ``(outputs, features)`` matrices share, if any is a DataFrame."""
    named = {f"{name}[{i}]": Columns(column_labels(a), row_labels(a)) for i, a in enumerate(matrices)}
    return common_columns(named)
