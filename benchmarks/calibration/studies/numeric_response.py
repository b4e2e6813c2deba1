"""The default fits of PCR, PLSR and SPCR to a numeric response."""

from __future__ import annotations

from functools import partial

import numpy as np

import dimred
from benchmarks.calibration import Cell, Promise, measures, truth
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.measures import LEVEL

METHODS = ["PCR", "PLSR", "SPCR"]
NEW_ROWS = 100
# Beyond this many predictors, the true coefficients cost more than the fit.
MAX_WITH_TRUTH = 200
SHAPES = {
    "tuning": [(14, 12), (52, 20), (52, 150)],
    "reporting": [(13, 13), (60, 18), (50, 200)],
}

PROMISES = [
    Promise("A noise response is significant", "model", most=0.07),
    Promise("A null predictor has p < 0.001", "null_at_0.1%", most=0.002, style=".2%"),
    Promise("An interval covers a larger coefficient", "coverage_of_larger", 0.9),
]


def cells(purpose):
    for name, kind in POPULATIONS[purpose].items():
        for n, p in SHAPES[purpose]:
            population = kind(p)
            for method in METHODS:
                yield Cell(
                    name, (n, p), method, partial(measure, population, n, method)
                )


def measure(population, n, method, rng):
    (x, y), (new_x, new_y) = population.sample(n, NEW_ROWS, rng)
    res = getattr(dimred, method)(y, x).fit(groups=population.groups(n))
    found = measures.of_predictors(res, population.null)
    found |= measures.of_prediction(res, y, new_x, new_y)
    if population.null.all():
        return found | {"model": res.f_pvalue < LEVEL, "rsquared_adj": res.rsquared_adj}
    found["power_of_model"] = res.f_pvalue < LEVEL
    if population.p <= MAX_WITH_TRUTH:
        coefficients = true_coefficients(population, method, res)
        if coefficients is not None:
            found |= measures.of_intervals(res, coefficients, new_x)
    return found


def true_coefficients(population, method, res):
    kept = np.isfinite(res.bse.to_numpy()[1:])
    solve = truth.pls_coefficients if method == "PLSR" else truth.pcr_coefficients
    found = solve(
        population.correlation[np.ix_(kept, kept)],
        population.covariance[kept],
        res.n_components,
    )
    if found is None:
        return None
    coefficients = np.zeros(population.p)
    coefficients[kept] = found
    return coefficients
