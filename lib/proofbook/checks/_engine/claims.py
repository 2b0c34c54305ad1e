"""Read what an author wrote as a claim, and refuse what could be read in two ways."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from proofbook.checks.evidence import Undecided

Facts = tuple[Any, ...]  # SymPy conditions that all hold
Ranges = Mapping[Any, Any]  # for each symbol a pair of ends, or an Interval
ORDERS = (sp.Le, sp.Lt, sp.Ge, sp.Gt)
BINDERS = (sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.Subs)
PROCESSES = (*BINDERS, sp.Derivative)


class Claim(NamedTuple):
    """``left relation right`` wherever the facts hold. The last two fields are the author's help."""

    left: Any
    relation: str  # "=", "<=" or "<"
    right: Any
    facts: Facts = ()
    via: tuple[Any, ...] = ()
    antiderivative: Any = None


class _Twin(sp.Symbol):  # type: ignore[misc]
    """A symbol that prints like another, and is distinct from it."""


def expression(value: Any) -> Any:
    """A SymPy expression or matrix in which each float is the decimal that it prints as."""
    try:
        e = sp.ImmutableMatrix(value) if isinstance(value, sp.MatrixBase) else sp.sympify(value, strict=True)
    except sp.SympifyError:
        e = None
    if isinstance(e, sp.NDimArray) and e.rank() == 2:
        e = sp.ImmutableMatrix(e.tolist())
    if not isinstance(e, sp.Expr):
        raise TypeError(f"expected a SymPy expression, a matrix or a number, not {value!r}")
    if e.has(sp.Order):
        raise ValueError(f"{e} has no value, since O(...) hides a constant; state a Limit or a bound")
    if e.has(sp.nan, sp.zoo):
        raise Undecided(f"{e} is not a number")
    return _without_floats(e)


def _without_floats(e: Any) -> Any:
    decimals = {f: repr(float(f)) if f._prec == 53 else str(f) for f in e.atoms(sp.Float)}
    return e.xreplace({f: sp.Rational(text) for f, text in decimals.items()})


def several(values: Any) -> list[Any]:
    """A list or tuple as it is, nothing as no values, and anything else as one."""
    return list(values) if isinstance(values, list | tuple) else [] if values is None else [values]


def conditions(given: Any) -> Facts:
    """Hypotheses as SymPy conditions."""
    for condition in several(given):
        if isinstance(condition, bool):
            raise TypeError(f"given holds Python's {condition}; write Eq(a, b) and Ne(a, b), not == and !=")
        if not isinstance(condition, Boolean) or condition.is_Symbol or condition.has(sp.AppliedPredicate):
            raise TypeError(f"given takes SymPy conditions, such as [x <= 1, Ne(x, 0)], not {condition!r}")
        if any(side.is_Matrix and side.shape != (1, 1) for r in condition.atoms(sp.Rel) for side in r.args):
            raise ValueError(
                f"given takes conditions on scalars, not {condition}; build the property into the matrix, "
                "as in B + B.T for a symmetric one"
            )
    plain = (_without_floats(c).replace(sp.Contains, lambda x, s: s.as_relational(x)) for c in several(given))
    return tuple(part for condition in plain for part in sp.And.make_args(condition))


def ranges(over: Ranges | None) -> list[tuple[Any, Any, Any, Any, Any]]:
    """Each range as ``(low, kind, symbol, kind, high)``, where a kind is ``Le`` or ``Lt``."""
    if not isinstance(over, Mapping | None):
        raise TypeError(f"over maps each symbol to its range, as in over={{x: (0, 1)}}, not {over!r}")
    found = []
    for position, (x, span) in enumerate((over or {}).items()):
        ends = (span.start, span.end) if isinstance(span, sp.Interval) else span
        if not isinstance(x, sp.Symbol):
            raise TypeError(f"each key of over must be a SymPy Symbol, not {x!r}")
        if span is sp.S.EmptySet:
            raise ValueError(f"the range of {x} is empty")
        if not isinstance(ends, list | tuple | sp.Tuple) or len(ends) != 2:
            raise TypeError(f"the range of {x} must be a pair of ends or an Interval, not {span!r}")
        low, high = map(expression, ends)
        if sp.Tuple(low, high).has(*list(over or {})[position:]):
            raise ValueError(f"over maps symbols to ranges whose ends hold only earlier symbols; see {x}")
        if any(end.is_Matrix or end.is_extended_real is False for end in (low, high)):
            raise ValueError(f"the ends of the range of {x} must be real, not {low} and {high}")
        if (low - high).is_extended_positive or low == sp.oo or high == -sp.oo:
            raise ValueError(f"the range ({low}, {high}) of {x} is empty")
        if (x.is_nonnegative and low.is_extended_negative) or (
            x.is_nonpositive and high.is_extended_positive
        ):
            raise ValueError(f"the range ({low}, {high}) contradicts the assumptions on {x}")
        above, below = (sp.Lt if getattr(span, end, False) else sp.Le for end in ("left_open", "right_open"))
        found.append((low, above, x, below, high))
    return found


def range_facts(over: Ranges | None) -> Facts:
    """The ranges as conditions."""
    facts = []
    for low, above, x, below, high in ranges(over):
        facts += [] if low == -sp.oo else [above(low, x, evaluate=False)]
        facts += [] if high == sp.oo else [below(x, high, evaluate=False)]
    return tuple(facts)


def scalar_symbols(*expressions: Any) -> list[Any]:
    """The commuting symbols that need a value, matrix sizes included, in a fixed order."""
    return sorted(set().union(*map(_scalars, expressions)), key=sp.default_sort_key)


@cache
def _scalars(e: Any) -> set[Any]:
    unlabelled = e.xreplace({entry: sp.Function("entry")(*entry.indices) for entry in e.atoms(sp.Indexed)})
    free = unlabelled.free_symbols | size_symbols([e])
    return {s for s in free if isinstance(s, sp.Symbol) and s.is_commutative}


def size_symbols(expressions: Iterable[Any]) -> set[Any]:
    """The symbols in the shapes of matrices."""
    kinds = (sp.MatrixSymbol, sp.Identity, sp.ZeroMatrix, sp.OneMatrix)
    shapes = [m.shape for e in expressions for m in e.atoms(*kinds)]
    return {s for shape in shapes for side in shape for s in sp.sympify(side).free_symbols}


def count_symbols(expressions: Iterable[Any]) -> set[Any]:
    """The symbols that the limits of sums and products need to be whole."""
    totals = [total for e in expressions for total in e.atoms(sp.Sum, sp.Product)]
    ends = [end for total in totals for _, *limits in total.limits for end in limits]
    return {s for end in ends if end.is_polynomial() for s in end.free_symbols}


def bound_variables(node: Any) -> Sequence[Any]:
    """The variables of an integral, sum, product, limit, substitution or derivative."""
    if isinstance(node, sp.Derivative):
        return [x for x, _ in node.variable_count]
    return node.args[1:2] if isinstance(node, sp.Limit) else node.variables  # type: ignore[no-any-return]


def refuse_ambiguity(claim: Claim) -> None:
    """Refuse two things that print alike, and a hypothesis on a variable that the claim binds."""
    sides = sp.Tuple(claim.left, claim.right, *claim.via)
    whole = sp.Tuple(*sides, *claim.facts)
    scopes = [
        {*scalar_symbols(whole), *(s for s in whole.free_symbols if s.is_Matrix or not s.is_commutative)},
        whole.atoms(sp.IndexedBase),
        {call.func for call in whole.atoms(AppliedUndef)},
        *({*scalar_symbols(node.args[0]), *bound_variables(node)} for node in whole.atoms(*PROCESSES)),
    ]
    for scope in scopes:
        names = [s.name for s in scope if hasattr(s, "name") and not isinstance(s, sp.Dummy | sp.Indexed)]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(
                f"two different symbols are called {twice[0]}; their assumptions or shapes differ"
            )
    for total in sides.atoms(sp.Sum):
        indices = [*total.variables, *(k for inner in total.function.atoms(sp.Sum) for k in inner.variables)]
        if any(k.is_Dummy and indices.count(k) > 1 for k in total.variables):
            raise ValueError(
                "SymPy garbles an entry of a product with a matrix power; write Trace(...) instead"
            )
    bound = {x for node in sides.atoms(*BINDERS) for x in bound_variables(node)} - sides.free_symbols
    for fact in claim.facts:
        if (
            summed := bound
            & fact.free_symbols
            & {x for entry in fact.atoms(sp.Indexed) for x in entry.free_symbols}
        ):
            raise ValueError(
                f"{fact} speaks of one entry, but the claim sums over {summed.pop()}; "
                "declare a sign of all entries, as in IndexedBase('x', positive=True)"
            )


def spelled_out(claim: Claim) -> Claim:
    """Declare what the claim takes for granted: that counts are whole, and that what is ordered is real."""
    whole = sp.Tuple(claim.left, claim.right, *claim.via, *claim.facts)
    orders = sp.Tuple(*(order for fact in claim.facts for order in fact.atoms(*ORDERS)))
    ordered = orders if claim.relation == "=" else whole
    in_parts = sp.Tuple(*whole.atoms(sp.re, sp.im, sp.arg, sp.conjugate)).free_symbols - orders.free_symbols
    changes = {}
    for x in scalar_symbols(ordered):
        if x.is_real is None and (x.is_complex or x in in_parts) and claim.relation != "=":
            real, imaginary = (sp.Symbol(f"{part}({x})", real=True) for part in ("re", "im"))
            changes[x] = real + sp.I * imaginary
        elif x.is_real is None:
            changes[x] = _declared(x, real=True)
    for n in count_symbols([whole]) & set(scalar_symbols(whole)):
        if n.is_integer is None:
            changes[n] = _declared(n, integer=True, **({} if n.is_nonpositive else {"nonnegative": True}))
    for base in whole.atoms(sp.IndexedBase):
        label = _declared(base.label, real=True) if base.is_real is None and ordered.has(base) else base.label
        if label != base.label or base.label in scalar_symbols(whole):  # x[i] must not move with x
            changes[base] = sp.IndexedBase(_Twin(label.name, **label.assumptions0), shape=base.shape)

    bound = {x for node in whole.atoms(sp.Integral, sp.Sum, sp.Product) for x in node.variables}
    captured = sp.Tuple(*bound & sp.Tuple(*claim.facts).free_symbols).xreplace(changes)
    twins = {
        x: _Twin(x.name, **x.assumptions0) for x in captured if x.is_Symbol
    }  # facts speak of the free one

    def changed(e: Any) -> Any:
        e = e.xreplace(changes).subs(twins)
        for f in {call.func for call in ordered.atoms(AppliedUndef) if call.is_real is None}:
            e = e.replace(f, sp.Function(f.name, real=True))
        if claim.relation != "=" and e.has(sp.I):
            e = e.replace(lambda node: isinstance(node, sp.Abs | sp.re | sp.im), sp.expand_complex)
        return sp.Trace(e) if claim.relation != "=" and e.is_Matrix else e

    sizes = [sp.Ge(n, 1) for n in sorted(size_symbols([whole.xreplace(changes)]), key=str)]
    facts = [part for fact in (*map(changed, claim.facts), *sizes) for part in _unfolded(fact)]
    primitive = None if claim.antiderivative is None else changed(claim.antiderivative)
    via = tuple(map(changed, claim.via))
    return Claim(changed(claim.left), claim.relation, changed(claim.right), tuple(facts), via, primitive)


def _declared(x: Any, **assumptions: bool) -> Any:
    return type(x)(x.name, **{**x.assumptions0, **assumptions})


def _unfolded(fact: Any) -> list[Any]:
    """A bound on an absolute value is two bounds."""
    if isinstance(fact, ORDERS) and isinstance(fact.lts, sp.Abs) and fact.lts.args[0].is_real:
        kind = sp.Lt if isinstance(fact, sp.Lt | sp.Gt) else sp.Le
        return [kind(sign * fact.lts.args[0], fact.gts) for sign in (1, -1)]
    return [] if fact is sp.true else [fact]
