"""Programs written against a release keep working, and the data that it stored still opens."""

import csv
import shutil
from pathlib import Path

import pytest

from compatibility.interface import breaks, interface, promised
from proofbook.cli import main
from proofbook.figures import benchmark as figures
from proofbook.grammars.benchmark.folder import FORMAT


def test_the_public_interface_is_kept():
    assert breaks(promised(), interface()) == []
    assert interface() == promised(), "the interface has grown; record that with `make accept`"


@pytest.mark.parametrize(
    ("now", "fault"),
    [
        ({}, "f is gone"),
        ({"f": ["0 x", "tol=2"]}, "f has lost or changed 'tol=1'"),
        ({"f": ["x", "tol=1"]}, "f has lost or changed '0 x'"),
        ({"f": ["0 x", "1 y", "tol=1"]}, "f now requires '1 y'"),
    ],
)
def test_a_break_is_named(now, fault):
    assert fault in breaks({"f": ["0 x", "tol=1"]}, now)


def test_additions_and_new_defaults_are_no_break():
    assert breaks({"f": ["0 x"]}, {"f": ["0 x=1", "1 y=2", "**options"], "g": ["0 z"]}) == []


def table(folder):
    def value(text):
        try:
            return float(text)
        except ValueError:
            return text

    with (folder / "cells.csv").open() as file:
        return [{name: value(text) for name, text in row.items()} for row in csv.DictReader(file)]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_benchmark_folder_opens_whole(version, tmp_path, monkeypatch, capsys):
    stored = Path(__file__).with_name(f"benchmark-format-{version}")
    folder = shutil.copytree(stored, tmp_path / "run", ignore=shutil.ignore_patterns("cells.csv"))
    monkeypatch.delenv("PROOFBOOK_SEED", raising=False)
    monkeypatch.setattr(figures, "FIGURES", {})
    assert main(["benchmark", "--replications", "2", "--m", "16", "--n", "8", "--out", str(folder)]) == 0
    assert "Ran 0 cells and kept 15" in capsys.readouterr().out
    for now, before in zip(table(folder), table(stored), strict=True):
        assert {name: now[name] for name in before} == pytest.approx(before)
