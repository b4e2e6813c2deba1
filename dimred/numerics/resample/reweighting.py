"""Bootstrap resamples as reweightings of the sample's rows, many at a time.

A row drawn c times counts as one row times the root of c. So the resamples share the
sample's rows, and one matrix product serves them all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from dimred.numerics.arrays import (
    EPS,
    Bools,
    Floats,
    Ints,
    column_squares,
    product,
    transposed,
)
from dimred.numerics.linear.equation import coefficients
from dimred.numerics.linear.leverage import CANNOT_BE_SPARED
from dimred.numerics.memory import CACHE_BLOCK
from dimred.numerics.resample.folds import MIN_SHARE_KEPT
from dimred.numerics.rules.batch import Batch, Deletion
from dimred.numerics.sample.sample import Sample, column_scale
from dimred.numerics.threads import in_parallel


def counted(resamples: Iterable[Ints], nobs: int, most: int) -> Iterator[Floats]:
    """Yield how often each row is drawn, (B, n), for ``most`` resamples at a time."""
    rest = iter(resamples)
    while some := list(islice(rest, max(1, most))):
        yield np.array([np.bincount(rows, minlength=nobs) for rows in some], float)


def resampled_changes(
    basis: Floats, resid: Floats, resamples: Iterable[Ints]
) -> Floats:
    """Return how far each resample moves a fit on an orthonormal basis (n, k): (B, k).

    Where a resample cannot estimate the model, the change is the smallest that fits.
    """
    (n, k), columns = basis.shape, np.ascontiguousarray(basis.T)

    def changes(counts: Floats) -> Floats:
        drawn = columns * np.sqrt(counts)[:, None]
        grams = drawn @ transposed(drawn)
        totals = ((counts * resid) @ basis)[..., None]
        # The ridge only lets the factorization finish where there is no inverse.
        ridge = 8 * k * EPS * counts.max() * np.eye(k)
        pivots = np.diagonal(np.linalg.cholesky(grams + ridge), axis1=1, axis2=2)
        weak = pivots.min(axis=1) ** 2 < MIN_SHARE_KEPT
        found = np.empty(totals.shape)
        found[~weak] = np.linalg.solve(grams[~weak], totals[~weak])
        if weak.any():
            inverses = np.linalg.pinv(grams[weak], CANNOT_BE_SPARED, hermitian=True)
            found[weak] = inverses @ totals[weak]
        return found[..., 0]

    pieces = counted(resamples, n, 2 * CACHE_BLOCK // basis.size)
    return np.concatenate(in_parallel(changes, pieces))


@dataclass(frozen=True)
class Reweighted:
    """The problems of B resamples.

    Attributes
    ----------
    y_scale : (B, q)
    shift : (B, fixed, p + q)
        How far each moves back the columns' fit on the intercept and covariates.
    """

    sample: Sample
    batch: Batch
    y_scale: Floats
    shift: Floats

    def coefficients(self, slopes: Floats) -> Floats:
        """Complete slopes (B, p, q) with the level and the covariates' coefficients."""
        p = self.sample.n_predictors
        shift = self.shift[..., p:] - self.shift[..., :p] @ slopes
        return coefficients(self.sample, slopes, shift)


class Reweighting:
    """A sample's rows, written out once for all its resamples."""

    def __init__(self, sample: Sample, standardize: bool) -> None:
        self.sample, self.standardize = sample, standardize
        self._fixed = sample.fixed_basis(slice(None))
        self._rows = sample.residual_rows(slice(None)) * (sample.squares > 0)
        self._squares = self._rows**2

    def problems(self, counts: Floats) -> tuple[Bools, Reweighted | None]:
        """Return which resamples can do without a refit, and their problems.

        The others lack a covariate's level, or nearly all of a column's spread.
        """
        sample, p = self.sample, self.sample.n_predictors
        stretch = np.sqrt(counts)[:, None]
        drawn = self._fixed.T * stretch
        shares, vectors = np.linalg.eigh(drawn @ transposed(drawn))
        whitening = vectors / np.sqrt(np.maximum(shares, MIN_SHARE_KEPT))[:, None]
        basis = transposed(whitening) @ drawn
        along, totals = product(basis * stretch, self._rows), counts @ self._squares
        squares = spread = totals - column_squares(along)
        safe = shares[:, 0] > MIN_SHARE_KEPT
        safe &= np.all(
            squares > MIN_SHARE_KEPT * totals, axis=1, where=sample.squares > 0
        )
        if len(sample.covariate_part) or sample.levels.terms:
            level, totals = self._fixed[:, 0], counts @ self._centred**2
            means = (counts * level) @ self._centred
            moved = means / (counts @ level**2)[:, None]
            spread = totals - means * moved
            safe &= np.all(spread >= MIN_SHARE_KEPT * totals, axis=1)
            spread /= 1 - sample.level_shares(moved / sample.level_norm)
        if not safe.any():
            return safe, None
        squares, basis = squares[safe], basis[safe]
        scale = column_scale(squares, spread[safe], sample.nobs, self.standardize)
        redraw = Deletion(basis, basis, stretch[safe])
        y = redraw.apply(self._rows[:, p:].T * scale[:, p:, None])
        batch = Batch(self._rows[:, :p], scale[:, :p], squares[:, :p], y, redraw)
        shift = -(whitening @ along)[safe]
        return safe, Reweighted(sample, batch, scale[:, p:], shift)

    @cached_property
    def _centred(self) -> Floats:
        return self._rows + self._fixed[:, 1:] @ self.sample.covariate_part
