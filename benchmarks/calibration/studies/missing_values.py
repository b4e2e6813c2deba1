"""Imputed and pooled fits, with a tenth of the cells missing at random."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import special

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.studies.sampling_weights import METHODS, fitted, judged

SHARE_MISSING, IMPUTATIONS = 0.1, 5
# The population, its shape, the complete column that decides which cells go, and the
# number of data sets.
CASES = [
    ("noise", (100, 9), "x", 400),
    ("noise, factors", (100, 9), "y", 300),
    ("strong factors", (100, 9), "x", 150),
    ("skewed", (100, 9), "y", 150),
]

PROMISES = [
    Promise(f"{method}: {text}", f"{measure} of {method}", **target)
    for text, measure, target in [
        ("a noise response is significant", "model", {"most": 0.07}),
        ("an interval covers its coefficient", "coverage", {"least": 0.92}),
    ]
    for method in METHODS
]


def cells(purpose):
    # One imputation serves all four methods, since it costs more than their fits.
    for name, (n, p), cause, data_sets in CASES:
        own = partial(measure, POPULATIONS[purpose][name](p), n, cause)
        yield Cell(f"{name}; missing by {cause}", (n, p), "pooled", own, data_sets)


def with_gaps(values, column, rng):
    """Remove cells of the other columns, mostly where this one is high."""
    cause, width = values[:, column], values.shape[1]
    chances = special.expit(2 * (cause - cause.mean()) / cause.std())
    chances *= SHARE_MISSING * width / (width - 1) / chances.mean()
    gaps = rng.random(values.shape) < chances[:, None]
    gaps[:, column] = False
    return np.where(gaps, np.nan, values)


def measure(population, n, cause, rng):
    values = np.column_stack(population.draw(n, rng))
    holed = with_gaps(values, 0 if cause == "x" else -1, rng)
    frames = dimred.impute(dict(enumerate(holed.T)), IMPUTATIONS)
    completed, found = [frame.to_numpy() for frame in frames], {}
    for method in METHODS:
        res = dimred.pool(fitted(method, d[:, :-1], d[:, -1]) for d in completed)
        own = judged(population, method, res)
        found |= {f"{name} of {method}": value for name, value in own.items()}
    return found
