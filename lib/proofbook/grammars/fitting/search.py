"""The search behind ``fit``: cluster the tasks, match clusters to programs, evolve, polish, and repeat."""

from copy import copy

import numpy as np

from ..._inputs import Array
from ..tasks import Tasks
from .evolution import TIE, evolve, seeds
from .matching import candidate_libraries
from .mixtures import Mixture, Population
from .optimum import Optimum, Target

_SAMPLE_PER_PROGRAM = 250


class Search:
    """Independent rounds, until enough of them reach the best value found."""

    def __init__(self, target: Target, starts: int, generator: np.random.Generator) -> None:
        self.target, self.starts, self.generator = target, starts, generator
        objective = self.objective = target.objective
        self.mixture, self.tasks = Mixture(target, objective.tasks, untied=False), objective.tasks
        self.finalists = min(starts, max(3, 200_000 // len(self.tasks)))
        # The beam narrows for large models, whose least-squares steps cost more.
        work = self.mixture.count**2 * objective.free[0].size * objective.size**2
        self.width = starts * min(25, 2 * 10**7 // work)
        self.costly = self._many(self.tasks) or not self.width
        #: Every optimum reached, best first, and the best value of each round.
        self.optima: list[Optimum] = []
        self.rounds: list[float] = []

    @property
    def agreeing(self) -> int:
        return sum(value > self.optima[0].value - TIE for value in self.rounds)

    @property
    def needed(self) -> int:
        """How many rounds must agree: more if other optima come close to the best."""
        return 1 if self.costly or self.starts < 10 else 5 if self._close() else 3

    def run(self) -> None:
        mixture, deep = self.mixture, max(map(len, self.objective.language)) > 1
        plain = not (deep or self.target.precision or self.target.bound)  # then a clustering is already a fit
        uneven = deep and bool(np.linalg.cond(self.tasks.grams.sum(axis=0)) > 100)
        for turn in range(1 + self.starts // 2):
            clusterings = self._cluster(self.tasks)
            # The best grammar may come from any clustering that is nearly the best.
            i = 0 if plain else turn % int(sum(clusterings.values > clusterings.values[0] - 10))
            libraries = self._match(clusterings.take(i), wide=turn % 3 == 0, soften=uneven and turn % 3 != 1)
            if plain or self.costly:
                self.rounds.append(max(self._polish(self._place(a)) for a in libraries[: self.finalists]))
            else:
                population = mixture.climb(mixture.place(libraries[: 3 * self.finalists]))
                elite = evolve(mixture, population, self.starts, self.generator)
                count = min(len(elite.values), 1 + self.finalists // 4)
                self.rounds.append(max(self._polish(elite.take(i)) for i in range(count)))
            # A program with hardly a task leaves the modules free to fit noise, in many ways.
            sparse = self.objective.unpack(self.optima[0].x)[0].min() * len(self.tasks) < 1.5
            if self.agreeing >= self.needed and not (sparse and self.needed > 3):
                break
        if self.optima[0].at_bound:
            self._try_from_outside()
        if deep:  # evolution keeps one optimum of each value, so the rivals come from a last matching
            best = self._place(self.objective.unpack(self.optima[0].x)[1])
            for modules in self._match(best, wide=False, soften=False)[: self.finalists]:
                self._polish(self._place(modules))

    def _try_from_outside(self) -> None:
        """Climb from the best fit that ignores the bound, whose basin EM's clipping may rank too low."""
        target = copy(self.target)
        target.bound = None
        outside = Search(target, min(self.starts, 5), self.generator)
        outside.run()
        best = self.optima[0].value
        optimum = self.target.maximise(outside.optima[0].x, rival=best)
        if optimum.value > best + TIE:
            self.optima.insert(0, optimum)
            self.rounds.append(optimum.value)

    def _close(self) -> bool:
        return any(TIE < self.optima[0].value - other.value < 2 for other in self.optima)

    def _many(self, tasks: Tasks) -> bool:
        return len(tasks) > 2 * _SAMPLE_PER_PROGRAM * self.mixture.count

    def _cluster(self, tasks: Tasks) -> Population:
        mixture, starts, generator = Mixture(self.target, tasks, untied=True), self.starts, self.generator
        if not self._many(tasks):
            return evolve(mixture, seeds(mixture, starts, generator), starts, generator)
        sample = tasks[generator.choice(len(tasks), _SAMPLE_PER_PROGRAM * mixture.count, replace=False)]
        rough = mixture.climb(mixture.place(self._cluster(sample).modules[:1]))
        return evolve(mixture, rough, starts // 4, generator)  # the sample may miss a rare program

    def _match(self, clusters: Population, wide: bool, soften: bool) -> Array:
        width = max(self.finalists, self.width // (1 if wide else 4))
        return candidate_libraries(self.mixture, clusters, width, self.generator, soften)

    def _place(self, modules: Array) -> Population:
        return self.mixture.place(modules[None]).take(0)

    def _polish(self, one: Population) -> float:
        """Finish one candidate by Newton's method, and return the value that it reaches."""
        x = self.objective.pack(one.weights, one.modules, float(one.sigmas))
        optimum = self.target.maximise(x, rival=self.optima[0].value if self.optima else -np.inf)
        self.optima = sorted([*self.optima, optimum], key=lambda optimum: -optimum.value)
        return optimum.value
