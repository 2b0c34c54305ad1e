import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from grammars.benchmark import plain
from proofbook.grammars import Grammar, sample_tasks
from proofbook.grammars.benchmark import Cell, posterior_of
from proofbook.grammars.posterior import DiagonalPosterior, GridPosterior, laplace
from proofbook.seeding import stream

FITTED = [Cell("regular", 2, 64, 32), Cell("anchored", 2, 64, 16), Cell("no-anchor", 4, 64, 16)]


def test_grid_quantile_on_uneven_nodes():
    nodes = np.sinh(np.linspace(-2.5, 2.5, 4001))
    posterior = GridPosterior([nodes], -(nodes**2) / 2)
    assert posterior.quantile(abs(nodes)) == pytest.approx(stats.norm.ppf(0.95), abs=3e-3)
    assert posterior.at_edge() == (False, False)
    assert not posterior.on_one_node()


def test_grid_reports_an_edge_and_a_single_node():
    x, y = np.linspace(0, 1, 101), np.linspace(0, 1, 51)
    posterior = GridPosterior([x, y], 20 * x[:, None] - 1e5 * (y - 0.5) ** 2)
    assert [posterior.at_edge(axis) for axis in (0, 1)] == [(False, True), (False, False)]
    assert [posterior.on_one_node(axis) for axis in (0, 1)] == [False, True]


@pytest.mark.parametrize(
    ("nodes", "values", "cause"),
    [([1, 0], [0, 0], "increasing"), ([0, 1], [0, 0, 0], "shape"), ([0, 1], [0, np.nan], "finite")],
)
def test_grid_refuses_bad_input(nodes, values, cause):
    with pytest.raises(ValueError, match=cause):
        GridPosterior([nodes], values)


@pytest.mark.parametrize("weights", [None, [0.2, 0.3, 0.5]])
@pytest.mark.parametrize("zero", [False, True])
def test_derivatives_match_finite_differences(weights, zero):
    rng = stream("posterior derivatives")
    truth = Grammar([(1,), (2, 1, 2), (1, 1, 3)], [0.2, 0.3, 0.5], rng.uniform(-1, 1, (3, 2, 1)) * np.eye(2))
    posterior = DiagonalPosterior(truth.language, sample_tasks(truth, 20, 5, 0.7, rng)[0], 0.7, weights)
    point = rng.uniform(-1, 1, (1, posterior.size))
    point[0, 2] *= not zero
    _, gradient, hessian = posterior.derivatives(point)
    step = 1e-5 * np.eye(posterior.size)
    slopes = (posterior.log_density(point + step) - posterior.log_density(point - step)) / 2e-5
    bends = (posterior.derivatives(point + step)[1] - posterior.derivatives(point - step)[1]) / 2e-5
    assert_allclose(gradient[0], slopes, atol=1e-6 * abs(slopes).max())
    assert_allclose(hessian[0], bends, atol=1e-6 * abs(bends).max())


@pytest.mark.parametrize("cell", FITTED, ids=lambda cell: cell.name)
def test_laplace_agrees_with_the_general_likelihood(cell):
    tasks, _ = cell.tasks()
    posterior, reference = posterior_of(cell, tasks, 0.15), plain.Posterior(cell, tasks, 0.15)
    start = reference.objective.pack(reference.truth.weights, reference.truth.modules)
    fit = laplace(posterior, [start])
    assert fit.converged
    assert fit.positive_definite
    assert_allclose(posterior.derivatives(start[None])[1][0], -reference.loss(start)[1], atol=1e-8)
    rise = reference.loss(start)[0] - reference.loss(fit.mode)[0]
    assert fit.log_density - posterior.log_density(start[None])[0] == pytest.approx(rise)

    # Started at our mode, L-BFGS finds nothing higher.
    mode, precision = reference.laplace([fit.mode])
    assert_allclose(fit.mode, mode, atol=1e-4)
    assert_allclose(fit.precision, precision, atol=1e-3 * abs(precision).max())

    whitened = (fit.draw(40_000, stream("draws")) - fit.mode) @ np.linalg.cholesky(fit.precision)
    assert_allclose(whitened.T @ whitened / 40_000, np.eye(posterior.size), atol=0.045)  # six standard errors


def two_modules(values, **options):
    truth = Grammar([(1,), (2,)], [0.5, 0.5], np.reshape(values, (2, 1, 1)))
    tasks, _ = sample_tasks(truth, 200, 16, 0.1, stream("two modules"))
    return DiagonalPosterior(truth.language, tasks, 0.1, truth.weights, **options)


def test_an_indefinite_hessian_is_reported_and_not_patched():
    posterior = two_modules([0, 1])
    fit = laplace(posterior, [[0.5, 0.5]], max_steps=0)
    assert not fit.positive_definite
    assert not fit.converged
    assert_allclose(fit.precision, -posterior.derivatives(fit.mode[None])[2][0])
    with pytest.raises(ValueError, match="not positive definite"):
        fit.draw(10)


def test_a_mode_on_the_bound_is_reported():
    fit = laplace(two_modules([0, 1], bound=0.9), [[0.1, 0.8]])
    assert (fit.at_bound, fit.converged, fit.mode[1]) == (True, True, 0.9)


def test_the_best_start_wins():
    cell = Cell("regular", 1, 256, 32)
    posterior = posterior_of(cell, cell.tasks()[0], 0.15)
    traded, true = [0.585, 0.144, 1.28, 1.5, 0], [0.75, 0.37, 0.78, 0.39, 0]
    assert laplace(posterior, [traded]).at_bound
    assert_allclose(laplace(posterior, [traded, true, traded]).mode[:4], true[:4], atol=0.05)
    with pytest.raises(ValueError, match="starts must have shape"):
        laplace(posterior, true)
