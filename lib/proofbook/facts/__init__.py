"""The facts paper's decoder, its tents and its lazy class. Part II of the book explains them.

In reading order:

- ``decoder``: the forward pass and its gradients;
- ``split``: teachers, and the heads that split an input into the rule's part and a code;
- ``tents``: the bump on each code, and whether the bumps keep the codes apart;
- ``memory``: implanting facts, deleting them, and auditing what is left;
- ``masses`` and ``_quadrature``: Gaussian moments and overlaps of tents, in logarithms;
- ``risk`` and ``bounds``: the excess risk of given facts, and what is guaranteed for random ones;
- ``lazy``: the lazy class, and the price of making it memorise.
"""

from .bounds import log_collision_bound, log_risk_bound, residual_dim_for, separation_probability_bound
from .decoder import Decoder
from .lazy import LazyClass, effective_dimension, feature_covariance, lazy_gap
from .masses import log_tent_moment, log_tent_overlap
from .memory import Audit, CollisionError, Memory, audit, implant
from .risk import log_excess_risk, log_excess_risk_bounds, log_fact_gram
from .split import content_basis, random_teacher, residual_basis, split_decoder
from .tents import crowded_codes, localisers, separation_event, tent, tents_interpolate

__all__ = [
    "Audit",
    "CollisionError",
    "Decoder",
    "LazyClass",
    "Memory",
    "audit",
    "content_basis",
    "crowded_codes",
    "effective_dimension",
    "feature_covariance",
    "implant",
    "lazy_gap",
    "localisers",
    "log_collision_bound",
    "log_excess_risk",
    "log_excess_risk_bounds",
    "log_fact_gram",
    "log_risk_bound",
    "log_tent_moment",
    "log_tent_overlap",
    "random_teacher",
    "residual_basis",
    "residual_dim_for",
    "separation_event",
    "separation_probability_bound",
    "split_decoder",
    "tent",
    "tents_interpolate",
]
