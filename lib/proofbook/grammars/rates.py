"""The paper's contraction rate, and the chance of the event on which it is proved (chapters B and E)."""

from typing import Any

import numpy as np
from scipy.special import chdtr, chdtrc

from .._inputs import at_least, finite_array, require, require_broadcast
from .._limits import in_range

# Beyond this, rounding in (1 ± delta) n is no longer small beside the deviation of G.
_MOST_DEGREES = 1e15


@in_range("the rate")
def contraction_rate(k_eff: Any, r: Any, d: Any, m: Any, n: Any) -> Any:
    """Return ``δ = sqrt((K_eff log m + r d² log(mn)) / m)`` (eq. 4).

    Arrays broadcast, to at most 200 million values.
    """
    require_broadcast(k_eff=k_eff, r=r, d=d, m=m, n=n)
    k_eff = at_least(k_eff, "k_eff", 0)
    r = at_least(r, "r", 1)
    d = at_least(d, "d", 1)
    m = at_least(m, "m", 1)
    n = at_least(n, "n", 1)
    return np.sqrt((k_eff * np.log(m) + r * d**2 * np.log(m * n)) / m)


def design_event_probability(n: Any, m: Any, delta: Any) -> Any:
    """Return the chance, for ``d = 1``, that ``m`` designs all have ``|G/n - 1| <= delta`` (eq. 35).

    Each ``G`` is chi-squared on ``n`` degrees of freedom, which are at most 1e15. Arrays broadcast.
    """
    require_broadcast(n=n, m=m, delta=delta)
    n = at_least(n, "n", 1)
    m = at_least(m, "m", 1)
    delta = finite_array(delta, "delta")
    require(n, "n", n <= _MOST_DEGREES, f"at most {_MOST_DEGREES:g}")
    require(delta, "delta", (delta > 0) & (delta < 1), "strictly between 0 and 1")
    outside = np.minimum(chdtr(n, (1 - delta) * n) + chdtrc(n, (1 + delta) * n), 1)
    with np.errstate(divide="ignore", over="ignore"):
        return np.exp(m * np.log1p(-outside))
