"""``fit`` as a user meets it. The yardstick is the optimum nearest to the truth, which ``fit`` never sees."""

import warnings
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax

from proofbook.grammars import (
    FitWarning,
    Grammar,
    Prior,
    equivalent_libraries,
    fit,
    full_log_likelihood,
    quotient_distance,
    reduce_tasks,
    sample_tasks,
)
from proofbook.grammars.fitting.matching import candidate_libraries
from proofbook.grammars.fitting.mixtures import Mixture
from proofbook.grammars.fitting.objective import Objective
from proofbook.grammars.fitting.optimum import Target
from proofbook.grammars.fitting.search import Search
from proofbook.seeding import stream

pytestmark = pytest.mark.filterwarnings("error")
may_tie = pytest.mark.usefixtures("ties_allowed")

MODULES = [[[0.9, 0.4], [-0.3, 0.6]], [[0.2, -0.8], [0.7, 0.5]]]
TRUTH = Grammar([(1,), (2,), (1, 2), (2, 1, 1)], [0.1, 0.2, 0.3, 0.4], MODULES)
TASKS, PROGRAMS = sample_tasks(TRUTH, 120, 12, 0.3, rng=0)


@pytest.fixture
def ties_allowed():
    """Random truths may have rare or nearly equal programs, about which fit is right to warn."""
    warnings.filterwarnings("ignore", "the fit ties")


def singles(count):
    return [(a,) for a in range(1, count + 1)]


def random_grammar(language, shape, rng, diagonal=False):
    modules = rng.normal(size=(max(map(max, language)), *shape)) * (np.eye(shape[0]) if diagonal else 1)
    return Grammar(language, rng.dirichlet([5] * len(language)), modules)


def raw_tasks(grammar, inputs, sigma, rng):
    operators = grammar.operators[rng.choice(len(grammar.language), len(inputs), p=grammar.weights)]
    return reduce_tasks(inputs, rng.normal(inputs @ operators.mT, sigma))


def mixture_of(language, tasks, untied=True, prior=None, **options):
    return Mixture(Target(Objective(language, tasks, **options), prior, None), tasks, untied)


def from_the_truth(truth, tasks, sigma, diagonal=False):
    objective = Objective(truth.language, tasks, diagonal=diagonal)
    return Target(objective, None, None).maximise(objective.pack(truth.weights, truth.modules, sigma)).value


@may_tie
@pytest.mark.parametrize("data", range(4))
def test_eight_components_on_three_dozen_tasks_whatever_the_seed(data):
    rng = np.random.default_rng(data)
    truth = random_grammar(singles(8), (1, 3), rng)
    tasks, _ = sample_tasks(truth, 36, 10, 0.5, rng)
    values = [fit(truth.language, tasks, rng=seed).full_log_likelihood for seed in range(3)]
    assert np.ptp(values) < 0.01
    assert min(values) > from_the_truth(truth, tasks, 0.5) - 0.01


@may_tie
@pytest.mark.parametrize(
    ("language", "diagonal"),
    [
        ([(1,), (1, 2), (2, 3), (3, 1, 2), (2, 2, 1), (1, 3, 3, 2)], False),
        ([(1, 2), (2, 3), (3, 1), (1, 2, 3), (3, 2, 1, 1)], False),
        ([(1, 1), (1, 1, 1), (2, 1, 2), (2, 2, 2)], False),
        ([(1,), (1, 2), (2, 3), (3, 3, 1), (2, 2)], True),
    ],
    ids=["deep", "no module alone", "powers", "diagonal"],
)
def test_deep_programs(language, diagonal):
    rng = np.random.default_rng(0)
    truth = random_grammar(language, (2, 2), rng, diagonal)
    tasks, _ = sample_tasks(truth, 100, 12, 0.3, rng)
    found = fit(language, tasks, diagonal=diagonal, starts=10)
    assert found.converged
    assert found.full_log_likelihood > from_the_truth(truth, tasks, 0.3, diagonal) - 0.01
    assert found.grammar.modules[:, 0, 1].any() != diagonal


def test_the_beam_keeps_all_candidates_until_a_program_tests_them():
    # Any clusters suit the first three programs: 210 ties, in a beam of 30. No order of clusters may matter.
    language = [(1,), (1, 2), (2, 3), (3, 1, 2), (2, 3, 3), (1, 3, 3, 2), (3, 2, 1)]
    rng = np.random.default_rng(0)
    truth = Grammar(language, [1 / 7] * 7, [*MODULES, [[1.3, 0.5], [0.2, -0.7]]])
    assert truth.hardness().kappa == 1
    tasks, _ = sample_tasks(truth, 90, 12, 0.05, rng)
    mixture = mixture_of(language, tasks)
    for shift in range(7):
        clusters = mixture.place(np.roll(truth.operators, shift, axis=0)[None]).take(0)
        assert_allclose(candidate_libraries(mixture, clusters, 30, rng)[0], truth.modules, atol=0.02)


@may_tie
@pytest.mark.parametrize("data", range(4))
def test_deep_programs_on_features_of_very_different_spread(data):
    rng = np.random.default_rng(data)
    truth = random_grammar([(1,), (1, 2), (2, 1), (2, 2, 1)], (2, 2), rng)
    tasks = raw_tasks(truth, rng.normal(3, 1, (60, 8, 2)) * [1000, 0.01], 0.7, rng)
    found = fit(truth.language, tasks, starts=8)
    assert found.full_log_likelihood > from_the_truth(truth, tasks, 0.7) - 0.01


def test_the_units_of_a_regression_do_not_matter():
    truth = Grammar(singles(3), [0.2, 0.3, 0.5], [[[1, 0, 2]], [[0, 1, -1]], [[-1, 1, 0]]])
    _, inputs, outputs = truth.sample(40, 8, 0.5, rng=0)
    change = np.array([[1e6, 0, 0], [0, 1e-4, 2000], [0, 0, 1]])
    plain = fit(truth.language, reduce_tasks(inputs, outputs))
    raw = fit(truth.language, reduce_tasks(inputs @ change, 1000 * outputs))
    back = Grammar(truth.language, raw.grammar.weights, raw.grammar.modules @ change.T / 1000)
    assert quotient_distance(back, plain.grammar) < 1e-4
    assert_allclose(raw.sigma, 1000 * plain.sigma, rtol=1e-6)


def test_one_program_is_least_squares_with_its_textbook_errors():
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=(n, 3)) for n in (3, 9, 5, 20)]
    outputs = [rng.normal(x @ [1, 2, 3]) for x in inputs]
    x, y = np.concatenate(inputs), np.concatenate(outputs)
    slopes, (residual,), *_ = np.linalg.lstsq(x, y)
    sigma = np.sqrt(residual / len(y))
    found = fit([(1,)], reduce_tasks(inputs, outputs))
    errors = found.standard_errors
    assert_allclose([*found.grammar.modules.flat, found.sigma], [*slopes, sigma], rtol=1e-6)
    assert_allclose(errors.modules.ravel(), sigma * np.sqrt(np.diag(np.linalg.inv(x.T @ x))), rtol=1e-6)
    assert_allclose(errors.sigma, sigma / np.sqrt(2 * len(y)), rtol=1e-6)


def test_standard_errors_are_the_spread_over_repeated_experiments():
    rng, scores, repeats = np.random.default_rng(0), [], 100
    truth = Grammar([(1,), (1, 1), (1, 2)], [0.2, 0.3, 0.5], MODULES)
    for _ in range(repeats):
        found = fit(truth.language, sample_tasks(truth, 300, 6, 0.3, rng)[0], starts=1)
        gaps = found.grammar.weights - truth.weights, found.grammar.modules - MODULES, found.sigma - 0.3
        scores.append(np.hstack([np.ravel(a / b) for a, b in zip(gaps, found.standard_errors, strict=True)]))
    spread = np.sqrt(np.mean(np.square(scores), axis=0))
    assert_allclose(spread, 1, atol=4 / np.sqrt(2 * repeats))


def test_the_report_describes_the_fitted_grammar():
    found = fit(TRUTH.language, TASKS, starts=4)
    assert (found.converged, found.at_bound, found.rivals) == (True, False, ())
    assert found.hardness == found.grammar.hardness()
    assert (found.responsibilities.argmax(axis=1) == PROGRAMS).mean() > 0.95
    assert_allclose(found.responsibilities.mean(axis=0), found.grammar.weights, atol=1e-5)
    assert_allclose(found.full_log_likelihood, full_log_likelihood(found.grammar, TASKS, found.sigma).sum())
    assert fit(TRUTH.language, TASKS, starts=4).grammar == found.grammar


def test_given_weights_and_sigma_are_kept():
    found = fit(TRUTH.language, TASKS, 0.3, weights=TRUTH.weights, starts=4)
    assert_array_equal(found.grammar.weights, TRUTH.weights)
    assert (found.sigma, found.standard_errors.sigma, found.standard_errors.weights.any()) == (0.3, 0, False)
    assert (abs(found.grammar.modules - MODULES) < 5 * found.standard_errors.modules).all()


def test_many_tasks_with_a_program_too_rare_for_the_sample():
    common = Grammar(singles(2), [0.5, 0.5], [[[1, 0]], [[0, 1]]])
    _, inputs, outputs = common.sample(10_000, 8, 0.3, rng=0)
    outputs[:2] += inputs[:2] @ [[5], [5]]
    rare = fit(singles(3), reduce_tasks(inputs, outputs)).grammar.weights.min()
    assert_allclose(rare, 2 / 10_000, rtol=0.01)


@pytest.mark.parametrize("starts", [1, 20])
def test_many_tasks_on_deep_programs(starts):
    tasks, _ = sample_tasks(TRUTH, 5000, 12, 0.3, rng=0)
    found = fit(TRUTH.language, tasks, starts=starts)
    assert found.full_log_likelihood > from_the_truth(TRUTH, tasks, 0.3) - 0.01


def test_a_prior_gives_the_mode_that_a_plain_optimiser_finds():
    def loss(x):
        grammar = Grammar(TRUTH.language, softmax([*x[8:], 0]), x[:8].reshape(2, 2, 2))
        log_prior = -((x[:8] - 0.5) ** 2).sum() / (2 * 0.1**2) + 9 * np.log(grammar.weights).sum()
        return -full_log_likelihood(grammar, TASKS, 0.3).sum() - log_prior

    plain = minimize(loss, np.append(MODULES, np.zeros(3))).x
    prior = Prior(mean=0.5, scale=0.1, concentration=10)
    found = fit(TRUTH.language, TASKS, 0.3, prior=prior, starts=4).grammar
    assert_allclose(found.modules.ravel(), plain[:8], atol=1e-4)
    assert_allclose(found.weights, softmax([*plain[8:], 0]), atol=1e-4)


def test_a_language_with_too_many_automorphisms_to_search():
    language = [z for a in range(1, 19, 2) for z in [(a,), (a, a + 1)]]  # nine interchangeable pairs
    modules = np.random.default_rng(0).normal(size=(18, 2, 2)) + np.eye(2)
    truth = Grammar(language, np.full(18, 1 / 18), modules)
    tasks, _ = sample_tasks(truth, 300, 8, 0.02, rng=1)
    with pytest.warns(FitWarning, match="the fit ties"):  # any two operators can form a pair
        found = fit(language, tasks, 0.02, starts=2)
    assert found.full_log_likelihood > full_log_likelihood(truth, tasks, 0.02).sum()


def test_a_bound_gives_the_optimum_that_a_plain_optimiser_finds():
    def loss(x):
        grammar = Grammar(TRUTH.language, TRUTH.weights, x.reshape(2, 2, 2))
        return -full_log_likelihood(grammar, TASKS, 0.3).mean()

    def slack(x):
        return 0.95 - np.linalg.norm(x.reshape(2, 2, 2), 2, axis=(1, 2))

    plain = minimize(loss, np.ravel(MODULES), constraints={"type": "ineq", "fun": slack}, tol=1e-12).x
    found = fit(TRUTH.language, TASKS, 0.3, weights=TRUTH.weights, bound=0.95, starts=4)
    assert found.at_bound
    assert slack(found.grammar.modules).min() >= 0
    assert_allclose(found.grammar.modules.ravel(), plain, atol=1e-4)
    assert np.isnan(found.standard_errors.modules).all()
    assert not fit(TRUTH.language, TASKS, bound=2, starts=4).at_bound


def test_a_bound_does_not_hide_the_optimum_next_to_the_truth(monkeypatch):
    monkeypatch.setenv("PROOFBOOK_SEED", "411")  # on these data, clipped EM prefers an optimum 5.7 lower
    c, s = np.cos(np.radians(50)), np.sin(np.radians(50))
    truth = Grammar([(1,), (1, 2), (2, 1)], [0.2, 0.5, 0.3], [[[c, -s], [s, c]], [[1, 1], [0, 1]]])
    tasks = reduce_tasks(*truth.sample(200, 4, 0.8, stream("task family, noisy"))[1:])
    found = fit(truth.language, tasks, bound=1.4, starts=5)
    assert found.full_log_likelihood == pytest.approx(-2043.016, abs=0.01)  # SLSQP's value, from the truth


def test_a_bound_that_nearly_noiseless_data_press_against():
    tasks, _ = sample_tasks(TRUTH, 30, 6, 1e-6, rng=0)
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        found = fit(TRUTH.language, tasks, 1e-6, bound=0.5, starts=2)
    assert found.at_bound
    assert np.linalg.norm(found.grammar.modules, 2, axis=(1, 2)).max() <= 0.5 + 1e-12


def test_a_rival_that_trades_operators_is_reported():
    truth = Grammar([(1,), (1, 2)], [0.4, 0.6], MODULES)
    with pytest.warns(FitWarning, match="rival optima"):
        found = fit(truth.language, sample_tasks(truth, 60, 8, 0.3, rng=0)[0])
    (rival,), (exact,) = found.rivals, equivalent_libraries(found.grammar)
    assert quotient_distance(rival, exact) < 1e-4


def test_modules_seen_only_as_a_product_are_undetermined():
    truth = Grammar([(1, 2), (3,)], [0.5, 0.5], [*MODULES, np.eye(2)])
    with pytest.warns(FitWarning, match=r"do not determine modules \[1, 2\]"):
        found = fit(truth.language, sample_tasks(truth, 60, 8, 0.3, rng=0)[0])
    assert np.isfinite(found.standard_errors.modules).all(axis=(1, 2)).tolist() == [False, False, True]


def test_spare_programs_are_reported():
    with pytest.warns(FitWarning, match="try fewer programs"):
        fit(singles(3), TASKS[[0, 0, 0, 1, 1, 1]])


def test_searches_that_disagree_are_reported(monkeypatch):
    polish = Search._polish
    monkeypatch.setattr(Search, "_polish", lambda self, *args: polish(self, *args) - len(self.rounds))
    with pytest.warns(FitWarning, match="only 1 of 6 searches reached this optimum"):
        fit(singles(2), TASKS, starts=10)


def test_an_unfinished_climb_is_reported(monkeypatch):
    newton = Target._newton
    monkeypatch.setattr(Target, "_newton", lambda self, x, rival: newton(self, x + 0.01, steps=0))
    with pytest.warns(FitWarning, match="did not converge"):
        assert not fit(TRUTH.language, TASKS, starts=2).converged


def test_grunfeld_firms_against_every_split_in_two():
    frame = pytest.importorskip("statsmodels.datasets.grunfeld").load_pandas().data.assign(one=1.0)
    firms = [firm for _, firm in frame.groupby("firm")]
    tasks = reduce_tasks([f[["one", "value", "capital"]] for f in firms], [f["invest"] for f in firms])
    mixture = mixture_of(singles(2), tasks)
    splits = np.array([np.eye(2)[:, (0, *rest)] for rest in product((0, 1), repeat=10)])
    optima = mixture.climb(mixture.place(mixture.pool(splits)[0], splits))
    _, weights, modules, sigma, _ = optima.take(optima.values.argmax())
    exhaustive = full_log_likelihood(Grammar(singles(2), weights, modules), tasks, sigma)
    for seed in range(3):
        assert_allclose(fit(singles(2), tasks, rng=seed).full_log_likelihood, exhaustive.sum(), atol=0.01)


@pytest.mark.parametrize("sigma", [None, 0.5])
@pytest.mark.parametrize("weights", [None, TRUTH.weights])
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("untied", [False, True])
def test_em_never_falls_and_its_values_are_the_plain_likelihood(sigma, weights, diagonal, untied):
    rng, language = np.random.default_rng(0), singles(4) if untied else TRUTH.language
    tasks, _ = sample_tasks(TRUTH, 50, 4, 0.5, rng)  # quiet enough that there are clusters to climb to
    mixture = mixture_of(language, tasks, untied, sigma=sigma, weights=weights, diagonal=diagonal)
    free = mixture.objective.free
    population, plain, own = mixture.place(rng.normal(size=(3, *free.shape)) * free), [], []
    for _ in range(40):
        fits = zip(population.weights, population.modules, population.sigmas, strict=True)
        plain.append([full_log_likelihood(Grammar(language, w, a), tasks, s).sum() for w, a, s in fits])
        own.append(population.values)
        population = mixture.step(population)
    assert np.diff(plain, axis=0).min() > -1e-10
    assert (np.subtract(plain[-1], plain[0]) > 1).all()
    assert np.ptp(np.subtract(plain, own)) < 1e-9


def test_em_under_a_prior_climbs_to_newtons_optimum():
    mixture = mixture_of(TRUTH.language, TASKS, untied=False, prior=Prior(0.5, 0.1, 10))
    _, weights, modules, sigma, _ = mixture.climb(mixture.place(TRUTH.modules[None].copy())).take(0)
    x = mixture.objective.pack(weights, modules, sigma)
    assert_allclose(mixture.target.maximise(x).x, x, atol=2e-3)
    others = mixture.place(np.multiply.outer([0.5, 1, 2], TRUTH.modules))
    points = map(mixture.objective.pack, others.weights, others.modules, others.sigmas)
    assert np.ptp(others.values - [mixture.target.value(x) for x in points]) < 1e-8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": TASKS[:3]}, r"fewer tasks \(3\) than programs \(4\)"),
        ({"tasks": np.ones((9, 4, 2))}, "must come from reduce_tasks"),
        ({"tasks": reduce_tasks(*TRUTH.sample(9, 4, 0, rng=0)[1:])}, "fitted exactly: give sigma"),
        ({"tasks": reduce_tasks(*TRUTH.sample(9, 2, 1, rng=0)[1:])}, "fitted exactly: give sigma"),
        ({"tasks": reduce_tasks([np.eye(3)] * 9, np.ones((9, 3)))}, "must then be square"),
        ({"language": 3}, "list of programs"),
        ({"language": [(1,), (10**9,)]}, "no program uses symbol 2"),
        ({"language": [range(1, 300)]}, "1,197 free parameters"),
        ({"sigma": np.nan}, "sigma must be one positive"),
        ({"weights": [0.5, 0.5]}, "language has 4 programs"),
        ({"bound": 0}, "bound must be one positive"),
        ({"starts": 0}, "starts must be a whole number"),
        ({"prior": 1.0}, "must be a Prior"),
        ({"prior": Prior(mean=np.eye(3))}, r"mean has shape \(3, 3\)"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"language": TRUTH.language, "tasks": TASKS} | change)
