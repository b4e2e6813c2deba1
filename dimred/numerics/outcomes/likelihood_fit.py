"""An equation fitted by a likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints, column_squares, ratio, transposed
from dimred.numerics.equation import LinearFit, evaluate, least_squares
from dimred.numerics.leverage import CANNOT_BE_SPARED, lone_directions
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.outcomes.likelihood import Likelihood, combined, invertible
from dimred.numerics.partition import Partition
from dimred.numerics.sample import Sample


@dataclass(frozen=True)
class LikelihoodFit(LinearFit):
    """An equation for the linear predictor. A Cox fit's ``sample`` has no intercept.

    ``point`` (k,) has the coefficients of ``columns`` (k, n), the basis unweighted and
    of unit variance. The scores' slopes were multiplied by ``shrinkage``, and the
    ``ridge`` (k,) does the like. ``is_penalized`` tells whether the likelihood's own
    penalty, such as Firth's, was used.
    """

    likelihood: Likelihood
    shrinkage: float
    ridge: Floats
    point: Floats
    columns: Floats
    is_penalized: bool = False
    is_least_squares = False

    def mean(self, values: Floats) -> Floats:
        return self.likelihood.mean(values)

    @cached_property
    def linear_predictor(self) -> Floats:
        """Each row's log odds, or its log hazard against that of the average row."""
        return evaluate(self.sample, self.coefficients)

    @cached_property
    def llf(self) -> float:
        return float(self.likelihood.llf(self.linear_predictor[None], self._weights)[0])

    @property
    def pearson(self) -> float:
        eta = self.linear_predictor[None]
        return float(self.likelihood.pearson(eta, self._weights)[0])

    def raw_resid(self) -> Floats:
        """Return the events less their probabilities, or the martingale residuals."""
        return self.likelihood.residuals(self.linear_predictor[None], self._weights)[0]

    @property
    def deviance(self) -> float:
        eta, every = self.linear_predictor[None], np.arange(self.sample.nobs)[None]
        weights = self._weights
        return float(self.likelihood.held_out(eta, weights[0], weights, every)[0][0])

    def within(self, space: Floats) -> Self:
        """Fit the part of the model that orthonormal directions (s, k) span."""
        columns = space @ self.columns
        found = self.likelihood.maximum(columns[None], self._weights, 1e-7).point[0]
        basis_map = self.basis_map @ space.T
        coefficients = basis_map @ found * self.sample.ones_norm
        fitted = replace(self, coefficients=coefficients, point=found, ridge=0 * found)
        return replace(fitted, basis_map=basis_map, columns=columns)

    def resid_without(self, directions: Floats) -> Floats:
        # Log odds cannot be added back to a residual, so the rest is fitted again.
        rest = np.linalg.svd(directions)[2][len(directions) :]
        return self.within(rest).resid()

    @cached_property
    def information(self) -> Floats:
        """The information (k, k) about ``point``, without any penalty."""
        eta = self.point[None] @ self.columns
        found = self.likelihood.information(self.columns[None], eta, self._weights)
        return invertible(found)[0]

    def solved(self, scores: Floats) -> Floats:
        """Return how scores (k, m) move the ``point``."""
        return np.linalg.solve(self.information + np.diag(self.ridge), scores)

    @cached_property
    def model_factor(self) -> Floats:
        """A factor (k, k) of the coordinates' covariance, if the likelihood is true."""
        values, vectors = np.linalg.eigh(self.information)
        return self.sample.ones_norm * self.solved(vectors * np.sqrt(np.abs(values)))

    def informed(self, sample: Sample) -> Sample:
        """Stand in for the predictors fitted, with the correlations of the information.

        ``columns`` holds any intercept and then their orthonormal basis. The trailing
        block of the information's Cholesky factor is a root of what is known of the
        slopes when the intercept is estimated too.
        """
        basis, p = sample.predictor_factors.basis, sample.n_predictors
        upper = np.linalg.cholesky(self.information).T
        slopes = slice(len(upper) - basis.shape[1], None)
        root = upper[slopes, slopes] @ (basis.T @ sample.x_root)
        root *= ratio(sample.norm[:p], np.linalg.norm(root, axis=0))
        return replace(sample, root=root, root_is_rows=False, data=None)

    def information_factor(self) -> Floats:
        """Return the `model_factor` or, where it may be too small, that of HC3."""
        if not self.likelihood.is_overdispersed:
            return self.model_factor
        working, to_coordinates = self.working()
        basis = working.basis()
        kept = 1 - column_squares(basis.T)
        # A row that alone estimates a direction has the variance that the model gives.
        errors = np.where(kept > CANNOT_BE_SPARED, ratio(working.resid(), kept), 1.0)
        upper = np.asarray(np.linalg.qr(basis * errors[:, None], "r"))
        factor = to_coordinates @ upper.T
        return self.floored(factor) if self.is_penalized else factor

    def floored(self, factor: Floats) -> Floats:
        """Give every direction of a robust factor at least the model's variance.

        Separated rows have no residuals by which to measure theirs.
        """
        whitened = np.linalg.solve(self.model_factor, factor)
        values, vectors = np.linalg.eigh(whitened @ whitened.T)
        return self.model_factor @ vectors * np.sqrt(np.maximum(values, 1.0))

    def working(self) -> tuple[LinearFit, Floats]:
        """Return a least-squares fit whose rows pull on it as this fit's rows do.

        Second comes the map (k, j) from a change in its coordinates to one in these. So
        any robust covariance of least squares serves a likelihood too.
        """
        eta, weights = self.point @ self.columns, self.sample.row_weights
        x, y = self.likelihood.linearized(self.columns, eta, weights)
        sample = Sample.of(x.T, y[:, None], intercept=False, weights=weights)
        scores = sample.x_root.T @ sample.predictor_factors.basis
        return least_squares(sample), self.sample.ones_norm * self.solved(scores)

    def deleted(self, partition: Partition, several: Ints | None = None) -> Floats:
        """Return the coordinates (G, k) without each set of rows, the basis fixed.

        ``several`` (G, j) has the numbers of sets to leave out together instead.
        """
        # A refit that lacks a whole level would keep its start, so that must be zero.
        basis = (self.columns * np.sqrt(self._weights)).T / self.sample.ones_norm
        near = several is None and not lone_directions(basis, partition.labels).size
        out = np.c_[: len(partition)] if several is None else several
        found = np.tile(self.point * near, (len(out), 1))
        for at in blocks(len(out), max(1, self.columns.size), CACHE_BLOCK):
            kept = np.all(partition.labels != out[at, :, None], axis=1)
            found[at] = self.refitted(kept * self._weights, 1e-8, found[at])
        return found * self.sample.ones_norm

    def refitted(self, weights: Floats, tolerance: float, start: Floats) -> Floats:
        """Return the points (B, k) that other weights (B, n) give."""
        columns = np.broadcast_to(self.columns, (len(weights), *self.columns.shape))
        turn = np.tile(np.eye(len(self.point)), (len(weights), 1, 1))
        own = slice(int(self.sample.intercept), self.sample.n_fixed)
        if not (seen := without_unseen(columns[:, own], weights)).any(axis=2).all():
            turn[:, own, own] = seen
            columns, start = turn @ columns, combined(start, transposed(turn))
        found = self.likelihood.maximum(columns, weights, tolerance, start, self.ridge)
        return combined(found.point, turn)

    def held_out_errors(self, partition: Partition) -> Floats:
        """Return each row's weighted residual (n,) when its set is left out."""
        points, errors = self.deleted(partition), np.empty(self.sample.nobs)
        for part in blocks(len(points), len(errors), CACHE_BLOCK):
            eta = points[part] @ self.columns / self.sample.ones_norm
            left = self.likelihood.residuals(eta, self._weights.repeat(len(eta), 0))
            own, rows = np.nonzero(partition.labels == np.c_[part.start : part.stop])
            errors[rows] = left[own, rows]
        return errors * np.sqrt(self.sample.row_weights)

    @property
    def _weights(self) -> Floats:
        return self.sample.row_weights[None]


def without_unseen(covariates: Floats, weights: Floats) -> Floats:
    """Return turns of the covariates that zero what is constant in the rows fitted.

    A level that only held-out rows have then counts as the average level, whichever
    level is the reference.
    """
    shares = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    centred = covariates - np.sum(covariates * shares, axis=2, keepdims=True)
    values, vectors = np.linalg.eigh(centred * shares @ transposed(centred))
    return transposed(vectors) * (values > CANNOT_BE_SPARED)[..., None]
