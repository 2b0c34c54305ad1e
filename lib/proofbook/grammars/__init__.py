"""Stochastic linear task grammars: the model of Part I, its likelihood and its geometry.

In reading order:

- ``programs`` and ``grammar``: languages, the operators that they compose, and ``Grammar``;
- ``hardness``: the labels that say how hard a grammar is to learn;
- ``tasks`` and ``columns``: raw examples reduced to sufficient statistics, and the names of their columns;
- ``likelihood``: the density of those statistics, and the probability of each program;
- ``symmetry``: relabellings, and the distance up to them;
- ``solving`` and ``equivalence``: from operators back to modules, and libraries that share a law;
- ``divergences``, ``exponent`` and ``rates``: how far apart two laws are, and how fast that changes;
- ``posterior`` and ``sampler``: posteriors on a grid, by Laplace's method, and by Markov chains;
- ``fitting`` and ``benchmark``: ``fit`` for your own tasks, and the paper's experiments.
"""

from .divergences import duplicated_chi2, duplicated_hellinger2, mean_hellinger2
from .equivalence import equivalent_libraries
from .exponent import local_exponent
from .fitting import Fit, FitWarning, Prior, StandardErrors, fit
from .grammar import Grammar, Sample
from .hardness import Hardness
from .likelihood import component_log_densities, full_log_likelihood, log_likelihood, responsibilities
from .rates import contraction_rate, design_event_probability
from .symmetry import automorphisms, best_relabelling, quotient_distance
from .tasks import Tasks, reduce_tasks, sample_tasks

__all__ = [
    "Fit",
    "FitWarning",
    "Grammar",
    "Hardness",
    "Prior",
    "Sample",
    "StandardErrors",
    "Tasks",
    "automorphisms",
    "best_relabelling",
    "component_log_densities",
    "contraction_rate",
    "design_event_probability",
    "duplicated_chi2",
    "duplicated_hellinger2",
    "equivalent_libraries",
    "fit",
    "full_log_likelihood",
    "local_exponent",
    "log_likelihood",
    "mean_hellinger2",
    "quotient_distance",
    "reduce_tasks",
    "responsibilities",
    "sample_tasks",
]
