"""What every fitted model reports about the fit as a whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.inference.hypotheses import FTest
from dimred.inference.projection import Projection
from dimred.numerics.arrays import Bools, Floats, ratio
from dimred.numerics.linear.equation import evaluate, variances
from dimred.report import Displayed, Summary, Table, plots
from dimred.results import comparison, summaries
from dimred.results.coefficients import Coefficients

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from statsmodels.regression._prediction import PredictionResults


class Results(Coefficients, Displayed):
    """The results of one response. Names mean what they do in statsmodels.

    Point estimates come from ``fit``. Inference is computed on first use.
    """

    _title = "Regression Results"

    @property
    def _test_name(self) -> str:
        return "F-statistic"

    @property
    def _aliased(self) -> Bools:
        """Which predictors earlier ones determine, if that costs them a coefficient."""
        return np.zeros(self._fit.sample.n_predictors, dtype=bool)

    @property
    def _model_test(self) -> FTest:
        raise NotImplementedError

    @property
    def _press(self) -> float:
        raise NotImplementedError

    def _noise_variance(self, mean_variance: Floats) -> Floats | float:
        """Return the variance of new responses about their fitted values' means."""
        return self.scale

    def _projection(self) -> Projection:
        raise NotImplementedError

    def _method_facts(self) -> dict[str, Any]:
        return {}

    def _rsquared_facts(self) -> dict[str, float]:
        return {}

    def _method_tables(self, max_rows: int | None) -> list[Table]:
        return []

    def _method_notes(self) -> list[str]:
        return []

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return self._fit.sample.nobs

    @property
    def k_constant(self) -> int:
        """One if the model has an intercept, or columns that add up to one; else 0."""
        return int(self._fit.sample.intercept)

    @property
    def df_model(self) -> float:
        """The degrees of freedom of the fit, without the intercept."""
        return self._fit.basis_map.shape[1] - self.k_constant

    @property
    def df_resid(self) -> float:
        """The degrees of freedom left for error."""
        return self.nobs - self.k_constant - self.df_model

    @property
    def ssr(self) -> float:
        """The residual sum of squares."""
        return self._fit.ssr

    @property
    def _tss(self) -> float:
        sample = self._fit.sample
        return float(sample.norm[sample.n_predictors + self._fit.response] ** 2)

    @property
    def ess(self) -> float:
        """The explained sum of squares."""
        return self._tss - self.ssr

    @property
    def scale(self) -> float:
        """The residual variance, ``ssr / df_resid``."""
        return float(ratio(self.ssr, self.df_resid, np.nan))

    mse_resid = scale

    @property
    def rsquared(self) -> float:
        """The share of variance explained; uncentred if there is no intercept."""
        return 1 - self.ssr / self._tss

    @property
    def rsquared_adj(self) -> float:
        """R-squared less what the same method would reach by chance."""
        return 1 - self.scale * (self.nobs - self.k_constant) / self._tss

    @property
    def rsquared_cv(self) -> float:
        """Cross-validated R-squared: one less the held-out error's share."""
        return 1 - self._press / self._tss

    @property
    def fvalue(self) -> float:
        """The F statistic of all the predictors, beyond any covariates."""
        return self._model_test.fvalue

    @property
    def f_pvalue(self) -> float:
        """The p-value of all the predictors, by the method's valid test."""
        return self._model_test.pvalue

    @property
    def llf(self) -> float:
        """The normal log-likelihood; NaN without residual degrees of freedom."""
        if self.df_resid <= 0:
            return np.nan
        with np.errstate(divide="ignore"):
            return float(
                -self.nobs / 2 * (np.log(2 * np.pi * self.ssr / self.nobs) + 1)
            )

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return -2 * self.llf + 2 * (self.nobs - self.df_resid)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return float(-2 * self.llf + np.log(self.nobs) * (self.nobs - self.df_resid))

    @cached_property
    def fittedvalues(self) -> pd.Series:
        """The fitted values of the rows used."""
        return self.predict()

    @cached_property
    def resid(self) -> pd.Series:
        """The residuals of the rows used."""
        return pd.Series(self._fit.resid(), self.model.design.index)

    @property
    def endog_names(self) -> str:
        """The name of this response, also when the model has several."""
        return self.model.design.response_names[self._fit.response]

    def _rows_to_predict(self, exog: Any) -> tuple[tuple[Floats, Floats], pd.Index]:
        return self.model._encode(exog)

    def predict(self, exog: Any = None) -> pd.Series:
        """Predict new rows, read by column name, or the rows used in the fit.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit()
        >>> res = dimred.PCR.from_formula("kbit ~ .", df).fit()
        >>> res.predict(df.iloc[[4, 7]]).index.tolist()
        [4, 7]
        """
        return self._predicted(*self._rows_to_predict(exog))

    def _predicted(self, rows: tuple[Floats, Floats], index: pd.Index) -> pd.Series:
        return pd.Series(
            evaluate(self._fit.sample, self._fit.coefficients, rows), index
        )

    def get_prediction(self, exog: Any = None) -> PredictionResults:
        """Predict with confidence and prediction intervals.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit()
        >>> res = dimred.PCR.from_formula("kbit ~ .", df).fit()
        >>> list(res.get_prediction(df.head(2)).summary_frame(alpha=0.05))
        ['mean', 'mean_se', 'mean_ci_lower', 'mean_ci_upper', 'obs_ci_lower',
         'obs_ci_upper']
        """
        from statsmodels.regression._prediction import PredictionResults

        rows, index = self._rows_to_predict(exog)
        sample, covariance = self._fit.sample, self._covariance
        mean_variance = variances(sample, covariance.factor, rows)
        return PredictionResults(
            evaluate(sample, self._fit.coefficients, rows),
            mean_variance,
            self._noise_variance(mean_variance),
            df=covariance.df,
            dist="t",
            row_labels=index,
        )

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
        test = comparison.compared([restricted, self])[1][0]
        return test.fvalue, test.pvalue, test.df_num

    def summary(
        self,
        alpha: float = 0.05,
        *,
        max_rows: int | None = 30,
        title: str | None = None,
        yname: str | None = None,
        xname: Sequence[str] | Mapping[str, str] | None = None,
    ) -> Summary:
        """Summarize the fit, as text, HTML or LaTeX.

        Parameters
        ----------
        alpha : float
            One less the level of the intervals.
        max_rows : int or None
            With more predictors than this, only the strongest are shown.
        title, yname : str, optional
            The heading, and the label of the response.
        xname : list or dict, optional
            A label for every coefficient, or for some by name.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> "parallel analysis" in res.summary().as_text()
        True
        """
        return summaries.summary(self, alpha, max_rows, title, yname, xname)

    def plot_coefficients(
        self,
        *,
        standardized: bool = True,
        alpha: float = 0.05,
        top: int | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot the predictors' coefficients with intervals, or the ``top`` ones."""
        return plots.coefficients(
            *self._slopes_and_intervals(standardized, alpha),
            level=1 - alpha,
            label="Standardized coefficient" if standardized else "Coefficient",
            top=top,
            ax=ax,
        )

    def _slopes_and_intervals(
        self, standardized: bool, alpha: float
    ) -> tuple[pd.Series, pd.DataFrame]:
        units = self._standardizer if standardized else 1.0
        return (
            (self.params * units).iloc[self._predictors],
            self.conf_int(alpha).mul(units, axis=0).iloc[self._predictors],
        )

    def plot_residuals(self, kind: Any = None, *, ax: Axes | None = None) -> Figure:
        """Plot four residual checks, or one: "fitted", "qq", "scale" or "observed"."""
        fitted = self.fittedvalues.rename(self.endog_names)
        return plots.residuals(fitted, self.resid, kind=kind, ax=ax)

    def plot_vif(self, *, top: int = 30, ax: Axes | None = None) -> Figure:
        """Plot the largest variance inflation factors."""
        return plots.vif(self.vif, top=top, ax=ax)
