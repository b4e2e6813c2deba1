"""The intervals of R-squared, of its change, and of standardized coefficients."""

from __future__ import annotations

from functools import cache, partial

import numpy as np

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.populations import Factor, Population

# The response's variance is measured on this many rows.
POPULATION_ROWS = 200_000
ONE_FACTOR = (Factor(0.4, 0.8, 0.7),)
KINDS = {
    "tuning": {
        "noise": {},
        "two effects": {"effects": (0.5, 0.4)},
        "heavy tails": {"factors": ONE_FACTOR, "tails": "heavy", "errors": "unequal"},
    },
    "reporting": {
        "one faint effect": {"effects": (0.15,)},
        "a close fit": {"effects": (1.2, 0.8), "autocorrelation": 0.6, "noise": 0.5},
        "skewed": {"effects": (0.6, 0.3, 0.3), "tails": "skewed", "errors": "skewed"},
        "unequal variances": {"factors": (Factor(0.5, 0.7, 0.5),), "errors": "unequal"},
        "groups of 4": {"factors": (Factor(0.5, 0.7, 0.5),), "group_size": 4},
    },
}
SHAPES = {
    "OLS": [(32, 6), (200, 10)],
    "PCR": [(60, 18)],
    "PLSR": [(20, 13), (60, 100)],
}
LEAST_SQUARES = "method != 'PLSR'"
PROMISES = [
    Promise(
        "An interval covers R², for OLS and PCR", "rsquared", 0.92, where=LEAST_SQUARES
    ),
    Promise("Its width", "width", where=LEAST_SQUARES, style=".2f"),
    Promise(
        "An interval covers R² in new rows, for PLSR",
        "rsquared",
        0.9,
        where="method == 'PLSR'",
    ),
    Promise("An interval covers the change in R²", "change", 0.92),
    Promise(
        "An interval covers a standardized coefficient of OLS", "standardized", 0.92
    ),
    Promise("An interval covers the slope of PLSR's first component", "first", 0.92),
    Promise("An interval covers the slope of its second", "second", 0.92),
]


def cells(purpose):
    for name, options in KINDS[purpose].items():
        for method, shapes in SHAPES.items():
            for n, p in shapes:
                one = partial(measure, Population(p, **options), n, method)
                yield Cell(name, (n, p), method, one, data_sets=600)


@cache
def response_variance(population):
    return population.draw(POPULATION_ROWS, np.random.default_rng(0))[1].var()


def slopes_on(population, weights):
    """Return the population's regression on some weighted sums, and its R-squared."""
    products = population.covariance @ weights
    slopes = np.linalg.solve(weights.T @ population.correlation @ weights, products)
    return slopes, slopes @ products / response_variance(population)


def covers(limits, truth):
    lower, upper = limits
    return lower <= truth <= upper


def measure(population, n, method, rng):
    (x, y), groups = population.draw(n, rng), population.groups(n)
    if method == "OLS":
        return of_least_squares(population, x, y, groups)
    res = getattr(dimred, method)(y, x).fit(2, groups=groups)
    weights = res.components.weights.to_numpy() / x.std(axis=0, ddof=1)[:, None]
    slopes, rsquared = slopes_on(population, weights)
    found, limits = {}, res.rsquared_conf_int()
    if method == "PLSR":
        level, b = res.params.iloc[0], res.params.to_numpy()[1:]
        gain = b @ (2 * population.covariance - population.correlation @ b) - level**2
        rsquared = gain / response_variance(population)
        each = res.components.conf_int().to_numpy() * y.std(ddof=1)
        found = {
            "first": covers(each[0], slopes[0]),
            "second": covers(each[1], slopes[1]),
        }
    return found | {
        "rsquared": covers(limits, rsquared),
        "width": np.ptp(limits.to_numpy()),
    }


def of_least_squares(population, x, y, groups):
    """The first step lacks the first two predictors."""
    robust = groups is not None or population.errors == "unequal"
    options = {"cov_type": "jackknife", "groups": groups} if robust else {}
    small, large = (dimred.OLS(y, own).fit(**options) for own in (x[:, 2:], x))
    columns = np.eye(population.p)
    slopes, rsquared = slopes_on(population, columns)
    change = rsquared - slopes_on(population, columns[:, 2:])[1]
    limits = dimred.compare(small, large).conf_int().iloc[1].to_numpy()
    standardized = slopes[0] / response_variance(population) ** 0.5
    return {
        "rsquared": covers(limits[:2], rsquared),
        "width": limits[1] - limits[0],
        "change": covers(limits[2:], change),
        "standardized": covers(large.std_conf_int().iloc[0], standardized),
    }
