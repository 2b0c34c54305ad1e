"""The search behind ``fit``: cluster the tasks, match clusters to programs, evolve, polish, and repeat."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from ..._inputs import Array
from ..._limits import at_most, out_of_range
from ..programs import composes
from ..tasks import Tasks
from .evolution import TIE, evolve, seeds
from .limits import MOST_SHARES
from .matching import candidate_libraries
from .mixtures import Mixture, Population
from .optimum import Optimum, Target

#: With over twice this many tasks a program, the clustering starts on a sample of this many a program.
_SAMPLE_PER_PROGRAM = 250
#: Finalists times tasks stays within this, unless that would leave fewer than ``_LEAST_FINALISTS``.
_POLISH_BUDGET = 200_000
_LEAST_FINALISTS = 3
#: The beam holds this many candidates for each start, or as many as the budget of multiplications allows.
_BEAM_PER_START = 25
_BEAM_BUDGET = 2 * 10**7
#: Every third round has the whole beam. The others have it divided by this.
_NARROWING = 4
#: With fewer starts than this, one round is enough.
_STARTS_FOR_AGREEMENT = 10
_AGREEING = 3
#: The rounds that must agree if another optimum's value is within ``_CLOSE`` of the best.
_AGREEING_IF_CLOSE = 5
_CLOSE = 2
#: Clusterings whose value is within this of the best take turns.
_NEARLY_BEST = 10
#: Features are uneven if the condition number of their pooled Gram matrix passes this.
_UNEVEN = 100
#: A program that expects fewer tasks than this has hardly any.
_HARDLY_A_TASK = 1.5
_STARTS_OUTSIDE = 5


class Search:
    """Independent rounds, until enough of them reach the best value found."""

    def __init__(self, target: Target, starts: int, generator: np.random.Generator) -> None:
        self.target = target
        self.starts = starts
        self.generator = generator
        self.objective = objective = target.objective
        self.tasks = objective.tasks
        self.mixture = Mixture(target, self.tasks, untied=False)
        self.finalists = min(starts, max(_LEAST_FINALISTS, _POLISH_BUDGET // len(self.tasks)))
        # The beam narrows for large models, whose least-squares steps cost more.
        work = self.mixture.count**2 * objective.free[0].size * objective.size**2
        self.width = starts * min(_BEAM_PER_START, _BEAM_BUDGET // work)
        self.costly = self._many(self.tasks) or not self.width
        #: Every optimum reached, best first, and the best value of each round.
        self.optima: list[Optimum] = []
        self.rounds: list[float] = []

    @property
    def agreeing(self) -> int:
        return sum(value >= self.optima[0].value - TIE for value in self.rounds)

    @property
    def needed(self) -> int:
        """How many rounds must agree: more if other optima come close to the best."""
        if self.costly or self.starts < _STARTS_FOR_AGREEMENT:
            return 1
        close = any(TIE < self.optima[0].value - other.value < _CLOSE for other in self.optima)
        return _AGREEING_IF_CLOSE if close else _AGREEING

    def run(self) -> None:
        """Search. A wild candidate may overflow in a long program, and then simply loses."""
        try:
            with np.errstate(all="ignore"):
                self._run()
        except (FloatingPointError, np.linalg.LinAlgError):
            raise out_of_range("the products of modules as large as the tasks' operators") from None

    def _run(self) -> None:
        for turn in range(1 + self.starts // 2):
            self.rounds.append(max(map(self._polish, self._round(turn))))
            if not self.optima:
                raise FloatingPointError("every candidate overflowed")
            # A program with hardly a task leaves the modules free to fit noise, in many ways.
            weights, _, _ = self.objective.unpack(self.optima[0].x)
            sparse = weights.min() * len(self.tasks) < _HARDLY_A_TASK
            if self.agreeing >= self.needed and not (sparse and self.needed > _AGREEING):
                break
        if self.optima[0].at_bound:
            self._try_from_outside()
        if composes(self.objective.language):
            self._find_rivals()

    def _round(self, turn: int) -> Iterator[Population]:
        """Yield the candidates of one round that are worth finishing. Rounds vary in how they match."""
        deep = composes(self.objective.language)
        plain = not (deep or self.target.precision or self.target.bound)  # then a clustering is already a fit
        uneven = deep and bool(np.linalg.cond(self.tasks.grams.sum(axis=0)) > _UNEVEN)
        clusterings = self._cluster(self.tasks)
        # The best grammar may come from any clustering that is nearly the best.
        nearly_best = int(sum(clusterings.values >= clusterings.values[0] - _NEARLY_BEST))
        clusters = clusterings.take(0 if plain else turn % nearly_best)
        libraries = self._match(clusters, wide=turn % 3 == 0, soften=uneven and turn % 3 != 1)
        if plain or self.costly:
            yield from map(self._place, libraries[: self.finalists])
        else:
            population = self.mixture.climb(self.mixture.place(libraries[: 3 * self.finalists]))
            elite = evolve(self.mixture, population, self.starts, self.generator)
            yield from map(elite.take, range(min(len(elite.values), 1 + self.finalists // 4)))

    def _find_rivals(self) -> None:
        """Evolution keeps one optimum of each value, so those that tie come from a last matching."""
        _, best, _ = self.objective.unpack(self.optima[0].x)
        for modules in self._match(self._place(best), wide=False, soften=False)[: self.finalists]:
            self._polish(self._place(modules))

    def _try_from_outside(self) -> None:
        """Climb from the best fit that ignores the bound, whose basin EM's clipping may rank too low."""
        target = copy(self.target)
        target.bound = None
        outside = Search(target, min(self.starts, _STARTS_OUTSIDE), self.generator)
        outside.run()
        best = self.optima[0].value
        optimum = self.target.maximise(outside.optima[0].x, rival=best)
        if optimum.value > best + TIE:
            self.optima.insert(0, optimum)
            self.rounds.append(optimum.value)

    def _many(self, tasks: Tasks) -> bool:
        return len(tasks) > 2 * _SAMPLE_PER_PROGRAM * self.mixture.count

    def _cluster(self, tasks: Tasks) -> Population:
        mixture = Mixture(self.target, tasks, untied=True)
        starts = self.starts
        generator = self.generator
        if not self._many(tasks):
            at_most(starts * mixture.count * len(tasks), MOST_SHARES, "starts times programs times tasks")
            return evolve(mixture, seeds(mixture, starts, generator), starts, generator)
        sample = tasks[generator.choice(len(tasks), _SAMPLE_PER_PROGRAM * mixture.count, replace=False)]
        rough = mixture.climb(mixture.place(self._cluster(sample).modules[:1]))
        return evolve(mixture, rough, starts // 4, generator)  # the sample may miss a rare program

    def _match(self, clusters: Population, wide: bool, soften: bool) -> Array:
        width = max(self.finalists, self.width if wide else self.width // _NARROWING)
        return candidate_libraries(self.mixture, clusters, width, self.generator, soften)

    def _place(self, modules: Array) -> Population:
        return self.mixture.place(modules[None]).take(0)

    def _polish(self, one: Population) -> float:
        """Finish one candidate by Newton's method, and return the value that it reaches."""
        if not np.isfinite(one.values):
            return -np.inf
        x = self.objective.pack(one.weights, one.modules, float(one.sigmas))
        optimum = self.target.maximise(x, rival=self.optima[0].value if self.optima else -np.inf)
        self.optima = sorted([*self.optima, optimum], key=lambda optimum: -optimum.value)
        return optimum.value
