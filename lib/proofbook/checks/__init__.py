"""Checks that could have failed.

Each check takes a claim's id, what it claims, and a wrong version that it must refute. It raises a
:class:`CheckFailed` unless it passes, and publishes an :class:`Evidence` record when it does.
"""

from proofbook.checks.certified import certify
from proofbook.checks.evidence import CheckFailed, Evidence, Refuted, Undecided, Vacuous, Wrong
from proofbook.checks.exact import exact
from proofbook.checks.numerical import bounded, close
from proofbook.checks.simulated import independent, law, mean, probability, rate
from proofbook.checks.symbolic import identity, inequality

__all__ = [
    "CheckFailed",
    "Evidence",
    "Refuted",
    "Undecided",
    "Vacuous",
    "Wrong",
    "bounded",
    "certify",
    "close",
    "exact",
    "identity",
    "independent",
    "inequality",
    "law",
    "mean",
    "probability",
    "rate",
]
