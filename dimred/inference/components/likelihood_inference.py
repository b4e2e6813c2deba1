"""Inference for components when the outcome is binary or a survival time."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.components.held_out_slopes import Shares, likelihood_shares
from dimred.inference.components.least_variance import LeastVariance
from dimred.inference.components.refitted import Permuted, Refitted
from dimred.inference.covariance import Covariance, jackknife
from dimred.inference.hypotheses import FTest
from dimred.inference.nested.projection import Projection, improvement_pvalues
from dimred.inference.permutation import draws
from dimred.inference.tuning.held_out_risks import HeldOutRisks, held_out_risks
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.resample.refits import fit_folds


class LikelihoodScores(GivenScores):
    """The textbook inference: Wald's tests, with the scores taken as given."""

    fit: LikelihoodFit
    test_name, has_units = "Wald", False

    @cached_property
    def coordinates(self) -> Covariance:
        return Covariance(self.fit.information_factor(), np.inf)

    @property
    def y_scale(self) -> float:
        return 1.0

    @property
    def y_norm(self) -> float:
        return (self.sample.nobs - 1) ** 0.5

    @property
    def effective_df(self) -> float:
        """The coefficients fitted; a likelihood has no trace to take."""
        return len(self.fit.point)

    @property
    def llf(self) -> float:
        return self.fit.llf

    def table_facts(self) -> tuple[dict[str, float], dict[str, float]]:
        return {"events": self.fit.likelihood.n_events}, {"ll": self.llf}

    @cached_property
    def risks(self) -> HeldOutRisks:
        """The held-out predictions that the cross-validated measures rest on."""
        return held_out_risks(self.shared.choice, self.resampling)

    def dropped_signal(self) -> None:
        return None

    def projection(self) -> Projection:
        away = -self.fit.linear_predictor * np.sqrt(self.sample.row_weights)
        return Projection(self.fit.basis(), away, self.df_resid, self.coordinates)

    def step_test(self, test: FTest, reduced: LikelihoodScores) -> FTest:
        """Judge by held-out rows, if the outcome shaped either fit's components."""
        if self.has_t_tests and reduced.has_t_tests:
            return test
        folds, held_out = self.resampling.folds, []
        for one in (reduced, self):
            own = replace(folds, sample=one.resampling.sample)
            held_out += fit_folds(
                own, [one.shared.choice.method], one.shared.count, by_row=True
            )
        small, large = held_out
        assert small.errors is not None and small.predictions is not None
        assert large.predictions is not None
        roots = np.sqrt(self.sample.row_weights)[folds.partition.rows, None]
        changes = (large.predictions[:, -1] - small.predictions[:, -1]) * roots
        gains = np.add.reduceat(small.errors[:, -1] * changes, folds.partition.starts)
        pvalue = float(improvement_pvalues(gains)[0])
        if self.sample.n_fixed == reduced.sample.n_fixed:
            pvalue = max(pvalue, self.model_test.pvalue)
        return replace(test, pvalue=pvalue)


class LikelihoodRefitted(LikelihoodScores, Refitted):
    """With few events no formula's test of the model holds, so it is permuted."""

    test_name = "permutation"

    @cached_property
    def coordinates(self) -> Covariance:
        asked = self.resampling
        if asked.groups is None and not asked.has_sampling_weights:
            return Covariance(self.fit.information_factor(), np.inf)
        return jackknife(self.fit.deleted(asked.folds.partition)).for_weights(asked)

    @cached_property
    def _least(self) -> LeastVariance:
        given = self.fit.information_factor()[self.sample.n_fixed :]
        return LeastVariance(self.reduction, self.fit, self.resampling, given)

    @property
    def _shrinkage(self) -> float:
        # The calibration is itself uncertain, so intervals reach the slopes before it.
        return max(super()._shrinkage, 1 / self.fit.shrinkage)

    @cached_property
    def model_test(self) -> FTest:
        return FTest(np.nan, self.shared.count, np.nan, self.association.pvalue)

    def _test_notes(self) -> list[str]:
        return [
            f"The model is tested by {draws.describe(self.resampling)}. Each component "
            "has a Wald test of its own."
        ]


class LikelihoodPermuted(LikelihoodRefitted, Permuted):
    """The outcome shaped the components or their number."""

    def _held_out_shares(self) -> Shares:
        return likelihood_shares(self.shared)

    def _test_notes(self) -> list[str]:
        return Permuted._test_notes(self)
