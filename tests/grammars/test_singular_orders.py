"""The orders of chapter F's singular families, from Taylor coefficients and from the laws themselves."""

import numpy as np
import pytest

from proofbook.grammars import Grammar, local_exponent, mean_hellinger2, quotient_distance

TWINS = Grammar([(1,), (2,)], [0.5, 0.5], [[[1]], [[1]]])


def measured_order(truth, direction, step):
    """The slope of log h against log d_q, between one step and two."""
    ends = [Grammar(truth.language, truth.weights, truth.modules + k * step * direction) for k in (1, 2)]
    laws = [np.sqrt(mean_hellinger2(end, truth, [[8]], 0.5)) for end in ends]
    return np.polyfit(np.log([quotient_distance(end, truth) for end in ends]), np.log(laws), 1)[0]


@pytest.mark.parametrize(("second", "order"), [(-1, 2), (1, 1)])
def test_twins_are_singular_only_when_they_part(second, order):
    direction = np.array([[[1]], [[second]]])
    assert local_exponent(TWINS, direction) == order
    assert measured_order(TWINS, direction, 1e-3) == pytest.approx(order, rel=1e-3)


@pytest.mark.parametrize("power", [2, 3, 4])
def test_a_module_used_only_as_a_power_has_that_order(power):
    truth = Grammar([(1,) * power, (2,)], [0.5, 0.5], [[[0]], [[1]]])
    direction = np.array([[[1]], [[0]]])
    assert local_exponent(truth, direction) == power
    assert measured_order(truth, direction, 0.02) == pytest.approx(power, rel=1e-3)
