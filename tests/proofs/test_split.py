"""Matrices, Kronecker products, normal laws and calculations together, on the first paper's split family."""

from functools import cache

from proofbook.proofs import (
    Eq,
    Mean,
    Min,
    Proof,
    Sum,
    calculation,
    cauchy_schwarz,
    cosh,
    define,
    definite,
    det,
    dot,
    e,
    exp,
    eye,
    highest,
    index,
    inv,
    kron,
    kronecker,
    linear_form,
    lowest,
    matrix,
    monotone,
    natural,
    norm,
    normal,
    normal_moments,
    pi,
    rayleigh,
    real,
    rewrite,
    sqrt,
    trace,
    vec,
)

d = natural("d")
sigma = real("sigma")
A, Delta = matrix("A", d, d), matrix("Delta", d, d)
G = matrix("G", d, d, symmetric=True)
E = Mean()
Sigma = define("Sigma", kron(inv(G), sigma**2 * eye(d)))
W = E.normal("W", mean=vec(A), variance=Sigma)
s = define("s", vec(Delta))
r2 = define("r^2", dot(s, inv(Sigma) * s))


def density(centre, at, covariance):
    return exp(-dot(at - centre, inv(covariance) * (at - centre)) / 2) / sqrt(
        (2 * pi) ** (d * d) * det(covariance)
    )


q0 = define("q_0", density(vec(A), W, Sigma))
q1 = define(r"q_\Delta", (density(vec(A) + s, W, Sigma) + density(vec(A) - s, W, Sigma)) / 2)
V = define("V", dot(inv(Sigma) * s, W - vec(A)))
task = [sigma > 0, lowest(G) > 0]
small = {d: 2, sigma: 2, A: [[1, 0], [0, 1]], Delta: [[1, 0.5], [0, 0]], G: [[2, 1], [1, 3]]}


def test_the_distance_is_a_minimum_over_relabellings():
    truth, split = [A, A], [A + Delta, A - Delta]
    apart = [sum(norm(x - y) for x, y in zip(split, order, strict=True)) for order in (truth, truth[::-1])]
    Proof(
        "F.15", show=Eq(Min(*apart), 2 * norm(Delta)), example=small, wrong=Eq(Min(*apart), norm(Delta))
    ).qed()


@cache
def radius():
    p = Proof(
        "F.16",
        given=task,
        show=Eq(r2, trace(Delta * G * Delta.T) / sigma**2),
        example=small,
        wrong=Eq(r2, trace(Delta.T * G * Delta) / sigma**2),
    )
    inverse = p.have(Eq(inv(Sigma), kron(G, eye(d) / sigma**2)), kronecker(inv(G), sigma**2 * eye(d)))
    return p.qed(kronecker(G, eye(d) / sigma**2, Delta, Delta), rewrite(inverse))


@cache
def ratio():
    """With V = rU, so that the split may be 0."""
    p = Proof(
        "F.16",
        given=task,
        show=[Eq(q1 / q0, exp(-r2 / 2) * cosh(V)), normal(E, V, 0, r2)],
        example=small,
        wrong=Eq(q1 / q0, exp(-r2) * cosh(V)),
    )
    p.have(lowest(Sigma) > 0, definite(G), kronecker(inv(G), sigma**2 * eye(d)))
    p.have(det(Sigma) > 0, definite(Sigma))
    return p.qed(linear_form(W, inv(Sigma) * s, -dot(inv(Sigma) * s, vec(A))))


v = real("v")
X = E.normal("X", variance=v)
L = define("L", exp(-v / 2) * cosh(X))


@cache
def chi_squared():
    p = Proof(
        "F.16",
        given=v >= 0,
        show=Eq(E((L - 1) ** 2), cosh(v) - 1),
        example={v: 0.5},
        wrong=Eq(E((L - 1) ** 2), v**2 / 2),
    )
    return p.qed(normal_moments(X, (L - 1) ** 2))


def test_the_divergence_from_the_covariance():
    chi2 = E((q1 / q0 - 1) ** 2)
    p = Proof(
        "F.16", given=task, show=Eq(chi2, cosh(r2) - 1), example=small, wrong=Eq(chi2, cosh(sqrt(r2)) - 1)
    )
    law = p.have(normal(E, V, 0, r2), ratio())
    closed_form = p.have(Eq(q1 / q0, exp(-r2 / 2) * cosh(V)), ratio())
    p.qed(normal_moments(law, (exp(-r2 / 2) * cosh(V) - 1) ** 2), rewrite(closed_form))


@cache
def quartic():
    h2 = define("h^2", E((sqrt(L) - 1) ** 2) / 2)
    f = define("f", X**2 - v)
    low, high = sqrt(L) - 1, (sqrt(L) + 1) * f
    p = Proof(
        "F.17",
        given=[v >= 0, v <= 1],
        show=[v**2 / 36 <= h2, h2 <= e * v**2 / 4],
        example={v: 1},
        wrong=v**2 / 28 <= h2,
    )
    p.have(h2 <= E((L - 1) ** 2) / 2, monotone(E, low**2 <= (L - 1) ** 2))
    p.have(
        h2 <= e * v**2 / 4, chi_squared(), calculation(cosh(v) - 1 <= e * v**2 / 2, given=[v >= 0, v <= 1])
    )
    p.have(Eq(E(low * high), v**2), normal_moments(X, (L - 1) * f))
    p.have(Eq(E((L + 1) * f**2), 4 * v**2 + 4 * v**3 + v**4), normal_moments(X, (L + 1) * f**2))
    p.have(E(high**2) <= 18 * v**2, monotone(E, high**2 <= 2 * (L + 1) * f**2))
    return p.qed(cauchy_schwarz(low, high, over=E))


@cache
def one_task():
    h2 = define("h^2", E((sqrt(q1 / q0) - 1) ** 2) / 2)
    p = Proof(
        "F.17",
        given=[*task, r2 <= 1],
        show=[r2**2 / 36 <= h2, h2 <= e * r2**2 / 4],
        example=small,
        wrong=r2**2 / 20 <= h2,
    )
    closed_form = p.have(Eq(q1 / q0, exp(-r2 / 2) * cosh(V)), ratio())
    p.have(r2 >= 0, radius(), rayleigh(G, Delta.T))
    p.have(normal(E, V, 0, r2), ratio())
    return p.qed(quartic()({v: r2, X: V}), rewrite(closed_form))


def test_the_quartic_law_for_the_family():
    m, n, delta = natural("m"), natural("n"), real("delta")
    i = index("i", 1, m)
    grams = matrix("G", d, d, i, symmetric=True)
    samples = E.normal("W", i, mean=vec(A), variance=Sigma.subs({G: grams}))
    each = {G: grams, W: samples}
    h2 = define("h^2", (E((sqrt(q1 / q0) - 1) ** 2) / 2).subs(each))
    good = [0 < delta, delta < 1, (1 - delta) * n <= lowest(grams), highest(grams) <= (1 + delta) * n]
    x = define("x", n * norm(Delta) ** 2 / sigma**2)
    p = Proof(
        "F.17",
        given=[sigma > 0, *good, (1 + delta) * x <= 1],
        show=[
            (1 - delta) ** 2 * x**2 / 36 <= Sum(h2, i) / m,
            Sum(h2, i) / m <= e * (1 + delta) ** 2 * x**2 / 4,
        ],
        example={d: 1, m: 2, n: 4, delta: 0.1, sigma: 2, A: [[1]], Delta: [[0.9]], grams: [[[3.6]], [[3.6]]]},
        wrong=(1 - delta) ** 2 * x**2 / 20 <= Sum(h2, i) / m,
    )
    p.have(lowest(grams) > 0)
    size = r2.subs(each)
    p.have(
        ((1 - delta) * x <= size) & (size <= (1 + delta) * x), radius()({G: grams}), rayleigh(grams, Delta.T)
    )
    low = p.have((1 - delta) ** 2 * x**2 / 36 <= h2, one_task()(each))
    high = p.have(h2 <= e * (1 + delta) ** 2 * x**2 / 4, one_task()(each))
    p.qed(monotone(i, low), monotone(i, high))
