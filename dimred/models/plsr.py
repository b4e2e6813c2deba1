"""Partial least squares regression."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.models.counted_model import CountedModel
from dimred.numerics.arrays import Floats, ratio
from dimred.numerics.rules.pls import partial_least_squares
from dimred.options import check_choice
from dimred.report import plots
from dimred.results.component_results import ComponentResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class PLSRResults(ComponentResults):
    """The results of `PLSR`.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PLSR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit(2)
    >>> round(float((res.vip**2).mean()), 6)
    1.0
    """

    model: PLSR
    _title = "PLS Regression Results"
    _prefix = "PLS"
    _sequential = True

    @property
    def _bias(self) -> Floats:
        bias = super()._bias
        if not self._textbook:
            at = self._predictors
            bias[at] = self._analysis.bias[self._fit.response, at]
        return bias

    def _method_notes(self) -> list[str]:
        notes = super()._method_notes()
        if not self._textbook:
            notes[0] += (
                " PLS shrinks, so intervals reach further on the side away from zero."
            )
        return notes

    @property
    def effective_df(self) -> float:
        """The trace of ∂ŷ/∂y, which counts the intercept and covariates.

        A component that the response shaped uses more than one degree of freedom. The
        trace can exceed the rows, so it is capped to leave one for error.
        """
        sample = self._fit.sample
        most = max(sample.df - 1, self.n_components)
        df = min(self._analysis.effective_df[self._fit.response], most)
        whole = np.rint(df)
        return sample.n_fixed + float(whole if abs(df - whole) < 1e-7 else df)

    @property
    def df_model(self) -> float:
        """The effective degrees of freedom, without the intercept."""
        return super().df_model if self._textbook else self.effective_df - 1

    @cached_property
    def x_weights(self) -> pd.DataFrame:
        """The unit weights of the deflated predictors (NIPALS) or of Z (SIMPLS)."""
        weights = self._analysis.reduction.weights
        if (
            self.model.algorithm == "nipals"
            or len(self.model.design.response_names) == 1
        ):
            # NIPALS's weights are the orthonormal basis of the same nested spaces.
            basis, upper = np.linalg.qr(weights)
            weights = basis * np.sign(np.diag(upper))
        return self.components._by_predictor(weights)

    @property
    def x_loadings(self) -> pd.DataFrame:
        """P, the regression of Z on the scores."""
        reduction = self._analysis.reduction
        return self.components._by_predictor(reduction.projections / reduction.lengths)

    @property
    def y_loadings(self) -> pd.Series:
        """Q, the regression of the response on the scores, which is α."""
        return self.components.params

    @cached_property
    def vip(self) -> pd.Series:
        """Variable importance in projection, whose squares average one."""
        explained = self._fit.effects**2
        varying = self._fit.estimated[self._predictors]
        squares = self.x_weights.to_numpy() ** 2 @ explained
        vip = np.sqrt(ratio(varying.sum() * squares, explained.sum(), np.nan))
        return self._by_predictor(np.where(varying, vip, np.nan))

    def plot_vip(self, *, top: int = 30, ax: Axes | None = None) -> Figure:
        """Plot the variable importance in projection."""
        return plots.vip(self.vip, top=top, ax=ax)


class PLSR(CountedModel):
    """Regress on components chosen to covary most with the response.

    By default cross-validation chooses the count, the model and components have
    permutation tests, and the predictors have jackknife tests.

    Parameters
    ----------
    endog : array_like, shape (n,) or (n, q)
    exog : array_like, shape (n, p)
    covariates : str, list of str or array_like, optional
        Adjusted for, and kept out of the components.
    missing : {"drop", "raise"}
    standardize : bool, default True
        If false, the variables are only centred.
    algorithm : {"nipals", "simpls"}
        They differ only with several responses.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=200)
    >>> res = dimred.PLSR.from_formula("kbit ~ .", df).fit()
    >>> res.f_pvalue < 0.001
    True
    """

    _default_count = "cv"
    _results = PLSRResults

    def __init__(
        self,
        endog: Any,
        exog: Any,
        *,
        covariates: Any = None,
        standardize: bool = True,
        algorithm: str = "nipals",
        missing: str = "drop",
        **unknown: Any,
    ) -> None:
        super().__init__(
            endog,
            exog,
            covariates=covariates,
            standardize=standardize,
            algorithm=algorithm,
            missing=missing,
            **unknown,
        )

    def _configure(self, *, algorithm: str = "nipals", **options: Any) -> None:
        super()._configure(**options)
        check_choice("algorithm", algorithm, ("nipals", "simpls"))
        self.algorithm = algorithm
        self._rule = partial(partial_least_squares, simpls=algorithm == "simpls")
