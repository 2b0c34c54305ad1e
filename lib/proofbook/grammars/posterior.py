"""Posteriors on a grid, and by MAP with Laplace's approximation (Part I, chapter H)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._inputs import TINY, Array, Seed, finite_array, moderate, positive, real_array, whole
from .._labels import column_labels, common_labels, row_labels
from .._limits import at_most, finite_result, in_range, require_room
from .programs import as_language, as_weights, symbol_count
from .tasks import Tasks, as_tasks

MOST_COORDINATES = 2_000
_NEGLIGIBLE_MASS = 1e-20
#: An edge is one part in this many of an axis, and is reached if it holds more than ``_EDGE_MASS``.
_EDGE_PARTS = 50
_EDGE_MASS = 1e-3
_ONE_NODE_MASS = 0.9
#: A floor that keeps later products clear of subnormal numbers, which are a hundred times slower.
_LEAST_LOGIT = -200.0
#: Derivatives of a product are taken by dividing it by a factor, so this stands in for a factor of 0.
_NEARLY_ZERO = 1e-50
_LEAST_CURVATURE = 1e-9
#: A climb has converged when twice the gain that a step promises is below these, absolute and relative.
_CONVERGED = 1e-8
_CONVERGED_RELATIVE = 1e-13
#: The line search tries these lengths, and takes the first that gains ``_SUFFICIENT`` of what it promises.
_STEP_LENGTHS = 0.35 ** np.arange(20)
_SUFFICIENT = 0.1
_TIED = 1e-6


class GridPosterior:
    """A posterior on a rectangular grid, under a uniform prior and the trapezoidal rule.

    ``axes`` holds one increasing array of nodes per parameter. ``log_likelihood`` has one value per node,
    and may be ``-inf`` where the mass is negligible. ``mass`` has the same shape and sums to 1.
    """

    @in_range("the volumes of the grid's cells")
    def __init__(self, axes: Sequence[ArrayLike], log_likelihood: ArrayLike) -> None:
        self.axes = [finite_array(axis, f"axis {number}").copy() for number, axis in enumerate(axes)]
        values = real_array(log_likelihood, "log_likelihood")
        for number, axis in enumerate(self.axes):
            if axis.ndim != 1 or axis.size < 2 or not (np.diff(axis) > 0).all():
                raise ValueError(f"axis {number} must hold two or more increasing nodes")
        shape = tuple(axis.size for axis in self.axes)
        if values.shape != shape:
            raise ValueError(f"log_likelihood has shape {values.shape}, but the grid has shape {shape}")
        require_room("the grid", *shape)
        self._require_on_grid(log_likelihood, "log_likelihood")
        if not np.isfinite(values.max()):
            raise ValueError(f"the largest log-likelihood must be finite, not {values.max()}")
        widths = [np.convolve(np.diff(axis), [0.5, 0.5]) for axis in self.axes]
        with np.errstate(under="raise"):
            volumes = reduce(np.multiply.outer, widths)
        mass = np.exp(values - values.max()) * volumes
        self.mass: Array = mass / mass.sum()

    def _require_on_grid(self, values: ArrayLike, name: str) -> None:
        """A table that is labelled by the nodes, as a pivot table is, must have them in the axes' order."""
        labelled = [row_labels(values), column_labels(values)][: np.ndim(values)]
        for labels, axis in zip(reversed(labelled), reversed(self.axes), strict=False):
            if labels and any(set(labels) == set(other) for other in self.axes):
                common_labels("nodes", {"the grid": tuple(axis.tolist()), name: labels})

    def quantile(self, values: ArrayLike, level: float = 0.9) -> float:
        """Return the least ``r`` with ``P(values <= r) >= level``; ``values`` broadcasts against the grid."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie strictly between 0 and 1, not {level}")
        self._require_on_grid(values, "values")
        held = self.mass > _NEGLIGIBLE_MASS
        kept = np.broadcast_to(values, self.mass.shape)[held]
        return float(np.quantile(kept, level, weights=self.mass[held], method="inverted_cdf"))

    def marginal(self, axis: int = 0) -> Array:
        """Return the mass of each node of one axis."""
        return np.asarray(np.moveaxis(self.mass, axis, 0).reshape(self.axes[axis].size, -1).sum(axis=1))

    def at_edge(self, axis: int = 0) -> tuple[bool, bool]:
        """Say whether the lowest and the highest 2% of an axis each hold more than 0.1% of the mass."""
        mass = self.marginal(axis)
        strip = max(1, mass.size // _EDGE_PARTS)
        return bool(mass[:strip].sum() > _EDGE_MASS), bool(mass[-strip:].sum() > _EDGE_MASS)

    def on_one_node(self, axis: int = 0) -> bool:
        """Say whether one node of an axis holds more than 90% of the mass, so that the grid is too coarse."""
        return bool(self.marginal(axis).max() > _ONE_NODE_MASS)


def normalise(logits: Array) -> tuple[Array, Array]:
    """Turn ``(..., K, m)`` joint log-densities into label probabilities, in place, and their log-sums.

    Unlike ``likelihood.mix`` it gives up the accuracy of tiny probabilities, for speed.
    """
    top = logits.max(axis=-2, keepdims=True)
    logits -= top
    np.exp(np.maximum(logits, _LEAST_LOGIT, out=logits), out=logits)
    total = logits.sum(axis=-2, keepdims=True)
    logits /= total
    return logits, (np.log(total) + top)[..., 0, :]


class DiagonalPosterior:
    """The posterior of a grammar with diagonal modules, given reduced tasks (H.4.1).

    Each diagonal entry has the prior ``N(0.5, 1)`` truncated to ``[-bound, bound]``. The weights are fixed
    at ``weights``, or are Dirichlet(1) if that is ``None``. The paper states no prior.

    A point holds the ``r * d`` diagonal entries, module by module, and then, if the weights are free,
    ``log(pi_z / pi_last)`` for all programs but the last. Methods take ``(batch, size)`` points,
    so that all starts climb at once. ``Objective`` is the general likelihood in the same coordinates.
    A point has at most 2,000 coordinates, and a batch's working arrays at most 200 million numbers.
    """

    PRIOR_MEAN = 0.5

    def __init__(
        self,
        language: Sequence[Sequence[int]],
        tasks: Tasks,
        sigma: float,
        weights: ArrayLike | None = None,
        bound: float = 1.5,
    ) -> None:
        self.language = as_language(language)
        self.sigma = moderate(sigma, "sigma")
        self.bound = positive(bound, "bound")
        self.weights = None if weights is None else as_weights(weights, self.language)
        if self.weights is not None and not self.weights.all():
            raise ValueError(f"fixed weights must all be positive, not {self.weights}")
        symbols = range(1, symbol_count(self.language) + 1)
        self.statistics = diagonal_statistics(tasks, self.sigma)
        self.d = len(self.statistics) // 2
        self.m = len(tasks)
        self.entries = len(symbols) * self.d
        self.size = self.entries + (len(self.language) - 1 if weights is None else 0)
        at_most(self.size, MOST_COORDINATES, "coordinates in a point")
        require_room("the table of programs and symbols", len(self.language), len(symbols))
        self.counts = np.array(
            [np.bincount(z, minlength=symbols.stop)[1:] for z in self.language], dtype=float
        )

    def pack(self, weights: ArrayLike, diagonals: ArrayLike) -> Array:
        """Return the points with ``(batch, K)`` weights and ``(batch, r, d)`` diagonals."""
        flat = np.array(diagonals, dtype=float).reshape(-1, self.entries)
        if self.weights is not None:
            return flat
        logs = np.broadcast_to(np.log(weights), (len(flat), len(self.language)))
        return np.hstack([flat, logs[:, :-1] - logs[:, -1:]])

    def unpack(self, points: Array) -> tuple[Array, Array]:
        """Return the ``(batch, K)`` weights and ``(batch, r, d)`` diagonals of the points."""
        diagonals = points[:, : self.entries].reshape(len(points), -1, self.d)
        if self.weights is not None:
            return np.tile(self.weights, (len(points), 1)), diagonals
        logits = np.zeros((len(points), len(self.language), 1))
        logits[:, :-1, 0] = points[:, self.entries :]
        return normalise(logits)[0][..., 0], diagonals

    def operators(self, diagonals: Array) -> Array:
        """Compose ``(..., r, d)`` module diagonals into ``(..., K, d)`` program diagonals."""
        return _monomials(self.counts, diagonals)

    def modules(self, operators: Array) -> Array:
        """Invert :meth:`operators`, for a language in which any operators come from exactly one library."""
        return _monomials(self._inverse_counts, operators)

    @cached_property
    def _inverse_counts(self) -> Array:
        programs, symbols = self.counts.shape
        if programs != symbols or round(abs(np.linalg.det(self.counts))) != 1:
            raise ValueError(f"the operators of {self.language} and its modules do not determine each other")
        return np.asarray(np.rint(np.linalg.inv(self.counts)))

    def log_prior(self, diagonals: Array) -> Array:
        """Return the Gaussian log-prior of each diagonal position, ``(..., d)``, ignoring the bound."""
        return np.asarray(-0.5 * ((diagonals - self.PRIOR_MEAN) ** 2).sum(axis=-2))

    @in_range("the log-posterior")
    def log_density(self, points: Array) -> Array:
        """Return the log-posterior of each point up to a constant, for points within the bound."""
        return self._evaluate(points)[0]

    def _evaluate(self, points: Array) -> tuple[Array, Array, Array, Array, Array]:
        require_room("the table of points, programs and tasks", len(points), len(self.language), self.m)
        weights, diagonals = self.unpack(points)
        operators = self.operators(diagonals)
        shares, totals = normalise(joint_log_densities(weights, operators, self.statistics))
        value = totals.sum(axis=1) + self.log_prior(diagonals).sum(axis=1)
        if self.weights is None:
            value += np.log(weights).sum(axis=1)  # the Jacobian of the logits
        return value, weights, diagonals, operators, shares

    @in_range("the log-posterior's derivatives")
    def derivatives(self, points: Array) -> tuple[Array, Array, Array]:
        """Return the log-posterior, its gradient and its Hessian at each point, all in closed form."""
        width = max(len(self.language) * (self.d + 1), self.size)
        require_room("the scores and Hessians of these points", len(points), width, max(width, self.m))
        value, weights, diagonals, operators, shares = self._evaluate(
            np.where(points == 0, _NEARLY_ZERO, points)
        )
        slope, inner = self._mixture_sums(operators, shares)
        gradient, hessian = self._chain_rule(diagonals, operators, slope, inner)
        entries = self.entries
        gradient[:, :entries] -= points[:, :entries] - self.PRIOR_MEAN
        if self.weights is None:
            programs = len(self.language)
            free = weights[:, :-1]
            gradient[:, entries:] += 1 - (self.m + programs) * free
            spread = free[:, :, None] * (np.eye(programs - 1) - free[:, None, :])
            hessian[:, entries:, entries:] -= (self.m + programs) * spread
        return value, gradient, hessian

    def _mixture_sums(self, operators: Array, shares: Array) -> tuple[Array, Array]:
        """The gradient and Hessian in the ``d`` entries and the logit of each program.

        A task's Hessian is the mean of its components' Hessians plus the covariance of their scores.
        """
        d = self.d
        batch, programs, m = shares.shape
        precision = self.statistics[:d]
        moment = self.statistics[d:-1]
        scores = np.ones((batch, programs, d + 1, m))
        scores[:, :, :d] = moment - operators[..., None] * precision
        weighted = scores * shares[:, :, None]
        slope = weighted.sum(axis=3)
        blocks = weighted @ scores.swapaxes(2, 3)
        blocks[:, :, range(d), range(d)] -= shares @ precision.T
        flat = weighted.reshape(batch, -1, m)
        inner = -(flat @ flat.swapaxes(1, 2))
        np.einsum("bzkzl->bzkl", inner.reshape(batch, programs, d + 1, programs, d + 1))[...] += blocks
        return slope, inner

    def _chain_rule(
        self, diagonals: Array, operators: Array, slope: Array, inner: Array
    ) -> tuple[Array, Array]:
        """Carry those from the operators to the modules, and add the curvature of the modules' prior."""
        entries = self.entries
        batch, programs, d = operators.shape
        rates = self.counts[None, :, :, None] / diagonals[:, None]
        jacobian: Array = np.zeros((batch, programs, d + 1, self.size))
        for k in range(d):
            jacobian[:, :, k, k:entries:d] = operators[:, :, k, None] * rates[..., k]
        jacobian[:, :, d, entries:] = np.eye(programs, self.size - entries)
        jacobian = jacobian.reshape(batch, -1, self.size)
        gradient = (slope.reshape(batch, 1, -1) @ jacobian)[:, 0]
        hessian = jacobian.swapaxes(1, 2) @ inner @ jacobian
        pairs = self.counts[:, :, None] * (self.counts[:, None, :] - np.eye(entries // d))
        bend = np.einsum("bzk,zac->back", slope[:, :, :d] * operators, pairs)
        bend /= diagonals[:, :, None] * diagonals[:, None]
        for k in range(d):
            hessian[:, k:entries:d, k:entries:d] += bend[..., k] - np.eye(entries // d)
        return gradient, hessian


def _monomials(powers: Array, factors: Array) -> Array:
    """Return the products of ``(..., r, d)`` factors raised to each row of whole-number ``powers``."""
    signs = 1 - 2 * ((np.abs(powers) @ (factors < 0).astype(float)).astype(int) & 1)
    return np.asarray(signs * np.exp(powers @ np.log(np.maximum(np.abs(factors), TINY))))


@in_range("the tasks' statistics, in units of sigma,")
def diagonal_statistics(tasks: Tasks, sigma: float) -> Array:
    """Return the ``(2d + 1, m)`` rows ``diag(S) / sigma**2``, ``diag(W S) / sigma**2`` and 1."""
    m, outputs, features = as_tasks(tasks).estimates.shape
    if outputs != features:
        raise ValueError(
            f"diagonal modules are square, but tasks have {outputs} outputs and {features} features"
        )
    tasks._columns.require_one_order()
    precision = np.einsum("ikk->ki", tasks.grams) / sigma**2
    moment = np.einsum("ikl,ilk->ki", tasks.estimates, tasks.grams) / sigma**2
    return finite_result(np.ascontiguousarray(np.vstack([precision, moment, np.ones(m)])), "the statistics")


def joint_log_densities(weights: Array, operators: Array, statistics: Array) -> Array:
    """Return ``log pi_z`` plus each task's log-density, ``(..., K, m)``, up to a constant of the task."""
    coefficients = np.concatenate([-0.5 * operators**2, operators, np.log(weights)[..., None]], axis=-1)
    return np.asarray(coefficients.reshape(-1, len(statistics)) @ statistics).reshape(*weights.shape, -1)


@dataclass(frozen=True, eq=False)
class Laplace:
    """The best mode found, and minus the Hessian there. Nothing is added to make it positive definite."""

    mode: Array
    log_density: float
    precision: Array
    positive_definite: bool
    at_bound: bool
    converged: bool

    def draw(self, size: int, rng: Seed = 0) -> Array:
        """Return ``size`` points from the Gaussian approximation, which is not truncated to the bound."""
        if not self.positive_definite:
            raise ValueError("the Hessian at the mode is not positive definite, so there is no approximation")
        require_room("the draws", whole(size, "size"), len(self.mode))
        values, vectors = np.linalg.eigh(self.precision)
        noise = np.random.default_rng(rng).standard_normal((size, len(values)))
        # The symmetric root does not depend on the signs that LAPACK gives the eigenvectors.
        return np.asarray(self.mode + noise @ ((vectors / np.sqrt(values)) @ vectors.T))


def laplace(posterior: DiagonalPosterior, starts: ArrayLike, max_steps: int = 200) -> Laplace:
    """Climb from all ``(restarts, size)`` starts at once, and return Laplace's approximation at the best end.

    The climb is a projected Newton method with a line search. It takes the absolute value of each curvature
    to choose a direction; the Hessian that is returned is the exact one.
    """
    points = finite_array(starts, "starts", ("restarts", posterior.size))
    whole(len(points), "the number of starts")
    limit = np.where(np.arange(posterior.size) < posterior.entries, posterior.bound, np.inf)
    points = points.clip(-limit, limit)
    converged = np.zeros(len(points), dtype=bool)
    active = np.arange(len(points))
    for _ in range(whole(max_steps, "max_steps", 0)):
        here = points[active]
        value, gradient, hessian = posterior.derivatives(here)
        free = (np.abs(here) < limit) | (gradient * here < 0)
        gradient *= free
        step = _newton_steps(gradient, hessian, free)
        done = (gradient * step).sum(axis=1) < _CONVERGED + _CONVERGED_RELATIVE * np.abs(value)
        converged[active[done]] = True
        step /= np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        waiting = np.flatnonzero(~done)
        for length in _STEP_LENGTHS:
            if not waiting.size:
                break
            trial = (here[waiting] + length * step[waiting]).clip(-limit, limit)
            promised = ((trial - here[waiting]) * gradient[waiting]).sum(axis=1)
            better = posterior.log_density(trial) > value[waiting] + _SUFFICIENT * np.maximum(promised, 0)
            points[active[waiting[better]]] = trial[better]
            waiting = waiting[~better]
        done[waiting] = True  # stalled: these stop, and are not marked as converged
        active = active[~done]
        if not active.size:
            break
    # Relabelled modes tie. Taking the first keeps round-off from choosing among them.
    heights = posterior.log_density(points)
    best = int((heights >= heights.max() - _TIED).argmax())
    value, _, hessian = posterior.derivatives(points[best : best + 1])
    return Laplace(
        mode=points[best],
        log_density=float(value[0]),
        precision=-hessian[0],
        positive_definite=bool(np.linalg.eigh(-hessian[0])[0][0] > 0),
        at_bound=bool((np.abs(points[best]) >= limit).any()),
        converged=bool(converged[best]),
    )


def _newton_steps(gradient: Array, hessian: Array, free: NDArray[np.bool_]) -> Array:
    """Newton's steps in the ``free`` coordinates, with every curvature taken as downward."""
    scale = free / np.sqrt(1 + np.abs(np.einsum("bii->bi", hessian)))
    curvatures, axes = np.linalg.eigh(hessian * scale[:, :, None] * scale[:, None, :])
    along = ((gradient * scale)[:, None] @ axes)[:, 0] / np.maximum(np.abs(curvatures), _LEAST_CURVATURE)
    return np.asarray(scale * (axes @ along[..., None])[..., 0])
