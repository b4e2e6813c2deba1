"""Tests of the slopes of rotated components, and of how a moderator changes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, ratio, transposed
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.components.given_scores import GivenScores, at_least, error_floor
from dimred.inference.covariance import Covariance, jackknife
from dimred.inference.hypotheses import Estimates, FTest, wald
from dimred.numerics.folds import Folds, relative_spreads
from dimred.numerics.refits import fit_folds
from dimred.numerics.rotation import RotatedFolds, RotatedScores
from dimred.numerics.sample import Sample

INSEPARABLE = (
    "The components' slopes cannot be estimated at every level of the moderator once a "
    "row or group is left out. Each level needs at least two more rows than there are "
    "components, from more than one group; merge the rare levels."
)


class RotatedEffects:
    """One rotation of a fit, tested by the refits that all its responses share."""

    def __init__(self, shared: ComponentFit, scores: RotatedScores) -> None:
        self.shared, self.scores = shared, scores
        self._is_textbook = shared.resampling.cov_type == "nonrobust"

    @cached_property
    def folds(self) -> RotatedFolds:
        """The jackknife's refits of the components, the rotation and the outcome."""
        return self.scores.in_folds(self.shared.resampling.folds, self.shared.method)

    def values(self, inference: GivenScores) -> Floats:
        """Return one response's coefficients."""
        return self.scores.from_alpha @ inference.to_alpha @ inference.fit.effects

    def estimates(self, inference: GivenScores) -> Estimates:
        """Return the coefficients with their tests and intervals."""
        covariance = self.covariance(inference)
        found = Estimates(self.values(inference), covariance.errors, covariance.df)
        return replace(found, given=inference.protected(found.pvalues()))

    def covariance(self, inference: GivenScores) -> Covariance:
        """Return the covariance of one response's coefficients."""
        fixed = inference.sample.n_fixed
        rotate = self.scores.from_alpha @ inference.to_alpha
        if self._is_textbook:
            return inference.coordinates.after(fixed).mapped(rotate)
        if self.shared.method.rule.supervised:
            # Such components have large slopes in noise, which refits do not reveal.
            return Covariance(np.full((self.shared.count, 1), np.nan), np.nan)
        replicates = self.folds.coefficients[..., inference.fit.response]
        found = jackknife(replicates * response_scales(inference))
        floor = rotate @ error_floor(inference.fit)[fixed:]
        return at_least(found.for_weights(inference.resampling), floor)

    def note(self) -> str:
        """Say how the errors and tests were made."""
        asked = self.shared.resampling
        if self._is_textbook:
            return "These textbook errors take the components and rotation as known."
        if self.shared.method.rule.supervised:
            return (
                "The response had a say in the components, so the rotated ones have no "
                "tests. Those of PCR do."
            )
        return (
            f"Standard errors come from the {asked.describe(asked.folds)} jackknife of "
            "the components, their rotation and the regression."
        )


def response_scales(inference: GivenScores) -> Floats:
    """Return what each jackknife fold multiplies the response by, (G, 1)."""
    sample, response = inference.sample, inference.fit.response
    partition, reduction = inference.resampling.folds.partition, inference.reduction
    if not (reduction.standardize and inference.is_least_squares):
        return np.ones((len(partition), 1))
    spreads = relative_spreads(sample, sample.rows()[2][:, [response]], partition)
    power = 1.0 if reduction.standardize is True else 0.5
    return ratio(reduction.y_scale[response], spreads**power)


@dataclass(frozen=True)
class ModerationFit:
    """The slopes of k scores, and of their products with m columns of a moderator.

    ``values`` (1 + m, k) has the slopes where the columns are zero, and then their
    change with each column. ``covariance`` is of those, row after row.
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
    ) -> Self:
        """Refit the outcome with the moderator as a covariate, and the products.

        ``conversions`` (G, k, k) carry each fold's slopes over to its own rotation.
        """
        method, response = inference.shared.method, inference.fit.response
        covariates, _, y = inference.sample.rows()
        products = columns[:, :, None] * scores[:, None]
        x = np.hstack([scores, products.reshape(len(scores), -1)])
        covariates, weights = np.hstack([covariates, columns]), inference.sample.weights
        sample = Sample.of(x, y[:, [response]], covariates, weights=weights)
        size, partition = x.shape[1], inference.resampling.folds.partition
        if sample.rank < size:
            raise ValueError(INSEPARABLE)
        # With all the components, the rule only changes coordinates.
        fits = fit_folds(Folds(sample, partition), [method], size, replicates=True)[0]
        if fits.supported.min() < size:
            raise ValueError(INSEPARABLE)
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

    def tests(self, joint_test: Callable[..., FTest] = wald) -> list[FTest]:
        """Test each score's products, and lastly all the products together."""
        each = self._mixes(np.eye(len(self.values))[1:])
        return [
            joint_test(mixes @ self.values.ravel(), self.covariance.mapped(mixes))
            for mixes in (*each, np.concatenate(each))
        ]

    def _mixes(self, matrix: Floats) -> Floats:
        return np.stack([np.kron(matrix, one) for one in np.eye(self.values.shape[1])])
