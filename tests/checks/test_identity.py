import os

import pytest
import sympy as sp
from sympy import Derivative, Integral, Limit, Rational, Sum, cos, exp, log, oo, pi, sin, sqrt

from proofbook.checks import Refuted, Undecided, Vacuous, Wrong, identity
from proofbook.checks._engine import equality, worker

x, y, eps = sp.symbols("x y epsilon", real=True)
a, s = sp.symbols("a s", positive=True)
z = sp.Symbol("z")
j = sp.Symbol("j", integer=True)
k, n, d = sp.symbols("k n d", integer=True, positive=True)
A, H = sp.symbols("A H", commutative=False)
X, Y = sp.MatrixSymbol("X", d, n), sp.MatrixSymbol("Y", d, n)
M, N = sp.MatrixSymbol("M", 3, 3), sp.MatrixSymbol("N", 3, 3)
f, g = sp.Function("f", real=True), sp.Function("g", real=True)
b, c = sp.IndexedBase("b", real=True), sp.IndexedBase("c", real=True)
rotation = sp.Matrix([[cos(x), -sin(x)], [sin(x), cos(x)]])
tiny = Rational(1, 10**60)


def density(t):
    return exp(-(t**2) / 2) / sqrt(2 * pi)


# left side, true right side, near miss
CASES = {
    "polynomial": ((x + y) ** 2, x**2 + 2 * x * y + y**2, x**2 + x * y + y**2),
    "trigonometric": (sin(2 * x), 2 * sin(x) * cos(x), sin(x) * cos(x)),
    "zero": (sin(x) ** 2 + cos(x) ** 2 - 1, 0, tiny),
    "negative values": (sqrt(x**2), abs(x), x),
    "one negative value": (abs(x * y), abs(x) * abs(y), abs(x) * y),
    "far kink": (sp.Max(x, 500) + sp.Min(x, 500), x + 500, sp.Min(x, 500) + 500),
    "complex values": (z * sp.conjugate(z), sp.re(z) ** 2 + sp.im(z) ** 2, z**2),
    "both tiny": (exp(-1000 - a), exp(-1000) * exp(-a), 2 * exp(-1000) * exp(-a)),
    "tiny difference": (sp.cosh(x) ** 2, 1 + sp.sinh(x) ** 2, 1 + sp.sinh(x) ** 2 + tiny),
    "floats": (0.1 * x, x / 10, x / 9),
    "special function": (sp.besselj(0, x).diff(x), -sp.besselj(1, x), sp.besselj(1, x)),
    "matrix": (rotation.T * rotation, sp.eye(2), sp.diag(1, -1)),
    "inverse": ((M * N).I, N.I * M.I, M.I * N.I),
    "blocks": (
        sp.BlockMatrix([[M, N], [N, M]]) * sp.BlockMatrix([[M], [N]]),
        sp.BlockMatrix([[M * M + N * N], [N * M + M * N]]),
        sp.BlockMatrix([[M * M + N * N], [2 * M * N]]),
    ),
    "noncommuting entries": (
        sp.Matrix([[A, 1], [0, H]]) ** 2,
        sp.Matrix([[A * A, A + H], [0, H * H]]),
        sp.Matrix([[A * A, 2 * A], [0, H * H]]),
    ),
    "matrix exponential": (Derivative(exp(x * A), x), exp(x * A) * A, exp(x * A)),
    "zero matrix": ((M + N) * M - M * M - N * M, 0, M * N - N * M),
    "floor": (sp.floor(x + j) + sp.ceiling(j), sp.floor(x) + 2 * j, sp.ceiling(x) + 2 * j),
    "symbolic size": ((X + Y) * X.T, X * X.T + Y * X.T, X * X.T + X * Y.T),
    "projection": (X * X.T * (X * X.T).I * Y, Y, X),
    "trace": (sp.Trace(X * Y.T), sp.Trace(Y.T * X), sp.Trace(X * X.T)),
    "noncommuting": ((A + H) ** 2, A**2 + A * H + H * A + H**2, A**2 + 2 * A * H + H**2),
    "noncommuting plus one": ((A + 1) ** 2, A**2 + 2 * A + 1, A**2 + 2 * A + 2),
    "noncommuting derivative": (
        sp.Subs(Derivative((A + eps * H) ** 2, eps), eps, 0),
        A * H + H * A,
        2 * A * H,
    ),
    "gaussian": (Integral(x**2 * density(x / s) / s, (x, -oo, oo)), s**2, s),
    "distant bump": (Integral(density(x) + density(x - 1000), (x, -oo, oo)), 2, 1),
    "tiny integral": (Integral(exp(-x), (x, 500, oo)), exp(-500), 2 * exp(-500)),
    "odd integrand": (Integral(x * density(x), (x, -oo, oo)), 0, Rational(1, 10**12)),
    "kink": (Integral(abs(x - Rational(1, 3)), (x, 0, 1)), Rational(5, 18), Rational(1, 6)),
    "maximum": (Integral(sp.Max(x, 1), (x, 0, 2)), Rational(5, 2), 2),
    "singular end": (Integral(1 / sqrt(1 - x**2), (x, -1, 1)), pi, pi / 2),
    "logarithm": (Integral(log(x), (x, 0, 1)), -1, 1),
    "heavy tail": (Integral(1 / (a**2 + x**2), (x, -oo, oo)), pi / a, pi),
    "oscillating tail": (Integral(sin(x) / x, (x, 0, oo)), pi / 2, pi),
    "gamma": (Integral(x ** (a - 1) * exp(-x), (x, 0, oo)), sp.gamma(a), sp.gamma(a + 1)),
    "variable limit": (Integral(x**2, (x, 0, y)), y**3 / 3, abs(y) ** 3 / 3),
    "double integral": (Integral(x * y, (y, 0, x), (x, 0, 1)), Rational(1, 8), Rational(1, 4)),
    "one exception": (Integral(cos(j * x), (x, 0, pi)), sp.Piecewise((0, sp.Ne(j, 0)), (pi, True)), 0),
    "finite sum": (Sum(k**2, (k, 1, n)), n * (n + 1) * (2 * n + 1) / 6, n**3 / 3),
    "binomial": (Sum(sp.binomial(n, j), (j, 0, n)), 2**n, 2**n - 1),
    "indexed": (
        Sum(b[k] + c[k], (k, 1, n)),
        Sum(b[k], (k, 1, n)) + Sum(c[k], (k, 1, n)),
        Sum(b[k], (k, 1, n)),
    ),
    "exponential series": (Sum(x**j / sp.factorial(j), (j, 0, oo)), exp(x), exp(x) - 1),
    "basel": (Sum(1 / k**2, (k, 1, oo)), pi**2 / 6, Rational(1644934, 10**6)),
    "alternating": (Sum((-1) ** (k + 1) / k, (k, 1, oo)), log(2), Rational(7, 10)),
    "geometric": (Sum(Rational(99, 100) ** j, (j, 0, oo)), 100, 99),
    "product": (sp.Product(1 + 1 / k, (k, 1, n)), n + 1, n),
    "limit": (Limit((1 - cos(a * x)) / x**2, x, 0), a**2 / 2, a**2),
    "limit at infinity": (Limit((1 + y / n) ** n, n, oo), exp(y), exp(-y)),
    "one-sided limit": (Limit(abs(x) / x, x, 0, "-"), -1, 1),
    "zero limit": (Limit(x * log(x), x, 0), 0, Rational(1, 10**9)),
    "slow limit": (Limit(1 + 1 / log(x), x, oo), 1, Rational(1001, 1000)),
    "infinite limit": (Limit(1 / x, x, 0), oo, -oo),
    "riemann sum": (Limit(Sum(k / n**2, (k, 1, n)), n, oo), Rational(1, 2), 1),
    "derivative": (Derivative(sin(x * y), x, y), cos(x * y) - x * y * sin(x * y), cos(x * y)),
    "fourth derivative": (sp.Subs(Derivative(exp(x**2 / 2), (x, 4)), x, 0), 3, 1),
    "abstract functions": (
        Derivative(f(x) * g(x), x),
        f(x).diff(x) * g(x) + f(x) * g(x).diff(x),
        f(x).diff(x),
    ),
    "under the integral": (Derivative(Integral(exp(-a * x), (x, 0, oo)), a), -1 / a**2, 1 / a**2),
}


@pytest.mark.parametrize("name", CASES)
def test_a_true_identity_passes_and_refutes_its_near_miss(name):
    lhs, rhs, near_miss = CASES[name]
    assert identity("c", lhs, rhs, wrong=near_miss).method == "symbolic"


@pytest.mark.parametrize(
    "name", ["negative values", "both tiny", "matrix", "noncommuting", "kink", "basel", "limit"]
)
def test_a_false_identity_is_refuted_with_a_witness(name):
    lhs, rhs, near_miss = CASES[name]
    with pytest.raises(Refuted) as caught:
        identity("c", lhs, near_miss, wrong=rhs)
    assert caught.value.witness is not None


def test_the_witness_shows_the_failure():
    with pytest.raises(Refuted) as caught:
        identity("c", sqrt(x**2), x, wrong=-x)
    assert caught.value.witness[x] < 0


KINKED = Integral(abs(sin(x) * cos(x)), (x, 0, 3 * pi))


@pytest.mark.parametrize(
    ("lhs", "sympy_says"),
    [
        (KINKED, 1),
        (1 + tiny * KINKED, 1 + tiny),
        (sp.Subs(Derivative((A + eps * H) ** 2, eps), eps, 0), 2 * A**2 * H * A**-1),
    ],
)
def test_sympys_wrong_answers_do_not_pass(lhs, sympy_says):
    with pytest.raises((Refuted, Undecided), match=r"^c: (the numerical cross-check failed|the sides are)"):
        identity("c", lhs, sympy_says, wrong=7)


@pytest.mark.parametrize(
    ("lhs", "tempting"),
    [
        (Sum(2**j, (j, 0, oo)), -1),
        (Sum((-1) ** j, (j, 0, oo)), Rational(1, 2)),
        (Sum(a**j, (j, 0, oo)), 1 / (1 - a)),
        (Sum(1 / sqrt(k), (k, 1, oo)), sp.zeta(Rational(1, 2))),
        (Integral(1 / x**2, (x, -1, 1)), -2),
        (Integral(1 / x, (x, -1, 1)), 0),
        (Integral(sin(x), (x, 0, oo)), 1),
        (Integral(exp(-y * x), (x, 0, oo)), 1 / y),
        (Limit(sin(1 / x), x, 0), 0),
        (Limit((-1) ** n, n, oo), 1),
        (Limit(abs(x) / x, x, 0, "+-"), 1),
        (sp.Subs(Derivative(abs(x), x), x, 0), 0),
        (Integral(x, x), x**2 / 2),
        (sp.nan, sp.nan),
    ],
)
def test_what_has_no_value_is_undecided_whatever_sympy_says(lhs, tempting, monkeypatch):
    monkeypatch.setattr(worker, "call", lambda _, function, *arguments: function(*arguments))
    monkeypatch.setattr(equality, "equal", lambda *_: True)
    with pytest.raises(Undecided, match=r"^(?!.*wrong version)"):
        identity("c", lhs, tempting, wrong=tempting + 1)


def test_a_function_defined_here_cannot_vouch_for_itself():
    class Opaque(sp.Function):
        def doit(self, **hints):
            return sp.S.One

    with pytest.raises(Undecided, match="no independent way to evaluate Opaque"):
        identity("c", Opaque(x), 1, wrong=2)


def test_an_unevaluated_side_reaches_the_cross_check_unevaluated():
    unevaluated = sp.Mul(x, sp.Pow(x, -1, evaluate=False), sp.sin(0, evaluate=False), evaluate=False)
    assert worker.call(30, sp.srepr, unevaluated) == sp.srepr(unevaluated)


def test_a_wrong_version_that_holds_is_vacuous():
    with pytest.raises(Vacuous):
        identity("c", (x + 1) ** 2, x**2 + 2 * x + 1, wrong=x * (x + 2) + 1)


def test_a_wrong_version_that_cannot_be_decided_is_undecided():
    with pytest.raises(Undecided, match="wrong version"):
        identity("c", x + x, 2 * x, wrong=Sum(2**j, (j, 0, oo)))


def test_the_wrong_version_may_replace_the_left_side():
    record = identity("c", (x + 1) ** 2, x**2 + 2 * x + 1, wrong=Wrong(lhs=(x - 1) ** 2))
    assert "x - 1" in record.wrong


def test_an_easy_identity_under_hypotheses_needs_only_cheap_algebra(monkeypatch):
    monkeypatch.setattr(equality, "_directly", lambda *_: False)
    left, right = (x * y ** (1 / eps)) ** eps, x**eps * y
    assert equality.equal(left, right, (x > 0, y > 0, eps >= 1))
    assert not equality.equal(left, right, (x > 0, eps >= 1))


def test_help_is_verified():
    moment = Integral(x * density(x), (x, a, oo))
    identity("c", moment, density(a), wrong=a * density(a), antiderivative=-density(x))
    with pytest.raises(Undecided):
        identity("c", moment, density(a), wrong=a * density(a), antiderivative=density(a) * sp.tanh(x - a))
    with pytest.raises(Undecided):
        identity("c", (x + 1) ** 2, x**2 + 2 * x + 1, wrong=x, via=[x**2])


def test_sides_of_different_shapes_are_refuted():
    with pytest.raises(Refuted, match="shapes"):
        identity("c", sp.ones(2, 2), 1, wrong=2)


def test_a_worker_that_dies_is_not_blamed_on_the_time_limit():
    with pytest.raises(Undecided, match="died, with exit code 3"):
        worker.call(60, os._exit, 3)


def test_the_time_limit_ends_a_call_and_the_next_one_works():
    with pytest.raises(Undecided, match="time limit"):
        worker.call(0.2, exec, "while True: pass", {})
    total = x + y + a + s
    with pytest.raises(Undecided, match="time limit"):
        identity("c", (total + 1) ** 90, (total + 1) ** 89 * total + (total + 1) ** 89, wrong=x, seconds=1)
    assert identity("c", x + x, 2 * x, wrong=x).covers == "step"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"covers": "everything"}, ValueError, "covers"),
        ({"wrong": None}, ValueError, "replaces nothing"),
        ({"wrong": Wrong(larger=x)}, ValueError, "larger"),
        ({"wrong": "x + 1"}, TypeError, "SymPy expression"),
        ({"seconds": 0}, ValueError, "seconds"),
        ({"antiderivative": x}, ValueError, "one single integral"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        identity("c", x + x, 2 * x, **{"wrong": x, **arguments})
