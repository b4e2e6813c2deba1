"""Simulated inputs, the clock and the memory gauge."""

from __future__ import annotations

import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

MOST_RUNS, SECONDS = 25, 1.5


def simulated(n, p, seed=0):
    """Five factors of falling strength behind the predictors; y depends on three."""
    rng = np.random.default_rng([seed, n, p])
    factors = rng.normal(size=(n, 5))
    x = rng.normal(size=(n, p))
    loadings = rng.normal(size=(5, p)) * np.array([1.0, 0.8, 0.6, 0.5, 0.4])[:, None]
    for start in range(0, n, 10_000):
        x[start : start + 10_000] += factors[start : start + 10_000] @ loadings
    return x, factors[:, :3] @ [1.0, -0.7, 0.5] + rng.normal(size=n)


def as_frame(x, y):
    return pd.DataFrame(
        np.column_stack([x, y]), columns=[*(f"x{j}" for j in range(x.shape[1])), "y"]
    )


def fresh_import(module):
    subprocess.run([sys.executable, "-P", "-c", f"import {module}"], check=True)


def timed(call):
    """Return the best time of several runs, or of one slow run, and the answer."""
    # The threads that simulated the data spin for a moment afterwards.
    time.sleep(0.2)
    times = []
    while len(times) < MOST_RUNS and sum(times) < SECONDS:
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer


def peak_megabytes(call, workers):
    """Return the most memory that a call holds at once, with so many threads."""
    with threadpool_limits(workers):
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak / 1e6
