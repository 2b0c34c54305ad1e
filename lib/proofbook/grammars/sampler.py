"""A sampler for the posterior of a diagonal grammar, with convergence diagnostics (Part I, chapter H)."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, ndtri
from scipy.stats import rankdata

from .._inputs import TINY, Array, Seed, finite_array, whole
from .._limits import in_range, require_room
from .posterior import DiagonalPosterior, joint_log_densities, normalise

MAX_RHAT = 1.01
MIN_EFFECTIVE_SIZE = 400
MAX_PROGRAMS = 8
MAX_LENGTH = 1_000_000
LEAST_LENGTH = 8
ARCHIVE_SIZE = 1024
#: A module that rounding has carried this far past the bound is still within it.
_ROUNDING = 1e-12


def _halves(draws: ArrayLike) -> Array:
    values = finite_array(draws, "draws", ("chains", "length"))
    whole(values.shape[1], "the length of the chains", LEAST_LENGTH)
    whole(len(values), "the number of chains")
    half = values.shape[1] // 2
    return np.concatenate([values[:, :half], values[:, -half:]])


def _normal_scores(values: Array) -> Array:
    """Replace each value by the normal quantile of its rank, with Blom's offset of 3/8."""
    return np.asarray(ndtri((rankdata(values).reshape(values.shape) - 0.375) / (values.size + 0.25)))


def split_rhat(draws: ArrayLike) -> float:
    """Return the split R-hat of ``(chains, length)`` draws of one quantity: near 1 if the chains agree.

    Draws are replaced by the normal scores of their ranks, and so are their distances from the median. The
    larger R-hat is returned, so a difference in place or in spread shows. Stuck chains give ``inf``.
    """
    values = _halves(draws)
    ratios = []
    for scores in map(_normal_scores, (values, np.abs(values - np.median(values)))):
        if not np.ptp(scores, axis=1).any():
            return np.inf
        ratios.append(scores.mean(axis=1).var(ddof=1) / scores.var(axis=1, ddof=1).mean())
    return float(np.sqrt(1 - 1 / values.shape[1] + max(ratios)))


def effective_size(draws: ArrayLike) -> float:
    """Return the effective sample size of the normal scores of ``(chains, length)`` draws of one quantity.

    Autocorrelations are summed in adjacent pairs, made decreasing, for as long as the pairs stay positive.
    """
    scores = _normal_scores(_halves(draws))
    if not np.ptp(scores, axis=1).any():
        return 0.0
    length = scores.shape[1]
    power = np.abs(np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(power.mean(axis=0))[: length - length % 2] / length
    between = scores.mean(axis=1).var(ddof=1)
    pairs = ((covariance + between) / (covariance[0] + between)).reshape(-1, 2).sum(axis=1)
    return float(scores.size / max(1, 2 * np.minimum.accumulate(pairs).clip(0).sum() - 1))


@dataclass(frozen=True, eq=False)
class Chains:
    """A ``(chains, length, size)`` trace, with the worst R-hat and effective size over its coordinates."""

    trace: Array
    rhat: float
    effective_size: float

    @property
    def mixed(self) -> bool:
        """Whether R-hat is below 1.01 and the effective size is at least 400, for every coordinate."""
        return self.rhat < MAX_RHAT and self.effective_size >= MIN_EFFECTIVE_SIZE

    def draws(self) -> Array:
        """Return the pooled ``(draws, size)`` points, or raise ``ValueError`` unless the chains mixed."""
        if not self.mixed:
            raise ValueError(
                f"the chains have not mixed: R-hat {self.rhat:.3f}, effective size {self.effective_size:.0f}"
            )
        return self.trace.reshape(-1, self.trace.shape[2])


def rearrangements(posterior: DiagonalPosterior, point: Array) -> Array:
    """Return every point within the bound that deals the operators of ``point`` out among the programs.

    Free weights move with their operators. If the weights are free or equal, all have the same likelihood.
    """
    programs = len(posterior.language)
    if programs > MAX_PROGRAMS:
        raise ValueError(f"rearrangements are listed for at most {MAX_PROGRAMS} programs, not {programs}")
    weights, diagonals = posterior.unpack(point[None])
    orders = np.array(list(permutations(range(programs))))
    modules = posterior.modules(posterior.operators(diagonals[0])[orders])
    inside = (np.abs(modules) <= posterior.bound * (1 + _ROUNDING)).all(axis=(1, 2))
    return posterior.pack(weights[0, orders[inside]], modules[inside].clip(-posterior.bound, posterior.bound))


@in_range("the posterior density")
def sample(
    posterior: DiagonalPosterior, starts: ArrayLike, length: int = 300, max_length: int = 2400, rng: Seed = 0
) -> Chains:
    """Run one chain from each of the ``(chains, size)`` starts, and return the last run with its diagnostics.

    After a warm-up of ``length`` sweeps come runs of ``length``, ``2 * length``, ... until one has mixed
    or the next would exceed ``max_length``. No diagnostic can see a mode that no chain visits, so spread the
    starts, for instance over :func:`rearrangements`. No program may repeat a symbol. ``max_length``
    is at most a million, and the longest run may hold 200 million numbers.
    """
    points = finite_array(starts, "starts", ("chains", posterior.size))
    whole(len(points), "the number of starts", 2)
    if (np.abs(points[:, : posterior.entries]) > posterior.bound).any():
        raise ValueError(f"the starts' diagonal entries must lie within the bound {posterior.bound}")
    whole(length, "length", LEAST_LENGTH, whole(max_length, "max_length", most=MAX_LENGTH))
    sums = len(posterior.language) * len(posterior.statistics)
    require_room("the longest run", len(points), max_length, max(posterior.size, sums))
    require_room("the table of chains, programs and tasks", len(points), len(posterior.language), posterior.m)
    if posterior.counts.max() > 1:
        raise ValueError(f"the sampler needs programs that repeat no symbol, not {posterior.language}")
    walkers = _Walkers(posterior, points, np.random.default_rng(rng))
    walkers.run(length)
    while True:
        trace = walkers.run(length)
        columns = np.moveaxis(trace, 2, 0)
        chains = Chains(trace, max(map(split_rhat, columns)), min(map(effective_size, columns)))
        length *= 2
        if chains.mixed or length > max_length:
            return chains


class _Walkers:
    """The chains' current states, and five moves, each of which leaves the posterior invariant.

    A labelling of the tasks enters only through its ``sums``: the ``(K, 2d + 1)`` totals of their statistics.
    """

    def __init__(self, posterior: DiagonalPosterior, points: Array, rng: np.random.Generator) -> None:
        self.posterior = posterior
        self.rng = rng
        self.d = posterior.d
        self.weights, self.diagonals = posterior.unpack(points.copy())
        self.archive: Array | None = None

    def run(self, sweeps: int) -> Array:
        trace = np.empty((len(self.weights), sweeps, self.posterior.size))
        seen = []
        for sweep in range(sweeps):
            shares, log_likelihood = self._likelihood(self.weights, self.posterior.operators(self.diagonals))
            if self.archive is not None:
                self._leap(self.archive, shares, log_likelihood)
            self._trade(shares)
            seen.append(self._label(shares))
            self._redraw(seen[-1])
            self._nudge(seen[-1])
            trace[:, sweep] = self.posterior.pack(self.weights, self.diagonals)
        # The archive changes only between runs, so that each run is a Markov chain.
        self._remember(self.rng.choice(np.concatenate(seen[sweeps // 4 :]), ARCHIVE_SIZE))
        return trace

    def _remember(self, archive: Array) -> None:
        """Keep these labellings, and the log density of each one's proposal as a linear form."""
        self.archive = archive
        precision, moment = self._conditional(archive)
        constants = (np.log(precision) - moment**2 / precision).sum(axis=(1, 2)) / 2
        sizes = np.zeros_like(archive[..., -1:])
        if self.posterior.weights is None:
            sizes = archive[..., -1:]
            constants -= gammaln(1 + archive[..., -1]).sum(axis=1)
        natural = np.concatenate([precision, moment, sizes], axis=2)
        self.kernels = np.vstack([natural.reshape(len(archive), -1).T, constants])

    def _conditional(self, sums: Array) -> tuple[Array, Array]:
        """The precision, and the mean times it, of the operators given the labels, under a N(0, 1) prior."""
        return sums[..., : self.d] + 1, sums[..., self.d : -1]

    def _likelihood(self, weights: Array, operators: Array) -> tuple[Array, Array]:
        shares, totals = normalise(joint_log_densities(weights, operators, self.posterior.statistics))
        return shares, totals.sum(axis=1)

    def _prior_gain(self, proposed: Array) -> Array:
        """The change, ``(chains, d)``, in the operators' log-prior: the modules' times the Jacobian."""
        both = np.stack([proposed, self.diagonals])
        powers = 1 - self.posterior.counts.sum(axis=0)
        new, old = self.posterior.log_prior(both) + powers @ np.log(np.maximum(np.abs(both), TINY))
        return np.where((np.abs(proposed) <= self.posterior.bound).all(axis=1), new - old, -np.inf)

    def _accept(self, gain: Array) -> NDArray[np.bool_]:
        return gain > -self.rng.standard_exponential(gain.shape)

    def _propose(self, sums: Array) -> tuple[Array, Array]:
        """Draw weights from their law given the labels, and operators from theirs under a N(0, 1) prior."""
        precision, moment = self._conditional(sums)
        operators = moment / precision + self.rng.standard_normal(moment.shape) / np.sqrt(precision)
        if self.posterior.weights is not None:
            return self.weights, operators
        weights = self.rng.standard_gamma(1 + sums[..., -1])
        return weights / weights.sum(axis=1, keepdims=True), operators

    def _leap(self, archive: Array, shares: Array, log_likelihood: Array) -> None:
        """Propose from a past labelling, whatever the state. Overlapping programs otherwise mix slowly."""
        weights, operators = self._propose(archive[self.rng.integers(len(archive), size=len(shares))])
        both = np.concatenate([operators, self.posterior.operators(self.diagonals)])
        logs = np.log(np.concatenate([weights, self.weights]))[..., None]
        terms = np.concatenate([-(both**2) / 2, both, logs], axis=2).reshape(len(both), -1)
        kernels = terms @ self.kernels[:-1] + self.kernels[-1]
        new, old = normalise(kernels[..., None])[1].reshape(2, -1)
        proposed = self.posterior.modules(operators)
        new_shares, gain = self._likelihood(weights, operators)
        accept = self._accept(gain - log_likelihood + self._prior_gain(proposed).sum(axis=1) - new + old)
        self.weights[accept] = weights[accept]
        self.diagonals[accept] = proposed[accept]
        shares[accept] = new_shares[accept]

    def _trade(self, shares: Array) -> None:
        """Let two programs trade operators, and weights if free. This crosses between equal modes."""
        chains, programs = self.weights.shape
        rows = np.arange(chains)[:, None]
        order = np.tile(np.arange(programs), (chains, 1))
        pair = self.rng.random(self.weights.shape).argsort(axis=1)[:, :2]
        order[rows, pair] = pair[:, ::-1]
        proposed = self.posterior.modules(self.posterior.operators(self.diagonals)[rows, order])
        gain = self._prior_gain(proposed).sum(axis=1)
        traded = shares[rows, order]
        if self.posterior.weights is not None:
            traded *= (self.weights / self.weights[rows, order])[..., None]
            totals = traded.sum(axis=1, keepdims=True)
            traded /= totals
            gain += np.log(totals).sum(axis=(1, 2))
        accept = self._accept(gain)
        # Free weights need no update here: they are redrawn from the labels, which follow the shares.
        self.diagonals[accept] = proposed[accept]
        shares[accept] = traded[accept]

    def _label(self, shares: Array) -> Array:
        """Draw each task's program, and return the sums."""
        chains, programs, m = shares.shape
        below = np.tri(programs) @ shares > self.rng.random((chains, 1, m))
        below[:, -1] = True
        below[:, 1:] ^= below[:, :-1].copy()
        return np.asarray(below.astype(float) @ self.posterior.statistics.T)

    def _redraw(self, sums: Array) -> None:
        """Redraw the weights and all operators. Given the labels, the diagonal positions are independent."""
        self.weights, operators = self._propose(sums)
        proposed = self.posterior.modules(operators)
        correction = (operators**2 - self.posterior.operators(self.diagonals) ** 2).sum(axis=1) / 2
        accept = self._accept(self._prior_gain(proposed) + correction)
        np.copyto(self.diagonals, proposed, where=accept[:, None])

    def _nudge(self, sums: Array) -> None:
        """Redraw one module from its Gaussian conditional. This still moves when a program has no tasks."""
        module = self.rng.integers(self.diagonals.shape[1])
        others = self.diagonals.copy()
        others[:, module] = 1
        context = self.posterior.operators(others) * self.posterior.counts[:, module, None]
        precision = 1 + (sums[..., : self.d] * context**2).sum(axis=1)
        entries = (self.posterior.PRIOR_MEAN + (sums[..., self.d : -1] * context).sum(axis=1)) / precision
        entries += self.rng.standard_normal(entries.shape) / np.sqrt(precision)
        np.copyto(self.diagonals[:, module], entries, where=np.abs(entries) <= self.posterior.bound)
