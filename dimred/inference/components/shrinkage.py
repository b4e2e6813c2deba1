"""How far a fit's slopes fall short of the population's.

Weights fitted to a sample make its scores vary more than those of new rows, and the
slopes shrink by the same factor. The jackknife's held-out rows measure it.
"""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Floats, column_squares, ratio
from dimred.numerics.resample.folds import Folds

# The factor is itself an estimate, so it is raised by this many standard errors.
FACTOR_ERRORS = 0.75


def shrinkage_factor(folds: Folds, slopes: Floats, replicates: Floats) -> float:
    """Compare the fitted values of slopes (p,) with those of each fold's (G, p)."""
    squares = []
    for held in folds.held_rows():
        rows, own = held.columns(slice(len(slopes))), replicates[held.numbers]
        both = np.stack([np.broadcast_to(slopes, own.shape), own], axis=2)
        squares.append(column_squares(rows @ both))
    parts = np.concatenate(squares)
    totals = parts.sum(axis=0)
    log_error = np.linalg.norm(np.diff(ratio(parts, totals)))
    return max(1.0, float(ratio(*totals) * np.exp(FACTOR_ERRORS * log_error)))
