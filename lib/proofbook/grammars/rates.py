"""The paper's contraction rate, and the chance of the event on which it is proved (chapters B and E)."""

from typing import Any

import numpy as np
from scipy.special import chdtr, chdtrc

from .._inputs import at_least, finite_array, require


def contraction_rate(k_eff: Any, r: Any, d: Any, m: Any, n: Any) -> Any:
    """Return ``δ = sqrt((K_eff log m + r d² log(mn)) / m)`` (eq. 4). Arrays broadcast."""
    k_eff, r, d = at_least(k_eff, "k_eff", 0), at_least(r, "r", 1), at_least(d, "d", 1)
    m, n = at_least(m, "m", 1), at_least(n, "n", 1)
    return np.sqrt((k_eff * np.log(m) + r * d**2 * np.log(m * n)) / m)


def design_event_probability(n: Any, m: Any, delta: Any) -> Any:
    """Return the chance, for ``d = 1``, that ``m`` designs all have ``|G/n - 1| <= delta`` (eq. 35).

    Each ``G`` is chi-squared on ``n`` degrees of freedom. Arrays broadcast.
    """
    n, m, delta = at_least(n, "n", 1), at_least(m, "m", 1), finite_array(delta, "delta")
    require(delta, "delta", (delta > 0) & (delta < 1), "strictly between 0 and 1")
    return np.exp(m * np.log1p(-chdtr(n, (1 - delta) * n) - chdtrc(n, (1 + delta) * n)))
