"""Centre columns without losing digits to a large offset."""

from typing import Literal

import numpy as np

from dimred.numerics.arrays import Floats, Index, blocks, column_squares
from dimred.numerics.memory import LARGE_BLOCK
from dimred.numerics.sample.roots import triangular_root
from dimred.numerics.threads import in_parallel

# Below this much work (rows x columns squared) QR costs next to nothing.
SMALL_WORK = 2_000_000


def centred_rows(
    data: tuple[Floats, ...], intercept: bool, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Return the matrices' means, side by side, their centred rows, and the squares."""
    n, mean = len(data[0]), np.concatenate([part[0] for part in data]) * intercept
    rows, squares = np.empty((n, len(mean)), order=_order_of(data[1])), mean.copy()
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    starts = np.cumsum([0, *(part.shape[1] for part in data[:-1])])

    def centre(at: slice) -> None:
        block = rows[:, at]
        own = tuple(
            part[:, max(at.start - start, 0) : max(at.stop - start, 0)]
            for part, start in zip(data, starts, strict=True)
        )
        # Subtracting a row first is exact for constants and removes any huge offset.
        _shifted(own, slice(0, n), mean[at], block)
        if intercept:
            offset = shares @ block
            block -= offset
            mean[at] += offset
        squares[at] = column_squares(weighted(block, weights, slice(None)))

    in_parallel(centre, blocks(len(mean), n, LARGE_BLOCK))
    return mean, rows, squares


def centred_triangle(
    data: tuple[Floats, ...], intercept: bool, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Do the same, with a triangle that has the centred rows' cross-products."""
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
    if intercept:
        shift, root = shift + root[0, 1:] / root[0, 0], root[1:, 1:].copy()
    return shift, root, column_squares(root)


def weighted(values: Floats, weights: Floats | None, rows: Index) -> Floats:
    """Multiply some rows' values (..., j) by the roots of their weights, in place."""
    if weights is not None:
        values *= np.sqrt(weights[rows])[..., None]
    return values


def _order_of(matrix: Floats) -> Literal["C", "F"]:
    return "F" if matrix.flags.f_contiguous else "C"


def _shifted(data: tuple[Floats, ...], rows: slice, shift: Floats, out: Floats) -> None:
    start = 0
    for part in data:
        columns = slice(start, start + part.shape[1])
        np.subtract(part[rows], shift[columns], out=out[:, columns])
        start = columns.stop
