"""Exact posteriors and metrics of the observability and singular suites (H.4.2, H.4.3 and H.5)."""

import numpy as np

from ..._inputs import Array, Indices, chunks
from ..._protocol import GRIDS, PAPER_SIGMA
from .. import Tasks, duplicated_hellinger2
from ..posterior import GridPosterior
from .suites import Settings

# The paper's grids, at its noise.
PI_NODES = 161
LEAST_PI = 1e-3
RHO_STEPS = 240
RHO_SPACING = 0.00375
RHO_MARGIN = 0.1  # beyond the largest true rho
T_STEPS = 1600
LARGEST_T = 0.2

MAX_RHO_NODES = 4801
NEGLIGIBLE = 40.0  # nodes whose density is below exp(-NEGLIGIBLE) times the greatest are skipped
FACTORS_PER_LOG = 64  # a product of so many factors, each at least LEAST_PI, cannot underflow
COARSE_STRIDE = 32  # of the first pass over t
MAX_EXPONENT = 100  # keeps exp(-x) clear of subnormal numbers, which are slow


def observability_axes(rho: float, settings: Settings) -> tuple[Array, Array]:
    """Return the nodes in ``rho`` and ``pi``: 241 on ``[0, 0.9]`` and 161, at the paper's noise.

    More noise widens the range of ``rho``, and less noise narrows its spacing, up to 4801 nodes.
    """
    scale = settings.sigma / PAPER_SIGMA
    top = max(rho, *GRIDS["observability"].levels) + RHO_MARGIN * max(scale, 1)
    steps = max(RHO_STEPS, round(top / (RHO_SPACING * scale))) * settings.refinement
    return np.linspace(0, top, min(steps + 1, MAX_RHO_NODES)), np.linspace(LEAST_PI, 1 - LEAST_PI, PI_NODES)


def observability_metrics(
    tasks: Tasks, programs: Indices, rho: float, settings: Settings
) -> dict[str, float]:
    """Return ``R_str``, ``1 - M_Z`` and the grid's warnings, given each task's true program, 0 or 1."""
    rhos, pis = observability_axes(rho, settings)
    precision = tasks.grams[:, 0, 0] / settings.sigma**2
    moment = (tasks.estimates[:, 1] * tasks.grams[:, :, 0]).sum(axis=1) / settings.sigma**2
    weights = np.column_stack([pis, 1 - pis])
    mistaken = np.column_stack([programs != 0, programs == 0])
    log_likelihood = np.full((len(rhos), len(pis)), -np.inf)
    errors = np.zeros_like(log_likelihood)
    blocks = range(0, len(tasks), FACTORS_PER_LOG)
    for row in _rows_that_matter(rhos, precision, moment, programs):
        first, second = _log_densities(rhos[row], precision, moment)
        top = np.maximum(first, second)
        densities = np.exp(np.column_stack([first - top, second - top]))
        mixture = densities @ weights.T
        products = [mixture[start : start + FACTORS_PER_LOG].prod(axis=0) for start in blocks]
        log_likelihood[row] = top.sum() + np.log(products).sum(axis=0)
        # The wrong labels' probabilities are summed, since subtracting from 1 would lose them.
        mistakes = (densities * mistaken).T @ np.reciprocal(mixture, out=mixture)
        errors[row] = (mistakes * weights.T).sum(axis=0)
    posterior = GridPosterior([rhos, pis], log_likelihood)
    return {
        "r_str": posterior.quantile(np.abs(rhos - rho)[:, None] + 2 * np.abs(pis - 0.5)),
        "latent_error": float((posterior.mass * errors).sum() / len(tasks)),
        **_warnings(posterior),
    }


def _log_densities(rho: Array, precision: Array, moment: Array) -> list[Array]:
    """Return each task's log-density under the two operators: ``rho`` and ``2 rho`` in one corner."""
    return [entry * moment - entry * entry / 2 * precision for entry in (rho, 2 * rho)]


def _rows_that_matter(rhos: Array, precision: Array, moment: Array, programs: Indices) -> Indices:
    """Return the nodes in ``rho`` that can hold a share of the posterior, or of the decoding error."""
    ceiling = np.empty(len(rhos))
    worst_mistake = np.empty(len(rhos))
    for rows in chunks(len(rhos), len(moment)):
        first, second = _log_densities(rhos[rows, None], precision, moment)
        top = np.maximum(first, second)
        ceiling[rows] = top.sum(axis=1)
        worst_mistake[rows] = (np.where(programs == 0, second, first) - top).max(axis=1)

    # A row's likelihood is at most its ceiling and, at pi = 1/2, at least 2**-m of it. The error 1 - M_Z can
    # be so small that a negligible row carries it, so the rows that matter to it are kept as well.
    keep = np.zeros(len(rhos), dtype=bool)
    for bound in (ceiling, ceiling + worst_mistake):
        best = bound.argmax()
        first, second = _log_densities(rhos[best], precision, moment)
        slack = np.log(2 / (1 + np.exp(-np.abs(first - second)))).sum()
        keep |= bound > bound[best] - slack - NEGLIGIBLE
    return np.flatnonzero(keep)


def singular_axis(settings: Settings) -> Array:
    """Return the 1601 nodes in ``t``, on ``[0, 0.2]`` at the paper's noise and in proportion at any other."""
    return np.linspace(0, LARGEST_T * settings.sigma / PAPER_SIGMA, T_STEPS * settings.refinement + 1)


def singular_posterior(tasks: Tasks, sigma: float, nodes: Array) -> GridPosterior:
    """Return the posterior of ``t`` in the duplicated family, on increasing nodes ``t >= 0``."""
    precision = tasks.grams[:, 0, 0] / sigma**2
    moment = np.abs(precision * (tasks.estimates[:, 0, 0] - 1))

    def exact(t: Array) -> Array:
        folded = np.log(1 + np.exp(-np.minimum(np.outer(2 * t, moment), MAX_EXPONENT))).sum(axis=1)
        return np.asarray(folded + t * moment.sum() - t**2 * precision.sum() / 2)

    # The log-likelihood is concave in t**2, so a coarse pass brackets all the nodes that matter.
    coarse = exact(nodes[::COARSE_STRIDE])
    alive = np.flatnonzero(coarse > coarse.max() - NEGLIGIBLE)
    log_likelihood = np.full(len(nodes), -np.inf)
    for block in range(max(alive[0] - 1, 0), alive[-1] + 1):
        fine = slice(block * COARSE_STRIDE, (block + 1) * COARSE_STRIDE)
        log_likelihood[fine] = exact(nodes[fine])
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
