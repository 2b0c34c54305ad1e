"""The normal form of matrices of symbolic shape: sums of words in letters, with cyclic traces.

A matrix is a dictionary from words to scalar coefficients, and the empty word is an identity matrix. Equal
forms are equal matrices wherever the inverses exist. The caller sees to that, and to the shapes.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import sympy as sp

from proofbook.checks._engine.atoms import Opaque

Word = tuple[Any, ...]
Words = dict[Word, Any]
_INVERSE = sp.Symbol("the inverse of")


class Letter(sp.Basic):  # type: ignore[misc]
    """``Letter(name, name of the transpose, rows, columns)``. The two names agree if it is symmetric."""

    def transposed(self) -> "Letter":
        name, other, rows, columns = self.args
        return Letter(other, name, columns, rows)


class Traced(Opaque):
    """The trace of a word, held under the first of its rotations and of its transpose's."""

    @classmethod
    def eval(cls, word: Any) -> Any:
        forms = (form for whole in (tuple(word), _reversed(tuple(word))) for form in _rotations(whole))
        first = min(forms, key=_key)
        return None if first == tuple(word) else cls(sp.Tuple(*first))


def letter(name: Any, rows: Any, columns: Any, transposed: Any = None) -> Words:
    """One letter. Unless the name of its transpose is given, nothing is known of that."""
    other = sp.Tuple(name, sp.Symbol("transposed")) if transposed is None else transposed
    return _reduced((Letter(name, other, sp.sympify(rows), sp.sympify(columns)),))


def added(*matrices: Words) -> Words:
    total: Words = defaultdict(int)
    for matrix in matrices:
        for word, coefficient in matrix.items():
            total[word] += coefficient
    return {word: coefficient for word, coefficient in total.items() if coefficient != 0}


def scaled(factor: Any, matrix: Words) -> Words:
    return added({word: factor * coefficient for word, coefficient in matrix.items()})


def product(left: Words, right: Words) -> Words:
    return added(*(scaled(x * y, _reduced(a + b)) for a, x in left.items() for b, y in right.items()))


def transposed(matrix: Words) -> Words:
    return {_reversed(word): coefficient for word, coefficient in matrix.items()}


def frozen(matrix: Words) -> Any:
    """The matrix as one SymPy object, to name a letter or to be the argument of an atom."""
    return sp.Tuple(*(sp.Tuple(sp.Tuple(*word), matrix[word]) for word in sorted(matrix, key=_key)))


def thawed(name: Any) -> Words:
    return added(*({tuple(word): coefficient} for word, coefficient in name))


def inverse(matrix: Words, size: Any) -> Words:
    """The inverse of a square matrix. It cancels against that matrix in later products."""
    if len(matrix) == 1:
        ((word, coefficient),) = matrix.items()
        if not word:
            return {(): 1 / coefficient}
        if coefficient != 1:
            return scaled(1 / coefficient, inverse({word: sp.S.One}, size))
        if len(word) == 1 and (original := inverted(word[0])):
            return original
        cut = next((k for k in range(1, len(word)) if word[k].args[2] == size), 0)
        if cut:  # a product of square factors
            return product(inverse({word[cut:]: sp.S.One}, size), inverse({word[:cut]: sp.S.One}, size))
    name, other = (sp.Tuple(_INVERSE, frozen(form)) for form in (matrix, transposed(matrix)))
    return letter(name, size, size, other)


def trace(matrix: Words, size: Any) -> Any:
    """The trace of a square matrix, as a polynomial in ``Traced`` atoms."""
    return sp.Add(*(coefficient * _trace_of_word(word, size) for word, coefficient in matrix.items()))


def _trace_of_word(word: Word, size: Any) -> Any:
    if not word:
        return size
    for turned in _rotations(word):
        if turned[0].args[2] != 1 and (shorter := _reduced(turned)) != {turned: 1}:
            return trace(shorter, turned[0].args[2])
        if turned[0].args[2] == 1:
            return trace(_reduced(turned), sp.S.One)
    return Traced(sp.Tuple(*word))


def _reduced(word: Word) -> Words:
    """Cancel each inverse against the leading word of its matrix, and take out each 1×1 factor."""
    for place, item in enumerate(word):
        if not (original := inverted(item)):
            continue
        lead = max(original, key=_key)
        if not (lead and original[lead].is_Rational):  # any other coefficient might be zero
            continue
        others = {other: -coefficient for other, coefficient in original.items() if other != lead}
        for start, before, after in ((place, (item,), ()), (place - len(lead), (), (item,))):
            end = start + len(lead) + 1
            if start >= 0 and word[start:end] == before + lead + after:
                rest = added({(): sp.S.One}, {before + other + after: c for other, c in others.items()})
                whole = (
                    scaled(c, _reduced(word[:start] + middle + word[end:])) for middle, c in rest.items()
                )
                return scaled(1 / original[lead], added(*whole))
    necks = [k for k, item in enumerate(word) if item.args[2] == 1]
    necks += [len(word)] if word and word[-1].args[3] == 1 else []
    for start, end in pairwise(necks):
        return scaled(Traced(sp.Tuple(*word[start:end])), _reduced(word[:start] + word[end:]))
    return {word: sp.S.One}


def inverted(item: Letter) -> Words:
    """The matrix whose inverse this letter is, if it is one."""
    name = item.args[0]
    return thawed(name[1]) if isinstance(name, sp.Tuple) and name[0] == _INVERSE else {}


def _reversed(word: Word) -> Word:
    return tuple(item.transposed() for item in reversed(word))


def _rotations(word: Word) -> Iterable[Word]:
    return (word[k:] + word[:k] for k in range(len(word)))


def _key(word: Word) -> Any:
    return len(word), [sp.default_sort_key(item.args[0]) for item in word]
