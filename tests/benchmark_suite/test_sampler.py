import numpy as np
import pytest
from scipy import signal, stats

from proofbook.grammars import Grammar, component_log_densities, log_likelihood, sample_tasks
from proofbook.grammars.benchmark import Cell, fits, posterior_of
from proofbook.grammars.posterior import DiagonalPosterior
from proofbook.grammars.sampler import Chains, effective_size, rearrangements, sample, split_rhat
from proofbook.seeding import stream


@pytest.mark.parametrize("weights", [None, [0.6, 0.25, 0.15]])
def test_the_sampler_agrees_with_importance_sampling(weights):
    """Few noisy tasks leave several modes, and let the prior, its bound and the Jacobian all matter."""
    rng, language, draws = stream("sampler"), [(1,), (1, 2), (1, 2, 3)], 150_000
    truth = Grammar(language, [0.6, 0.25, 0.15], [[[1.0]], [[-0.6]], [[0.5]]])
    tasks, _ = sample_tasks(truth, 6, 4, 0.7, rng)

    modules = stats.truncnorm(-2, 1, loc=0.5).rvs((draws, 3), random_state=rng)
    shares = rng.dirichlet(np.ones(3), draws) if weights is None else np.tile(weights, (draws, 1))
    densities = np.exp(component_log_densities(modules.cumprod(axis=1).reshape(-1, 1, 1), tasks, 0.7))
    mass = np.einsum("idz,dz->id", densities.reshape(6, draws, 3), shares).prod(axis=0)
    mass /= mass.sum()

    posterior = DiagonalPosterior(language, tasks, 0.7, weights)
    starts = posterior.pack(shares[:200], modules[:200, :, None])
    chains = sample(posterior, starts, length=200, max_length=1600, rng=rng)
    drawn_shares, drawn = posterior.unpack(chains.draws())

    def summaries(modules, shares):
        return np.hstack([modules, modules**2, modules.cumprod(axis=1), shares * modules])

    wanted, found = summaries(modules, shares), summaries(drawn[..., 0], drawn_shares)
    centre, by_chain = mass @ wanted, found.reshape(200, -1, found.shape[1]).mean(axis=1)
    error = np.sqrt(mass**2 @ (wanted - centre) ** 2 + stats.sem(by_chain) ** 2)
    assert error.max() < 0.015
    assert (abs(by_chain.mean(axis=0) - centre) < 5.5 * error).all()


def test_diagnostics_of_an_autoregression():
    draws = signal.lfilter([1], [1, -0.6], stream("autoregression").standard_normal((8, 10_000)))
    assert split_rhat(draws) < 1.005
    assert effective_size(draws) == pytest.approx(draws.size * (1 - 0.6) / (1 + 0.6), rel=0.2)


@pytest.mark.parametrize("fault", ["place", "spread", "drift", "stuck"])
def test_rhat_sees_chains_that_disagree(fault):
    draws, odd = stream("faults").standard_normal((4, 2000)), np.array([[0], [0], [0], [1]])
    faulty = {
        "place": draws + odd,
        "spread": draws * (1 + 2 * odd),
        "drift": draws + np.linspace(0, 2, 2000),
        "stuck": 0 * draws + odd,
    }
    assert split_rhat(faulty[fault]) > 1.03


@pytest.mark.parametrize(("rhat", "size"), [(1.02, 5000), (1.001, 100)])
def test_unmixed_chains_give_no_number(monkeypatch, rhat, size):
    chains = Chains(np.zeros((2, 8, 5)), rhat, size)
    with pytest.raises(ValueError, match="have not mixed"):
        chains.draws()
    monkeypatch.setattr(fits, "sample", lambda *_, **__: chains)
    cell = Cell("regular", 1, 32, 32)
    metrics = fits.sampler_metrics(cell, cell.tasks()[0], fits.Settings(), 0, 0)
    assert np.isnan(metrics["sampled"])
    assert metrics["unmixed"]


def test_rearrangements_share_the_likelihood():
    cell = Cell("anchored", 2, 16, 16)
    truth, (tasks, _) = cell.grammar(), cell.tasks()
    posterior = posterior_of(cell, tasks, 0.15)
    points = rearrangements(posterior, fits.diagonals_of(truth).ravel())
    assert len(np.unique(points.round(9), axis=0)) == 18  # of 24: the smallest operator cannot go to (3)
    for diagonals in posterior.unpack(points)[1]:
        other = Grammar(truth.language, truth.weights, diagonals[..., None] * np.eye(2))
        assert log_likelihood(other, tasks, 0.15) == pytest.approx(log_likelihood(truth, tasks, 0.15))


@pytest.mark.parametrize(
    ("language", "starts", "cause"),
    [
        ([(1,), (1, 2)], [[1, 1]], "2 or more"),
        ([(1,), (1, 2)], [[1, 1], [1, 2]], "within the bound"),
        ([(1,), (1, 1, 2)], [[1, 1], [1, 1]], "repeat no symbol"),
        ([(1, 2), (2, 1)], [[1, 1], [1, 1]], "do not determine each other"),
    ],
)
def test_the_sampler_refuses_bad_input(language, starts, cause):
    tasks, _ = Cell("singular", 0, 8, 4).tasks()
    with pytest.raises(ValueError, match=cause):
        sample(DiagonalPosterior(language, tasks, 0.15, [0.5, 0.5]), starts)
