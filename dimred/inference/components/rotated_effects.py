"""Tests of the slopes of rotated components, and of how a moderator changes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, ratio, transposed
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.components.given_scores import GivenScores, error_floor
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
        shared = self.shared
        return RotatedFolds(self.scores, shared.resampling.folds, shared.method)

    def values(self, inference: GivenScores) -> Floats:
        return self.scores.from_alpha @ inference.to_alpha @ inference.fit.effects

    def estimates(self, inference: GivenScores) -> Estimates:
        covariance = self.covariance(inference)
        found = Estimates(self.values(inference), covariance.errors, covariance.df)
        return replace(found, given=inference.protected(found.pvalues()))

    def covariance(self, inference: GivenScores) -> Covariance:
        fixed = inference.sample.n_fixed
        rotate = self.scores.from_alpha @ inference.to_alpha
        if self._is_textbook:
            return inference.coordinates.after(fixed).mapped(rotate)
        if self.shared.method.rule.supervised:
            # Such components have large slopes in noise, which refits do not reveal.
            return Covariance(np.full((self.shared.count, 1), np.nan), np.nan)
        replicates = self.folds.coefficients[..., inference.fit.response]
        floor = rotate @ error_floor(inference.fit)[fixed:]
        return _jackknife(inference, replicates, floor)

    def note(self) -> str:
        if self._is_textbook:
            return "These textbook errors take the components and rotation as known."
        if self.shared.method.rule.supervised:
            return (
                "The response had a say in the components, so the rotated ones have no "
                "tests. Those of PCR do."
            )
        asked = self.shared.resampling
        source = f"the {asked.describe(asked.folds)} jackknife"
        refitted = "the components, their rotation and the regression"
        return f"Standard errors come from {source} of {refitted}."


def _jackknife(inference: GivenScores, slopes: Floats, floor: Floats) -> Covariance:
    """Take the folds' slopes (G, j), and keep each error up to the factor ``floor``."""
    sample, response = inference.sample, inference.fit.response
    partition, reduction = inference.resampling.folds.partition, inference.reduction
    scales: Floats = np.ones(1)
    if reduction.standardize and inference.is_least_squares:
        # Each fold scales the response anew.
        spreads = relative_spreads(sample, sample.rows()[2][:, [response]], partition)
        power = 1.0 if reduction.standardize is True else 0.5
        scales = ratio(reduction.y_scale[response], spreads**power)
    found = jackknife(slopes * scales).for_weights(inference.resampling)
    stretch = ratio(np.linalg.norm(floor, axis=1), found.errors)
    return found.mapped(np.diag(np.maximum(stretch, 1.0)))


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
        cls, inference: GivenScores, scores: Floats, coded: Floats, turns: Floats | None
    ) -> Self:
        """Refit the outcome with the ``coded`` moderator as a covariate, and products.

        ``turns`` (G, k, k) carry each fold's slopes over to its own rotation.
        """
        method, response = inference.shared.method, inference.fit.response
        n, k = scores.shape
        covariates, _, y = inference.sample.rows()
        x = np.hstack([scores, (coded[:, :, None] * scores[:, None]).reshape(n, -1)])
        covariates, weights = np.hstack([covariates, coded]), inference.sample.weights
        sample = Sample.of(x, y[:, [response]], covariates, weights=weights)
        size, partition = x.shape[1], inference.resampling.folds.partition
        if sample.rank < size:
            raise ValueError(INSEPARABLE)
        # With all the components, the rule only changes coordinates.
        fits = fit_folds(Folds(sample, partition), [method], size, replicates=True)[0]
        if fits.supported.min() < size:
            raise ValueError(INSEPARABLE)
        replicates = fits.replicates[0, :, -size:].reshape(len(partition), -1, k)
        if turns is not None:
            replicates = replicates @ transposed(turns)
        fit = method.outcome.fit(method.reduce(sample, size), 0)
        floor = fit.basis_map[-size:] @ error_floor(fit)
        found = _jackknife(inference, replicates.reshape(-1, size), floor)
        return cls(fit.coefficients[-size:].reshape(-1, k) * inference.y_scale, found)

    def combined(self, matrix: Floats) -> Estimates:
        """Estimate combinations (r, 1 + m) of the rows, score after score."""
        mixes = self._mixes(matrix)
        errors = self.covariance.mapped(mixes).errors
        return Estimates(mixes @ self.values.ravel(), errors, self.covariance.df)

    def tests(self, joint_test: Callable[..., FTest] = wald) -> list[FTest]:
        """Test each score's products, and lastly all the products together."""
        mixes, values = self._mixes(np.eye(len(self.values))[1:]), self.values.ravel()
        sets = [*np.split(mixes, self.values.shape[1]), mixes]
        return [joint_test(own @ values, self.covariance.mapped(own)) for own in sets]

    def _mixes(self, matrix: Floats) -> Floats:
        return np.vstack([np.kron(matrix, e) for e in np.eye(self.values.shape[1])])
