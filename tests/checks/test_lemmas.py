import pytest

from checks.lemmas import STANDARD


@pytest.mark.parametrize("name", STANDARD)
def test_a_standard_lemma_passes_as_written(name):
    assert STANDARD[name]().method in ("symbolic", "certified")
