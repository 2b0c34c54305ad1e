"""How many standard lemmas pass as written, and the seconds that each takes with its near miss."""

import io
import runpy
import statistics
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter

from proofbook.checks import CheckFailed

LEMMAS = runpy.run_path(str(Path(__file__).parents[1] / "checks" / "lemmas.py"))


def attempt(lemma):
    """Return the method that shows a lemma, or the name of its failure, and the seconds taken."""
    start = perf_counter()
    try:
        with redirect_stdout(io.StringIO()):
            outcome = lemma().method
    except CheckFailed as failure:
        outcome = type(failure).__name__
    return outcome, perf_counter() - start


def main():
    attempt(LEMMAS["STANDARD"]["tao_simplify"])  # starts the worker
    for group in ("STANDARD", "FURTHER"):
        times = []
        passed = 0
        for name, lemma in LEMMAS[group].items():
            outcome, seconds = attempt(lemma)
            print(f"{name:26} {outcome:10} {seconds:6.2f} s", flush=True)
            times.append(seconds)
            passed += outcome in ("symbolic", "certified")
        print(
            f"{group.lower()} lemmas: {passed} of {len(times)} pass; "
            f"median {statistics.median(times):.2f} s, longest {max(times):.1f} s, total {sum(times):.0f} s"
        )


if __name__ == "__main__":
    main()
