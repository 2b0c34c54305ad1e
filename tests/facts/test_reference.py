"""Every high-precision reference value, to 1e-9 relative."""

import json
from pathlib import Path

import numpy as np
import pytest

from proofbook.facts import LazyClass, lazy_gap, log_tent_moment, log_tent_overlap

ENTRIES = json.loads((Path(__file__).parents[1] / "reference" / "facts.json").read_text())["entries"]


def of_kind(kind):
    return [entry for entry in ENTRIES if entry["kind"] == kind]


def assert_logs_agree(found, text):
    """Both the logarithm and the value itself must be right to 1e-9."""
    assert abs(found - float(text)) <= 1e-9 * min(1, abs(float(text)))


def test_every_kind_of_entry_is_covered():
    assert {entry["kind"] for entry in ENTRIES} == {"tent_moments", "pair_overlap", "qcqp"}


@pytest.mark.parametrize("entry", of_kind("tent_moments"))
def test_tent_moments(entry):
    for power, key in ((1, "log_E_b"), (2, "log_E_b2")):
        assert_logs_agree(log_tent_moment(float(entry["s"]), float(entry["w"]), power), entry[key])


@pytest.mark.parametrize("entry", of_kind("pair_overlap"))
def test_overlaps(entry):
    s1, s2, width, correlation = (float(entry[key]) for key in ("s1", "s2", "w", "correlation"))
    assert_logs_agree(log_tent_overlap(s1, s2, width, correlation), entry["log_overlap"])
    assert_logs_agree(log_tent_overlap(s2, s1, width, correlation), entry["log_overlap"])


@pytest.mark.parametrize("entry", of_kind("qcqp"))
def test_lazy_gaps(entry):
    lazy, facts, radius = LazyClass(entry["Sigma"]), (entry["Phi"], entry["delta"]), float(entry["R"])
    assert lazy_gap(entry["Sigma"], *facts, radius) == pytest.approx(float(entry["value"]), rel=1e-9)
    assert lazy.minimiser(*facts, radius) == pytest.approx([float(u) for u in entry["u"]], rel=1e-9)
    assert lazy.least_radius(*facts) == pytest.approx(float(entry["R_min_feasible"]), rel=1e-9)
    assert np.linalg.norm(lazy.minimiser(*facts)) == pytest.approx(float(entry["R_inactive_from"]), rel=1e-9)
