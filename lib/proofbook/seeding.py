"""Named random streams, all moved by the one setting ``PROOFBOOK_SEED``."""

import hashlib
import os

import numpy as np


def base_seed() -> int:
    """Return the value of the environment variable ``PROOFBOOK_SEED``, or 0 if it is unset."""
    text = os.environ.get("PROOFBOOK_SEED", "").strip() or "0"
    if not (text.isascii() and text.isdigit()):
        raise ValueError(f"PROOFBOOK_SEED must be a whole number, 0 or more, not {text!r}")
    return int(text)


def stream(name: str) -> np.random.Generator:
    """Return a fresh generator that depends only on ``name`` and ``PROOFBOOK_SEED``.

    Streams with different names are independent, so adding or rerunning a cell changes no other cell.
    """
    digest = hashlib.sha256(f"{base_seed()}:{name}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
