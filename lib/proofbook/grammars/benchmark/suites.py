"""The benchmark's cells and settings (H.1 to H.3)."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np

from ..._inputs import Indices, Seed, whole
from ..._protocol import GRIDS, LIBRARY_STARTS, PAPER_REPLICATIONS, PAPER_SIGMA, STARTS, SUITES
from ...seeding import stream
from .. import Grammar, Tasks, contraction_rate, sample_tasks

LEVEL_NAMES = {"regular": "q", "observability": "rho", "singular": "t", "anchored": "s", "no-anchor": "s"}
PAPER_BETA = 0.5
MATCHED_LEVEL = 4  # the number of anchors at which the paper compares anchors with none

MIN_SIGMA = 0.001
MAX_SIGMA = 100
MAX_REPLICATIONS = 10_000
MAX_REFINEMENT = 20
MAX_RHO = 2
MAX_LEVEL = 12  # of q and s
MAX_TASKS = 16_384
MAX_EXAMPLES = 4096
MAX_CELLS = 100_000  # in one suite

Size = TypeVar("Size", int, float)


@dataclass(frozen=True)
class Settings:
    """What all cells of a run share. The defaults are the paper's, where it gives one.

    ``starts`` names the anchor suite's searches, from ``"truth"`` (near the truth), ``"clustered"`` (from
    clusters of the tasks), ``"centred"`` (at random about the tasks' mean estimate) and ``"uniform"``.
    ``refinement`` divides the spacing of the grids in ``rho`` and ``t``.
    """

    sigma: float = PAPER_SIGMA
    replications: int = PAPER_REPLICATIONS
    starts: tuple[str, ...] = LIBRARY_STARTS
    refinement: int = 1

    def __post_init__(self) -> None:
        if not MIN_SIGMA <= self.sigma <= MAX_SIGMA:
            raise ValueError(f"sigma must lie between {MIN_SIGMA} and {MAX_SIGMA}, not {self.sigma}")
        whole(self.replications, "replications", 1, MAX_REPLICATIONS)
        whole(self.refinement, "refinement", 1, MAX_REFINEMENT)
        if not self.starts or not set(self.starts) <= set(STARTS):
            raise ValueError(f"starts must be a list of one or more of {STARTS}, not {self.starts!r}")
        object.__setattr__(self, "starts", tuple(dict.fromkeys(self.starts)))


@dataclass(frozen=True)
class Cell:
    """A true grammar with ``m`` tasks of ``n`` examples each.

    ``level`` is ``q`` in the family ``"regular"``, ``rho`` in ``"observability"``, 0 in ``"singular"``,
    and ``s`` in ``"anchored"`` and ``"no-anchor"``, where the first ``s`` programs share the weight ``beta``.
    """

    family: str
    level: float
    m: int
    n: int
    beta: float = PAPER_BETA

    def __post_init__(self) -> None:
        if self.family not in LEVEL_NAMES:
            raise ValueError(f"unknown family {self.family!r}; choose from {', '.join(LEVEL_NAMES)}")
        if self.family == "singular" and self.level != 0:
            raise ValueError(f"the singular family's truth is t = 0, not {self.level}")
        if self.family == "observability" and not 0 <= self.level <= MAX_RHO:
            raise ValueError(f"rho must lie between 0 and {MAX_RHO}, not {self.level}")
        if LEVEL_NAMES[self.family] in ("q", "s"):
            whole(self.level, LEVEL_NAMES[self.family], 1, MAX_LEVEL)
        whole(self.m, "m", 2, MAX_TASKS)
        whole(self.n, "n", 2 if self.family == "singular" else 3, MAX_EXAMPLES)
        if not 0 < self.beta < 1:
            raise ValueError(f"beta must lie strictly between 0 and 1, not {self.beta}")

    @property
    def suite(self) -> str:
        """The family's name, except that the anchored and no-anchor families make up ``"anchors"``."""
        return self.family if self.family in SUITES else "anchors"

    @property
    def name(self) -> str:
        """A name such as ``regular-q2-m64-n32``, for the cell's files and its random stream."""
        beta = "" if self.beta == PAPER_BETA else f"-beta{self.beta:.10g}"
        return f"{self.family}-{LEVEL_NAMES[self.family]}{self.level:.10g}-m{self.m}-n{self.n}{beta}"

    def grammar(self) -> Grammar:
        """Return the true grammar."""
        return self._grammar

    @cached_property
    def _grammar(self) -> Grammar:
        if self.family == "singular":
            return Grammar([(1,), (2,)], [0.5, 0.5], np.ones((2, 1, 1)))
        if self.family == "observability":
            modules = [[[0, 0], [1, 0]], [[0, 0], [2, 0]], [[1, 0], [0, self.level]]]
            return Grammar([(1, 3), (2, 3)], [0.5, 0.5], modules)
        if self.family == "regular":
            symbols = range(1, int(self.level) + 2)
            chain = [tuple(symbols[:a]) for a in symbols]
            library = [np.diag([0.72 + 0.03 * a, 0.35 + 0.02 * a]) for a in symbols]
            return Grammar(chain, [1 / len(chain)] * len(chain), library)
        s = int(self.level)
        context = () if self.family == "anchored" else (s + 1,)
        language = [(j, *context) for j in range(1, s + 1)] + [(s + 1,), (s + 1, s + 2)]
        library = [np.diag([0.80 + 0.04 * a, 0.25 + 0.03 * a]) for a in range(1, s + 3)]
        return Grammar(language, [self.beta / s] * s + [(1 - self.beta) / 2] * 2, library)

    def labels(self) -> dict[str, float | str | None]:
        """Return the six hardness labels: the grammar's own, with ``kappa`` as H.1 assigns it.

        ``kappa`` is local. It is ``None`` for ``rho > 0``, to which the paper assigns none.
        """
        labels = self.grammar().hardness()._asdict()
        if self.family == "singular":
            labels["kappa"] = 2
        if self.family == "observability" and self.level == 0:
            labels["kappa"] = "non-identifiable"
        return labels

    def delta(self) -> float:
        """Return the rate ``delta_{m,n}`` of eq. 4."""
        grammar = self.grammar()
        r, d, _ = grammar.modules.shape
        return float(contraction_rate(len(grammar.language) - 1, r, d, self.m, self.n))

    def budget(self) -> tuple[int, int]:
        """Return the numbers of restarts and of Laplace draws that H.4.1 gives this cell."""
        if self.family == "regular":
            return (12, 320) if self.level >= 4 else (8, 192)
        if self.level == 1:
            return (14, 384)
        return (10, 240) if self.level >= 8 else (6, 160)

    def seed(self, rng: Seed = None) -> int:
        """Return the cell's seed. It follows ``PROOFBOOK_SEED`` unless ``rng`` is given."""
        source = stream(f"benchmark/{self.name}") if rng is None else np.random.default_rng(rng)
        return int(source.integers(2**63)) << 32 | zlib.crc32(self.name.encode())

    def tasks(
        self, sigma: float = PAPER_SIGMA, replication: int = 0, seed: int | None = None
    ) -> tuple[Tasks, Indices]:
        """Return one replication's reduced tasks, and their programs as indices into the language."""
        generator = substream(self.seed() if seed is None else seed, replication, "tasks")
        return sample_tasks(self.grammar(), self.m, self.n, sigma, generator)


def substream(seed: int, replication: int, purpose: str) -> np.random.Generator:
    """Return a generator for one purpose in one replication, so that more of either changes no other."""
    key = (replication, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def cells(
    suite: str = "all",
    *,
    levels: Iterable[float] | None = None,
    m: Iterable[int] | None = None,
    n: Iterable[int] | None = None,
) -> list[Cell]:
    """Return the cells of one of :data:`SUITES`, or all 85. Lists of sizes replace the paper's.

    ``levels`` are the values of ``q``, ``rho`` or ``s``. The anchor suite has matched no-anchor cells at
    ``s = 4``, or at the largest ``s`` if 4 is left out. A suite may have at most 100,000 cells.
    """
    if suite == "all":
        if levels is not None:
            raise ValueError("levels mean something different in each suite, so name one suite")
        m = None if m is None else _listed(m, "m")
        n = None if n is None else _listed(n, "n")
        return [cell for name in SUITES for cell in cells(name, m=m, n=n)]
    if suite not in SUITES:
        raise ValueError(f"unknown suite {suite!r}; choose from all, {', '.join(SUITES)}")
    paper = GRIDS[suite]
    levels = _listed(paper.levels if levels is None else levels, "levels")
    m = _listed(paper.m if m is None else m, "m")
    n = _listed(paper.n if n is None else n, "n")
    families = [("anchored" if suite == "anchors" else suite, level) for level in levels]
    if suite == "anchors":
        families.append(("no-anchor", MATCHED_LEVEL if MATCHED_LEVEL in levels else max(levels)))
    if (count := len(families) * len(m) * len(n)) > MAX_CELLS:
        raise ValueError(f"a suite may have at most {MAX_CELLS:,} cells, but these sizes make {count:,}")
    grid = (Cell(*family, tasks, examples) for family in families for examples in n for tasks in m)
    return list(dict.fromkeys(grid))


def _listed(sizes: Iterable[Size], name: str) -> list[Size]:
    if not np.iterable(sizes):
        raise ValueError(f"{name} must be a list, such as [{sizes!r}]")
    values = list(islice(sizes, MAX_CELLS + 1))
    if not 1 <= len(values) <= MAX_CELLS:
        raise ValueError(f"{name} must hold at least one value, and at most {MAX_CELLS:,}")
    return values
