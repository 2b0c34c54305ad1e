"""A folder of results that an interrupted run can go on from."""

import csv
import io
import json
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..._files import writing
from .results import Result
from .suites import Cell, Settings, substream

# Raise this whenever the files' layout changes, or a change to the protocol moves the results.
# Folders of every earlier format must then still open: tests/compatibility holds one of each.
FORMAT = 1
_NAMES = ("cells", "tasks", "cells.csv", *(f"figure-{number}.png" for number in range(1, 6)))


class Folder:
    """``settings.json``, a file per finished cell in ``cells/``, ``cells.csv``, figures and ``tasks/``.

    ``record`` holds all that decides the results. A folder with another record, or with files of these names
    and no record, is refused and left as it is.
    """

    def __init__(self, path: str | Path, record: dict[str, Any]) -> None:
        self.path = Path(path)
        wanted = json.loads(json.dumps({"proofbook_benchmark_format": FORMAT, **record}))
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file, not a folder")
        if not os.path.lexists(self.path / "settings.json"):
            if taken := [name for name in _NAMES if os.path.lexists(self.path / name)]:
                raise ValueError(f"{self.path / taken[0]} is not from a benchmark run; choose another folder")
            with self.writing("settings.json") as file:
                file.write(json.dumps(wanted, indent=2).encode() + b"\n")
        found = _read_record(self.path)
        if changed := [key for key in wanted | found if found.get(key) != wanted.get(key)]:
            changes = "; ".join(f"{key} is {found.get(key)}, not {wanted.get(key)}" for key in changed)
            raise ValueError(
                f"{self.path} holds a run with other settings ({changes}); choose another folder"
            )

    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open a file that takes its name only once it is whole."""
        return writing(self.path / name)

    def save(self, result: Result) -> None:
        """Keep a finished cell: each metric's value in each replication, with ``null`` for NaN."""
        metrics = {
            name: [None if np.isnan(x) else x for x in v.tolist()] for name, v in result.metrics.items()
        }
        with self.writing(f"cells/{result.cell.name}.json") as file:
            file.write(json.dumps(metrics).encode() + b"\n")

    def load(self, cell: Cell, settings: Settings) -> Result | None:
        """Return a finished cell, or ``None`` if it is still to do."""
        path = self.path / "cells" / f"{cell.name}.json"
        if not path.exists():
            return None
        try:
            metrics = {name: np.array(v, dtype=float) for name, v in json.loads(path.read_bytes()).items()}
        except (ValueError, AttributeError, TypeError):
            metrics = {}
        if {values.shape for values in metrics.values()} != {(settings.replications,)}:
            raise ValueError(f"{path} is damaged; delete it, and that cell will be run again")
        return Result(cell, settings, metrics)

    def save_table(self, results: Iterable[Result]) -> None:
        """Write ``cells.csv``: a line per cell, left empty where a column does not apply."""
        rows = [result.row() for result in results]
        columns = list(dict.fromkeys(key for row in rows for key in row))
        text = io.StringIO()
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        with self.writing("cells.csv") as file:
            file.write(text.getvalue().encode())

    def save_tasks(self, cell: Cell, settings: Settings) -> None:
        """Write ``tasks/<cell>.npz`` with the arrays of :func:`task_arrays`, unless it is there already."""
        if not (self.path / "tasks" / f"{cell.name}.npz").exists():
            with self.writing(f"tasks/{cell.name}.npz") as file:
                np.savez(file, **task_arrays(cell, settings))


def stored_starts(path: str | Path) -> tuple[str, ...] | None:
    """Return the kinds of start of the run that a folder holds, or ``None`` if it holds none."""
    if not Path(path, "settings.json").exists():
        return None
    return tuple(_read_record(Path(path))["starts"])


def _read_record(folder: Path) -> dict[str, Any]:
    path = folder / "settings.json"
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    is_ours = isinstance(record, dict) and "proofbook_benchmark_format" in record
    if not is_ours or not isinstance(record.get("starts"), list):
        raise ValueError(f"{path} is not from a benchmark run; choose another folder")
    return dict(record)


def task_arrays(cell: Cell, settings: Settings) -> dict[str, Any]:
    """Return the very tasks that a cell's metrics come from, with their truth.

    ``inputs`` and ``outputs`` are ``(replications, m, n, d)``; ``estimates`` and ``grams`` are their
    reduction, and ``programs`` indexes the rows of ``language``, which is padded with zeros. The benchmark
    draws the reduction directly, so the examples are drawn given it.
    """
    truth = cell.grammar()
    seed = cell.seed()
    shape = (settings.replications, cell.m, cell.n, truth.modules.shape[1])
    inputs = np.empty(shape)
    outputs = np.empty(shape)
    reduced = []
    for replication in range(settings.replications):
        tasks, programs = cell.tasks(settings.sigma, replication, seed)
        frame, noise = substream(seed, replication, "examples").standard_normal((2, *shape[1:]))
        frame = np.linalg.solve(np.linalg.cholesky(frame.mT @ frame), frame.mT).mT  # uniform and orthonormal
        noise -= frame @ (frame.mT @ noise)
        noise *= np.sqrt(tasks.residuals / (noise**2).sum(axis=(1, 2)))[:, None, None]
        inputs[replication] = frame @ np.linalg.cholesky(tasks.grams).mT
        outputs[replication] = inputs[replication] @ tasks.estimates.mT + noise
        reduced.append((tasks.estimates, tasks.grams, programs))
    estimates, grams, programs = map(np.stack, zip(*reduced, strict=True))
    longest = max(map(len, truth.language))
    return {
        "inputs": inputs,
        "outputs": outputs,
        "estimates": estimates,
        "grams": grams,
        "programs": programs,
        "language": np.array([program + (0,) * (longest - len(program)) for program in truth.language]),
        "weights": truth.weights,
        "modules": truth.modules,
        "sigma": settings.sigma,
    }
