"""The log-likelihood of all tasks as a smooth function of free coordinates (chapter B)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ..._inputs import TINY, Array, chunks, moderate, positive
from ..likelihood import LEAST_ROWS, misfits, mix, reduced_constants, residual_log_densities, whitened_errors
from ..programs import (
    as_language,
    as_weights,
    composes,
    curvature_of,
    jacobian_of,
    operators_of,
    require_composable,
    symbol_count,
)
from ..tasks import Tasks, as_tasks

_SCORE_BLOCK = 2**18


class Objective:
    """The total log-likelihood, with its exact gradient and Hessian.

    A point ``x`` has ``size`` coordinates, in three slices:

    - ``module_slice``: the modules' entries by rows, or only their diagonals if ``diagonal``;
    - ``logit_slice``: ``log(π_k / π_K)`` for ``k < K``, unless ``weights`` fixes them;
    - ``sigma_slice``: ``log σ``, unless ``sigma`` fixes it.

    With ``sigma`` fixed the value is the sum of ``log_likelihood`` (eq. 26). With it free, the residuals
    carry information too, and the value is the sum of ``full_log_likelihood`` (eq. 24). There is no prior.
    """

    def __init__(
        self,
        language: Iterable[Iterable[int]],
        tasks: Tasks,
        *,
        sigma: float | None = None,
        weights: Any = None,
        diagonal: bool = False,
    ) -> None:
        self.language = as_language(language)
        self.tasks = as_tasks(tasks)
        self.sigma = None if sigma is None else moderate(sigma, "sigma")
        self.weights = None if weights is None else as_weights(weights, self.language)
        self.diagonal = diagonal
        _, p, q = tasks.estimates.shape
        require_composable(self.language, (p, q))
        if diagonal and p != q:
            raise ValueError(f"diagonal modules must be square, but tasks have {p} outputs and {q} features")
        if diagonal or composes(self.language):
            tasks._columns.require_one_order()
        pattern = np.eye(p, dtype=bool) if diagonal else np.ones((p, q), dtype=bool)
        #: Which entries of the ``(r, outputs, features)`` library are coordinates.
        self.free = np.tile(pattern, (symbol_count(self.language), 1, 1))
        entries = int(self.free.sum())
        logits = len(self.language) - 1 if weights is None else 0
        self.size = entries + logits + (sigma is None)
        self.module_slice = slice(0, entries)
        self.logit_slice = slice(entries, entries + logits)
        self.sigma_slice = slice(entries + logits, self.size)

    def pack(self, weights: Any, modules: Any, sigma: float | None = None) -> Array:
        """Return the point for these parameters. Those that are fixed are ignored."""
        x = np.empty(self.size)
        x[self.module_slice] = np.asarray(modules)[self.free]
        if self.weights is None:
            logs = np.log(np.maximum(weights, TINY))
            x[self.logit_slice] = logs[:-1] - logs[-1]
        if self.sigma is None:
            x[self.sigma_slice] = np.log(positive(sigma, "sigma"))
        return x

    def unpack(self, x: Array) -> tuple[Array, Array, float]:
        """Return the weights, modules and ``sigma`` at a point."""
        modules = np.zeros(self.free.shape)
        modules[self.free] = x[self.module_slice]
        weights = self.weights
        if weights is None:
            logits = np.append(x[self.logit_slice], 0)
            weights = np.exp(logits - logits.max())
            weights /= weights.sum()
        return weights, modules, np.exp(x[-1]) if self.sigma is None else self.sigma

    def value(self, x: Array) -> float:
        """Return the log-likelihood at ``x``."""
        weights, modules, sigma = self.unpack(x)
        table = misfits(operators_of(self.language, modules), self.tasks)
        return float(mix(weights, table / (-2 * sigma**2))[0].sum()) + self._offset(sigma)

    def _offset(self, sigma: float) -> float:
        total = reduced_constants(self.tasks, sigma).sum()
        return float(total + residual_log_densities(self.tasks, sigma).sum() if self.sigma is None else total)

    def derivatives(self, x: Array) -> tuple[float, Array, Array]:
        """Return the log-likelihood, its gradient and its Hessian."""
        weights, modules, sigma = self.unpack(x)
        operators = operators_of(self.language, modules)
        count = len(operators)
        size = operators[0].size
        value, slopes, bends = self._mixture_sums(weights, operators, sigma)

        # The chain rule, from each component's (operator, log weight, log σ) to the coordinates.
        chain = np.zeros((count, size + 2, self.size))
        jacobian = jacobian_of(self.language, modules)[:, self.free.ravel()]
        chain[:, :size, self.module_slice] = jacobian.reshape(count, size, -1)
        if self.weights is None:
            chain[:, size, self.logit_slice] = (np.eye(count) - weights)[:, :-1]
        chain[:, size + 1, self.sigma_slice] = 1
        chain = chain.reshape(-1, self.size)
        residual = self.tasks.residuals.sum() / sigma**2
        gradient = slopes.ravel() @ chain
        gradient[self.sigma_slice] += residual - operators.shape[1] * self.tasks.counts.sum(dtype=float)

        hessian = chain.T @ bends @ chain
        curvature = curvature_of(self.language, modules, slopes[:, :size].reshape(operators.shape))
        hessian[self.module_slice, self.module_slice] += curvature[self.free.ravel()][:, self.free.ravel()]
        if self.weights is None:
            spread = np.diag(weights) - np.outer(weights, weights)
            hessian[self.logit_slice, self.logit_slice] -= len(self.tasks) * spread[:-1, :-1]
        hessian[self.sigma_slice, self.sigma_slice] -= 2 * residual
        return value, gradient, (hessian + hessian.T) / 2

    def _mixture_sums(self, weights: Array, operators: Array, sigma: float) -> tuple[float, Array, Array]:
        """The value and derivatives as if each component had an operator, log weight and log σ of its own.

        The gradient of a log-sum-exp is its terms' mean score, and the Hessian is their mean Hessian plus
        the covariance of their scores, all under the responsibilities.
        """
        count, p, q = operators.shape
        size = p * q
        width = size + 2
        value = self._offset(sigma)
        slopes = np.zeros((count, width))
        grams = np.zeros((count, q * q))
        own = np.zeros((count, width, width))
        cross = np.zeros((count * width, count * width))
        for rows in chunks(len(self.tasks), count * width, block=_SCORE_BLOCK, least=LEAST_ROWS):
            errors = whitened_errors(operators, self.tasks, rows) / sigma**2
            scores = np.ones((count, width, errors.shape[-1]))
            pulls = np.einsum("kabi,cbi->kaci", errors, self.tasks._whitened[0][..., rows])
            scores[:, :size] = pulls.reshape(count, size, -1)
            scores[:, -1] = np.einsum("kabi,kabi->ki", errors, errors) * sigma**2
            logs, shares = mix(weights, scores[:, -1] / -2)
            shared = scores * shares[:, None]
            value += float(logs.sum())
            slopes += shared.sum(axis=2)
            own += shared @ scores.mT
            flat = shared.reshape(count * width, -1)
            cross += flat @ flat.T
            grams += shares @ self.tasks.grams[rows].reshape(-1, q * q)
        for row in range(0, size, q):
            own[:, row : row + q, row : row + q] -= grams.reshape(count, q, q) / sigma**2
        own[:, :size, -1] -= 2 * slopes[:, :size]
        own[:, -1, :size] -= 2 * slopes[:, :size]
        own[:, -1, -1] -= 2 * slopes[:, -1]
        return value, slopes, block_diag(*own) - cross
