"""Tasks, reduced to their sufficient statistics (chapter B)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._inputs import Array, Indices, Seed, chunks, finite_array, frozen, positive, real_array, whole
from .grammar import Grammar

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

    def __post_init__(self) -> None:
        m, p, q = finite_array(self.estimates, "estimates", ("tasks", "outputs", "features")).shape
        for name, shape in (
            ("estimates", (m, p, q)),
            ("grams", (m, q, q)),
            ("residuals", (m,)),
            ("counts", (m,)),
        ):
            array = finite_array(getattr(self, name), name, shape)
            vars(self)[name] = frozen(array.astype(np.intp) if name == "counts" else array, copy=False)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: Any) -> "Tasks":
        index = [index] if isinstance(index, int | np.integer) else index
        return Tasks(self.estimates[index], self.grams[index], self.residuals[index], self.counts[index])

    def __repr__(self) -> str:
        return "Tasks(tasks={}, outputs={}, features={})".format(*self.estimates.shape)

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
    """
    try:
        m, other = len(inputs), len(outputs)
    except TypeError:
        raise ValueError("inputs and outputs must each be a list or an array, with an entry a task") from None
    if m != other or not m:
        raise ValueError(f"inputs hold {m} tasks and outputs {other}; both need the same number, 1 or more")
    pieces = [(labels, *_reduce_stack(labels, x, y)) for labels, x, y in _stacks(inputs, outputs)]
    labels, *columns = (np.concatenate(column) for column in zip(*pieces, strict=True))
    order = np.argsort(labels, kind="stable")
    return Tasks(*(column[order] for column in columns))


def _stacks(inputs: Any, outputs: Any) -> Iterator[tuple[Indices, Array, Array]]:
    """Yield the task numbers, inputs and outputs of small stacks of equally long tasks."""
    groups: dict[int, Any] = defaultdict(list)
    stacked = all(isinstance(array, np.ndarray) and array.dtype != object for array in (inputs, outputs))
    if stacked:
        x, y = _as_task(0, inputs[0], outputs[0])
        groups[len(x)] = range(len(inputs))
    else:
        pairs = [_as_task(i, *pair) for i, pair in enumerate(zip(inputs, outputs, strict=True))]
        inputs, outputs = zip(*pairs, strict=True)
        first = inputs[0].shape[1], outputs[0].shape[1]
        for i, (x, y) in enumerate(pairs):
            if (x.shape[1], y.shape[1]) != first:
                raise ValueError(
                    f"task {i} has {x.shape[1]} features and {y.shape[1]} outputs, "
                    f"but task 0 has {first[0]} and {first[1]}"
                )
            groups[len(x)].append(i)
    for n, members in groups.items():
        for rows in chunks(len(members), n * (x.shape[1] + y.shape[1]), block=2**19):
            labels = np.array(members[rows])
            xs, ys = (side[labels] if stacked else [side[i] for i in labels] for side in (inputs, outputs))
            yield labels, real_array(xs, "inputs"), real_array(ys, "outputs").reshape(len(labels), n, -1)


def _as_task(i: int, inputs: Any, outputs: Any) -> tuple[Array, Array]:
    x, y = real_array(inputs, f"the inputs of task {i}"), real_array(outputs, f"the outputs of task {i}")
    y = y[:, None] if y.ndim == 1 else y
    if x.ndim != 2 or y.ndim != 2 or not x.shape[1] * y.shape[1]:
        raise ValueError(
            f"task {i} has inputs of shape {x.shape} and outputs of shape {np.shape(outputs)}, "
            "but needs (examples, features) and (examples, outputs)"
        )
    if len(x) != len(y):
        raise ValueError(f"task {i} has {len(x)} rows of inputs but {len(y)} rows of outputs")
    if len(x) < x.shape[1]:
        raise ValueError(f"task {i} has too few examples: {len(x)}, for {x.shape[1]} features")
    return x, y


def _reduce_stack(labels: Indices, x: Array, y: Array) -> tuple[Array, Array, Array, Indices]:
    for name, values in (("inputs", x), ("outputs", y)):
        if not np.isfinite(values).all():
            task, example, _ = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(f"task {labels[task]} has NaN or infinity in its {name}, at example {example}")
    q = x.shape[2]
    # The QR factor of [X Y] holds all three statistics, and loses half as many digits as X'X would.
    triangle = np.asarray(np.linalg.qr(np.concatenate([x, y], axis=2), mode="r"))
    root = triangle[:, :q, :q]
    grams = root.mT @ root
    flat = np.diagonal(root, axis1=1, axis2=2) ** 2 <= _LEAST_ANGLE**2 * np.diagonal(grams, axis1=1, axis2=2)
    if flat.any():
        task, feature = np.argwhere(flat)[0]
        raise ValueError(
            f"task {labels[task]} has a rank-deficient design: feature {feature} is zero or, "
            "to seven digits, a combination of the features before it"
        )
    estimates = np.linalg.solve(root, triangle[:, :q, q:]).mT
    return estimates, grams, (triangle[:, q:, q:] ** 2).sum(axis=(1, 2)), np.full(len(x), x.shape[1])


def sample_tasks(
    grammar: Grammar, tasks: int, examples: int, sigma: float, rng: Seed
) -> tuple[Tasks, Indices]:
    """Draw reduced tasks directly (B.5), at a cost that does not grow with ``examples``.

    Returns the tasks and each one's program, as a 0-based index into the language. The law is that of
    ``reduce_tasks`` applied to ``grammar.sample``: ``G`` is Wishart, ``Ŵ`` matrix normal and ``‖R‖²`` a
    multiple of a chi-squared variable.
    """
    _, p, q = grammar.modules.shape
    m, n, sigma = whole(tasks, "tasks"), whole(examples, "examples", least=q), positive(sigma, "sigma")
    generator = np.random.default_rng(rng)
    programs = generator.choice(len(grammar.language), size=m, p=grammar.weights)
    roots = np.tril(generator.standard_normal((m, q, q)), -1)  # Bartlett's decomposition
    roots[:, range(q), range(q)] = np.sqrt(generator.chisquare(n - np.arange(q), (m, q)))
    noise = np.linalg.solve(roots.mT, generator.standard_normal((m, q, p))).mT
    residuals = generator.gamma(p * (n - q) / 2, 2 * sigma**2, m)
    estimates = grammar.operators[programs] + sigma * noise
    return Tasks(estimates, roots @ roots.mT, residuals, np.full(m, n)), programs
