from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm

from proofbook.grammars import Grammar, duplicated_chi2, duplicated_hellinger2, mean_hellinger2


def scalars(weights, values):
    return Grammar([(a + 1,) for a in range(len(values))], weights, np.reshape(values, (-1, 1, 1)))


def plain_hellinger2(grammar, other, deviation):
    def integrand(w):
        p, q = (g.weights @ norm.pdf(w, g.operators.ravel(), deviation) for g in (grammar, other))
        return (np.sqrt(p) - np.sqrt(q)) ** 2 / 2

    return quad(integrand, -20, 20, points=[-5, 0, 5], epsabs=0, epsrel=1e-10)[0]


@pytest.mark.parametrize("r", [0.1, 1, -2.5, 7])
def test_duplicated_hellinger_is_its_integral(r):
    plain = plain_hellinger2(scalars([1], [0]), scalars([0.5, 0.5], [r, -r]), 1)
    assert_allclose(duplicated_hellinger2(r), plain, rtol=1e-9)


def test_duplicated_hellinger_at_its_ends():
    assert_allclose(duplicated_hellinger2([[0, 1e-8], [40, 1e300]]), [[0, 1e-32 / 16], [1, 1]], rtol=1e-12)


@pytest.mark.parametrize("n", [2, 16, 200])
@pytest.mark.parametrize("a", [0, 1e-30, 1e-6, 0.2, 0.3, 0.49])
def test_duplicated_chi2_against_rational_arithmetic(n, a):
    exact = ((1 - 2 * Fraction(a)) ** (-n // 2) + (1 + 2 * Fraction(a)) ** (-n // 2)) / 2 - 1
    assert_allclose(duplicated_chi2(n, a), float(exact), rtol=1e-12)


@pytest.mark.filterwarnings("error")
def test_duplicated_chi2_is_infinite_from_a_half():
    assert np.isposinf(duplicated_chi2([[1], [8]], [0.5, 3])).all()


def test_mean_hellinger_of_scalars_is_the_mean_of_integrals():
    pair, grams = (scalars([0.3, 0.7], [0, 1]), scalars([0.2, 0.2, 0.6], [-1, 0.4, 1.1])), np.array([1, 9])
    plain = np.mean([plain_hellinger2(*pair, 0.7 / np.sqrt(gram)) for gram in grams])
    assert_allclose(mean_hellinger2(*pair, grams.reshape(-1, 1, 1), 0.7), plain, rtol=1e-9)
    assert mean_hellinger2(pair[0], pair[0], [[1]], 0.7) == 0


@pytest.mark.parametrize("size", [1e-6, 0.3])
def test_mean_hellinger_of_two_matrix_normals(size):
    gap, gram = size * np.array([[1, 2], [0, -1], [1, 0]]), np.array([[2, 1], [1, 3]])
    pair = (Grammar([(1,)], [1], [module]) for module in (0 * gap, gap))
    exact = -np.expm1(-np.trace(gap @ gram @ gap.T) / (8 * 0.7**2))
    assert_allclose(mean_hellinger2(*pair, gram, 0.7, draws=10**5), exact, rtol=5 * 2 / np.sqrt(10**5))


@pytest.mark.parametrize(
    ("grams", "message"),
    [
        (np.eye(3), r"need \(m, 2, 2\)"),
        ([np.eye(2), [[1, 1], [0, 1]]], r"grams\[1\] is not symmetric"),
        ([np.eye(2), np.ones((2, 2))], r"grams\[1\] is not positive definite"),
        (np.full((2, 2), np.nan), "must be finite"),
    ],
)
def test_bad_designs_are_named(grams, message):
    grammar = Grammar([(1,)], [1], [np.eye(2)])
    with pytest.raises(ValueError, match=message):
        mean_hellinger2(grammar, grammar, grams, 1)
