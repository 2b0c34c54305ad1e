"""What ``fit`` returns, and its predictions for a new task."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._inputs import Array, chunks, finite_array, real_array
from ..._labels import column_labels, column_order
from ..._limits import finite_result, in_range
from ..grammar import Grammar
from ..hardness import Hardness
from ..likelihood import resolved_shares
from ..tasks import read_examples


class StandardErrors(NamedTuple):
    """From the observed information, with any prior's curvature added.

    A fixed parameter has 0 and an undetermined one ``inf``. All are NaN if the fit touches its bound.
    """

    weights: Array
    modules: Array
    sigma: float


@dataclass(frozen=True, eq=False)
class Fit:
    """What ``fit`` found."""

    grammar: Grammar
    #: The noise level, estimated or as given.
    sigma: float
    #: The log density of all the outputs given the inputs (eq. 24), without any prior.
    full_log_likelihood: float
    #: The log density of the reduced statistics alone (eq. 26).
    log_likelihood: float
    #: Whether one more Newton step would gain less than 1e-5.
    converged: bool
    #: Whether a module's operator norm has reached the bound.
    at_bound: bool
    #: The labels of the fitted grammar.
    hardness: Hardness
    standard_errors: StandardErrors = field(repr=False)
    #: The probability of each program given each task: ``(m, K)``.
    responsibilities: Array = field(repr=False)
    #: Other optima found that fit as well, to 0.01, and are not relabellings of ``grammar`` or of each other.
    rivals: tuple[Grammar, ...] = field(repr=False)

    @in_range("the examples' misfits, in units of sigma,")
    def posterior(self, inputs: Any, outputs: Any) -> Array:
        """Return the probability of each program given the examples of one new task: ``(K,)``.

        ``inputs`` is ``(examples, features)``. ``outputs`` is ``(examples, outputs)``, or a vector if there
        is one output. Any number of examples will do, and any design. With none, as in ``posterior([], [])``,
        the answer is the weights. DataFrames' columns are matched by name to those that were fitted.

        The fitted grammar and ``sigma`` are taken as true: their own uncertainty is left out.
        """
        x, y = self._examples(inputs, outputs)
        operators = self.grammar.operators
        misfits = np.zeros(len(operators))
        for rows in chunks(len(x), len(operators) * y.shape[1]):
            errors = (y[rows] - x[rows] @ operators.mT) / self.sigma
            misfits += (errors**2).sum(axis=(1, 2))
        return resolved_shares(self.grammar.weights, -misfits[:, None] / 2)[:, 0]

    def predict(self, inputs: Any, outputs: Any, new_inputs: Any) -> Array:
        """Return the posterior mean of one new task's outputs at ``new_inputs``, given its examples.

        This is each program's prediction, weighted by ``posterior(inputs, outputs)``. ``new_inputs`` is
        ``(rows, features)``. The result is ``(rows, outputs)``, or a vector if there is one output and
        ``outputs`` is a vector.
        """
        _, p, q = self.grammar.modules.shape
        points = finite_array(new_inputs, "new_inputs", ("rows", q))
        # Without fitted names, the examples' own names still say which column is which.
        wanted = self.grammar._columns.features or column_labels(inputs)
        points = points[
            :, column_order(column_labels(new_inputs), wanted, "new_inputs", "the fit or the task")
        ]
        operator = np.tensordot(self.posterior(inputs, outputs), self.grammar.operators, 1)
        with np.errstate(all="ignore"):
            means = finite_result(points @ operator.T, "the predictions")
        return means[:, 0] if p == 1 and np.ndim(outputs) <= 1 else means

    def _examples(self, inputs: Any, outputs: Any) -> tuple[Array, Array]:
        _, p, q = self.grammar.modules.shape
        if _is_empty(inputs) and _is_empty(outputs):
            return np.empty((0, q)), np.empty((0, p))
        x, y = read_examples(inputs, outputs, "the new task", self.grammar._columns, "the fit")
        return finite_array(x, "inputs", ("examples", q)), finite_array(y, "outputs", ("examples", p))


def _is_empty(examples: Any) -> bool:
    return examples is None or real_array(examples, "the examples").shape[:1] == (0,)
