"""The geometry of codes, the probability bounds and the excess risk, each against its definition."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from proofbook import _inputs, facts


def test_tent_is_three_relus():
    t = np.linspace(-3, 5, 81)
    relus = np.maximum(t[:, None] - [-0.5, 1, 2.5], 0) @ [1, -2, 1] / 1.5
    assert facts.tent(t, 1, 1.5) == pytest.approx(relus, abs=1e-14)


def test_localisers_follow_their_definition():
    rng = np.random.default_rng(0)
    codes, points = rng.normal(size=(4, 3)), rng.normal(size=(30, 3))
    norm, width = np.linalg.norm, 2 * np.sqrt(3) / 8
    plain = [[max(0, 1 - abs(c @ z / norm(c) - norm(c)) / width) for c in codes] for z in points]
    assert np.any(plain)
    assert facts.localisers(codes, points, 2) == pytest.approx(np.array(plain))


@pytest.mark.parametrize("block", [10, 1000])
def test_interpolation_and_separation_follow_their_definitions(monkeypatch, block):
    monkeypatch.setattr(_inputs, "BLOCK", block)
    rng, seen = np.random.default_rng(1), set()
    for d in [1, 2, 5, 10, 250] * 40:
        codes, root = rng.normal(size=(5, d)) * rng.uniform(0.35, 0.6), 0.5 * np.sqrt(d)
        norms, off = np.linalg.norm(codes, axis=1), ~np.eye(5, dtype=bool)
        across = (codes @ codes.T / norms)[off]
        separated = all(norms >= 0.75 * root) and all(norms <= 1.25 * root) and all(abs(across) <= root / 8)
        interpolate = not facts.localisers(codes, codes, 0.5)[off].any()
        assert facts.separation_event(codes, 0.5) == separated
        assert facts.tents_interpolate(codes, 0.5) == interpolate
        seen.add((separated, interpolate))
    assert seen == {(False, False), (False, True), (True, True)}


def test_a_zero_code_is_not_separated_and_has_no_tent():
    assert not facts.separation_event([[0, 0], [1, 1]])
    with pytest.raises(ValueError, match=r"code_norms\[0\] is 0"):
        facts.tents_interpolate([[0, 0], [1, 1]])


@pytest.mark.parametrize(("m", "d"), [(1, 5), (10, 64), (1000, 2000)])
def test_the_papers_bounds(m, d):
    risk = 9 * (m * np.exp(-25 * d / 128) + m * (m - 1) * np.exp(-75 * d / 224))
    assert facts.log_risk_bound(m, d, 3) == pytest.approx(np.log(risk))
    probability = 1 - 2 * m * np.exp(-d / 128) - 2 * m * (m - 1) * np.exp(-d / 128)
    assert facts.separation_probability_bound(m, d) == pytest.approx(probability)
    assert facts.log_risk_bound(0, d) == -np.inf


@pytest.mark.parametrize("d", [1, 2, 30, 1000])
def test_collision_bound_matches_mpmath(d):
    """Here the normal variable is integrated last, and in the library first."""
    w = mp.sqrt(d) / 8

    def density(n):
        return mp.npdf(n) * mp.gammainc(d / 2, max(n - w, 0) ** 2 / 2, (n + w) ** 2 / 2, regularized=True)

    knots, size = [-w, w, *mp.linspace(2 * w, 8 * w + 12, 12)], mp.exp(-d / 4)
    expected = mp.log(12 * size * mp.quad(lambda n: density(n) / size, knots, method="gauss-legendre"))
    assert facts.log_collision_bound(4, d) == pytest.approx(float(expected), abs=1e-9)


@pytest.mark.parametrize(("m", "failure"), [(2, 0.5), (2, 0.15), (10, 0.01), (10**6, 1e-30)])
def test_chosen_dimension_is_the_least_from_which_the_bound_holds(m, failure):
    d = facts.residual_dim_for(m, failure)
    assert np.all(facts.log_collision_bound(m, np.arange(d, d + 2000)) <= np.log(failure))
    assert d == 1 or facts.log_collision_bound(m, d - 1) > np.log(failure)


def test_chosen_dimension_keeps_its_promise_and_half_of_it_does_not():
    rng, d = np.random.default_rng(2), facts.residual_dim_for(20, 0.1)
    enough, half = (
        sum(not facts.tents_interpolate(rng.normal(size=(20, n))) for _ in range(500)) for n in (d, d // 2)
    )
    assert enough <= stats.binom.isf(1e-6, 500, 0.1) < half
    assert facts.residual_dim_for(1) == facts.residual_dim_for(0) == 1


@pytest.mark.parametrize(("m", "failure"), [(-1, 0.1), (2.5, 0.1), (5, 0), (5, 1), (5, np.nan)])
def test_choosing_a_dimension_checks_its_input(m, failure):
    with pytest.raises(ValueError, match=r"(facts|failure) must be"):
        facts.residual_dim_for(m, failure)


def test_gram_matrix_and_signed_risk_match_a_grid_in_the_plane():
    codes, residuals = np.array([[1, 0.2], [0.9, 0.5], [-0.3, 1.1], [0.1, -0.05]]), np.array([1, -2, 0.5, 3])
    axis, step = np.linspace(-5, 5, 1001, retstep=True)
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    mass = np.exp(-(points**2).sum(axis=1) / (2 * 0.8**2)) * step**2 / (2 * np.pi * 0.8**2)
    tents = facts.localisers(codes, points, 0.8)
    assert np.exp(facts.log_fact_gram(codes, 0.8)) == pytest.approx(tents.T * mass @ tents, rel=2e-3)
    risk = np.exp(facts.log_excess_risk(codes, residuals, 0.8))
    assert risk == pytest.approx(mass @ (tents @ residuals) ** 2, rel=2e-3)


@given(st.integers(0, 999), st.sampled_from([1, 2, 3, 8, 40, 5000]), st.sampled_from([0, 1, 100]))
def test_bounds_enclose_the_exact_risk(seed, d, spread):
    rng = np.random.default_rng(seed)
    for m in (2, 12):
        codes, residuals = rng.normal(size=(m, d)), rng.normal(size=m) * 10 ** rng.uniform(-spread, spread, m)
        lower, upper = facts.log_excess_risk_bounds(codes, residuals, 0.9)
        exact = facts.log_excess_risk(codes, residuals, 0.9)
        assert np.isfinite([exact, upper]).all()
        assert lower - 1e-10 <= exact <= upper + 1e-10


def test_bounds_are_sharp_and_do_not_depend_on_chunks(monkeypatch):
    codes = np.random.default_rng(3).normal(size=(40, 30))
    exact, bounds = (
        facts.log_excess_risk(codes, np.ones(40)),
        facts.log_excess_risk_bounds(codes, np.ones(40)),
    )
    assert 0 < bounds[1] - exact < (exact - bounds[0]) / 5
    monkeypatch.setattr(_inputs, "BLOCK", 300)
    assert facts.log_excess_risk_bounds(codes, np.ones(40)) == pytest.approx(bounds, abs=1e-12)


def test_exact_risk_counts_only_nonzero_residuals_towards_its_limit():
    codes = np.random.default_rng(4).normal(size=(201, 64))
    with pytest.raises(ValueError, match=r"at most 200 facts, not 201.*bounds"):
        facts.log_excess_risk(codes, np.ones(201))
    alone = facts.log_tent_moment(np.linalg.norm(codes[7]), 1, 2)
    assert facts.log_excess_risk(codes, -3 * np.eye(201)[7]) == pytest.approx(alone + np.log(9))


def test_crowded_codes_lie_on_the_edge_of_the_separation_event():
    codes = facts.crowded_codes(4, 64)  # w = 1
    assert codes @ codes.T == pytest.approx(30 * np.eye(4) + 6)
    with pytest.raises(ValueError, match="m must be a whole number from 1 to 3"):
        facts.crowded_codes(4, 3)
