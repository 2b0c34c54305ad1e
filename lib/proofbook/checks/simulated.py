"""The simulated method: means, probabilities, laws, independence and rates, at a stated false-alarm level.

Each check calls ``draw(rng, samples)`` on a stream derived from the seed, the claim and ``says``. Data that
already exist may stand in for ``draw``, with one independent sample in each row; all the rows are used.
The wrong version must be rejected at the same level. Where the power can be computed in advance (a
two-sided mean or probability), the sample must also be large enough to reject it as surely.
"""

from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_UP, Context
from itertools import product
from typing import Any, Literal

import numpy as np
import scipy  # its submodules load on first use, so the checks' worker never pays for them
from numpy.typing import ArrayLike

from proofbook.checks.evidence import Evidence, Refuted, Undecided, Vacuous, Wrongs, check, counted
from proofbook.checks.numerical import NUMBER, Floats, finite
from proofbook.seeding import stream

LEVEL = 1e-6
_FEWEST = 8
Draw = Callable[..., Any] | ArrayLike
Side = Literal["equal", "at most", "at least"]


class _Simulation:
    """The draws of one check, made once and shared with its wrong versions."""

    def __init__(self, claim: str, says: str, covers: str, samples: float, level: float) -> None:
        if not (isinstance(level, NUMBER) and 0 < level < 1):
            raise ValueError(f"level must lie between 0 and 1, not {level!r}")
        if not (isinstance(samples, NUMBER) and float(samples).is_integer()):
            raise ValueError(f"samples must be a whole number, not {samples!r}")
        if samples < 1:
            raise Undecided(f"{claim}: the sample is empty")
        self.claim = claim
        self.says = says
        self.covers = covers
        self.samples = int(samples)
        self.level = level
        self.drawn: dict[tuple[int, Any], Any] = {}

    def raw(self, draw: Draw, label: Any, *size: float) -> Any:
        if not callable(draw):
            return draw
        if (id(draw), label) not in self.drawn:
            rng = stream(f"{self.claim}:{self.says}:{label}")
            self.drawn[id(draw), label] = draw(rng, self.samples, *size)
        return self.drawn[id(draw), label]

    def rows(self, draw: Draw, values: ArrayLike) -> Floats:
        """What ``draw`` gave, with one row for each sample."""
        array = finite(values, "the sample")
        if callable(draw) and array.shape[:1] != (self.samples,):
            raise ValueError(f"draw must return {self.samples} rows, one for each sample, not {array.shape}")
        if not array.ndim:
            raise ValueError(
                f"expected draw(rng, samples), or data with one sample in each row, not {values!r}"
            )
        return array.reshape(len(array), -1)

    def sample(self, draw: Draw, label: Any = "draw", *size: float) -> Floats:
        return self.rows(draw, self.raw(draw, label, *size))

    def run(self, test: Callable[..., list[str]], wrong: Wrongs, **arguments: Any) -> Evidence:
        """Challenge ``test``, which returns the notes for the record."""

        def decide(**given: Any) -> dict[str, str]:
            return {"detail": ", ".join([*test(**given), f"level {self.level:g}"])}

        return check(self.claim, "simulated", self.covers, self.says, wrong, decide, **arguments)

    def compare(self, test: Callable[..., Floats], wrong: Wrongs, **claimed: Any) -> Evidence:
        """Hold the draws against a value: ``test(rows, target, side, level, truth)``.

        ``truth`` is the claimed value, if ``target`` is a wrong one and the two give the test's power.
        The test returns, for each column, the least violation that it would be as sure to catch.
        """

        def decide(draw: Draw, side: Side, expected: ArrayLike) -> list[str]:
            if side not in ("equal", "at most", "at least"):
                raise ValueError(f"side must be 'equal', 'at most' or 'at least', not {side!r}")
            rows = self.sample(draw)
            target, truth = (finite(value, "expected").ravel() for value in (expected, claimed["expected"]))
            if target.size not in (1, rows.shape[1]):
                raise ValueError(f"each draw has {rows.shape[1]} values, but expected has {target.size}")
            moved = expected is not claimed["expected"]
            comparable = moved and draw is claimed["draw"] and side == claimed["side"] == "equal"
            caught = test(rows, target, side, self.level, truth if comparable else None)
            notes = [counted(len(rows), "sample")]
            if side != "equal":
                violation = "an excess" if side == "at most" else "a shortfall"
                coarse = Context(prec=1, rounding=ROUND_UP).create_decimal(f"{caught.max():.3g}")
                notes.append(f"could miss {violation} below {float(coarse):g}")
            return notes

        return self.run(decide, wrong, **claimed)


def _reject(p_values: ArrayLike, level: float, witness: Any) -> None:
    """Bonferroni's rule, so that the level holds for all the comparisons together."""
    corrected = float(finite(p_values, "the p-value").min()) * np.size(p_values)
    if corrected < level:
        raise Refuted(f"rejected with p = {corrected:.2g}: {witness}", witness)


def _mean_and_margin(rows: Floats, tail: float) -> tuple[Floats, Floats]:
    """Column means and Student margins, widened by the Cornish-Fisher term for skewness."""
    count = len(rows)
    scale = np.abs(rows).max(axis=0)
    if count < _FEWEST or not np.ptp(rows, axis=0).all():
        raise Undecided("the sample is too small or does not vary, so its error is unknown")
    rows = rows / scale
    skew = np.abs(scipy.stats.skew(rows)) / np.sqrt(count)
    if not skew.max() < 0.35:
        raise Undecided("a few draws dominate the mean; draw more, or use importance sampling")
    quantile = scipy.stats.t.isf(tail, count - 1)
    margin = (quantile + skew * (2 * quantile**2 + 1) / 6) * scipy.stats.sem(rows)
    return rows.mean(axis=0) * scale, margin * scale


def _test_mean(rows: Floats, target: Floats, side: Side, level: float, truth: Floats | None) -> Floats:
    tails = 2 if side == "equal" else 1
    centre, margin = _mean_and_margin(rows, level / tails / rows.shape[1])
    if truth is not None and (np.abs(target - truth) < 2 * margin).all():
        raise Vacuous(f"{len(rows)} samples are too few to be sure of rejecting it")
    violation = {"equal": np.abs(centre - target), "at most": centre - target, "at least": target - centre}
    if (violation[side] > margin).any():
        witness = {"mean": centre, "margin": margin, "expected": target}
        raise Refuted(f"the mean is {centre} ± {margin}, against {target}", witness)
    return 2 * margin


def _test_probability(rows: Floats, target: Floats, side: Side, level: float, truth: Floats | None) -> Floats:
    if not np.isin(rows, (0, 1)).all() or target.min() < 0 or target.max() > 1:
        raise ValueError("draw must return booleans, and expected must lie between 0 and 1")
    count, columns = rows.shape
    claimed = scipy.stats.binom(count, target)
    hits = rows.sum(axis=0)
    if truth is not None:
        actual = scipy.stats.binom(count, truth)
        tail = level / 2 / columns
        if ((actual.ppf(level) <= claimed.isf(tail)) & (actual.isf(level) >= claimed.ppf(tail))).all():
            raise Vacuous(f"{count} samples are too few to be sure of rejecting it")
    p_values = {"at least": claimed.cdf(hits), "at most": claimed.sf(hits - 1)}
    tested = p_values.get(side, list(p_values.values()))
    _reject(tested, level, {"frequency": hits / count, "expected": target})
    # The chance of more hits than are allowed, as a function of the true probability, is a beta law.
    bound = 1 - target if side == "at least" else target
    allowed = scipy.stats.binom.isf(level / columns, count, bound)
    caught: Floats = (
        np.where(allowed < count, scipy.stats.beta.isf(level, allowed + 1, count - allowed), 1) - bound
    )
    return caught


def mean(
    claim: str,
    says: str,
    draw: Draw,
    expected: ArrayLike,
    *,
    wrong: Wrongs,
    samples: float = 100_000,
    side: Side = "equal",
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check that the mean of the draws equals ``expected``, or is at most or at least that.

    A draw may be an array; its entries are tested together. The level rests on the central limit theorem.
    """
    simulation = _Simulation(claim, says, covers, samples, level)
    return simulation.compare(_test_mean, wrong, draw=draw, side=side, expected=expected)


def probability(
    claim: str,
    says: str,
    draw: Draw,
    expected: ArrayLike,
    *,
    wrong: Wrongs,
    samples: float = 100_000,
    side: Side = "equal",
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check the probability of an event, drawn as booleans, by the exact binomial test."""
    simulation = _Simulation(claim, says, covers, samples, level)
    return simulation.compare(_test_probability, wrong, draw=draw, side=side, expected=expected)


def _distance(column: Floats, expected: Any) -> float:
    """The greatest gap between the sample's distribution function and the law's, which may have atoms."""
    values, counts = np.unique(column, return_counts=True)
    after = finite(expected.cdf(values), "the law's cdf")
    before = after.copy()
    if hasattr(expected, "pmf"):
        before -= expected.pmf(values)
    elif (tied := counts > 1).any():
        just_below = values - np.diff(values, prepend=values[0] - 1) / 1e6
        before[tied] = expected.cdf(just_below[tied])
    seen = counts.cumsum()
    return float(max((seen / len(column) - after).max(), (before - (seen - counts) / len(column)).max()))


def law(
    claim: str,
    says: str,
    draw: Draw,
    expected: Any,
    *,
    wrong: Wrongs,
    samples: float = 20_000,
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check a law by the Kolmogorov-Smirnov test, column by column. On a discrete law it is conservative.

    ``expected`` is anything with a ``cdf`` method, such as ``scipy.stats.norm(0, 2)`` or
    ``scipy.stats.poisson(3)``, or a second function like ``draw``, or a second set of data.
    """
    simulation = _Simulation(claim, says, covers, samples, level)

    def decide(draw: Draw, expected: Any) -> list[str]:
        rows = simulation.sample(draw)
        if getattr(expected, "numargs", 0):
            raise ValueError(f"the law {expected.name} needs its parameters, as in scipy.stats.poisson(3)")
        if hasattr(expected, "cdf"):
            distances = [_distance(column, expected) for column in rows.T]
            p_values = scipy.stats.kstwo.sf(distances, len(rows))
        else:
            if not callable(expected) and (np.ndim(expected) == 0 or len(expected) < _FEWEST):
                raise ValueError(f"expected must have a cdf, or draw samples, or hold some, not {expected!r}")
            others = simulation.sample(expected, "expected")
            if others.shape[1] != rows.shape[1]:
                raise ValueError(f"each draw has {rows.shape[1]} values, but expected has {others.shape[1]}")
            distances, p_values = scipy.stats.ks_2samp(rows, others, method="asymp")
        _reject(p_values, level, {"distance": float(max(distances))})
        return [counted(len(rows), "sample")]

    return simulation.run(decide, wrong, draw=draw, expected=expected)


def independent(
    claim: str,
    says: str,
    draw: Draw,
    *,
    wrong: Wrongs,
    samples: float = 20_000,
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check that the pair of arrays that ``draw`` returns, or is, are independent, column against column.

    Pearson's test on a table of quintiles sees dependence that leaves the correlation at zero.
    """
    simulation = _Simulation(claim, says, covers, samples, level)

    def quintiles(column: Floats) -> Any:
        values, labels = np.unique(column, return_inverse=True)
        return labels if len(values) <= 5 else np.digitize(column, np.quantile(column, [0.2, 0.4, 0.6, 0.8]))

    def decide(draw: Draw) -> list[str]:
        pair = simulation.raw(draw, "draw")
        if not np.iterable(pair) or len(pair := list(pair)) != 2:
            raise ValueError("independent needs a pair of arrays, each with one sample in each row")
        first, second = (simulation.rows(draw, side) for side in pair)
        if len(first) != len(second):
            raise ValueError(f"the two arrays have {len(first)} and {len(second)} rows")
        columns = product(map(quintiles, first.T), map(quintiles, second.T))
        tables = [scipy.stats.contingency.crosstab(a, b).count for a, b in columns]
        if any(min(t.shape) < 2 or scipy.stats.contingency.expected_freq(t).min() < 10 for t in tables):
            raise Undecided("a column is constant, or the sample is too small for a table of quintiles")
        p_values = [scipy.stats.chi2_contingency(table, correction=False).pvalue for table in tables]
        _reject(p_values, level, {"table": tables[int(np.argmin(p_values))]})
        return [counted(len(first), "sample")]

    return simulation.run(decide, wrong, draw=draw)


def rate(
    claim: str,
    says: str,
    draw: Draw | Mapping[Any, ArrayLike],
    sizes: Sequence[float],
    exponent: float,
    *,
    wrong: Wrongs,
    samples: float = 200,
    within: float = 0.0,
    level: float = LEVEL,
    covers: str = "instance",
) -> Evidence:
    """Check that a positive quantity scales as ``size ** exponent``.

    ``draw(rng, samples, size)`` is called for each size, and the mean logarithm is regressed on the log
    size. Data are a list with one array for each size, or a dict from size to array. ``within`` is a stated
    allowance for the bias of an asymptotic law at finite sizes.
    """
    simulation = _Simulation(claim, says, covers, samples, level)
    if len(set(sizes)) != len(sizes) or len(sizes) < 2 or min(sizes) <= 0 or not 0 <= within < np.inf:
        raise ValueError(f"a rate needs two or more distinct positive sizes and within >= 0, not {sizes}")
    centred = np.log(sizes) - np.log(sizes).mean()

    def decide(draw: Any, exponent: float) -> list[str]:
        if callable(draw):
            groups = [simulation.sample(draw, size, size) for size in sizes]
        else:
            data = [draw[size] for size in sizes if size in draw] if isinstance(draw, Mapping) else draw
            groups = [simulation.sample(group) for group in data] if np.iterable(data) else []
        if len(groups) != len(sizes) or len({len(group) for group in groups}) > 1:
            raise ValueError(f"a rate needs one array for each of the sizes {sizes}, all of one length")
        rows = np.hstack(groups)
        if rows.min() <= 0 or rows.shape[1] != len(sizes):
            raise Undecided("a rate needs one positive value for each sample")
        slopes = np.log(rows) @ centred / (centred @ centred)
        (slope,), (margin,) = _mean_and_margin(slopes[:, None], level / 2)
        if abs(slope - finite(exponent, "the exponent")) > margin + within:
            raise Refuted(f"the slope is {slope:.3f} ± {margin:.3f}, against {exponent:g}", {"slope": slope})
        notes = [counted(len(rows), "sample"), f"{len(sizes)} sizes"]
        return [*notes, f"allowance {within:g}"] if within else notes

    return simulation.run(decide, wrong, draw=draw, exponent=exponent)
