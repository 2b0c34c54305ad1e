"""DataFrames whose labels disagree are aligned or refused by name, and never read by position."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from proofbook import grammars as g
from proofbook.grammars.posterior import DiagonalPosterior, GridPosterior

LANGUAGE = [(1,), (2,)]
TRUTH = g.Grammar(LANGUAGE, [0.4, 0.6], [[[0.9, 0.4], [-0.3, 0.6]], [[0.2, -0.8], [0.7, 0.5]]])
_, INPUTS, OUTPUTS = TRUTH.sample(20, 5, 0.3, rng=0)
XS = [pd.DataFrame(x, columns=["a", "b"]) for x in INPUTS]
YS = [pd.DataFrame(y, columns=["u", "v"]) for y in OUTPUTS]
MODULES = [pd.DataFrame(module, ["u", "v"], ["a", "b"]) for module in TRUTH.modules]
NAMED = g.Grammar(LANGUAGE, TRUTH.weights, MODULES)
TASKS = g.reduce_tasks(XS, YS)


def swapped(frame):
    return frame.iloc[:, ::-1]


def changed(frames, frame):
    return [*frames[:3], frame, *frames[4:]]


@pytest.fixture(scope="module")
def found():
    return g.fit(LANGUAGE, TASKS, starts=2)


def test_columns_are_aligned_by_name():
    inputs = changed(XS, swapped(XS[3]))
    inputs[0] = INPUTS[0]
    inputs[5] = [row for _, row in swapped(XS[5]).iterrows()]
    tasks = g.reduce_tasks(inputs, changed(YS, swapped(YS[3])))
    assert_allclose(tasks.estimates, g.reduce_tasks(INPUTS, OUTPUTS).estimates)


def test_a_series_of_frames_is_read_whatever_its_index():
    keys = range(40, 20, -1)
    tasks = g.reduce_tasks(*(pd.Series(dict(zip(keys, side, strict=True))) for side in (XS, YS)))
    assert_allclose(tasks.estimates, TASKS.estimates)


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        (
            changed(XS, XS[3].rename(columns={"b": "c"})),
            YS,
            r"inputs of task 3 are \['a', 'c'\], but .* \['a', 'b'\]",
        ),
        (changed(XS, XS[3].assign(c=1.0)), YS, r"inputs of task 3 are \['a', 'b', 'c'\]"),
        (changed(XS, XS[3][["b", "a", "a"]]), YS, "columns of the inputs of task 3"),
        (XS, changed(YS, YS[3].rename(columns={"u": "w"})), r"outputs of task 3 are \['w', 'v'\]"),
        (XS, changed(YS, YS[3][::-1]), "rows of its outputs .* inputs of task 3: 4 stands at position 0"),
        (XS, [y["u"].set_axis(range(1, 6)) for y in YS], "rows of its outputs .* task 0"),
        (pd.Series(XS), pd.Series(YS)[::-1], "rows of outputs do not match those of inputs"),
        (dict(enumerate(XS)), dict(enumerate(YS)), "inputs must be a list .* not a dict"),
        (XS[0], YS[0], "not a DataFrame"),
        (changed(XS, XS[3].astype("Float64").mask(XS[3] > 0)), YS, "task 3"),
    ],
)
def test_tasks_that_cannot_be_aligned_are_named(inputs, outputs, message):
    with pytest.raises(ValueError, match=message):
        g.reduce_tasks(inputs, outputs)


def test_a_new_task_is_aligned_with_the_fit(found):
    plain = found.predict(INPUTS[0, :1], OUTPUTS[0, :1], INPUTS[1])
    for fit in (found, pickle.loads(pickle.dumps(found))):
        assert_allclose(fit.predict(swapped(XS[0][:1]), swapped(YS[0][:1]), swapped(XS[1])), plain)
    assert_allclose(found.predict(XS[0][:0], YS[0][:0], swapped(XS[1])), found.predict([], [], INPUTS[1]))
    with pytest.raises(ValueError, match=r"columns of new_inputs are \['u', 'v'\]"):
        found.predict(XS[0], YS[0], YS[1])
    with pytest.raises(ValueError, match="rows of its outputs do not match"):
        found.predict(XS[0], YS[0][::-1], XS[1])


def test_a_fit_without_names_aligns_the_new_inputs_with_the_examples():
    bare = g.fit(LANGUAGE, g.reduce_tasks(INPUTS, OUTPUTS), starts=2)
    assert_allclose(
        bare.predict(XS[0], YS[0], swapped(XS[1])), bare.predict(INPUTS[0], OUTPUTS[0], INPUTS[1])
    )


@pytest.mark.parametrize("score", [g.log_likelihood, g.full_log_likelihood, g.responsibilities])
def test_held_out_tasks_in_another_order_are_refused(found, score):
    assert_allclose(score(NAMED, TASKS, 0.3), score(TRUTH, TASKS, 0.3))
    held_out = g.reduce_tasks([swapped(x) for x in XS], YS)[:5]
    for grammar in (found.grammar, NAMED.relabel((2, 1))):
        with pytest.raises(ValueError, match="features of the tasks do not match those of the grammar: 'b'"):
            score(grammar, held_out, 0.3)


OTHER_ORDER = [swapped(module) for module in MODULES]
CROSSED = g.reduce_tasks(XS, [y.set_axis(["b", "a"], axis=1) for y in YS])
ONE_TWO = pd.Series([1.0, 2.0])
GRID = pd.DataFrame(np.eye(2), [0.0, 1.0], [2.0, 3.0])
DISAGREEING = {
    "modules": lambda: g.Grammar(LANGUAGE, TRUTH.weights, [MODULES[0], OTHER_ORDER[1]]),
    "modules' rows": lambda: g.Grammar(LANGUAGE, TRUTH.weights, [MODULES[0], MODULES[1][::-1]]),
    "composed module": lambda: g.Grammar([(1, 1)], [1], [MODULES[0].set_axis(["b", "a"])]),
    "composed fit": lambda: g.fit([(1,), (1, 1)], CROSSED),
    "diagonal fit": lambda: g.fit(LANGUAGE, CROSSED, diagonal=True),
    "diagonal posterior": lambda: DiagonalPosterior(LANGUAGE, CROSSED, 1.0),
    "prior": lambda: g.fit(LANGUAGE, TASKS, prior=g.Prior(OTHER_ORDER[0], 1)),
    "priors": lambda: g.fit(LANGUAGE, TASKS, prior=g.Prior(OTHER_ORDER, 1)),
    "operators": lambda: g.component_log_densities(OTHER_ORDER, TASKS, 1.0),
    "distance": lambda: g.quotient_distance(NAMED, g.Grammar(LANGUAGE, TRUTH.weights, OTHER_ORDER)),
    "grams": lambda: g.mean_hellinger2(NAMED, TRUTH, swapped(XS[0]).cov(), 1.0),
    "direction": lambda: g.local_exponent(NAMED, OTHER_ORDER),
    "rate": lambda: g.contraction_rate(1, 1, 1, ONE_TWO, ONE_TWO[::-1]),
    "design event": lambda: g.design_event_probability(ONE_TWO, ONE_TWO[::-1], 0.5),
    "chi-squared": lambda: g.duplicated_chi2(ONE_TWO, ONE_TWO[::-1]),
    "statistics": lambda: g.Tasks(TASKS.estimates[:2], TASKS.grams[:2], ONE_TWO, ONE_TWO[::-1]),
    "grid": lambda: GridPosterior([[0, 1], [2, 3]], GRID[::-1]),
    "grid, transposed": lambda: GridPosterior([[0, 1], [2, 3]], GRID).quantile(GRID.T),
}


@pytest.mark.parametrize("name", DISAGREEING)
def test_other_labels_that_disagree_are_refused(name):
    with pytest.raises(ValueError, match=r"do not match those of .*: .* stands at position 0"):
        DISAGREEING[name]()


@pytest.mark.parametrize("index", [[0, 1], [1, 2], [(1,), (1, 2)], pd.MultiIndex.from_tuples([(1,), (1, 2)])])
def test_weights_must_be_in_the_order_of_the_language(index):
    weights = pd.Series([0.4, 0.6], index)
    assert g.Grammar([(1,), (1, 2)], weights, TRUTH.modules).weights.tolist() == [0.4, 0.6]
    with pytest.raises(ValueError, match="not in the order of the language"):
        g.Grammar([(1,), (1, 2)], weights[::-1], TRUTH.modules)


def test_the_models_do_not_need_pandas():
    script = "import sys; sys.modules['pandas'] = None; from proofbook import facts, grammars; "
    script += "print(grammars.reduce_tasks([[[1], [2]]], [[2, 4]]).estimates.round(9).item())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "2.0"
