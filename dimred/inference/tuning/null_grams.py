"""Draw the cross-products of columns like a sample's, but unrelated to each other."""

from collections.abc import Callable, Iterator

import numpy as np

from dimred.arrays import Floats, Ints, column_squares, ratio, smaller_gram, transposed
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.sample import Sample

# From this many rows, the correlations of shuffled columns are those of normal ones.
MIN_ROWS_FOR_WISHART = 500
N_POOLED_BLOCKS = 4


class NullGrams:
    """Each way to ``draw`` yields stacks that hold ``count`` matrices in all."""

    def __init__(self, sample: Sample, scale: Floats) -> None:
        self.sample, self.scale = sample, scale
        n, p = sample.nobs, sample.n_predictors
        self._is_wide = p > 2 * n and n * p > 5000
        self.draw: Callable[[int, np.random.Generator], Iterator[Floats]]
        # Unequal weights spread the eigenvalues more, the more columns there are.
        is_short = sample.effective_nobs < max(MIN_ROWS_FOR_WISHART, 20 * p)
        if sample.weights is None:
            is_short = n < MIN_ROWS_FOR_WISHART or p > 2 * n
        if sample.data is None or not is_short:
            self.draw = self._wishart
            return
        self._order = _canonical_order(sample)
        self._basis = sample.fixed_basis(slice(None))
        shuffle = self._pooled if self._is_wide else self._shuffled
        self.draw = shuffle if sample.weights is None else self._flipped

    def _wishart(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Draw Bartlett's triangle, whose cost does not grow with the rows."""
        sample, scale = self.sample, self.scale
        lengths = np.sort((np.sqrt(sample.squares[: len(scale)]) * scale)[scale > 0])
        height = min(sample.df, len(lengths))
        diagonal = np.arange(height)
        for piece in blocks(count, height * len(lengths)):
            size = piece.stop - piece.start
            root = np.triu(rng.standard_normal((size, height, len(lengths))))
            squares = rng.chisquare(sample.effective_df - diagonal, (size, height))
            root[:, diagonal, diagonal] = squares**0.5
            root *= ratio(lengths, np.sqrt(column_squares(root)))[:, None]
            yield smaller_gram(root)

    def _sorted_columns(self, at: Ints) -> Floats:
        # Shuffling sorted columns gives the same draws in any row order.
        columns = self.sample.residual_rows(slice(None)).T[at]
        return np.sort(columns * self.scale[at, None], axis=1)

    def _shuffled(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        columns = self._sorted_columns(self._order)
        for piece in blocks(count, columns.size):
            stack = np.tile(columns, (piece.stop - piece.start, 1, 1))
            rng.permuted(stack, axis=2, out=stack)
            # Shuffled columns are still centred, so only covariates need removing.
            is_adjusted = len(self.sample.covariate_part)
            yield smaller_gram(_freed(stack, self._basis) if is_adjusted else stack)

    def _pooled(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Shuffle every column once, then permute the rows of whole blocks of columns.

        Each draw is still an independent shuffle of every column, but costs n
        squared in place of n squared times p.
        """
        n, p = self.sample.nobs, len(self.scale)
        kernels = np.zeros((N_POOLED_BLOCKS, n, n))
        budget = min(CACHE_BLOCK, n * p // N_POOLED_BLOCKS)
        for i, piece in enumerate(blocks(p, n, budget)):
            columns = rng.permuted(self._sorted_columns(self._order[piece]), axis=1)
            kernels[i % N_POOLED_BLOCKS] += columns.T @ columns
        for piece in blocks(count, n * n):
            stack = np.tile(kernels[0], (piece.stop - piece.start, 1, 1))
            for draw in stack:
                for kernel in kernels[1:]:
                    order = rng.permutation(n)
                    draw += kernel[order][:, order]
            yield _freed(transposed(_freed(stack, self._basis)), self._basis)

    def _flipped(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Give the cells random signs, as a shuffle would part them from their weights.

        Wide data are flipped once cell by cell, and then by blocks, as in `_pooled`.
        """
        sample, n = self.sample, self.sample.nobs
        rows = sample.residual_rows(slice(None))[:, self._order]
        rows *= self.scale[self._order]
        # Dealing the signs by the rows' lengths gives the same draws in any row order.
        order = np.argsort(column_squares(rows.T))
        basis, lengths = self._basis[order], np.sqrt(column_squares(rows))
        # Centring draws heavy rows in, and is about to do so again: undo it once.
        own = sample.row_weights[order]
        pulled = basis @ (basis.T * own @ basis) - 2 * own[:, None] * basis
        spread = np.sum(basis * pulled, axis=1)
        columns = rows[order].T * np.sqrt(ratio(own, own + spread))

        def signs(*shape: int) -> Ints:
            return 1 - 2 * rng.integers(2, size=shape, dtype=np.int8)

        if not self._is_wide:
            for piece in blocks(count, columns.size):
                flips = signs(piece.stop - piece.start, *columns.shape)
                stack = _freed(columns * flips, basis)
                left = np.sqrt(column_squares(transposed(stack)))
                stack *= ratio(lengths, left)[..., None]
                yield smaller_gram(stack)
            return
        parts = np.array_split(columns * signs(*columns.shape), N_POOLED_BLOCKS)
        kernels = [part.T @ part for part in parts]
        for piece in blocks(count, n * n):
            flips = signs(len(kernels), piece.stop - piece.start, n, 1)
            stack = np.zeros((flips.shape[1], n, n))
            for kernel, flip in zip(kernels, flips, strict=True):
                stack += kernel * (flip * transposed(flip))
            yield _freed(transposed(_freed(stack, basis)), basis)


def _canonical_order(sample: Sample) -> Ints:
    """Order the columns by their shapes, so that their written order has no effect."""
    rows, scale, keys = sample.residual_rows(slice(None)), sample.scale(True), []
    for piece in blocks(sample.n_predictors, len(rows)):
        z = rows[:, piece] * scale[piece]
        keys.append(np.sum(z * z * z * (1 + z), axis=0))
    return np.argsort(np.concatenate(keys))


def _freed(stack: Floats, basis: Floats) -> Floats:
    return stack - np.tensordot(stack @ basis, basis.T, 1)
