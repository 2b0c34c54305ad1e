"""The decoder against loops and finite differences, and the split of Theorem D.9."""

import tracemalloc
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofbook import _inputs
from proofbook.facts import Decoder, content_basis, random_teacher, residual_basis, split_decoder

NAMES = ("q", "k", "v", "w", "c", "alpha", "b", "tau")
GATES = [{}, {"gate": np.sin, "gate_derivative": np.cos}]


def random_weights(rng, heads=3, units=4, size=7):
    shapes = [(heads, size)] * 3 + [heads, None, units, (units, heads), units]
    return {name: rng.normal(size=shape) / 2 for name, shape in zip(NAMES, shapes, strict=True)}


def plain_output(x, q, k, v, w, c, alpha, b, tau, gate=np.tanh, gate_derivative=None):
    z = np.hstack([x, np.eye(len(x))])
    heads = np.array(
        [sum(gate((q[h] @ z[-1]) * (k[h] @ t)) * (v[h] @ t) for t in z[:-1]) for h in range(len(w))]
    )
    return c + w @ heads + sum(alpha[j] * max(b[j] @ heads - tau[j], 0) for j in range(len(alpha)))


@given(st.integers(0, 999), st.integers(2, 5), st.integers(0, 6), st.sampled_from(GATES))
def test_forward_pass_matches_loops(seed, length, units, gate):
    rng = np.random.default_rng(seed)
    weights, x = random_weights(rng, units=units), rng.normal(size=(5, length, 7 - length))
    weights["b"] = weights["b"][
        np.sort(rng.integers(max(units, 1), size=units))
    ]  # Runs of shared directions.
    assert Decoder(**weights, **gate)(x) == pytest.approx([plain_output(one, **weights, **gate) for one in x])


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("units", [0, 4])
def test_tangent_features_match_finite_differences_in_the_stated_order(gate, units):
    rng = np.random.default_rng(1)
    weights, x = random_weights(rng, units=units), rng.normal(size=(6, 3, 4))
    decoder = Decoder(**weights, **gate)
    flat = decoder.parameters()
    assert flat.tolist() == [entry for name in NAMES for entry in np.ravel(weights[name])]
    steps = 1e-6 * np.eye(len(flat))
    slopes = [
        (decoder.with_parameters(flat + h)(x) - decoder.with_parameters(flat - h)(x)) / 2e-6 for h in steps
    ]
    assert decoder.tangent_features(x) == pytest.approx(np.transpose(slopes), abs=1e-7)
    assert decoder.gradient(x, x[:, 0, 0]) == pytest.approx(
        x[:, 0, 0] @ decoder.tangent_features(x), abs=1e-12
    )


def test_chunks_do_not_change_results(monkeypatch):
    rng = np.random.default_rng(2)
    decoder, x = Decoder(**random_weights(rng, units=20)), rng.normal(size=(23, 3, 4))
    methods = [decoder, decoder.heads, decoder.tangent_features, lambda x: decoder.gradient(x, x[:, 0, 0])]
    whole = [method(x) for method in methods]
    monkeypatch.setattr(_inputs, "BLOCK", 50)
    for method, expected in zip(methods, whole, strict=True):
        assert method(x) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("shared", [False, True])
def test_memory_does_not_grow_with_batch_times_width(monkeypatch, shared):
    monkeypatch.setattr(_inputs, "BLOCK", 1 << 15)
    rng = np.random.default_rng(3)
    weights, x = random_weights(rng, units=2000), rng.normal(size=(5000, 3, 4))
    decoder = Decoder(**weights | ({"b": np.ones((2000, 3))} if shared else {}))
    tracemalloc.start()
    decoder(x)
    decoder.gradient(x, x[:, 0, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000 * 2000 / 20


@pytest.mark.parametrize("name", NAMES)
def test_budget_sees_every_block(name):
    weights = random_weights(np.random.default_rng(4))
    weights[name] = np.full(np.shape(weights[name]), -10)
    entries = {"q": 7, "k": 7, "v": 7, "w": 3, "b": 3}.get(name, 1)
    assert Decoder(**weights).budget() == pytest.approx(10 * np.sqrt(entries))


def test_lists_integers_and_empty_batches_are_accepted():
    decoder = Decoder(q=[[0, 0, 1]], k=[[0, 1, 0]], v=[[1, 0, 0]], w=(2,), c=1, alpha=[], b=[], tau=[])
    assert decoder([[[3], [5]]]) == pytest.approx([1 + 6 * np.tanh(1)])
    assert decoder(np.empty((0, 2, 1))).shape == (0,)
    assert decoder.tangent_features(np.empty((0, 2, 1))).shape == (0, 11)


def test_a_decoder_is_immutable_and_owns_its_weights():
    weights = random_weights(np.random.default_rng(5))
    decoder = Decoder(**weights)
    weights["q"][:] = 0
    assert decoder.q.all()
    with pytest.raises(ValueError, match="read-only"):
        decoder.q[0, 0] = 1
    with pytest.raises(FrozenInstanceError):
        decoder.c = 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: replace(f, k=np.ones((3, 6))), r"k must have shape \(3, 7\)"),
        (lambda f: replace(f, b=np.ones((3, 4))), r"b must have shape \(4, 3\)"),
        (lambda f: replace(f, w=[1, np.nan, 1]), r"w\[1\] is NaN"),
        (lambda f: replace(f, length=7), "no content coordinates"),
        (lambda f: replace(f, length=3)(np.ones((2, 4, 3))), r"shape \(batch, 3, 4\)"),
        (lambda f: replace(f, gate=np.sin).tangent_features(np.ones((2, 3, 4))), "gate_derivative"),
        (lambda f: f(np.ones((3, 4))), "x must have shape"),
        (lambda f: f(np.ones((2, 1, 6))), "L >= 2"),
        (lambda f: f([[[1, 2], [3]]]), "rectangular"),
        (lambda f: f.with_parameters([1.0]), "parameters must have shape"),
        (lambda f: content_basis(f), "give length"),
        (lambda f: split_decoder(f, 1, length=2), "no ReLU units"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(Decoder(**random_weights(np.random.default_rng(6))))


@given(
    st.integers(0, 999), st.integers(2, 4), st.booleans(), st.sampled_from([1, -0.4]), st.sampled_from(GATES)
)
def test_split_is_rule_then_code_then_zeros(seed, length, positional, rho, gate):
    teacher = random_teacher(11, length, 2, seed, positional=positional, **gate)
    split, x = (
        split_decoder(teacher, 4, rho=rho, heads=8),
        np.random.default_rng(seed).normal(size=(5, length, 11)),
    )
    codes = teacher.gate(rho) * x[:, 0] @ residual_basis(teacher, 4).T
    assert teacher.q[:, 11:].any() == positional
    assert split.heads(x) == pytest.approx(np.hstack([teacher.heads(x), codes, np.zeros((5, 2))]))
    assert split(x) == pytest.approx(teacher(x))
    assert split.budget() == pytest.approx(max(teacher.budget(), 1, abs(rho)))


def test_bases_count_repeated_vectors_once_and_short_ones_fully():
    teacher = random_teacher(9, 2, 2, 0)
    teacher = replace(teacher, k=teacher.q * 3, v=teacher.v * [[1e-30], [0]])
    content, residual = content_basis(teacher), residual_basis(teacher)
    assert (len(content), len(residual)) == (3, 6)
    assert content.T @ content + residual.T @ residual == pytest.approx(np.eye(9))
    assert residual @ np.vstack([teacher.q, teacher.v * 1e30])[:, :9].T == pytest.approx(0, abs=1e-14)


def test_a_huge_basis_is_refused():
    with pytest.raises(ValueError, match="at most 16000"):
        residual_basis(random_teacher(16_001, 2, 1, 0), 5)
