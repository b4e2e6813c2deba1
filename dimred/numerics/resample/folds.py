"""Every fold's problem, derived from the whole sample without refitting it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dimred.numerics.arrays import (
    Floats,
    Ints,
    blocks,
    column_squares,
    product,
    ratio,
    transposed,
)
from dimred.numerics.linear.leverage import Whitening
from dimred.numerics.memory import (
    LARGE_BLOCK,
)
from dimred.numerics.resample.partition import Partition
from dimred.numerics.rules.batch import Batch, ComponentPath, Deletion
from dimred.numerics.sample.roots import triangular_root
from dimred.numerics.sample.sample import Sample, column_scale
from dimred.numerics.threads import in_parallel

# A fold that keeps less than this share of a sum of squares would lose digits to
# subtraction (an outlier, or a column constant in the fold), so it is refitted.
MIN_SHARE_KEPT = 1e-4
FOLDS_FOR_FAST_PRODUCTS = 40


@dataclass(frozen=True)
class HeldRows:
    """B sets of held-out rows, or fewer rows with the same cross-products.

    Attributes
    ----------
    numbers : (B,)
    rows : (B, g)
    basis : (B, h, fixed)
        Their part of the orthonormal basis of the intercept and covariates.
    residuals : (B, h, p + q)
    """

    numbers: Ints
    rows: Ints
    basis: Floats
    residuals: Floats

    def __getitem__(self, members: slice | Ints) -> HeldRows:
        parts = (self.numbers, self.rows, self.basis, self.residuals)
        return HeldRows(*(part[members] for part in parts))  # type: ignore[arg-type]


@dataclass(frozen=True)
class FoldBatch:
    """Some folds' training problems, and how to carry a fit to their held-out rows.

    Attributes
    ----------
    sample : Sample
        The centring and covariate fit that ``held`` is relative to.
    shift : (B, fixed, p + q)
        How far each fold moves that fit back.
    y_scale : (B, q)
    """

    batch: Batch
    held: HeldRows
    sample: Sample
    shift: Floats
    y_scale: Floats

    def held_out(self, path: ComponentPath, by_row: bool) -> tuple[Floats, Floats]:
        """Return the held-out rows' scores (B, h, k) and responses (B, h, q).

        Both are freed of the training rows' means and covariate fit. Unless ``by_row``,
        only their cross-products over h have meaning.
        """
        held = self._rows if by_row else self._compressed
        p = self.sample.n_predictors
        return path.transform(held[..., :p] * self.batch.scale[:, None]), held[..., p:]

    def split(self, count: int) -> FoldBatch:
        """Deal the responses into ``count`` sets; each fold gets a member for each."""
        batch, held, p = self.batch, self.held, self.sample.n_predictors

        def each(values: Any) -> Any:
            return np.repeat(values, count, axis=0)

        def dealt(columns: Floats) -> Floats:
            y = columns[..., p:].reshape(*columns.shape[:2], count, -1).swapaxes(1, 2)
            return np.concatenate(
                [each(columns[..., :p]), y.reshape(-1, *y.shape[2:])], 2
            )

        gone = batch.deletion and Deletion(
            each(batch.deletion.left), each(batch.deletion.right)
        )
        y = batch.y.reshape(len(batch) * count, -1, batch.y.shape[2])
        return FoldBatch(
            Batch(batch.root, each(batch.scale), each(batch.squares), y, gone),
            HeldRows(
                each(held.numbers),
                each(held.rows),
                each(held.basis),
                dealt(held.residuals),
            ),
            self.sample,
            dealt(self.shift),
            self.y_scale.reshape(len(y), -1),
        )

    @cached_property
    def _compressed(self) -> Floats:
        return self.held.residuals + product(self.held.basis, self.shift)

    @cached_property
    def _rows(self) -> Floats:
        rows = self.held.rows
        if rows.shape[1] == self.held.basis.shape[1]:
            return self._compressed
        basis = self.sample.fixed_basis(rows)
        return self.sample.residual_rows(rows) + product(basis, self.shift)


@dataclass(frozen=True)
class Folds:
    """A sample and the sets of its rows that are held out in turn."""

    sample: Sample
    partition: Partition

    def held_rows(self) -> Iterator[HeldRows]:
        """Yield the held-out rows in blocks; long sets are compressed, once."""
        for numbers, rows in self.partition.of_equal_size(self._width):
            if rows.shape[1] <= 2 * self._width:
                yield _held(self.sample, numbers, rows)
        yield from self._long_sets

    @property
    def _width(self) -> int:
        return self.sample.root.shape[1] + self.sample.n_fixed

    @cached_property
    def _long_sets(self) -> list[HeldRows]:
        return [
            _compress(self.sample, numbers, rows)
            for numbers, rows in self.partition.of_equal_size(0, self._width**2)
            if rows.shape[1] > 2 * self._width
        ]

    def pieces(self, count: int, scratch: int) -> Iterator[HeldRows]:
        """Yield the folds in blocks sized for fits of ``count`` components.

        A block should fit the cache, yet be long enough for fast matrix products. Its
        working arrays may hold about ``scratch`` numbers.
        """
        length = sum(self.sample.root.shape)
        quick = max(FOLDS_FOR_FAST_PRODUCTS, LARGE_BLOCK // (max(count, 3) * length))
        for held in self.held_rows():
            # Beside its components, a fold has some vectors, and copies of its rows.
            size = (count + 6 + 5 * held.basis.shape[1]) * length
            for members in blocks(len(held.numbers), size, min(quick * size, scratch)):
                yield held[members]

    def training(self, held_out: Ints) -> Sample:
        """Compress afresh the rows that are not held out."""
        return self.sample.refitted(np.delete(np.arange(self.sample.nobs), held_out))

    def batches(self, held: HeldRows, standardize: bool) -> Iterator[FoldBatch]:
        """Yield the problems of a block: one batch, and any folds that need a refit."""
        sample, p = self.sample, self.sample.n_predictors
        whitened = Whitening.of(held.basis)
        removed = whitened.apply(held.residuals)
        squares = sample.squares - column_squares(removed)
        deletion, kept = self._deletion(held, whitened, removed)
        safe = (
            (whitened.least_kept > MIN_SHARE_KEPT)
            & (kept > MIN_SHARE_KEPT)
            & np.all(
                (squares >= MIN_SHARE_KEPT * sample.squares) | (sample.squares == 0),
                axis=1,
            )
        )
        if not safe.all():
            for member in np.flatnonzero(~safe):
                yield self._refitted(held[member : member + 1], standardize)
            if safe.any():
                yield from self.batches(held[np.flatnonzero(safe)], standardize)
            return
        squares *= sample.squares > 0
        nobs = sample.nobs - held.rows.shape[1]
        spread = self._spread(held) if len(sample.covariate_part) else squares
        scale = column_scale(squares, spread, nobs, standardize)
        y = deletion.apply(sample.y_root.T * scale[:, p:, None])
        whole = partial(sample.spectrum, standardize)
        batch = Batch(sample.x_root, scale[:, :p], squares[:, :p], y, deletion, whole)
        shift = product(transposed(whitened.apply(held.basis)), removed)
        yield FoldBatch(batch, held, sample, shift, scale[:, p:])

    def _deletion(
        self, held: HeldRows, whitened: Whitening, removed: Floats
    ) -> tuple[Deletion, Floats]:
        """Return the deletion, and the least share that it keeps in any direction."""
        sample = self.sample
        members, size = held.rows.shape
        if sample.root_is_rows:
            # Deleting rows is adding a dummy for each to the covariates.
            dummies = product(-held.basis, self._fixed_basis.T)
            dummies[np.arange(members)[:, None], np.arange(size), held.rows] += 1.0
            dummies = whitened.apply(dummies)
            return Deletion(dummies, dummies), np.ones(members)
        right = product(removed, self._inverse_root)
        shares, vectors = np.linalg.eigh(right @ transposed(right))
        right = product(transposed(vectors), right)
        kept = np.maximum(1 - shares, 0.0)
        left = right / (1 + np.sqrt(kept))[..., None]
        return Deletion(left, right), kept.min(axis=1)

    def _spread(self, held: HeldRows) -> Floats:
        """Return each fold's sums of squares about its own means."""
        sample = self.sample
        centred = held.residuals + product(held.basis[..., 1:], sample.covariate_part)
        level = held.basis[..., :1]
        totals = np.einsum("bh,bhj->bj", level[..., 0], centred)
        kept = 1 - column_squares(level)
        return sample.norm**2 - column_squares(centred) - ratio(totals**2, kept)

    def _refitted(self, held: HeldRows, standardize: bool) -> FoldBatch:
        own = self.training(held.rows[0])
        # All the rows, seen through the training rows' centring and covariate fit.
        data, weights = self.sample.data, self.sample.weights
        view = replace(own, data=data, weights=weights, root_is_rows=False)
        shift = np.zeros((1, own.n_fixed, own.root.shape[1]))
        y_scale = own.scale(standardize)[None, own.n_predictors :]
        held = _held(view, held.numbers, held.rows)
        return FoldBatch(Batch.of(own, standardize), held, view, shift, y_scale)

    @cached_property
    def _fixed_basis(self) -> Floats:
        return self.sample.fixed_basis(slice(None))

    @cached_property
    def _inverse_root(self) -> Floats:
        scale = ratio(1.0, np.sqrt(self.sample.squares))
        unit = self.sample.root * scale
        pivots = np.abs(np.diag(unit))
        if not np.tril(unit, -1).any() and pivots.min() > 1e-3:
            return scale[:, None] * np.linalg.inv(unit)
        return scale[:, None] * np.linalg.pinv(unit, 1e-13)


def _held(sample: Sample, numbers: Ints, rows: Ints) -> HeldRows:
    return HeldRows(numbers, rows, sample.fixed_basis(rows), sample.residual_rows(rows))


def _compress(sample: Sample, numbers: Ints, rows: Ints) -> HeldRows:
    def root(own: Ints) -> Floats:
        def rows_of(at: slice) -> Floats:
            return np.hstack(
                [sample.fixed_basis(own[at]), sample.residual_rows(own[at])]
            )

        return triangular_root(rows_of, len(own), fixed + len(sample.mean), exact=False)

    fixed = sample.n_fixed
    roots = np.stack(in_parallel(root, rows))
    return HeldRows(numbers, rows, roots[..., :fixed], roots[..., fixed:])
