"""What a rule takes and what it returns.

A rule turns cross-products into weights. It works on a batch of variants of one
problem (the folds, the permutations, or just the data), so that one matrix
product serves them all.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import Floats, Ints, product, ratio, transposed
from dimred.numerics.sample import Sample


@dataclass(frozen=True)
class Deletion:
    """The map ``I - left.T @ right`` that takes rows out of a root; both (B, g, m)."""

    left: Floats
    right: Floats

    def apply(self, vectors: Floats) -> Floats:
        """Map each member's vectors, (B, j, m). The map is symmetric."""
        return vectors - product(vectors @ transposed(self.right), self.left)


@dataclass(frozen=True)
class Batch:
    """B regression problems whose predictors derive from one root.

    Member b has the predictors ``deletion[b] @ root * scale[b]``.

    Attributes
    ----------
    root : (m, p)
    scale : (B, p)
        What each column is multiplied by; zero for a column without spread.
    squares : (B, p)
        The columns' sums of squares, before scaling.
    y : (B, q, m)
        The responses, already scaled.
    deletion : Deletion or None
    """

    root: Floats
    scale: Floats
    squares: Floats
    y: Floats
    deletion: Deletion | None = None

    @classmethod
    def of(cls, sample: Sample, standardize: bool) -> Batch:
        """Return the batch whose one member is the whole sample."""
        p = sample.n_predictors
        scale = sample.scale(standardize)
        y = (sample.y_root * scale[p:]).T
        return cls(sample.x_root, scale[None, :p], sample.squares[None, :p], y[None])

    @classmethod
    def diagonal(cls, singular_values: Floats, y: Floats) -> Batch:
        """Return problems written in the basis of the principal axes."""
        squares = singular_values[None] ** 2
        batch = cls(np.diag(singular_values), np.ones_like(squares), squares, y[:1])
        return batch.with_responses(y)

    def with_responses(self, y: Floats) -> Batch:
        """Give a batch of one member several sets of responses, (B, q, m)."""
        shape = (len(y), self.root.shape[1])
        scale, squares = (np.broadcast_to(a, shape) for a in (self.scale, self.squares))
        return Batch(self.root, scale, squares, y)

    def __len__(self) -> int:
        return len(self.y)

    def _deleted(self, vectors: Floats) -> Floats:
        return vectors if self.deletion is None else self.deletion.apply(vectors)

    def times(self, weights: Floats) -> Floats:
        """Return the scores (B, j, m) of weights (B, j, p)."""
        return self._deleted(product(weights * self.scale[:, None], self.root.T))

    def cross(self, vectors: Floats) -> Floats:
        """Return the predictors' products (B, j, p) with vectors (B, j, m)."""
        products = product(self._deleted(vectors), self.root)
        products *= self.scale[:, None]
        return products

    def columns(self, chosen: Ints | None, members: slice | Ints) -> Floats:
        """Write out some members' predictors, or their ``chosen`` ones, (B, p, m)."""
        scale = self.scale[members]
        if chosen is None:
            columns = self.root.T * scale[..., None]
        else:
            columns = self._root_columns[chosen[members]]
            columns *= np.take_along_axis(scale, chosen[members], axis=1)[..., None]
        if self.deletion is None:
            return columns
        left, right = self.deletion.left[members], self.deletion.right[members]
        return Deletion(left, right).apply(columns)

    @cached_property
    def _root_columns(self) -> Floats:
        return np.ascontiguousarray(self.root.T)

    @cached_property
    def lengths(self) -> Floats:
        """The lengths of the scaled predictors, (B, p)."""
        return np.sqrt(self.squares) * self.scale

    @cached_property
    def size(self) -> Floats:
        """The Frobenius norm of each member's predictors, (B,)."""
        return np.linalg.norm(self.lengths, axis=1)

    def correlations(self, vectors: Floats) -> Floats:
        """Correlate each predictor with vectors (B, j, m), giving (B, j, p)."""
        lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        return ratio(self.cross(vectors), self.lengths[:, None] * lengths)

    @cached_property
    def relevance(self) -> Floats:
        """The absolute correlations with the first response, (B, p)."""
        return np.abs(self.correlations(self.y[:, :1])[:, 0])

    @cached_property
    def ranking(self) -> Ints:
        """The predictors from most to least relevant, (B, p)."""
        return np.argsort(-self.relevance, axis=1)


@dataclass(frozen=True)
class Path:
    """The first k components of each member. Those it cannot support are zero.

    Attributes
    ----------
    weights : (B, k, p)
        Applied to the scaled predictors, they give orthogonal scores.
    scores : (B, k, m)
        Those scores, scaled to unit length.
    lengths : (B, k)
        The lengths that they had.
    """

    weights: Floats
    scores: Floats
    lengths: Floats

    def effects(self, y: Floats) -> Floats:
        """Return the responses' coordinates along the unit scores, (B, k, q)."""
        return self.scores @ transposed(y)

    def alpha(self, y: Floats) -> Floats:
        """Return the regression of the responses on the scores, (B, k, q)."""
        return ratio(self.effects(y), self.lengths[..., None])

    @property
    def supported(self) -> Ints:
        """How many components each member has, (B,)."""
        return np.count_nonzero(self.lengths, axis=1)


Rule = Callable[[Batch, int], Path]
