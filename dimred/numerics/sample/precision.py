"""Recognise columns that were once rounded to single precision, as Stata's are."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import EPS, Floats
from dimred.numerics.sample.factorization import ROUNDINGS

# The bits of a double that a single lacks, and the last two that it has.
_LACKING, _LAST = np.uint64(2**29 - 1), np.uint64(3 * 2**29)
# The verdict on aliasing allows many roundings of a double, but just one of a single.
SINGLE = float(np.finfo(np.float32).eps) / (ROUNDINGS * EPS)
ROWS_TRIED = 32


def coarseness(matrix: Floats) -> Floats:
    """Return how many times a double's rounding error each column carries.

    The values decide, since a dtype is lost on the way. Whole numbers and short
    fractions fit a single without rounding, and count as exact.
    """
    factors = np.ones(matrix.shape[1])
    first = np.asarray(matrix[:1], dtype=float).view(np.uint64)
    if not len(suspects := np.flatnonzero((first & _LACKING) == 0)):
        return factors
    rows = np.asarray(matrix[:: -(-len(matrix) // ROWS_TRIED), suspects], dtype=float)
    bits = np.bitwise_or.reduce(rows.view(np.uint64), axis=0)
    single = ((bits & _LACKING) == 0) & ((bits & _LAST) != 0)
    single[single] = (rows[:, single] % 1 != 0).any(axis=0)
    factors[suspects[single]] = SINGLE
    return factors
