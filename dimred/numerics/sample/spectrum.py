"""The singular values and left vectors of a sample's scaled predictors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import Floats
from dimred.numerics.sample.roots import narrowed

# A score this much shorter than the predictors' norm is rounding error.
NEGLIGIBLE_LENGTH = 2e-14


@dataclass(frozen=True)
class Spectrum:
    """The singular values (r,) and left vectors (m, r) of ``root * scale``."""

    values: Floats
    vectors: Floats
    root: Floats
    scale: Floats

    @classmethod
    def of(cls, root: Floats, scale: Floats, max_rank: int) -> Spectrum:
        """Decompose, keeping the values that are not negligible."""
        vectors, values, _ = np.linalg.svd(narrowed(root, scale), full_matrices=False)
        rank = np.sum(values > NEGLIGIBLE_LENGTH * np.linalg.norm(values))
        return cls(values, vectors, root, scale).leading(min(int(rank), max_rank))

    def leading(self, count: int) -> Spectrum:
        """Keep the first ``count`` axes."""
        return replace(
            self, values=self.values[:count], vectors=self.vectors[:, :count]
        )

    @cached_property
    def right(self) -> Floats:
        """The right vectors, (p, r)."""
        if self.values[-1] > 1e-3 * self.values[0]:
            return self.root.T @ (self.vectors / self.values) * self.scale[:, None]
        # That product would leak the large axes into the small ones.
        left, _, right = np.linalg.svd(self.root * self.scale, full_matrices=False)
        return right[: len(self.values)].T @ (
            left[:, : len(self.values)].T @ self.vectors
        )

    @cached_property
    def directions(self) -> Floats:
        """The weights (p, r) that turn unscaled predictors into unit scores."""
        return self.right * self.scale[:, None] / self.values
