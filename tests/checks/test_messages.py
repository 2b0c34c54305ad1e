"""Hypotheses, and what a check says when it fails or is misused."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats
from sympy import Eq, Interval, Ne, Rational, Sum, exp, sin, sqrt

from proofbook.checks import (
    CheckFailed,
    Undecided,
    Vacuous,
    Wrong,
    bounded,
    close,
    exact,
    identity,
    inequality,
    law,
)

x, x_1 = sp.symbols("x x_1", real=True)
a, b = sp.symbols("a b", positive=True)
n, k = sp.symbols("n k", integer=True, positive=True)
A, B = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)


def test_hypotheses_strict_signs_and_open_ranges():
    inequality("c", a * b, Rational(1, 4), given=[a + b <= 1], wrong=Rational(6, 25))
    inequality("c", 1 + x, exp(x), given=[Ne(x, 0)], strict=True, wrong=Wrong("at 0 too", given=[]))
    closed = Wrong("closed", over={x: (0, 1)})
    inequality("c", x**2, x, over={x: Interval.open(0, 1)}, strict=True, wrong=closed)
    inequality(
        "c", x**2, x, given=[sp.Contains(x, Interval(0, 1))], wrong=Wrong(over={x: sp.Reals}, given=[])
    )
    inequality("c", 0, sp.Trace(A + B), given=[sp.Trace(A) >= -sp.Trace(B)], wrong=sp.Trace(A))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([x < 0, x > 1], "x < 0, x > 1"),
        ([exp(x) < x], r"exp\(x\) < x"),
        ([a < 0], "contradicts its symbols' assumptions"),
    ],
)
def test_hypotheses_that_cannot_hold_are_vacuous(given, message):
    with pytest.raises(Vacuous, match=message):
        inequality("c", x, 1, given=given, wrong=0)


def test_the_near_miss_that_passes_is_named():
    with pytest.raises(Vacuous, match="“two” passes too"):
        inequality("c", x, 1, given=[x < 0], wrong=[-1, Wrong("two", 2)])


def test_a_false_link_is_named():
    with pytest.raises(Undecided, match=r"link 1 of via=, from x\*\*2 to x/2, is false"):
        inequality("c", x**2, x, over={x: (0, 1)}, via=[x / 2], wrong=x / 2)


def test_a_message_uses_the_authors_symbols():
    with pytest.raises(Undecided, match=r"sqrt\(.*x_1.*not shown to be real"):
        inequality("c", 0, sqrt(x_1**2 + sin(x_1) ** 2 - x_1**4 / 10**9), wrong=-1)


def test_the_guides_chain():
    waves = Sum(sin(k * x) / k**2, (k, 1, n))
    assert inequality("c", waves, 2, via=[Sum(1 / k**2, (k, 1, n))], wrong=1).method == "symbolic"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"over": [(x, 0, 1)]}, TypeError, "over maps each symbol"),
        ({"over": {"x": (0, 1)}}, TypeError, "SymPy Symbol"),
        ({"over": {x: (0, 1, 2)}}, TypeError, "pair of ends"),
        ({"given": [x == 1]}, TypeError, "write Eq"),
        ({"given": [sp.Q.positive(x)]}, TypeError, "SymPy conditions"),
        ({"given": [Eq(A, A.T)]}, ValueError, "conditions on scalars"),
        ({"strict": 1}, TypeError, "True or False"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        inequality("c", x, x + 1, wrong=x - 1, **arguments)


def test_exact_numbers_that_underflow_are_refused():
    with pytest.raises(ValueError, match="too small for a float"):
        close("c", "s", exp(-800), exp(-900), wrong=Wrong("one", 1))


def test_numpy_is_not_given_a_generator_to_judge():
    with pytest.raises(ValueError, match="always true"):
        exact("c", "s", [3], lambda i: np.all(q > 5 for q in range(i)), wrong=Wrong("no", lambda i: False))


def test_a_remainder_is_refused():
    with pytest.raises(ValueError, match="hides a constant"):
        identity("c", sin(x), x + sp.O(x**3), wrong=0)


@pytest.mark.parametrize("check", [bounded, close])
def test_integers_that_round_to_one_float_are_refused(check):
    with pytest.raises(ValueError, match="less than a float can hold"):
        check("c", "s", 2**60 + 1, 2**60, rtol=0, wrong=Wrong("zero", 0))
    assert check("c", "s", 2**60, 2**60, rtol=0, wrong=Wrong("zero", 0)).method == "numerical"


def test_a_family_of_laws_is_asked_for_its_parameters():
    with pytest.raises(ValueError, match="poisson needs its parameters"):
        law(
            "c",
            "s",
            lambda rng, count: rng.poisson(3, count),
            stats.poisson,
            wrong=Wrong("4", stats.poisson(4)),
        )


def test_a_search_that_goes_too_deep_says_what_to_try():
    t = sp.Symbol("t", real=True)
    with pytest.raises(CheckFailed) as failure:
        inequality("c", 1 + (1 + sp.Rational(1, 10**40)) * t, sp.exp(t), wrong=sp.exp(t) / 2)
    assert "RecursionError" not in str(failure.value)
