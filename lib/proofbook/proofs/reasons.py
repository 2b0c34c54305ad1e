"""Why a line holds: an earlier result, a calculation, a rule of logic, or prose."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import sympy as sp

from proofbook.checks._engine import worker
from proofbook.checks._engine.atoms import Opaque, Ramp, Step
from proofbook.proofs import lowering
from proofbook.proofs.obligations import assumed, conjuncts, in_class, real_if
from proofbook.proofs.terms import (
    BINDERS,
    COMPARISONS,
    UNBOUNDED,
    Shape,
    Substitution,
    Term,
    assuming,
    between,
    build,
    closed,
    declared,
    digest,
    for_all,
    formula,
    is_point,
    rebuilt,
    subterms,
    term,
    variables,
)

SECONDS = 120  # a last resort; the solver's own limit is a count of its work


@dataclass(frozen=True)
class Reason:
    """Once all that it ``needs`` has been shown, a line may use all that it ``gives``."""

    kind: str  # "result", "calculation", "textbook", "logic" or "prose"
    name: str
    needs: tuple[Term, ...] = ()
    gives: tuple[Term, ...] = ()
    #: Whether what it gives is known to be defined. Otherwise that must be shown too.
    defined: bool = False
    #: Formulas that carry its idea, for the reader.
    shown: tuple[Term, ...] = ()
    #: The digest of the statement, if it is an earlier result.
    statement: str = ""


@dataclass(frozen=True)
class Rule:
    """A reason that is made from the line that it is given for."""

    make: Callable[[Term], Reason]


def formulas(claims: Any) -> tuple[Term, ...]:
    return tuple(map(formula, claims if isinstance(claims, list | tuple) else [claims]))


def _as_values(values: Mapping[Any, Any]) -> dict[Any, Any]:
    if not isinstance(values, Mapping):
        raise TypeError(f"give values as a dictionary, such as {{x: 2 * y}}, not {values!r}")
    return dict(values)


def symbols_of(items: Iterable[Term]) -> list[Term]:
    return list(dict.fromkeys(declared(item) for item in subterms(items) if item.op == "symbol"))


class Result:
    """A statement that a script has proved. Give it as a reason, or call it with values for its symbols.

    Its hypotheses, and the declarations of its symbols, must then be shown for those values.
    """

    _kind = "result"

    def __init__(self, claim: str, given: Any, show: Any) -> None:
        if self._kind == "result" and not (isinstance(claim, str) and claim.strip()):
            raise ValueError(f"a result takes the id of a claim first, not {claim!r}")
        self.claim = claim
        self.given = formulas(given)
        self.show = formulas(show)
        self.symbols = symbols_of([*self.given, *self.show])
        self.digest = digest((self.given, self.show))[:16]

    def _ipython_display_(self) -> None:
        """Show nothing: the record was published when the script ended."""

    @property
    def hypotheses(self) -> list[Term]:
        """The declarations and the stated hypotheses."""
        return [*(fact for symbol in self.symbols for fact in assumed(symbol)), *self.given]

    def __call__(self, values: Mapping[Any, Any] | None = None) -> Reason:
        put = self._substitution(_as_values({} if values is None else values))
        changed = [symbol for symbol in self.symbols if symbol in put.values]
        # A value must be defined wherever its symbol was: it must be a real number, and not ±∞.
        needs = [_is_defined(symbol) for symbol in changed] + self.hypotheses
        needs, gives = ([put(for_all(variables(c), c)) for c in claims] for claims in (needs, self.show))
        shown = () if self.claim else tuple(map(put, self.show))
        return Reason(
            self._kind, self.claim, tuple(needs), tuple(gives), bool(self.claim), shown, self.digest
        )

    def _substitution(self, values: dict[Any, Any]) -> Substitution:
        for key, value in list(values.items()):
            if not isinstance(key, Term):
                continue
            if key.op != "symbol" or declared(key) not in self.symbols:
                known = ", ".join(map(str, self.symbols))
                raise ValueError(
                    f"{key} is not a symbol of {self.claim or 'the calculation'}, which has {known}"
                )
            if isinstance(key.sort, Shape) and isinstance(term(value).sort, Shape):
                for old, new in zip(key.sort, value.sort, strict=True):  # sizes follow the matrices
                    if old.op == "symbol":
                        values.setdefault(old, new)
        put = Substitution(values)
        points = {
            item for item in subterms([*self.given, *self.show]) if item.op == "variable" and is_point(item)
        }
        for symbol in self.symbols:
            if symbol not in put.values:
                parts = [
                    *symbol.label.law,
                    *(end for v in symbol.args for end in (v, v.label.low, v.label.high)),
                ]
                if (
                    any(
                        put(part) != part
                        for part in [*parts, *(symbol.sort if isinstance(symbol.sort, Shape) else [])]
                    )
                    or symbol.sort in put.domains
                ):
                    raise ValueError(
                        f"the declaration of {symbol} mentions what you replace; give it a value too"
                    )
                continue
            slots, value = put.values[symbol]
            if (value.free - set(slots)) & set(map(put, points)):
                raise ValueError(f"{value} depends on the sample point, but {symbol} does not")
            if symbol.label.moments == inf and not in_class(value, slots[-1], inf):
                raise ValueError(f"{symbol} is bounded, and {value} is not known to be")
        return put


class _Calculation(Result):
    _kind = "calculation"


def _is_defined(symbol: Term) -> Term:
    if symbol.sort == "truth":
        return symbol | ~symbol
    value = symbol if symbol.sort != "real" else -symbol
    return build("eq", value, value)


def recall(claim: str, *, given: Any = (), show: Any) -> Result:
    """The statement of a script in another notebook. A book's build fails unless that script gave it."""
    return Result(claim, given, show)


def calculation(claim: Term, given: Any = ()) -> Result:
    """A comparison of two numbers, shown as ``identity`` or ``inequality`` would, where ``given`` holds.

    Use it for what needs more than algebra and the basic laws of exp and log, such as a Taylor bound.
    """
    conditions = conjuncts(*formulas(given))
    for part in (formula(claim), *conditions):
        if part.plain.op not in COMPARISONS or isinstance(part.plain.args[0].sort, Shape):
            raise TypeError(f"a calculation and its conditions compare numbers, as a <= b does; not {part}")
    from proofbook.checks._engine.decide import establish

    relation, *known = worker.call(SECONDS, _elementary, [claim, *conditions])
    establish(relation, known)
    return _Calculation("", (), assuming(conditions, claim))


def _elementary(claims: list[Term]) -> list[Any]:
    """The comparisons as an author would write them in SymPy, with a real symbol for each atom."""
    names: dict[Any, Any] = {}

    def plain(e: Any) -> Any:
        if isinstance(e, Ramp):
            return sp.Max(plain(e.args[0]), 0)
        if isinstance(e, Step):
            return sp.Piecewise((1, plain(e.args[0]) >= 0), (0, True))
        if e.is_Symbol or isinstance(e, Opaque):
            name = e.name.partition("·")[0] if e.is_Symbol else f"term{len(names)}"
            while any(other.name == name for other in names.values()):
                name += "'"
            return names.setdefault(
                e, sp.Symbol(name, real=True, **({"integer": True} if e.is_integer else {}))
            )
        return e.func(*map(plain, e.args)) if e.args else e

    sides = ([plain(lowering.scalar(side)) for side in claim.plain.args] for claim in claims)
    return [
        lowering.RELATIONS[c.plain.op](*pair, evaluate=False) for c, pair in zip(claims, sides, strict=True)
    ]


def prose(why: str) -> Rule:
    """Accept a line on an argument in words. The record counts it, and the claim is then not derived."""
    if not isinstance(why, str) or not why.strip():
        raise ValueError("prose takes the argument, in words")
    return Rule(lambda line: Reason("prose", why, (), (line,), defined=True))


def instance(claim: Term, values: Mapping[Term, Any]) -> Reason:
    """A hypothesis or an earlier line, at these values of its variables."""
    if not set(_as_values(values)) <= set(variables(formula(claim))):
        raise ValueError(f"the variables of {claim} are {variables(claim)}, not {list(values)}")
    needs = [for_all(variables(claim), claim), *(need for v in values.values() for need in real_if(term(v)))]
    return Reason("logic", "an instance", tuple(needs), (closed(claim).subs(values),))


def rewrite(*equations: Term) -> Rule:
    """Put each equation's right side for its left side in the line, even under a mean, and show that."""
    if not equations or not all(formula(equation).plain.op == "eq" for equation in equations):
        raise TypeError("rewrite takes equations, such as Eq(a, b)")

    def rule(line: Term) -> Reason:
        needs = []
        goal = conclusion = line.plain.args[1] if line.plain.op == "implies" else line
        for equation in equations:
            bound = {item.args[0] for item in subterms([goal]) if item.op in BINDERS}
            needs.append(for_all([v for v in variables(equation) if v in bound], equation))
            before, goal = goal, _rewritten(goal, equation.plain)
            if goal == before:
                raise ValueError(f"rewrite found no {equation.plain.args[0]} in {before}")
        return Reason("logic", "substituting", (*needs, goal), (conclusion,), True, equations)

    return Rule(rule)


def _rewritten(item: Term, equation: Term) -> Term:
    if item == equation.args[0]:
        return equation.args[1]
    item = item.plain
    if item.op not in BINDERS:
        args = [_rewritten(arg, equation) for arg in item.args]
        if item.op == "pow" and item.args[1].sort == "real" and args[1] != item.args[1]:
            # A real exponent needs a positive base, so it must not turn into one that needs less.
            args[1] = args[1] / 1 if args[1].sort == "integer" or args[1].plain.op == "number" else args[1]
        return rebuilt(item, args)
    variable, low, high, *_ = item.args
    if variable in variables(equation) and (low, high) != (variable.label.low, variable.label.high):
        return item  # the equation is known only on the variable's own range
    return rebuilt(item, (variable, *(_rewritten(arg, equation) for arg in item.args[1:])))


def induction(over: Term) -> Rule:
    """Show the line at the first value of an index, and that it passes from each value to the next."""
    if (
        not isinstance(over, Term)
        or over.op != "variable"
        or over.sort != "integer"
        or over.label.low == UNBOUNDED
    ):
        raise TypeError(f"induction runs over an index with a first value, not over {over}")

    def rule(line: Term) -> Reason:
        if over not in line.free or any(over in variables(other) for other in line.free - {over}):
            raise ValueError(
                f"induction needs a line that holds {over}, and no index whose range depends on it"
            )
        low = over.label.low
        first = assuming(between(low, UNBOUNDED, over.label.high), line.subs({over: low}))
        step = assuming([*between(over + 1, UNBOUNDED, over.label.high), line], line.subs({over: over + 1}))
        return Reason("logic", f"induction on {over.label.name}", (first, for_all([over], step)), (line,))

    return Rule(rule)
