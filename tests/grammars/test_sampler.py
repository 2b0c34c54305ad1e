import numpy as np
import pytest
from scipy import signal, stats

from proofbook.grammars import Grammar, Tasks, component_log_densities, log_likelihood, sampler
from proofbook.grammars.benchmark import Cell, fits, posterior_of
from proofbook.grammars.posterior import DiagonalPosterior
from proofbook.grammars.sampler import Chains, effective_size, rearrangements, sample, split_rhat
from proofbook.seeding import stream


@pytest.fixture(scope="module", params=[None, [0.6, 0.25, 0.15]], ids=["free", "fixed"])
def solved(request):
    """A posterior, and independent draws from it by rejection from the prior.

    A few noisy tasks leave several modes, and let the prior, its bound and the Jacobian all matter.
    """
    rng, weights, draws = stream("rejection"), request.param, 200_000
    truth = Grammar([(1,), (1, 2), (1, 2, 3)], [0.6, 0.25, 0.15], np.ones((3, 1, 1)))
    tasks = Tasks(np.reshape([1.2, 0.9, -0.4], (3, 1, 1)), np.full((3, 1, 1), 2.0), np.ones(3), np.full(3, 4))
    modules = rng.normal(0.5, 1, (2 * draws, 3))
    modules = modules[(abs(modules) <= 1.5).all(axis=1)][:draws]
    shares = rng.dirichlet(np.ones(3), draws) if weights is None else np.tile(weights, (draws, 1))
    densities = np.exp(component_log_densities(modules.cumprod(axis=1).reshape(-1, 1, 1), tasks, 0.7))
    likelihood = np.einsum("idz,dz->id", densities.reshape(3, draws, 3), shares).prod(axis=0)
    kept = rng.random(draws) * likelihood.max() < likelihood
    posterior = DiagonalPosterior(truth.language, tasks, 0.7, weights)
    return posterior, posterior.pack(shares[kept], modules[kept, :, None])


def summaries(weights, diagonals):
    modules = diagonals[..., 0]
    return np.hstack([modules, modules**2, modules.cumprod(axis=1), weights**2 * modules])


def test_the_sampler_agrees_with_rejection_sampling(solved):
    posterior, points = solved
    chains = sample(posterior, np.full((100, posterior.size), 0.5), 200, 1600, stream("sampler"))
    wanted = summaries(*posterior.unpack(points))
    by_chain = summaries(*posterior.unpack(chains.draws())).reshape(100, -1, wanted.shape[1]).mean(axis=1)
    error = np.hypot(stats.sem(wanted), stats.sem(by_chain))
    assert error.max() < 0.015
    assert (abs(by_chain.mean(axis=0) - wanted.mean(axis=0)) < 5.5 * error).all()


@pytest.mark.parametrize("move", ["leap", "redraw", "nudge"])
def test_each_move_alone_keeps_the_posterior(solved, move, monkeypatch):
    """In a whole sweep the sound moves would hide a faulty one."""
    (posterior, points), rng = solved, stream("moves")
    monkeypatch.setattr(sampler, "ARCHIVE_SIZE", 32)
    walkers = sampler._Walkers(posterior, points[:32], rng)
    walkers.run(2)  # fills the archive
    walkers.weights, walkers.diagonals = posterior.unpack(points[:10_000].copy())
    before = summaries(walkers.weights, walkers.diagonals)
    for _ in range(6):
        shares, total = walkers._likelihood(walkers.weights, posterior.operators(walkers.diagonals))
        if move == "leap":
            walkers._leap(walkers.archive, shares, total)
        else:
            getattr(walkers, f"_{move}")(walkers._label(shares))
    changes = summaries(walkers.weights, walkers.diagonals) - before
    assert changes.any(axis=1).mean() > 0.5
    # The nudges may all miss one module, which then has no change and no error.
    assert (abs(changes.mean(axis=0)) <= 5.5 * stats.sem(changes)).all()


def test_diagnostics_of_an_autoregression():
    draws = signal.lfilter([1], [1, -0.6], stream("autoregression").standard_normal((8, 10_000)))
    assert split_rhat(draws) < 1.005
    assert effective_size(draws) == pytest.approx(draws.size * (1 - 0.6) / (1 + 0.6), rel=0.2)


def test_rhat_of_short_chains_is_the_ratio_of_pooled_to_within_spread():
    def plain(values):
        halves = np.concatenate(np.split(values, 2, axis=1))
        ranks = stats.rankdata(halves).reshape(halves.shape)
        scores, n = stats.norm.ppf((ranks - 3 / 8) / (halves.size + 1 / 4)), halves.shape[1]
        within = np.mean([np.var(chain, ddof=1) for chain in scores])
        between = n * np.var([np.mean(chain) for chain in scores], ddof=1)
        return np.sqrt(((n - 1) * within + between) / n / within)

    for draws in stream("short chains").standard_normal((5, 3, 10)):
        assert split_rhat(draws) == pytest.approx(max(plain(draws), plain(abs(draws - np.median(draws)))))


def test_effective_size_of_short_chains_is_the_sum_over_lags():
    draws = signal.lfilter([1], [1, -0.6], stream("short autoregression").standard_normal((3, 40)))
    scores = sampler._normal_scores(sampler._halves(draws))
    centred, between = scores - scores.mean(axis=1)[:, None], np.var(scores.mean(axis=1), ddof=1)
    lags = [np.mean([c[: 20 - lag] @ c[lag:] / 20 for c in centred]) + between for lag in range(20)]
    time, pair = -1, np.inf
    for lag in range(0, 20, 2):
        pair = max(0, min(pair, (lags[lag] + lags[lag + 1]) / lags[0]))
        time += 2 * pair
    assert effective_size(draws) == pytest.approx(draws.size / max(1, time))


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
