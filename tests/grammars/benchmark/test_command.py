import csv
import sys

import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose

from proofbook.cli import main
from proofbook.figures import benchmark as figures
from proofbook.grammars import reduce_tasks
from proofbook.grammars.benchmark import Cell, Settings, grids, runner

SMALL = ["--replications", "2", "--m", "16", "--n", "8"]


def benchmark(folder, *arguments):
    return main(["benchmark", *arguments[:1], *SMALL, *arguments[1:], "--out", str(folder)])


def table(folder):
    with (folder / "cells.csv").open() as file:
        return {row["cell"]: row for row in csv.DictReader(file)}


def contents(folder, pattern="**/*.*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob(pattern)}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    assert benchmark(folder, "all", "--save-tasks") == 0
    return folder


@pytest.fixture(autouse=True)
def _skip_figures(monkeypatch, whole):
    """Only the first run draws its figures, which takes longer than all the rest."""
    monkeypatch.setattr(figures, "FIGURES", {})


def test_a_run_writes_the_table_and_five_figures(whole):
    rows = table(whole)
    assert len(rows) == 15
    row = rows["observability-rho0.2-m16-n8"]
    assert_allclose([float(row[name]) for name in ("delta_ctx", "gamma_comp", "k_eff")], [0.02, 0.2, 1])
    assert rows["observability-rho0-m16-n8"]["kappa"] == "non-identifiable"
    assert rows["singular-t0-m16-n8"]["kappa"] == "2"
    assert rows["anchored-s4-m16-n8"]["s_anc"] == "4"
    assert [(whole / f"figure-{k}.png").read_bytes()[1:4] for k in range(1, 6)] == [b"PNG"] * 5


def test_a_new_folder_has_centred_starts_beside_the_others(whole):
    row = table(whole)["anchored-s1-m16-n8"]
    assert all(float(row[f"r_anc_{kind}_median"]) > 0 for kind in ("truth", "clustered", "centred"))


def test_a_folder_goes_on_with_its_own_starts(whole, tmp_path, capsys):
    assert benchmark(tmp_path, "singular", "--starts", "uniform", "centred") == 0
    assert benchmark(tmp_path, "anchors") == 0
    row = table(tmp_path)["anchored-s2-m16-n8"]
    assert [name for name in row if name.startswith("indefinite")] == [
        "indefinite_centred",
        "indefinite_uniform",
    ]
    assert row["r_anc_centred_median"] == table(whole)["anchored-s2-m16-n8"]["r_anc_centred_median"]
    assert benchmark(tmp_path, "anchors", "--starts", "centred", "uniform") == 0
    assert "Ran 0 cells and kept 5" in capsys.readouterr().out


def test_the_singular_suite_takes_two_examples(tmp_path):
    assert benchmark(tmp_path, "singular", "--n", "2") == 0
    assert list(table(tmp_path)) == ["singular-t0-m16-n2"]
    assert benchmark(tmp_path / "other", "all", "--n", "2") != 0


def test_saved_tasks_are_those_behind_the_table(whole):
    cell = Cell("observability", 0.2, 16, 8)
    with np.load(whole / "tasks" / f"{cell.name}.npz") as file:
        saved = dict(file)
    assert saved["language"].tolist() == [[1, 3], [2, 3]]
    errors = []
    for k in range(2):
        tasks = reduce_tasks(saved["inputs"][k], saved["outputs"][k])
        assert_allclose(tasks.estimates, saved["estimates"][k], atol=1e-12)
        assert_allclose(tasks.residuals, cell.tasks(replication=k)[0].residuals)
        errors.append(
            grids.observability_metrics(tasks, saved["programs"][k], 0.2, Settings())["latent_error"]
        )
    assert float(table(whole)[cell.name]["latent_error_median"]) == pytest.approx(np.median(errors))


def test_two_workers_give_the_same_bytes(whole, tmp_path):
    try:
        assert benchmark(tmp_path, "anchors", "--jobs", "2") == 0
    finally:
        get_reusable_executor().shutdown()
    assert contents(tmp_path, "cells/*") == contents(whole, "cells/*anchor*")


def test_a_dask_cluster_gives_the_same_bytes(whole, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": 0, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **local) as cluster:
        assert benchmark(tmp_path, "observability", "--scheduler", cluster.scheduler_address) == 0
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 6
    assert contents(tmp_path, "cells/*") == contents(whole, "cells/observability*")
    assert list(table(tmp_path)) == list(table(whole))[:6]


def test_a_scheduler_needs_the_dask_extra(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert benchmark(tmp_path / "out", "all", "--scheduler", "never used") != 0
    assert "proofbook[dask]" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_an_interrupted_run_goes_on(whole, tmp_path, monkeypatch):
    real, begun = runner._replicate, []

    def interrupted(cell, *rest):
        begun.append(cell.level)
        if len(begun) == 3:
            raise KeyboardInterrupt
        return real(cell, *rest)

    monkeypatch.setattr(runner, "_replicate", interrupted)
    assert benchmark(tmp_path, "observability") != 0
    assert benchmark(tmp_path, "observability") == 0
    assert begun == [0, 0.05, 0.1, 0.1, 0.2, 0.4, 0.8]
    assert contents(tmp_path, "cells/*") == contents(whole, "cells/observability*")

    assert benchmark(tmp_path, "singular") == 0
    assert len(table(tmp_path)) == 7  # the first suite stays in the table


@pytest.mark.parametrize(
    "change", [["--sigma", "0.3"], ["--replications", "3"], ["--m", "32"], ["--starts", "truth"], []]
)
def test_other_settings_are_refused(whole, change, monkeypatch, capsys):
    if not change:
        monkeypatch.setenv("PROOFBOOK_SEED", "987654321")
    before = contents(whole)
    assert benchmark(whole, "singular", *change) != 0
    assert "holds a run with other settings" in capsys.readouterr().err
    assert contents(whole) == before


@pytest.mark.parametrize("name", ["cells.csv", "settings.json"])
def test_a_strangers_files_are_left_alone(tmp_path, name, capsys):
    (tmp_path / name).write_text("[1]")
    assert benchmark(tmp_path, "singular") != 0
    assert "not from a benchmark run" in capsys.readouterr().err
    assert list(contents(tmp_path).values()) == [b"[1]"]


@pytest.mark.parametrize("text", ['{"r_str": [0.1', '{"r_str": [0.1]}', "[]"])
def test_a_damaged_cell_is_named(tmp_path, text, capsys):
    assert benchmark(tmp_path, "singular") == 0
    (tmp_path / "cells" / "singular-t0-m16-n8.json").write_text(text)
    assert benchmark(tmp_path, "singular") != 0
    assert "singular-t0-m16-n8.json is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(("flag", "value"), [("--jobs", "0"), ("--sigma", "-1"), ("--replications", "0")])
def test_bad_arguments_write_nothing(tmp_path, flag, value, capsys):
    assert benchmark(tmp_path / "out", "singular", flag, value) != 0
    assert f"{flag[2:]} must" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
