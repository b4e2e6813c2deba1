"""The default fits of PCR, PLSR and SPCR to a numeric response."""

from __future__ import annotations

from functools import partial

import numpy as np

import dimred
from benchmarks.calibration import Cell, Promise, measures, truth
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.measures import LEVEL
from benchmarks.calibration.real_predictors import RealPredictors

NEW_ROWS = 100
# Beyond this many predictors, checking the intervals costs more than the fit.
MAX_WITH_INTERVALS = 200
FITS = {
    "PCR": (dimred.PCR, {}),
    "PLSR": (dimred.PLSR, {}),
    "SPCR": (dimred.SPCR, {}),
    "PCR(3)": (dimred.PCR, {"n_components": 3}),
    "PLSR(3)": (dimred.PLSR, {"n_components": 3}),
    "PCR(cv)": (dimred.PCR, {"n_components": "cv"}),
    "PCR(bootstrap)": (dimred.PCR, {"cov_type": "bootstrap"}),
    "PLSR(bootstrap)": (dimred.PLSR, {"cov_type": "bootstrap"}),
}
STRONG = "strong factors"
SHRUNK = ["sparse", "one effect", "weak factor", "autoregressive"]
UNEQUAL = "noise, unequal variances"
AWKWARD = ["heavy tails", "binary items", "five-point items", "groups"]
FEW = ["two classes", "few features"]


def defaults(spcr, others=400):
    """The data sets of each default fit. SPCR costs several times the others."""
    return {"PCR": others, "PLSR": others, "SPCR": spcr}


# The reporting shape, the tuning shape, the populations, and each fit's data sets.
PLAN = [
    ((30, 1000), (32, 800), FEW, defaults(200) | {"PLSR(3)": 400}),
    ((50, 200), (52, 150), [STRONG, *SHRUNK], defaults(200, 200)),
    ((13, 13), (14, 12), [STRONG, *SHRUNK, "skewed", "noise", UNEQUAL], defaults(200)),
    ((13, 13), (14, 12), [STRONG, UNEQUAL], {"PCR(cv)": 400, "PCR(3)": 400}),
    ((100, 30), (100, 20), [STRONG, "second component"], {"PLSR(3)": 400}),
    ((60, 2000), (56, 1500), FEW, defaults(40, 200)),
    ((30, 1000), (32, 800), FEW[:1], {"PCR(bootstrap)": 200, "PLSR(bootstrap)": 200}),
    ((60, 18), (52, 20), [STRONG, *SHRUNK], defaults(400)),
    ((60, 18), (52, 20), AWKWARD, defaults(100, 200)),
    ((60, 18), (52, 20), [UNEQUAL, "noise, groups"], defaults(200)),
    ((50, 200), (52, 150), [UNEQUAL], defaults(100)),
    ((200, 30), (160, 24), [STRONG], {"PCR": 200, "PLSR": 200}),
    ((200, 30), (160, 24), [UNEQUAL], {"PCR": 1000, "PLSR": 1000}),
    ((3000, 18), (2000, 20), [UNEQUAL], {"PCR": 200}),
]
# The real matrices, the rows drawn, the response's effect, and each fit's data sets.
REAL = {
    "tuning": [("eyedata", 40, 0.8, defaults(100))],
    "reporting": [
        ("riboflavin", 40, 0.7, defaults(40, 150)),
        ("eyedata", 60, 0.7, defaults(50, 150)),
        ("tecator", 60, 0.7, defaults(50, 150)),
    ],
}

PROMISES = [
    Promise("A noise response has a significant model", "model", most=0.07),
    Promise("Its first component is significant", "first_component", most=0.07),
    Promise("Its adjusted R², on average", "rsquared_adj", -0.05, 0.05, style=".2f"),
    Promise(
        "Strong factors give a significant model, from 50 rows",
        "power_of_model",
        where=f"population == '{STRONG}' and n >= 50",
    ),
    Promise("A null predictor has p < 0.05", "null_at_5%", most=0.07),
    Promise("A null predictor has p < 0.001", "null_at_0.1%", most=0.002, style=".2%"),
    Promise(
        "The share of discoveries that are false", "false_discovery_rate", most=0.07
    ),
    Promise(
        "Holm's adjustment lets a null predictor through", "familywise_error", most=0.08
    ),
    Promise(
        "A real predictor among 1,000 or more is discovered",
        "power_of_discovery",
        where=f"population in {FEW}",
    ),
    Promise(
        "PLSR finds a second component worth 11% of the variance",
        "power_of_second_component",
        least=0.8,
        where="population == 'second component'",
    ),
    Promise(
        "PLSR finds a component past the last factor", "extra_component", most=0.07
    ),
    Promise(
        "An interval holds a larger coefficient, from 50 rows",
        "coverage_of_larger",
        least=0.9,
        where="n >= 50",
    ),
    Promise("The same with 13 rows", "coverage_of_larger", least=0.85, where="n < 50"),
    Promise(
        "Its width over the plain jackknife's, with strong factors",
        "width_over_plain",
        most=1.25,
        where=f"population == '{STRONG}'",
        style=".2f",
    ),
    Promise(
        "`mean_ci` holds the mean, from 50 rows", "mean_coverage", 0.9, where="n >= 50"
    ),
    Promise("The same with 13 rows", "mean_coverage", least=0.85, where="n < 50"),
    Promise("`obs_ci` holds a new response", "prediction_coverage", least=0.93),
    Promise(
        "The error behind `rsquared_cv`, over the true error",
        "reported_over_true_error",
        0.92,
        1.1,
        style=".2f",
    ),
]


def cells(purpose):
    for reporting, tuning, names, fits in PLAN:
        n, p = tuning if purpose == "tuning" else reporting
        for name in names:
            yield from _cells(name, POPULATIONS[purpose][name](p), n, fits)
    for name, n, effect, fits in REAL[purpose]:
        if RealPredictors(name).path.exists():
            yield from _cells(name, RealPredictors(name, effect), n, fits)
            yield from _cells(f"noise, {name}", RealPredictors(name, 0.0), n, fits)


def _cells(name, population, n, fits):
    for fit, data_sets in fits.items():
        one = partial(measure, population, n, fit)
        yield Cell(name, (n, population.p), fit, one, data_sets)


def measure(population, n, fit, rng):
    (x, y), (new_x, new_y) = population.sample(n, NEW_ROWS, rng)
    method, options = FITS[fit]
    res = method(y, x).fit(groups=population.groups(n), **options)
    found = measures.of_predictors(res, population.null)
    found |= measures.of_error(res, y, new_x, new_y)
    if population.p <= MAX_WITH_INTERVALS:
        predicted = measures.predicted(res, new_x)
        lower, upper = predicted.conf_int(obs=True).T
        found["prediction_coverage"] = np.mean((lower < new_y) & (new_y < upper))
    components = res.components.pvalues.to_numpy() < LEVEL
    if population.null.all():
        return found | {
            "model": res.f_pvalue < LEVEL,
            "first_component": components[0],
            "rsquared_adj": res.rsquared_adj,
        }
    found["power_of_model"] = res.f_pvalue < LEVEL
    found["power_of_first_component"] = components[0]
    if fit == "PLSR(3)" and len(population.factors) == 2:
        found["power_of_second_component"], found["extra_component"] = components[1:]
    if population.p <= MAX_WITH_INTERVALS and not isinstance(
        population, RealPredictors
    ):
        coefficients = true_coefficients(population, method, res)
        if coefficients is not None:
            found |= measures.of_intervals(res, coefficients, predicted, new_x)
    return found


def true_coefficients(population, method, res):
    kept = np.isfinite(res.bse.to_numpy()[1:])
    solve = truth.pls_coefficients if method is dimred.PLSR else truth.pcr_coefficients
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
