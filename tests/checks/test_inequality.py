from fractions import Fraction

import pytest
import sympy as sp
from flint import acb, arb
from hypothesis import given
from hypothesis import strategies as st
from sympy import Integral, Rational, cos, cosh, exp, log, oo, pi, sin, sqrt

from proofbook.checks import Refuted, Undecided, Vacuous, Wrong, certify, inequality
from proofbook.checks._engine.intervals import Interval, NoEnclosure, enclose

x, y, t = sp.symbols("x y t", real=True)
a, b = sp.symbols("a b", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
z = sp.Symbol("z")
third, nearly = Rational(1, 3), Rational(999, 1000)
terms, k = sp.IndexedBase("c", real=True), sp.Symbol("k", integer=True)
huber = sp.Piecewise((x**2, abs(x) <= 1), (2 * abs(x) - 1, True))
bessel = sp.besselj(0, x)

# smaller, larger, ranges, near miss for the larger side
CASES = {
    "squares": (2 * x * y, x**2 + y**2, {}, nearly * (x**2 + y**2)),
    "means": (sqrt(a * b), (a + b) / 2, {}, nearly * (a + b) / 2),
    "slack": (x**2, x, {x: (0, 1)}, nearly * x),
    "plain symbol": (z**2, z, {z: (0, 1)}, nearly * z),
    "symbolic end": (x**2, a * x, {x: (0, a)}, nearly * a * x),
    "touching at an end": (sin(x), x, {x: (0, 1)}, nearly * x),
    "touching at both ends": (2 * x / pi, sin(x), {x: (0, pi / 2)}, nearly * sin(x)),
    "fourth-order contact": (cos(x), 1 - x**2 / 2 + x**4 / 24, {x: (-2, 2)}, 1 - x**2 / 2 + x**4 / 25),
    "touching inside": (x - third + 1, exp(x - third), {x: (-1, 1)}, exp(x - third) - Rational(1, 10**30)),
    "touching at e": (log(x), x / sp.E, {x: (1, 5)}, nearly * x / sp.E),
    "whole line": (1 + x, exp(x), {}, nearly * exp(x)),
    "half line": (log(a), a - 1, {}, a - 1 - Rational(1, 1000)),
    "logarithm": (log((1 + x) / (1 - x)), 4 * x, {x: (0, Rational(1, 4))}, 2 * x),
    "cosh": (cosh(x) - 1, (cosh(1) - 1) * x**2, {x: (0, 1)}, Rational(54, 100) * x**2),
    "removable pole": (sin(x) / x, 1, {x: (0, 1)}, nearly),
    "square root": (x / (1 + x), sqrt(x) / 2, {x: (0, oo)}, nearly * sqrt(x) / 2),
    "root and exponential": (1 - exp(-x), sqrt(x), {x: (0, 2)}, sqrt(x) / 2),
    "kink": (abs(sin(x)), abs(x), {x: (-1, 1)}, nearly * abs(x)),
    "maximum": (sp.Max(0, 1 - abs(x)), exp(-abs(x)), {x: (-3, 3)}, exp(-2 * abs(x))),
    "two variables": (sin(x * y), x * y, {x: (0, 1), y: (0, 1)}, nearly * x * y),
    "integers": (n**2, 2**n, {n: (4, 40)}, 2**n - 1),
    "constant": (pi, Rational(22, 7), {}, Rational(314, 100)),
    "floats": (x**2, 0.5 * x, {x: (0, 0.5)}, 0.49 * x),
    "integral": (Integral(exp(-(t**2)), (t, 0, x)), x, {x: (0, 2)}, nearly * x),
    "cases": (huber, x**2, {x: (-3, 3)}, nearly * x**2),
    "a jump": (sp.Piecewise((sin(x), x < 1), (third, True)), x, {x: (0, 2)}, nearly * x),
    "tangent": (x, sp.tan(x), {x: (0, 1)}, nearly * sp.tan(x)),
    "arcsine": (x, sp.asin(x), {x: (0, third)}, nearly * sp.asin(x)),
    "arccosine": (sp.acos(x), pi / 2 - x, {x: (0, third)}, pi / 2 - x / nearly),
    "inverse tanh": (x, sp.atanh(x), {x: (0, third)}, nearly * sp.atanh(x)),
    "gamma": (Rational(885, 1000), sp.gamma(x), {x: (1, 2)}, nearly * sp.gamma(x)),
    "sum": (0, sp.Sum(terms[k] ** 2, (k, 1, n)), {}, sp.Sum(terms[k] ** 3, (k, 1, n))),
    "range below a symbol": (exp(y), 1 + 2 * x, {x: (0, 1), y: (-oo, x)}, 1 + Rational(17, 10) * x),
    "no rule for balls": (
        bessel * sin(2 * x),
        2 * bessel * sin(x) * cos(x),
        {},
        nearly * bessel * sin(2 * x),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_true_inequality_passes_and_refutes_its_near_miss(name):
    smaller, larger, over, near_miss = CASES[name]
    assert inequality("c", smaller, larger, over=over, wrong=near_miss).method in ("symbolic", "certified")


@pytest.mark.parametrize(
    ("smaller", "larger"),
    [
        (2 * exp(-(10**30) * (x - 1 / sqrt(7)) ** 2), 1),
        (Rational(1, 10**40), (x - Rational(123457, 1000003)) ** 2),
        (sp.Max(0, 2 - 10**20 * abs(x - pi / 7)), 1),
        (x, sin(x) + x**2 * 10**15 - x / 10**15),
        (0, 1 + Rational(1, 10**20) / (x - Rational(123, 457))),
        (sp.Piecewise((2, abs(x - Rational(123, 457)) < Rational(1, 10**20)), (x, True)), 1),
        (sp.Piecewise((x, x < pi / 7), (2, x < pi / 7 + Rational(1, 10**20)), (x, True)), 1),
    ],
)
def test_a_violation_narrower_than_any_grid_is_refuted(smaller, larger):
    with pytest.raises(Refuted) as caught:
        inequality("c", smaller, larger, over={x: (0, 1)}, wrong=larger - 5)
    assert (smaller - larger).subs(caught.value.witness).evalf(80) > 0


@pytest.mark.parametrize("where", [sp.Eq(x, Rational(123, 457)), (x - Rational(123, 457)) ** 2 <= 0])
def test_a_case_that_fails_at_one_point_does_not_pass(where):
    with pytest.raises((Refuted, Undecided), match=r"^c: (?!the wrong version)"):
        inequality("c", sp.Piecewise((2, where), (x, True)), 1, over={x: (0, 1)}, wrong=0, seconds=2)


def test_a_function_without_a_rule_is_named():
    with pytest.raises(Undecided, match="no rule for besselj"):
        inequality("c", bessel, 1, over={x: (0, 1)}, wrong=nearly)


def test_a_violation_far_out_on_an_unbounded_range_is_refuted():
    with pytest.raises(Refuted):
        inequality("c", exp(x / 10**9), 2 + x**2, over={x: (0, oo)}, wrong=0)


def test_sympys_wrong_integral_is_not_believed():
    with pytest.raises((Refuted, Undecided)):
        inequality("c", Integral(abs(sin(x) * cos(x)), (x, 0, 3 * pi)), 2, wrong=Rational(1, 2))


def test_a_side_that_is_not_real_is_undecided():
    with pytest.raises(Undecided):
        inequality("c", sqrt(x), 2, over={x: (-1, 1)}, wrong=Rational(1, 2))


def test_the_wrong_version_may_widen_the_range_or_raise_the_lower_side():
    assert "2" in inequality("c", x**2, x, over={x: (0, 1)}, wrong=Wrong(over={x: (0, 2)})).wrong
    inequality("c", x / 2, sin(x), over={x: (0, 1)}, wrong=Wrong(smaller=Rational(85, 100) * x))
    with pytest.raises(Vacuous):
        inequality("c", x / 2, sin(x), over={x: (0, 1)}, wrong=Wrong(smaller=Rational(84, 100) * x))


def test_a_chain_compares_integrands_and_is_verified():
    tail = Integral(exp(-((a + t) ** 2) / 2), (t, 0, oo))
    step = Integral(exp(-(a**2) / 2 - t**2 / 2), (t, 0, oo))
    bound = sqrt(pi / 2) * exp(-(a**2) / 2)
    inequality("c", tail, bound, via=[step], wrong=bound / 2)
    with pytest.raises(Undecided, match="link"):
        inequality("c", x**2, x, over={x: (0, 1)}, via=[x / 2], wrong=x / 2)


@pytest.mark.parametrize(
    ("over", "message"),
    [({x: (1, 0)}, "empty"), ({a: (-1, 1)}, "contradicts"), ({x: (0, y), y: (0, 1)}, "earlier")],
)
def test_bad_ranges_are_named(over, message):
    with pytest.raises(ValueError, match=message):
        inequality("c", x, x + a, over=over, wrong=x)


ENCLOSED = [
    sin(3 * x),
    cos(x) / (2 + x**2),
    x**3 - abs(x),
    exp(-(x**2)) * sp.erfc(x),
    cosh(x) - sp.atan(x),
    2**x / x,
]


@given(st.sampled_from(ENCLOSED), st.lists(st.floats(-9, 9), min_size=3, max_size=3))
def test_an_enclosure_holds_the_values(expression, points):
    low, inside, high = sorted(points)
    try:
        enclosure = enclose(expression, {x: Interval(arb(low), arb(high))})
    except NoEnclosure:
        assert expression.has(1 / x)
        assert low <= 0 <= high
        return
    value = expression.subs(x, Rational(inside)).evalf(40)
    assert not value.is_finite or not (
        enclosure.low > arb(str(value), 1e-30) or enclosure.high < arb(str(value), 1e-30)
    )


def test_certify_covers_a_range_with_the_callers_own_balls():
    def gap(constant):
        return lambda r: acb.integral(lambda u, _: (-r * u * u).exp(), 0, 1).real - constant

    over = (0, Fraction(1))
    assert certify("c", "s", gap(0.74), over=over, wrong=Wrong("0.75", gap(0.75))).method == "certified"
    with pytest.raises(Refuted):
        certify("c", "s", gap(0.75), over=over, wrong=Wrong("0.8", gap(0.8)))
    with pytest.raises(Undecided):
        certify("c", "s", lambda r: arb("nan"), over=over, wrong=Wrong("0.8", gap(0.8)))
    with pytest.raises(TypeError, match="arb"):
        certify("c", "s", lambda r: 1.0, over=over, wrong=Wrong("0.8", gap(0.8)))
