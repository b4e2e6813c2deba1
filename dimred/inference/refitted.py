"""Inference for components from refits of the whole method."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from dimred.inference.component_fit import ComponentFit
from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.given_scores import GivenScores
from dimred.inference.hypotheses import FTest, slopes_test
from dimred.inference.permutation import draws
from dimred.inference.prediction import noise_variance
from dimred.inference.projection import Projection, Resampled
from dimred.inference.resampling import N_RESAMPLES
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.linear.equation import variances

# At 0.05, too many false findings of F slipped past the check at 60 rows.
VARIANCE_CHECK_LEVEL = 0.10


def component_inference(shared: ComponentFit, response: int) -> GivenScores:
    """Choose the inference that a fit calls for. Nothing else chooses a test."""
    if shared.resampling.cov_type == "nonrobust":
        return GivenScores(shared, response)
    return (Permuted if shared.choice.used_response else Refitted)(shared, response)


class Refitted(GivenScores):
    """The predictors' errors allow for the components being estimated."""

    @cached_property
    def coordinates(self) -> Covariance:
        by_row = "nonrobust" if self.sample.weights is None else "HC3"
        cov_type = by_row if self.resampling.groups is None else "jackknife"
        return coordinate_covariance(self.fit, cov_type, self.resampling)

    @cached_property
    def covariance(self) -> Covariance:
        return self.shared.resampled[self.fit.response][0]

    @property
    def bias(self) -> Floats:
        bias, at = super().bias, self.predictors
        if self.reduction.rule.shrinks:
            _, mean, multiple = self.shared.resampled[self.fit.response]
            bias[at] = multiple * (mean - self.fit.coefficients)[at]
        return bias

    @property
    def df_resid(self) -> float:
        return self.sample.nobs - self.effective_df

    @cached_property
    def model_test(self) -> FTest:
        test = slopes_test(self.fit, self.coordinates)
        return replace(test, pvalue=max(test.pvalue, self._variance_floor))

    def combination(self, matrix: Floats) -> tuple[Floats, Floats, Floats]:
        values, errors, pvalues = super().combination(matrix)
        return values, errors, np.maximum(pvalues, self._variance_floor)

    @cached_property
    def has_unequal_variance(self) -> bool:
        """Whether Koenker's test on the squared scores rejects equal variances."""
        if not self.has_t_tests or self.coordinates.joint_df is not None:
            return False
        sample, rest = self.sample, self.fit.resid() ** 2
        scores = self.fit.basis_map[:, sample.n_fixed :]
        leverage = variances(sample, scores, sample.rows()[:2])
        (spread, both), (_, own) = np.cov(leverage, rest / (rest.mean() or 1))
        pvalue = special.chdtrc(1, sample.nobs * ratio(both**2, spread * own))
        return bool(pvalue < VARIANCE_CHECK_LEVEL)

    @property
    def _variance_floor(self) -> float:
        return self.association.floor if self.has_unequal_variance else 0.0

    def _fold_press(self) -> Floats:
        return self.shared.fold_fits.press[..., self.fit.response]

    def noise_variance(self, mean_variance: Floats) -> Floats:
        press = self._fold_press()[:, -1].sum() * self.shared.optimism
        return noise_variance(press, mean_variance, self.covariance, self.resampling)

    def notes(self) -> list[str]:
        asked = self.resampling
        source = f"the {asked.describe(asked.folds)} jackknife"
        if asked.cov_type == "bootstrap":
            source = f"{N_RESAMPLES} bootstrap resamples"
        note = (
            f"Coefficients' standard errors come from {source} of the whole fit; t has "
            f"{self.covariance.df:,.0f} df."
        )
        if self.reduction.rule.shrinks:
            note += (
                " PLS shrinks, so intervals reach further on the side away from zero."
            )
        return [note]


class Permuted(Refitted):
    """The response shaped the components or their number, so t and F do not hold."""

    test_name, has_t_tests = "permutation", False

    @cached_property
    def floors(self) -> Floats:
        floors = super().floors
        floors[self.predictors] = self.association.floor
        return floors

    @cached_property
    def model_test(self) -> FTest:
        gain, df = float(np.sum(self.fit.effects**2)), self.sample.df - self.df_resid
        test = FTest.of_squares(gain, df, self.fit.ssr, self.df_resid)
        return replace(test, pvalue=self.association.pvalue)

    def component_tests(self) -> tuple[Floats, Floats, Floats]:
        """Require the model's test, the component's t, and a lower held-out error."""
        values, errors, pvalues = super().component_tests()
        pvalues = np.fmax(pvalues, self.association.pvalue)
        if len(pvalues) > 1:
            gains = -np.diff(self._fold_press()[:, 1:], axis=1)
            improves = draws.improvement_pvalues(gains, self.resampling.rng("gain"))
            pvalues[1:] = np.maximum(pvalues[1:], improves)
        if self.reduction.rule.sequential:
            pvalues = np.maximum.accumulate(pvalues)
        return values, errors, pvalues

    @property
    def rsquared_adj(self) -> float:
        chance = self.shared.chance_rsquared[self.fit.response]
        left = (1 - chance) * self.sample.df / (self.sample.nobs - 1)
        unexplained = self.fit.ssr / self.tss * self.shared.optimism
        return float(1 - ratio(unexplained, left * (left > 1e-9), np.nan))

    def projection(self) -> Projection:
        basis = self.fit.basis()
        resampled = Resampled(
            self.resampling,
            basis[:, : self.sample.n_fixed],
            lambda: self.model_test.pvalue,
            lambda: self._fold_press()[:, -1],
        )
        return Projection(basis, self.fit.resid(), self.df_resid, None, resampled)

    def notes(self) -> list[str]:
        asked, notes = self.resampling, super().notes()
        notes.append(
            "The response shaped the components or their number, so the model is "
            f"tested by {draws.describe(asked)}, not by F. No component or predictor "
            "is significant unless the model is, and a later component must lower the "
            "held-out error."
        )
        if asked.groups is not None and asked.n_units <= 5:
            notes.append(
                f"With only {asked.n_units} groups, that test cannot reach 0.05. To "
                "adjust for so few, make them a covariate."
            )
        return notes
