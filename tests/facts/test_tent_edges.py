"""Tents at the edges of their definitions, against plain versions of them."""

import numpy as np
import pytest
from scipy import special, stats

from proofbook import facts


@pytest.mark.parametrize(
    ("norm", "projection", "separated"),
    [
        (5.99, 0, False),
        (6.01, 0, True),
        (9.99, 0, True),
        (10.01, 0, False),
        (8, 0.99, True),
        (8, 1.01, False),
        (8, -1.01, False),
    ],
)
def test_the_separation_event_has_the_limits_of_its_definition(norm, projection, separated):
    codes = np.pad([[norm, 0], [projection, 8]], [(0, 0), (0, 62)])  # In 64 dimensions the half-width is 1.
    assert facts.separation_event(codes) == separated


def log_overlap_on_a_grid(first, second, width, cosine):
    nodes, rule = np.polynomial.legendre.leggauss(300)
    distance = (nodes + 1) / 2  # from a tent's centre, in half-widths
    offsets = width * np.r_[-distance, distance]
    weights = width * np.tile((1 - distance) * rule / 2, 2)
    u = first + offsets[:, None]
    density = stats.norm.logpdf(u) + stats.norm.logpdf(second + offsets, cosine * u, np.sqrt(1 - cosine**2))
    return special.logsumexp(density, b=np.outer(weights, weights))


@pytest.mark.parametrize(
    "regime",
    [
        (24, 24, 4, 1 / 6),  # the worst codes in 1,024 dimensions
        (3, 2, 0.5, -0.4),  # an obtuse angle
        (1.3, 1, 0.5, 0.999),  # nearly parallel codes, whose tents meet
        (2, 5.5, 0.5, 0.999),  # the same, with tents far apart
        (3, 1, 0.05, 0.2),  # narrow tents
        (3, 1, 1e-6, 0.2),
    ],
)
def test_the_overlap_is_its_double_integral(regime):
    assert facts.log_tent_overlap(*regime) == pytest.approx(log_overlap_on_a_grid(*regime), rel=0, abs=1e-9)


@pytest.mark.parametrize("dimension", [4, 8, 16])
def test_the_bounds_enclose_the_mass_of_codes_that_are_not_separated(dimension):
    rng = np.random.default_rng(0)
    for _ in range(10):
        codes = rng.standard_normal((10, dimension))
        residuals = rng.standard_normal(10)
        lower, upper = facts.log_excess_risk_bounds(codes, residuals)
        assert lower - 1e-9 <= facts.log_excess_risk(codes, residuals) <= upper + 1e-9


def test_an_implanted_decoder_adds_its_localisers_to_the_rule():
    rng = np.random.default_rng(0)
    teacher = facts.random_teacher(d=106, length=2, rank=2, rng=rng)
    locations = rng.standard_normal((5, 2, 106))
    memory = facts.implant(teacher, locations, rng.normal(0, 3, 5), 100)
    # Scaling a first token scales its code, so these inputs climb over each tent.
    probes = np.concatenate([locations * [[stretch], [1]] for stretch in np.linspace(0.8, 1.2, 9)])
    tents = facts.localisers(memory.codes, memory.decoder.heads(probes)[:, -100:], memory.scale)
    assert np.any((tents > 0.1) & (tents < 0.9))
    added = memory.decoder(probes) - teacher(probes)
    assert added == pytest.approx(tents @ memory.residuals, rel=1e-9, abs=1e-12)


def test_right_of_a_tent_three_units_cancel_only_up_to_rounding():
    rng = np.random.default_rng(0)
    width = np.tanh(1) * np.sqrt(900) / 8
    centres = rng.uniform(6, 10, 10_000) * width
    t = centres + rng.uniform(1, 50, 10_000) * width
    trace = ((t - (centres - width)) - 2 * (t - centres) + (t - (centres + width))) / width
    assert np.mean(trace != 0) > 1 / 3
    assert np.all(np.abs(trace) <= 4 * np.finfo(float).eps * t / width)
    assert not facts.tent(t, centres, width).any()
