"""Let the slopes of a fit's scores depend on another variable."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dimred.inference.components.given_scores import GivenScores, at_least, error_floor
from dimred.inference.components.rotated_effects import response_scales
from dimred.inference.covariance import Covariance, jackknife
from dimred.inference.hypotheses import Estimates, FTest, wald
from dimred.numerics.arrays import Floats, transposed
from dimred.numerics.resample.folds import Folds
from dimred.numerics.resample.refits import fit_folds
from dimred.numerics.sample import Sample


@dataclass(frozen=True)
class ModerationFit:
    """The slopes of k scores, and of their products with m columns of a moderator.

    Attributes
    ----------
    values : (1 + m, k)
        The slopes where the columns are zero, then their change with each column.
    covariance : Covariance
        Of those values, row after row.
    """

    values: Floats
    covariance: Covariance

    @classmethod
    def of(
        cls,
        inference: GivenScores,
        scores: Floats,
        columns: Floats,
        conversions: Floats | None,
    ) -> ModerationFit:
        """Refit the outcome with the moderator as a covariate, and the products.

        ``conversions`` (G, k, k) carry each fold's slopes over to its own rotation.
        """
        method, response = inference.shared.method, inference.fit.response
        covariates, _, y = inference.sample.rows()
        products = columns[:, :, None] * scores[:, None]
        x = np.hstack([scores, products.reshape(len(scores), -1)])
        sample = Sample.of(
            x,
            y[:, [response]],
            np.hstack([covariates, columns]),
            weights=inference.sample.weights,
        )
        size, partition = x.shape[1], inference.resampling.folds.partition
        if sample.rank < size:
            raise _inseparable()
        # With all the components, the rule only changes coordinates.
        fits = fit_folds(Folds(sample, partition), [method], size, replicates=True)[0]
        if fits.supported.min() < size:
            raise _inseparable()
        assert fits.replicates is not None
        shape = (-1, scores.shape[1])
        replicates = fits.replicates[0, :, -size:].reshape(len(partition), *shape)
        if conversions is not None:
            replicates = replicates @ transposed(conversions)
        scales = response_scales(inference)
        found = jackknife(replicates.reshape(len(partition), -1) * scales)
        fit = method.outcome.fit(method.reduce(sample, size), 0)
        floor = fit.basis_map[-size:] @ error_floor(fit)
        found = at_least(found.for_weights(inference.resampling), floor)
        return cls(fit.coefficients[-size:].reshape(shape) * inference.y_scale, found)

    def combined(self, matrix: Floats) -> Estimates:
        """Estimate combinations (r, 1 + m) of the rows, score after score."""
        mixes = self._mixes(matrix).reshape(-1, self.values.size)
        errors = self.covariance.mapped(mixes).errors
        return Estimates(mixes @ self.values.ravel(), errors, self.covariance.df)

    def tests(self) -> list[FTest]:
        """Test each score's products, and lastly all the products together."""
        each = self._mixes(np.eye(len(self.values))[1:])
        return [
            self._joint_test(mixes @ self.values.ravel(), self.covariance.mapped(mixes))
            for mixes in (*each, np.concatenate(each))
        ]

    def _joint_test(self, effects: Floats, covariance: Covariance) -> FTest:
        return wald(effects, covariance)

    def _mixes(self, matrix: Floats) -> Floats:
        return np.stack([np.kron(matrix, one) for one in np.eye(self.values.shape[1])])


def _inseparable() -> ValueError:
    return ValueError(
        "The components' slopes cannot be estimated at every level of the moderator "
        "once a row or group is left out. Each level needs at least two more rows than "
        "there are components, from more than one group; merge the rare levels."
    )
