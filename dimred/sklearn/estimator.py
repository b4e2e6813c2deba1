"""What the regressors and classifiers share: their options, and the call to a model."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import column_or_1d
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    validate_data,
)

from dimred.models.component_model import AdjustedModel
from dimred.models.ridge import Ridge
from dimred.models.spcr import SPCR
from dimred.models.splitters import gives_splits, split_labels
from dimred.numerics.arrays import Floats

# The intercept, one component and one residual degree of freedom.
FEWEST_ROWS = 3
MODEL_OPTIONS = ("standardize", "algorithm")


class ComponentEstimator(BaseEstimator):
    """Validate as scikit-learn does, and leave the fit to a dimred model."""

    _model_class: ClassVar[type[AdjustedModel]]
    _tuned = "n_components"
    coef_: Any
    intercept_: Any

    def __init__(
        self,
        n_components: int | float | str | None = "cv",
        *,
        standardize: bool | str = True,
        cv: Any = None,
        seed: int = 0,
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.cv = cv
        self.seed = seed

    def _validated(self, X: Any, y: Any, **checks: bool) -> tuple[pd.DataFrame, Any]:
        """Return the predictors with their labels, and the response as an array."""
        predictors, response = validate_data(
            self, X, y, dtype=np.float64, ensure_min_samples=FEWEST_ROWS, **checks
        )
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", numbered))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(predictors, index, names, copy=False), response

    def _fit_model(
        self, exog: pd.DataFrame, endog: Any, weights: Any, groups: Any, **given: Any
    ) -> None:
        """Fit, and set ``coef_`` (q, p) and ``intercept_`` (q,)."""
        options = self.get_params(deep=False)
        given |= {name: options.pop(name) for name in MODEL_OPTIONS if name in options}
        if weights is not None:
            weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
            weights = column_or_1d(weights)
        if gives_splits(self.cv):
            # Splits count every row, and the model drops those without weight.
            y = np.asarray(endog).squeeze()
            options["cv"] = split_labels(self.cv, exog.to_numpy(), y, groups)
        model = self._model_class(endog, exog, weights=weights, **given)
        groups = None if groups is None else np.asarray(groups)
        self.results_ = model.fit(groups=groups, **options)
        setattr(self, f"{self._tuned}_", getattr(self.results_, self._tuned))
        # A constant column has no coefficient in the results, and no effect here.
        found = getattr(self.results_, "discriminants", self.results_.params)
        params = pd.DataFrame(found).loc[model.fit_names].fillna(0.0)
        slopes = params.iloc[1:].reindex(exog.columns, fill_value=0.0)
        self.coef_ = slopes.to_numpy(copy=True).T
        self.intercept_ = params.to_numpy(copy=True)[0]

    def _linear(self, X: Any) -> Floats:
        check_is_fitted(self)
        predictors = validate_data(self, X, dtype=np.float64, reset=False)
        return predictors @ self.coef_.T + self.intercept_


class ScreeningEstimator(ComponentEstimator):
    """An estimator with the options of `dimred.SPCR`."""

    _model_class = SPCR

    def __init__(
        self,
        n_components: int | float | str | None = "cv",
        *,
        threshold: float | None = None,
        n_features: int | None = None,
        standardize: bool | str = True,
        cv: Any = None,
        seed: int = 0,
    ) -> None:
        super().__init__(n_components, standardize=standardize, cv=cv, seed=seed)
        self.threshold = threshold
        self.n_features = n_features


class PenaltyEstimator(ComponentEstimator):
    """An estimator with the options of `dimred.Ridge`."""

    _model_class, _tuned = Ridge, "penalty"

    def __init__(
        self,
        penalty: float | str | None = None,
        *,
        standardize: bool | str = True,
        cv: Any = None,
        seed: int = 0,
    ) -> None:
        self.penalty = penalty
        self.standardize = standardize
        self.cv = cv
        self.seed = seed


def named_like(y: Any, values: Any, exog: pd.DataFrame) -> Any:
    """Keep the responses' names, but pair rows by position as scikit-learn does."""
    if isinstance(y, pd.Series | pd.DataFrame):
        names = pd.DataFrame(y).columns
        if not names.isin(exog.columns).any():
            return pd.DataFrame(values, exog.index, names)
    return values
