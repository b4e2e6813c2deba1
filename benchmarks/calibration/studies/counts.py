"""Overdispersed counts, GLM where R's tests fail, and proportional hazards."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.measures import LEVEL

METHODS = ["GLM", "PCR", "PLSR", "SPCR"]


@dataclass(frozen=True)
class Population:
    """Predictors that share a factor, and an outcome that may follow the first.

    ``shape`` is that of the gamma which multiplies each mean, so that counts are
    negative binomial. ``exposure`` and ``group_effect`` are spreads on the log scale.
    """

    size: tuple[int, int]
    family: str = "poisson"
    mean: float = 5.0
    shape: float = 1.0
    exposure: float = 0.0
    covariate: float = 0.0
    group_size: int = 1
    group_effect: float = 0.0
    weighted: bool = False
    slope: float = 0.0

    def draw(self, rng):
        """Return the response, predictors, covariate and the model's other options."""
        (n, p), labels = self.size, np.arange(self.size[0]) // self.group_size
        shared = rng.normal(size=(n, 1))
        x = 0.6 * shared + 0.8 * rng.normal(size=(n, p))[labels]
        z = (shared + rng.normal(size=(n, 1))) / 2**0.5 if self.covariate else x[:, :0]
        eta = self.slope * x[:, 0] + self.covariate * z.sum(axis=1)
        eta += self.group_effect * rng.normal(size=n)[labels]
        options = {"family": self.family}
        if self.group_size > 1:
            options["groups"] = labels
        if self.weighted:
            options["weights"] = rng.lognormal(0, 0.7, n)
        if self.family == "binomial":
            return rng.random(n) < special.expit(eta - 0.7), x, z, options
        if self.family == "cox":
            due, lost = rng.exponential(np.exp(-eta)), rng.exponential(2, n)
            return np.minimum(due, lost), x, z, options | {"status": due < lost}
        days = rng.lognormal(0, self.exposure, n)
        mean = self.mean * days * np.exp(eta) * rng.gamma(self.shape, 1 / self.shape, n)
        return rng.poisson(mean), x, z, options | {"exposure": days}


def populations(purpose):
    """The reporting populations have other sizes and spreads than the tuning ones."""
    n, shape = {"tuning": (40, 1.0), "reporting": (50, 0.7)}[purpose]
    counts = partial(Population, shape=shape)
    found = {
        "small": counts((n // 2, 4)),
        "large counts": counts((2 * n, 8), mean=40.0),
        "rare counts": counts((3 * n, 6), mean=0.3),
        "unequal exposures": counts((2 * n, 6), exposure=1.0),
        "a strong covariate": counts((2 * n, 6), covariate=0.8),
        "groups": counts((3 * n, 6), group_size=6, group_effect=0.6),
        "wide": counts((n, 150)),
        "signal": counts((2 * n, 6), slope=0.4),
    }
    for family in ("binomial", "cox"):
        other = partial(Population, size=(4 * n, 4), family=family)
        found[f"{family}, groups"] = other(group_size=8, group_effect=0.8)
        found[f"{family}, weights"] = other(weighted=True)
        found[f"{family}, few events"] = other(size=(n - 10, 8))
    return found | {"weights": counts((4 * n, 4), weighted=True)}


COMPONENTS = "method != 'GLM'"
PROMISES = [
    Promise("Noise is significant: GLM", "model", most=0.07, where="method == 'GLM'"),
    Promise("Noise is significant: components", "model", most=0.07, where=COMPONENTS),
    Promise("Noise has p < 0.01", "model_at_1%", most=0.02),
    Promise("A coefficient of noise is significant", "coefficient", most=0.07),
    Promise("Proportional hazards are rejected", "drift", most=0.07),
    Promise("A real signal is significant", "power_of_model"),
    Promise("GLM's interval covers a real slope", "coverage", 0.92),
]


def cells(purpose):
    for name, population in populations(purpose).items():
        n, p = population.size
        only_glm = population.family != "poisson" or population.weighted
        for method in METHODS[p >= n : 1 if only_glm else None]:
            # Residuals of unequal variance are the hardest case for a permutation.
            count = 1500 if method == "GLM" or population.covariate else 400
            measured = partial(measure, population, method)
            yield Cell(name, population.size, method, measured, count)
    hazards = Population((100, 30), "cox", slope=0.5)
    for method in [*METHODS[1:], "Ridge"]:
        yield Cell("cox", hazards.size, method, partial(drift, hazards, method))


def drift(population, method, rng):
    y, x, _, options = population.draw(rng)
    own = {"n_features": 8} if method == "SPCR" else {}
    model = getattr(dimred, method)(y, x, **options)
    res = model.fit(50 if method == "Ridge" else 2, cv=5, **own)
    return {"drift": res.proportional_hazards().pvalue < LEVEL}


def measure(population, method, rng):
    y, x, z, options = population.draw(rng)
    if method == "GLM":
        res = dimred.GLM(y, np.hstack([z, x]), **options).fit()
        pvalue = res.f_pvalue
        if z.size:
            pvalue = dimred.compare(dimred.GLM(y, z, **options).fit(), res)
            pvalue = pvalue.table["pvalue"][2]
    else:
        model = getattr(dimred, method)(
            y, x, covariates=z if z.size else None, **options
        )
        own = {"n_features": min(20, x.shape[1] // 2 + 1)} if method == "SPCR" else {}
        res = model.fit(2, **own)
        pvalue = res.f_pvalue
    slopes = slice(-x.shape[1], None)
    if not population.slope:
        found = res.pvalues.iloc[slopes] < LEVEL
        return {
            "model": pvalue < LEVEL,
            "model_at_1%": pvalue < 0.01,
            "coefficient": found.mean(),
        }
    found = {"power_of_model": pvalue < LEVEL}
    if method == "GLM":
        lower, upper = res.conf_int().iloc[slopes].iloc[0]
        found["coverage"] = lower < population.slope < upper
    return found
