import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

from proofbook.grammars import contraction_rate, design_event_probability


def test_the_rate_at_sizes_worked_by_hand():
    squares = [(3 * 2 + 5 * 4 * 3) / math.e**2, (3 * 4 + 5 * 4 * 5) / math.e**4]
    assert_allclose(contraction_rate(k_eff=3, r=5, d=2, m=np.exp([2, 4]), n=math.e) ** 2, squares)


def test_the_design_event_against_simulated_designs():
    grams = (np.random.default_rng(0).standard_normal((20_000, 3, 16)) ** 2).mean(axis=2)
    hits = int((abs(grams - 1) <= 0.5).all(axis=1).sum())
    assert binomtest(hits, 20_000, design_event_probability(16, 3, 0.5)).pvalue > 1e-6
    assert binomtest(hits, 20_000, design_event_probability(14, 3, 0.5)).pvalue < 1e-6


def test_bad_input_is_named():
    with pytest.raises(ValueError, match=r"m must be 1 or more, but m\[1\] is 0"):
        contraction_rate(1, 2, 2, [10, 0], 8)
    with pytest.raises(ValueError, match=r"strictly between 0 and 1, but delta\[1\] is 1"):
        design_event_probability(16, 3, [0.5, 1])
