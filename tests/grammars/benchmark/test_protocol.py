from collections import Counter
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from grammars.benchmark import plain
from proofbook.figures.benchmark import anchor_figure, observability_figure
from proofbook.grammars import duplicated_hellinger2, mean_hellinger2, quotient_distance, sample_tasks
from proofbook.grammars.benchmark import (
    Cell,
    Settings,
    cells,
    fits,
    grids,
    quartic_law,
    run_suite,
    starts,
    warnings,
)
from proofbook.seeding import stream


def test_the_protocol_has_the_papers_cells_and_budgets():
    families = Counter(cell.family for cell in cells())
    assert families == {"observability": 30, "singular": 20, "anchored": 16, "no-anchor": 4, "regular": 15}
    assert [cell.budget() for cell in cells("regular", m=[64])] == [(8, 192), (8, 192), (12, 320)]
    budgets = [(14, 384), (6, 160), (6, 160), (10, 240), (6, 160)]
    assert [cell.budget() for cell in cells("anchors", m=[64])] == budgets
    assert len({cell.seed() for cell in cells()}) == 85
    assert_allclose(quartic_law(4)[0], 2e-3 * np.array([3, 4.5, 6, 8, 11, 15, 21, 30, 42, 60]))


@pytest.mark.parametrize(("rho", "n"), [(0, 4), (0.05, 64), (0.2, 8), (0.8, 64)])
def test_skipping_rows_changes_nothing(rho, n):
    tasks, programs = Cell("observability", rho, 100, n).tasks()
    fast = grids.observability_metrics(tasks, programs, rho, Settings())
    for name, value in plain.observability(tasks, programs, rho, 0.15).items():
        assert_allclose(fast[name], value, rtol=1e-7)


@pytest.mark.parametrize(("m", "n"), [(2, 2), (64, 4), (512, 32)])
def test_skipping_nodes_changes_nothing(m, n):
    tasks, _ = Cell("singular", 0, m, n).tasks()
    fast = grids.singular_metrics(tasks, Settings())
    for name, value in plain.singular(tasks, 0.15).items():
        assert_allclose(fast[name], value, rtol=1e-9)


def test_the_singular_grid_scales_with_the_noise():
    low, high = (run_suite("singular", sigma=s, replications=3, m=[64], n=[4])[0] for s in (0.02, 2))
    assert_allclose(high["r_str"], 100 * low["r_str"])
    assert_allclose(high["r_pred"], low["r_pred"])


@pytest.mark.parametrize("sigma", [0.02, 1.5])
def test_the_observability_grid_scales_with_the_noise(sigma):
    (result,) = run_suite("observability", sigma=sigma, replications=3, levels=[0.8], n=[4])
    assert warnings([result]) == []


def test_a_poor_grid_says_so():
    options = {"replications": 3, "levels": [0.6], "m": [128], "n": [2048]}
    assert warnings(run_suite("observability", **options)) == ["mass on a single node: 3 of 3 posteriors"]
    assert warnings(run_suite("observability", refinement=20, **options)) == []
    far, _ = sample_tasks(Cell("singular", 0, 2, 2).grammar(), 64, 4, 1.5, stream("edge"))
    assert grids.singular_metrics(far, Settings())["grid_edge"]


@pytest.mark.parametrize("cell", [Cell("regular", 2, 8, 32), Cell("no-anchor", 4, 8, 16)], ids=str)
def test_metrics_of_draws_match_their_definitions(cell):
    rng, (tasks, _) = stream("draws"), cell.tasks()
    posterior, reference = fits.posterior_of(cell, tasks, 0.15), plain.Posterior(cell, tasks, 0.15)
    truth = reference.truth
    points = reference.objective.pack(truth.weights, truth.modules) + rng.normal(0, 0.01, (9, posterior.size))
    points[0, :4] = points[0, [2, 3, 0, 1]]  # two modules change places
    errors = fits.distances(cell, posterior, points)
    assert_allclose(errors, [reference.error(x) for x in points])
    if cell.family == "regular":
        assert_allclose(errors, [quotient_distance(reference.grammar(x), truth) for x in points])

    bank, _ = sample_tasks(truth, 20_000, cell.n, 0.15, rng)
    weights, diagonals = posterior.unpack(points[1:3])
    found = fits.bank_hellinger2(truth, weights, posterior.operators(diagonals), bank, 0.15)
    assert_allclose(found, reference.hellinger2(points[1:3], bank))
    other = [mean_hellinger2(truth, reference.grammar(x), bank.grams, 0.15) for x in points[1:3]]
    assert_allclose(found, other, rtol=0.15)


@pytest.mark.parametrize("n", [2, 32])
def test_the_quartic_law_averages_over_designs(n):
    distance, hellinger2 = quartic_law(n, t=[0.06])
    wanted = stats.chi(n).expect(lambda norm: duplicated_hellinger2(0.06 * norm / 0.15))
    assert_allclose([distance[0], hellinger2[0]], [0.12, wanted], rtol=1e-6)


@pytest.mark.parametrize(("noise", "nodes"), [(1, 241), (1 / 2, 481), (1 / 100, 4801)])
def test_less_noise_refines_the_observability_grid_up_to_its_limit(noise, nodes):
    rhos, _ = grids.observability_axes(0.5, Settings(sigma=noise * Settings().sigma))
    assert len(rhos) == nodes


def test_starts_from_the_data_find_the_mode_near_the_truth():
    (result, _) = run_suite("anchors", replications=4, levels=[1], m=[256])
    assert_allclose(result["log_posterior_clustered"], result["log_posterior_truth"], rtol=0, atol=1e-5)


def test_centred_starts_scatter_about_the_mean_estimate():
    cell = Cell("anchored", 4, 256, 16)
    tasks, _ = cell.tasks()
    posterior = fits.posterior_of(cell, tasks, 0.15)
    _, diagonals = posterior.unpack(starts.centred(posterior, 4000, stream("centred")))
    mean = np.diagonal(tasks.estimates.mean(axis=0))
    assert_allclose(diagonals.mean(axis=0), np.tile(mean, (6, 1)), atol=0.01)
    assert_allclose(np.cov(diagonals.reshape(4000, -1).T), 0.05**2 * np.eye(12), atol=4e-4)


def test_a_grid_taken_in_pieces_gives_the_same_metrics(monkeypatch):
    tasks, programs = Cell("observability", 0.2, 100, 8).tasks()
    at_once = grids.observability_metrics(tasks, programs, 0.2, Settings())
    monkeypatch.setattr("proofbook._inputs.BLOCK", 700)
    assert grids.observability_metrics(tasks, programs, 0.2, Settings()) == at_once


@pytest.mark.parametrize(
    ("n", "t", "cause"), [(10**30, None, "n must be"), (4, np.zeros(10**6), "at most 100,000")]
)
def test_the_quartic_law_has_size_limits(n, t, cause):
    with pytest.raises(ValueError, match=cause):
        quartic_law(n, t=t)


def test_a_cell_depends_on_nothing_else_in_the_run():
    alone = run_suite("regular", replications=2, levels=[1], m=[32])[0]
    among = run_suite("regular", replications=3, levels=[2, 1], m=[16, 32])[-1]
    assert_array_equal(alone["r_pred"], among["r_pred"][:2])
    assert len(set(among["r_pred"])) == 3


def test_indefinite_hessians_are_left_out_counted_and_shown(monkeypatch):
    verdicts, real = iter([True, False, True, False, False, False]), fits.laplace
    monkeypatch.setattr(fits, "laplace", lambda *a: replace(real(*a), positive_definite=next(verdicts)))
    some, none = results = run_suite("anchors", replications=3, levels=[1], m=[64], starts=["truth"])
    assert some.median("r_anc_truth") == pytest.approx(some["r_anc_truth"][[0, 2]].mean())
    assert (some.row()["indefinite_truth"], none.row()["r_anc_truth_median"]) == (1, None)
    figure = anchor_figure(results)
    assert "not positive definite (left out), truth starts: 4 of 6" in figure.get_supxlabel()
    plt.close(figure)


def test_a_figure_draws_the_medians_of_its_own_suite():
    results = run_suite("observability", replications=3, levels=[0.1, 0.2], n=[4])
    figure = observability_figure(results)
    wanted = [[2 * result.cell.level**2, np.median(result["latent_error"])] for result in results]
    assert_allclose(figure.axes[0].lines[0].get_xydata(), wanted)
    plt.close(figure)
    with pytest.raises(ValueError, match="needs results of the anchors suite"):
        anchor_figure(results)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"suite": "all", "levels": [1]}, "name one suite"),
        ({"suite": "other"}, "unknown suite"),
        ({"sigma": float("nan")}, "sigma must lie"),
        ({"replications": 0}, "replications must be"),
        ({"starts": ["best"]}, "starts must be"),
        ({"m": []}, "at least one value"),
        ({"m": 64}, r"m must be a list, such as \[64\]"),
        ({"m": range(2, 10**12)}, "at most 100,000"),
        ({"m": range(2, 16_000), "n": range(3, 4000)}, "at most 100,000 cells"),
        ({"n": [1]}, "n must be"),
        ({"suite": "regular", "levels": [1.5]}, "q must be"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        run_suite(**options)
