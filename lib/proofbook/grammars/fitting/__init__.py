"""``fit``: the grammar of greatest likelihood, found without a starting point. No chapter's proof needs it.

In reading order:

- ``estimate`` and ``result``: ``fit`` itself, and the ``Fit`` that it returns, which predicts;
- ``limits``: the models and data that ``fit`` refuses;
- ``search``: independent rounds of the stages below, until enough of them agree;
- ``mixtures``: EM for many candidates at once, which clusters the tasks;
- ``evolution``: disturb the best candidates, and climb again;
- ``matching``: from clusters to libraries of modules;
- ``objective``: the log-likelihood, with its exact gradient and Hessian;
- ``optimum``: Newton's method on it, under a prior and a bound.
"""

from .estimate import FitWarning, fit
from .optimum import Prior
from .result import Fit, StandardErrors

__all__ = ["Fit", "FitWarning", "Prior", "StandardErrors", "fit"]
