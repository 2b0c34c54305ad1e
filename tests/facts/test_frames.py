"""DataFrames whose labels disagree are refused by name, and never read by position."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from proofbook import facts

TABLE = pd.DataFrame([[2.0, 1, 0], [1, 3, 1], [0, 1, 4]], list("abc"), list("abc"))
SERIES = pd.Series([1.0, 2, 3], list("abc"))
TEACHER = facts.random_teacher(40, 2, 1, rng=0)
TOKENS = [pd.DataFrame(x) for x in np.random.default_rng(1).standard_normal((2, 2, 40))]


def decoder(**changes):
    weights = {"q": TABLE, "k": TABLE, "v": TABLE, "w": SERIES, "alpha": SERIES, "b": TABLE, "tau": SERIES}
    return facts.Decoder(**weights | changes).parameters()


#: A function of one labelled argument, that argument, and the axis on which its order matters.
CASES = {
    "keys' columns": (lambda k: decoder(k=k), TABLE, 1),
    "values' rows": (lambda v: decoder(v=v), TABLE, 0),
    "readout": (lambda w: decoder(w=w), SERIES, 0),
    "units' heads": (lambda b: decoder(b=b), TABLE, 1),
    "thresholds": (lambda tau: decoder(tau=tau), SERIES, 0),
    "inputs": (lambda x: TEACHER([TOKENS[0], x]), TOKENS[1], 1),
    "locations": (lambda x: facts.implant(TEACHER, [TOKENS[0], x], [1, 2]).codes, TOKENS[1], 1),
    "tent": (lambda centre: facts.tent(SERIES, centre, 1), SERIES, 0),
    "tent, rows": (lambda centre: facts.tent(TABLE, centre, 1), TABLE, 0),
    "points": (lambda points: facts.localisers(TABLE, points), TABLE, 1),
    "risk": (lambda residuals: facts.log_excess_risk(TABLE, residuals), SERIES, 0),
    "risk bounds": (lambda residuals: facts.log_excess_risk_bounds(TABLE, residuals), SERIES, 0),
    "moment": (lambda width: facts.log_tent_moment(SERIES, width, 1), SERIES, 0),
    "overlap": (lambda centre: facts.log_tent_overlap(SERIES, centre, 1, 0), SERIES, 0),
    "risk bound": (lambda size: facts.log_risk_bound(SERIES, 5, size), SERIES, 0),
    "separation bound": (lambda dim: facts.separation_probability_bound(SERIES, dim), SERIES, 0),
    "collision bound": (lambda dim: facts.log_collision_bound(SERIES, dim), SERIES, 0),
    "covariance": (lambda covariance: facts.LazyClass(covariance).eigenvalues, TABLE, 0),
    "features": (lambda features: facts.lazy_gap(TABLE, features, SERIES), TABLE, 1),
    "residuals": (lambda residuals: facts.lazy_gap(TABLE, TABLE, residuals), SERIES, 0),
}


@pytest.mark.parametrize("name", CASES)
def test_labels_that_agree_are_read_and_others_are_refused(name):
    function, argument, axis = CASES[name]
    assert_array_equal(function(argument), function(argument.to_numpy()))
    with pytest.raises(ValueError, match=r"do not match those of .*: .* stands at position 0"):
        function(argument.sort_index(axis=axis, ascending=False))
