"""Implanting facts in a decoder, deleting them, and reading what is left (chapters F and H)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._inputs import EPSILON, Array, finite_array, frozen, require, whole
from .._labels import require_same_rows
from .._limits import at_most, in_range, require_room
from .bounds import residual_dim_for
from .decoder import Decoder
from .risk import log_excess_risk, log_excess_risk_bounds
from .split import as_decoder, split_decoder
from .tents import MAX_FACTS, approaches, geometry, half_width

TOLERANCE = 1e-9
MAX_PAIRS = 1000
_PAIRS_NAMED = 10
#: A residual over the half-width must leave room below overflow for the sums that it enters.
_LARGEST_WEIGHT = 1e290


class CollisionError(ValueError):
    """The tents do not keep these facts apart.

    ``pairs`` lists up to 1,000 pairs ``(mu, nu)`` in which the tent of fact ``mu`` disturbs fact ``nu``.
    ``suggested_dim`` is a residual dimension that is likely to do, or ``None`` if none can.
    """

    def __init__(
        self, message: str, pairs: Iterable[tuple[int, int]] = (), suggested_dim: int | None = None
    ) -> None:
        super().__init__(message)
        self.pairs = list(pairs)
        self.suggested_dim = suggested_dim


@dataclass(frozen=True, eq=False, repr=False)
class Memory:
    """A decoder that holds facts, made by ``implant``. It is immutable, and holds only these fields.

    Facts are numbered from 0, and fact ``mu`` owns units ``3 mu`` to ``3 mu + 2`` of ``decoder``. ``codes``
    is ``(m, residual_dim)``, with a zero row for an erased fact. ``residuals`` is ``(m,)``: each value less
    the teacher's output, or 0 for a deleted fact. ``scale`` is ``abs(gate(rho))``.
    """

    decoder: Decoder
    codes: Array
    residuals: Array
    scale: float

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        kept = np.count_nonzero(self.residuals)
        return f"Memory({kept} of {len(self)} facts, residual_dim={self.residual_dim})"

    @property
    def residual_dim(self) -> int:
        """The dimension of a code."""
        return int(self.codes.shape[1])

    @property
    def width(self) -> float:
        """The tents' half-width, ``scale * sqrt(residual_dim) / 8`` (eq. 55)."""
        return half_width(self.scale, self.residual_dim)

    def recall(self, locations: ArrayLike) -> Array:
        """Run the decoder on ``(batch, L, d)`` locations, and return its ``(batch,)`` outputs."""
        return self.decoder(locations)

    def delete(self, indices: int | Iterable[int], erase: bool = False) -> "Memory":
        """Return a memory without the given facts. The others keep their numbers. See chapter H.

        The paper's deletion (Definition H.4) zeroes a fact's output weights, and leaves its code in the
        others. With ``erase`` all its weights and its code become 0, so nothing in the result depends on its
        location or its value; only its empty slot remains. This memory itself is unchanged.
        """
        gone = np.zeros(len(self), dtype=bool)
        for index in indices if isinstance(indices, Iterable) else [indices]:
            if whole(index, "a fact's index", 0) >= len(self):
                raise ValueError(f"there is no fact {index}: the {len(self)} facts are numbered from 0")
            gone[index] = True
        old = self.decoder
        units = np.repeat(gone, 3)
        weights = {"alpha": np.where(units, 0.0, old.alpha)}
        if erase:
            weights |= {"b": np.where(units[:, None], 0.0, old.b), "tau": np.where(units, 0.0, old.tau)}
        codes = frozen(np.where(gone[:, None], 0.0, self.codes)) if erase else self.codes
        decoder = replace(old, **weights)  # type: ignore[arg-type]
        return Memory(decoder, codes, frozen(np.where(gone, 0.0, self.residuals)), self.scale)

    def log_excess_risk(self) -> float:
        """Return ``log E[(f(X) - teacher(X)) ** 2]`` over Gaussian tokens, exactly, for up to 200 facts."""
        return log_excess_risk(self.codes, self.residuals, self.scale)

    def log_excess_risk_bounds(self) -> tuple[float, float]:
        """Return a lower and an upper bound on the same logarithm, however many facts it holds."""
        return log_excess_risk_bounds(self.codes, self.residuals, self.scale)


def implant(
    teacher: Decoder,
    locations: ArrayLike,
    values: ArrayLike,
    residual_dim: int | None = None,
    *,
    rho: float = 1.0,
) -> Memory:
    """Build the decoder of Lemma F.3: the teacher's rule, plus one tent for each fact (chapter F).

    ``locations`` is ``(m, L, d)`` and ``values`` is ``(m,)``. The codes are those of ``split_decoder``, and
    by default use every dimension that the teacher leaves free.

    Each value is recalled to 1e-9 of the larger of itself and the teacher's output there, apart from
    rounding in the teacher itself. If a tent covers another fact's code, or its rounding error could spoil
    that recall, ``CollisionError`` is raised instead.

    There may be 50,000 facts, and their units may have 200 million weights: ``3 m`` times the heads.
    """
    require_same_rows(locations=locations, values=values)
    locations = as_decoder(teacher)._inputs(locations, "locations")
    values = finite_array(values, "values", (len(locations),))
    m, length, d = locations.shape
    at_most(m, MAX_FACTS, "facts")
    split = split_decoder(teacher, residual_dim, rho=rho, length=length)
    require_room("the units' weights (3 * facts * heads)", 3, m, len(split.w))
    _refuse_repeats(locations)
    rank = len(teacher.w)
    gamma = float(teacher.gate(np.array([rho], dtype=float))[0])
    with in_range("the codes"):
        codes = gamma * (locations[:, 0] @ split.v[rank:, :d].T)
    directions, norms, width = geometry(codes, abs(gamma))
    rule = teacher(locations)
    residuals = values - rule
    moderate = np.abs(residuals) < _LARGEST_WEIGHT * min(width, 1)
    require(residuals, "residuals", moderate, "small enough not to overflow")

    noise = _rounding(locations[:, 0], abs(gamma), width)
    # Values above 1 earn no more room, so that a deleted fact also returns to the rule.
    allowance = TOLERANCE / 2 * np.maximum(np.abs(rule), np.minimum(np.abs(values), 1))
    _refuse_collisions(directions, norms, width, residuals, noise, allowance)

    b = np.zeros((m, 3, len(split.w)))
    b[:, :, rank:] = directions[:, None]
    alpha = np.outer(residuals / width, [1, -2, 1])
    tau = np.add.outer(norms, [-width, 0, width])
    decoder = replace(split, alpha=alpha.ravel(), b=b.reshape(-1, len(split.w)), tau=tau.ravel())
    return Memory(decoder, frozen(codes), frozen(residuals), abs(gamma))


def _rounding(tokens: Array, scale: float, width: float) -> Array:
    """A generous estimate of the rounding error, in half-widths, of any tent's units at each first token."""
    with np.errstate(over="ignore"):
        reach = 1 + scale * np.linalg.norm(tokens, axis=1) / width
    noise = 4 * EPSILON * np.sqrt(tokens.shape[1] + 16) * reach
    if np.any(noise > TOLERANCE / 4):
        raise ValueError(
            f"location {noise.argmax()} is too large for rounding to resolve its tent: rescale the tokens"
        )
    return np.asarray(noise)


def _refuse_repeats(locations: Array) -> None:
    seen: dict[bytes, int] = {}
    for nu, location in enumerate(locations):
        mu = seen.setdefault(sha256((location[0] + 0.0).tobytes()).digest(), nu)  # Adding 0 turns -0 into 0.
        if mu != nu:
            same = np.array_equal(locations[mu], location)
            cause = "location" if same else "first token, which fixes the code"
            message = (
                f"facts {mu} and {nu} have the same {cause}: no residual dimension separates a repeated code"
            )
            raise CollisionError(message, [(mu, nu), (nu, mu)])


def _refuse_collisions(
    directions: Array, norms: Array, width: float, residuals: Array, noise: Array, allowance: Array
) -> None:
    """Left of a tent its units are silent. Right of it they cancel, but only up to rounding."""
    covered: list[tuple[int, int]] = []
    blurred: list[tuple[int, int]] = []
    leak = np.zeros(len(norms))
    for tents, codes, offsets in approaches(directions, norms, width * (1 + TOLERANCE)):
        leaks = np.abs(residuals[tents]) * noise[codes]
        np.add.at(leak, codes, leaks)
        swamped = (leak[codes] > allowance[codes]) & (leaks > 0)
        for found, bad in ((covered, np.abs(offsets) < width), (blurred, swamped)):
            found += zip(tents[bad][:MAX_PAIRS].tolist(), codes[bad][:MAX_PAIRS].tolist(), strict=True)
        if len(covered) >= MAX_PAIRS:
            break
    if covered:
        raise _collision(covered, "one's tent covers the other's code", *directions.shape)
    if blurred:
        raise _collision(blurred, "rounding in one's tent would swamp the other", *directions.shape)


def _collision(found: list[tuple[int, int]], cause: str, facts: int, dim: int) -> CollisionError:
    pairs = sorted(found)[:MAX_PAIRS]
    named = sorted({(min(pair), max(pair)) for pair in pairs})
    names = "; ".join(f"{mu} and {nu}" for mu, nu in named[:_PAIRS_NAMED])
    if len(named) > _PAIRS_NAMED:
        names += "; and more"
    suggested = residual_dim_for(facts)
    caveat = ""
    if suggested <= dim:
        caveat = f" Gaussian locations rarely collide past {suggested}, so these may be too alike."
        suggested = 2 * dim
    return CollisionError(
        f"facts {names} collide at residual dimension {dim}: {cause}. Try residual_dim={suggested}, "
        f"with tokens that leave that many dimensions free of the teacher.{caveat}",
        pairs,
        suggested,
    )


class Audit(NamedTuple):
    """What the weights give away about each of ``m`` facts."""

    codes: Array
    """The codes, ``(m, residual_dim)``; a zero row where none is left."""
    residuals: Array
    """The residuals, ``(m,)``; 0 where none is left."""
    traceable: NDArray[np.bool_]
    """Whether the fact's code is still there, ``(m,)``."""


@in_range("the codes or residuals")
def audit(decoder: Decoder, residual_dim: int) -> Audit:
    """Read the facts back from the weights alone of a decoder that ``implant`` built (chapter H).

    A tent's middle threshold times its input weights is its code. The paper's deletion leaves both in place.
    """
    heads = len(as_decoder(decoder).w)
    if len(decoder.alpha) % 3 or whole(residual_dim, "residual_dim") > heads:
        raise ValueError(f"{decoder} does not hold tents of three units on {residual_dim} residual heads")
    codes = decoder.tau[1::3, None] * decoder.b[1::3, heads - residual_dim :]
    residuals = decoder.alpha[::3] * (decoder.tau[1::3] - decoder.tau[::3])
    return Audit(codes, residuals, np.asarray(codes.any(axis=1)))
