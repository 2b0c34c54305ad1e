"""Tents on residual codes, and whether they keep the codes apart (chapter E).

Throughout, ``codes`` is ``(m, d)`` with ``d`` the residual dimension, and ``scale`` is the standard deviation
of one coordinate of a fresh code, ``abs(gate(rho))``.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import (
    Array,
    Indices,
    chunks,
    finite_array,
    moderate,
    positive_array,
    require,
    require_broadcast,
    whole,
)
from .._labels import require_same_columns
from .._limits import at_most, in_range, require_moderate, require_room

#: Every pair of facts is compared, so time grows as the square of their number.
MAX_FACTS = 50_000
#: The half-width is the typical norm of a code divided by this (eq. 55).
WIDTHS_IN_NORM = 8
#: In ``E_geo`` a code's norm lies between these numbers of half-widths (eq. 52).
_SHORTEST = 6
_LONGEST = 10
_COSINE_ROUNDING = 1e-12


def tent(t: ArrayLike, centre: ArrayLike, width: ArrayLike) -> Array:
    """Return ``max(0, 1 - abs(t - centre) / width)``, the tent of eq. 51. The arguments broadcast.

    ``width`` is the half-width. Unlike a sum of three ReLUs, this form is exactly 0 on both sides. The
    result may hold 200 million numbers, as may those of ``localisers`` and ``crowded_codes``.
    """
    require_broadcast(t=t, centre=centre, width=width)
    with in_range("the distance from the centre"):
        distance = np.abs(finite_array(t, "t") - finite_array(centre, "centre"))
    with np.errstate(over="ignore"):
        return np.maximum(0, 1 - distance / positive_array(width, "width"))


def half_width(scale: float, d: int) -> float:
    return float(scale * np.sqrt(d) / WIDTHS_IN_NORM)


def geometry(codes: ArrayLike, scale: float) -> tuple[Array, Array, float]:
    """Return the codes' directions, their norms, and the half-width ``scale * sqrt(d) / 8`` of eq. 55."""
    codes = finite_array(codes, "codes", ("m", "d"))
    at_most(len(codes), MAX_FACTS, "facts")
    width = half_width(moderate(scale, "scale"), codes.shape[1])
    require_moderate(np.abs(codes).max(axis=1, initial=0), "each code")
    norms = np.sqrt(np.einsum("ij,ij->i", codes, codes))
    require(norms, "code_norms", norms > 0, "positive to give a direction")
    return codes / norms[:, None], norms, width


@in_range("the points' projections")
def localisers(codes: ArrayLike, points: ArrayLike, scale: float = 1.0) -> Array:
    """Return ``b_mu(z)`` of eq. 56, with a row for each of the ``(n, d)`` points, a column for each code."""
    require_same_columns(codes=codes, points=points)
    directions, norms, width = geometry(codes, scale)
    points = finite_array(points, "points", ("n", directions.shape[1]))
    require_room("the table of points and codes", len(points), len(norms))
    return tent(points @ directions.T, norms, width)


def cosine_blocks(directions: Array) -> Iterator[tuple[slice, Array]]:
    """Yield the cosines' upper triangle in strips: some rows, against every column from the first on."""
    for rows in chunks(len(directions), len(directions)):
        yield rows, directions[rows] @ directions[rows.start :].T


def separation_event(codes: ArrayLike, scale: float = 1.0) -> bool:
    """Say whether the event ``E_geo`` of eq. 52 holds. It is far stronger than ``tents_interpolate``.

    Here and elsewhere there may be 50,000 codes. They and ``scale`` are between 1e-100 and 1e100 in size.
    """
    codes = finite_array(codes, "codes", ("m", "d"))
    if not codes.any(axis=1).all():
        return False
    directions, norms, width = geometry(codes, scale)
    if np.any((norms < _SHORTEST * width) | (norms > _LONGEST * width)):
        return False
    for rows, cosines in cosine_blocks(directions):
        np.fill_diagonal(cosines, 0)
        if np.any(np.abs(cosines) * np.maximum.outer(norms[rows], norms[rows.start :]) > width):
            return False
    return True


def crowded_codes(m: int, d: int) -> Array:
    """Return the closest ``m <= d`` codes that ``E_geo`` allows at scale 1: norms ``6w`` and cosines 1/6."""
    m = whole(m, "m", 1, whole(d, "d"))
    require_room("the codes", m, d)
    directions = np.linalg.cholesky(np.eye(m) * (_SHORTEST - 1) / _SHORTEST + 1 / _SHORTEST)
    return np.asarray(_SHORTEST * np.sqrt(d) / WIDTHS_IN_NORM * np.pad(directions, [(0, 0), (0, d - m)]))


def approaches(directions: Array, norms: Array, reach: float) -> Iterator[tuple[Indices, Indices, Array]]:
    """Yield, in batches, the pairs of a tent and another code that projects past ``centre - reach``.

    A batch holds the tents' indices, the codes' indices, and each projection less its tent's centre.
    """
    # No code projects that far at a cosine below this one, so one comparison clears nearly every pair.
    least = -np.inf
    if len(norms) and norms.min() > reach:
        least = (norms.min() - reach) / norms.max() - _COSINE_ROUNDING
    for rows, cosines in cosine_blocks(directions):
        i, j = np.divmod(np.flatnonzero(cosines > least), cosines.shape[1])
        upper = i < j
        i = i[upper]
        j = j[upper]
        for tents, codes in ((i + rows.start, j + rows.start), (j + rows.start, i + rows.start)):
            offsets = cosines[i, j] * norms[codes] - norms[tents]
            near = offsets > -reach
            yield tents[near], codes[near], offsets[near]


def tents_interpolate(codes: ArrayLike, scale: float = 1.0) -> bool:
    """Say whether every tent vanishes on every other code, so that ``b_mu(Z_nu)`` is the identity matrix."""
    directions, norms, width = geometry(codes, scale)
    return not any(np.any(offsets < width) for _, _, offsets in approaches(directions, norms, width))
