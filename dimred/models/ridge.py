"""Ridge regression."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.design import Design
from dimred.inference.components import ridge_inference as ridged
from dimred.inference.tuning.penalty import choose_penalty
from dimred.models.component_model import AdjustedModel
from dimred.models.model import require_one_response
from dimred.options import cov_values, forwarded
from dimred.report import apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.component_results import ComponentResults
from dimred.results.results import Results


class RidgeResults(Results):
    """The results of `Ridge`.

    A coefficient estimates the population's ridge coefficient at the same penalty a
    row, which is not the partial effect that OLS estimates. ``df_model`` is the trace
    of the hat matrix, without the intercept.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.Ridge.from_formula("kbit ~ .", df).fit(10)
    >>> bool((res.vif < dimred.OLS.from_formula("kbit ~ .", df).fit().vif).all())
    True
    """

    title = "Ridge Regression Results"
    _method_name, _shrunken = "ridge regression (Hoerl & Kennard, 1970)", True
    permutation_test = ComponentResults.permutation_test
    plot_permutation = ComponentResults.plot_permutation

    _choice = forwarded("inference.shared.choice", "The penalty, its path and reason.")
    penalty = forwarded("_choice.penalty", "The penalty that was given or chosen.")

    @cached_property
    def vif(self) -> pd.Series:
        """The variance inflation that the penalty leaves, which can be below one."""
        sample = self.model.sample
        directions = sample.levels.contrasted(self._choice.path.spectrum.directions)
        errors = np.linalg.norm(directions * self.inference.shared.kept, axis=1)
        vif = (errors * sample.norm[: sample.n_predictors]) ** 2
        estimated = self._fit.estimated[self._predictors]
        return self._by_predictor(np.where(estimated, vif, np.nan))

    @cached_property
    def trace(self) -> pd.DataFrame:
        """The standardized coefficients, with a row for each penalty of a grid."""
        path, sample = self._choice.path, self.model.sample
        slopes = sample.levels.contrasted(path.slopes.T).T
        slopes = (slopes * self._standardizer[self._predictors])[:, sample.shown]
        penalties = pd.Index(path.penalties, name="penalty")
        return pd.DataFrame(slopes, penalties, self.std_params.index).sort_index()

    def plot_trace(self, *, top: int = 7, ax: Panel = None) -> Figure:
        """Plot each coefficient against the penalty, and name the ``top`` ones."""
        return plots.trace(self.trace, self.std_params, self.penalty, top=top, ax=ax)

    def _method_sentences(self) -> list[str]:
        how = {
            "as given": "was set beforehand",
            "averaged": "came from a Bayesian average over plausible penalties",
        }.get(self._choice.reason, f"was chosen by {self._choice.reason}")
        df = f"{self.df_model:.1f} effective degrees of freedom"
        return [f"The penalty, {apa.number(self.penalty)} ({df}), {how}."]

    def _refitted(self, model: Any, options: dict[str, Any]) -> Any:
        return model.fit(self._choice.asked, **options)

    def method_facts(self) -> dict[str, Any]:
        return {"Penalty": f"{self.penalty:.4g} ({self._choice.reason})"}


class Ridge(AdjustedModel):
    """Shrink all the slopes, and most of all where collinearity makes them unsteady.

    The fit minimizes the squared error, or the deviance, plus ``penalty`` times the sum
    of the squared slopes of the standardized predictors.

    Parameters
    ----------
    endog : array_like, shape (n,)
    exog : array_like, shape (n, p)
    covariates : str, list of str or array_like, optional
        Adjusted for, and not penalized.
    family, weights, groups, event, status, strata, entry, exposure, missing
        As in `GLM.from_formula`.
    standardize : bool, default True
        If false, the penalty is on the slopes in the data's units.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.Ridge.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> 0 < res.df_model < 12
    True
    """

    def _check(self, design: Design) -> None:
        super()._check(design)
        require_one_response(design, "Ridge")

    def fit(
        self,
        penalty: float | str | None = None,
        *,
        cov_type: str | None = None,
        groups: Any = None,
        cv: Any = None,
        seed: int = 0,
        cov_kwds: Mapping[str, Any] | None = None,
        use_t: bool | None = None,
    ) -> RidgeResults:
        """Fit the model, which is left unchanged.

        Parameters
        ----------
        penalty : float, "loo", "cv" or "gcv", optional
            A number; or the one with the least error when each row or group is left
            out, on the folds of ``cv``, or by generalized cross-validation. The default
            averages over the plausible penalties, which is steadier in small samples.
        cov_type, groups, cv, seed, cov_kwds, use_t
            As in `PLSR.fit`.
        """
        (groups,) = cov_values(cov_kwds, use_t, groups=groups)
        model, resampling = self._prepared(cov_type, groups, cv, seed)
        choice = choose_penalty(model.outcome, self.standardize, penalty, resampling)
        shared = ridged.RidgeFit(choice, resampling, model.design.names)
        is_textbook = resampling.cov_type == "nonrobust"
        kind = ridged.TextbookRidge if is_textbook else ridged.RefittedRidge
        return RidgeResults(model, kind(shared, 0))
