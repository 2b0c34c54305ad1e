"""Claims that are generated with their truth known, and the evaluator against SymPy's."""

from itertools import product

import pytest
import sympy as sp
from flint import acb, arb, ctx
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from sympy import Eq, Integral, Limit, Ne, Rational, Sum, exp, log, oo

from proofbook.checks import Refuted, Undecided
from proofbook.checks._engine import series
from proofbook.checks._engine.calculus import Undefined
from proofbook.checks._engine.decide import establish
from proofbook.checks._engine.evaluate import evaluate
from proofbook.checks._engine.functions import FUNCTIONS
from proofbook.checks._engine.signs import Search

x, y, t = sp.symbols("x y t", real=True)
a = sp.Symbol("a", positive=True)
n = sp.Symbol("n", integer=True, nonnegative=True)
k = sp.Symbol("k", integer=True)
rationals = st.builds(Rational, st.integers(-3000, 3000), st.integers(1, 40))
positives = st.builds(Rational, st.integers(1, 3000), st.integers(1, 40))
few = settings(max_examples=8, phases=[Phase.generate])  # to shrink a failure would take minutes
many = settings(few, max_examples=25)


def verdict(left, kind, right, *facts):
    """True for a pass, False for a refutation, and None for neither."""
    try:
        return bool(establish(kind(left, right, evaluate=False), facts, seconds=20))
    except Refuted:
        return False
    except Undecided:
        return None


@few
@given(rationals, st.sampled_from([lambda u: 1 / (1 + u), lambda u: exp(-u), lambda u: 2 / (2 + u**2)]))
def test_a_limit_that_fails_at_one_parameter(special, decay):
    limit = Limit(decay(t * (x - special) ** 2), t, oo)
    assert verdict(limit, Eq, 0) is False
    assert verdict(limit, Eq, 0, Ne(x, special)) is not False


@few
@given(st.integers(1, 40))
def test_an_integral_that_fails_at_one_frequency(special):
    integral = Integral(sp.cos((n - special) * x), (x, 0, 2 * sp.pi))
    assert not verdict(integral, Eq, 0)


@many
@given(st.integers(0, 4), st.integers(0, 2), st.integers(0, 2))
def test_a_sum_at_its_first_sizes(low, least, power):
    total = Sum(k**power, (k, low, n))
    formula = total.doit()
    true = all(
        sum(i**power for i in range(low, size + 1)) == formula.subs(n, size) for size in range(least, 9)
    )
    assert bool(verdict(total, Eq, formula, n >= least)) == true


@many
@given(st.integers(0, 2), st.integers(0, 3))
def test_a_bound_that_fails_at_one_small_size(special, least):
    dented = Sum(k**2, (k, 1, n)) + (n - special) ** 2 - Rational(1, 2)
    assert verdict(Sum(k**2, (k, 1, n)), sp.Le, dented, n >= least) is (special < least)


@few
@given(positives, st.integers(2, 3))
def test_a_pole_that_may_enter_the_range_of_an_integral(pole, order):
    integral = Integral((x - pole) ** -order, (x, 0, a))
    formula = ((a - pole) ** (1 - order) - (-pole) ** (1 - order)) / (1 - order)
    assert not verdict(integral, Eq, formula)
    assert verdict(integral, Eq, formula, a <= pole / 2) is not False


@few
@given(positives)
def test_a_pole_inside_the_range_of_a_bound(pole):
    assert not verdict(1 / (pole - a), sp.Le, 2 / pole, a <= 2 * pole)
    assert verdict(1 / (pole - a), sp.Le, 2 / pole, a <= pole / 2)


@few
@given(rationals, st.integers(1, 12))
def test_a_tangent_and_the_line_just_above_it(place, digits):
    tangent = 1 + x - place
    assert verdict(tangent, sp.Le, exp(x - place))
    assert not verdict(tangent + Rational(1, 10**digits), sp.Le, exp(x - place))
    assert not verdict(tangent, sp.Lt, exp(x - place))


@few
@given(positives, st.integers(1, 9))
def test_a_side_that_is_not_real_on_a_sliver(end, digits):
    sides = (log(end - a), sp.Le, log(end - a) + a)
    assert verdict(*sides, a < end)
    assert not verdict(*sides, a < end + Rational(1, 10**digits))


@many
@given(st.lists(st.integers(-9, 9), min_size=3, max_size=3))
def test_a_quadratic_form_is_judged_by_its_discriminant(coefficients):
    p, q, r = coefficients
    true = p >= 0 and r >= 0 and q**2 <= 4 * p * r
    assert verdict(sp.S.Zero, sp.Le, p * x**2 + q * x * y + r * y**2) is true


COUNTED = {sp.factorial2, sp.fibonacci, sp.bell, sp.euler, sp.bernoulli, sp.catalan}
DEGREE_FIRST = {sp.polygamma, sp.legendre, sp.hermite, sp.laguerre, sp.chebyshevt, sp.chebyshevu}
DEGREE_FIRST |= {sp.gegenbauer, sp.jacobi}
OPTIONAL = {sp.log: 1, sp.LambertW: 1, sp.zeta: 1, sp.harmonic: 1, sp.beta: 2, sp.elliptic_e: 1}
thirds = st.integers(-14, 14).filter(lambda i: i % 3).map(lambda i: Rational(i, 3))


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
@few
@given(st.integers(0, 7), st.lists(thirds, min_size=4, max_size=4))
def test_each_function_means_what_sympy_means(function, count, numbers):
    arity = 1 if function in COUNTED else OPTIONAL.get(function) or min(function.nargs)
    values = [sp.Integer(count), *numbers] if function in COUNTED | DEGREE_FIRST else numbers
    if function in (sp.erfinv, sp.erfcinv):
        values = [abs(values[0]) / 5]
    if function is sp.jacobi:  # SymPy divides by zero if the two parameters add up to a negative integer
        values[1:3] = map(abs, values[1:3])
    symbols = sp.symbols(f"z:{arity}")
    point = dict(zip(symbols, values, strict=False))
    reference = sp.erfinv(1 - values[0]) if function is sp.erfcinv else function(*point.values())
    expected = reference.evalf(30)
    assume(expected.is_finite)
    try:
        value = evaluate(function(*symbols, evaluate=False), point, certain=True, bits=128)
    except Undefined:
        assume(False)
    with ctx.workprec(128):
        error = abs(value - acb(*(arb(str(part)) for part in expected.as_real_imag())))
    assert error < 1e-20 * (1 + abs(value))


@many
@given(st.integers(0, 3), st.sampled_from([-2, -1, Rational(1, 3), 2]), st.sampled_from([-3, 1, 2]))
def test_the_binomial_rule_agrees_with_adding_up(power, first, second):
    total = Sum(k**power * sp.binomial(n, k) * sp.S(first) ** k * sp.S(second) ** (n - k), (k, 0, n))
    closed = series.summed(total, ())
    assert not closed.has(Sum) or (first + second == 0 and power > 0)
    for size in range(5):
        assert closed.subs(n, size).doit() == sum(
            total.function.subs({n: size, k: i}) for i in range(size + 1)
        )


@pytest.mark.parametrize("term", [1 / k, -1 / k, sp.sqrt(k), -log(k), exp(-k), -(k**3)], ids=str)
def test_a_sum_is_at_least_each_integral_that_replaces_it(term):
    bounds = list(series.integral_bounds(Sum(term, (k, 2, n + 2)), (), Search()))
    assert bounds
    for bound, size in product(bounds, range(4)):
        assert bound.subs(n, size) <= sum(term.subs(k, i) for i in range(2, size + 3))
