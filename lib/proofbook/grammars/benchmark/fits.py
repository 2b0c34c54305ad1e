"""Posteriors and metrics of the regular and anchor suites, by Laplace and by the sampler (H.4.1 and H.5)."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..._inputs import Array
from .. import Grammar, Tasks, sample_tasks
from ..posterior import (
    DiagonalPosterior,
    Laplace,
    diagonal_statistics,
    joint_log_densities,
    laplace,
    normalise,
)
from ..sampler import rearrangements, sample
from . import starts
from .suites import Cell, Settings, substream

BANK_SIZE = 2048  # held-out tasks on which Hellinger distances are estimated
CHAINS = 18
COVERAGE = 0.9  # the posterior mass within a radius
DRAWS_AT_ONCE = 8  # so that their densities on the bank stay in the cache
MAX_LOG_RATIO = 200  # keeps exp clear of overflow and of subnormal numbers


def diagonals_of(grammar: Grammar) -> Array:
    """Return the ``(r, d)`` diagonals of a grammar's modules."""
    return np.diagonal(grammar.modules, axis1=1, axis2=2)


def posterior_of(cell: Cell, tasks: Tasks, sigma: float) -> DiagonalPosterior:
    """Return the posterior that the paper fits: weights are free in the regular suite, and otherwise true."""
    if cell.suite not in ("regular", "anchors"):
        raise ValueError(f"{cell.name} has its posterior on a grid, with no diagonal model")
    truth = cell.grammar()
    weights = None if cell.family == "regular" else truth.weights
    return DiagonalPosterior(truth.language, tasks, sigma, weights)


def starting_points(cell: Cell, posterior: DiagonalPosterior, kind: str, rng: np.random.Generator) -> Array:
    """Return the cell's number of starts, of one of the kinds that :class:`Settings` lists."""
    restarts, _ = cell.budget()
    if kind == "truth":
        truth = cell.grammar()
        return starts.near_truth(posterior, posterior.pack(truth.weights, diagonals_of(truth)), restarts, rng)
    return starts.FROM_DATA[kind](posterior, restarts, rng)


def distances(cell: Cell, posterior: DiagonalPosterior, points: Array) -> Array:
    """Return each point's error: ``d_q`` in the regular suite, and otherwise the matched anchors' error."""
    truth = cell.grammar()
    weights, diagonals = posterior.unpack(points)
    if cell.family == "regular":  # a chain of programs has no automorphism but the identity
        gaps = np.linalg.norm(diagonals - diagonals_of(truth), axis=2)
        return np.asarray(gaps.sum(axis=1) + np.abs(weights - truth.weights).sum(axis=1))
    s = int(cell.level)
    gaps = diagonals[:, :s, None] - diagonals_of(truth)[:s]
    costs = np.sqrt(np.einsum("bijk,bijk->bij", gaps, gaps))
    matches = np.array([linear_sum_assignment(cost)[1] for cost in costs])
    return np.asarray(np.take_along_axis(costs, matches[..., None], axis=2).sum(axis=(1, 2)))


def bank_hellinger2(truth: Grammar, weights: Array, operators: Array, bank: Tasks, sigma: float) -> Array:
    """Estimate ``h**2`` from a diagonal truth to ``(batch, K)`` weights with ``(batch, K, d)`` diagonals.

    ``bank`` holds tasks drawn from the truth. The estimate is half the mean of ``(sqrt(ratio) - 1)**2``,
    since ``1 - mean(sqrt(ratio))`` is often negative this close to the truth.
    """
    statistics = diagonal_statistics(bank, sigma)
    true_operators = np.diagonal(truth.operators, axis1=1, axis2=2)
    # The last row multiplies log pi. Appending the true log-density turns each product into a log-ratio.
    true_logs = normalise(joint_log_densities(truth.weights, true_operators, statistics))[1]
    statistics = np.vstack([statistics, true_logs])
    extra = np.stack([np.log(weights), -np.ones_like(weights)], axis=-1)
    coefficients = np.concatenate([-(operators**2) / 2, operators, extra], axis=2)
    estimates = []
    for chunk in np.array_split(coefficients, 1 + len(weights) // DRAWS_AT_ONCE):
        logs = chunk @ statistics
        ratios = np.exp(logs.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO, out=logs), out=logs).sum(axis=1)
        estimates.append(((np.sqrt(ratios) - 1) ** 2).mean(axis=1) / 2)
    return np.asarray(np.concatenate(estimates).clip(max=1))


def radius(errors: Array) -> float:
    """Return the least ``r`` that covers 90% of the errors."""
    return float(np.quantile(errors, COVERAGE, method="inverted_cdf"))


def _warnings(fit: Laplace, suffix: str = "") -> dict[str, float]:
    flags = {
        "indefinite": not fit.positive_definite,
        "at_bound": fit.at_bound,
        "unconverged": not fit.converged,
    }
    return {name + suffix: flag for name, flag in flags.items()}


def regular_metrics(
    cell: Cell, tasks: Tasks, settings: Settings, seed: int, replication: int
) -> dict[str, float]:
    """Return ``R_pred``, ``R_str`` and the fit's warnings, from starts that do not use the truth."""
    posterior = posterior_of(cell, tasks, settings.sigma)
    rng = substream(seed, replication, "clustered")
    fit = laplace(posterior, starting_points(cell, posterior, "clustered", rng))
    if not fit.positive_definite:
        return {"r_pred": np.nan, "r_str": np.nan, **_warnings(fit)}
    truth = cell.grammar()
    points = _draws(cell, fit, rng)
    bank, _ = sample_tasks(truth, BANK_SIZE, cell.n, settings.sigma, substream(seed, replication, "bank"))
    weights, diagonals = posterior.unpack(points)
    hellinger2 = bank_hellinger2(truth, weights, posterior.operators(diagonals), bank, settings.sigma)
    errors = distances(cell, posterior, points)
    return {"r_pred": radius(hellinger2) ** 0.5, "r_str": radius(errors), **_warnings(fit)}


def anchor_metrics(
    cell: Cell, tasks: Tasks, settings: Settings, seed: int, replication: int
) -> dict[str, float]:
    """Return ``R_anc``, the mode's log-posterior and the fit's warnings, for each kind of start."""
    posterior = posterior_of(cell, tasks, settings.sigma)
    metrics = {}
    for kind in settings.starts:
        rng = substream(seed, replication, kind)
        fit = laplace(posterior, starting_points(cell, posterior, kind, rng))
        metrics[f"r_anc_{kind}"] = _laplace_radius(cell, posterior, fit, rng)
        metrics |= {f"log_posterior_{kind}": fit.log_density, **_warnings(fit, f"_{kind}")}
    return metrics


def _draws(cell: Cell, fit: Laplace, rng: np.random.Generator) -> Array:
    _, draws = cell.budget()
    return fit.draw(draws, rng)


def _laplace_radius(
    cell: Cell, posterior: DiagonalPosterior, fit: Laplace, rng: np.random.Generator
) -> float:
    if not fit.positive_definite:
        return np.nan
    return radius(distances(cell, posterior, _draws(cell, fit, rng)))


def sampler_metrics(
    cell: Cell, tasks: Tasks, settings: Settings, seed: int, replication: int
) -> dict[str, float]:
    """Return the radius by Laplace and by the sampler, which is NaN unless its chains have mixed.

    The chains begin at the rearrangements of the mode found from the data, and so do not use the truth.
    """
    posterior = posterior_of(cell, tasks, settings.sigma)
    metrics = {}
    fits = {}
    for kind in ("truth", "clustered"):
        rng = substream(seed, replication, kind)
        fits[kind] = laplace(posterior, starting_points(cell, posterior, kind, rng))
        metrics[f"laplace_{kind}"] = _laplace_radius(cell, posterior, fits[kind], rng)
        metrics |= _warnings(fits[kind], f"_{kind}")
    rng = substream(seed, replication, "sampler")
    modes = rng.permutation(rearrangements(posterior, fits["clustered"].mode))
    chains = sample(posterior, np.resize(modes, (CHAINS, posterior.size)), rng=rng)
    return metrics | {
        "sampled": radius(distances(cell, posterior, chains.draws())) if chains.mixed else np.nan,
        "rhat": chains.rhat,
        "effective_size": chains.effective_size,
        "rearrangements": len(modes),
        "unmixed": not chains.mixed,
    }
