"""The likelihood of reduced tasks (chapter B)."""

from typing import Any

import numpy as np

from .._inputs import Array, chunks, finite_array, positive
from .grammar import Grammar
from .tasks import Tasks, as_tasks


def component_log_densities(operators: Any, tasks: Tasks, sigma: float) -> Array:
    """Return the log density of each task's ``Ŵ`` under each operator (eq. 28): ``(m, K)``.

    ``operators`` has shape ``(K, outputs, features)``.
    """
    means = finite_array(operators, "operators", ("K", *as_tasks(tasks).estimates.shape[1:]))
    sigma = positive(sigma, "sigma")
    return (reduced_constants(tasks, sigma) - misfits(means, tasks) / (2 * sigma**2)).T


def log_likelihood(grammar: Grammar, tasks: Tasks, sigma: float) -> Array:
    """Return ``log q(Ŵ | X)`` for each task (eq. 26): ``(m,)``."""
    return mix(grammar.weights, component_log_densities(grammar.operators, tasks, sigma).T)[0]


def full_log_likelihood(grammar: Grammar, tasks: Tasks, sigma: float) -> Array:
    """Return the log density of each task's outputs given its inputs (eq. 24): ``(m,)``.

    It exceeds ``log_likelihood`` by ``log g`` (eq. 25), which depends on ``sigma`` but not on the grammar.
    """
    return log_likelihood(grammar, tasks, sigma) + residual_log_densities(tasks, float(sigma))


def responsibilities(grammar: Grammar, tasks: Tasks, sigma: float) -> Array:
    """Return the probability of each program given each task (chapter E): ``(m, K)``.

    Tiny entries keep their relative accuracy, so sum the other programs' rather than subtract from 1.
    """
    return mix(grammar.weights, component_log_densities(grammar.operators, tasks, sigma).T)[1].T


def whitened_errors(operators: Array, tasks: Tasks, rows: slice) -> Array:
    """Return ``(Ŵ - A) L``, where ``G = L L'``, for some tasks: ``(K, outputs, features, tasks)``."""
    roots, targets = (array[..., rows] for array in tasks._whitened)
    fitted = operators.reshape(-1, len(roots)) @ roots.reshape(len(roots), -1)
    errors = fitted.reshape(len(operators), *targets.shape)
    return np.subtract(targets, errors, out=errors)


def misfits(operators: Array, tasks: Tasks) -> Array:
    """Return ``tr((Ŵ - A) G (Ŵ - A)')``: ``(K, m)``. Expanding the square would cancel when noise is low."""
    table = np.empty((len(operators), len(tasks)))
    for rows in chunks(len(tasks), operators.size, block=2**16, least=64):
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
