"""Shrink a likelihood's slopes until its held-out predictions are calibrated.

Scores that the outcome shaped nearly separate the rows that shaped them, so a
likelihood fitted to them is far too confident of new rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.resample.refits import Method, fit_folds
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.sample import Sample

# Slopes of exactly zero would leave the rows unranked and the predictors untested.
LEAST_SLOPE = 0.01


def needs_calibration(method: Method, count: int, sample: Sample) -> bool:
    """Tell whether the outcome shaped the scores; all the components have no shape."""
    varying = int(np.count_nonzero(sample.squares[: sample.n_predictors]))
    return not method.outcome.is_linear and method.rule.supervised and count < varying


def with_slope(
    method: Method, changes: Floats, weights: Floats, sample: Sample
) -> Method:
    """Shrink by the slope on what the scores add (n,) to held-out predictions."""
    assert isinstance(method.outcome, LikelihoodOutcome)
    slope = method.outcome.calibration_slope(sample, changes[None], weights[None])[0]
    shrinkage = float(np.clip(slope, LEAST_SLOPE, 1.0))
    return replace(method, outcome=replace(method.outcome, shrinkage=shrinkage))


def calibrated(method: Method, reduction: Reduction, resampling: Resampling) -> Method:
    """Return the method with its outcome shrunk, if that is needed."""
    count = reduction.count
    if not needs_calibration(method, count, resampling.sample):
        return method
    sample, folds = resampling.sample, resampling.cv_folds
    held_out = fit_folds(folds, [method], count, by_row=True)[0].predictions
    assert held_out is not None
    changes = (held_out[:, -1, 0] - held_out[:, 0, 0])[folds.partition.places]
    outcome = with_slope(method, changes, sample.row_weights, sample).outcome
    assert isinstance(outcome, LikelihoodOutcome)
    penalty = outcome.fit(reduction, 0).penalty
    return replace(method, outcome=replace(outcome, penalty=penalty))
