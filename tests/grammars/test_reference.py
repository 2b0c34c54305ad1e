"""Every entry of the high-precision reference file, to 1e-9 relative."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from proofbook import grammars

ENTRIES = json.loads((Path(__file__).parents[1] / "reference" / "grammars.json").read_text())["entries"]


def numbers(text):
    return [numbers(item) for item in text] if isinstance(text, list) else float(Fraction(text))


def agree(computed, text):
    assert_allclose(computed, numbers(text), rtol=1e-9, atol=0)


def grammar_of(given, suffix=""):
    weights, modules = numbers(given["weights" + suffix]), numbers(given["modules" + suffix])
    return grammars.Grammar(given["language"], weights, modules)


def hardness(given, value):
    grammar = grammar_of(given)
    labels = grammar.hardness()
    assert labels.k_eff == value["K_eff"]
    for name in ("delta_ctx", "lambda_lin", "gamma_comp"):
        agree(getattr(labels, name), value[name])
    for pair, exact in value["delta_ctx_pairs_exact"].items():
        agree(grammar.delta_ctx(*map(int, pair.split(","))), exact)
    agree(grammar.operators, value["operators_exact"])
    assert grammar.jacobian().shape[1] == value["jacobian_columns"]
    assert np.linalg.matrix_rank(grammar.jacobian()) == value["jacobian_rank"]
    assert len(set(grammars.automorphisms(grammar.language))) == value["aut_order"]
    regular = numbers(value["lambda_lin"]) > 0 and numbers(value["gamma_comp"]) > 0
    assert labels.kappa == (1 if regular else None)


def quotient_distance(given, value):
    grammar, other = grammar_of(given), grammar_of(given, "2")
    agree(grammars.quotient_distance(grammar, other), value["d_q"])
    assert grammars.best_relabelling(grammar, other) == tuple(value["argmin_sigma"])
    assert grammars.automorphisms(grammar.language) == [
        tuple(row["sigma"]) for row in value["d_par_by_sigma"]
    ]
    for row in value["d_par_by_sigma"]:
        moved = other.relabel(row["sigma"])
        modules = np.linalg.norm(grammar.modules - moved.modules, axis=(1, 2)).sum()
        agree(abs(grammar.weights - moved.weights).sum() + modules, row["d_par"])


def reduced_loglik(given, value):
    tasks = grammars.reduce_tasks(np.array(numbers(given["X"])).mT, np.array(numbers(given["Y"])).mT)
    model = grammar_of(given), tasks, numbers(given["sigma"])
    reduced, full = grammars.log_likelihood(*model), grammars.full_log_likelihood(*model)
    agree(tasks.estimates, value["W_hat_exact"])
    agree(reduced, value["log_q_per_task"])
    agree(reduced.sum(), value["log_q_total"])
    agree(full, value["log_p_full_per_task"])
    agree(full - reduced, value["log_g_per_task"])
    agree(grammars.responsibilities(*model), value["responsibilities"])


def hellinger(given, value):
    agree(grammars.duplicated_hellinger2(numbers(given["r"])), value)


def chi2(given, value):
    agree(grammars.duplicated_chi2(given["n"], numbers(given["a"])), value)


def design_event(given, value):
    agree(grammars.design_event_probability(given["n"], given["m"], numbers(given["delta"])), value)


COMPARISONS = {
    "hardness": hardness,
    "quotient_distance": quotient_distance,
    "reduced_loglik": reduced_loglik,
    "hellinger2_symmetric_mixture": hellinger,
    "chi2_G13": chi2,
    "design_event_probability": design_event,
}


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["id"])
def test_entry(entry):
    COMPARISONS[entry["kind"]](entry["inputs"], entry["value"])
