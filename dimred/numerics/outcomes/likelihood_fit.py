"""An equation fitted by a likelihood."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import Floats, blocks
from dimred.numerics.linear.equation import LinearFit, evaluate
from dimred.numerics.memory import CACHE_BLOCK
from dimred.numerics.outcomes.likelihood import Likelihood, invertible
from dimred.numerics.resample.partition import Partition


@dataclass(frozen=True)
class LikelihoodFit(LinearFit):
    """An equation for the linear predictor. A Cox fit's ``sample`` has no intercept.

    Attributes
    ----------
    shrinkage, penalty : float
        What the scores' slopes were multiplied by, and the ridge that does the like.
    point : (k,)
        The coefficients of ``columns``.
    columns : (k, n)
        The basis, unweighted and of unit variance.
    is_penalized : bool
        Whether the likelihood's own penalty, such as Firth's, was used.
    """

    likelihood: Likelihood
    shrinkage: float
    penalty: float
    point: Floats
    columns: Floats
    is_penalized: bool = False
    has_units = False

    def mean(self, values: Floats) -> Floats:
        return self.likelihood.mean(values)

    @cached_property
    def linear_predictor(self) -> Floats:
        """Each row's log odds, or its log hazard against that of the average row."""
        return evaluate(self.sample, self.coefficients)

    @property
    def llf(self) -> float:
        """The log-likelihood, without any penalty."""
        return float(self.likelihood.llf(self.linear_predictor[None], self._weights)[0])

    def raw_resid(self) -> Floats:
        """Return the events less their probabilities, or the martingale residuals."""
        return self.likelihood.residuals(self.linear_predictor[None], self._weights)[0]

    def information_factor(self) -> Floats:
        """Return a factor (k, k) of the coordinates' covariance, by the likelihood."""
        eta = self.point @ self.columns
        information = self.likelihood.information(
            self.columns[None], eta[None], self._weights
        )
        values, vectors = np.linalg.eigh(invertible(information)[0])
        root, bread = (
            vectors * np.sqrt(np.abs(values)),
            information[0] + np.diag(self._ridge),
        )
        return self.sample.level_norm * np.linalg.solve(bread, root)

    def score_statistic(self, added: Floats) -> float:
        """Return Rao's chi-squared for more columns (n, j), weighted as `basis`."""
        weights, own = self.sample.row_weights, slice(len(self.columns))
        columns = np.vstack([self.columns, added.T / np.sqrt(weights)])
        score = columns @ (weights * self.raw_resid())
        information = invertible(
            self.likelihood.information(
                columns[None], self.linear_predictor[None], self._weights
            )
        )[0]
        # A penalty leaves the fit's own columns some score, which does not count.
        left = score[own] @ np.linalg.solve(information[own, own], score[own])
        return float(score @ np.linalg.solve(information, score) - left)

    def deleted(self, partition: Partition) -> Floats:
        """Return the coordinates (G, k) without each set of rows, the basis fixed."""
        found = np.tile(self.point, (len(partition), 1))
        for part in blocks(len(found), self.columns.size, CACHE_BLOCK):
            kept = partition.labels != np.arange(part.start, part.stop)[:, None]
            columns = np.broadcast_to(self.columns, (len(kept), *self.columns.shape))
            weights = kept * self._weights
            found[part] = self.likelihood.estimate(
                columns, weights, 0 * weights, found[part], 1e-8, self._ridge
            )
        return found * self.sample.level_norm

    def held_out_errors(self, partition: Partition) -> Floats:
        """Return each row's weighted residual (n,) when its set is left out."""
        points, errors = self.deleted(partition), np.empty(self.sample.nobs)
        for part in blocks(len(points), len(errors), CACHE_BLOCK):
            eta = points[part] @ self.columns / self.sample.level_norm
            left = self.likelihood.residuals(eta, self._weights.repeat(len(eta), 0))
            own, rows = np.nonzero(partition.labels == np.c_[part.start : part.stop])
            errors[rows] = left[own, rows]
        return errors * np.sqrt(self.sample.row_weights)

    @property
    def _ridge(self) -> Floats:
        return self.penalty * (np.arange(len(self.point)) >= self.sample.n_fixed)

    @property
    def _weights(self) -> Floats:
        return self.sample.row_weights[None]
