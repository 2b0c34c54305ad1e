"""The symbolic method: identities and inequalities for all values of their symbols."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp

from proofbook.checks._engine.claims import (
    Claim,
    Ranges,
    conditions,
    expression,
    range_facts,
    ranges,
    several,
)
from proofbook.checks._engine.decide import decide
from proofbook.checks.evidence import Evidence, Wrong, challenge, refutations, validate
from proofbook.seeding import stream

_LONGEST_FORMULA = 190  # characters of TeX; past this, ``says`` is shown alone
_LONGEST_NUMBER = 10**200
_SIGNS = {sp.Le: r"\le", sp.Lt: "<"}


def identity(
    claim: str,
    lhs: Any,
    rhs: Any,
    *,
    wrong: Any,
    given: Sequence[Any] = (),
    covers: str = "step",
    says: str = "",
    via: Sequence[Any] = (),
    antiderivative: Any = None,
    seconds: float = 60,
) -> Evidence:
    """Check that ``lhs == rhs`` wherever the symbols' assumptions and ``given`` allow, poles aside.

    The sides may be scalars, matrices or noncommuting expressions, with unevaluated integrals, sums,
    limits and derivatives. ``given`` lists SymPy conditions. ``wrong`` is one near miss or a list of
    them; a bare one stands in for ``rhs``. To help, ``via`` lists forms between the sides, and
    ``antiderivative`` takes the one integral in ``lhs``; both are verified. ``seconds`` limits the
    processor time of the claim, and of each near miss.
    """

    def read(given: Any, lhs: Any, rhs: Any) -> Claim:
        return Claim(expression(lhs), "=", expression(rhs), conditions(given))

    if antiderivative is not None:
        antiderivative = expression(antiderivative)
        if [[len(limit) for limit in i.limits] for i in expression(lhs).atoms(sp.Integral)] != [[3]]:
            raise ValueError("antiderivative needs a left side with exactly one single integral, with limits")
    arguments = {"given": given, "lhs": lhs, "rhs": rhs}
    return _check(claim, covers, says, read, arguments, wrong, via, antiderivative, seconds)


def inequality(
    claim: str,
    smaller: Any,
    larger: Any,
    *,
    wrong: Any,
    over: Ranges | None = None,
    given: Sequence[Any] = (),
    strict: bool = False,
    covers: str = "step",
    says: str = "",
    via: Sequence[Any] = (),
    seconds: float = 60,
) -> Evidence:
    """Check that ``smaller <= larger``, or ``<`` if ``strict``, on ``over`` and under ``given``, poles aside.

    ``over`` maps a symbol to a pair of ends, which are included, or to an ``Interval``, which may be
    open. An end may be infinite or hold earlier symbols. Any other symbol ranges over the real values
    that its assumptions allow. ``given`` lists SymPy conditions. ``wrong`` is one near miss or a list of
    them; a bare one stands in for ``larger``. ``via`` lists an increasing chain between the sides. The
    method is ``certified`` if the claim took ball arithmetic, and ``symbolic`` otherwise.
    """

    def read(over: Any, given: Any, strict: Any, smaller: Any, larger: Any) -> Claim:
        if not isinstance(strict, bool):
            raise TypeError(f"strict must be True or False, not {strict!r}")
        facts = range_facts(over) + conditions(given)
        return Claim(expression(smaller), "<" if strict else "<=", expression(larger), facts)

    arguments = {"over": over, "given": given, "strict": strict, "smaller": smaller, "larger": larger}
    return _check(claim, covers, says, read, arguments, wrong, via, None, seconds)


def _check(
    name: str,
    covers: str,
    says: str,
    read: Callable[..., Claim],
    arguments: dict[str, Any],
    wrong: Any,
    via: Any,
    antiderivative: Any,
    seconds: float,
) -> Evidence:
    validate(name, covers, "symbolic")
    seed = int(stream(f"{name}:cross-check").integers(2**32))
    claim = read(**arguments)._replace(
        via=tuple(map(expression, several(via))), antiderivative=antiderivative
    )

    def describe(version: Wrong) -> str:
        changed = set(version.changes) if version.last is None else {*version.changes, list(arguments)[-1]}
        return version.text or _formula(version.applied(arguments), changed)

    method = challenge(
        name,
        lambda **_: decide(claim, seed, seconds),
        arguments,
        wrong,
        lambda **changed: decide(read(**changed), seed, seconds, proved=claim),
        describe,
    )
    text = _formula(arguments, set(arguments))
    if says:
        text = says if len(text) > _LONGEST_FORMULA or claim.left == claim.right else f"{says}, {text}"
    return Evidence(name, method, covers, text, **refutations(wrong, describe)).publish()


def _formula(arguments: Mapping[str, Any], shown: set[str]) -> str:
    """The claim in Markdown. A side that is not ``shown`` is dots, and such conditions are left out."""
    left, right = (_tex(expression(arguments[n])) if n in shown else r"\cdots" for n in list(arguments)[-2:])
    relation = "=" if "strict" not in arguments else "<" if arguments["strict"] else r"\le"
    if not shown & {"over", "given"}:
        return f"${left} {relation} {right}$"
    where = [_range(*span) for span in ranges(arguments.get("over"))]
    where += [_tex(condition) for condition in conditions(arguments["given"]) if condition is not sp.true]
    domain = ", ".join(f"${text}$" for text in where)
    if not domain:
        return f"${left} {relation} {right}$" + ("" if shown == set(arguments) else " with no condition")
    return f"${left} {relation} {right}$ for {domain}"


def _range(low: Any, above: Any, x: Any, below: Any, high: Any) -> str:
    start = "" if low == -sp.oo else f"{_tex(low)} {_SIGNS[above]} "
    end = "" if high == sp.oo else f" {_SIGNS[below]} {_tex(high)}"
    return start + _tex(x) + end


def _tex(e: Any) -> str:
    huge = [c for c in e.atoms(sp.Rational) if max(abs(c.p), c.q) > _LONGEST_NUMBER]
    rounded = {c: sp.Symbol(rf"({sp.latex(c.evalf(6))}\ldots)") for c in huge}
    return str(sp.latex(e.xreplace(rounded), ln_notation=False))
