"""The benchmark written plainly: full grids, one start at a time, one draw at a time.

The tests hold the library against it, and ``bench_protocol.py`` times it. It uses the general likelihood, is
vectorised over tasks, and has analytic gradients, so nothing here is slow on purpose.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize

from proofbook.grammars import (
    Grammar,
    component_log_densities,
    duplicated_hellinger2,
    log_likelihood,
    reduce_tasks,
)
from proofbook.grammars.benchmark import Settings, posterior_of, starts
from proofbook.grammars.benchmark.fits import BANK_SIZE
from proofbook.grammars.fitting.objective import Objective

BOUND = 1.5


def raw_tasks(grammar, m, n, sigma, rng):
    sample = grammar.sample(m, n, sigma, rng)
    return reduce_tasks(sample.inputs, sample.outputs), sample.programs


def masses(logs):
    """The trapezoidal rule on an even grid."""
    mass = np.exp(logs - logs.max())
    for axis in range(mass.ndim):
        np.moveaxis(mass, axis, 0)[[0, -1]] /= 2
    return mass / mass.sum()


def radius(errors, mass=None):
    return np.quantile(errors, 0.9, weights=mass, method="inverted_cdf")


def observability(tasks, programs, rho, sigma):
    rhos, pis = np.linspace(0, 0.9, 241), np.linspace(0.001, 0.999, 161)[:, None]
    logs, errors = np.empty((2, 241, 161))
    for row, value in enumerate(rhos):
        operators = np.diag([1, value]) @ np.array([[[0, 0], [1, 0]], [[0, 0], [2, 0]]])
        densities = component_log_densities(operators, tasks, sigma)
        first, second = np.log(pis) + densities[:, 0], np.log(1 - pis) + densities[:, 1]
        total = np.logaddexp(first, second)
        logs[row] = total.sum(axis=1)
        errors[row] = np.exp(np.where(programs == 0, second, first) - total).mean(axis=1)
    mass, distance = masses(logs), abs(rhos - rho)[:, None] + 2 * abs(pis.T - 0.5)
    return {"r_str": radius(distance, mass), "latent_error": (mass * errors).sum()}


def singular(tasks, sigma):
    nodes = np.linspace(0, 0.2, 1601)
    up, down = (component_log_densities(1 + t[:, None, None], tasks, sigma) for t in (nodes, -nodes))
    t = radius(nodes, masses(np.logaddexp(up, down).sum(axis=0)))
    hellinger2 = duplicated_hellinger2(t * np.sqrt(tasks.grams.ravel()) / sigma).mean()
    return {"r_pred": np.sqrt(hellinger2), "r_str": 2 * t}


class Posterior:
    """The general likelihood, restricted to diagonal modules, times the book's prior."""

    def __init__(self, cell, tasks, sigma):
        self.cell, self.truth, self.sigma = cell, cell.grammar(), sigma
        weights = None if cell.family == "regular" else self.truth.weights
        self.objective = Objective(self.truth.language, tasks, sigma=sigma, weights=weights, diagonal=True)
        self.moments = (tasks.estimates @ tasks.grams).diagonal(0, 1, 2)

    def prior(self, x):
        entries, logits = self.objective.module_slice, self.objective.logit_slice
        value, gradient, hessian = -((x[entries] - 0.5) ** 2).sum() / 2, 0.5 - x, -np.eye(len(x))
        if self.objective.weights is None:
            weights = self.objective.unpack(x)[0]
            value += np.log(weights).sum()
            gradient[logits] = 1 - len(weights) * weights[:-1]
            hessian[logits, logits] = len(weights) * (np.outer(weights, weights) - np.diag(weights))[:-1, :-1]
        return value, gradient, hessian

    def loss(self, x):
        """Return minus the log-posterior and its gradient, without paying for a Hessian."""
        (weights, modules, _), tasks = self.objective.unpack(x), self.objective.tasks
        diagonals, programs = modules.diagonal(0, 1, 2), [np.array(z) - 1 for z in self.truth.language]
        operators = np.array([diagonals[z].prod(axis=0) for z in programs])
        logs = np.log(weights) + component_log_densities(operators[..., None] * np.eye(2), tasks, self.sigma)
        top = logs.max(axis=1, keepdims=True)
        joint = np.exp(logs - top)
        shares = joint / joint.sum(axis=1, keepdims=True)
        pulls = (
            shares.T @ self.moments - operators * (shares.T @ tasks.grams.diagonal(0, 1, 2))
        ) / self.sigma**2
        in_modules = np.zeros_like(diagonals)
        for z, pull in zip(programs, pulls * operators, strict=True):
            in_modules[z] += pull / diagonals[z]  # no program repeats a symbol
        in_logits = (shares - weights).sum(axis=0)[: len(x) - diagonals.size]
        value, gradient, _ = self.prior(x)
        return -value - top.sum() - np.log(joint.sum(axis=1)).sum(), -gradient - np.append(
            in_modules, in_logits
        )

    def laplace(self, points):
        """Return the best mode that L-BFGS finds, and minus the Hessian there."""
        entries = self.objective.module_slice.stop
        bounds = [(-BOUND, BOUND)] * entries + [(-30, 30)] * (self.objective.size - entries)
        ends = [minimize(self.loss, x, jac=True, method="L-BFGS-B", bounds=bounds) for x in points]
        mode = min(ends, key=lambda end: end.fun).x
        return mode, -self.objective.derivatives(mode)[2] - self.prior(mode)[2]

    def grammar(self, x):
        return Grammar(self.truth.language, *self.objective.unpack(x)[:2])

    def error(self, x):
        weights, modules, _ = self.objective.unpack(x)
        if self.cell.family == "regular":
            gaps = np.linalg.norm(modules - self.truth.modules, axis=(1, 2))
            return gaps.sum() + abs(weights - self.truth.weights).sum()
        s = self.cell.level
        costs = np.linalg.norm(modules[:s, None] - self.truth.modules[:s], axis=(2, 3))
        return costs[linear_sum_assignment(costs)].sum()

    def hellinger2(self, points, bank):
        true = log_likelihood(self.truth, bank, self.sigma)
        logs = (log_likelihood(self.grammar(x), bank, self.sigma) - true for x in points)
        return np.array([(np.expm1(log / 2) ** 2).mean() / 2 for log in logs])


def fitted(cell, tasks, sigma, rng):
    posterior, batched = Posterior(cell, tasks, sigma), posterior_of(cell, tasks, sigma)
    truth, (restarts, draws), metrics = posterior.truth, cell.budget(), {}
    centre = posterior.objective.pack(truth.weights, truth.modules)
    start = {
        "truth": lambda: centre + sigma / 3 * rng.standard_normal(len(centre)),
        "clustered": lambda: starts.clustered(batched, 1, rng)[0],
    }
    for kind in ["clustered"] if cell.family == "regular" else Settings().starts:
        mode, precision = posterior.laplace([start[kind]() for _ in range(restarts)])
        if np.linalg.eigvalsh(precision)[0] <= 0:
            continue
        points = rng.multivariate_normal(mode, np.linalg.inv(precision), draws)
        name = "r_str" if cell.family == "regular" else f"r_anc_{kind}"
        metrics[name] = radius([posterior.error(x) for x in points])
        if cell.family == "regular":
            bank, _ = raw_tasks(truth, BANK_SIZE, cell.n, sigma, rng)
            metrics["r_pred"] = np.sqrt(radius(posterior.hellinger2(points, bank)))
    return metrics


def replicate(cell, rng, sigma=0.15):
    """Return the metrics of one replication, from raw examples."""
    tasks, programs = raw_tasks(cell.grammar(), cell.m, cell.n, sigma, rng)
    if cell.suite == "observability":
        return observability(tasks, programs, cell.level, sigma)
    return singular(tasks, sigma) if cell.suite == "singular" else fitted(cell, tasks, sigma, rng)
