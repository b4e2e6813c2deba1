"""Inference for components from refits of the whole method."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.components.held_out_slopes import Shares, least_squares_shares
from dimred.inference.components.least_variance import LeastVariance
from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.hypotheses import (
    Estimates,
    FTest,
    slopes_test,
    spanning,
    t_limits,
)
from dimred.inference.nested.projection import (
    Projection,
    Resampled,
    improvement_pvalues,
)
from dimred.inference.new_rows.noise import noise_variance
from dimred.inference.permutation import draws
from dimred.inference.resampling import N_RESAMPLES
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.linear.equation import evaluate, variances


class Refitted(GivenScores):
    """The predictors' errors allow for the components being estimated."""

    @cached_property
    def coordinates(self) -> Covariance:
        asked = self.resampling
        return coordinate_covariance(self.fit, "jackknife", asked, by_leverage=True)

    @cached_property
    def covariance(self) -> Covariance:
        return self.shared.resampled[self.fit.response]

    @cached_property
    def _least(self) -> LeastVariance:
        return LeastVariance(self.reduction, self.fit, self.resampling)

    @property
    def _shrinkage(self) -> float:
        return float(self.shared.shrinkage[self.fit.response])

    @cached_property
    def estimates(self) -> Estimates:
        plain, at = super().estimates, self.predictors
        errors, shrinkage = plain.errors.copy(), np.ones(at.stop)
        errors[at] = np.maximum(errors[at], np.sqrt(self._least.of_slopes()))
        shrinkage[at] = self._shrinkage
        return replace(plain, errors=errors, shrinkage=shrinkage)

    def combined(self, matrix: Floats) -> tuple[Estimates, Covariance]:
        """Treat a combination of the predictors alone as one predictor."""
        (plain, covariance), at = super().combined(matrix), self.predictors
        alone = ~matrix[:, : at.start].any(axis=1)
        least = alone * self._least.of_combinations(matrix[:, at])
        errors = np.maximum(plain.errors, np.sqrt(least))
        shrinkage = np.where(alone, self._shrinkage, 1.0)
        found = replace(plain, errors=errors, shrinkage=shrinkage)
        return found, covariance.mapped(np.diag(ratio(errors, plain.errors)))

    def unshrunk_means(self, rows: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        (covariates, x), sample = rows, self.sample
        # Stretching what the covariates leave of a row is stretching the slopes.
        rows = covariates, x + (self._shrinkage - 1) * sample.freed(covariates, x)
        errors = np.sqrt(variances(sample, self.covariance.factor, rows))
        return evaluate(sample, self.fit.coefficients, rows), errors

    @property
    def df_resid(self) -> float:
        return self.sample.nobs - self.effective_df

    @cached_property
    def model_test(self) -> FTest:
        test, sample = slopes_test(self.fit, self.coordinates), self.sample
        if sample.weights is None or 2 * sample.n_predictors < sample.effective_nobs:
            return test
        # With many predictors the scores lean to the heavy rows, and F runs high.
        return replace(test, pvalue=max(test.pvalue, self.association.pvalue))

    def noise_variance(self, mean_variance: Floats) -> Floats:
        press = self.shared.fold_fits.press[:, -1, self.fit.response].sum()
        press *= self.optimism / self.shared.share_held_out
        return noise_variance(press, mean_variance, self.covariance, self.resampling)

    def notes(self) -> list[str]:
        asked = self.resampling
        source = f"the {asked.describe(asked.folds)} jackknife"
        if asked.cov_type == "bootstrap":
            source = f"{N_RESAMPLES} bootstrap resamples"
        return [
            f"Coefficients' standard errors come from {source} of the whole fit, and a "
            "predictor's is at least what equal variances would give; t has "
            f"{self.covariance.df:,.0f} df. Components shrink the coefficients, so "
            "intervals can reach further on the side away from zero.",
            *self._test_notes(),
        ]

    def _test_notes(self) -> list[str]:
        return [
            "The components and the model are tested by the jackknife with the scores "
            "held fixed, which allows unequal variances; their t has "
            f"{self.coordinates.df:,.0f} df."
        ]


class Permuted(Refitted):
    """The response shaped the components or their number, so t and F do not hold."""

    test_name, has_t_tests = "permutation", False

    @cached_property
    def model_test(self) -> FTest:
        gain, df = float(np.sum(self.fit.effects**2)), self.sample.df - self.df_resid
        test = FTest.of_squares(gain, df, self.fit.ssr, self.df_resid)
        return replace(test, pvalue=self.association.pvalue)

    def component_tests(self) -> tuple[Floats, Floats, Floats]:
        """Require the model's test, the component's t, and a held-out improvement."""
        values, errors, pvalues = super().component_tests()
        pvalues = np.fmax(pvalues, self.association.pvalue)
        if len(pvalues) > 1:
            gains = self.shared.fold_fits.gains[:, 1:, self.fit.response]
            pvalues[1:] = np.maximum(pvalues[1:], improvement_pvalues(gains))
        if self.reduction.rule.sequential:
            pvalues = np.maximum.accumulate(pvalues)
        return values, errors, pvalues

    def component_limits(self, limits: Floats, alpha: float) -> Floats:
        """Extend them to hold the slopes in new rows, of scores that are supervised."""
        if not self.reduction.rule.supervised:
            return limits
        kept, shares, found = self._held_out_shares()
        found, real = found.for_weights(self.resampling), np.zeros_like(limits)
        # Every pair of rows enters twice, as each one predicts the other.
        real[kept] = t_limits(shares, 2**0.5 * found.errors, found.df, alpha)
        return spanning(limits, real * (self.to_alpha @ self.fit.effects)[:, None])

    def _held_out_shares(self) -> Shares:
        return least_squares_shares(self.shared, self.fit.response)

    @property
    def rsquared_adj(self) -> float:
        chance = self.shared.chance_rsquared[self.fit.response]
        left = (1 - chance) * self.sample.df / (self.sample.nobs - 1)
        # Tuning picks by held-out error, and flatters the residuals about half as much.
        tuning = np.sqrt(self.optimism)
        factor = ratio(tuning, left * (left > 1e-9), np.nan)
        return float(1 - self.fit.ssr / self.tss * np.maximum(1.0, factor))

    def projection(self) -> Projection:
        basis = self.fit.basis()
        resampled = Resampled(
            self.resampling,
            basis[:, : self.sample.n_fixed],
            lambda: self.model_test.pvalue,
            lambda: self.shared.held_out_errors(self.resampling.folds)[
                :, self.fit.response
            ],
        )
        return Projection(basis, self.fit.resid(), self.df_resid, None, resampled)

    def _test_notes(self) -> list[str]:
        asked = self.resampling
        notes = [
            "The response shaped the components or their number, so the model is "
            f"tested by {draws.describe(asked)}, not by F. No component is significant "
            "unless the model is, and a later one must predict, in held-out rows, what "
            "the earlier ones leave."
        ]
        if asked.groups is not None and asked.n_units <= 5:
            notes.append(
                f"With only {asked.n_units} groups, that test cannot reach 0.05. To "
                "adjust for so few, make them a covariate."
            )
        return notes
