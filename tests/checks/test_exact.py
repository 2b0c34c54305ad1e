"""An exact check is not misled by floats, overflow, or the way in which an expression is written."""

import math
from fractions import Fraction
from functools import partial, reduce

import numpy as np
import pytest
import sympy as sp

from proofbook.checks import Refuted, Undecided, Wrong, exact

ROOT = sp.sqrt(2)
SQUARE, EXPANDED = (1 + ROOT) ** 2, 3 + 2 * ROOT
THIRD = 1 / 3
FIBONACCI = np.array([[1, 1], [1, 0]])
x = sp.Symbol("x")
A, B = sp.MatrixSymbol("A", 2, 2), sp.MatrixSymbol("B", 2, 2)


def check(cases, holds):
    return exact("c", "s", cases, holds, wrong=Wrong("never", lambda *case: False))


def halved(times, start=1):
    for _ in range(times):
        start /= 2
    return start


def doubled_in_place(times):
    array = np.ones(2, dtype=int)
    for _ in range(times):
        array *= 2
    return array[0]


# Plain Python gets each of these wrong, on every case.
FALSE = {
    "division": (range(54, 80), lambda i: 1 + 1 / 2**i == 1),
    "underflow": ([1100], lambda i: 1 / 2**i == 0),
    "negative power": ([60], lambda i: 1 + 2**-i == 1),
    "pow": ([60], lambda i: 1 + pow(2, -i) == 1),
    "literal": ([1], lambda i: i + 1e-20 == i),
    "helper": ([60], lambda i: 1 + halved(i) == 1),
    "partial": ([60], partial(lambda one, i: one + 1 / 2**i == one, 1)),
    "comprehension": ([60], lambda i: sum(1 / 2**k for k in range(i)) == 2),
    "chain": ([60], lambda i: 0 < 1 + 1 / 2**i <= 1),
    "int64": (np.arange(63, 100), lambda i: 2**i <= i**2),
    "int64 made inside": ([64], lambda i: np.int64(2) ** i == 0),
    "array": ([np.array([2**32, 2**33])], lambda a: (a * a == 0).all()),
    "array division": ([np.array([2**60])], lambda a: (1 + 1 / a == 1).all()),
    "product": ([70], lambda i: np.prod(np.arange(1, i)) == 0),
    "product of a list": ([70], lambda i: np.prod([2] * i) == 0),
    "method": ([70], lambda i: np.arange(1, i).prod() == 0),
    "matrix power": ([92], lambda i: np.linalg.matrix_power(FIBONACCI, i)[0, 0] < 0),
    "reduce": ([92], lambda i: reduce(np.matmul, [FIBONACCI] * i)[0, 0] < 0),
    "structure": ([ROOT], lambda r: (1 + r) ** 2 != 3 + 2 * r),
    "nested radical": ([2], lambda i: sp.sqrt(3 + 2 * sp.sqrt(i)) != 1 + sp.sqrt(i)),
    "polynomial": ([2, 3], lambda i: (x + i) * (x - i) != x**2 - i**2),
    "logarithm": ([6], lambda i: sp.log(i) != sp.log(2) + sp.log(3)),
    "tuple": ([1], lambda i: (i, SQUARE) != (i, EXPANDED)),
    "dict": ([1], lambda i: {i: SQUARE} != {i: EXPANDED}),
    "matrix": ([1], lambda i: sp.Matrix([i, SQUARE]) != sp.Matrix([i, EXPANDED])),
    "array of roots": ([1], lambda i: (np.array([i, SQUARE]) != np.array([i, EXPANDED])).any()),
    "membership": ([1], lambda i: SQUARE not in [i, EXPANDED]),
    "size of a set": ([2], lambda i: len({SQUARE, EXPANDED}) == i),
    "matrix symbols": ([1], lambda i: A * (A + i * B) != A * A + A * B),
}


@pytest.mark.parametrize("name", FALSE)
def test_what_plain_python_gets_wrong_is_decided_rightly(name):
    cases, holds = FALSE[name]
    assert all(holds(case) for case in cases)
    with pytest.raises(Refuted):
        check(cases, holds)
    assert "watched" not in check(cases, lambda case: not holds(case)).detail


@pytest.mark.parametrize(
    "holds",
    [
        lambda i: math.sqrt(i * i + 1) == i,
        lambda i: (i * i + 1) ** 0.5 == i,
        lambda i: float(i * i) == float(i * i + 1),
        lambda i: math.tanh(i) == 1,
        lambda i: max(map(math.tanh, [i])) == 1,
        lambda i: math.isclose(i, i + 1),
        lambda i: 3 * THIRD == 1,
        lambda i: np.mean([i * i, i * i + 1]) == i * i,
        lambda i: sp.N(i * i + 1) == sp.N(i * i),
    ],
)
def test_a_float_that_may_be_rounded_is_refused(holds):
    with pytest.raises(ValueError, match="float"):
        check([10**9], holds)


@pytest.mark.parametrize(
    "holds",
    [
        lambda i: 0.1 * i + 0.2 * i == 0.3 * i,
        lambda i: min([], default=math.inf) + 1 > i,
        lambda i: (i * np.eye(2) + 1).min() == 1,
        lambda i: np.arange(9)[np.arange(2) + i][0] == i,
        lambda i: ~(np.int64(i) + 1 < i),
        lambda i: SQUARE * i <= EXPANDED * i,
        lambda i: B * A * i != A * B and sp.sqrt(i) != sp.sqrt(i + 1),
    ],
)
def test_what_is_exact_passes(holds):
    assert check([1, 2, 3], holds).detail == "3 cases"


@pytest.mark.parametrize(
    "holds", [lambda i: doubled_in_place(i) == 0, lambda i: math.prod(np.full(i, 2)) == 0]
)
def test_overflow_that_cannot_be_avoided_is_undecided(holds):
    with pytest.raises(Undecided, match="overflows"):
        check([64], holds)


def test_a_function_without_source_is_screened_and_the_line_says_so():
    assert "not watched" in check([1], eval("lambda i: i > 0")).detail
    with pytest.raises(Refuted):
        check(np.arange(63, 70), eval("lambda i: 2**i <= i**2"))
    for cases, source in [([60], "lambda i: 1 + 1 / 2**i == 1"), ([SQUARE], "lambda r: r != EXPANDED")]:
        with pytest.raises(Undecided, match="define it in a file"):
            check(cases, eval(source))


def test_random_formulas_agree_with_fractions():
    def formula(a, b, c, d):
        return (a**d - b) / c + a * b * c**-d

    rng = np.random.default_rng(0)
    cases = [(*rng.integers(1, 2**40, 3), rng.integers(1, 5)) for _ in range(50)]
    cases = [(*case, formula(*(Fraction(int(entry)) for entry in case))) for case in cases]
    assert check(cases, lambda *case: formula(*case[:4]) == case[4]).detail == "50 cases"
