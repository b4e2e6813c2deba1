"""Fits to rows whose chance of being sampled varies tenfold with the response."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import special

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.measures import LEVEL
from benchmarks.calibration.studies.numeric_response import true_coefficients

METHODS = ["OLS", "PCR", "PLSR", "SPCR"]
STEEPNESS = {"tuning": 2.5, "reporting": 2.0}
# The population, its shape, and whether the first predictor also decides who is drawn.
CASES = [
    ("noise", (100, 6), False),
    ("noise, factors", (100, 18), False),
    ("noise, unequal variances", (100, 18), True),
    ("noise, groups", (200, 9), False),
    ("noise", (50, 100), False),
    ("strong factors", (100, 18), False),
    ("skewed", (100, 9), True),
    ("groups", (200, 9), False),
]

PROMISES = [
    Promise("A noise response is significant", "model", most=0.07),
    Promise("A noise response has p < 0.01", "model_at_1%", most=0.02),
    Promise("A real signal is significant", "power_of_model"),
    Promise("An interval covers its coefficient", "coverage", 0.92),
]


def cells(purpose):
    for name, (n, p), by_predictor in CASES:
        label = f"{name}; drawn by y{' and x' if by_predictor else ''}"
        population = POPULATIONS[purpose][name](p)
        draw = partial(surveyed, population, n, STEEPNESS[purpose], by_predictor)
        for method in METHODS[p >= n :]:
            yield Cell(
                label, (n, p), method, partial(measure, population, draw, method)
            )


def surveyed(population, n, steepness, by_predictor, rng):
    """Draw rows, or whole groups, with chances from 0.1 to 1; weigh by the inverse."""
    size = population.group_size
    x, y = population.draw(4 * n, rng)
    driver = (y / y.std() + by_predictor * x[:, 0]).reshape(-1, size).mean(axis=1)
    chances = 0.1 + 0.9 * special.expit(steepness * driver / driver.std())
    drawn = np.repeat(rng.random(len(chances)) < chances, size)
    rows = np.flatnonzero(drawn)[:n]
    return x[rows], y[rows], 1 / np.repeat(chances, size)[rows]


def fitted(method, x, y, groups=None, weights=None):
    """Fit two components, since the model tests do not depend on a tuned count."""
    options = {} if method == "OLS" else {"n_components": 2}
    if method == "SPCR":
        options["n_features"] = 2 * x.shape[1] // 3
    return getattr(dimred, method)(y, x, weights=weights).fit(groups=groups, **options)


def judged(population, method, res):
    """Measure the model test and, where there is signal, the intervals."""
    if population.null.all():
        return {"model": res.f_pvalue < LEVEL, "model_at_1%": res.f_pvalue < 0.01}
    if method == "OLS":
        truth = np.linalg.solve(population.correlation, population.covariance)
    else:
        truth = true_coefficients(population, method, res)
    found = {"power_of_model": res.f_pvalue < LEVEL}
    if truth is not None:
        lower, upper = res.conf_int().to_numpy()[1:].T
        covered = (lower <= truth + 1e-12) & (truth - 1e-12 <= upper)
        found["coverage"] = covered[np.isfinite(lower)].mean()
    return found


def measure(population, draw, method, rng):
    x, y, weights = draw(rng)
    res = fitted(method, x, y, population.groups(len(y)), weights)
    return judged(population, method, res)
