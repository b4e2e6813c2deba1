"""Several classes: the model's test, held-out accuracy and `associations`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.measures import LEVEL


@dataclass(frozen=True)
class Population:
    """Classes of the given sizes, whose predictors share a factor.

    ``shift`` moves three predictors of each class. With ``confounding`` a covariate
    differs between the classes, and moves every predictor.
    """

    sizes: tuple[int, ...]
    width: int
    skewed: bool = False
    confounding: float = 0.0
    group_size: int = 1
    weighted: bool = False
    shift: float = 0.0

    def draw(self, rng):
        """Return the classes, the predictors and the model's other options."""
        y = np.repeat(np.arange(len(self.sizes)), self.sizes)
        n, options = len(y), {"family": "multinomial"}
        x = 0.6 * rng.normal(size=(n, 1)) + 0.8 * rng.normal(size=(n, self.width))
        x += self.shift * (np.arange(self.width) // 3 == y[:, None])
        if self.group_size > 1:
            options["groups"] = labels = np.arange(n) // self.group_size
            x += rng.normal(size=x.shape)[labels]
        if self.confounding:
            options["covariates"] = z = self.confounding * y + rng.normal(size=n)
            x += z[:, None]
        if self.weighted:
            options["weights"] = rng.lognormal(0, 0.6, n)
        return y, np.exp(x) if self.skewed else x, options


def populations(purpose):
    m = {"tuning": 9, "reporting": 12}[purpose]
    return {
        "small": Population((m // 2,) * 3, 12),
        "wide": Population((m,) * 4, 200),
        "a rare class, skewed": Population((3 * m, m, 4), 30, skewed=True),
        "a confounder": Population((2 * m, m, m), 30, confounding=1.0),
        "groups": Population((3 * m, 2 * m, m), 30, group_size=3),
        "weights": Population((2 * m, 2 * m, m), 30, weighted=True),
        "signal": Population((m,) * 3, 30, shift=0.7),
    }


PROMISES = [
    Promise("Noise is significant", "model", most=0.07),
    Promise("Noise has p < 0.01", "model_at_1%", most=0.02),
    Promise("`associations` finds something in noise", "any_term", most=0.07),
    Promise("Held-out balanced accuracy less that of new rows", "excess", most=0.03),
    Promise("Useless predictors show a gain", "gain", most=0.07),
    Promise("An interval holds the balanced accuracy", "covers_accuracy", 0.9),
    Promise("An interval holds the log loss", "covers_loss", 0.9),
    Promise("A real signal is significant", "power_of_model"),
]


def cells(purpose):
    for name, population in populations(purpose).items():
        shape = sum(population.sizes), population.width
        for method in "PCR", "PLSR", "SPCR":
            yield Cell(name, shape, method, partial(tested, population, method), 500)
        yield Cell(name, shape, "PLSR, held out", partial(held, population), 200)
        if not population.shift:
            yield Cell(name, shape, "associations", partial(terms, population), 400)


def tested(population, method, rng):
    """The test depends on no tuning, so none is done."""
    y, x, options = population.draw(rng)
    own = {"n_features": 6} if method == "SPCR" else {}
    pvalue = getattr(dimred, method)(y, x, **options).fit(3, **own).f_pvalue
    if population.shift:
        return {"power_of_model": pvalue < LEVEL}
    return {"model": pvalue < LEVEL, "model_at_1%": pvalue < 0.01}


def held(population, rng):
    y, x, options = population.draw(rng)
    res = dimred.PLSR(y, x, **options).fit()
    found = res.performance().iloc[[0, 2]]
    if population.confounding:
        return {"gain": (found["gain_lower"] > 0).any()}
    more = replace(population, sizes=tuple(40 * n for n in population.sizes))
    y, x, _ = more.draw(rng)
    new = res.validate(x, y)
    truth = [new.balanced_accuracy, new.log_loss]
    covers = (found["ci_lower"] <= truth) & (found["ci_upper"] >= truth)
    return {
        "excess": res.balanced_accuracy_cv - truth[0],
        "covers_accuracy": covers.iloc[0],
        "covers_loss": covers.iloc[1],
    }


def terms(population, rng):
    y, x, options = population.draw(rng)
    table = dimred.associations(dimred.PLSR(y, x, **options).fit(1)).table
    return {"any_term": table["fdr"].min() < LEVEL}
