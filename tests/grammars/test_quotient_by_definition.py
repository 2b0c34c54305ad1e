"""Groups, distances, contexts and observability against their definitions, in exact arithmetic."""

from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pytest
import sympy as sp

from proofbook.grammars import Grammar, automorphisms, quotient_distance

RING = [(1,), (2,), (3,), (1, 2), (2, 3), (3, 1)]
TURNS = [(1, 2, 3), (2, 3, 1), (3, 1, 2)]


def rename(images, string):
    return tuple(images[symbol - 1] for symbol in string)


def rational(counts, *entries):
    weights = {z: sp.Rational(count, sum(counts)) for z, count in zip(RING, counts, strict=True)}
    return weights, {a: sp.Matrix(2, 2, four) / 2 for a, four in enumerate(entries, start=1)}


def relabel(images, weights, modules):
    return {rename(images, z): weights[z] for z in weights}, {images[a - 1]: modules[a] for a in modules}


def in_floats(weights, modules):
    library = [modules[a].tolist() for a in sorted(modules)]
    return Grammar(weights, np.array([*weights.values()], float), library)


def plain_distance(grammar, other):
    of_weights = sum(abs(grammar[0][z] - other[0][z]) for z in RING)
    return of_weights + sum((grammar[1][a] - other[1][a]).norm() for a in (1, 2, 3))


def context_law(weights):
    masses = Counter()
    for z, weight in weights.items():
        for slot in range(len(z)):
            masses[z[:slot], z[slot + 1 :]] += weight / len(z)
    return masses


def observability(a, b, weights, modules):
    def operator(string):
        return sp.prod([modules[symbol] for symbol in reversed(string)], start=sp.eye(2))

    return sum(
        mass * (operator((*u, a, *v)) - operator((*u, b, *v))).norm() ** 2
        for (u, v), mass in context_law(weights).items()
    )


EXAMPLE = rational([1, 2, 1, 9, 2, 5], [2, 1, 0, -2], [0, -2, 2, 1], [1, 0, 3, 1])
TURNED = relabel(TURNS[1], *EXAMPLE)


@pytest.mark.parametrize("size", [2, 3])
def test_the_group_of_every_small_language(size):
    programs = [z for length in (1, 2) for z in product((1, 2, 3), repeat=length)]
    for language in combinations(programs, size):
        group = [tau for tau in permutations((1, 2, 3)) if {rename(tau, z) for z in language} == {*language}]
        assert automorphisms(language, 3) == group


def test_the_quotient_distance_is_the_least_over_the_turns():
    one_class = [relabel(tau, *EXAMPLE) for tau in TURNS]
    others = [
        (TURNED[0], EXAMPLE[1]),
        (TURNED[0], one_class[2][1]),
        rational([3, 3, 1, 1, 2, 2], [0, -2, 1, 1], [1, 1, 3, 0], [2, 0, 0, -1]),
    ]
    for grammar, other in product(one_class + others, repeat=2):
        least = min(float(plain_distance(grammar, relabel(tau, *other))) for tau in TURNS)
        assert quotient_distance(in_floats(*grammar), in_floats(*other)) == pytest.approx(least, abs=1e-12)


def test_a_turn_hands_on_the_weights_and_the_modules():
    assert quotient_distance(in_floats(*EXAMPLE), in_floats(*TURNED)) == 0
    turned = in_floats(*EXAMPLE).relabel(TURNS[1])
    assert dict(zip(turned.language, turned.weights, strict=True)) == pytest.approx(
        {z: float(weight) for z, weight in TURNED[0].items()}
    )
    np.testing.assert_array_equal(turned.modules, in_floats(*TURNED).modules)


def test_the_context_law():
    expected = {context: float(mass) for context, mass in context_law(EXAMPLE[0]).items()}
    assert in_floats(*EXAMPLE).context_law() == pytest.approx(expected)


def test_observability_along_a_line_is_the_quintic_through_six_exact_values():
    def walk(share):
        ends = zip(EXAMPLE, TURNED, strict=True)
        return [{key: (1 - share) * start[key] + share * end[key] for key in start} for start, end in ends]

    x = sp.Symbol("x")
    nodes = [sp.Rational(k, 5) for k in range(6)]
    quintic = sp.Poly(sp.interpolate([(node, observability(1, 2, *walk(node))) for node in nodes], x), x)
    assert quintic.degree() == 5
    for share in (sp.Rational(k, 60) for k in range(61)):
        assert in_floats(*walk(share)).delta_ctx(1, 2) == pytest.approx(float(quintic(share)), rel=1e-9)
