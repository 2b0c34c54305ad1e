"""From clusters to libraries, by a beam search over assignments: the second stage of ``fit``."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import kl_div

from ._inputs import Array, Indices
from .clustering import Clusters, Mixture
from .optimum import Target
from .programs import operators_of
from .solving import extend, orbit_keys, random_modules, refine, solve_slot, solving_order

_GUESSES = 8


def candidate_libraries(
    target: Target,
    mixture: Mixture,
    clusters: Clusters,
    width: int,
    generator: np.random.Generator,
    soften: bool = False,
) -> Array:
    """Return libraries whose operators come close to the clusters, the most promising first.

    Programs take clusters one at a time, and the ``width`` cheapest partial assignments go on. The cost is
    the log-likelihood lost when each cluster is held to its program's operator and weight. A rare program
    may have no cluster of its own, so it may also take none, at the price of merging two.
    ``soften`` trades this cost for one that is easier to descend.
    """
    objective = target.objective
    language, free, count = objective.language, objective.free, len(objective.language)
    centres, grams = mixture.pool(clusters.shares)
    roots = np.linalg.cholesky(grams) / clusters.sigma
    merges, precision = _merge_costs(centres, grams) / clusters.sigma**2, target.precision
    if soften:
        centres, roots, ridge = _softened(centres, roots)
        precision = precision or ridge
    skip_costs = np.append(0, np.cumsum(np.sort(merges)))
    centres, roots = np.concatenate([centres, centres[:1]]), np.concatenate([roots, 0 * roots[:1]])
    sizes, pair_costs = np.append(clusters.shares.sum(axis=1), 0), np.zeros((count, count + 1))
    kinds = np.zeros(count, dtype=np.intp)
    if objective.weights is not None:
        pair_costs = kl_div(sizes, sizes.sum() * np.maximum(objective.weights, 1e-300)[:, None])
        kinds = np.unique(objective.weights, return_inverse=True)[1] * (count + 2)

    def keys(rows: Indices) -> Indices:
        try:
            return orbit_keys(language, len(free), rows + kinds)
        except ValueError:  # too many automorphisms to list; the search only wastes some of its width
            return np.unique(rows, axis=0, return_inverse=True)[1] * _GUESSES

    steps, anchors = solving_order(language)
    assignments, modules = np.full((1, count), -1), np.zeros((1, *free.shape))
    copies, costs, done = np.zeros(1, dtype=np.intp), np.zeros(1), []
    for k, slots in steps:
        program = language[k]
        if len(slots) > 1 and not copies.any():
            copies = np.tile(np.arange(_GUESSES), len(modules))
            assignments, modules = assignments.repeat(_GUESSES, axis=0), modules.repeat(_GUESSES, axis=0)
        parents, assignments = extend(assignments, k, count + 1, reusable=count)
        kept = np.unique(keys(assignments) + copies[parents], return_index=True)[1]
        assignments, modules, copies = assignments[kept], modules[parents[kept]], copies[parents[kept]]
        wanted = centres[assignments[:, k]]
        for slot in slots:
            modules[:, program[slot] - 1] = random_modules(program, wanted, generator) * free[0]
        if slots and program.count(program[slots[-1]]) == 1:
            modules[:, program[slots[-1]] - 1] = solve_slot(program, slots[-1], modules, wanted) * free[0]
        done.append(k)
        part = tuple(language[j] for j in done)
        # A few steps for every candidate, and more for those that look best.
        for iterations, keep in ((3, 2 * width), (12, width)):
            chosen = assignments[:, done]
            modules, costs = refine(
                part, modules, centres[chosen], roots[chosen], free,
                steps=iterations, tolerance=1e-2, mean=target.mean, precision=precision,
            )  # fmt: skip
            if target.bound is not None:
                moves = operators_of(part, target.clip(modules)) - operators_of(part, modules)
                costs += ((moves @ roots[chosen]) ** 2).sum(axis=(1, 2, 3)) / 2
            costs += pair_costs[done, chosen].sum(axis=1) + skip_costs[(chosen == count).sum(axis=1)]
            # Until some program tests the library, the candidates tie, and any cut among them is blind.
            tied = min(int(np.count_nonzero(costs < costs.min() + 0.1)), 8 * width)
            best = np.argsort(costs, kind="stable")[: max(keep, tied)]
            assignments, modules, copies, costs = assignments[best], modules[best], copies[best], costs[best]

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
