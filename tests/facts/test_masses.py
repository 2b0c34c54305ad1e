"""Tent moments and overlaps against mpmath, at ordinary and at awkward arguments."""

import mpmath as mp
import numpy as np
import pytest

from proofbook.facts import log_tent_moment, log_tent_overlap


def plain_tent(t, centre, width):
    return max(0, 1 - abs(t - centre) / width)


def log_quad(f, knots):
    """Integrate piece by piece. Tanh-sinh resolves the ends; its error is absolute, so normalise first."""
    rough = mp.quad(f, knots, maxdegree=3)
    return float(mp.log(rough * mp.quad(lambda t: f(t) / rough, knots))) if rough else -np.inf


def plain_overlap(*args):
    with mp.workdps(20):
        s1, s2, w, rho = map(mp.mpf, args)
        sigma = mp.sqrt((1 - rho) * (1 + rho))

        def ramp(x):
            return sigma * mp.npdf(x / sigma) - x * mp.ncdf(-x / sigma)

        def inner(u):
            if not sigma:
                return plain_tent(rho * u, s2, w)
            with mp.extradps(30):
                distance = abs(s2 - rho * u)
                return (ramp(distance - w) - 2 * ramp(distance) + ramp(distance + w)) / w

        knots = {s1, 0, rho * (s2 - w), rho * (s2 + w)} | {(s2 + j * w) / rho for j in (-1, 0, 1) if rho}
        knots = [s1 - w, *sorted(t for t in knots if abs(t - s1) < w), s1 + w]
        return log_quad(lambda u: plain_tent(u, s1, w) * mp.npdf(u) * inner(u), knots)


@pytest.mark.parametrize(
    "case",
    [
        (1, 1.3, 0.5, 1),
        (1, -1.3, 0.5, -1),
        (30, 37, 4, 1),
        (1, 1.9999, 0.5, 1),
        (1, 1.3, 0.5, 1 - 1e-15),
        (1, -1.3, 0.5, -1 + 1e-8),
        (1, 2, 0.5, 1 - 1e-10),
        (1, 2.01, 0.5, 1 - 1e-6),
        (4, 4, 0.5, -0.999),
        (0.3, -2, 1e-7, 0.6),
        (2, 2.000001, 1e-5, 1 - 1e-10),
        (3, 1, 0.03, 0.2),
        (5, -20, 200, 0.7),
        (60, 3, 8, 0.99),
        (2, 5.3, 0.5, 0.999),  # just past the switch to the asymptotic series
    ],
)
def test_overlap_matches_mpmath(case):
    assert log_tent_overlap(*case) == pytest.approx(plain_overlap(*case), abs=1e-9, rel=1e-13)


@pytest.mark.parametrize(
    ("centre", "width", "power"),
    [(2, 0.5, 0.1), (30, 4, 0.5), (-1, 3, 1.5), (8, 1, 3), (8, 1, 400), (1, 1e-12, 2), (3, 1e4, 1)],
)
def test_moment_matches_mpmath(centre, width, power):
    with mp.workdps(35):
        s, w = mp.mpf(centre), mp.mpf(width)
        knots = sorted({s - w, s, s + w} | {t for t in (-10, 0, 10) if abs(t - s) < w})
        expected = log_quad(lambda t: plain_tent(t, s, w) ** power * mp.npdf(t), knots)
    assert log_tent_moment(centre, width, power) == pytest.approx(expected, abs=1e-10, rel=0)


def test_overlap_is_symmetric_although_its_integral_is_not():
    rng = np.random.default_rng(0)
    width = 10 ** rng.uniform(-6, 3, 3000)
    s1 = rng.normal(size=3000) * 10 ** rng.uniform(-1, 2.5, 3000)
    sign = rng.choice([-1, 1], 3000)
    s2 = sign * s1 + rng.normal(size=3000) * np.where(rng.random(3000) < 0.7, width, 10)
    rho = sign * (1 - 10 ** (-17 * rng.random(3000) ** 2))
    assert log_tent_overlap(s1, s2, width, rho) == pytest.approx(
        log_tent_overlap(s2, s1, width, rho), abs=1e-9, rel=1e-9
    )


def test_special_correlations_reduce_to_moments():
    s, width = np.array([[0.0], [2.0], [-40.0], [300.0]]), np.array([1e-6, 0.02, 0.5, 50.0])
    product = log_tent_moment(s, width, 1) + log_tent_moment(1.5, width, 1)
    assert log_tent_overlap(1.5, s, width, 0) == pytest.approx(product, rel=1e-11)
    assert log_tent_overlap(s, s, width, 1) == pytest.approx(log_tent_moment(s, width, 2), rel=1e-11)
    assert log_tent_overlap(s, -s, width, -1) == pytest.approx(log_tent_moment(s, width, 2), rel=1e-11)


def test_tents_that_never_meet_have_no_overlap():
    assert log_tent_overlap([1, 1, 1], [2, 5, 1], 0.5, [1, 1, -1]).tolist() == [-np.inf] * 3


def test_shapes():
    assert isinstance(log_tent_moment(1, 1, 2), float)
    assert isinstance(log_tent_overlap(1, 1, 1, 0), float)
    assert log_tent_moment([], 1, 2).shape == log_tent_overlap([], 1, 1, 0).shape == (0,)
    assert log_tent_moment([[1], [2]], [1, 2, 3], 2)[1, 2] == pytest.approx(log_tent_moment(2, 3, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: log_tent_moment(1, [1, 0], 2), r"width\[1\] is 0"),
        (lambda: log_tent_moment(np.nan, 1, 2), "centre must be finite"),
        (lambda: log_tent_moment(1, 1, -1), "power must be positive"),
        (lambda: log_tent_moment(1j, 1, 1), "real numbers"),
        (lambda: log_tent_overlap(1, 1, 1, 1.01), "correlation must be between"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
