"""Run a rule on every fold or resample, redoing the centring, scaling and screening."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dimred.inference.covariance import N_RESAMPLES
from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.linear.equation import recentred
from dimred.numerics.progress import progress
from dimred.numerics.resample.folds import Folds, HeldRows
from dimred.numerics.resample.partition import Partition
from dimred.numerics.rules.batch import Rule
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.threads import in_parallel, serial_if_small

# The numbers in one worker's arrays: 70 MB.
SCRATCH = 8_750_000


@dataclass(frozen=True)
class FoldFits:
    """What one pass over G folds yields, for 0 to k components.

    Attributes
    ----------
    press : (G, k + 1, q)
        Each fold's sum of squared held-out errors.
    supported : (G,)
        How many components each fold has.
    replicates : (q, G, P) or None
        Each fold's coefficients with k components.
    errors : (n, k + 1, q) or None
        Each row's held-out error.
    """

    press: Floats
    supported: Ints
    replicates: Floats | None
    errors: Floats | None


def fit_folds(
    folds: Folds,
    standardize: bool,
    rules: Sequence[Rule],
    count: int,
    *,
    replicates: bool = False,
    by_row: bool = False,
) -> list[FoldFits]:
    """Fit each rule with up to ``count`` components in every fold."""
    sample, n_folds = folds.sample, len(folds.partition)
    q, size = sample.y_root.shape[1], sample.intercept + len(sample.centre)
    passes = [
        FoldFits(
            np.empty((n_folds, count + 1, q)),
            np.empty(n_folds, dtype=int),
            np.empty((q, n_folds, size)) if replicates else None,
            np.empty((sample.nobs, count + 1, q)) if by_row else None,
        )
        for _ in rules
    ]

    def fit(held: HeldRows) -> int:
        for fold in folds.batches(held, standardize):
            numbers = fold.held.numbers
            for rule, fits in zip(rules, passes, strict=True):
                path = rule(fold.batch, count)
                errors = fold.errors(path, by_row)
                fits.press[numbers] = np.einsum("bhkq,bhkq->bkq", errors, errors)
                fits.supported[numbers] = path.supported
                if fits.replicates is not None:
                    coefficients = fold.coefficients(path, sample.centre)
                    fits.replicates[:, numbers] = coefficients.transpose(2, 0, 1)
                if fits.errors is not None:
                    fits.errors[fold.held.rows] = errors
        return len(held.numbers)

    # The replicates of wide data are as large as the data, which leaves less room.
    scratch = SCRATCH // 3 if replicates else SCRATCH
    with (
        serial_if_small(sample.root.size),
        progress(None, "Refitting folds", n_folds) as bar,
    ):
        in_parallel(fit, folds.pieces(count, scratch), bar.update)
    return passes


def fit_resamples(reduction: Reduction, resampling: Resampling) -> Floats:
    """Return the coefficients (q, B, P) of bootstrap resamples."""
    sample = reduction.sample
    units, rng = Partition.of_labels(resampling.units), resampling.rng("bootstrap")
    q, size = sample.y_root.shape[1], sample.intercept + len(sample.centre)
    replicates = np.empty((q, N_RESAMPLES, size))
    for draw in progress(range(N_RESAMPLES), "Bootstrap"):
        drawn = sample.refitted(units.resampled(rng))
        refit = Reduction.of(
            drawn, reduction.standardize, reduction.rule, reduction.count
        )
        replicates[:, draw] = recentred(refit.coefficients, drawn, sample.centre).T
    return replicates
