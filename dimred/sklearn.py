"""PCR, PLSR and SPCR as scikit-learn regressors.

This module needs scikit-learn 1.6 or later, which the ``sklearn`` extra installs.
"""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import (
    _check_sample_weight,
    check_is_fitted,
    validate_data,
)

from dimred.models.pcr import PCR
from dimred.models.plsr import PLSR
from dimred.models.spcr import SPCR
from dimred.models.splitters import gives_splits, split_labels
from dimred.numerics.arrays import Floats
from dimred.options import own_methods

__all__ = ["PCRRegressor", "PLSRRegressor", "SPCRRegressor"]

# The intercept, one component and one residual degree of freedom.
FEWEST_ROWS = 3


class _ComponentRegressor(RegressorMixin, BaseEstimator):
    """Validate as scikit-learn does, and leave the fit to a dimred model."""

    def __init__(
        self,
        n_components: int | float | str | None = "cv",
        *,
        standardize: bool = True,
        cv: Any = None,
        seed: int = 0,
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.cv = cv
        self.seed = seed

    def _results(
        self, endog: Any, exog: pd.DataFrame, weights: Any, **options: Any
    ) -> Any:
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array_like, shape (n, p)
            Numbers, none missing. A frame's column names label ``results_``.
        y : array_like, shape (n,), or (n, q) for PCR and PLSR
        sample_weight : array_like, shape (n,), optional
            The models' ``weights``.
        groups : array_like, shape (n,), optional
            Rows with the same label are held out, resampled and permuted together.
        """
        predictors, response = validate_data(
            self,
            X,
            y,
            dtype=np.float64,
            y_numeric=True,
            multi_output=get_tags(self).target_tags.multi_output,
            ensure_min_samples=FEWEST_ROWS,
        )
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, predictors)
        cv = self.cv
        if gives_splits(cv):
            # Splits count every row, and the model drops those without weight.
            cv = split_labels(cv, predictors, response, groups)
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", numbered))
        index = X.index if isinstance(X, pd.DataFrame) else None
        exog = pd.DataFrame(predictors, index, names, copy=False)
        self.results_ = self._results(
            _named_like(y, response, exog),
            exog,
            sample_weight,
            n_components=self.n_components,
            groups=None if groups is None else np.asarray(groups),
            cv=cv,
            seed=self.seed,
        )
        self.n_components_ = self.results_.n_components
        # A constant column has no coefficient in the results, and no effect here.
        params = pd.DataFrame(self.results_.params).fillna(0.0)
        slopes = params.iloc[1:].reindex(names, fill_value=0.0)
        which = 0 if response.ndim == 1 else slice(None)
        self.coef_ = slopes.to_numpy(copy=True).T[which]
        self.intercept_ = params.to_numpy(copy=True)[0, which]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict new rows, whose columns are those of ``fit`` in the same order."""
        check_is_fitted(self)
        predictors = validate_data(self, X, dtype=np.float64, reset=False)
        return predictors @ self.coef_.T + self.intercept_


def _named_like(y: Any, values: Floats, exog: pd.DataFrame) -> Any:
    """Keep the responses' names, but pair rows by position as scikit-learn does."""
    if isinstance(y, pd.Series | pd.DataFrame):
        names = pd.DataFrame(y).columns
        if not names.isin(exog.columns).any():
            return pd.DataFrame(values, exog.index, names)
    return values


@own_methods
class PCRRegressor(MultiOutputMixin, _ComponentRegressor):
    """Principal components regression, by `dimred.PCR`.

    Parameters
    ----------
    n_components : int, float, str or None, default "cv"
        As in `dimred.PCR.fit`. The default aims at prediction, so it differs from
        that method's, which is "parallel".
    standardize : bool, default True
        If false, the variables are only centred.
    cv : "loo", int or splitter, optional
        The folds that tune the fit. The default is leave-one-out up to 1,000 rows.
    seed : int
        Of every random draw.

    Attributes
    ----------
    results_ : PCRResults or MultiResponseResults
        The dimred results, with their tests, summary and plots.
    coef_ : ndarray, shape (p,) or (q, p)
        In the data's units; 0 for a constant column.
    intercept_ : float or ndarray, shape (q,)
    n_components_ : int

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit()
    >>> regressor = PCRRegressor(3).fit(df.drop(columns="kbit"), df["kbit"])
    >>> regressor.results_.components.params.index.tolist()
    ['PC1', 'PC2', 'PC3']
    """

    def _results(
        self, endog: Any, exog: pd.DataFrame, weights: Any, **options: Any
    ) -> Any:
        return PCR(endog, exog, weights=weights, standardize=self.standardize).fit(
            **options
        )


@own_methods
class PLSRRegressor(MultiOutputMixin, _ComponentRegressor):
    """Partial least squares regression, by `dimred.PLSR`.

    The fitted attributes are those of `PCRRegressor`.

    Parameters
    ----------
    n_components, standardize, cv, seed
        As in `PCRRegressor`.
    algorithm : {"nipals", "simpls"}
        They differ only with several responses.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> X, Y = df.drop(columns=["kbit", "CALPEng"]), df[["kbit", "CALPEng"]]
    >>> PLSRRegressor(2).fit(X, Y).predict(X).shape
    (100, 2)
    """

    def __init__(
        self,
        n_components: int | float | str | None = "cv",
        *,
        algorithm: str = "nipals",
        standardize: bool = True,
        cv: Any = None,
        seed: int = 0,
    ) -> None:
        super().__init__(n_components, standardize=standardize, cv=cv, seed=seed)
        self.algorithm = algorithm

    def _results(
        self, endog: Any, exog: pd.DataFrame, weights: Any, **options: Any
    ) -> Any:
        model = PLSR(
            endog,
            exog,
            weights=weights,
            standardize=self.standardize,
            algorithm=self.algorithm,
        )
        return model.fit(**options)


@own_methods
class SPCRRegressor(_ComponentRegressor):
    """Supervised principal components regression of one response, by `dimred.SPCR`.

    The fitted attributes are those of `PCRRegressor`.

    Parameters
    ----------
    n_components, standardize, cv, seed
        As in `PCRRegressor`.
    threshold : float, optional
        The absolute correlation with the response that a predictor must exceed.
    n_features : int, optional
        How many predictors to keep. With neither, cross-validation chooses.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit()
    >>> X, y = df.drop(columns="kbit"), df["kbit"]
    >>> SPCRRegressor(1, n_features=2).fit(X, y).results_.selected
    ['Act_Eng', 'Def3']
    """

    def __init__(
        self,
        n_components: int | float | str | None = "cv",
        *,
        threshold: float | None = None,
        n_features: int | None = None,
        standardize: bool = True,
        cv: Any = None,
        seed: int = 0,
    ) -> None:
        super().__init__(n_components, standardize=standardize, cv=cv, seed=seed)
        self.threshold = threshold
        self.n_features = n_features

    def _results(
        self, endog: Any, exog: pd.DataFrame, weights: Any, **options: Any
    ) -> Any:
        model = SPCR(endog, exog, weights=weights, standardize=self.standardize)
        return model.fit(
            threshold=self.threshold, n_features=self.n_features, **options
        )
