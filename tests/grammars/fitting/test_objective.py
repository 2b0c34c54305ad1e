import numpy as np
import pytest
from numpy.testing import assert_allclose

from proofbook.grammars import Grammar, full_log_likelihood, log_likelihood, sample_tasks
from proofbook.grammars.fitting.objective import Objective

MODELS = {
    "deep": ([(1,), (1, 2), (2, 1, 2), (1, 1, 2, 1)], (2, 2, 2), False),
    "diagonal": ([(1,), (1, 2), (2, 2, 1)], (2, 3, 3), True),
    "rectangular": ([(1,), (2,), (3,)], (3, 2, 3), False),
    "one program": ([(1, 1)], (1, 2, 2), False),
}


def differences(function, x, step=1e-5):
    return np.array([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(len(x))])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("free_sigma", [False, True])
@pytest.mark.parametrize("free_weights", [False, True])
def test_value_and_derivatives(model, free_sigma, free_weights):
    language, shape, diagonal = MODELS[model]
    rng = np.random.default_rng(0)
    modules = rng.normal(0, 0.6, shape) * (np.eye(shape[1]) if diagonal else 1)
    grammar = Grammar(language, rng.dirichlet([3] * len(language)), modules)
    tasks, _ = sample_tasks(grammar, 30, 5, 1.0, rng)  # noisy, so that tasks are shared between programs
    objective = Objective(
        language,
        tasks,
        sigma=None if free_sigma else 1.3,
        weights=None if free_weights else grammar.weights,
        diagonal=diagonal,
    )
    x = objective.pack(grammar.weights, grammar.modules, 1.3)
    value, gradient, hessian = objective.derivatives(x)
    expected = (full_log_likelihood if free_sigma else log_likelihood)(grammar, tasks, 1.3).sum()
    assert_allclose([value, objective.value(x)], expected, rtol=1e-12)
    assert_allclose(gradient, differences(objective.value, x), rtol=1e-6, atol=1e-6)
    assert_allclose(hessian, differences(lambda y: objective.derivatives(y)[1], x), rtol=1e-6, atol=1e-6)


def test_derivatives_add_over_tasks_however_they_are_chunked():
    grammar = Grammar([(1,), (1, 2)], [0.3, 0.7], np.random.default_rng(0).normal(size=(2, 2, 2)))
    tasks, _ = sample_tasks(grammar, 50_000, 4, 2.0, rng=1)
    x = Objective(grammar.language, tasks).pack(grammar.weights, grammar.modules, 1.5)
    whole = Objective(grammar.language, tasks).derivatives(x)
    parts = [Objective(grammar.language, tasks[i::10]).derivatives(x) for i in range(10)]
    for order in range(3):
        assert_allclose(whole[order], sum(part[order] for part in parts), rtol=1e-9)
