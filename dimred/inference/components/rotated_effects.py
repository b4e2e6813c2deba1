"""Tests of rotated components that allow for the rotation being estimated."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.components.given_scores import GivenScores, at_least, error_floor
from dimred.inference.covariance import Covariance, jackknife
from dimred.inference.hypotheses import Estimates
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.resample.folds import relative_spreads
from dimred.numerics.rotations.rotated_scores import RotatedFolds, RotatedScores


class RotatedEffects:
    """One rotation of a fit, tested by the refits that all its responses share."""

    def __init__(self, shared: ComponentFit, scores: RotatedScores) -> None:
        self.shared, self.scores = shared, scores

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
        replicates = self.folds.coefficients[..., inference.fit.response]
        found = jackknife(replicates * response_scales(inference))
        floor = error_floor(inference.fit)[inference.sample.n_fixed :]
        floor = self.scores.from_alpha @ inference.to_alpha @ floor
        return at_least(found.for_weights(inference.resampling), floor)

    def note(self) -> str:
        """Say how the errors and tests were made."""
        asked = self.shared.resampling
        return (
            f"Standard errors come from the {asked.describe(asked.folds)} jackknife of "
            "the components, their rotation and the regression."
        )


class GivenRotation(RotatedEffects):
    """The textbook tests."""

    def covariance(self, inference: GivenScores) -> Covariance:
        given = inference.coordinates.after(inference.sample.n_fixed)
        return given.mapped(self.scores.from_alpha @ inference.to_alpha)

    def note(self) -> str:
        return "These textbook errors take the components and rotation as known."


class UntestedRotation(RotatedEffects):
    """Supervised components have large slopes in noise, which refits do not reveal."""

    def covariance(self, inference: GivenScores) -> Covariance:
        return Covariance(np.full((self.shared.count, 1), np.nan), np.nan)

    def note(self) -> str:
        return (
            "The response had a say in the components, so the rotated ones have no "
            "tests. Those of PCR do."
        )


def response_scales(inference: GivenScores) -> Floats:
    """Return what each jackknife fold multiplies the response by, (G, 1)."""
    sample, response = inference.sample, inference.fit.response
    partition, reduction = inference.resampling.folds.partition, inference.reduction
    if not (reduction.standardize and inference.has_units):
        return np.ones((len(partition), 1))
    spreads = relative_spreads(sample, sample.rows()[2][:, [response]], partition)
    return ratio(reduction.y_scale[response], spreads)
