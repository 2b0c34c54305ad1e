"""Random scripts, with the example switched off: whatever the logic accepts must be true when evaluated."""

import random

import numpy as np
import pytest

from proofbook import proofs as P
from proofbook.checks import Undecided
from proofbook.proofs import logic
from proofbook.proofs.example import Example

x, y = P.reals("x y")
m, d = P.integer("m"), P.natural("d")
i, j = P.index("i", 1, m), P.index("j", 1, m)
a = P.real("a", i)
E = P.Mean()
X = E.function("X", moments=np.inf)
A, B, v = P.matrix("A", d, d), P.matrix("B", d, d), P.matrix("v", d, 1)
NUMBERS = [
    x,
    y,
    x - y,
    a,
    a[j],
    X,
    X * a,
    P.trace(A * B),
    P.norm(v),
    P.Sum(a, i),
    E(X),
    P.Max(x, X),
    P.Ind(a > x),
]
MATRICES = [A, B, A.T, A + B, x * A, a * B, X * A, v * v.T, P.eye(d)]

# Laws and near-laws, in three numbers and two matrices. Many hold only under some hypotheses.
LINES = [
    lambda p, q, r, M, N: (P.Eq(P.Sum(p * q, i), p * P.Sum(q, i)),),
    lambda p, q, r, M, N: (P.Eq(E(p * q + r), p * E(q) + E(r)),),
    lambda p, q, r, M, N: (P.Eq(E(P.Sum(p, i) * q), P.Sum(E(p * q), i)),),
    lambda p, q, r, M, N: (P.Eq(P.Sum(p * q, i, j), P.Sum(q * p, j, i)),),
    lambda p, q, r, M, N: (P.Eq(P.Sum(p, i) * P.Sum(q, j), P.Sum(p * q, i, j)),),
    lambda p, q, r, M, N: (P.Eq(p * q / q, p),),
    lambda p, q, r, M, N: (P.Eq(P.sqrt(p) * P.sqrt(p), abs(p)),),
    lambda p, q, r, M, N: (P.log(1 + p) <= p,),
    lambda p, q, r, M, N: (P.Implies(p <= q, E(p) <= E(q)), P.monotone(E, p <= q)),
    lambda p, q, r, M, N: (P.Implies(p >= 0, P.Sum(p * q**2, i) >= 0), P.monotone(i, p * q**2 >= 0)),
    lambda p, q, r, M, N: (P.Sum(p, i) >= p, P.one_term(P.Sum(p, i), i)),
    lambda p, q, r, M, N: (P.Implies(P.Eq(p, q), P.Eq(E(p * r), E(q * r))), P.rewrite(P.Eq(p, q))),
    lambda p, q, r, M, N: (
        P.Eq(P.Sum(P.Ind(P.Eq(i, j)) * p, i), p),
        P.single_term(P.Sum(P.Ind(P.Eq(i, j)) * p, i), j),
    ),
    lambda p, q, r, M, N: (P.Inf(p, i) <= p, P.witness(P.Inf(p, i), i)),
    lambda p, q, r, M, N: (P.Eq(P.trace(M * N * A), P.trace(N * M * A)),),
    lambda p, q, r, M, N: (P.Eq(P.dot(v, M * N * v), P.dot(v, N.T * M * v)),),
    lambda p, q, r, M, N: (P.Eq(P.inv(M) * N * M, N),),
    lambda p, q, r, M, N: (P.Eq(P.trace(N * P.Sum(M, i)), P.Sum(P.trace(N * M), i)),),
    lambda p, q, r, M, N: (P.Eq(P.dot(v, E(p * M) * v), E(p * P.dot(v, M.T * v))),),
]
HYPOTHESES = [x > 0, y >= 0, a >= 0, a > x, X > 0, P.Eq(x, y), m >= 1, P.lowest(A) > 0]


def models(rng):
    for size, count in rng.integers([1, 0], [3, 4], (40, 2)):
        whole = [rng.integers(-1, 3, shape) for shape in ((), (), count, 2, (size, size), (size, size), size)]
        yield dict(zip((x, y, a, X, A, B, v), whole, strict=True)) | {m: count, d: size, E: [0.25, 0.75]}


@pytest.mark.parametrize("seed", range(3))
def test_nothing_false_is_accepted(seed, logic_alone, monkeypatch):
    monkeypatch.setattr("proofbook.proofs.proof.worker.call", lambda _, function, *args: function(*args))
    monkeypatch.setattr(logic, "_EFFORT", logic.solver.QUICK)
    source = random.Random(seed)
    verdicts = []
    for make in LINES * 2:
        claim, *reasons = make(*source.choices(NUMBERS, k=3), *source.choices(MATRICES, k=2))
        given = [m >= 0, *source.sample(HYPOTHESES, 2)]
        try:
            result = P.Proof("c", given=given, show=claim, example={}, wrong=claim).qed(*reasons)
        except Undecided:
            verdicts.append(False)
            continue
        verdicts.append(True)
        for values in models(np.random.default_rng(seed)):
            example = Example(result.symbols, values)
            if not any(example.failure(hypothesis, lenient=False) for hypothesis in given):
                assert not example.failure(claim), (given, claim, values)
    assert 8 <= sum(verdicts) <= len(verdicts) - 8
