"""The likelihood of reduced tasks (chapter B)."""

from typing import Any

import numpy as np

from .._inputs import EPSILON, Array, chunks, finite_array, moderate
from .._limits import finite_result, in_range, require_room
from .columns import columns_of, common_columns
from .grammar import Grammar, as_grammar
from .tasks import Tasks, as_tasks

#: Enough tasks at a time to keep a product efficient, however many operators there are.
LEAST_ROWS = 64
_CACHE_BLOCK = 2**16
#: The most rounding error that a log density may carry if it is to be weighed against another.
_MOST_BLUR = 1e-3
#: A program whose log density is this far below the best has a share below rounding.
_NEGLIGIBLE = 40


@in_range("the log densities")
def component_log_densities(operators: Any, tasks: Tasks, sigma: float) -> Array:
    """Return the log density of each task's ``Ŵ`` under each operator (eq. 28): ``(m, K)``.

    ``operators`` has shape ``(K, outputs, features)``. Here and in the other likelihoods, ``sigma`` lies
    between 1e-100 and 1e100, and ``m K`` is at most 200 million.
    """
    means = finite_array(operators, "operators", ("K", *as_tasks(tasks).estimates.shape[1:]))
    common_columns({"the tasks": tasks._columns, "operators": columns_of(operators, "operators")})
    sigma = moderate(sigma, "sigma")
    require_room("the table of tasks and programs", len(tasks), len(means))
    logs = reduced_constants(tasks, sigma) - misfits(means, tasks) / (2 * sigma**2)
    return finite_result(logs.T, "the log densities")


def _log_densities(grammar: Grammar, tasks: Tasks, sigma: float) -> Array:
    """Those of a grammar's own operators, with programs first: ``(K, m)``."""
    common_columns({"the grammar": as_grammar(grammar)._columns, "the tasks": as_tasks(tasks)._columns})
    return component_log_densities(grammar.operators, tasks, sigma).T


def log_likelihood(grammar: Grammar, tasks: Tasks, sigma: float) -> Array:
    """Return ``log q(Ŵ | X)`` for each task (eq. 26): ``(m,)``."""
    logs = _log_densities(grammar, tasks, sigma)
    return mix(grammar.weights, logs)[0]


@in_range("the log-likelihood")
def full_log_likelihood(grammar: Grammar, tasks: Tasks, sigma: float) -> Array:
    """Return the log density of each task's outputs given its inputs (eq. 24): ``(m,)``.

    It exceeds ``log_likelihood`` by ``log g`` (eq. 25), which depends on ``sigma`` but not on the grammar.
    """
    return log_likelihood(grammar, tasks, sigma) + residual_log_densities(tasks, float(sigma))


def responsibilities(grammar: Grammar, tasks: Tasks, sigma: float) -> Array:
    """Return the probability of each program given each task (chapter E): ``(m, K)``.

    Tiny entries keep their relative accuracy, so sum the other programs' rather than subtract from 1.
    """
    logs = _log_densities(grammar, tasks, sigma)
    return resolved_shares(grammar.weights, logs).T


def resolved_shares(weights: Array, log_densities: Array) -> Array:
    """Return the shares of ``mix``, unless rounding alone would decide between two programs."""
    totals, shares = mix(weights, log_densities)
    blur = 4 * EPSILON * abs(totals)
    for task in np.flatnonzero(blur > _MOST_BLUR):
        if (log_densities[weights > 0, task] >= totals[task] - blur[task] - _NEGLIGIBLE).sum() > 1:
            raise ValueError(
                "a task lies so many sigmas from every program that rounding hides which is nearest: "
                "check the units of the data and of sigma"
            )
    return shares


def whitened_errors(operators: Array, tasks: Tasks, rows: slice) -> Array:
    """Return ``(Ŵ - A) L``, where ``G = L L'``, for some tasks: ``(K, outputs, features, tasks)``."""
    roots, targets = (array[..., rows] for array in tasks._whitened)
    fitted = operators.reshape(-1, len(roots)) @ roots.reshape(len(roots), -1)
    errors = fitted.reshape(len(operators), *targets.shape)
    return np.subtract(targets, errors, out=errors)


def misfits(operators: Array, tasks: Tasks) -> Array:
    """Return ``tr((Ŵ - A) G (Ŵ - A)')``: ``(K, m)``. Expanding the square would cancel when noise is low."""
    table = np.empty((len(operators), len(tasks)))
    for rows in chunks(len(tasks), operators.size, block=_CACHE_BLOCK, least=LEAST_ROWS):
        errors = whitened_errors(operators, tasks, rows)
        np.einsum("kabi,kabi->ki", errors, errors, out=table[:, rows])
    return table


def mix(weights: Array, log_densities: Array) -> tuple[Array, Array]:
    """Return a mixture's log density, and each component's share of it. Components are the first axis."""
    with np.errstate(divide="ignore"):
        shares = (log_densities.T + np.log(weights)).T
    top = shares.max(axis=0)
    shares -= top
    np.exp(shares, out=shares)
    total = shares.sum(axis=0)
    shares /= total
    return top + np.log(total), shares


def reduced_constants(tasks: Tasks, sigma: float) -> Array:
    """Return the logarithm of the factor before the sum in eq. 26."""
    _, p, q = tasks.estimates.shape
    return np.asarray(p / 2 * (tasks._log_determinants - q * np.log(2 * np.pi * sigma**2)))


def residual_log_densities(tasks: Tasks, sigma: float) -> Array:
    """Return ``log g`` (eq. 25)."""
    _, p, q = tasks.estimates.shape
    volume = (tasks.counts - q) * np.log(2 * np.pi * sigma**2) + tasks._log_determinants
    return np.asarray(-p / 2 * volume - tasks.residuals / (2 * sigma**2))
