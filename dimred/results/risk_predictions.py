"""A likelihood's predictions, with their errors and intervals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats


class RiskPredictions:
    """Intervals are made for the linear predictor, so probabilities stay within 0 to 1.

    Attributes
    ----------
    predicted_mean : ndarray
        What ``predict`` gives.
    linear_predictor, se_linear : ndarray
        The log odds, log counts or log hazards, and their standard errors.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df.pop("kbit") > 100
    >>> res = dimred.PCR.from_formula("high ~ .", df, family="binomial").fit()
    >>> list(res.get_prediction(df.head()).summary_frame())
    ['mean', 'mean_se', 'mean_ci_lower', 'mean_ci_upper']
    """

    def __init__(self, linear: Any, mean: Callable[[Floats], Floats]) -> None:
        self._linear, self._mean, self.row_labels = linear, mean, linear.row_labels
        self.linear_predictor, self.se_linear = linear.predicted_mean, linear.se_mean
        each = getattr(linear, "each", [linear])  # one for each imputation
        self.predicted_mean = np.mean([mean(one.predicted_mean) for one in each], 0)

    @property
    def se_mean(self) -> Floats:
        """Half the change in the prediction over a standard error to either side."""
        low, high = (self.linear_predictor + side * self.se_linear for side in (-1, 1))
        return (self._mean(high) - self._mean(low)) / 2

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """Return the limits of each prediction, (n, 2)."""
        return self._mean(self._linear.conf_int(alpha=alpha))

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the predictions with their errors and limits."""
        parts = [self.predicted_mean, self.se_mean, self.conf_int(alpha)]
        columns = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"]
        return pd.DataFrame(np.column_stack(parts), self.row_labels, columns)
