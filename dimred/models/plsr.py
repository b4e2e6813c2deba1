"""Partial least squares regression."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dimred.arrays import ratio
from dimred.models.component_model import ComponentModel
from dimred.numerics.rules.pls import PartialLeastSquares
from dimred.options import check_choice, forwarded
from dimred.report import plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.component_results import ComponentResults


class PLSRResults(ComponentResults):
    """The results of `PLSR`.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.PLSR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit(2)
    >>> round(float((res.vip**2).mean()), 6)
    1.0
    """

    title = "PLS Regression Results"
    prefix = "PLS"
    _method_name = "partial least squares (Wold et al., 2001)"

    y_loadings = forwarded("components.params", "Q: the response on the scores, or α.")

    @property
    def effective_df(self) -> float:
        """The trace of ∂ŷ/∂y, which counts the intercept and covariates.

        A component that the response shaped uses more than one degree of freedom. The
        trace can exceed the rows, so it is capped to leave one for error.
        """
        return float(self.inference.effective_df)

    @cached_property
    def x_weights(self) -> pd.DataFrame:
        """The unit weights of the deflated predictors (NIPALS) or of Z (SIMPLS)."""
        weights = self._reduction.weights
        if self.model.algorithm == "nipals" or len(self.model.design.fitted_names) == 1:
            # NIPALS's weights are the orthonormal basis of the same nested spaces.
            basis, upper = np.linalg.qr(weights)
            weights = basis * np.sign(np.diag(upper))
        return self.components._by_predictor(weights)

    @property
    def x_loadings(self) -> pd.DataFrame:
        """P, the regression of Z on the scores."""
        reduction = self._reduction
        return self.components._by_predictor(reduction.projections / reduction.lengths)

    @cached_property
    def vip(self) -> pd.Series:
        """Variable importance in projection, whose squares average one."""
        explained = self._fit.effects**2
        varying = self._reduction.batch.scale[0] > 0
        squares = self.x_weights.to_numpy() ** 2 @ explained
        vip = np.sqrt(ratio(varying.sum() * squares, explained.sum(), np.nan))
        return pd.Series(np.where(varying, vip, np.nan), self.model.design.names)

    def plot_vip(self, *, top: int = 30, ax: Panel = None) -> Figure:
        """Plot the variable importance in projection."""
        return plots.vip(self.vip, top=top, ax=ax)


class PLSR(ComponentModel):
    """Regress on components chosen to covary most with the response.

    By default cross-validation chooses the count, the model and components have
    permutation tests, and the predictors have jackknife tests.

    Parameters
    ----------
    endog, exog, covariates, standardize
        As in `PCR`.
    family, weights, groups, event, status, strata, entry, exposure, missing
        As in `GLM.from_formula`.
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

    results_class = PLSRResults
    _options: ClassVar = {"algorithm": "nipals", **ComponentModel._options}

    def _configure(self, options: dict[str, Any]) -> None:
        super()._configure(options)
        self.algorithm = options["algorithm"]
        check_choice("algorithm", self.algorithm, ("nipals", "simpls"))
        self.rule = PartialLeastSquares(simpls=self.algorithm == "simpls")
