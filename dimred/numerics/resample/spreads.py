"""How leaving out a set of rows changes each column's standard deviation."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Floats, column_squares, ratio
from dimred.numerics.resample.partition import Partition
from dimred.numerics.sample import Sample


def relative_spreads(sample: Sample, columns: Floats, partition: Partition) -> Floats:
    """Return each fold's standard deviations over the sample's, (G, j).

    ``columns`` (n, j) have a value for each of the sample's rows.
    """
    shares = sample.row_weights / sample.total_weight
    centred = columns - shares @ columns if sample.intercept else columns.copy()
    roots = np.sqrt(shares)
    centred *= roots[:, None]
    whole, found = column_squares(centred), np.empty((len(partition), columns.shape[1]))
    for numbers, rows in partition.of_equal_size(columns.shape[1]):
        gone, kept = centred[rows], 1 - shares[rows].sum(axis=1, keepdims=True)
        squares = whole - column_squares(gone)
        if sample.intercept:
            squares -= np.einsum("bg,bgj->bj", roots[rows], gone) ** 2 / kept
        found[numbers] = ratio(np.maximum(squares, 0.0) / kept, whole, 1.0)
    return np.sqrt(found)
