"""What is measured on one fit of a numeric response."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import stats

LEVEL, TAIL = 0.05, 0.001


def of_predictors(res, null):
    """Measure the predictors' tests; ``null`` marks those unrelated to everything."""
    pvalues = res.pvalues.to_numpy()[-len(null) :]
    discovered = res.adjusted_pvalues().to_numpy() < LEVEL
    holm = res.adjusted_pvalues("holm").to_numpy() < LEVEL
    found = {
        "null_at_5%": np.mean(pvalues[null] < LEVEL),
        "null_at_0.1%": np.mean(pvalues[null] < TAIL),
        "false_discovery_rate": discovered[null].sum() / max(1, discovered.sum()),
        "familywise_error": holm[null].any(),
    }
    if not null.all():
        found |= {
            "power_at_5%": np.mean(pvalues[~null] < LEVEL),
            "power_at_0.1%": np.mean(pvalues[~null] < TAIL),
            "power_of_discovery": discovered[~null].mean(),
            "power_of_holm": holm[~null].mean(),
        }
    return found


def predicted(res, new_x):
    """Predict new rows, of which a few will draw a warning for being unusual."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return res.get_prediction(new_x)


def of_intervals(res, truth, predicted, new_x):
    """Measure the intervals against true coefficients, zero where screened out."""
    lower, upper = res.conf_int().to_numpy()[1:].T
    tested = np.isfinite(lower)
    covered = (lower <= truth + 1e-12) & (truth - 1e-12 <= upper)
    low, high = predicted.conf_int().T
    means = new_x @ truth
    plain = 2 * stats.t.isf(LEVEL / 2, res.df_inference) * res.raw_bse.to_numpy()[1:]
    found = {
        "width_over_plain": (np.nansum(upper - lower), np.nansum(plain)),
        "coverage": covered[tested].mean(),
        "mean_coverage": np.mean((low <= means) & (means <= high)),
    }
    if truth.any():
        larger = np.abs(truth) >= np.abs(truth).max() / 2
        found["coverage_of_larger"] = covered[larger].mean()
    return found


def of_error(res, y, new_x, new_y):
    """Measure the error that ``rsquared_cv`` reports against that on new rows."""
    true_error = np.mean((new_y - res.predict(new_x).to_numpy()) ** 2)
    return {"reported_over_true_error": ((1 - res.rsquared_cv) * y.var(), true_error)}
