"""Run notebooks side by side."""

import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from textwrap import shorten
from threading import Event

from joblib import cpu_count
from nbformat import NotebookNode

from proofbook.execution.cache import Entry
from proofbook.execution.kernel import POLL_SECONDS, Run, RunFailed, executed

_MOST_KERNELS = 8


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def execute_all(
    runs: Mapping[str, Run], report: Callable[[str], None], cached: Mapping[str, Entry] | None = None
) -> dict[str, NotebookNode]:
    """Execute the named notebooks, one to a core, bar those that ``cached`` holds.

    Every traceback goes to ``report``. The ``ValueError`` then raised gives the first cause, in one line.
    """
    stop = Event()
    failures: dict[str, RunFailed] = {}

    def result(name: str) -> NotebookNode | None:
        entry = cached.get(name) if cached else None
        if entry and (kept := entry.load()):
            report(f"Took {name} from the cache")
            return kept
        start = time.monotonic()
        try:
            notebook = executed(runs[name], stop)
        except RunFailed as failure:
            failures[name] = failure
            return None
        report(f"Executed {name} in {time.monotonic() - start:.0f} s")
        if entry:
            entry.save(notebook)
        return notebook

    # The largest tend to be the slowest.
    names = sorted(runs, key=lambda name: -len(str(runs[name].notebook)))
    pool = ThreadPoolExecutor(min(cpu_count(), _MOST_KERNELS))
    try:
        futures = {name: pool.submit(result, name) for name in names}
        while wait(futures.values(), POLL_SECONDS).not_done:
            pass  # Windows cannot interrupt a wait that has no timeout
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    if failures:
        for name, failure in sorted(failures.items()):
            report(without_colour(f"{name} failed {failure}\n{failure.details}"))
        first, *others = sorted(failures)
        cause = shorten(without_colour(f"{first} failed {failures[first]}"), 400)
        raise ValueError(f"{cause}\nThese failed too: {', '.join(others)}" if others else cause)
    return {name: future.result() for name, future in futures.items()}
