"""Intervals for standardized coefficients, whose units are estimates too."""

import numpy as np

from dimred.inference.covariance import coordinate_covariance, jackknife
from dimred.inference.inference import Inference
from dimred.numerics.arrays import Floats, column_squares, ratio
from dimred.numerics.resample.folds import relative_spreads


def standardized_limits(inference: Inference, alpha: float) -> Floats:
    """Return the predictors' limits (p, 2), still to be multiplied by sd(x) / sd(y).

    Each margin is stretched by how the standard deviations' sampling error would change
    the coefficient's if the limit were the truth. At zero they change nothing, so the
    interval agrees with the coefficient's test. Limits that allow for shrinkage are not
    those of the delta method, and have room to spare, so they stay as they are.
    """
    at, estimates = inference.predictors, inference.estimates
    limits, values = estimates.intervals(alpha)[at], inference.values[at, None]
    # Only refitted components or penalties have a factor for each coefficient.
    is_widened = np.ndim(estimates.shrinkage) > 0
    if is_widened or not (inference.covariance.df > 0 and inference.is_least_squares):
        return limits
    moments = _by_normal_theory if inference.sample.data is None else _by_jackknife
    own, cross, units = (part[:, None] for part in moments(inference))
    variance = np.maximum(own + 2 * limits * cross + limits**2 * units, 0.0)
    stretched = limits + (limits - values) * (np.sqrt(ratio(variance, own, 1.0)) - 1)
    return np.where(stretched * limits < 0, limits, stretched)


def _by_jackknife(inference: Inference) -> tuple[Floats, Floats, Floats]:
    """Return var(b), cov(b, u) and var(u), for u the logarithm of sd(x) / sd(y)."""
    sample, fit, resampling = inference.sample, inference.fit, inference.resampling
    partition, (_, x, y) = resampling.folds.partition, sample.rows()
    covariance = inference.covariance
    if resampling.cov_type != "jackknife":
        covariance = coordinate_covariance(fit, "jackknife", resampling)
        covariance = covariance.mapped(fit.basis_map)
    slopes = covariance.factor[inference.predictors]
    response = relative_spreads(sample, y[:, [fit.response]], partition)
    units = jackknife(ratio(relative_spreads(sample, x, partition), response)).factor
    cross = np.einsum("jg,jg->j", slopes[:, : len(partition)], units)
    return column_squares(slopes.T), cross, column_squares(units.T)


def _by_normal_theory(inference: Inference) -> tuple[Floats, Floats, Floats]:
    """Return the same from moments alone, as in Yuan and Chan (2011)."""
    sample, at = inference.sample, inference.predictors
    lengths = sample.norm[:-1] * sample.norm[-1]
    correlations = ratio(sample.y_root[:, 0] @ sample.x_root, lengths)
    unexplained, df = inference.fit.ssr / inference.tss, inference.df_resid
    cross = -inference.fit.coefficients[at] * unexplained / df
    return inference.covariance.errors[at] ** 2, cross, (1 - correlations**2) / df
