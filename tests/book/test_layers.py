"""Each part of the library loads only what it may."""

import subprocess
import sys

import pytest

HEAVY = {"matplotlib", "sphinx", "nbformat"}


@pytest.mark.parametrize(
    ("module", "banned"),
    [
        ("grammars.benchmark", {"proofbook.facts", "proofbook.checks", *HEAVY}),
        ("facts", {"proofbook.grammars", "proofbook.checks", *HEAVY}),
        ("checks", {"proofbook.grammars", "proofbook.facts", *HEAVY}),
        ("cli", {"numpy", "sympy", *HEAVY}),
    ],
)
def test_imports(module, banned):
    script = f"import sys, proofbook.{module}; print(*sys.modules)"
    assert not banned & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
