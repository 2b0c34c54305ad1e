"""The automorphisms of a language, and the distance between grammars up to them (chapter A).

Inside this file symbols count from 0. A group element is a row that permutes ``r + K`` items: the symbols,
and after them the programs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._inputs import Indices
from .grammar import Grammar
from .programs import Language, as_language, symbol_count

#: The most permutations that are ever listed or searched.
SEARCH_LIMIT = 50_000


def automorphisms(language: Iterable[Iterable[int]], r: int | None = None) -> list[tuple[int, ...]]:
    """List the permutations ``(σ(1), ..., σ(r))`` that map the language onto itself (Definition A.3).

    The list is sorted, so the identity comes first. ``r`` defaults to the largest symbol. A group of more
    than 50,000 elements is refused with a ``ValueError``.
    """
    programs = as_language(language, r)
    r = symbol_count(programs, r)
    return sorted(map(tuple, (_cosets(programs, r, range(r))[:, :r] + 1).tolist()))


def quotient_distance(grammar: Grammar, other: Grammar) -> float:
    """Return the least ``‖π - σ·π'‖₁ + Σ ‖A_a - (σ·Θ')_a‖_F`` over the automorphisms ``σ`` (eq. 2).

    Interchangeable symbols that never share a program, such as anchors, are matched by linear assignment,
    however many there are. What is left of the group is searched, and refused with a ``ValueError`` if it
    has more than 50,000 elements. The two languages may list their programs in different orders.
    """
    return _align(grammar, other)[0]


def best_relabelling(grammar: Grammar, other: Grammar) -> tuple[int, ...]:
    """Return an automorphism ``σ`` for which ``other.relabel(σ)`` attains the quotient distance."""
    return tuple((np.argsort(_align(grammar, other)[1]) + 1).tolist())


def _align(grammar: Grammar, other: Grammar) -> tuple[float, Indices]:
    """Return the quotient distance, and the symbol of ``other`` that it pairs with each of ``grammar``."""
    if strangers := set(grammar.language) ^ set(other.language):
        raise ValueError(f"the grammars must share a language, but only one has program {min(strangers)}")
    if grammar.modules.shape != other.modules.shape:
        raise ValueError(f"the modules differ in shape: {grammar.modules.shape} and {other.modules.shape}")
    r = len(grammar.modules)
    weight_of = dict(zip(other.language, other.weights, strict=True))
    cost = np.zeros((r + len(weight_of),) * 2)
    cost[:r, :r] = [np.linalg.norm(other.modules - module, axis=(1, 2)) for module in grammar.modules]
    cost[r:, r:] = abs(grammar.weights[:, None] - [weight_of[z] for z in grammar.language])

    cosets, rigid, blocks = search_plan(grammar.language, r)
    totals = cost[rigid, cosets[:, rigid]].sum(axis=1)
    best, partners = np.inf, cosets[0, :r]
    for index in np.argsort(totals):
        total, element = totals[index], cosets[index]
        if total >= best:
            break
        paired = element[:r].copy()
        for block in blocks:
            table = cost[block[:, None], element[block][None]].sum(axis=2)
            rows, columns = linear_sum_assignment(table)
            total += table[rows, columns].sum()
            paired[block[rows, 0]] = element[block[columns, 0]]
        if total < best:
            best, partners = total, paired
    return float(best), partners


@lru_cache(maxsize=16)
def search_plan(language: Language, r: int) -> tuple[Indices, Indices, list[Indices]]:
    """Split the group into cosets to search and blocks to assign.

    The free symbols are whole colour classes, so every automorphism keeps them among themselves, and no two
    share a program. With the other symbols held still, the automorphisms left are then all permutations of
    free symbols with the same contexts, and the cost is a sum over those symbols. Such symbols form a block:
    one row each, holding the symbol and its programs. The items in no block are rigid.
    """
    colours = _refine(language, [0] * r)
    free: set[int] = set()
    for colour, _ in Counter(colours).most_common():
        trial = free | {a for a in range(r) if colours[a] == colour}
        if all(len(trial.intersection(a - 1 for a in z)) <= 1 for z in language):
            free = trial
    twins = defaultdict(list)
    for a in sorted(free):
        uses = sorted(([b * (b != a + 1) for b in z], r + k) for k, z in enumerate(language) if a + 1 in z)
        twins[tuple(tuple(context) for context, _ in uses)].append([a, *(item for _, item in uses)])
    blocks = [np.array(rows) for rows in twins.values() if len(rows) > 1]
    rigid = sorted(set(range(r + len(language))).difference(*(block.flat for block in blocks)))
    return _cosets(language, r, sorted(set(range(r)) - free)), np.array(rigid, dtype=np.intp), blocks


def _cosets(language: Language, r: int, base: Iterable[int]) -> Indices:
    """Return one automorphism for each way in which the group can move the symbols in ``base``.

    Each symbol's orbit is found with the earlier ones held still. The answer's size is the product of the
    orbits' sizes, so a group is known to be too large before any of it is built.
    """
    colours, levels, size = _refine(language, [0] * r), [], 1
    for a in base:
        rivals = [b for b in range(r) if b != a and colours[b] == colours[a]]
        if not rivals:
            continue
        held, level = _single_out(language, colours, a), [list(range(r + len(language)))]
        for b in rivals:
            if element := _find_automorphism(language, held, _single_out(language, colours, b)):
                level.append(element)
            if size * len(level) > SEARCH_LIMIT:
                raise ValueError(
                    f"the language's automorphism group is too large: more than {SEARCH_LIMIT:,} "
                    f"permutations of its {r} symbols would have to be searched"
                )
        colours, size = held, size * len(level)
        levels.append(level)
    elements = np.arange(r + len(language))[None]
    for level in levels:
        elements = elements[:, level].reshape(-1, elements.shape[1])
    return elements


def _find_automorphism(language: Language, source: list[int], target: list[int]) -> list[int] | None:
    """Return an automorphism that takes one colouring of the symbols to the other, if there is one."""
    if sorted(source) != sorted(target):
        return None
    r = len(source)
    images = np.argsort(target, kind="stable")[np.argsort(np.argsort(source, kind="stable"))].tolist()
    items = {program: r + k for k, program in enumerate(language)}
    moved = [items.get(tuple(images[a - 1] + 1 for a in program), -1) for program in language]
    if -1 not in moved:
        return [*images, *moved]
    colour, count = Counter(source).most_common(1)[0]
    if count > 1:
        held = _single_out(language, source, source.index(colour))
        for b in (b for b in range(r) if target[b] == colour):
            if element := _find_automorphism(language, held, _single_out(language, target, b)):
                return element
    return None


def _single_out(language: Language, colours: list[int], symbol: int) -> list[int]:
    return _refine(language, [hash((colour, a == symbol)) for a, colour in enumerate(colours)])


def _refine(language: Language, colours: list[int]) -> list[int]:
    """Recolour each symbol by the coloured programs that it stands in, until no class splits."""
    while True:
        places: list[list[tuple[int, int]]] = [[] for _ in colours]
        for program in language:
            pattern = hash(tuple((colours[a - 1], program.index(a)) for a in program))
            for slot, a in enumerate(program):
                places[a - 1].append((pattern, slot))
        refined = [hash((colour, *sorted(seen))) for colour, seen in zip(colours, places, strict=True)]
        if len(set(refined)) <= len(set(colours)):
            return refined
        colours = refined
