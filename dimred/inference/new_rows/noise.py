"""The spread of a new row about a fitted equation, from held-out error."""

from __future__ import annotations

import numpy as np

from dimred.inference.covariance import Covariance
from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats
from dimred.numerics.linear.equation import evaluate

MAX_ROWS_AVERAGED = 2000
# The jackknife's variance at a row is itself noisy, and too large when p > n.
ORDINARY_MULTIPLE = 2.0
MAX_ESTIMATION_SHARE = 0.9


def noise_variance(
    press: float, mean_variance: Floats, covariance: Covariance, resampling: Resampling
) -> Floats:
    """Return what to add to each fitted value's variance to cover a new response.

    The residual variance would not do: with many predictors it is far too small.
    The held-out mean square already includes an ordinary row's estimation error, so
    it is the total, until a row's own variance shows that the row is unusual.
    """
    sample, partition = resampling.sample, resampling.folds.partition
    step = -(-sample.nobs // MAX_ROWS_AVERAGED)
    rows = np.flatnonzero(resampling.row_ranks % step == 0)
    covariates, x, _ = sample.rows()
    squares = evaluate(sample, covariance.factor, (covariates[rows], x[rows])) ** 2
    if resampling.cov_type != "bootstrap":
        # A new row, unlike these, has no fold of its own.
        squares[np.arange(len(rows)), partition.labels[rows]] = 0.0
    total = press / sample.nobs
    ordinary = min(
        ORDINARY_MULTIPLE * squares.sum(axis=1).mean(), MAX_ESTIMATION_SHARE * total
    )
    return total - np.minimum(mean_variance, ordinary)
