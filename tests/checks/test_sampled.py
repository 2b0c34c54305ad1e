"""The exact, numerical and simulated checks, and the records that all checks publish."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from proofbook import checks
from proofbook.checks import CheckFailed, Refuted, Undecided, Vacuous, Wrong, bounded, close, exact
from proofbook.seeding import stream


def normal(rng, n):
    return rng.normal(size=n)


def skewed(rng, n):
    return rng.exponential(size=n)


def coins(rng, n):
    return rng.random(n) < 0.3


def apart(rng, n):
    return rng.normal(size=n), rng.normal(size=(n, 2))


def uncorrelated_but_dependent(rng, n):
    first = rng.normal(size=n)
    return first, first**2 + rng.normal(size=n)


def error_of_a_mean(rng, n, size):
    return np.abs(rng.normal(size=n)) / np.sqrt(size)


def test_the_three_failures_are_kept_apart():
    kinds = (Refuted, Undecided, Vacuous)
    assert all(issubclass(a, CheckFailed) and (a is b or not issubclass(a, b)) for a in kinds for b in kinds)


def test_exact_counts_the_cases_that_meet_the_hypothesis(capsys):
    halves = [Fraction(k, 2) for k in range(-2, 5)]
    record = exact(
        "c",
        "squares shrink",
        halves,
        lambda x: x * x <= x,
        given=lambda x: 0 <= x <= 1,
        wrong=Wrong("for all x", given=None),
    )
    assert record.detail == "3 of 7 cases apply"
    assert capsys.readouterr().out == f"{record}\n"
    assert "for all x" in str(record)


@pytest.mark.parametrize(
    ("cases", "holds", "failure"),
    [
        ([1, 2], lambda x: x < 2, Refuted),
        ([], lambda x: True, Vacuous),
        ([1], lambda x: None, Undecided),
        ([1], lambda x: sp.Symbol("y") > x, Undecided),
        ([(1, [0.5])], lambda x, y: True, ValueError),
    ],
)
def test_exact_failures(cases, holds, failure):
    with pytest.raises(failure):
        exact("c", "s", cases, holds, wrong=Wrong("w", lambda *case: False))


def test_a_failed_check_publishes_nothing(capsys):
    with pytest.raises(Vacuous):
        exact("c", "s", [1], lambda x: x > 0, wrong=Wrong("w", lambda x: x >= 0))
    assert capsys.readouterr().out == ""


def test_close_is_relative_however_small_the_values():
    close("c", "s", 1e-300, 1e-300 * (1 + 1e-12), wrong=Wrong("w", 1e-300 * (1 + 1e-8)))
    with pytest.raises(Refuted) as caught:
        close("c", "s", [1, 1e-300], [1, 2e-300], wrong=Wrong("w", 3))
    assert caught.value.witness["index"] == (1,)


def test_bounded_reports_the_slack():
    assert bounded("c", "s", [1, 1], [2, 4], wrong=Wrong("w", 0.9)).slack == "×2 to ×4"
    assert (
        bounded("c", "s", -9000, -9000 + np.log(1e6), log=True, wrong=Wrong("w", -9001)).slack == "$×10^{6}$"
    )
    with pytest.raises(Refuted):
        bounded("c", "s", 1 + 1e-15, 1, wrong=Wrong("w", 0.9))
    with pytest.raises(Vacuous):
        bounded("c", "s", 1, 3, wrong=Wrong("w", 2))


@pytest.mark.parametrize("check", [close, bounded])
@pytest.mark.parametrize("values", [np.nan, [], [1, np.inf]])
def test_nan_infinity_and_nothing_decide_nothing(check, values):
    with pytest.raises(Undecided):
        check("c", "s", values, values, wrong=Wrong("w", -1))
    with pytest.raises(Undecided, match="wrong version"):
        check("c", "s", 1, 1, wrong=Wrong("w", values))


def test_numerical_misuse_is_named():
    with pytest.raises(ValueError, match="a step or an instance"):
        close("c", "s", 1, 1, wrong=Wrong("w", 2), covers="statement")
    with pytest.raises(ValueError, match="a step or an instance"):
        checks.mean("c", "s", normal, 0, wrong=Wrong("w", 1), covers="part 1")
    with pytest.raises(ValueError, match="shapes"):
        close("c", "s", np.ones((3, 1)), np.ones(3), wrong=Wrong("w", 2))
    with pytest.raises(TypeError, match="what it changes"):
        close("c", "s", 1, 1, wrong=2)


# check, arguments before the last, true last argument, near miss, options
SIMULATED = {
    "mean": (checks.mean, [normal], 0, 0.7, {}),
    "skewed mean": (checks.mean, [skewed], 1, 2, {}),
    "bound on a mean": (checks.mean, [skewed], 1, 0.6, {"side": "at most"}),
    "several means": (checks.mean, [lambda rng, n: rng.normal(size=(n, 5))], 0, [0, 0, 0, 0, 0.7], {}),
    "probability": (checks.probability, [coins], 0.3, 0.55, {}),
    "bound on a probability": (checks.probability, [coins], 0.3, 0.55, {"side": "at least"}),
    "law": (checks.law, [normal], stats.norm(), stats.norm(0.7), {}),
    "two samples": (checks.law, [normal], normal, skewed, {}),
    "independence": (checks.independent, [], apart, uncorrelated_but_dependent, {}),
    "rate": (checks.rate, [error_of_a_mean, [10, 100, 1000]], -0.5, -0.25, {}),
}


@pytest.mark.parametrize("name", SIMULATED)
def test_a_simulated_claim_passes_and_its_near_miss_is_refuted(name):
    check, first, true, near_miss, options = SIMULATED[name]
    assert (
        check("c", name, *first, true, wrong=Wrong("w", near_miss), samples=4000, **options).method
        == "simulated"
    )
    with pytest.raises(Refuted):
        check("c", name, *first, near_miss, wrong=Wrong("w", true), samples=4000, **options)
    with pytest.raises(Vacuous):
        check("c", name, *first, true, wrong=Wrong("w", true), samples=4000, **options)
    with pytest.raises(Undecided):
        check("c", name, *first, true, wrong=Wrong("w", near_miss), samples=0, **options)


@pytest.mark.parametrize("name", SIMULATED)
def test_false_alarms_come_at_about_the_stated_level(name):
    check, first, true, near_miss, options = SIMULATED[name]
    trials, alarms = 500, 0
    for trial in range(trials):
        try:
            check(
                "c",
                f"{name} {trial}",
                *first,
                true,
                wrong=Wrong("w", near_miss),
                samples=600,
                level=0.05,
                **options,
            )
        except Refuted:
            alarms += 1
    # Discreteness and the allowance for skew make some tests conservative, but none may be blind.
    assert 3 <= alarms <= stats.binom(trials, 0.05).isf(1e-4)


@pytest.mark.parametrize(
    "draw",
    [lambda rng, n: np.zeros(n), lambda rng, n: np.full(n, np.nan), lambda rng, n: np.arange(n) < 3],
    ids=["sees no mass", "nan", "three hits"],
)
def test_a_sample_that_cannot_estimate_its_own_error_is_undecided(draw):
    with pytest.raises(Undecided):
        checks.mean("c", "s", draw, 1, side="at most", wrong=Wrong("w", -1))


@pytest.mark.parametrize(
    ("check", "draw", "true"), [(checks.mean, normal, 0.0), (checks.probability, coins, 0.3)]
)
def test_too_few_samples_to_be_sure_of_the_wrong_version_is_vacuous(check, draw, true):
    spread = draw(np.random.default_rng(0), 10_000).std()
    with pytest.raises(Vacuous, match="too few"):
        check("c", "s", draw, true, wrong=Wrong("w", true + 0.08 * spread), samples=10_000)


def test_one_setting_moves_every_stream(monkeypatch):
    def first_draws():
        seen = []
        checks.mean(
            "c", "s", lambda rng, n: seen.append(rng.random()) or normal(rng, n), 0, wrong=Wrong("w", 1)
        )
        return seen[0], stream("a").random(), stream("b").random()

    monkeypatch.setenv("PROOFBOOK_SEED", "1")
    before = first_draws()
    assert first_draws() == before
    monkeypatch.setenv("PROOFBOOK_SEED", "2")
    assert len({*before, *first_draws()}) == 6
    monkeypatch.setenv("PROOFBOOK_SEED", "two")
    with pytest.raises(ValueError, match="PROOFBOOK_SEED"):
        stream("a")


@pytest.mark.parametrize(
    ("hit", "side", "claimed", "wrong"), [(1, "at most", 0.6, 0.4), (0, "at least", 0.4, 0.6)]
)
def test_the_binomial_tail_includes_the_count_seen(hit, side, claimed, wrong):
    # Twenty alike have chance 0.6**20 = 4e-5 under the claim, which is above the level, and 1e-8 if not.
    def draw(rng, samples):
        return np.full(samples, hit)

    record = checks.probability("c", "s", draw, claimed, side=side, samples=20, wrong=Wrong("nearer", wrong))
    assert record.method == "simulated"


OFF = Wrong("one more", 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: checks.mean("c", "s", normal, 0, wrong=OFF, level=2), "level must lie"),
        (
            lambda: checks.mean("c", "s", lambda rng, n: rng.normal(size=9), 0, wrong=OFF),
            "one for each sample",
        ),
        (lambda: checks.mean("c", "s", normal, 0, wrong=OFF, side="above"), "side must be"),
        (lambda: checks.mean("c", "s", normal, [0, 0], wrong=OFF), "but expected has 2"),
        (lambda: checks.mean(" ", "s", normal, 0, wrong=OFF), "the id of its claim"),
        (lambda: checks.probability("c", "s", normal, 0.5, wrong=OFF), "must return booleans"),
        (lambda: checks.rate("c", "s", normal, [4, 4], 0, wrong=OFF), "distinct positive sizes"),
        (lambda: close("c", "s", 1j, 0, wrong=OFF), "is complex"),
        (lambda: close("c", "s", 0, 0, wrong=OFF, rtol=1), "tolerances need"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_draws_that_cannot_be_tested_are_undecided():
    with pytest.raises(Undecided, match="one positive value"):
        checks.rate("c", "s", lambda rng, n, size: normal(rng, n), [4, 8], 0, wrong=OFF)
    with pytest.raises(Undecided, match="a column is constant"):
        checks.independent(
            "c", "s", lambda rng, n: (normal(rng, n), np.ones(n)), wrong=Wrong("itself", normal)
        )


def existing(first, name):
    """A check's arguments, with data in place of each function that draws."""
    rng = stream(name)
    if name == "rate":
        return [[first[0](rng, 3000, size) for size in first[1]], *first[1:]]
    return [each(rng, 3000) if callable(each) else each for each in first]


@pytest.mark.parametrize("name", SIMULATED)
def test_data_may_stand_in_for_a_draw(name):
    check, first, true, near_miss, options = SIMULATED[name]
    *first, true, near_miss = existing([*first, true, near_miss], name)
    record = check("c", name, *first, true, wrong=Wrong("w", near_miss), **options)
    assert record.detail.startswith("3,000 samples")
    with pytest.raises(Refuted):
        check("c", name, *first, near_miss, wrong=Wrong("w", true), **options)


def test_a_wrong_version_may_bring_data_and_samples_may_be_written_as_a_float():
    shifted = Wrong("shifted", draw=normal(stream("shifted"), 500) + 1)
    assert checks.mean("c", "s", normal, 0, samples=1e4, wrong=shifted).detail.startswith("10,000 samples")


class Censored:
    """The positive part of a normal variable: an atom, and no ``pmf``."""

    def cdf(self, x):
        return np.where(x < 0, 0, stats.norm.cdf(x))


@pytest.mark.parametrize(
    ("true", "near_miss"),
    [
        (stats.poisson(3), stats.poisson(3.2)),
        (stats.bernoulli(0.3), stats.bernoulli(0.35)),
        (stats.binom(10, 0.5, loc=-5), stats.norm(0, 2.5**0.5)),
        (stats.hypergeom(20, 7, 12), stats.binom(12, 7 / 20)),
    ],
)
def test_discrete_laws(true, near_miss):
    def draw(rng, samples):
        return true.rvs(samples, random_state=rng)

    assert checks.law("c", "s", draw, true, wrong=Wrong("w", near_miss)).method == "simulated"
    with pytest.raises(Refuted):
        checks.law("c", "s", draw, near_miss, wrong=Wrong("w", true))


def test_a_law_with_an_atom_and_the_plain_statistic():
    data = normal(stream("atom"), 5000)
    checks.law("c", "s", np.maximum(data, 0), Censored(), wrong=Wrong("no atom", stats.halfnorm()))
    with pytest.raises(Refuted) as caught:
        checks.law("c", "s", data, stats.norm(0.3), wrong=OFF)
    assert caught.value.witness["distance"] == pytest.approx(stats.ks_1samp(data, stats.norm(0.3).cdf)[0])


@pytest.mark.parametrize("check", [checks.mean, checks.probability])
@pytest.mark.parametrize(
    ("side", "word", "sign"), [("at most", "an excess", 1), ("at least", "a shortfall", -1)]
)
def test_a_one_sided_line_says_what_it_could_miss(check, side, word, sign):
    def run(chance):
        wrong = Wrong("w", 0.5 - sign * 0.1)
        return check("c", "s", lambda rng, n: rng.random(n) < chance, 0.5, side=side, wrong=wrong)

    # Twice 4.75 standard errors of 0.5 / sqrt(100,000) is 0.015.
    assert f"could miss {word} below 0.02," in run(0.5 + sign * 0.001).detail
    with pytest.raises(Refuted):
        run(0.5 + sign * 0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: checks.mean("c", "s", normal, 0, wrong=OFF, samples=10.5), "whole number"),
        (lambda: checks.mean("c", "s", 3, 0, wrong=OFF), "one sample in each row"),
        (lambda: checks.law("c", "s", normal, [0.5, 0.5], wrong=OFF), "must have a cdf"),
        (lambda: checks.law("c", "s", normal, np.ones((9, 2)), wrong=OFF), "but expected has 2"),
        (lambda: checks.independent("c", "s", normal, wrong=OFF), "a pair of arrays"),
        (lambda: checks.independent("c", "s", ([1, 2], [1, 2, 3]), wrong=OFF), "2 and 3 rows"),
        (lambda: checks.rate("c", "s", {4: [1, 2]}, [4, 8], 0, wrong=OFF), "one array for each"),
        (lambda: close("c", "s", [1, 2], [1, 2, 3], wrong=OFF), "the two sides have shapes"),
        (lambda: close("c", "s", [[1], [1, 2]], 1, wrong=OFF), "computed must be a real number"),
        (lambda: close("c", "s", 1, sp.Symbol("x"), wrong=OFF), "expected must be a real number"),
        (lambda: close("c", "s", None, 1, wrong=OFF), "it is None"),
        (lambda: bounded("c", "s", 1, 10**400, wrong=OFF), "too large for a float"),
        (lambda: bounded("c", "s", 1, 2, wrong=OFF, rtol="1%"), "tolerances need"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
