"""The results of any least-squares fit on columns chosen without the response."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from dimred.inference import hypotheses
from dimred.inference.covariance import N_RESAMPLES, Covariance, coordinate_covariance
from dimred.inference.hypotheses import FTest
from dimred.inference.projection import Projection
from dimred.numerics.linear.leverage import prediction_error
from dimred.results.results import Results


class LeastSquaresResults(Results):
    """Inference in the fit's orthonormal coordinates, mapped to its coefficients."""

    @cached_property
    def _coordinate_covariance(self) -> Covariance:
        return coordinate_covariance(self._fit, self.cov_type, self._plan)

    @cached_property
    def _covariance(self) -> Covariance:
        return self._coordinate_covariance.mapped(self._fit.basis_map)

    @cached_property
    def _model_test(self) -> FTest:
        return hypotheses.slopes_test(self._fit, self._coordinate_covariance)

    @cached_property
    def _press(self) -> float:
        if self.df_resid == 0:
            return np.nan
        # Leaving out single rows has a closed form, so it serves for any number.
        singly = self._plan.cv is None and self._plan.groups is None
        return prediction_error(
            self._fit, None if singly else self._plan.cv_folds.partition
        )

    def _projection(self) -> Projection:
        robust = None if self.cov_type == "nonrobust" else self._coordinate_covariance
        return Projection(self._fit.basis(), self._fit.resid(), self.df_resid, robust)

    def _method_facts(self) -> dict[str, Any]:
        return {"Method": "Least Squares"}

    def _method_notes(self) -> list[str]:
        resampling = self._plan
        if self.df_resid == 0:
            return [
                "There are no residual degrees of freedom: the fit is exact whatever "
                "the data, and nothing can be tested. PCR, PLSR and SPCR can fit such "
                "data."
            ]
        if self.cov_type == "nonrobust":
            return ["Standard errors assume independent errors of equal variance."]
        if self.cov_type == "jackknife":
            how = f"from the {resampling.describe(resampling.folds)} jackknife"
        elif self.cov_type == "bootstrap":
            how = f"from {N_RESAMPLES} bootstrap resamples"
        elif self.cov_type == "cluster":
            how = f"robust to correlation within {resampling.units.max() + 1:,} groups"
        elif self.cov_type == "HAC":
            how = (
                "robust to unequal variances and autocorrelation "
                f"({resampling.maxlags} lags)"
            )
        else:
            how = f"robust to unequal variances ({self.cov_type})"
        return [
            f"Standard errors and the F test are {how}; t has {self.df_inference:,.0f} "
            "df."
        ]
