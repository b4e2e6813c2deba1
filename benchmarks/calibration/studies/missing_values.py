"""Imputed and pooled fits, with values missing at random where the response is high.

Bias is the pooled estimate less that of the full data, as a share of the coefficient.
missing_values_by_mice.py, one folder up, gives R's mice the same data sets.
"""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, special

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.measures import LEVEL

IMPUTATIONS = 5
# The rows, the correlation of x with z, the slope, and how steeply gaps follow y.
SETTINGS = {"tuning": (400, 0.3, 0.8, 1.5), "reporting": (300, 0.5, 0.6, 1.0)}
SHARES = {0.1: 60, 0.5: 200}
# The term that holds x, what x is made from a normal score, and the family.
CASES = {
    "normal": ("x", lambda s: s, "gaussian"),
    "skewed": ("x", lambda s: np.exp(0.8 * s), "gaussian"),
    "skewed, then logged": ("np.log(x)", lambda s: np.exp(1.2 * s), "gaussian"),
    "bounded": ("x", lambda s: 100 * special.expit(2 + 1.5 * s), "gaussian"),
    "categories": ("C(x)", lambda s: np.digitize(s, [-0.5, 0.4]) + 1.0, "gaussian"),
    "rare": ("x", lambda s: 1.0 * (s > 1.4), "gaussian"),
    "interaction": ("x * z", lambda s: s, "gaussian"),
    "square": ("x + I(x**2)", lambda s: s, "gaussian"),
    "pupils in schools": ("x", lambda s: s, "gaussian"),
    "a school's own variable": ("x", lambda s: s, "gaussian"),
    "logistic": ("x", lambda s: s, "binomial"),
    "Cox": ("x", lambda s: s, "cox"),
}
# `impute` is not told the formula, so products and curves are not asked of it.
BY_HAND = ["skewed, then logged", "categories", "pupils in schools"]
NOISE = [("PLSR", "binomial", (60, 12)), ("PCR", "gaussian", (100, 9))]

PROMISES = [
    Promise("Bias, as a share of the coefficient", "bias", -0.05, 0.05),
    Promise("An interval covers its coefficient", "coverage", 0.92),
    Promise("A noise response is significant", "model", most=0.07),
    Promise("`associations` finds a noise term", "association", most=0.07),
    Promise("`effect_tree` finds anything in noise", "tree", most=0.07),
    Promise("The cross-validated AUC of noise", "auc", 0.47, 0.53, style=".2f"),
]


def cells(purpose):
    shape = SETTINGS[purpose][0], 2
    for name in CASES:
        for share, data_sets in SHARES.items():
            ways = ['missing="impute"'] + ["impute"] * (name in BY_HAND and share > 0.1)
            for way in ways:
                own = partial(measure, purpose, name, share, way)
                yield Cell(f"{name}; {share:.0%} missing", shape, way, own, data_sets)
    for method, family, size in NOISE:
        own = partial(measure_noise, method, family, size)
        yield Cell("noise; 25% missing", size, method, own, 150)


def drawn(purpose, name, share, rng):
    """Return the full data, the same with gaps in x, and the true coefficient."""
    (n, r, slope, steepness), (term, shaped, family) = SETTINGS[purpose], CASES[name]
    school, in_schools = np.arange(n) // 8, "school" in name
    own, level = rng.normal(size=(2, n))[:, school] * in_schools
    z, score = rng.normal(size=(2, n))
    score = own if "own" in name else r * z + np.sqrt(1 - r**2) * score + own / 2
    x = shaped(score)
    column = {"C(x)": x == 2, "x * z": x * z, "x + I(x**2)": x**2}.get(term, x)
    column = np.log(x) if "log" in term else column
    truth = {"bounded": 1 / 20, "rare": 2, "categories": 2}.get(name, 1) * slope
    eta = truth * column + z / 2 + x / 2 * ("*" in term) + 0.7 * level
    full = pd.DataFrame({"y": eta + rng.normal(size=n), "x": x, "z": z})
    cause = full["y"]
    if family == "binomial":
        full["y"] = cause = 1.0 * (eta + rng.logistic(size=n) > 0.5)
    if family == "cox":
        due, lost = rng.weibull(1.5, n) * np.exp(-eta / 1.5), rng.exponential(2, n)
        full["y"], full["died"] = np.minimum(due, lost), 1.0 * (due < lost)
        cause = full["died"] + z / 2
    if in_schools:
        full["school"] = [f"school {number}" for number in school]
    lots = rng.random(n)
    if "own" in name:
        cause, lots = cause.groupby(school).transform("mean"), lots[school]
    push = steepness * (cause - cause.mean()) / cause.std()
    shift = optimize.brentq(lambda a: special.expit(a + push).mean() - share, -20, 20)
    return (
        full,
        full.assign(x=full["x"].mask(lots < special.expit(shift + push))),
        truth,
    )


def fitted(name, data, **options):
    term, _, family = CASES[name]
    options |= {"status": "died"} if family == "cox" else {}
    options |= {"groups": "school"} if "school" in name else {}
    if family == "gaussian":
        return dimred.OLS.from_formula(f"y ~ z + {term}", data, **options).fit()
    model = dimred.GLM.from_formula(f"y ~ z + {term}", data, family=family, **options)
    return model.fit()


def judged(name, full, res, truth):
    at = -2 if name == "categories" else -1
    lower, upper = res.conf_int().iloc[at]
    error = res.params.iloc[at] - fitted(name, full).params.iloc[at]
    if np.isnan(error):
        return {}  # no row with the rare value was seen
    return {"bias": error / truth, "coverage": lower <= truth <= upper}


def measure(purpose, name, share, way, rng):
    full, holed, truth = drawn(purpose, name, share, rng)
    if way == "impute":
        res = dimred.pool(fitted(name, d) for d in dimred.impute(holed, IMPUTATIONS))
    else:
        res = fitted(name, holed, missing="impute", m=IMPUTATIONS)
    return judged(name, full, res, truth) if hasattr(res, "fits") else {}


def measure_noise(method, family, size, rng):
    x = rng.normal(size=size) + rng.normal(size=(size[0], 1))
    y = rng.normal(size=size[0])
    x[rng.random(size) < 0.5 * special.expit(y)[:, None]] = np.nan
    y = y > np.median(y) if family == "binomial" else y
    model = getattr(dimred, method)(
        y, x, family=family, missing="impute", m=IMPUTATIONS
    )
    res = model.fit(2)
    found = {"model": res.f_pvalue < LEVEL}
    if family == "binomial":
        return found | {"auc": res.auc_cv}
    return found | {
        "association": (dimred.associations(res).table["pvalue"] < LEVEL).mean(),
        "tree": len(dimred.effect_tree(res).findings) > 0,
    }
