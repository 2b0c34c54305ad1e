"""From operators back to modules: which operator goes to which program, and what library then gives it.

An assignment is a row with a target's index for each program, or -1 where none is chosen yet. It is built a
program at a time. Every function works on a batch of candidates, which is the first axis.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._inputs import Array, Indices, chunks
from .programs import Language, Program, anchors_of, flanks, jacobian_of, operators_of
from .symmetry import search_plan

_GUESSES = 8


def solving_order(language: Language) -> tuple[list[tuple[int, list[int]]], list[int]]:
    """Return the programs in an order that brings in few new symbols at a time, and the anchors apart.

    Each step is a program's index and its slots that hold symbols not met before. With no such slot the
    program tests the library; with one, it can be solved for that module. An anchor can take any operator.
    """
    anchors = anchors_of(language)
    waiting, steps = {k: z for k, z in enumerate(language) if k not in anchors}, []
    known: set[int] = set()
    while waiting:
        new = {k: [slot for slot, a in enumerate(z) if a not in known] for k, z in waiting.items()}
        tests = {k: sum(known.union(z).issuperset(y) for y in waiting.values()) for k, z in waiting.items()}
        k = min(waiting, key=lambda k: (len(new[k]), -tests[k], len(waiting[k])))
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
        unused = (self.assignments[:, :, None] != np.arange(targets)).all(axis=1)
        parents, choices = np.nonzero(unused | (np.arange(targets) == reusable))
        guessing = (len(slots) + (choices == reusable) > 1) & (self.copies[parents] == 0)
        rows, numbers = np.nonzero(guessing[:, None] | (np.arange(_GUESSES) == 0))
        parents = parents[rows]
        assignments, copies = self.assignments[parents], self.copies[parents] + numbers
        assignments[:, k] = choices[rows]
        kept = np.unique(keys(assignments) + copies, return_index=True)[1]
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
    labels, programs = labels - labels.min(), rigid[rigid >= r] - r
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

    modules, damping, costs = modules.copy(), np.full(len(modules), 1e-4), np.empty(len(modules))
    diagonal = np.arange(len(columns))
    for part in chunks(len(modules), len(language) * free[0].size * free.size, block=2**20):
        active = np.arange(len(modules))[part]
        errors, offsets, costs[part] = measure(modules[part], active)
        active = active[costs[part] > tolerance]
        for _ in range(steps):
            if not len(active):
                break
            jacobian = jacobian_of(language, modules[active])[..., columns]
            jacobian = roots[active, :, None].mT @ jacobian.reshape(len(active), *targets.shape[1:], -1)
            jacobian = jacobian.reshape(len(active), -1, len(columns))
            normal, local = jacobian.mT @ jacobian, active - part.start
            slope = jacobian.mT @ errors[local, :, None] + precision * offsets[local, :, None]
            # With a unit diagonal the damping keeps the system regular, however unequal the modules are.
            units = np.sqrt(normal[:, diagonal, diagonal, None] + precision + 1e-200)
            normal /= units * units.mT
            normal[:, diagonal, diagonal] = 1 + damping[active, None]
            trial, move = modules[active], np.linalg.solve(normal, slope / units) / units
            trial.reshape(len(active), -1)[:, columns] -= move[..., 0]
            with np.errstate(over="ignore", invalid="ignore"):
                measured = measure(trial, active)
            gains = costs[active] - measured[2]
            better = gains > 0
            errors[local[better]], offsets[local[better]] = measured[0][better], measured[1][better]
            modules[active[better]], costs[active[better]] = trial[better], measured[2][better]
            damping[active] = np.maximum(damping[active] * np.where(better, 0.1, 20), 1e-12)
            active = active[~(abs(gains) < tolerance) & (damping[active] < 1e6)]
    return modules, costs
