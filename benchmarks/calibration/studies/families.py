"""The default fits of PCR, PLSR and SPCR to two classes and to survival times.

A population's numeric response is taken as each row's hidden risk.
"""

from __future__ import annotations

from functools import cache, partial
from itertools import product

import numpy as np

import dimred
from benchmarks.calibration import Cell, Promise, measures, truth
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.measures import LEVEL
from dimred.families.binomial import Logistic
from dimred.families.cox import PartialLikelihood
from dimred.numerics.outcomes.measures import Pairs
from dimred.numerics.outcomes.risk_sets import Lifetimes

OUTCOMES = {"50% events": 0.5, "20% events": 0.2, "40% censored": None}
NAMES = ["noise, factors", "strong factors", "weak factor"]
# Each shape's data sets for PLSR. PCR has half as many, and SPCR a quarter.
SHAPES = {
    "tuning": {(32, 12): 400, (56, 150): 200, (56, 1500): 100},
    "reporting": {(30, 13): 400, (60, 200): 200, (60, 2000): 100},
}
THINNING = {"PCR": 2, "PLSR": 1, "SPCR": 4}
NEW_ROWS, MAX_WITH_TRUTH = 300, 200
STEEPNESS = {"binomial": 3.0, "cox": 1.5}

PROMISES = [
    Promise("Noise is significant", "model", least=0.03, most=0.07),
    Promise("A null predictor has p < 0.05", "null_at_5%", most=0.07),
    Promise("False discovery rate", "false_discovery_rate", most=0.07),
    Promise("An interval covers a larger coefficient", "coverage_of_larger", 0.9),
    Promise(
        "Cross-validated AUC or concordance, less that of new rows",
        "reported_less_true",
        least=-0.03,
        most=0.03,
        style=".3f",
    ),
]


def cells(purpose):
    for name in NAMES:
        for (n, p), data_sets in SHAPES[purpose].items():
            if name == "weak factor" and p < n:
                continue
            population = POPULATIONS[purpose][name](p)
            for (outcome, share), method in product(OUTCOMES.items(), THINNING):
                if method != "SPCR" or p <= MAX_WITH_TRUTH:
                    yield Cell(
                        f"{name}, {outcome}",
                        (n, p),
                        method,
                        partial(measure, name, population, n, share, method),
                        data_sets // THINNING[method],
                    )
    for (n, p), (outcome, share) in product(SHAPES[purpose], OUTCOMES.items()):
        # PCR has PLSR's test, which depends on no count.
        for method in "PLSR", "SPCR":
            population = POPULATIONS[purpose]["noise, factors"](p)
            test = partial(model_test, population, n, share, method)
            yield Cell(
                f"noise alone, {outcome}",
                (n, p),
                method,
                test,
                1000 if p < 100 else 500,
            )


def model_test(population, n, share, method, rng):
    x, risk = population.draw(n, rng)
    y, status = observed(risk, share, rng)
    model = getattr(dimred, method)(
        y, x, family="cox" if share is None else "binomial", status=status
    )
    res = model.fit(1, cv=3, **({"n_features": 5} if method == "SPCR" else {}))
    return {"model": res.f_pvalue < LEVEL}


def observed(risk, share, rng):
    """Return the response and status: a ``share`` of events, or survival if None."""
    n = len(risk)
    if share is not None:
        liability = STEEPNESS["binomial"] * risk + rng.logistic(size=n)
        return 1.0 * (liability > np.quantile(liability, 1 - share)), None
    time = rng.exponential(size=n) * np.exp(-STEEPNESS["cox"] * risk)
    censoring = rng.exponential(size=n)
    censoring *= np.quantile(time / censoring, 0.6)
    return np.minimum(time, censoring), 1.0 * (time < censoring)


def measure(name, population, n, share, method, rng):
    (x, risk), (new_x, new_risk) = population.sample(n, NEW_ROWS, rng)
    (y, status), (new_y, new_status) = (
        observed(r, share, rng) for r in (risk, new_risk)
    )
    family = "cox" if share is None else "binomial"
    res = getattr(dimred, method)(y, x, family=family, status=status).fit()
    found = measures.of_predictors(res, population.null)
    if not population.null.all():
        found["power_of_model"] = res.f_pvalue < LEVEL
    predicted = res.predict(new_x).to_numpy()
    if share is None:
        gap = res.concordance_cv - Pairs(new_y, new_status).concordance(predicted)
    else:
        gap = res.auc_cv - Pairs(1.0 - new_y, new_y).concordance(predicted)
    found["reported_less_true"] = gap
    if name == "strong factors" and (
        method != "SPCR" or population.p <= MAX_WITH_TRUTH
    ):
        kept = tuple(np.flatnonzero(np.isfinite(res.std_bse)))
        true = true_slopes(population, method, kept, res.n_components, share)
        if true is not None:
            lower, upper = res.conf_int().to_numpy()[-population.p :][list(kept)].T
            larger = np.abs(true) >= np.abs(true).max() / 2
            found["coverage_of_larger"] = np.mean(
                ((lower <= true) & (true <= upper))[larger]
            )
    return found


@cache
def true_slopes(population, method, kept, count, share):
    """With normal predictors, they are a multiple of the hidden risk's own slopes."""
    correlation, covariance = (
        population.correlation[np.ix_(kept, kept)],
        population.covariance[list(kept)],
    )
    solve = truth.pls_coefficients if method == "PLSR" else truth.pcr_coefficients
    if (slopes := solve(correlation, covariance, count)) is None:
        return None
    total = population.noise**2 + sum(factor.effect**2 for factor in population.factors)
    return slopes * multiple(round(slopes @ covariance, 2), total, share)


@cache
def multiple(explained, total, share):
    """Fit the outcome, in very many rows, to a score that explains so much risk."""
    rng, n = np.random.default_rng(0), 50_000
    score = rng.normal(size=n) * max(explained, 0.005) ** 0.5
    y, status = observed(
        score + rng.normal(size=n) * (total - explained) ** 0.5, share, rng
    )
    likelihood = (
        PartialLikelihood(Lifetimes(y, status)) if share is None else Logistic(y)
    )
    columns = np.array([np.ones(n), score])[None, int(share is None) :]
    return likelihood.maximum(columns, np.ones((1, n)), 1e-6).point[0, -1]
