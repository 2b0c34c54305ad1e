"""What the tests of huge sizes and extreme scales share."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

SCALES = [10.0**power for power in (-300, -200, -160, -99, -60, -28, -12, 12, 28, 60, 99, 160, 200, 300)]
#: At these scales an error will not do.
ORDINARY = (1e-12, 1e12)
CAPS = {"RLIMIT_AS": 2 * 2**30, "RLIMIT_CPU": 60}
CHILD = """
import resource, runpy, sys
for name, cap in {caps}.items():
    resource.setrlimit(getattr(resource, name), (cap, cap))
for name, call in runpy.run_path(sys.argv[1])["TOO_LARGE"].items():
    try:
        call()
    except Exception as error:
        print(name, type(error).__name__, error, sep="\\t", flush=True)
"""


def right_or_refused(call, expected, scale, rtol=1e-7):
    """Require the right answer without a warning, or else an error that says to change the units."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            value = call()
        except ValueError as error:
            if scale in ORDINARY or "units" not in str(error):
                raise
        else:
            assert_allclose(value, expected, rtol=rtol)


def refusals(test_file):
    """Make each call in a file's ``TOO_LARGE`` under caps on memory and time, and return the errors."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    command = [sys.executable, "-c", CHILD.format(caps=CAPS), test_file]
    # Each BLAS thread reserves address space, which the cap would count.
    threads = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    run = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | threads, cwd=Path(__file__).parent
    )
    lines = (line.split("\t") for line in run.stdout.splitlines())
    return {name: f"{kind}: {message}" for name, kind, message in lines}
