"""Predictions for a new task, against Bayes' rule on its raw examples."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from proofbook.grammars import Grammar, fit, reduce_tasks, responsibilities, sample_tasks

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
DEEP = Grammar([(1,), (2,), (1, 2)], [0.2, 0.5, 0.3], 0.6 * RNG.normal(size=(2, 3, 3)))
SCALAR = Grammar([(1,), (2,)], [0.3, 0.7], [[[1, 0, -1]], [[0, 2, 1]]])


def fitted(truth):
    return fit(truth.language, sample_tasks(truth, 90, 8, 1.0, rng=0)[0], starts=2)


@pytest.fixture(scope="module")
def deep():
    return fitted(DEEP)


@pytest.fixture(scope="module")
def scalar():
    return fitted(SCALAR)


def bayes(found, inputs, outputs, new_inputs):
    joint, means = [], []
    for program, weight in zip(found.grammar.language, found.grammar.weights, strict=True):
        old, new = inputs, new_inputs
        for symbol in program:
            old, new = (rows @ found.grammar.modules[symbol - 1].T for rows in (old, new))
        joint.append(weight * norm.pdf(outputs, old, found.sigma).prod())
        means.append(new)
    posterior = np.array(joint) / sum(joint)
    return posterior, np.average(means, axis=0, weights=posterior)


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("examples", [0, 1, 2, 3, 10])
def test_any_number_of_examples_and_any_design(deep, examples, repeated):
    _, (inputs,), (outputs,) = DEEP.sample(1, 14, 1.0, rng=examples)
    x, y, new = inputs[:examples], outputs[:examples], inputs[10:]
    if repeated:
        x[:] = inputs[0]
    posterior, means = bayes(deep, x, y, new)
    assert_allclose(deep.posterior(x, y), posterior, rtol=1e-10)
    assert_allclose(deep.predict(x, y, new), means, rtol=1e-10)


def test_with_a_full_design_the_posterior_is_the_responsibilities(deep):
    _, inputs, outputs = DEEP.sample(1, 5, 1.0, rng=1)
    shares = responsibilities(deep.grammar, reduce_tasks(inputs, outputs), deep.sigma)
    assert_allclose(deep.posterior(inputs[0], outputs[0]), shares[0], rtol=1e-10)


@pytest.mark.parametrize("nothing", [[], None, np.empty((0, 3))])
def test_with_no_example_the_posterior_is_the_weights(deep, nothing):
    assert_allclose(deep.posterior(nothing, nothing), deep.grammar.weights)
    assert deep.predict(nothing, nothing, np.eye(3)[:2]).shape == (2, 3)


def test_many_examples_settle_the_program(deep):
    (program,), (inputs,), (outputs,) = deep.grammar.sample(1, 50_000, deep.sigma, rng=2)
    assert_allclose(deep.predict(inputs, outputs, np.eye(3)), deep.grammar.operators[program].T)


def test_a_program_of_no_weight_is_never_chosen(scalar):
    one_sided = replace(scalar, grammar=Grammar(SCALAR.language, [0, 1], SCALAR.modules))
    assert one_sided.posterior([[100, 0, 0]], [100]).tolist() == [0, 1]


def test_predictions_are_shaped_like_the_outputs(scalar):
    x, new = np.eye(3)[:2], np.ones((4, 3))
    assert scalar.predict(x, [1, 2], new).shape == (4,)
    assert scalar.predict(x, [[1], [2]], new).shape == (4, 1)
    assert scalar.predict([], [], new).shape == (4,)
    assert scalar.predict(x, [1, 2], []).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 2)), [1, 2], np.eye(3)), r"inputs must have shape \(examples, 3\)"),
        ((np.eye(3), np.eye(3), np.eye(3)), r"outputs must have shape \(examples, 1\)"),
        ((np.eye(3), [1, 2], np.eye(3)), "3 rows of inputs but 2 rows of outputs"),
        ((np.eye(3), [], np.eye(3)), "3 rows of inputs but 0 rows of outputs"),
        ((np.eye(3), [1, np.nan, 3], np.eye(3)), r"outputs\[1, 0\] is NaN"),
        (([], [], [1, 2, 3]), r"new_inputs must have shape \(rows, 3\)"),
        ((np.eye(3), [1e200] * 3, np.eye(3)), "too large or too small for floating point"),
        ((np.eye(3), [1e30] * 3, np.eye(3)), "rounding hides which is nearest"),
    ],
)
def test_bad_input_is_named(scalar, arguments, message):
    with pytest.raises(ValueError, match=message):
        scalar.predict(*arguments)
