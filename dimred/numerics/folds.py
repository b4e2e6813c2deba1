"""Every fold's problem, derived from the whole sample without refitting it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from dimred.arrays import Bools, Floats, Ints, Scaling, column_squares, product, ratio
from dimred.numerics import memory
from dimred.numerics.leverage import Whitening
from dimred.numerics.memory import blocks
from dimred.numerics.partition import Partition
from dimred.numerics.rules.batch import Batch, Deletion
from dimred.numerics.rules.rule import ComponentPath, DualPath
from dimred.numerics.sample.compression import triangular_root
from dimred.numerics.sample.sample import Sample, column_scale
from dimred.numerics.threads import in_parallel

# A fold that keeps less than this share of a sum of squares would lose digits to
# subtraction (an outlier, or a column constant in the fold), so it is refitted.
MIN_SHARE_KEPT = 1e-4


@dataclass(frozen=True)
class HeldRows:
    """B sets of held-out ``rows`` (B, g), or h fewer with the same cross-products.

    ``basis`` (B, h, fixed) is their part of the orthonormal basis of the intercept and
    covariates. ``source`` has their residuals (B, h, p + q), or those of all the rows
    (n, p + q), to be gathered only if needed.
    """

    numbers: Ints
    rows: Ints
    basis: Floats
    source: Floats

    def __getitem__(self, members: Ints | slice) -> "HeldRows":
        source = self.source if self.source.ndim == 2 else self.source[members]
        own = self.numbers[members], self.rows[members], self.basis[members]
        return HeldRows(*own, source)

    def columns(self, part: slice) -> Floats:
        columns = self.source[..., part]
        return columns[self.rows] if columns.ndim == 2 else columns

    @cached_property
    def residuals(self) -> Floats:
        """The predictors and responses less the covariates' part, (B, h, p + q)."""
        return self.columns(slice(None))


@dataclass(frozen=True)
class FoldBatch:
    """Some folds' training problems, and how to carry a fit to their held-out rows.

    ``held`` is relative to the centring and covariate fit of ``sample``. If its rows
    had a part in that fit, they are ``whitened``. ``y_scale`` is (B, q).
    """

    batch: Batch
    held: HeldRows
    sample: Sample
    whitened: Whitening | None
    y_scale: Floats

    def held_out(self, path: ComponentPath, by_row: bool) -> tuple[Floats, Floats]:
        """Return the held-out rows' scores (B, h, k) and responses (B, h, q).

        Both are freed of the training rows' means and covariate fit. Unless ``by_row``,
        only their cross-products over h have meaning.
        """
        p = self.sample.n_predictors
        if isinstance(path, DualPath):
            assert self.whitened is not None and self.batch.deletion is not None
            # The held-out rows, as mixes (B, h, m) of the rows of the root.
            mixes = self.whitened.apply(self.batch.deletion.right)
            return mixes @ path.images.swapaxes(1, 2), mixes @ self.sample.y_root
        held = self._rows if by_row else self._compressed
        scaled = held[..., :p] * self.batch.scale[:, None]
        return scaled @ path.directions.swapaxes(1, 2), held[..., p:]

    def shift(self, held_out: Floats) -> Floats:
        """Return how far each fold moves back some columns' fit on the fixed basis.

        ``held_out`` (B, h, j) holds their held-out values, as `held_out` gives them.
        """
        shift = product(self.held.basis.swapaxes(1, 2), held_out)
        return shift * 0.0 if self.whitened is None else shift

    @cached_property
    def held_columns(self) -> Floats:
        return self.sample.plain_columns(self.held.rows)

    @cached_property
    def _compressed(self) -> Floats:
        if self.whitened is None:
            return self.held.residuals
        return self.whitened.apply(self.whitened.apply(self.held.residuals))

    @cached_property
    def _rows(self) -> Floats:
        rows = self.held.rows
        if rows.shape[1] == self.held.basis.shape[1]:
            return self._compressed
        basis, shift = self.sample.fixed_basis(rows), self.shift(self._compressed)
        return self.sample.residual_rows(rows) + product(basis, shift)


@dataclass(frozen=True)
class Folds:
    """A sample and the sets of its rows that are held out in turn."""

    sample: Sample
    partition: Partition

    def held_rows(self, dual: bool = False) -> Iterator[HeldRows]:
        """Yield the held-out rows in blocks; long sets are compressed, once.

        Blocks for ``dual`` batches are long, as their residuals are never gathered.
        """
        length = self.sample.nobs if dual else self._width
        for numbers, rows in self.partition.of_equal_size(length):
            if rows.shape[1] <= 2 * self._width:
                yield _held(self.sample, numbers, rows)
        if self.partition.sizes.max() > 2 * self._width:
            yield from self._long_sets

    @property
    def _width(self) -> int:
        return self.sample.root.shape[1] + self.sample.n_fixed

    @cached_property
    def _long_sets(self) -> list[HeldRows]:
        found, fixed = [], self.sample.n_fixed
        for numbers, rows in self.partition.of_equal_size(0, self._width**2):
            if rows.shape[1] > 2 * self._width:
                own = np.array(in_parallel(self._root, np.sort(rows)))
                found += [HeldRows(numbers, rows, own[..., :fixed], own[..., fixed:])]
        return found

    def _root(self, rows: Ints) -> Floats:
        """Return a triangle for some rows of the fixed basis and the residuals."""

        def rows_of(at: slice) -> Floats:
            parts = self.sample.fixed_basis, self.sample.residual_rows
            return np.hstack([part(rows[at]) for part in parts])

        return triangular_root(rows_of, len(rows), self._width, exact=False)

    def pieces(
        self, count: int, scratch: int, dual: bool = False, long_vectors: int = 2
    ) -> Iterator[HeldRows]:
        """Yield the folds in blocks sized for fits of ``count`` components.

        A block should fit the cache, yet be long enough for fast matrix products. Its
        working arrays may hold about ``scratch`` numbers. Beside its components and
        copies of its rows, each fold has ``long_vectors`` of length p, and any
        further responses.
        """
        m, p = self.sample.root.shape
        length = 3 * m if dual else m + p
        cached = memory.LARGE_BLOCK // (max(count, 3) * (m + p))
        quick = max(memory.MIN_VECTORS, cached)
        if dual and self.sample.root.size > memory.LARGE_ROOT:
            quick = len(self.partition)
        for held in self.held_rows(dual):
            size = (count + 4 + 5 * held.basis.shape[1]) * length + long_vectors * p
            size += 3 * (self.sample.y_root.size - m)
            for members in blocks(len(held.numbers), size, min(quick * size, scratch)):
                yield held[members]

    def training(self, held_out: Ints) -> Sample:
        return self.sample.refitted(np.delete(np.arange(self.sample.nobs), held_out))

    def batches(
        self, held: HeldRows, standardize: Scaling, dual: bool = False
    ) -> Iterator[FoldBatch]:
        """Yield the problems of a block: one batch, and any folds that need a refit.

        What only the held-out rows say of the covariates, as of a level that no other
        row has, stays as those rows fit it. No choice of reference level then matters.
        """
        sample, p = self.sample, self.sample.n_predictors
        whitened = Whitening.of(held.basis)
        squares, scale, safe = self._scaling(held, whitened, standardize)
        deletion, kept = self._deletion(held, whitened)
        safe &= np.all((whitened.kept > MIN_SHARE_KEPT) | whitened.lone, axis=1)
        safe &= kept > MIN_SHARE_KEPT
        if not safe.all():
            del squares, scale
            for member in np.flatnonzero(~safe):
                yield self._refitted(held[member : member + 1], standardize)
            if safe.any():
                yield from self.batches(held[np.flatnonzero(safe)], standardize, dual)
            return
        y = deletion.apply(sample.y_root.T * scale[:, p:, None])
        whole = partial(sample.spectrum, standardize)
        own = scale[:, :p], squares[:, :p], y
        batch = Batch(sample.x_root, *own, deletion, whole, dual)
        yield FoldBatch(batch, held, sample, whitened, scale[:, p:])

    def _scaling(
        self, held: HeldRows, whitened: Whitening, standardize: Scaling
    ) -> tuple[Floats, Floats, Bools]:
        """Return each fold's sums of squares and scale, and whether they are exact."""
        sample, (members, h) = self.sample, held.basis.shape[:2]
        squares, scale = np.empty((2, members, len(sample.mean)))
        nobs = sample.nobs - held.rows.shape[1]

        def fill(part: slice) -> Bools:
            whole, own = sample.squares[part], squares[:, part]
            np.subtract(whole, column_squares(whitened.apply(held.columns(part))), own)
            own[:, whole == 0] = 0.0
            spread = own if sample.scales_by_squares else self._spread(held, part)
            scale[:, part] = column_scale(own, spread, nobs, standardize)
            return np.all(own >= MIN_SHARE_KEPT * whole, axis=1)

        parts = blocks(len(sample.mean), members * h, memory.SMALL_BLOCK)
        return squares, scale, np.all(in_parallel(fill, parts), axis=0)

    def _deletion(self, held: HeldRows, whitened: Whitening) -> tuple[Deletion, Floats]:
        """Return the deletion, and a floor on the share it keeps in any direction."""
        sample = self.sample
        members, size = held.rows.shape
        if sample.root_is_rows:
            # Deleting rows is adding a dummy for each to the covariates.
            dummies = product(-held.basis, sample.fixed_basis(slice(None)).T)
            dummies[np.arange(members)[:, None], np.arange(size), held.rows] += 1.0
            dummies = whitened.apply(dummies)
            return Deletion(dummies, dummies), np.ones(members)
        right = product(whitened.apply(held.residuals), sample.inverse_root)
        shares = right @ right.swapaxes(1, 2)
        # The norm bounds the largest share, which spares most folds their eigenvalues.
        kept = 1 - np.linalg.norm(shares, axis=(1, 2))
        close = kept <= MIN_SHARE_KEPT
        kept[close] = 1 - np.linalg.eigvalsh(shares[close])[:, -1]
        shares[kept <= MIN_SHARE_KEPT] = 0.0
        # With L L' = I - shares, this map's own cross-products are I - right' right.
        identity = np.eye(shares.shape[1])
        lower = np.linalg.cholesky(identity - shares)
        return Deletion(np.linalg.solve(identity + lower, right), right), kept

    def _spread(self, held: HeldRows, part: slice) -> Floats:
        """Return each fold's sums of squares about its own means, as for scaling."""
        sample, level = self.sample, held.basis[..., :1]
        fitted = product(held.basis[..., 1:], sample.covariate_part[:, part])
        centred = held.columns(part) + fitted
        totals = np.einsum("bh,bhj->bj", level[..., 0], centred)
        moved = -ratio(totals, 1 - column_squares(level))
        spread = sample.norm[part] ** 2 - column_squares(centred) + totals * moved
        return spread / (1 - sample.level_shares(moved / sample.ones_norm, part))

    def _refitted(self, held: HeldRows, standardize: Scaling) -> FoldBatch:
        own = self.training(held.rows[0])
        y_scale = own.scale(standardize)[None, own.n_predictors :]
        batch = Batch.of(own, standardize)
        if own.n_fixed < self.sample.n_fixed:
            whitened = Whitening.of(held.basis)
            return FoldBatch(batch, held, self.sample, whitened, y_scale)
        # All the rows, seen through the training rows' centring and covariate fit.
        data, weights = self.sample.data, self.sample.weights
        view = replace(own, data=data, weights=weights, root_is_rows=False)
        held = _held(view, held.numbers, held.rows)
        return FoldBatch(batch, held, view, None, y_scale)


def _held(sample: Sample, numbers: Ints, rows: Ints) -> HeldRows:
    source = sample.root if sample.root_is_rows else sample.residual_rows(rows)
    return HeldRows(numbers, rows, sample.fixed_basis(rows), source)


def relative_spreads(sample: Sample, columns: Floats, partition: Partition) -> Floats:
    """Return each fold's standard deviations over the sample's, (G, j).

    ``columns`` (n, j) have a value for each of the sample's rows.
    """
    shares = sample.row_weights / sample.total_weight
    centred = columns - shares @ columns if sample.intercept else columns.copy()
    roots = np.sqrt(shares)
    centred *= roots[:, None]
    whole, found = column_squares(centred), np.empty((len(partition), columns.shape[1]))
    for numbers, rows in partition.of_equal_size(columns.shape[1]):
        gone, kept = centred[rows], 1 - shares[rows].sum(axis=1, keepdims=True)
        squares = whole - column_squares(gone)
        if sample.intercept:
            squares -= np.einsum("bg,bgj->bj", roots[rows], gone) ** 2 / kept
        found[numbers] = ratio(np.maximum(squares, 0.0) / kept, whole, 1.0)
    return np.sqrt(found)
