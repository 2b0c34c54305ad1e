"""Speed and memory of the grammars benchmark. Run it as a script; it exits with 1 if a target is missed.

It runs the whole protocol, 85 cells of 32 replications with no sampler, and then the plain version in
``tests/grammars/benchmark/plain.py``: raw examples, full grids, and L-BFGS from one start at a time. Both use
the same numbers of nodes, starts, draws and held-out tasks. The target is ten times faster, within 1 GB.

By default the plain version runs 4 replications of every cell, and its time is multiplied by 8. Pass 32 to
run them all. Times are CPU seconds on one thread. Memory is the peak of the process before the plain version
starts. The last column compares the two versions' radii, which come from different data sets.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from proofbook.grammars.benchmark import SUITES, run_suite
from proofbook.seeding import stream

sys.path.insert(0, str(Path(__file__).parents[1]))
from bench_facts import peak_gigabytes, timed

from grammars.benchmark import plain

REPLICATIONS = 32


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("plain", nargs="?", type=int, default=4, choices=range(1, 33), metavar="REPLICATIONS")
    subset = parser.parse_args().plain
    fast = {suite: timed(lambda suite=suite: run_suite(suite), repeats=1) for suite in SUITES}
    peak, slow = peak_gigabytes(), {}

    print(f"85 cells x {REPLICATIONS} replications; the plain time is scaled up from {subset} of them")
    print("  suite            library      plain   ratio   plain radius / library radius")
    for suite, (seconds, results) in fast.items():
        rng, start = stream(f"plain protocol/{suite}"), time.process_time()
        rows = [(result, plain.replicate(result.cell, rng)) for result in results for _ in range(subset)]
        slow[suite] = (time.process_time() - start) * REPLICATIONS / subset
        name = "r_anc_truth" if suite == "anchors" else "r_str"
        radii = np.median([row[name] / result.median(name) for result, row in rows if name in row])
        print(f"  {suite:14} {seconds:7.1f} s {slow[suite]:8.0f} s {slow[suite] / seconds:7.1f} {radii:6.2f}")
    library, total = sum(seconds for seconds, _ in fast.values()), sum(slow.values())
    print(f"  {'all':14} {library:7.1f} s {total:8.0f} s {total / library:7.1f}   (target 10)")
    print(f"  peak memory    {peak:7.2f} GB  (target 1)" if peak else "  peak memory is not measured here")
    return int(total < 10 * library or (peak or 0) > 1)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
