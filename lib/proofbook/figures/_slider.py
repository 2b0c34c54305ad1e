"""A figure with a slider: one still picture in a notebook, and a picture for each value on the site."""

import io
import os
from base64 import b64encode
from collections.abc import Callable, Iterable
from typing import TypeVar

#: The site's build sets this variable for its notebooks, so stored notebooks never hold the frames.
FRAMES = "PROOFBOOK_FRAMES"
MOST_FRAMES = 40

Value = TypeVar("Value")


def slider(draw: Callable[[Value], object], values: Iterable[Value], label: str, start: Value) -> None:
    """Show the figure that ``draw(start)`` makes with pyplot. On the site, a slider runs through ``values``.

    ``label`` is plain text that names a value, such as ``"split r = {:.2f}"``. There are 2 to 40 values.
    Fix the axes' limits in ``draw``, so that only the curves move, and do not call ``plt.show()``.
    """
    from IPython.display import Image, display

    values = list(values)
    if not 2 <= len(values) <= MOST_FRAMES:
        raise ValueError(f"a slider takes 2 to {MOST_FRAMES} values, not {len(values)}")
    if start not in values:
        raise ValueError(f"the slider starts at {start!r}, which is not one of its values")
    labels = [label.format(value) for value in values]
    metadata = {}
    if os.environ.get(FRAMES):
        frames = [b64encode(_picture(draw, value)).decode() for value in values]
        metadata["proofbook"] = {"frames": frames, "labels": labels, "start": values.index(start)}
    display(Image(_picture(draw, start)), metadata=metadata)


def _picture(draw: Callable[[Value], object], value: Value) -> bytes:
    import matplotlib.pyplot as plt

    earlier = set(plt.get_fignums())
    draw(value)
    opened = set(plt.get_fignums()) - earlier
    if len(opened) != 1:
        raise ValueError(f"draw must leave one new figure open, not {len(opened)}; do not call plt.show()")
    figure = plt.figure(opened.pop())
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    plt.close(figure)
    return file.getvalue()
