"""Ridge's default fit in every family, under the promises that PLSR makes.

An interval is to hold the population's ridge coefficient at the same penalty a row. The
model's test is PLSR's, whose level and power the other studies measure more closely.
"""

from __future__ import annotations

from functools import cache, partial
from itertools import product

import numpy as np

import dimred
from benchmarks.calibration import Cell, Promise, measures
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.measures import LEVEL
from benchmarks.calibration.real_predictors import RealPredictors
from benchmarks.calibration.studies import families, numeric_response
from benchmarks.calibration.studies.numeric_response import (
    AWKWARD,
    FEW,
    SHRUNK,
    STRONG,
    UNEQUAL,
)
from dimred.numerics.outcomes.measures import Pairs

NEW_ROWS, MAX_WITH_INTERVALS, ROWS_OF_TRUTH = 200, 200, 20_000
OUTCOMES = ["50% events", "20% events", "40% censored", "counts"]
NOISE = "noise, factors"
# The reporting shape, the tuning shape, the populations, outcomes and data sets.
PLAN = [
    ((13, 13), (14, 12), [STRONG, *SHRUNK, "skewed", "noise", UNEQUAL], [""], 200),
    ((60, 18), (52, 20), [STRONG, *SHRUNK, *AWKWARD], [""], 120),
    ((60, 18), (52, 20), [UNEQUAL, "noise, groups"], [""], 300),
    ((50, 200), (52, 150), [STRONG, *SHRUNK, UNEQUAL], [""], 80),
    ((30, 1000), (32, 800), FEW, [""], 100),
    ((30, 13), (32, 12), [STRONG, NOISE], OUTCOMES, 60),
    ((60, 200), (56, 150), [STRONG, NOISE], OUTCOMES, 20),
]
REAL = {"tuning": [("eyedata", 40)], "reporting": [("eyedata", 60), ("tecator", 60)]}

SHARED = [
    *("rsquared_adj", "null_at_5%", "null_at_0.1%", "false_discovery_rate"),
    *("familywise_error", "power_of_discovery", "coverage_of_larger"),
    *("width_over_plain", "mean_coverage", "prediction_coverage"),
    *("reported_over_true_error", "reported_less_true"),
]
PROMISES = [
    Promise("Noise is significant, at 13 rows", "model", most=0.11, where="n < 50"),
    Promise("The same from 50 rows", "model", most=0.07, where="n >= 50"),
    *(promise for promise in numeric_response.PROMISES if promise.measure in SHARED),
    *(promise for promise in families.PROMISES if promise.measure == SHARED[-1]),
]


def cells(purpose):
    for reporting, tuning, names, outcomes, data_sets in PLAN:
        n, p = tuning if purpose == "tuning" else reporting
        for name, outcome in product(names, outcomes):
            population, label = POPULATIONS[purpose][name](p), name
            one = partial(numeric, population, n)
            if outcome:
                one = partial(likelihood, population, n, outcome)
                label = f"{name}, {outcome}"
            yield Cell(label, (n, p), "Ridge", one, data_sets)
    for name, n in REAL[purpose]:
        if (population := RealPredictors(name)).path.exists():
            one = partial(numeric, population, n)
            yield Cell(name, (n, population.p), "Ridge", one, 100)


def numeric(population, n, rng):
    (x, y), (new_x, new_y) = population.sample(n, NEW_ROWS, rng)
    res = dimred.Ridge(y, x).fit(groups=population.groups(n))
    found = measures.of_predictors(res, population.null)
    found |= measures.of_error(res, y, new_x, new_y)
    if population.null.all():
        found |= {"model": res.f_pvalue < LEVEL, "rsquared_adj": res.rsquared_adj}
    if population.p > MAX_WITH_INTERVALS:
        return found
    predicted = res.get_prediction(new_x)
    lower, upper = predicted.conf_int(obs=True).T
    found["prediction_coverage"] = np.mean((lower < new_y) & (new_y < upper))
    if population.null.all() or isinstance(population, RealPredictors):
        return found
    ridged = population.correlation + res.penalty / (n - 1) * np.eye(population.p)
    true = np.linalg.solve(ridged, population.covariance)
    return found | measures.of_intervals(res, true, predicted, new_x)


def likelihood(population, n, outcome, rng):
    (x, risk), (new_x, new_risk) = population.sample(n, NEW_ROWS, rng)
    y, options = _observed(risk, outcome, rng)
    res = dimred.Ridge(y, x, **options).fit()
    found = measures.of_predictors(res, population.null)
    (y, options), predicted = _observed(new_risk, outcome, rng), res.predict(new_x)
    if options["family"] == "cox":
        true = Pairs(y, options["status"]).measure(predicted.to_numpy()).value
        found["reported_less_true"] = res.concordance_cv - true
    elif options["family"] == "binomial":
        true = Pairs(1.0 - y, y).measure(predicted.to_numpy()).value
        found["reported_less_true"] = res.auc_cv - true
    if population.null.all():
        return found
    true = _true_slopes(population, outcome, round(np.log(res.penalty / n), 1))
    lower, upper = res.conf_int().to_numpy()[-population.p :].T
    covered = (lower <= true) & (true <= upper)
    larger = np.abs(true) >= np.abs(true).max() / 2
    return found | {"coverage_of_larger": covered[larger].mean()}


def _observed(risk, outcome, rng):
    """Counts are negative binomial, and so overdispersed."""
    if outcome == "counts":
        means = 3 * np.exp(risk / 2) * rng.gamma(3, 1 / 3, len(risk))
        return rng.poisson(means), {"family": "poisson"}
    y, status = families.observed(risk, families.OUTCOMES[outcome], rng)
    return y, {"family": "binomial" if status is None else "cox", "status": status}


@cache
def _true_slopes(population, outcome, log_penalty_a_row):
    penalty = ROWS_OF_TRUTH * np.exp(log_penalty_a_row)
    slopes = _huge_model(population, outcome).fit(penalty).params.to_numpy()
    return slopes[-population.p :]


@cache
def _huge_model(population, outcome):
    rng = np.random.default_rng(0)
    x, risk = population.draw(ROWS_OF_TRUTH, rng)
    y, options = _observed(risk, outcome, rng)
    return dimred.Ridge(y, x, **options)
