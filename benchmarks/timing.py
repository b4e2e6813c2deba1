"""Simulated inputs, and the clock."""

from __future__ import annotations

import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd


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


def timed(job, budget=3.0, most=15):
    """Return the best time of several runs, or of one slow run, and the answer."""
    # The last job's threads spin for a moment after it ends.
    time.sleep(0.3)
    times = []
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        answer = job()
        times.append(time.perf_counter() - start)
    return min(times), answer


def timed_in_r(job, x, y):
    """Run a job of peers.R, which keeps its own time."""
    with tempfile.TemporaryDirectory() as folder:
        data, answer = Path(folder, "data.bin"), Path(folder, "answer.bin")
        np.column_stack([y, x]).T.tofile(data)
        command = [
            "Rscript",
            Path(__file__).with_name("peers.R"),
            job,
            data,
            *map(str, x.shape),
            answer,
        ]
        subprocess.run(command, check=True, cwd=folder)
        values = np.fromfile(answer)
    return values[0], values[1:]


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
