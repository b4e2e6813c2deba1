"""A numeric response: least squares, with R-squared and F."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dimred.arrays import Floats, ratio
from dimred.design import Design
from dimred.families.family import Family
from dimred.inference.effect_sizes import fit_interval
from dimred.numerics.leverage import held_out_errors
from dimred.numerics.outcomes.measures import Measure
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.options import check_level, forwarded
from dimred.report import plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.family_measures import PredictionMeasures, Scored, only_if
from dimred.results.performance import inflations
from dimred.results.validation import Validation

LIMITS = ["lower", "upper"]


def error_measures(errors: Floats, null: Floats, weights: Floats) -> dict[str, Measure]:
    """Return the R-squared of errors against the ``null`` ones, and RMSE."""
    mean = Measure.loss(errors**2, weights)
    rmse = Measure("loss", mean.value**0.5, ratio(mean.influence, 2 * mean.value**0.5))
    return {"rsquared": Measure.explained(errors**2, null**2, weights), "rmse": rmse}


class LeastSquaresMeasures(PredictionMeasures):
    """What results offer with a numeric response.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.PCR.from_formula("kbit ~ .", df, covariates="Act_Eng").fit(3)
    >>> lower, upper = res.rsquared_change_conf_int()
    >>> lower < res.rsquared_change < upper
    True
    >>> res.performance().index.tolist()
    ['rsquared', 'rmse']
    """

    from_coefficients = ("validate", "fvalue", "plot_residuals")
    averaged = ("scale", "rsquared_change")

    ssr = forwarded("_inference.fit.ssr", "The residual sum of squares.")
    scale = mse_resid = forwarded("_inference.scale", "The residual variance.")
    fvalue = forwarded("_inference.model_test.fvalue", "The model's F statistic.")
    rsquared_adj = forwarded("_inference.rsquared_adj", "R² less that of chance.")
    rsquared_change = forwarded(
        "_inference.rsquared_change", "What the predictors add to the covariates' R²."
    )

    @property
    def ess(self) -> float:
        """The explained sum of squares."""
        return self._inference.tss - self.ssr

    @property
    def rsquared(self) -> float:
        """The share of variance explained; uncentred if there is no intercept."""
        return 1 - self.ssr / self._inference.tss

    def rsquared_conf_int(self, alpha: float = 0.05) -> pd.Series:
        """Return an interval for the population's R-squared.

        It lies around the adjusted R-squared, since the plain one is too high. Where
        the response shaped the components, it is for the R-squared that this fit would
        reach in new rows, which can be negative.
        """
        return pd.Series(fit_interval(self._inference, alpha, False), LIMITS)

    @property
    def rsquared_cv(self) -> float:
        """Cross-validated R-squared: one less the held-out error's share."""
        return 1 - self._inference.press / self._inference.tss

    @property
    def rmse_cv(self) -> float:
        """The root mean squared held-out error, in the response's units."""
        return float(np.sqrt(self._inference.press / self._inference.sample.nobs))

    def _scored(self, n_models: int) -> Scored:
        inference, asked = self._inference, self._inference.resampling
        sample, j = inference.sample, inference.fit.response
        y, weights = sample.rows()[2][:, j], sample.row_weights
        roots, basis = np.sqrt(weights), sample.fixed_basis(slice(None))
        left = roots * y - basis @ (roots * y @ basis)
        folds, share = asked.cv_folds.partition, 1.0
        if hasattr(inference, "shared"):
            share = inference.shared.share_held_out
            own = inference.shared.cv_errors[:, j] * roots
        else:
            if asked.cv is None and asked.groups is None:
                folds = asked.unit_rows
            own = inference.projection().held_out_errors(folds)
        errors = np.array([own, held_out_errors(basis, left, folds)]) / roots
        resid = np.array([inference.fit.resid(), left]) / roots
        raised = inflations(y - resid, y - errors, own * roots, weights)
        # The errors take the allowances for tuning and lone levels that PRESS has.
        errors *= np.sqrt(np.c_[[ratio(inference.press, own @ own), 1 / share]])
        about = y - inference.k_constant * np.average(y, weights=weights)
        return [error_measures(e, about, weights) for e in errors[:n_models]], raised

    def rsquared_change_conf_int(self, alpha: float = 0.05) -> pd.Series:
        """Return an interval for that change, of the kind of ``rsquared_conf_int``."""
        return pd.Series(fit_interval(self._inference, alpha, True), LIMITS)

    def plot_residuals(self, kind: Any = None, *, ax: Panel = None) -> Figure:
        """Plot four residual checks, or one: "fitted", "qq", "scale" or "observed"."""
        results = self._results
        fitted = results.fittedvalues.rename(results.endog_names)
        return plots.residuals(fitted, results.resid, kind=kind, ax=ax)

    @only_if(lambda self: self._has_components, "Use plot_residuals('observed').")
    def plot_predictions(self, *, ax: Panel = None) -> Figure:
        """Plot each row's cross-validated prediction against its measured value."""
        design, j = self._model.design, self._inference.fit.response
        name = design.response_names[j]
        measured = pd.Series(design.y[:, j], design.index, name=name)
        predicted = measured - self._inference.shared.cv_errors[:, j]
        return plots.predictions(measured, predicted, label="Held-out", ax=ax)

    def validate(
        self, new: Any, endog: Any = None, *, alpha: float = 0.05, weights: Any = None
    ) -> "LinearValidation":
        """Compare predictions with the responses of rows that were not fitted.

        Parameters
        ----------
        new : DataFrame or array_like
            The predictors and, unless ``endog`` is given, the response.
        endog : array_like, optional
            The response of each new row, in the same order.
        alpha : float
            One less the level of the prediction intervals.
        weights : str or array_like, optional
            The default is the column that weighted the fit, if ``new`` has it.
        """
        check_level("alpha", alpha)
        found = self._results._linear(new)
        table = self._new_rows(new, endog, weights, found.predicted_mean)
        lower, upper = found.conf_int(obs=True, alpha=alpha).T
        table.insert(2, "obs_ci_lower", lower)
        table.insert(3, "obs_ci_upper", upper)
        return LinearValidation(self._results.endog_names, table, alpha)

    def further_facts(self) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        results, has_rows = self._results, self._model.sample.data
        left = {
            "Df Model": results.df_model,
            "Df Residuals": results.df_resid,
            "Residual Std. Error": self.scale**0.5,
            "Covariance Type": results.cov_type,
            "Log-Likelihood": results.llf,
        }
        before = {"Cross-validated RMSE": self.rmse_cv if has_rows else np.nan}
        if self._inference.test_name == "F-statistic":
            before["F-statistic"] = self.fvalue
        return left, before, {"AIC": results.aic, "BIC": results.bic}

    def fit_facts(self) -> dict[str, Any]:
        results, has_rows = self._results, self._model.sample.data
        name = "R-squared" if results.k_constant else "R-squared (uncentred)"
        shares = {name: results.rsquared}
        if self._model.design.covariate_names:
            shares["R-squared Change"] = results.rsquared_change
        shares["Adj. R-squared"] = results.rsquared_adj
        held_out = results.rsquared_cv if has_rows else np.nan
        return shares | {"Cross-validated R-squared": held_out}

    def notes(self) -> list[str]:
        if not self._model.design.covariate_names:
            return []
        return [
            "R-squared includes the covariates. R-squared Change and the model's test "
            "are for what the predictors add to them."
        ]


class Gaussian(Family):
    """One or more numeric responses."""

    name, link, measures = "gaussian", "identity", LeastSquaresMeasures
    method, label, loss = "least squares", "Least Squares", "rmsep"
    held_out: ClassVar = {"rsquared_cv": "Cross-validated R-squared"}

    def outcome(self, design: Design) -> SquaredError:
        return SquaredError()

    def data_notes(self, y: Floats) -> list[str]:
        if not (len(y) and np.all((y == 0) | (y == 1))):
            return []
        return [
            "The response is 0 or 1 and was fitted by least squares, so predictions "
            "can fall outside that range. For odds ratios and probabilities, pass "
            "family='binomial' to GLM, PCR, PLSR or SPCR."
        ]


class LinearValidation(Validation):
    """The errors of a fit's predictions for new rows.

    Attributes
    ----------
    rmsep, bias, sep : float
        The root mean square, the mean and the standard deviation of the predicted less
        the measured values.
    rsquared : float
        One less the squared errors' share of the new responses' variance.
    rpd : float
        The new responses' standard deviation over the RMSEP.
    coverage : float
        The share of the measured values that lie in their prediction intervals.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.PLSR.from_formula("kbit ~ .", df.iloc[:80]).fit()
    >>> list(res.validate(df.iloc[80:]).table)[:4]
    ['measured', 'predicted', 'obs_ci_lower', 'obs_ci_upper']
    """

    rsquared: float
    measures: ClassVar = {
        "rmsep": "RMSEP",
        "bias": "Bias",
        "sep": "SEP",
        "rsquared": "R-squared",
        "rpd": "RPD",
        "coverage": "Coverage",
    }

    def __init__(self, response: str, table: pd.DataFrame, alpha: float) -> None:
        super().__init__(response, table)
        y, predicted, _ = self._columns("measured", "predicted")
        lower, upper, _ = self._columns("obs_ci_lower", "obs_ci_upper")
        self._level, errors = 1 - alpha, predicted - y
        self.rmsep = self._mean(errors**2) ** 0.5
        self.bias, self.sep = self._mean(errors), self._deviation(errors)
        self.rpd = float(ratio(self._deviation(y), self.rmsep, np.nan))
        self.coverage = self._mean((lower <= y) & (y <= upper), ~np.isnan(lower))
        self._legend = (
            "RMSEP is the root mean squared error, Bias the mean of predicted less "
            "measured, and SEP the errors' standard deviation. RPD is the measured "
            "values' standard deviation over RMSEP. Coverage is the share of them "
            f"inside their {100 * self._level:g}% prediction intervals."
        )

    def _scores(self, column: str = "predicted") -> dict[str, Measure]:
        y, predicted, weights = self._columns("measured", column)
        return error_measures(y - predicted, y - self._mean(y), weights)

    def _deviation(self, values: Floats) -> float:
        squares = self._mean((values - self._mean(values)) ** 2)
        return float(ratio(squares * self.nobs, self.nobs - 1, np.nan)) ** 0.5

    def plot(self, *, ax: Panel = None) -> Figure:
        """Plot predicted against measured values, marking rows outside the model."""
        return plots.predictions(
            self.table["measured"].rename(self.endog_names),
            self.table["predicted"],
            intervals=self.table[["obs_ci_lower", "obs_ci_upper"]],
            level=self._level,
            outlier=self.table.get("outlier"),
            measures={"RMSEP": self.rmsep, "Bias": self.bias, "R²": self.rsquared},
            ax=ax,
        )
