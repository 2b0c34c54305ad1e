"""A mixture of unrelated operators, fitted by EM: the first stage of ``fit``.

Every distance here is a misfit in the tasks' own Gram matrices, so the units of the features do not matter.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ._inputs import Array
from .likelihood import misfits, mix
from .tasks import Tasks


class Clusters(NamedTuple):
    #: The log-likelihood, less a constant.
    value: float
    weights: Array
    operators: Array
    sigma: float
    #: The responsibilities: ``(K, m)``.
    shares: Array


class Mixture:
    """``count`` free operators for some tasks. Fixed ``weights`` may go to the operators in any order."""

    def __init__(
        self, tasks: Tasks, count: int, sigma: float | None, weights: Array | None, diagonal: bool
    ) -> None:
        self.tasks, self.count, self.diagonal = tasks, count, diagonal
        self.sigma, self.weights = sigma, weights
        self._moments = tasks.estimates @ tasks.grams
        self._numbers = tasks.estimates.shape[1] * tasks.counts.sum()
        self._residual = tasks.residuals.sum()

    def pool(self, shares: Array) -> tuple[Array, Array]:
        """Return each cluster's least-squares operator and total Gram matrix."""
        shares = shares + 1e-100  # an empty cluster falls back on all the tasks
        moments, grams = (
            (shares @ array.reshape(len(array), -1)).reshape(-1, *array.shape[1:])
            for array in (self._moments, self.tasks.grams)
        )
        return self._least_squares(moments, grams), grams

    def expect(self, weights: Array, operators: Array, sigma: float, table: Array | None = None) -> Clusters:
        """The E step. ``table`` is the operators' misfits, if they are to hand."""
        table = misfits(operators, self.tasks) if table is None else table
        logs, shares = mix(weights, table / (-2 * sigma**2))
        value = logs.sum() - self._residual / (2 * sigma**2) - self._numbers * np.log(sigma)
        return Clusters(float(value), weights, operators, sigma, shares)

    def step(self, shares: Array) -> Clusters:
        """An M step and then an E step."""
        operators = self.pool(shares)[0]
        table = misfits(operators, self.tasks)
        return self.expect(self._weights(shares.sum(axis=1)), operators, self._sigma(shares, table), table)

    def place(self, operators: Array) -> Clusters:
        """Choose weights and ``sigma`` for some operators, as if each task belonged to the nearest."""
        table = misfits(operators, self.tasks)
        nearest = (table == table.min(axis=0)).astype(float)
        nearest /= nearest.sum(axis=0)
        return self.expect(
            self._weights(nearest.sum(axis=1) + 0.5), operators, self._sigma(nearest, table), table
        )

    def climb(self, clusters: Clusters, rival: float = -np.inf, steps: int = 200) -> Clusters:
        """Run EM until it settles, or until even its present pace could not take it past ``rival``."""
        for left in range(steps, 0, -1):
            before, clusters = clusters.value, self.step(clusters.shares)
            gain = clusters.value - before
            if gain < 1e-4 + 1e-6 * len(self.tasks) or clusters.value + gain * min(left, 50) < rival:
                break
        return clusters

    def seed(self, generator: np.random.Generator) -> Clusters:
        """Greedy k-means++ on the tasks' own regressions."""
        operators = self._own[0][generator.integers(len(self.tasks), size=1)]
        nearest = misfits(operators, self.tasks)[0]
        while len(operators) < self.count:
            operator, nearest = self._recruit(nearest, 2 + int(np.log(self.count)), generator)
            operators = np.concatenate([operators, operator[None]])
        return self.place(operators)

    def improve(self, clusters: Clusters, patience: int, generator: np.random.Generator) -> Clusters:
        """Disturb an optimum and climb again, until ``patience`` tries in a row have found none better."""
        while self.count > 1:
            for _, start in zip(range(patience), self._disturbances(clusters, generator), strict=False):
                trial = self.climb(start, rival=clusters.value)
                if trial.value > clusters.value + 1e-3 + 1e-5 * len(self.tasks):
                    clusters = trial
                    break
            else:
                break
        return clusters

    def _disturbances(self, clusters: Clusters, generator: np.random.Generator) -> Iterator[Clusters]:
        m, table = len(self.tasks), misfits(clusters.operators, self.tasks)
        first, second = np.partition(table, 1, axis=0)[:2]
        # Move an operator to a task that is badly served, the least missed operators first.
        losses = np.bincount(table.argmin(axis=0), second - first, minlength=self.count)
        while True:
            for k in np.argsort(losses):
                operators = clusters.operators.copy()
                operators[k] = self._recruit(np.delete(table, k, axis=0).min(axis=0), 2, generator)[0]
                yield self.place(operators)
                if m > 30 * self.count:
                    continue
                # In a small cluster a task pulls the operator towards itself, so EM will not let it go.
                shares, moved = clusters.shares.copy(), generator.integers(m, size=generator.integers(1, 4))
                ranks = np.minimum(generator.geometric(0.7, len(moved)), self.count - 1)
                homes = np.argsort(table[:, moved], axis=0)[ranks, range(len(moved))]
                shares[:, moved] = np.eye(self.count)[:, homes]
                yield self.step(shares)

    def _recruit(self, nearest: Array, tries: int, generator: np.random.Generator) -> tuple[Array, Array]:
        """Draw tasks by their excess misfit, and return the regression that lowers the total the most."""
        own, floor = self._own
        excess = np.maximum(nearest - floor, 0) + 1e-300
        drawn = own[generator.choice(len(own), size=tries, p=excess / excess.sum())]
        table = np.minimum(misfits(drawn, self.tasks), nearest)
        best = table.sum(axis=1).argmin()
        return drawn[best], table[best]

    @cached_property
    def _own(self) -> tuple[Array, Array | float]:
        """Each task's best operator, and its misfit there."""
        if not self.diagonal:
            return self.tasks.estimates, 0.0
        operators = self._least_squares(self._moments, self.tasks.grams)
        errors = self.tasks.estimates - operators
        return operators, (errors @ self.tasks.grams * errors).sum(axis=(1, 2))

    def _least_squares(self, moments: Array, grams: Array) -> Array:
        if self.diagonal:
            return moments * np.eye(grams.shape[1]) / np.diagonal(grams, axis1=1, axis2=2)[:, None]
        return np.asarray(np.linalg.solve(grams, moments.mT).mT, dtype=float)

    def _weights(self, sizes: Array) -> Array:
        if self.weights is None:
            return np.asarray(sizes / sizes.sum())
        return np.sort(self.weights)[np.argsort(np.argsort(sizes))]

    def _sigma(self, shares: Array, table: Array) -> float:
        return self.sigma or float(np.sqrt((self._residual + np.vdot(shares, table)) / self._numbers))
