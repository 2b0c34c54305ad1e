"""The nearest maximum of the likelihood, under a prior and a bound: the last stage of ``fit``."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..._inputs import EPSILON, Array, at_least, finite_array, positive
from ..._labels import last_labels, row_labels
from ..._limits import require_moderate
from ..columns import Columns, columns_of, common_columns
from .objective import Objective

#: The search multiplies and squares ratios of sizes, so the data's and the options' range is narrow.
LARGEST_SIZE = 1e30
#: A climb has converged if a Newton step promises less than the first, and stops at the second.
_CONVERGED = 1e-5
_FINISHED = 1e-9
#: A climb is given up if ``_HORIZON`` times the gain of its last ``_MEMORY`` steps would still leave it
#: ``_BEHIND`` its rival.
_HORIZON = 10
_MEMORY = 3
_BEHIND = 1
#: In the Hessian of unit diagonal: the least curvature, and the range and the factors of the damping.
_LEAST_CURVATURE = 1e-14
_LEAST_DAMPING = 1e-12
_MOST_DAMPING = 1e12
_STIFFEN = 5
_RELAX = 10
#: A longer step in a logit can empty a program for good.
_LONGEST_LOG_STEP = 3
#: The barrier's weights in turn, and the fractions of the bound at which a climb starts and counts as inside.
_BARRIERS = (1, 1e-2, 1e-4, 1e-6)
_START_MARGIN = 1e-2
_INSIDE_MARGIN = 1e-4
#: A coordinate whose unit would be smaller than this affects nothing.
_LEAST_UNIT = 1e-100


@dataclass(frozen=True)
class Prior:
    """Independent normal entries for the modules, and a symmetric Dirichlet law for the weights.

    ``fit`` maximises the posterior density of the entries and weights themselves; ``sigma`` has no prior.
    """

    #: The entries' mean: a number, a matrix, or one matrix for each module.
    mean: Any = 0.0
    #: The entries' standard deviation, or ``None`` for a flat prior.
    scale: float | None = None
    #: The Dirichlet parameter, 1 or more. At 1 the prior is flat.
    concentration: float = 1.0

    def __post_init__(self) -> None:
        finite_array(self.mean, "the prior's mean")
        at_least(positive(self.concentration, "the prior's concentration"), "the prior's concentration", 1)
        if self.scale is not None:
            positive(self.scale, "the prior's scale")


class Optimum(NamedTuple):
    value: float
    x: Array
    hessian: Array
    converged: bool
    at_bound: bool = False


class Target:
    """An ``Objective`` and a prior, to be maximised over modules of operator norm at most ``bound``."""

    def __init__(self, objective: Objective, prior: Prior | None, bound: float | None) -> None:
        prior = Prior() if prior is None else prior
        if not isinstance(prior, Prior):
            raise ValueError(f"prior must be a Prior, such as Prior(mean=0.5, scale=1), not {prior!r}")
        self.objective = objective
        self.bound = None if bound is None else positive(bound, "bound")
        require_moderate(self.bound or 0, "bound", LARGEST_SIZE)
        require_moderate(prior.scale or 0, "the prior's scale", LARGEST_SIZE)
        require_moderate(prior.concentration, "the prior's concentration", LARGEST_SIZE)
        self.precision = 0.0 if prior.scale is None else prior.scale**-2.0
        self.pseudocount = prior.concentration - 1 if objective.weights is None else 0.0
        self.mean = _prior_mean(prior, objective)

    def clip(self, modules: Array, margin: float = 0.0) -> Array:
        """Return the nearest matrices within the bound, or within a fraction ``margin`` less."""
        if self.bound is None:
            return modules
        left, values, right = np.linalg.svd(modules, full_matrices=False)
        excess = np.maximum(values - self.bound * (1 - margin), 0)
        return np.asarray(modules - left * excess[..., None, :] @ right * self.objective.free[0])

    def value(self, x: Array, barrier: float = 0.0) -> float:
        with np.errstate(all="ignore"):  # a wild trial step may overflow, and is then turned down
            value = self.objective.value(x) + self._extras(x, barrier)[0]
        return value if np.isfinite(value) else -np.inf

    def maximise(self, x: Array, rival: float = -np.inf) -> Optimum:
        """Climb from ``x``, giving up if the value ``rival`` is out of reach.

        If the climb leaves the bound, it is made again behind a barrier that fades away.
        """
        optimum = self._newton(x, rival=rival)
        if (
            self.bound is None
            or optimum.value < rival - _BEHIND
            or self._largest_norm(optimum.x) <= self.bound
        ):
            return optimum
        weights, modules, sigma = self.objective.unpack(x)
        x = self.objective.pack(weights, self.clip(modules, margin=_START_MARGIN), sigma)
        for barrier in _BARRIERS:
            optimum = self._newton(x, barrier)
            x = optimum.x
        if self._largest_norm(x) < self.bound * (1 - _INSIDE_MARGIN):
            inside = self._newton(x)
            if self._largest_norm(inside.x) <= self.bound:
                return inside
        return optimum._replace(value=self.value(x), at_bound=True)

    def _largest_norm(self, x: Array) -> float:
        return float(np.linalg.norm(self.objective.unpack(x)[1], 2, axis=(1, 2)).max())

    def _newton(self, x: Array, barrier: float = 0.0, rival: float = -np.inf, steps: int = 300) -> Optimum:
        """Damped Newton steps. The Hessian is scaled to unit diagonal, so the data's units do not matter."""
        damping = 0.0
        history = []
        for step in range(steps + 1):
            data = self.objective.derivatives(x)
            extra = self._extras(x, barrier)
            value = data[0] + extra[0]
            hessian = data[2] + extra[2]
            units, curvatures, axes = scaled_spectrum(hessian)
            curvatures = abs(curvatures) + _LEAST_CURVATURE
            slopes = (data[1] + extra[1]) / units @ axes
            promised = slopes**2 @ (1 / curvatures) / 2
            if promised < _FINISHED + 10 * EPSILON * abs(value) or step == steps:
                break
            history.append(value)
            if step >= _MEMORY and value + _HORIZON * (value - history[step - _MEMORY]) < rival - _BEHIND:
                break
            while damping < _MOST_DAMPING:
                trial = x + axes @ (slopes / (curvatures + damping)) / units
                log_step = abs(trial - x)[self.objective.module_slice.stop :].max(initial=0)
                if log_step <= _LONGEST_LOG_STEP and self.value(trial, barrier) > value:
                    break
                damping = max(_STIFFEN * damping, curvatures.min() / 2, _LEAST_DAMPING)
            else:
                break
            x = trial
            damping /= _RELAX
        return Optimum(value, x, hessian, converged=bool(promised < _CONVERGED))

    def _extras(self, x: Array, barrier: float) -> tuple[float, Array, Array]:
        """The log prior, plus ``barrier`` times the log barrier of the bound, with its derivatives."""
        free = self.objective.free
        entries = self.objective.module_slice
        logits = self.objective.logit_slice
        weights, modules, _ = self.objective.unpack(x)
        gradient = np.zeros(len(x))
        hessian = np.zeros((len(x), len(x)))
        offsets = (modules - self.mean)[free]
        value = -self.precision * (offsets @ offsets) / 2
        gradient[entries] = -self.precision * offsets
        hessian[entries, entries] = -self.precision * np.eye(len(offsets))
        if self.pseudocount:
            total = self.pseudocount * len(weights)
            value += self.pseudocount * np.log(weights).sum()
            gradient[logits] = self.pseudocount - total * weights[:-1]
            hessian[logits, logits] = total * (np.outer(weights, weights) - np.diag(weights))[:-1, :-1]
        if barrier and self.bound:
            height, slopes, bends = _log_barrier(modules, self.bound)
            value += barrier * height
            gradient[entries] += barrier * slopes[free]
            hessian[entries, entries] += barrier * bends[free.ravel()][:, free.ravel()]
        return float(value), gradient, hessian


def _prior_mean(prior: Prior, objective: Objective) -> Array:
    mean = finite_array(prior.mean, "the prior's mean")
    shape = objective.free.shape
    try:
        means = np.broadcast_to(mean, shape)
    except ValueError:
        raise ValueError(f"the prior's mean has shape {mean.shape}, but the modules have {shape}") from None
    if mean.ndim == 3:
        columns = columns_of(prior.mean, "the prior's mean")
    else:
        columns = Columns(last_labels(prior.mean), row_labels(prior.mean) if mean.ndim == 2 else None)
    common_columns({"the tasks": objective.tasks._columns, "the prior's mean": columns})
    require_moderate(abs(mean).max(), "the prior's mean", LARGEST_SIZE)
    return np.asarray(means * objective.free)


def _log_barrier(modules: Array, bound: float) -> tuple[float, Array, Array]:
    """``Σ log det(B² I - A'A)``, with its gradient and Hessian in the modules. Outside, it is ``-inf``."""
    _, p, q = modules.shape
    slack = bound**2 * np.eye(q) - modules.mT @ modules
    spectrum, axes = np.linalg.eigh(slack if np.isfinite(slack).all() else np.zeros_like(slack))
    if spectrum.min() <= 0:
        return -np.inf, np.zeros_like(modules), np.zeros((modules.size, modules.size))
    inverse = axes / spectrum[:, None] @ axes.mT  # inv can call a barely positive matrix singular
    pull = modules @ inverse
    bends = np.einsum("rac,rbe->rabce", np.eye(p) + pull @ modules.mT, inverse)
    bends += np.einsum("rae,rcb->rabce", pull, pull)
    return float(np.log(spectrum).sum()), -2 * pull, -2 * block_diag(*bends.reshape(-1, p * q, p * q))


def scaled_spectrum(hessian: Array) -> tuple[Array, Array, Array]:
    """Return the units in which ``-hessian`` has unit diagonal, and its eigenvalues and vectors in them."""
    units = np.sqrt(abs(np.diag(hessian)))
    units[units < _LEAST_UNIT] = 1
    values, vectors = np.linalg.eigh(-hessian / units / units[:, None])
    return units, values, vectors
