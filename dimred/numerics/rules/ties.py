"""Keep together what only rounding or the columns' order would tell apart."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints
from dimred.numerics.rules.batch import Batch

SAME_CORRELATION = 1e-10
SAME_VARIANCE = 1e-6
# Smaller eigenvalues, as a share of the largest, are too inexact to compare.
LEAST_VARIANCE = 1e-8
# Exact ties come of designed experiments, and looking for them takes a decomposition.
MAX_COLUMNS = 500


def among_largest(correlations: Floats, order: Ints, count: int) -> Bools:
    """Mark each row's ``count`` largest, and any that tie with the last of them."""
    last = np.take_along_axis(correlations, order[:, :count][:, -1:], axis=1)
    return correlations >= last - SAME_CORRELATION


def equal_variances(batch: Batch, columns: Ints) -> Ints:
    """Return the counts of principal axes that end among axes of equal variance."""
    if len(columns) > MAX_COLUMNS:
        return columns[:0]
    scaled = batch.root[:, columns] * batch.scale[0, columns]
    if len(scaled) < len(columns):
        scaled = scaled.T
    values = np.linalg.eigvalsh(scaled.T @ scaled)[::-1]
    tied = values[1:] > (1 - SAME_VARIANCE) * values[:-1]
    return 1 + np.flatnonzero(tied & (values[1:] > LEAST_VARIANCE * values[:1]))


def completed(count: int, split: Ints) -> int:
    """Raise a count to the end of any tie that it would split."""
    while count in split:
        count += 1
    return count
