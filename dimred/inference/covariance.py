"""Covariances of estimates, each kept as a factor F with covariance F F'."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dimred.arrays import Floats, Ints, column_squares, ratio
from dimred.inference.bias_reduction import BiasReduction
from dimred.inference.resampling import Resampling
from dimred.numerics.equation import LinearFit
from dimred.numerics.folds import Folds
from dimred.numerics.leverage import (
    CANNOT_BE_SPARED,
    RowDeletions,
    deletion_effects,
    lone_directions,
)
from dimred.numerics.partition import Partition
from dimred.numerics.refits import resampled_changes
from dimred.numerics.sample.sample import kish_size

SANDWICHES = ("HC0", "HC1", "HC2", "HC3", "HAC", "cluster", "CR2")
# No default is among these, and they keep their textbook degrees of freedom.
PLAIN_SANDWICHES = ("HC0", "HC1", "HC2", "HAC", "cluster")


@dataclass(frozen=True)
class Covariance:
    """A factor (P, m), and the degrees of freedom of the t tests that use it.

    ``joint_df`` is one less than the units that it was estimated from, or their
    effective number, if a joint test must allow for that. ``filled`` counts the
    directions in which the classical variance had to stand in. ``by_leverage`` says
    that ``df`` is that of one estimate; r estimates together have (r + 1) / 2 times as
    many. With groups or weights, ``along`` (P, k) writes the estimates in the
    coordinates of a ``design``, which gives each its own `dfs`.
    """

    factor: Floats
    df: float
    joint_df: float | None = None
    filled: int = 0
    by_leverage: bool = False
    is_bias_reduced: bool = False
    design: BiasReduction | None = None
    along: Floats | None = None

    @classmethod
    def of_matrix(cls, matrix: Floats, df: float) -> Self:
        """Factorize a covariance whose variances are of like size."""
        values, vectors = np.linalg.eigh(matrix)
        roots = np.sqrt(np.abs(values)) * (values > 1e-14 * values[-1])
        return cls(vectors * roots, df)

    def mapped(self, matrix: Floats) -> Self:
        """Return the covariance of ``matrix @ estimates``."""
        along = None if self.along is None else matrix @ self.along
        return replace(self, factor=matrix @ self.factor, along=along)

    def after(self, count: int) -> Self:
        """Return the covariance of all but the first ``count`` estimates."""
        along = None if self.along is None else self.along[count:]
        return replace(self, factor=self.factor[count:], along=along)

    def filled_with(self, columns: Floats) -> Self:
        """Add the variance of directions that the residuals cannot measure."""
        if not columns.shape[1]:
            return self
        factor = np.hstack([self.factor, columns])
        return replace(self, factor=factor, filled=columns.shape[1])

    def for_weights(self, resampling: Resampling) -> Self:
        """Allow for a few heavy rows or groups carrying most of this estimate.

        A variance sums squared weights, so by Satterthwaite's argument its degrees of
        freedom are the effective number of those. This serves where no design does.
        """
        if (weights := resampling.sample.weights) is None:
            return self
        totals = np.bincount(resampling.units, weights).astype(float)
        squares = np.bincount(resampling.units, weights**2).astype(float)
        most = np.inf if self.joint_df is None else self.df
        joint_df = min(kish_size(totals) - 1, most)
        df = min(self.df, max(kish_size(squares) - 1, 1.0))
        return replace(self, df=df, joint_df=joint_df)

    def for_design(self, asked: Resampling, fit: LinearFit, along: Any = None) -> Self:
        """Allow for groups and weights, in estimates ``along`` a fit's coordinates."""
        if not asked.is_uneven:
            return self
        design = BiasReduction(fit.basis(), asked.sample.weights, asked.unit_rows)
        along = np.eye(fit.basis_map.shape[1]) if along is None else along
        return replace(self.for_weights(asked), design=design, along=along)

    @cached_property
    def dfs(self) -> Floats | float:
        """Each estimate's degrees of freedom, or one number for all."""
        if self.design is None or self.along is None or not self.df > 0:
            return self.df
        unit = self.along * ratio(1.0, np.linalg.norm(self.along, axis=1))[:, None]
        found = np.nan_to_num(self.design.df(unit), nan=self.df)
        return np.clip(found, 1.0, len(self.design.units) - 1.0)

    @cached_property
    def together(self) -> tuple[float, float | None]:
        """The df of a typical estimate, and those that a joint test must allow for.

        CR2 has Tipton and Pustejovsky's (2015). The jackknife's larger variances make
        up for leverage themselves, so there the number of units serves.
        """
        if self.design is None or self.along is None or not self.along.any():
            return self.df, self.joint_df
        typical, joint = self.design.joint_df(self.along)
        joint = max(joint, len(self.along))
        typical = min(typical, len(self.design.units) - 1)
        return typical, joint if self.is_bias_reduced else self.joint_df

    def for_leverage(self, scores: Floats, folds: Ints) -> Self:
        """Allow for a few rows carrying most of the variance of unit scores (n, k).

        This is Satterthwaite's argument again, as Bell and McCaffrey (2002) use it.
        """
        shares = np.array([np.bincount(folds, score**2) for score in scores.T])
        df = min(self.df, max(1, int(len(shares) / np.sum(shares**2) + 1e-9)))
        return replace(self, df=df, by_leverage=True)

    @property
    def errors(self) -> Floats:
        return np.sqrt(column_squares(self.factor.T))


def jackknife(replicates: Floats) -> Covariance:
    """Use up replicates (G, P), one for each set of rows left out."""
    count = len(replicates)
    replicates -= replicates.mean(axis=0)
    replicates *= np.sqrt((count - 1) / count)
    return Covariance(replicates.T, count - 1, joint_df=count - 1)


def bootstrap(replicates: Floats, n_units: int) -> Covariance:
    """Use up replicates (B, P), one for each resample of the units."""
    replicates -= replicates.mean(axis=0)
    replicates /= np.sqrt(len(replicates) - 1)
    return Covariance(replicates.T, n_units - 1, joint_df=n_units - 1)


def coordinate_covariance(
    fit: LinearFit, cov_type: str, asked: Resampling, known: RowDeletions | None = None
) -> Covariance:
    """Return the covariance of a fit's orthonormal coordinates, the basis held fixed.

    In those coordinates the bread of every sandwich is the identity, so no
    ill-conditioned matrix is ever inverted. HC3 is read from any ``known`` deletions.
    The type "leverage" is the jackknife, with the df that leverage leaves.
    """
    size = fit.basis_map.shape[1]
    df = fit.sample.nobs - size
    sigma = np.sqrt(ratio(fit.ssr, df, np.nan))
    if fit.is_exact:
        df = 0  # Rounding error is no sample of anything, so it supports no test.
    if cov_type == "nonrobust" or df == 0 or size == 0:
        return Covariance(np.eye(size) * sigma, df)
    if known and known.spread is not None and not np.isnan(known.errors).any():
        return Covariance.of_matrix(known.spread, df).for_design(asked, fit)
    if cov_type == "leverage":
        basis, resid, sets = _rows_by_fold(fit, asked.folds)
        found = jackknife(deletion_effects(basis, resid, sets)[0])
        found = found.for_leverage(basis[:, fit.sample.n_fixed :], sets.labels)
        return found.filled_with(sigma * lone_directions(basis, sets.labels))
    basis, resid, units = fit.basis(), fit.resid(), asked.units
    if cov_type == "jackknife":
        sets = asked.folds.partition  # of long data, these hold several units each
        found, units = jackknife(deletion_effects(basis, resid, sets)[0]), sets.labels
    elif cov_type == "bootstrap":
        changes = resampled_changes(basis, resid, asked.resamples())
        found = bootstrap(changes, asked.n_units)
    else:
        found = _sandwich(basis, resid, cov_type, asked)
    found = found.filled_with(sigma * lone_directions(basis, units))
    del basis  # The design makes its own.
    return found if cov_type in PLAIN_SANDWICHES else found.for_design(asked, fit)


def _rows_by_fold(fit: LinearFit, folds: Folds) -> tuple[Floats, Floats, Partition]:
    """Return the basis and residuals from the folds, which compress long data."""
    p, fixed = fit.sample.n_predictors, fit.sample.n_fixed
    weights = np.column_stack([fit.basis_map[-p:, fixed:], fit.coefficients[-p:]])
    parts, labels = [], []
    for held in folds.held_rows():
        values = held.residuals[..., :p] @ weights
        values[..., -1] = held.residuals[..., p + fit.response] - values[..., -1]
        parts.append(np.concatenate([held.basis, values], axis=2))
        labels.append(np.repeat(held.numbers, values.shape[1]))
    rows = np.concatenate([part.reshape(-1, part.shape[2]) for part in parts])
    return rows[:, :-1], rows[:, -1], Partition.of_labels(np.concatenate(labels))


def _sandwich(basis: Floats, resid: Floats, kind: str, asked: Resampling) -> Covariance:
    (n, size), count = basis.shape, asked.n_units
    if kind == "CR2":
        sums = BiasReduction(basis, asked.sample.weights, asked.unit_rows).scores(resid)
        found = Covariance.of_matrix(sums.T @ sums, count - 1)
        return replace(found, joint_df=count - 1, is_bias_reduced=True)
    from statsmodels.stats import sandwich_covariance as sandwich

    if kind in ("HC2", "HC3"):
        kept = 1 - column_squares(basis.T)
        power = 0.5 if kind == "HC2" else 1.0
        resid = resid * ratio(kept > CANNOT_BE_SPARED, np.abs(kept) ** power)
    scores, df = basis * resid[:, None], n - size
    if kind == "cluster":
        meat = sandwich.S_crosssection(scores, asked.units)
        meat, df = meat * count / (count - 1) * (n - 1) / df, count - 1
    elif kind == "HAC":
        meat = sandwich.S_hac_simple(scores, nlags=asked.maxlags)
    else:
        meat = sandwich.S_white_simple(scores) * (n / df if kind == "HC1" else 1)
    return Covariance.of_matrix(meat, df)
