"""The first guesses of the searches. A later climb hides a poor guess, so each is tested by itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from proofbook.grammars import Prior, reduce_tasks
from proofbook.grammars.benchmark import starts
from proofbook.grammars.fitting.matching import _softened, candidate_libraries
from proofbook.grammars.fitting.mixtures import Mixture
from proofbook.grammars.fitting.objective import Objective
from proofbook.grammars.fitting.optimum import Target
from proofbook.grammars.posterior import DiagonalPosterior
from proofbook.grammars.solving import Candidates


def noiseless_tasks(*slopes):
    outputs = np.repeat(slopes, 20).reshape(-1, 1, 1) * np.ones((2, 1))
    return reduce_tasks(np.ones_like(outputs), outputs)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_prior_decides_which_anchor_takes_which_cluster(sign):
    tasks, clusters = noiseless_tasks(1.0, -1.0), np.reshape([1.0, -1.0], (2, 1, 1))
    target = Target(Objective([(1,), (2,)], tasks, sigma=0.1), Prior(sign * clusters / 2, scale=1), None)
    mixture = Mixture(target, tasks, untied=True)
    found = candidate_libraries(mixture, mixture.place(clusters[None]).take(0), 5, np.random.default_rng(0))
    assert_allclose(found[0], sign * clusters, atol=1e-9)


def test_guessed_modules_share_their_operators_size_equally():
    def guess(size):
        beam = Candidates(np.zeros((1, 1), int), np.zeros((1, 3, 2, 2)), np.ones(1, int))
        beam.solve((1, 2, 3), [0, 1, 2], size * np.array([[[1, 2], [0, 1]]]), np.random.default_rng(0))
        return beam.modules

    assert_allclose(guess(1000), 10 * guess(1))


def test_the_softening_ridge_never_outweighs_the_best_seen_feature():
    roots = np.diag([10, 0.01])[None]
    for size in np.geomspace(1e-4, 1e4, 30):
        assert 0 < _softened(size * np.ones((1, 2, 2)), roots)[2] <= 10**2


def test_a_clustered_start_takes_the_assignment_of_higher_posterior_density():
    # The prior prefers one order. The data prefer the other, the more so as a slope passes the bound.
    winners = set()
    for slope in 1.5 + np.geomspace(1e-3, 3e-2, 30):
        posterior = DiagonalPosterior([(1,), (1, 2)], noiseless_tasks(1.0, slope), 0.05, [0.5, 0.5])
        rivals = np.array([[1, 1.5], [1.5, 1 / slope]])
        winner = posterior.log_density(rivals).argmax()
        assert_allclose(starts.clustered(posterior, 1, np.random.default_rng(0))[0], rivals[winner])
        winners.add(winner)
    assert winners == {0, 1}
