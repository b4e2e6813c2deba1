"""The error rates and power of ``effect_tree``."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

import dimred
from benchmarks.calibration import Cell, Promise

PROMISES = [
    Promise("any false finding", "error", most=0.07),
    Promise("an effect is pinned to its block", "pinned"),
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
    family : str
        Other than "gaussian", the response is cut at its top third, is the log of the
        mean of counts, or is the log hazard of times of which about 40% are censored.
    """

    size: int
    correlation: float
    effects: tuple[float, ...] = ()
    twist: str | None = None
    family: str = "gaussian"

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
        if self.family == "binomial":
            frame["y"] = frame["y"] > frame["y"].quantile(2 / 3)
        if self.family == "poisson":
            frame["y"] = rng.poisson(np.exp(0.5 + frame["y"] / 2))
        if self.family == "cox":
            # An error of its own would make the hazards other than proportional.
            time, end = (
                rng.exponential(np.exp(error - frame["y"])),
                rng.exponential(2, n),
            )
            frame = frame.assign(y=np.minimum(time, end), event=time < end)
            options["status"] = "event"
        return frame, options | {"family": self.family}, causes

    def _variates(self, n, width, rng):
        if self.twist == "skewed":
            return rng.exponential(size=(n, width)) - 1
        own = rng.normal(size=(n, width))
        if self.twist != "groups":
            return own
        return (own + rng.normal(size=(n, width))[np.arange(n) // 4]) / np.sqrt(2)


def as_frame(x, y):
    names = [f"x{at}" for at in range(x.shape[1])]
    return pd.DataFrame(np.column_stack([x, y]), columns=[*names, "y"])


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


def populations(purpose):
    if purpose == "reporting":
        narrow, long, blocks = (60, 18), (150, 12), Blocks(3, 0.95, (1.0, 1.0))
    else:
        narrow, long, blocks = (48, 20), (100, 16), Blocks(4, 0.9, (1.0, 1.2))
    yield "plain", narrow, blocks
    for twist in ("unequal", "skewed", "covariate", "groups", "weights", "factors"):
        yield twist, narrow, replace(blocks, twist=twist)
    for family in ("binomial", "poisson", "cox"):
        yield family, narrow, replace(blocks, family=family)
        for twist in ("skewed", "groups"):
            yield (
                f"{family}, {twist}",
                long,
                replace(blocks, twist=twist, family=family),
            )


def cells(purpose):
    for name, shape, population in populations(purpose):
        noise = replace(population, effects=())
        for label, own in [(name, population), (f"noise, {name}", noise)]:
            count = 400 if own.family == "gaussian" else 200 if own is noise else 100
            yield Cell(
                label, shape, "effect_tree", partial(measure_tree, own, *shape), count
            )
