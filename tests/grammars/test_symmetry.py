"""Automorphisms and the quotient metric, against a walk over all permutations."""

from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from proofbook.grammars import (
    Grammar,
    automorphisms,
    best_relabelling,
    log_likelihood,
    quotient_distance,
    sample_tasks,
)

CYCLE = [(1, 2), (2, 3), (3, 1)]


def image(permutation, program):
    return tuple(permutation[a - 1] for a in program)


def random_grammar(language, r, rng):
    return Grammar(language, rng.dirichlet(np.ones(len(language))), rng.normal(size=(r, 2, 2)))


@st.composite
def triples(draw):
    """Three grammars on one language, which is closed under some permutations so that it has symmetries."""
    r = draw(st.integers(2, 5))
    programs = st.lists(st.integers(1, r), min_size=1, max_size=3).map(tuple)
    language = draw(st.sets(programs, min_size=1, max_size=3))
    moves = draw(st.lists(st.permutations(range(1, r + 1)), min_size=1, max_size=2))
    while new := {image(move, z) for move in moves for z in language} - language:
        language |= new
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return [random_grammar(sorted(language), r, rng) for _ in range(3)]


def plain_group(language, r):
    return [p for p in permutations(range(1, r + 1)) if {image(p, z) for z in language} == set(language)]


def plain_distance(grammar, other, permutation):
    """``d_par(grammar, permutation · other)``, summed over the programs and symbols of ``other``."""
    weight = dict(zip(grammar.language, grammar.weights, strict=True))
    pairs = zip(other.language, other.weights, strict=True)
    modules = grammar.modules[np.array(permutation) - 1] - other.modules
    return sum(abs(weight[image(permutation, z)] - w) for z, w in pairs) + sum(map(np.linalg.norm, modules))


def agrees_with_plain_search(grammar, other):
    group = plain_group(grammar.language, len(grammar.modules))
    assert automorphisms(grammar.language, len(grammar.modules)) == group
    least = min(plain_distance(grammar, other, p) for p in group)
    assert_allclose(quotient_distance(grammar, other), least, rtol=1e-12)
    assert_allclose(plain_distance(grammar, other, best_relabelling(grammar, other)), least, rtol=1e-12)


@given(triples())
def test_search_agrees_with_a_walk_over_all_permutations(grammars):
    agrees_with_plain_search(*grammars[:2])


@pytest.mark.parametrize(
    "language",
    [
        [(1, 5), (2, 5), (3, 6), (4, 6)],  # blocks that move with their hubs
        [(1,), (2,), (3,), (4,), (5,), (5, 6)],
        [(1, 2), (2, 3), (3, 1), (4, 5), (5, 6), (6, 4)],
        [(1, 2), (2, 1), (3, 4), (4, 5), (5, 6), (6, 3)],  # all symbols look alike until one is held still
        [(1, 5), (2, 5), (1, 6), (2, 6), (3, 3), (4, 4)],
    ],
)
def test_awkward_groups(language):
    rng = np.random.default_rng(0)
    for _ in range(3):
        agrees_with_plain_search(random_grammar(language, 6, rng), random_grammar(language, 6, rng))


@pytest.mark.parametrize("seed", range(4))
def test_a_group_that_needs_backtracking(seed):
    """With a symbol of one cycle held still, the two other cycles still look alike, in any numbering."""
    names = np.random.default_rng(seed).permutation(9) + 1
    language = [
        (names[3 * cycle + k], names[3 * cycle + (k + 1) % 3]) for cycle in range(3) for k in range(3)
    ]
    group = automorphisms(language)
    assert len(set(group)) == 3**3 * 6
    assert all({image(p, z) for z in language} == set(language) for p in group)


@given(triples())
def test_metric_axioms(grammars):
    a, b, c = grammars
    assert quotient_distance(a, a) == 0 < quotient_distance(a, b)
    assert_allclose(quotient_distance(a, b), quotient_distance(b, a), rtol=1e-12)
    assert quotient_distance(a, c) <= (quotient_distance(a, b) + quotient_distance(b, c)) * (1 + 1e-12)


@given(triples(), st.data())
def test_relabelling_and_reordering_change_nothing_observable(grammars, data):
    grammar, other, _ = grammars
    moved = grammar.relabel(data.draw(st.sampled_from(automorphisms(grammar.language, len(grammar.modules)))))
    moved = Grammar(moved.language[::-1], moved.weights[::-1], moved.modules)
    tasks, _ = sample_tasks(other, 5, 4, 1.0, rng=0)
    assert quotient_distance(grammar, moved) == 0
    assert_allclose(quotient_distance(other, moved), quotient_distance(other, grammar), rtol=1e-12)
    assert_allclose(log_likelihood(moved, tasks, 1.0), log_likelihood(grammar, tasks, 1.0), rtol=1e-12)
    assert_allclose(*np.array([moved.hardness(), grammar.hardness()], dtype=float), rtol=1e-9)


def test_a_three_cycle_is_not_confused_with_its_inverse():
    grammar = Grammar(CYCLE, [0.2, 0.3, 0.5], [[[2]], [[3]], [[5]]])
    moved = grammar.relabel((2, 3, 1))
    assert moved == Grammar(CYCLE, [0.5, 0.2, 0.3], [[[5]], [[2]], [[3]]])
    assert best_relabelling(grammar, moved) == (3, 1, 2)


@pytest.mark.parametrize("tail", [(), (31,)])
def test_thirty_interchangeable_symbols_are_matched(tail):
    rng = np.random.default_rng(0)
    grammar = random_grammar([(a, *tail) for a in range(1, 31)] + [(31,), (31, 32, 32)], 32, rng)
    nudged = Grammar(grammar.language, grammar.weights, grammar.modules + 1e-3)
    shuffled = nudged.relabel([*rng.permutation(30) + 1, 31, 32])
    assert_allclose(quotient_distance(grammar, shuffled), 32 * 2e-3)
    with pytest.raises(ValueError, match="group is too large: more than 50,000"):
        automorphisms(grammar.language)


def test_a_group_too_large_to_search_is_refused():
    language = [z for pair in combinations(range(1, 13), 2) for z in (pair, pair[::-1])]
    grammar = random_grammar(language, 12, np.random.default_rng(0))
    with pytest.raises(ValueError, match=r"too large.*12 symbols"):
        quotient_distance(grammar, grammar)


def test_bad_comparisons_and_permutations():
    grammar = Grammar(CYCLE, [0.2, 0.3, 0.5], np.ones((3, 2, 2)))
    with pytest.raises(ValueError, match=r"only one has program \(3, 1\)"):
        quotient_distance(grammar, Grammar(CYCLE[:2], [0.5, 0.5], grammar.modules))
    with pytest.raises(ValueError, match=r"\(3, 2, 2\) and \(3, 1, 1\)"):
        quotient_distance(grammar, Grammar(CYCLE, grammar.weights, np.ones((3, 1, 1))))
    with pytest.raises(ValueError, match="not an automorphism"):
        grammar.relabel((2, 1, 3))
    with pytest.raises(ValueError, match="not a permutation"):
        grammar.relabel((1, 1, 2))
