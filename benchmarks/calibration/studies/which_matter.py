"""The error rates and power of ``associations`` and ``effect_tree``."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.catalogue import POPULATIONS
from benchmarks.calibration.measures import LEVEL, TAIL
from benchmarks.calibration.real_predictors import RealPredictors

# On real predictors, which have no blocks, a set of at most this many pins an effect.
SMALL_SET = 10
FROM_CATALOGUE = [
    "noise",
    "noise, unequal variances",
    "noise, groups",
    "skewed",
    "unequal variances",
    "binary items",
    "two classes",
]
PROTOTYPE = "population in ['triples', 'fours']"

PROMISES = [
    Promise("`associations`: a null term has p < 0.05", "null_at_5%", most=0.07),
    Promise(
        "`associations`: a null term has p < 0.001",
        "null_at_0.1%",
        most=0.002,
        style=".2%",
    ),
    Promise("`associations`: false discovery rate", "false_discovery_rate", most=0.07),
    Promise("`associations`: any false finding by `fwer`", "fwer", most=0.07),
    Promise("`associations`: a related term is found by `fdr`", "power_of_fdr"),
    Promise("`associations`: a related term is found by `fwer`", "power_of_fwer"),
    Promise(
        "`effect_tree`: any false finding, n > p", "error", most=0.07, where="n > p"
    ),
    Promise(
        "`effect_tree`: any false finding, p > n", "error", most=0.07, where="p > n"
    ),
    Promise(
        "`effect_tree`: an effect is pinned to its block, in triples and fours",
        "pinned",
        0.85,
        where=PROTOTYPE,
    ),
    Promise(
        "`effect_tree`: an effect is pinned, in the other populations",
        "pinned",
        where=f"not ({PROTOTYPE})",
    ),
]


@dataclass(frozen=True)
class Blocks:
    """Independent blocks of ``size`` predictors; the first of each may have an effect.

    Attributes
    ----------
    correlation : float
        Between any two of a block.
    twist : str or None
        "unequal": the errors' variance grows with the square of the last predictor.
        "skewed": the errors and predictors are exponential. "covariate": one confounds
        everything. "groups": rows come in fours, which share half of every variance.
        "weights": rows are sampled ten times as often where the error is high.
        "factors": each block's last predictor is cut into three unequal levels.
    """

    size: int
    correlation: float
    effects: tuple[float, ...] = ()
    twist: str | None = None

    def draw(self, n, p, rng):
        """Return a frame, the options of the call, and the columns with an effect."""
        shared = np.repeat(self._variates(n, -(-p // self.size), rng), self.size, 1)
        x = np.sqrt(self.correlation) * shared[:, :p]
        x += np.sqrt(1 - self.correlation) * self._variates(n, p, rng)
        error, options = self._variates(n, 1, rng)[:, 0], {}
        if self.twist == "unequal":
            error *= np.sqrt((1 + 2 * x[:, -1] ** 2) / 3)
        if self.twist == "groups":
            options["groups"] = np.arange(n) // 4
        if self.twist == "weights":
            # The errors lean on the last predictor in the sample, until weighted.
            high = rng.random(n) < 10 / 11
            error = np.abs(error) * np.sign(x[:, -1]) * np.where(high, 1, -1)
            options["weights"] = np.where(high, 1.0, 10.0)
        causes = self.size * np.arange(len(self.effects))
        frame = as_frame(x, x[:, causes] @ self.effects + error)
        if self.twist == "covariate":
            z = rng.normal(size=(n, 3))
            frame = frame.add(z.sum(axis=1), axis=0).join(
                pd.DataFrame(z, columns=[*"abc"])
            )
            options["covariates"] = "a + b + c"
        if self.twist == "factors":
            for name in frame.columns[self.size - 1 : p : self.size]:
                frame[name] = np.array([*"uvw"])[np.searchsorted([0, 1], frame[name])]
        return frame, options, causes

    def related(self, p):
        return np.arange(p) < self.size * len(self.effects)

    def _variates(self, n, width, rng):
        if self.twist == "skewed":
            return rng.exponential(size=(n, width)) - 1
        own = rng.normal(size=(n, width))
        if self.twist != "groups":
            return own
        return (own + rng.normal(size=(n, width))[np.arange(n) // 4]) / np.sqrt(2)


@dataclass(frozen=True)
class OnRealPredictors:
    """A real matrix as it stands, with effects on columns drawn at random."""

    source: RealPredictors
    effects: tuple[float, ...]
    size = SMALL_SET

    def draw(self, n, p, rng):
        x = self.source.sample(n, 0, rng)[0][0]
        causes = rng.choice(p, len(self.effects), replace=False)
        return as_frame(x, x[:, causes] @ self.effects + rng.normal(size=n)), {}, causes


@dataclass(frozen=True)
class VariableCases:
    """A fifth of the rows are cases, whose predictors spread more but have no shift."""

    spread: float

    def draw(self, n, p, rng):
        case = np.arange(n) < n // 5
        x = rng.normal(size=(n, p)) * np.where(case, self.spread, 1.0)[:, None]
        return as_frame(x, case.astype(float)), {}, []

    def related(self, p):
        return np.zeros(p, dtype=bool)


@dataclass(frozen=True)
class Events:
    """A binary outcome with 20% events, or times of which about 40% are censored."""

    blocks: Blocks
    family: str

    def draw(self, n, p, rng):
        frame, _, causes = self.blocks.draw(n, p, rng)
        frame["z"] = frame.iloc[:, p - 1] + rng.normal(size=n)
        risk = frame["y"] + 0.5 * frame["z"]
        options = {"family": self.family, "covariates": "z"}
        if self.family == "binomial":
            return frame.assign(y=risk > risk.quantile(0.8)), options, causes
        time = rng.exponential(np.exp(-risk))
        end = rng.exponential(2.0, size=n)
        frame = frame.assign(y=np.minimum(time, end), event=time < end)
        return frame, options | {"status": "event"}, causes

    def related(self, p):
        return self.blocks.related(p)


@dataclass(frozen=True)
class Catalogued:
    """A population of the other studies."""

    population: object

    def draw(self, n, p, rng):
        x, y = self.population.sample(n, 1, rng)[0]
        return as_frame(x, y), {"groups": self.population.groups(n)}, []

    def related(self, p):
        return ~self.population.null


def as_frame(x, y):
    names = [f"x{at}" for at in range(x.shape[1])]
    return pd.DataFrame(np.column_stack([x, y]), columns=[*names, "y"])


def measure_associations(population, n, p, rng):
    frame, options, _ = population.draw(n, p, rng)
    table = dimred.associations("y ~ .", frame, **options).table
    related = population.related(p)
    pvalues, fdr, fwer = table[["pvalue", "fdr", "fwer"]].to_numpy().T
    discovered = fdr < LEVEL
    found = {
        "null_at_5%": np.mean(pvalues[~related] < LEVEL),
        "null_at_0.1%": np.mean(pvalues[~related] < TAIL),
        "false_discovery_rate": discovered[~related].sum() / max(1, discovered.sum()),
        "fwer": np.any(fwer[~related] < LEVEL),
    }
    if related.any():
        found["power_of_fdr"] = discovered[related].mean()
        found["power_of_fwer"] = np.mean(fwer[related] < LEVEL)
    return found


def measure_tree(population, n, p, rng):
    frame, options, causes = population.draw(n, p, rng)
    sets = dimred.effect_tree("y ~ .", frame, **options).findings["terms"]
    names = [f"x{at}" for at in causes]
    found = {"error": any(set(names).isdisjoint(terms) for terms in sets)}
    if names:
        small = {
            term for terms in sets if len(terms) <= population.size for term in terms
        }
        found["pinned"] = np.mean([name in small for name in names])
    return found


def association_cells(purpose):
    reporting = purpose == "reporting"
    shapes = [(13, 13), (60, 18), (50, 200)] if reporting else [(14, 12), (40, 120)]
    for n, p in shapes:
        for name in FROM_CATALOGUE:
            yield name, (n, p), Catalogued(POPULATIONS[purpose][name](p))
        blocks = Blocks(3, 0.95, (1.0,)) if reporting else Blocks(4, 0.6, (1.2,))
        for twist in ("covariate", "weights", "factors"):
            yield twist, (n, p), replace(blocks, twist=twist)
        for family in ("binomial", "cox") if n >= 30 else ():
            yield family, (n, p), Events(blocks, family)
        yield "variable cases", (n, p), VariableCases(2.0 if reporting else 2.5)
    source = RealPredictors("eyedata" if reporting else "tecator")
    yield source.name, (60, source.p), Catalogued(source)


def tree_cells(purpose):
    if purpose == "reporting":
        narrow, wide = (60, 18), (80, 200)
        exact, split = Blocks(3, 0.95, (1.0, 1.0)), Blocks(3, 0.9, (1.0, 1.0))
        yield "triples", narrow, exact, 400
        yield "triples", wide, split, 150
        yield "fours", (100, 160), Blocks(4, 0.92, (1.0, 1.0, 1.0)), 150
        yield "fives at 0.95", (90, 150), Blocks(5, 0.95, (2.0, -1.0, 1.0, 0.5)), 100
        yield "eights at 0.75", (70, 240), Blocks(8, 0.75, (1.5, 1.0, -1.0)), 100
        real = OnRealPredictors(RealPredictors("riboflavin", 0.0), (1.5, -1.5, 1.0))
        yield "riboflavin", (71, real.source.p), real, 150
    else:
        narrow, wide = (48, 20), (72, 120)
        exact, split = Blocks(4, 0.9, (1.0, 1.2)), Blocks(4, 0.85, (1.2, 1.0))
        yield "fours at 0.9", narrow, exact, 400
        for correlation in (0.6, 0.75, 0.85, 0.97):
            blocks = Blocks(6, correlation, (1.0, 1.0, 1.0))
            yield f"sixes at {correlation}", wide, blocks, 100
        real = OnRealPredictors(RealPredictors("riboflavin", 0.0), (2.0, 2.0, 2.0))
        yield "riboflavin", (71, real.source.p), real, 100
        real = OnRealPredictors(RealPredictors("eyedata", 0.0), (1.5, 1.5, 1.5))
        yield "eyedata", (80, real.source.p), real, 100
    for twist in ("unequal", "skewed", "covariate", "groups", "weights", "factors"):
        yield twist, narrow, replace(exact, twist=twist), 400
        yield f"noise, {twist}", narrow, replace(exact, effects=(), twist=twist), 400
        yield twist, wide, replace(split, twist=twist), 60


def cells(purpose):
    for name, shape, population in association_cells(purpose):
        measure = partial(measure_associations, population, *shape)
        yield Cell(name, shape, "associations", measure, 400 if shape[1] < 50 else 200)
    for name, shape, population, data_sets in tree_cells(purpose):
        measure = partial(measure_tree, population, *shape)
        yield Cell(name, shape, "effect_tree", measure, data_sets)
