"""How fast the law moves when a grammar moves along a line (chapter F)."""

import math
from typing import Any

import numpy as np

from .._inputs import Array, finite_array, positive
from .._limits import in_range, require_room
from .columns import columns_of, common_columns
from .grammar import Grammar, as_grammar
from .programs import Program, require_few_slots, require_program_order


@in_range("the Taylor coefficients of the operators", underflow=True)
def local_exponent(
    grammar: Grammar, direction: Any, weight_direction: Any = None, *, tolerance: float = 1e-12
) -> float:
    """Return the ``κ`` for which ``h² ≍ d_q^(2κ)`` as ``t → 0`` along ``(π + t α, Θ + t H)`` (eq. 10).

    ``direction`` is ``H``, shaped like the modules. ``weight_direction`` is ``α``; it sums to 0, and is 0
    unless given. The answer is a whole number, or ``inf`` if the law does not move at all. It holds for every
    design and noise level. The grammar's own order is at least this, and a curved path may need more.

    No slope is fitted. Programs that share an operator form one atom of the mixing measure. The density's
    Taylor series has a term for each moment of each atom's displacement, and these terms are linearly
    independent. So ``κ`` is the lowest power of ``t`` in any atom's change of mass, its first moment or its
    second. The second has no cancellation, so higher moments come later. All are polynomials in ``t``, and
    a coefficient counts as 0 if it is below ``tolerance`` times the size of the terms that made it.

    ``K² d²`` is at most 200 million.
    """
    tolerance = positive(tolerance, "tolerance")
    steps, rates = _as_line(as_grammar(grammar), direction, weight_direction, tolerance)
    weights = grammar.weights
    terms = max(map(len, grammar.language)) + 2
    require_few_slots(grammar.language)
    require_room("the table of pairs of operators", len(weights), max(len(weights), terms), steps[0].size)
    norms = np.linalg.norm(grammar.modules, axis=(1, 2), keepdims=True)
    reach = np.full_like(norms, np.linalg.norm(steps))
    series = np.array([_series(z, grammar.modules, steps, terms) for z in grammar.language])
    floors = tolerance * np.array([_series(z, norms, reach, terms)[:, 0] for z in grammar.language])
    gaps = np.linalg.norm(series[:, None, 0] - series[None, :, 0], axis=2)
    atoms = (gaps <= floors[:, None, 0] + floors[None, :, 0]).argmax(axis=1)
    series[:, 0] = 0  # what is left is each operator's displacement

    orders = [
        2 * _order(series[k], floors[k]) + int(weights[k] == 0) for k in np.flatnonzero(weights + abs(rates))
    ]
    for atom in np.unique(atoms):
        own = atoms == atom
        if abs(rates[own].sum()) > tolerance * abs(rates).sum():
            return 1
        moment = np.tensordot(weights[own], series[own], 1)
        moment[1:] += np.tensordot(rates[own], series[own, :-1], 1)
        floor = weights[own] @ floors[own]
        floor[2:] += abs(rates[own]) @ floors[own, 1:-1]
        orders.append(_order(moment, floor))
    return min(orders)


def _as_line(
    grammar: Grammar, direction: Any, weight_direction: Any, tolerance: float
) -> tuple[Array, Array]:
    """Return the rates at which the modules and the weights move."""
    steps = finite_array(direction, "direction", grammar.modules.shape)
    common_columns({"the grammar": grammar._columns, "direction": columns_of(direction, "direction")})
    weights = grammar.weights
    rates = finite_array(0 * weights if weight_direction is None else weight_direction, "weight_direction")
    if rates.shape != weights.shape or abs(rates.sum()) > tolerance * abs(rates).sum():
        raise ValueError(f"weight_direction must be {len(weights)} numbers that sum to 0, not {rates}")
    require_program_order(weight_direction, grammar.language, "weight_direction")
    if (leaving := (weights == 0) & (rates < 0)).any():
        program = grammar.language[leaving.argmax()]
        raise ValueError(f"weight_direction makes the weight of {program} negative")
    if not (steps.any() or rates.any()):
        raise ValueError("the direction is zero, so there is no line to move along")
    return steps, rates


def _series(program: Program, modules: Array, steps: Array, terms: int) -> Array:
    """The coefficients of ``1, t, t², ...`` in the operator at ``modules + t * steps``, each flattened."""
    series = np.zeros((terms, *modules.shape[1:]))
    series[:2] = modules[program[0] - 1], steps[program[0] - 1]
    for symbol in program[1:]:
        raised = steps[symbol - 1] @ series[:-1]
        series = modules[symbol - 1] @ series
        series[1:] += raised
    return series.reshape(terms, -1)


def _order(series: Array, floors: Array) -> float:
    powers = np.flatnonzero(np.linalg.norm(series, axis=1) > floors)
    return int(powers[0]) if len(powers) else math.inf
