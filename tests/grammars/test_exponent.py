"""The algebraic exponent, against the slope of the Hellinger distance itself."""

import numpy as np
import pytest

from proofbook.grammars import Grammar, local_exponent, mean_hellinger2, quotient_distance

HALVES = [0.5, 0.5]
NILPOTENT = [[0, 1], [0, 0]]
# The language, weights, modules, direction, direction of the weights, and exponent.
LINES = {
    "regular": ([(1,), (1, 2)], HALVES, [0.5, 0.7], [1, -1], None, 1),
    "duplicated": ([(1,), (2,)], HALVES, [1, 1], [1, -1], None, 2),
    "duplicated, unbalanced": ([(1,), (2,)], [0.6, 0.4], [1, 1], [1, -1], None, 1),
    "duplicated, rebalanced": ([(1,), (2,)], [0.6, 0.4], [1, 1], [0.4, -0.6], None, 2),
    "square": ([(1, 1), (2,)], HALVES, [0, 0.5], [1, 0], None, 2),
    "cube": ([(1, 1, 1), (2,)], HALVES, [0, 0.5], [1, 0], None, 3),
    "fourth power": ([(1, 1, 1, 1), (2,)], HALVES, [0, 0.5], [1, 0], None, 4),
    "duplicated squares": ([(1, 1), (1, 2)], HALVES, [0, 0], [1, -1], None, 4),
    "gauge": ([(1, 2)], [1], [0.1, 0.7], [0.3, -2.1], None, 2),  # the first order cancels only to rounding
    "weights": ([(1,), (2,)], HALVES, [0, 1], [0, 0], [1, -1], 1),
    "a program enters": ([(1,), (2,)], [1, 0], [1, 1], [0, 1], [-1, 1], 2),
    "a square enters": ([(1,), (2, 2)], [1, 0], [0, 0], [0, 1], [-1, 1], 3),
    "noncommuting": ([(1, 1)], [1], [NILPOTENT], [[[1, 0], [0, -1]]], None, 2),
    "noncommuting, regular": ([(1, 1)], [1], [NILPOTENT], [[[0, 0], [1, 0]]], None, 1),
}


def matrices(values):
    return np.array(values, dtype=float) if np.ndim(values) == 3 else np.reshape(values, (-1, 1, 1))


@pytest.mark.parametrize("line", LINES)
def test_exponent_is_the_slope_of_hellinger_against_distance(line):
    language, weights, modules, direction, rates, kappa = LINES[line]
    grammar, direction = Grammar(language, weights, matrices(modules)), matrices(direction)
    assert local_exponent(grammar, direction, rates) == kappa
    points = []
    for t in (0.01, 0.02):
        moved = Grammar(language, grammar.weights + t * np.array(rates or 0), grammar.modules + t * direction)
        hellinger2 = mean_hellinger2(grammar, moved, np.eye(direction.shape[1]), 1.0, draws=2000)
        points.append([quotient_distance(grammar, moved) ** 2, hellinger2])
    run, rise = np.diff(np.log(points), axis=0)[0]
    assert rise / run == pytest.approx(kappa, abs=0.05)


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_length_of_the_direction_does_not_matter(scale):
    for language, weights, modules, direction, rates, kappa in LINES.values():
        grammar = Grammar(language, weights, matrices(modules))
        rates = None if rates is None else scale * np.array(rates)
        assert local_exponent(grammar, scale * matrices(direction), rates) == kappa


@pytest.mark.parametrize("scale", [1, 1e8])
def test_close_operators_stay_distinct_however_long_the_direction(scale):
    nearly_twins = Grammar([(1,), (2,)], HALVES, matrices([1, 1 + 1e-6]))
    assert local_exponent(nearly_twins, scale * matrices([1, -1])) == 1


def test_a_line_of_equal_laws_has_no_finite_exponent():
    twins = Grammar([(1,), (2,)], HALVES, matrices([1, 1]))
    assert local_exponent(twins, matrices([0, 0]), [1, -1]) == np.inf
    hidden = Grammar([(1, 2)], [1], [np.eye(2), np.diag([1, 0])])
    assert local_exponent(hidden, [[[0, 0], [1, 1]], np.zeros((2, 2))]) == np.inf


@pytest.mark.parametrize(
    ("direction", "rates", "message"),
    [
        ([1], None, r"direction must have shape .* not \(1, 1, 1\)"),
        ([1, np.nan], None, r"direction\[1, 0, 0\] is NaN"),
        ([0, 0], None, "direction is zero"),
        ([1, 0], [1, 1], "sum to 0"),
        ([1, 0], [1, -1], r"weight of \(2,\) negative"),
    ],
)
def test_bad_directions(direction, rates, message):
    with pytest.raises(ValueError, match=message):
        local_exponent(Grammar([(1,), (2,)], [1, 0], matrices([1, 2])), matrices(direction), rates)
