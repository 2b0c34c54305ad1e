"""Terms that SymPy leaves exactly as they are, and that the solver knows."""

from typing import Any

import sympy as sp


class Opaque(sp.Function):  # type: ignore[misc]
    """An unknown real function. A ``Tuple`` among its arguments is structure, and the rest are numbers."""

    is_real = True
    is_commutative = True
    is_number = False

    def _eval_evalf(self, precision: int) -> None:
        return None


class Step(Opaque):
    """1 where the argument is 0 or more, and 0 elsewhere."""

    @classmethod
    def eval(cls, value: Any) -> Any:
        return sp.Integer(bool(value >= 0)) if value.is_Rational else None


class Ramp(Opaque):
    """The positive part of the argument."""

    @classmethod
    def eval(cls, value: Any) -> Any:
        return max(value, sp.S.Zero) if value.is_Rational else None
