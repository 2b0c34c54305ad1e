"""Run the grammars paper's benchmark, and write a table of its cells and its figures."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from .._protocol import COMMAND_STARTS, PAPER_REPLICATIONS, PAPER_SIGMA, STARTS, SUITES

if TYPE_CHECKING:
    from ..grammars.benchmark import Result
    from ..grammars.benchmark.folder import Folder

MAX_EXAMPLES_PER_FILE = 2**24
FIGURE_DPI = 150
SCHEDULER_TIMEOUT = 5  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add(
        "suite",
        nargs="?",
        default="all",
        choices=("all", *SUITES),
        metavar="SUITE",
        help="%(choices)s (default: all)",
    )
    add(
        "--replications",
        type=int,
        default=PAPER_REPLICATIONS,
        metavar="N",
        help="data sets per cell (default: %(default)s)",
    )
    add(
        "--sigma",
        type=float,
        default=PAPER_SIGMA,
        metavar="S",
        help="deviation of the noise (default: %(default)s)",
    )
    add("--m", type=int, nargs="+", help="numbers of tasks, in place of the paper's")
    add("--n", type=int, nargs="+", help="numbers of examples per task, in place of the paper's")
    add(
        "--starts",
        nargs="+",
        choices=STARTS,
        metavar="KIND",
        help="where the anchor suite's search starts: any of %(choices)s "
        f"(default: those of the run in --out, or else {' '.join(COMMAND_STARTS)})",
    )
    add("--jobs", type=int, default=1, metavar="J", help="worker processes; -1 for every core (default: 1)")
    add(
        "--scheduler", metavar="ADDRESS", help="run on all workers of this Dask scheduler, whatever --jobs is"
    )
    add("--save-tasks", action="store_true", help="also write each cell's tasks as .npz (580 MB for all 85)")
    add(
        "--out",
        default="benchmark-results",
        metavar="DIR",
        help="folder for the results; a run goes on from the cells already there (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> None:
    """Run the cells that the folder lacks, then write its table and the suite's figures."""
    from tqdm import tqdm

    from ..grammars.benchmark import Settings, cells, run_cells, warnings
    from ..grammars.benchmark.folder import Folder, stored_starts
    from ..seeding import base_seed

    asked = tuple(kind for kind in STARTS if kind in (args.starts or ()))
    settings = Settings(args.sigma, args.replications, asked or stored_starts(args.out) or COMMAND_STARTS)
    sizes = {"m": args.m, "n": args.n}
    record = {**asdict(settings), **sizes, "PROOFBOOK_SEED": base_seed()}
    chosen = cells(args.suite, **sizes)
    # The singular suite alone allows n = 2, so sizes that suit the chosen suite may not suit the others.
    everything = []
    for suite in SUITES:
        with suppress(ValueError):
            everything += cells(suite, **sizes)
    if args.jobs < 1 and args.jobs != -1:
        raise ValueError(f"--jobs must be 1 or more, or -1 for every core, not {args.jobs}")
    largest = settings.replications * max(cell.m * cell.n for cell in chosen)
    if args.save_tasks and largest > MAX_EXAMPLES_PER_FILE:
        raise ValueError(
            f"--save-tasks writes at most {MAX_EXAMPLES_PER_FILE:,} examples a cell, not {largest:,}"
        )

    with _workers(args.scheduler, args.jobs) as jobs:
        folder = Folder(args.out, record)
        # Cells of other suites that the folder already holds stay in its table.
        done = {cell: result for cell in everything if (result := folder.load(cell, settings))}
        missing = [cell for cell in chosen if cell not in done]
        kept = len(chosen) - len(missing)
        with tqdm(total=len(chosen), initial=kept, desc="Cells", unit="cell") as bar:
            for result in run_cells(missing, settings, jobs=jobs):
                folder.save(result)
                done[result.cell] = result
                bar.update()
    folder.save_table(done[cell] for cell in everything if cell in done)
    if args.save_tasks:
        for cell in tqdm(chosen, desc="Tasks", unit="cell"):
            folder.save_tasks(cell, settings)
    results = [done[cell] for cell in chosen]
    _save_figures(folder, results)
    for line in warnings(results):
        print(f"Note: {line}", file=sys.stderr)
    print(f"Ran {len(missing)} cells and kept {kept}. The table and the figures are in {folder.path}.")


def _save_figures(folder: "Folder", results: list["Result"]) -> None:
    """Draw each figure whose suite is among the results."""
    import matplotlib.pyplot as plt

    from ..figures import use_style
    from ..figures.benchmark import FIGURES

    plt.switch_backend("agg")
    use_style()
    for number, (suite, draw) in FIGURES.items():
        if any(result.cell.suite == suite for result in results):
            figure = draw(results)
            with folder.writing(f"figure-{number}.png") as file:
                figure.savefig(file, format="png", dpi=FIGURE_DPI)
            plt.close(figure)


@contextmanager
def _workers(scheduler: str | None, jobs: int) -> Iterator[int]:
    """Point joblib at the Dask scheduler, if there is one, and yield the number of jobs to ask it for."""
    if scheduler is None:
        yield jobs
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'proofbook[dask]'") from None
    try:
        client = Client(scheduler, timeout=SCHEDULER_TIMEOUT)
    except (OSError, ValueError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
    with client, parallel_config(backend="dask"):
        yield -1
