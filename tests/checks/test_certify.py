"""``certify`` is not misled by code that treats a ball as a point."""

import math
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from flint import arb

from proofbook.checks import Refuted, Undecided, Wrong, certify


def check(gap, over=(0, 1)):
    return certify("c", "s", gap, over=over, wrong=Wrong("less 9", lambda ball: gap(ball) - 9))


def dip(ball, centre):
    """Below 1 only within 1/1000 of the centre, where it falls to 0."""
    return 10**6 * (ball - centre) * (ball - centre)


def by_branches(value):
    if value < 1:
        return value
    return arb(1)


CAPS = {
    "min": lambda value: min(arb(1), value),
    "max": lambda value: -max([-1, -value]),
    "if": by_branches,
    "conditional": lambda value: value if 1 > value > -5 else arb(1),
}


@pytest.mark.parametrize("name", CAPS)
def test_a_narrow_dip_behind_a_comparison_is_found(name):
    cap = CAPS[name]
    for centre in np.random.default_rng(0).random(5):
        with pytest.raises(Refuted) as caught:
            check(lambda ball, centre=float(centre): cap(dip(ball, centre) - 0.01))
        assert abs(caught.value.witness - centre) < 1e-4
        record = check(lambda ball, centre=float(centre): cap(dip(ball, centre) + 0.01))
        assert record.detail == "ball arithmetic on [0, 1]"


@pytest.mark.parametrize(
    "gap",
    [
        lambda s: arb(math.cos(3 * s)),
        lambda s: arb(1 - 2 * float(s)),
        lambda s: sorted([arb(1), 1 - 2 * s])[0],
        lambda s: np.minimum(arb(1), 1 - 2 * s),
    ],
)
def test_a_ball_is_not_turned_into_a_point(gap):
    with pytest.raises(ValueError, match="treats a ball as a point"):
        check(gap)


def test_an_accepted_ball_is_held_against_points_inside_it():
    with pytest.raises(Refuted):
        check(lambda s: 1 - 1.5 * s.mid())
    with pytest.raises(Undecided, match="no enclosure"):
        check(lambda s: 2 - s.mid())
    with pytest.raises(Refuted):
        check(eval("lambda s: min(arb(1), 1 - 2 * s)"))


def test_ends_may_be_irrational():
    assert check(lambda s: s.sin() + 1, (0, sp.pi)).detail == "ball arithmetic on [0, pi]"
    assert check(lambda s: 3.1416 - s, sp.Interval(sp.sqrt(2), sp.pi)).method == "certified"
    with pytest.raises(Refuted) as caught:
        check(lambda s: 3.1415 - s, (Fraction(1, 3), sp.pi))
    assert 3.1415 < caught.value.witness <= sp.pi


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ((0, sp.oo), "finite"),
        ((0, math.inf), "finite"),
        ((0, x := sp.Symbol("x")), "finite"),
        ((1, 0), "empty"),
        (1, "a pair"),
        ({x: (0, 1)}, "a pair"),
    ],
)
def test_a_bad_range_is_named(over, message):
    with pytest.raises(ValueError, match=message):
        check(lambda s: s, over)
