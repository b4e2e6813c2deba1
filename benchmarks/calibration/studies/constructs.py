"""Rotated principal components of simulated questionnaires."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.optimize import linear_sum_assignment

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.measures import LEVEL

# A fit to this many rows stands in for the population.
POPULATION_ROWS = 400_000
FOLLOW_UP = 1.5
SKEWED_ANSWERS = (-1.6, -1.0, -0.4, 0.4)


@dataclass(frozen=True)
class Questionnaire:
    """Scales of items, a response of variance 1, and a last construct with no effect.

    Every third item is reversed. Rows of a group share a third of every variance.
    """

    effects: tuple[float, ...]
    items: int
    loading: float
    correlation: float = 0.4
    cuts: tuple[float, ...] = ()
    unequal: bool = False
    group_size: int = 1
    family: str = "gaussian"

    @property
    def key(self):
        signs = np.where(np.arange(self.items) % 3 == 2, -1, 1)
        return np.kron(np.eye(len(self.effects)), signs[:, None])

    def groups(self, n):
        return np.arange(n) // self.group_size if self.group_size > 1 else None

    def draw(self, n, rng):
        def normal(width):
            own = rng.normal(size=(n, width))
            if (groups := self.groups(n)) is None:
                return own
            shared = rng.normal(size=(groups[-1] + 1, width))[groups]
            return (2**0.5 * own + shared) / 3**0.5

        r, effects, key = self.correlation, np.array(self.effects), self.key
        traits = r**0.5 * normal(1) + (1 - r) ** 0.5 * normal(len(effects))
        x = self.loading * traits @ key.T
        x += (1 - self.loading**2) ** 0.5 * normal(len(key))
        explained = r * effects.sum() ** 2 + (1 - r) * effects @ effects
        error = (1 - explained) ** 0.5 * normal(1)[:, 0]
        if self.unequal:
            error *= np.sqrt((1 + traits[:, -1] ** 2) / 2)
        y = traits @ effects + error
        if self.family == "binomial":
            y = 1.0 * (y > 0.5)
        elif self.family == "cox":
            y = np.minimum(np.exp(-y), FOLLOW_UP)
        x = 1.0 * np.searchsorted(self.cuts, x) if self.cuts else x
        return x, y


POPULATIONS = {
    "tuning": {
        "two scales": (Questionnaire((0.5, 0), 5, 0.7), [100, 300]),
        "five scales": (Questionnaire((0.5, 0.2, 0, 0, 0), 5, 0.6, 0.3), [100]),
    },
    "reporting": {
        "two reliable scales": (Questionnaire((0.6, 0), 8, 0.8), [100, 300]),
        "two short scales": (Questionnaire((0.6, 0), 4, 0.7), [300]),
        "skewed answers": (
            Questionnaire((0.4, 0.2, 0), 6, 0.75, cuts=SKEWED_ANSWERS, unequal=True),
            [100],
        ),
        "five weak scales": (Questionnaire((0.3, 0.3, 0, 0, 0), 4, 0.6, 0.3), [100]),
        "classes of 8": (Questionnaire((0.4, 0.2, 0), 6, 0.75, group_size=8), [200]),
        "binary outcome": (Questionnaire((0.5, 0), 6, 0.75, family="binomial"), [100]),
        "survival times": (Questionnaire((0.5, 0), 6, 0.75, family="cox"), [100]),
    },
}
OBLIQUE = "method != 'varimax'"
PROMISES = [
    Promise("An interval covers the strongest construct's coefficient", "first", 0.92),
    Promise("An interval covers the weakest construct's coefficient", "last", 0.92),
    Promise(
        "A construct with no effect is significant",
        "irrelevant",
        most=0.1,
        where=OBLIQUE,
    ),
    Promise(
        "The same with scale means in place of components",
        "irrelevant_mean",
        where=OBLIQUE,
    ),
    Promise("The same after varimax", "irrelevant", where="method == 'varimax'"),
    Promise("The strongest construct is significant", "power", where=OBLIQUE),
    Promise("An idle moderator is significant", "moderation", most=0.07),
    Promise("A slope that one level reverses is found", "moderation_power"),
    Promise(
        "An idle moderator has p < 0.005", "moderation_tail", most=0.01, style=".2%"
    ),
    Promise("An interval covers a slope at one level", "slope_coverage", 0.92),
]


def cells(purpose):
    for name, (population, sizes) in POPULATIONS[purpose].items():
        for n in sizes:
            methods = ["promax", "oblimin"] if n == sizes[0] else ["promax", "varimax"]
            for method in methods if population.family == "gaussian" else methods[:1]:
                shape = n, len(population.key)
                yield Cell(
                    name, shape, method, partial(measure, population, n, method), 800
                )


def rotate(population, x, y, method, groups=None):
    """Return the rotated components, with the position and sign of each scale's."""
    status = y < FOLLOW_UP if population.family == "cox" else None
    model = dimred.PCR(y, x, family=population.family, status=status)
    res = model.fit(len(population.effects), groups=groups)
    rotated = res.components.rotated(method)
    likeness = population.key.T @ rotated.loadings.to_numpy()
    scales, at = linear_sum_assignment(np.abs(likeness), maximize=True)
    return rotated, at, np.sign(likeness[scales, at])


@cache
def true_coefficients(population, method):
    data = population.draw(POPULATION_ROWS, np.random.default_rng(0))
    rotated, at, signs = rotate(population, *data, method)
    return rotated.params.to_numpy()[at] * signs


def covers(table, truth):
    return ((table["ci_lower"] <= truth) & (truth <= table["ci_upper"])).to_numpy()


def measure(population, n, method, rng):
    (x, y), groups = population.draw(n, rng), population.groups(n)
    rotated, at, signs = rotate(population, x, y, method, groups)
    table = rotated.summary_frame().iloc[at]
    truth = true_coefficients(population, method) * signs
    significant, covered = table["pvalue"].to_numpy() < LEVEL, covers(table, truth)
    found = {
        "first": covered[0],
        "last": covered[-1],
        "power": significant[0],
        "irrelevant": significant[-1],
    }
    numeric = population.family == "gaussian"
    if numeric:
        means = dimred.OLS(y, x @ population.key)
        means = means.fit(cov_type="jackknife", groups=groups)
        found["irrelevant_mean"] = means.pvalues.iloc[-1] < LEVEL
    if method != "promax" or n > 200:
        return found
    rare = np.arange(n) % 3 == 0
    idle = rotated.moderation(rare)
    if numeric:
        turned, own, _ = rotate(population, x, np.where(rare, -y, y), method, groups)
        found["moderation_power"] = turned.moderation(rare).pvalues.iloc[own[0]] < LEVEL
    return found | {
        "moderation": (idle.pvalues < LEVEL).mean(),
        "moderation_tail": (idle.pvalues < 0.005).mean(),
        "slope_coverage": covers(idle.slopes.xs(True, level=1).iloc[at], truth).mean(),
    }
