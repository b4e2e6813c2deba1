"""Inference for a fit of columns that were chosen without the response."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg, special

from dimred.arrays import Bools, Floats, ratio
from dimred.inference import null_draws, permutation
from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.hypotheses import NO_VARIANCE, FTest, slopes_test
from dimred.inference.inference import Inference
from dimred.inference.projection import Projection, nested_test
from dimred.inference.tuning.held_out_risks import HeldOutRisks, column_risks
from dimred.numerics.equation import evaluate, uncentred
from dimred.numerics.leverage import deletion_effects
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit

SAME_AS_ONE = 1e-10
SOURCES = {"HC": " (MacKinnon & White, 1985)", "HAC": " (Newey & West, 1987)"}
EVENTS_A_COEFFICIENT = 5


class GivenColumns(Inference):
    """Least squares, with the covariance that the user asked for."""

    has_free_columns = True

    @cached_property
    def _implied_constant(self) -> Floats | None:
        """A column of ones in the fit's coordinates, if the predictors add up to it."""
        if self.sample.intercept:
            return None
        x, basis_map = self.sample.rows()[1], self.fit.basis_map
        means = np.average(x, 0, self.sample.weights)
        ones = means @ basis_map * self.sample.total_weight
        gap = np.abs(1 - evaluate(self.sample, basis_map @ ones)).max()
        return ones if gap < SAME_AS_ONE else None

    @cached_property
    def k_constant(self) -> int:
        return int(self.sample.intercept or self._implied_constant is not None)

    @property
    def tss(self) -> float:
        if self._implied_constant is None:
            return super().tss
        y, weights = self.sample.rows()[2][:, 0], self.sample.weights
        return float(np.cov(y, ddof=0, aweights=weights) * self.sample.total_weight)

    @property
    def along_slopes(self) -> Floats:
        if (ones := self._implied_constant) is None:
            return super().along_slopes
        return np.linalg.svd(ones[None])[2][1:]

    @cached_property
    def press(self) -> float:
        if self.df_resid == 0:
            return np.nan
        # Leaving out single rows has a closed form, so it serves for any number.
        asked = self.resampling
        if asked.cv is None and asked.groups is None:
            return float(np.sum(self._deletions.errors**2))
        basis, resid = self.fit.basis(), self.fit.resid()
        return float(deletion_effects(basis, resid, asked.cv_folds.partition)[1].sum())

    def projection(self) -> Projection:
        classical = self.resampling.cov_type == "nonrobust" and not self.fit.is_exact
        robust = None if classical else self.coordinates
        return Projection(self.fit.basis(), self.fit.resid(), self.df_resid, robust)

    def notes(self) -> list[str]:
        if self.df_resid == 0:
            return [
                "There are no residual degrees of freedom: the fit is exact whatever "
                "the data, and nothing can be tested. PCR, PLSR, SPCR and Ridge can "
                "fit such data."
            ]
        if self.resampling.cov_type != "nonrobust":
            return [f"Standard errors and the F test are {self._robustness}."]
        if self.sample.weights is not None:
            return [
                "Standard errors take each weight as its row's precision, one over "
                "its variance. They do not hold for sampling weights."
            ]
        return ["Standard errors assume independent errors of equal variance."]

    def methods(self) -> list[str]:
        cov_type, own_df = self.resampling.cov_type, ""
        if cov_type == "nonrobust":
            return []
        if self.coordinates.design:
            own_df = ", on Satterthwaite's degrees of freedom (Bell & McCaffrey, 2002)"
        cited = SOURCES.get(cov_type.rstrip("0123"), "")
        return [f"Standard errors were {self._robustness}{cited}{own_df}."]

    @property
    def _robustness(self) -> str:
        asked = self.resampling
        if asked.cov_type in ("jackknife", "bootstrap"):
            return f"from {asked.describe_refits()}"
        if asked.groups is not None:
            return f"robust to correlation within {asked.n_units:,} groups"
        if asked.cov_type == "HAC":
            lags = f"autocorrelation over {asked.maxlags} lags"
            return f"robust to unequal variances and {lags}"
        return f"robust to unequal variances, by {asked.cov_type}"


class Constrained(GivenColumns):
    """The same, when constraints fix some combinations of the coefficients."""

    _implied_constant, has_free_columns = None, False

    @cached_property
    def tested(self) -> Bools:
        basis_map = self.fit.basis_map
        moves = np.linalg.norm(uncentred(basis_map, self.sample), axis=1)
        return moves > NO_VARIANCE * np.linalg.norm(basis_map, axis=1)

    @cached_property
    def model_test(self) -> FTest:
        fit, n_ones = self.fit, self.k_constant
        unexplained = self.tss - fit.ssr - np.sum(fit.effects**2)
        free_intercept = not n_ones or not fit.basis_map[1:, :1].any()
        if not free_intercept or abs(unexplained) > 1e-9 * self.tss:
            return FTest(np.nan, len(fit.effects), self.df_resid, np.nan)
        return slopes_test(fit, self.coordinates)

    @cached_property
    def rsquared_is_share(self) -> bool:  # type: ignore[override]
        return not np.isnan(self.model_test.fvalue)

    def constraints_test(self, full: Inference) -> FTest:
        df, ssr = self.df_resid - full.df_resid, full.fit.ssr
        if full.fit.is_exact:
            return FTest(np.nan, df, full.df_resid, np.nan)
        if self.resampling.cov_type == "nonrobust" or df == 0:
            return FTest.of_squares(self.fit.ssr - ssr, df, ssr, full.df_resid)
        return nested_test(self.projection(), full.projection())


class MaximumLikelihood(GivenColumns):
    """Wald tests of single coefficients, and likelihood ratio tests of several."""

    fit: LikelihoodFit
    _likelihood_test = "LR"

    @property
    def has_few_events(self) -> bool:
        """Whether the likelihood's tests find too much, and its estimates run high."""
        count = self.fit.likelihood.n_informative
        return count < EVENTS_A_COEFFICIENT * len(self.fit.effects)

    @cached_property
    def _permutes(self) -> bool:  # type: ignore[override]
        if self._is_robust or not self.resampling.sample.intercept:
            return False
        return self.has_few_events and null_draws.are_exchangeable(self.resampling)

    @cached_property
    def _implied_constant(self) -> Floats | None:
        return super()._implied_constant if self.fit.likelihood.has_intercept else None

    @property
    def _is_robust(self) -> bool:
        return self.resampling.cov_type != "nonrobust" and len(self.fit.point) > 0

    @cached_property
    def coordinates(self) -> Covariance:
        if not self._is_robust:
            return Covariance(self.fit.model_factor, np.inf)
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

    @cached_property
    def model_ratio(self) -> tuple[float, FTest]:
        return self.ratio_test(self.along_slopes)

    @cached_property
    def model_test(self) -> FTest:
        if not self._permutes:
            return self.model_ratio[1]
        found = permutation.added_test(self.resampling, self.fit, self.along_slopes)
        return permutation.resolved(self.model_ratio[1], found.pvalue)

    def projection(self) -> Projection:
        found = Projection.of(self.fit, self.df_resid, self.coordinates)
        return replace(found, test=self._added_test)

    def _added_test(self, added: Floats) -> FTest:
        is_whole = self._permutes and len(added) == len(self.fit.effects)
        return self.model_test if is_whole else self.ratio_test(added)[1]

    @cached_property
    def risks(self) -> HeldOutRisks:
        return column_risks(self.fit, self.resampling)

    @property
    def _tests(self) -> str:
        own = "its likelihood ratio"
        if self._permutes:
            own = null_draws.draws_name(self.resampling)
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
        cited = "MacKinnon & White, 1985; Rao & Scott, 1984"
        robust = f"Both used a robust covariance ({self.resampling.cov_type}; {cited})."
        return [self._tests] + [robust] * self._is_robust
