"""How far rows lie from those that the components were fitted to.

A row that was fitted lies closer than a new one would, and with many predictors far
closer. So every limit comes from rows that a refit held out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from dimred.arrays import Bools, Floats, Rows, column_squares, ratio
from dimred.inference.resampling import Resampling
from dimred.numerics.partition import Partition
from dimred.numerics.rules.rule import Reduction
from dimred.numerics.threads import serial_if_small

SCORE, RESIDUAL, OVERALL = range(3)
OUTLIER_LEVEL = 0.001
N_FOLDS = 10
ENOUGH_HELD_OUT = 500
# About eight standard deviations: a wild row must not widen the limits that judge it.
WILD_SPREADS = 6
ALWAYS_FAR = 10
# The excess of a row in which a constant column differs by more than single precision.
NEVER_SEEN, SAME_VALUE = 100.0, 1e-6
# A smaller share of the largest eigenvalue, or of a row's squared length, is rounding.
LEAST_EIGENVALUE, LEAST_RESIDUAL = 1e-10, 1e-18


class Ruler:
    """Measures three squared distances from one fit, over the predictors it uses.

    Hotelling's T² lies within the components, and Q is what they miss. The noisiest
    directions dominate Q and can hide a spike elsewhere, so the overall distance is
    Mahalanobis's in all directions, with the median eigenvalue added to each.
    """

    def __init__(self, reduction: Reduction) -> None:
        sample, p = reduction.sample, reduction.sample.n_predictors
        # Picking columns by number copies the data, which a slice does not.
        kept = reduction.kept if len(reduction.kept) < p else slice(p)
        self._sample, self._kept = sample, kept
        self._scale = reduction.batch.scale[0, kept]
        self._weights = reduction.weights[kept] * ratio(1.0, reduction.lengths)
        self._loadings = reduction.projections[kept].T
        self._df = (sample.nobs - 1) * sample.total_weight / sample.nobs
        root: Any = sample.x_root[:, kept] * self._scale
        if len(root) > root.shape[1]:
            root = np.linalg.qr(root, mode="r")
        values, vectors = np.linalg.eigh(root @ root.T)
        real = values > LEAST_EIGENVALUE * values.max(initial=0)
        self._ridge = np.median(values[real]) if real.any() else 1.0
        self._root, self._mix = root, vectors / np.sqrt(values + self._ridge)

    def measure(self, rows: Rows) -> Floats:
        """Return the distances (m, 3) of rows of covariates and predictors."""
        covariates, x = rows
        found = np.empty((len(x), 3))
        for at in self._sample.pieces(len(x)):
            z = self._sample.freed(covariates[at], x[at], self._kept) * self._scale
            scores, squares = z @ self._weights, column_squares(z.T)
            missed = column_squares((z - scores @ self._loadings).T)
            found[at, SCORE] = column_squares(scores.T) * self._df
            found[at, RESIDUAL] = missed * (missed > LEAST_RESIDUAL * squares)
            beyond = squares - column_squares((z @ self._root.T @ self._mix).T)
            found[at, OVERALL] = beyond / self._ridge * self._df
        return found


@dataclass(frozen=True)
class RowDistances:
    """Each row's T² and Q, and its ``excess``: an outlier's is above 1."""

    score_distance: Floats
    residual_distance: Floats
    excess: Floats

    @property
    def columns(self) -> dict[str, Any]:
        return vars(self) | {"outlier": self.excess > 1}

    @property
    def any_far(self) -> bool:
        """Whether rows lie further out than the heavy tail of ordinary data explains.

        The fewer the rows that reach some excess, the greater it must be.
        """
        excess = np.sort(self.excess[~np.isnan(self.excess)])[::-1]
        share = np.arange(1, len(excess) + 1) / len(excess)
        return bool(np.any(excess > np.minimum(share**-0.5, ALWAYS_FAR)))


class Reach:
    """The region in which rows like the fitted ones lie."""

    def __init__(self, reduction: Reduction, resampling: Resampling) -> None:
        self._reduction, self._units = reduction, resampling.units
        with serial_if_small(reduction.sample.root.size):
            self._ruler = Ruler(reduction)
        self._held_out: dict[int, Floats] = {}

    def of_new(self, rows: Rows) -> RowDistances:
        found = self._ruler.measure(rows)
        excess = np.maximum(self._excess(found), NEVER_SEEN * self._departs(rows))
        return RowDistances(found[:, SCORE], found[:, RESIDUAL], excess)

    def _departs(self, rows: Rows) -> Bools:
        """Mark the rows that move a column which never moved, given the covariates."""
        sample, (covariates, x) = self._reduction.sample, rows
        idle = np.flatnonzero(sample.squares[: sample.n_predictors] == 0)
        sizes = sample.raw_norm[idle] / sample.ones_norm
        moved = np.abs(sample.freed(covariates, x, idle)) > SAME_VALUE * sizes
        still = ~sample.covariate_factors.columns.any(axis=0)
        means = sample.covariate_mean[still]
        shifted = np.abs(covariates[:, still] - means) > SAME_VALUE * np.abs(means)
        return np.logical_or(moved.any(axis=1), shifted.any(axis=1))

    def of_fitted(self) -> RowDistances:
        """Measure the fitted rows, and judge each by the refit that held it out."""
        found = self._ruler.measure(self._reduction.sample.rows()[:2])
        excess = np.empty(len(found))
        for fold in range(len(self._folds)):
            excess[self._folds[fold]] = self._excess(self._refit(fold))
        return RowDistances(found[:, SCORE], found[:, RESIDUAL], excess)

    @cached_property
    def limits(self) -> Floats:
        """The three distances that an ordinary new row rarely exceeds."""
        needed = np.flatnonzero(self._folds.starts < ENOUGH_HELD_OUT)
        held_out = np.vstack([self._refit(int(fold)) for fold in needed])
        return np.array([_limit(column) for column in held_out.T])

    def _excess(self, found: Floats) -> Floats:
        judged = [SCORE, OVERALL]
        excess = ratio(found[:, judged], self.limits[judged]).max(axis=1)
        return np.where(np.isnan(found[:, SCORE]), np.nan, excess)

    @cached_property
    def _folds(self) -> Partition:
        """Deal the units in the order of their scores, whatever the order of rows."""
        reduction = self._reduction
        scores = reduction.sample.rows()[1] @ reduction.directions[:, 0]
        ranks = np.argsort(np.argsort(np.bincount(self._units, scores)))
        return Partition.of_labels((ranks % N_FOLDS)[self._units])

    def _refit(self, fold: int) -> Floats:
        """Return the distances of a fold's rows from a fit to all the others."""
        if fold not in self._held_out:
            whole, held = self._reduction, self._folds[fold]
            covariates, x, _ = whole.sample.rows()
            with serial_if_small(whole.sample.root.size):
                rest = whole.sample.refitted(np.delete(np.arange(len(x)), held))
                # As many predictors must be kept, or the distances would not compare.
                rule = whole.rule.for_noise(whole.batch)
                ruler = Ruler(Reduction.of(rest, whole.standardize, rule, whole.count))
                self._held_out[fold] = ruler.measure((covariates[held], x[held]))
        return self._held_out[fold]


def _limit(distances: Floats) -> float:
    """Bound a further draw, given that the cube root of a squared length is normal."""
    roots = np.cbrt(distances)
    middle, upper = np.quantile(roots, [0.5, 0.9], method="lower")
    roots = roots[roots <= middle + WILD_SPREADS * (upper - middle)]
    if (n := len(roots)) < 2:
        return np.inf
    # Two distances are judged, and they share the level.
    multiple = special.stdtrit(n - 1, 1 - OUTLIER_LEVEL / 2) * np.sqrt(1 + 1 / n)
    return float((roots.mean() + multiple * roots.std(ddof=1)) ** 3)
