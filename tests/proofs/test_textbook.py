"""Each textbook entry holds on random models and at its extreme cases, where a mis-stated one fails."""

from fractions import Fraction

import numpy as np
import pytest

from proofbook import proofs as P
from proofbook.proofs.example import Example
from proofbook.proofs.reasons import symbols_of
from proofbook.proofs.terms import assuming, build, ranges
from proofbook.proofs.textbook import ENTRIES

n, d = P.natural("n"), P.natural("d")
i, j, wide = P.index("i", 1, n), P.index("j", 1, n), P.index("k", 1, n + 1)
later = P.index("l", 2, n)
row, coin = P.index("r", 1, d), P.index("c", 1, 2)
a, b, table, chain = P.real("a", i), P.real("b", i), P.real("T", i, j), P.real("u", wide)
s, t, mean, spread = P.reals("s t mu v")
E, F, N, dx = P.Mean(), P.Mean("F"), P.Mean("N"), P.Measure()
X, Y, joint = E.function("X", moments=2), E.function("Y", moments=2), E.function("J", F.point)
f, g = dx.function("f", moments=2), dx.function("g", moments=2)
A, B, C, D = (P.matrix(name, d, d) for name in "ABCD")
x, y, oblong = P.matrix("x", d, 1), P.matrix("y", d, 1), P.matrix("O", n, d)
U, V = N.normal("U", mean=mean, variance=spread), N.normal("V", mean=x, variance=A * A.T)
Z, draws = N.normal("Z", variance=P.eye(d)), N.normal("G", coin)
z, arrow = P.variable("z"), P.variable("w", size=(d, 1))
h = P.Set("H").variable("h")
risk, fits, chosen = P.real("R", h), P.condition("fits", h), P.Set("H").member("g")
least, most = P.Inf(risk, h, fits), P.Sup(risk, h, fits)
apart = P.independent(N, draws, coin)
eye, same = np.eye(2), [1, 1, 1]
DIRECTIONS = [(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, np.pi, 180)]

# For each entry: a use of it, and values at which it is sharp.
USES = [
    (P.monotone(i, a <= b), {a: same, b: same}),
    (P.monotone([E, i], X * a >= Y * b), {a: same, b: same, X: same, Y: same}),
    (P.monotone(dx, P.Eq(f**2, g**2)), {f: same, g: same}),
    (P.cauchy_schwarz(X, Y, over=E), {X: same, Y: same}),
    (P.cauchy_schwarz(f, g, over=dx), {f: same, g: same}),
    (P.cauchy_schwarz(A, B), {A: eye, B: eye}),
    (P.triangle(A, B), {A: eye, B: eye}),
    (P.triangle(a * A, over=i), {a: same}),
    (P.dominated(E, X, abs(Y)), {X: same, Y: same}),
    (P.exchange(i, j, table), {}),
    (P.exchange(E, F, joint), {}),
    (P.single_term(P.Sum(a, i), 1), {a: [2, 0, 0]}),
    (P.one_term(P.Sum(a, i), 1), {a: [2, 0, 0]}),
    (P.last_term(P.Sum(a, i)), {}),
    (P.last_term(P.Product(a[later], later)), {n: 1}),
    (P.permute(P.Sum(i * a, i), i, n + 1 - i), {}),
    (P.permute(P.Product(a + i, i), j, P.cases(j < n, j + 1, 1)), {}),
    (P.telescope(chain[i], i), {}),
    (P.product_as_sum(P.Product(P.exp(a), i)), {}),
    (P.witness(least, chosen), {risk: same, fits: same}),
    (P.witness(most, chosen), {risk: same, fits: same}),
    (P.uniform_bound(least, t), {risk: same, fits: same, t: 1}),
    (P.uniform_bound(most, t), {risk: same, fits: same, t: 1}),
    (P.between_reals(least, s, t), {risk: same, fits: same, s: 1, t: 1}),
    (P.rayleigh(A, B), {A: eye}),
    (P.coercive(A, arrow, t), {A: eye, t: 1}),
    (P.coercive(A, arrow, t, above=True), {A: eye, t: 1}),
    (P.definite(A), {A: [[1, 5], [-5, 0.01]]}),
    (P.operator_norm(A), {A: [[1, 0], [0, 0]]}),
    (P.operator_norm(A, B), {A: eye, B: eye}),
    (P.kronecker(A * A.T, B + B.T), {B: eye}),
    (P.kronecker(A, B, C, D), {}),
    (P.kronecker_det(A, oblong * oblong.T + P.eye(n)), {}),
    (P.stacking(oblong, oblong * A), {}),
    (P.stacking(oblong.T, oblong * A, oblong.T), {}),
    (P.coordinates(P.unit(row, d), P.unit(1, d)), {}),
    (P.coordinates(A, B, over=row), {}),
    (P.linear_form(U, s, t), {}),
    (P.linear_form(V, y), {}),
    (P.linear_form(V, B, y), {}),
    (P.normal_tail(U, t, s), {t: 0.005, s: 1, spread: 1}),
    (P.normal_tail(U, t), {t: 0.005, spread: 1}),
    (P.normal_moments(U, (U**3 - P.sinh(s * U) / 2) * P.exp(t - U / 3) + P.cosh(U) ** 2), {spread: 0}),
    (P.normal_moments(V, B), {}),
    (P.chi_squared(Z, t / 8), {t: 3}),
    (P.uncorrelated(V, B * P.unit(row, d), row), {A: [[1, 0], [0, 2]], B: [[2, 2], [1, -1]]}),
    (P.uncorrelated(V, P.inv(A.T) * P.unit(row, d), row), {}),
    (P.factorise(apart, P.exp(coin * draws)), {}),
    (P.factorise(apart, (draws + t) ** 2, 2), {}),
    (P.freeze(apart, 2, z, N((z * draws[2] + 1) * P.Ind(z**2 >= 0)) <= t), {t: 1}),
]


def model(seed):
    rng = np.random.default_rng(seed)
    values = {n: 3, d: 2, P.Set("H"): 3, chosen: rng.integers(3), fits: rng.random(3) < 0.7}
    values |= {E: rng.dirichlet(same), F: rng.dirichlet(same), dx: 3 * rng.random(3)}
    shapes = {(): (s, t, mean), 3: (a, b, X, Y, f, g, risk), 4: [chain], (3, 3): (table, joint)}
    shapes |= {(2, 2): (A, B, C, D), 2: (x, y), (3, 2): [oblong]}
    values |= {symbol: rng.normal(size=size) for size, symbols in shapes.items() for symbol in symbols}
    return values | {spread: rng.random()}


def broken(needs, gives, values):
    """Whether the model meets the needs and yet breaks what is given; None if it does not meet them."""
    symbols = symbols_of([*needs, *gives])
    # What is needed of every vector is tried in all directions, since a few random ones might miss.
    vectors = {v for need in needs for v in need.free if v.sort == x.sort}
    example = Example(symbols, values | dict.fromkeys(vectors, DIRECTIONS))
    within = ranges(*needs, *gives)
    indices = {variable for bound in within for variable in bound.free}
    # A need that fails at one index stops only that index.
    premises = [need for need in needs if need.free and need.free <= indices]
    for need in (need for need in needs if need not in premises):
        if example.failure(assuming([*within, *premises], need), lenient=False):
            return None
    return any(example.failure(assuming([*within, *premises], given)) for given in gives)


def each_use(uses):
    return pytest.mark.parametrize(("use", "extreme"), uses, ids=[use.name for use, _ in uses])


@each_use(USES)
def test_an_entry_holds_on_random_models_and_where_it_is_sharp(use, extreme):
    outcomes = [broken(use.needs, use.gives, model(seed)) for seed in range(4)]
    assert True not in outcomes
    assert broken(use.needs, use.gives, model(9) | extreme) is False


def mistakes(claim):
    """The claim with one constant off by 2%."""
    if claim.op == "implies":
        yield from (build("implies", claim.args[0], wrong) for wrong in mistakes(claim.args[1]))
    elif claim.op == "and":
        yield from (wrong for part in claim.args for wrong in mistakes(part))
    elif claim.op == "normal":
        yield build("normal", *claim.args[:2], claim.args[2] * Fraction(49, 50))
    elif claim.op in ("le", "ge", "eq") and claim.args[1].op != "number":
        yield build(claim.op, claim.args[0], claim.args[1] * Fraction(51 if claim.op == "ge" else 49, 50))


@each_use([(use, extreme) for use, extreme in USES if any(True for c in use.gives for _ in mistakes(c))])
def test_a_mis_stated_entry_is_caught(use, extreme):
    models = [model(9) | extreme, model(0), model(1)]
    for wrong in (wrong for given in use.gives for wrong in mistakes(given)):
        assert any(broken(use.needs, [wrong], values) for values in models), wrong


def test_an_entry_that_forgets_a_need_is_caught():
    unfit = {a: [1, -1, -1], A: -np.diag([1, -1]), chosen: 0, fits: [0, 1, 1], risk: [0, 1, 1]}
    for use in (
        P.single_term(P.Sum(a, i), 1),
        P.one_term(P.Sum(a, i), 1),
        P.permute(P.Sum(a, i), i, 1),
        P.coercive(A, arrow, 0),
        P.uncorrelated(V, y, row),
        P.definite(A),
        P.witness(least, chosen),
    ):
        assert broken([], use.gives, model(0) | unfit), use.name


def test_every_entry_is_tested_and_public():
    assert {use.name for use, _ in USES} == set(ENTRIES)
    assert all(entry.function.__name__ in P.__all__ for entry in ENTRIES.values())
