"""Inference for a likelihood's fit of columns chosen without the response."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg, special

from dimred.inference.columns.given_columns import GivenColumns
from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.hypotheses import FTest
from dimred.inference.inference import Inference
from dimred.inference.nested.projection import Projection
from dimred.inference.permutation import draws
from dimred.inference.permutation.model_test import added_test, resolved
from dimred.inference.tuning.held_out_risks import HeldOutRisks, column_risks
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit

EVENTS_A_COEFFICIENT = 5


class MaximumLikelihood(GivenColumns):
    """Wald tests of single coefficients, and likelihood ratio tests of several."""

    fit: LikelihoodFit

    @property
    def has_few_events(self) -> bool:
        """Whether the likelihood's tests find too much, and its estimates run high."""
        count = self.fit.likelihood.n_informative
        return count < EVENTS_A_COEFFICIENT * len(self.fit.effects)

    @property
    def _permutes(self) -> bool:
        in_doubt = self.has_few_events and not self._is_robust
        asked = self.resampling
        return in_doubt and asked.sample.intercept and draws.are_exchangeable(asked)

    @property
    def test_name(self) -> str:  # type: ignore[override]
        return "permutation" if self._permutes else "LR"

    @cached_property
    def _implied_constant(self) -> Floats | None:
        return super()._implied_constant if self.fit.likelihood.has_intercept else None

    @property
    def _is_robust(self) -> bool:
        return self.resampling.cov_type != "nonrobust" and len(self.fit.point) > 0

    @cached_property
    def coordinates(self) -> Covariance:
        modelled = self.fit.model_factor
        if not self._is_robust:
            return Covariance(modelled, np.inf)
        working, to_coordinates = self.fit.working()
        asked = replace(self.resampling, sample=working.sample)
        found = coordinate_covariance(working, asked.cov_type, asked)
        found = found.mapped(to_coordinates)
        if not self.fit.is_penalized:
            return found
        return replace(found, factor=self.fit.floored(found.factor))

    def ratio_test(
        self, added: Floats, within: Floats | None = None
    ) -> tuple[float, FTest]:
        """Return the deviance that orthonormal directions (r, k) save, and its test.

        The larger model is the whole fit, or the part that ``within`` (s, k) spans.

        With a robust covariance the deviance is a sum of chi-squares, each multiplied
        by a design effect: the robust variance along one direction over the model's.
        It is divided by their sum and referred to F (Rao and Scott 1984). The more they
        differ, the fewer its degrees of freedom; Huynh and Feldt's (1976) estimate of
        those allows for the part of the difference that is sampling error.
        """
        fit, r, df = self.fit, len(added), self.coordinates.df
        if not r:
            return 0.0, FTest(np.nan, 0, df, np.nan)
        space = np.eye(len(fit.point)) if within is None else within
        larger = fit.llf if within is None else fit.within(space).llf
        smaller = fit.within(linalg.null_space(added @ space.T).T @ space).llf
        deviance = max(2 * (larger - smaller), 0.0)
        if not self._is_robust:
            return deviance, FTest.of(deviance / r, r, df)
        # In the metric of the information, the directions that only the larger has.
        whiten = np.linalg.inv(fit.model_factor)
        spanned = whiten @ space.T
        tested = np.linalg.qr(np.linalg.pinv(spanned).T @ space @ added.T)[0]
        robust = self.coordinates.mapped(tested.T @ whiten)
        effects = np.linalg.svd(robust.factor, compute_uv=False) ** 2
        df = robust.together[0]
        total, squares, df_num = effects.sum(), effects @ effects, float(r)
        if r > 1 and df * squares > total**2:
            found = ((df + 1) * total**2 - 2 * squares) / (df * squares - total**2)
            df_num = float(np.clip(found, 1.0, r))
        pvalue = FTest.of(deviance / total, df_num, df_num * df).pvalue
        # Reported is the F that has this p-value on r and df degrees of freedom.
        fvalue = ratio(1.0, special.fdtri(df, r, pvalue), deviance / total)
        return deviance, FTest(float(fvalue), r, df, pvalue)

    def with_fixed(self, directions: Floats) -> Floats:
        """Give directions among the slopes' coordinates a zero for the intercept."""
        return np.pad(directions, [(0, 0), (self.sample.n_fixed, 0)])

    @cached_property
    def model_ratio(self) -> tuple[float, FTest]:
        """The `ratio_test` of all the predictors."""
        along = self.along_slopes
        along = np.eye(len(self.fit.effects)) if along is None else along
        return self.ratio_test(self.with_fixed(along))

    @cached_property
    def model_test(self) -> FTest:
        if not self._permutes:
            return self.model_ratio[1]
        slopes = self.with_fixed(np.eye(len(self.fit.effects)))
        found = added_test(self.resampling, self.fit, slopes)
        return resolved(self.model_ratio[1], found.pvalue)

    def projection(self) -> Projection:
        found = Projection.of(self.fit, self.df_resid, self.coordinates)
        return replace(found, test=lambda added: self.ratio_test(added)[1])

    def step_test(self, test: FTest, reduced: Inference) -> FTest:
        """A step that adds every predictor has the model's test."""
        is_whole = self._permutes and test.df_num == len(self.fit.effects)
        return self.model_test if is_whole else test

    @cached_property
    def risks(self) -> HeldOutRisks:
        """The held-out predictions that the cross-validated measures rest on."""
        return column_risks(self.fit, self.resampling)

    @property
    def _tests(self) -> str:
        own = "its likelihood ratio"
        if self._permutes:
            own = draws.describe(self.resampling)
        return f"The model was tested by {own}, and the coefficients by Wald's test."

    def notes(self) -> list[str]:
        asked = self.resampling
        if not self._is_robust:
            return [self._tests]
        cause = "more spread than the model predicts (overdispersion)"
        if asked.groups is not None:
            cause = f"correlation within {asked.n_units:,} groups"
        elif asked.has_sampling_weights:
            cause = "the sampling weights"
        return [f"Standard errors and the likelihood ratio test allow for {cause}."]

    def methods(self) -> list[str]:
        """Say for a paper how the errors and tests were made."""
        robust = (
            f"Both used a robust covariance ({self.resampling.cov_type}; MacKinnon & "
            "White, 1985; Rao & Scott, 1984)."
        )
        return [self._tests] + [robust] * self._is_robust
