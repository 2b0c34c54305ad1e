"""The automorphisms of a language, and the distance between grammars up to them (chapter A).

Inside this file symbols count from 0. A group element is a row that permutes ``r + K`` items: the symbols,
and after them the programs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._inputs import Array, Indices
from .._limits import at_most, finite_result, in_range, require_room
from .grammar import Grammar, as_comparable
from .hardness import MOST_COMPARISONS
from .programs import Language, as_language, require_few_slots, symbol_count

#: The most permutations that are ever listed or searched.
SEARCH_LIMIT = 50_000
#: The most symbols and programs together.
MOST_ITEMS = 6_000
#: The most visits to a slot of a program that the search for the group may make: some ten seconds.
MOST_VISITS = 15_000_000
#: Above this the squares in a norm have not underflowed, and below its inverse they have not overflowed.
_SAFE_NORM = 1e-140


def automorphisms(language: Iterable[Iterable[int]], r: int | None = None) -> list[tuple[int, ...]]:
    """List the permutations ``(σ(1), ..., σ(r))`` that map the language onto itself (Definition A.3).

    The list is sorted, so the identity comes first. ``r`` defaults to the largest symbol. A group of more
    than 50,000 elements is refused with a ``ValueError``, and so are more than 6,000 symbols and programs
    together, and a language so regular that finding its group would take over some ten seconds.
    """
    programs = as_language(language, r)
    r = symbol_count(programs, r)
    elements = _Colouring(programs, r).cosets(range(r))
    return sorted(map(tuple, (elements[:, :r] + 1).tolist()))


def quotient_distance(grammar: Grammar, other: Grammar) -> float:
    """Return the least ``‖π - σ·π'‖₁ + Σ ‖A_a - (σ·Θ')_a‖_F`` over the automorphisms ``σ`` (eq. 2).

    Interchangeable symbols that never share a program, such as anchors, are matched by linear assignment.
    What is left of the group is searched, within the limits of ``automorphisms``: 50,000 elements, and 6,000
    symbols and programs together. The two languages may list their programs in different orders.
    """
    return _align(grammar, other)[0]


def best_relabelling(grammar: Grammar, other: Grammar) -> tuple[int, ...]:
    """Return an automorphism ``σ`` for which ``other.relabel(σ)`` attains the quotient distance."""
    return tuple((np.argsort(_align(grammar, other)[1]) + 1).tolist())


@in_range("the distance")
def _align(grammar: Grammar, other: Grammar) -> tuple[float, Indices]:
    """Return the quotient distance, and the symbol of ``other`` that it pairs with each of ``grammar``."""
    grammar, other = as_comparable(grammar, other)
    if strangers := set(grammar.language) ^ set(other.language):
        raise ValueError(f"the grammars must share a language, but only one has program {min(strangers)}")
    if grammar.modules.shape != other.modules.shape:
        raise ValueError(f"the modules differ in shape: {grammar.modules.shape} and {other.modules.shape}")
    r = len(grammar.modules)
    at_most(r * grammar.modules.size, MOST_COMPARISONS, "entries to compare between pairs of modules")
    cosets, rigid, blocks = search_plan(grammar.language, r)
    weight_of = dict(zip(other.language, other.weights, strict=True))
    cost = np.zeros((r + len(weight_of),) * 2)
    cost[:r, :r] = [_norms(other.modules - module) for module in grammar.modules]
    cost[r:, r:] = abs(grammar.weights[:, None] - [weight_of[z] for z in grammar.language])

    totals = cost[rigid, cosets[:, rigid]].sum(axis=1)
    best = np.inf
    partners = cosets[0, :r]
    for index in np.argsort(totals):
        total = totals[index]
        element = cosets[index]
        if total >= best:
            break
        paired = element[:r].copy()
        for block in blocks:
            table = cost[block[:, None], element[block][None]].sum(axis=2)
            rows, columns = linear_sum_assignment(table)
            total += table[rows, columns].sum()
            paired[block[rows, 0]] = element[block[columns, 0]]
        if total < best:
            best = total
            partners = paired
    return finite_result(float(best), "the distance"), partners


def _norms(matrices: Array) -> Array:
    """Frobenius norms at any scale. ``hypot`` is slow, so it is kept for those that need it."""
    with np.errstate(over="ignore"):
        norms = np.linalg.norm(matrices, axis=(1, 2))
    unsafe = (norms < _SAFE_NORM) | (norms > 1 / _SAFE_NORM)
    norms[unsafe] = np.hypot.reduce(matrices[unsafe], axis=(1, 2), initial=0)
    return np.asarray(norms)


@lru_cache(maxsize=16)
def search_plan(language: Language, r: int) -> tuple[Indices, Indices, list[Indices]]:
    """Split the group into cosets to search and blocks to assign.

    The free symbols are whole colour classes, so every automorphism keeps them among themselves, and no two
    share a program. With the other symbols held still, the automorphisms left are then all permutations of
    free symbols with the same contexts, and the cost is a sum over those symbols. Such symbols form a block:
    one row each, holding the symbol and its programs. The items in no block are rigid.
    """
    colouring = _Colouring(language, r)
    free = colouring.free_symbols()
    uses = defaultdict(list)
    for k, program in enumerate(language):
        for a in free.intersection(symbol - 1 for symbol in program):
            context = tuple(0 if symbol == a + 1 else symbol for symbol in program)
            uses[a].append((context, r + k))
    twins = defaultdict(list)
    for a in sorted(free):
        own = sorted(uses[a])
        twins[tuple(context for context, _ in own)].append([a, *(item for _, item in own)])
    blocks = [np.array(rows) for rows in twins.values() if len(rows) > 1]
    rigid = sorted(set(range(r + len(language))).difference(*(block.flat for block in blocks)))
    return colouring.cosets(sorted(set(range(r)) - free)), np.array(rigid, dtype=np.intp), blocks


class _Colouring:
    """Finds automorphisms by colouring the symbols, so that only those of one colour can trade places."""

    def __init__(self, language: Language, r: int) -> None:
        at_most(r + len(language), MOST_ITEMS, "symbols and programs to search for relabellings")
        require_few_slots(language)
        self.language = language
        self.r = r
        self.items = {program: r + k for k, program in enumerate(language)}
        self.visits = 0
        self.colours = self._refine([0] * r)

    def free_symbols(self) -> set[int]:
        """Return whole colour classes, the largest first, of which no two symbols share a program."""
        mates: list[set[int]] = [set() for _ in self.colours]
        for symbols in ({a - 1 for a in program} for program in self.language):
            for a in symbols:
                mates[a] |= symbols
        classes = defaultdict(set)
        for a, colour in enumerate(self.colours):
            classes[colour].add(a)
        free: set[int] = set()
        for members in sorted(classes.values(), key=len, reverse=True):
            if all(mates[a].isdisjoint(free) and mates[a] & members <= {a} for a in members):
                free |= members
        return free

    def cosets(self, base: Iterable[int]) -> Indices:
        """Return one automorphism for each way in which the group can move the symbols in ``base``.

        Each symbol's orbit is found with the earlier ones held still. The answer's size is the product of the
        orbits' sizes, so a group is known to be too large before any of it is built.
        """
        identity = list(range(self.r + len(self.language)))
        colours = self.colours
        levels = []
        size = 1
        for a in base:
            rivals = [b for b in range(self.r) if b != a and colours[b] == colours[a]]
            if not rivals:
                continue
            held = self._single_out(colours, a)
            level = [identity]
            for b in rivals:
                if element := self._find_automorphism(held, self._single_out(colours, b)):
                    level.append(element)
                if size * len(level) > SEARCH_LIMIT:
                    raise ValueError(
                        f"the language's automorphism group is too large: more than {SEARCH_LIMIT:,} "
                        f"permutations of its {self.r} symbols would have to be searched"
                    )
            colours = held
            size *= len(level)
            levels.append(level)
        require_room("the list of relabellings", size, len(identity))
        elements = np.array([identity])
        for level in levels:
            elements = elements[:, level].reshape(-1, len(identity))
        return elements

    def _find_automorphism(self, source: list[int], target: list[int]) -> list[int] | None:
        """Return an automorphism that takes one colouring of the symbols to the other, if there is one."""
        if sorted(source) != sorted(target):
            return None
        images = np.argsort(target, kind="stable")[np.argsort(np.argsort(source, kind="stable"))].tolist()
        moved = [self.items.get(tuple(images[a - 1] + 1 for a in program), -1) for program in self.language]
        if -1 not in moved:
            return [*images, *moved]
        colour, count = Counter(source).most_common(1)[0]
        if count > 1:
            held = self._single_out(source, source.index(colour))
            for b in (b for b in range(self.r) if target[b] == colour):
                if element := self._find_automorphism(held, self._single_out(target, b)):
                    return element
        return None

    def _single_out(self, colours: list[int], symbol: int) -> list[int]:
        return self._refine([hash((colour, a == symbol)) for a, colour in enumerate(colours)])

    def _refine(self, colours: list[int]) -> list[int]:
        """Recolour each symbol by the coloured programs that it stands in, until no class splits."""
        while True:
            self.visits += self.r + len(self.language) + sum(map(len, self.language))
            if self.visits > MOST_VISITS:
                raise ValueError(
                    f"the language is too large and regular: its {self.r} symbols could not be told apart "
                    f"within the limit of {MOST_VISITS:,} steps"
                )
            places: list[list[tuple[int, int]]] = [[] for _ in colours]
            for program in self.language:
                pattern = hash(tuple((colours[a - 1], program.index(a)) for a in program))
                for slot, a in enumerate(program):
                    places[a - 1].append((pattern, slot))
            refined = [hash((colour, *sorted(seen))) for colour, seen in zip(colours, places, strict=True)]
            if len(set(refined)) <= len(set(colours)):
                return refined
            colours = refined
