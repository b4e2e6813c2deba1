"""What is measured on one fit."""

from __future__ import annotations

import warnings

import numpy as np
from scipy import stats

LEVEL, TAIL = 0.05, 0.001
PLAIN_DRAWS = 199


def fixed_fit(model, groups=None):
    """Fit without tuning, on which the model's test does not depend."""
    name, p = type(model).__name__, model.sample.n_predictors
    if name == "PCR":
        return model.fit(groups=groups)
    screen = {"n_features": max(2, p // 3)} if name == "SPCR" else {}
    return model.fit(1, groups=groups, cv=3, **screen)


def of_level(res):
    """Measure the tests of the model and its first component, on noise."""
    return {
        "model": res.f_pvalue < LEVEL,
        "model_at_0.1%": res.f_pvalue < TAIL,
        "first_component": res.components.pvalues.iloc[0] < LEVEL,
    }


def of_power(res, textbook_pvalue):
    """Measure the model's test beside the textbook's."""
    found, textbook = res.f_pvalue < LEVEL, textbook_pvalue < LEVEL
    return {"power_of_model": found, "share_of_textbook": (found, textbook)}


def plain_permutation(res, rng):
    """Permute the response, or the null residuals, and studentize nothing.

    PLSR's statistic is the sum of squared correlations. SPCR's is the R-squared of the
    first component of as many predictors as it kept, screened anew in each draw.
    """
    _, x, y = res.model.sample.rows()
    z = stats.zscore(x[:, np.ptp(x, axis=0) > 0])
    y = y[:, 0] - y.mean()
    draws = np.vstack([y, rng.permuted(np.tile(y, (PLAIN_DRAWS, 1)), axis=1)])
    squares = (draws @ z) ** 2
    statistics = squares.sum(axis=1)
    if hasattr(res, "selected"):
        kept = z.T[np.argsort(-squares, axis=1)[:, : len(res.selected)]]
        axes = np.linalg.eigh(kept @ kept.swapaxes(1, 2))[1][:, None, :, -1]
        scores = (axes @ kept)[:, 0]
        statistics = np.sum(scores * draws, axis=1) ** 2 / np.sum(scores**2, axis=1)
    # A p-value of exactly the level counts, which gives so few draws their full size.
    return np.mean(statistics >= statistics[0] * (1 - 1e-12)) - 1e-9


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
    plain = 2 * (stats.t.isf(LEVEL / 2, res.df_inference) * res.raw_bse.to_numpy())[1:]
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
