"""The leading eigenpairs of a stack of symmetric matrices."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Floats, transposed


def leading_eigenpairs(stack: Floats, count: int) -> tuple[Floats, Floats]:
    """Return values (B, k) and vectors (B, k, n), largest first."""
    values, vectors = np.linalg.eigh(stack)
    leading = slice(-1, -count - 1, -1)
    return values[:, leading], np.ascontiguousarray(transposed(vectors)[:, leading])
