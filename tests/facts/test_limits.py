"""Past a size limit comes a quick refusal, and at an extreme scale the right answer or a clear error."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from extremes import SCALES, refusals, right_or_refused
from proofbook import facts

TEACHER = facts.random_teacher(40, 2, 1, rng=0)
LOCATIONS = np.random.default_rng(1).standard_normal((3, 2, 40))
CODES = facts.crowded_codes(3, 16)
FEATURES = np.array([[1.0, 2, 0], [0, 1, 3]])
COVARIANCE = np.diag([1.0, 2, 3])


def ones(*shape):
    return np.broadcast_to(1.0, shape)


def teacher(d, length=2):
    return facts.random_teacher(d, length, 1, rng=0)


TOO_LARGE = {
    "teacher": lambda: teacher(10**10),
    "residual_basis": lambda: facts.residual_basis(teacher(10**5)),
    "split, dimension": lambda: facts.split_decoder(teacher(15_000)),
    "split, heads": lambda: facts.split_decoder(TEACHER, heads=10**9),
    "implant": lambda: facts.implant(TEACHER, ones(10**5, 2, 40), ones(10**5)),
    "implant, weights": lambda: facts.implant(teacher(2000), ones(40_000, 2, 2000), ones(40_000)),
    "heads": lambda: facts.split_decoder(teacher(4), heads=10**4).heads(ones(10**6, 2, 4)),
    "tangent_features": lambda: facts.split_decoder(TEACHER).tangent_features(ones(10**6, 2, 40)),
    "gradient": lambda: teacher(1, 10**5).gradient(ones(1, 10**5, 1), [1]),
    "input": lambda: TEACHER(ones(10**9, 2, 40)),
    "tent": lambda: facts.tent(ones(10**5, 1), ones(10**5), 1),
    "localisers": lambda: facts.localisers(ones(10**4, 2), ones(10**6, 2)),
    "crowded_codes": lambda: facts.crowded_codes(10**5, 10**5),
    "separation_event": lambda: facts.separation_event(ones(10**6, 2)),
    "tents_interpolate": lambda: facts.tents_interpolate(ones(10**6, 2)),
    "gram": lambda: facts.log_fact_gram(ones(10**4, 2)),
    "risk": lambda: facts.log_excess_risk(ones(10**4, 2), ones(10**4)),
    "risk bounds": lambda: facts.log_excess_risk_bounds(ones(10**6, 2), ones(10**6)),
    "moment": lambda: facts.log_tent_moment(ones(10**8), 1, 1),
    "overlap": lambda: facts.log_tent_overlap(ones(10**4, 1), ones(10**4), 1, 0),
    "risk bound": lambda: facts.log_risk_bound(ones(10**5, 1), 1, ones(10**5)),
    "separation bound": lambda: facts.separation_probability_bound(ones(10**5, 1), ones(10**5)),
    "collision bound": lambda: facts.log_collision_bound(2, ones(10**7)),
    "covariance, parameters": lambda: facts.feature_covariance(teacher(10**4), 5, 0),
    "covariance, samples": lambda: facts.feature_covariance(TEACHER, 10**12, 0),
    "covariance, both": lambda: facts.feature_covariance(teacher(3000), 10**7, 0),
    "effective_dimension": lambda: facts.effective_dimension(ones(10**5), ones(10**5)),
    "lazy class": lambda: facts.LazyClass(ones(15_000, 15_000)),
    "lazy gap": lambda: facts.lazy_gap(np.eye(100), ones(3 * 10**6, 100), ones(3 * 10**6)),
}


@pytest.fixture(scope="module")
def refused():
    return refusals(__file__)


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_size_past_the_limit_is_refused_under_caps_on_memory_and_time(refused, name):
    assert re.match(r"ValueError: .*(the limit is|from 1 to|at most) \d", refused[name])


def recall(s):
    rule = replace(TEACHER, w=s * TEACHER.w)
    return facts.implant(rule, LOCATIONS, s * np.arange(1, 4)).recall(LOCATIONS) / s


def small_gate(s):
    rule = replace(TEACHER, gate=lambda t: s * np.tanh(t), w=TEACHER.w / s)
    memory = facts.implant(rule, LOCATIONS, [1, 2, 3])
    return [*memory.recall(LOCATIONS), memory.log_excess_risk()]


#: Each is the same at every scale.
INVARIANTS = {
    "tent": lambda s: facts.tent(1.5 * s, s, s),
    "localisers": lambda s: facts.localisers(s * CODES, 0.9 * s * CODES, s),
    "events": lambda s: [
        test(1.01 * s * CODES + s * np.eye(3, 16), s)
        for test in (facts.separation_event, facts.tents_interpolate)
    ],
    "gram": lambda s: facts.log_fact_gram(s * CODES, s),
    "risk": lambda s: facts.log_excess_risk(CODES, s * np.array([1, -2, 3])) - 2 * np.log(s),
    "risk bounds": lambda s: np.array(facts.log_excess_risk_bounds(s * CODES, [s, -s, s], s)) - 2 * np.log(s),
    "risk bound": lambda s: facts.log_risk_bound(5, 100, s) - 2 * np.log(s),
    "recall": lambda s: recall(min(s, 1e280)),
    "gate": small_gate,
    "basis": lambda s: (
        abs(facts.residual_basis(replace(TEACHER, q=s * TEACHER.q)) @ TEACHER.q[0, :40]).max() + 1
    ),
    "budget": lambda s: TEACHER.with_parameters(s * TEACHER.parameters()).budget() / s,
    "effective_dimension": lambda s: facts.effective_dimension(s * np.arange(4), s),
    "gap, covariance": lambda s: facts.lazy_gap(s * COVARIANCE, FEATURES, [1, 2]) / s,
    "gap, residuals": lambda s: facts.lazy_gap(COVARIANCE, FEATURES, [s, 2 * s], 0.7 * s) / s / s,
    "gap, features": lambda s: facts.lazy_gap(COVARIANCE, s * FEATURES, [1, 2]) * s * s,
    "radius": lambda s: facts.LazyClass(COVARIANCE).least_radius(FEATURES / s, [s, 2 * s]) / s / s,
}


@pytest.mark.parametrize("name", INVARIANTS)
def test_an_extreme_scale_gives_the_right_answer_or_a_clear_error(name):
    invariant = INVARIANTS[name]
    expected = invariant(1)
    for scale in SCALES:
        right_or_refused(lambda: invariant(scale), expected, scale)  # noqa: B023


@pytest.mark.parametrize("scale", SCALES)
def test_tents_that_are_very_narrow_wide_or_far(scale):
    """A narrow tent has mass ``width * density``, a wide one mass 1, and a far one that of its near foot."""
    moment, overlap = facts.log_tent_moment, facts.log_tent_overlap
    if scale < 1:
        narrow = np.log(scale) + norm.logpdf(1)
        right_or_refused(lambda: moment(1, scale, 1), narrow, scale)
        right_or_refused(lambda: overlap(1, 1, scale, 0), 2 * narrow, scale)
        right_or_refused(lambda: overlap(1, 1, scale, 1), narrow + np.log(2 / 3), scale)
    else:
        right_or_refused(lambda: np.exp(moment(1, scale, 1)), 1, scale)
        right_or_refused(lambda: np.exp(overlap(1, 1, scale, 0.5)), 1, scale)
        right_or_refused(lambda: moment(scale, 1, 1) / scale / scale, -1 / 2, scale)
        right_or_refused(lambda: overlap(scale, scale, 1, 0) / scale / scale, -1, scale)
        right_or_refused(lambda: overlap(scale, scale, 1 / scale, 0) / scale / scale, -1, scale)
        right_or_refused(lambda: moment(0, 1, scale), np.log(2 / scale) + norm.logpdf(0), scale)


@pytest.mark.parametrize("method", ["__call__", "heads", "tangent_features"])
def test_a_forward_pass_that_overflows_is_an_error(method):
    with pytest.raises(ValueError, match="too large or too small for floating point"):
        getattr(replace(TEACHER, v=1e200 * TEACHER.v), method)(1e200 * LOCATIONS)


def test_the_collision_bound_at_its_largest_dimension():
    # The exponent per dimension settles, and the proof in residual_dim_for puts it below -1/4.
    near, far = facts.log_collision_bound(2, [1e7, 1e9]) / [1e7, 1e9]
    assert far == pytest.approx(near, rel=1e-4)
    assert far < -1 / 4
    with pytest.raises(ValueError, match="at most 1e"):
        facts.log_collision_bound(2, 1e300)


def test_a_memory_in_place_of_its_decoder_is_named():
    memory = facts.implant(TEACHER, LOCATIONS, [1, 2, 3])
    for call in (lambda m: facts.audit(m, 3), facts.split_decoder, facts.content_basis):
        with pytest.raises(ValueError, match=r"not a Memory: pass its \.decoder"):
            call(memory)
