"""The singular values and left vectors of a sample's scaled predictors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, Pair
from dimred.numerics.memory import SMALL_BLOCK
from dimred.numerics.sample import compression

# A score this much shorter than the predictors' norm is rounding error.
NEGLIGIBLE_LENGTH = 2e-14
# With about as many rows as columns, the last singular value is near zero.
MIN_ASPECT = 1.5


@dataclass(frozen=True)
class Spectrum:
    """The singular values (r,) and left vectors (m, r) of ``root * scale``."""

    values: Floats
    vectors: Floats
    root: Floats
    scale: Floats

    @classmethod
    def of(cls, root: Floats, scale: Floats, max_rank: int) -> Self:
        if (found := _from_cross_products(root, scale, max_rank)) is None:
            narrowed = compression.narrowed(root, scale)
            found = np.linalg.svd(narrowed, full_matrices=False)[:2]
        vectors, values = found
        rank = np.sum(values > NEGLIGIBLE_LENGTH * np.linalg.norm(values))
        return cls(values, vectors, root, scale).leading(min(int(rank), max_rank))

    def leading(self, count: int) -> Self:
        values, vectors = self.values[:count], self.vectors[:, :count]
        return replace(self, values=values, vectors=vectors)

    @cached_property
    def right(self) -> Floats:
        """The right vectors, (p, r)."""
        if self.values[-1] > 1e-3 * self.values[0]:
            return self.root.T @ (self.vectors / self.values) * self.scale[:, None]
        # That product would leak the large axes into the small ones.
        left, _, right = np.linalg.svd(self.root * self.scale, full_matrices=False)
        rank = len(self.values)
        return right[:rank].T @ (left[:, :rank].T @ self.vectors)

    @cached_property
    def directions(self) -> Floats:
        """The weights (p, r) that turn unscaled predictors into unit scores."""
        return self.right * self.scale[:, None] / self.values


def _from_cross_products(root: Floats, scale: Floats, max_rank: int) -> Pair | None:
    """Decompose a large root in a third of an SVD's time, if that loses few digits."""
    (m, p), (rank, longer) = root.shape, sorted([max_rank, root.shape[1]])
    if root.size < SMALL_BLOCK or longer < MIN_ASPECT * rank or m > MIN_ASPECT * p:
        return None
    kernel = compression.cross_products(lambda at: (root[:, at] * scale[at]).T, p, m)
    values, vectors = np.linalg.eigh(kernel)
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    if values[-1] * compression.MAX_GRAM_CONDITION <= values[0]:
        return None
    return np.ascontiguousarray(vectors), np.sqrt(values)
