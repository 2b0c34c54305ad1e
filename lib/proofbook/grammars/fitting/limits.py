"""The models and data that ``fit`` refuses, before it starts to search."""

import numpy as np

from ..._limits import at_most, require_moderate
from ..hardness import require_labellable
from ..programs import Language
from ..tasks import Tasks
from .objective import Objective
from .optimum import LARGEST_SIZE

MOST_COORDINATES = 1_000
MOST_PROGRAMS = 200
LONGEST_PROGRAM = 50
MOST_STARTS = 1_000
#: The most responsibilities in one table: tasks times programs, and times starts where all climb at once.
MOST_SHARES = 50_000_000
#: Noise below this fraction of the outputs is lost in their rounding.
_LEAST_NOISE = 1e-15
#: Residuals whose squares are below this fraction of the outputs' are rounding alone.
_EXACT_FIT = 1e-26


def require_searchable(language: Language, tasks: Tasks) -> None:
    for symbol, used in enumerate(sorted(set().union(*language)), start=1):
        if symbol != used:
            raise ValueError(f"no program uses symbol {symbol}: number the symbols from 1, without gaps")
    at_most(len(language), MOST_PROGRAMS, "programs to fit")
    at_most(len(tasks) * len(language), MOST_SHARES, "pairs of a task and a program")


def require_fittable(objective: Objective) -> None:
    tasks = objective.tasks
    count = len(objective.language)
    if len(tasks) < count:
        raise ValueError(f"there are fewer tasks ({len(tasks)}) than programs ({count})")
    if objective.size > MOST_COORDINATES:
        raise ValueError(f"the model has {objective.size:,} free parameters; fit takes {MOST_COORDINATES:,}")
    at_most(max(map(len, objective.language)), LONGEST_PROGRAM, "symbols in one program to fit")
    require_labellable(objective.language, objective.free.shape)
    _require_resolvable(tasks, objective.sigma)


def _require_resolvable(tasks: Tasks, sigma: float | None) -> None:
    _, fitted = tasks._whitened
    residual = tasks.residuals.sum()
    numbers = len(fitted) * tasks.counts.sum(dtype=float)
    features = np.sqrt(np.diagonal(tasks.grams, axis1=1, axis2=2).max(axis=0))
    require_moderate(features, "to be fitted, each feature", LARGEST_SIZE)
    require_moderate(max(abs(fitted).max(), np.sqrt(residual)), "to be fitted, the outputs", LARGEST_SIZE)
    explained = (fitted**2).sum()
    if sigma is None:
        if residual <= _EXACT_FIT * explained:
            raise ValueError("sigma cannot be estimated, since every task is fitted exactly: give sigma")
        return
    require_moderate(sigma, "sigma", LARGEST_SIZE)
    size = np.sqrt((explained + residual) / numbers)
    if sigma < _LEAST_NOISE * size:
        raise ValueError(
            f"sigma is {sigma:.3g}, which is lost in the rounding of outputs of size {size:.3g}: "
            f"give at least {10 * _LEAST_NOISE * size:.0e}"
        )
