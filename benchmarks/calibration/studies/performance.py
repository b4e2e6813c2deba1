"""performance(): whether its intervals hold what the fit does in the population."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

import dimred
from benchmarks.calibration import Cell, Promise
from dimred.numerics.outcomes.measures import Pairs

NEW_ROWS = 4000


@dataclass(frozen=True)
class Population:
    """Markers of which ``related`` share a factor, and two clinical covariates.

    The outcome follows the factor by ``effect``, and the first covariate by
    ``clinical``. Rows of a group share half the variance of all that is normal.
    """

    size: tuple[int, int]
    family: str = "binomial"
    effect: float = 0.0
    clinical: float = 0.0
    related: int = 5
    level: float = 0.0
    group_size: int = 1
    weighted: bool = False
    strata: int = 1

    def draw(self, rng, n):
        """Return the response, markers, covariates and the model's other options."""
        labels = np.arange(n) // self.group_size
        values = rng.normal(size=(n, self.size[1] + 3))
        options = {}
        if self.group_size > 1:
            values = (values + rng.normal(size=values.shape)[labels]) / 2**0.5
            options["groups"] = labels
        if self.weighted:
            options["weights"] = rng.lognormal(0, 0.6, n)
        factor, age, unseen, x = *values.T[:3], values[:, 3:]
        x[:, : self.related] += factor[:, None]
        z = np.column_stack([age, rng.random(n) < 0.4])
        eta = self.level + self.effect * factor + self.clinical * age
        eta += unseen * (self.group_size > 1)
        if self.family == "gaussian":
            return eta + rng.normal(size=n), x, z, options
        options["family"] = self.family
        if self.family == "binomial":
            return 1.0 * (rng.random(n) < special.expit(eta)), x, z, options
        if self.family == "poisson":
            return rng.poisson(np.exp(eta) * rng.gamma(4, 1 / 4, n)), x, z, options
        site = np.arange(n) % self.strata
        due, lost = rng.exponential(np.exp(-eta - site / 2)), rng.exponential(2, n)
        options |= {"status": due < lost, "strata": site if self.strata > 1 else None}
        return np.minimum(due, lost), x, z, options


def populations(purpose):
    """The reporting populations have other sizes and effects than the tuning ones."""
    n, p, b = {"tuning": (60, 6, 1.3), "reporting": (50, 8, 1.1)}[purpose]
    few, many = partial(Population, (n, p)), partial(Population, (n, 12 * p))
    long = partial(Population, (4 * n, p))
    return {
        "noise": (few(), "GLM PLSR"),
        "signal": (few(effect=b), "GLM"),
        "nearly separated": (few(effect=5 * b), "GLM"),
        "rare events": (long(effect=b, level=-3.0), "GLM"),
        "groups": (long(effect=b, clinical=0.7, group_size=8), "GLM PCR"),
        "weights": (long(effect=b, clinical=0.7, weighted=True), "GLM PCR"),
        "useless markers": (few(clinical=b), "PCR Ridge"),
        "useless markers, wide": (many(clinical=b), "PLSR"),
        "added value": (long(effect=b, clinical=0.8), "PCR"),
        "added value, wide": (
            many(effect=1.5 * b, clinical=0.8, related=15),
            "PLSR SPCR",
        ),
        "cox, useless markers": (few("cox", clinical=0.8), "PLSR"),
        "cox, strata": (few("cox", effect=0.7 * b, strata=3), "GLM"),
        "cox, added value": (many("cox", b, 0.5, related=15), "PCR"),
        "counts": (few("poisson", 0.4 * b, 0.3, level=1.0), "GLM PCR"),
        "numeric": (few("gaussian", b, 0.5), "OLS PLSR"),
        "numeric, groups": (long("gaussian", b, 0.5, group_size=8), "PCR"),
        "numeric, wide": (many("gaussian", b, 0.5, related=15), "Ridge SPCR"),
        "numeric, useless markers": (many("gaussian", clinical=b), "PLSR Ridge"),
    }


PROMISES = [
    Promise("The interval holds the AUC, C, R² or deviance explained", "chief", 0.9),
    Promise("The interval holds the other measures", "others", 0.9),
    Promise("The interval holds the gain", "gain", 0.9),
    Promise("The interval of `validate` holds the chief measure", "validated", 0.9),
    Promise("Useless markers show a gain", "false_gain", most=0.07),
    Promise("Useful markers show a gain", "true_gain"),
    Promise("AUC or C, less the truth", "bias", -0.03, 0.03, style=".3f"),
    Promise("The AUC's interval is this times DeLong's", "width", style=".2f"),
    Promise("DeLong's interval of held-out predictions holds the AUC", "delong"),
]


def cells(purpose):
    for name, (population, methods) in populations(purpose).items():
        for method in methods.split():
            count = 250 if population.family == "gaussian" or method == "GLM" else 150
            count = 60 if method == "SPCR" else count
            measured = partial(measure, population, method)
            yield Cell(name, population.size, method, measured, count)


def truth(res, y, columns, options, cutoff):
    """Return the measures of a fit in many new rows, in the order of its frame."""
    eta = columns @ res.params.to_numpy()[-columns.shape[1] :]
    family = options.get("family")
    if family == "cox":
        return [
            Pairs(y, options["status"], strata=options.get("strata")).measure(eta).value
        ]
    eta += res.params.iloc[0]
    if family == "binomial":
        chance, case = special.expit(eta), y == 1
        return [
            Pairs(1 - y, y).measure(eta).value,
            np.mean((y - chance) ** 2),
            np.mean(np.logaddexp(0, eta) - y * eta),
            (np.mean(chance[case] > cutoff) + np.mean(chance[~case] <= cutoff)) / 2,
        ]
    if family == "poisson":
        own, null = (2 * special.kl_div(y, m).mean() for m in (np.exp(eta), y.mean()))
        return [1 - own / null, own]
    return [1 - np.mean((y - eta) ** 2) / y.var(), np.mean((y - eta) ** 2) ** 0.5]


def delong(y, chance):
    """Return the AUC, and the half width of DeLong's interval."""
    wins = (1 + np.sign(chance[y == 1, None] - chance[y == 0])) / 2
    variance = sum(m.var(ddof=1) / len(m) for m in (wins.mean(0), wins.mean(1)))
    return wins.mean(), 1.96 * variance**0.5


def measure(population, method, rng):
    n, plain = population.size[0], method in ("GLM", "OLS")
    y, x, z, options = population.draw(rng, n)
    if population.family == "binomial" and min(y.sum(), n - y.sum()) < 3:
        return {}
    new_y, new_x, new_z, new_options = population.draw(rng, NEW_ROWS)
    adjusted = {"covariates": z} if population.clinical and not plain else {}
    res = getattr(dimred, method)(y, x, **adjusted, **options).fit()
    cutoff, frame = np.average(y, weights=options.get("weights")), res.performance()
    columns = np.hstack([new_z, new_x]) if adjusted else new_x
    true = np.array(truth(res, new_y, columns, new_options, cutoff))
    held, chief = (frame.ci_lower <= true) & (true <= frame.ci_upper), frame.iloc[0]
    found = {"chief": held.iloc[0], "others": (held.iloc[1:].sum(), len(held) - 1)}
    if population.family in ("binomial", "cox"):
        found["bias"] = chief["value"] - true[0]
    if population.family == "binomial":
        auc, margin = delong(y, res.predictions_cv.to_numpy())
        found["delong"] = abs(auc - true[0]) <= margin
        found["width"] = chief["ci_upper"] - chief["ci_lower"], 2 * margin
    if adjusted:
        alone = (dimred.GLM if "family" in options else dimred.OLS)(
            y, z, **options
        ).fit()
        gain = true[0] - truth(alone, new_y, new_z, new_options, cutoff)[0]
        found["gain"] = chief["gain_lower"] <= gain <= chief["gain_upper"]
        found["true_gain" if population.effect else "false_gain"] = (
            chief["gain_lower"] > 0
        )
    if plain:
        y, x, _, options = population.draw(rng, n)
        groups, _ = options.pop("groups", None), options.pop("family", None)
        other = res.validate(x, y, **options).performance(groups=groups).iloc[0]
        found["validated"] = other["ci_lower"] <= true[0] <= other["ci_upper"]
    return found
