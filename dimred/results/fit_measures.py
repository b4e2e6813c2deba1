"""What a fit reports about itself as a whole."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.inference import Inference
from dimred.inference.nested.share_intervals import fit_interval
from dimred.numerics.linear.equation import information_criterion
from dimred.report import Facts, PValue
from dimred.results.comparison import compared
from dimred.results.summaries import row_facts


class FitMeasures:
    """The measures of fit, and the test of the model."""

    model: Any
    inference: Inference
    method_facts: Callable[..., dict[str, Any]]

    @property
    def k_constant(self) -> int:
        """One if the model has an intercept, or columns that add up to one; else 0."""
        return self.inference.k_constant

    @property
    def df_model(self) -> float:
        """The degrees of freedom of the fit, without the intercept."""
        return self.inference.sample.nobs - self.k_constant - self.df_resid

    @property
    def df_resid(self) -> float:
        """The degrees of freedom left for error."""
        return self.inference.df_resid

    @property
    def ssr(self) -> float:
        """The residual sum of squares."""
        return self.inference.ssr

    @property
    def ess(self) -> float:
        """The explained sum of squares."""
        return self.inference.tss - self.ssr

    @property
    def scale(self) -> float:
        """The residual variance, ``ssr / df_resid``."""
        return self.inference.scale

    mse_resid = scale

    @property
    def rsquared(self) -> float:
        """The share of variance explained; uncentred if there is no intercept."""
        return 1 - self.ssr / self.inference.tss

    def rsquared_conf_int(self, alpha: float = 0.05) -> pd.Series:
        """Return an interval for the population's R-squared.

        It lies around the adjusted R-squared, since the plain one is too high. Where
        the response shaped the components, it is for the R-squared that this fit would
        reach in new rows, which can be negative.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit(nobs=100)
        >>> res = dimred.OLS.from_formula("kbit ~ Def3 + Oral2", df).fit()
        >>> lower, upper = res.rsquared_conf_int()
        >>> lower < res.rsquared_adj < upper
        True
        """
        return pd.Series(fit_interval(self.inference, alpha, False), ["lower", "upper"])

    @property
    def rsquared_adj(self) -> float:
        """R-squared less what the same method would reach by chance."""
        return self.inference.rsquared_adj

    @property
    def rsquared_cv(self) -> float:
        """Cross-validated R-squared: one less the held-out error's share."""
        return 1 - self.inference.press / self.inference.tss

    @property
    def rmse_cv(self) -> float:
        """The root mean squared held-out error, in the response's units."""
        return float(np.sqrt(self.inference.press / self.inference.sample.nobs))

    @property
    def fvalue(self) -> float:
        """The F statistic of all the predictors, beyond any covariates."""
        return self.inference.fvalue

    @property
    def f_pvalue(self) -> float:
        """The p-value of all the predictors, by the method's valid test."""
        return self.inference.model_test.pvalue

    @property
    def llf(self) -> float:
        """The log-likelihood; NaN without residual degrees of freedom."""
        return self.inference.llf

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return self._criterion("aic")

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return self._criterion("bic")

    def _criterion(self, name: str) -> float:
        nobs = self.inference.sample.nobs
        return information_criterion(name, self.llf, nobs - self.df_resid, nobs)

    def compare_f_test(self, restricted: Any) -> tuple[float, float, float]:
        """Test this model against a nested one, dimred's or statsmodels'.

        Returns
        -------
        fvalue, pvalue, df_diff : float

        Examples
        --------
        >>> import dimred
        >>> model = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit())
        >>> fvalue, pvalue, df_diff = model.fit(3).compare_f_test(model.fit(1))
        >>> df_diff
        2
        """
        test = compared([restricted, self])[1][0]
        return test.fvalue, test.pvalue, test.df_num

    def _facts(self, response: str) -> Facts:
        inference, sample = self.inference, self.inference.sample
        left = {
            "Dep. Variable": response,
            **row_facts(self.model.design, sample),
            "No. Predictors": sample.n_predictors,
            **self.method_facts(),
            "Df Model": self.df_model,
            "Df Residuals": self.df_resid,
            "Residual Std. Error": self.scale**0.5,
            "Covariance Type": inference.resampling.cov_type,
            "Log-Likelihood": self.llf,
        }
        right = {
            "R-squared" if self.k_constant else "R-squared (uncentred)": self.rsquared
        }
        if self.model.design.covariate_names:
            right["R-squared Change"] = inference.rsquared_change
        right |= {
            "Adj. R-squared": self.rsquared_adj,
            "Cross-validated R-squared": self.rsquared_cv if sample.data else np.nan,
            "Cross-validated RMSE": self.rmse_cv if sample.data else np.nan,
            **self._statistic_facts(),
            f"Prob ({inference.test_name})": PValue(self.f_pvalue),
            "AIC": self.aic,
            "BIC": self.bic,
        }
        return Facts(left | right, len(left))

    def _statistic_facts(self) -> dict[str, Any]:
        """Give F only where the p-value is F's, with its df if they are its own."""
        test = self.inference.model_test
        if self.inference.test_name != "F-statistic":
            return {}
        facts: dict[str, Any] = {"F-statistic": test.fvalue}
        own = test.df_num, test.df_denom
        if own != (self.df_model, self.df_resid) and not np.isnan(test.fvalue):
            facts["Df of F"] = ", ".join(f"{round(df, 2):.10g}" for df in own)
        return facts
