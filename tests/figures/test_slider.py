"""A slider stores one picture, and draws the rest only for the site."""

from base64 import b64decode

import matplotlib.pyplot as plt
import pytest

from proofbook.figures import slider


def line(slope):
    plt.figure(figsize=(1, 1)).add_subplot(ylim=(0, 3), xticks=[], yticks=[]).plot([0, slope])


@pytest.fixture
def shown(monkeypatch):
    calls = []
    monkeypatch.delenv("PROOFBOOK_FRAMES", raising=False)
    monkeypatch.setattr("IPython.display.display", lambda image, metadata: calls.append((image, metadata)))
    return calls


def test_only_the_site_gets_the_frames(shown, monkeypatch):
    slider(line, [1, 2, 3], "slope {}", start=2)
    monkeypatch.setenv("PROOFBOOK_FRAMES", "1")
    slider(line, [1, 2, 3], "slope {}", start=2)
    (still, stored), (_, built) = shown
    assert stored == {}
    frames = built["proofbook"].pop("frames")
    assert built["proofbook"] == {"labels": ["slope 1", "slope 2", "slope 3"], "start": 1}
    assert [b64decode(frame) == still.data for frame in frames] == [False, True, False]
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    ("draw", "values", "message"),
    [
        (line, [1], "2 to 40"),
        (line, range(41), "2 to 40"),
        (line, [2, 3], "starts at 1"),
        (abs, [1, 2], "open"),
    ],
)
def test_mistakes(draw, values, message, shown):
    with pytest.raises(ValueError, match=message):
        slider(draw, values, "{}", start=1)
