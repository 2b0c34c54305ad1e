"""Programs, and the map from a library of modules to the operators that they compose (chapters A and C)."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations, islice
from typing import Any, TypeAlias

import numpy as np

from .._inputs import Array, finite_array, whole
from .._labels import row_labels
from .._limits import at_most

Program: TypeAlias = tuple[int, ...]
Language: TypeAlias = tuple[Program, ...]

MOST_PROGRAMS = 100_000
MOST_SYMBOLS = 100_000
LONGEST_PROGRAM = 1_000
#: The most that the squares of the programs' lengths may sum to, where every slot is visited in turn.
MOST_SLOT_WORK = 2_000_000
_WEIGHT_TOLERANCE = 1e-9


def as_language(language: Iterable[Iterable[int]], r: int | None = None) -> Language:
    """Return ``language`` as a tuple of tuples, once it is seen to hold distinct programs over 1, ..., r."""
    if not isinstance(language, Iterable):
        raise ValueError(f"the language must be a list of programs such as [(1,), (1, 2)], not {language!r}")
    if r is not None:
        whole(r, "r", most=MOST_SYMBOLS)
    programs = tuple(_as_program(program, r) for program in islice(language, MOST_PROGRAMS + 1))
    if len(programs) > MOST_PROGRAMS:
        raise ValueError(f"too many programs in the language: the limit is {MOST_PROGRAMS:,}")
    if not programs:
        raise ValueError("the language is empty: it needs at least one program")
    if () in programs:
        raise ValueError(f"language[{programs.index(())}] is the empty program (); a program needs a symbol")
    program, count = Counter(programs).most_common(1)[0]
    if count > 1:
        raise ValueError(f"program {program} is repeated in the language")
    return programs


def _as_program(program: Iterable[int], r: int | None) -> Program:
    if not isinstance(program, Iterable):
        raise ValueError(f"program {program!r} must be a tuple of symbols, such as ({program!r},)")
    symbols = tuple(
        s.item() if isinstance(s, np.generic) else s for s in islice(program, LONGEST_PROGRAM + 1)
    )
    if len(symbols) > LONGEST_PROGRAM:
        raise ValueError(f"too many symbols in one program: the limit is {LONGEST_PROGRAM:,}")
    for symbol in symbols:
        if isinstance(symbol, bool) or not isinstance(symbol, int) or symbol < 1:
            raise ValueError(f"program {symbols} has symbol {symbol!r}, but symbols are whole numbers from 1")
        if r is not None and symbol > r:
            raise ValueError(f"program {symbols} has symbol {symbol}, but the modules are numbered 1 to {r}")
    return symbols


def symbol_count(language: Language, r: int | None = None) -> int:
    """Return ``r`` if it is given, and otherwise the largest symbol in use."""
    return whole(max(map(max, language)) if r is None else r, "the number of symbols", most=MOST_SYMBOLS)


def composes(language: Language) -> bool:
    """Say whether some program has more than one symbol."""
    return max(map(len, language)) > 1


def require_few_slots(language: Language) -> None:
    work = sum(len(program) ** 2 for program in language)
    at_most(work, MOST_SLOT_WORK, "products to form (the sum of the programs' squared lengths)")


def anchors_of(language: Language) -> list[int]:
    """Return the indices of the programs that are one symbol, which no other program uses (chapter G)."""
    uses = Counter(symbol for program in language for symbol in program)
    return [k for k, program in enumerate(language) if len(program) == 1 and uses[program[0]] == 1]


def as_weights(weights: Any, language: Language) -> Array:
    """Return a copy of ``weights``, once it is seen to be a probability for each program."""
    array = finite_array(weights, "weights").copy()
    if array.shape != (len(language),):
        raise ValueError(f"weights have shape {array.shape}, but the language has {len(language)} programs")
    require_program_order(weights, language, "weights")
    if array.min() < 0:
        raise ValueError(f"weights: program {language[array.argmin()]} has negative weight {array.min()}")
    if abs(array.sum() - 1) > _WEIGHT_TOLERANCE:
        raise ValueError(f"weights must sum to 1, but sum to {array.sum():.12g}")
    return array


def require_program_order(series: Any, language: Language, name: str) -> None:
    """Refuse a Series whose index, of programs or of their numbers, is not in the language's order."""
    labels: Any = row_labels(series) or ()
    if any(isinstance(label, tuple) for label in labels):
        # A MultiIndex pads the shorter programs with NaN, which is not equal to itself.
        ordered = language == tuple(tuple(a for a in np.ravel(label) if a == a) for label in labels)
    else:
        numbers = [label for label in labels if isinstance(label, int)]
        ordered = numbers == sorted(numbers)
    if not ordered:
        raise ValueError(
            f"the index of {name}, which starts {list(labels[:4])}, is not in the order of the language. "
            "Align it, or pass a plain array to go by position"
        )


def require_composable(language: Language, shape: tuple[int, ...]) -> None:
    longest = max(language, key=len)
    if shape[0] != shape[1] and len(longest) > 1:
        raise ValueError(
            f"program {longest} composes modules, which must then be square, not of shape {shape} "
            "(outputs, features)"
        )


def context_law_of(language: Language, weights: Array) -> dict[tuple[Program, Program], float]:
    require_few_slots(language)
    law: dict[tuple[Program, Program], float] = {}
    for program, weight in zip(language, weights.tolist(), strict=True):
        for slot in range(len(program)):
            context = program[:slot], program[slot + 1 :]
            law[context] = law.get(context, 0.0) + weight / len(program)
    return law


def _product(program: Program, modules: Array, size: int) -> Array:
    """``A_z = A_{z_t} ... A_{z_1}``: the first symbol acts first. ``size`` is that of the empty product."""
    product = modules[..., program[0] - 1, :, :] if program else np.eye(size)
    for symbol in program[1:]:
        product = modules[..., symbol - 1, :, :] @ product
    return product


def operators_of(language: Language, modules: Array) -> Array:
    """Return every program's operator, ``(..., K, outputs, features)``."""
    return np.stack([_product(program, modules, 0) for program in language], axis=-3)


def flanks(before: Program, after: Program, modules: Array) -> tuple[Array, Array]:
    """Return ``(A_v, A_u)``, the matrices left and right of the hole in the context ``(u, v)``."""
    return _product(after, modules, modules.shape[-2]), _product(before, modules, modules.shape[-1])


def jacobian_of(language: Language, modules: Array) -> Array:
    """Return the derivative of ``operators_of`` (eq. 48), with operators and modules flattened by rows."""
    *batch, r, p, q = modules.shape
    jacobian = np.zeros((*batch, len(language), p, q, r, p, q))
    for k, program in enumerate(language):
        for slot, symbol in enumerate(program):
            left, right = flanks(program[:slot], program[slot + 1 :], modules)
            term = left[..., :, None, :, None] * right.mT[..., None, :, None, :]
            jacobian[..., k, :, :, symbol - 1, :, :] += term
    return jacobian.reshape(*batch, -1, r * p * q)


def curvature_of(language: Language, modules: Array, slopes: Array) -> Array:
    """Return the Hessian in the modules of ``sum(slopes * operators_of(language, modules))``."""
    half = np.zeros(modules.shape * 2)
    for program, slope in zip(language, slopes, strict=True):
        for i, j in combinations(range(len(program)), 2):
            left, right = flanks(program[:i], program[j + 1 :], modules)
            middle = _product(program[i + 1 : j], modules, len(left))
            outer = left.T @ slope @ right.T
            half[program[j] - 1, :, :, program[i] - 1] += outer[:, None, None, :] * middle[None, :, :, None]
    square = half.reshape(modules.size, modules.size)
    return square + square.T
