"""Centre rows, and compress many into a few that have the same cross-products."""

from collections.abc import Callable
from functools import reduce
from typing import Literal

import numpy as np

from dimred.arrays import Floats, Index, Pair, ratio
from dimred.numerics.memory import SMALL_BLOCK, blocks
from dimred.numerics.threads import in_parallel

# Cross-products lose log10(condition) digits; past this the QR route is taken.
MAX_GRAM_CONDITION = 1e6
MIN_BLOCKS_A_TASK, MAX_TASKS = 4, 16
# Below this much work (rows x columns squared) QR costs next to nothing.
SMALL_WORK = 2_000_000
# What gives any block of the rows of a matrix A.
Blocks = Callable[[slice], Floats]
# The covariates, predictors and responses.
Data = tuple[Floats, Floats, Floats]


def _tasks(count: int, width: int) -> list[list[slice]]:
    """Cut rows into blocks that fit the cache, yet are taller than they are wide."""
    pieces = blocks(count, width, max(SMALL_BLOCK, 4 * width**2))
    a_task = max(MIN_BLOCKS_A_TASK, -(-len(pieces) // MAX_TASKS))
    return [pieces[part] for part in blocks(len(pieces), 1, a_task)]


def cross_products(rows_of: Blocks, count: int, width: int) -> Floats:
    """Return A'A."""

    def gram(task: list[slice]) -> Floats:
        return reduce(np.add, (block.T @ block for block in map(rows_of, task)))

    return reduce(np.add, in_parallel(gram, _tasks(count, width)))


def triangular_root(rows_of: Blocks, count: int, width: int, exact: bool) -> Floats:
    """Return an upper triangular R with R'R = A'A.

    One pass of cross-products serves a well-conditioned A. Otherwise, or when
    ``exact`` is set, a pass of Householder reflections does.
    """

    def stacked(root: Floats, block: Floats) -> Floats:
        return np.asarray(np.linalg.qr(np.vstack([root, block]), mode="r"))

    def householder(task: list[slice]) -> Floats:
        return reduce(stacked, map(rows_of, task), np.empty((0, width)))

    if not exact:
        gram = cross_products(rows_of, count, width)
        norms = np.sqrt(np.diag(gram))
        unit = ratio(ratio(gram, norms), norms[:, None])
        # A column of zeros is harmless: give it a pivot, which its norm then erases.
        np.fill_diagonal(unit, 1.0)
        values = np.linalg.eigvalsh(unit)
        if values[0] * MAX_GRAM_CONDITION >= values[-1]:
            return np.linalg.cholesky(unit).T * norms
    return reduce(stacked, in_parallel(householder, _tasks(count, width)))


def narrowed(matrix: Floats, scale: Floats) -> Floats:
    """Shrink ``matrix * scale`` to at most square, keeping its rows' products."""
    m, p = matrix.shape
    if p <= 2 * m:
        return matrix * scale
    return triangular_root(lambda at: (matrix[:, at] * scale[at]).T, p, m, exact=True).T


def _centred_rows(data: Data, intercept: bool, weights: Floats | None) -> Pair:
    """Return the matrices' means, side by side, and their centred, weighted rows."""
    n, mean = len(data[0]), np.concatenate([part[0] for part in data]) * intercept
    rows = np.empty((n, len(mean)), order=_order_of(data[1]))
    # Subtracting a row first is exact for constants and removes any huge offset.
    _shifted(data, slice(0, n), mean, rows)
    if intercept:
        shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
        offset = shares @ rows
        rows -= offset
        mean += offset
    return mean, weighted(rows, weights, slice(None))


def centred_root(data: Data, intercept: bool, weights: Floats | None) -> Pair:
    """Do the same, but give many rows as a triangle with their cross-products."""
    if (n := len(data[0])) <= 2 * sum(part.shape[1] for part in data):
        return _centred_rows(data, intercept, weights)
    stride = max(1, n // 512)
    near_means = [part[0] + (part[::stride] - part[0]).mean(axis=0) for part in data]
    shift = np.concatenate(near_means) * intercept
    width = len(shift) + intercept

    def rows_of(rows: slice) -> Floats:
        block = np.empty((rows.stop - rows.start, width), order=_order_of(data[1]))
        block[:, :intercept] = 1.0
        _shifted(data, rows, shift, block[:, int(intercept) :])
        return weighted(block, weights, rows)

    # Eliminating a leading column of ones finishes the centring.
    root = triangular_root(rows_of, n, width, exact=n * width**2 <= SMALL_WORK)
    if intercept:
        return shift + root[0, 1:] / root[0, 0], root[1:, 1:].copy()
    return shift, root


def weighted(values: Floats, weights: Floats | None, rows: Index) -> Floats:
    """Multiply some rows' values (..., j) by the roots of their weights, in place."""
    if weights is not None:
        values *= np.sqrt(weights[rows])[..., None]
    return values


def _order_of(matrix: Floats) -> Literal["C", "F"]:
    return "F" if matrix.flags.f_contiguous else "C"


def _shifted(data: Data, rows: slice, shift: Floats, out: Floats) -> None:
    start = 0
    for part in data:
        columns = slice(start, start + part.shape[1])
        np.subtract(part[rows], shift[columns], out=out[:, columns])
        start = columns.stop
