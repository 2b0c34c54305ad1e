"""Identities and inequalities for real matrices of symbolic size, wherever the claim's inverses exist.

Both sides are read into the normal form of ``words``. Two rules finish an identity: Woodbury's formula moves
an inverse or a determinant to a smaller size, and a difference may be multiplied by an invertible matrix.
In an inequality each trace is an inner product, and the solver is given what holds of any inner product.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import sympy as sp

from proofbook.checks._engine import words
from proofbook.checks._engine.atoms import Opaque
from proofbook.checks._engine.scalars import Prove, by_solver, cauchy_schwarz, poles, stand_ins, tidied
from proofbook.checks._engine.words import Traced, Words, added, product, scaled

_ONE: Words = {(): sp.S.One}
_MOST_CLEARED = 3
_HIGHEST_POWER = 12
_SMOOTH = (sp.Add, sp.Mul, sp.Pow, sp.Atom, sp.exp, sp.log, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.erf)


class _OutOfReach(Exception):
    """No rule here applies."""


class _Determinant(Opaque):
    """The determinant of a frozen matrix of a given size."""


class _Form(NamedTuple):
    words: Words
    shape: tuple[Any, Any] = (1, 1)


def equal(lhs: Any, rhs: Any) -> bool:
    """Whether the two sides can be shown equal. A 1×1 matrix is a scalar, and 0 fits any shape."""
    for reader in _readers(lhs, rhs):
        with suppress(_OutOfReach):
            left, right = reader.read(lhs), reader.read(rhs)
            fits = left.shape == right.shape or 0 in (lhs, rhs)
            if fits and _vanishes(added(left.words, scaled(-1, right.words)), _MOST_CLEARED):
                return True
    return False


def holds(goal: Any, facts: Sequence[Any] = (), prove: Prove = by_solver) -> bool:
    """Whether a relation between scalars, such as traces and 1×1 products, follows from the facts."""
    tried = set()
    for reader in _readers(*goal.args):
        with suppress(_OutOfReach):
            claim = reader.relation(goal)
            known = poles(claim)
            for fact in facts:
                with suppress(_OutOfReach):
                    known.append(reader.relation(fact))
            if claim in tried:
                continue
            tried.add(claim)
            for problem in _problems(claim, known):
                first, *rest = problem.xreplace(stand_ins(problem, Opaque))
                if prove(rest, first):
                    return True
    return False


def _readers(*sides: Any) -> Iterator["_Reader"]:
    """One reader for each direction in which Woodbury's formula may be used."""
    shapes = {size for matrix in sp.Tuple(*sides).atoms(sp.MatrixSymbol) for size in matrix.shape}
    sizes = sorted(shapes - {1}, key=sp.default_sort_key)
    for order in [[], sizes, sizes[::-1]] if len(sizes) > 1 else [[]]:
        reader = _Reader([1, *order])
        for side in sides:  # a first reading learns which matrices are invertible
            for node in sp.postorder_traversal(side):
                if isinstance(node, sp.MatPow):
                    with suppress(_OutOfReach):
                        reader.read(node)
        yield reader


def _vanishes(matrix: Words, clearings: int) -> bool:
    """Whether the matrix is zero, perhaps once it is multiplied by what one of its ends inverts."""
    matrix = _tidied(matrix)
    for side in (matrix, _transposed(matrix)) if clearings else ():
        for first in dict.fromkeys(word[0] for word in side if word):
            if original := words.inverted(first):
                terms = (
                    {w[1:]: c} if w[:1] == (first,) else product(original, {w: c}) for w, c in side.items()
                )
                if _vanishes(added(*terms), clearings - 1):
                    return True
    return not matrix


class _Reader:
    """SymPy's expressions as words. ``sizes`` lists the sizes from the one treated as smallest."""

    def __init__(self, sizes: list[Any]) -> None:
        self.sizes = sizes
        self.invertible: set[Any] = set()

    def relation(self, e: Any) -> Any:
        if not e.has(sp.MatrixExpr):
            return e
        if not e.is_Relational:
            raise _OutOfReach
        return e.func(self.scalar(e.lhs), self.scalar(e.rhs), evaluate=False)

    def scalar(self, e: Any) -> Any:
        form = self.read(e)
        if form.shape != (1, 1):
            raise _OutOfReach
        return tidied(form.words.get((), sp.S.Zero))

    def read(self, e: Any) -> _Form:
        if isinstance(e, sp.MatrixSymbol):
            return _Form(words.letter(e, *e.shape), e.shape)
        if isinstance(e, sp.Identity | sp.ZeroMatrix):
            return _Form(_ONE if e.is_Identity else {}, e.shape)
        if isinstance(e, sp.Transpose):
            return _Form(_transposed(self.read(e.arg).words), e.shape)
        if isinstance(e, sp.Derivative) and e.has(sp.MatrixExpr):
            form = self.read(e.expr)
            for variable, count in e.variable_count:
                for _ in range(_small(count)):
                    form = self.derivative(form, variable)
            return form
        if isinstance(e, sp.Add):
            terms = [self.read(term) for term in e.args]
            if len({term.shape for term in terms}) > 1:
                raise _OutOfReach
            return _Form(added(*(term.words for term in terms)), terms[0].shape)
        if isinstance(e, sp.Mul):
            factors = [self.read(factor) for factor in e.args]
            shapes = [factor.shape for factor in factors if factor.shape != (1, 1)] or [(1, 1)]
            if len(shapes) > 1 and not e.is_MatMul:
                raise _OutOfReach
            return _Form(reduce(product, (factor.words for factor in factors)), (shapes[0][0], shapes[-1][1]))
        if isinstance(e, sp.MatPow) and e.shape != (1, 1):
            base = self.read(e.base).words
            factor = self.inverse(base, e.rows) if e.exp.is_negative else base
            return _Form(reduce(product, [factor] * _small(abs(e.exp)), _ONE), e.shape)
        value = self._number(e)
        if value.has(sp.nan, sp.zoo):
            raise _OutOfReach
        return _Form(scaled(value, _ONE))

    def _number(self, e: Any) -> Any:
        if isinstance(e, sp.Trace | sp.Determinant):
            matrix, (size, _) = self.read(e.arg)
            return words.trace(matrix, size) if e.func is sp.Trace else self.determinant(matrix, size)
        if isinstance(e, sp.KroneckerDelta) and e.args[2:] and e.args[2][0] == 0:
            return _entry(_Form(_ONE, (e.args[2][1] + 1,) * 2), *e.args[:2])
        if isinstance(e, sp.matrices.expressions.matexpr.MatrixElement):
            return _entry(self.read(e.parent), e.i, e.j)
        if isinstance(e, sp.Pow | sp.MatPow):
            return self.scalar(e.base) ** self.scalar(e.exp)
        if not isinstance(e, sp.Expr) or e.is_Matrix or not e.is_commutative:
            raise _OutOfReach
        if not e.has(sp.MatrixExpr):
            return e
        if isinstance(e, sp.Sum):
            return reduce(self._contracted, e.limits, self.scalar(e.function))
        if isinstance(e, sp.Function | sp.Max | sp.Min):
            return e.func(*map(self.scalar, e.args))
        raise _OutOfReach

    def _contracted(self, term: Any, limit: Any) -> Any:
        """A sum over an index. With b the index's unit vector, the terms bᵀWb add up to the trace of W."""
        index, low, high = limit
        size = high + 1
        unit = _unit(index, size)
        half = {}  # of the second derivative by b
        if size != 1:
            slope = self._slope(_Form({(): term}), unit, (size, 1))
            half = scaled(sp.S.Half, self._slope(slope, unit, (size, 1)).words)
        constant = tidied(term - _entry(_Form(half, (size, size)), index, index))
        total = tidied(words.trace(half, size)) + size * constant
        if low != 0 or not size.is_nonnegative or sp.Tuple(constant, words.frozen(_tidied(half))).has(index):
            raise _OutOfReach
        return total

    def inverse(self, matrix: Words, size: Any) -> Words:
        """The inverse of a matrix that is known to have one."""
        scale, matrix = _monic(matrix)
        if not matrix:
            raise _OutOfReach
        if update := self._update(matrix, size):
            base, left, right, neck = update
            base = self.inverse(base, size)
            core = self.inverse(added(_ONE, _chain(right, base, left)), neck)
            result = added(base, scaled(-1, _chain(base, left, core, right, base)))
        else:
            result = words.inverse(matrix, size)
        for form in (matrix, result, _transposed(matrix), _transposed(result)):
            self.invertible.add(words.frozen(_monic(form)[1]))
        return scaled(1 / scale, result)

    def determinant(self, matrix: Words, size: Any) -> Any:
        scale, matrix = _monic(matrix)
        if scale != 1:
            return scale**size * self.determinant(matrix, size)
        if set(matrix) <= {()}:
            return matrix.get((), sp.S.Zero) ** size
        if update := self._update(matrix, size):
            base, left, right, neck = update
            core = added(_ONE, _chain(right, self.inverse(base, size), left))
            return self.determinant(base, size) * self.determinant(core, neck)
        if len(matrix) == 1:
            ((word, coefficient),) = matrix.items()
            cut = next((k for k in range(1, len(word)) if word[k].args[2] == size), 0)
            if cut or coefficient != 1:
                parts = ({word[:cut]: coefficient}, {word[cut:]: sp.S.One})
                return sp.Mul(*(self.determinant(part, size) for part in parts))
            if len(word) == 1 and (original := words.inverted(word[0])):
                return 1 / self.determinant(original, size)
        forms = (words.frozen(form) for form in (matrix, _transposed(matrix)))
        return _Determinant(min(forms, key=sp.default_sort_key), size)

    def _is_invertible(self, matrix: Words) -> bool:
        matrix = _monic(matrix)[1]
        return _is_definite(matrix) or words.frozen(matrix) in self.invertible

    def _update(self, matrix: Words, size: Any) -> tuple[Words, Words, Words, Any] | None:
        """Write the matrix as an invertible base plus a product that passes through a smaller size."""
        for neck in self.sizes[: self.sizes.index(size)] if size in self.sizes else [1]:
            for word, coefficient in words.thawed(words.frozen(matrix)).items():
                cut = next((k for k in range(1, len(word)) if word[k].args[2] == neck), 0)
                base = {other: c for other, c in matrix.items() if other != word}
                if cut and self._is_invertible(base):
                    return base, {word[:cut]: coefficient}, {word[cut:]: sp.S.One}, neck
        return None

    def derivative(self, form: _Form, variable: Any) -> _Form:
        if isinstance(variable, sp.MatrixSymbol):
            return self._slope(form, words.letter(variable, *variable.shape), variable.shape)
        if not variable.is_Symbol or variable.is_integer:
            raise _OutOfReach
        return _Form(self._moved(form.words, {variable: _ONE}), form.shape)

    def _slope(self, form: _Form, variable: Words, shape: tuple[Any, Any]) -> _Form:
        """The gradient of a scalar, or the transposed Jacobian of a vector, read from its differential."""
        if shape == (1, 1) or form.shape[1] != 1 or (form.shape[0] != 1 and shape[1] != 1):
            raise _OutOfReach
        ((letter,),) = variable
        ((step,),) = words.letter(sp.Dummy(), *shape)
        moves = {letter: {(step,): sp.S.One}, letter.transposed(): {(step.transposed(),): sp.S.One}}
        rows = []
        for word, coefficient in self._moved(form.words, moves).items():
            if word[-1:] == (step,):
                rows.append({word[:-1]: coefficient})
            for atom, slope in _partials(coefficient, step.args[0]):
                cycle = tuple(atom.args[0])
                (cycle,) = [cycle] if step in cycle else words.transposed({cycle: 1})
                place = cycle.index(step)
                rows.append(_chain({word: slope}, {cycle[place + 1 :]: 1}, {cycle[:place]: 1}))
        return _Form(_transposed(added(*rows)), (shape[0], shape[1] * form.shape[0]))

    def _moved(self, matrix: Words, moves: dict[Any, Words]) -> Words:
        """The differential of a matrix, given those of some letters or of a scalar symbol."""
        terms = []
        for word, coefficient in matrix.items():
            for atom, slope in _partials(coefficient, *moves):
                terms.append({word: slope * self._moved_atom(atom, moves)})
            for place, letter in enumerate(word):
                change = moves.get(letter, {})
                if original := words.inverted(letter):
                    change = _chain({(letter,): -1}, self._moved(original, moves), {(letter,): 1})
                terms.append(_chain({word[:place]: coefficient}, change, {word[place + 1 :]: 1}))
        return added(*terms)

    def _moved_atom(self, atom: Any, moves: dict[Any, Words]) -> Any:
        if isinstance(atom, Traced):
            word = tuple(atom.args[0])
            return words.trace(self._moved({word: sp.S.One}, moves), word[0].args[2])
        if isinstance(atom, _Determinant):
            matrix, size = words.thawed(atom.args[0]), atom.args[1]
            if not self._is_invertible(matrix):
                raise _OutOfReach
            return atom * words.trace(product(self.inverse(matrix, size), self._moved(matrix, moves)), size)
        return sp.S.One


def _partials(e: Any, *moving: Any) -> Iterator[tuple[Any, Any]]:
    """Each atom of a smooth scalar that holds something moving, with the derivative by that atom."""
    names = stand_ins(e, Opaque)
    plain = sp.S(e).xreplace(names)
    atoms = {name: atom for atom, name in names.items()}
    for name in sorted(plain.free_symbols, key=str):
        if (atom := atoms.get(name, name)).has(*moving):
            if any(node.has(name) and not isinstance(node, _SMOOTH) for node in sp.preorder_traversal(plain)):
                raise _OutOfReach
            yield atom, plain.diff(name).xreplace(atoms)


def _small(count: Any) -> int:
    if not (count.is_Integer and count <= _HIGHEST_POWER):
        raise _OutOfReach
    return int(count)


def _chain(*factors: Words) -> Words:
    return reduce(product, factors)


def _tidied(matrix: Words) -> Words:
    return added({word: tidied(coefficient) for word, coefficient in matrix.items()})


def _transposed(matrix: Words) -> Words:
    return product(_ONE, words.transposed(matrix))


def _monic(matrix: Words) -> tuple[Any, Words]:
    """Divide by the coefficient of the leading word, if that cannot be zero."""
    matrix = _tidied(matrix)
    scale = words.frozen(matrix)[-1][1] if matrix else sp.S.One
    return (scale, _tidied(scaled(1 / scale, matrix))) if scale.is_nonzero else (sp.S.One, matrix)


def _is_square(word: Any) -> bool:
    """Whether the word is YᵀY for some Y."""
    return len(word) % 2 == 0 and word in words.transposed({word: 1})


def _is_definite(matrix: Words) -> bool:
    squares = all(_is_square(word) and coefficient.is_nonnegative for word, coefficient in matrix.items())
    return bool(squares and () in matrix and matrix[()].is_positive)


def _unit(index: Any, size: Any) -> Words:
    return _ONE if size == 1 else words.letter(sp.Tuple(sp.Symbol("unit"), index, size), size, 1)


def _entry(form: _Form, row: Any, column: Any) -> Any:
    entry = _chain(words.transposed(_unit(row, form.shape[0])), form.words, _unit(column, form.shape[1]))
    return entry.get((), sp.S.Zero)


class _Half(NamedTuple):
    """A trace is the inner product of the two halves of its word."""

    word: Any
    rows: Any
    columns: Any


def _halves(traces: set[Any]) -> list[_Half]:
    halves = set()
    for atom in traces:
        turns = [tuple(atom.args[0][k:]) + tuple(atom.args[0][:k]) for k in range(len(atom.args[0]))]
        for word in [turn for turn in turns if turn[0].args[2] == 1] or turns:
            for cut in (len(word) // 2, (len(word) + 1) // 2):
                for half in (word[cut:], *words.transposed({word[:cut]: 1})):
                    halves.add(_Half(half, word[cut - 1].args[3], word[0].args[2]))
    for half, _, columns in list(halves):  # if R inverts YᵀY + ..., then YR has a known norm
        for word in filter(_is_square, words.inverted(half[0]) if half else ()):
            if root := word[len(word) // 2 :]:
                halves.add(_Half(root + half, root[0].args[2], columns))
    return sorted(
        halves, key=lambda half: sp.default_sort_key((half.columns, [x.args[0] for x in half.word]))
    )


def _inner(first: _Half, second: _Half) -> Any:
    if (first.rows, first.columns) != (second.rows, second.columns):
        return None
    return words.trace(product(words.transposed({first.word: 1}), {second.word: sp.S.One}), first.columns)


def _norm(word: Any) -> Any:
    half = _Half(word, word[0].args[2], word[-1].args[3])
    return _inner(half, half)


def _problems(claim: Any, facts: list[Any]) -> Iterator[Any]:
    """Tuples of a goal and its facts, any one of which settles the claim."""
    whole = sp.Tuple(claim, *facts)
    facts = facts + [d > 0 for d in whole.atoms(_Determinant) if _is_definite(words.thawed(d.args[0]))]
    halves = _halves(whole.atoms(Traced))
    # What is linear in inner products is a sum over entries, so it holds if it does with numbers for halves.
    normed = {_inner(half, half): half for half in reversed(halves) if claim.has(_inner(half, half))}
    entries = {half: sp.Dummy(real=True) for half in normed.values()}
    pairs = {_inner(u, v): entries[u] * entries[v] for u, v in combinations_with_replacement(entries, 2)}
    pairs = {atom: pair for atom, pair in pairs.items() if isinstance(atom, Traced)}
    names = stand_ins(claim, Opaque)
    unknowns = [names[atom] for atom in pairs if atom in names]
    gap = (claim.lhs - claim.rhs).xreplace(names)
    if unknowns and claim.rel_op != "!=" and (linear := gap.as_poly(*unknowns)) and linear.is_linear:
        scalar = claim.func(*(side.xreplace(names | pairs) for side in claim.args), evaluate=False)
        yield sp.Tuple(scalar, *(fact.xreplace(names) for fact in facts if not fact.has(*pairs)))
        if (
            not facts
            and len(unknowns) == len(names)
            and not any(map(words.inverted, claim.atoms(words.Letter)))
        ):
            return  # nothing else is known of such halves
    facts += cauchy_schwarz(halves, _inner, whole.atoms(Traced))
    yield sp.Tuple(claim, *facts)
    if splits := [(word, cut) for word, *_ in halves for cut in range(1, len(word))]:
        yield sp.Tuple(claim, *facts, *(_norm(w) <= _norm(w[:cut]) * _norm(w[cut:]) for w, cut in splits))
