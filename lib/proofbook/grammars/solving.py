"""From operators back to modules: which operator goes to which program, and what library then gives it.

An assignment is a row with a target's index for each program, or -1 where none is chosen yet. It is built a
program at a time. Every function works on a batch of candidates, which is the first axis.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._inputs import Array, Indices, chunks
from .._limits import require_room
from .programs import Language, Program, anchors_of, flanks, jacobian_of, operators_of
from .symmetry import search_plan

#: How many first guesses are tried for modules that cannot be solved for.
_GUESSES = 8
#: About how many arrays of the assignments' size are alive while they are hashed.
_KEY_COPIES = 4
_REFINE_BLOCK = 2**20
# Levenberg-Marquardt damping: where it starts, its range, and its factors after a good and a bad step.
_FIRST_DAMPING = 1e-4
_LEAST_DAMPING = 1e-12
_MOST_DAMPING = 1e6
_RELAX = 0.1
_STIFFEN = 20
#: Keeps the unit of an entry on which nothing depends above 0.
_LEAST_CURVATURE = 1e-200


def solving_order(language: Language) -> tuple[list[tuple[int, list[int]]], list[int]]:
    """Return the programs in an order that brings in few new symbols at a time, and the anchors apart.

    Each step is a program's index and its slots that hold symbols not met before. With no such slot the
    program tests the library; with one, it can be solved for that module. An anchor can take any operator.
    """
    anchors = anchors_of(language)
    waiting = {k: z for k, z in enumerate(language) if k not in anchors}
    steps = []
    known: set[int] = set()
    while waiting:
        new = {k: [slot for slot, a in enumerate(z) if a not in known] for k, z in waiting.items()}
        fewest = min(map(len, new.values()))
        reached = {k: frozenset(known.union(z)) for k, z in waiting.items() if len(new[k]) == fewest}
        tests = {symbols: sum(map(symbols.issuperset, waiting.values())) for symbols in set(reached.values())}
        k = min(reached, key=lambda k: (-tests[reached[k]], len(waiting[k])))
        steps.append((k, new[k]))
        known.update(waiting.pop(k))
    return steps, anchors


class Candidates(NamedTuple):
    """Partial assignments, each with a library that meets it and the number of its first guess."""

    assignments: Indices
    modules: Array
    copies: Indices

    def take(self, rows: Indices) -> "Candidates":
        return Candidates(self.assignments[rows], self.modules[rows], self.copies[rows])

    def extend(
        self, k: int, slots: list[int], targets: int, keys: Callable[[Indices], Indices], reusable: int = -1
    ) -> "Candidates":
        """Give program ``k`` each target still unused, and keep one assignment for each key.

        Several new symbols, or one whose program takes the ``reusable`` target, call for copies to guess in.
        """
        unused = np.ones((len(self.assignments), targets + 1), dtype=bool)  # the last column takes the -1s
        np.put_along_axis(unused, self.assignments, False, axis=1)
        parents, choices = np.nonzero(unused[:, :-1] | (np.arange(targets) == reusable))
        guessing = (len(slots) + (choices == reusable) > 1) & (self.copies[parents] == 0)
        rows, numbers = np.nonzero(guessing[:, None] | (np.arange(_GUESSES) == 0))
        parents = parents[rows]
        require_room("the ways to give operators to programs", len(rows), _KEY_COPIES, targets)
        assignments = self.assignments[parents]
        copies = self.copies[parents] + numbers
        assignments[:, k] = choices[rows]
        kept = np.unique(keys(assignments) + copies, return_index=True)[1]
        require_room("the candidate libraries", len(kept), math.prod(self.modules.shape[1:]))
        return Candidates(assignments[kept], self.modules[parents[kept]], copies[kept])

    def solve(self, program: Program, slots: list[int], targets: Array, rng: np.random.Generator) -> None:
        """Guess the program's new modules, except in copy 0, and solve for the last if it occurs once."""
        guessed = self.copies > 0
        for slot in slots[:-1]:  # each guess has about the size that its target calls for
            sizes = np.linalg.norm(targets[guessed], axis=(1, 2), keepdims=True) / np.sqrt(targets.shape[-1])
            noise = rng.standard_normal(targets[guessed].shape) / np.sqrt(targets.shape[-1])
            self.modules[guessed, program[slot] - 1] = sizes ** (1 / len(program)) * noise
        if slots and program.count(symbol := program[slots[-1]]) == 1:
            left, right = flanks(program[: slots[-1]], program[slots[-1] + 1 :], self.modules)
            self.modules[:, symbol - 1] = np.linalg.pinv(left) @ targets @ np.linalg.pinv(right)


def orbit_keys(language: Language, r: int, labels: Indices) -> Indices:
    """Hash rows of labels, one for each program, so that rows that differ by an automorphism agree."""
    cosets, rigid, blocks = search_plan(language, r)
    salts = np.random.default_rng(0).integers(2**62, size=(len(language), np.ptp(labels) + 1))
    labels = labels - labels.min()
    programs = rigid[rigid >= r] - r
    keys = np.full(len(labels), np.iinfo(np.intp).max)
    for element in cosets[:, r:] - r:
        moved = labels[:, element]
        key = salts[programs, moved[:, programs]].sum(axis=1)
        for block in (block[:, 1:] - r for block in blocks if block.shape[1] > 1):
            rows = salts[block[0], moved[:, block]].sum(axis=2)
            key += ((rows ^ (rows >> 31)) ** 2).sum(axis=1)  # blind to the rows' order, not their make-up
        keys = np.minimum(keys, key)
    return keys


def refine(
    language: Language,
    modules: Array,
    targets: Array,
    roots: Array,
    free: Array,
    *,
    steps: int,
    tolerance: float,
    mean: Array | float = 0.0,
    precision: float = 0.0,
) -> tuple[Array, Array]:
    """Lower ``½ Σ ‖(A_z - target_z) root_z‖² + ½ precision ‖Θ - mean‖²`` by Levenberg-Marquardt steps.

    Only the entries marked in ``free`` move. A candidate stops when its cost is, or falls by, less than
    ``tolerance``. Returns the libraries and their costs. SciPy's solvers take one problem at a time.
    """
    columns = np.flatnonzero(free)
    centre = np.broadcast_to(mean, free.shape).ravel()[columns]

    def measure(trial: Array, rows: Indices) -> tuple[Array, Array, Array]:
        errors = ((operators_of(language, trial) - targets[rows]) @ roots[rows]).reshape(len(rows), -1)
        offsets = trial.reshape(len(rows), -1)[:, columns] - centre
        return errors, offsets, ((errors**2).sum(axis=1) + precision * (offsets**2).sum(axis=1)) / 2

    modules = modules.copy()
    damping = np.full(len(modules), _FIRST_DAMPING)
    costs = np.empty(len(modules))
    for part in chunks(len(modules), len(language) * free[0].size * free.size, block=_REFINE_BLOCK):
        active = np.arange(len(modules))[part]
        errors, offsets, costs[part] = measure(modules[part], active)
        active = active[costs[part] > tolerance]
        for _ in range(steps):
            if not len(active):
                break
            jacobian = jacobian_of(language, modules[active])[..., columns]
            jacobian = roots[active, :, None].mT @ jacobian.reshape(len(active), *targets.shape[1:], -1)
            jacobian = jacobian.reshape(len(active), -1, len(columns))
            local = active - part.start
            moves = _damped_moves(jacobian, errors[local], offsets[local], precision, damping[active])
            trial = modules[active]
            trial.reshape(len(active), -1)[:, columns] -= moves
            with np.errstate(over="ignore", invalid="ignore"):
                new_errors, new_offsets, new_costs = measure(trial, active)
            gains = costs[active] - new_costs
            better = gains > 0
            errors[local[better]] = new_errors[better]
            offsets[local[better]] = new_offsets[better]
            modules[active[better]] = trial[better]
            costs[active[better]] = new_costs[better]
            damping[active] = np.maximum(damping[active] * np.where(better, _RELAX, _STIFFEN), _LEAST_DAMPING)
            active = active[~(abs(gains) < tolerance) & (damping[active] < _MOST_DAMPING)]
    return modules, costs


def _damped_moves(jacobian: Array, errors: Array, offsets: Array, precision: float, damping: Array) -> Array:
    """Solve each candidate's damped normal equations."""
    normal = jacobian.mT @ jacobian
    slope = jacobian.mT @ errors[..., None] + precision * offsets[..., None]
    # With a unit diagonal the damping keeps the system regular, however unequal the modules are.
    diagonal = np.arange(normal.shape[-1])
    units = np.sqrt(normal[:, diagonal, diagonal, None] + precision + _LEAST_CURVATURE)
    normal /= units * units.mT
    normal[:, diagonal, diagonal] = 1 + damping[:, None]
    return np.asarray(np.linalg.solve(normal, slope / units) / units)[..., 0]
