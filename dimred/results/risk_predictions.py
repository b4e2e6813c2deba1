"""Predicted probabilities, counts or log hazards, with their intervals."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from dimred.inference.hypotheses import reaching, t_limits
from dimred.inference.inference import Inference
from dimred.inference.pooled.rubin import Rubin
from dimred.numerics.arrays import Floats
from dimred.numerics.linear.equation import evaluate, variances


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

    df: Floats | float
    _mean: Callable[[Floats], Floats]

    def __init__(
        self,
        inference: Inference,
        rows: tuple[Floats, Floats],
        labels: pd.Index,
        offset: Floats | None,
    ) -> None:
        fit, covariance = inference.fit, inference.covariance
        shift = 0.0 if offset is None else offset
        self._mean, self.df, self.row_labels = fit.mean, covariance.df, labels
        self.linear_predictor = evaluate(fit.sample, fit.coefficients, rows) + shift
        self.se_linear = np.sqrt(variances(fit.sample, covariance.factor, rows))
        self.predicted_mean = fit.mean(self.linear_predictor)
        unshrunk = inference.unshrunk_means(rows)
        self._unshrunk = unshrunk and (unshrunk[0] + shift, unshrunk[1])

    @property
    def se_mean(self) -> Floats:
        """Half the change in the prediction over a standard error to either side."""
        low, high = (self.linear_predictor + side * self.se_linear for side in (-1, 1))
        return (self._mean(high) - self._mean(low)) / 2

    def linear_limits(self, alpha: float) -> Floats:
        """Return the limits of each linear predictor, (n, 2)."""
        limits = t_limits(self.linear_predictor, self.se_linear, self.df, alpha)
        if self._unshrunk is None:
            return limits
        return reaching(limits, *self._unshrunk, self.df, alpha)

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """Return the limits of each prediction, (n, 2)."""
        return self._mean(self.linear_limits(alpha))

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the predictions with their errors and limits."""
        table = np.column_stack(
            [self.predicted_mean, self.se_mean, self.conf_int(alpha)]
        )
        return pd.DataFrame(
            table,
            self.row_labels,
            ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"],
        )


class PooledRiskPredictions(RiskPredictions):
    """Rubin's rules for the linear predictor; ``mean`` turns it into a prediction."""

    def __init__(
        self, each: Sequence[RiskPredictions], mean: Callable[[Floats], Floats]
    ) -> None:
        parts = [(one.linear_predictor, one.se_linear, one.df) for one in each]
        rubin = Rubin.of(*zip(*parts, strict=True))
        self._each, self._mean, self.row_labels = each, mean, each[0].row_labels
        self.linear_predictor, self.se_linear = rubin.values, rubin.errors
        self.df, self._unshrunk = rubin.df, None
        self.predicted_mean = np.mean([one.predicted_mean for one in each], axis=0)

    def linear_limits(self, alpha: float) -> Floats:
        allowances = [
            one.linear_limits(alpha)
            - t_limits(one.linear_predictor, one.se_linear, one.df, alpha)
            for one in self._each
        ]
        return super().linear_limits(alpha) + np.mean(allowances, axis=0)
