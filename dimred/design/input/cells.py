"""Find the cells of a matrix that are missing, and refuse those out of range."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dimred.design.names import listed
from dimred.numerics.arrays import Floats, Ints, blocks, column_squares
from dimred.numerics.memory import HUGE_BLOCK
from dimred.numerics.threads import in_parallel

# Squares, and their sums over many rows, must neither overflow nor vanish.
LARGEST = 1e100


def infinity_error(names: Sequence[str], labels: pd.Index) -> ValueError:
    """Build the error for infinite values in the labelled rows."""
    return ValueError(
        f"Infinite values in {listed(names)}, at index {listed(labels)}. Remove those "
        "rows, or mend the division by zero or the log of zero behind them."
    )


def missing_cells(
    matrix: Floats,
    names: Sequence[str],
    index: pd.Index,
    rows: Ints,
    *,
    check_range: bool = False,
) -> dict[str, Ints]:
    """Return the rows with NaN in each column that has any; refuse infinity."""
    if not len(matrix):
        return {}
    suspects = _suspect_columns(matrix)
    gaps = {}
    for piece in blocks(len(suspects), len(matrix)):
        for column, values in zip(
            suspects[piece], matrix[:, suspects[piece]].T, strict=True
        ):
            bad = np.flatnonzero(~np.isfinite(values))
            if len(infinite := bad[np.isinf(values[bad])]):
                raise infinity_error([names[column]], index[rows[infinite]])
            if len(bad):
                gaps[names[column]] = rows[bad]
            if check_range:
                _refuse_out_of_range(values, names[column])
    return gaps


def _suspect_columns(matrix: Floats) -> Ints:
    """Take one quick pass: any bad cell shows in its column's sum of squares."""

    def squares(rows: slice) -> Floats:
        with np.errstate(all="ignore"):
            return column_squares(matrix[rows])

    parts = in_parallel(squares, blocks(len(matrix), matrix.shape[1], HUGE_BLOCK))
    largest = np.max(parts, axis=0, initial=0.0)
    sound = (largest > len(matrix) / LARGEST**2) & (largest < LARGEST**2)
    return np.flatnonzero(~sound)


def _refuse_out_of_range(values: Floats, name: str) -> None:
    size = np.nanmax(np.abs(values), initial=0.0)
    if size > LARGEST or 0 < size < 1 / LARGEST:
        raise ValueError(
            f"The largest value of {name!r} has the size {size:.3g}, outside the "
            f"limits of {1 / LARGEST:g} to {LARGEST:g}. Change its units or, if that "
            "is a code for a missing value, replace it with NaN."
        )
