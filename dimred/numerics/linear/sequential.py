"""Replace blocks of columns by their residuals on all earlier columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from dimred.numerics.arrays import Floats
from dimred.numerics.sample import Sample


@dataclass(frozen=True)
class Residualizer:
    """The map ``(x - mean) @ weights + offset``; other columns pass unchanged."""

    mean: Floats
    weights: Floats
    offset: Floats

    @classmethod
    def of(cls, sample: Sample, blocks: Sequence[range]) -> Self:
        """Learn the map. A column that the earlier ones determine becomes zero."""
        factor, p = sample.predictor_factors, sample.n_predictors
        mean, weights = sample.mean[:p], np.eye(p)
        offset = mean.copy()
        for block in blocks:
            columns = slice(block.start, block.stop)
            r = np.searchsorted(factor.kept, block.start)
            known = factor.basis[:, :r].T @ sample.x_root[:, columns]
            weights[factor.kept[:r], columns] = -factor.inverse[:r, :r] @ known
            weights[:, np.setdiff1d(block, factor.kept)] = 0.0
            offset[columns] = 0.0
        return cls(mean, weights, offset)

    def apply(self, x: Floats) -> Floats:
        """Transform rows (n, p)."""
        return (x - self.mean) @ self.weights + self.offset
