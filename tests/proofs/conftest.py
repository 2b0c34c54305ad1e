import pytest

from proofbook.proofs import Proof


@pytest.fixture
def logic_alone(monkeypatch):
    """Switch off the example, so that whatever is refused is refused by the logic."""
    for guard in ("_test", "_refute", "_meeting"):
        monkeypatch.setattr(Proof, guard, lambda *_: type("NoExample", (), {"given": {}}))
