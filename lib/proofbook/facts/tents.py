"""Tents on residual codes, and whether they keep the codes apart (chapter E).

Throughout, ``codes`` is ``(m, d)`` with ``d`` the residual dimension, and ``scale`` is the standard deviation
of one coordinate of a fresh code, ``abs(gate(rho))``.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Array, Indices, chunks, finite_array, positive, positive_array, require, whole


def tent(t: ArrayLike, centre: ArrayLike, width: ArrayLike) -> Array:
    """Return ``max(0, 1 - abs(t - centre) / width)``, the tent of eq. 51. The arguments broadcast.

    ``width`` is the half-width. Unlike a sum of three ReLUs, this form is exactly 0 on both sides.
    """
    return np.maximum(
        0, 1 - np.abs(finite_array(t, "t") - finite_array(centre, "centre")) / positive_array(width, "width")
    )


def geometry(codes: ArrayLike, scale: float) -> tuple[Array, Array, float]:
    """Return the codes' directions, their norms, and the half-width ``scale * sqrt(d) / 8`` of eq. 55."""
    codes = finite_array(codes, "codes", ("m", "d"))
    norms = np.sqrt(np.einsum("ij,ij->i", codes, codes))
    require(norms, "code_norms", (norms > 0) & (norms < np.inf), "positive and finite to give a direction")
    return codes / norms[:, None], norms, float(positive(scale, "scale") * np.sqrt(codes.shape[1]) / 8)


def localisers(codes: ArrayLike, points: ArrayLike, scale: float = 1.0) -> Array:
    """Return ``b_mu(z)`` of eq. 56, with a row for each of the ``(n, d)`` points, a column for each code."""
    directions, norms, width = geometry(codes, scale)
    return tent(finite_array(points, "points", ("n", directions.shape[1])) @ directions.T, norms, width)


def cosine_blocks(directions: Array) -> Iterator[tuple[slice, Array]]:
    """Yield the cosines' upper triangle in strips: some rows, against every column from the first on."""
    for rows in chunks(len(directions), len(directions)):
        yield rows, directions[rows] @ directions[rows.start :].T


def separation_event(codes: ArrayLike, scale: float = 1.0) -> bool:
    """Say whether the event ``E_geo`` of eq. 52 holds. It is far stronger than ``tents_interpolate``."""
    codes = finite_array(codes, "codes", ("m", "d"))
    if not codes.any(axis=1).all():
        return False
    directions, norms, width = geometry(codes, scale)
    if np.any((norms < 6 * width) | (norms > 10 * width)):
        return False
    for rows, cosines in cosine_blocks(directions):
        np.fill_diagonal(cosines, 0)
        if np.any(np.abs(cosines) * np.maximum.outer(norms[rows], norms[rows.start :]) > width):
            return False
    return True


def crowded_codes(m: int, d: int) -> Array:
    """Return the closest ``m <= d`` codes that ``E_geo`` allows at scale 1: norms ``6w`` and cosines 1/6."""
    directions = np.linalg.cholesky(np.eye(whole(m, "m", 1, whole(d, "d"))) * 5 / 6 + 1 / 6)
    return np.asarray(6 * np.sqrt(d) / 8 * np.pad(directions, [(0, 0), (0, d - m)]))


def approaches(directions: Array, norms: Array, reach: float) -> Iterator[tuple[Indices, Indices, Array]]:
    """Yield, in batches, the pairs of a tent and another code that projects past ``centre - reach``.

    A batch holds the tents' indices, the codes' indices, and each projection less its tent's centre.
    """
    # No code projects that far at a cosine below this one, so one comparison clears nearly every pair.
    least = (norms.min() - reach) / norms.max() - 1e-12 if len(norms) and norms.min() > reach else -np.inf
    for rows, cosines in cosine_blocks(directions):
        i, j = np.divmod(np.flatnonzero(cosines > least), cosines.shape[1])
        i, j = i[i < j], j[i < j]
        for tents, codes in ((i + rows.start, j + rows.start), (j + rows.start, i + rows.start)):
            offsets = cosines[i, j] * norms[codes] - norms[tents]
            near = offsets > -reach
            yield tents[near], codes[near], offsets[near]


def tents_interpolate(codes: ArrayLike, scale: float = 1.0) -> bool:
    """Say whether every tent vanishes on every other code, so that ``b_mu(Z_nu)`` is the identity matrix."""
    directions, norms, width = geometry(codes, scale)
    return not any(np.any(offsets < width) for _, _, offsets in approaches(directions, norms, width))
