"""Past a size limit comes a quick refusal, and at an extreme scale the right answer or a clear error."""

import re
import warnings
from functools import cache
from itertools import count, permutations, product

import numpy as np
import pytest

from extremes import SCALES, refusals, right_or_refused
from proofbook import grammars as g
from proofbook.grammars import symmetry
from proofbook.grammars.posterior import DiagonalPosterior, GridPosterior, Laplace, laplace
from proofbook.grammars.sampler import effective_size, sample, split_rhat

MODULES = np.array([[[0.9, 0.4], [-0.3, 0.6]], [[0.2, -0.8], [0.7, 0.5]]])
SINGLES = [(1,), (2,)]
DEEP = [(1,), (1, 2), (2, 1)]
PAIRS = [(1, 2), (2, 1), (1, 1)]


def uniform(language, modules):
    return g.Grammar(language, np.ones(len(language)) / len(language), modules)


def anchors(r):
    return uniform([(a,) for a in range(1, r + 1)], np.arange(r).reshape(r, 1, 1))


def words(length):
    return uniform(list(product((1, 2), repeat=length)), MODULES)


def tasks(m, d=2):
    return g.sample_tasks(uniform([(1,)], [np.eye(d)]), m, d + 2, 1.0, rng=0)[0]


def wide(d):
    return uniform(DEEP, [np.eye(d), np.ones((d, d))])


def posterior():
    return DiagonalPosterior(SINGLES, tasks(1000), 1.0)


def column(size):
    return np.full((size, 1), 2.0)


TOO_LARGE = {
    "endless language": lambda: g.automorphisms((a,) for a in count(1)),
    "endless program": lambda: g.automorphisms([count(1)]),
    "huge symbol": lambda: g.automorphisms([(10**12,)]),
    "huge r": lambda: g.automorphisms(SINGLES, 10**9),
    "operators": lambda: uniform(words(12).language, np.zeros((2, 300, 300))).operators,
    "jacobian": lambda: wide(200).jacobian(),
    "hardness, wide": lambda: wide(200).hardness(),
    "hardness, many programs": lambda: words(14).hardness(),
    "hardness, many modules": lambda: uniform(
        list(permutations(range(1, 1001), 2))[::250], np.ones((1000, 1, 1))
    ).hardness(),
    "contexts": lambda: uniform([(1,) * n for n in range(900, 1000)], MODULES).context_law(),
    "sample": lambda: wide(2).sample(10**9, 10, 1.0, 0),
    "sample, examples": lambda: wide(2).sample(1, 10**12, 1.0, 0),
    "sample_tasks": lambda: tasks(10**10),
    "sample_tasks, examples": lambda: g.sample_tasks(wide(2), 5, 10**30, 1.0, 0),
    "reduce_tasks": lambda: g.reduce_tasks(*[np.broadcast_to(np.eye(2), (10**9, 2, 2))] * 2),
    "likelihood": lambda: g.log_likelihood(words(13), tasks(10**5), 1.0),
    "quotient_distance": lambda: g.quotient_distance(*[anchors(20_000)] * 2),
    "equivalent, many": lambda: g.equivalent_libraries(anchors(5000)),
    "equivalent, wide": lambda: g.equivalent_libraries(uniform(PAIRS[:2], wide(100).modules)),
    "local_exponent": lambda: g.local_exponent(words(13), MODULES),
    "hellinger, draws": lambda: g.mean_hellinger2(wide(2), wide(2), np.eye(2), 1.0, draws=10**12),
    "hellinger, programs": lambda: g.mean_hellinger2(words(10), words(10), np.eye(2), 1.0),
    "duplicated_hellinger2": lambda: g.duplicated_hellinger2(np.broadcast_to(1.0, 10**9)),
    "duplicated_chi2": lambda: g.duplicated_chi2(column(10**5), column(10**5).T),
    "contraction_rate": lambda: g.contraction_rate(1, 1, 1, column(10**5), column(10**5).T),
    "design_event": lambda: g.design_event_probability(column(10**5), column(10**5).T, 0.5),
    "fit, starts": lambda: g.fit(SINGLES, tasks(9), starts=10**9),
    "fit, long program": lambda: g.fit([(1,), (1, 2) * 100], tasks(9)),
    "fit, programs": lambda: g.fit(words(9).language, tasks(600), weights=words(9).weights),
    "fit, parameters": lambda: g.fit(SINGLES, tasks(9, d=40)),
    "fit, diagonal": lambda: g.fit(DEEP, tasks(9, d=200), diagonal=True),
    "fit, tasks": lambda: g.fit(anchors(200).language, tasks(10**6, d=1)),
    "fit, all three": lambda: g.fit(anchors(100).language, tasks(10**4, d=1), starts=1000),
    "grid": lambda: GridPosterior([np.arange(10**5)] * 2, np.broadcast_to(0.0, (10**5, 10**5))),
    "diagonal posterior": lambda: DiagonalPosterior(anchors(5000).language, tasks(9), 1.0),
    "laplace": lambda: laplace(posterior(), np.ones((10**6, 5))),
    "laplace draws": lambda: Laplace(np.ones(5), 0, np.eye(5), True, False, True).draw(10**10),
    "sampler, length": lambda: sample(posterior(), np.ones((2, 5)), 10**9, 10**9),
    "sampler, chains": lambda: sample(posterior(), np.ones((10**6, 5))),
}


@pytest.fixture(scope="module")
def refused():
    return refusals(__file__)


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_size_past_the_limit_is_refused_under_caps_on_memory_and_time(refused, name):
    assert re.match(r"ValueError: .*(the limit is|from 1 to|fit takes) \d", refused[name])


def test_a_long_search_for_the_group_is_cut_short(monkeypatch):
    cycle = [(a, a % 30 + 1) for a in range(1, 31)]
    assert len(g.automorphisms(cycle)) == 30
    monkeypatch.setattr(symmetry, "MOST_VISITS", 10_000)
    with pytest.raises(ValueError, match="too large and regular"):
        g.automorphisms(cycle)


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: g.quotient_distance(fit, fit.grammar),
        lambda fit: g.best_relabelling(fit.grammar, fit),
        lambda fit: g.mean_hellinger2(fit, fit, np.eye(2), 1.0),
        lambda fit: g.log_likelihood(fit, tasks(3), 1.0),
        lambda fit: g.full_log_likelihood(fit, tasks(3), 1.0),
        lambda fit: g.responsibilities(fit, tasks(3), 1.0),
        lambda fit: g.sample_tasks(fit, 3, 3, 1.0, 0),
        lambda fit: g.local_exponent(fit, MODULES),
        g.equivalent_libraries,
    ],
)
def test_a_fit_in_place_of_its_grammar_is_named(call):
    with pytest.raises(ValueError, match=r"must be a Grammar, not a Fit: pass its \.grammar"):
        call(fitted("singles", 1, 1))


def raw(language, x_unit=1, y_unit=1):
    _, inputs, outputs = uniform(language, MODULES).sample(30, 6, 0.2, rng=0)
    return inputs * x_unit, outputs * y_unit


@cache
def fitted(kind, x_unit, y_unit, **options):
    language = {"singles": SINGLES, "pairs": PAIRS}[kind]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", g.FitWarning)
        return g.fit(language, g.reduce_tasks(*raw(language, x_unit, y_unit)), starts=2, **options)


def in_units(found, x_unit, y_unit):
    """What a fit says in the original units, whichever way round its programs are."""
    return [*np.sort(found.grammar.operators, axis=None) * (x_unit / y_unit), found.sigma / y_unit]


def labels(s):
    """With programs of two symbols each, scaling the modules scales each label by a known power."""
    h = uniform(PAIRS, s * MODULES).hardness()
    return [h.delta_ctx / s / s / s / s, h.lambda_lin / s / s, h.gamma_comp / s / s, h.kappa]


def distance(s):
    return g.quotient_distance(uniform(SINGLES, s * MODULES), uniform(SINGLES, s * (MODULES[::-1] + 0.1))) / s


def likelihoods(s, x_unit=1):
    data = g.reduce_tasks(*raw(SINGLES, x_unit, s))
    arguments = uniform(SINGLES, MODULES * (s / x_unit)), data, 2 * s
    return [g.responsibilities(*arguments)[:, 0], g.full_log_likelihood(*arguments) + 12 * np.log(s)]


def hellinger(s):
    pair = (uniform(SINGLES, s * (MODULES + shift)) for shift in (0, 0.1))
    return g.mean_hellinger2(*pair, np.eye(2), s, draws=50)


def trade(s):
    (rival,) = g.equivalent_libraries(uniform(DEEP[:2], [s * MODULES[0], MODULES[1]]))
    return rival.operators / s


def exponent(module_unit, step_unit):
    twins = uniform(SINGLES, [module_unit * MODULES[0]] * 2)
    return g.local_exponent(twins, step_unit * np.array([MODULES[1], -MODULES[1]]))


def grid(s):
    axes = [s * np.arange(5.0)] * 2
    return GridPosterior(axes, -np.add.outer(range(5), range(5))).mass


def mode(s):
    data = g.reduce_tasks(*raw(SINGLES, s, s))
    return laplace(DiagonalPosterior(SINGLES, data, 0.5 * s), [[0.8, 0.5, 0.2, 0.4, 0]]).mode


def prediction(s):
    inputs, outputs = raw(SINGLES)
    return fitted("singles", 1, 1).predict(inputs[0, :1], outputs[0, :1], s * inputs[1]) / s


def diagnostics(s):
    draws = s * np.random.default_rng(0).normal(size=(2, 20))
    return [split_rhat(draws), effective_size(draws)]


#: Each is the same at every scale.
INVARIANTS = {
    "hardness": labels,
    "delta_ctx": lambda s: uniform(SINGLES, s * MODULES).delta_ctx(1, 2) / s / s,
    "distance": distance,
    "reduction, inputs": lambda s: g.reduce_tasks(*raw(SINGLES, s, 1)).grams / s / s,
    "reduction, outputs": lambda s: g.reduce_tasks(*raw(SINGLES, 1, s)).residuals / s / s,
    "sample_tasks": lambda s: g.sample_tasks(uniform(SINGLES, s * MODULES), 3, 4, s, 0)[0].residuals / s / s,
    "likelihood": likelihoods,
    "likelihood, both": lambda s: likelihoods(s, s),
    "likelihood, opposite": lambda s: likelihoods(s, 1 / s),
    "hellinger": hellinger,
    "trade": trade,
    "exponent": lambda s: exponent(s, s),
    "exponent, direction": lambda s: exponent(1, s),
    "grid": grid,
    "mode": mode,
    "prediction": prediction,
    "diagnostics": diagnostics,
    "fit, outputs": lambda s: in_units(fitted("singles", 1, s), 1, s),
    "fit, inputs": lambda s: in_units(fitted("singles", s, 1), s, 1),
    "fit, opposite": lambda s: in_units(fitted("singles", 1 / s, s), 1 / s, s),
    "fit, sigma": lambda s: in_units(fitted("singles", 1, s, sigma=0.2 * s), 1, s),
    "fit, deep": lambda s: in_units(fitted("pairs", 1, s), 1, s),
    "fit, deep, both": lambda s: in_units(fitted("pairs", s, s), s, s),
    "fit, errors": lambda s: np.sort(fitted("singles", 1 / s, s).standard_errors.modules, axis=None) / s / s,
}


@pytest.mark.parametrize("name", INVARIANTS)
def test_an_extreme_scale_gives_the_right_answer_or_a_clear_error(name):
    invariant = INVARIANTS[name]
    expected = invariant(1)
    for scale in SCALES:
        right_or_refused(lambda: invariant(scale), expected, scale, 1e-3 if "fit" in name else 1e-7)  # noqa: B023


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_distance_is_right_at_any_scale(scale):
    assert distance(scale) == pytest.approx(0.4)


def test_a_program_that_overflows_is_named():
    grammar = uniform([(1,), (1,) * 400], [[[10.0]]])
    with pytest.raises(ValueError, match=r"operator of language\[1\] would be too large"):
        grammar.operators  # noqa: B018
    with pytest.raises(ValueError, match="hardness labels would be too large"):
        grammar.hardness()


def test_a_harmless_underflow_does_not_stop_the_labels():
    assert uniform([(1,), (1,) * 400], [[[0.1]]]).hardness().gamma_comp == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": 1e-200}, "sigma must be between"),
        ({"sigma": 1e200}, "sigma must be between"),
        ({"sigma": 1e-20}, "lost in the rounding"),
        ({"bound": 1e-200}, "bound must be between"),
        ({"prior": g.Prior(scale=1e-200)}, "scale must be between"),
        ({"prior": g.Prior(mean=1e200, scale=1)}, "mean must be between"),
    ],
)
def test_an_extreme_option_of_fit_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        g.fit(SINGLES, tasks(9), **options)


@pytest.mark.parametrize("kind", ["singles", "pairs"])
def test_a_sigma_far_below_the_noise_still_finds_the_clusters(kind):
    # At either level every task belongs wholly to its nearest program, so the optimum is the same.
    tiny, small = (in_units(fitted(kind, 1, 1, sigma=sigma), 1, 1)[:-1] for sigma in (1e-13, 1e-3))
    assert tiny == pytest.approx(small, abs=1e-5)


def test_a_prior_may_shrink_the_modules_to_nothing():
    found = fitted("pairs", 1, 1, prior=g.Prior(scale=1e-29))
    assert found.grammar.modules == pytest.approx(0 * MODULES)
    assert found.hardness.gamma_comp == pytest.approx(0)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("length", "unit"), [(50, 1e10), (8, 1e28)])
def test_a_search_whose_products_all_overflow_says_so(length, unit):
    truth = uniform([(1,), (1,) * length], [[[1.01]]])
    _, inputs, outputs = truth.sample(30, 6, 0.1, rng=0)
    with pytest.raises(ValueError, match=r"products of modules .* too large"):
        g.fit(truth.language, g.reduce_tasks(inputs, unit * outputs), starts=2)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_search_survives_candidates_that_overflow():
    # The short program given the long one's operator, 2e5, would overflow when its 50th power is squared.
    truth = uniform([(1,), (1,) * 50], [[[1.28]]])
    found = g.fit(truth.language, g.sample_tasks(truth, 30, 6, 0.1, rng=0)[0], starts=2)
    assert found.grammar.modules.item() == pytest.approx(1.28)


def test_rounding_does_not_choose_the_program():
    far = g.reduce_tasks(*raw(SINGLES, 1, 1e30))
    with pytest.raises(ValueError, match="rounding hides which is nearest"):
        g.responsibilities(uniform(SINGLES, MODULES), far, 1.0)


def test_formulas_at_the_ends_of_their_ranges():
    assert g.duplicated_chi2(1e300, [0, 1e-200, 0.4]).tolist() == [0, np.inf, np.inf]
    assert g.duplicated_hellinger2([1e-200, 1e300]) == pytest.approx([0, 1])
    assert g.design_event_probability(5, 1e300, 1e-300) == 0
