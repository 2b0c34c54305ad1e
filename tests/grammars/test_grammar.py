"""Composition, the hardness labels, and what a grammar accepts."""

import pickle
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from proofbook.grammars import Grammar

SHEARS = [[[1, 1], [0, 1]], [[1, 0], [1, 1]]]


@st.composite
def grammars(draw):
    programs = st.lists(st.integers(1, 3), min_size=1, max_size=4).map(tuple)
    language = draw(st.lists(programs, min_size=2, max_size=6, unique=True))
    d, rng = draw(st.integers(1, 3)), np.random.default_rng(draw(st.integers(0, 2**32)))
    return Grammar(language, rng.dirichlet(np.ones(len(language))), rng.normal(size=(3, d, d)))


def scalars(language, values):
    return Grammar(language, np.full(len(language), 1 / len(language)), np.reshape(values, (-1, 1, 1)))


def compose(program, modules):
    return reduce(lambda product, a: modules[..., a - 1, :, :] @ product, program, np.eye(modules.shape[-1]))


def test_the_first_symbol_acts_first():
    assert_array_equal(Grammar([(1, 2)], [1], SHEARS).operators, [[[1, 1], [1, 2]]])


@given(grammars())
def test_labels_agree_with_their_definitions(grammar):
    modules, pairs = grammar.modules, list(zip(grammar.language, grammar.weights, strict=True))

    def substitution(a, b):
        return sum(
            w / len(z) * np.sum((compose((*u, a, *v), modules) - compose((*u, b, *v), modules)) ** 2)
            for z, w in pairs
            for u, v in ((z[:i], z[i + 1 :]) for i in range(len(z)))
        )

    steps = 1e-30j * np.eye(modules.size).reshape(-1, *modules.shape)  # complex-step derivatives
    jacobian = np.hstack(
        [np.sqrt(w) * compose(z, modules + steps).imag.reshape(modules.size, -1) / 1e-30 for z, w in pairs]
    )
    spectrum = np.linalg.eigvalsh(jacobian @ jacobian.T)
    gaps = [compose(y, modules) - compose(z, modules) for y, _ in pairs for z, _ in pairs if y < z]
    labels = grammar.hardness()
    assert_allclose(labels.delta_ctx, min(substitution(1, 2), substitution(1, 3), substitution(2, 3)))
    assert_allclose(labels.lambda_lin, spectrum[0], rtol=0, atol=1e-13 * spectrum[-1])
    assert_allclose(labels.gamma_comp, min(map(np.linalg.norm, gaps)), atol=1e-13)
    assert_allclose(sum(grammar.context_law().values()), 1)


@given(grammars())
def test_labels_do_not_depend_on_the_orthonormal_basis(grammar):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=grammar.modules[0].shape))[0]
    turned = Grammar(grammar.language, grammar.weights, basis @ grammar.modules @ basis.T)
    assert_allclose(*np.array([turned.hardness(), grammar.hardness()], dtype=float), rtol=1e-8)


@pytest.mark.parametrize(
    ("language", "values", "kappa"),
    [
        ([(1,), (1, 2)], [0.5, 0.5], 1),  # although delta_ctx is 0
        ([(1,), (1, 2)], [1e-9, 2], 1),  # small is not zero
        ([(1,), (2,)], [1, 1], None),
        ([(1, 1, 1), (2,)], [0, 0.5], None),
        ([(1, 2, 3), (3, 2, 1), (1,), (2,)], [0.1, 0.2, 0.3], None),  # the two products differ by rounding
    ],
)
def test_kappa_is_never_a_guess(language, values, kappa):
    assert scalars(language, values).hardness().kappa == kappa


def test_anchors_appear_in_no_other_program():
    assert scalars([(1,), (2,), (3,), (3, 4), (5, 5)], range(1, 6)).hardness().s_anc == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": [1.5, -0.5]}, r"program \(1, 2\) has negative weight -0.5"),
        ({"weights": [0.5, 0.6]}, "sum to 1, but sum to 1.1"),
        ({"weights": [1]}, r"shape \(1,\), but the language has 2 programs"),
        ({"weights": [0.5, np.nan]}, r"weights\[1\] is NaN"),
        ({"language": [(1,), (0, 2)]}, r"program \(0, 2\) has symbol 0"),
        ({"language": [(1,), (1, 3)]}, r"program \(1, 3\) has symbol 3.*1 to 2"),
        ({"language": [(1,), (1.5,)]}, "has symbol 1.5"),
        ({"language": [(1, 2), [1, 2]]}, r"program \(1, 2\) is repeated"),
        ({"language": [(1,), ()]}, r"language\[1\] is the empty program"),
        ({"language": [1, 2]}, r"such as \(1,\)"),
        ({"language": []}, "language is empty"),
        ({"modules": [np.eye(2), np.eye(3)]}, r"module 2 has shape \(3, 3\), but module 1 has \(2, 2\)"),
        ({"modules": np.ones((2, 2, 3))}, r"program \(1, 2\) composes modules, which must then be square"),
        ({"modules": [np.eye(2), [[1, np.nan], [0, 1]]]}, r"module 2\[0, 1\] is NaN"),
        ({"modules": [np.eye(2), 1j * np.eye(2)]}, "module 2 must be a rectangular array of real numbers"),
        ({"modules": [0.5, 0.5]}, r"module 1 has shape \(\)"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        Grammar(**{"language": [(1,), (1, 2)], "weights": [0.5, 0.5], "modules": SHEARS} | change)


def test_lists_tuples_and_integer_arrays_give_the_same_grammar():
    grammar = Grammar(((1, 2), (2, 1)), (1.0, 0.0), SHEARS)
    assert Grammar([[1, 2], [2, 1]], [1, 0], tuple(SHEARS)) == grammar
    assert Grammar(np.array([[1, 2], [2, 1]]), np.array([1, 0]), np.array(SHEARS, dtype=np.int8)) == grammar
    assert {pickle.loads(pickle.dumps(grammar))} == {grammar}


def test_arguments_are_copied_and_the_grammar_is_frozen():
    weights, modules = np.array([0.5, 0.5]), np.array(SHEARS, dtype=float)
    grammar = Grammar([(1,), (1, 2)], weights, modules)
    weights[0] = modules[0] = 7
    assert grammar == Grammar([(1,), (1, 2)], [0.5, 0.5], SHEARS)
    for array in (grammar.weights, grammar.modules, grammar.operators):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
