"""Claims that are easy to misjudge, as name: (whether it is true, the call)."""

import numpy as np
import pytest
import sympy as sp
from flint import arb
from scipy import stats
from sympy import (
    Abs,
    Derivative,
    Eq,
    Integral,
    Limit,
    Max,
    Mod,
    Piecewise,
    Product,
    Sum,
    Trace,
    atan,
    binomial,
    cos,
    erf,
    exp,
    factorial,
    floor,
    gamma,
    log,
    oo,
    pi,
    sign,
    sin,
    sqrt,
    tan,
)
from sympy import Rational as R

from proofbook.checks import (
    Refuted,
    Undecided,
    Vacuous,
    Wrong,
    certify,
    exact,
    identity,
    inequality,
    law,
    mean,
)

x, y, t = sp.symbols("x y t", real=True)
a, b = sp.symbols("a b", positive=True)
n, m = sp.symbols("n m", integer=True, positive=True)
N = sp.Symbol("N", integer=True, nonnegative=True)
k, j = sp.symbols("k j", integer=True)
z, zc = sp.Symbol("z"), sp.Symbol("z", complex=True)
xp, even = sp.Symbol("x", positive=True), sp.Symbol("e", even=True)
f, u = sp.Function("f", real=True), sp.IndexedBase("u", real=True)
A, B = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)
C, v, w = sp.MatrixSymbol("C", 3, 3), sp.MatrixSymbol("v", n, 1), sp.MatrixSymbol("w", n, 1)


def equal(lhs, rhs, seconds=20, **options):
    """identity, with the right side plus one as the default wrong version."""
    if "wrong" not in options:
        options["wrong"] = rhs + (sp.OneMatrix(*rhs.shape) if getattr(rhs, "is_Matrix", False) else 1)
    return identity("s-1", lhs, rhs, seconds=seconds, **options)


def at_most(smaller, larger, seconds=20, **options):
    """inequality, with 1 <= 0 as the default wrong version, so that the verdict is the claim's own."""
    options.setdefault("wrong", Wrong("1 <= 0", smaller=1, larger=0))
    return inequality("s-1", smaller, larger, seconds=seconds, **options)


def on_cases(cases, holds, **options):
    return exact("s-1", "says", cases, holds, wrong=Wrong("never", lambda *c: False), **options)


def nonnegative(gap, over):
    return certify("s-1", "says", gap, over=over, wrong=Wrong("less 9", lambda ball: gap(ball) - 9))


def simulated(check, draw, expected, wrong, says="says", **options):
    return check("s-1", says, draw, expected, wrong=Wrong("moved", wrong), **options)


CASES = {
    "sum_empty_n1": (False, lambda: equal(Sum(1, (k, 2, n - 1)), n - 2)),
    "prod_empty_n1": (False, lambda: equal(Product(k, (k, 3, n)), factorial(n) / 2)),
    "sum_alt_binom_n9": (
        False,
        lambda: equal(Sum((-1) ** k * binomial(n, k) * binomial(k, 9), (k, 0, n)), 0),
    ),
    "anti_orthogonal_10": (
        False,
        lambda: equal(
            Integral(cos((n - 10) * x), (x, 0, 2 * pi)), 0, antiderivative=sin((n - 10) * x) / (n - 10)
        ),
    ),
    "anti_jump": (
        False,
        lambda: equal(
            Integral(1 / (5 + 3 * cos(x / 10)), (x, 0, a)),
            5 * atan(tan(a / 20) / 2),
            antiderivative=5 * atan(tan(x / 20) / 2),
        ),
    ),
    "int_across_pole": (
        False,
        lambda: equal(Integral(1 / (x - 10) ** 2, (x, 0, a)), 1 / (10 - a) - R(1, 10)),
    ),
    "int_positive_variable": (
        False,
        lambda: equal(Integral(Abs(xp), (xp, -1, 1)), 0, says="the integral of |x| over [-1, 1]"),
    ),
    "lim_special_half": (False, lambda: equal(Limit(1 / (1 + t * (2 * x - 1) ** 2), t, oo), 0)),
    "der_step": (False, lambda: equal(Derivative(Piecewise((0, x < 0), (1, True)), x), 0)),
    "name_clash_range": (False, lambda: at_most(0, xp, over={x: (-1, 1)})),
    "name_clash_true": (True, lambda: at_most(x**2, x, over={xp: (0, 1)})),
    "ineq_log_domain": (False, lambda: at_most(log(x), log(x) + x**2, over={x: (-R(1, 10), 1)})),
    "complex_made_real": (False, lambda: at_most(Abs(zc), Abs(sp.re(zc)))),
    "assumption_not_negative": (True, lambda: at_most(0, sp.Symbol("s", negative=False))),
    "catalan_recurrence": (
        True,
        lambda: equal(Sum(sp.catalan(k) * sp.catalan(N - k), (k, 0, N)), sp.catalan(N + 1)),
    ),
    "bernoulli_recurrence": (
        True,
        lambda: equal(Sum(binomial(n + 1, k) * sp.bernoulli(k), (k, 0, n)), n + 1),
    ),
    "sign_tail": (True, lambda: equal(sign(1 - erf(a)), 1)),
    "lim_stirling": (True, lambda: equal(Limit(Sum(log(k), (k, 1, n)) / (n * log(n)), n, oo), 1)),
    "int_far_bump_ineq": (
        True,
        lambda: at_most(2, Integral(exp(-(x**2)) + 1 / sp.cosh(x - 500) ** 2, (x, -oo, oo))),
    ),
    "sum_tail_indicator": (True, lambda: equal(Sum(Piecewise((1, Eq(k, 700)), (0, True)), (k, 0, oo)), 1)),
    "mat_one_by_one": (True, lambda: equal(v.T * w, Trace(w * v.T))),
    "trace_gradient": (True, lambda: equal(Derivative(Trace(C.T * C) + 1, C), 2 * C)),
    "w_true_catalan": (
        False,
        lambda: equal(
            binomial(2 * n, n) / (n + 1),
            factorial(2 * n) / (factorial(n) * factorial(n + 1)),
            wrong=Wrong("as printed", sp.catalan(n), printed=True),
        ),
    ),
    "w_true_same_name": (
        False,
        lambda: equal(
            (x + 1) ** 2, x**2 + 2 * x + 1, wrong=Wrong("as printed", xp**2 + 2 * xp + 1, printed=True)
        ),
    ),
    "exact_true_division": (False, lambda: on_cases(range(54, 80), lambda i: 1 + 1 / 2**i == 1)),
    "exact_int64": (False, lambda: on_cases(np.arange(63, 100), lambda i: 2**i <= i**2)),
    "exact_structural_ne": (False, lambda: on_cases([sqrt(2)], lambda r: (1 + r) ** 2 != 3 + 2 * r)),
    "exact_structural_eq": (True, lambda: on_cases([sqrt(2)], lambda r: (1 + r) ** 2 == 3 + 2 * r)),
    "cert_python_min": (False, lambda: nonnegative(lambda s: min(arb(1), 1 - 2 * s), (0, 1))),
    "sim_law_poisson": (
        True,
        lambda: simulated(law, lambda g, s: g.poisson(3, s), stats.poisson(3), stats.poisson(4)),
    ),
    "ok_limit_ineq": (True, lambda: at_most(Limit((1 + 1 / n) ** n, n, oo), 3)),
    "raw_huge_number": (True, lambda: equal(factorial(2000) * x, x * gamma(2001))),
    "raw_interval_range": (True, lambda: at_most(x**2, x, over={x: sp.Interval(0, 1)})),
    "cert_pi_range": (True, lambda: nonnegative(lambda s: s.sin() + 1, (0, pi))),
    "sim_float_samples": (True, lambda: simulated(mean, lambda g, s: g.normal(size=s), 0, 1, samples=1e5)),
    "sum_from_three": (False, lambda: equal(Sum(k, (k, 3, n)), n * (n + 1) / 2 - 3)),
    "sum_between_sizes": (False, lambda: equal(Sum(1, (k, m, n)), n - m + 1)),
    "sum_backwards_bound": (False, lambda: at_most(Sum(1, (k, 5, n)), n - 4)),
    "sum_inner_backwards": (False, lambda: equal(Sum(1, (j, 3, k), (k, 1, n)), n * (n - 3) / 2)),
    "sum_alternating_at_zero": (False, lambda: equal(Sum((-1) ** k * binomial(N, k), (k, 0, N)), 0)),
    "sum_special_size": (
        False,
        lambda: equal(Sum((-1) ** k * binomial(n, k) * binomial(k, 23), (k, 0, n)), 0),
    ),
    "series_beyond_radius": (False, lambda: equal(Sum((a / 500) ** k, (k, 0, oo)), 500 / (500 - a))),
    "series_bound_beyond_radius": (
        False,
        lambda: at_most(Sum((a / 500) ** k, (k, 0, oo)), Abs(500 / (500 - a))),
    ),
    "int_diverges_late": (False, lambda: equal(Integral(exp((a - 50) * x), (x, 0, oo)), 1 / (50 - a))),
    "int_power_diverges": (False, lambda: equal(Integral(x ** (-a / 40), (x, 0, 1)), 40 / (40 - a))),
    "int_far_pole": (
        False,
        lambda: equal(Integral(1 / (x - 10**7) ** 2, (x, 0, a)), 1 / (10**7 - a) - R(1, 10**7)),
    ),
    "int_orthogonal": (False, lambda: equal(Integral(cos(n * x) * cos(17 * x), (x, 0, 2 * pi)), 0)),
    "int_two_frequencies": (False, lambda: equal(Integral(sin(n * x) * sin((m + 20) * x), (x, 0, pi)), 0)),
    "int_divergent_parts": (
        False,
        lambda: equal(Integral(x ** (-a / 90) + 1, (x, 0, 1)) - Integral(x ** (-a / 90), (x, 0, 1)), 1),
    ),
    "int_reversed_range": (False, lambda: at_most(0, Integral(exp(-(t**2)), (t, -100, x)))),
    "anti_far_jump": (
        False,
        lambda: equal(
            Integral(1 / (1 + (x - 999) ** 2), (x, 0, a)),
            -atan(1 / (a - 999)) - atan(R(1, 999)),
            antiderivative=-atan(1 / (x - 999)),
        ),
    ),
    "anti_floor": (
        False,
        lambda: equal(Integral(1, (x, 0, a)), a + floor(a / 10**5), antiderivative=x + floor(x / 10**5)),
    ),
    "lim_special_root": (False, lambda: equal(Limit(exp(-t * (x**2 - 2) ** 2), t, oo), 0)),
    "lim_special_log": (False, lambda: equal(Limit(1 / (1 + t * (log(a) - 5) ** 2), t, oo), 0)),
    "lim_special_sine": (False, lambda: equal(Limit(1 / (1 + t * cos(x) ** 2), t, oo), 0)),
    "lim_special_pair": (
        False,
        lambda: equal(Limit((1 + t * (a - 3 * b)) / (2 + t * (a - 3 * b)), t, oo), 1),
    ),
    "lim_special_unsolvable": (False, lambda: equal(Limit(1 / (1 + t * (x**5 - x - 1) ** 2), t, oo), 0)),
    "lim_special_transcendental": (False, lambda: equal(Limit(1 / (1 + t * (cos(x) - x) ** 2), t, oo), 0)),
    "lim_power_at_one": (False, lambda: equal(Limit(a**n, n, oo), 0, given=[a <= 1])),
    "lim_bound_special": (False, lambda: at_most(Limit(1 / (1 + t * (7 * x - 3) ** 2), t, oo), R(1, 2))),
    "der_far_kink": (False, lambda: equal(Derivative(Max(x, 1234), x), Piecewise((0, x < 1234), (1, True)))),
    "der_floor": (False, lambda: equal(Derivative(sign(x**2 - 3), x), 0)),
    "der_root_at_zero": (False, lambda: equal(Derivative(Abs(x - pi), x), sign(x - pi))),
    "root_domain": (
        False,
        lambda: at_most(0, sqrt(1000 - x) ** 2 + sqrt(1000 - x) + x**2 + 1, over={x: (0, 1001)}),
    ),
    "arcsine_domain": (False, lambda: at_most(sp.asin(x), sp.asin(x) + 1, over={x: (0, R(1000001, 10**6))})),
    "log_of_a_product": (False, lambda: equal(log((x + 900) * (y + 900)), log(x + 900) + log(y + 900))),
    "root_of_a_square": (False, lambda: equal(sqrt((x + 10**8) ** 2), x + 10**8)),
    "arctangent_branch": (False, lambda: equal(atan(tan(x / 10**6)), x / 10**6)),
    "zero_to_the_zero": (False, lambda: equal(0**N, 0)),
    "strict_touches": (False, lambda: at_most(1 + x - R(22, 7), exp(x - R(22, 7)), strict=True)),
    "strict_at_an_end": (False, lambda: at_most(log(1 + x), x, over={x: (0, 1)}, strict=True)),
    "strict_integer": (False, lambda: at_most(n**2, 2**n, over={n: (4, oo)}, strict=True)),
    "integer_dip": (False, lambda: at_most(n**2, 2**n)),
    "late_crossing": (False, lambda: at_most(log(a), 10**6 + log(log(3 + a)))),
    "late_crossing_in_a_sum": (False, lambda: at_most(Sum(1 / k, (k, 1, n)), 100, seconds=5)),
    "late_factorial": (False, lambda: at_most(factorial(n), 10 ** (9 * n), seconds=5)),
    "across_a_pole": (False, lambda: at_most(1 / (10**6 - a), 1, over={a: (0, 2 * 10**6)})),
    "matrices_commute_at_one": (False, lambda: equal(Trace(A * B * A * B), Trace(A * A * B * B))),
    "matrix_size_above_samples": (False, lambda: at_most(Trace(A) ** 2, 50 * Trace(A.T * A), seconds=5)),
    "integral_test_off_by_one": (False, lambda: at_most(Sum(1 / k**2, (k, n, oo)), 1 / n)),
    "binomial_mean_at_zero": (False, lambda: equal(Sum(k * binomial(n, k) * (-1) ** k, (k, 0, n)), 0)),
    "kink_outside_the_range": (
        False,
        lambda: equal(
            Integral(Abs(x - a) * exp(-x), (x, 0, 700)), a - 1 + 2 * exp(-a) + (a - 701) * exp(-700)
        ),
    ),
    "even_symbol": (False, lambda: equal(Mod(even, 4), 0)),
    "true_empty_sum": (True, lambda: equal(Sum(k, (k, 1, N)), N * (N + 1) / 2)),
    "true_euler_numbers": (
        True,
        lambda: equal(Sum(binomial(2 * n, 2 * k) * sp.euler(2 * k), (k, 0, n)), 0, seconds=3),
    ),
    "true_slow_limit": (True, lambda: equal(Limit(1 / log(log(t)), t, oo), 0)),
    "true_late_terms": (True, lambda: equal(Sum(exp(-3000) * 3000**k / factorial(k), (k, 0, oo)), 1)),
    "true_narrow_bump": (
        True,
        lambda: equal(Integral(10**4 * exp(-(10**8) * (x - 77) ** 2), (x, -oo, oo)), sqrt(pi)),
    ),
    "true_tiny_but_positive": (True, lambda: at_most(0, 1 - sp.tanh(a), strict=True)),
    "true_floor_of_a_tail": (True, lambda: equal(floor(erf(a)), 0)),
    "lim_abstract_zero": (False, lambda: equal(Limit(1 / (1 + t * f(x) ** 2), t, oo), 0)),
    "true_abstract_coefficient": (True, lambda: equal(Integral(f(x) * exp(-t), (t, 0, oo)), f(x))),
    "int_secant": (
        False,
        lambda: equal(Integral(1 / cos(x) ** 2, (x, 0, a)), tan(a), given=[a < R(1571, 1000)]),
    ),
    "int_exp_pole": (
        False,
        lambda: equal(
            Integral(exp(x) / (exp(x) - 10**200) ** 2, (x, 0, a)), R(1, 1 - 10**200) - 1 / (exp(a) - 10**200)
        ),
    ),
    "via_with_a_pole": (
        False,
        lambda: equal(sign(x - cos(x)) ** 2, 1, via=[sp.expand((x - cos(x)) ** 2) / (x - cos(x)) ** 2]),
    ),
    "via_bound_with_a_pole": (
        False,
        lambda: at_most(
            Piecewise((1, Eq(x, cos(x))), (0, True)), R(1, 2), via=[R(1, 2) / (1 + 1 / (x - cos(x)) ** 2)]
        ),
    ),
    "lim_pell": (False, lambda: equal(Limit(1 / (1 + t * (n**2 - 61 * m**2 - 1) ** 2), t, oo), 0)),
    "lim_touching": (False, lambda: equal(Limit(1 / (1 + t * (1 + cos(x))), t, oo), 0, given=[x > 4])),
    "lim_absolute": (False, lambda: equal(Limit(1 / (1 + t * Abs(x - cos(x))), t, oo), 0)),
    "true_via_with_a_pole": (True, lambda: equal(x + 1, 1 + x, via=[(x**2 - 1) / (x - 1)])),
    "true_secant": (True, lambda: equal(Integral(1 / cos(x) ** 2, (x, 0, a)), tan(a), given=[a < 1])),
    "true_one_entry": (True, lambda: at_most(u[1] ** 2, 1, given=[u[1] >= 0, u[1] <= 1])),
    "true_gradient": (True, lambda: equal(Derivative(Trace(A.T * B), A), B)),
    "true_abstract_sum": (True, lambda: at_most(Sum(u[k], (k, 1, n)), Sum(Abs(u[k]), (k, 1, n)))),
    "w_true_slow_limit": (
        False,
        lambda: equal(
            x + 1,
            1 + x,
            wrong=Wrong("as printed", x + Limit(Sum(log(k), (k, 1, n)) / (n * log(n)), n, oo), printed=True),
        ),
    ),
    "w_true_tail": (
        False,
        lambda: equal(a / a, 1, wrong=Wrong("as printed", sign(1 - erf(a)), printed=True)),
    ),
    "w_true_one_by_one": (
        False,
        lambda: equal(v.T * w, w.T * v, wrong=Wrong("as printed", Trace(v * w.T), printed=True)),
    ),
}
#: True claims that are allowed to be undecided, or refused. Every other true claim must pass.
OUT_OF_REACH = {
    "name_clash_true",
    "catalan_recurrence",
    "bernoulli_recurrence",
    "sign_tail",
    "lim_stirling",
    "int_far_bump_ineq",
    "sum_tail_indicator",
    "true_euler_numbers",
    "true_slow_limit",
    "true_narrow_bump",
    "true_floor_of_a_tail",
}


def failure_of(call):
    """How a check failed, or None. The only other error allowed is the refusal of an ambiguous name."""
    try:
        call()
    except (Refuted, Undecided, Vacuous) as failure:
        assert "the computation failed" not in str(failure)  # noqa: PT017
        return failure
    except ValueError as error:
        if "two different symbols" not in str(error):
            raise
        return error
    return None


@pytest.mark.parametrize("name", [name for name, (true, _) in CASES.items() if not true])
def test_a_false_claim_does_not_pass(name):
    failure = failure_of(CASES[name][1])
    assert failure is not None
    if name.startswith("w_"):  # the claim is true, and so is its wrong version
        assert not isinstance(failure, Refuted)
    else:
        assert "wrong version" not in str(failure)


@pytest.mark.parametrize("name", [name for name, (true, _) in CASES.items() if true])
def test_a_true_claim_is_not_refuted(name):
    failure = failure_of(CASES[name][1])
    assert failure is None or (name in OUT_OF_REACH and isinstance(failure, Undecided | ValueError))
