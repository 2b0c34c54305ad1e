import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp

from proofbook.grammars import Grammar, Tasks, reduce_tasks, sample_tasks

FIELDS = ("estimates", "grams", "residuals", "counts")
GRAMMAR = Grammar([(1,), (2,)], [0.3, 0.7], [[[1, 0, 2], [0, 1, 0]], [[0, -1, 0], [2, 0, 1]]])


def ragged():
    rng, lengths = np.random.default_rng(0), (7, 3, 12, 7, 4)
    return [rng.normal(size=(n, 3)) for n in lengths], [rng.normal(size=(n, 2)) for n in lengths]


def assert_same(tasks, other):
    for name in FIELDS:
        assert_allclose(getattr(tasks, name), getattr(other, name), rtol=1e-12)


def test_each_task_is_its_own_regression():
    inputs, outputs = ragged()
    tasks = reduce_tasks(inputs, outputs)
    for i, (x, y) in enumerate(zip(inputs, outputs, strict=True)):
        slopes = np.linalg.lstsq(x, y)[0]
        for name, plain in zip(
            FIELDS, (slopes.T, x.T @ x, ((y - x @ slopes) ** 2).sum(), len(x)), strict=True
        ):
            assert_allclose(getattr(tasks, name)[i], plain, rtol=1e-10, atol=1e-20)


def test_a_stack_read_in_pieces_agrees_with_a_list():
    _, inputs, outputs = GRAMMAR.sample(600, 400, 1.0, rng=0)
    assert_same(reduce_tasks(inputs, outputs), reduce_tasks(list(inputs), list(outputs)))
    assert_same(reduce_tasks(inputs, outputs)[[599, 0]], reduce_tasks(inputs[[599, 0]], outputs[[599, 0]]))
    outputs[599, 7, 1] = np.inf
    with pytest.raises(ValueError, match="task 599 has NaN or infinity in its outputs, at example 7"):
        reduce_tasks(inputs, outputs)


def test_lists_integers_and_vector_outputs_are_accepted_and_left_alone():
    inputs, outputs = [[[1, 0], [1, 1], [1, 3]]], [[2, 3, 7]]
    x, y = np.array(inputs, dtype=float), np.array(outputs, dtype=float)[..., None]
    assert_same(reduce_tasks(inputs, outputs), reduce_tasks(x, y))
    assert_same(reduce_tasks(np.array(inputs, dtype=np.int8), np.array(outputs)), reduce_tasks(x, y))
    assert (x.tolist(), y[..., 0].tolist()) == (inputs, outputs)


def test_a_calendar_year_beside_an_intercept_keeps_its_digits():
    x = np.column_stack([np.ones(20), np.arange(1935, 1955)])
    assert_allclose(reduce_tasks([x], [x @ [3, 0.5]]).estimates, [[[3, 0.5]]], rtol=1e-9)


@pytest.mark.parametrize("index", [2, slice(1, 4), [4, 0], np.array([True, False, True, False, False])])
def test_selection(index):
    tasks = reduce_tasks(*ragged())
    assert_array_equal(tasks[index].estimates, tasks.estimates[np.atleast_1d(np.arange(5)[index])])


def test_direct_draws_have_the_law_of_reduced_raw_tasks():
    def summaries(tasks, programs):
        errors = tasks.estimates - GRAMMAR.operators[programs]
        misfit = (errors @ tasks.grams * errors).sum(axis=(1, 2))
        flat = (array.reshape(len(tasks), -1) for array in (errors, tasks.grams))
        return np.column_stack([*flat, tasks.residuals, misfit, programs])

    programs, inputs, outputs = GRAMMAR.sample(10_000, 5, 0.7, rng=0)
    raw = summaries(reduce_tasks(inputs, outputs), programs)
    right, wrong = (summaries(*sample_tasks(GRAMMAR, 10_000, n, 0.7, rng=1)) for n in (5, 6))
    assert ks_2samp(raw, right, method="asymp").pvalue.min() > 1e-6
    assert ks_2samp(raw, wrong, method="asymp").pvalue.min() < 1e-6


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.full((4, 3), np.nan), np.ones((4, 2)), "task 2 has NaN or infinity in its inputs"),
        (np.eye(3), np.ones((4, 2)), "task 2 has 3 rows of inputs but 4 rows of outputs"),
        (np.ones((2, 3)), np.ones((2, 2)), "task 2 has too few examples: 2, for 3 features"),
        (np.eye(4), np.ones((4, 2)), "task 2 has 4 features and 2 outputs, but task 0 has 3 and 2"),
        (np.ones((4, 3)), np.ones((4, 2)), "task 2 has a rank-deficient design: feature 1"),
        (np.ones(4), np.ones(4), r"task 2 has inputs of shape \(4,\)"),
        ([["a"] * 3] * 3, np.ones((3, 2)), "inputs of task 2 must be a rectangular array of real numbers"),
        (1j * np.eye(3), np.ones((3, 2)), "task 2 .* type complex"),
    ],
)
def test_a_bad_task_is_named(x, y, message):
    inputs, outputs = ragged()
    inputs[2], outputs[2] = x, y
    with pytest.raises(ValueError, match=message):
        reduce_tasks(inputs, outputs)


def test_bad_counts_and_shapes():
    inputs, outputs = ragged()
    with pytest.raises(ValueError, match="inputs hold 5 tasks and outputs 4"):
        reduce_tasks(inputs, outputs[:4])
    with pytest.raises(ValueError, match="inputs hold 0 tasks"):
        reduce_tasks([], [])
    with pytest.raises(ValueError, match="examples must be a whole number, 3 or more"):
        sample_tasks(GRAMMAR, 5, 2, 1.0, rng=0)
    with pytest.raises(ValueError, match="grams must have shape"):
        Tasks(np.ones((1, 1, 2)), np.ones((1, 1, 1)), [0], [2])
