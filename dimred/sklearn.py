"""The scikit-learn regressors and classifiers, which leave the fit to a model."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn import base
from sklearn.utils import Tags, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from dimred.arrays import Floats
from dimred.models.component_model import AdjustedModel
from dimred.models.pcr import PCR
from dimred.models.plsr import PLSR
from dimred.models.ridge import Ridge
from dimred.models.spcr import SPCR
from dimred.models.splitters import gives_splits, split_labels
from dimred.options import own_methods

# The intercept, one component and one residual degree of freedom.
FEWEST_ROWS = 3


@dataclass(eq=False, repr=False, kw_only=True)
class ModelEstimator(base.BaseEstimator):
    """Validate as scikit-learn does, and leave the fit to a dimred model."""

    _model_class: ClassVar[type[AdjustedModel]]
    _tuned = "n_components"

    standardize: bool | str = True
    cv: Any = None
    seed: int = 0

    def _validated(self, X: Any, y: Any, **checks: bool) -> tuple[pd.DataFrame, Any]:
        """Return the predictors with their labels, and the response as an array."""
        predictors, response = validate_data(
            self, X, y, dtype=np.float64, ensure_min_samples=FEWEST_ROWS, **checks
        )
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", numbered))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(predictors, index, names, copy=False), response

    def _fit_model(self, X: pd.DataFrame, y: Any, groups: Any, **given: Any) -> None:
        """Fit, and set ``coef_`` (q, p) and ``intercept_`` (q,)."""
        options = self.get_params(deep=False)
        given |= {o: options.pop(o) for o in self._model_class._options if o in options}
        if gives_splits(self.cv):
            # Splits count every row, and the model drops those without weight.
            options["cv"] = split_labels(self.cv, X.to_numpy(), np.asarray(y), groups)
        model = self._model_class(y, X, **given)
        groups = None if groups is None else np.asarray(groups)
        self.results_ = model.fit(groups=groups, **options)
        setattr(self, f"{self._tuned}_", getattr(self.results_, self._tuned))
        # A constant column has no coefficient in the results, and no effect here.
        found = getattr(self.results_, "discriminants", self.results_.params)
        params = pd.DataFrame(found).loc[model.fit_names].fillna(0.0)
        slopes = params.iloc[1:].reindex(X.columns, fill_value=0.0)
        self.coef_: Any = slopes.to_numpy(copy=True).T
        self.intercept_: Any = params.to_numpy(copy=True)[0]

    def _linear(self, X: Any) -> Floats:
        check_is_fitted(self)
        predictors = validate_data(self, X, dtype=np.float64, reset=False)
        return predictors @ self.coef_.T + self.intercept_


@dataclass(eq=False, repr=False)
class ComponentEstimator(ModelEstimator):
    """An estimator with a number of components."""

    n_components: int | float | str | None = "cv"


@dataclass(eq=False, repr=False, kw_only=True)
class ScreeningEstimator(ComponentEstimator):
    """An estimator with the options of `dimred.SPCR`."""

    _model_class = SPCR
    threshold: float | None = None
    n_features: int | None = None


@dataclass(eq=False, repr=False)
class PenaltyEstimator(ModelEstimator):
    """An estimator with the options of `dimred.Ridge`."""

    _model_class, _tuned = Ridge, "penalty"
    penalty: float | str | None = None


def _named_like(y: Any, values: Any, exog: pd.DataFrame) -> Any:
    """Keep the responses' names, but pair rows by position as scikit-learn does."""
    if isinstance(y, pd.Series | pd.DataFrame):
        names = pd.DataFrame(y).columns
        if not names.isin(exog.columns).any():
            return pd.DataFrame(values, exog.index, names)
    return values


class ComponentRegressor(base.RegressorMixin, ModelEstimator):
    """A numeric response, fitted to components or by ridge."""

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
        if (weights := sample_weight) is not None:
            weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
            weights = column_or_1d(weights)
        self._fit_model(exog, _named_like(y, response, exog), groups, weights=weights)
        if response.ndim == 1:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        return self

    def predict(self, X: Any) -> Floats:
        """Predict new rows, whose columns are those of ``fit`` in the same order."""
        return self._linear(X)


@own_methods
class PCRRegressor(base.MultiOutputMixin, ComponentRegressor, ComponentEstimator):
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
@dataclass(eq=False, repr=False, kw_only=True)
class PLSRRegressor(base.MultiOutputMixin, ComponentRegressor, ComponentEstimator):
    """Partial least squares regression, by `dimred.PLSR`.

    It is like `PCRRegressor`, with that model's ``algorithm`` too.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> X, Y = df.drop(columns=["kbit", "CALPEng"]), df[["kbit", "CALPEng"]]
    >>> PLSRRegressor(2).fit(X, Y).predict(X).shape
    (100, 2)
    """

    _model_class = PLSR
    algorithm: str = "nipals"


@own_methods
class SPCRRegressor(ComponentRegressor, ScreeningEstimator):
    """Supervised principal components regression of one response, by `dimred.SPCR`.

    It is like `PCRRegressor`, with the ``threshold`` and ``n_features`` of
    `dimred.SPCR.fit`. With neither, cross-validation chooses.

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


class ComponentClassifier(base.ClassifierMixin, ModelEstimator):
    """With two classes, logistic regression of the last; with more, discriminants."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not isinstance(self, PenaltyEstimator)
        return tags

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Fit labels ``y`` of any kind; ``X`` and ``groups`` are as in the regressors.

        There is no ``sample_weight``: scikit-learn takes a weight of 2 for two rows,
        but Firth's penalty and the calibration depend on the rows that there are. The
        models take sampling weights.
        """
        exog, labels = self._validated(X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) == 1:
            raise ValueError("A classifier needs two classes, and y has one class.")
        outcome = {"family": "binomial", "event": self.classes_[1]}
        if len(self.classes_) > 2:
            if not get_tags(self).classifier_tags.multi_class:
                raise ValueError(
                    "Only binary classification is supported, and y has "
                    f"{len(self.classes_):,}. PLSRClassifier takes more."
                )
            outcome = {"family": "multinomial"}
        coded = pd.Categorical.from_codes(codes, self.classes_)
        endog = _named_like(y, pd.Series(coded, exog.index), exog)
        self._fit_model(exog, endog, groups, **outcome)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each new row's log odds of the last of two classes, or of each."""
        eta = self._linear(X)
        return eta[:, 0] if eta.shape[1] == 1 else eta

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of the classes, (m, K)."""
        eta = self._linear(X)
        of_each = np.insert(eta, 0, 0.0, axis=1) if eta.shape[1] == 1 else eta
        return special.softmax(of_each, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Return each new row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


@own_methods
class PCRClassifier(ComponentClassifier, ComponentEstimator):
    """`dimred.PCR` with the binomial family or, past two classes, the multinomial.

    The parameters are those of `PCRRegressor`. Tuning is by held-out deviance.

    Attributes
    ----------
    results_
        The dimred results, with their tests, summary and plots.
    classes_ : ndarray, shape (K,)
        Sorted. The last of two is the event.
    coef_ : ndarray, shape (1, p) or (K, p)
        Log odds ratios in the data's units; 0 for a constant column.
    intercept_ : ndarray, shape (1,) or (K,)
    n_components_ : int

    Examples
    --------
    >>> import dimred
    >>> X = dimred.datasets.load_kbit(nobs=100)
    >>> y = X.pop("kbit") > 100
    >>> PCRClassifier(3).fit(X, y).predict_proba(X).shape
    (100, 2)
    """

    _model_class = PCR


@own_methods
class PLSRClassifier(ComponentClassifier, ComponentEstimator):
    """PLS-DA: `dimred.PLSR` with two classes or more.

    The parameters and fitted attributes are those of `PCRClassifier`.

    Examples
    --------
    >>> import dimred
    >>> X = dimred.datasets.load_kbit(nobs=100)
    >>> y = np.where(X.pop("kbit") > 100, "high", "low")
    >>> PLSRClassifier(2).fit(X, y).classes_.tolist()
    ['high', 'low']
    """

    _model_class = PLSR


@own_methods
class SPCRClassifier(ComponentClassifier, ScreeningEstimator):
    """`dimred.SPCR` with two classes or more.

    The parameters are those of `SPCRRegressor`, and the fitted attributes those of
    `PCRClassifier`.

    Examples
    --------
    >>> import dimred
    >>> X = dimred.datasets.load_kbit(nobs=100)
    >>> y = X.pop("kbit") > 100
    >>> len(SPCRClassifier(1, n_features=2).fit(X, y).results_.selected)
    2
    """


@own_methods
class RidgeClassifier(ComponentClassifier, PenaltyEstimator):
    """Logistic ridge regression, by `dimred.Ridge`.

    It is like `PCRClassifier`, with ``penalty`` and ``penalty_`` for the count. It
    takes two classes only.

    Examples
    --------
    >>> import dimred
    >>> X = dimred.datasets.load_kbit(nobs=100)
    >>> y = X.pop("kbit") > 100
    >>> RidgeClassifier(10).fit(X, y).penalty_
    10.0
    """
