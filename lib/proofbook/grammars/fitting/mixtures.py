"""EM for many candidate fits at once. Candidates are the first axis of every array.

Every distance here is a misfit in the tasks' own Gram matrices, so the units of the features do not matter.
"""

from typing import NamedTuple

import numpy as np

from ..._inputs import Array, Indices
from ..likelihood import misfits, mix
from ..programs import operators_of
from ..solving import refine
from ..tasks import Tasks
from .optimum import Target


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
        self.target, self.objective, self.tasks, self.untied = target, target.objective, tasks, untied
        self.count = len(self.objective.language)
        self._moments = tasks.estimates @ tasks.grams
        self._numbers = tasks.estimates.shape[1] * tasks.counts.sum()
        self._residual = tasks.residuals.sum()

    def misfits(self, modules: Array) -> Array:
        operators = modules if self.untied else operators_of(self.objective.language, modules)
        table = misfits(operators.reshape(-1, *operators.shape[2:]), self.tasks)
        return table.reshape(*operators.shape[:2], -1)

    def pool(self, shares: Array) -> tuple[Array, Array]:
        """Return each cluster's least-squares operator and total Gram matrix."""
        rows = shares.reshape(-1, len(self.tasks)) + 1e-100  # an empty cluster falls back on all the tasks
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
        target, roots = self.target, np.linalg.cholesky(grams) / start.sigmas[:, None, None, None]
        modules, _ = refine(
            self.objective.language, start.modules, centres, roots, self.objective.free,
            steps=steps, tolerance=1e-3, mean=target.mean, precision=target.precision,
        )  # fmt: skip
        return target.clip(modules)

    def place(self, modules: Array, shares: Array | None = None) -> Population:
        """Fit weights and ``sigma`` to ``shares``, by default the nearest programs; then an E step."""
        objective, target, table = self.objective, self.target, self.misfits(modules)
        pseudocount = 0.0 if self.untied else target.pseudocount
        spare = pseudocount + (0.5 if shares is None else 1e-100)
        if shares is None:
            nearest = table == table.min(axis=1, keepdims=True)
            shares = nearest / nearest.sum(axis=1, keepdims=True)
        sizes = shares.sum(axis=2) + spare
        weights = sizes / sizes.sum(axis=1, keepdims=True)
        if objective.weights is not None:
            ranked = np.sort(objective.weights)[sizes.argsort().argsort()]
            weights[:] = ranked if self.untied else objective.weights
        sigmas = np.sqrt((self._residual + np.einsum("pki,pki->p", shares, table)) / self._numbers)
        sigmas[:] = objective.sigma or sigmas
        table /= -2 * sigmas[:, None, None] ** 2
        logs, shares = mix(weights, table.swapaxes(0, 1))
        values = logs.sum(axis=1) - self._residual / (2 * sigmas**2) - self._numbers * np.log(sigmas)
        if not self.untied:
            values -= target.precision * ((modules - target.mean) ** 2).sum(axis=(1, 2, 3)) / 2
            values += pseudocount * np.log(weights + 1e-300).sum(axis=1)
        return Population(values, weights, modules, sigmas, shares.swapaxes(0, 1))

    def step(self, population: Population) -> Population:
        """An M step and then an E step."""
        return self.place(self.solve(population.shares, population, steps=5), population.shares)

    def climb(self, population: Population, rival: float = -np.inf, steps: int = 100) -> Population:
        """Run EM in place, until each settles or even its present pace could not take it past ``rival``."""
        active = np.arange(len(population.values))
        for _ in range(steps):
            moved = self.step(population.take(active))
            gains = moved.values - population.values[active]
            for array, new in zip(population, moved, strict=True):
                array[active] = new
            active = active[(gains > 1e-4 + 1e-6 * len(self.tasks)) & (moved.values + 20 * gains > rival)]
            if not len(active):
                break
        return population
