"""The models as scikit-learn classifiers."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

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


class ComponentClassifier(ClassifierMixin, ComponentEstimator):
    """With two classes, logistic regression of the last; with more, discriminants."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not isinstance(self, PenaltyEstimator)
        return tags

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Fit the model.

        There is no ``sample_weight``: scikit-learn takes a weight of 2 for two rows,
        but Firth's penalty and the calibration depend on the rows that there are. The
        models take sampling weights.

        Parameters
        ----------
        X : array_like, shape (n, p)
            Numbers, none missing. A frame's column names label ``results_``.
        y : array_like, shape (n,)
            Labels of any kind.
        groups : array_like, shape (n,), optional
            Rows with the same label are held out, resampled and permuted together.
        """
        exog, labels = self._validated(X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) == 1:
            raise ValueError("A classifier needs two classes, and y has one class.")
        outcome = {"family": "binomial", "event": self.classes_[1]}
        if len(self.classes_) > 2:
            if not self.__sklearn_tags__().classifier_tags.multi_class:
                raise ValueError(
                    "Only binary classification is supported, and y has "
                    f"{len(self.classes_):,}. PLSRClassifier takes more."
                )
            outcome = {"family": "multinomial"}
        coded = pd.Categorical.from_codes(codes, self.classes_)
        endog = named_like(y, pd.Series(coded, exog.index), exog)
        self._fit_model(exog, endog, None, groups, **outcome)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each new row's log odds of the last of two classes, or of each."""
        eta = self._linear(X)
        return eta[:, 0] if eta.shape[1] == 1 else eta

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of the classes, (m, K)."""
        return special.softmax(self._of_each(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Return each new row's most probable class."""
        best = self._of_each(X).argmax(axis=1)
        return self.classes_[best]

    def _of_each(self, X: Any) -> Floats:
        eta = self._linear(X)
        return np.insert(eta, 0, 0.0, axis=1) if eta.shape[1] == 1 else eta


@own_methods
class PCRClassifier(ComponentClassifier):
    """`dimred.PCR` with the binomial family or, past two classes, the multinomial.

    Parameters
    ----------
    n_components, standardize, cv, seed
        As in `PCRRegressor`. Tuning is by held-out deviance.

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
class PLSRClassifier(ComponentClassifier):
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
