"""Libraries with the same law, against closed forms and a walk over all trades."""

from itertools import permutations
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from proofbook.grammars import Grammar, equivalent_libraries, log_likelihood, quotient_distance, sample_tasks


def chain(length):
    return [tuple(range(1, k + 2)) for k in range(length)]


def uniform(language, modules):
    return Grammar(language, np.full(len(language), 1 / len(language)), modules)


def regular_suite(q):
    return uniform(chain(q + 1), [np.diag([0.72 + 0.03 * a, 0.35 + 0.02 * a]) for a in range(1, q + 2)])


def assert_same_law_but_different_classes(grammar, others):
    tasks, _ = sample_tasks(grammar, 20, 4, 1.0, rng=0)
    for i, other in enumerate(others):
        assert_allclose(log_likelihood(other, tasks, 1.0), log_likelihood(grammar, tasks, 1.0), rtol=1e-7)
        assert min(quotient_distance(other, earlier) for earlier in [grammar, *others[:i]]) > 1e-3


@pytest.mark.parametrize(("q", "first"), [(1, 100 / 39), (2, 100 / 41), (4, 20 / 9)])
def test_the_regular_suite_has_a_mode_for_every_order_of_its_operators(q, first):
    grammar = regular_suite(q)
    others = equivalent_libraries(grammar)
    assert len(others) == factorial(q + 1) - 1
    assert_allclose(abs(others[0].modules).max(), first)
    assert equivalent_libraries(grammar, bound=first * 0.999) == []
    assert equivalent_libraries(grammar, bound=first) == [
        other for other in others if abs(other.modules).max() < first * (1 + 1e-9)
    ]


def test_weights_travel_with_noncommuting_operators():
    a, b = np.random.default_rng(0).normal(size=(2, 3, 3))
    (other,) = equivalent_libraries(Grammar(chain(2), [0.3, 0.7], [a, b]))
    assert_allclose(other.modules, [b @ a, np.linalg.inv(b)])
    assert_allclose(other.weights, [0.7, 0.3])


@pytest.mark.parametrize(
    ("language", "count"),
    [
        ([(1,), (2,), (3,)], 0),  # every trade is a relabelling
        ([(1,), (2,), (3,), (3, 4)], 11),  # 4! trades, in classes of 2
        ([(1, 3), (2, 3), (3,), (3, 4, 3)], 11),
        ([(1,), (2,), (1, 2)], 0),  # the third program tests the first two
        ([(1,), (1, 2), (1, 1)], 0),
    ],
)
def test_there_is_one_library_for_each_class(language, count):
    rng = np.random.default_rng(0)
    modules = rng.normal(size=(max(map(max, language)), 2, 2))
    grammar = Grammar(language, rng.dirichlet([5] * len(language)), modules)
    others = equivalent_libraries(grammar)
    assert len(others) == count
    assert_same_law_but_different_classes(grammar, others)


@pytest.mark.parametrize("values", [(2, 3), (2, 4), (2, 0.5), (-1, -1), (1, 2), (2, 2)])
@pytest.mark.parametrize("weights", [[0.25] * 4, [0.1, 0.2, 0.3, 0.4]])
def test_coincidences_agree_with_a_walk_over_all_trades(values, weights):
    grammar = Grammar([(1,), (1, 2), (2,), (1, 2, 2)], weights, np.reshape(values, (2, 1, 1)))
    expected = set()
    for order in map(list, permutations(range(4))):
        a, _, b, _ = operators = grammar.operators[order].ravel()
        if operators.tolist() == [a, a * b, b, a * b * b]:
            expected.add((*grammar.weights[order], a, b))
    found = [(*g.weights, *g.modules.ravel().round(12)) for g in [grammar, *equivalent_libraries(grammar)]]
    assert sorted(found) == sorted(expected)


def test_a_search_that_may_be_incomplete_says_so():
    grammar = Grammar([(1, 1, 1), (2,)], [0.3, 0.7], [[[2]], [[27]]])
    with pytest.warns(UserWarning, match="other libraries may share this law"):
        (other,) = equivalent_libraries(grammar)
    assert_allclose(other.modules.ravel(), [3, 8])
    with pytest.warns(UserWarning, match="other libraries may share this law"):
        equivalent_libraries(uniform(chain(2), [np.diag([1, 0]), np.diag([2, 3])]))


def test_guessing_finds_nearly_all_trades_when_a_program_has_two_new_symbols():
    # Any operators (a, b, c) come from the scalars (c/b, ab/c, c/a), so each grammar has five rivals.
    libraries = np.random.default_rng(0).normal(size=(20, 3, 1, 1))
    with pytest.warns(UserWarning, match="other libraries may share this law"):
        found = [equivalent_libraries(uniform([(1, 2), (2, 3), (1, 2, 3)], modules)) for modules in libraries]
    assert 90 <= sum(map(len, found)) <= 100


def test_many_programs_are_refused_unless_a_bound_prunes_them():
    with pytest.raises(ValueError, match="too many ways to trade operators among 12 programs"):
        equivalent_libraries(regular_suite(11))
    assert equivalent_libraries(regular_suite(11), bound=1.1) == []
