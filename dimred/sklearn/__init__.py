"""PCR, PLSR, SPCR and Ridge as scikit-learn regressors and classifiers."""

from dimred.sklearn.classifiers import (
    PCRClassifier,
    PLSRClassifier,
    RidgeClassifier,
    SPCRClassifier,
)
from dimred.sklearn.regressors import (
    PCRRegressor,
    PLSRRegressor,
    RidgeRegressor,
    SPCRRegressor,
)

__all__ = [
    "PCRClassifier",
    "PCRRegressor",
    "PLSRClassifier",
    "PLSRRegressor",
    "RidgeClassifier",
    "RidgeRegressor",
    "SPCRClassifier",
    "SPCRRegressor",
]
