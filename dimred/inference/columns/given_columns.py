"""Inference for least squares on columns chosen without the response."""

from functools import cached_property

import numpy as np

from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.hypotheses import NO_VARIANCE, FTest, slopes_test
from dimred.inference.inference import Inference
from dimred.inference.nested.projection import Projection, nested_test
from dimred.inference.resampling import N_RESAMPLES
from dimred.numerics.arrays import Bools, Floats
from dimred.numerics.linear.equation import evaluate, uncentred
from dimred.numerics.linear.leverage import deletion_effects

SAME_AS_ONE = 1e-10
SOURCES = {"HC": " (MacKinnon & White, 1985)", "HAC": " (Newey & West, 1987)"}


class GivenColumns(Inference):
    """Inference in the fit's orthonormal coordinates, mapped to its coefficients."""

    has_free_columns = True

    @cached_property
    def coordinates(self) -> Covariance:
        """The covariance of those coordinates."""
        asked = self.resampling
        known = self._deletions if asked.cov_type == "HC3" else None
        return coordinate_covariance(self.fit, asked.cov_type, asked, known)

    @cached_property
    def covariance(self) -> Covariance:
        return self.coordinates.mapped(self.fit.basis_map)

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

    @property
    def k_constant(self) -> int:
        return super().k_constant or int(self._implied_constant is not None)

    @property
    def tss(self) -> float:
        if self._implied_constant is None:
            return super().tss
        y, weights = self.sample.rows()[2][:, 0], self.sample.weights
        return float(np.cov(y, ddof=0, aweights=weights) * self.sample.total_weight)

    @property
    def along_slopes(self) -> Floats | None:
        ones = self._implied_constant
        return None if ones is None else np.linalg.svd(ones[None])[2][1:]

    @cached_property
    def model_test(self) -> FTest:
        return slopes_test(self.fit, self.coordinates, self.along_slopes)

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
                "the data, and nothing can be tested. PCR, PLSR and SPCR can fit such "
                "data."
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
        if asked.cov_type == "jackknife":
            return f"from the {asked.describe(asked.folds)} jackknife"
        if asked.cov_type == "bootstrap":
            return f"from {N_RESAMPLES} bootstrap resamples"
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

    @property
    def rsquared_is_share(self) -> bool:
        return not np.isnan(self.model_test.fvalue)

    def constraints_test(self, full: Inference) -> FTest:
        """Test the constraints."""
        df, ssr = self.df_resid - full.df_resid, full.fit.ssr
        if full.fit.is_exact:
            return FTest(np.nan, df, full.df_resid, np.nan)
        if self.resampling.cov_type == "nonrobust" or df == 0:
            return FTest.of_squares(self.fit.ssr - ssr, df, ssr, full.df_resid)
        return nested_test(self.projection(), full.projection())
