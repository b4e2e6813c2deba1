"""statsmodels' predictions, with intervals that allow for shrinkage and imputation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.regression.linear_model import PredictionResults

from dimred.arrays import Floats, Pair, Rows, ratio
from dimred.inference.hypotheses import reaching, t_limits
from dimred.inference.inference import Inference
from dimred.inference.pooled import Rubin
from dimred.numerics.equation import evaluate, variances


def predictions(
    inference: Inference, rows: Rows, labels: Any, offset: Floats | None
) -> PredictionResults:
    sample, covariance = inference.sample, inference.covariance
    shift = 0.0 if offset is None else offset
    mean = evaluate(sample, inference.fit.coefficients, rows) + shift
    variance = variances(sample, covariance.factor, rows)
    # A likelihood's responses have no limits on this scale.
    noise, unusual = np.inf, 0 * variance
    if inference.is_least_squares:
        noise, usual = map(inference.noise_variance, (variance, np.zeros(1)))
        unusual = 1 - ratio(usual, variance + noise, 1.0) ** 2
    parts = mean, variance, noise, covariance.df, "t", labels
    if (unshrunk := inference.unshrunk_means(rows)) is None:
        return PredictionResults(*parts)
    return ShrunkPredictions((unshrunk[0] + shift, unshrunk[1]), unusual, *parts)


class ShrunkPredictions(PredictionResults):
    """Predictions from slopes that fall short.

    ``unshrunk`` has the means that unshrunk slopes give, and their standard errors.
    ``unusual`` runs from 0 for an ordinary row, whose shrinkage the held-out error
    already holds, to 1 for a row far from the data.
    """

    def __init__(self, unshrunk: Pair, unusual: Floats, *parts: Any) -> None:
        super().__init__(*parts)
        self._unshrunk, self._unusual = unshrunk, unusual

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Floats:
        """Return the limits of each row's mean or, with ``obs``, of its response."""
        plain = super().conf_int(alpha=alpha)
        means = reaching(plain, *self._unshrunk, self.df, alpha)
        responses = super().conf_int(obs=True, alpha=alpha)
        responses += self._unusual[:, None] * (means - plain)
        # Limits that hold a response hold its mean at least as often.
        return responses if obs else np.clip(means, responses[:, :1], responses[:, 1:])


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
