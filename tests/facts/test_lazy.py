"""The lazy gap against a general solver, and on degenerate problems with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.optimize import minimize

from proofbook import _inputs
from proofbook.facts import LazyClass, effective_dimension, feature_covariance, lazy_gap, random_teacher


def problem(seed, rank, m):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(rank, 7))
    return root, rng.normal(size=(m, 7)), rng.normal(size=m)


@given(st.integers(0, 9999), st.integers(1, 8), st.integers(1, 6), st.sampled_from([1.01, 1.3, 3]))
def test_gap_matches_a_general_solver(seed, rank, m, slack):
    root, features, residuals = problem(seed, rank, m)
    covariance, shortest = root.T @ root, np.linalg.pinv(features) @ residuals
    residuals, shortest = residuals / np.linalg.norm(shortest), shortest / np.linalg.norm(shortest)
    constraints = [
        {"type": "eq", "fun": lambda u: features @ u - residuals, "jac": lambda u: features},
        {"type": "ineq", "fun": lambda u: slack**2 - u @ u, "jac": lambda u: -2 * u},
    ]
    plain = minimize(
        lambda u: (u @ covariance @ u, 2 * covariance @ u),
        shortest,
        jac=True,
        method="SLSQP",
        constraints=constraints,
        tol=1e-13,
    )
    assert lazy_gap(covariance, features, residuals, slack) == pytest.approx(plain.fun, rel=1e-6, abs=1e-9)
    u = LazyClass(covariance).minimiser(features, residuals, slack)
    assert features @ u == pytest.approx(residuals, abs=1e-12)
    assert np.linalg.norm(u) <= slack * (1 + 1e-9)
    assert u @ covariance @ u == pytest.approx(plain.fun, rel=1e-6, abs=1e-9)


@given(st.integers(0, 9999), st.integers(1, 8), st.integers(1, 6))
def test_infinite_radius_matches_least_squares(seed, rank, m):
    root, features, residuals = problem(seed, rank, m)
    start, free = root @ np.linalg.pinv(features) @ residuals, root @ null_space(features)
    expected = np.sum((start - free @ np.linalg.lstsq(free, start)[0]) ** 2)
    assert lazy_gap(root.T @ root, features, residuals, np.inf) == pytest.approx(
        expected, rel=1e-9, abs=1e-18
    )


@given(st.integers(0, 9999), st.sampled_from([3, 7]), st.sampled_from([1.2, np.inf]))
def test_redundant_constraints_change_nothing_and_conflicting_ones_are_infeasible(seed, rank, slack):
    root, features, residuals = problem(seed, rank, 5)
    lazy = LazyClass(root.T @ root)
    radius = slack * lazy.least_radius(features, residuals)
    mix = np.vstack(
        [np.diag([1e-20, 1, 1, 1e20, 1]), np.random.default_rng(seed).normal(size=(4, 5)), np.zeros(5)]
    )
    expected = lazy.gap(features, residuals, radius)
    assert lazy.gap(mix @ features, mix @ residuals, radius) == pytest.approx(expected, rel=1e-9)
    for row in (6, 9):
        assert lazy.gap(mix @ features, mix @ residuals + 1e-6 * np.eye(10)[row], radius) == np.inf


@pytest.mark.parametrize(
    ("covariance", "features", "residuals", "radius", "gap"),
    [
        ([[1, 0], [0, 0]], [[1, 1]], [2], np.inf, 0),
        ([[1, 0], [0, 0]], [[1, 1]], [2], 2, 0),
        ([[1, 0], [0, 0]], [[1, 1]], [2], np.sqrt(2.5), 0.25),
        ([[1, 0], [0, 0]], [[1, 1]], [2], 1.41, np.inf),
        ([[1, 0], [0, 0]], [[1, 0]], [2], 1e300, 4),
        ([[1, 0], [0, 1e-14]], [[1, 1e-7]], [1], np.inf, 0.5),
        ([[2, 0], [0, 3]], [[0, 1]], [2], 2, 12),
        ([[2, 0], [0, 3]], [[1, 0], [0, 1]], [1, 1], 5, 5),
        ([[0, 0], [0, 0]], [[1, 1]], [2], 5, 0),
        ([[1, 0], [0, 1]], [[1, 1]], [0], 0, 0),
        ([[1, 0], [0, 1]], [[1, 1]], [1], 0, np.inf),
        ([[1, 0], [0, 1]], [[0, 0]], [0], 1, 0),
        ([[1, 0], [0, 1]], [], [], 1, 0),
    ],
)
def test_small_cases_with_known_answers(covariance, features, residuals, radius, gap):
    assert lazy_gap(covariance, features, residuals, radius) == pytest.approx(gap, rel=1e-9, abs=1e-18)


@pytest.mark.parametrize("size", [1e-100, 1e100])
def test_gap_scales_with_its_inputs(size):
    root, features, residuals = problem(0, 6, 3)
    radius = 1.1 * np.linalg.norm(np.linalg.pinv(features) @ residuals)
    scaled = lazy_gap(root.T @ root / size, features, residuals * size, radius * size)
    assert scaled / size == pytest.approx(lazy_gap(root.T @ root, features, residuals, radius), rel=1e-9)


def test_real_tangent_features_have_the_gap_of_their_pseudo_inverse():
    teacher = random_teacher(4, 3, 2, 0, positional=True)
    covariance = feature_covariance(teacher, 3000, 1)
    features, signs = teacher.tangent_features(np.random.default_rng(2).normal(size=(5, 3, 4))), np.ones(5)
    kernel = features @ np.linalg.pinv(covariance, rcond=1e-11, hermitian=True) @ features.T
    assert LazyClass(covariance).eigenvalues[0] == 0
    assert lazy_gap(covariance, features, signs) == pytest.approx(
        signs @ np.linalg.solve(kernel, signs), rel=1e-8
    )


def test_chunked_covariance_is_the_plain_second_moment(monkeypatch):
    teacher = random_teacher(4, 3, 2, 0)
    features = teacher.tangent_features(np.random.default_rng(3).standard_normal((101, 3, 4)))
    monkeypatch.setattr(_inputs, "BLOCK", 500)
    assert feature_covariance(teacher, 101, 3) == pytest.approx(features.T @ features / 101)


def test_effective_dimension_is_the_trace():
    root = problem(1, 4, 1)[0]
    covariance, zetas = root.T @ root, [0.01, 1, 100]
    traces = [np.trace(covariance @ np.linalg.inv(covariance + zeta * np.eye(7))) for zeta in zetas]
    assert effective_dimension(np.linalg.eigvalsh(covariance), zetas) == pytest.approx(traces)
    assert effective_dimension([1, 3], 1) == 1.25


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lazy_gap([[1, 0], [0, -1]], [[1, 1]], [1], 1), "positive semidefinite"),
        (lambda: lazy_gap([[1, 1], [0, 1]], [[1, 1]], [1], 1), "symmetric"),
        (lambda: lazy_gap([[1, 1]], [[1, 1]], [1], 1), "square"),
        (lambda: lazy_gap(np.eye(2), [[1, 1, 1]], [1], 1), "features must have shape"),
        (lambda: lazy_gap(np.eye(2), [[1, 1]], [np.nan], 1), r"residuals\[0\] is NaN"),
        (lambda: lazy_gap(np.eye(2), [[1, 1]], [1], np.nan), "radius"),
        (lambda: lazy_gap(np.eye(2), [[1, 1]], [1], -1), "radius"),
        (lambda: effective_dimension([1, -1], 1), r"eigenvalues\[1\]"),
        (lambda: effective_dimension([1], 0), "zeta must be positive"),
        (lambda: feature_covariance(random_teacher(4000, 2, 1, 0), 10, 0), "at most 10000"),
        (lambda: feature_covariance(random_teacher(4, 2, 1, 0), 0, 0), "samples"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
