"""Every resample's problem, from a sample's rows written out once.

A row drawn c times counts as one row times the root of c. So the resamples share the
sample's rows, and one matrix product serves them all.
"""

from typing import Any

import numpy as np

from dimred.arrays import Bools, Floats, Scaling, column_squares, product, transposed
from dimred.numerics.folds import MIN_SHARE_KEPT
from dimred.numerics.rules.batch import Batch, Deletion
from dimred.numerics.sample import Sample
from dimred.numerics.sample.sample import column_scale


class Reweighting:
    def __init__(self, sample: Sample, standardize: Scaling) -> None:
        self.sample, self.standardize = sample, standardize
        self._fixed = sample.fixed_basis(slice(None))
        self._rows = sample.residual_rows(slice(None)) * (sample.squares > 0)
        self._squares = self._rows**2

    def problems(self, counts: Floats) -> tuple[Bools, Any]:
        """Return which resamples can do without a refit, and their problems.

        The others lack a covariate's level, or nearly all of a column's spread. The
        problems are a batch, the responses' scale (B, q), and how far each moves back
        the columns' fit on the intercept and covariates, (B, fixed, p + q).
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
        is_exact = squares > MIN_SHARE_KEPT * totals
        safe &= is_exact.all(axis=1, where=sample.squares > 0)
        if not sample.scales_by_squares:
            centred = self._rows + self._fixed[:, 1:] @ sample.covariate_part
            level, totals = self._fixed[:, 0], counts @ centred**2
            means = (counts * level) @ centred
            moved = means / (counts @ level**2)[:, None]
            spread = totals - means * moved
            safe &= np.all(spread >= MIN_SHARE_KEPT * totals, axis=1)
            spread /= 1 - sample.level_shares(moved / sample.ones_norm)
        if not safe.any():
            return safe, None
        squares, basis = squares[safe], basis[safe]
        scale = column_scale(squares, spread[safe], sample.nobs, self.standardize)
        redraw = Deletion(basis, basis, stretch[safe])
        y = redraw.apply(self._rows[:, p:].T * scale[:, p:, None])
        batch = Batch(self._rows[:, :p], scale[:, :p], squares[:, :p], y, redraw)
        return safe, (batch, scale[:, p:], -(whitening @ along)[safe])
