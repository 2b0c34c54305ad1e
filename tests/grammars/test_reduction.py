"""Reduced tasks stand in for raw ones, even with the fewest examples that the paper allows."""

from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose
from scipy import special, stats

from proofbook.grammars import Grammar, log_likelihood, reduce_tasks, sample_tasks

TRUTH = Grammar([(1,), (2,), (1, 2)], [0.5, 0.3, 0.2], [[[1, 0.5], [0, -1]], [[0, -1], [1, 0.5]]])
SIGMA = 0.5
EXAMPLES = 3


def test_each_directly_drawn_error_fits_its_own_gram_matrix():
    tasks, programs = sample_tasks(TRUTH, 20_000, EXAMPLES, SIGMA, rng=0)
    errors = (tasks.estimates - TRUTH.operators[programs]) / SIGMA
    whitened = (errors @ np.linalg.cholesky(tasks.grams)).reshape(-1, 4)
    scaled = np.sqrt(EXAMPLES) * errors.reshape(-1, 4)
    assert stats.kstest(whitened, "norm").pvalue.min() > 1e-6
    assert stats.kstest(scaled, "norm").pvalue.max() < 1e-6


def test_raw_and_reduced_tasks_move_the_odds_between_two_grammars_alike():
    rival = Grammar(TRUTH.language, [0.2, 0.3, 0.5], TRUTH.modules.mT)
    _, inputs, outputs = TRUTH.sample(200, EXAMPLES, SIGMA, rng=0)

    def raw(grammar):
        errors = outputs[:, None] - inputs[:, None] @ grammar.operators.mT
        return special.logsumexp(-(errors**2).sum(axis=(2, 3)) / (2 * SIGMA**2), b=grammar.weights, axis=1)

    def log_odds(tasks):
        return log_likelihood(TRUTH, tasks, SIGMA) - log_likelihood(rival, tasks, SIGMA)

    tasks = reduce_tasks(inputs, outputs)
    careless = replace(tasks, grams=np.broadcast_to(EXAMPLES * np.eye(2), tasks.grams.shape))
    assert_allclose(log_odds(tasks), raw(TRUTH) - raw(rival), atol=1e-8)
    assert not np.allclose(log_odds(careless), raw(TRUTH) - raw(rival), atol=0.1)
