"""The decoder that ``implant`` builds, against the budget and the risk of chapters F and H."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from proofbook import facts

SCALE = np.tanh(1)


def implanted(codes, residuals):
    """A teacher, locations with these codes in units of the scale, and a memory of the residuals."""
    rng = np.random.default_rng(0)
    m, dim = codes.shape
    teacher = facts.random_teacher(dim + 6, 2, 2, rng)
    x, basis = rng.standard_normal((m, 2, dim + 6)), facts.residual_basis(teacher, dim)
    x[:, 0] += (codes - x[:, 0] @ basis.T) @ basis
    return teacher, x, facts.implant(teacher, x, teacher(x) + residuals, dim)


def upper_budget(dim, largest):
    """Definition F.1, for a teacher of unit vectors."""
    width = SCALE * np.sqrt(dim) / 8
    return max(1, 2 * largest / width, 11 * width)


@pytest.mark.parametrize("largest", [1, 20])  # The thresholds decide, then the output weights.
def test_the_longest_codes_use_the_whole_budget(largest):
    *_, memory = implanted(10 * np.eye(5, 64), largest)
    assert memory.decoder.budget() == pytest.approx(upper_budget(64, largest), rel=1e-12)


def test_one_set_of_locations_takes_every_corner_of_the_cube():
    risks = {}
    for corner in product([-5, 5], repeat=4):
        teacher, x, memory = implanted(facts.crowded_codes(4, 16), np.array(corner))
        assert memory.decoder(x) - teacher(x) == pytest.approx(corner, rel=1e-9)
        assert memory.decoder.budget() <= upper_budget(16, 5) * (1 + 1e-12)
        risks[corner] = memory.log_excess_risk()
    assert max(risks.values()) == pytest.approx(risks[5, 5, 5, 5], abs=1e-12)
    assert risks[-5, 5, -5, 5] < risks[5, 5, 5, 5] <= facts.log_risk_bound(4, 16, 5)


def test_the_integrated_risk_matches_the_forward_pass_far_in_the_tail():
    """Write g ** 2 as the sum of delta b g, and draw each term just past the foot of its tent."""
    rng = np.random.default_rng(1)
    teacher, x, memory = implanted(rng.standard_normal((5, 400)), np.array([1, -1, 1, 1, -1]))
    log_risk = memory.log_excess_risk()
    lengths = np.linalg.norm(memory.codes, axis=1)
    axes = memory.codes / lengths[:, None] @ memory.decoder.v[2:, :-2]
    ratios = np.zeros(300)
    for axis, length, delta in zip(axes, lengths, memory.residuals, strict=True):
        foot = (length - memory.width) / SCALE
        proposal = stats.gamma(3, loc=foot, scale=1 / foot)
        fresh, along = rng.standard_normal((300, *x.shape[1:])), proposal.rvs(300, random_state=rng)
        fresh[:, 0] += np.outer(along - fresh[:, 0] @ axis, axis)
        weight = np.exp(stats.norm.logpdf(along) - proposal.logpdf(along) - log_risk)
        height = facts.tent(SCALE * along, length, memory.width)
        ratios += weight * delta * height * (memory.decoder(fresh) - teacher(fresh))
    margin = 5 * ratios.std() / np.sqrt(300)
    assert log_risk < -100
    assert abs(ratios.mean() - 1) < margin < 0.01


def test_right_of_a_tent_its_units_cancel_only_up_to_rounding():
    rng = np.random.default_rng(2)
    width = SCALE * np.sqrt(900) / 8
    centres = rng.uniform(6, 10, 10_000) * width
    t = centres + rng.uniform(1, 50, 10_000) * width
    trace = ((t - (centres - width)) - 2 * (t - centres) + (t - (centres + width))) / width
    assert np.mean(trace != 0) > 1 / 3
    assert np.all(np.abs(trace) <= 4 * np.finfo(float).eps * t / width)


def test_every_subset_of_the_worst_codes_meets_its_own_bound():
    residuals = np.array([3, -1, 2, -2.5])
    *_, memory = implanted(facts.crowded_codes(4, 64), residuals)
    for kept in map(np.array, list(product([False, True], repeat=4))[1:]):
        risk = memory.delete(np.flatnonzero(~kept)).log_excess_risk()
        assert risk == pytest.approx(facts.log_excess_risk(memory.codes[kept], residuals[kept], SCALE))
        assert risk <= facts.log_risk_bound(kept.sum(), 64, abs(residuals[kept]).max())
