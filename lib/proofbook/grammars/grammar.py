"""A stochastic linear task grammar (chapter A)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._inputs import Array, Indices, Seed, at_least, chunks, finite_array, frozen, whole
from .._limits import finite_result, in_range, require_room
from .columns import NO_NAMES, Columns, columns_of, common_columns
from .hardness import Hardness, hardness_of, substitution_of
from .programs import (
    Language,
    Program,
    as_language,
    as_weights,
    composes,
    context_law_of,
    jacobian_of,
    operators_of,
    require_composable,
    require_few_slots,
)

_SAMPLE_BLOCK = 2**18


class Sample(NamedTuple):
    """Raw tasks, with a row for each example."""

    #: Each task's program, as a 0-based index into the language: ``(m,)``.
    programs: Indices
    #: ``(m, n, features)``.
    inputs: Array
    #: ``(m, n, outputs)``.
    outputs: Array


@dataclass(frozen=True, init=False, eq=False)
class Grammar:
    """A language of ``K`` programs, a weight for each, and the ``r`` modules that they compose (chapter A).

    Symbols count from 1, and ``(1, 2)`` applies module 1 first. Modules are ``(d, d)`` matrices; if every
    program is a single symbol they may be ``(outputs, features)``. The arguments are copied, and a grammar
    cannot be changed. A language has at most 100,000 programs, of at most 1,000 symbols each.

    A grammar made from DataFrames, or fitted to them, keeps the names of their columns. It refuses to meet
    tasks or another grammar whose names differ.
    """

    #: The programs, as a tuple of tuples.
    language: Language
    #: The probability of each program: ``(K,)``.
    weights: Array
    #: ``modules[a - 1]`` is the matrix of symbol ``a``: ``(r, d, d)``.
    modules: Array

    _columns = NO_NAMES

    def __init__(self, language: Iterable[Iterable[int]], weights: Any, modules: Any) -> None:
        library, columns = _as_modules(modules)
        programs = as_language(language, len(library))
        require_composable(programs, library.shape[1:])
        if composes(programs):
            columns.require_one_order()
        weights = as_weights(weights, programs)
        vars(self).update(
            language=programs, weights=frozen(weights), modules=frozen(library), _columns=columns
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grammar) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash((self.language, *self.weights, *self.modules.flat))

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, self._arguments(), {"_columns": self._columns}  # so that a copy is read-only too

    def _named(self, columns: Columns) -> "Grammar":
        """Give a grammar that has just been made the names of its columns."""
        vars(self)["_columns"] = columns
        return self

    def _arguments(self) -> tuple[Any, ...]:
        return self.language, self.weights.tolist(), self.modules.tolist()

    @cached_property
    def operators(self) -> Array:
        """The composed operator of each program: ``(K, d, d)``."""
        require_room("the operators", len(self.language), self.modules[0].size)
        with np.errstate(all="ignore"):
            operators = operators_of(self.language, self.modules)
        worst = np.isfinite(operators).all(axis=(1, 2)).argmin()
        finite_result(operators[worst], f"the operator of language[{worst}]")
        return frozen(operators)

    @in_range("the Jacobian")
    def jacobian(self) -> Array:
        """Return the unweighted derivative of the operators in the modules (eq. 48).

        Its shape is ``(K d^2, r d^2)``: it takes ``H.ravel()`` to the change in ``operators.ravel()``.
        It may hold 200 million numbers.
        """
        require_room("the Jacobian", len(self.language), self.modules[0].size, self.modules.size)
        require_few_slots(self.language)
        return jacobian_of(self.language, self.modules)

    def relabel(self, permutation: Iterable[int]) -> "Grammar":
        """Return ``σ·η``, in which symbol ``σ(a)`` plays the part of ``a`` (Definition A.3).

        ``permutation`` is ``(σ(1), ..., σ(r))`` and must be an automorphism of the language.
        """
        images = tuple(whole(image, "each entry of the permutation") for image in permutation)
        if sorted(images) != list(range(1, len(self.modules) + 1)):
            raise ValueError(f"{images} is not a permutation of the symbols 1 to {len(self.modules)}")
        moved = {tuple(images[a - 1] for a in z): w for z, w in zip(self.language, self.weights, strict=True)}
        if strangers := moved.keys() - set(self.language):
            raise ValueError(f"{images} is not an automorphism: {min(strangers)} is not in the language")
        weights = [moved[z] for z in self.language]
        return Grammar(self.language, weights, self.modules[np.argsort(images)])._named(self._columns)

    def context_law(self) -> dict[tuple[Program, Program], float]:
        """Return the law of the symbols ``(u, v)`` around a random slot of a random program (A.7)."""
        return context_law_of(self.language, self.weights)

    def delta_ctx(self, a: int, b: int) -> float:
        """Return the mean of ``‖A_v (A_a - A_b) A_u‖²`` under the context law (eq. 5)."""
        for symbol in (a, b):
            if whole(symbol, "a symbol") > len(self.modules):
                raise ValueError(f"there is no symbol {symbol}: the modules are 1 to {len(self.modules)}")
        return substitution_of(self.language, self.weights, self.modules, a, b)

    def hardness(self) -> Hardness:
        """Return the labels that govern how well this grammar can be learnt (chapter C).

        The limits are 5,000 programs, and 25 million entries in the Jacobian: ``d = 40`` for four programs on
        two modules. A label that floating point cannot hold is an error, never a 0.
        """
        return hardness_of(self.language, self.weights, self.modules)

    @in_range("the outputs")
    def sample(self, tasks: int, examples: int, sigma: float, rng: Seed) -> Sample:
        """Draw raw tasks: a program for each, standard normal inputs, and noise of deviation ``sigma``.

        Inputs and outputs together hold at most 200 million numbers. ``sample_tasks`` needs neither.
        """
        _, p, q = self.modules.shape
        m = whole(tasks, "tasks")
        n = whole(examples, "examples")
        require_room("the sample", m, n, p + q)
        noise = float(at_least(finite_array(sigma, "sigma", ()), "sigma", 0))
        generator = np.random.default_rng(rng)
        programs = generator.choice(len(self.language), size=m, p=self.weights)
        inputs = generator.standard_normal((m, n, q))
        outputs = generator.normal(0, noise, (m, n, p))
        for rows in chunks(m, max(n, p * q), block=_SAMPLE_BLOCK):
            outputs[rows] += inputs[rows] @ self.operators[programs[rows]].mT
        return Sample(programs, inputs, finite_result(outputs, "the outputs"))


def as_grammar(grammar: Any, name: str = "grammar") -> Grammar:
    if not isinstance(grammar, Grammar):
        hint = ": pass its .grammar" if hasattr(grammar, "grammar") else ""
        raise ValueError(f"{name} must be a Grammar, not a {type(grammar).__name__}{hint}")
    return grammar


def as_comparable(grammar: Any, other: Any) -> tuple[Grammar, Grammar]:
    """Return two grammars, once their columns are seen to mean the same."""
    pair = as_grammar(grammar), as_grammar(other, "other")
    common_columns({"grammar": pair[0]._columns, "other": pair[1]._columns})
    return pair


def _as_modules(modules: Any) -> tuple[Array, Columns]:
    if not isinstance(modules, Iterable):
        raise ValueError(f"modules must be a list of matrices, not {modules!r}")
    given = list(modules)
    matrices = [finite_array(module, f"module {a}") for a, module in enumerate(given, start=1)]
    if not matrices:
        raise ValueError("modules is empty: a grammar needs at least one module")
    for a, matrix in enumerate(matrices, start=1):
        if matrix.ndim != 2 or not matrix.size:
            raise ValueError(f"module {a} has shape {matrix.shape}, but must be a matrix, such as [[0.5]]")
        if matrix.shape != matrices[0].shape:
            raise ValueError(f"module {a} has shape {matrix.shape}, but module 1 has {matrices[0].shape}")
    return np.array(matrices), columns_of(given, "modules")
