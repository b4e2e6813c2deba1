"""Draw the cross-products of columns like a sample's, but unrelated to one another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dimred.numerics.arrays import (
    Floats,
    Ints,
    blocks,
    column_squares,
    product,
    ratio,
    smaller_gram,
    transposed,
)
from dimred.numerics.memory import CACHE_BLOCK
from dimred.numerics.sample import Sample

# From this many rows, the correlations of shuffled columns are those of normal ones.
MIN_ROWS_FOR_WISHART = 500
N_POOLED_BLOCKS = 4

# Given the sample, its columns' scale and a count, it yields stacks of that many.
Source = Callable[[Sample, Floats, int, np.random.Generator], Iterator[Floats]]


def gram_source(sample: Sample) -> Source:
    """Choose the cheapest way of drawing that suits the sample."""
    n, p = sample.nobs, sample.n_predictors
    is_wide = p > 2 * n and n * p > 5000
    if sample.weights is not None:
        # Unequal weights spread the eigenvalues more, the more columns there are.
        if sample.effective_nobs < max(MIN_ROWS_FOR_WISHART, 20 * p):
            return partial(_flipped, _canonical_order(sample), is_wide)
    elif sample.data is not None and (n < MIN_ROWS_FOR_WISHART or p > 2 * n):
        shuffle = _pooled if is_wide else _shuffled
        return partial(shuffle, _canonical_order(sample))
    return _wishart


def _wishart(
    sample: Sample, scale: Floats, count: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Draw Bartlett's triangle, whose cost does not grow with the rows."""
    lengths = np.sort((np.sqrt(sample.squares[: len(scale)]) * scale)[scale > 0])
    height = min(sample.df, len(lengths))
    diagonal = np.arange(height)
    for piece in blocks(count, height * len(lengths)):
        size = piece.stop - piece.start
        root = np.triu(rng.standard_normal((size, height, len(lengths))))
        root[:, diagonal, diagonal] = (
            rng.chisquare(sample.effective_df - diagonal, (size, height)) ** 0.5
        )
        yield smaller_gram(
            root * ratio(lengths, np.sqrt(column_squares(root)))[:, None]
        )


def _canonical_order(sample: Sample) -> Ints:
    """Order the columns by their shapes, so that their written order has no effect."""
    rows, scale, keys = sample.residual_rows(slice(None)), sample.scale(True), []
    for piece in blocks(sample.n_predictors, len(rows)):
        z = rows[:, piece] * scale[piece]
        keys.append(np.sum(z * z * z * (1 + z), axis=0))
    return np.argsort(np.concatenate(keys))


def _sorted_columns(sample: Sample, scale: Floats, columns: Ints) -> Floats:
    # Shuffling sorted columns gives the same draws in any row order.
    return np.sort(
        sample.residual_rows(slice(None)).T[columns] * scale[columns, None], axis=1
    )


def _without_covariates(sample: Sample, stack: Floats) -> Floats:
    if not len(sample.covariate_part):
        return stack
    basis = sample.fixed_basis(slice(None))
    return stack - (stack @ basis) @ basis.T


def _shuffled(
    columns_in_order: Ints,
    sample: Sample,
    scale: Floats,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    columns = _sorted_columns(sample, scale, columns_in_order)
    for piece in blocks(count, columns.size):
        stack = np.tile(columns, (piece.stop - piece.start, 1, 1))
        rng.permuted(stack, axis=2, out=stack)
        yield smaller_gram(_without_covariates(sample, stack))


def _pooled(
    columns_in_order: Ints,
    sample: Sample,
    scale: Floats,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """Shuffle every column once, then permute the rows of whole blocks of columns.

    Each draw is still an independent shuffle of every column, but costs n
    squared in place of n squared times p.
    """
    n = sample.nobs
    kernels = np.zeros((N_POOLED_BLOCKS, n, n))
    budget = min(CACHE_BLOCK, n * len(scale) // N_POOLED_BLOCKS)
    for i, piece in enumerate(blocks(len(scale), n, budget)):
        columns = rng.permuted(
            _sorted_columns(sample, scale, columns_in_order[piece]), axis=1
        )
        kernels[i % N_POOLED_BLOCKS] += columns.T @ columns
    for piece in blocks(count, n * n):
        stack = np.tile(kernels[0], (piece.stop - piece.start, 1, 1))
        for draw in stack:
            for kernel in kernels[1:]:
                order = rng.permutation(n)
                draw += kernel[order][:, order]
        yield _without_covariates(
            sample, transposed(_without_covariates(sample, stack))
        )


def _flipped(
    columns_in_order: Ints,
    is_wide: bool,
    sample: Sample,
    scale: Floats,
    count: int,
    rng: np.random.Generator,
) -> Iterator[Floats]:
    """Give the cells random signs, since a shuffle would part them from their weights.

    Wide data are flipped once cell by cell, and then by blocks, as in `_pooled`.
    """
    rows = sample.residual_rows(slice(None))[:, columns_in_order]
    rows *= scale[columns_in_order]
    # Dealing the signs by the rows' lengths gives the same draws in any row order.
    order = np.argsort(column_squares(rows.T))
    columns, basis = rows[order].T, sample.fixed_basis(order)
    lengths = np.sqrt(column_squares(rows))
    # Centring draws heavy rows in, and is about to do so again: undo it once.
    assert sample.weights is not None
    own = sample.weights[order]
    spread = np.sum(
        basis * (basis @ (basis.T * own @ basis) - 2 * own[:, None] * basis), axis=1
    )
    columns = columns * np.sqrt(ratio(own, own + spread))

    def signs(*shape: int) -> Ints:
        return 1 - 2 * rng.integers(2, size=shape, dtype=np.int8)

    def freed(stack: Floats) -> Floats:
        return stack - product(product(stack, basis), basis.T)

    if not is_wide:
        for piece in blocks(count, columns.size):
            stack = freed(columns * signs(piece.stop - piece.start, *columns.shape))
            stack *= ratio(lengths, np.sqrt(column_squares(transposed(stack))))[
                ..., None
            ]
            yield smaller_gram(stack)
        return
    parts = np.array_split(columns * signs(*columns.shape), N_POOLED_BLOCKS)
    kernels = [part.T @ part for part in parts]
    for piece in blocks(count, sample.nobs**2):
        flips = signs(len(kernels), piece.stop - piece.start, sample.nobs, 1)
        stack = np.zeros((flips.shape[1], sample.nobs, sample.nobs))
        for kernel, own in zip(kernels, flips, strict=True):
            stack += kernel * (own * transposed(own))
        yield freed(transposed(freed(stack)))
