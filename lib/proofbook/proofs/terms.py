"""Terms: typed trees that stay exactly as they were written, and substitution in them.

A formula is a term whose sort is truth. It is read for all values, within range, of its free variables.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property, reduce
from numbers import Rational
from typing import Any, NamedTuple

BINDERS = ("sum", "product", "mean", "inf", "sup", "integrable", "law", "independent")
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
NUMBERS = ("integer", "real")
_HINTS = {
    "pow": ". Write a power of a matrix as A * A or inv(A), and a squared length as norm(v)**2",
    "dot": ". It takes two matrices of one shape; for numbers, cauchy_schwarz needs over=",
}


class Domain(NamedTuple):
    """The sort of the points of a nonempty ``set``, a ``measure`` space or a ``probability`` space."""

    name: str
    kind: str


class Shape(NamedTuple):
    """The sort of a real matrix."""

    rows: "Term"
    columns: "Term"


class Variable(NamedTuple):
    """The label of a variable. Those that the logic makes for itself have a serial number and no range."""

    name: str
    low: "Term"
    high: "Term"
    serial: int = 0


class Symbol(NamedTuple):
    """The label of an unknown: a constant, or a family with a value at each choice of its parameters."""

    name: str
    parameters: tuple["Term", ...] = ()
    quality: str = ""  # "natural" or "symmetric"
    moments: Any = None  # it lies in this Lebesgue class, as a function of its last parameter
    law: tuple["Term", ...] = ()  # the mean and covariance, if it is normal


class Term:
    """A number, matrix or formula of a script. Build one with Python's operators and this package's names."""

    __iter__ = None
    __array_ufunc__ = None

    def __init__(self, op: str, args: tuple["Term", ...], sort: Any, label: Any = None) -> None:
        self.op = op
        self.args = args
        self.sort = sort
        self.label = label
        # An abbreviation is the term that it stands for.
        self.key: str = args[0].key if op == "named" else digest((op, args, sort, label))

    def __reduce__(self) -> Any:
        return Term, (self.op, self.args, self.sort, self.label)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.key == other.key

    def __hash__(self) -> int:
        return int(self.key[:15], 16)

    def __bool__(self) -> bool:
        raise TypeError(f"{self} has no truth value in Python; write a <= x <= b as [a <= x, x <= b]")

    def __repr__(self) -> str:
        from proofbook.proofs.display import text

        return text(self)

    def _repr_latex_(self) -> str:
        from proofbook.proofs.display import latex

        return f"${latex(self)}$"

    @property
    def plain(self) -> "Term":
        """This term, or what it abbreviates."""
        return self.args[0].plain if self.op == "named" else self

    @cached_property
    def free(self) -> frozenset["Term"]:
        """The variables that are not bound in this term."""
        if self.op == "variable":
            return frozenset([self])
        if self.op in BINDERS:
            variable, low, high, where, body = self.args
            return low.free | high.free | (where.free | body.free) - {variable}
        return frozenset().union(*(arg.free for arg in (self.args[:1] if self.op == "named" else self.args)))

    def __add__(self, other: Any) -> "Term":
        return build("add", self, other)

    def __radd__(self, other: Any) -> "Term":
        return self if isinstance(other, int) and other == 0 else build("add", other, self)

    def __sub__(self, other: Any) -> "Term":
        return build("sub", self, other)

    def __rsub__(self, other: Any) -> "Term":
        return build("sub", other, self)

    def __mul__(self, other: Any) -> "Term":
        return build("mul", self, other)

    def __rmul__(self, other: Any) -> "Term":
        return build("mul", other, self)

    __matmul__ = __mul__

    def __truediv__(self, other: Any) -> "Term":
        return build("div", self, other)

    def __rtruediv__(self, other: Any) -> "Term":
        return build("div", other, self)

    def __pow__(self, other: Any) -> "Term":
        return build("pow", self, other)

    def __rpow__(self, other: Any) -> "Term":
        return build("pow", other, self)

    def __neg__(self) -> "Term":
        return build("neg", self)

    def __abs__(self) -> "Term":
        return build("abs", self)

    def __lt__(self, other: Any) -> "Term":
        return build("lt", self, other)

    def __le__(self, other: Any) -> "Term":
        return build("le", self, other)

    def __gt__(self, other: Any) -> "Term":
        return build("gt", self, other)

    def __ge__(self, other: Any) -> "Term":
        return build("ge", self, other)

    def __and__(self, other: Any) -> "Term":
        return build("and", self, other)

    def __or__(self, other: Any) -> "Term":
        return build("or", self, other)

    def __invert__(self) -> "Term":
        return build("not", self)

    @property
    def T(self) -> "Term":
        """The transpose."""
        return build("transpose", self)

    def subs(self, values: Mapping["Term", Any]) -> "Term":
        """This term with other terms put for some of its symbols and free variables."""
        return Substitution(values)(self)

    def __getitem__(self, indices: Any) -> "Term":
        """The member of a family, or of a definition, at other indices."""
        return self._at(indices if isinstance(indices, tuple) else (indices,), subscripts=True)

    def __call__(self, *arguments: Any) -> "Term":
        """The value of a function, or of a definition, at other arguments."""
        return self._at(arguments, subscripts=False)

    def _at(self, values: tuple[Any, ...], subscripts: bool) -> "Term":
        slots = self.slots(subscripts)
        if len(slots) != len(values):
            kind = "indices in [ ]" if subscripts else "arguments in ( )"
            raise TypeError(f"{self} takes {len(slots)} {kind}, not {len(values)}")
        if self.op == "named":
            return self.subs({self.args[k]: value for k, value in zip(slots, values, strict=True)})
        changed = dict(zip(slots, map(term, values), strict=True))
        return rebuilt(self, [changed.get(k, arg) for k, arg in enumerate(self.args)])

    def slots(self, subscripts: bool) -> list[int]:
        """Where among ``args`` the indices stand, or else the arguments. A sample point is neither."""
        if self.op not in ("symbol", "named"):
            return []
        declared = enumerate(self.label.parameters, start=self.op == "named")
        return [k for k, item in declared if not is_point(item) and is_index(item) == subscripts]


def digest(value: Any) -> str:
    if isinstance(value, Term):
        return value.key
    parts = ",".join(map(digest, value)) if isinstance(value, tuple) else repr(value)
    return hashlib.blake2b(parts.encode(), digest_size=16).hexdigest()


TRUE = Term("and", (), "truth")
UNBOUNDED = Term("unbounded", (), "integer")


def is_point(item: Term) -> bool:
    return isinstance(item.sort, Domain) and item.sort.kind != "set"


def is_space(item: Any) -> bool:
    return not isinstance(item, Term) and isinstance(getattr(item, "sort", None), Domain)


def is_index(item: Term) -> bool:
    return item.op == "variable" and (item.sort == "integer" or isinstance(item.sort, Domain))


def term(value: Any) -> Term:
    """A term as it is, or an exact number as a term."""
    if isinstance(value, Term):
        return value
    if isinstance(value, bool) or type(value).__name__ in ("BooleanTrue", "BooleanFalse"):
        raise TypeError(f"this was decided as {value} before the script saw it; write Eq(a, b), not a == b")
    if isinstance(value, float):
        raise TypeError(f"{value} is a float; write an exact number, such as Fraction(1, 2) or x / 2")
    if not isinstance(value, Rational):
        raise TypeError(f"a script takes exact numbers and the terms of proofbook.proofs, not {value!r}")
    exact = Fraction(int(value.numerator), int(value.denominator))
    return Term("number", (), "integer" if exact.denominator == 1 else "real", exact)


ONE = term(1)


def formula(value: Any) -> Term:
    if term(value).sort != "truth":
        raise TypeError(f"expected a formula, such as a <= b or Eq(a, b), not {value}")
    return term(value)


def shape(*sizes: Any) -> Shape:
    """A shape in a standard form, so that equal sizes are the same term."""

    def factors(size: Term) -> list[Term]:
        if size.op == "mul":
            return [factor for arg in size.args for factor in factors(arg.plain)]
        whole = size.op == "number" and size.sort == "integer" and size.label > 0
        natural = size.op == "symbol" and size.label.quality == "natural" and not size.args
        if not (whole or natural or (size.op == "add" and shape(*size.args))):
            raise TypeError(f"a matrix size is a sum or product of natural() symbols and numbers, not {size}")
        return [] if size == ONE else [size]

    standard = (sorted(factors(term(size).plain), key=digest) or [ONE] for size in sizes)
    return Shape(*(reduce(Term.__mul__, parts) for parts in standard))


def build(op: str, *operands: Any) -> Term:
    """Apply an operation, or say why the sorts and shapes of the operands do not allow it."""
    args = tuple(map(term, operands))
    sort = _sort(op, args)
    if sort is None:
        found = "; ".join(f"{arg} is {described(arg.sort)}" for arg in args)
        raise TypeError(f"'{op}' does not apply here: {found}{_HINTS.get(op, '')}")
    return Term(op, args, sort)


def described(sort: Any) -> str:
    if isinstance(sort, Shape):
        return f"a {sort.rows} by {sort.columns} matrix"
    if isinstance(sort, Domain):
        return f"a point of {sort.name}"
    return {"truth": "a formula", "integer": "an integer", "real": "a real number"}[sort]


def _common(sorts: list[Any]) -> Any:
    if all(sort in NUMBERS for sort in sorts):
        return "real" if "real" in sorts else "integer"
    return sorts[0] if len(set(sorts)) == 1 else None


def _sort(op: str, args: tuple[Term, ...]) -> Any:
    sorts = [arg.sort for arg in args]
    common = _common(sorts)
    linear = common if common in NUMBERS or isinstance(common, Shape) else None
    match op, sorts:
        case (("and" | "or" | "not" | "implies"), _):
            return "truth" if all(sort == "truth" for sort in sorts) else None
        case "indicator", ["truth"]:
            return "integer"
        case "cases", ["truth", *branches]:
            return _common(branches) if _common(branches) in NUMBERS else None
        case (("eq" | "ne"), _):
            return None if common in (None, "truth") or is_point(args[0]) else "truth"
        case (("lt" | "le" | "gt" | "ge" | "finite"), _):
            return "truth" if common in NUMBERS else None
        case (("add" | "sub" | "neg"), _):
            return linear
        case (("sum" | "mean"), [*_, body]):
            return body if isinstance(body, Shape) else "real" if body in NUMBERS else None
        case (("product" | "inf" | "sup"), [*_, body]):
            return "real" if body in NUMBERS else None
        case (("integrable" | "independent"), [*_, body]):
            return "truth" if body in NUMBERS or isinstance(body, Shape) else None
        case "law", [*_, body]:
            return body
        case "normal", [Shape(rows, columns), *moments]:
            return "truth" if columns == ONE and moments == [sorts[0], Shape(rows, rows)] else None
        case "eye" | "zeros" | "unit", _:
            rows, columns = {"eye": (args[0], args[0]), "zeros": args, "unit": (args[-1], ONE)}[op]
            return shape(rows, columns) if common == "integer" else None
    return _scalar_sort(op, args, common) if common in NUMBERS else _matrix_sort(op, sorts)


def _scalar_sort(op: str, args: tuple[Term, ...], common: str) -> Any:
    if op in ("mul", "abs", "max", "min"):
        return common
    if op == "pow":
        return common if args[1].op == "number" and args[1].label >= 0 else "real"
    if op in ("div", "exp", "log", "sqrt", "cosh", "sinh"):
        return "real"
    return {"floor": "integer", "ceiling": "integer", "normal": "truth"}.get(op)


def _matrix_sort(op: str, sorts: list[Any]) -> Any:
    match op, sorts:
        case "mul", [Shape() as left, Shape() as right]:
            return Shape(left.rows, right.columns) if left.columns == right.rows else None
        case ("mul", ["integer" | "real", Shape() as kept]) | (
            "mul" | "div",
            [Shape() as kept, "integer" | "real"],
        ):
            return kept
        case "transpose", [Shape(rows, columns)]:
            return Shape(columns, rows)
        case "vec", [Shape(rows, columns)]:
            return shape(rows * columns, 1)
        case "kron", [Shape() as left, Shape() as right]:
            return shape(left.rows * right.rows, left.columns * right.columns)
        case "dot", [Shape() as left, right] if left == right:
            return "real"
        case (("norm" | "opnorm"), [Shape()]):
            return "real"
        case (("trace" | "det" | "lowest" | "highest" | "inv"), [Shape(rows, columns)]) if rows == columns:
            return sorts[0] if op == "inv" else "real"
    return None


def require_sort(item: Term, sort: Any, place: Any) -> Term:
    if item.sort != sort and (item.sort, sort) != ("integer", "real"):
        raise TypeError(f"{place} must be {described(sort)}, but {item} is {described(item.sort)}")
    return item


def rebuilt(item: Term, args: Iterable[Term]) -> Term:
    """The same operation on other operands, with their sorts checked."""
    args = tuple(args)
    if all(new is old for new, old in zip(args, item.args, strict=True)):
        return item
    if item.op == "symbol":
        for arg, parameter in zip(args, item.label.parameters, strict=True):
            require_sort(arg, parameter.sort, f"the {parameter} of {item.label.name}")
        return Term("symbol", args, item.sort, item.label)
    if item.op == "named":
        return Term("named", args, args[0].sort, item.label)
    return build(item.op, *args)


def bind(op: str, variable: Term, body: Any, where: Term = TRUE) -> Term:
    """A binder runs over the range that its variable was declared with."""
    if not isinstance(variable, Term) or variable.op != "variable":
        raise TypeError(f"'{op}' runs over an index or a variable, not over {variable}")
    return build(op, variable, variable.label.low, variable.label.high, formula(where), body)


def subterms(items: Iterable[Term]) -> Iterator[Term]:
    """Each distinct node, after all that it and its declaration mention."""
    seen = set()

    def visit(item: Term) -> Iterator[Term]:
        identity = item.key, id(item.label) if item.op == "named" else None
        if identity not in seen:
            seen.add(identity)
            parts = list(item.sort) if isinstance(item.sort, Shape) else []
            parts += [*item.label.parameters, *item.label.law] if item.op == "symbol" else []
            parts += [item.label.low, item.label.high] if item.op == "variable" else []
            for part in (*parts, *item.args):
                yield from visit(part)
            yield item

    for item in items:
        yield from visit(item)


def declared(item: Term) -> Term:
    """A symbol at its own parameters, which is how it was declared."""
    return Term("symbol", item.label.parameters, item.sort, item.label)


def between(item: Term, low: Term, high: Term) -> list[Term]:
    return [a <= b for a, b in ((low, item), (item, high)) if UNBOUNDED not in (a, b)]


def variables(*items: Term) -> list[Term]:
    """The free variables, each after those that its range mentions."""
    found: dict[Term, None] = {}
    for variable in sorted({v for item in items for v in item.free}, key=lambda v: (v.label.name, v.key)):
        found |= dict.fromkeys([*variables(variable.label.low, variable.label.high), variable])
    return list(found)


def ranges(*items: Term) -> list[Term]:
    return [end for v in variables(*items) for end in between(v, v.label.low, v.label.high)]


def assuming(conditions: list[Term], conclusion: Term) -> Term:
    return build("implies", build("and", *conditions), conclusion) if conditions else conclusion


def closed(claim: Term) -> Term:
    """A formula with the ranges of its free variables written out."""
    return assuming(ranges(claim), claim)


def fresh(variable: Term, *beside: Term, sign: int = 1) -> Term:
    """A new variable with no range. Obligations take negative serial numbers, and all else positive ones."""
    taken = [abs(item.label.serial) for item in subterms(beside) if item.op == "variable"]
    label = Variable(variable.label.name, UNBOUNDED, UNBOUNDED, sign * (max(taken, default=0) + 1))
    return Term("variable", (), variable.sort, label)


def for_all(bound: Iterable[Term], claim: Term) -> Term:
    """The claim for all values of these variables, outermost first, even where a line has fixed them."""
    for variable in reversed(list(bound)):
        claim = assuming(between(variable, variable.label.low, variable.label.high), claim)
        claim = claim.subs({variable: fresh(variable, claim)})
    return claim


class Substitution:
    """Put terms for variables and symbols, and spaces for spaces, all at once.

    A key such as ``a[i]`` replaces the family ``a`` at every index, by its value as a function of ``i``.
    """

    def __init__(self, values: Mapping[Any, Any]) -> None:
        for key, value in values.items():
            if not isinstance(key, Term) and not (is_space(key) and is_space(value)):
                raise TypeError(f"a symbol takes a term, and a space takes a space; not {key!r}: {value!r}")
        self.domains = {key.sort: value.sort for key, value in values.items() if not isinstance(key, Term)}
        self.values: dict[Term, tuple[tuple[Term, ...], Term]] = {}
        self.done: dict[int, tuple[Term, Term]] = {}
        if any(old.kind != new.kind for old, new in self.domains.items()):
            raise TypeError("a set, a measure or a probability can be replaced only by one of its own kind")
        for key in (key for key in values if isinstance(key, Term)):
            distinct = len({arg for arg in key.args if arg.op == "variable"}) == len(key.args)
            if key.op not in ("symbol", "variable") or not distinct:
                raise TypeError(f"only a symbol or a variable can be replaced, not {key}")
            slots = tuple(
                point_of(self.domains[a.sort]) if is_point(a) and a.sort in self.domains else a
                for a in key.args
            )
            self.values[declared(key) if key.op == "symbol" else key] = slots, term(values[key])

    def __call__(self, item: Term) -> Term:
        if id(item) not in self.done:
            self.done[id(item)] = item, self._replaced(item)
        return self.done[id(item)][1]

    def _sort(self, sort: Any) -> Any:
        return shape(*map(self, sort)) if isinstance(sort, Shape) else self.domains.get(sort, sort)

    def _replaced(self, item: Term) -> Term:
        key = declared(item) if item.op == "symbol" else item
        if item.op in ("symbol", "variable") and key in self.values:
            slots, value = self.values[key]
            require_sort(value, self._sort(item.sort), item)
            return value.subs(dict(zip(slots, map(self, item.args), strict=True))) if slots else value
        if item.op == "variable":
            sort = self._sort(item.sort)
            return item if sort == item.sort else Term("variable", (), sort, item.label)
        if item.op in BINDERS:
            return self._under_binder(item)
        return rebuilt(item, map(self, item.args))

    def _under_binder(self, item: Term) -> Term:
        variable, low, high, where, body = item.args
        inner = Substitution({})
        inner.domains = self.domains
        present = {declared(part) for part in subterms([where, body]) if part.op == "symbol"}
        present |= (where.free | body.free) - {variable}
        present |= set(subterms(variable.sort)) if isinstance(variable.sort, Shape) else set()
        inner.values = {key: entry for key, entry in self.values.items() if key in present}
        bound = inner(variable)
        incoming = [value for slots, value in inner.values.values() if bound in value.free - set(slots)]
        if is_point(bound) and any(inner(v) == bound for v in body.free - {variable} if is_point(v)):
            raise ValueError(f"{item} needs two spaces, and cannot have one for both")
        if incoming and is_point(bound):
            raise ValueError(f"{incoming[0]} depends on the sample point, so it is no constant in {item}")
        # The bound variable must not capture one that comes in, nor merge with another whose sort changes.
        low, high = self(low), self(high)
        if incoming or bound in low.free | high.free or (bound != variable and not is_point(bound)):
            bound = fresh(bound, item, low, high, *(value for _, value in inner.values.values()))
            inner.values[variable] = (), bound
            inner.done.clear()
        return build(item.op, bound, low, high, inner(where), inner(body))


def point_of(domain: Domain) -> Term:
    """The sample point of a space. Every random term holds it, and the space's mean binds it."""
    return Term("variable", (), domain, Variable("omega", UNBOUNDED, UNBOUNDED))
