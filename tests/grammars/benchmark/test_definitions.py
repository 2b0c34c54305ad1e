"""The labels, the grids, Laplace's approximation and the sampler, each against its definition.

The data are so few and so noisy that the programs overlap and the prior matters.
"""

from itertools import combinations

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import special, stats
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from proofbook.checks import Wrong, law, mean
from proofbook.grammars import reduce_tasks
from proofbook.grammars.benchmark import Cell, cells, run_suite
from proofbook.grammars.posterior import DiagonalPosterior, laplace
from proofbook.grammars.sampler import sample

NOISE = 0.3


def operator(program, modules):
    return sp.prod([modules[a - 1] for a in reversed(program)], start=sp.eye(modules[0].rows))


def size2(matrix):
    return sum(entry**2 for entry in matrix)


def effect(weights, modules, change):
    slots = [(w / len(z), z[:k], z[k + 1 :]) for z, w in weights.items() for k in range(len(z))]
    return sum(w * size2(operator(v, modules) * change * operator(u, modules)) for w, u, v in slots)


def weighted_jacobian(weights, modules):
    free = [sp.Matrix(sp.symarray(f"a{a}", module.shape)) for a, module in enumerate(modules)]
    values = {x: y for pair in zip(free, modules, strict=True) for x, y in zip(*pair, strict=True)}
    stacked = sp.Matrix([sp.sqrt(w) * entry for z, w in weights.items() for entry in operator(z, free)])
    return np.array(stacked.jacobian(list(values)).xreplace(values), dtype=float)


@pytest.mark.parametrize("cell", cells(m=[256], n=[16]), ids=lambda cell: cell.name)
def test_the_labels_agree_with_their_definitions(cell):
    truth = cell.grammar()
    weights = {z: sp.nsimplify(w) for z, w in zip(truth.language, truth.weights, strict=True)}
    modules = [sp.Matrix(a).applyfunc(lambda x: sp.Rational(f"{float(x):.6f}")) for a in truth.modules]
    operators = [operator(z, modules) for z in weights]
    jacobian = weighted_jacobian(weights, modules)
    wanted = {
        "delta_ctx": float(min(effect(weights, modules, a - b) for a, b in combinations(modules, 2))),
        "lambda_lin": np.linalg.eigvalsh(jacobian.T @ jacobian)[0],
        "gamma_comp": float(min(size2(a - b) for a, b in combinations(operators, 2))) ** 0.5,
    }
    assert {name: cell.labels()[name] for name in wanted} == pytest.approx(wanted, rel=1e-9, abs=1e-12)


def log_joint(weights, operators, tasks, sigma):
    """Log of weight times density. The last two axes run over programs and tasks."""
    errors = tasks.estimates - operators[..., None, :, :]
    misfits = (errors @ tasks.grams * errors).sum(axis=(-2, -1))
    return np.log(weights)[..., None] - misfits / (2 * sigma**2)


def total(joint):
    return np.logaddexp.reduce(joint, axis=-2).sum(axis=-1)


def on_grid(joint, *rules):
    """The posterior mass of each node, given each axis's quadrature weights."""
    return special.softmax(total(joint) + sum(np.ix_(*map(np.log, rules))))


def trapezoid(count):
    return np.r_[0.5, np.ones(count - 2), 0.5]


def radius(errors, mass):
    return np.quantile(errors.ravel(), 0.9, weights=mass.ravel(), method="inverted_cdf")


def test_the_observability_grid_agrees_with_every_node():
    (result,) = run_suite("observability", levels=[0.1], m=[80], n=[4], replications=1)
    tasks, programs = result.cell.tasks()
    rho = np.linspace(0, 0.9, 241)[:, None]
    pi = np.linspace(0.001, 0.999, 161)
    operators = np.multiply.outer(rho, [[[0, 0], [1, 0]], [[0, 0], [2, 0]]])
    joint = log_joint(np.c_[pi, 1 - pi], operators, tasks, 0.15)
    mass = on_grid(joint, trapezoid(241), trapezoid(161))
    mistakes = special.softmax(joint, axis=2)[:, :, 1 - programs, range(len(tasks))].mean(axis=2)
    assert_allclose(result["r_str"], radius(abs(rho - 0.1) + 2 * abs(pi - 0.5), mass), rtol=1e-9)
    assert_allclose(result["latent_error"], (mass * mistakes).sum(), rtol=1e-9)


def test_the_singular_grid_agrees_with_every_node():
    (result,) = run_suite("singular", m=[80], n=[4], replications=1)
    t = np.linspace(0, 0.2, 1601)
    joint = log_joint([0.5, 0.5], np.c_[1 + t, 1 - t][..., None, None], result.cell.tasks()[0], 0.15)
    assert_allclose(result["r_str"], radius(2 * t, on_grid(joint, trapezoid(1601))), rtol=1e-9)


@pytest.fixture(scope="module")
def fitted():
    cell = Cell("regular", 2, 48, 6)
    truth = cell.grammar()
    tasks, _ = cell.tasks(NOISE)
    posterior = DiagonalPosterior(truth.language, tasks, NOISE, bound=100)  # no bound, in effect
    return tasks, laplace(posterior, posterior.pack(truth.weights, truth.modules.diagonal(0, 1, 2)))


def test_laplace_has_the_slope_and_curvature_of_the_posterior(fitted):
    tasks, best = fitted
    root = np.linalg.cholesky(best.precision)

    def log_posterior(step):  # in standard deviations of the approximation
        point = best.mode + np.linalg.solve(root.T, step)
        entries = point[:6].reshape(3, 2)
        weights = special.softmax([*point[6:], 0])
        operators = entries.cumprod(axis=0)[..., None] * np.eye(2)
        prior = stats.norm.logpdf(entries, 0.5).sum() + np.log(weights).sum()  # with the logits' Jacobian
        return total(log_joint(weights, operators, tasks, NOISE)) + prior

    assert_allclose(approx_fprime(np.zeros(8), log_posterior, 1e-4, centered=True), 0, atol=1e-3)
    assert_allclose(approx_hess(np.zeros(8), log_posterior, 1e-4), -np.eye(8), atol=1e-3)


def test_laplaces_draws_have_its_precision(fitted):
    _, best = fitted
    root = np.linalg.cholesky(best.precision)
    law(  # raises unless the claim passes and the near miss is refuted
        "laplace",
        "whitened draws are standard normal",
        lambda rng, samples: (best.draw(samples, rng) - best.mode) @ root,
        stats.norm(),
        wrong=Wrong("a deviation of 1.2", stats.norm(0, 1.2)),
    )


@pytest.mark.parametrize("fixed", [None, [0.7, 0.3]], ids=["free weights", "fixed weights"])
def test_the_sampler_has_the_moments_found_by_quadrature(fixed):
    # Evenly spaced outputs, so that the test's power does not depend on a lucky data set.
    tasks = reduce_tasks(np.ones((8, 2, 1)), np.linspace(0, 1.4, 16).reshape(8, 2))
    nodes, rule = np.polynomial.legendre.leggauss(64)

    def features(first, second, weight):
        return np.stack([f * g for f in (first, second) for g in (1, weight, first, second)], axis=-1)

    def by_quadrature(sigma):
        prior = rule * stats.norm.pdf(1.5 * nodes, 0.5)
        weights, widths = ((nodes + 1) / 2, rule) if fixed is None else (fixed[:1], [1])
        first, second, weight = np.meshgrid(1.5 * nodes, 1.5 * nodes, weights, indexing="ij")
        operators = np.stack([first, first * second], axis=-1)[..., None, None]
        joint = log_joint(np.stack([weight, 1 - weight], axis=-1), operators, tasks, sigma)
        return np.tensordot(on_grid(joint, prior, prior, widths), features(first, second, weight), 3)

    def last_states(rng, samples):
        posterior = DiagonalPosterior([(1,), (1, 2)], tasks, 0.5, fixed)
        chains = sample(posterior, rng.uniform(-1.5, 1.5, (samples, posterior.size)), 20, 20, rng)
        weights, entries = posterior.unpack(chains.trace[:, -1])
        return features(*entries[..., 0].T, weights[:, 0])

    noisier = Wrong("half as much noise again", by_quadrature(0.75))
    mean("sampler", "moments", last_states, by_quadrature(0.5), samples=4000, wrong=noisier)
