"""``fit``: the grammar of greatest likelihood, found without a starting point. No chapter's proof needs it.

In reading order:

- ``estimate``: ``fit`` itself, and what it reports;
- ``search``: independent rounds of the stages below, until enough of them agree;
- ``mixtures``: EM for many candidates at once, which clusters the tasks;
- ``evolution``: disturb the best candidates, and climb again;
- ``matching``: from clusters to libraries of modules;
- ``objective``: the log-likelihood, with its exact gradient and Hessian;
- ``optimum``: Newton's method on it, under a prior and a bound.
"""

from .estimate import Fit, FitWarning, StandardErrors, fit
from .optimum import Prior

__all__ = ["Fit", "FitWarning", "Prior", "StandardErrors", "fit"]
