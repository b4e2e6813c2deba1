"""The slopes of components that the response shaped, as held-out rows show them."""

from __future__ import annotations

import numpy as np

from dimred.inference.covariance import jackknife
from dimred.inference.given_scores import GivenScores
from dimred.inference.hypotheses import t_limits
from dimred.numerics.arrays import Floats
from dimred.numerics.linear.leverage import deletion_effects
from dimred.numerics.resample.refits import fit_folds
from dimred.numerics.sample.factorization import factorize


def reaching_new_rows(inference: GivenScores, limits: Floats, alpha: float) -> Floats:
    """Extend the intervals (k, 2) of a fit's scores to hold their slopes in new rows.

    Such scores follow the response's noise, so the fitted slopes are too steep. What
    each component adds to the held-out predictions is its slope times its score, and
    the regression of the held-out response on those says how much of it is real.
    """
    shared, folds = inference.shared, inference.resampling.folds
    errors = fit_folds(folds, [shared.method], shared.count, by_row=True)[0].errors
    assert errors is not None
    own = errors[np.argsort(folds.partition.rows), :, inference.fit.response]
    y, added = own[:, 0], -np.diff(own, axis=1)
    factor = factorize(added, np.linalg.norm(added, axis=0))
    resid = y - factor.basis @ (y @ factor.basis)
    changes = deletion_effects(factor.basis, resid, folds.partition)[0]
    found = jackknife(changes).for_weights(inference.resampling).mapped(factor.inverse)
    real = np.zeros_like(limits)
    # Every pair of rows enters twice, as each one predicts the other.
    real[factor.kept] = t_limits(
        factor.solve(y), 2**0.5 * found.errors, found.df, alpha
    )
    slopes = inference.to_alpha @ inference.fit.effects
    ends = np.hstack([limits, real * slopes[:, None]])
    return np.column_stack([ends.min(axis=1), ends.max(axis=1)])
