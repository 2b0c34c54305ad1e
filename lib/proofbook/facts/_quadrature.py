"""Many integrals of log-concave functions at once, in logarithms."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp, roots_legendre

from .._inputs import Array, chunks

LOG_ROOT_2PI = 0.5 * float(np.log(2 * np.pi))
NEGLIGIBLE = 45.0  # The integrand is dropped where its logarithm is this far below its peak.
GRID = np.linspace(0, 1, 25)


def log_integral(
    log_f: Callable[..., Array], edges: Array, args: Sequence[Array], rough_ends: bool = False
) -> Array:
    """Return, for each row ``i``, the logarithm of the integral of ``exp(log_f(y, *args[i]))``.

    ``edges[i]`` holds the lower limit, the upper limit, then any points where the integrand bends sharply.
    ``log_f`` must be concave in ``y``. Set ``rough_ends`` if it has a fractional power at a limit.
    """
    nodes, weights = roots_legendre(400 if rough_ends else 48)
    if rough_ends:  # This cubic is flat at both ends, which doubles the order of the zero there.
        nodes, weights = nodes * (3 - nodes**2) / 2, weights * 1.5 * (1 - nodes**2)
    result = np.empty(len(edges))
    with np.errstate(divide="ignore", over="ignore"):
        for rows in chunks(len(edges), 64 * len(nodes)):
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
        low[todo, 0], high[todo, 0] = y[each, first], y[each, last]
        resolved = (high - low)[todo, 0] > 1e3 * np.spacing(np.abs(y).max(axis=1))
        todo = todo[(last - first < 2 * len(GRID) // 3) & resolved]
    return low, high
