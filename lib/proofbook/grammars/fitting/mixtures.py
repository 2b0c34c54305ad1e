"""EM for many candidate fits at once. Candidates are the first axis of every array.

Every distance here is a misfit in the tasks' own Gram matrices, so the units of the features do not matter.
"""

from typing import NamedTuple

import numpy as np

from ..._inputs import TINY, Array, Indices
from ..likelihood import misfits, mix
from ..programs import operators_of
from ..solving import refine
from ..tasks import Tasks
from .optimum import Target

#: Each task's share in every cluster, so that an empty one falls back on all the tasks.
_TRACE = 1e-100
#: The tasks credited to every program at a hard start, so that none begins with no weight.
_HEAD_START = 0.5
_SOLVE_TOLERANCE = 1e-3
_STEPS_IN_M_STEP = 5
#: EM has settled when a step gains less than the first of these, plus the second for each task.
_SETTLED = 1e-4
_SETTLED_PER_TASK = 1e-6
#: A candidate is dropped if this many steps at its present pace would leave it behind its rival.
_HORIZON = 20


class Population(NamedTuple):
    #: The log-likelihoods with any log prior, less a constant.
    values: Array
    weights: Array
    modules: Array
    sigmas: Array
    #: The responsibilities: ``(candidates, K, m)``.
    shares: Array

    def take(self, rows: Indices | int) -> "Population":
        return Population(*(array[rows] for array in self))

    def join(self, other: "Population") -> "Population":
        return Population(*map(np.concatenate, zip(self, other, strict=True)))


class Mixture:
    """A target's model for some tasks.

    If ``untied``, it is plain clustering: each program has a module of its own, with no prior or bound, and
    fixed weights may go to the programs in any order.
    """

    def __init__(self, target: Target, tasks: Tasks, untied: bool) -> None:
        self.target = target
        self.objective = target.objective
        self.tasks = tasks
        self.untied = untied
        self.count = len(self.objective.language)
        self._moments = tasks.estimates @ tasks.grams
        self._numbers = tasks.estimates.shape[1] * tasks.counts.sum(dtype=float)
        self._residual = tasks.residuals.sum()

    def misfits(self, modules: Array) -> Array:
        operators = modules if self.untied else operators_of(self.objective.language, modules)
        table = misfits(operators.reshape(-1, *operators.shape[2:]), self.tasks)
        return table.reshape(*operators.shape[:2], -1)

    def pool(self, shares: Array) -> tuple[Array, Array]:
        """Return each cluster's least-squares operator and total Gram matrix."""
        rows = shares.reshape(-1, len(self.tasks)) + _TRACE
        moments, grams = (
            (rows @ array.reshape(len(array), -1)).reshape(*shares.shape[:-1], *array.shape[1:])
            for array in (self._moments, self.tasks.grams)
        )
        if self.objective.diagonal:
            return moments * np.eye(grams.shape[-1]) / np.linalg.diagonal(grams)[..., None], grams
        return np.asarray(np.linalg.solve(grams, moments.mT).mT, dtype=float), grams

    def solve(self, shares: Array, start: Population, steps: int) -> Array:
        """Return the modules that best fit these clusters, or those ``steps`` towards them from ``start``."""
        centres, grams = self.pool(shares)
        if self.untied:
            return centres
        modules, _ = refine(
            self.objective.language,
            start.modules,
            centres,
            np.linalg.cholesky(grams) / start.sigmas[:, None, None, None],
            self.objective.free,
            steps=steps,
            tolerance=_SOLVE_TOLERANCE,
            mean=self.target.mean,
            precision=self.target.precision,
        )
        return self.target.clip(modules)

    def place(self, modules: Array, shares: Array | None = None) -> Population:
        """Fit weights and ``sigma`` to ``shares``, by default the nearest programs; then an E step."""
        target = self.target
        table = self.misfits(modules)
        pseudocount = 0.0 if self.untied else target.pseudocount
        spare = pseudocount + (_HEAD_START if shares is None else _TRACE)
        if shares is None:
            nearest = table == table.min(axis=1, keepdims=True)
            shares = nearest / nearest.sum(axis=1, keepdims=True)
        weights = self._weights(shares.sum(axis=2) + spare)
        sigmas = np.sqrt((self._residual + np.einsum("pki,pki->p", shares, table)) / self._numbers)
        sigmas[:] = self.objective.sigma or sigmas
        table /= -2 * sigmas[:, None, None] ** 2
        logs, shares = mix(weights, table.swapaxes(0, 1))
        values = logs.sum(axis=1) - self._residual / (2 * sigmas**2) - self._numbers * np.log(sigmas)
        if not self.untied:
            values -= target.precision * ((modules - target.mean) ** 2).sum(axis=(1, 2, 3)) / 2
            values += pseudocount * np.log(weights + TINY).sum(axis=1)
        return Population(values, weights, modules, sigmas, shares.swapaxes(0, 1))

    def _weights(self, sizes: Array) -> Array:
        """Return the weights that suit clusters of these sizes."""
        fixed = self.objective.weights
        if fixed is None:
            return np.asarray(sizes / sizes.sum(axis=1, keepdims=True))
        if self.untied:
            return np.sort(fixed)[sizes.argsort().argsort()]
        return np.tile(fixed, (len(sizes), 1))

    def step(self, population: Population) -> Population:
        """An M step and then an E step."""
        return self.place(
            self.solve(population.shares, population, steps=_STEPS_IN_M_STEP), population.shares
        )

    def climb(self, population: Population, rival: float = -np.inf, steps: int = 100) -> Population:
        """Run EM in place, until each settles or even its present pace could not take it past ``rival``."""
        active = np.arange(len(population.values))
        for _ in range(steps):
            moved = self.step(population.take(active))
            gains = moved.values - population.values[active]
            for array, new in zip(population, moved, strict=True):
                array[active] = new
            moving = gains > _SETTLED + _SETTLED_PER_TASK * len(self.tasks)
            hopeful = moved.values + _HORIZON * gains > rival
            active = active[moving & hopeful]
            if not len(active):
                break
        return population
