"""A sample's rows, arranged by independent unit and coded by term."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints, ratio
from dimred.inference.resampling import Resampling
from dimred.numerics.partition import Partition
from dimred.numerics.terms.bases import TermBases


@dataclass(frozen=True)
class TermRows:
    """The m rows, freed of the covariates. A long unit is compressed to fewer.

    The G units are the folds of the jackknife: rows or groups, or sets of very many.
    Each holds ``nobs`` rows of the data, and has a place in ``ranks`` that sorting the
    data does not change. ``fixed`` (m, c) is the orthonormal basis of the intercept and
    covariates. ``y`` (m, q) is the response, or each class's indicator, of unit length.
    With groups, ``levels`` (m,) is the unit vector within each along which its mean
    lies. ``uneven`` says that groups or weights make the errors far from independent
    and alike.
    """

    units: Partition
    nobs: Ints
    ranks: Ints
    fixed: Floats
    bases: TermBases
    y: Floats
    levels: Floats | None
    uneven: bool

    @classmethod
    def of(cls, resampling: Resampling, starts: Ints) -> Self:
        """Arrange a sample whose term t has the columns from ``starts[t]``."""
        resampling = resampling.within_strata
        sample, sets = resampling.sample, resampling.folds.partition
        if sets.is_single_rows:
            nobs = sizes = sets.sizes
            fixed = sample.fixed_basis(slice(None))
            rows = sample.residual_rows(slice(None))
            ranks = resampling.ranked_units
        else:
            held = list(resampling.folds.held_rows())
            numbers = np.concatenate([part.numbers for part in held])
            least = np.minimum.reduceat(resampling.ranked_units[sets.rows], sets.starts)
            nobs, ranks = sets.sizes[numbers], np.argsort(np.argsort(least[numbers]))
            sizes = np.concatenate([np.full(*part.basis.shape[:2]) for part in held])
            fixed = np.concatenate([own for part in held for own in part.basis])
            rows = np.concatenate([own for part in held for own in part.residuals])
        units, p = Partition(np.arange(len(rows)), sizes), sample.n_predictors
        if (empty := sample.squares == 0).any():
            rows = np.where(empty, 0.0, rows)
        levels = None
        if resampling.groups is not None and sample.intercept:
            lengths = np.sqrt(units.sums(fixed[:, 0] ** 2))
            levels = ratio(fixed[:, 0], np.repeat(lengths, sizes))
        bases = TermBases.of(rows[:, :p], sample.raw_norm[:p], starts)
        y = rows[:, p:] / np.linalg.norm(rows[:, p:], axis=0)
        grouped = resampling.n_units < sample.nobs
        uneven = grouped or resampling.has_sampling_weights
        return cls(units, nobs, ranks, fixed, bases, y, levels, uneven)

    @property
    def df(self) -> int:
        return int(self.nobs.sum()) - self.fixed.shape[1]

    def between(self, columns: Floats) -> float:
        """Return the columns' sum of squares between groups."""
        if self.levels is None:
            return 0.0
        return float(np.sum(self.units.sums((columns.T * self.levels).T) ** 2))
