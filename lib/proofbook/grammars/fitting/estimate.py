"""Fit a grammar to tasks, without a starting point (the guide "Your own task family")."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..._inputs import TINY, Array, Seed, whole
from ..grammar import Grammar
from ..hardness import hardness_of
from ..likelihood import full_log_likelihood, log_likelihood, responsibilities
from ..programs import as_language, jacobian_of
from ..symmetry import best_relabelling
from ..tasks import Tasks, as_tasks
from .evolution import TIE
from .limits import MOST_STARTS, require_fittable, require_searchable
from .objective import Objective
from .optimum import Optimum, Prior, Target, scaled_spectrum
from .result import Fit, StandardErrors
from .search import Search

#: Two libraries are one if no module differs by more than this fraction of the largest.
_SAME_LIBRARY = 1e-3
#: In the Hessian of unit diagonal, a smaller curvature is rounding.
_FLAT_CURVATURE = 1e-13
#: A parameter is undetermined if more than this fraction of it lies along flat directions.
_FLAT_LOADING = 1e-6


class FitWarning(UserWarning):
    """The fit did not converge, or the data do not single it out."""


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
    when a program is not needed, and when the fit did not converge.

    The limits are 1,000 free parameters, 200 programs of up to 50 symbols, 1,000 ``starts``, 50 million pairs
    of a task and a program, and those of ``Grammar.hardness``. Each feature, the outputs, ``sigma``,
    ``bound`` and the prior's numbers must be between 1e-30 and 1e30 in size.
    """
    language = as_language(language)
    require_searchable(language, as_tasks(tasks))
    objective = Objective(language, tasks, sigma=sigma, weights=weights, diagonal=diagonal)
    require_fittable(objective)
    target = Target(objective, prior, bound)
    search = Search(target, whole(starts, "starts", most=MOST_STARTS), np.random.default_rng(rng))
    search.run()

    best = search.optima[0]
    grammar = _grammar(objective, best)
    noise = float(objective.unpack(best.x)[2])
    found = Fit(
        grammar=grammar,
        sigma=noise,
        full_log_likelihood=float(full_log_likelihood(grammar, tasks, noise).sum()),
        log_likelihood=float(log_likelihood(grammar, tasks, noise).sum()),
        converged=best.converged,
        at_bound=best.at_bound,
        hardness=hardness_of(language, grammar.weights, grammar.modules, fitted=True),
        standard_errors=_standard_errors(target, best),
        responsibilities=responsibilities(grammar, tasks, noise),
        rivals=_rivals(objective, search.optima),
    )
    for message in _doubts(found, search):
        warnings.warn(message, FitWarning, stacklevel=2)
    return found


def _doubts(found: Fit, search: Search) -> Iterator[str]:
    if not found.converged:
        yield "the fit did not converge; a prior or a bound may help"
    elif search.agreeing < search.needed:
        count = f"{search.agreeing} of {len(search.rounds)} searches"
        yield f"only {count} reached this optimum, so there may be a better one: raise starts"
    undetermined = np.isinf(found.standard_errors.modules).any(axis=(1, 2))
    if undetermined.any():
        symbols = (np.flatnonzero(undetermined) + 1).tolist()
        yield f"the data do not determine modules {symbols}: the optimum is tied with its neighbours"
    elif found.rivals:
        yield f"the fit ties with {len(found.rivals)} or more rival optima, not relabellings: see .rivals"
    if search.objective.weights is None:
        spare = [found.grammar.language[k] for k in _spare(found.grammar.weights, found.responsibilities)]
        if spare:
            yield f"the fit ties with one that drops any one of the programs {spare}: try fewer programs"


def _grammar(objective: Objective, optimum: Optimum) -> Grammar:
    weights, modules, _ = objective.unpack(optimum.x)
    return Grammar(objective.language, weights, modules)._named(objective.tasks._columns)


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
    return bool(gaps.max() <= _SAME_LIBRARY * np.linalg.norm(grammar.modules, axis=(1, 2)).max())


def _spare(weights: Array, shares: Array) -> list[int]:
    """Return the programs that could hand their weight to another at no loss: empty ones and twins."""
    densities = shares / np.maximum(weights, TINY)  # each program's, relative to the mixture's
    overlaps = shares.T @ densities
    np.fill_diagonal(overlaps, -1)
    ratios = 1 - shares + weights * densities[:, overlaps.argmax(axis=1)]
    losses = -np.log(np.maximum(ratios, TINY)).sum(axis=0)
    return [k for k, loss in enumerate(losses) if loss < TIE and len(weights) > 1]


def _standard_errors(target: Target, optimum: Optimum) -> StandardErrors:
    objective = target.objective
    weights, modules, sigma = objective.unpack(optimum.x)
    if optimum.at_bound:
        return StandardErrors(weights * np.nan, modules * np.nan, np.nan)
    units, curvatures, axes = scaled_spectrum(optimum.hessian)
    flat = curvatures < _FLAT_CURVATURE
    if not target.precision:  # along a ridge of equal operators, the curvature is only the solver's error
        jacobian = jacobian_of(objective.language, modules)[:, objective.free.ravel()]
        jacobian /= np.maximum(np.linalg.norm(jacobian, axis=0), TINY)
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
    errors[loadings[:, flat].sum(axis=1) > _FLAT_LOADING * loadings.sum(axis=1)] = np.inf
    modules[objective.free] = errors[:entries]
    return StandardErrors(errors[entries:-1], modules, float(errors[-1]))
