"""Notice the few rows that hold nearly all of a column's variance, as -999 does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dimred.design.names import abridged
from dimred.numerics.arrays import Floats, Ints, blocks, column_squares
from dimred.numerics.memory import TINY_BLOCK

# At most FEW of the rows, GAP times as far out as the next, hold SHARE of the variance.
FEW, GAP, SHARE = 0.15, 4.0, 0.9
# Such a column's mean deviation is below this many standard deviations; 0.8 is normal.
PEAKED = 0.76
MIN_ROWS = 10


def extreme_notes(parts: Iterable[tuple[Sequence[str], Floats]]) -> tuple[str, ...]:
    """Describe the extreme values of matrices; a column without a name is skipped."""
    found = [
        f"{name} ({abridged([f'{v:g}' for v in np.unique(values)], 3)} in "
        f"{len(values):,} of {len(matrix):,} rows)"
        for names, matrix in parts
        if len(matrix) >= MIN_ROWS and matrix.size
        for name, values in _extremes(names, matrix)
    ]
    if not found:
        return ()
    return (
        f"A few rows hold nearly all the variance of {abridged(found, 3)}. If such a "
        "value is a code for a missing one, replace it with NaN.",
    )


def _extremes(names: Sequence[str], matrix: Floats) -> Iterator[tuple[str, Floats]]:
    suspects = [at for at in _peaked(matrix) if names[at]]
    most = int(FEW * len(matrix))
    for block in blocks(len(suspects), len(matrix)):
        ordered = np.sort(np.ascontiguousarray(matrix.T[suspects[block]]))
        squares = (ordered - ordered[:, [len(matrix) // 2]]) ** 2
        top = np.sort(squares)[:, : -most - 2 : -1]
        holds = np.cumsum(top[:, :-1], axis=1) >= SHARE * squares.sum(axis=1)[:, None]
        # Where the other rows are all alike, as in a rare dummy, nothing is amiss.
        cuts = holds & (top[:, :-1] > GAP**2 * top[:, 1:]) & (top[:, 1:] > 0)
        for at in np.flatnonzero(cuts.any(axis=1)):
            limit = top[at, np.flatnonzero(cuts[at])[-1]]
            yield names[suspects[block][at]], ordered[at, squares[at] >= limit]


def _peaked(matrix: Floats) -> Ints:
    """Rule out most columns without sorting them, in tiles that stay in the cache."""
    (nobs, width), mean, whole = matrix.shape, matrix.mean(axis=0), slice(None)
    if matrix.flags.f_contiguous:
        tiles = [(whole, across) for across in blocks(width, nobs, TINY_BLOCK)]
    else:
        tiles = [(down, whole) for down in blocks(nobs, width, TINY_BLOCK)]
    spread, squares = np.zeros((2, width))
    for down, across in tiles:
        tile = matrix[down, across] - mean[across]
        spread[across] += np.abs(tile, out=tile).sum(axis=0)
        squares[across] += column_squares(tile)
    return np.flatnonzero(spread < PEAKED * np.sqrt(nobs * squares))
