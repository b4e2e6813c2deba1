"""Rotate loadings towards simple structure, and follow the rotation as they change.

Loadings A (p, k) belong to uncorrelated scores of unit variance. A rotation is a
matrix U (k, k): the pattern is AU, the scores are multiplied by the inverse of U', and
their correlations are the inverse of U'U.

Z = FΛ' + E, with E orthogonal to the rotated scores F, so whatever outcome was
fitted, standardized slopes β that the components span have coefficients Λ'β on F.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, column_squares, nearest_orthogonal, ratio, transposed
from dimred.numerics.folds import FoldBatch, Folds, HeldRows
from dimred.numerics.memory import SCRATCH, blocks
from dimred.numerics.progress import progress
from dimred.numerics.refits import Method
from dimred.numerics.rules.rule import Reduction
from dimred.numerics.threads import serial_if_small

OBLIQUE = ("promax", "oblimin")
ROTATIONS = (*OBLIQUE, "varimax", "quartimax")
PROMAX_POWER = 4
# The line search compares values of the criterion, which resolve nothing much finer.
TOLERANCE = 5e-8
MAX_ITERATIONS, MAX_HALVINGS = 20_000, 11
DIFFERENCE_STEP = 1e-6
FURTHER_STEPS = 2
# Following a rotation inverts a matrix whose side is the square of this.
MAX_FOLLOWED = 50


@dataclass(frozen=True)
class Rotation:
    """One method's rotation of one matrix of loadings.

    ``normalize`` is Kaiser's: while the criterion is judged, every predictor's
    loadings have the same length.
    """

    loadings: Floats
    method: str
    normalize: bool = True

    @cached_property
    def matrix(self) -> Floats:
        """U, with the components ordered by size and their loadings' sums positive."""
        return self._finished(self.loadings, self._optimum) @ self._arrangement

    def follow(self, nearby: Floats) -> Floats:
        """Return U (B, k, k) for loadings (B, p, k) that are close to these.

        Whatever their order and signs, the result matches ``matrix`` component for
        component. It takes Newton steps from the known optimum, which cost a few
        products where a search would cost hundreds.
        """
        judged = self._judged(nearby)
        start = nearest_orthogonal(transposed(nearby) @ self.loadings) @ self._optimum
        found = self._stepped(start, self._conditions(judged, start))
        gaps = self._conditions(judged, found)
        for _ in range(FURTHER_STEPS):
            moved = self._stepped(found, gaps)
            left = self._conditions(judged, moved)
            # Where the optimum is ill defined, the steps diverge and the first stands.
            closer = np.sum(left**2 - gaps**2, axis=(1, 2)) < 0
            found[closer], gaps[closer] = moved[closer], left[closer]
        return self._finished(nearby, found) @ self._arrangement

    def _stepped(self, start: Floats, gaps: Floats) -> Floats:
        """Take a step that closes the gaps in the conditions."""
        step = gaps.reshape(len(gaps), -1) @ self._inverse_slopes
        restored = _unit_variance if self._searches_obliquely else nearest_orthogonal
        return restored(start - start @ step.reshape(start.shape))

    @property
    def _searches_obliquely(self) -> bool:
        """Promax searches as varimax does, and only then lets components correlate."""
        return self.method == "oblimin"

    def _judged(self, loadings: Floats) -> Floats:
        """Scale loadings so that the criterion is of the order of one."""
        squares = np.sum(loadings**2, axis=-1, keepdims=True)
        if self.normalize:
            return loadings * ratio(len(self.loadings) ** -0.25, np.sqrt(squares))
        return loadings / np.sum(squares**2, axis=-2, keepdims=True) ** 0.25

    def _gradient(self, pattern: Floats) -> Floats:
        squares = pattern**2
        if self.method == "oblimin":
            return pattern * (squares.sum(axis=-1, keepdims=True) - squares)
        if self.method == "quartimax":
            return -pattern * squares
        return pattern * (squares.mean(axis=-2, keepdims=True) - squares)

    @cached_property
    def _optimum(self) -> Floats:
        """Search by Jennrich's gradient projection (2001, 2002).

        statsmodels' rotate_factors forms a p x p matrix at each step of varimax.
        """
        judged, count = self._judged(self.loadings), self.loadings.shape[1]
        # Symmetric loadings start at a stationary point, which a slight turn leaves.
        axes = np.linalg.qr(np.eye(count) + 1e-3 * np.tri(count, k=-1))[0]
        (value, slope), step = self._criterion(judged, axes), 1.0
        for _ in range(MAX_ITERATIONS):
            if (size := np.linalg.norm(slope)) < TOLERANCE:
                break
            step *= 4
            for _ in range(MAX_HALVINGS):
                step /= 2
                moved = axes - step * slope
                if self._searches_obliquely:
                    moved /= np.linalg.norm(moved, axis=0)
                else:
                    moved = nearest_orthogonal(moved)
                found = self._criterion(judged, moved)
                if found[0] < value - step * size**2 / 2:
                    break
            axes, (value, slope) = moved, found
        return np.linalg.inv(axes).T

    def _criterion(self, judged: Floats, axes: Floats) -> tuple[float, Floats]:
        """Return the criterion, and its gradient within the axes that are allowed."""
        inverse = np.linalg.inv(axes) if self._searches_obliquely else axes.T
        pattern = judged @ inverse.T
        gradient = self._gradient(pattern)
        if self._searches_obliquely:
            slope = -(pattern.T @ gradient @ inverse).T
            slope -= axes * np.sum(axes * slope, axis=0)
        else:
            slope = judged.T @ gradient
            slope = (slope - axes @ slope.T @ axes) / 2
        # Euler's identity, for a form of the fourth degree.
        return float(np.vdot(pattern, gradient)) / 4, slope

    def _finished(self, loadings: Floats, optimum: Floats) -> Floats:
        """Take promax's last step: regress the pattern's powers on the loadings."""
        if self.method != "promax":
            return optimum
        pattern = loadings @ optimum
        target = pattern * np.abs(pattern) ** (PROMAX_POWER - 1)
        across = transposed(loadings)
        return _unit_variance(np.linalg.solve(across @ loadings, across @ target))

    @cached_property
    def _arrangement(self) -> Floats:
        """The signed permutation that orders and signs the components."""
        pattern = self.loadings @ self._finished(self.loadings, self._optimum)
        order = np.argsort(-column_squares(pattern), kind="stable")
        sums, sizes = pattern.sum(axis=0), np.abs(pattern)
        # Where the loadings cancel, the first of the largest decides.
        lead = np.argmax(sizes >= (1 - 1e-5) * sizes.max(axis=0), axis=0)
        cancel = np.abs(sums) < 1e-5 * sizes.sum(axis=0)
        signs = np.sign(np.where(cancel, np.diag(pattern[lead]), sums))
        return np.diag(signs)[:, order]

    def _conditions(self, judged: Floats, matrix: Floats) -> Floats:
        """Return the k x k quantities that vanish at an optimum (Jennrich 1973)."""
        pattern, unit = judged @ matrix, np.eye(matrix.shape[-1])
        moment = transposed(pattern) @ self._gradient(pattern)
        precision = transposed(matrix) @ matrix
        if self._searches_obliquely:
            return np.where(unit, np.linalg.inv(precision) - 1, moment @ precision)
        return moment - transposed(moment) + precision - unit

    @cached_property
    def _inverse_slopes(self) -> Floats:
        """The inverse of the conditions' derivatives along U(I + E), (k², k²)."""
        judged, optimum = self._judged(self.loadings), self._optimum
        size = optimum.size
        nudges = optimum @ (DIFFERENCE_STEP * np.eye(size).reshape(-1, *optimum.shape))
        changes = np.empty(nudges.shape)
        for at in blocks(size, judged.size):
            changes[at] = self._conditions(judged, optimum + nudges[at])
            changes[at] -= self._conditions(judged, optimum - nudges[at])
        return np.linalg.inv(changes.reshape(size, size) / (2 * DIFFERENCE_STEP))


def _unit_variance(matrix: Floats) -> Floats:
    """Rescale a rotation's columns so that its scores have unit variance."""
    return matrix * np.linalg.norm(np.linalg.inv(matrix), axis=-1)[..., None, :]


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


class RotatedFolds:
    """Find and rotate the components of G folds, and fit the outcome to them.

    ``coefficients`` (G, k, q) are those of each fold's own rotated scores, in the
    responses' units. ``conversions`` (G, k, k) turn the whole sample's into a fold's.
    """

    def __init__(self, whole: RotatedScores, folds: Folds, method: Method) -> None:
        sample, count, size = folds.sample, whole.reduction.count, len(folds.partition)
        if count > MAX_FOLLOWED:
            raise ValueError(
                f"Errors that allow for the rotation are limited to {MAX_FOLLOWED} "
                f"components, and there are {count}. Keep fewer, or fit with "
                "cov_type='nonrobust' to take the rotation as known."
            )
        self._whole = whole
        self.coefficients = np.empty((size, count, sample.y_root.shape[1]))
        self.conversions = np.empty((size, count, count))
        bar = progress(None, "Rotating folds", size)
        with serial_if_small(sample.root.size), bar:
            for held in folds.pieces(count, SCRATCH // 6):
                for fold in folds.batches(held, method.standardize):
                    # A refitted fold's own rows are relative to another centring.
                    at = np.flatnonzero(np.isin(held.numbers, fold.held.numbers))
                    self._refit(fold, held[at], method)
                    bar.update(len(at))

    def _refit(self, fold: FoldBatch, held: HeldRows, method: Method) -> None:
        whole, batch, count = self._whole, fold.batch, self._whole.reduction.count
        path = method.rule(batch, count)
        if (supported := path.supported.min()) < count:
            raise ValueError(
                f"The predictors have only {supported} of the {count} components in "
                "one fold, so the fit cannot be resampled. Keep fewer, or fit with "
                "cov_type='nonrobust'."
            )
        loadings = transposed(batch.correlations(path.scores))
        matrix = whole.rotation.follow(loadings) * whole.signs
        directions = path.directions * batch.scale[:, None] / path.lengths[..., None]
        weights = transposed(np.linalg.solve(matrix, directions))
        pattern = transposed(loadings @ matrix) * np.sqrt(batch.squares)[:, None]
        pattern *= self._spread(held, weights)[..., None]
        slopes = method.outcome.replicates(fold, path)[:, -len(whole.weights) :]
        self.coefficients[held.numbers] = pattern @ slopes
        self.conversions[held.numbers] = pattern @ whole.weights

    def _spread(self, held: HeldRows, weights: Floats) -> Floats:
        """Return `RotatedScores._spread` (B, k) for each fold's weights (B, p, k)."""
        sample, p = self._whole.reduction.sample, weights.shape[1]
        level = held.basis[..., :1]
        kept, squares = 1 - column_squares(level), np.ones(weights[:, 0].shape)
        if len(sample.covariate_part):
            between = sample.covariate_part[:, :p] @ weights
            whole = column_squares(sample.x_root @ weights)
            gone = held.residuals[..., :p] @ weights + held.basis[..., 1:] @ between
            lost = column_squares(gone) + (transposed(level) @ gone)[:, 0] ** 2 / kept
            squares = np.maximum(whole + column_squares(between) - lost, 1.0)
        return np.sqrt(squares / kept / (sample.nobs - 1))
