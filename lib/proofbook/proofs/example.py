"""Evaluate formulas at a numerical example, in floating point, sharing nothing with the normal forms.

No proof rests on this. It shows that the hypotheses can be met and that the near miss is false, and it tells
an author at what values a line fails.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from itertools import combinations
from typing import Any

import numpy as np

from proofbook.proofs.obligations import in_class, is_linear
from proofbook.proofs.terms import COMPARISONS, NUMBERS, UNBOUNDED, Domain, Shape, Term, declared, variables

Place = dict[Any, Any]  # a value for each free variable, and under "coarse" which grid is in use
_CANCELLED = 1e-11  # a sum this much smaller than its terms is 0
_TIE = 1e-9
_NODES = {0: 1, 1: 40_001, 2: 601, 3: 71, 4: 29}  # along each axis, by the dimension of a normal mean
_RADIUS = {0: 1, 1: 36, 2: 36, 3: 14, 4: 9}
_MOST_INDICES = 300


class Unevaluable(Exception):
    """The example gives some term no value."""


@dataclass(frozen=True, eq=False)
class _Noise:
    """Sample points of a normal space: rows of independent standard normals, one column to a coordinate.

    With ``nodes``, the rows are the origin and a basis, and the points are the nodes in that basis.
    """

    rows: Any
    nodes: Any = None
    slopes: list[Any] = field(default_factory=list)


def _rounded(total: Any, size: Any) -> Any:
    return np.where(np.abs(total) < _CANCELLED * size, 0.0, total)


def _add(*parts: Any) -> Any:
    return _rounded(sum(parts), sum(map(np.abs, parts)))


def _entries(matrix: Any) -> Any:
    return _rounded(matrix.sum(axis=(-2, -1)), np.abs(matrix).sum(axis=(-2, -1)))


def _kron(a: Any, b: Any) -> Any:
    blocks = np.einsum("...ij,...kl->...ikjl", a, b)
    return blocks.reshape(*blocks.shape[:-4], a.shape[-2] * b.shape[-2], -1)


def _spectrum(matrix: Any) -> Any:
    values = np.linalg.eigvalsh((matrix + matrix.mT) / 2)
    return _rounded(values, np.abs(values).max(axis=-1, keepdims=True))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "cosh", "sinh", "abs", "floor")},
    "ceiling": np.ceil,
    "pi": lambda: np.float64(np.pi),
    "add": _add,
    "sub": lambda a, b: _add(a, -b),
    "neg": operator.neg,
    "pow": np.power,
    "max": lambda *parts: reduce(np.maximum, parts),
    "min": lambda *parts: reduce(np.minimum, parts),
    "indicator": lambda truth: np.asarray(truth, dtype=float),
    "cases": np.where,
    "finite": np.isfinite,
    "not": np.logical_not,
    "transpose": lambda a: a.mT,
    "trace": lambda a: _entries(a * np.eye(a.shape[-1])),
    "dot": lambda a, b: _entries(a * b),
    "norm": lambda a: np.sqrt(_entries(a * a)),
    "opnorm": lambda a: np.linalg.matrix_norm(a, ord=2),
    "det": lambda a: _rounded(np.linalg.det(a), np.linalg.norm(a, axis=-1).prod(axis=-1)),
    "inv": np.linalg.inv,
    "lowest": lambda a: _spectrum(a)[..., 0],
    "highest": lambda a: _spectrum(a)[..., -1],
    "kron": _kron,
    "vec": lambda a: a.mT.reshape(*a.shape[:-2], -1, 1),
    "eye": lambda size: np.eye(int(size)),
    "zeros": lambda rows, columns: np.zeros((int(rows), int(columns))),
    "unit": lambda place, size: (np.arange(1, size + 1) == place)[:, None] * 1.0,
}


_TOTALS: dict[str, tuple[float, Callable[..., Any]]] = {
    "sum": (0.0, _add),
    "product": (1.0, np.multiply),
    "inf": (np.inf, np.minimum),
    "sup": (-np.inf, np.maximum),
}


@cache
def _grid(dimension: int, coarse: bool) -> tuple[Any, Any]:
    """Nodes and weights for a standard normal mean: an even grid, which kinks and far tails do not defeat."""
    axis = np.linspace(-1, 1, _NODES[dimension]) * _RADIUS[dimension]
    axis = axis * 1.17 + 0.31 * np.ptp(axis) / len(axis) if coarse else axis + 0.13 * np.ptp(axis) / len(axis)
    nodes = (
        np.stack(np.meshgrid(*[axis] * dimension), axis=-1).reshape(-1, dimension)
        if dimension
        else np.zeros((1, 0))
    )
    nodes = nodes[np.linalg.norm(nodes, axis=1) <= _RADIUS[dimension]]
    weights = np.exp(-(nodes**2).sum(axis=1) / 2)
    return nodes, weights / weights.sum()


def _grid_error(sides: Any, again: Any) -> Any:
    """A generous error for two sides that hold normal means, from their values on a second grid."""
    moved = np.abs(sides[0] - again[0]) + np.abs(sides[1] - again[1])
    size = np.abs(sides[0]) + np.abs(sides[1])
    return np.where(moved > _TIE * size, 10 * moved + size / 1000, 0)


class Example:
    """Values for the symbols of a statement. The guide's page on scripts lists the forms they may take."""

    def __init__(self, symbols: list[Term], values: Mapping[Any, Any]) -> None:
        if not isinstance(values, Mapping) or not all(hasattr(key, "sort") for key in values):
            raise TypeError("an example maps a script's symbols and spaces to values, as in {n: 3}")
        self.given = dict(values)
        self._values = {_key(key): value for key, value in values.items()}
        self._symbols = symbols
        self._means: dict[Any, Any] = {}
        self._columns: dict[Any, slice] = {}
        self._widths: dict[Domain, int] = {}
        if missing := [s for s in symbols if s not in self._values and not s.label.law]:
            raise Unevaluable(f"it has no value for {', '.join(map(str, missing))}")
        for symbol in symbols:
            value = self._values.get(symbol)
            single = not symbol.args and symbol.sort in NUMBERS and not isinstance(value, Term)
            if single and (isinstance(value, str | list | tuple | None) or value != value):
                raise Unevaluable(f"{symbol} must be one number, not {value!r}")
            moments = symbol.label.moments
            if (
                isinstance(value, Term)
                and moments
                and symbol.args[-1].sort not in self._values
                and not in_class(value, symbol.args[-1], moments)
            ):
                raise Unevaluable(f"{value} is not known to have the moments that {symbol} is declared with")
            for place in self._places(symbol.args[:-1], {}) if symbol.label.law else ():
                space = symbol.args[-1].sort
                start = self._widths.get(space, 0)
                self._widths[space] = start + (
                    int(self._value(symbol.sort.rows, {})) if isinstance(symbol.sort, Shape) else 1
                )
                self._columns[symbol, *(float(place[v]) for v in symbol.args[:-1])] = slice(
                    start, self._widths[space]
                )

    def __str__(self) -> str:
        shown = [
            f"{s} = {self._values[s]}" for s in self._symbols if not s.args and s.sort in ("integer", "real")
        ]
        return ", ".join(shown) or "the example"

    def failure(self, claim: Term, lenient: bool = True) -> str:
        """Say where the formula is false, if it is. With ``lenient``, a near tie does not count."""
        try:
            with np.errstate(all="ignore"):
                for place in self._places(variables(claim), {}):
                    if not np.all(self._truth(claim, place, lenient)):
                        return self._explained(claim, place, lenient)
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise Unevaluable(f"{claim} fails with {error!r}") from None
        return ""

    def _explained(self, claim: Term, place: Place, lenient: bool) -> str:
        worst = np.argmin(np.ravel(self._truth(claim, place, lenient)))
        while claim.plain.op in ("implies", "and"):
            parts = claim.plain.args[claim.plain.op == "implies" :]
            claim = next(part for part in parts if not np.all(self._truth(part, place, lenient)))
        at = "".join(f"with {v} = {_brief(x)}, " for v, x in place.items() if not isinstance(x, _Noise))
        if claim.plain.op not in COMPARISONS or isinstance(claim.plain.args[0].sort, Shape):
            return f"{at}{claim} does not hold"
        left, right = (np.ravel(self._value(side, place)) for side in claim.plain.args)
        return f"{at}the sides are {left[worst % len(left)]:.8g} and {right[worst % len(right)]:.8g}"

    def _places(self, free: Any, place: Place) -> Iterator[Place]:
        if not free:
            yield place
            return
        for value in self._range(free[0], free[0].label.low, free[0].label.high, place, whole=False):
            yield from self._places(free[1:], place | {free[0]: value})

    def _range(self, variable: Term, low: Term, high: Term, place: Place, whole: bool) -> Any:
        """All the values of a variable or, unless ``whole``, some of them."""
        a, b = (None if end == UNBOUNDED else float(self._value(end, place)) for end in (low, high))
        rng = np.random.default_rng(0)
        if variable.sort in self._widths:
            return [
                _Noise(
                    rng.standard_normal((96, self._widths[variable.sort]))
                    * np.repeat([0.3, 1, 3], 32)[:, None]
                )
            ]
        if isinstance(variable.sort, Domain):
            return range(len(self._weights(variable.sort)))
        if variable.sort == "integer" and a is not None and b is not None:
            if b - a > _MOST_INDICES:
                raise Unevaluable(f"{variable} has more than {_MOST_INDICES} values; choose smaller sizes")
            return np.arange(a, b + 1)
        if variable in self._values:
            listed = [self._shaped(value, variable) for value in self._values[variable]]
        elif whole:
            raise Unevaluable(f"give {variable} a list of values, among them the one where the extremum lies")
        elif isinstance(variable.sort, Shape):
            listed = list(rng.standard_normal((4, *(int(self._value(side, {})) for side in variable.sort))))
        else:
            steps = np.arange(6.0) if variable.sort == "integer" else np.array([0, 0.1, 0.5, 0.9, 1, 2.3, 7])
            listed = list(
                a + (b - a) * steps
                if a is not None and b is not None
                else (b if a is None and b is not None else a or 0) + np.r_[steps, -steps[1:]]
            )
        return [x for x in listed if (a is None or x >= a) and (b is None or x <= b)]

    def _weights(self, space: Domain) -> Any:
        if space not in self._values:
            raise Unevaluable(f"give {space.name} {'a size' if space.kind == 'set' else 'a list of weights'}")
        weights = (
            np.ones(self._values[space]) if space.kind == "set" else np.array(self._values[space], float)
        )
        if (
            not weights.ndim
            or not len(weights)
            or weights.min() < 0
            or (space.kind == "probability" and abs(weights.sum() - 1) > _TIE)
        ):
            raise Unevaluable(f"{self._values[space]} does not make {space.name} a {space.kind}")
        return weights

    def _truth(self, claim: Term, place: Place, lenient: bool = False, twice: bool = True) -> Any:
        claim = claim.plain
        if claim.op in ("and", "or", "implies"):
            # A later part may be undefined where an earlier one settles the matter.
            settles = claim.op != "and"
            settled = np.False_
            for k, part in enumerate(claim.args):
                premise = claim.op == "implies" and k == 0
                settled = settled | (
                    self._truth(part, place, lenient and not premise, twice) == (settles != premise)
                )
                if np.all(settled):
                    break
            return settled == settles
        if claim.op in COMPARISONS:
            return self._compared(claim, place, lenient, twice)
        if claim.op == "not":
            return ~self._truth(claim.args[0], place, False, twice)
        if claim.op == "normal":
            return np.bool_(self._is_normal(claim, place, lenient))
        if claim.op == "independent":
            return np.bool_(self._is_independent(claim, place))
        if claim.op == "integrable":
            return np.all(np.isfinite(self._mean(claim.args[0], claim.args[-1], place)))
        return np.asarray(self._operated(claim, place), dtype=bool)

    def _compared(self, claim: Term, place: Place, lenient: bool, twice: bool) -> Any:
        left, right = (self._value(side, place) for side in claim.args)
        if twice and (np.all(np.isnan(left)) or np.all(np.isnan(right))):
            raise Unevaluable(f"a side of {claim} is not a number")
        size = np.abs(left) + np.abs(right)
        allowance = _TIE * np.where(np.isfinite(size), size, 0)
        tie = (np.abs(left - right) <= allowance) | (left == right)
        if twice and self._means:
            again = [self._value(side, place | {"coarse": True}) for side in claim.args]
            allowance = allowance + _grid_error((left, right), again)
            logs = np.log(left), np.log(right)
            apart = np.abs(logs[0] - logs[1]) > 0.01 + _grid_error(logs, list(map(np.log, again)))
            tie |= (np.abs(left - right) <= allowance) & ~apart
        unknown = np.isnan(left) | np.isnan(right)  # at some sample points, which a premise may rule out
        if isinstance(claim.args[0].sort, Shape):
            tie = (np.abs(left - right) <= allowance.max(axis=(-2, -1), keepdims=True)).all(axis=(-2, -1))
            unknown = unknown.any(axis=(-2, -1))
        if claim.op in ("eq", "ne"):
            holds = tie if claim.op == "eq" else ~tie
        else:
            holds = np.where(tie, claim.op in ("le", "ge"), getattr(operator, claim.op)(left, right))
        # Underflow and rounding can make a tie of a strict inequality, but not an exact tie away from 0.
        blurred = tie & np.any((left != right) | (left == 0)) if claim.args[0].sort == "real" else False
        return holds | (lenient & (unknown | blurred))

    def _value(self, item: Term, place: Place) -> Any:
        item = item.plain
        if item.sort == "truth":
            return self._truth(item, place, twice=False)
        for point in item.free:
            noise = place[point]
            if isinstance(noise, _Noise) and noise.nodes is not None and is_linear(item, point):
                values = self._value(item, place | {point: replace(noise, nodes=None)})
                values = np.broadcast_to(
                    values, (len(noise.rows), *values.shape[values.ndim - 2 * isinstance(item.sort, Shape) :])
                )
                noise.slopes.append((values[1:] - values[0]).reshape(len(values) - 1, values[0].size))
                return values[0] + np.tensordot(noise.nodes, values[1:] - values[0], 1)
        return self._operated(item, place)

    def _operated(self, item: Term, place: Place) -> Any:
        if item.op in ("number", "variable"):
            return np.float64(item.label) if item.op == "number" else place[item]
        if item.op == "symbol":
            return self._symbol(item, place)
        if item.op == "mean":
            return self._mean(item.args[0], item.args[-1], place)
        if item.op in ("sum", "product", "inf", "sup"):
            variable, low, high, where, body = item.args
            places = (place | {variable: x} for x in self._range(variable, low, high, place, whole=True))
            start, join = _TOTALS[item.op]
            total = np.full(
                [int(self._value(side, {})) for side in item.sort] if isinstance(item.sort, Shape) else [],
                start,
            )
            for inner in places:
                if np.any(allowed := self._value(where, inner)):
                    total = join(total, np.where(allowed, self._value(body, inner), start))
            return total
        if item.op == "cases" and np.ndim(truth := self._value(item.args[0], place)) == 0:
            return self._value(item.args[1 if truth else 2], place)
        values = [self._value(arg, place) for arg in item.args]
        if item.op not in ("mul", "div"):
            return _OPERATIONS[item.op](*values)
        if all(isinstance(arg.sort, Shape) for arg in item.args):
            return _rounded(values[0] @ values[1], np.abs(values[0]) @ np.abs(values[1]))
        if isinstance(item.sort, Shape):
            values = [
                x if isinstance(arg.sort, Shape) else np.asarray(x)[..., None, None]
                for x, arg in zip(values, item.args, strict=True)
            ]
        return (
            values[0] * values[1]
            if item.op == "mul"
            else values[0] / np.where(values[1] == 0, np.nan, values[1])
        )

    def _symbol(self, item: Term, place: Place) -> Any:
        symbol = declared(item)
        at = place | {v: self._value(arg, place) for v, arg in zip(symbol.args, item.args, strict=True)}
        if symbol.label.law:
            noise = at[symbol.args[-1]].rows[
                :, self._columns[symbol, *(float(at[v]) for v in symbol.args[:-1])]
            ]
            mean, variance = symbol.label.law
            if not isinstance(item.sort, Shape):
                return self._value(mean, at) + np.sqrt(self._value(variance, at)) * noise[:, 0]
            if variance.plain.op != "eye":
                values, vectors = np.linalg.eigh(self._value(variance, at))
                noise = noise @ (vectors * np.sqrt(_rounded(values, values.max()))).T
            return self._value(mean, at) + noise[..., None]
        value = self._values[symbol]
        if isinstance(value, Term):
            return self._value(value, at)
        if callable(value):
            return self._shaped(
                value(*(int(at[v]) if v.sort == "integer" else at[v] for v in symbol.args)), symbol
            )
        for parameter in symbol.args:
            if np.ndim(value) == 0:  # one number stands for a constant family
                break
            first = 0 if isinstance(parameter.sort, Domain) else self._value(parameter.label.low, at)
            if not 0 <= at[parameter] - first < len(value):
                raise Unevaluable(f"{symbol.label.name} has no value at {parameter} = {at[parameter]:g}")
            value = value[int(at[parameter] - first)]
        return self._shaped(value, symbol)

    def _shaped(self, value: Any, owner: Term) -> Any:
        array = np.asarray(value, dtype=float)
        if isinstance(owner.sort, Shape):
            size = tuple(int(self._value(side, {})) for side in owner.sort)
            array = array[:, None] if array.ndim == 1 and size[1] == 1 else array
            if array.shape[-2:] != size:
                raise Unevaluable(f"{owner} must have shape {size}, not {array.shape}")
        elif owner.sort != "real" and np.any(array % 1):
            raise Unevaluable(f"{owner} must be a whole number, not {value}")
        return array

    def _probed(self, point: Term, body: Term, place: Place) -> _Noise:
        """Evaluate once at the origin, to learn the slopes of all the linear forms that the body reads."""
        width = self._widths[point.sort]
        probe = _Noise(np.eye(width + 1, width, -1), np.zeros((1, width)))
        self._value(body, place | {point: probe})
        return probe

    def _mean(self, point: Term, body: Term, place: Place) -> Any:
        if point.sort not in self._widths:
            weights = enumerate(self._weights(point.sort))
            return _add(*(weight * self._value(body, place | {point: k}) for k, weight in weights))
        if point not in body.free:
            return self._value(body, place)
        others = [place[v] for v in variables(body) if v in body.free - {point}]
        if any(isinstance(value, _Noise) for value in others):
            raise Unevaluable("a normal mean depends on the point of another normal space")
        key = point, body, place.get("coarse", False), *(np.asarray(value).tobytes() for value in others)
        if key not in self._means:
            slopes = np.hstack(
                [np.zeros((self._widths[point.sort], 1)), *self._probed(point, body, place).slopes]
            )
            lengths = np.linalg.norm(slopes, axis=0)
            directions, sizes, _ = np.linalg.svd(slopes / np.where(lengths, lengths, 1), full_matrices=False)
            basis = directions[:, sizes > _TIE].T
            if len(basis) not in _NODES:
                raise Unevaluable(
                    f"a normal mean needs {len(basis)} dimensions, and 4 is the most; choose smaller sizes"
                )
            nodes, weights = _grid(len(basis), key[2])
            values = self._value(
                body, place | {point: _Noise(np.vstack([0 * directions[:, 0], basis]), nodes)}
            )
            values = values * np.ones((len(weights), *[1] * 2 * isinstance(body.sort, Shape)))
            self._means[key] = _rounded(
                np.tensordot(weights, values, 1), np.tensordot(weights, np.abs(values), 1)
            )
        return self._means[key]

    def _is_normal(self, claim: Term, place: Place, lenient: bool) -> bool:
        law, mean, variance = claim.args
        point, *_, body = law.args
        if point.sort not in self._widths or not is_linear(body, point) or point not in body.free:
            return lenient
        if (
            body.plain.op == "symbol"
            and (mean, variance) == tuple(body.plain.label.law)
            and variance.plain.op == "eye"
        ):
            return True
        probe = self._probed(point, body, place)
        centre = self._value(body, place | {point: _Noise(probe.rows[:1])})[0]
        found = (centre, probe.slopes[0].T @ probe.slopes[0])
        scale = np.abs(found[1]).max()
        return all(
            np.allclose(x, self._value(y, place), _TIE, _TIE * scale)
            for x, y in zip(found, (mean, variance), strict=True)
        )

    def _is_independent(self, claim: Term, place: Place) -> bool:
        index, low, high, _, law = claim.args
        point, *_, body = law.args
        places = [place | {index: k} for k in self._range(index, low, high, place, whole=True)]
        if point.sort in self._widths:  # they must read orthogonal directions of the example's normals
            read = [np.hstack(self._probed(point, body, at).slopes) for at in places]
            return all(
                np.abs(a.T @ b).max() <= _TIE * np.abs(a).max() * np.abs(b).max()
                for a, b in combinations(read, 2)
            )
        weights = self._weights(point.sort)
        table = np.array(
            [
                [hash(self._value(body, at | {point: k}).tobytes()) for at in places]
                for k in range(len(weights))
            ]
        )
        same = table[:, None] == table[None]
        return np.allclose(same.all(axis=2) @ weights, (same.transpose(0, 2, 1) @ weights).prod(axis=1))


def _key(item: Any) -> Any:
    if not isinstance(item, Term):
        return item.sort
    return declared(item) if item.op == "symbol" else item


def _brief(value: Any) -> str:
    return f"{value:.6g}" if np.ndim(value) == 0 else str(np.round(value, 6).tolist())
