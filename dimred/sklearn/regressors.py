"""The models as scikit-learn regressors."""

from __future__ import annotations

from typing import Any, Self

from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import get_tags

from dimred.models.pcr import PCR
from dimred.models.plsr import PLSR
from dimred.numerics.arrays import Floats
from dimred.options import own_methods
from dimred.sklearn.estimator import (
    ComponentEstimator,
    PenaltyEstimator,
    ScreeningEstimator,
    named_like,
)


class ComponentRegressor(RegressorMixin, ComponentEstimator):
    """Least squares on components."""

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
        several = get_tags(self).target_tags.multi_output
        exog, response = self._validated(X, y, y_numeric=True, multi_output=several)
        self._fit_model(exog, named_like(y, response, exog), sample_weight, groups)
        if response.ndim == 1:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict new rows, whose columns are those of ``fit`` in the same order."""
        return self._linear(X)


@own_methods
class PCRRegressor(MultiOutputMixin, ComponentRegressor):
    """Principal components regression, by `dimred.PCR`.

    Parameters
    ----------
    n_components : int, float, str or None, default "cv"
        As in `dimred.PCR.fit`. The default aims at prediction, so it differs from
        that method's, which is "parallel".
    standardize : bool or "pareto", default True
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

    _model_class = PCR


@own_methods
class PLSRRegressor(MultiOutputMixin, ComponentRegressor):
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

    _model_class = PLSR

    def __init__(
        self,
        n_components: int | float | str | None = "cv",
        *,
        algorithm: str = "nipals",
        standardize: bool | str = True,
        cv: Any = None,
        seed: int = 0,
    ) -> None:
        super().__init__(n_components, standardize=standardize, cv=cv, seed=seed)
        self.algorithm = algorithm


@own_methods
class SPCRRegressor(ComponentRegressor, ScreeningEstimator):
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


@own_methods
class RidgeRegressor(ComponentRegressor, PenaltyEstimator):
    """Ridge regression, by `dimred.Ridge`.

    It is like `PCRRegressor`, with ``penalty`` and ``penalty_`` for the count.

    Examples
    --------
    >>> import dimred
    >>> X = dimred.datasets.load_kbit(nobs=100)
    >>> y = X.pop("kbit")
    >>> RidgeRegressor(10).fit(X, y).penalty_
    10.0
    """
