"""A stochastic linear task grammar and its hardness labels (chapters A and C)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._inputs import EPSILON, Array, Indices, Seed, at_least, chunks, finite_array, frozen, whole
from .programs import (
    Language,
    Program,
    anchors_of,
    as_language,
    as_weights,
    flanks,
    jacobian_of,
    operators_of,
    require_composable,
)


class Hardness(NamedTuple):
    """How hard a grammar is to learn (chapter C).

    A label that rounding error alone could explain is reported as 0. A minimum over no pairs is ``inf``.
    """

    #: The number of programs, less one.
    k_eff: int
    #: The least visible substitution of one module for another (eq. 5).
    delta_ctx: float
    #: The squared smallest singular value of the weighted Jacobian (eq. 49).
    lambda_lin: float
    #: The least Frobenius distance between two programs' operators (eq. 7).
    gamma_comp: float
    #: 1 if ``lambda_lin`` and ``gamma_comp`` are positive (F.9). Otherwise ``None``: the order then depends
    #: on the directions allowed, and ``local_exponent`` gives it along any one of them.
    kappa: int | None
    #: The number of symbols that occur only as a program of their own (Definition G.9).
    s_anc: int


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
    cannot be changed.
    """

    #: The programs, as a tuple of tuples.
    language: Language
    #: The probability of each program: ``(K,)``.
    weights: Array
    #: ``modules[a - 1]`` is the matrix of symbol ``a``: ``(r, d, d)``.
    modules: Array

    def __init__(self, language: Iterable[Iterable[int]], weights: Any, modules: Any) -> None:
        library = _as_modules(modules)
        programs = as_language(language, len(library))
        require_composable(programs, library.shape[1:])
        weights = as_weights(weights, programs)
        vars(self).update(language=programs, weights=frozen(weights), modules=frozen(library))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grammar) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash((self.language, *self.weights, *self.modules.flat))

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, self._arguments()  # so that a copy's arrays are read-only too

    def _arguments(self) -> tuple[Any, ...]:
        return self.language, self.weights.tolist(), self.modules.tolist()

    @cached_property
    def operators(self) -> Array:
        """The composed operator of each program: ``(K, d, d)``."""
        return frozen(operators_of(self.language, self.modules))

    def jacobian(self) -> Array:
        """Return the unweighted derivative of the operators in the modules (eq. 48).

        Its shape is ``(K d^2, r d^2)``: it takes ``H.ravel()`` to the change in ``operators.ravel()``.
        """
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
        return Grammar(self.language, [moved[z] for z in self.language], self.modules[np.argsort(images)])

    def context_law(self) -> dict[tuple[Program, Program], float]:
        """Return the law of the symbols ``(u, v)`` around a random slot of a random program (A.7)."""
        law: dict[tuple[Program, Program], float] = {}
        for program, weight in zip(self.language, self.weights.tolist(), strict=True):
            for slot in range(len(program)):
                context = program[:slot], program[slot + 1 :]
                law[context] = law.get(context, 0.0) + weight / len(program)
        return law

    def delta_ctx(self, a: int, b: int) -> float:
        """Return the mean of ``‖A_v (A_a - A_b) A_u‖²`` under the context law (eq. 5)."""
        for symbol in (a, b):
            if whole(symbol, "a symbol") > len(self.modules):
                raise ValueError(f"there is no symbol {symbol}: the modules are 1 to {len(self.modules)}")
        return float(self._substitutions[a - 1, b - 1])

    def hardness(self) -> Hardness:
        """Return the labels that govern how well this grammar can be learnt (chapter C)."""
        r, size = len(self.modules), self.modules[0].size
        weighted = np.repeat(np.sqrt(self.weights), size)[:, None] * self.jacobian()
        values = np.linalg.svd(weighted, compute_uv=False)
        injective = len(values) == r * size and values[-1] > values[0] * max(weighted.shape) * EPSILON
        lambda_lin = float(values[-1] ** 2) if injective else 0.0
        gaps = self._squared_gaps(self.operators, operators_of(self.language, abs(self.modules)))
        gamma_comp = math.sqrt(_least_off_diagonal(gaps))
        return Hardness(
            k_eff=len(self.language) - 1,
            delta_ctx=_least_off_diagonal(self._substitutions),
            lambda_lin=lambda_lin,
            gamma_comp=gamma_comp,
            kappa=1 if lambda_lin > 0 and gamma_comp > 0 else None,
            s_anc=len(anchors_of(self.language)),
        )

    def sample(self, tasks: int, examples: int, sigma: float, rng: Seed) -> Sample:
        """Draw raw tasks: a program for each, standard normal inputs, and noise of deviation ``sigma``."""
        shape = whole(tasks, "tasks"), whole(examples, "examples")
        noise = float(at_least(sigma, "sigma", 0))
        generator = np.random.default_rng(rng)
        programs = generator.choice(len(self.language), size=tasks, p=self.weights)
        inputs = generator.standard_normal((*shape, self.modules.shape[2]))
        outputs = generator.normal(0, noise, (*shape, self.modules.shape[1]))
        for rows in chunks(tasks, examples, block=2**18):
            outputs[rows] += inputs[rows] @ self.operators[programs[rows]].mT
        return Sample(programs, inputs, outputs)

    @cached_property
    def _substitutions(self) -> Array:
        total = np.zeros((len(self.modules),) * 2)
        sizes = abs(self.modules)
        for context, weight in self.context_law().items():
            left, right = flanks(*context, self.modules)
            left_size, right_size = flanks(*context, sizes)
            total += weight * self._squared_gaps(left @ self.modules @ right, left_size @ sizes @ right_size)
        return total

    def _squared_gaps(self, products: Array, sizes: Array) -> Array:
        """Squared distances between products of modules, given the same products of their absolute values."""
        rounding = EPSILON * max(map(len, self.language)) * self.modules.shape[2] * sizes
        rows = []
        for product, error in zip(products, rounding, strict=True):
            gaps = abs(products - product)
            real = (gaps > rounding + error).any(axis=(1, 2))
            rows.append(real * (gaps**2).sum(axis=(1, 2)))
        return np.array(rows)


def _least_off_diagonal(table: Array) -> float:
    return float(table[np.triu_indices(len(table), 1)].min(initial=np.inf))


def _as_modules(modules: Any) -> Array:
    if not isinstance(modules, Iterable):
        raise ValueError(f"modules must be a list of matrices, not {modules!r}")
    matrices = [finite_array(module, f"module {a}") for a, module in enumerate(modules, start=1)]
    if not matrices:
        raise ValueError("modules is empty: a grammar needs at least one module")
    for a, matrix in enumerate(matrices, start=1):
        if matrix.ndim != 2 or not matrix.size:
            raise ValueError(f"module {a} has shape {matrix.shape}, but must be a matrix, such as [[0.5]]")
        if matrix.shape != matrices[0].shape:
            raise ValueError(f"module {a} has shape {matrix.shape}, but module 1 has {matrices[0].shape}")
    return np.array(matrices)
