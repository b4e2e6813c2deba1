"""The default fits of PCR, PLSR and SPCR to classes, survival times and counts.

A population's numeric response is taken as each row's hidden risk.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from itertools import product

import numpy as np
from scipy import stats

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
# Each shape's data sets for PLSR and PCR. SPCR has a third as many.
SHAPES = {
    "tuning": {(32, 12): 120, (56, 150): 60},
    "reporting": {(30, 13): 120, (60, 200): 60},
}
THINNING = {"PCR": 1, "PLSR": 1, "SPCR": 3}
WIDEST, WIDEST_DATA_SETS = {"tuning": (56, 1500), "reporting": (60, 2000)}, 40
# The model's test alone is cheap: each family's outcome, and its numbers of rows.
TESTED = {
    "50% events": [13, 60],
    "20% events": [60],
    "40% censored": [13, 60],
    "counts": [13, 60],
}
# Over the root of the rows, these give the textbook's test a power near two thirds.
FAINTNESS = {"50% events": 3.6, "20% events": 4.0, "40% censored": 4.2, "counts": 2.4}
NEW_ROWS = 300
STEEPNESS = {"binomial": 3.0, "cox": 1.5}

PROMISES = [
    Promise("Noise is significant", "model", most=0.06),
    Promise("It has p < 0.001", "model_at_0.1%", most=0.002, style=".2%"),
    Promise("Its first component is significant", "first_component", most=0.06),
    *(
        Promise(
            f"The model's power over the textbook's, at {n} rows",
            "share_of_textbook",
            least,
            where=f"n == {n}",
            style=".0%",
        )
        for n, least in [(13, 0.85), (60, 0.9)]
    ),
    Promise("A null predictor has p < 0.05", "null_at_5%", most=0.07),
    Promise("A null predictor has p < 0.001", "null_at_0.1%", most=0.002, style=".2%"),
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
    kinds = POPULATIONS[purpose]
    for (outcome, sizes), method in product(TESTED.items(), THINNING):
        for n in sizes:
            noise = partial(level, kinds["noise, lognormal"](13), n, outcome, method)
            yield Cell(f"noise, lognormal, {outcome}", (n, 13), method, noise, 500)
            signal = partial(power, kinds["strong factors"](13), n, outcome, method)
            yield Cell(f"faint factors, {outcome}", (n, 13), method, signal, 300)
    plan = [
        (name, shape, method, data_sets // THINNING[method])
        for (shape, data_sets), name, method in product(
            SHAPES[purpose].items(), NAMES, THINNING
        )
        if name != "weak factor" or shape[1] > shape[0]
    ]
    plan.append(("weak factor", WIDEST[purpose], "PLSR", WIDEST_DATA_SETS))
    for (name, (n, p), method, data_sets), outcome in product(plan, OUTCOMES):
        one = partial(measure, name, kinds[name](p), n, OUTCOMES[outcome], method)
        yield Cell(f"{name}, {outcome}", (n, p), method, one, data_sets)


def level(population, n, outcome, method, rng):
    """Counts are negative binomial here, with a variance of four times their mean."""
    x, risk = population.draw(n, rng)
    counts = rng.negative_binomial(1, 0.25, n)
    y, options = _response(outcome, risk, counts, rng)
    return measures.of_level(
        measures.fixed_fit(getattr(dimred, method)(y, x, **options))
    )


def power(population, n, outcome, method, rng):
    """PCR's textbook test is the likelihood ratio's, so counts are Poisson here."""
    x, risk = replace(population, noise=0.0).draw(n, rng)
    risk *= FAINTNESS[outcome] / n**0.5
    y, options = _response(outcome, risk, rng.poisson(3 * np.exp(risk)), rng)
    res = measures.fixed_fit(getattr(dimred, method)(y, x, **options))
    if method != "PCR":
        return measures.of_power(res, measures.plain_permutation(res, rng))
    plain = dimred.GLM(y, res.components.scores, **options).fit(cov_type="nonrobust")
    deviance = 2 * (plain.llf - plain.llnull)
    return measures.of_power(res, stats.chi2.sf(deviance, res.n_components))


def _response(outcome, risk, counts, rng):
    if outcome == "counts":
        return counts, {"family": "poisson"}
    y, status = observed(risk, OUTCOMES[outcome], rng)
    return y, {"family": "binomial" if status is None else "cox", "status": status}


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
        gap = res.concordance_cv - Pairs(new_y, new_status).measure(predicted).value
    else:
        gap = res.auc_cv - Pairs(1.0 - new_y, new_y).measure(predicted).value
    found["reported_less_true"] = gap
    if name == "strong factors":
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
