"""The running of notebooks, which the site and ``proofbook refresh`` share.

kernel.py    ``Run``, and the running of one notebook in a fresh kernel
runner.py    many runs side by side, their failures, and Ctrl-C
cache.py     outputs kept from an earlier run, and the key that says when they still hold
settings.py  Jupyter Book's execution settings: which make a ``Run``, and which are refused
"""
