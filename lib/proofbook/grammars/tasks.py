"""Tasks, reduced to their sufficient statistics (chapter B)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._inputs import Array, Indices, Seed, chunks, finite_array, frozen, moderate, real_array, require, whole
from .._labels import column_labels, column_order, common_labels, require_same_rows, row_labels
from .._limits import at_most, is_moderate, require_moderate, require_room
from .columns import NO_NAMES, Columns
from .grammar import Grammar, as_grammar

MOST_EXAMPLES = 10**18
_STACK_BLOCK = 2**19
# A feature this close in angle to the span of the earlier ones leaves two digits in the Gram matrix.
_LEAST_ANGLE = 1e-7


@dataclass(frozen=True, eq=False, repr=False)
class Tasks:
    """All that the likelihood needs from ``m`` tasks (B.4), as made by ``reduce_tasks``.

    ``len`` counts the tasks. An index, a slice, a list of indices or a mask selects some, as new ``Tasks``.
    """

    #: The least-squares operators ``Ŵ`` (eq. 20): ``(m, outputs, features)``.
    estimates: Array
    #: The Gram matrices ``G`` of the inputs: ``(m, features, features)``.
    grams: Array
    #: The residual sums of squares ``‖R‖²`` (eq. 22): ``(m,)``.
    residuals: Array
    #: The numbers of examples: ``(m,)``.
    counts: Indices

    _columns = NO_NAMES

    def __post_init__(self) -> None:
        m, p, q = finite_array(self.estimates, "estimates", ("tasks", "outputs", "features")).shape
        shapes = {"estimates": (m, p, q), "grams": (m, q, q), "residuals": (m,), "counts": (m,)}
        require_same_rows(residuals=self.residuals, counts=self.counts)
        arrays: dict[str, Any] = {
            name: finite_array(getattr(self, name), name, shapes[name]) for name in shapes
        }
        counts = arrays["counts"]
        require(counts, "counts", (counts >= 0) & (counts <= MOST_EXAMPLES), f"from 0 to {MOST_EXAMPLES:.0e}")
        arrays["counts"] = counts.astype(np.intp)
        vars(self).update({name: frozen(array, copy=False) for name, array in arrays.items()})

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: Any) -> "Tasks":
        index = [index] if isinstance(index, int | np.integer) else index
        chosen = Tasks(self.estimates[index], self.grams[index], self.residuals[index], self.counts[index])
        return chosen._named(self._columns)

    def __repr__(self) -> str:
        return "Tasks(tasks={}, outputs={}, features={})".format(*self.estimates.shape)

    def _named(self, columns: Columns) -> "Tasks":
        """Give tasks that have just been made the names of their columns."""
        vars(self)["_columns"] = columns
        return self

    @cached_property
    def _whitened(self) -> tuple[Array, Array]:
        """``L`` and ``Ŵ L``, where ``G = L L'``. Tasks come last, so one product serves them all."""
        roots = np.asarray(np.linalg.cholesky(self.grams), dtype=float)
        return np.moveaxis(roots, 0, -1).copy(), np.moveaxis(self.estimates @ roots, 0, -1).copy()

    @cached_property
    def _log_determinants(self) -> Array:
        return np.asarray(2 * np.log(np.diagonal(self._whitened[0])).sum(axis=1))


def as_tasks(tasks: Any) -> Tasks:
    if not isinstance(tasks, Tasks):
        raise ValueError(f"tasks must come from reduce_tasks, not be a {type(tasks).__name__}")
    return tasks


def reduce_tasks(inputs: Any, outputs: Any) -> Tasks:
    """Reduce each task to ``Ŵ = Y X' (X X')⁻¹``, ``G = X X'`` and its residual (eqs. 20 to 22).

    ``inputs`` holds an ``(examples, features)`` array for each task, and ``outputs`` an
    ``(examples, outputs)`` array, or a vector if there is one output. They may be lists, whose tasks may
    differ in length, or stacked arrays, which are read a piece at a time. Errors count tasks from 0.

    DataFrames' columns are matched by name, in the order of the first. A task's inputs and outputs must have
    the same index. Each feature, and the outputs, must be between 1e-100 and 1e100 in size, and the result
    may hold 200 million numbers.
    """
    for name, side in (("inputs", inputs), ("outputs", outputs)):
        if isinstance(side, Mapping) or hasattr(side, "columns"):
            raise ValueError(
                f"{name} must be a list with an entry for each task, not a {type(side).__name__}"
            )
    require_same_rows(inputs=inputs, outputs=outputs)
    try:
        m = len(inputs)
        other = len(outputs)
    except TypeError:
        raise ValueError("inputs and outputs must each be a list or an array, with an entry a task") from None
    if m != other or not m:
        raise ValueError(f"inputs hold {m} tasks and outputs {other}; both need the same number, 1 or more")
    x, y = read_examples(next(iter(inputs)), next(iter(outputs)), "task 0", NO_NAMES, "")
    require_room("the reduced tasks", m, x.shape[1], x.shape[1] + y.shape[1])
    if all(isinstance(side, np.ndarray) and side.dtype != object for side in (inputs, outputs)):
        columns = NO_NAMES
        stacks = _slices(inputs, outputs)
    else:
        columns = Columns(*(next(filter(None, map(column_labels, side)), None) for side in (inputs, outputs)))
        stacks = _stacks(inputs, outputs, columns)
    pieces = [(numbers, *_reduce_stack(numbers, xs, ys)) for numbers, xs, ys in stacks]
    numbers, *statistics = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
    order = np.argsort(numbers, kind="stable")
    return Tasks(*(statistic[order] for statistic in statistics))._named(columns)


def _slices(inputs: Any, outputs: Any) -> Iterator[tuple[Indices, Array, Array]]:
    """Yield the task numbers, inputs and outputs of small pieces of two stacked arrays."""
    for rows in chunks(len(inputs), inputs[0].size + outputs[0].size, block=_STACK_BLOCK):
        xs = real_array(inputs[rows], "inputs")
        ys = real_array(outputs[rows], "outputs")
        yield np.arange(rows.start, rows.stop), xs, ys if ys.ndim == 3 else ys[..., None]


def _stacks(inputs: Any, outputs: Any, columns: Columns) -> Iterator[tuple[Indices, Array, Array]]:
    """Yield the same from two lists, in small stacks of equally long tasks."""
    pairs = [
        read_examples(x, y, f"task {i}", columns, "an earlier task")
        for i, (x, y) in enumerate(zip(inputs, outputs, strict=True))
    ]
    q, p = (side.shape[1] for side in pairs[0])
    by_length = defaultdict(list)
    for i, (x, y) in enumerate(pairs):
        if (x.shape[1], y.shape[1]) != (q, p):
            raise ValueError(
                f"task {i} has {x.shape[1]} features and {y.shape[1]} outputs, but task 0 has {q} and {p}"
            )
        by_length[len(x)].append(i)
    for n, members in by_length.items():
        for rows in chunks(len(members), n * (q + p), block=_STACK_BLOCK):
            xs, ys = zip(*(pairs[i] for i in members[rows]), strict=True)
            yield np.array(members[rows]), np.array(xs), np.array(ys)


def read_examples(inputs: Any, outputs: Any, task: str, columns: Columns, source: str) -> tuple[Array, Array]:
    """Return one task's inputs and outputs as matrices, with their columns in the order of ``source``."""
    x = real_array(inputs, f"the inputs of {task}")
    y = real_array(outputs, f"the outputs of {task}")
    y = y[:, None] if y.ndim == 1 else y
    if x.ndim != 2 or y.ndim != 2 or not x.shape[1] * y.shape[1]:
        raise ValueError(
            f"{task} has inputs of shape {x.shape} and outputs of shape {np.shape(outputs)}, "
            "but needs (examples, features) and (examples, outputs)"
        )
    if len(x) != len(y):
        raise ValueError(f"{task} has {len(x)} rows of inputs but {len(y)} rows of outputs")
    common_labels("rows", {f"the inputs of {task}": row_labels(inputs), "its outputs": row_labels(outputs)})
    features = column_order(column_labels(inputs), columns.features, f"the inputs of {task}", source)
    responses = column_order(column_labels(outputs), columns.outputs, f"the outputs of {task}", source)
    return x[:, features], y[:, responses]


def _reduce_stack(numbers: Indices, x: Array, y: Array) -> tuple[Array, Array, Array, Indices]:
    _, n, q = x.shape
    if n < q:
        raise ValueError(f"task {numbers[0]} has too few examples: {n}, for {q} features")
    for name, values in (("inputs", x), ("outputs", y)):
        if not np.isfinite(values).all():
            task, example, _ = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(f"task {numbers[task]} has NaN or infinity in its {name}, at example {example}")
    # The QR factor of [X Y] holds all three statistics, and loses half as many digits as X'X would.
    triangle = np.asarray(np.linalg.qr(np.concatenate([x, y], axis=2), mode="r"))
    _require_moderate_columns(numbers, triangle, q)
    root = triangle[:, :q, :q]
    grams = root.mT @ root
    flat = np.diagonal(root, axis1=1, axis2=2) ** 2 <= _LEAST_ANGLE**2 * np.diagonal(grams, axis1=1, axis2=2)
    if flat.any():
        task, feature = np.argwhere(flat)[0]
        raise ValueError(
            f"task {numbers[task]} has a rank-deficient design: feature {feature} is zero or, "
            "to seven digits, a combination of the features before it"
        )
    estimates = np.linalg.solve(root, triangle[:, :q, q:]).mT
    return estimates, grams, (triangle[:, q:, q:] ** 2).sum(axis=(1, 2)), np.full(len(x), n)


def _require_moderate_columns(numbers: Indices, triangle: Array, q: int) -> None:
    """A column of the QR factor is as long as that of the data, and far cheaper to measure."""
    entries = abs(triangle)
    if is_moderate(entries).all():
        return
    sizes = np.column_stack([entries[..., :q].max(axis=1), entries[..., q:].max(axis=(1, 2))])
    for task, column in np.argwhere(~is_moderate(sizes))[:1]:
        name = f"feature {column}" if column < q else "the outputs"
        require_moderate(sizes[task, column], f"{name} of task {numbers[task]}")


def sample_tasks(
    grammar: Grammar, tasks: int, examples: int, sigma: float, rng: Seed
) -> tuple[Tasks, Indices]:
    """Draw reduced tasks directly (B.5), at a cost that does not grow with ``examples``.

    Returns the tasks and each one's program, as a 0-based index into the language. The law is that of
    ``reduce_tasks`` applied to ``grammar.sample``: ``G`` is Wishart, ``Ŵ`` matrix normal and ``‖R‖²`` a
    multiple of a chi-squared variable. The result may hold 200 million numbers.
    """
    _, p, q = as_grammar(grammar).modules.shape
    m = whole(tasks, "tasks")
    n = whole(examples, "examples", least=q)
    at_most(n, MOST_EXAMPLES, "examples")
    sigma = moderate(sigma, "sigma")
    require_room("the reduced tasks", m, q, q + p)
    generator = np.random.default_rng(rng)
    programs = generator.choice(len(grammar.language), size=m, p=grammar.weights)
    roots = np.tril(generator.standard_normal((m, q, q)), -1)  # Bartlett's decomposition
    roots[:, range(q), range(q)] = np.sqrt(generator.chisquare(n - np.arange(q), (m, q)))
    noise = np.linalg.solve(roots.mT, generator.standard_normal((m, q, p))).mT
    residuals = generator.gamma(p * (n - q) / 2, 2 * sigma**2, m)
    estimates = grammar.operators[programs] + sigma * noise
    return Tasks(estimates, roots @ roots.mT, residuals, np.full(m, n))._named(grammar._columns), programs
