"""Finite sums and products: what the rules prove, and that they prove nothing false."""

import numpy as np
import pytest
import sympy as sp
from sympy import Product, Rational, Sum, exp, factorial, log, sqrt

from proofbook.checks._engine import sums

n, m = sp.symbols("n m", integer=True, positive=True)
N = sp.Symbol("N", integer=True, nonnegative=True)
i, j = sp.symbols("i j", integer=True)
k = sp.Symbol("k", integer=True, positive=True)
t = sp.Symbol("t", real=True)
a, q = sp.symbols("a q", positive=True)
x, y = sp.IndexedBase("x", real=True), sp.IndexedBase("y", real=True)
p = sp.IndexedBase("p", positive=True)
HALF = Rational(1, 2)


def total(term, index=i):
    return Sum(term, (index, 1, n))


MEAN = total(x[i]) / n

# The relation, its two sides, a false version of the second, and any hypotheses.
CLAIMS = {
    "squares": (sp.Eq, total(i**2), n * (n + 1) * (2 * n + 1) / 6, n**3 / 3),
    "geometric": (sp.Eq, Sum(t**i, (i, 0, N - 1)), (1 - t**N) / (1 - t), (1 - t ** (N + 1)) / (1 - t)),
    "telescoping": (sp.Eq, total(x[i + 1] - x[i]), x[n + 1] - x[1], x[n] - x[1]),
    "partial fractions": (sp.Eq, total(1 / (i * (i + 1))), n / (n + 1), 1),
    "telescoping product": (sp.Eq, Product(1 + 1 / k, (k, 1, n)), n + 1, n),
    "factorials": (sp.Eq, total(k * factorial(k), k), factorial(n + 1) - 1, factorial(n + 1)),
    "variance": (
        sp.Eq,
        total((x[i] - MEAN) ** 2),
        total(x[i] ** 2) - n * MEAN**2,
        total(x[i] ** 2) - MEAN**2,
    ),
    "pairs": (
        sp.Eq,
        total(total((x[i] - x[j]) ** 2, j)),
        2 * n * total((x[i] - MEAN) ** 2),
        total(x[i] ** 2),
    ),
    "shift": (sp.Eq, Sum(x[i + 1], (i, 0, n - 1)), total(x[i]), Sum(x[i], (i, 0, n))),
    "by parts": (
        sp.Eq,
        total(x[i] * (y[i + 1] - y[i])),
        x[n + 1] * y[n + 1] - x[1] * y[1] - total(y[i + 1] * (x[i + 1] - x[i])),
        x[n + 1] * y[n + 1] - x[1] * y[1] - total(y[i] * (x[i + 1] - x[i])),
    ),
    "exchange": (
        sp.Eq,
        Sum(x[i, j], (i, 1, n), (j, 1, m)),
        Sum(x[i, j], (j, 1, m), (i, 1, n)),
        total(x[i, i]),
    ),
    "triangle of terms": (sp.Eq, total(Sum(x[j], (j, 1, i))), total((n + 1 - i) * x[i]), total(i * x[i])),
    "from m": (sp.Eq, Sum(x[i + 1] - x[i], (i, m, n)), x[n + 1] - x[m], x[n] - x[m], m <= n),
    "exponentials": (sp.Eq, Product(exp(x[i]), (i, 1, n)), exp(total(x[i])), exp(MEAN)),
    "logarithms": (sp.Eq, log(Product(p[i], (i, 1, n))), total(log(p[i])), log(total(p[i]))),
    "harmonic": (sp.Le, total(1 / k, k), 1 + log(n), HALF + log(n)),
    "harmonic from below": (sp.Le, log(n + 1), total(1 / k, k), total(1 / (k + 1), k)),
    "roots": (sp.Le, total(1 / sqrt(k), k), 2 * sqrt(n), Rational(19, 10) * sqrt(n)),
    "inverse squares": (sp.Le, total(1 / k**2, k), 2 - 1 / n, Rational(3, 2)),
    "geometric bound": (sp.Le, Sum(q**i, (i, 0, n)), 1 / (1 - q), 1 / (1 - q**2), q <= 1),
    "telescoping bound": (sp.Le, total(p[i] - p[i + 1]), p[1], p[n]),
    "Young": (sp.Le, 2 * total(x[i] * y[i]), a * total(x[i] ** 2) + total(y[i] ** 2) / a, total(x[i] ** 2)),
    "Cauchy-Schwarz": (sp.Le, total(x[i] * y[i]) ** 2, total(x[i] ** 2) * total(y[i] ** 2), total(x[i] ** 2)),
    "means": (sp.Le, MEAN**2, total(x[i] ** 2) / n, total(x[i] ** 2) / n**2),
    "norms": (sp.Le, total(abs(x[i])), sqrt(n * total(x[i] ** 2)), sqrt(total(x[i] ** 2))),
    "weighted": (
        sp.Le,
        total(p[i] * x[i]) ** 2,
        total(p[i]) * total(p[i] * x[i] ** 2),
        total(p[i] * x[i] ** 2),
    ),
    "least squares": (sp.Le, total((x[i] - MEAN) ** 2), total((x[i] - t) ** 2), total((x[i] - t) ** 2) / 2),
    "triangle": (sp.Le, abs(total(x[i])), total(abs(x[i])), abs(x[n])),
    "subadditive": (sp.Le, sqrt(total(p[i])), total(sqrt(p[i])), total(p[i])),
    "bounded terms": (sp.Le, total(1 / (1 + x[i] ** 2)), n, n - 1),
    "Gibbs": (sp.Le, total(log(p[i])), total(p[i]) - n, total(p[i]) - 2 * n),
    "product": (sp.Le, Product(1 + p[i], (i, 1, n)), exp(total(p[i])), 1 + total(p[i])),
    "Weierstrass": (sp.Le, 1 + total(p[i]), Product(1 + p[i], (i, 1, n)), Product(p[i], (i, 1, n))),
    "AdaGrad": (sp.Le, total(p[i] / sqrt(Sum(p[j], (j, 1, i)))), 2 * sqrt(total(p[i])), sqrt(total(p[i]))),
    "strict": (sp.Lt, Sum(HALF**i, (i, 1, N)), 1, 1 - HALF**N),
}


def holds(relation, lhs, rhs, *facts):
    return sums.holds(relation(lhs, rhs, evaluate=False), facts)


@pytest.mark.parametrize("name", CLAIMS)
def test_claims(name):
    relation, lhs, rhs, false, *facts = CLAIMS[name]
    assert holds(relation, lhs, rhs, *facts)
    assert not holds(relation, lhs, false, *facts)


z = sp.IndexedBase("z")
FALSE = {
    "backward sum": (sp.Eq, Sum(1, (i, 2, n - 1)), n - 2),
    "backward product": (sp.Eq, Product(i, (i, 3, n)), factorial(n) / 2),
    "backward from m": (sp.Eq, Sum(x[i + 1] - x[i], (i, m, n)), x[n + 1] - x[m]),
    "backward inner sum": (sp.Eq, total(Sum(1, (j, 3, i))), n * (n + 1) / 2 - 2 * n),
    "empty and strict": (sp.Lt, 0, Sum(p[i], (i, 1, N))),
    "empty and shared": (sp.Le, 1, Sum(1 / N + p[i], (i, 1, N))),
    "late pole": (sp.Eq, total(1 / (i - 20) - 1 / (i - 21)), 1 / (n - 20) + Rational(1, 20)),
    "late failure": (sp.Le, total(1 / k, k), 50),
    "not real": (sp.Le, total(log(30 - i)), total(log(30 - i) + 1)),
    "index below its assumption": (sp.Le, 0, Sum(k, (k, -3, n))),
    "complex terms": (sp.Eq, total(abs(z[i]) ** 2), total(z[i] ** 2)),
    "a hypothesis on the last term": (sp.Le, total(x[i]), n, x[n] <= 1),
    "a hypothesis on one index": (sp.Le, total(x[i]), n, x[i] <= 1),
    "a hypothesis on the length": (sp.Le, total(x[i] ** 2), 0, sp.Ne(n, 1)),
}


@pytest.mark.parametrize("name", FALSE)
def test_what_is_false_for_some_length_is_not_proved(name):
    assert not holds(*FALSE[name])


def test_what_is_proved_of_random_sums_is_true_for_each_length():
    rng = np.random.default_rng(0)
    proved = 0
    for _ in range(30):
        c, low, offset = map(int, rng.integers(-2, 4, 3))
        primitive = [i**2 + c * i, 1 / (i + c), 2**i, x[i + c], i * x[i]][rng.integers(5)]
        term = sp.expand(primitive.subs(i, i + 1) - primitive)
        relation = (sp.Eq, sp.Le, sp.Lt)[rng.integers(3)]
        error = [0, 0, 1, n - 2, n - 1][rng.integers(5)]
        claimed = primitive.subs(i, n + offset + 1) - primitive.subs(i, low) + error
        if holds(relation, Sum(term, (i, low, n + offset)), claimed):
            proved += 1
            for length in range(1, 8):
                assert length + offset >= low - 1
                value = sum(term.subs(i, place) for place in range(low, length + offset + 1))
                assert relation(0, sp.expand(claimed.subs(n, length) - value)) == sp.true
    assert proved >= 8
