"""Standard lemmas of statistics and learning theory, as an author first states them.

All are true, and every near miss is false. The tao_ cases restate the mathematics of
examples in teorth/estimates.
"""

from functools import partial

import sympy as sp
from sympy import (
    Abs,
    Eq,
    Integral,
    Limit,
    Max,
    Min,
    Sum,
    Trace,
    binomial,
    cosh,
    erfc,
    exp,
    factorial,
    log,
    oo,
    pi,
    sqrt,
)
from sympy import Rational as R

from proofbook import checks
from proofbook.checks import Wrong

identity = partial(checks.identity, "case", seconds=20)
inequality = partial(checks.inequality, "case", seconds=20)

x, y, z, w, lam, mu, nu = sp.symbols("x y z w lambda mu nu", real=True)
a, b, c, s, u, v, t, p, q, eps, eta, L, m, Delta, delta, sigma, tau = sp.symbols(
    "a b c s u v t p q epsilon eta L m Delta delta sigma tau", positive=True
)
n, d, k, T, N = sp.symbols("n d k T N", integer=True, positive=True)
i, j = sp.symbols("i j", integer=True, nonnegative=True)
xs, ys = sp.IndexedBase("x", real=True), sp.IndexedBase("y", real=True)
A, B = sp.MatrixSymbol("A", d, d), sp.MatrixSymbol("B", d, d)
C, U, V = sp.MatrixSymbol("C", k, k), sp.MatrixSymbol("U", d, k), sp.MatrixSymbol("V", k, d)
X, e, f, th = (
    sp.MatrixSymbol("X", n, d),
    sp.MatrixSymbol("e", d, 1),
    sp.MatrixSymbol("f", d, 1),
    sp.MatrixSymbol("theta", d, 1),
)
ps, qs = sp.IndexedBase("p", positive=True), sp.IndexedBase("q", positive=True)
targets = sp.MatrixSymbol("y", n, 1)
I_d, I_n = sp.Identity(d), sp.Identity(n)
half, line = R(1, 2), (x, -oo, oo)


def normal(x, mean=0, sd=1):
    return exp(-((x - mean) ** 2) / (2 * sd**2)) / (sd * sqrt(2 * pi))


def tail(t):
    return erfc(t / sqrt(2)) / 2


def kl(p, q):
    return p * log(p / q) + (1 - p) * log((1 - p) / (1 - q))


def bennett(u):
    return (1 + u) * log(1 + u) - u


def total(term):
    return Sum(term, (i, 1, n))


def bracket(x):
    return sqrt(1 + x**2)


STANDARD = {
    "one_plus_x": lambda: inequality(1 + x, exp(x), wrong=exp(R(99, 100) * x)),
    "exp_quadratic": lambda: inequality(
        exp(x), 1 + x + x**2, over={x: (-oo, 1)}, wrong=Wrong("up to 2", over={x: (-oo, 2)})
    ),
    "hoeffding_lemma": lambda: inequality(
        log(1 - p + p * exp(lam)) - p * lam, lam**2 / 8, over={p: (0, 1)}, wrong=lam**2 / 9
    ),
    "bennett_to_bernstein": lambda: inequality(
        u**2 / (2 + 2 * u / 3), bennett(u), wrong=Wrong("u/2 for 2u/3", smaller=u**2 / (2 + u / 2))
    ),
    "subgamma_inverse": lambda: inequality(
        u**2 / (2 * (1 + u)), 1 + u - sqrt(1 + 2 * u), wrong=Wrong("1 + u/2", smaller=u**2 / (2 + u))
    ),
    "chernoff_lower": lambda: inequality(
        exp(-u) / (1 - u) ** (1 - u), exp(-(u**2) / 2), over={u: (0, 1)}, wrong=exp(-R(11, 20) * u**2)
    ),
    "binomial_mgf_bound": lambda: inequality(
        (1 - p + p * exp(lam)) ** n, exp(n * p * (exp(lam) - 1)), over={p: (0, 1)}, wrong=exp(n * p * lam)
    ),
    "laurent_massart": lambda: inequality(
        -u - log(1 - 2 * u) / 2, u**2 / (1 - 2 * u), over={u: (0, half)}, wrong=u**2 / (1 - u)
    ),
    "gaussian_mgf": lambda: identity(
        Integral(exp(lam * x) * normal(x, mu, sigma), line),
        exp(lam * mu + lam**2 * sigma**2 / 2),
        wrong=exp(lam * mu + lam**2 * sigma**2),
    ),
    "mills_lower": lambda: inequality(
        t / (1 + t**2) * normal(t), tail(t), wrong=Wrong("1/2 for 1", smaller=t / (half + t**2) * normal(t))
    ),
    "gaussian_abs_moment": lambda: identity(
        Integral(Abs(x) ** k * normal(x), line),
        2 ** (k / 2) * sp.gamma((k + 1) / 2) / sqrt(pi),
        wrong=2 ** (k / 2) * sp.gamma(k / 2) / sqrt(pi),
    ),
    "hellinger_gaussians": lambda: identity(
        Integral(sqrt(normal(x, mu, sigma) * normal(x, nu, sigma)), line),
        exp(-((mu - nu) ** 2) / (8 * sigma**2)),
        wrong=exp(-((mu - nu) ** 2) / (4 * sigma**2)),
    ),
    "tv_gaussians_bound": lambda: inequality(sp.erf(a / (2 * sqrt(2))), a / sqrt(2 * pi), wrong=a / sqrt(7)),
    "kl_below_chi2": lambda: inequality(
        kl(p, q),
        (p - q) ** 2 / (q * (1 - q)),
        over={p: (0, 1), q: (0, 1)},
        wrong=(p - q) ** 2 / (2 * q * (1 - q)),
    ),
    "hellinger_below_tv": lambda: inequality(
        1 - sqrt(p * q) - sqrt((1 - p) * (1 - q)),
        Abs(p - q),
        over={p: (0, 1), q: (0, 1)},
        wrong=R(9, 10) * Abs(p - q),
    ),
    "logsumexp_upper": lambda: inequality(
        log(exp(x) + exp(y)), Max(x, y) + log(2), wrong=Max(x, y) + R(69, 100)
    ),
    "logistic_smooth": lambda: inequality(sp.Derivative(log(1 + exp(-x)), x, 2), R(1, 4), wrong=R(6, 25)),
    "sqrt_subadditive": lambda: inequality(
        sqrt(a + b), sqrt(a) + sqrt(b), wrong=R(99, 100) * (sqrt(a) + sqrt(b))
    ),
    "three_squares": lambda: inequality(
        (x + y + z) ** 2, 3 * (x**2 + y**2 + z**2), wrong=R(29, 10) * (x**2 + y**2 + z**2)
    ),
    "jensen_exp_2": lambda: inequality(
        exp(p * x + (1 - p) * y),
        p * exp(x) + (1 - p) * exp(y),
        over={p: (0, 1)},
        wrong=Wrong("p up to 1.1", over={p: (0, R(11, 10))}),
    ),
    "variance_n": lambda: identity(
        Sum((xs[i] - mu) ** 2, (i, 1, n)),
        Sum(xs[i] ** 2, (i, 1, n)) - 2 * mu * Sum(xs[i], (i, 1, n)) + n * mu**2,
        wrong=Sum(xs[i] ** 2, (i, 1, n)) - 2 * mu * Sum(xs[i], (i, 1, n)) + mu**2,
    ),
    "harmonic": lambda: inequality(Sum(1 / k, (k, 1, T)), 1 + log(T), wrong=half + log(T)),
    "union_bound_weights": lambda: identity(
        Sum(6 * delta / (pi**2 * k**2), (k, 1, oo)), delta, wrong=delta / 2
    ),
    "geometric_bound": lambda: inequality(
        Sum(q**i, (i, 0, n)), 1 / (1 - q), over={q: (0, 1)}, wrong=1 / (1 - q**2)
    ),
    "stirling_lower": lambda: inequality(
        (n / sp.E) ** n, factorial(n), wrong=Wrong("n/2", smaller=(n / 2) ** n)
    ),
    "descent_step": lambda: inequality(
        -eta * x**2 + L * eta**2 * x**2 / 2,
        -eta * x**2 / 2,
        over={eta: (0, 1 / L)},
        wrong=Wrong("up to 1.1/L", over={eta: (0, R(11, 10) / L)}),
    ),
    "gd_linear_rate": lambda: inequality(
        (1 - p) ** T, exp(-p * T), over={p: (0, 1)}, wrong=exp(-R(11, 10) * p * T)
    ),
    "tuned_step_size": lambda: inequality(
        a * b * sqrt(T), a**2 / (2 * eta) + eta * b**2 * T / 2, wrong=a**2 / (2 * eta) + eta * b**2 * T / 3
    ),
    "hoeffding_sample_size": lambda: inequality(
        2 * exp(-2 * s * eps**2),
        delta,
        over={delta: (0, 1), s: (log(2 / delta) / (2 * eps**2), oo)},
        wrong=delta / 2,
    ),
    "self_bounding": lambda: inequality(
        ((a + sqrt(a**2 + 4 * b)) / 2) ** 2, a**2 + 2 * b, wrong=a**2 + R(19, 10) * b
    ),
    "simplex_product": lambda: inequality(a * b, R(1, 4), over={a: (0, 1), b: (0, 1 - a)}, wrong=R(6, 25)),
    "limit_e": lambda: identity(Limit((1 - a / n) ** n, n, oo), exp(-a), wrong=1 - a),
    "sherman_morrison": lambda: identity(
        (A + e * f.T).I,
        A.I - A.I * e * f.T * A.I / (1 + (f.T * A.I * e)[0, 0]),
        wrong=A.I - A.I * e * f.T * A.I,
    ),
    "ridge_push_through": lambda: identity(
        (X.T * X + a * I_d).I * X.T, X.T * (X * X.T + a * I_n).I, wrong=X.T * (X * X.T + 2 * a * I_n).I
    ),
    "resolvent": lambda: identity(A.I - B.I, A.I * (B - A) * B.I, wrong=A.I * (A - B) * B.I),
    "trace_cyclic": lambda: identity(Trace(U * C * V), Trace(V * U * C), wrong=Trace(V * U * C.T)),
    "three_point": lambda: identity(
        2 * (e - f).T * (f - th),
        (e - th).T * (e - th) - (e - f).T * (e - f) - (f - th).T * (f - th),
        wrong=(e - th).T * (e - th) - (e - f).T * (e - f),
    ),
    "trace_young": lambda: inequality(
        Trace(A.T * B), (Trace(A.T * A) + Trace(B.T * B)) / 2, wrong=(Trace(A.T * A) + Trace(B.T * B)) / 3
    ),
    "tao_linarith": lambda: inequality(a, 7 * c + 2, over={b: (0, 3 * c + 1), a: (0, 2 * b)}, wrong=7 * c),
    "tao_pigeonhole": lambda: inequality(
        0, Max(x - 2, y - 3), over={y: (5 - x, oo)}, wrong=Max(x - 2, y - R(31, 10))
    ),
    "tao_positive": lambda: inequality(0, a**2, wrong=a**2 - R(1, 100)),
    "tao_loglinarith": lambda: inequality(
        a * b, 6 * k * N**4, over={a: (0, 2 * N**2), b: (0, 3 * k * N)}, wrong=6 * k * N**2
    ),
    "tao_amgm": lambda: inequality(2 * a * b, a**2 + b**2, wrong=R(99, 100) * (a**2 + b**2)),
    "tao_littlewood_paley": lambda: inequality(
        Min(a, b, c) * Max(a, b, c) ** 2,
        2 * a * b * c,
        over={b: (a / 2, a), c: (0, b)},
        wrong=R(19, 10) * a * b * c,
    ),
    "tao_simplify": lambda: identity((x - y) * (x + y), x**2 - y**2, wrong=x**2 + y**2),
}

FURTHER = {
    "log_upper": lambda: inequality(log(1 + x), x, over={x: (-1, oo)}, wrong=x - x**2 / 100),
    "log_lower": lambda: inequality(
        x / (1 + x), log(1 + x), over={x: (-1, oo)}, wrong=R(99, 100) * log(1 + x)
    ),
    "log_pade": lambda: inequality(
        2 * u / (2 + u), log(1 + u), wrong=Wrong("2.1", smaller=2 * u / (2 + R(9, 10) * u))
    ),
    "log_quadratic": lambda: inequality(
        -x - x**2, log(1 - x), over={x: (0, half)}, wrong=Wrong("to 0.7", over={x: (0, R(7, 10))})
    ),
    "log_mean": lambda: inequality(log(1 + u), u / sqrt(1 + u), wrong=u / (1 + u / 2)),
    "log_linearised": lambda: inequality(log(s), a * s - log(a) - 1, wrong=a * s - log(a) - R(101, 100)),
    "log_below_power": lambda: inequality(log(s), s**a / (sp.E * a), wrong=s**a / (3 * a)),
    "x_log_x": lambda: inequality(-1 / sp.E, s * log(s), wrong=Wrong("0.36", smaller=-R(36, 100))),
    "peak": lambda: inequality(s * exp(-a * s), 1 / (sp.E * a), wrong=1 / (3 * a)),
    "peak_of_power": lambda: inequality(s**a * exp(-s), (a / sp.E) ** a, wrong=(a / 3) ** a),
    "cosh_gaussian": lambda: inequality(cosh(lam), exp(lam**2 / 2), wrong=exp(R(49, 100) * lam**2)),
    "bernstein_mgf": lambda: inequality(
        exp(x) - 1 - x, x**2 / (2 * (1 - x / 3)), over={x: (0, 3)}, wrong=x**2 / (2 * (1 - x / 4))
    ),
    "exp_second_order": lambda: inequality(exp(-u), 1 - u + u**2 / 2, wrong=1 - u + R(49, 100) * u**2),
    "exp_plus_square": lambda: inequality(exp(x), x + exp(x**2), wrong=x + exp(x**2 / 2)),
    "exp_chord": lambda: inequality(
        exp(lam * p), 1 + p * (exp(lam) - 1), over={p: (0, 1)}, wrong=1 + p * lam
    ),
    "chernoff_upper": lambda: inequality(
        exp(u) / (1 + u) ** (1 + u), exp(-(u**2) / (2 + u)), wrong=exp(-(u**2) / (2 + u / 2))
    ),
    "chernoff_third": lambda: inequality(
        exp(u) / (1 + u) ** (1 + u), exp(-(u**2) / 3), over={u: (0, 1)}, wrong=exp(-R(2, 5) * u**2)
    ),
    "chernoff_with_mean": lambda: inequality(
        (exp(u) / (1 + u) ** (1 + u)) ** m, exp(-m * u**2 / 3), over={u: (0, 1)}, wrong=exp(-m * u**2 / 2)
    ),
    "chi_square_mgf_bound": lambda: inequality(
        exp(-lam) / sqrt(1 - 2 * lam), exp(2 * lam**2), over={lam: (-R(1, 4), R(1, 4))}, wrong=exp(lam**2)
    ),
    "chi_square_mgf": lambda: identity(
        Integral(exp(lam * x**2) * normal(x), line),
        1 / sqrt(1 - 2 * lam),
        given=[lam < half],
        wrong=1 / sqrt(1 - lam),
    ),
    "poisson_mgf": lambda: identity(
        Sum(exp(lam * i) * exp(-m) * m**i / factorial(i), (i, 0, oo)),
        exp(m * (exp(lam) - 1)),
        wrong=exp(m * exp(lam)),
    ),
    "exponential_mgf": lambda: identity(
        Integral(exp(lam * x) * a * exp(-a * x), (x, 0, oo)),
        a / (a - lam),
        given=[lam < a],
        wrong=1 / (a - lam),
    ),
    "geometric_series": lambda: identity(
        Sum(x**i, (i, 0, oo)), 1 / (1 - x), given=[Abs(x) < 1], wrong=x / (1 - x)
    ),
    "mills_upper": lambda: inequality(tail(t), normal(t) / t, wrong=R(99, 100) * normal(t) / t),
    "gaussian_tail": lambda: inequality(tail(t), exp(-(t**2) / 2) / 2, wrong=exp(-R(51, 100) * t**2) / 2),
    "tail_as_integral": lambda: inequality(
        Integral(normal(x), (x, t, oo)), normal(t) / t, wrong=normal(t) / (2 * t)
    ),
    "kl_gaussians": lambda: identity(
        Integral(normal(x, mu, sigma) * log(normal(x, mu, sigma) / normal(x, nu, tau)), line),
        log(tau / sigma) + (sigma**2 + (mu - nu) ** 2) / (2 * tau**2) - half,
        wrong=log(tau / sigma) + (mu - nu) ** 2 / (2 * tau**2),
    ),
    "gaussian_convolution": lambda: identity(
        Integral(normal(x, 0, sigma) * normal(y - x, 0, tau), line),
        normal(y, 0, sqrt(sigma**2 + tau**2)),
        wrong=normal(y, 0, sigma + tau),
    ),
    "gaussian_entropy": lambda: identity(
        Integral(-normal(x, mu, sigma) * log(normal(x, mu, sigma)), line),
        log(2 * pi * sp.E * sigma**2) / 2,
        wrong=log(2 * pi * sigma**2) / 2,
    ),
    "pinsker": lambda: inequality(
        2 * (p - q) ** 2,
        kl(p, q),
        over={p: (0, 1), q: (0, 1)},
        wrong=Wrong("2.1", smaller=R(21, 10) * (p - q) ** 2),
    ),
    "gibbs": lambda: inequality(0, kl(p, q), over={p: (0, 1), q: (0, 1)}, wrong=kl(p, q) - R(1, 1000)),
    "kl_refined": lambda: inequality(
        (q - p) ** 2 / (2 * q), kl(p, q), over={q: (0, 1), p: (0, q)}, wrong=kl(p, q) / 2
    ),
    "kl_of_a_coin": lambda: inequality(
        kl(half, half + eps), 4 * eps**2, over={eps: (0, R(1, 4))}, wrong=2 * eps**2
    ),
    "hellinger_below_kl": lambda: inequality(
        (sqrt(p) - sqrt(q)) ** 2 + (sqrt(1 - p) - sqrt(1 - q)) ** 2,
        kl(p, q),
        over={p: (0, 1), q: (0, 1)},
        wrong=kl(p, q) / 2,
    ),
    "entropy_bound": lambda: inequality(
        -p * log(p) - (1 - p) * log(1 - p), log(2), over={p: (0, 1)}, wrong=R(69, 100)
    ),
    "entropy_root_bound": lambda: inequality(
        -p * log(p) - (1 - p) * log(1 - p), 2 * sqrt(p * (1 - p)), over={p: (0, 1)}, wrong=sqrt(p * (1 - p))
    ),
    "bretagnolle_huber": lambda: inequality(
        sqrt(1 - exp(-u)), 1 - exp(-u) / 2, wrong=1 - R(51, 100) * exp(-u)
    ),
    "log_sum": lambda: inequality(
        (a + b) * log((a + b) / (u + v)), a * log(a / u) + b * log(b / v), wrong=a * log(a / u)
    ),
    "fenchel": lambda: inequality(x * s, exp(x) + s * log(s) - s, wrong=exp(x) + s * log(s) - R(11, 10) * s),
    "young": lambda: inequality(
        a * b, a**p / p + b ** (p / (p - 1)) * (p - 1) / p, over={p: (1, oo)}, wrong=a**p / p
    ),
    "weighted_means": lambda: inequality(
        a**p * b ** (1 - p), p * a + (1 - p) * b, over={p: (0, 1)}, wrong=(a + b) / 2
    ),
    "power_subadditive": lambda: inequality(
        (a + b) ** p, a**p + b**p, over={p: (0, 1)}, wrong=Wrong("to 1.1", over={p: (0, R(11, 10))})
    ),
    "power_convex": lambda: inequality(
        (a + b) ** p, 2 ** (p - 1) * (a**p + b**p), over={p: (1, oo)}, wrong=a**p + b**p
    ),
    "bernoulli": lambda: inequality(1 + n * x, (1 + x) ** n, over={x: (-1, oo)}, wrong=(1 + x) ** (n + 1)),
    "compound_interest": lambda: inequality((1 + u / n) ** n, exp(u), wrong=exp(R(99, 100) * u)),
    "one_over_e": lambda: inequality((1 - 1 / n) ** n, exp(-1), wrong=R(36, 100)),
    "logsumexp_lower": lambda: inequality(
        Max(x, y),
        log(exp(eta * x) + exp(eta * y)) / eta,
        wrong=log(exp(eta * x) + exp(eta * y)) / eta - R(1, 100),
    ),
    "logistic_above_step": lambda: inequality(
        sp.Piecewise((1, x <= 0), (0, True)), log(1 + exp(-x)) / log(2), wrong=log(1 + exp(-x))
    ),
    "softplus": lambda: inequality(
        log(1 + exp(x)), log(2) + x / 2 + x**2 / 8, wrong=log(2) + x / 2 + x**2 / 9
    ),
    "sigmoid_lipschitz": lambda: inequality(
        Abs(1 / (1 + exp(-x)) - 1 / (1 + exp(-y))), Abs(x - y) / 4, wrong=Abs(x - y) / 5
    ),
    "tanh_contracts": lambda: inequality(Abs(sp.tanh(x)), Abs(x), wrong=R(99, 100) * Abs(x)),
    "elliptical": lambda: inequality(Min(1, u), 2 * log(1 + u), wrong=R(7, 5) * log(1 + u)),
    "cauchy_schwarz_3": lambda: inequality(
        (x * a + y * b + z * c) ** 2,
        (x**2 + y**2 + z**2) * (a**2 + b**2 + c**2),
        wrong=R(99, 100) * (x**2 + y**2 + z**2) * (a**2 + b**2 + c**2),
    ),
    "means_of_three": lambda: inequality(
        (a * b * c) ** R(1, 3), (a + b + c) / 3, wrong=(a + b + c) / R(301, 100)
    ),
    "triangle": lambda: inequality(
        sqrt((x + z) ** 2 + (y + w) ** 2),
        sqrt(x**2 + y**2) + sqrt(z**2 + w**2),
        wrong=sqrt(x**2 + y**2 + z**2 + w**2),
    ),
    "peetre": lambda: inequality(
        bracket(x + y), sqrt(2) * bracket(x) * bracket(y), wrong=bracket(x) * bracket(y)
    ),
    "root_sum": lambda: inequality(Sum(1 / sqrt(k), (k, 1, T)), 2 * sqrt(T), wrong=R(19, 10) * sqrt(T)),
    "harmonic_lower": lambda: inequality(
        log(T + 1), Sum(1 / k, (k, 1, T)), wrong=Sum(1 / k, (k, 1, T)) - half
    ),
    "inverse_squares": lambda: inequality(Sum(1 / k**2, (k, 1, n)), 2, wrong=R(8, 5)),
    "cauchy_schwarz_n": lambda: inequality(
        Sum(xs[i] * ys[i], (i, 1, n)) ** 2,
        Sum(xs[i] ** 2, (i, 1, n)) * Sum(ys[i] ** 2, (i, 1, n)),
        wrong=R(99, 100) * Sum(xs[i] ** 2, (i, 1, n)) * Sum(ys[i] ** 2, (i, 1, n)),
    ),
    "telescope": lambda: identity(Sum(xs[i + 1] - xs[i], (i, 1, n)), xs[n + 1] - xs[1], wrong=xs[n] - xs[1]),
    "binomial_mean": lambda: identity(
        Sum(i * binomial(n, i) * p**i * (1 - p) ** (n - i), (i, 0, n)),
        n * p,
        given=[p < 1],
        wrong=n * p * (1 - p),
    ),
    "binomial_upper": lambda: inequality(
        binomial(n, k), (sp.E * n / k) ** k, over={k: (1, n)}, wrong=(2 * n / k) ** k
    ),
    "stirling_upper": lambda: inequality(
        factorial(n), sp.E * sqrt(n) * (n / sp.E) ** n, wrong=sqrt(2 * pi * n) * (n / sp.E) ** n
    ),
    "stirling_sharp": lambda: inequality(
        sqrt(2 * pi * n) * (n / sp.E) ** n, factorial(n), wrong=R(99, 100) * factorial(n)
    ),
    "factorial_doubles": lambda: inequality(
        2 * 3 ** (n - 2), factorial(n), over={n: (2, oo)}, wrong=factorial(n) - 1
    ),
    "central_binomial": lambda: inequality(binomial(2 * n, n), 4**n, wrong=3**n),
    "rounded_sample_size": lambda: inequality(
        (1 - eps) ** n,
        delta,
        over={eps: (0, 1), delta: (0, 1), n: (log(1 / delta) / eps, oo)},
        wrong=delta / 2,
    ),
    "self_bounded_root": lambda: inequality(s, a**2 + 2 * b, given=[s <= a * sqrt(s) + b], wrong=a**2 + b),
    "strict_tangent": lambda: inequality(
        log(s), s - 1, given=[sp.Ne(s, 1)], strict=True, wrong=Wrong("at 1 too", given=[])
    ),
    "strict_sine": lambda: inequality(sp.sin(u), u, strict=True, wrong=R(99, 100) * u),
    "on_the_circle": lambda: inequality(x + y, sqrt(2), given=[Eq(x**2 + y**2, 1)], wrong=R(7, 5)),
    "on_the_simplex": lambda: identity(
        a**2 - b**2, a - b, given=[Eq(a + b, 1)], wrong=Wrong("off it", given=[])
    ),
    "least_squares_gradient": lambda: identity(
        sp.Derivative((X * th).T * X * th, th), 2 * X.T * X * th, wrong=X.T * X * th
    ),
    "determinant_lemma": lambda: identity(
        sp.Determinant(I_d + e * f.T), 1 + Trace(f.T * e), wrong=1 + Trace(e.T * e)
    ),
    "vector_young": lambda: inequality(
        2 * e.T * f, e.T * e / a + a * f.T * f, wrong=e.T * e / a + R(9, 10) * a * f.T * f
    ),
    "woodbury": lambda: identity(
        (A + U * C * V).I,
        A.I - A.I * U * (C.I + V * A.I * U).I * V * A.I,
        wrong=A.I - A.I * U * (C + V * A.I * U).I * V * A.I,
    ),
    "ridge_bias": lambda: identity(
        (X.T * X + a * I_d).I * X.T * X - I_d, -a * (X.T * X + a * I_d).I, wrong=a * (X.T * X + a * I_d).I
    ),
    "hat_idempotent": lambda: identity(
        (X * (X.T * X).I * X.T) ** 2, X * (X.T * X).I * X.T, wrong=2 * X * (X.T * X).I * X.T
    ),
    "hat_trace": lambda: identity(Trace(X * (X.T * X).I * X.T), d, wrong=n),
    "residual_gradient": lambda: identity(
        sp.Derivative((targets - X * th).T * (targets - X * th), th),
        -2 * X.T * (targets - X * th),
        wrong=-X.T * (targets - X * th),
    ),
    "sylvester": lambda: identity(
        sp.Determinant(I_d + U * V),
        sp.Determinant(sp.Identity(k) + V * U),
        wrong=sp.Determinant(sp.Identity(k) - V * U),
    ),
    "vector_cauchy_schwarz": lambda: inequality(
        (e.T * f)[0, 0] ** 2, (e.T * e)[0, 0] * (f.T * f)[0, 0], wrong=(e.T * e)[0, 0] * (f.T * f)[0, 0] / 2
    ),
    "frobenius_product": lambda: inequality(
        Trace((A * B).T * A * B), Trace(A.T * A) * Trace(B.T * B), wrong=Trace(A.T * A) * Trace(B.T * B) / 2
    ),
    "mean_below_root_mean_square": lambda: inequality(
        total(xs[i]) ** 2, n * total(xs[i] ** 2), wrong=(n - half) * total(xs[i] ** 2)
    ),
    "triangle_n": lambda: inequality(Abs(total(xs[i])), total(Abs(xs[i])), wrong=total(Abs(xs[i])) / 2),
    "gibbs_n": lambda: inequality(
        total(ps[i] - qs[i]), total(ps[i] * log(ps[i] / qs[i])), wrong=total(ps[i] * log(ps[i] / qs[i])) - 1
    ),
    "product_below_exp": lambda: inequality(
        sp.Product(1 + ps[i], (i, 1, n)), exp(total(ps[i])), wrong=1 + total(ps[i])
    ),
    "sample_variance": lambda: identity(
        total((xs[i] - Sum(xs[j], (j, 1, n)) / n) ** 2),
        total(xs[i] ** 2) - total(xs[i]) ** 2 / n,
        wrong=total(xs[i] ** 2) - total(xs[i]) ** 2,
    ),
    "inverse_square_tail": lambda: inequality(Sum(1 / k**2, (k, n + 1, oo)), 1 / n, wrong=1 / (n + 1)),
    "inverse_squares_sharp": lambda: inequality(Sum(1 / k**2, (k, 1, n)), 2 - 1 / n, wrong=R(8, 5)),
    "arithmetic_geometric": lambda: identity(
        Sum(k * q**k, (k, 1, oo)), q / (1 - q) ** 2, given=[q < 1], wrong=1 / (1 - q) ** 2
    ),
    "doubling_trick": lambda: inequality(
        Sum(sqrt(2**i), (i, 0, n)), sqrt(2) / (sqrt(2) - 1) * sqrt(2**n), wrong=3 * sqrt(2**n)
    ),
    "binomial_theorem": lambda: identity(
        Sum(binomial(n, i) * a**i * b ** (n - i), (i, 0, n)), (a + b) ** n, wrong=a**n + b**n
    ),
    "binomial_mgf": lambda: identity(
        Sum(binomial(n, i) * exp(lam * i) * p**i * (1 - p) ** (n - i), (i, 0, n)),
        (1 - p + p * exp(lam)) ** n,
        given=[p < 1],
        wrong=(1 + p * exp(lam)) ** n,
    ),
    "poisson_mean": lambda: identity(Sum(i * exp(-m) * m**i / factorial(i), (i, 0, oo)), m, wrong=m**2),
    "choose_below_power": lambda: inequality(
        binomial(n, k), n**k / factorial(k), over={k: (1, n)}, wrong=n**k / factorial(k + 1)
    ),
    "gaussian_fourth": lambda: identity(
        Integral((x - mu) ** 4 * normal(x, mu, sigma), line), 3 * sigma**4, wrong=sigma**4
    ),
    "chi2_gaussians": lambda: identity(
        Integral(normal(x, mu, sigma) ** 2 / normal(x, nu, sigma), line),
        exp((mu - nu) ** 2 / sigma**2),
        wrong=exp((mu - nu) ** 2 / (2 * sigma**2)),
    ),
    "expected_relu": lambda: identity(
        Integral(Max(x, 0) * normal(x, 0, sigma), line), sigma / sqrt(2 * pi), wrong=sigma / sqrt(pi)
    ),
    "folded_mean": lambda: identity(
        Integral(Abs(x - mu) * normal(x, mu, sigma), line), sigma * sqrt(2 / pi), wrong=sigma
    ),
    "subgaussian_moments": lambda: identity(
        Integral(k * t ** (k - 1) * exp(-(t**2) / (2 * sigma**2)), (t, 0, oo)),
        (2 * sigma**2) ** (k / 2) * sp.gamma(k / 2 + 1),
        wrong=sigma**k * sp.gamma(k / 2 + 1),
    ),
    "beta_integral": lambda: identity(
        Integral(p ** (a - 1) * (1 - p) ** (b - 1), (p, 0, 1)),
        sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
        wrong=sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b + 1),
    ),
    "laplace_mgf": lambda: identity(
        Integral(exp(lam * x - Abs(x)) / 2, line), 1 / (1 - lam**2), given=[Abs(lam) < 1], wrong=1 / (1 - lam)
    ),
    "dudley": lambda: identity(Integral(sqrt(log(1 / eps)), (eps, 0, 1)), sqrt(pi) / 2, wrong=1),
    "bernoulli_bernstein": lambda: inequality(
        log(1 - p + p * exp(lam)) - p * lam, p * (exp(lam) - 1 - lam), over={p: (0, 1)}, wrong=p * lam**2 / 2
    ),
    "kl_gaussian_scale": lambda: inequality(s - 1 - log(s), (s - 1) ** 2 / s, wrong=(s - 1) ** 2 / (2 * s)),
    "le_cam": lambda: inequality(
        (p - q) ** 2,
        1 - (sqrt(p * q) + sqrt((1 - p) * (1 - q))) ** 2,
        over={p: (0, 1), q: (0, 1)},
        wrong=(1 - (sqrt(p * q) + sqrt((1 - p) * (1 - q))) ** 2) / 2,
    ),
    "bretagnolle_huber_pair": lambda: inequality(
        exp(-kl(p, q)) / 2, 1 - Abs(p - q), over={p: (0, 1), q: (0, 1)}, wrong=(1 - Abs(p - q)) / 3
    ),
    "hedge": lambda: inequality(exp(-eta * p), 1 - (1 - exp(-eta)) * p, over={p: (0, 1)}, wrong=1 - eta * p),
    "adaboost": lambda: inequality(
        sqrt(1 - 4 * u**2) ** T, exp(-2 * u**2 * T), over={u: (0, half)}, wrong=exp(-3 * u**2 * T)
    ),
    "massart": lambda: inequality(
        sigma * sqrt(2 * log(n)), log(n) / t + t * sigma**2 / 2, wrong=log(n) / t + t * sigma**2 / 3
    ),
    "bernstein_inverted": lambda: inequality(
        u,
        (sqrt(2 * v * u) + 2 * b * u / 3) ** 2 / (2 * (v + b * (sqrt(2 * v * u) + 2 * b * u / 3) / 3)),
        wrong=u / 2,
    ),
    "log_self_bound": lambda: inequality(
        a * log(s), s, over={a: (1, oo), s: (2 * a * log(a), oo)}, wrong=s / 2
    ),
    "contraction_rate": lambda: inequality(
        ((s - 1) / (s + 1)) ** T, exp(-2 * T / s), over={s: (1, oo)}, wrong=exp(-3 * T / s)
    ),
    "logistic_lipschitz": lambda: inequality(
        Abs(log(1 + exp(x)) - log(1 + exp(y))), Abs(x - y), wrong=Abs(x - y) / 2
    ),
    "cosine_quadratic": lambda: inequality(1 - x**2 / 2, sp.cos(x), wrong=sp.cos(x) - x**4 / 20),
    "sine_lipschitz": lambda: inequality(Abs(sp.sin(x) - sp.sin(y)), Abs(x - y), wrong=Abs(x - y) / 2),
    "clipping_contracts": lambda: inequality(
        Abs(Min(1, Max(-1, x)) - Min(1, Max(-1, y))), Abs(x - y), wrong=Abs(x - y) / 2
    ),
    "two_term_rate": lambda: inequality(
        a ** R(1, 3) * b ** R(2, 3), a * s**2 + b / s, wrong=(a * s**2 + b / s) / 2
    ),
    "fourth_power": lambda: inequality((x + y) ** 4, 8 * (x**4 + y**4), wrong=7 * (x**4 + y**4)),
}
