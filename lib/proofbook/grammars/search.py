"""The search behind ``fit``: cluster the tasks, match clusters to programs, evolve, polish, and repeat."""

import numpy as np

from .._inputs import Array
from .evolution import TIE, evolve, seeds
from .matching import candidate_libraries
from .mixtures import Mixture, Population
from .optimum import Optimum, Target
from .tasks import Tasks

_SAMPLE_PER_PROGRAM = 250


class Search:
    """Independent rounds, until ``needed`` reach the best value; more if other optima come close to it."""

    def __init__(self, target: Target, starts: int, generator: np.random.Generator) -> None:
        self.target, self.starts, self.generator = target, starts, generator
        objective = self.objective = target.objective
        self.mixture, self.tasks = Mixture(target, objective.tasks, untied=False), objective.tasks
        self.finalists = min(starts, max(3, 200_000 // len(self.tasks)))
        #: Every optimum reached, best first, and the best value of each round.
        self.optima: list[Optimum] = []
        self.rounds: list[float] = []
        self.needed = 1 if self._many(self.tasks) else min(3, 1 + starts // 10)

    @property
    def agreeing(self) -> int:
        return sum(value > self.optima[0].value - TIE for value in self.rounds)

    def run(self) -> None:
        mixture, deep = self.mixture, max(map(len, self.objective.language)) > 1
        plain = not (deep or self.target.precision or self.target.bound)  # then a clustering is already a fit
        uneven = deep and bool(np.linalg.cond(self.tasks.grams.sum(axis=0)) > 100)
        for turn in range(1 + self.starts // 2):
            clusterings = self._cluster(self.tasks)
            # The best grammar may come from any clustering that is nearly the best.
            i = 0 if plain else turn % int(sum(clusterings.values > clusterings.values[0] - 10))
            libraries = self._match(clusterings.take(i), wide=turn % 3 == 0, soften=uneven and turn % 3 != 1)
            if plain or self._many(self.tasks):
                self.rounds.append(max(self._polish(self._place(a)) for a in libraries[: self.finalists]))
            else:
                population = mixture.climb(mixture.place(libraries[: 3 * self.finalists]))
                elite = evolve(mixture, population, self.starts, self.generator)
                count = min(len(elite.values), 1 + self.finalists // 4)
                self.rounds.append(max(self._polish(elite.take(i)) for i in range(count)))
            if self._settled():
                break
        if deep:  # evolution keeps one optimum of each value, so the rivals come from a last matching
            best = self._place(self.objective.unpack(self.optima[0].x)[1])
            for modules in self._match(best, wide=False, soften=False)[: self.finalists]:
                self._polish(self._place(modules))

    def _settled(self) -> bool:
        best = self.optima[0]
        if self.needed == 1 or not any(TIE < best.value - other.value < 2 for other in self.optima):
            return self.agreeing >= self.needed
        # A program with hardly a task leaves the modules free to fit noise, in many ways.
        fewest = self.objective.unpack(best.x)[0].min() * len(self.tasks)
        return bool(fewest > 1.5 and self.agreeing >= self.needed + 2)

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
        # The beam narrows for large models, whose least-squares steps cost more.
        work = self.mixture.count**2 * self.objective.free[0].size * self.objective.size**2
        width = max(self.finalists, self.starts * min(25, 2 * 10**7 // work) // (1 if wide else 4))
        return candidate_libraries(self.mixture, clusters, width, self.generator, soften)

    def _place(self, modules: Array) -> Population:
        return self.mixture.place(modules[None]).take(0)

    def _polish(self, one: Population) -> float:
        """Finish one candidate by Newton's method, and return the value that it reaches."""
        x = self.objective.pack(one.weights, one.modules, float(one.sigmas))
        optimum = self.target.maximise(x, rival=self.optima[0].value if self.optima else -np.inf)
        self.optima = sorted([*self.optima, optimum], key=lambda optimum: -optimum.value)
        return optimum.value
