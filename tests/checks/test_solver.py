import pytest
import sympy as sp
from sympy import Eq, Max, Ne, exp, log, sqrt

from proofbook.checks._engine import words
from proofbook.checks._engine.linearity import monomials
from proofbook.checks._engine.solver import implies

x, y, z = sp.symbols("x y z", real=True)
a, b = sp.symbols("a b", positive=True)
n, k = sp.symbols("n k", integer=True)
f = sp.Function("f", real=True)

# The facts, and a goal that follows from them but not without the last one.
CASES = {
    "quotient": ([Ne(x, 0)], Eq(sp.Mul(x, 1 / x, evaluate=False), 1, evaluate=False)),
    "root": ([x >= 0], sqrt(x) >= 0),
    "roots": ([x >= 0, y >= 0], sqrt(x + y) <= sqrt(x) + sqrt(y)),
    "maximum": ([x + y >= 5], Max(x - 2, y - 3) >= 0),
    "integers": ([n > k], n >= k + 1),
    "tangent": ([x > 0], log(x) <= x - 1),
    "strict tangent": ([Ne(x, 0)], exp(x) > 1 + x),
    "logarithm of a product": ([x > 0, y > 0], Eq(log(x * y), log(x) + log(y))),
    "product rule": ([x <= exp(a / 256)], x * exp(-a * 75 / 224) <= exp(-a * 25 / 128)),
    "sample size": ([z >= log(2 / b) / (2 * a**2)], 2 * exp(-2 * z * a**2) <= b),
    "congruence": ([Eq(x, y)], Eq(f(x), f(y))),
    "next power": ([n >= 0, x**n <= 1, x <= 1, x >= 0], x ** (n + 1) <= 1),
    "constant": ([x <= sp.Rational(314159, 10**5)], x < sp.pi),
}


@pytest.mark.parametrize("name", CASES)
def test_a_goal_follows_only_with_its_facts(name):
    facts, goal = CASES[name]
    assert implies(facts, goal).proved
    assert not implies(facts[:-1], goal).proved


def test_a_model_breaks_an_algebraic_goal():
    model = implies([x >= 0], x**2 >= x).model
    assert 0 < model[x] < 1


def test_monomials_add_up_to_the_expression():
    e = (a * x + exp(b * x + y)) ** 2 * (1 + sqrt(x))
    parts = monomials(e, x)
    assert not any(coefficient.has(x) for coefficient in parts.values())
    assert sp.expand(sum(part * coefficient for part, coefficient in parts.items()) - e) == 0


def test_words_cancel_inverses_and_cycle_traces():
    wide = words.letter(sp.Symbol("X"), k, n)
    gram = words.product(wide, words.transposed(wide))
    projection = words.product(words.product(words.transposed(wide), words.inverse(gram, k)), wide)
    assert words.product(projection, projection) == projection
    assert words.trace(projection, n) == k
    assert words.trace(gram, k) == words.trace(words.product(words.transposed(wide), wide), n)
    assert words.trace(words.product(gram, gram), k) != words.trace(gram, k) ** 2


def test_an_application_may_be_met_after_one_that_holds_it():
    assert implies([Eq(f(x), x)], Eq(f(f(x)), x)).proved
