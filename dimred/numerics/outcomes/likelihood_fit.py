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

    @property
    def _ridge(self) -> Floats:
        return self.penalty * (np.arange(len(self.point)) >= self.sample.n_fixed)

    @property
    def _weights(self) -> Floats:
        return self.sample.row_weights[None]
