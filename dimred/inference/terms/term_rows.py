"""A sample's rows, arranged by independent unit and coded by term."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints, ratio, transposed
from dimred.numerics.linear.leverage import Whitening
from dimred.numerics.sample import Sample
from dimred.numerics.terms.bases import TermBases


@dataclass(frozen=True)
class Units:
    """G runs of consecutive rows, m in all. Work is batched over runs of one size."""

    sizes: Ints

    def __len__(self) -> int:
        return len(self.sizes)

    def totals(self, rows: Floats) -> Floats:
        """Sum rows (m, ...) within each unit, (G, ...)."""
        if len(rows) == len(self):
            return rows
        return np.concatenate([batch.sum(axis=1) for batch in self._batches(rows)])

    def cross_squares(self, left: Floats, right: Floats) -> Floats:
        """Return ‖A'B‖² (G,) for each unit's rows A and B, by the cheaper product."""
        found = []
        for a, b in zip(self._batches(left), self._batches(right), strict=True):
            if a.shape[1] < b.shape[2]:
                squares = (a @ transposed(a)) * (b @ transposed(b))
            else:
                squares = (transposed(a) @ b) ** 2
            found.append(squares.sum(axis=(1, 2)))
        return np.concatenate(found)

    def held_out(self, basis: Floats, resid: Floats) -> Floats:
        """Return each unit's errors (m,) when it is left out of a fit on ``basis``."""
        errors = []
        for rows, own in zip(self._batches(basis), self._batches(resid), strict=True):
            whitening = Whitening.of(rows)
            errors.append(whitening.apply(whitening.apply(own[..., None])).ravel())
        return np.concatenate(errors)

    def _batches(self, rows: Floats) -> Iterator[Floats]:
        start = 0
        for count, size in self._runs:
            stop = start + count * size
            yield rows[start:stop].reshape(count, size, *rows.shape[1:])
            start = stop

    @cached_property
    def _runs(self) -> list[tuple[int, int]]:
        runs = np.split(self.sizes, np.flatnonzero(np.diff(self.sizes)) + 1)
        return [(len(run), int(run[0])) for run in runs]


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

    units: Units
    nobs: Ints
    ranks: Ints
    fixed: Floats
    bases: TermBases
    y: Floats
    levels: Floats | None
    uneven: bool

    @classmethod
    def of(cls, resampling: Resampling, starts: Ints, strata: Ints | None) -> Self:
        """Arrange a sample whose term t has the columns from ``starts[t]``."""
        if strata is not None:
            covariates, x, y = resampling.sample.rows()
            weights = resampling.sample.row_weights
            x = centred_within(x, weights, strata)
            covariates = centred_within(covariates, weights, strata)
            within = Sample.of(x, y, covariates, weights=resampling.sample.weights)
            resampling = replace(resampling, sample=within)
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
        y = rows[:, p:] / np.linalg.norm(rows[:, p:], axis=0)
        grouped = resampling.n_units < sample.nobs
        uneven = grouped or resampling.has_sampling_weights
        return cls(units, nobs, ranks, fixed, bases, y, levels, uneven)

    @property
    def df(self) -> int:
        """The degrees of freedom that the intercept and covariates leave."""
        return int(self.nobs.sum()) - self.fixed.shape[1]


def centred_within(x: Floats, weights: Floats, strata: Ints) -> Floats:
    """Take each stratum's weighted means from the columns."""
    totals = np.zeros((strata.max() + 1, x.shape[1]))
    np.add.at(totals, strata, x * weights[:, None])
    return x - ratio(totals, np.bincount(strata, weights)[:, None])[strata]


def _unstacked(stack: Floats) -> Floats:
    return stack.reshape(stack.shape[0] * stack.shape[1], stack.shape[2])
