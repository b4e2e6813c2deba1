"""Predictions pooled over imputations, in statsmodels' class."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from statsmodels.regression.linear_model import PredictionResults

from dimred.inference.hypotheses import t_limits
from dimred.inference.pooled.rubin import Rubin
from dimred.numerics.arrays import Floats


class PooledPredictions(PredictionResults):
    """Rubin's rules for each row's mean, with any allowance that the fits add."""

    def __init__(self, each: Sequence[PredictionResults]) -> None:
        means = [one.predicted_mean for one in each]
        rubin = Rubin.of(means, [one.se_mean for one in each], [one.df for one in each])
        noise = np.mean([one.var_resid for one in each], axis=0)
        variance, labels = rubin.errors**2, each[0].row_labels
        super().__init__(rubin.values, variance, noise, rubin.df, "t", labels)
        self.each, self._rubin = each, rubin

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Floats:
        """Return the limits of each row's mean or, with ``obs``, of its response."""
        rubin = self._rubin
        if obs:
            rubin = replace(rubin, within=rubin.within + self.var_resid)
        allowances = [
            one.conf_int(obs, alpha) - PredictionResults.conf_int(one, obs, alpha)
            for one in self.each
        ]
        limits = t_limits(rubin.values, rubin.errors, rubin.df, alpha)
        return limits + np.mean(allowances, axis=0)
