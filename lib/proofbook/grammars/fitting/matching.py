"""From clusters to libraries, by a beam search over assignments: the second stage of ``fit``."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import kl_div

from ..._inputs import Array, Indices
from ..programs import operators_of
from ..solving import Candidates, orbit_keys, refine, solving_order
from .mixtures import Mixture, Population


def candidate_libraries(
    mixture: Mixture, clusters: Population, width: int, generator: np.random.Generator, soften: bool = False
) -> Array:
    """Return libraries whose operators come close to one clustering, the most promising first.

    Programs take clusters one at a time, and the ``width`` cheapest partial assignments go on. The cost is
    the log-likelihood lost when each cluster is held to its program's operator and weight. A rare program
    may have no cluster of its own, so it may also take none, at the price of merging two.
    ``soften`` trades this cost for one that is easier to descend.
    """
    target, objective, shares, sigma = mixture.target, mixture.objective, clusters.shares, clusters.sigmas
    language, free, count = objective.language, objective.free, len(objective.language)
    centres, grams = mixture.pool(shares)
    roots = np.linalg.cholesky(grams) / sigma
    merges, precision = _merge_costs(centres, grams) / sigma**2, target.precision
    if soften:
        centres, roots, ridge = _softened(centres, roots)
        precision = precision or ridge
    skip_costs = np.append(0, np.cumsum(np.sort(merges)))
    centres, roots = np.concatenate([centres, centres[:1]]), np.concatenate([roots, 0 * roots[:1]])
    sizes, pair_costs = np.append(shares.sum(axis=1), 0), np.zeros((count, count + 1))
    kinds = np.zeros(count, dtype=np.intp)
    if objective.weights is not None:
        pair_costs = kl_div(sizes, sizes.sum() * np.maximum(objective.weights, 1e-300)[:, None])
        kinds = np.unique(objective.weights, return_inverse=True)[1] * (count + 2)

    def keys(rows: Indices) -> Indices:
        try:
            return orbit_keys(language, len(free), rows + kinds)
        except ValueError:  # too many automorphisms to list; the search only wastes some of its width
            return np.unique(rows, axis=0, return_inverse=True)[1] << 8  # with room for the copies' numbers

    steps, anchors = solving_order(language)
    beam = Candidates(np.full((1, count), -1), np.eye(*free.shape[1:]) * free[None], np.zeros(1, np.intp))
    costs, done = np.zeros(1), []
    for k, slots in steps:
        beam = beam.extend(k, slots, count + 1, keys, reusable=count)
        wanted, skipped = centres[beam.assignments[:, k]], beam.assignments[:, k] == count
        wanted[skipped] = generator.normal(0, np.median(abs(centres)) + 1e-9, wanted[skipped].shape)
        beam.solve(language[k], slots, wanted, generator)
        done.append(k)
        part = tuple(language[j] for j in done)
        # A few steps for every candidate, and more for those that look best.
        for iterations, keep in ((3, 2 * width), (12, width)):
            chosen = beam.assignments[:, done]
            modules, costs = refine(
                part, beam.modules * free, centres[chosen], roots[chosen], free,
                steps=iterations, tolerance=1e-2, mean=target.mean, precision=precision,
            )  # fmt: skip
            if target.bound is not None:
                moves = operators_of(part, target.clip(modules)) - operators_of(part, modules)
                costs += ((moves @ roots[chosen]) ** 2).sum(axis=(1, 2, 3)) / 2
            # Until some program tests a library it fits exactly, and any cut among such is blind.
            untested = costs < costs.min() + 0.1
            costs += pair_costs[done, chosen].sum(axis=1) + skip_costs[(chosen == count).sum(axis=1)]
            best = np.argsort(costs, kind="stable")
            best = np.append(best[:keep], best[keep:][untested[best[keep:]]][: 7 * width])
            beam, costs = beam._replace(modules=modules).take(best), costs[best]

    assignments, modules, _ = beam
    if anchors:
        held = target.clip(centres[:count])
        prices = (((held - centres[:count]) @ roots[:count]) ** 2).sum(axis=(1, 2)) / 2
        symbols = np.array([language[k][0] - 1 for k in anchors])
        pulls = target.precision * ((held - target.mean[symbols, None]) ** 2).sum(axis=(2, 3)) / 2
        table = pair_costs[anchors, :count] + prices + pulls
        for i, row in enumerate(assignments):
            left = np.setdiff1d(np.arange(count), row)
            row[anchors] = left[linear_sum_assignment(table[:, left] - merges[left])[1]]
            modules[i, symbols] = centres[row[anchors]]
            costs[i] += table[range(len(anchors)), row[anchors]].sum()
    order = np.argsort(costs, kind="stable")
    return target.clip(modules[order[np.sort(np.unique(keys(assignments[order]), return_index=True)[1])]])


def _softened(centres: Array, roots: Array) -> tuple[Array, Array, float]:
    """Return shrunken centres, roots that trust no direction beyond 3%, and a ridge for the modules.

    Features of very different spread fix some directions of an operator and leave others to noise. The
    least-squares problem then has narrow, curved valleys, and the noise makes wild first guesses.
    """
    axes, values, _ = np.linalg.svd(roots)
    size = np.sqrt(((centres @ roots) ** 2).mean(axis=1).sum() / (values**2).sum()) + 1 / values.max()
    signal = (size * values[:, None]) ** 2
    shrunk = (centres @ axes * (signal / (1 + signal))) @ axes.mT
    return shrunk, axes * values[:, None] / np.sqrt(1 + 1e-3 * signal), float(size**-2)


def _merge_costs(centres: Array, grams: Array) -> Array:
    """Half the rise in total misfit when each cluster is pooled with the one that suits it best."""
    if len(centres) == 1:
        return np.zeros(1)
    gaps = centres[:, None] - centres
    joint = grams[:, None] @ np.linalg.solve(grams[:, None] + grams, grams[None])
    costs = (gaps @ joint * gaps).sum(axis=(2, 3)) / 2
    np.fill_diagonal(costs, np.inf)
    return np.asarray(costs.min(axis=1))
