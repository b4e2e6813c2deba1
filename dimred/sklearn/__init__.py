"""PCR, PLSR, SPCR and Ridge as scikit-learn regressors and classifiers."""

from dimred.sklearn.estimators import (
    PCRClassifier,
    PCRRegressor,
    PLSRClassifier,
    PLSRRegressor,
    RidgeClassifier,
    RidgeRegressor,
    SPCRClassifier,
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
