"""The decoder against chapter B's definitions: SymPy's derivatives, and the teacher inside the class."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

from proofbook.facts import Decoder, random_teacher

DIMENSION, LENGTH, HEADS, UNITS = 2, 3, 2, 2
SHAPES = {
    **dict.fromkeys("qkv", (HEADS, DIMENSION + LENGTH)),
    "w": (HEADS,),
    "c": (1,),
    "alpha": (UNITS,),
    "b": (UNITS, HEADS),
    "tau": (UNITS,),
}


def symbolic_output(content, q, k, v, w, c, alpha, b, tau):
    z = np.hstack([content, np.eye(LENGTH, dtype=int)])
    heads = [
        sum(sp.tanh((q[h] @ z[-1]) * (k[h] @ token)) * (v[h] @ token) for token in z[:-1])
        for h in range(HEADS)
    ]
    units = [sp.Max(b[j] @ heads - tau[j], 0, evaluate=False) for j in range(UNITS)]
    return c[0] + w @ heads + alpha @ units


def test_output_and_every_derivative_equal_sympys():
    symbols = {name: sp.symarray(name, shape, real=True) for name, shape in SHAPES.items()}
    content = sp.symarray("x", (LENGTH, DIMENSION), real=True)
    weights = list(np.concatenate([*symbols.values()], axis=None))
    output = symbolic_output(content, **symbols)
    derivatives = [output.diff(weight) for weight in weights]
    from_sympy = sp.lambdify([weights, list(content.ravel())], [output, *derivatives], "math", cse=True)

    rng = np.random.default_rng(0)
    blank = Decoder(**{name: np.zeros(shape) for name, shape in SHAPES.items()} | {"c": 0}, length=LENGTH)
    batch = rng.standard_normal((20, LENGTH, DIMENSION))
    for parameters in rng.normal(0, 0.7, (5, len(weights))):
        decoder = blank.with_parameters(parameters)
        found = np.column_stack([decoder(batch), decoder.tangent_features(batch)])
        expected = np.array([from_sympy(parameters, x.ravel()) for x in batch])
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12)


def test_a_padded_teacher_computes_the_rule_within_its_budget():
    rng = np.random.default_rng(0)
    teacher = replace(random_teacher(DIMENSION, LENGTH, rank=2, rng=rng), w=[1, -1])
    q, k, v = (np.pad(rows, [(0, 3), (0, 0)]) for rows in (teacher.q, teacher.k, teacher.v))
    student = Decoder(q, k, v, np.pad(teacher.w, (0, 3)), 0, np.zeros(4), np.zeros((4, 5)), np.zeros(4))

    batch = rng.standard_normal((200, LENGTH, DIMENSION))
    z = np.concatenate([batch, np.broadcast_to(np.eye(LENGTH), (200, LENGTH, LENGTH))], axis=2)
    terms = np.tanh(z[:, -1:] @ teacher.q.T * (z @ teacher.k.T)) * (z @ teacher.v.T)
    assert student(batch) == pytest.approx(terms[:, :-1].sum(axis=1) @ teacher.w, rel=1e-9, abs=1e-12)
    assert student.budget() == pytest.approx(np.sqrt(2))
