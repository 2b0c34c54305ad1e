"""The labels that say how hard a grammar is to learn (chapter C)."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from .._inputs import EPSILON, Array
from .._limits import at_most, in_range, out_of_range
from .programs import (
    Language,
    anchors_of,
    context_law_of,
    flanks,
    jacobian_of,
    operators_of,
    require_few_slots,
)

MOST_PROGRAMS = 5_000
MOST_JACOBIAN_ENTRIES = 25_000_000
MOST_COMPARISONS = 1_000_000_000
_LEAST_NORMAL = float(np.finfo(float).tiny)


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


def require_labellable(language: Language, shape: tuple[int, ...]) -> None:
    """Refuse a language, on modules of shape ``(r, outputs, features)``, whose labels cost too much."""
    r, p, q = shape
    at_most(len(language), MOST_PROGRAMS, "programs for the hardness labels")
    require_few_slots(language)
    entries = len(language) * r * (p * q) ** 2
    at_most(entries, MOST_JACOBIAN_ENTRIES, "entries in the Jacobian (programs * modules * d⁴)")
    contexts = len(context_law_of(language, np.ones(len(language))))
    comparisons = (contexts * r**2 + len(language) ** 2) * p * q
    at_most(comparisons, MOST_COMPARISONS, "entries to compare between pairs of modules and of programs")


@contextmanager
def _underflows(what: str) -> Iterator[list[str]]:
    """Refuse an overflow within, and list the underflows, which do no harm unless a label comes out as 0."""
    seen: list[str] = []
    with in_range(what), np.errstate(under="call", call=lambda kind, _: seen.append(kind)):
        yield seen


def hardness_of(language: Language, weights: Array, modules: Array, *, fitted: bool = False) -> Hardness:
    """A label that underflows is an error, unless the modules are ``fitted``: a prior may shrink one to 0."""
    require_labellable(language, modules.shape)
    with _underflows("the hardness labels") as underflows:
        delta_ctx = _least_off_diagonal(_substitutions(language, weights, modules))
        lambda_lin = _least_squared_stretch(language, weights, modules)
        sizes = operators_of(language, abs(modules))
        squared_gap = _least_off_diagonal(_squared_gaps(language, operators_of(language, modules), sizes))
    if underflows and not fitted and min(delta_ctx, lambda_lin, squared_gap) < _LEAST_NORMAL:
        raise out_of_range("the hardness labels")
    return Hardness(
        k_eff=len(language) - 1,
        delta_ctx=delta_ctx,
        lambda_lin=lambda_lin,
        gamma_comp=math.sqrt(squared_gap),
        kappa=1 if lambda_lin > 0 and squared_gap > 0 else None,
        s_anc=len(anchors_of(language)),
    )


def substitution_of(language: Language, weights: Array, modules: Array, a: int, b: int) -> float:
    """Return eq. 5 for one pair of symbols."""
    with _underflows("delta_ctx") as underflows:
        value = float(_substitutions(language, weights, modules, [a - 1, b - 1])[0, 1])
    if underflows and a != b and value < _LEAST_NORMAL:
        raise out_of_range("delta_ctx")
    return value


def _substitutions(
    language: Language, weights: Array, modules: Array, among: list[int] | slice = slice(None)
) -> Array:
    """Eq. 5 for every pair ``among`` the modules."""
    sizes = abs(modules)
    total = np.zeros((len(modules[among]),) * 2)
    for context, weight in context_law_of(language, weights).items():
        left, right = flanks(*context, modules)
        left_size, right_size = flanks(*context, sizes)
        products = left @ modules[among] @ right
        total += weight * _squared_gaps(language, products, left_size @ sizes[among] @ right_size)
    return total


def _least_squared_stretch(language: Language, weights: Array, modules: Array) -> float:
    """Eq. 49."""
    weighted = np.repeat(np.sqrt(weights), modules[0].size)[:, None] * jacobian_of(language, modules)
    values = np.linalg.svd(weighted, compute_uv=False)
    injective = len(values) == modules.size and values[-1] > values[0] * max(weighted.shape) * EPSILON
    return float(values[-1] ** 2) if injective else 0.0


def _squared_gaps(language: Language, products: Array, sizes: Array) -> Array:
    """Squared distances between products of modules, given the same products of their absolute values."""
    rounding = EPSILON * max(map(len, language)) * products.shape[2] * sizes
    rows = []
    for product, error in zip(products, rounding, strict=True):
        gaps = abs(products - product)
        real = (gaps > rounding + error).any(axis=(1, 2))
        rows.append(real * (gaps**2).sum(axis=(1, 2)))
    return np.array(rows)


def _least_off_diagonal(table: Array) -> float:
    return float(table[np.triu_indices(len(table), 1)].min(initial=np.inf))
