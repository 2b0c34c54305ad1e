"""How often ``fit`` finds the best optimum. Run it as a plain script, with a number of data sets if you like.

Each random data set is fitted from four seeds. The yardstick is the best value seen on it: by those fits, by
a climb from the truth, and by plain restarts, which are EM from 20 random libraries and then Newton's method.
A miss is a gap of more than 0.01. It is flagged if ``fit`` warned that its searches disagreed or that it did
not converge. The script exits with 1 on a miss in the first four families. In the last two, which get half as
many data sets, the data barely determine the modules, and optima of almost equal height abound.
"""

import sys
import time
import warnings

import numpy as np
from joblib import Parallel, delayed

from proofbook.grammars import Grammar, fit, reduce_tasks
from proofbook.grammars.fitting.mixtures import Mixture
from proofbook.grammars.fitting.objective import Objective
from proofbook.grammars.fitting.optimum import Target
from proofbook.seeding import stream

EIGHT = [(a,) for a in range(1, 9)]
DEEP = [(1,), (1, 2), (2, 3), (3, 1, 2), (2, 2, 1), (1, 3, 3, 2)]
# The language, outputs, tasks, sigma, and the features' means and deviations. Each task has 8 examples.
FAMILIES = {
    "eight components": (EIGHT, 1, 36, 0.5, 0, [1, 1, 1]),
    "eight, unstandardised": (EIGHT, 1, 48, 1.0, [3000, 0.03, 3], [1000, 0.01, 1]),
    "deep programs": (DEEP, 2, 48, 0.5, 0, [1, 1]),
    "deep, unstandardised": (DEEP, 2, 48, 0.7, [3000, 3], [1000, 1]),
    "deep, ten tasks": (DEEP, 2, 10, 0.5, 0, [1, 1]),
    "deep, a feature too faint to see": (DEEP, 2, 48, 0.7, [3000, 0.03], [1000, 0.01]),
}


def trial(family, number):
    """Return a row for each seed: the gap of fit, whether it warned, its seconds, and the gap of restarts."""
    language, outputs, m, sigma, means, deviations = FAMILIES[family]
    rng = stream(f"search of fit/{family}/{number}")
    shape = max(map(max, language)), outputs, len(deviations)
    truth = Grammar(language, rng.dirichlet([5] * len(language)), rng.normal(size=shape))
    inputs = rng.normal(means, deviations, (m, 8, len(deviations)))
    operators = truth.operators[rng.choice(len(language), m, p=truth.weights)]
    tasks = reduce_tasks(inputs, rng.normal(inputs @ operators.mT, sigma))
    target = Target(Objective(language, tasks), None, None)
    mixture = Mixture(target, tasks, untied=False)

    def climb(libraries):
        optima = mixture.climb(mixture.place(libraries))
        _, weights, modules, noise, _ = optima.take(optima.values.argmax())
        return target.maximise(target.objective.pack(weights, modules, noise)).value

    def search():
        start = time.process_time()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = fit(language, tasks, rng=rng)
        flagged = not found.converged or any("searches" in str(warning.message) for warning in caught)
        return found.full_log_likelihood, flagged, time.process_time() - start

    rows = np.array([(*search(), climb(rng.normal(size=(20, *shape)))) for _ in range(4)])
    best = max(rows[:, [0, 3]].max(), climb(truth.modules[None].copy()))
    rows[:, [0, 3]] = best - rows[:, [0, 3]]
    return rows


def main(count):
    print(f"{'':33} runs  restarts miss  fit misses  unflagged  worst gap  median seconds")
    misses = []
    for index, family in enumerate(FAMILIES):
        trials = (delayed(trial)(family, number) for number in range(count if index < 4 else -(-count // 2)))
        gaps, flagged, seconds, plain = np.vstack(Parallel(-1)(trials)).T
        missed = gaps > 0.01
        print(
            f"{family:33} {len(gaps):4} {(plain > 0.01).sum():14} {missed.sum():11}",
            f"{(missed & (flagged == 0)).sum():10} {gaps.max():10.2f} {np.median(seconds):15.1f}",
            flush=True,
        )
        misses.append(missed.sum())
    return int(any(misses[:4]))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 10))
