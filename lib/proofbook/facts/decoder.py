"""The causal decoder: its forward pass and its derivatives in the parameters (Part II, chapter B)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import Array, Indices, chunks, finite_array, frozen, whole
from .._labels import column_labels, common_labels, require_same_columns, require_same_rows, row_labels
from .._limits import finite_result, require_room

Gate = Callable[[Array], Array]
PARAMETERS = ("q", "k", "v", "w", "c", "alpha", "b", "tau")
# A gate may overflow on its way to a finite value, so it is the results that are checked.
_quietly = np.errstate(over="ignore", invalid="ignore")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Decoder:
    """``H`` scalar attention heads, a linear readout and ``W`` ReLU units (eqs. 15 to 17; chapter B).

    With tokens ``z_t = (x_t, e_t)``, head ``h`` and the output are::

        A_h(X) = sum over t < L of gate(<q_h, z_L> <k_h, z_t>) <v_h, z_t>
        f(X)   = c + <w, A(X)> + sum over j of alpha_j relu(<b_j, A(X)> - tau_j)

    ``q``, ``k`` and ``v`` are ``(H, d + L)``, ``w`` is ``(H,)``, ``b`` is ``(W, H)``, and ``alpha`` and
    ``tau`` are ``(W,)``. Inputs ``x`` are ``(batch, L, d)``. ``gate`` acts entry by entry on arrays; a gate
    other than tanh needs ``gate_derivative`` for gradients. The weights fix only ``d + L``, so give
    ``length`` to fix ``L``; otherwise it is read from each input.

    A decoder is immutable and keeps copies of its weights. ``dataclasses.replace`` makes a changed one.
    An output or a gradient that overflows is an error, and so is a result of over 200 million numbers.
    """

    q: Array
    k: Array
    v: Array
    w: Array
    c: float
    alpha: Array
    b: Array
    tau: Array
    gate: Gate
    gate_derivative: Gate | None
    length: int | None

    def __init__(
        self,
        q: ArrayLike,
        k: ArrayLike,
        v: ArrayLike,
        w: ArrayLike,
        c: float = 0.0,
        alpha: ArrayLike = (),
        b: ArrayLike = (),
        tau: ArrayLike = (),
        *,
        gate: Gate = np.tanh,
        gate_derivative: Gate | None = None,
        length: int | None = None,
    ) -> None:
        require_same_columns(q=q, k=k, v=v)
        require_same_rows(alpha=alpha, b=b, tau=tau)
        heads = {name: row_labels(value) for name, value in {"q": q, "k": k, "v": v, "w": w}.items()}
        common_labels("heads", {**heads, "b": column_labels(b)})
        q = finite_array(q, "q", ("H", "d + L"))
        alpha = finite_array(alpha, "alpha", ("W",))
        if length is not None and whole(length, "length", 2) >= q.shape[1]:
            raise ValueError(f"length {length} leaves no content coordinates, since d + L is {q.shape[1]}")
        if not callable(gate) or not (gate_derivative is None or callable(gate_derivative)):
            raise ValueError("gate and gate_derivative must be functions that act on arrays")
        units = len(alpha)
        shapes = q.shape, q.shape, q.shape, q.shape[:1], (), (units,), (units, len(q)), (units,)
        for name, value, shape in zip(PARAMETERS, (q, k, v, w, c, alpha, b, tau), shapes, strict=True):
            array = finite_array(value, name, shape)
            vars(self)[name] = frozen(array) if shape else float(array)
        vars(self).update(gate=gate, gate_derivative=gate_derivative, length=length)

    def __repr__(self) -> str:
        return f"Decoder({len(self.w)} heads, {len(self.alpha)} ReLU units, d + L = {self.q.shape[1]})"

    @_quietly
    def __call__(self, x: ArrayLike) -> Array:
        """Return ``f(X)``, of shape ``(batch,)``. The working memory does not grow with the batch."""
        x = self._inputs(x)
        output = np.empty(len(x))
        for rows in chunks(len(x), x.shape[1] * len(self.w)):
            heads = self._heads(x[rows])
            output[rows] = self.c + heads @ self.w + self._mlp(heads)
        return finite_result(output, "the decoder's output")

    @_quietly
    def heads(self, x: ArrayLike) -> Array:
        """Return the representation ``A(X)`` of eq. 16, of shape ``(batch, H)``."""
        x = self._inputs(x)
        require_room("the heads", len(x), len(self.w))
        heads = np.empty((len(x), len(self.w)))
        for rows in chunks(len(x), x.shape[1] * len(self.w)):
            heads[rows] = self._heads(x[rows])
        return finite_result(heads, "the heads")

    def budget(self) -> float:
        """Return the least ``B`` that these weights satisfy in Definition B.11."""
        norms = [np.hypot.reduce(u, axis=-1, initial=0) for u in (self.q, self.k, self.v, self.w, self.b)]
        return max(float(np.max(np.abs(part), initial=0)) for part in (*norms, self.c, self.alpha, self.tau))

    def parameters(self) -> Array:
        """Return a flat copy of the weights: all of ``q``, then ``k v w c alpha b tau``, each row-major."""
        return np.concatenate([np.ravel(getattr(self, name)) for name in PARAMETERS])

    def with_parameters(self, parameters: ArrayLike) -> "Decoder":
        """Return the decoder of this shape and gate whose flat weights are ``parameters``."""
        old = {name: np.asarray(getattr(self, name)) for name in PARAMETERS}
        ends = np.cumsum([array.size for array in old.values()])
        pieces = np.split(finite_array(parameters, "parameters", (ends[-1],)), ends[:-1])
        new: Any = {name: piece.reshape(old[name].shape) for name, piece in zip(old, pieces, strict=True)}
        return replace(self, **new)

    @_quietly
    def tangent_features(self, x: ArrayLike) -> Array:
        """Return the gradient of each output in the flat weights, of shape ``(batch, parameters)``.

        The tangent kernel of eq. 18 is ``features @ features.T``. A ReLU's slope at its kink is taken as 0.
        """
        x = self._inputs(x)
        require_room("the tangent features", len(x), len(self.parameters()))
        features = np.empty((len(x), len(self.parameters())))
        for rows in chunks(len(x), max(features.shape[1], x.shape[1] * sum(self.q.shape))):
            blocks = [(left.mT @ right).reshape(len(left), -1) for left, right in self._factors(x[rows])]
            np.concatenate(blocks, axis=1, out=features[rows])
        return finite_result(features, "the tangent features")

    @_quietly
    def gradient(self, x: ArrayLike, weights: ArrayLike) -> Array:
        """Return ``weights @ tangent_features(x)`` without forming the features.

        This is the gradient of ``sum_i weights[i] f(x[i])``. For the mean squared error against ``y``, pass
        ``weights = 2 * (decoder(x) - y) / len(y)``.
        """
        x = self._inputs(x)
        weights = finite_array(weights, "weights", (len(x),))
        total = np.zeros_like(self.parameters())
        for rows in chunks(len(x), x.shape[1] * sum(self.q.shape) + len(self.alpha)):
            weight = weights[rows, None, None]
            factors = self._factors(x[rows])
            blocks = [np.tensordot(weight * left, right, ([0, 1], [0, 1])) for left, right in factors]
            total += np.concatenate(blocks, axis=None)
        return finite_result(total, "the gradient")

    def _inputs(self, x: ArrayLike, name: str = "x") -> Array:
        size = self.q.shape[1]
        x = finite_array(
            x, name, ("batch", self.length, size - self.length) if self.length else ("batch", "L", "d")
        )
        if x.shape[1] < 2 or x.shape[1] + x.shape[2] != size:
            raise ValueError(
                f"{name} must have shape (batch, L, d) with L >= 2 and d + L = {size}, not {x.shape}"
            )
        require_room("one input's keys", x.shape[1], len(self.w))
        return x

    def _projections(self, x: Array) -> tuple[Array, Array, Array]:
        """Return the queries, ``(batch, 1, H)``, and the keys and values, ``(batch, L - 1, H)``."""
        batch, length, d = x.shape
        context = x[:, :-1].reshape(batch * (length - 1), d)
        shape = batch, length - 1, len(self.w)
        keys, values = ((context @ u[:, :d].T).reshape(shape) + u[:, d:-1].T for u in (self.k, self.v))
        return (x[:, -1] @ self.q[:, :d].T + self.q[:, -1])[:, None], keys, values

    def _heads(self, x: Array) -> Array:
        queries, keys, values = self._projections(x)
        return np.asarray((self.gate(queries * keys) * values).sum(axis=1))

    @cached_property
    def _directions(self) -> tuple[Array, Indices]:
        """The rows of ``b`` with runs of equal rows merged, and each unit's place among them."""
        is_new = np.ones(len(self.b), dtype=bool)
        is_new[1:] = (self.b[1:] != self.b[:-1]).any(axis=1)
        return self.b[is_new], np.cumsum(is_new) - 1

    def _mlp(self, heads: Array) -> Array:
        # A tent's three units share one projection, and most units are silent on a whole chunk.
        directions, place = self._directions
        output = np.empty(len(heads))
        for rows in chunks(len(heads), max(len(directions), len(place) // 3)):
            projections = heads[rows] @ directions.T
            live = ~(projections.max(axis=0)[place] <= self.tau)  # written so that a NaN stays live
            hidden = projections[:, place[live]]
            hidden -= self.tau[live]
            output[rows] = np.maximum(hidden, 0, out=hidden) @ self.alpha[live]
        return output

    def _factors(self, x: Array) -> list[tuple[Array, Array]]:
        """Return a pair for each block of weights: its gradient at ``x[i]`` is ``left[i].T @ right[i]``."""
        if self.gate_derivative is None and self.gate is not np.tanh:
            raise ValueError("a gate other than tanh needs gate_derivative for its tangent features")
        batch, length, d = x.shape
        require_room("one input with its positions", length, d + length)
        queries, keys, values = self._projections(x)
        gates = self.gate(queries * keys)
        slopes = 1 - gates**2 if self.gate_derivative is None else self.gate_derivative(queries * keys)
        heads = (gates * values).sum(axis=1)
        hidden = np.maximum(heads @ self.b.T - self.tau, 0)
        by_unit = (hidden > 0) * self.alpha
        by_head = (self.w + by_unit @ self.b)[:, None]
        by_score = by_head * slopes * values
        tokens = np.concatenate([x, np.broadcast_to(np.eye(length), (batch, length, length))], axis=2)
        one = np.ones((batch, 1, 1))
        return [
            ((by_score * keys).sum(axis=1, keepdims=True), tokens[:, -1:]),
            (by_score * queries, tokens[:, :-1]),
            (by_head * gates, tokens[:, :-1]),
            (one, heads[:, None]),
            (one, one),
            (one, hidden[:, None]),
            (by_unit[:, None], heads[:, None]),
            (-one, by_unit[:, None]),
        ]
