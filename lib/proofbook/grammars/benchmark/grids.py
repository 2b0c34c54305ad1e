"""Exact posteriors and metrics of the observability and singular suites (H.4.2, H.4.3 and H.5)."""

import numpy as np

from ..._inputs import Array, Indices
from .. import Tasks, duplicated_hellinger2
from ..posterior import GridPosterior
from .suites import PAPER_SIGMA, Settings

# Nodes whose density is below exp(-NEGLIGIBLE) times the greatest are skipped.
NEGLIGIBLE = 40.0
MAX_RHO_NODES = 4801


def observability_axes(rho: float, settings: Settings) -> tuple[Array, Array]:
    """Return the nodes in ``rho`` and ``pi``: 241 on ``[0, 0.9]`` and 161, at the paper's noise.

    More noise widens the range of ``rho``, and less noise narrows its spacing, up to 4801 nodes.
    """
    scale = settings.sigma / PAPER_SIGMA
    top = max(rho, 0.8) + 0.1 * max(scale, 1)
    steps = min(max(240, round(top / (0.00375 * scale))) * settings.refinement, MAX_RHO_NODES - 1)
    return np.linspace(0, top, steps + 1), np.linspace(1e-3, 1 - 1e-3, 161)


def observability_metrics(
    tasks: Tasks, programs: Indices, rho: float, settings: Settings
) -> dict[str, float]:
    """Return ``R_str``, ``1 - M_Z`` and the grid's warnings, given each task's true program, 0 or 1."""
    rhos, pis = observability_axes(rho, settings)
    # The two operators are rho and 2 rho in the lower left entry, and 0 elsewhere.
    precision = tasks.grams[:, 0, 0] / settings.sigma**2
    moment = (tasks.estimates[:, 1] * tasks.grams[:, :, 0]).sum(axis=1) / settings.sigma**2
    first, second = (np.outer(k * rhos, moment) - np.outer((k * rhos) ** 2 / 2, precision) for k in (1, 2))
    top = np.maximum(first, second)
    ceiling = top.sum(axis=1)
    wrong = np.where(programs == 0, second, first) - top

    # A row's likelihood is at most its ceiling and, at pi = 1/2, at least 2**-m of it. The error 1 - M_Z can
    # be so small that a negligible row carries it, so the rows that matter to it are kept as well.
    keep = np.zeros(len(rhos), dtype=bool)
    for bound in (ceiling, ceiling + wrong.max(axis=1)):
        best = bound.argmax()
        slack = np.log(2 / (1 + np.exp(-np.abs(first[best] - second[best])))).sum()
        keep |= bound > bound[best] - slack - NEGLIGIBLE

    weights = np.column_stack([pis, 1 - pis])
    log_likelihood, errors = np.full((len(rhos), len(pis)), -np.inf), np.zeros((len(rhos), len(pis)))
    blocks = range(0, len(precision), 64)
    mistaken = np.column_stack([programs != 0, programs == 0])
    for row in np.flatnonzero(keep):
        densities = np.exp(np.column_stack([first[row], second[row]]) - top[row, :, None])
        mixture = densities @ weights.T
        # Each factor is at least 0.001, so a product of 64 cannot underflow, and it saves 63 logarithms.
        products = [mixture[start : start + 64].prod(axis=0) for start in blocks]
        log_likelihood[row] = ceiling[row] + np.log(products).sum(axis=0)
        # The wrong labels' probabilities are summed, since subtracting from 1 would lose them.
        mistakes = (densities * mistaken).T @ np.reciprocal(mixture, out=mixture)
        errors[row] = (mistakes * weights.T).sum(axis=0)
    posterior = GridPosterior([rhos, pis], log_likelihood)
    return {
        "r_str": posterior.quantile(np.abs(rhos - rho)[:, None] + 2 * np.abs(pis - 0.5)),
        "latent_error": float((posterior.mass * errors).sum() / len(precision)),
        **_warnings(posterior),
    }


def singular_axis(settings: Settings) -> Array:
    """Return the 1601 nodes in ``t``, on ``[0, 0.2]`` at the paper's noise and in proportion at any other."""
    return np.linspace(0, 0.2 * settings.sigma / PAPER_SIGMA, 1600 * settings.refinement + 1)


def singular_posterior(tasks: Tasks, sigma: float, nodes: Array) -> GridPosterior:
    """Return the posterior of ``t`` in the duplicated family, on increasing nodes ``t >= 0``."""
    precision = tasks.grams[:, 0, 0] / sigma**2
    moment = np.abs(precision * (tasks.estimates[:, 0, 0] - 1))

    def exact(t: Array) -> Array:
        folded = np.log(1 + np.exp(-np.minimum(np.outer(2 * t, moment), 100))).sum(axis=1)
        return np.asarray(folded + t * moment.sum() - t**2 * precision.sum() / 2)

    # The log-likelihood is concave in t**2, so a coarse pass brackets all the nodes that matter.
    stride = 32
    coarse = exact(nodes[::stride])
    alive = np.flatnonzero(coarse > coarse.max() - NEGLIGIBLE)
    log_likelihood = np.full(len(nodes), -np.inf)
    for start in range(max(alive[0] - 1, 0) * stride, (alive[-1] + 1) * stride, stride):
        log_likelihood[start : start + stride] = exact(nodes[start : start + stride])
    return GridPosterior([nodes], log_likelihood)


def singular_metrics(tasks: Tasks, settings: Settings) -> dict[str, float]:
    """Return ``R_pred``, ``R_str`` and the grid's warnings."""
    nodes = singular_axis(settings)
    posterior = singular_posterior(tasks, settings.sigma, nodes)
    # Both distances grow with t, so both radii are taken at its quantile.
    t = posterior.quantile(nodes)
    hellinger2 = np.mean(duplicated_hellinger2(t * np.sqrt(tasks.grams[:, 0, 0]) / settings.sigma))
    return {"r_pred": float(np.sqrt(hellinger2)), "r_str": 2 * t, **_warnings(posterior)}


def _warnings(posterior: GridPosterior) -> dict[str, float]:
    # Only the upper end of rho or t cuts the posterior off: the other ends bound the family itself.
    return {"grid_edge": posterior.at_edge()[1], "single_node": posterior.on_one_node()}
