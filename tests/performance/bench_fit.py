"""Speed and memory of ``proofbook.grammars.fit``. Run it as a plain script; it exits with 1 on a miss.

1. Against R's flexmix, on 10,000 tasks of 16 examples, 2 features, 1 output and 4 components. Both fit one
   ``sigma``. One start of ours is a whole call: ``reduce_tasks`` and ``fit(starts=1)``, standard errors
   included. One start of flexmix is one call at its default settings, timed inside R with the data loaded.
   Each side's time is its median over several seeds, and the target is a ratio of 200. A random start may
   stall, so flexmix is run once more, from the true clusters and to a tight tolerance. Its log-likelihood
   must then agree with ours to 0.01. Without R or flexmix this part is skipped.
2. A million stacked tasks of 16 examples at ``d = 2``, reduced and fitted at the default settings. The
   targets are 1.5 GB, the raw data included, and at most 15 times the time of 100,000 tasks.

Times are CPU seconds on one thread. Memory is the peak of the whole process.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from bench_facts import peak_gigabytes, timed
from threadpoolctl import threadpool_limits

from proofbook.grammars import Grammar, fit, full_log_likelihood, reduce_tasks
from proofbook.seeding import stream

EXAMPLES, SIGMA, WEIGHTS, RIVAL_STARTS = 16, 1.0, [0.1, 0.2, 0.3, 0.4], 3

FLEXMIX = """
if (!requireNamespace("flexmix", quietly = TRUE)) quit(status = 3)
suppressMessages(library(flexmix))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
run <- function(...) {
  model <- FLXMRglmfix(varFix = TRUE)
  time <- system.time(found <- flexmix(y ~ 0 + x1 + x2 | task, data = data, model = model, ...))
  cat(sprintf("%.3f %.6f %d\\n", time[["user.self"]] + time[["sys.self"]], found@logLik, found@iter))
}
for (seed in seq_len(as.integer(arguments[2]))) {
  set.seed(seed)
  run(k = 4)
}
run(cluster = data$truth, control = list(tolerance = 1e-9))
"""


def reduce_and_fit(grammar, sample, **options):
    return fit(grammar.language, reduce_tasks(sample.inputs, sample.outputs), **options)


def flexmix(sample):
    """Return a row of CPU seconds, log-likelihood and EM steps for each run, or None without flexmix."""
    if not shutil.which("Rscript"):
        return None
    task = np.arange(len(sample.inputs)).repeat(EXAMPLES)
    table = np.column_stack(
        [task, sample.programs[task] + 1, sample.inputs.reshape(-1, 2), sample.outputs.ravel()]
    )
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "tasks.csv"), Path(folder, "fit.R")
        np.savetxt(data, table, delimiter=",", header="task,truth,x1,x2,y", comments="")
        script.write_text(FLEXMIX)
        run = subprocess.run(
            ["Rscript", script, data, str(RIVAL_STARTS)],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
    if run.returncode == 3:
        return None
    run.check_returncode()
    return np.loadtxt(run.stdout.splitlines())


def against_flexmix():
    grammar = Grammar([(1,), (2,), (3,), (4,)], WEIGHTS, [[[1, 0]], [[0, 1]], [[-1, 0]], [[1, 1]]])
    sample = grammar.sample(10_000, EXAMPLES, SIGMA, stream("fit benchmark"))
    runs = [timed(lambda s=s: reduce_and_fit(grammar, sample, starts=1, rng=s), repeats=1) for s in range(9)]
    ours, values = np.median([run[0] for run in runs]), [run[1].full_log_likelihood for run in runs]
    default, found = timed(lambda: reduce_and_fit(grammar, sample))
    print("10,000 tasks, 4 components")
    print(f"  fit, one start        {ours:8.3f} s   (log-likelihood {min(values):.3f} to {max(values):.3f})")
    print(f"  fit, 20 starts        {default:8.3f} s   (log-likelihood {found.full_log_likelihood:.3f})")
    if (rival := flexmix(sample)) is None:
        print("  flexmix is absent (Debian: r-cran-flexmix), so there is no comparison")
        return True
    theirs, gap = np.median(rival[:-1, 0]), abs(rival[-1, 1] - found.full_log_likelihood)
    for seconds, value, steps in rival[:-1]:
        print(f"  flexmix, one start    {seconds:8.3f} s   (log-likelihood {value:.3f}, {steps:.0f} steps)")
    print(f"  ratio per start       {theirs / ours:8.0f}     (target 200)")
    print(f"  log-likelihood gap    {gap:8.4f}     (target 0.01)")
    return theirs >= 200 * ours and gap <= 0.01


def a_million_tasks():
    modules = [[[0.9, 0.4], [-0.3, 0.6]], [[0.2, -0.8], [0.7, 0.5]]]
    grammar = Grammar([(1,), (2,), (1, 2), (2, 1, 1)], WEIGHTS, modules)
    seconds, sound = [], True
    print("4 programs on 2 modules, d = 2")
    for m in (100_000, 1_000_000):
        sample = grammar.sample(m, EXAMPLES, SIGMA, stream(f"fit benchmark {m}"))
        time, found = timed(lambda sample=sample: reduce_and_fit(grammar, sample), repeats=1)
        truth = full_log_likelihood(grammar, reduce_tasks(sample.inputs, sample.outputs), SIGMA).sum()
        gain = found.full_log_likelihood - truth
        print(f"  {m:9,} tasks       {time:8.2f} s   (log-likelihood {gain:+.1f} on the truth's)")
        seconds.append(time)
        sound &= found.converged and gain >= 0
    peak = peak_gigabytes()
    print(f"  ratio                 {seconds[1] / seconds[0]:8.1f}     (linear is 10; target 15)")
    print(f"  peak memory           {peak:8.2f} GB  (target 1.5)" if peak else "  no peak memory here")
    return sound and seconds[1] <= 15 * seconds[0] and (peak or 0) <= 1.5


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(int(not all([against_flexmix(), a_million_tasks()])))
