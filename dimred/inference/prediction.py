"""The spread of a new row about a fitted equation, from held-out error."""

from __future__ import annotations

import numpy as np

from dimred.inference.covariance import Covariance
from dimred.inference.plan import Plan
from dimred.numerics.linear import evaluate

MAX_ROWS_AVERAGED = 2000
# The jackknife overstates variance when p > n, so it may claim no more than this.
MAX_ESTIMATION_SHARE = 0.75


def noise_variance(press: float, covariance: Covariance, plan: Plan) -> float:
    """Return the held-out mean square, less the part due to estimating the equation.

    The residual variance would not do: with many predictors it is far too small.
    Adding a new row's own estimation variance restores the held-out error on
    average, and widens the interval for unusual rows.
    """
    sample, partition = plan.sample, plan.folds.partition
    picked = slice(None, None, -(-sample.nobs // MAX_ROWS_AVERAGED))
    rows = partition.rows[picked]
    covariates, x, _ = sample.rows()
    squares = evaluate(sample, covariance.factor, (covariates[rows], x[rows])) ** 2
    if plan.cov_type != "bootstrap":
        # A new row, unlike these, has no fold of its own.
        own = np.repeat(np.arange(len(partition)), partition.sizes)[picked]
        squares[np.arange(len(rows)), own] = 0.0
    total = press / sample.nobs
    return float(total - min(squares.sum(axis=1).mean(), MAX_ESTIMATION_SHARE * total))
