"""Fit a grammar to tasks, without a starting point (the guide "Your own task family")."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._inputs import Array, Seed, whole
from ..grammar import Grammar, Hardness
from ..likelihood import full_log_likelihood, log_likelihood, responsibilities
from ..programs import as_language, jacobian_of
from ..symmetry import best_relabelling
from ..tasks import Tasks
from .evolution import TIE
from .objective import Objective
from .optimum import Optimum, Prior, Target, scaled_spectrum
from .search import Search

_MOST_COORDINATES = 1000


class FitWarning(UserWarning):
    """The fit did not converge, or the data do not single it out."""


class StandardErrors(NamedTuple):
    """From the observed information, with any prior's curvature added.

    A fixed parameter has 0 and an undetermined one ``inf``. All are NaN if the fit touches its bound.
    """

    weights: Array
    modules: Array
    sigma: float


@dataclass(frozen=True, eq=False)
class Fit:
    """What ``fit`` found."""

    grammar: Grammar
    #: The noise level, estimated or as given.
    sigma: float
    #: The log density of all the outputs given the inputs (eq. 24), without any prior.
    full_log_likelihood: float
    #: The log density of the reduced statistics alone (eq. 26).
    log_likelihood: float
    #: Whether one more Newton step would gain less than 1e-5.
    converged: bool
    #: Whether a module's operator norm has reached the bound.
    at_bound: bool
    #: The labels of the fitted grammar.
    hardness: Hardness
    standard_errors: StandardErrors = field(repr=False)
    #: The probability of each program given each task: ``(m, K)``.
    responsibilities: Array = field(repr=False)
    #: Other optima found that fit as well, to 0.01, and are not relabellings of ``grammar`` or of each other.
    rivals: tuple[Grammar, ...] = field(repr=False)


def fit(
    language: Iterable[Iterable[int]],
    tasks: Tasks,
    sigma: float | None = None,
    rng: Seed = 0,
    *,
    weights: Any = None,
    diagonal: bool = False,
    prior: Prior | None = None,
    bound: float | None = None,
    starts: int = 20,
) -> Fit:
    """Find the grammar on ``language`` of greatest likelihood, or greatest posterior density under ``prior``.

    ``sigma`` and ``weights`` are estimated unless given. ``diagonal`` restricts the modules to diagonal
    matrices, and ``bound`` limits their operator norms. If every program is one symbol, this is a mixture of
    grouped regressions with a common noise level, and outputs and features may differ in number.

    A search clusters the tasks from ``starts`` k-means++ seeds, assigns clusters to programs by a beam
    search, and finishes by Newton's method. Both the clusterings and the grammars are disturbed and climbed
    again until they stop improving. Up to ``1 + starts // 2`` searches are made. Three must reach the best
    value found, or five if other optima come within 2 of it. All are made if a program then has
    at most one task. Only one is made with under 10 ``starts``, over 500 tasks a program, or a model of more
    than about 150 parameters. Every stage tries harder as ``starts`` grows. Agreement is evidence of the
    global optimum, not proof.

    A ``FitWarning`` says when the searches disagree, when rival optima tie, when a module is undetermined,
    when a program is not needed, and when the fit did not converge. More than 1,000 free parameters are
    refused.
    """
    language = as_language(language)
    for symbol, used in enumerate(sorted(set().union(*language)), start=1):
        if symbol != used:
            raise ValueError(f"no program uses symbol {symbol}: number the symbols from 1, without gaps")
    objective = Objective(language, tasks, sigma=sigma, weights=weights, diagonal=diagonal)
    target, starts = Target(objective, prior, bound), whole(starts, "starts")
    _require_fittable(objective)
    search = Search(target, starts, np.random.default_rng(rng))
    search.run()

    best = search.optima[0]
    grammar, noise = _grammar(objective, best), float(objective.unpack(best.x)[2])
    errors, rivals = _standard_errors(target, best), _rivals(objective, search.optima)
    shares, doubts = responsibilities(grammar, tasks, noise), []
    if not best.converged:
        doubts.append("the fit did not converge; a prior or a bound may help")
    elif search.agreeing < search.needed:
        count = f"{search.agreeing} of {len(search.rounds)} searches"
        doubts.append(f"only {count} reached this optimum, so there may be a better one: raise starts")
    if loose := (np.flatnonzero(np.isinf(errors.modules).any(axis=(1, 2))) + 1).tolist():
        doubts.append(f"the data do not determine modules {loose}: the optimum is tied with its neighbours")
    elif rivals:
        doubts.append(f"the fit ties with {len(rivals)} or more rival optima, not relabellings: see .rivals")
    if weights is None and (spare := [language[k] for k in _spare(grammar.weights, shares)]):
        doubts.append(f"the fit ties with one that drops any one of the programs {spare}: try fewer programs")
    for message in doubts:
        warnings.warn(message, FitWarning, stacklevel=2)
    return Fit(
        grammar=grammar,
        sigma=noise,
        full_log_likelihood=float(full_log_likelihood(grammar, tasks, noise).sum()),
        log_likelihood=float(log_likelihood(grammar, tasks, noise).sum()),
        converged=best.converged,
        at_bound=best.at_bound,
        hardness=grammar.hardness(),
        standard_errors=errors,
        responsibilities=shares,
        rivals=rivals,
    )


def _require_fittable(objective: Objective) -> None:
    tasks, count = objective.tasks, len(objective.language)
    if len(tasks) < count:
        raise ValueError(f"there are fewer tasks ({len(tasks)}) than programs ({count})")
    if objective.size > _MOST_COORDINATES:
        raise ValueError(f"the model has {objective.size:,} free parameters; fit takes {_MOST_COORDINATES:,}")
    if objective.sigma is None and tasks.residuals.sum() <= 1e-26 * (tasks._whitened[1] ** 2).sum():
        raise ValueError("sigma cannot be estimated, since every task is fitted exactly: give sigma")


def _grammar(objective: Objective, optimum: Optimum) -> Grammar:
    return Grammar(objective.language, *objective.unpack(optimum.x)[:2])


def _rivals(objective: Objective, optima: list[Optimum]) -> tuple[Grammar, ...]:
    distinct: list[Grammar] = []
    for optimum in (optimum for optimum in optima if optimum.value > optima[0].value - TIE):
        grammar = _grammar(objective, optimum)
        if not any(_same(grammar, other) for other in distinct):
            distinct.append(grammar)
    return tuple(distinct[1:])


def _same(grammar: Grammar, other: Grammar) -> bool:
    try:
        other = other.relabel(best_relabelling(grammar, other))
    except ValueError:  # too many automorphisms to search, so allow any pairing of the modules
        gaps = np.linalg.norm(grammar.modules[:, None] - other.modules, axis=(2, 3)).min(axis=1)
    else:
        gaps = np.linalg.norm(grammar.modules - other.modules, axis=(1, 2))
    return bool(gaps.max() <= 1e-3 * np.linalg.norm(grammar.modules, axis=(1, 2)).max())


def _spare(weights: Array, shares: Array) -> list[int]:
    """Return the programs that could hand their weight to another at no loss: empty ones and twins."""
    densities = shares / np.maximum(weights, 1e-300)  # each program's, relative to the mixture's
    overlaps = shares.T @ densities
    np.fill_diagonal(overlaps, -1)
    ratios = 1 - shares + weights * densities[:, overlaps.argmax(axis=1)]
    losses = -np.log(np.maximum(ratios, 1e-300)).sum(axis=0)
    return [k for k, loss in enumerate(losses) if loss < TIE and len(weights) > 1]


def _standard_errors(target: Target, optimum: Optimum) -> StandardErrors:
    objective = target.objective
    weights, modules, sigma = objective.unpack(optimum.x)
    if optimum.at_bound:
        return StandardErrors(weights * np.nan, modules * np.nan, np.nan)
    units, curvatures, axes = scaled_spectrum(optimum.hessian)
    flat = curvatures < 1e-13
    if not target.precision:  # along a ridge of equal operators, the curvature is only the solver's error
        jacobian = jacobian_of(objective.language, modules)[:, objective.free.ravel()]
        jacobian /= np.maximum(np.linalg.norm(jacobian, axis=0), 1e-300)
        flat[: jacobian.shape[1] - np.linalg.matrix_rank(jacobian)] = True

    # The delta method, from the coordinates to the modules' entries, the weights and sigma.
    entries = objective.module_slice.stop
    derivative = np.eye(entries + len(weights) + 1, objective.size)
    derivative[entries:] = 0
    if objective.weights is None:
        spread = np.diag(weights) - np.outer(weights, weights)
        derivative[entries:-1, objective.logit_slice] = spread[:, :-1]
    derivative[-1, objective.sigma_slice] = sigma
    loadings = (derivative / units @ axes) ** 2
    errors = np.sqrt(loadings[:, ~flat] @ (1 / curvatures[~flat]))
    errors[loadings[:, flat].sum(axis=1) > 1e-6 * loadings.sum(axis=1)] = np.inf
    modules[objective.free] = errors[:entries]
    return StandardErrors(errors[entries:-1], modules, float(errors[-1]))
