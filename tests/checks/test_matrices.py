"""Matrices of symbolic size: what the rules prove, and that they prove nothing false."""

from functools import reduce

import numpy as np
import pytest
import sympy as sp
from sympy import Derivative, Determinant, Trace, log, sqrt

from proofbook.checks._engine import matrices, words
from proofbook.checks._engine.atoms import Opaque

n, d, k = sp.symbols("n d k", integer=True, positive=True)
a, b = sp.symbols("a b", positive=True)
t = sp.Symbol("t", real=True)
i = sp.Symbol("i", integer=True)
A, B = (sp.MatrixSymbol(name, d, d) for name in "AB")
e, f, g, h = (sp.MatrixSymbol(name, d, 1) for name in "efgh")
C, U, V = sp.MatrixSymbol("C", k, k), sp.MatrixSymbol("U", d, k), sp.MatrixSymbol("V", k, d)
X, y = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("y", n, 1)
Id, In = sp.Identity(d), sp.Identity(n)
RIDGE, KERNEL = X.T * X + a * Id, X * X.T + a * In
HAT = X * (X.T * X).I * X.T


def dot(u, v=None):
    return Trace(u.T * (u if v is None else v))


# The two sides, and a false version of the second.
IDENTITIES = {
    "Sherman-Morrison": (
        (A + e * f.T).I,
        A.I - A.I * e * f.T * A.I / (1 + (f.T * A.I * e)[0, 0]),
        A.I - A.I * e * f.T * A.I / (1 + (e.T * A.I * f)[0, 0]),
    ),
    "Woodbury": (
        (A + U * C * V).I,
        A.I - A.I * U * (C.I + V * A.I * U).I * V * A.I,
        A.I - A.I * U * (C + V * A.I * U).I * V * A.I,
    ),
    "push-through": (RIDGE.I * X.T, X.T * KERNEL.I, X.T * (KERNEL + a * In).I),
    "any shift": ((t * X.T * X + Id).I * X.T, X.T * (t * X * X.T + In).I, X.T * (X * X.T + t * In).I),
    "square push-through": ((Id + A * B).I * A, A * (Id + B * A).I, A * (Id + A * B).I),
    "resolvent": (
        (A + a * Id).I - (A + b * Id).I,
        (b - a) * (A + a * Id).I * (A + b * Id).I,
        (a - b) * (A + a * Id).I * (A + b * Id).I,
    ),
    "parallel sum": ((A.I + B.I).I, A * (A + B).I * B, A * B * (A + B).I),
    "Hua": ((A + A * B.I * A).I, A.I - (A + B).I, A.I + (A + B).I),
    "posterior variance": (Id - X.T * KERNEL.I * X, (X.T * X / a + Id).I, RIDGE.I),
    "effective dimension": (Trace(RIDGE.I * X.T * X), Trace(X * X.T * KERNEL.I), d - Trace(RIDGE.I)),
    "projection": ((In - HAT) * (In - HAT), In - HAT, In),
    "degrees of freedom": (Trace(In - HAT), n - d, n),
    "leverage": (e.T * (A + e * e.T).I * e, 1 - 1 / (1 + dot(e, A.I * e)), dot(e, A.I * e)),
    "leave one out": (
        (RIDGE + e * e.T).I * e,
        RIDGE.I * e / (1 + (e.T * RIDGE.I * e)[0, 0]),
        RIDGE.I * e,
    ),
    "three points": (2 * (e - f).T * (f - g), dot(e - g) - dot(e - f) - dot(f - g), dot(e - g) - dot(e - f)),
    "1x1": (e.T * A * f, Trace(f * e.T * A), Trace(e * f.T * A)),
    "entries": ((e.T * (A + a * Id) * f)[0, 0], dot(e, A * f) + a * dot(e, f), dot(f, A * e) + a * dot(e, f)),
    "diagonal": (sp.Sum(A[i, i] + 1, (i, 0, d - 1)), Trace(A) + d, Trace(A) + 1),
    "determinant lemma": (
        Determinant(A + e * f.T),
        Determinant(A) * (1 + dot(f, A.I * e)),
        Determinant(A) * (1 + dot(f, e)),
    ),
    "Sylvester": (Determinant(Id + X.T * X / a), Determinant(In + X * X.T / a), Determinant(KERNEL)),
    "determinants": (
        Determinant(a * A.T * B.I),
        a**d * Determinant(A) / Determinant(B),
        a * Determinant(A * B.I),
    ),
    "least squares": (Derivative((X * e - y).T * (X * e - y), e), 2 * X.T * (X * e - y), X.T * (X * e - y)),
    "quadratic form": (Derivative((e.T * A * e)[0, 0], e), (A + A.T) * e, 2 * A * e),
    "Hessian": (Derivative(dot(X * e - y) + a * dot(e), e, 2), 2 * RIDGE, RIDGE),
    "norm": (Derivative(sqrt(dot(e)), e), e / sqrt(dot(e)), e / dot(e)),
    "logistic": (Derivative(log(1 + sp.exp(dot(e, f))), e), f / (1 + sp.exp(-dot(e, f))), f),
    "trace": (Derivative(dot(X * U) + 1, U), 2 * X.T * X * U, X.T * X * U),
    "trace of an inverse": (Derivative(Trace(A.I * B), A), -(A.I * B * A.I).T, -A.I * B * A.I),
    "log det": (Derivative(log(Determinant(A)), A), A.I.T, A.I),
    "path": (Derivative((A + t * B).I, t), -(A + t * B).I * B * (A + t * B).I, -B * (A + t * B) ** -2),
}

# The smaller side, the larger, and a false version of the larger.
INEQUALITIES = {
    "Young": (dot(A, B), (dot(A) + dot(B)) / 2, (dot(A) + dot(B)) / 3),
    "weighted Young": (2 * dot(e, f), a * dot(e) + dot(f) / a, a * dot(e) + dot(f)),
    "Cauchy-Schwarz": (dot(A, B) ** 2, dot(A) * dot(B), dot(A) * dot(B) / 2),
    "triangle": (sqrt(dot(e + f)), sqrt(dot(e)) + sqrt(dot(f)), sqrt(dot(e) + dot(f))),
    "three squares": (dot(e + f + g), 3 * (dot(e) + dot(f) + dot(g)), 2 * (dot(e) + dot(f) + dot(g))),
    "four squares": (dot(e + f + g + h), 4 * sum(map(dot, (e, f, g, h))), 3 * sum(map(dot, (e, f, g, h)))),
    "a square": (0, dot(X * e - y + a * X * f), dot(X * e, y)),
    "trace squared": (Trace(A) ** 2, d * dot(A), dot(A)),
    "trace of a square": (Trace(A * A), dot(A), Trace(A) ** 2),
    "submultiplicative": (dot(X * e), dot(X) * dot(e), dot(X) * dot(e) / 2),
    "bilinear form": (dot(e, A * f) ** 2, dot(e) * dot(A) * dot(f), dot(e) * dot(f)),
    "effective dimension": (Trace(RIDGE.I * X.T * X), d, d - 1),
    "ridge": (dot(e, RIDGE.I * e), dot(e) / a, dot(e) / (2 * a)),
    "leverage": (dot(e, (RIDGE + e * e.T).I * e), 1, sp.S.Half),
    "potential": (Determinant(RIDGE), Determinant(RIDGE + e * e.T), Determinant(RIDGE - e * e.T)),
}


def at_most(smaller, larger, facts=()):
    return matrices.holds(sp.Le(smaller, larger, evaluate=False), facts)


@pytest.mark.parametrize("name", IDENTITIES)
def test_identities(name):
    lhs, rhs, false = IDENTITIES[name]
    assert matrices.equal(sp.S(lhs), sp.S(rhs))
    assert not matrices.equal(sp.S(lhs), sp.S(false))


@pytest.mark.parametrize("name", INEQUALITIES)
def test_inequalities(name):
    smaller, larger, false = INEQUALITIES[name]
    assert at_most(smaller, larger)
    assert not at_most(smaller, false)


def test_hypotheses_may_bound_norms():
    assert at_most(dot(e, f), a, [dot(e) <= 1, dot(f) <= a**2])
    assert not at_most(dot(e, f), a, [dot(e) <= 1])


def test_sizes_and_kinks_are_respected():
    assert not matrices.equal(X * (X.T * X).I * X.T, In)
    assert not matrices.equal(Derivative(sp.Abs(dot(e, f)), e), sp.sign(dot(e, f)) * f)
    assert not matrices.equal(Id, In)


LETTERS = [A, B, e, f, X, y]


def random_matrix(rng, rows, columns, depth):
    """A random expression of a shape. Only matrices that are almost surely invertible are inverted."""
    choice = rng.integers(5) if depth else None
    if choice is None:
        fitting = [m for letter in LETTERS for m in (letter, letter.T) if m.shape == (rows, columns)]
        return fitting[rng.integers(len(fitting))] if fitting else sp.Identity(rows)
    first = random_matrix(rng, rows, columns, depth - 1)
    inner = (1, d, n)[rng.integers(3)]
    left, right = (random_matrix(rng, *shape, depth - 1) for shape in ((rows, inner), (inner, columns)))
    shifted = sp.MatAdd(left * left.T, a * sp.Identity(rows))
    scalar = (Trace, Determinant)[rng.integers(2)](shifted)
    return [first - 2 * left * right, left * right, sp.Inverse(shifted) * first, scalar * first, first.T.T][
        choice
    ]


def direct(expression, values):
    """The plain evaluation of an expression, as a matrix."""
    parts = [direct(part, values) for part in expression.args if expression not in values]
    if expression in values or expression.is_Number:
        return np.atleast_2d(values.get(expression, expression)).astype(float)
    rules = {
        sp.Identity: lambda size: np.eye(int(size.item())),
        sp.ZeroMatrix: lambda *shape: np.zeros([int(size.item()) for size in shape]),
        sp.Transpose: np.transpose,
        Trace: np.trace,
        Determinant: np.linalg.det,
        sp.Add: lambda *terms: sum(terms),
        sp.Mul: lambda *factors: reduce(lambda u, v: u * v if 1 in (u.size, v.size) else u @ v, factors),
        sp.MatPow | sp.Pow: lambda base, power: np.linalg.matrix_power(base, int(power.item())),
    }
    return np.atleast_2d(next(rule for kind, rule in rules.items() if isinstance(expression, kind))(*parts))


def from_words(matrix, shape, values):
    """The value of a normal form."""

    def letter(item):
        name, other, rows, _ = item.args
        if original := words.inverted(item):
            return np.linalg.inv(from_words(original, (rows, rows), values))
        return values[name] if name in values else values[other].T

    def number(scalar):
        if isinstance(scalar, words.Traced):
            return np.trace(reduce(np.matmul, map(letter, scalar.args[0])))
        if isinstance(scalar, Opaque):
            return np.linalg.det(from_words(words.thawed(scalar.args[0]), scalar.args[1:] * 2, values))
        return float(values.get(scalar, scalar) if scalar.is_Atom else scalar.func(*map(number, scalar.args)))

    rows, columns = (values.get(size, 1) for size in shape)
    terms = (
        number(sp.S(c)) * reduce(np.matmul, map(letter, word), np.eye(rows)) for word, c in matrix.items()
    )
    return sum(terms, np.zeros((rows, columns)))


@pytest.mark.parametrize("seed", range(25))
def test_normal_forms_and_gradients_have_the_plain_value(seed):
    rng = np.random.default_rng(seed)
    matrix = random_matrix(rng, d, d, 2)
    scalar = Trace(matrix * random_matrix(rng, d, d, 1))
    # A determinant is differentiated only where its matrix is known to be invertible.
    inverses = [sp.Inverse(determinant.arg) for determinant in scalar.atoms(Determinant)]
    variable = min(scalar.atoms(sp.MatrixSymbol), key=lambda letter: str(letter)[::-1].lower(), default=A)
    for reader in matrices._readers(matrix, scalar, *inverses):
        form = reader.read(matrix)
        gradient = reader.derivative(reader.read(scalar), variable)
        for sizes in ({d: 1, n: 1}, {d: 2, n: 3}, {d: 3, n: 1}):
            values = {m: rng.normal(size=[sizes.get(size, 1) for size in m.shape]) for m in LETTERS}
            values |= sizes | {a: 1.7}
            assert from_words(*form, values) == pytest.approx(direct(matrix, values), rel=1e-7, abs=1e-9)
            step = 1e-6 * rng.normal(size=values[variable].shape)
            up, down = (
                direct(scalar, values | {variable: values[variable] + s}).item() for s in (step, -step)
            )
            slope = (from_words(*gradient, values) * step).sum()
            assert slope == pytest.approx((up - down) / 2, rel=1e-4, abs=1e-11)
