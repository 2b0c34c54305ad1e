"""Libraries that no data can tell apart, although no relabelling relates them (chapter C)."""

import warnings

import numpy as np

from .._inputs import Array, Indices, positive
from .._limits import at_most, in_range, require_moderate, require_room
from .grammar import Grammar, as_grammar
from .programs import Language, flanks, operators_of, require_few_slots
from .solving import Candidates, orbit_keys, refine, solving_order

MOST_PROGRAMS = 500
MOST_CANDIDATES = 50_000
#: The most that a numerical search takes of candidates times ``K r² d⁶``, the cost of one step of each.
MOST_SEARCH_WORK = 5_000_000_000
#: Modules and operators are divided by each other and then squared, so their range is narrower.
_LARGEST_SIZE = 1e30
_TOLERANCE = 1e-9
_TWIN_TOLERANCE = 1e-13
_SEARCH_STEPS = 60
_SEARCH_TOLERANCE = 1e-26


def equivalent_libraries(grammar: Grammar, *, bound: float | None = None) -> list[Grammar]:
    """List the other grammars that have the same law because their programs trade operators.

    Each weight travels with its operator. Relabellings are left out: there is one grammar for each class,
    and none for that of ``grammar``. With ``bound``, only libraries whose operator norms are all within it
    are kept. The list is sorted by largest operator norm, and any entry breaks global separation (eq. 11).

    The list is complete if the modules can be solved for one at a time, each from a program in which it is
    the only unknown and stands between invertible matrices. Otherwise a numerical search finds at most one
    library for each way of trading, and may miss many ways; a warning says so. Operators are matched to nine
    digits. The limits are 500 programs, a search that holds 50,000 candidates, and modules and operators
    between 1e-30 and 1e30 in size.
    """
    limit = np.inf if bound is None else positive(bound, "bound") * (1 + _TOLERANCE)
    _require_searchable(as_grammar(grammar))
    labels = _twin_labels(grammar)
    steps, anchors = solving_order(grammar.language)
    found, complete = _trades(grammar, steps, labels, limit)
    if not complete:
        warnings.warn(
            "the modules cannot be solved for one at a time, so other libraries may share this law too",
            stacklevel=2,
        )
    if not len(found.modules):
        return []
    return _distinct(grammar, found.assignments, found.modules, anchors, labels, limit)


def _require_searchable(grammar: Grammar) -> None:
    count = len(grammar.language)
    at_most(count, MOST_PROGRAMS, "programs to trade operators among")
    require_few_slots(grammar.language)
    require_room("the table of pairs of operators", count, count, grammar.modules[0].size)
    require_moderate(abs(grammar.modules).max(axis=(1, 2)), "each module", _LARGEST_SIZE)
    with in_range("an operator", underflow=True):
        operators = operators_of(grammar.language, grammar.modules)
    require_moderate(abs(operators).max(axis=(1, 2)), "each operator", _LARGEST_SIZE)


def _twin_labels(grammar: Grammar) -> Indices:
    """Label each program by the first with its operator and weight. An unassigned program, -1, stays -1."""
    atoms = np.column_stack([grammar.operators.reshape(len(grammar.language), -1), grammar.weights])
    twins = np.isclose(atoms[:, None], atoms, rtol=_TWIN_TOLERANCE, atol=0).all(axis=2).argmax(axis=1)
    return np.append(twins, -1)


def _trades(
    grammar: Grammar, steps: list[tuple[int, list[int]]], labels: Indices, limit: float
) -> tuple[Candidates, bool]:
    """Return the assignments that some library meets, anchors aside, and whether none can be missing."""
    language = grammar.language
    operators = grammar.operators
    r = len(grammar.modules)
    found = Candidates(np.full((1, len(language)), -1), grammar.modules[None].copy(), np.zeros(1, np.intp))
    generator = np.random.default_rng(0)
    unique = len(set().union(*language)) == r
    done: list[int] = []
    for k, slots in steps:
        program = language[k]
        found = found.extend(k, slots, len(language), lambda rows: orbit_keys(language, r, labels[rows]))
        assignments, modules, _ = found
        if len(modules) > MOST_CANDIDATES:
            raise ValueError(
                f"too many ways to trade operators among {len(language)} programs: "
                f"more than {MOST_CANDIDATES:,} by program {program}"
            )
        require_room("the candidates' operators", len(modules), len(done) + 1, operators[0].size)
        found.solve(program, slots, operators[assignments[:, k]], generator)
        done.append(k)
        part = tuple(language[j] for j in done)
        wanted = operators[assignments[:, done]]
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
    return found, unique


def _search(language: Language, modules: Array, targets: Array) -> Array:
    work = targets.size * modules[0].size ** 2
    at_most(work, MOST_SEARCH_WORK, "terms in the numerical search (candidates * programs * modules² * d⁶)")
    sizes = np.linalg.norm(targets, axis=(2, 3), keepdims=True)
    roots = np.eye(targets.shape[-1]) / np.where(sizes > 0, sizes, 1)
    free = np.ones(modules.shape[1:])
    return refine(language, modules, targets, roots, free, steps=_SEARCH_STEPS, tolerance=_SEARCH_TOLERANCE)[
        0
    ]


def _solved(language: Language, modules: Array, targets: Array) -> Indices:
    errors = np.linalg.norm(operators_of(language, modules) - targets, axis=(2, 3))
    sizes = np.linalg.norm(targets, axis=(2, 3))
    sizes = np.where(sizes > 0, sizes, sizes.max(axis=1, keepdims=True))
    return np.asarray((errors <= _TOLERANCE * sizes).all(axis=1))


def _distinct(
    grammar: Grammar, assignments: Indices, modules: Array, anchors: list[int], labels: Indices, limit: float
) -> list[Grammar]:
    """Hand the operators left over to the anchors, and keep the smallest library of each new class."""
    language = grammar.language
    own = np.arange(len(language))
    for row, library in zip(assignments, modules, strict=True):
        row[anchors] = np.setdiff1d(own, row)
        library[[language[k][0] - 1 for k in anchors]] = grammar.operators[row[anchors]]
    own_key, *keys = orbit_keys(language, len(grammar.modules), labels[np.vstack([own, assignments])])
    norms = np.linalg.norm(modules, 2, axis=(2, 3)).max(axis=1)
    found: dict[int, Grammar] = {}
    for i in np.argsort(norms, kind="stable"):
        if norms[i] <= limit and keys[i] != own_key and keys[i] not in found:
            found[keys[i]] = Grammar(language, grammar.weights[assignments[i]], modules[i])
    return [other._named(grammar._columns) for other in found.values()]
