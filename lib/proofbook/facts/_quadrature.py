"""Many integrals of log-concave functions at once, in logarithms."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp, roots_legendre

from .._inputs import Array, chunks

LOG_ROOT_2PI = 0.5 * float(np.log(2 * np.pi))
NEGLIGIBLE = 45.0  # The integrand is dropped where its logarithm is this far below its peak.
GRID = np.linspace(0, 1, 25)
#: The most integrals that one call may ask for: about a quarter of a minute.
MAX_INTEGRALS = 1_000_000
_NODES = 48
_ROUGH_NODES = 400
#: About how many working arrays an integrand makes.
TEMPORARIES = 64
#: The zoom stops when the window is this many floating-point steps wide.
_NARROWEST = 1e3


def log_integral(
    log_f: Callable[..., Array], edges: Array, args: Sequence[Array], rough_ends: bool = False
) -> Array:
    """Return, for each row ``i``, the logarithm of the integral of ``exp(log_f(y, *args[i]))``.

    ``edges[i]`` holds the lower limit, the upper limit, then any points where the integrand bends sharply.
    ``log_f`` must be concave in ``y``. Set ``rough_ends`` if it has a fractional power at a limit.
    """
    nodes, weights = roots_legendre(_ROUGH_NODES if rough_ends else _NODES)
    if rough_ends:  # This cubic is flat at both ends, which doubles the order of the zero there.
        weights = weights * 1.5 * (1 - nodes**2)
        nodes = nodes * (3 - nodes**2) / 2
    result = np.empty(len(edges))
    with np.errstate(divide="ignore", over="ignore"):
        for rows in chunks(len(edges), TEMPORARIES * len(nodes)):
            columns = [arg[rows, None] for arg in args]
            low, high = _window(log_f, edges[rows, :1].copy(), edges[rows, 1:2].copy(), columns)
            cuts = np.sort(np.clip(edges[rows], low, high))
            halves = np.diff(cuts) / 2
            pieces = np.full(halves.shape, -np.inf)
            i, j = np.nonzero(halves > 0)
            y = cuts[i, j, None] + halves[i, j, None] * (1 + nodes)
            values = log_f(y, *(column[i] for column in columns)) + np.log(weights)
            pieces[i, j] = logsumexp(values, axis=1) + np.log(halves[i, j])
            result[rows] = logsumexp(pieces, axis=1)
    return result


def _window(
    log_f: Callable[..., Array], low: Array, high: Array, columns: list[Array]
) -> tuple[Array, Array]:
    """Zoom in on the mass. By concavity, none lies beyond a grid point that is far below a nearer one."""
    todo = np.flatnonzero(high > low)
    while len(todo):
        y = low[todo] + (high - low)[todo] * GRID
        values = log_f(y, *(column[todo] for column in columns))
        matters = values >= values.max(axis=1, keepdims=True) - NEGLIGIBLE
        first = np.maximum(matters.argmax(axis=1) - 1, 0)
        last = np.minimum(len(GRID) - matters[:, ::-1].argmax(axis=1), len(GRID) - 1)
        each = np.arange(len(todo))
        low[todo, 0] = y[each, first]
        high[todo, 0] = y[each, last]
        resolved = (high - low)[todo, 0] > _NARROWEST * np.spacing(np.abs(y).max(axis=1))
        todo = todo[(last - first < 2 * len(GRID) // 3) & resolved]
    return low, high
