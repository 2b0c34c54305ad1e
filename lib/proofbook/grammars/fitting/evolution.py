"""A search among the optima of a mixture: disturb the best found so far, climb again, and keep the best."""

import numpy as np

from ..._inputs import Array, Indices
from .mixtures import Mixture, Population

#: Optima whose log-likelihoods, with any log prior, differ by less than this are tied.
TIE = 0.01


def seeds(mixture: Mixture, size: int, generator: np.random.Generator) -> Population:
    """Climb from ``size`` k-means++ choices among the tasks' own regressions."""
    chosen, nearest = [], np.ones((size, len(mixture.tasks)))
    for k in range(mixture.count):
        chosen.append(mixture.tasks.estimates[_draw(nearest, generator)] * mixture.objective.free[0])
        table = mixture.misfits(chosen[-1][:, None])[:, 0]
        nearest = np.minimum(nearest, table) if k else table
    return mixture.climb(mixture.place(np.stack(chosen, axis=1)))


def evolve(mixture: Mixture, elite: Population, starts: int, generator: np.random.Generator) -> Population:
    """Return the best distinct optima, best first, once some generations in a row have found none better."""
    objective, m = mixture.objective, len(mixture.tasks)
    cost = mixture.count * objective.free[0].size * (m + (0 if mixture.untied else objective.size**2 // 4))
    brood = max(int(starts * min(15, 60_000 / cost)), min(starts, 1) * mixture.untied) * (mixture.count > 1)
    keep, idle, patience = max(1, min(starts, brood // 3)), 0, min(starts, 2)
    elite = _fittest(elite, keep)
    # Many optima of nearly one height suggest that there are more, so the search then goes on for longer.
    while brood and idle < patience + 6 * sum(elite.values[1:] > elite.values[0] - 5) / keep:
        parents = elite.take((len(elite.values) * generator.random(brood) ** 2).astype(np.intp))
        children = mixture.climb(_disturb(mixture, parents, generator), rival=elite.values[-1])
        idle = 0 if children.values.max() > elite.values[0] + TIE + 1e-5 * m else idle + 1
        elite = _fittest(elite.join(children), keep)
    return elite


def _fittest(population: Population, keep: int) -> Population:
    order = np.argsort(-population.values)
    distinct = np.diff(population.values[order], prepend=np.inf) < -TIE
    return population.take(order[distinct][:keep])


def _disturb(mixture: Mixture, parents: Population, generator: np.random.Generator) -> Population:
    """Make a few changes to the tasks that each program answers for, and solve for the modules again."""
    shares, (size, count, m) = parents.shares.copy(), parents.shares.shape
    errors = (shares * mixture.misfits(parents.modules)).sum(axis=1)
    losses = -np.log(1 + 1e-15 - shares).sum(axis=2)
    changes = generator.geometric(0.5, size)
    moves = ["jump"] + ["transfer"] * (m <= 30 * count) + ["trade"] * (not mixture.untied)
    for turn in range(np.max(changes)):
        chosen = np.where(changes > turn, generator.choice(moves, size), "")
        # A program that would be little missed jumps to a task that is badly served.
        rows = np.flatnonzero(chosen == "jump")
        programs = _draw((1.0 + losses[rows].argsort().argsort()) ** -1.5, generator)
        shares[rows, programs] = 0
        shares[rows, programs, _draw(errors[rows] ** 2, generator)] = 1
        # A task in a small cluster pulls the operator so close that EM never lets it go.
        rows = np.flatnonzero(chosen == "transfer")
        tasks = generator.integers(m, size=len(rows))
        ranks = np.minimum(generator.geometric(0.5, len(rows)), count - 1)
        shares[rows, :, tasks] = (-shares[rows, :, tasks]).argsort().argsort() == ranks[:, None]
        rows = np.flatnonzero(chosen == "trade")[:, None]
        pairs = generator.random((len(rows), count)).argsort()[:, :2]
        shares[rows, pairs] = shares[rows, pairs[:, ::-1]]
    if not mixture.untied:
        # About as many programs as modules keep their clusters. The others are free to follow the modules.
        modules = parents.modules
        heeded = modules.shape[1] + generator.integers(3, size=(size, 1))
        shares[generator.random((size, count)).argsort() >= heeded] *= 1e-4
        guesses = generator.normal(0, np.median(abs(modules[:, mixture.objective.free])), modules.shape)
        fresh = generator.random(modules.shape[:2]) < generator.random((size, 1)) ** 2
        modules[fresh] = (guesses * mixture.objective.free)[fresh]
    return mixture.place(mixture.solve(shares, parents, steps=15))


def _draw(odds: Array, generator: np.random.Generator) -> Indices:
    """Return a column for each row, with these odds."""
    return np.asarray(((odds + 1e-300) / generator.exponential(size=odds.shape)).argmax(axis=1))
