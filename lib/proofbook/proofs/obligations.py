"""What must hold for a term to be defined, what a declaration assumes, and which means exist."""

from fractions import Fraction
from functools import lru_cache
from math import inf
from typing import Any

from proofbook.proofs.terms import (
    BINDERS,
    COMPARISONS,
    TRUE,
    UNBOUNDED,
    Shape,
    Term,
    assuming,
    between,
    bind,
    build,
    fresh,
)

#: The term is in Lᵖ for every 1/p between the two ends. ``None`` means that nothing is known.
Classes = tuple[Any, Any] | None
_ALL_MOMENTS = Fraction(1, 10**9)
_LINEAR = ("add", "sub", "neg", "transpose", "vec", "trace")
_AT_MOST_LINEAR = (*_LINEAR, "abs", "max", "min", "norm", "opnorm", "lowest", "highest")
_BILINEAR = ("mul", "dot", "kron")


@lru_cache(maxsize=4096)
def obligations(item: Term, extended: bool = False) -> tuple[Term, ...]:
    """Formulas that together say that the term is defined. With ``extended``, it may be ±∞.

    They must say no more than that, since a script learns them of whatever an earlier result gives.
    """
    item = item.plain
    found: list[Term] = []
    if item.op in BINDERS:
        return _of_binder(item, extended)
    for place, arg in enumerate(item.args):
        earlier = list(item.args[:place])
        context = {
            "and": earlier,
            "implies": earlier,
            "or": [~part for part in earlier if item.op == "or"],
            "cases": [part if place == 1 else ~part for part in earlier[:1] if item.op == "cases"],
        }.get(item.op, [])
        found += _under(context, obligations(arg, item.op in (*COMPARISONS, "finite")))
    return tuple(dict.fromkeys([*found, *_own(item)]))


def _own(item: Term) -> list[Term]:
    match item.op, [arg.plain if arg.plain.op == "number" else arg for arg in item.args]:
        case "div", [_, divisor] if divisor.op != "number" or not divisor.label:
            return [build("ne", divisor, 0)]
        case "log", [value]:
            return [value > 0]
        case "sqrt", [value]:
            return [value >= 0]
        case "pow", [base, exponent] if exponent.sort == "integer":
            whole = exponent.op == "number" and exponent.label >= 0
            return [] if whole else [build("ne", base, 0) | (exponent >= 0)]
        case "pow", [base, exponent]:
            return [base >= 0 if exponent.op == "number" and exponent.label > 0 else base > 0]
        case "inv", [square]:
            return _invertible(square.plain)
        case "unit", [place, size]:
            return [build("le", 1, place), place <= size]
        case "symbol", _:
            at = dict(zip(item.label.parameters, item.args, strict=True))
            return [end.subs(at) for v in at for end in between(v, v.label.low, v.label.high)]
    return []


def _invertible(square: Term) -> list[Term]:
    parts = [arg.plain for arg in square.args]
    shapes = [part.sort for part in parts if isinstance(part.sort, Shape)]
    if square.op in ("eye", "inv"):
        return []
    if square.op in ("mul", "div", "kron", "transpose") and all(rows == columns for rows, columns in shapes):
        needs = (_invertible(p) if isinstance(p.sort, Shape) else [build("ne", p, 0)] for p in parts)
        return [need for group in needs for need in group]
    return [build("ne", build("det", square), 0) | (build("lowest", square) > 0)]


def _of_binder(item: Term, extended: bool) -> tuple[Term, ...]:
    variable, low, high, where, body = item.args
    extremum = item.op in ("inf", "sup")
    found = [*obligations(low), *obligations(high)]
    inside = [*obligations(where), *_under([where], obligations(body, extremum))]
    for need in inside:
        context = between(variable, low, high) if variable in need.free else nonempty_if(low, high)
        for guarded in _under(context, [need]):
            found.append(guarded.subs({variable: fresh(variable, guarded, sign=-1)}))
    if item.op in ("sum", "product"):
        found.append(low <= high + 1)
    if item.op == "mean":
        found.append(bind("integrable", variable, body))
    if extremum and not extended:
        found += [low <= high] if _over_few(item) else [build("finite", item)]
    return tuple(dict.fromkeys(found))


def nonempty_if(low: Term, high: Term) -> list[Term]:
    """What makes a range nonempty, unless it plainly is."""
    plainly = UNBOUNDED in (low, high) or (low.plain.op == "number" and low.plain.label <= _least(high))
    return [] if plainly else [low <= high]


def _least(item: Term) -> Any:
    match item.plain.op, item.plain.args:
        case "number", _:
            return item.plain.label
        case "symbol", _ if item.plain.label.quality == "natural":
            return 1
        case "add", [a, b]:
            return _least(a) + _least(b)
        case "sub", [a, b] if b.op == "number":
            return _least(a) - b.label
        case "mul", [a, b] if min(_least(a), _least(b)) >= 0:
            return _least(a) * _least(b)
    return -inf


def real_if(value: Term) -> list[Term]:
    """A variable is never ±∞, so an infimum can stand for one only if this formula is defined."""
    return [build("eq", -value, -value)] if value.plain.op in ("inf", "sup") else []


def _over_few(extremum: Term) -> bool:
    """Whether an infimum or supremum is that of finitely many real numbers."""
    variable, low, high, where, body = extremum.args
    few = variable.sort == "integer" and UNBOUNDED not in (low, high)
    return few and where == TRUE and body.plain.op not in ("inf", "sup")


def conjuncts(*claims: Term) -> list[Term]:
    return [part for c in claims for part in (conjuncts(*c.plain.args) if c.plain.op == "and" else [c])]


def _under(context: list[Term], needs: Any) -> list[Term]:
    known = conjuncts(*context)
    return [assuming(known, need) for need in needs if need not in known]


def assumed(symbol: Term) -> list[Term]:
    """What the declaration of a symbol says of it."""
    label = symbol.label
    if label.quality == "natural":
        return [symbol >= 1]
    if label.quality == "symmetric":
        return [build("eq", symbol.T, symbol)]
    if label.law:
        return [build("normal", bind("law", symbol.args[-1], symbol), *label.law)]
    if label.moments not in (None, inf):
        size = build("norm" if isinstance(symbol.sort, Shape) else "abs", symbol)
        return [bind("integrable", symbol.args[-1], size**label.moments)]
    return []


def integrable_if(item: Term, point: Term) -> list[Term]:
    """Simpler conditions under which a term is integrable, if there are any."""
    item = item.plain
    if in_class(item, point, 1):
        return []
    if item.op in _AT_MOST_LINEAR:
        return [bind("integrable", point, arg) for arg in item.args]
    for factor, rest in (item.args, item.args[::-1]) if item.op in (*_BILINEAR, "div") else ():
        divides = item.op == "div" and factor is item.args[1]
        needs = obligations(1 / factor if divides else factor)
        if in_class(1 / factor if divides else factor, point, inf) and (divides or item.op != "div"):
            fixed = all(need.free <= item.free - {point} for need in needs)
            return [*needs, bind("integrable", point, rest)] if fixed else []
    return []


def in_class(item: Term, point: Term, moments: Any) -> bool:
    """Whether Hölder's inequality and the declared classes show that the term is in Lᵖ, for p = moments."""
    known = _classes(item, point)
    return known is not None and known[0] <= (0 if moments == inf else Fraction(1, moments)) <= known[1]


@lru_cache(maxsize=4096)
def _classes(item: Term, point: Term) -> Classes:
    known = _by_holder(item.plain, point)
    if known is None or known[0] > known[1]:
        return None
    return known[0], inf if point.sort.kind == "probability" else known[1]


def _by_holder(item: Term, point: Term) -> Classes:
    if point not in item.free or item.op == "indicator":
        return 0, inf if item.op == "number" and not item.label else 0
    if item.op == "symbol":
        if not _is_declared_on(item, point) or not (item.label.law or item.label.moments):
            return None
        share = (
            _ALL_MOMENTS
            if item.label.law
            else 0
            if item.label.moments == inf
            else Fraction(1, item.label.moments)
        )
        return share, share
    if item.op in BINDERS:
        few = item.op == "sum" or (item.op in ("inf", "sup") and _over_few(item))
        return _classes(item.args[-1], point) if few and _fixed_range(item, point) else None
    operands = item.args[1:] if item.op == "cases" else item.args
    parts = [_classes(arg, point) for arg in operands]
    if item.op in ("exp", "cosh", "sinh"):
        if in_class(item.args[0], point, inf):
            return 0, 0
        return (_ALL_MOMENTS, _ALL_MOMENTS) if is_linear(item.args[0], point, _AT_MOST_LINEAR) else None
    known = [part for part in parts if part is not None]
    if len(known) < len(parts):
        return None
    lows, highs = zip(*known, strict=True)
    if item.op in (*_AT_MOST_LINEAR, "cases"):
        return max(lows), min(highs)
    if item.op in _BILINEAR or (item.op == "div" and point not in item.args[1].free):
        return sum(lows), sum(highs)
    power = (
        Fraction(1, 2)
        if item.op == "sqrt"
        else item.args[-1].label
        if item.op == "pow" and item.args[-1].op == "number"
        else 0
    )
    return (lows[0] * power, highs[0] * power) if power > 0 else None


def _is_declared_on(symbol: Term, point: Term) -> bool:
    return symbol.args[-1] == point and not any(point in arg.free for arg in symbol.args[:-1])


def _fixed_range(binder: Term, point: Term) -> bool:
    return not any(point in end.free for end in binder.args[1:3])


@lru_cache(maxsize=4096)
def is_linear(item: Term, point: Term, allowed: tuple[str, ...] = _LINEAR) -> bool:
    """Whether the term is a constant plus a linear function of the normal variables."""
    item = item.plain
    random = [arg for arg in item.args if point in arg.free]
    if point not in item.free:
        return True
    if item.op == "symbol":
        return bool(item.label.law) and _is_declared_on(item, point)
    scales = item.op in _BILINEAR and len(random) == 1
    scales |= item.op == "div" and point not in item.args[1].free
    scales |= item.op == "sum" and _fixed_range(item, point)
    return (scales or item.op in allowed) and all(is_linear(arg, point, allowed) for arg in random)
