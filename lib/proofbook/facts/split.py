"""Teachers, and the heads that split an input into a rule block and a residual block (chapter D)."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._inputs import EPSILON, Array, Seed, finite_array, whole
from .._limits import require_room
from .decoder import Decoder, Gate

MAX_DIMENSION = 16_000  # The complete basis then takes 2 GB.


def random_teacher(
    d: int,
    length: int,
    rank: int,
    rng: Seed,
    *,
    positional: bool = False,
    gate: Gate = np.tanh,
    gate_derivative: Gate | None = None,
) -> Decoder:
    """Draw a teacher of eq. 12: a decoder with ``rank`` heads and no ReLU units (chapter B).

    The content parts of ``q``, ``k`` and ``v`` are uniform unit vectors, and so is ``w``. The positional
    parts are zero or, with ``positional``, have independent standard normal entries.

    Draw inputs from another seed, or from the same generator: the same seed would repeat these vectors as
    tokens, and their codes would be 0. The teacher may have 200 million weights.
    """
    d = whole(d, "d")
    length = whole(length, "length", 2)
    rank = whole(rank, "rank")
    require_room("the teacher's weights", 3, rank, d + length)
    rng = np.random.default_rng(rng)
    content = rng.standard_normal((3, rank, d))
    w = rng.standard_normal(rank)
    position = rng.standard_normal((3, rank, length)) if positional else np.zeros((3, rank, length))
    q, k, v = np.concatenate([content / np.linalg.norm(content, axis=2, keepdims=True), position], axis=2)
    return Decoder(q, k, v, w / np.linalg.norm(w), gate=gate, gate_derivative=gate_derivative, length=length)


def as_decoder(decoder: Any) -> Decoder:
    if not isinstance(decoder, Decoder):
        hint = ": pass its .decoder" if hasattr(decoder, "decoder") else ""
        raise ValueError(f"a Decoder is needed, not a {type(decoder).__name__}{hint}")
    return decoder


def token_shape(decoder: Decoder, length: int | None) -> tuple[int, int]:
    """Return ``(L, d)``, from the decoder or from ``length``."""
    decoder = as_decoder(decoder)
    if length is None and decoder.length is None:
        raise ValueError("the weights fix only d + L: give length, here or when building the decoder")
    length = whole(decoder.length if length is None else length, "length", 2)
    if decoder.length not in (None, length) or length >= decoder.q.shape[1]:
        raise ValueError(f"length {length} does not fit {decoder}, whose length is {decoder.length}")
    return length, decoder.q.shape[1] - length


def _rotation(teacher: Decoder, length: int | None, complete: bool) -> tuple[Array, int]:
    """Return orthonormal rows, and how many of the first span the teacher's content subspace."""
    _, d = token_shape(teacher, length)
    if complete and d > MAX_DIMENSION:
        raise ValueError(
            f"a residual basis is formed for tokens of dimension at most {MAX_DIMENSION}, not {d}"
        )
    require_room("the teacher's left singular vectors", 3 * len(teacher.w), 3 * len(teacher.w))
    vectors = np.vstack([teacher.q, teacher.k, teacher.v])[:, :d]
    sizes = np.abs(vectors).max(axis=1, keepdims=True)  # A short vector spans as much as a long one.
    _, singular, rows = np.linalg.svd(vectors / np.where(sizes > 0, sizes, 1), full_matrices=complete)
    return rows, int(np.sum(singular > max(vectors.shape) * EPSILON * singular.max(initial=0)))


def content_basis(teacher: Decoder, *, length: int | None = None) -> Array:
    """Return orthonormal rows, ``(p, d)``, that span the teacher's content subspace (eq. 39; chapter D)."""
    rows, rank = _rotation(teacher, length, complete=False)
    return rows[:rank]


def residual_basis(teacher: Decoder, residual_dim: int | None = None, *, length: int | None = None) -> Array:
    """Return orthonormal rows, ``(residual_dim, d)``, orthogonal to the content subspace (Lemma D.8).

    The default is all ``d - p`` of them. A smaller ``residual_dim`` gives the first rows of the same basis.
    ``d`` is at most 16,000.
    """
    rows, rank = _rotation(teacher, length, complete=True)
    room = len(rows) - rank
    wanted = max(room, 1) if residual_dim is None else whole(residual_dim, "residual_dim")
    if wanted > room:
        raise ValueError(
            f"a residual dimension of {wanted} is too large: the teacher uses {rank} of the d = {len(rows)} "
            f"content dimensions, which leaves {room}"
        )
    return rows[rank : rank + wanted].copy()


def split_decoder(
    teacher: Decoder,
    residual_dim: int | None = None,
    *,
    rho: float = 1.0,
    heads: int | None = None,
    length: int | None = None,
) -> Decoder:
    """Return the decoder of Theorem D.9, which computes the teacher's rule and has ``A(X) = (S, Z, 0)``.

    ``S`` is the teacher's heads. The code is ``Z = gate(rho) * residual_basis(teacher, residual_dim) @ x_1``,
    so its scale is ``abs(gate(rho))``. Give ``heads`` to pad with silent heads. See chapter D.
    The result may have 200 million weights, so past ``d = 8,000`` give a smaller ``residual_dim``.
    """
    if len(as_decoder(teacher).alpha):
        raise ValueError(f"a teacher has no ReLU units, but this one has {len(teacher.alpha)}")
    at_zero, gamma = teacher.gate(np.array([0.0, float(finite_array(rho, "rho", ()))]))
    if at_zero != 0:
        raise ValueError(
            f"the gate must have ψ(0) = 0 for a head to select one position, but ψ(0) = {at_zero}"
        )
    if gamma == 0 or not np.isfinite(gamma):
        raise ValueError(
            f"the gate must be finite and nonzero at rho = {rho}, but is {gamma}: choose another rho"
        )
    length, d = token_shape(teacher, length)
    # The teacher's heads use at most three dimensions each, so the size is known before the costly basis.
    rank = len(teacher.w)
    least = d - 3 * rank if residual_dim is None else min(d, whole(residual_dim, "residual_dim"))
    require_room("the heads' weights (3 * heads * (d + L))", 3, rank + least, d + length)
    basis = residual_basis(teacher, residual_dim, length=length)
    used = rank + len(basis)
    extra = (used if heads is None else whole(heads, "heads", used)) - rank
    require_room("the heads' weights (3 * heads * (d + L))", 3, rank + extra, d + length)
    q, k, v = (np.pad(rows, [(0, extra), (0, 0)]) for rows in (teacher.q, teacher.k, teacher.v))
    q[rank:used, -1] = 1
    k[rank:used, d] = rho
    v[rank:used, :d] = basis
    return replace(
        teacher, q=q, k=k, v=v, w=np.pad(teacher.w, (0, extra)), b=np.empty((0, len(q))), length=length
    )
