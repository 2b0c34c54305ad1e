"""The nearest maximum of the likelihood, under a prior and a bound: the last stage of ``fit``."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..._inputs import EPSILON, Array, at_least, finite_array, positive
from .objective import Objective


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
        self.objective, self.bound = objective, None if bound is None else positive(bound, "bound")
        self.precision = 0.0 if prior.scale is None else prior.scale**-2.0
        self.pseudocount = prior.concentration - 1 if objective.weights is None else 0.0
        try:
            self.mean = np.broadcast_to(np.asarray(prior.mean, float), objective.free.shape) * objective.free
        except ValueError:
            shapes = np.shape(prior.mean), objective.free.shape
            raise ValueError(
                "the prior's mean has shape {}, but the modules have {}".format(*shapes)
            ) from None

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
        if self.bound is None or optimum.value < rival - 1 or self._largest_norm(optimum.x) <= self.bound:
            return optimum
        weights, modules, sigma = self.objective.unpack(x)
        x = self.objective.pack(weights, self.clip(modules, margin=1e-2), sigma)
        for barrier in (1, 1e-2, 1e-4, 1e-6):
            optimum = self._newton(x, barrier)
            x = optimum.x
        if self._largest_norm(x) < self.bound * (1 - 1e-4):
            inside = self._newton(x)
            if self._largest_norm(inside.x) <= self.bound:
                return inside
        return optimum._replace(value=self.value(x), at_bound=True)

    def _largest_norm(self, x: Array) -> float:
        return float(np.linalg.norm(self.objective.unpack(x)[1], 2, axis=(1, 2)).max())

    def _newton(self, x: Array, barrier: float = 0.0, rival: float = -np.inf, steps: int = 300) -> Optimum:
        """Damped Newton steps. The Hessian is scaled to unit diagonal, so the data's units do not matter."""
        damping, history = 0.0, []
        for step in range(steps + 1):
            data, extra = self.objective.derivatives(x), self._extras(x, barrier)
            value, gradient, hessian = data[0] + extra[0], data[1] + extra[1], data[2] + extra[2]
            units, curvatures, axes = scaled_spectrum(hessian)
            slopes, curvatures = gradient / units @ axes, abs(curvatures) + 1e-14
            promised = slopes**2 @ (1 / curvatures) / 2
            if promised < 1e-9 + 10 * EPSILON * abs(value) or step == steps:
                break
            history.append(value)
            if step >= 3 and value + 10 * (value - history[-4]) < rival - 1:
                break
            while damping < 1e12:
                trial = x + axes @ (slopes / (curvatures + damping)) / units
                # A long step in a logit can empty a program for good.
                if abs(trial - x)[self.objective.module_slice.stop :].max(initial=0) <= 3 and (
                    self.value(trial, barrier) > value
                ):
                    break
                damping = max(5 * damping, curvatures.min() / 2, 1e-12)
            else:
                break
            x, damping = trial, damping / 10
        return Optimum(value, x, hessian, converged=bool(promised < 1e-5))

    def _extras(self, x: Array, barrier: float) -> tuple[float, Array, Array]:
        """The log prior, plus ``barrier`` times ``Σ log det(B² I - A'A)``, with its derivatives."""
        objective, free = self.objective, self.objective.free
        entries, logits = objective.module_slice, objective.logit_slice
        weights, modules, _ = objective.unpack(x)
        gradient, hessian = np.zeros(len(x)), np.zeros((len(x), len(x)))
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
            _, p, q = modules.shape
            slack = self.bound**2 * np.eye(q) - modules.mT @ modules
            spectrum, axes = np.linalg.eigh(slack if np.isfinite(slack).all() else np.zeros_like(slack))
            if spectrum.min() <= 0:
                return -np.inf, gradient, hessian
            inverse = axes / spectrum[:, None] @ axes.mT  # inv can call a barely positive matrix singular
            pull = modules @ inverse
            bends = np.einsum("rac,rbe->rabce", np.eye(p) + pull @ modules.mT, inverse)
            bends += np.einsum("rae,rcb->rabce", pull, pull)
            value += barrier * np.log(spectrum).sum()
            gradient[entries] -= 2 * barrier * pull[free]
            bend = block_diag(*bends.reshape(-1, p * q, p * q))
            hessian[entries, entries] -= 2 * barrier * bend[free.ravel()][:, free.ravel()]
        return float(value), gradient, hessian


def scaled_spectrum(hessian: Array) -> tuple[Array, Array, Array]:
    """Return the units in which ``-hessian`` has unit diagonal, and its eigenvalues and vectors in them."""
    units = np.sqrt(abs(np.diag(hessian)))
    units[units < 1e-100] = 1
    values, vectors = np.linalg.eigh(-hessian / units / units[:, None])
    return units, values, vectors
