import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import matrix_normal, norm

from proofbook.grammars import (
    Grammar,
    component_log_densities,
    full_log_likelihood,
    log_likelihood,
    reduce_tasks,
    responsibilities,
    sample_tasks,
)

GRAMMAR = Grammar([(1,), (2,), (3,)], [0.2, 0.3, 0.5], np.random.default_rng(0).normal(size=(3, 2, 3)))


@pytest.mark.parametrize("sigma", [1e-7, 0.3, 5.0])
def test_against_the_density_of_the_raw_outputs(sigma):
    rng = np.random.default_rng(1)
    inputs = [rng.normal(size=(n, 3)) for n in (3, 8, 5)]
    outputs = [rng.normal(x @ a.T, sigma) for x, a in zip(inputs, GRAMMAR.operators, strict=True)]
    joint = np.log(GRAMMAR.weights) + [
        [norm.logpdf(y, x @ a.T, sigma).sum() for a in GRAMMAR.operators]
        for x, y in zip(inputs, outputs, strict=True)
    ]
    tasks = reduce_tasks(inputs, outputs)
    assert_allclose(full_log_likelihood(GRAMMAR, tasks, sigma), logsumexp(joint, axis=1), rtol=1e-8)
    assert_allclose(responsibilities(GRAMMAR, tasks, sigma), softmax(joint, axis=1), rtol=1e-8)


def test_the_reduced_law_is_a_mixture_of_matrix_normals():
    tasks, _ = sample_tasks(GRAMMAR, 4, 6, 0.8, rng=0)
    plain = [
        [matrix_normal.logpdf(w, a, 0.8**2 * np.eye(2), np.linalg.inv(gram)) for a in GRAMMAR.operators]
        for w, gram in zip(tasks.estimates, tasks.grams, strict=True)
    ]
    assert_allclose(component_log_densities(GRAMMAR.operators, tasks, 0.8), plain, rtol=1e-10)
    assert_allclose(log_likelihood(GRAMMAR, tasks, 0.8), logsumexp(plain, 1, GRAMMAR.weights), rtol=1e-10)


def test_many_tasks_agree_with_a_few_at_a_time():
    tasks, _ = sample_tasks(GRAMMAR, 10_000, 6, 0.8, rng=0)
    parts = [log_likelihood(GRAMMAR, tasks[i : i + 1000], 0.8) for i in range(0, 10_000, 1000)]
    assert_allclose(log_likelihood(GRAMMAR, tasks, 0.8), np.concatenate(parts), rtol=1e-10)


@pytest.mark.filterwarnings("error")
def test_a_program_of_weight_zero_counts_for_nothing():
    tasks, _ = sample_tasks(GRAMMAR, 20, 50, 0.01, rng=0)
    padded = Grammar(GRAMMAR.language, [0.4, 0.6, 0], GRAMMAR.modules)
    short = Grammar(GRAMMAR.language[:2], [0.4, 0.6], GRAMMAR.modules[:2])
    assert_allclose(log_likelihood(padded, tasks, 0.01), log_likelihood(short, tasks, 0.01))
    assert not responsibilities(padded, tasks, 0.01)[:, 2].any()


def test_bad_input_is_named():
    tasks, _ = sample_tasks(GRAMMAR, 4, 6, 0.8, rng=0)
    with pytest.raises(ValueError, match="sigma must be one positive"):
        log_likelihood(GRAMMAR, tasks, 0)
    with pytest.raises(ValueError, match=r"must have shape \(K, 2, 3\)"):
        log_likelihood(Grammar([(1,)], [1], [np.eye(3)]), tasks, 1)
    with pytest.raises(ValueError, match="must come from reduce_tasks"):
        log_likelihood(GRAMMAR, tasks.estimates, 1)
