"""The words of a script: unknowns, spaces, definitions and functions."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from proofbook.proofs.terms import (
    NUMBERS,
    TRUE,
    UNBOUNDED,
    Domain,
    Shape,
    Symbol,
    Term,
    Variable,
    bind,
    build,
    formula,
    is_index,
    point_of,
    require_sort,
    shape,
    term,
    variables,
)

pi = Term("pi", (), "real")
e = build("exp", 1)


def _require_name(name: str) -> None:
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f"the first argument must be a name, not {name!r}")


def _symbol(name: str, sort: Any, parameters: tuple[Term, ...], **facts: Any) -> Term:
    _require_name(name)
    if not all(isinstance(item, Term) and item.op == "variable" for item in parameters):
        raise TypeError(f"{name} can vary only with an index, a variable or a sample point, not {parameters}")
    law = facts.get("law", ())
    if len(set(parameters)) < len(parameters) or set(variables(*parameters, *law)) != set(parameters):
        raise ValueError(f"{name} must list, once each, the variables that its ranges and its law mention")
    return Term("symbol", parameters, sort, Symbol(name, parameters, **facts))


def real(name: str, *parameters: Term) -> Term:
    """An unknown real number, or a family of them: ``real("a", i)`` is ``a[i]``, and has ``a[j]`` too."""
    return _symbol(name, "real", parameters)


def reals(names: str) -> list[Term]:
    """Several unknown real numbers, as in ``x, y = reals("x y")``."""
    return [real(name) for name in names.split()]


def integer(name: str, *parameters: Term) -> Term:
    """An unknown integer, or a family of them."""
    return _symbol(name, "integer", parameters)


def natural(name: str, *parameters: Term) -> Term:
    """An unknown integer that is 1 or more, such as a dimension."""
    return _symbol(name, "integer", parameters, quality="natural")


def condition(name: str, *parameters: Term) -> Term:
    """An unknown truth value, or a family of them, such as whether fact ``i`` is kept."""
    return _symbol(name, "truth", parameters)


def matrix(name: str, rows: Any, columns: Any, *parameters: Term, symmetric: bool = False) -> Term:
    """An unknown real matrix, or a family of them. A vector has one column."""
    sort = shape(rows, columns)
    if symmetric and sort.rows != sort.columns:
        raise ValueError(f"{name} is not square, so it cannot be symmetric")
    return _symbol(name, sort, parameters, quality="symmetric" if symmetric else "")


def _variable(name: str, sort: Any, low: Any = None, high: Any = None) -> Term:
    _require_name(name)
    low, high = (UNBOUNDED if end is None else require_sort(term(end), sort, name) for end in (low, high))
    return Term("variable", (), sort, Variable(name, low, high))


def index(name: str, low: Any, high: Any = None) -> Term:
    """An integer variable from ``low`` to ``high``, or without end. A formula speaks of all its values."""
    return _variable(name, "integer", low, high)


def variable(name: str, low: Any = None, high: Any = None, *, size: tuple[Any, Any] | None = None) -> Term:
    """A real variable on a closed range, or a variable matrix of this size, read as for all."""
    return _variable(name, "real" if size is None else shape(*size), low, high)


class Set:
    """A nonempty set with no structure, such as a class of predictors."""

    def __init__(self, name: str) -> None:
        self.sort = Domain(name, "set")

    def variable(self, name: str) -> Term:
        """A variable that runs over the set. It can index a family."""
        return _variable(name, self.sort)

    def member(self, name: str, *parameters: Term) -> Term:
        """An unknown member of the set, or a map into it."""
        return _symbol(name, self.sort, parameters)


class Measure:
    """A σ-finite measure. Calling it integrates a term. ``name`` is the TeX that stands before the term."""

    _kind = "measure"

    def __init__(self, name: str = r"\int") -> None:
        self.sort = Domain(name, self._kind)
        #: The sample point. Give it to another space's function, to make that depend on both.
        self.point = point_of(self.sort)

    def __call__(self, body: Any) -> Term:
        return bind("mean", self.point, body)

    def function(self, name: str, *parameters: Term, moments: Any = None, size: Any = None) -> Term:
        """A measurable function, or a family of them, in the class Lᵖ for p = ``moments``.

        ``moments=math.inf`` means bounded. With ``size=(rows, columns)`` its values are matrices.
        """
        if moments not in (None, inf) and not (isinstance(moments, int) and moments > 0):
            raise ValueError(f"moments must be a positive integer or math.inf, not {moments!r}")
        sort = "real" if size is None else shape(*size)
        return _symbol(name, sort, (*parameters, self.point), moments=moments)


class Mean(Measure):
    """A probability space. Calling it takes the mean of a term."""

    _kind = "probability"

    def __init__(self, name: str = r"\mathbb E") -> None:
        super().__init__(name)

    def normal(self, name: str, *parameters: Term, mean: Any = None, variance: Any = 1) -> Term:
        """A normal variable, or a normal vector if ``variance`` is a matrix. It is independent of nothing."""
        spread = term(variance)
        sort = shape(spread.sort.rows, 1) if isinstance(spread.sort, Shape) else "real"
        law = normal(self, Term("symbol", (), sort, Symbol(name)), mean, spread).args[1:]
        return _symbol(name, sort, (*parameters, self.point), law=law)


def _point(space: Measure) -> Term:
    if not isinstance(space, Measure):
        raise TypeError(f"the first argument must be a Mean or a Measure, not {space}")
    return space.point


def normal(space: Mean, value: Any, mean: Any = None, variance: Any = None) -> Term:
    """The formula: ``value`` is normal with this mean and variance, which are 0 and 1 unless given."""
    point = _point(space)
    sort = term(value).sort
    if mean is None:
        mean = zeros(*sort) if isinstance(sort, Shape) else 0
    if variance is None:
        variance = eye(sort.rows) if isinstance(sort, Shape) else 1
    if space.sort.kind != "probability" or point in term(mean).free | term(variance).free:
        raise ValueError(
            "a normal law needs a probability space, and a mean and variance that are not random"
        )
    return build("normal", bind("law", point, value), mean, variance)


def integrable(space: Measure, value: Any) -> Term:
    """The formula: the integral of the absolute value is finite."""
    return bind("integrable", _point(space), value)


def independent(space: Mean, value: Any, over: Term) -> Term:
    """The formula: the values of a random family, as the index ``over`` runs, are mutually independent."""
    if _point(space).sort.kind != "probability":
        raise ValueError("independence needs a probability space")
    return bind("independent", _finite_index(over), bind("law", space.point, value))


class Definition(NamedTuple):
    name: str
    body: Term
    parameters: tuple[Term, ...]


def define(name: str, body: Any, *parameters: Term) -> Term:
    """An abbreviation, which assumes nothing. Its free indices can be changed with ``[ ]``.

    Any other symbols or variables that you list become its arguments, and can be changed with ``( )``.
    """
    _require_name(name)
    body = term(body)
    if not all(isinstance(item, Term) and item.op in ("symbol", "variable") for item in parameters):
        raise TypeError(f"the arguments of {name} must be symbols or variables, not {parameters}")
    unlisted = [item for item in variables(body) if item in body.free and item not in parameters]
    listed = (*parameters, *sorted(unlisted, key=lambda item: not is_index(item)))
    return Term("named", (body, *listed), body.sort, Definition(name, body, listed))


def _finite_index(over: Term) -> Term:
    if (
        not isinstance(over, Term)
        or over.op != "variable"
        or over.sort != "integer"
        or UNBOUNDED in (over.label.low, over.label.high)
    ):
        raise TypeError(f"expected an index with two ends, such as index('i', 1, n), not {over}")
    return over


def Sum(body: Any, *indices: Term) -> Term:
    """The sum over the range of each index, outermost first."""
    if not indices:
        raise TypeError("Sum needs an index, as in Sum(a[i], i)")
    inner = Sum(body, *indices[1:]) if indices[1:] else body
    return bind("sum", _finite_index(indices[0]), inner)


def Product(body: Any, over: Term) -> Term:
    """The product over the range of an index."""
    return bind("product", _finite_index(over), body)


def Inf(body: Any, over: Term, where: Term = TRUE) -> Term:
    """The infimum over a variable. It may be infinite, so to calculate with it you must show it finite."""
    return bind("inf", over, body, where)


def Sup(body: Any, over: Term, where: Term = TRUE) -> Term:
    """The supremum over a variable. It may be infinite, so to calculate with it you must show it finite."""
    return bind("sup", over, body, where)


def Eq(left: Any, right: Any) -> Term:
    """The formula: two numbers, matrices or members of a set are equal. 0 may stand for a zero matrix."""
    sort = term(left).sort
    return build("eq", left, zeros(*sort) if isinstance(sort, Shape) and term(right) == term(0) else right)


def Ne(left: Any, right: Any) -> Term:
    """The formula: the two differ."""
    return build("ne", *Eq(left, right).args)


def Implies(premise: Any, conclusion: Any) -> Term:
    """The formula: if the premise holds, so does the conclusion. Either may be a list of formulas."""
    sides = (
        build("and", *side) if isinstance(side, list) else formula(side) for side in (premise, conclusion)
    )
    return build("implies", *sides)


def eye(size: Any) -> Term:
    """The identity matrix."""
    return build("eye", size)


def zeros(rows: Any, columns: Any) -> Term:
    """The zero matrix."""
    return build("zeros", rows, columns)


def norm(value: Any) -> Term:
    """The Euclidean length of a vector, or the Frobenius norm of a matrix."""
    return build("abs" if term(value).sort in NUMBERS else "norm", value)


def _function(name: str, op: str, count: int, meaning: str) -> Callable[..., Term]:
    def apply(*operands: Any) -> Term:
        if len(operands) != count and (count or len(operands) < 2):
            raise TypeError(f"{name} takes {count or 'two or more'} arguments, not {len(operands)}")
        return build(op, *operands)

    apply.__name__ = name
    apply.__doc__ = meaning
    return apply


exp = _function("exp", "exp", 1, "The exponential.")
log = _function("log", "log", 1, "The natural logarithm of a positive number.")
sqrt = _function("sqrt", "sqrt", 1, "The square root of a nonnegative number.")
cosh = _function("cosh", "cosh", 1, "The hyperbolic cosine.")
sinh = _function("sinh", "sinh", 1, "The hyperbolic sine.")
floor = _function("floor", "floor", 1, "The greatest integer that is not above a number.")
ceiling = _function("ceiling", "ceiling", 1, "The least integer that is not below a number.")
Max = _function("Max", "max", 0, "The greatest of some numbers.")
Min = _function("Min", "min", 0, "The least of some numbers.")
Ind = _function("Ind", "indicator", 1, "1 where a formula holds, and 0 elsewhere.")
cases = _function(
    "cases", "cases", 3, "``cases(formula, a, b)`` is ``a`` where the formula holds, else ``b``."
)
finite = _function("finite", "finite", 1, "The formula: an infimum or a supremum is finite.")
dot = _function("dot", "dot", 2, "The inner product of two vectors, or of two matrices entry by entry.")
trace = _function("trace", "trace", 1, "The trace. It also turns a 1 by 1 matrix into a number.")
det = _function("det", "det", 1, "The determinant.")
inv = _function("inv", "inv", 1, "The inverse of a matrix whose determinant is not 0.")
kron = _function("kron", "kron", 2, "The Kronecker product.")
vec = _function("vec", "vec", 1, "The columns of a matrix, stacked.")
unit = _function("unit", "unit", 2, "``unit(i, d)`` is column ``i`` of the identity of size ``d``, from 1.")
opnorm = _function("opnorm", "opnorm", 1, "The operator norm.")
lowest = _function("lowest", "lowest", 1, "The least of xᵀMx over unit x: an eigenvalue, if M is symmetric.")
highest = _function("highest", "highest", 1, "The greatest of xᵀMx over unit vectors x.")
