"""Terms as the solver reads them: polynomials in atoms, in the normal forms of linearity and of words.

A term and its lowered form are equal wherever the term is defined, which ``obligations`` sees to. Linearity
may split a mean into pieces that have none. That is harmless: a mean extends linearly to all functions.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache, reduce
from typing import Any

import sympy as sp

from proofbook.checks._engine import words
from proofbook.checks._engine.atoms import Opaque, Ramp, Step
from proofbook.checks._engine.linearity import monomials
from proofbook.proofs.obligations import in_class, nonempty_if
from proofbook.proofs.terms import BINDERS, COMPARISONS, UNBOUNDED, Shape, Term, declared, digest

RELATIONS = {"lt": sp.Lt, "le": sp.Le, "gt": sp.Gt, "ge": sp.Ge, "eq": sp.Eq, "ne": sp.Ne}
_CONNECTIVES = {"and": sp.And, "or": sp.Or, "not": sp.Not, "implies": sp.Implies}
_SUM = sp.Symbol("sum")
_SUMMED = sp.Symbol("summed")
_LARGEST_EXPANDED = 400  # operations in a difference that is multiplied out, to see whether it is 0


class Whole(Opaque):
    """An unknown function with integer values."""

    is_integer = True


class Total(Opaque):
    """``Total((kind, variable, monomial), *ends)``: a sum, mean or integral that linearity cannot split."""


def _atom(name: str, structure: Any, *numbers: Any) -> Any:
    return Opaque(sp.Tuple(sp.Symbol(name), structure), *numbers)


def name_of(item: Term) -> str:
    """Unknowns that differ in any way get different names."""
    return f"{item.label.name}·{(declared(item) if item.op == 'symbol' else item).key[:10]}"


@lru_cache(maxsize=8192)
def condition(claim: Term) -> Any:
    """A formula as a SymPy condition."""
    claim = claim.plain
    if claim.op in _CONNECTIVES:
        return _CONNECTIVES[claim.op](*map(condition, claim.args))
    if claim.op == "integrable" and in_class(claim.args[-1], claim.args[0], 1):
        return sp.true
    if claim.op not in COMPARISONS:
        return sp.Ge(_predicate(claim), 0, evaluate=False)
    gap = _gap(claim)
    if claim.op in ("eq", "ne") and sp.count_ops(gap) <= _LARGEST_EXPANDED and sp.expand(gap) == 0:
        gap = sp.S.Zero
    return RELATIONS[claim.op](gap, 0, evaluate=gap.is_Rational)


def _gap(comparison: Term) -> Any:
    left, right = comparison.args
    return squared_norm(left - right) if isinstance(left.sort, Shape) else scalar(left) - scalar(right)


def _predicate(claim: Term) -> Any:
    """An atom that is nonnegative exactly where the formula holds."""
    if claim.op == "symbol":
        return _atom(name_of(claim), sp.Tuple(), *map(_argument, claim.args))
    return (
        _atom(claim.op, _space(claim), *map(_argument, claim.args))
        if claim.op not in BINDERS
        else _bound(claim)
    )


def _space(item: Term) -> Any:
    return sp.Symbol(digest(item.args[0].sort)) if item.op in BINDERS else sp.Tuple()


def _argument(item: Term) -> Any:
    if item.plain.op == "law":
        return sp.Tuple(_bound(item.plain))
    return _frozen(matrix(item)) if isinstance(item.sort, Shape) else scalar(item)


def _frozen(form: words.Words) -> Any:
    return words.frozen(words.added({word: sp.expand(c) for word, c in form.items()}))


def _indicator(claim: Term) -> Any:
    claim = claim.plain
    if claim.op in _CONNECTIVES:
        parts = list(map(_indicator, claim.args))
        if claim.op == "and":
            return sp.Mul(*parts)
        misses = [1 - part for part in parts] if claim.op == "or" else [parts[0], *(1 - p for p in parts[1:])]
        return 1 - sp.Mul(*misses)
    if claim.op not in COMPARISONS:
        return sp.S.One if condition(claim) is sp.true else Step(_predicate(claim))
    above = Step(sp.expand_mul(_gap(claim)))
    below = Step(sp.expand_mul(-_gap(claim)))
    return {
        "ge": above,
        "le": below,
        "lt": 1 - above,
        "gt": 1 - below,
        "eq": above * below,
        "ne": 1 - above * below,
    }[claim.op]


def _power(base: Any, exponent: Any) -> Any:
    # An instance of a fact may hold 1/0 behind a false premise. Any number will do there.
    if (
        base.is_Rational
        and exponent.is_Rational
        and ((base < 0 and exponent.q > 1) or (base == 0 and exponent < 0))
    ):
        return sp.S.Zero
    return base**exponent if exponent.is_Rational or exponent.is_integer else sp.exp(exponent * _log(base))


def _log(value: Any) -> Any:
    return sp.S.Zero if value.is_Rational and value <= 0 else sp.log(value)


_SCALARS: dict[str, Callable[..., Any]] = {
    "add": sp.Add,
    "sub": lambda a, b: a - b,
    "neg": lambda a: -a,
    "mul": sp.Mul,
    "div": lambda a, b: a * _power(b, sp.S.NegativeOne),
    "sqrt": lambda a: _power(a, sp.S.Half),
    "exp": sp.exp,
    "log": _log,
    "cosh": lambda a: (sp.exp(a) + sp.exp(-a)) / 2,
    "sinh": lambda a: (sp.exp(a) - sp.exp(-a)) / 2,
    "abs": sp.Abs,
    "max": lambda *parts: reduce(lambda a, b: b + Ramp(sp.expand_mul(a - b)), parts),
    "min": lambda *parts: reduce(lambda a, b: b - Ramp(sp.expand_mul(b - a)), parts),
    "floor": sp.floor,
    "ceiling": sp.ceiling,
    "pi": lambda: sp.pi,
}


@lru_cache(maxsize=8192)
def scalar(item: Term) -> Any:
    """A number, or a point of a set, as a SymPy expression."""
    item = item.plain
    match item.op, item.args:
        case "number", _:
            return sp.Rational(item.label)
        case (("symbol" | "variable"), ()):
            return sp.Symbol(name_of(item), **{"integer" if item.sort == "integer" else "real": True})
        case "symbol", _:
            kind = Whole if item.sort == "integer" else Opaque
            return kind(sp.Tuple(sp.Symbol(name_of(item))), *map(_argument, item.args))
        case "pow", [base, exponent] if exponent.sort == "integer":
            power = scalar(exponent)
            return _power(scalar(base), power) if power.is_Rational else scalar(base) ** power
        case "pow", [base, exponent]:
            return _power(scalar(base), scalar(exponent))
        case "indicator", [claim]:
            return _indicator(claim)
        case "cases", [claim, first, second]:
            branches = (_indicator(claim), scalar(first)), (1 - _indicator(claim), scalar(second))
            return sp.Add(*(_switch(chosen, [value]) * value for chosen, value in branches))
        case "trace", [square]:
            return _trace(matrix(square), scalar(square.sort.rows))
        case "dot", [left, right]:
            return _trace(matrix(left.T * right), scalar(left.sort.columns))
        case "norm", [value]:
            return _power(squared_norm(value), sp.S.Half)
        case (("lowest" | "highest" | "opnorm"), [value]) if set(matrix(value)) <= {()}:  # a multiple of I
            factor = matrix(value).get((), sp.S.Zero)
            return sp.Abs(factor) if item.op == "opnorm" else factor
        case (("det" | "opnorm" | "lowest" | "highest"), [value]):
            return _atom(item.op, _argument(value), *map(scalar, value.sort))
        case (("sum" | "mean"), [variable, *_, body]):
            total = _total(_kind(item), scalar(variable), _ends(item), scalar(body))
            return _unless_empty(item, [scalar(body)]) * total
    return _bound(item) if item.op in BINDERS else _SCALARS[item.op](*map(scalar, item.args))


def _divisors(e: Any, below: bool = False) -> set[Any]:
    """The atoms that SymPy might cancel if the expression were multiplied by them."""
    if e.is_Symbol or isinstance(e, Opaque | sp.floor | sp.ceiling):
        return {e} if below else set()
    below = below or isinstance(e, sp.log) or (e.is_Pow and not e.exp.is_positive)
    return set().union(*(_divisors(arg, below) for arg in e.args))


def _switch(indicator: Any, values: list[Any]) -> Any:
    """The same 0 or 1, in a form that these values cannot cancel. They may be undefined where it is 0."""
    steps = {atom for value in values for atom in _divisors(value) if isinstance(atom, Step)}
    if steps:
        indicator = Step(indicator - 1)
    while indicator in steps:
        indicator = Step(indicator - 1)
    return indicator


def _unless_empty(binder: Term, bodies: list[Any]) -> Any:
    """A factor that keeps an empty sum 0, where a divisor that comes out of it might cancel its length."""
    variable, low, high, *_ = binder.args
    if not nonempty_if(low, high):
        return sp.S.One
    constants = [c for body in bodies for c in monomials(body, scalar(variable)).values()]
    divisors = set().union(*map(_divisors, constants))
    if any(x.is_integer or isinstance(x, Total | Step | Ramp) or x.has(_SUMMED) for x in divisors):
        return _switch(_indicator(low <= high), constants)
    return sp.S.One


def squared_norm(value: Term) -> Any:
    return sp.expand_mul(_trace(matrix(value.T * value), scalar(value.sort.columns)), deep=False)


@lru_cache(maxsize=4096)
def matrix(item: Term) -> words.Words:
    """A matrix as a sum of words."""
    item = item.plain
    size = [scalar(side) for side in item.sort]
    match item.op, item.args:
        case "add", [left, right]:
            return words.added(matrix(left), matrix(right))
        case "sub", [left, right]:
            return matrix(left + -1 * right)
        case "neg", [value]:
            return matrix(-1 * value)
        case "div", [value, divisor]:
            return matrix(1 / divisor * value)
        case "mul", [left, right]:
            return words.product(
                *(matrix(x) if isinstance(x.sort, Shape) else {(): scalar(x)} for x in item.args)
            )
        case "transpose", [value]:
            return words.transposed(matrix(value))
        case "inv", [value]:
            return words.inverse(matrix(value), size[0])
        case (("eye" | "zeros"), _):
            return {(): sp.S.One} if item.op == "eye" else {}
        case "vec", [value]:
            head = sp.Tuple(sp.Symbol("vec"), *map(scalar, value.sort))
            stacked = ((c, sp.Tuple(head, *word)) for word, c in matrix(value).items())
            return words.added(*(words.scaled(c, words.letter(name, *size)) for c, name in stacked))
        case "kron", _:
            names = (
                sp.Tuple(sp.Symbol("kron"), *(sp.Tuple(_argument(x), *map(scalar, x.sort)) for x in pair))
                for pair in (item.args, [x.T for x in item.args])
            )
            return words.letter(next(names), size[0], size[1], next(names))
        case (("sum" | "mean"), _):
            coefficients = list(matrix(item.args[-1]).values())
            return words.scaled(_unless_empty(item, coefficients), _matrix_total(item, size))
    head = (
        scalar(_unshaped(item))
        if item.op == "variable"
        else sp.Symbol(name_of(item) if item.op == "symbol" else "unit")
    )
    name = sp.Tuple(head, *map(_argument, item.args))
    symmetric = item.op == "symbol" and item.label.quality == "symmetric"
    return words.letter(name, size[0], size[1], name if symmetric else None)


def _unshaped(variable: Term) -> Term:
    """A variable matrix is named by a symbol, which a binder can rename."""
    return (
        Term("variable", (), digest(variable.sort), variable.label)
        if isinstance(variable.sort, Shape)
        else variable
    )


def _kind(binder: Term) -> Any:
    return _SUM if binder.op == "sum" else sp.Tuple(*map(sp.Symbol, binder.args[0].sort))


def _ends(binder: Term) -> list[Any]:
    return [scalar(end) for end in binder.args[1:3] if end != UNBOUNDED]


def _abstracted(variable: Any, *parts: Any) -> Any:
    """The variable and the parts, with the variable named after the depth of the binders inside."""
    whole = sp.Tuple(variable, *parts)
    depth = max(
        (int(s.name[1:]) for s in whole.atoms(sp.Symbol) if s.name[1:].isdigit() and s.name[0] == "#"),
        default=0,
    )
    return whole.xreplace({variable: sp.Symbol(f"#{depth + 1}", **variable.assumptions0)})


def _bound(binder: Term) -> Any:
    """A binder that is not linear, as an atom. Equal coefficients in its body give equal atoms."""
    variable, low, high, where, body = binder.args
    name = scalar(_unshaped(variable))
    value = _argument(body)
    parts = monomials(value, name) if isinstance(value, sp.Expr) else {value: sp.S.One}
    pieces = sorted(parts, key=lambda part: sp.default_sort_key(_abstracted(name, part)))
    sizes = map(scalar, body.sort) if isinstance(body.sort, Shape) else []
    structure = sp.Tuple(_space(binder), _abstracted(name, _indicator(where), *pieces), *sizes)
    label = f"{binder.op} {low == UNBOUNDED} {high == UNBOUNDED}"
    return _atom(label, structure, *_ends(binder), *(parts[piece] for piece in pieces))


def _total(kind: Any, variable: Any, ends: list[Any], body: Any) -> Any:
    parts = monomials(body, variable)
    return sp.Add(*(c * _total_of_monomial(kind, variable, ends, part) for part, c in parts.items()))


def _total_of_monomial(kind: Any, variable: Any, ends: list[Any], part: Any) -> Any:
    if part == 1 and kind == _SUM:
        return ends[1] - ends[0] + 1
    if part == 1 and kind[1].name == "probability":
        return part
    for index, limits, term in _inner_sums(part, variable) if kind != _SUM else ():  # it moves out of a mean
        return _total(_SUM, index, limits, _total(kind, variable, ends, term))
    total = Total(sp.Tuple(kind, *_abstracted(variable, part)), *ends)
    return min(
        [total, *_exchanged(variable, ends, part)] if kind == _SUM else [total], key=sp.default_sort_key
    )


def _inner_sums(part: Any, variable: Any) -> Iterator[tuple[Any, list[Any], Any]]:
    """Each way to read a monomial as a sum whose ends do not hold the variable: its index, ends and term."""
    for factor in sp.Mul.make_args(part):
        base, power = factor.as_base_exp()
        if isinstance(base, Total) and base.args[0][0] == _SUM and power.is_Integer and power > 0:
            (_, bound, inside), *limits = base.args
            if not sp.Tuple(*limits).has(variable):
                index = sp.Dummy(integer=True)
                yield index, limits, part / base * inside.xreplace({bound: index})


def _exchanged(variable: Any, ends: list[Any], part: Any) -> Iterator[Any]:
    """A double sum in its other order, so that the same one of the two can always be chosen."""
    for index, limits, term in _inner_sums(part, variable):
        yield Total(sp.Tuple(_SUM, *_abstracted(index, _total(_SUM, variable, ends, term))), *limits)


def _matrix_total(binder: Term, size: list[Any]) -> words.Words:
    kind = _kind(binder)
    ends = _ends(binder)
    variable = scalar(binder.args[0])
    total = []
    for word, coefficient in matrix(binder.args[-1]).items():
        if not sp.Tuple(*word).has(variable):
            total.append({word: _total(kind, variable, ends, coefficient)})
            continue
        for part, constant in monomials(coefficient, variable).items():
            forms = (word, *words.transposed({word: 1}))
            name, other = (
                sp.Tuple(_SUMMED, kind, sp.Tuple(*ends), _abstracted(variable, part, *f)) for f in forms
            )
            total.append(words.scaled(constant, words.letter(name, size[0], size[1], other)))
    return words.added(*total)


def _trace(form: words.Words, size: Any) -> Any:
    value = words.trace(form, size)
    return value.replace(words.Traced, _opened) if value.has(_SUMMED) else value


def _opened(word: Any) -> Any:
    """The trace of a word, with any sum or mean among its letters moved outside."""
    for place, letter in enumerate(word):
        if letter.args[0][0] == _SUMMED:
            _, kind, ends, inside = letter.args[0]
            variable = sp.Dummy(**inside[0].assumptions0)
            _, part, *letters = inside.xreplace({inside[0]: variable})
            joined = words.product({tuple(letters): part}, {(*word[place + 1 :], *word[:place]): sp.S.One})
            return _total(kind, variable, list(ends), _trace(joined, letter.args[2]))
    return words.Traced(word)
