"""A sample's rows, arranged by independent unit and coded by term."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints, dots, ratio, transposed
from dimred.numerics.resample.partition import Partition
from dimred.numerics.terms.bases import TermBases


@dataclass(frozen=True)
class TermRows:
    """The m rows, freed of the covariates. A long unit is compressed to fewer.

    The units are the folds of the jackknife: rows or groups, or sets of very many.

    Attributes
    ----------
    nobs : (G,)
        The rows of the data in each unit.
    ranks : (G,)
        The units' places in an order that sorting the data does not change.
    fixed : (m, c)
        The orthonormal basis of the intercept and covariates.
    y : (m, q)
        The response, or each class's indicator, of unit length.
    levels : (m,) or None
        With groups, the unit vector within each along which its mean lies.
    uneven : bool
        Whether groups or weights make the rows' errors far from independent and alike.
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
        """The degrees of freedom that the intercept and covariates leave."""
        return int(self.nobs.sum()) - self.fixed.shape[1]


def cross_squares(units: Partition, left: Floats, right: Floats) -> Floats:
    """Return ‖A'B‖² (G,) for each unit's rows A and B, by the cheaper product."""
    if units.is_single_rows:
        return units.sums(dots(left, left) * dots(right, right))
    found = np.empty(len(units))
    for numbers, rows in units.of_equal_size(left.shape[1] + right.shape[1]):
        a, b = left[rows], right[rows]
        if a.shape[1] < b.shape[2]:
            found[numbers] = ((a @ transposed(a)) * (b @ transposed(b))).sum((1, 2))
        else:
            found[numbers] = ((transposed(a) @ b) ** 2).sum((1, 2))
    return found
