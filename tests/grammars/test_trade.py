"""The library against two results of chapter C: the trade on {(1), (1, 2)}, and the singular value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

from proofbook.grammars import Grammar, equivalent_libraries

LANGUAGE = [(1,), (1, 2)]


def regular(seed):
    rng = np.random.default_rng(seed)
    modules = rng.standard_normal((2, 2, 2))
    modules *= (rng.uniform(0.3, 1, 2) / np.linalg.norm(modules, 2, axis=(1, 2)))[:, None, None]
    return Grammar(LANGUAGE, rng.dirichlet([4, 4]), modules)


def traded(grammar):
    first, second = grammar.modules
    return Grammar(LANGUAGE, grammar.weights[::-1], [second @ first, np.linalg.inv(second)])


@pytest.mark.parametrize("seed", range(20))
def test_the_trade_is_the_only_twin(seed):
    grammar = regular(seed)
    (twin,) = equivalent_libraries(grammar)
    assert_allclose(twin.modules, traded(grammar).modules, rtol=1e-7, atol=1e-9)
    assert_allclose(twin.weights, grammar.weights[::-1])


@pytest.mark.parametrize("seed", range(20))
def test_the_twin_appears_as_the_bound_passes_its_norm(seed):
    # Both members of the pair, so that the twin is sometimes the one of smaller norm.
    for grammar in (regular(seed), traded(regular(seed))):
        least = np.linalg.norm(traded(grammar).modules, 2, axis=(1, 2)).max()
        assert [len(equivalent_libraries(grammar, bound=least * f)) for f in (0.999, 1.001)] == [0, 1]


def test_lambda_lin_is_the_minimum_in_its_definition():
    modules = np.array([[[0.8, 0.3], [0, -0.6]], [[0, -0.7], [0.75, 0.3]]])
    grammar = Grammar([(1,), (1, 2), (2, 1, 1)], [0.5, 0.3, 0.2], modules)

    def stretch(entries):
        (a, b), (h, k) = modules, entries.reshape(2, 2, 2)
        derivative = np.array([h, k @ a + b @ h, h @ a @ b + a @ h @ b + a @ a @ k])
        return grammar.weights @ (derivative**2).sum(axis=(1, 2)) / (entries @ entries)

    sphere = {"type": "eq", "fun": lambda entries: entries @ entries - 1}
    least = optimize.minimize(stretch, np.ones(8) / np.sqrt(8), constraints=sphere, tol=1e-14).fun
    assert_allclose(grammar.hardness().lambda_lin, least, rtol=1e-6)
