"""A sample's rows, arranged by independent unit and coded by term."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints, ratio
from dimred.numerics.resample.folds import Folds
from dimred.numerics.resample.partition import MAX_LEFT_OUT_SINGLY, Partition
from dimred.numerics.resample.units import Units, row_squares
from dimred.numerics.terms.bases import TermBases


@dataclass(frozen=True)
class TermRows:
    """The m rows, freed of the covariates. A long unit is compressed to fewer.

    Attributes
    ----------
    nobs : (G,)
        The rows of the data in each unit.
    fixed : (m, c)
        The orthonormal basis of the intercept and covariates.
    y : (m,)
        Of unit length.
    levels : (m,) or None
        With groups, the unit vector within each along which its mean lies.
    uneven : bool
        Whether groups or weights make the rows' errors far from independent and alike.
    """

    units: Units
    nobs: Ints
    fixed: Floats
    bases: TermBases
    y: Floats
    levels: Floats | None
    uneven: bool

    @classmethod
    def of(cls, resampling: Resampling, starts: Ints) -> TermRows:
        """Arrange a sample whose term t has the columns from ``starts[t]``."""
        sample, labels = resampling.sample, resampling.units
        if resampling.n_units > MAX_LEFT_OUT_SINGLY:
            sets = Partition.random(labels, MAX_LEFT_OUT_SINGLY, resampling.seed)
        else:
            sets = Partition.of_labels(labels)
        if sets.is_single_rows:
            nobs = sizes = sets.sizes
            everything = slice(None)
            fixed, rows = (
                sample.fixed_basis(everything),
                sample.residual_rows(everything),
            )
        else:
            held = list(Folds(sample, sets).held_rows())
            nobs = np.concatenate([sets.sizes[part.numbers] for part in held])
            sizes = np.concatenate([np.full(*part.basis.shape[:2]) for part in held])
            fixed = np.vstack([_unstacked(part.basis) for part in held])
            rows = np.vstack([_unstacked(part.residuals) for part in held])
        units, p = Units(sizes), sample.n_predictors
        if (empty := sample.squares == 0).any():
            rows = np.where(empty, 0.0, rows)
        levels = None
        if resampling.groups is not None and sample.intercept:
            lengths = np.sqrt(units.totals(fixed[:, 0] ** 2))
            levels = ratio(fixed[:, 0], np.repeat(lengths, sizes))
        bases = TermBases.of(rows[:, :p], sample.raw_norm[:p], starts)
        y = rows[:, p] / np.linalg.norm(rows[:, p])
        grouped = resampling.n_units < sample.nobs
        uneven = grouped or resampling.has_sampling_weights
        return cls(units, nobs, fixed, bases, y, levels, uneven)

    @property
    def df(self) -> int:
        """The degrees of freedom that the intercept and covariates leave."""
        return int(self.nobs.sum()) - self.fixed.shape[1]

    def keys(self) -> Floats:
        """Return a number for each unit by which to deal them in any row order."""
        spread = row_squares(self.bases.columns) / len(self.bases)
        return self.units.totals(spread + self.y**2)


def _unstacked(stack: Floats) -> Floats:
    return stack.reshape(stack.shape[0] * stack.shape[1], stack.shape[2])
