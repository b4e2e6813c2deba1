"""The level of ``associations``, and its power as a share of the textbook test's.

The textbook's is Pearson's t test, or the F test of a factor, on the working response.
With groups or weights it is the bias-reduced sandwich, on Satterthwaite's df.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats

import dimred
from benchmarks.calibration import Cell, Promise
from benchmarks.calibration.measures import LEVEL, TAIL
from benchmarks.calibration.real_predictors import RealPredictors

ALIKE = "not population.str.contains('spread|weights')"
SPREAD = "population.str.contains('spread')"
NORMAL = "population == 'normal'"
PROMISES = [
    Promise("An independent term has p < 0.05", "null_at_5%", most=0.06, where=ALIKE),
    Promise("It has p < 0.001", "null_at_0.1%", None, 0.002, ALIKE, ".2%"),
    *(
        Promise(
            f"Only the spread depends on it, {rows}: p < 0.05",
            "null_at_5%",
            most=most,
            where=f"{SPREAD} and {where}",
        )
        for rows, where, most in [
            ("13 rows", "n < 20", 0.11),
            ("30 or 40 rows", "20 <= n < 50", 0.09),
            ("from 50 rows", "n >= 50", 0.07),
        ]
    ),
    Promise(
        "With weights: p < 0.05",
        "null_at_5%",
        most=0.07,
        where="population.str.contains('weights')",
    ),
    Promise("False discovery rate", "false_discovery_rate", most=0.07),
    Promise("Any false finding by `fwer`", "fwer", most=0.07),
    *(
        Promise(f"Power over the textbook's, {text}", "power_share", least, where=where)
        for text, least, where in [
            ("13 normal rows", 0.85, f"{NORMAL} and n < 20"),
            ("from 50 normal rows", 0.9, f"{NORMAL} and n >= 50"),
            ("other data", 0.7, f"not {NORMAL}"),
        ]
    ),
    Promise("An interval covers its slope", "coverage", 0.92),
]


@dataclass(frozen=True)
class Relations:
    """Predictors of which the first quarter share a factor with the response.

    Attributes
    ----------
    strength : float
        The t statistic that such a predictor would have in independent normal rows.
    skew : float
        If not zero, everything is lognormal with this standard deviation of its log.
    twist : str or None
        What `draw` changes: see the method of that name.
    """

    strength: float = 2.8
    skew: float = 0.0
    twist: str | None = None
    family: str = "gaussian"

    def draw(self, n, p, rng):
        """Return the predictors, the response, the call's options and the slopes."""
        r = self.strength / np.hypot(self.strength, np.sqrt(n))
        slopes = np.where(np.arange(p) < p // 4, r, 0.0)
        own = rng.normal(size=(n, p + 1))
        options = {}
        if self.twist in ("groups", "uneven_groups"):
            groups = np.arange(n) // 4
            if self.twist == "uneven_groups":
                groups = rng.choice(n // 4, n, p=rng.dirichlet(np.ones(n // 4)))
            own = (own + rng.normal(size=own.shape)[groups]) / np.sqrt(2)
            options["groups"] = groups
        y = own[:, p]
        x = np.outer(y, slopes) + own[:, :p] * np.sqrt(1 - slopes**2)
        if self.skew:
            x, y = np.exp(self.skew * x), np.exp(self.skew * y)
        if twist := getattr(self, self.twist or "", None):
            x, y = twist(x, y, options, rng)
        y = self._outcome(y, options, rng)
        linear = self.family == "gaussian" and not (self.skew or twist)
        return x, y, options, slopes if linear else np.where(slopes, np.nan, 0.0)

    def spread(self, x, y, options, rng):
        """The response spreads five times as far where a common factor is extreme."""
        driver = np.abs(x[:, 0])
        scale = 1 + 4 * (driver - driver.min()) / np.ptp(driver)
        return x[:, :1] + 0.2 * x, rng.normal(size=len(y)) * scale

    def cases(self, x, y, options, rng):
        """A fifth of the rows are cases, whose predictors spread 2.5 times as far."""
        case = np.arange(len(y)) < len(y) // 5
        shifts = (np.arange(x.shape[1]) < x.shape[1] // 4) * self.strength
        x = rng.normal(size=x.shape) * np.where(case, 2.5, 1)[:, None]
        return x + np.outer(case, shifts), 1.0 * case

    def replicates(self, x, y, options, rng):
        """The same, with each row measured twice."""
        x, y = self.cases(x[::2], y[::2], options, rng)
        options["groups"] = rows = np.arange(2 * len(y)) // 2
        return x[rows] + 0.5 * rng.normal(size=x[rows].shape), y[rows]

    def items(self, x, y, options, rng):
        """Everything is 0 or 1."""
        return 1.0 * (x > 0.5), 1.0 * (y >= np.quantile(y, 0.6))

    def factors(self, x, y, options, rng):
        """Every predictor has four unequal levels."""
        levels = np.searchsorted(np.quantile(x, [0.5, 0.8, 0.93]), x)
        return np.array([*"tuvw"])[levels], y

    def covariates(self, x, y, options, rng):
        """Two covariates confound everything."""
        options["covariates"] = z = rng.normal(size=(len(y), 2))
        return x + z.sum(axis=1)[:, None], y + 0.5 * z.sum(axis=1)

    def pairs(self, x, y, options, rng):
        """Subjects who differ widely are measured before and after."""
        options["groups"], after = np.divmod(np.arange(len(y)), 2)
        shifts = (np.arange(x.shape[1]) < x.shape[1] // 4) * 0.3 * self.strength
        subjects = 3 * rng.normal(size=x.shape)[options["groups"]]
        return subjects + rng.normal(size=x.shape) + np.outer(
            after, shifts
        ), 1.0 * after

    def weights(self, x, y, options, rng):
        """The weights are lognormal, and tell nothing."""
        options["weights"] = rng.lognormal(sigma=0.8, size=len(y))
        return x, y

    def heavy_rows(self, x, y, options, rng):
        """Three predictors go with the response until one row in 11 is weighted."""
        light = rng.random(len(y)) < 10 / 11
        options["weights"] = np.where(light, 1.0, 10.0)
        x[:, -3:] = x[:, -1:] + 0.2 * x[:, -3:]
        return x, np.abs(y) * np.sign(x[:, -1]) * np.where(light, 1, -1)

    def _outcome(self, y, options, rng):
        if self.family == "gaussian":
            return y
        risk = stats.zscore(np.log(y) if self.skew else y)
        if self.family == "binomial":
            return 1.0 * (risk > np.quantile(risk, 0.75))
        if self.family == "poisson":
            return 1.0 * rng.poisson(2 * np.exp(0.8 * risk))
        time, end = -special.log_ndtr(risk), rng.exponential(1.5, len(y))
        options["status"] = 1.0 * (time < end)
        return np.minimum(time, end)


@dataclass(frozen=True)
class OnRealPredictors:
    """Rows of a real matrix, a tenth of whose columns go with a simulated response."""

    source: RealPredictors
    family = "gaussian"

    def draw(self, n, p, rng):
        x, y = self.source.sample(n, 0, rng)[0]
        return x, y, {}, np.where(self.source.null, 0.0, np.nan)


def textbook(x, y, options):
    """Return the p-values that a researcher would get elsewhere."""
    n, weights = len(y), options.get("weights", np.ones(len(y)))
    if "status" in options:
        at_risk = np.less_equal.outer(y, y)
        y = options["status"] - options["status"] / at_risk.sum(axis=1) @ at_risk
    if x.dtype.kind == "U":
        levels = [[y[column == level] for level in set(column)] for column in x.T]
        return np.array([stats.f_oneway(*parts).pvalue for parts in levels])
    fixed = np.column_stack([np.ones(n), options.get("covariates", np.empty((n, 0)))])
    both = np.column_stack([x, y]) * np.sqrt(weights)[:, None]
    basis = np.linalg.qr(fixed * np.sqrt(weights)[:, None])[0]
    both -= basis @ (basis.T @ both)
    both /= np.linalg.norm(both, axis=0) + 1e-300
    x, y, df = both[:, :-1], both[:, -1:], n - fixed.shape[1] - 1
    r = np.sum(x * y, axis=0)
    variance = (1 - r**2) / df
    if "groups" in options or "weights" in options:
        groups = np.unique(options.get("groups", np.arange(n)), return_inverse=True)[1]
        member = 1.0 * (np.arange(groups.max() + 1)[:, None] == groups)
        # Regress on whichever of the two is spread more evenly, as for pairs.
        of_x, of_y = member @ x**2, member @ y**2
        shares = np.where(np.sum(of_x**2, axis=0) < np.sum(of_y**2), of_x, of_y)
        scores = member @ (x * y) - shares * r
        variance = np.sum(scores**2 / (1 - shares), axis=0)
        df = 1 / np.sum(shares**2, axis=0) - 1
    return 2 * stats.t.sf(np.abs(r) / np.sqrt(variance + 1e-300), df)


def measure(population, n, p, rng):
    x, y, options, slopes = population.draw(n, p, rng)
    frame, passed = pd.DataFrame(x).add_prefix("x").assign(y=y), dict(options)
    if "covariates" in options:
        frame[["a", "b"]], passed["covariates"] = options["covariates"], "a + b"
    table = dimred.associations(
        "y ~ .", frame, family=population.family, **passed
    ).table
    pvalues, fdr, fwer = table[["pvalue", "fdr", "fwer"]].fillna(1).to_numpy().T
    null, discovered = slopes == 0, fdr < LEVEL
    found = {
        "null_at_5%": np.mean(pvalues[null] < LEVEL),
        "null_at_0.1%": np.mean(pvalues[null] < TAIL),
        "false_discovery_rate": discovered[null].sum() / max(1, discovered.sum()),
        "fwer": np.any(fwer[null] < LEVEL),
    }
    if not null.all():
        usual = textbook(x[:, ~null], y, options)
        found["power_share"] = np.sum(pvalues[~null] < LEVEL), np.sum(usual < LEVEL)
    if not np.isnan(slopes).any() and not null.all():
        truth = slopes * x.std(axis=0, ddof=1)
        covered = (table["ci_lower"] <= truth) & (truth <= table["ci_upper"])
        found["coverage"] = covered[~null].mean()
    return found


def populations(purpose):
    """Yield each name and population, with its shapes."""
    reporting = purpose == "reporting"
    small, middle, large = (13, 30, 60) if reporting else (14, 36, 50)
    normal = Relations(2.8 if reporting else 2.5)
    skewed = replace(normal, skew=0.7 if reporting else 1.0)
    every = [(small, 12), (middle, 12), (large, 12)]
    twisted, wide = partial(replace, normal), (40, 1000)
    yield "normal", normal, every
    yield "skewed", skewed, [*every, (middle, 1000)]
    yield "skewed noise", Relations(0, 1.0), [(small, 200), wide]
    yield "binary items", twisted(twist="items"), every
    yield "factors", twisted(twist="factors"), [(large, 12)]
    yield "skewed factors", replace(skewed, twist="factors"), [(large, 12)]
    yield "covariates", twisted(twist="covariates"), every[:2]
    yield "spread by a factor", Relations(0, twist="spread"), every
    yield "spread by a skewed factor", Relations(0, 0.5, "spread"), every
    yield "cases that spread", twisted(twist="cases"), [wide]
    yield "noise, cases that spread", Relations(0, twist="cases"), [wide, (large, 100)]
    yield "noise, replicates that spread", Relations(0, twist="replicates"), [(80, 500)]
    for twist in ("groups", "uneven_groups", "pairs", "weights"):
        yield twist.replace("_", " "), twisted(twist=twist), [(large, 12)]
    yield "skewed groups", replace(skewed, twist="groups"), [(large, 200)]
    yield "noise, uneven weights", Relations(0, twist="heavy_rows"), [(large, 18)]
    for family in ("binomial", "poisson", "cox"):
        yield family, twisted(family=family), [(middle, 12), (150, 12)]
        yield f"{family}, skewed", replace(skewed, family=family), [(middle, 200)]
        for twist in ("covariates", "groups", "weights"):
            own = twisted(family=family, twist=twist)
            yield f"{family}, {twist}", own, [(large, 12)]
    source = RealPredictors("eyedata" if reporting else "tecator")
    if source.path.exists():
        yield source.name, OnRealPredictors(source), [(small, source.p), (60, source.p)]


def cells(purpose):
    for name, population, shapes in populations(purpose):
        for n, p in shapes:
            own = partial(measure, population, n, p)
            # Where all the terms share one factor, a data set is but one test.
            narrow = 1200 if name == "spread by a factor" else 400
            yield Cell(name, (n, p), "associations", own, narrow if p < 50 else 150)
