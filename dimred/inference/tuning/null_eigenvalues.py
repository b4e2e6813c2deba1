"""Parallel analysis: which eigenvalues exceed those of unrelated columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import special

from dimred.arrays import (
    Bools,
    Floats,
    Ints,
    Scaling,
    column_squares,
    product,
    ratio,
    smaller_gram,
    transposed,
)
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.progress import progress
from dimred.numerics.sample import Sample
from dimred.numerics.threads import in_parallel

N_DRAWS = 1000
PERCENTILE = 95.0
DRAWS_A_ROUND = 40
# Where a draw is costly the first round is cut up, as a few draws often settle it.
COSTLY_SIDE, EARLY_STARTS = 400, (4, 8, 16, 24, 32)
# The chance that an eigenvalue is dropped for want of more draws.
SETTLED_RISK = 1e-5


@dataclass(frozen=True)
class NullEigenvalues:
    """The observed eigenvalues (r,), and those of shuffled data (draws, r)."""

    observed: Floats
    draws: Floats
    percentile: float

    @property
    def threshold(self) -> Floats:
        """What each eigenvalue must exceed."""
        return np.percentile(self.draws, self.percentile, axis=0)

    @property
    def count(self) -> int:
        """How many do so before the first failure."""
        return _leading_run(self.observed > self.threshold * (1 + 1e-9))

    @property
    def is_settled(self) -> bool:
        """Whether every verdict up to the first failure is safe from more draws."""
        count, mean, sd = len(self.draws), self.draws.mean(0), self.draws.std(0)
        # A few draws may understate the spread.
        margin = 4 * sd * max(1, DRAWS_A_ROUND / count)
        clear = _leading_run(self.observed > mean + margin)
        if clear == len(mean) or self.observed[clear] <= mean[clear]:
            return True
        reached = np.sum(self.draws[:, clear] >= self.observed[clear])
        chance = special.bdtrc(reached - 1, count, 1 - self.percentile / 100)
        return bool(chance < SETTLED_RISK)


def _leading_run(passed: Bools) -> int:
    return int(np.argmin(np.append(passed, False)))


def _freed(stack: Floats, basis: Floats) -> Floats:
    return stack - product(product(stack, basis), basis.T) if basis.size else stack


def null_eigenvalues(
    sample: Sample,
    standardize: Scaling,
    seed: int,
    *,
    n_draws: int = N_DRAWS,
    percentile: float = PERCENTILE,
    stop_when_settled: bool = False,
) -> NullEigenvalues:
    """Compare the predictors' eigenvalues with those of shuffled columns."""
    n, p = sample.nobs, sample.n_predictors
    observed = sample.spectrum(standardize).values ** 2 / (n - 1)
    if terms := [t.columns for t in sample.levels.terms if t.are_indicators]:
        # A factor of K levels weighs as K - 1 unrelated variables.
        commonest = [own[np.argmax(sample.mean[own])] for own in terms]
        sample = sample.restricted(np.delete(np.arange(p), commonest))
    scale = sample.scale(standardize)[: sample.n_predictors] / np.sqrt(n - 1)
    source = NullGrams(sample, scale).draw

    def eigenvalues(bounds: tuple[int, int]) -> Floats:
        count, rng = bounds[1] - bounds[0], np.random.default_rng([seed, bounds[0]])
        found = [np.linalg.eigvalsh(grams) for grams in source(count, rng)]
        values = np.concatenate(found)[:, ::-1]
        # Removing covariates from shuffled columns removes some variance too.
        restored = observed.sum() / values.sum(axis=1, keepdims=True)
        return values[:, : len(observed)] * restored

    early = EARLY_STARTS if min(n, p) >= COSTLY_SIDE else ()
    starts = sorted({*range(0, n_draws, DRAWS_A_ROUND), *early})
    spans = list(pairwise([*(start for start in starts if start < n_draws), n_draws]))
    rounds: list[Floats] = []
    with progress(None, "Parallel analysis", n_draws) as bar:
        while len(rounds) < len(spans):
            done = len(rounds)
            stage = spans[done : 2 * done + 2] if stop_when_settled else spans
            rounds += in_parallel(eigenvalues, stage, lambda new: bar.update(len(new)))
            result = NullEigenvalues(observed, np.concatenate(rounds), percentile)
            if result.is_settled:
                break
    return result


# From this many rows, the correlations of shuffled columns are those of normal ones.
MIN_ROWS_FOR_WISHART = 500
N_POOLED_BLOCKS = 4


class NullGrams:
    """Draw the cross-products of columns like a sample's, but unrelated to each other.

    Each way of drawing yields stacks that hold ``count`` matrices in all.
    """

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
        # Shuffled columns are still centred, so only covariates need be removed again.
        rows = slice(None if len(sample.covariate_part) else 0)
        self._freed = partial(_freed, basis=sample.fixed_basis(rows))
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
            yield smaller_gram(self._freed(stack))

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
            yield self._freed(transposed(self._freed(stack)))

    def _flipped(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Give the cells random signs, as a shuffle would part them from their weights.

        Wide data are flipped once cell by cell, and then by blocks, as in `_pooled`.
        """
        sample, n = self.sample, self.sample.nobs
        rows = sample.residual_rows(slice(None))[:, self._order]
        rows *= self.scale[self._order]
        # Dealing the signs by the rows' lengths gives the same draws in any row order.
        order = np.argsort(column_squares(rows.T))
        basis, lengths = sample.fixed_basis(order), np.sqrt(column_squares(rows))
        freed = partial(_freed, basis=basis)
        # Centring draws heavy rows in, and is about to do so again: undo it once.
        own = sample.row_weights[order]
        pulled = basis @ (basis.T * own @ basis) - 2 * own[:, None] * basis
        spread = np.sum(basis * pulled, axis=1)
        columns = rows[order].T * np.sqrt(ratio(own, own + spread))

        def signs(*shape: int) -> Ints:
            return 1 - 2 * rng.integers(2, size=shape, dtype=np.int8)

        if not self._is_wide:
            for piece in blocks(count, columns.size):
                stack = freed(columns * signs(piece.stop - piece.start, *columns.shape))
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
            yield freed(transposed(freed(stack)))


def _canonical_order(sample: Sample) -> Ints:
    """Order the columns by their shapes, so that their written order has no effect."""
    rows, scale, keys = sample.residual_rows(slice(None)), sample.scale(True), []
    for piece in blocks(sample.n_predictors, len(rows)):
        z = rows[:, piece] * scale[piece]
        keys.append(np.sum(z * z * z * (1 + z), axis=0))
    return np.argsort(np.concatenate(keys))
