"""The simulated method: means, probabilities, laws, independence and rates, at a stated false-alarm level.

Each check calls ``draw(rng, samples)`` on a stream derived from the seed, the claim and ``says``. The
wrong version must be rejected at the same level. Where the power can be computed in advance (a two-sided
mean or probability), the sample must also be large enough to reject it as surely.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from proofbook.checks.evidence import Evidence, Refuted, Undecided, Vacuous, Wrongs, check
from proofbook.checks.numerical import Floats, finite
from proofbook.seeding import stream

LEVEL = 1e-6
Draw = Callable[..., Any]
Side = Literal["equal", "at most", "at least"]


class _Simulation:
    """The draws of one check, made once and shared with its wrong version."""

    def __init__(self, claim: str, says: str, covers: str, samples: int, level: float) -> None:
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level}")
        if samples < 1:
            raise Undecided(f"{claim}: the sample is empty")
        self.claim, self.says, self.covers, self.samples, self.level = claim, says, covers, samples, level
        self.raw = cache(lambda draw, label, *size: draw(stream(f"{claim}:{says}:{label}"), samples, *size))

    def rows(self, values: ArrayLike) -> Floats:
        array = finite(values, "the sample")
        if array.shape[:1] != (self.samples,):
            raise ValueError(f"draw must return {self.samples} rows, one for each sample, not {array.shape}")
        return array.reshape(self.samples, -1)

    def reject(self, p_values: ArrayLike, witness: Any) -> None:
        """Bonferroni's rule, so that the level holds for all the comparisons together."""
        corrected = float(finite(p_values, "the p-value").min()) * np.size(p_values)
        if corrected < self.level:
            raise Refuted(f"rejected with p = {corrected:.2g}: {witness}", witness)

    def run(self, test: Callable[..., None], wrong: Wrongs, note: str = "", **arguments: Any) -> Evidence:
        def decide(**given: Any) -> dict[str, str]:
            test(**given)
            return {"detail": f"{self.samples:,} samples, {note}level {self.level:g}"}

        return check(self.claim, "simulated", self.covers, self.says, wrong, decide, **arguments)

    def compare(self, test: Callable[..., None], wrong: Wrongs, **claimed: Any) -> Evidence:
        """Hold the draws against a value: ``test(rows, target, low, high, truth)``.

        ``low`` and ``high`` say whether a sample that is too low, or too high, counts against the claim.
        ``truth`` is the claimed value, if ``target`` is a wrong one and the two give the test's power.
        """

        def decide(draw: Draw, side: Side, expected: ArrayLike) -> None:
            if side not in ("equal", "at most", "at least"):
                raise ValueError(f"side must be 'equal', 'at most' or 'at least', not {side!r}")
            rows, moved = self.rows(self.raw(draw, "draw")), expected is not claimed["expected"]
            target, truth = (finite(value, "expected").ravel() for value in (expected, claimed["expected"]))
            if target.size not in (1, rows.shape[1]):
                raise ValueError(f"each draw has {rows.shape[1]} values, but expected has {target.size}")
            comparable = moved and draw is claimed["draw"] and side == claimed["side"] == "equal"
            test(rows, target, side != "at most", side != "at least", truth if comparable else None)

        return self.run(decide, wrong, **claimed)


def _mean_and_margin(rows: Floats, tail: float) -> tuple[Floats, Floats]:
    """Column means and Student margins, widened by the Cornish-Fisher term for skewness."""
    count, scale = len(rows), np.abs(rows).max(axis=0)
    if count < 8 or not np.ptp(rows, axis=0).all():
        raise Undecided("the sample is too small or does not vary, so its error is unknown")
    rows = rows / scale
    skew = np.abs(stats.skew(rows)) / np.sqrt(count)
    if not skew.max() < 0.35:
        raise Undecided("a few draws dominate the mean; draw more, or use importance sampling")
    quantile = stats.t.isf(tail, count - 1)
    margin = (quantile + skew * (2 * quantile**2 + 1) / 6) * stats.sem(rows)
    return rows.mean(axis=0) * scale, margin * scale


def mean(
    claim: str,
    says: str,
    draw: Draw,
    expected: ArrayLike,
    *,
    wrong: Wrongs,
    samples: int = 100_000,
    side: Side = "equal",
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check that the mean of the draws equals ``expected``, or is at most or at least that.

    A draw may be an array; its entries are tested together. The level rests on the central limit theorem.
    """

    def test(rows: Floats, target: Floats, low: bool, high: bool, truth: Floats | None) -> None:
        centre, margin = _mean_and_margin(rows, level / (low + high) / rows.shape[1])
        if truth is not None and (np.abs(target - truth) < 2 * margin).all():
            raise Vacuous(f"{samples} samples are too few to be sure of rejecting it")
        if (low & (centre < target - margin) | high & (centre > target + margin)).any():
            witness = {"mean": centre, "margin": margin, "expected": target}
            raise Refuted(f"the mean is {centre} ± {margin}, against {target}", witness)

    simulation = _Simulation(claim, says, covers, samples, level)
    return simulation.compare(test, wrong, draw=draw, side=side, expected=expected)


def probability(
    claim: str,
    says: str,
    draw: Draw,
    expected: ArrayLike,
    *,
    wrong: Wrongs,
    samples: int = 100_000,
    side: Side = "equal",
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check the probability of an event, drawn as booleans, by the exact binomial test."""
    simulation = _Simulation(claim, says, covers, samples, level)

    def test(rows: Floats, target: Floats, low: bool, high: bool, truth: Floats | None) -> None:
        if not np.isin(rows, (0, 1)).all() or target.min() < 0 or target.max() > 1:
            raise ValueError("draw must return booleans, and expected must lie between 0 and 1")
        claimed, hits = stats.binom(samples, target), rows.sum(axis=0)
        if truth is not None:
            actual, tail = stats.binom(samples, truth), level / 2 / hits.size
            if ((actual.ppf(level) <= claimed.isf(tail)) & (actual.isf(level) >= claimed.ppf(tail))).all():
                raise Vacuous(f"{samples} samples are too few to be sure of rejecting it")
        p_values = [claimed.cdf(hits)] * low + [claimed.sf(hits - 1)] * high
        simulation.reject(p_values, {"frequency": hits / samples, "expected": target})

    return simulation.compare(test, wrong, draw=draw, side=side, expected=expected)


def law(
    claim: str,
    says: str,
    draw: Draw,
    expected: Any,
    *,
    wrong: Wrongs,
    samples: int = 20_000,
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check a continuous law by the Kolmogorov-Smirnov test, column by column.

    ``expected`` is anything with a ``cdf`` method, such as ``scipy.stats.norm(0, 2)``, or a second
    function like ``draw``.
    """
    simulation = _Simulation(claim, says, covers, samples, level)

    def decide(draw: Draw, expected: Any) -> None:
        columns = simulation.rows(simulation.raw(draw, "draw")).T
        if hasattr(expected, "cdf"):
            tests = [stats.ks_1samp(column, expected.cdf) for column in columns]
        else:
            others = simulation.rows(simulation.raw(expected, "expected")).T
            tests = [stats.ks_2samp(*pair, method="asymp") for pair in zip(columns, others, strict=True)]
        simulation.reject([test.pvalue for test in tests], {"distance": max(t.statistic for t in tests)})

    return simulation.run(decide, wrong, draw=draw, expected=expected)


def independent(
    claim: str,
    says: str,
    draw: Draw,
    *,
    wrong: Wrongs,
    samples: int = 20_000,
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check that the two arrays returned by ``draw`` are independent, each column against each.

    Pearson's test on a table of quintiles sees dependence that leaves the correlation at zero.
    """
    simulation = _Simulation(claim, says, covers, samples, level)

    def quintiles(column: Floats) -> Any:
        values, labels = np.unique(column, return_inverse=True)
        return labels if len(values) <= 5 else np.digitize(column, np.quantile(column, [0.2, 0.4, 0.6, 0.8]))

    def decide(draw: Draw) -> None:
        first, second = (map(quintiles, simulation.rows(side).T) for side in simulation.raw(draw, "draw"))
        tables = [stats.contingency.crosstab(a, b).count for a, b in product(first, second)]
        if any(min(t.shape) < 2 or stats.contingency.expected_freq(t).min() < 10 for t in tables):
            raise Undecided("a column is constant, or the sample is too small for a table of quintiles")
        p_values = [stats.chi2_contingency(table, correction=False).pvalue for table in tables]
        simulation.reject(p_values, {"table": tables[int(np.argmin(p_values))]})

    return simulation.run(decide, wrong, draw=draw)


def rate(
    claim: str,
    says: str,
    draw: Draw,
    sizes: Sequence[float],
    exponent: float,
    *,
    wrong: Wrongs,
    samples: int = 200,
    within: float = 0.0,
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check that a positive quantity scales as ``size ** exponent``.

    ``draw(rng, samples, size)`` is called for each size, and the mean logarithm is regressed on the log
    size. ``within`` is a stated allowance for the bias of an asymptotic law at finite sizes.
    """
    simulation = _Simulation(claim, says, covers, samples, level)
    if len(set(sizes)) != len(sizes) or len(sizes) < 2 or min(sizes) <= 0 or not 0 <= within < np.inf:
        raise ValueError(f"a rate needs two or more distinct positive sizes and within >= 0, not {sizes}")
    centred = np.log(sizes) - np.log(sizes).mean()

    def decide(draw: Draw, exponent: float) -> None:
        rows = np.hstack([simulation.rows(simulation.raw(draw, size, size)) for size in sizes])
        if rows.min() <= 0 or rows.shape[1] != len(sizes):
            raise Undecided("a rate needs one positive value for each sample")
        slopes = np.log(rows) @ centred / (centred @ centred)
        (slope,), (margin,) = _mean_and_margin(slopes[:, None], level / 2)
        if abs(slope - finite(exponent, "the exponent")) > margin + within:
            raise Refuted(f"the slope is {slope:.3f} ± {margin:.3f}, against {exponent:g}", {"slope": slope})

    note = f"{len(sizes)} sizes, " + f"allowance {within:g}, " * bool(within)
    return simulation.run(decide, wrong, note, draw=draw, exponent=exponent)
