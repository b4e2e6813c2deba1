"""Centre columns without losing digits to a large offset."""

from __future__ import annotations

from typing import Literal

import numpy as np

from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.sample.roots import triangular_root

# Below this much work (rows x columns squared) QR costs next to nothing.
SMALL_WORK = 2_000_000


def centred_rows(
    data: tuple[Floats, ...], intercept: bool, weights: Floats | None
) -> tuple[Floats, Floats]:
    """Return the means of the matrices, side by side, and their centred rows."""
    n = len(data[0])
    shift = np.concatenate([part[0] for part in data]) * intercept
    rows = _shifted(
        data, slice(0, n), shift, np.empty((n, len(shift)), order=_order_of(data[1]))
    )
    if intercept:
        # Subtracting a row first is exact for constants and removes any huge offset.
        shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
        offset = shares @ rows
        rows -= offset
        shift += offset
    return shift, weighted(rows, weights, slice(None))


def centred_triangle(
    data: tuple[Floats, ...], intercept: bool, weights: Floats | None
) -> tuple[Floats, Floats]:
    """Return the means, and a triangle with the centred rows' cross-products."""
    n = len(data[0])
    stride = max(1, n // 512)
    shift = np.concatenate(
        [part[0] + (part[::stride] - part[0]).mean(axis=0) for part in data]
    )
    shift *= intercept
    width = len(shift) + intercept

    def rows_of(rows: slice) -> Floats:
        block = np.empty((rows.stop - rows.start, width), order=_order_of(data[1]))
        block[:, :intercept] = 1.0
        _shifted(data, rows, shift, block[:, int(intercept) :])
        return weighted(block, weights, rows)

    # Eliminating a leading column of ones finishes the centring.
    root = triangular_root(rows_of, n, width, exact=n * width**2 <= SMALL_WORK)
    if not intercept:
        return shift, root
    return shift + root[0, 1:] / root[0, 0], root[1:, 1:].copy()


def weighted(values: Floats, weights: Floats | None, rows: Ints | slice) -> Floats:
    """Multiply some rows' values (..., j) by the roots of their weights, in place."""
    if weights is not None:
        values *= np.sqrt(weights[rows])[..., None]
    return values


def _order_of(matrix: Floats) -> Literal["C", "F"]:
    return "F" if matrix.flags.f_contiguous else "C"


def _shifted(
    data: tuple[Floats, ...], rows: slice, shift: Floats, out: Floats
) -> Floats:
    start = 0
    for part in data:
        columns = slice(start, start + part.shape[1])
        np.subtract(part[rows], shift[columns], out=out[:, columns])
        start = columns.stop
    return out
