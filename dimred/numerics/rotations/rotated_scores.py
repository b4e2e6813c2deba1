"""A fit's components after rotation, in the whole sample and in every fold.

Z = FΛ' + E, with E orthogonal to the rotated scores F, so whatever outcome was
fitted, standardized slopes β that the components span have coefficients Λ'β on F.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dimred.numerics.arrays import Floats, column_squares, product, ratio, transposed
from dimred.numerics.memory import SCRATCH
from dimred.numerics.progress import progress
from dimred.numerics.resample.folds import FoldBatch, Folds, HeldRows
from dimred.numerics.resample.refits import Method
from dimred.numerics.rotations.rotation import Rotation
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.threads import serial_if_small

# Following a rotation inverts a matrix whose side is the square of this.
MAX_FOLLOWED = 50


@dataclass(frozen=True)
class RotatedFolds:
    """What G refits of the components and their rotation yield.

    ``coefficients`` (G, k, q) are those of each fold's own rotated scores, in the
    responses' units. ``conversions`` (G, k, k) turn the whole sample's into a fold's.
    """

    coefficients: Floats
    conversions: Floats


@dataclass(frozen=True)
class RotatedScores:
    """Scores of unit variance. Their loadings are correlations given the covariates.

    ``signs`` (k,) is -1 for a component that is to be reversed.
    """

    reduction: Reduction
    rotation: Rotation
    signs: Floats

    @classmethod
    def of(cls, reduction: Reduction, method: str, normalize: bool) -> Self:
        """Rotate a sample's components."""
        loadings = ratio(reduction.projections, reduction.batch.lengths[0, :, None])
        rotation = Rotation(loadings, method, normalize)
        return cls(reduction, rotation, np.ones(reduction.count))

    @property
    def matrix(self) -> Floats:
        """What turns the unrotated loadings into the pattern, (k, k)."""
        return self.rotation.matrix * self.signs

    @cached_property
    def axes(self) -> Floats:
        """The rotated scores' directions (k, k) among the unrotated ones."""
        return np.linalg.inv(self.matrix).T

    @cached_property
    def _spread(self) -> Floats:
        """The standard deviations of scores whose part beyond the covariates is 1."""
        sample = self.reduction.sample
        between = sample.covariate_part[:, : sample.n_predictors]
        squares = column_squares(between @ self.reduction.directions @ self.axes)
        return np.sqrt((1 + squares) / (sample.nobs - 1))

    @cached_property
    def weights(self) -> Floats:
        """What turns the centred predictors into the scores, (p, k)."""
        return self.reduction.directions @ self.axes / self._spread

    @property
    def from_alpha(self) -> Floats:
        """What turns the unrotated scores' coefficients into these scores', (k, k)."""
        return (self.matrix * self._spread).T * self.reduction.lengths

    def in_folds(self, folds: Folds, method: Method) -> RotatedFolds:
        """Find and rotate the components of each fold, and fit the outcome to them."""
        sample, count, size = folds.sample, self.reduction.count, len(folds.partition)
        if count > MAX_FOLLOWED:
            raise ValueError(
                f"Errors that allow for the rotation are limited to {MAX_FOLLOWED} "
                f"components, and there are {count}. Keep fewer, or fit with "
                "cov_type='nonrobust' to take the rotation as known."
            )
        coefficients = np.empty((size, count, sample.y_root.shape[1]))
        conversions = np.empty((size, count, count))
        with (
            serial_if_small(sample.root.size),
            progress(None, "Rotating folds", size) as bar,
        ):
            for held in folds.pieces(count, SCRATCH // 6):
                for fold in folds.batches(held, method.standardize):
                    numbers = fold.held.numbers
                    own = held[np.flatnonzero(np.isin(held.numbers, numbers))]
                    found = self._refitted(fold, own, method)
                    coefficients[numbers], conversions[numbers] = found
                    bar.update(len(numbers))
        return RotatedFolds(coefficients, conversions)

    def _refitted(
        self, fold: FoldBatch, held: HeldRows, method: Method
    ) -> tuple[Floats, Floats]:
        batch, count = fold.batch, self.reduction.count
        path = method.rule(batch, count)
        if (supported := path.supported.min()) < count:
            raise ValueError(
                f"The predictors have only {supported} of the {count} components in "
                "one fold, so the fit cannot be resampled. Keep fewer, or fit with "
                "cov_type='nonrobust'."
            )
        loadings = transposed(batch.correlations(path.scores))
        matrix = self.rotation.follow(loadings) * self.signs
        directions = path.weights * batch.scale[:, None] / path.lengths[..., None]
        spread = self._fold_spread(held, np.linalg.solve(matrix, directions))
        pattern = transposed(loadings @ matrix) * np.sqrt(batch.squares)[:, None]
        pattern *= spread[..., None]
        slopes = method.outcome.replicates(fold, path)[:, -len(self.weights) :]
        return pattern @ slopes, product(pattern, self.weights)

    def _fold_spread(self, held: HeldRows, weights: Floats) -> Floats:
        """Return `_spread` (B, k) for each fold's own weights (B, k, p)."""
        sample, p = self.reduction.sample, len(self.weights)
        level = held.basis[..., :1]
        kept, squares = 1 - column_squares(level), np.ones(weights.shape[:2])
        if len(sample.covariate_part):
            between = transposed(product(weights, sample.covariate_part[:, :p].T))
            whole = column_squares(transposed(product(weights, sample.x_root.T)))
            gone = held.residuals[..., :p] @ transposed(weights)
            gone += held.basis[..., 1:] @ between
            lost = column_squares(gone) + (transposed(level) @ gone)[:, 0] ** 2 / kept
            squares = np.maximum(whole + column_squares(between) - lost, 1.0)
        return np.sqrt(squares / kept / (sample.nobs - 1))
