"""Sums over the rows of each independent unit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import (
    Floats,
    Ints,
    column_squares,
    smaller_gram,
    transposed,
)
from dimred.numerics.linear.leverage import Whitening


@dataclass(frozen=True)
class Units:
    """G runs of consecutive rows, m in all. Work is batched over runs of one size."""

    sizes: Ints

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def are_rows(self) -> bool:
        """Whether every unit is one row."""
        return bool(self.sizes.max() == 1)

    def totals(self, rows: Floats) -> Floats:
        """Sum rows (m, ...) within each unit, (G, ...)."""
        if self.are_rows:
            return rows
        return np.concatenate([batch.sum(axis=1) for batch in self._batches(rows)])

    def own_squares(self, columns: Floats) -> Floats:
        """Return ‖Q'Q‖² for each unit's rows Q of J matrices (m, J, q): (G, J)."""
        if self.are_rows or columns.shape[2] == 1:
            return self.totals(row_squares(columns)) ** 2
        stacks = (batch.swapaxes(1, 2) for batch in self._batches(columns))
        return np.concatenate([gram_squares(stack) for stack in stacks])

    def roots(self, basis: Floats) -> list[Floats]:
        """Compress a basis (m, k) to no more columns than each unit has rows."""
        if self.are_rows:
            return [np.sqrt(row_squares(basis))[:, None, None]]
        batches = map(transposed, self._batches(basis))
        return [np.asarray(np.linalg.qr(batch, "r")) for batch in batches]

    def cross_squares(self, roots: list[Floats], columns: Floats) -> Floats:
        """Return ‖U'Q‖², for a unit's rows U of the basis with these roots: (G, J)."""
        if self.are_rows:
            return roots[0][:, 0] ** 2 * row_squares(columns)
        batches = self._batches(columns.reshape(len(columns), -1))
        squares = [column_squares(r @ b) for r, b in zip(roots, batches, strict=True)]
        return np.concatenate(squares).reshape(-1, *columns.shape[1:]).sum(axis=2)

    def held_out(self, basis: Floats, resid: Floats) -> Floats:
        """Return each unit's errors (m,) when it is left out of a fit on ``basis``."""
        errors = []
        for rows, own in zip(self._batches(basis), self._batches(resid), strict=True):
            whitening = Whitening.of(rows)
            errors.append(whitening.apply(whitening.apply(own[..., None])).ravel())
        return np.concatenate(errors)

    def _batches(self, rows: Floats) -> Iterator[Floats]:
        start = 0
        for count, size in self._runs:
            stop = start + count * size
            yield rows[start:stop].reshape(count, size, *rows.shape[1:])
            start = stop

    @cached_property
    def _runs(self) -> list[tuple[int, int]]:
        runs = np.split(self.sizes, np.flatnonzero(np.diff(self.sizes)) + 1)
        return [(len(run), int(run[0])) for run in runs]


def row_squares(stack: Floats) -> Floats:
    """Sum the squares along the last axis."""
    return np.einsum("...q,...q->...", stack, stack)


def gram_squares(stack: Floats) -> Floats:
    """Return ‖A'A‖² for each matrix A of a stack, from its shorter side."""
    return row_squares(smaller_gram(stack)).sum(axis=-1)
