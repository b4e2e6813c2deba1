"""The tests of one response's components, and of its model as a whole."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from dimred.inference import hypotheses
from dimred.inference.analysis import Analysis
from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.hypotheses import FTest
from dimred.inference.permutation.draws import improvement_pvalues
from dimred.inference.permutation.model_test import Association, association_test
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.linear.equation import LinearFit, variances

# At 0.05, too many false findings of F slipped past the check at 60 rows.
VARIANCE_CHECK_LEVEL = 0.10


@dataclass(frozen=True)
class ComponentTests:
    """One response of an analysis.

    Attributes
    ----------
    permuted : bool
        Whether the response shaped the components or their number, so that t and F
        do not hold their level.
    sequential : bool
        Whether a component can matter only if the one before it does.
    """

    analysis: Analysis
    fit: LinearFit
    permuted: bool
    sequential: bool = False

    @cached_property
    def given_scores(self) -> Covariance:
        """The covariance of the fit's coordinates if the scores are taken as given."""
        resampling = self.analysis.resampling
        classical = resampling.groups is None or resampling.cov_type == "nonrobust"
        return coordinate_covariance(
            self.fit, "nonrobust" if classical else "jackknife", resampling
        )

    @property
    def _to_alpha(self) -> Floats:
        reduction = self.analysis.reduction
        return ratio(reduction.y_scale[self.fit.response], reduction.lengths)

    @property
    def alpha(self) -> Floats:
        """The coefficients of the scores."""
        return self.fit.effects * self._to_alpha

    @property
    def errors(self) -> Floats:
        """Their standard errors, given the scores."""
        return self.given_scores.errors[self.fit.sample.n_fixed :] * self._to_alpha

    @cached_property
    def association(self) -> Association:
        """The permutation test of all the predictors."""
        analysis, resampling, response = (
            self.analysis,
            self.analysis.resampling,
            self.fit.response,
        )
        # The test does not depend on the count, so refits share it.
        memo = resampling.sample.memo if resampling.groups is None else {}
        key = (
            "test",
            analysis.reduction.standardize,
            analysis.screens,
            response,
            resampling.seed,
        )
        if key not in memo:
            memo[key] = association_test(
                resampling, analysis.spectrum, response, sparse=analysis.screens
            )
        return memo[key]

    @cached_property
    def pvalues(self) -> Floats:
        """Each component's p-value.

        A permuted one must pass three tests: that of the model, its own t test, and,
        after the first, a sign-flip test that it lowers the held-out error.
        """
        t = hypotheses.t_values(self.alpha, self.errors)
        pvalues = hypotheses.t_pvalues(t, self.given_scores.df)
        if not self.permuted:
            return np.maximum(pvalues, self.variance_floor)
        pvalues = np.fmax(pvalues, self.association.pvalue)
        if len(pvalues) > 1:
            gains = -np.diff(self.analysis.press[:, 1:, self.fit.response], axis=1)
            rng = self.analysis.resampling.rng("gain")
            pvalues[1:] = np.maximum(pvalues[1:], improvement_pvalues(gains, rng))
        return np.maximum.accumulate(pvalues) if self.sequential else pvalues

    def rotated(self, rotation: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the coefficients, errors and p-values of rotated unit-variance scores.

        There are no tests if the response had a say in the components.
        """
        sample, covariance = self.fit.sample, self.given_scores
        unit = (
            self.analysis.reduction.y_scale[self.fit.response]
            / (sample.nobs - 1) ** 0.5
        )
        alpha = unit * (self.fit.effects @ rotation)
        errors = unit * np.linalg.norm(
            rotation.T @ covariance.factor[sample.n_fixed :], axis=1
        )
        if self.permuted:
            errors *= np.nan
        pvalues = hypotheses.t_pvalues(
            hypotheses.t_values(alpha, errors), covariance.df
        )
        return alpha, errors, np.maximum(pvalues, self.variance_floor)

    def dropped_signal(self) -> FTest:
        """Test the principal components after those kept, as far as the df allow."""
        sample, count = self.fit.sample, self.analysis.reduction.count
        axes, df = self.analysis.spectrum.vectors[:, count:], sample.df - count
        if axes.shape[1] > 0.8 * df:
            axes = axes[:, : df // 2]
        gain = float(np.sum((sample.y_root[:, self.fit.response] @ axes) ** 2))
        return FTest.of_squares(
            gain, axes.shape[1], self.fit.ssr - gain, df - axes.shape[1]
        )

    @cached_property
    def has_unequal_variance(self) -> bool:
        """Whether Koenker's test on the squared scores rejects equal variances."""
        sample, resampling = self.fit.sample, self.analysis.resampling
        if (
            self.permuted
            or resampling.groups is not None
            or resampling.cov_type == "nonrobust"
        ):
            return False
        leverage = variances(
            sample, self.fit.basis_map[:, sample.n_fixed :], sample.rows()[:2]
        )
        rest = self.fit.resid() ** 2
        (spread, both), (_, own) = np.cov(
            leverage, rest / rest.mean() if rest.any() else rest
        )
        return bool(
            special.chdtrc(1, sample.nobs * ratio(both**2, spread * own))
            < VARIANCE_CHECK_LEVEL
        )

    @property
    def variance_floor(self) -> float:
        """The least p-value that t and F may give; zero while the variances agree."""
        return self.association.floor if self.has_unequal_variance else 0.0
