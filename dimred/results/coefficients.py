"""The coefficients of a fit, with their errors and tests."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.design import linear_constraint
from dimred.design.names import listed
from dimred.inference import hypotheses
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates
from dimred.inference.resampling import Resampling
from dimred.models.model import Model
from dimred.numerics.arrays import Bools, Floats
from dimred.numerics.linear.equation import LinearFit, centred_constraints, uncentred
from dimred.options import check_square

if TYPE_CHECKING:
    from statsmodels.stats.contrast import ContrastResults

    from dimred.inference.contrasts import Contrast


class Coefficients:
    """The part of every results class that concerns single coefficients."""

    use_t = True

    def __init__(self, model: Any, fit: LinearFit, resampling: Resampling) -> None:
        self.model: Model = model
        self._fit = fit
        self._plan = resampling

    @cached_property
    def _covariance(self) -> Covariance:
        """The covariance of the level and the slopes."""
        raise NotImplementedError

    @property
    def _tested(self) -> Bools:
        """Which coefficients have a test."""
        return self._fit.estimated

    @property
    def _floors(self) -> Floats:
        """The least p-value that each coefficient may have."""
        return np.zeros(len(self._names))

    @property
    def _bias(self) -> Floats:
        """The bias that the intervals allow for."""
        return np.zeros(len(self._names))

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index(self.model.exog_names)

    @property
    def _predictors(self) -> slice:
        return slice(len(self._names) - self._fit.sample.n_predictors, None)

    def _series(self, values: Floats) -> pd.Series:
        return pd.Series(values, self._names.copy(), copy=True)

    def _by_predictor(self, values: Floats) -> pd.Series:
        return pd.Series(values, self._names[self._predictors])

    @property
    def cov_type(self) -> str:
        """How the standard errors are computed."""
        return self._plan.cov_type

    @cached_property
    def _estimates(self) -> Floats:
        return np.where(self._fit.estimated, self._fit.params, np.nan)

    @cached_property
    def _errors(self) -> Floats:
        covariance, sample = self._covariance, self._fit.sample
        errors = covariance.errors
        if sample.intercept:
            first = centred_constraints(np.eye(1, len(errors)), sample)
            errors[0] = covariance.mapped(first).errors[0]
        return np.where(self._tested, errors, np.nan)

    @cached_property
    def _inference(self) -> Estimates:
        df = self._covariance.df
        return Estimates(self._estimates, self._errors, df, self._floors, self._bias)

    @cached_property
    def _p(self) -> Floats:
        return self._inference.pvalues()

    @cached_property
    def _standardizer(self) -> Floats:
        sample = self._fit.sample
        p = sample.n_predictors
        covariates = np.linalg.norm(sample.covariate_factors.columns, axis=0)
        lengths = np.concatenate(
            [[np.nan] * sample.intercept, covariates, sample.norm[:p]]
        )
        return lengths / sample.norm[p + self._fit.response]

    @cached_property
    def params(self) -> pd.Series:
        """The coefficients in the data's units; NaN if constant or aliased."""
        return self._series(self._estimates)

    @cached_property
    def bse(self) -> pd.Series:
        """The standard errors."""
        return self._series(self._errors)

    @cached_property
    def tvalues(self) -> pd.Series:
        """The coefficients over their standard errors."""
        return self._series(self._inference.tvalues())

    @cached_property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values, from the t distribution with ``df_inference``."""
        return self._series(self._p)

    @property
    def df_inference(self) -> float:
        """The degrees of freedom of the coefficients' t tests."""
        return float(self._covariance.df)

    @cached_property
    def std_params(self) -> pd.Series:
        """The predictors' coefficients with every variable standardized."""
        return self._by_predictor(
            (self._estimates * self._standardizer)[self._predictors]
        )

    @cached_property
    def std_bse(self) -> pd.Series:
        """The standard errors on the scale of ``std_params``."""
        return self._by_predictor((self._errors * self._standardizer)[self._predictors])

    @cached_property
    def vif(self) -> pd.Series:
        """Variance inflation factors; infinite for an exact combination of others."""
        sample = self._fit.sample
        lengths = sample.norm[: sample.n_predictors]
        return self._by_predictor(sample.predictor_factors.inflation(lengths))

    @property
    def tolerance(self) -> pd.Series:
        """The share of each predictor's variance that the others leave: 1 / VIF."""
        return 1 / self.vif

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return intervals, which exclude zero exactly when ``pvalues < alpha``.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> res.conf_int(0.10).shape
        (14, 2)
        """
        return pd.DataFrame(self._inference.intervals(alpha), self._names.copy())

    def cov_params(self) -> pd.DataFrame:
        """Return the covariance matrix of the coefficients, of at most 10,000."""
        mend = "Use bse, t_test or f_test, which need none."
        check_square("cov_params", len(self._names), mend)
        factor = uncentred(self._covariance.factor, self._fit.sample)
        factor = np.where(self._tested[:, None], factor, np.nan)
        return pd.DataFrame(factor @ factor.T, self._names, self._names, copy=False)

    def adjusted_pvalues(self, method: str = "fdr_bh") -> pd.Series:
        """Correct the predictors' p-values for their number.

        Parameters
        ----------
        method : str
            Any method of ``statsmodels.stats.multitest.multipletests``. Predictors
            that were screened out count in the number.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> bool((res.adjusted_pvalues("holm") >= res.pvalues.iloc[1:]).all())
        True
        """
        from statsmodels.stats.multitest import multipletests

        pvalues = self._p[self._predictors]
        counted = self._fit.estimated[self._predictors]
        adjusted = np.full(len(pvalues), np.nan)
        if counted.any():
            with np.errstate(divide="ignore"):
                found = multipletests(
                    np.nan_to_num(pvalues[counted], nan=1.0), method=method
                )
            adjusted[counted] = found[1]
        return self._by_predictor(np.where(np.isnan(pvalues), np.nan, adjusted))

    def _contrast(self, hypothesis: Any) -> Contrast:
        from dimred.inference.contrasts import Contrast

        matrix, values = linear_constraint(hypothesis, self.model.exog_names)
        used = matrix != 0
        if (untested := used.any(axis=0) & ~self._tested).any():
            raise ValueError(
                f"There is no test of {listed(self._names[untested])}: constant, "
                "aliased, screened out or fixed by a constraint."
            )
        if not self._covariance.df > 0:
            raise ValueError("The fit has no residual degrees of freedom, so no tests.")
        centred = centred_constraints(matrix, self._fit.sample)
        if (fixed := ~hypotheses.has_variance(centred, self._covariance)).any():
            names = listed(self._names[used[fixed].any(axis=0)])
            raise ValueError(
                f"The fit gives this combination of {names} no variance to test."
            )
        # The floor applies to whatever holds when no predictor matters.
        floors = np.where(used, self._floors, 1.0).min(axis=1)
        effects, covariance = (
            centred @ self._fit.coefficients,
            self._covariance.mapped(centred),
        )
        found = Estimates(
            effects, covariance.errors, covariance.df, floors, matrix @ self._bias
        )
        return Contrast(matrix, values, found, covariance)

    def t_test(self, r_matrix: Any) -> ContrastResults:
        """Test linear hypotheses one at a time.

        Parameters
        ----------
        r_matrix : str, array_like or tuple
            As in statsmodels: ``"a = b, c = 1"``, a matrix R, or ``(R, q)``.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> res.t_test("Def1 = Def2").df_denom
        12
        """
        from dimred.inference.contrasts import TTest

        return TTest(self._contrast(r_matrix))

    def f_test(self, r_matrix: Any) -> ContrastResults:
        """Test linear hypotheses, written as for `t_test`, all at once.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> res.f_test("Oral1 = 0, Oral2 = 0").df_num
        2
        """
        return self._contrast(r_matrix).f_test()

    def wald_test(
        self, r_matrix: Any, *, use_f: bool = True, scalar: bool = True
    ) -> ContrastResults:
        """Like `f_test`; with ``use_f=False``, refer the statistic to chi-squared.

        ``scalar`` is accepted as in statsmodels. The statistic is always a scalar.
        """
        return self._contrast(r_matrix).f_test(use_f)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the whole coefficient table.

        Examples
        --------
        >>> import dimred
        >>> res = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
        >>> list(res.summary_frame())
        ['coef', 'std_err', 't', 'pvalue', 'ci_lower', 'ci_upper', 'std_coef', 'vif']
        """
        vif = np.full(len(self._names), np.nan)
        vif[self._predictors] = self.vif.to_numpy()
        columns = [
            self._estimates,
            self._errors,
            self._inference.tvalues(),
            self._p,
            self._inference.intervals(alpha),
        ]
        table = np.column_stack([*columns, self._estimates * self._standardizer, vif])
        labels = [
            "coef",
            "std_err",
            "t",
            "pvalue",
            "ci_lower",
            "ci_upper",
            "std_coef",
            "vif",
        ]
        return pd.DataFrame(table, self._names.copy(), labels)
