"""The default fits of PCR, PLSR and SPCR to a numeric response."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

import dimred
from benchmarks.calibration import Cell, Promise, measures, truth
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.measures import LEVEL
from benchmarks.calibration.real_predictors import STUDIES, RealPredictors, RealRows

NEW_ROWS = 100
# Beyond this many predictors, checking the intervals costs more than the fit.
MAX_WITH_INTERVALS = 200
FITS = {
    "PCR": (dimred.PCR, {}),
    "PLSR": (dimred.PLSR, {}),
    "SPCR": (dimred.SPCR, {}),
    "PLSR(3)": (dimred.PLSR, {"n_components": 3}),
    "PCR(cv)": (dimred.PCR, {"n_components": "cv"}),
    "PLSR(bootstrap)": (dimred.PLSR, {"cov_type": "bootstrap"}),
}
METHODS = ["PCR", "PLSR", "SPCR"]
STRONG = "strong factors"
SHRUNK = ["sparse", "one effect", "weak factor", "autoregressive"]
UNEQUAL = "noise, unequal variances"
AWKWARD = ["heavy tails", "binary items", "five-point items", "groups"]
FEW = ["two classes", "few features"]


def defaults(spcr, others):
    """The data sets of each default fit. SPCR costs several times the others."""
    return {"PCR": others, "PLSR": others, "SPCR": spcr}


# The reporting shape, the tuning shape, the populations, and each fit's data sets.
PLAN = [
    ((30, 1000), (32, 800), FEW, defaults(40, 200)),
    ((30, 1000), (32, 800), FEW[:1], {"PLSR(3)": 200, "PLSR(bootstrap)": 40}),
    ((50, 200), (52, 150), [STRONG, "sparse", "weak factor"], defaults(40, 100)),
    ((50, 200), (52, 150), [UNEQUAL], defaults(40, 150)),
    (
        (13, 13),
        (14, 12),
        [STRONG, *SHRUNK, "skewed", "noise", UNEQUAL],
        defaults(150, 300),
    ),
    ((13, 13), (14, 12), [STRONG, UNEQUAL], {"PCR(cv)": 300}),
    ((100, 30), (100, 20), [STRONG, "second component"], {"PLSR(3)": 200}),
    ((60, 18), (52, 20), [STRONG, *SHRUNK[:-1]], defaults(150, 200)),
    ((60, 18), (52, 20), ["autoregressive"], defaults(600, 200)),
    ((60, 18), (52, 20), AWKWARD, defaults(60, 120)),
    ((60, 18), (52, 20), [UNEQUAL, "noise, groups"], defaults(100, 200)),
    ((200, 30), (160, 24), [UNEQUAL], {"PCR": 400, "PLSR": 400}),
    ((3000, 18), (2000, 20), [UNEQUAL], {"PCR": 100}),
]
# The real matrices, the rows drawn, the response's effect, and each fit's data sets.
REAL = {
    "tuning": [("eyedata", 40, 0.8, defaults(100, 200))],
    "reporting": [
        ("riboflavin", 40, 0.7, {"PCR": 60, "PLSR": 60}),
        ("eyedata", 60, 0.7, defaults(25, 80)),
        ("tecator", 60, 0.7, defaults(25, 80)),
    ],
}
# The model's test alone is cheap. Its cells: the population, its rows, the data sets.
LEVELS = [
    *(("noise, lognormal", n, 1000) for n in (13, 50)),
    *(
        (f"noise, {kind} spread", n, 1000)
        for kind in ("rising", "V-shaped")
        for n in (13, 30, 50)
    ),
]
POWERS = [(STRONG, 13, 800), (STRONG, 50, 600), ("skewed", 13, 500)]
SPREAD = "population.str.contains('spread|unequal|groups')"

PROMISES = [
    Promise(
        "An independent response has a significant model",
        "model",
        most=0.06,
        where=f"not {SPREAD}",
    ),
    Promise(
        "It has p < 0.001",
        "model_at_0.1%",
        most=0.002,
        where=f"not {SPREAD}",
        style=".2%",
    ),
    Promise(
        "Its first component is significant",
        "first_component",
        most=0.06,
        where=f"not {SPREAD}",
    ),
    *(
        Promise(
            f"Noise of unequal spread, or in groups, is significant, {text}",
            "model",
            most=most,
            where=f"{SPREAD} and {rows}",
        )
        for text, rows, most in [
            ("at 13 rows", "n == 13", 0.11),
            ("at 30 rows", "n == 30", 0.09),
            ("from 50 rows", "n >= 50", 0.07),
        ]
    ),
    *(
        Promise(
            f"The model's power over the textbook's: {text}",
            "share_of_textbook",
            least,
            where=where,
            style=".0%",
        )
        for text, where, least in [
            ("13 normal rows", f"population == '{STRONG}, faint' and n == 13", 0.85),
            ("50 normal rows", f"population == '{STRONG}, faint' and n == 50", 0.9),
            ("13 skewed rows", "population == 'skewed, faint'", 0.7),
            ("13 rows of real data", "population.str.contains('real rows')", 0.7),
        ]
    ),
    Promise(
        "Adjusted R² of noise, on average", "rsquared_adj", -0.05, 0.05, style=".2f"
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
    yield from _model_cells(purpose)
    for reporting, tuning, names, fits in PLAN:
        n, p = tuning if purpose == "tuning" else reporting
        for name in names:
            yield from _cells(name, POPULATIONS[purpose][name](p), n, fits)
    for name, n, effect, fits in REAL[purpose]:
        if RealPredictors(name).path.exists():
            yield from _cells(name, RealPredictors(name, effect), n, fits)
            yield from _cells(f"noise, {name}", RealPredictors(name, 0.0), n, fits)


def _model_cells(purpose):
    plan = []
    for name, n, data_sets in LEVELS:
        plan.append((name, POPULATIONS[purpose][name](13), n, level, data_sets))
    for name, n, data_sets in POWERS:
        # With this much noise, the textbook's test finds about two signals in three.
        faint = replace(POPULATIONS[purpose][name](13), noise=0.22 * n**0.5)
        plan.append((f"{name}, faint", faint, n, power, data_sets))
    for name in STUDIES:
        if RealRows(name).path.exists():
            plan.append((f"{name}, real rows", RealRows(name), 13, power, 250))
            plan.append((f"{name}, shuffled", RealRows(name, True), 13, level, 600))
    for (name, population, n, one, data_sets), fit in product(plan, METHODS):
        test = partial(_model_test, population, n, FITS[fit][0], one)
        yield Cell(name, (n, population.p), fit, test, data_sets)


def _model_test(population, n, method, judge, rng):
    x, y = population.draw(n, rng)
    return judge(measures.fixed_fit(method(y, x)), rng)


def level(res, rng):
    return measures.of_level(res)


def power(res, rng):
    if not isinstance(res.model, dimred.PCR):
        return measures.of_power(res, measures.plain_permutation(res, rng))
    textbook = res.model.fit(res.n_components, cov_type="nonrobust")
    return measures.of_power(res, textbook.f_pvalue)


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
    if population.null.all():
        return found | measures.of_level(res) | {"rsquared_adj": res.rsquared_adj}
    components = res.components.pvalues.to_numpy() < LEVEL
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
