"""Speed and memory of ``proofbook.facts``. Run it as a plain script; it exits with 1 if a target is missed.

It implants 10,000 facts at residual dimension 512, separation check included, and recalls them all through
the decoder's forward pass. The target is twice the time of the bare matrix products, within 1 GB.

The bare matrix products are three calls of ``@`` on ready arrays, in doubles, into ready outputs:

1. the codes: first tokens times the residual basis, ``(m, d) @ (d, 512)``;
2. the separation check: every code against every tent's direction, ``(m, 512) @ (512, m)``;
3. recall: the same product again.

This is a strict baseline. It counts one product for each tent, where a plain forward pass makes one for each
of its three units, and it leaves out the attention heads. The library's check uses symmetry to halve product
2, so the ratio to product 3 alone is shown as well. Times are CPU seconds on one thread, the best of three.
Memory is the peak of the whole process, read before the baseline's arrays exist.
"""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from proofbook.facts import implant, random_teacher, residual_basis
from proofbook.seeding import stream

FACTS, RESIDUAL_DIM, LENGTH, RANK = 10_000, 512, 2, 2


def timed(task, repeats=3):
    """Return the best CPU time, and the last result."""
    best = np.inf
    for _ in range(repeats):
        result = None  # Free the previous result, which would count towards the peak.
        start = time.process_time()
        result = task()
        best = min(best, time.process_time() - start)
    return best, result


def peak_gigabytes():
    try:
        import resource
    except ImportError:  # Windows
        return None
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def main():
    rng, d = stream("facts benchmark"), RESIDUAL_DIM + 3 * RANK
    teacher = random_teacher(d, LENGTH, RANK, rng)
    locations, values = rng.standard_normal((FACTS, LENGTH, d)), rng.standard_normal(FACTS)

    def implant_and_recall():
        memory = implant(teacher, locations, values, RESIDUAL_DIM)
        return memory, memory.recall(locations)

    library, (memory, recalled) = timed(implant_and_recall)
    peak, error = peak_gigabytes(), np.abs(recalled - values).max()

    tokens, basis = locations[:, 0].copy(), residual_basis(teacher, RESIDUAL_DIM)
    directions = memory.codes / np.linalg.norm(memory.codes, axis=1, keepdims=True)
    codes, projections = np.ones((FACTS, RESIDUAL_DIM)), np.ones((FACTS, FACTS))
    small, _ = timed(lambda: np.matmul(tokens, basis.T, out=codes))
    large, _ = timed(lambda: np.matmul(codes, directions.T, out=projections))
    bare = small + 2 * large

    few = implant(teacher, locations[:200], values[:200], RESIDUAL_DIM)
    exact, log_risk = timed(few.log_excess_risk)
    bounding, (lower, upper) = timed(memory.log_excess_risk_bounds, repeats=1)

    print(f"{FACTS:,} facts at residual dimension {RESIDUAL_DIM}")
    print(f"  implant and recall      {library:6.2f} s   (largest recall error {error:.0e})")
    print(f"  bare matrix products    {bare:6.2f} s")
    print(f"  ratio                   {library / bare:6.2f}     (target 2)")
    print(f"  ratio to product 3 only {library / large:6.2f}")
    print(
        f"  peak memory             {peak:6.2f} GB  (target 1)"
        if peak
        else "  peak memory is not measured here"
    )
    print(f"  bounds on the risk      {bounding:6.2f} s   (logarithm between {lower:.6f} and {upper:.6f})")
    print("200 facts")
    print(f"  exact excess risk       {exact:6.2f} s   (logarithm {log_risk:.6f}; target 5 s)")
    return int(library > 2 * bare or (peak or 0) > 1 or exact > 5 or not error < 1e-9)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
