"""A search among the optima of a mixture: disturb the best found so far, climb again, and keep the best."""

import numpy as np
from numpy.typing import NDArray

from ..._inputs import TINY, Array, Indices
from .mixtures import Mixture, Population

#: Optima whose log-likelihoods, with any log prior, differ by less than this are tied.
TIE = 0.01
#: A generation is an improvement only if it gains ``TIE``, and this much for each task.
_GAIN_PER_TASK = 1e-5
#: A generation has this many children for each start, or as many as the budget of multiplications allows.
_BROOD_PER_START = 15
_BROOD_BUDGET = 60_000
#: The search ends after this many idle generations, and up to ``_MORE_PATIENCE`` more if the elite are
#: crowded within ``_CROWDED`` of the best.
_PATIENCE = 2
_MORE_PATIENCE = 6
_CROWDED = 5
#: Single tasks are moved only if there are at most this many a program.
_SMALL_CLUSTER = 30
#: The odds that a program jumps fall as this power of its rank, from the least missed on.
_JUMP_POWER = -1.5
#: What is left of the shares of a program that is freed from its cluster.
_FREED = 1e-4
_SOLVE_STEPS = 15


def seeds(mixture: Mixture, size: int, generator: np.random.Generator) -> Population:
    """Climb from ``size`` k-means++ choices among the tasks' own regressions."""
    chosen = []
    nearest = np.ones((size, len(mixture.tasks)))
    for k in range(mixture.count):
        chosen.append(mixture.tasks.estimates[_draw(nearest, generator)] * mixture.objective.free[0])
        table = mixture.misfits(chosen[-1][:, None])[:, 0]
        nearest = np.minimum(nearest, table) if k else table
    return mixture.climb(mixture.place(np.stack(chosen, axis=1)))


def evolve(mixture: Mixture, elite: Population, starts: int, generator: np.random.Generator) -> Population:
    """Return the best distinct optima, best first, once some generations in a row have found none better."""
    brood = _brood_size(mixture, starts)
    keep = max(1, min(starts, brood // 3))
    elite = _fittest(elite, keep)
    idle = 0
    while brood and idle < _patience(elite, starts, keep):
        ranks = len(elite.values) * generator.random(brood) ** 2  # the square favours the best
        parents = elite.take(ranks.astype(np.intp))
        children = mixture.climb(_disturb(mixture, parents, generator), rival=elite.values[-1])
        improved = children.values.max() > elite.values[0] + TIE + _GAIN_PER_TASK * len(mixture.tasks)
        idle = 0 if improved else idle + 1
        elite = _fittest(elite.join(children), keep)
    return elite


def _brood_size(mixture: Mixture, starts: int) -> int:
    if mixture.count == 1 or not starts:
        return 0
    objective = mixture.objective
    solving = 0 if mixture.untied else objective.size**2 // 4
    cost = mixture.count * objective.free[0].size * (len(mixture.tasks) + solving)
    affordable = int(starts * min(_BROOD_PER_START, _BROOD_BUDGET / cost))
    return max(affordable, 1) if mixture.untied else affordable


def _patience(elite: Population, starts: int, keep: int) -> float:
    """Many optima of nearly one height suggest that there are more, so the search then goes on for longer."""
    crowd = int(sum(elite.values[1:] > elite.values[0] - _CROWDED))
    return min(starts, _PATIENCE) + _MORE_PATIENCE * crowd / keep


def _fittest(population: Population, keep: int) -> Population:
    order = np.argsort(-population.values)
    distinct = np.diff(population.values[order], prepend=np.inf) < -TIE
    if not distinct.any():
        raise FloatingPointError("every candidate overflowed")
    return population.take(order[distinct][:keep])


def _disturb(mixture: Mixture, parents: Population, generator: np.random.Generator) -> Population:
    """Make a few changes to the tasks that each program answers for, and solve for the modules again."""
    shares = parents.shares.copy()
    size, count, m = shares.shape
    errors = (shares * mixture.misfits(parents.modules)).sum(axis=1)
    losses = -np.log(1 + 1e-15 - shares).sum(axis=2)  # what the likelihood would lose without each program
    changes = generator.geometric(0.5, size)
    moves = ["jump"]
    if m <= _SMALL_CLUSTER * count:
        moves.append("transfer")
    if not mixture.untied:
        moves.append("trade")
    for turn in range(np.max(changes)):
        chosen = np.where(changes > turn, generator.choice(moves, size), "")
        _jump(shares, np.flatnonzero(chosen == "jump"), losses, errors, generator)
        _transfer(shares, np.flatnonzero(chosen == "transfer"), generator)
        _trade(shares, np.flatnonzero(chosen == "trade"), generator)
    if not mixture.untied:
        _loosen(shares, parents.modules, mixture.objective.free, generator)
    return mixture.place(mixture.solve(shares, parents, steps=_SOLVE_STEPS))


def _jump(shares: Array, rows: Indices, losses: Array, errors: Array, generator: np.random.Generator) -> None:
    """A program that would be little missed jumps to a task that is badly served."""
    programs = _draw((1.0 + losses[rows].argsort().argsort()) ** _JUMP_POWER, generator)
    shares[rows, programs] = 0
    shares[rows, programs, _draw(errors[rows] ** 2, generator)] = 1


def _transfer(shares: Array, rows: Indices, generator: np.random.Generator) -> None:
    """A task goes to a runner-up. In a small cluster it pulls the operator so close that EM never lets go."""
    _, count, m = shares.shape
    tasks = generator.integers(m, size=len(rows))
    ranks = np.minimum(generator.geometric(0.5, len(rows)), count - 1)
    shares[rows, :, tasks] = (-shares[rows, :, tasks]).argsort().argsort() == ranks[:, None]


def _trade(shares: Array, rows: Indices, generator: np.random.Generator) -> None:
    """Two programs trade their clusters."""
    pairs = generator.random((len(rows), shares.shape[1])).argsort()[:, :2]
    shares[rows[:, None], pairs] = shares[rows[:, None], pairs[:, ::-1]]


def _loosen(shares: Array, modules: Array, free: NDArray[np.bool_], generator: np.random.Generator) -> None:
    """About as many programs as modules keep their clusters, and some modules start afresh."""
    size, count, _ = shares.shape
    heeded = modules.shape[1] + generator.integers(3, size=(size, 1))
    shares[generator.random((size, count)).argsort() >= heeded] *= _FREED
    guesses = generator.normal(0, np.median(abs(modules[:, free])), modules.shape)
    fresh = generator.random(modules.shape[:2]) < generator.random((size, 1)) ** 2
    modules[fresh] = (guesses * free)[fresh]


def _draw(odds: Array, generator: np.random.Generator) -> Indices:
    """Return a column for each row, with these odds."""
    return np.asarray(((odds + TINY) / generator.exponential(size=odds.shape)).argmax(axis=1))
