"""PCR, PLSR and SPCR as scikit-learn regressors and classifiers."""

from dimred.sklearn.classifiers import PCRClassifier, PLSRClassifier, SPCRClassifier
from dimred.sklearn.regressors import PCRRegressor, PLSRRegressor, SPCRRegressor

__all__ = [
    "PCRClassifier",
    "PCRRegressor",
    "PLSRClassifier",
    "PLSRRegressor",
    "SPCRClassifier",
    "SPCRRegressor",
]
