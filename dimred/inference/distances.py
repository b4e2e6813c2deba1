"""How far each row lies within the components, and away from them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from dimred.numerics.arrays import Floats, column_squares
from dimred.numerics.rules.reduction import Reduction

LEVEL = 0.975
MAD_OF_NORMAL = float(special.ndtri(0.75))


@dataclass(frozen=True)
class RowDistances:
    """Each row's two distances, and the values that few ordinary rows exceed."""

    score: Floats
    residual: Floats
    score_cutoff: float
    residual_cutoff: float


def row_distances(reduction: Reduction, scores: Floats) -> RowDistances:
    """Measure the scores' Mahalanobis distance, and the length of what they miss."""
    sample, unit = reduction.sample, scores / reduction.lengths
    residual = np.empty(sample.nobs)
    for rows in sample.pieces(sample.nobs):
        z = sample.residual_rows(rows)[:, : sample.n_predictors] * reduction.batch.scale
        residual[rows] = np.linalg.norm(
            z - unit[rows] @ reduction.projections.T, axis=1
        )
    residual[residual < 1e-9 * reduction.batch.size[0] / sample.nobs**0.5] = 0.0
    # The two-thirds power of such a length is close to normal.
    power = residual ** (2 / 3)
    middle = np.median(power)
    spread = np.median(np.abs(power - middle)) / MAD_OF_NORMAL
    return RowDistances(
        np.sqrt(column_squares(unit.T) * sample.df),
        residual,
        float(special.chdtri(reduction.count, 1 - LEVEL) ** 0.5),
        float((middle + special.ndtri(LEVEL) * spread) ** 1.5),
    )
