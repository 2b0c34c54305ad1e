"""Executable proofs: the checks, the two papers' models, and the tools that build the book."""

__version__ = "0.1.0"
