"""The theorems that a script may use without proof. Each is in any textbook; none comes from a paper.

An entry maps terms to what it needs and what it gives. All that it gives must still be shown to be defined.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from itertools import product
from typing import Any, NamedTuple, ParamSpec

from proofbook.proofs import language as say
from proofbook.proofs.language import Eq, Implies, Ind, Measure, Ne, dot, exp, highest, lowest, norm, opnorm
from proofbook.proofs.obligations import assumed, real_if
from proofbook.proofs.reasons import Reason
from proofbook.proofs.terms import (
    BINDERS,
    ONE,
    TRUE,
    Shape,
    Term,
    assuming,
    between,
    build,
    declared,
    for_all,
    formula,
    fresh,
    term,
    variables,
)

Arguments = ParamSpec("Arguments")
#: An index, a ``Mean`` or a ``Measure``; or a list of them, outermost first.
Over = Term | Measure | Sequence[Term | Measure]


class Use(NamedTuple):
    needs: Sequence[Term]
    gives: Sequence[Term]
    shown: Sequence[Term] = ()


class Entry(NamedTuple):
    """``statement`` is Markdown, and ``function`` is what a script calls."""

    statement: str
    function: Callable[..., Reason]


ENTRIES: dict[str, Entry] = {}


def _entry(name: str, statement: str) -> Callable[[Callable[Arguments, Use]], Callable[Arguments, Reason]]:
    def register(theorem: Callable[Arguments, Use]) -> Callable[Arguments, Reason]:
        @wraps(theorem)
        def apply(*args: Arguments.args, **options: Arguments.kwargs) -> Reason:
            use = theorem(*args, **options)
            return Reason("textbook", name, tuple(use.needs), tuple(use.gives), shown=tuple(use.shown))

        ENTRIES[name] = Entry(statement, apply)
        return apply

    return register


def _binders(over: Over) -> list[Any]:
    binders = list(over) if isinstance(over, list | tuple) else [over]
    if not binders or not all(isinstance(b, Measure) or getattr(b, "op", "") == "variable" for b in binders):
        raise TypeError(f"expected an index, a Mean or a Measure, or a list of them, not {over!r}")
    return binders


def _total(over: Over, body: Any) -> Term:
    for binder in reversed(_binders(over)):
        body = binder(body) if isinstance(binder, Measure) else say.Sum(body, binder)
    return term(body)


def _throughout(over: Over, claim: Term) -> Term:
    return for_all([b.point if isinstance(b, Measure) else b for b in _binders(over)], claim)


class _Opened(NamedTuple):
    """A binder taken apart, with a new variable that nothing else can mention."""

    variable: Term
    low: Term
    high: Term
    inside: list[Term]
    body: Term

    def at(self, value: Any) -> tuple[list[Term], Term]:
        place = {self.variable: value}
        return [claim.subs(place) for claim in self.inside], self.body.subs(place)


def _opened(binder: Term, *kinds: str) -> _Opened:
    if term(binder).plain.op not in kinds:
        raise TypeError(f"expected a {' or '.join(kinds)}, not {binder}")
    old, low, high, where, body = binder.plain.args
    new = fresh(old, binder)
    inside = [*between(new, low, high), *([] if where == TRUE else [where.subs({old: new})])]
    return _Opened(new, low, high, inside, body.subs({old: new}))


# Sums and means


@_entry(
    "monotonicity",
    r"If $f\le g$ at every index or point, then $\sum f\le\sum g$, and likewise for a mean or an integral. "
    r"If $f=g$ throughout, the totals are equal.",
)
def monotone(over: Over, pointwise: Term) -> Use:
    """Sum or average both sides of a comparison."""
    _binders(over)
    op = formula(pointwise).plain.op
    if op not in ("le", "ge", "eq"):
        raise TypeError(f"monotone takes a <= b, a >= b or Eq(a, b), not {pointwise}")
    totals = (_total(over, side) for side in pointwise.plain.args)
    return Use([_throughout(over, pointwise)], [build(op, *totals)], [pointwise])


@_entry(
    "Cauchy–Schwarz",
    r"$(\sum fg)^2\le\sum f^2\sum g^2$, and likewise for a mean or an integral. For vectors and matrices, "
    r"$|\langle A,B\rangle|\le\|A\|\,\|B\|$.",
)
def cauchy_schwarz(first: Any, second: Any, over: Over | None = None) -> Use:
    """For two terms under a sum or mean or, without ``over``, for two vectors or matrices."""
    if over is None:
        bound = norm(first) * norm(second)
        return Use([], [dot(first, second) ** 2 <= bound**2, abs(dot(first, second)) <= bound])
    squares = [_total(over, term(side) ** 2) for side in (first, second)]
    bound = _total(over, term(first) * second) ** 2 <= squares[0] * squares[1]
    return Use([], [squares[0] >= 0, squares[1] >= 0, bound])


@_entry(
    "the triangle inequality",
    r"$\|A+B\|\le\|A\|+\|B\|$ in the Frobenius and operator norms, and $\|\sum A\|\le\sum\|A\|$ for a sum, "
    r"a mean or an integral of numbers or matrices.",
)
def triangle(first: Any, second: Any = None, *, over: Over | None = None) -> Use:
    """For two matrices, or for one term under a sum or mean."""
    if over is not None:
        return Use([], [norm(_total(over, first)) <= _total(over, norm(first))])
    if second is None:
        raise TypeError("triangle takes two matrices, or one term and over=")
    return Use([], [size(first + second) <= size(first) + size(second) for size in (norm, opnorm)])


@_entry("domination", r"If $|f|\le g$ everywhere and $g$ is integrable, then so is $f$.")
def dominated(space: Measure, value: Any, bound: Any) -> Use:
    """Show that a mean exists, where the declared classes do not."""
    pointwise = norm(value) <= bound
    return Use(
        [say.integrable(space, bound), _throughout(space, pointwise)],
        [say.integrable(space, value)],
        [pointwise],
    )


@_entry(
    "exchange of sums",
    r"Two finite sums can be exchanged. So can two means or integrals, if the iterated integral of $|f|$ "
    r"is finite (Fubini and Tonelli).",
)
def exchange(outer: Term | Measure, inner: Term | Measure, body: Any) -> Use:
    """Exchange two sums, or two means. A sum moves out of a mean by itself."""
    first, second = (b.point if isinstance(b, Measure) else b for b in _binders([outer, inner]))
    if first == second or first in variables(second) or second in variables(first):
        raise ValueError(f"{first} and {second} must differ, and neither range may depend on the other")
    absolute = _total([outer, inner], norm(body))
    return Use([Eq(absolute, absolute)], [Eq(_total([outer, inner], body), _total([inner, outer], body))])


@_entry("a single term", r"If every term of a sum but the $j$th is 0, the sum is that term.")
def single_term(total: Term, place: Any) -> Use:
    """The sum is its term at this index."""
    parts = _opened(total, "sum")
    inside, value = parts.at(place)
    vanishes = assuming([*parts.inside, Ne(parts.variable, place)], Eq(parts.body, 0))
    return Use([*inside, vanishes], [Eq(total, value)])


@_entry("nonnegative terms", r"A sum of nonnegative terms is at least each of them.")
def one_term(total: Term, place: Any) -> Use:
    """The sum is at least its term at this index."""
    parts = _opened(total, "sum")
    inside, value = parts.at(place)
    return Use([*inside, assuming(parts.inside, parts.body >= 0)], [total >= value])


@_entry(
    "the last term",
    r"An empty sum is 0 and an empty product is 1. Otherwise $\sum_{i=a}^bf_i=\sum_{i=a}^{b-1}f_i+f_b$, "
    r"and likewise for a product.",
)
def last_term(total: Term) -> Use:
    """Split the last term from a sum or product, as an induction needs."""
    parts = _opened(total, "sum", "product")
    old, low, high, where, body = total.plain.args
    adding = total.plain.op == "sum"
    split = build(
        "add" if adding else "mul", build(total.plain.op, old, low, high - 1, where, body), parts.at(high)[1]
    )
    return Use(
        [], [Implies(high < low, Eq(total, 0 if adding else 1)), Implies(low <= high, Eq(total, split))]
    )


@_entry(
    "reordering",
    r"If $\pi$ maps the range of an index into itself, and takes no value twice, then "
    r"$\sum_if_{\pi(i)}=\sum_if_i$, and likewise for a product.",
)
def permute(total: Term, over: Term, image: Any) -> Use:
    """Reorder a sum or product. ``image`` is the index that stands in for ``over``, as a term in ``over``."""
    parts = _opened(total, "sum", "product")
    if _opened(say.Sum(0, over), "sum")[1:3] != (parts.low, parts.high):
        raise ValueError(f"{over} must have the same range as {total}")
    first = fresh(over, total, term(image))
    second = fresh(over, first)
    moved, other = (term(image).subs({over: place}) for place in (first, second))
    inside, value = parts.at(moved)
    ranged = between(first, parts.low, parts.high)
    distinct = assuming([*ranged, *between(second, parts.low, parts.high), first < second], Ne(moved, other))
    reordered = build(total.plain.op, first, parts.low, parts.high, TRUE, value)
    return Use([assuming(ranged, build("and", *inside)), distinct], [Eq(reordered, total)])


@_entry("telescoping", r"$\sum_{i=a}^b(f_{i+1}-f_i)=f_{b+1}-f_a$.")
def telescope(value: Term, over: Term) -> Use:
    """Sum the differences of a term from each index to the next."""
    total = say.Sum(value.subs({over: over + 1}) - value, over)
    return Use([], [Eq(total, value.subs({over: over.label.high + 1}) - value.subs({over: over.label.low}))])


@_entry("a product as a sum", r"If every $f_i>0$, then $\prod f_i=\exp\sum\log f_i$.")
def product_as_sum(total: Term) -> Use:
    """Turn a product of positive terms into a sum of logarithms."""
    _opened(total, "product")
    *extent, body = total.plain.args
    return Use([], [Eq(total, exp(build("sum", *extent, say.log(body))))])


# Infima and suprema


@_entry("a witness", r"An infimum is at most, and a supremum at least, the value at any allowed point.")
def witness(extremum: Term, point: Any) -> Use:
    """Bound an infimum from above, or a supremum from below, by one value."""
    inside, value = _opened(extremum, "inf", "sup").at(point)
    bound = extremum <= value if extremum.plain.op == "inf" else extremum >= value
    return Use([*real_if(term(point)), *inside], [bound])


@_entry(
    "a uniform bound",
    r"A lower bound on all the values is one on their infimum, and an upper bound is one on their "
    r"supremum. An infimum over nothing is $+\infty$, and a supremum $-\infty$.",
)
def uniform_bound(extremum: Term, bound: Any) -> Use:
    """Bound an infimum from below, or a supremum from above. The bound may be another of them."""
    parts = _opened(extremum, "inf", "sup")
    op = "ge" if extremum.plain.op == "inf" else "le"
    return Use([assuming(parts.inside, build(op, parts.body, bound))], [build(op, extremum, bound)])


@_entry("finiteness", r"An infimum or supremum that lies between two real numbers is a real number.")
def between_reals(extremum: Term, low: Any, high: Any) -> Use:
    """Show that an infimum or supremum is finite, so that it can be calculated with."""
    return Use([term(low) + 0 <= extremum, extremum <= term(high) + 0], [say.finite(extremum)])


# Matrices


@_entry(
    "the Rayleigh quotient",
    r"For square $M$, $\lambda_{\min}(M)\,\|X\|^2\le\langle X,MX\rangle\le\lambda_{\max}(M)\,\|X\|^2$. "
    r"Here $\lambda_{\min}$ and $\lambda_{\max}$ are the extremes of $x^\top Mx$ over unit vectors.",
)
def rayleigh(square: Term, value: Term) -> Use:
    """Bound a quadratic form by the extreme eigenvalues."""
    form = dot(value, square * value)
    return Use([], [lowest(square) * norm(value) ** 2 <= form, form <= highest(square) * norm(value) ** 2])


@_entry(
    "the extreme eigenvalues",
    r"If $c\,\|x\|^2\le\langle x,Mx\rangle$ for every vector $x$, then $c\le\lambda_{\min}(M)$. If "
    r"$\langle x,Mx\rangle\le c\,\|x\|^2$ for every $x$, then $\lambda_{\max}(M)\le c$.",
)
def coercive(square: Term, vector: Term, bound: Any, *, above: bool = False) -> Use:
    """Bound ``lowest`` from below or, with ``above``, ``highest`` from above. ``vector`` is a variable."""
    if term(vector).op != "variable" or not isinstance(vector.sort, Shape) or vector.sort.columns != ONE:
        raise TypeError(f"expected a variable vector, such as variable('x', size=(d, 1)), not {vector}")
    if vector in variables(square, term(bound)):
        raise ValueError(f"{square} and {bound} must not depend on {vector}")
    op, extreme = ("le", highest) if above else ("ge", lowest)
    pointwise = build(op, dot(vector, square * vector), bound * norm(vector) ** 2)
    return Use([for_all([vector], pointwise)], [build(op, extreme(square), bound)], [pointwise])


@_entry(
    "positive definite matrices", r"If $\lambda_{\min}(M)>0$, then $\det M>0$ and $\lambda_{\min}(M^{-1})>0$."
)
def definite(square: Term) -> Use:
    """A positive definite matrix has a positive determinant and a positive definite inverse."""
    return Use([lowest(square) > 0], [say.det(square) > 0, lowest(say.inv(square)) > 0])


@_entry(
    "the operator norm",
    r"$0\le\|A\|_{\rm op}=\|A^\top\|_{\rm op}\le\|A\|$. The Frobenius norm of $AB$ is at most $\|A\|_{\rm "
    r"op}\|B\|$ and at most $\|A\|\,\|B\|_{\rm op}$, and $\|AB\|_{\rm op}\le\|A\|_{\rm op}\|B\|_{\rm op}$.",
)
def operator_norm(left: Term, right: Term | None = None) -> Use:
    """The basic facts on the operator norm of one matrix, or on the norms of a product of two."""
    if right is None:
        return Use([], [opnorm(left) >= 0, opnorm(left) <= norm(left), Eq(opnorm(left.T), opnorm(left))])
    bounds = [
        norm(left * right) <= opnorm(left) * norm(right),
        norm(left * right) <= norm(left) * opnorm(right),
    ]
    return Use(
        [],
        [
            opnorm(left) >= 0,
            opnorm(right) >= 0,
            *bounds,
            opnorm(left * right) <= opnorm(left) * opnorm(right),
        ],
    )


@_entry(
    "the Kronecker product",
    r"$(A\otimes B)^{-1}=A^{-1}\otimes B^{-1}$, and $\langle\operatorname{vec}Y,(A\otimes "
    r"B)\operatorname{vec}X\rangle=\langle Y,BXA^\top\rangle$. A product of symmetric positive definite "
    r"matrices is positive definite.",
)
def kronecker(left: Term, right: Term, first: Term | None = None, second: Term | None = None) -> Use:
    """The inverse and the definiteness of a Kronecker product or, given two matrices, its bilinear form."""
    whole = say.kron(left, right)
    if first is not None and second is not None:
        return Use(
            [], [Eq(dot(say.vec(first), whole * say.vec(second)), dot(first, right * second * left.T))]
        )
    positive = [Eq(left.T, left), Eq(right.T, right), lowest(left) > 0, lowest(right) > 0]
    inverse = Eq(say.inv(whole), say.kron(say.inv(left), say.inv(right)))
    return Use([], [inverse, Implies(positive, lowest(whole) > 0)])


@_entry(
    "the Kronecker determinant",
    r"If $A$ is $m\times m$ and $B$ is $n\times n$, then $\det(A\otimes B)=(\det A)^n(\det B)^m$.",
)
def kronecker_det(left: Term, right: Term) -> Use:
    """The determinant of the Kronecker product of two square matrices."""
    factors = say.det(left), say.det(right)
    value = factors[0] ** right.sort.rows * factors[1] ** left.sort.rows
    return Use([], [Eq(say.det(say.kron(left, right)), value)])


@_entry(
    "stacking columns",
    r"$\langle\operatorname{vec}X,\operatorname{vec}Y\rangle=\langle X,Y\rangle$, and "
    r"$\operatorname{vec}(AXB)=(B^\top\otimes A)\operatorname{vec}X$.",
)
def stacking(first: Term, second: Term, third: Term | None = None) -> Use:
    """The inner product of two stacked matrices or, given three, their product stacked."""
    if third is None:
        return Use([], [Eq(dot(say.vec(first), say.vec(second)), dot(first, second))])
    return Use([], [Eq(say.vec(first * second * third), say.kron(term(third).T, first) * say.vec(second))])


@_entry(
    "coordinates",
    r"The columns $e_i$ of the identity are orthonormal, and $\langle x,y\rangle=\sum_i\langle "
    r"e_i,x\rangle\langle e_i,y\rangle$. For matrices, $\langle X,Y\rangle=\sum_i\langle X^\top e_i,Y^\top "
    r"e_i\rangle$.",
)
def coordinates(first: Term, second: Term, over: Term | None = None) -> Use:
    """The inner product of two unit vectors or, with an index from 1 to the number of rows, of any two."""
    if over is None:
        if term(first).plain.op != "unit" or term(second).plain.op != "unit":
            raise TypeError(f"without an index, coordinates takes two unit vectors, not {first} and {second}")
        return Use([], [Eq(dot(first, second), Ind(Eq(first.plain.args[0], second.plain.args[0])))])
    if over in first.free | second.free:
        raise ValueError(f"the two matrices must not depend on {over}")
    row = say.unit(over, first.sort.rows)
    needs = [Eq(over.label.low, 1), Eq(over.label.high, first.sort.rows)]
    return Use(needs, [Eq(dot(first, second), say.Sum(dot(first.T * row, second.T * row), over))])


# Normal variables and independence


class _Normal(NamedTuple):
    law: Term
    space: say.Mean
    value: Term
    mean: Term
    variance: Term


def _normal(law: Term) -> _Normal:
    """Take apart a formula ``normal(...)``, or the declared law of a normal symbol."""
    law = term(law).plain
    if law.op == "symbol" and law.label.law:
        law = assumed(declared(law))[0].subs(dict(zip(law.label.parameters, law.args, strict=True)))
    if law.op != "normal":
        raise TypeError(f"expected a normal variable, or a formula normal(E, X, mean, variance), not {law}")
    point, *_, value = law.args[0].args
    return _Normal(law, say.Mean(point.sort.name), value, *law.args[1:])


@_entry(
    "linear forms of normals",
    r"If $X\sim N(\mu,\Sigma)$, then $AX+b\sim N(A\mu+b,A\Sigma A^\top)$. In particular $\langle "
    r"a,X\rangle\sim N(\langle a,\mu\rangle,\langle a,\Sigma a\rangle)$. A variance may be 0.",
)
def linear_form(law: Term, factor: Any, shift: Any = None) -> Use:
    """The law of ``factor * X + shift`` or, if ``factor`` is a vector like ``X``, of their inner product."""
    known = _normal(law)
    factor = term(factor)
    if isinstance(factor.sort, Shape) and factor.sort == known.value.sort:
        value, mean = dot(factor, known.value), dot(factor, known.mean)
        variance = dot(factor, known.variance * factor)
    else:
        value, mean = factor * known.value, factor * known.mean
        variance = factor * known.variance * (factor.T if isinstance(factor.sort, Shape) else factor)
    if shift is not None:
        value, mean = value + shift, mean + shift
    return Use([known.law], [say.normal(known.space, value, mean, variance)])


@_entry(
    "the normal tail",
    r"If $X\sim N(\mu,s^2)$ with $s^2\le v$, and $t>0$ and $v>0$, then $\mathbb P(X-\mu\ge "
    r"t)\le\frac12e^{-t^2/2v}$, and likewise below the mean.",
)
def normal_tail(law: Term, distance: Any, variance: Any = None) -> Use:
    """Bound both tails at this distance from the mean. ``variance`` may be any bound on the true one."""
    known = _normal(law)
    if isinstance(known.value.sort, Shape):
        raise TypeError(f"{known.value} is a vector; take a number from it with linear_form first")
    distance = term(distance)
    variance = known.variance if variance is None else term(variance)
    _require_constant(known.space, distance, variance)
    tails = (known.value >= known.mean + distance, known.value <= known.mean - distance)
    bound = exp(-(distance**2) / (2 * variance)) / 2
    needs = [known.law, distance > 0, variance > 0, known.variance <= variance]
    return Use(needs, [known.space(Ind(tail)) <= bound for tail in tails])


def _require_constant(space: Measure, *items: Term) -> None:
    for item in items:
        if space.point in item.free:
            raise ValueError(f"{item} depends on the sample point, and must be a constant here")


@_entry(
    "normal moments",
    r"If $X\sim N(\mu,v)$, then $\mathbb E\,X^ke^{aX}=e^{a\mu+a^2v/2}M_k$, where $M_0=1$ and "
    r"$M_{k+1}=(\mu+av)M_k+kvM_{k-1}$. A vector $X\sim N(\mu,\Sigma)$ has $\mathbb E\langle "
    r"X,AX\rangle=\langle\mu,A\mu\rangle+\operatorname{tr}A\Sigma$.",
)
def normal_moments(law: Term, body: Any) -> Use:
    """The mean of a polynomial in ``X`` and its exponentials. For a vector, ``body`` is the matrix ``A``."""
    known = _normal(law)
    if isinstance(known.value.sort, Shape):
        if not isinstance(term(body).sort, Shape):
            raise TypeError(f"for a vector X, give the matrix A of dot(X, A * X), not {body}")
        _require_constant(known.space, body)
        value = dot(known.mean, body * known.mean) + say.trace(body * known.variance)
        body = dot(known.value, body * known.value)
    else:
        pieces = _tilted_powers(term(body), known)
        value = term(sum(c * _tilted_moment(known, k, tilt) for c, k, tilt in pieces))
    return Use([known.law], [say.integrable(known.space, body), Eq(known.space(body), value)])


def _tilted_moment(known: _Normal, power: int, tilt: Term) -> Term:
    moments = [term(0), ONE]
    for k in range(power):
        moments.append((known.mean + tilt * known.variance) * moments[-1] + k * known.variance * moments[-2])
    return exp(tilt * known.mean + tilt**2 * known.variance / 2) * moments[-1]


def _tilted_powers(body: Term, known: _Normal) -> list[tuple[Term, int, Term]]:
    """The body as a sum of terms ``c * X**k * exp(a * X)``, each given as ``(c, k, a)``."""
    zero = term(0)
    if body == known.value:
        return [(ONE, 1, zero)]
    if known.space.point not in body.free:
        return [(body, 0, zero)]
    match body.plain.op, body.plain.args:
        case "add", [a, b]:
            return _tilted_powers(a, known) + _tilted_powers(b, known)
        case "mul", [a, b]:
            pairs = product(_tilted_powers(a, known), _tilted_powers(b, known))
            return [
                (c * d, j + k, s if t == zero else t if s == zero else s + t)
                for (c, j, s), (d, k, t) in pairs
            ]
        case "exp", [a] if all(k <= 1 and tilt == zero for _, k, tilt in _tilted_powers(a, known)):
            constant, slope = (term(sum(c for c, k, _ in _tilted_powers(a, known) if k == j)) for j in (0, 1))
            return [(exp(constant), 0, slope)]
        case "sub", [a, b]:
            return _tilted_powers(a + -1 * b, known)
        case "neg", [a]:
            return _tilted_powers(-1 * a, known)
        case "div", [a, b] if known.space.point not in b.free:
            return _tilted_powers(1 / b * a, known)
        case "pow", [a, b] if b.op == "number" and b.sort == "integer" and b.label > 0:
            return _tilted_powers(a if b == ONE else a * a ** (b.label - 1), known)
        case (("cosh" | "sinh") as op, [a]):
            return _tilted_powers((exp(a) + (1 if op == "cosh" else -1) * exp(-a)) / 2, known)
    raise ValueError(f"{body} is not a polynomial in {known.value} and in exponentials of its multiples")


@_entry(
    "the chi-squared law", r"If $X\sim N(0,I_d)$ and $t<1/2$, then $\mathbb E\,e^{t\|X\|^2}=(1-2t)^{-d/2}$."
)
def chi_squared(law: Term, tilt: Any) -> Use:
    """The moment generating function of the squared length of a standard normal number or vector."""
    known = _normal(law)
    tilt = term(tilt)
    _require_constant(known.space, tilt)
    dimension = known.value.sort.rows if isinstance(known.value.sort, Shape) else ONE
    body = exp(tilt * norm(known.value) ** 2)
    value = exp(-dimension * say.log(1 - 2 * tilt) / 2)
    needs = [say.normal(known.space, known.value), 2 * tilt < 1]
    return Use(needs, [say.integrable(known.space, body), Eq(known.space(body), value)])


@_entry(
    "uncorrelated normals",
    r"If $X\sim N(\mu,\Sigma)$ and $\langle a_i,\Sigma a_j\rangle=0$ whenever $i\ne j$, then the numbers "
    r"$\langle a_i,X\rangle$ are independent.",
)
def uncorrelated(law: Term, factor: Term, over: Term) -> Use:
    """The inner products of a normal vector with ``factor``, as the index ``over`` runs, are independent."""
    known = _normal(law)
    conclusion = say.independent(known.space, dot(factor, known.value), over)
    _require_constant(known.space, factor, over.label.low, over.label.high)
    if over in known.law.free:
        raise ValueError(f"{known.law} must not depend on {over}")
    other = fresh(over, conclusion, known.law)
    covariance = dot(factor, known.variance * factor.subs({over: other}))
    apart = assuming([*between(other, over.label.low, over.label.high), Ne(over, other)], Eq(covariance, 0))
    return Use([known.law, for_all([over], apart)], [conclusion])


@_entry(
    "independence",
    r"If the $X_i$ are independent and each $g_i(X_i)$ is integrable, then $\mathbb E\prod "
    r"g_i(X_i)=\prod\mathbb E\,g_i(X_i)$, and $\mathbb E\,g_i(X_i)g_j(X_j)=\mathbb E\,g_i(X_i)\;\mathbb "
    r"E\,g_j(X_j)$ for $i\ne j$.",
)
def factorise(independence: Term, body: Term, other: Term | None = None) -> Use:
    """The mean of the product of ``body`` over the index or, given a second index, of two of its factors."""
    space, over, value = _independent(independence)
    if not _only_through(body, value, space.point):
        raise ValueError(f"{body} must be random only through {value}")
    needs = [independence, _throughout(over, say.integrable(space, body))]
    if other is None:
        joint = say.Product(body, over)
        return Use(needs, [say.integrable(space, joint), Eq(space(joint), say.Product(space(body), over))])
    _require_constant(space, term(other))
    second = body.subs({over: other})
    factored = [say.integrable(space, body * second), Eq(space(body * second), space(body) * space(second))]
    return Use(
        needs, [Implies([*between(other, over.label.low, over.label.high), Ne(over, other)], factored)]
    )


@_entry(
    "conditioning",
    r"If $X$ and $Y$ are independent and $\mathbb E\,g(x,Y)\le c$ for every $x$, then $\mathbb "
    r"E\,g(X,Y)\le c$. The same holds with $\ge$ and with $=$.",
)
def freeze(independence: Term, other: Term, frozen: Term, bound: Term) -> Use:
    """``bound`` is on a mean over ``X[other]``, for all values of ``frozen``. Put ``X`` for that."""
    space, over, value = _independent(independence)
    compares = formula(bound).plain.op in ("le", "ge", "eq")
    mean, limit = bound.plain.args if compares else (ONE, ONE)
    if mean.plain.op != "mean" or mean.plain.args[0] != space.point:
        raise TypeError(f"expected a bound on a mean, such as E(g) <= c, not {bound}")
    if term(frozen).op != "variable":
        raise TypeError(f"freeze needs a variable to stand for {value}, not {frozen}")
    body = mean.plain.args[-1]
    second = value.subs({over: other})
    if frozen in second.free | limit.free or not _only_through(body, second, space.point):
        raise ValueError(f"{body} must be random only through {second}, and {limit} must not hold {frozen}")
    _require_constant(space, limit, term(other), frozen.label.low, frozen.label.high)
    allowed = _throughout(space, build("and", *between(value, frozen.label.low, frozen.label.high)))
    needs = [independence, *between(other, over.label.low, over.label.high), Ne(over, other), allowed]
    return Use(
        [*needs, for_all([frozen], bound)], [build(bound.plain.op, space(body.subs({frozen: value})), limit)]
    )


def _independent(independence: Term) -> tuple[say.Mean, Term, Term]:
    """The space, the index and the random term of a formula ``independent(...)``."""
    if formula(independence).plain.op != "independent":
        raise TypeError(f"expected a formula independent(E, X, i), not {independence}")
    over, low, high, _, law = independence.plain.args
    if (low, high) != (over.label.low, over.label.high):
        raise ValueError(f"{independence} must be about the whole range of {over}")
    space = say.Mean(law.args[0].sort.name)
    _require_constant(space, low, high)
    return space, over, law.args[-1]


def _only_through(body: Term, value: Term, point: Term) -> bool:
    if body == value or point not in body.free:
        return True
    body = body.plain
    shadows = body.op in BINDERS and body.args[0] in value.free
    return body != point and not shadows and all(_only_through(arg, value, point) for arg in body.args)
