"""Identities and inequalities for all values of their symbols.

SymPy, or ball arithmetic, must close the claim, and the unevaluated sides must also agree with it at
sampled points. All the work is done in a worker process, under a time limit.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from time import monotonic
from typing import Any

import sympy as sp

from proofbook.checks._engine import algebra, worker
from proofbook.checks._engine.boxes import certify_nonnegative
from proofbook.checks._engine.crosscheck import Ranges, compare, scalar_symbols
from proofbook.checks.evidence import Evidence, Refuted, Undecided, Wrong, challenge, validate
from proofbook.seeding import stream

_LONGEST_FORMULA = 190  # characters of TeX; past this, ``says`` is shown alone


def identity(
    claim: str,
    lhs: Any,
    rhs: Any,
    *,
    wrong: Any,
    covers: str = "step",
    says: str = "",
    via: Sequence[Any] = (),
    antiderivative: Any = None,
    seconds: float = 60,
) -> Evidence:
    """Check that ``lhs == rhs`` for all values that the symbols' assumptions allow, poles aside.

    The sides may be scalars, matrices or noncommuting expressions, with unevaluated integrals, sums,
    limits and derivatives. A bare ``wrong`` stands in for ``rhs``. To help SymPy, ``via`` lists forms
    between the sides, and ``antiderivative`` takes the one integral in ``lhs``; both are verified.
    """
    validate(claim, covers, "symbolic")
    wrong = wrong if isinstance(wrong, Wrong) else Wrong("", wrong)
    sides = {"lhs": _exact(lhs), "rhs": _exact(rhs)}
    primitive = None if antiderivative is None else _exact(antiderivative)
    if primitive is not None and [len(i.limits) for i in sides["lhs"].atoms(sp.Integral)] != [1]:
        raise ValueError("antiderivative needs a left side with exactly one single integral")
    steps = [_exact(form) for form in via]
    decide = partial(_decide_identity, steps=steps, primitive=primitive, seed=_seed(claim), seconds=seconds)
    challenge(claim, decide, sides, wrong, partial(decide, ask_sympy=False))
    return _record(claim, "symbolic", covers, says, "=", sides, wrong)


def inequality(
    claim: str,
    smaller: Any,
    larger: Any,
    *,
    wrong: Any,
    over: Mapping[Any, tuple[Any, Any]] | None = None,
    covers: str = "step",
    says: str = "",
    via: Sequence[Any] = (),
    seconds: float = 60,
) -> Evidence:
    """Check that ``smaller <= larger`` on the whole of the closed ranges ``over``, poles aside.

    A range may be unbounded, and its ends may hold earlier symbols. Any other symbol ranges over the
    real values that its assumptions allow. A bare ``wrong`` stands in for ``larger``. ``via`` lists an
    increasing chain between the sides. The method is ``symbolic`` if the sign can be read from a
    rewritten form, and ``certified`` if it took ball arithmetic.
    """
    validate(claim, covers, "symbolic")
    wrong = wrong if isinstance(wrong, Wrong) else Wrong("", wrong)
    sides = {"over": _ranges(over), "smaller": _exact(smaller), "larger": _exact(larger)}

    def decide(over: Ranges, smaller: Any, larger: Any, steps: Sequence[Any] = ()) -> str:
        chain = [_exact(form) for form in (smaller, *steps, larger)]
        if not all(isinstance(form, sp.Expr) and form.is_commutative for form in chain):
            raise ValueError("an inequality compares real scalars, not matrices or noncommuting symbols")
        return worker.call(seconds, _prove_chain, chain, _ranges(over), _seed(claim))

    method = challenge(claim, partial(decide, steps=via), sides, wrong, decide)
    return _record(claim, method, covers, says, r"\le", sides, wrong)


def _seed(claim: str) -> int:
    return int(stream(f"{claim}:cross-check").integers(2**32))


def _exact(value: Any) -> Any:
    """A SymPy object in which each float is the decimal that it prints as."""
    try:
        e = sp.ImmutableMatrix(value) if isinstance(value, sp.MatrixBase) else sp.sympify(value, strict=True)
    except sp.SympifyError:
        e = None
    if not isinstance(e, sp.Expr):
        raise TypeError(f"expected a SymPy expression, a matrix or a number, not {value!r}")
    if e.has(sp.nan, sp.zoo):
        raise Undecided(f"{e} is not a number")
    decimals = {f: repr(float(f)) if f._prec == 53 else str(f) for f in e.atoms(sp.Float)}
    return e.xreplace({f: sp.Rational(text) for f, text in decimals.items()})


def _ranges(over: Ranges | None) -> Ranges:
    ranges = {x: (_exact(low), _exact(high)) for x, (low, high) in (over or {}).items()}
    for position, (x, (low, high)) in enumerate(ranges.items()):
        if not isinstance(x, sp.Symbol) or sp.Tuple(low, high).has(*list(ranges)[position:]):
            raise ValueError(f"over maps symbols to ranges whose ends hold only earlier symbols; see {x}")
        if (low - high).is_extended_positive or low == sp.oo or high == -sp.oo:
            raise ValueError(f"the range ({low}, {high}) of {x} is empty")
        too_low = x.is_nonnegative and low.is_extended_negative
        if too_low or (x.is_nonpositive and high.is_extended_positive):
            raise ValueError(f"the range ({low}, {high}) contradicts the assumptions on {x}")
    return ranges


def _decide_identity(
    lhs: Any, rhs: Any, steps: list[Any], primitive: Any, seed: int, seconds: float, ask_sympy: bool = True
) -> None:
    lhs, rhs, deadline = _exact(lhs), _exact(rhs), monotonic() + seconds
    shapes = [side.shape if side.is_Matrix else () for side in (lhs, rhs) if side != 0]
    if len(set(shapes)) > 1:
        raise Refuted(f"the sides have shapes {shapes[0]} and {shapes[1]}", shapes)

    def sympy_agrees(limit: float) -> bool:
        allowed = max(min(limit, deadline - monotonic()), min(seconds, 1))
        return worker.call(allowed, algebra.closes, [lhs, *steps, rhs], primitive)

    try:
        worker.call(seconds, compare, lhs, "=", rhs, {}, seed)
    except Refuted as refutation:
        disagreement = False
        with suppress(Undecided):
            disagreement = ask_sympy and sympy_agrees(10)
        if disagreement:
            raise Undecided(f"SymPy says that the sides are equal, but {refutation}") from None
        raise
    if not sympy_agrees(seconds):
        raise Undecided("the sides agree numerically, but SymPy cannot show it; try via= or antiderivative=")


def _prove_chain(chain: list[Any], over: Ranges, seed: int) -> str:
    """Runs in the worker. Returns the method that was needed."""
    symbols = scalar_symbols(*chain, *over, *(end for ends in over.values() for end in ends))
    reals = {s: sp.Symbol(s.name, real=True) for s in symbols if s.is_real is None and not s.is_Dummy}
    chain = [form.xreplace(reals) for form in chain]
    over = {x.xreplace(reals): (a.xreplace(reals), b.xreplace(reals)) for x, (a, b) in over.items()}
    try:
        compare(chain[0], "<=", chain[-1], over, seed)
        methods = {_prove_link(a, b, over, seed) for a, b in pairwise(chain)}
    except Refuted as refutation:
        if len(chain) > 2:
            compare(chain[0], "<=", chain[-1], over, seed)
            raise Undecided(f"a link of the chain in via is false: {refutation}") from None
        named = {new: old for old, new in reals.items()}
        raise Refuted(str(refutation), {named.get(x, x): v for x, v in refutation.witness.items()}) from None
    return "certified" if "certified" in methods else "symbolic"


def _prove_link(smaller: Any, larger: Any, over: Ranges, seed: int) -> str:
    if type(smaller) is type(larger) is sp.Integral and smaller.limits == larger.limits:
        with suppress(Refuted, Undecided):  # compare the integrands, if that is enough
            if all(a.is_infinite or b.is_infinite or (b - a).is_nonnegative for _, a, b in smaller.limits):
                fresh = {x: sp.Dummy(real=True) for x in smaller.variables}
                inner = {x: (a, b) for x, a, b in sp.Tuple(*reversed(smaller.limits)).xreplace(fresh)}
                low, high = (side.function.xreplace(fresh) for side in (smaller, larger))
                return _prove_link(low, high, _ranges({**over, **inner}), seed)
    closed = [side.doit() for side in (smaller, larger)]
    for side, value in zip((smaller, larger), closed, strict=True):
        try:
            if side != value:
                compare(side, "=", value, over, seed)
        except Refuted as refutation:
            raise Undecided(f"SymPy evaluates {side} as {value}, but {refutation}") from None
    gap = closed[1] - closed[0]
    if algebra.nonnegative(gap, over, thorough=False):
        return "symbolic"
    try:
        _certify(gap, over)
    except Undecided:
        if algebra.nonnegative(gap, over, thorough=True):
            return "symbolic"
        raise
    return "certified"


def _certify(gap: Any, over: Ranges) -> None:
    """Map the region onto a box with numerical ends, clear what has a known sign, and subdivide."""
    box = {}
    places: dict[Any, Any] = {}
    for x in scalar_symbols(gap, *(end for ends in over.values() for end in ends)):
        if x not in over:
            least = sp.S(1 if x.is_positive and x.is_integer else 0) if x.is_nonnegative else -sp.oo
            box[x] = (least, sp.S.Zero if x.is_nonpositive else sp.oo)
    for x, ends in over.items():
        low, high = (end.xreplace(places) for end in ends)
        t = sp.Dummy(real=True)
        if not (low.is_number and high.is_number):
            places[x] = low + t if high == sp.oo else high - t if low == -sp.oo else low + (high - low) * t
            box[t] = (sp.S.Zero, sp.oo if high == sp.oo or low == -sp.oo else sp.S.One)
        else:
            box[x] = (sp.ceiling(low), sp.floor(high)) if x.is_integer else (low, high)
    gap = gap.xreplace(places)
    for x in [x for x in box if gap.has(sp.sqrt(x), 1 / sp.sqrt(x)) and box[x][0] == 0 and not x.is_integer]:
        root = sp.Dummy(nonnegative=True)  # a square root has no Taylor form at zero
        places = {**{s: place.subs(x, root**2) for s, place in places.items()}, x: root**2}
        gap, box[root] = gap.subs(x, root**2), (sp.S.Zero, sp.sqrt(box.pop(x)[1]))
    numerator, denominator = sp.together(gap).as_numer_denom()
    cleared = denominator.free_symbols and algebra.nonnegative(denominator, box, thorough=False)
    try:
        certify_nonnegative(numerator if cleared else gap, box)
    except Refuted as refutation:
        found = refutation.witness
        named = [x for x in (*found, *places) if not x.is_Dummy or x in over]
        point = {x: places.get(x, x).xreplace(found) for x in named}
        inside = all(a.subs(point) <= point[x] <= b.subs(point) for x, (a, b) in over.items() if x in point)
        fractional = any(x.is_integer and not value.is_integer for x, value in point.items())
        if not inside or fractional or denominator.subs(found) == 0:
            raise Undecided(f"the only violation found, at {point}, is outside the claim's domain") from None
        raise Refuted(f"the smaller side is the larger at {point}", point) from None


def _record(
    claim: str, method: str, covers: str, says: str, relation: str, sides: dict[str, Any], wrong: Wrong
) -> Evidence:
    def formula(arguments: Mapping[str, Any], shown: Any) -> str:
        *_, left, right = (
            sp.latex(_exact(value), ln_notation=False) if name in shown else r"\cdots"
            for name, value in arguments.items()
            if name != "over"
        )
        ranges = _ranges(arguments.get("over")) if "over" in shown else {}
        where = [rf"{sp.latex(a)} \le {sp.latex(x)} \le {sp.latex(b)}" for x, (a, b) in ranges.items()]
        domain = ", ".join(f"${text}$" for text in where)
        domain = domain.replace(r"-\infty \le ", "").replace(r" \le \infty", "")
        return f"${left} {relation} {right}$" + f" for {domain}" * bool(where)

    text = formula(sides, sides)
    if says:
        *_, left, right = sides.values()
        text = says if len(text) > _LONGEST_FORMULA or left == right else f"{says}, {text}"
    changed = {*wrong.changes, *list(sides)[-1:] * (wrong.last is not None)}
    near_miss = wrong.text or formula(wrong.applied(sides), changed)
    return Evidence(claim, method, covers, text, near_miss, printed=wrong.printed).publish()
