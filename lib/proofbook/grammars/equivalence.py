"""Libraries that no data can tell apart, although no relabelling relates them (chapter C)."""

import warnings

import numpy as np

from .._inputs import Array, Indices, positive
from .grammar import Grammar
from .programs import Language, flanks, operators_of
from .solving import Candidates, orbit_keys, refine, solving_order

_TOLERANCE = 1e-9
_MOST_CANDIDATES = 50_000


def equivalent_libraries(grammar: Grammar, *, bound: float | None = None) -> list[Grammar]:
    """List the other grammars that have the same law because their programs trade operators.

    Each weight travels with its operator. Relabellings are left out: there is one grammar for each class,
    and none for that of ``grammar``. With ``bound``, only libraries whose operator norms are all within it
    are kept. The list is sorted by largest operator norm, and any entry breaks global separation (eq. 11).

    The list is complete if the modules can be solved for one at a time, each from a program in which it is
    the only unknown and stands between invertible matrices. Otherwise a numerical search finds at most one
    library for each way of trading, and may miss many ways; a warning says so. Operators are matched to nine
    digits. A search that would hold more than 50,000 candidates is refused with a ``ValueError``.
    """
    limit = np.inf if bound is None else positive(bound, "bound") * (1 + _TOLERANCE)
    language, operators, r = grammar.language, grammar.operators, len(grammar.modules)
    atoms = np.column_stack([operators.reshape(len(language), -1), grammar.weights])
    twins = np.isclose(atoms[:, None], atoms, rtol=1e-13, atol=0).all(axis=2).argmax(axis=1)
    labels = np.append(twins, -1)  # so that an unassigned program, -1, keeps that label
    steps, anchors = solving_order(language)
    found = Candidates(np.full((1, len(language)), -1), grammar.modules[None].copy(), np.zeros(1, np.intp))
    generator, unique, done = np.random.default_rng(0), len(set().union(*language)) == r, []

    for k, slots in steps:
        program = language[k]
        found = found.extend(k, slots, len(language), lambda rows: orbit_keys(language, r, labels[rows]))
        assignments, modules, _ = found
        if len(modules) > _MOST_CANDIDATES:
            raise ValueError(
                f"too many ways to trade operators among {len(language)} programs: "
                f"more than {_MOST_CANDIDATES:,} by program {program}"
            )
        found.solve(program, slots, operators[assignments[:, k]], generator)
        done.append(k)
        part, wanted = tuple(language[j] for j in done), operators[assignments[:, done]]
        unique &= len(slots) <= 1
        if not unique:
            modules[:] = _search(part, modules, wanted)
        solved = _solved(part, modules, wanted)
        if unique and slots:
            sides = flanks(program[: slots[0]], program[slots[0] + 1 :], modules[solved])
            unique = all((np.linalg.matrix_rank(side) == side.shape[-1]).all() for side in sides)
        if unique and slots:
            solved &= np.linalg.norm(modules[:, program[slots[0]] - 1], 2, axis=(1, 2)) <= limit
        found = found.take(solved)
        if not solved.any():
            break

    if not unique:
        warnings.warn(
            "the modules cannot be solved for one at a time, so other libraries may share this law too",
            stacklevel=2,
        )
    return _distinct(grammar, *found[:2], anchors, labels, limit) if len(found.modules) else []


def _search(language: Language, modules: Array, targets: Array) -> Array:
    sizes = np.linalg.norm(targets, axis=(2, 3), keepdims=True)
    roots = np.eye(targets.shape[-1]) / np.where(sizes > 0, sizes, 1)
    return refine(language, modules, targets, roots, np.ones(modules.shape[1:]), steps=60, tolerance=1e-26)[0]


def _solved(language: Language, modules: Array, targets: Array) -> Indices:
    errors = np.linalg.norm(operators_of(language, modules) - targets, axis=(2, 3))
    sizes = np.linalg.norm(targets, axis=(2, 3))
    sizes = np.where(sizes > 0, sizes, sizes.max(axis=1, keepdims=True))
    return np.asarray((errors <= _TOLERANCE * sizes).all(axis=1))


def _distinct(
    grammar: Grammar, assignments: Indices, modules: Array, anchors: list[int], labels: Indices, limit: float
) -> list[Grammar]:
    """Hand the operators left over to the anchors, and keep the smallest library of each new class."""
    language, own = grammar.language, np.arange(len(grammar.language))
    for row, library in zip(assignments, modules, strict=True):
        row[anchors] = np.setdiff1d(own, row)
        library[[language[k][0] - 1 for k in anchors]] = grammar.operators[row[anchors]]
    own_key, *keys = orbit_keys(language, len(grammar.modules), labels[np.vstack([own, assignments])])
    norms = np.linalg.norm(modules, 2, axis=(2, 3)).max(axis=1)
    found: dict[int, Grammar] = {}
    for i in np.argsort(norms, kind="stable"):
        if norms[i] <= limit and keys[i] != own_key and keys[i] not in found:
            found[keys[i]] = Grammar(language, grammar.weights[assignments[i]], modules[i])
    return list(found.values())
