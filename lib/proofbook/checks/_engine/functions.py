"""The functions that a claim may hold, each with the Arb routine that means what SymPy means by it."""

from collections.abc import Callable
from typing import Any

import sympy as sp
from flint import acb, arb, fmpz

from proofbook.checks._engine.calculus import Unevaluable


def whole(value: Any) -> int:
    """The integer inside a ball that has to hold one."""
    integer = value.unique_fmpz()
    if integer is None:
        raise Unevaluable("an index or a size is not a whole number; declare its symbol an integer")
    return int(integer)


def real(value: Any) -> Any:
    """The real ball inside a value that has to be real."""
    if not (isinstance(value, acb) and value.imag.contains(0)):
        raise Unevaluable("a value that must be real is not")
    return value.real


def _count(value: Any) -> int:
    if not 0 <= whole(value) <= 10_000:
        raise Unevaluable("the index of a sequence is negative or too large")
    return whole(value)


def _binomial(n: Any, k: Any) -> Any:
    if k.unique_fmpz() is None or not k.is_exact():
        return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()
    return acb(0) if k.real < 0 else (n - k + 1).rising(k) * (k + 1).rgamma()


def _harmonic(n: Any, order: Any = 1) -> Any:
    return (n + 1).digamma() + arb.const_euler() if order == 1 else order.zeta() - order.zeta(n + 1)


def _double_factorial(n: Any) -> Any:
    return 2 ** (n / 2) * (n / 2 + 1).gamma() * ((2 / acb.pi()).sqrt() if whole(n) % 2 else 1)


def _last_first(name: str) -> Callable[..., Any]:
    return lambda *values: getattr(values[-1], name)(*values[:-1])


def _of_reciprocal(name: str) -> Callable[[Any], Any]:
    return lambda x: getattr(1 / x, name)()


_NAMESAKES = "exp sin cos tan cot sec csc sinh cosh tanh coth sech csch asin acos atan asinh acosh atanh"
MEROMORPHIC = {getattr(sp, name) for name in [*_NAMESAKES.split()[:13], "erf", "erfc", "erfi", "gamma"]}
_RENAMED = {
    sp.loggamma: "lgamma",
    sp.uppergamma: "gamma_upper",
    sp.lowergamma: "gamma_lower",
    sp.Ei: "ei",
    sp.Si: "si",
    sp.Ci: "ci",
    sp.Shi: "shi",
    sp.Chi: "chi",
    sp.fresnels: "fresnel_s",
    sp.fresnelc: "fresnel_c",
    sp.airyai: "airy_ai",
    sp.airybi: "airy_bi",
    sp.besselj: "bessel_j",
    sp.bessely: "bessel_y",
    sp.besseli: "bessel_i",
    sp.besselk: "bessel_k",
    sp.elliptic_k: "elliptic_k",
    sp.elliptic_e: "elliptic_e",
    sp.legendre: "legendre_p",
    sp.hermite: "hermite_h",
    sp.laguerre: "laguerre_l",
    sp.chebyshevt: "chebyshev_t",
    sp.chebyshevu: "chebyshev_u",
    sp.gegenbauer: "gegenbauer_c",
    sp.jacobi: "jacobi_p",
}
FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{
        getattr(sp, name): _last_first(name)
        for name in f"{_NAMESAKES} erf erfc erfi gamma digamma sinc li expint polylog".split()
    },
    **{kind: _last_first(name) for kind, name in _RENAMED.items()},
    **{
        kind: _of_reciprocal(name)
        for kind, name in {sp.asec: "acos", sp.acsc: "asin", sp.acoth: "atanh", sp.acsch: "asinh"}.items()
    },
    sp.acot: lambda x: acb.pi() / 2 if x.is_zero() else (1 / x).atan(),
    sp.atan2: lambda y, x: acb(arb.atan2(real(y), real(x))),
    sp.arg: lambda x: acb(x.arg()),
    sp.log: lambda x, base=None: x.log() if base is None else x.log() / base.log(),
    sp.LambertW: lambda x, branch=None: x.lambertw(0 if branch is None else whole(branch)),
    sp.erfinv: lambda x: acb(real(x).erfinv()),
    sp.erfcinv: lambda x: acb(real(x).erfcinv()),
    sp.zeta: lambda s, shift=None: s.zeta(shift),
    sp.polygamma: lambda order, x: x.polygamma(_count(order)),
    sp.beta: lambda a, b=None: (
        a.gamma() * (a if b is None else b).gamma() / (a + (a if b is None else b)).gamma()
    ),
    sp.factorial: lambda n: (n + 1).gamma(),
    sp.factorial2: _double_factorial,
    sp.binomial: _binomial,
    sp.RisingFactorial: lambda x, k: x.rising(k),
    sp.FallingFactorial: lambda x, k: (x - k + 1).rising(k),
    sp.harmonic: _harmonic,
    sp.catalan: lambda n: _binomial(2 * n, n) / (n + 1),
    sp.fibonacci: lambda n: acb(fmpz.fib_ui(_count(n))),
    sp.bell: lambda n: acb(fmpz.bell_number(_count(n))),
    sp.euler: lambda n: acb(fmpz.euler_number(_count(n))),
    sp.bernoulli: lambda n, x=None: (acb(1) if x is None else x).bernoulli_poly(_count(n)),
}
