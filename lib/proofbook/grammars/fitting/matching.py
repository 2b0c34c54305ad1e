"""From clusters to libraries, by a beam search over assignments: the second stage of ``fit``."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import kl_div

from ..._inputs import TINY, Array, Indices
from ..programs import operators_of
from ..solving import Candidates, orbit_keys, refine, solving_order
from ..symmetry import search_plan
from .mixtures import Mixture, Population

#: A few steps for every candidate, and more for those that look best: the steps, and the widths then kept.
_PASSES = ((3, 2), (12, 1))
_COST_TOLERANCE = 1e-2
#: A library within this of the least cost is untested, and up to ``_SPARED`` more widths of those go on.
_UNTESTED = 0.1
_SPARED = 7
#: Softening trusts no direction beyond the root of this, which is 3%.
_SOFTEST = 1e-3


def candidate_libraries(
    mixture: Mixture, clusters: Population, width: int, generator: np.random.Generator, soften: bool = False
) -> Array:
    """Return libraries whose operators come close to one clustering, the most promising first.

    Programs take clusters one at a time, and the ``width`` cheapest partial assignments go on. The cost is
    the log-likelihood lost when each cluster is held to its program's operator and weight. A rare program
    may have no cluster of its own, so it may also take none, at the price of merging two.
    ``soften`` trades this cost for one that is easier to descend.
    """
    matching = _Matching(mixture, clusters, soften)
    steps, anchors = solving_order(matching.language)
    for k, slots in steps:
        matching.assign(k, slots, generator)
        for iterations, widths in _PASSES:
            matching.prune(iterations, keep=widths * width, spared=_SPARED * width)
    if anchors:
        matching.assign_anchors(anchors)
    return matching.libraries()


class _Matching:
    """A beam of partial assignments, and their costs. Cluster number ``count`` stands for no cluster."""

    def __init__(self, mixture: Mixture, clusters: Population, soften: bool) -> None:
        self.target = mixture.target
        self.language = mixture.objective.language
        self.free = mixture.objective.free
        self.count = count = len(self.language)

        centres, grams = mixture.pool(clusters.shares)
        roots = np.linalg.cholesky(grams) / clusters.sigmas
        self.merge_costs = _merge_costs(centres, grams) / clusters.sigmas**2
        self.skip_costs = np.append(0, np.cumsum(np.sort(self.merge_costs)))
        self.precision = self.target.precision
        if soften:
            centres, roots, ridge = _softened(centres, roots)
            self.precision = self.precision or ridge
        self.centres = np.concatenate([centres, centres[:1]])
        self.roots = np.concatenate([roots, 0 * roots[:1]])

        # Fixed weights set a price on a cluster of the wrong size, and tell otherwise equal programs apart.
        self.weight_costs = np.zeros((count, count + 1))
        self.kinds = np.zeros(count, dtype=np.intp)
        if (weights := mixture.objective.weights) is not None:
            sizes = np.append(clusters.shares.sum(axis=1), 0)
            self.weight_costs = kl_div(sizes, sizes.sum() * np.maximum(weights, TINY)[:, None])
            self.kinds = np.unique(weights, return_inverse=True)[1] * (count + 2)
        try:
            search_plan(self.language, len(self.free))
            self.group_is_known = True
        except ValueError:  # too many automorphisms to list; the search only wastes some of its width
            self.group_is_known = False

        identities = np.eye(*self.free.shape[1:]) * self.free[None]
        self.beam = Candidates(np.full((1, count), -1), identities, np.zeros(1, np.intp))
        self.costs = np.zeros(1)
        self.done: list[int] = []

    def keys(self, assignments: Indices) -> Indices:
        """Return numbers that agree for assignments which are relabellings of each other."""
        if self.group_is_known:
            return orbit_keys(self.language, len(self.free), assignments + self.kinds)
        return (
            np.unique(assignments, axis=0, return_inverse=True)[1] << 8
        )  # with room for the copies' numbers

    def assign(self, k: int, slots: list[int], generator: np.random.Generator) -> None:
        """Give program ``k`` each cluster that is left, or none, and solve for its new modules."""
        self.beam = self.beam.extend(k, slots, self.count + 1, self.keys, reusable=self.count)
        chosen = self.beam.assignments[:, k]
        wanted = self.centres[chosen]
        skipped = chosen == self.count
        typical = np.median(abs(self.centres)) + 1e-9  # never 0, or a guess would erase its modules
        wanted[skipped] = generator.normal(0, typical, wanted[skipped].shape)
        self.beam.solve(self.language[k], slots, wanted, generator)
        self.done.append(k)

    def prune(self, iterations: int, keep: int, spared: int) -> None:
        """Refine every library, and keep the cheapest."""
        chosen = self.beam.assignments[:, self.done]
        modules, costs = self._refined(chosen, iterations)
        # Until some program tests a library it fits exactly, and any cut among such is blind.
        untested = costs < costs.min() + _UNTESTED
        skips = (chosen == self.count).sum(axis=1)
        costs += self.weight_costs[self.done, chosen].sum(axis=1) + self.skip_costs[skips]
        order = np.argsort(costs, kind="stable")
        rest = order[keep:]
        kept = np.append(order[:keep], rest[untested[rest]][:spared])
        self.beam = self.beam._replace(modules=modules).take(kept)
        self.costs = costs[kept]

    def _refined(self, chosen: Indices, iterations: int) -> tuple[Array, Array]:
        """Return the libraries after some steps, and the log-likelihood that each loses on its clusters."""
        part = tuple(self.language[j] for j in self.done)
        roots = self.roots[chosen]
        modules, costs = refine(
            part,
            self.beam.modules * self.free,
            self.centres[chosen],
            roots,
            self.free,
            steps=iterations,
            tolerance=_COST_TOLERANCE,
            mean=self.target.mean,
            precision=self.precision,
        )
        if self.target.bound is not None:
            moves = operators_of(part, self.target.clip(modules)) - operators_of(part, modules)
            costs += ((moves @ roots) ** 2).sum(axis=(1, 2, 3)) / 2
        return modules, costs

    def assign_anchors(self, anchors: list[int]) -> None:
        """An anchor can take any operator, so the clusters left over go to them by linear assignment."""
        centres = self.centres[: self.count]
        held = self.target.clip(centres)
        symbols = np.array([self.language[k][0] - 1 for k in anchors])
        bound_costs = (((held - centres) @ self.roots[: self.count]) ** 2).sum(axis=(1, 2)) / 2
        offsets = held - self.target.mean[symbols, None]
        prior_costs = self.target.precision * (offsets**2).sum(axis=(2, 3)) / 2
        table = self.weight_costs[anchors, : self.count] + bound_costs + prior_costs
        for i, row in enumerate(self.beam.assignments):
            left = np.setdiff1d(np.arange(self.count), row)
            row[anchors] = left[linear_sum_assignment(table[:, left] - self.merge_costs[left])[1]]
            self.beam.modules[i, symbols] = centres[row[anchors]]
            self.costs[i] += table[range(len(anchors)), row[anchors]].sum()

    def libraries(self) -> Array:
        """Return the cheapest library of each assignment, cheapest first."""
        order = np.argsort(self.costs, kind="stable")
        _, firsts = np.unique(self.keys(self.beam.assignments[order]), return_index=True)
        return self.target.clip(self.beam.modules[order[np.sort(firsts)]])


def _softened(centres: Array, roots: Array) -> tuple[Array, Array, float]:
    """Return shrunken centres, roots that trust no direction beyond 3%, and a ridge for the modules.

    Features of very different spread fix some directions of an operator and leave others to noise. The
    least-squares problem then has narrow, curved valleys, and the noise makes wild first guesses.
    """
    axes, values, _ = np.linalg.svd(roots)
    size = np.sqrt(((centres @ roots) ** 2).mean(axis=1).sum() / (values**2).sum()) + 1 / values.max()
    signal = (size * values[:, None]) ** 2
    shrunk = (centres @ axes * (signal / (1 + signal))) @ axes.mT
    return shrunk, axes * values[:, None] / np.sqrt(1 + _SOFTEST * signal), float(size**-2)


def _merge_costs(centres: Array, grams: Array) -> Array:
    """Half the rise in total misfit when each cluster is pooled with the one that suits it best."""
    if len(centres) == 1:
        return np.zeros(1)
    gaps = centres[:, None] - centres
    joint = grams[:, None] @ np.linalg.solve(grams[:, None] + grams, grams[None])
    costs = (gaps @ joint * gaps).sum(axis=(2, 3)) / 2
    np.fill_diagonal(costs, np.inf)
    return np.asarray(costs.min(axis=1))
