"""Redo the choice of a count on permuted responses, which small samples need.

With a dozen rows, cross-validation now and then picks many components for pure
noise, and resampling the folds sees too little of that.
"""

from __future__ import annotations

import numpy as np

from dimred.inference.permutation import draws
from dimred.inference.permutation.chance_fit import N_DRAWS
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.error_curve import fewest_as_good, mean_and_error
from dimred.numerics.arrays import ratio
from dimred.numerics.outcomes.squared_error import SquaredError
from dimred.numerics.resample.folds import Folds
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.sample import Sample

MAX_ROWS = 25


def optimism_when_permuted(
    reduction: Reduction, resampling: Resampling, max_count: int
) -> float:
    """Return the factor by which choosing the count shrinks the residuals of noise.

    The predictors are replaced by their principal scores, so the cost does not grow
    with their number.
    """
    sample, partition = resampling.sample, resampling.cv_folds.partition
    spectrum = sample.spectrum(reduction.standardize)
    axes = draws.all_axis_rows(sample, spectrum)
    y = draws.permuted_responses(resampling, N_DRAWS)[1:]
    y *= reduction.y_scale[:, None]

    every = Sample.of(
        axes * spectrum.values, y.reshape(-1, sample.nobs).T, sample.rows()[0]
    )
    folds, press = (
        Folds(every, partition),
        np.empty((len(partition), N_DRAWS, max_count + 1)),
    )
    for held in folds.held_rows():
        for fold in folds.batches(held, standardize=False):
            apart = fold.split(N_DRAWS)
            path = reduction.rule(apart.batch, max_count)
            squares = SquaredError().held_out(apart, path, False).loss.sum(axis=2)
            press[fold.held.numbers] = squares.reshape(-1, N_DRAWS, max_count + 1)
    chosen = np.maximum(
        1, fewest_as_good(*mean_and_error(press.swapaxes(0, 1), partition.totals(None)))
    )

    whole = Batch.diagonal(spectrum.values, y @ axes)
    explained = np.sum(reduction.rule(whole, max_count).effects(whole.y) ** 2, axis=2)
    left = 1 - np.cumsum(explained, axis=1) / np.sum(y**2, axis=(1, 2))[:, None]
    relative = ratio(np.maximum(left, 0.0), left.mean(axis=0), 1.0)
    return max(1.0, float(1 / relative[np.arange(N_DRAWS), chosen - 1].mean()))
