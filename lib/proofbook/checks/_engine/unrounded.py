"""The rules under which an exact check runs: nothing is rounded, nothing overflows, and equal means equal."""

import math
import operator
from collections.abc import Iterator, Mapping, Set
from fractions import Fraction
from numbers import Number, Rational
from typing import Any

import numpy as np
import sympy as sp

from proofbook.checks._engine.watch import RELATIONS, Rules
from proofbook.checks.evidence import Undecided

_PLAIN = frozenset({int, bool, Fraction, str, type(None)})
_EXACT = _PLAIN | {np.int64, np.bool_, sp.Integer, sp.Rational}
_WHOLE_FLOATS = 2**53  # every whole number below this is a float
_CONTAINERS = (list, tuple, set, frozenset, dict)
# NumPy's functions and methods, by name: those that may overflow, that round nothing, and that hide floats.
_ACCUMULATING = {"sum", "cumsum", "prod", "cumprod", "trace", "dot", "inner", "outer", "kron", "tensordot"}
_ACCUMULATING |= {"einsum", "matmul", "matrix_power", "add", "subtract", "multiply", "square", "polyval"}
_ACCUMULATING |= {"diff"}
_ARRANGING = {"eye", "identity", "zeros", "ones", "reshape", "copy", "min", "max"}
_TOLERANT = {"isclose", "allclose", "matrix_rank"}


class Unrounded(Rules):
    """Integers are divided as fractions, ``0.1`` is one tenth, and a float that may be rounded is refused."""

    watches_arithmetic = True

    def literal(self, value: float) -> Any:
        if math.isinf(value):
            return value
        number = Fraction(repr(value))
        return number.numerator if number.denominator == 1 else number

    def binary(self, name: str, left: Any, right: Any) -> Any:
        if type(left) in _PLAIN and type(right) in _PLAIN:
            if name == "truediv" or (name == "pow" and right < 0):
                left = Fraction(left)
            result = getattr(operator, name)(left, right)
            return result if type(result) in _PLAIN else _refuse(result)
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            if np.asarray(left).dtype == bool and np.asarray(right).dtype == bool:
                return getattr(operator, name)(left, right)
            if name in ("truediv", "pow"):
                entrywise = np.frompyfunc(lambda a, b: self.binary(name, a, b), 2, 1)
                return _narrowed(entrywise(_widened(left), _widened(right)))
            return _narrowed(getattr(operator, name)(_widened(left), _widened(right)))
        if isinstance(left, np.number | float) or isinstance(right, np.number | float):
            if math.inf in (abs(side) for side in (left, right) if isinstance(side, float)):
                return getattr(operator, name)(left, right)
            return _narrowed(self.binary(name, _widened(left), _widened(right)))
        return getattr(operator, name)(left, right)

    def update(self, name: str, old: Any, change: Any) -> Any:
        """``old += change`` and the like, which alter a container in place."""
        if isinstance(old, list | set | dict):
            return getattr(operator, f"i{name}")(old, change)
        new = self.binary(name, old, change)
        if not isinstance(old, np.ndarray):
            return new
        old[...] = new
        if (old != new).any():
            raise OverflowError(f"an array of {old.dtype} cannot hold the result")
        return old

    def relate(self, relation: str, left: Any, right: Any) -> Any:
        answer = RELATIONS[relation](left, right)
        if type(left) in _EXACT and type(right) in _EXACT:
            return answer
        for side in (left, right):
            if not isinstance(side, _CONTAINERS):
                _require_unrounded(side)
        if relation in ("Eq", "NotEq"):
            if isinstance(answer, np.ndarray) and is_symbolic((left, right)):
                return np.frompyfunc(_equal, 2, 1)(left, right).astype(bool) == (relation == "Eq")
            if answer is (relation == "NotEq") and _equal(left, right):
                return not answer
        elif relation in ("In", "NotIn"):
            searched = (left, right) if isinstance(right, list | tuple) else left  # a look-up stays quick
            if answer is (relation == "NotIn") and is_symbolic(searched):
                return any(_equal(left, member) for member in right) == (relation == "In")
        elif isinstance(answer, sp.Rel) and not answer.free_symbols:
            if not _equal(left, right):
                raise Undecided(f"SymPy cannot decide whether {answer}")
            return relation in ("LtE", "GtE")
        return answer

    def library(self, function: Any, *arguments: Any, **options: Any) -> Any:
        name = getattr(function, "__name__", "")
        owner = getattr(function, "__self__", None)
        if name in _TOLERANT:
            raise ValueError(
                f"{name} works in floats, with a tolerance, so it has no place in an exact check"
            )
        if (function is np.all or function is np.any) and arguments and isinstance(arguments[0], Iterator):
            raise ValueError(f"np.{name} of a generator is always true; use Python's {name}")
        if name in ("pow", "power", "truediv", "divide") and len(arguments) == 2 and not options:
            return self.binary("pow" if name.startswith("pow") else "truediv", *arguments)
        if name == "array_equal" and is_symbolic(arguments):
            return _equal(*(np.asarray(side).tolist() for side in arguments))
        if name in _ACCUMULATING and isinstance(owner, np.ndarray):
            return _narrowed(getattr(_widened(owner), name)(*map(_widened, arguments), **options))
        if name in _ACCUMULATING and getattr(np, name, np.linalg.matrix_power) is function:
            first = arguments[0] if isinstance(arguments[0], str) else np.array(arguments[0], dtype=object)
            return _narrowed(function(*map(_widened, (first, *arguments[1:])), **options))
        result = function(*[int(a) if isinstance(a, np.integer) else a for a in arguments], **options)
        if function is len and isinstance(arguments[0], Set) and is_symbolic(arguments[0]):
            members = list(arguments[0])
            return sum(not any(_equal(a, b) for b in members[:place]) for place, a in enumerate(members))
        if type(result) not in _EXACT and not isinstance(result, _CONTAINERS):
            _require_unrounded(result, whole=name in _ARRANGING)
        return result


def leaves(value: Any) -> Iterator[Any]:
    """What a nest of containers holds, apart from the common kinds of exact number."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, np.ndarray):
            if item.dtype.kind == "O":
                pending.append(item.ravel().tolist())
            elif item.dtype.kind in "fc":
                yield item
        elif isinstance(item, _CONTAINERS) and not isinstance(item, dict):
            if not _EXACT.issuperset(map(type, item)):
                pending.extend(item)
        elif type(item) in _EXACT:
            pass
        elif isinstance(item, Mapping):
            pending += [list(item), list(item.values())]
        elif isinstance(item, sp.MatrixBase):
            pending.append(item.flat())
        else:
            yield item


def is_float(leaf: Any) -> bool:
    if isinstance(leaf, sp.Basic):
        return not leaf.is_Rational and bool(leaf.has(sp.Float, sp.nan))
    if isinstance(leaf, np.ndarray):
        return leaf.dtype.kind in "fc"
    return isinstance(leaf, Number) and not isinstance(leaf, Rational)


def _require_unrounded(value: Any, whole: bool = True) -> None:
    """Infinity is exact, and so may be a small whole number that is held as a float."""
    for leaf in filter(is_float, leaves(value)):
        array = np.asarray(leaf)
        if array.dtype.kind != "f":
            _refuse(leaf)
        if not (np.isinf(array) | (whole & (array == np.rint(array)) & (abs(array) < _WHOLE_FLOATS))).all():
            _refuse(leaf)


def _refuse(value: Any) -> Any:
    raise ValueError(
        f"an exact check met the float {value!r:.60}; use integers (dtype=int), Fraction or SymPy"
    )


def _widened(value: Any) -> Any:
    """NumPy's numbers and whole floats as Python's integers, which do not overflow."""
    if not isinstance(value, np.ndarray | np.number | float):
        return value
    array = np.asarray(value)
    if array.dtype == object:
        return array if _PLAIN.issuperset(map(type, array.flat)) else np.frompyfunc(_widened, 1, 1)(array)
    if array.dtype.kind in "fc":
        _require_unrounded(array)
        if np.isinf(array).any():
            _refuse(value)
        array = array.astype(np.int64)
    return array.astype(object)[()]


def _narrowed(value: Any) -> Any:
    """Back to NumPy's integers where they fit, so that a result can still index, or be shifted."""
    entries = value.flat if isinstance(value, np.ndarray) else [value]
    if set(map(type, entries)) <= {int}:
        try:
            return np.asarray(value, dtype=np.int64)[()]
        except OverflowError:
            pass
    return value


def is_symbolic(value: Any) -> bool:
    return any(isinstance(leaf, sp.Expr) and not leaf.is_Rational for leaf in leaves(value))


def _equal(left: Any, right: Any) -> bool:
    """Equality of values, where ``==`` on SymPy's objects compares how they are written."""
    if left == right:
        return True
    if not is_symbolic((left, right)):
        return False
    if isinstance(left, sp.MatrixBase) and isinstance(right, sp.MatrixBase):
        return left.shape == right.shape and _equal(left.flat(), right.flat())
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        return _includes(left.items(), right.items()) and _includes(right.items(), left.items())
    if isinstance(left, Set) and isinstance(right, Set):
        return _includes(left, right) and _includes(right, left)
    if isinstance(left, list | tuple) and type(left) is type(right):
        return len(left) == len(right) and all(map(_equal, left, right))
    if not all(isinstance(side, sp.Expr | Rational) for side in (left, right)):
        return False
    difference = sp.expand((sp.S(left) - right).doit())
    if difference == 0 or getattr(difference, "is_ZeroMatrix", False):
        return True
    if _is_plain_polynomial(difference) or (difference.is_number and difference.is_zero is False):
        return False
    answer = difference.equals(0) if difference.is_commutative else None
    if answer is None:
        raise Undecided(f"SymPy cannot decide whether {left} equals {right}")
    return bool(answer)


def _includes(larger: Any, smaller: Any) -> bool:
    return all(any(_equal(item, member) for member in larger) for item in smaller)


def _is_plain_polynomial(e: Any) -> bool:
    if e.is_Pow or isinstance(e, sp.MatPow):
        return bool(e.exp.is_Integer and e.exp > 0 and _is_plain_polynomial(e.base))
    if e.is_Add or e.is_Mul:
        return all(map(_is_plain_polynomial, e.args))
    return bool(e.is_Rational or e.is_symbol)
