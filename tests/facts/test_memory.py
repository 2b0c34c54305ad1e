"""Recall, refusal, and the algebra of deletion."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofbook.facts import (
    CollisionError,
    Decoder,
    audit,
    implant,
    localisers,
    random_teacher,
    residual_basis,
    split_decoder,
    tents_interpolate,
)

TEACHER = random_teacher(70, 3, 2, 0, positional=True)
seeds, subsets = st.integers(0, 9999), st.sets(st.integers(0, 7))


def draw(seed, m=8):
    rng = np.random.default_rng([1, seed])  # Never the teacher's stream, whose vectors have no code.
    return rng.normal(size=(m, 3, 70)), rng.normal(size=m)


def with_codes(codes):
    """Locations with these codes, in units of the scale."""
    x, basis = draw(0, len(codes))[0], residual_basis(TEACHER, len(codes[0]))
    x[:, 0] += (codes - x[:, 0] @ basis.T) @ basis
    return x


def assert_recalls(memory, x, values):
    """By the library, one location at a time, and by the plain formula."""
    f, heads = memory.decoder, memory.decoder.heads(x)
    plain = f.c + heads @ f.w + np.maximum(heads @ f.b.T - f.tau, 0) @ f.alpha
    for recalled in (memory.recall(x), np.concatenate([f(one[None]) for one in x]), plain):
        assert np.all(np.abs(recalled - values) <= 1e-9 * np.maximum(np.abs(values), np.abs(TEACHER(x))))


@given(seeds, st.integers(1, 30), st.sampled_from([1, -0.3]))
def test_facts_are_recalled(seed, m, rho):
    x, values = draw(seed, m)
    memory = implant(TEACHER, x, values, rho=rho)
    assert_recalls(memory, x, values)
    assert memory.codes == pytest.approx(memory.decoder.heads(x)[:, 2:])
    assert memory.width == pytest.approx(abs(np.tanh(rho)))
    assert len(memory.decoder.alpha) == 3 * m


def test_implanting_recalls_or_refuses_whatever_the_magnitudes():
    rng, outcomes = np.random.default_rng(1), set()
    for seed in range(400):
        x, values = draw(seed, 3)
        values, dim = (
            values * 10.0 ** (rng.integers(-5, 6, 3) * rng.choice([0, 1, 4, 40])),
            rng.integers(1, 6),
        )
        interpolate = tents_interpolate(x[:, 0] @ residual_basis(TEACHER, dim).T)
        try:
            memory = implant(TEACHER, x, values, dim)
        except CollisionError as error:
            outcomes.add((interpolate, "rounding" if "rounding" in str(error) else "covered"))
            continue
        outcomes.add((interpolate, "recalled"))
        assert_recalls(memory, x, values)
        assert_recalls(memory.delete(0), x, [TEACHER(x)[0], *values[1:]])
    assert outcomes == {(False, "covered"), (True, "rounding"), (True, "recalled")}


def test_a_huge_residual_is_refused_only_when_a_code_lies_right_of_its_tent():
    x = with_codes([[1.1, 0], [3.3, 0.7]])
    assert_recalls(implant(TEACHER, x, [1, 1e200], 2), x, [1, 1e200])
    with pytest.raises(CollisionError, match=r"facts 0 and 1 .* rounding"):
        implant(TEACHER, x, [1e18, 1], 2)


def test_a_code_at_the_very_foot_of_a_huge_tent_is_refused():
    with pytest.raises(CollisionError):
        implant(TEACHER, with_codes([[2, 0, 0, 0], [1.75 - 1e-15, 3, 0, 0]]), [1e18, 1], 4)


def test_a_collision_names_the_facts_and_a_dimension_that_does():
    x, values = draw(2)
    with pytest.raises(CollisionError) as caught:
        implant(TEACHER, x, values, 2)
    error, codes = caught.value, x[:, 0] @ residual_basis(TEACHER, 2).T
    covered = localisers(codes, codes).T * (1 - np.eye(8)) > 0
    assert error.pairs == [tuple(pair) for pair in np.argwhere(covered)]
    assert "{} and {}".format(*min(sorted(pair) for pair in error.pairs)) in str(error)
    assert f"residual_dim={error.suggested_dim}" in str(error)
    assert_recalls(implant(TEACHER, x, values, error.suggested_dim), x, values)


def test_many_collisions_make_a_short_message():
    with pytest.raises(CollisionError, match="and more") as caught:
        implant(TEACHER, *draw(3, 500), 1)
    assert len(caught.value.pairs) == 1000
    assert len(str(caught.value)) < 400


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: implant(TEACHER, changed(x, 5, x[2]), y), "facts 2 and 5 have the same location"),
        (lambda x, y: implant(TEACHER, changed(x, (5, 0), x[2, 0]), y), "2 and 5 have the same first token"),
        (lambda x, y: implant(TEACHER, changed(x, 5, x[2] + 1e-9), y), "2 and 5 collide.*too alike"),
        (lambda x, y: implant(TEACHER, changed(x, (4, 1, 2), np.nan), y), r"locations\[4, 1, 2\] is NaN"),
        (lambda x, y: implant(TEACHER, changed(x, 4, 0), y), r"code_norms\[4\] is 0"),
        (lambda x, y: implant(TEACHER, changed(x, 4, x[4] * 1e12), y), "location 4 is too large"),
        (lambda x, y: implant(TEACHER, x, changed(y, 3, np.inf)), r"values\[3\] is inf"),
        (lambda x, y: implant(TEACHER, x, changed(y, 3, 1e308)), r"overflow, but residuals\[3\]"),
        (lambda x, y: implant(TEACHER, x, y[:7]), r"values must have shape \(8\), not \(7,\)"),
        (lambda x, y: implant(TEACHER, x[0], y), "locations must have shape"),
        (lambda x, y: implant(TEACHER, x, y, 65), "65 is too large.*leaves 64"),
        (lambda x, y: implant(TEACHER, x, y, 0), "residual_dim must be a whole number"),
        (lambda x, y: implant(TEACHER, x, y, rho=0), "another rho"),
        (lambda x, y: implant(replace(TEACHER, gate=np.cos), x, y), r"ψ\(0\) = 1"),
        (lambda x, y: implant(TEACHER, x, y).delete([8]), "no fact 8"),
        (lambda x, y: implant(TEACHER, x, y).delete(-1), "not -1"),
        (lambda x, y: implant(TEACHER, x, y).delete([True, False]), "not True"),
        (lambda x, y: audit(TEACHER, 5), "does not hold tents"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(*draw(4))


def test_lists_are_accepted_and_inputs_stay_as_they_were():
    x, values = draw(5)
    bare = Decoder(TEACHER.q, TEACHER.k, TEACHER.v, TEACHER.w, c=2)
    assert implant(bare, x.tolist(), range(8)).recall(x) == pytest.approx(np.arange(8))
    implant(TEACHER, x, values).delete([1], erase=True)
    assert np.array_equal(x, draw(5)[0])
    assert np.array_equal(values, draw(5)[1])


def test_no_facts_leave_the_teacher():
    memory, x = implant(TEACHER, [], []), draw(6)[0]
    assert memory.recall(x) == pytest.approx(TEACHER(x))
    assert (memory.log_excess_risk(), *memory.log_excess_risk_bounds()) == (-np.inf,) * 3


@given(seeds, subsets, st.booleans())
def test_deletion_restores_the_rule_there_and_keeps_the_rest(seed, gone, erase):
    x, values = draw(seed)
    memory, kept = implant(TEACHER, x, values), ~np.isin(range(8), list(gone))
    after = memory.delete(gone, erase)
    assert_recalls(after, x, np.where(kept, values, TEACHER(x)))
    assert after.log_excess_risk() == pytest.approx(implant(TEACHER, x[kept], values[kept]).log_excess_risk())
    assert_recalls(memory, x, values)


@given(seeds, subsets, subsets, st.booleans(), st.booleans())
def test_deletions_commute_and_compose_as_unions(seed, first, second, erase_first, erase_second):
    memory = implant(TEACHER, *draw(seed))
    erased = (first if erase_first else set()) | (second if erase_second else set())
    expected = memory.delete(first | second).delete(erased, erase=True)
    for after in (
        memory.delete(first, erase_first).delete(second, erase_second),
        memory.delete(second, erase_second).delete(first, erase_first).delete(first),
    ):
        assert np.array_equal(after.decoder.parameters(), expected.decoder.parameters())
        assert np.array_equal(after.codes, expected.codes)
        assert np.array_equal(after.residuals, expected.residuals)


@pytest.mark.parametrize("erase", [False, True])
def test_full_deletion_is_exactly_the_rule(erase):
    x, values = draw(7)
    points = np.vstack([x, 2 * x, draw(8)[0]])
    after = implant(TEACHER, x, values).delete(range(8), erase)
    assert np.array_equal(after.recall(points), split_decoder(TEACHER)(points))


@given(seeds, st.integers(0, 7))
def test_after_erasing_nothing_held_depends_on_the_fact(seed, mu):
    x, values = draw(seed)
    other_x = changed(x, mu, draw(seed + 1)[0][mu])
    one, other = implant(TEACHER, x, values), implant(TEACHER, other_x, changed(values, mu, -1e6))
    one.recall(x), other.recall(x)  # Fill any caches.
    assert pickle.dumps(one.delete(mu, erase=True)) == pickle.dumps(other.delete(mu, erase=True))
    assert pickle.dumps(one.delete(mu)) != pickle.dumps(other.delete(mu))
    after = one.delete(mu, erase=True)
    arrays = [
        held
        for held in (*vars(after).values(), *vars(after.decoder).values())
        if isinstance(held, np.ndarray)
    ]
    assert all(array.base is None and not array.flags.writeable for array in arrays)


def test_audit_recovers_a_deleted_code_but_not_an_erased_one():
    x, values = draw(9)
    codes = np.tanh(1) * x[:, 0] @ residual_basis(TEACHER, 50).T
    found = audit(implant(TEACHER, x, values, 50).delete(1).delete(2, erase=True).decoder, 50)
    assert found.codes == pytest.approx(changed(codes, 2, 0), abs=1e-13)
    assert found.residuals == pytest.approx(changed(values - TEACHER(x), [1, 2], 0))
    assert found.traceable.tolist() == [mu != 2 for mu in range(8)]


def test_excess_risk_matches_the_forward_pass_on_fresh_tokens():
    x = with_codes([[1.2, 0, 0], [0.9, 1.1, 0], [-0.2, 0, 1]])
    teacher, rng = TEACHER, np.random.default_rng(10)
    memory = implant(teacher, x, teacher(x) + np.array([2, -2, 0.5]), 3)
    squares = np.concatenate(
        [
            (memory.recall(fresh) - teacher(fresh)) ** 2
            for fresh in (rng.normal(size=(20_000, 3, 70)) for _ in range(5))
        ]
    )
    margin = 5 * squares.std() / np.sqrt(len(squares))
    assert abs(np.exp(memory.log_excess_risk()) - squares.mean()) < margin
    unsigned = implant(teacher, x, teacher(x) + np.array([2, 2, 0.5]), 3)
    assert abs(np.exp(unsigned.log_excess_risk()) - squares.mean()) > margin
