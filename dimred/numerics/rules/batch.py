"""What a rule takes.

A rule works on a batch of variants of one problem (the folds, the permutations, or
just the data), so that one matrix product serves them all.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np

from dimred.arrays import Floats, Index, Ints, Scaling, dots, product, ratio, transposed
from dimred.numerics.memory import SMALL_BLOCK, blocks
from dimred.numerics.sample import Sample
from dimred.numerics.sample.spectrum import NEGLIGIBLE_LENGTH, Spectrum
from dimred.numerics.threads import in_parallel

MIN_COLUMNS_A_PRODUCT = 256
MULTIPLICATIONS_A_TASK = 50_000_000


@dataclass(frozen=True)
class Deletion:
    """The map ``I - left.T @ right`` that takes rows out of a root; both (B, g, m).

    A resample first multiplies the rows by its ``stretch`` (B, 1, m).
    """

    left: Floats
    right: Floats
    stretch: Floats | None = None

    def __getitem__(self, members: Index) -> "Deletion":
        stretch = None if self.stretch is None else self.stretch[members]
        return Deletion(self.left[members], self.right[members], stretch)

    def apply(self, vectors: Floats, back: bool = False) -> Floats:
        """Map each member's vectors, (B, j, m); with ``back``, by the transpose."""
        if self.stretch is not None and not back:
            vectors = vectors * self.stretch
        first, second = (self.left, self.right) if back else (self.right, self.left)
        mapped = product(vectors @ transposed(first), second)
        np.subtract(vectors, mapped, out=mapped)
        if self.stretch is not None and back:
            mapped *= self.stretch
        return mapped


@dataclass(frozen=True)
class Batch:
    """B regression problems whose predictors derive from one root.

    Member b has the predictors ``deletion[b] @ root * scale[b]``.

    The root is (m, p). ``scale`` (B, p) is zero for a column without spread, and
    ``squares`` (B, p) are the columns' sums of squares before scaling. The responses
    ``y`` (B, q, m) are already scaled. ``whole`` gives the spectrum of the sample
    before any rows were deleted. With ``dual``, the rule is to return a `DualPath`.
    """

    root: Floats
    scale: Floats
    squares: Floats
    y: Floats
    deletion: Deletion | None = None
    whole: Callable[[], Spectrum] | None = None
    dual: bool = False

    @classmethod
    def of(cls, sample: Sample, standardize: Scaling) -> Self:
        p = sample.n_predictors
        scale = sample.scale(standardize)
        y = (sample.y_root * scale[p:]).T
        squares, whole = sample.squares[None, :p], partial(sample.spectrum, standardize)
        return cls(sample.x_root, scale[None, :p], squares, y[None], whole=whole)

    @classmethod
    def diagonal(cls, singular_values: Floats, y: Floats) -> "Batch":
        """Return problems written in the basis of the principal axes."""
        squares = singular_values[None] ** 2
        batch = cls(np.diag(singular_values), np.ones_like(squares), squares, y[:1])
        return batch.with_responses(y)

    def with_responses(self, y: Floats) -> "Batch":
        """Give a batch of one member several sets of responses, (B, q, m)."""
        shape = (len(y), self.root.shape[1])
        scale, squares = (np.broadcast_to(a, shape) for a in (self.scale, self.squares))
        return Batch(self.root, scale, squares, y)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, members: Index) -> "Batch":
        own = self.scale[members], self.squares[members], self.y[members]
        deletion = self.deletion and self.deletion[members]
        return Batch(self.root, *own, deletion, self.whole, self.dual)

    def restricted(self, columns: Ints) -> Self:
        parts = self.root, self.scale, self.squares
        root, scale, squares = (part[:, columns] for part in parts)
        return replace(self, root=root, scale=scale, squares=squares, whole=None)

    def times(self, weights: Floats) -> Floats:
        """Return the scores (B, j, m) of weights (B, j, p)."""
        return self.deleted(product(weights * self.scale[:, None], self.root.T))

    def cross(self, vectors: Floats) -> Floats:
        """Return the predictors' products (B, j, p) with vectors (B, j, m)."""
        products = product(self.deleted(vectors, back=True), self.root)
        return np.multiply(products, self.scale[:, None], out=products)

    def kernel_times(self, vectors: Floats) -> tuple[Floats, Floats]:
        """Do `cross` and then `times` to vectors (B, j, m), with no rows deleted.

        The products between the two exist only for a few columns at a time. Their
        sums of squares, (B, j), come second.
        """
        (members, count, m), p = vectors.shape, self.root.shape[1]
        flat = vectors.reshape(-1, m)
        width = max(MIN_COLUMNS_A_PRODUCT, SMALL_BLOCK // (m + len(flat)))
        parts = blocks(p, 1, width)

        def share(task: slice) -> tuple[Floats, Floats]:
            images, squares = np.zeros(flat.shape), np.zeros((members, count))
            for part in parts[task]:
                columns, scale = self.root[:, part], self.scale[:, None, part]
                products = (flat @ columns).reshape(members, count, -1)
                products *= scale
                squares += dots(products, products)
                products *= scale
                images += products.reshape(len(flat), -1) @ columns.T
            return images, squares

        tasks = blocks(len(parts), flat.size * width, MULTIPLICATIONS_A_TASK)
        shares = zip(*in_parallel(share, tasks), strict=True)
        images, squares = (reduce(np.add, each) for each in shares)
        return images.reshape(vectors.shape), squares

    def deleted(self, vectors: Floats, back: bool = False) -> Floats:
        """Apply any deletions to the members' vectors, (B, j, m)."""
        return vectors if self.deletion is None else self.deletion.apply(vectors, back)

    @cached_property
    def lengths(self) -> Floats:
        """The lengths of the scaled predictors, (B, p)."""
        return np.sqrt(self.squares) * self.scale

    @cached_property
    def size(self) -> Floats:
        """The Frobenius norm of each member's predictors, (B,)."""
        return np.sqrt(np.einsum("bj,bj,bj->b", self.squares, self.scale, self.scale))

    def correlations(self, vectors: Floats) -> Floats:
        """Correlate each predictor with vectors (B, j, m), giving (B, j, p)."""
        lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        return ratio(self.cross(vectors), self.lengths[:, None] * lengths)

    @cached_property
    def relevance(self) -> Floats:
        """The absolute, or multiple, correlations with the responses, (B, p)."""
        if self.y.shape[1] == 1:
            return np.abs(self.correlations(self.y)[:, 0])
        _, sizes, axes = np.linalg.svd(self.y, full_matrices=False)
        axes *= (sizes > NEGLIGIBLE_LENGTH * sizes[:, :1])[..., None]
        return np.linalg.norm(self.correlations(axes), axis=1)

    @cached_property
    def ranking(self) -> Ints:
        """The predictors from most to least relevant, (B, p)."""
        return np.argsort((self.scale == 0) - self.relevance, axis=1)
