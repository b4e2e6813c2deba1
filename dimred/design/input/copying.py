"""Copy numeric columns out of frames once, with no temporary as large as the data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from dimred.numerics.arrays import Floats, Ints, blocks
from dimred.numerics.memory import LARGE_BLOCK
from dimred.numerics.threads import in_parallel

# Past this many runs of adjacent columns, one gather beats a pandas call per run.
MAX_RUNS = 16


@dataclass(frozen=True)
class Run:
    """Columns of a frame at positions ``source``, bound for ``target`` in a matrix."""

    frame: pd.DataFrame
    source: Ints
    target: Ints
    nullable: bool

    def split(self) -> list[Run]:
        """Cut into adjacent columns, which pandas hands over without copying."""
        cuts = np.flatnonzero(_jumps(self.source) | _jumps(self.target)) + 1
        if not 0 < len(cuts) < MAX_RUNS:
            return [self]
        return [
            replace(self, source=self.source[low:high], target=self.target[low:high])
            for low, high in pairwise([0, *cuts, len(self.source)])
        ]

    def copy(self, rows: Ints) -> pd.DataFrame:
        """Return some rows of the columns as a frame of their own."""
        part = self.frame.iloc[:, _sliced(self.source)]
        return part.copy() if len(rows) == len(part) else part.take(rows)

    @cached_property
    def by_rows(self) -> bool:
        """Whether the values lie row after row in memory."""
        if len(self.source) == 1:
            return False
        middle = self.frame.iloc[:, self.source[len(self.source) // 2]]
        return not middle.to_numpy().flags.contiguous

    def tiles(self) -> Iterator[tuple[slice, Ints, Floats]]:
        """Yield rows, targets and values, in parts that follow the memory order."""
        nobs, width = len(self.frame), len(self.source)
        if nobs * width > LARGE_BLOCK and self.by_rows:
            for down in blocks(nobs, width, LARGE_BLOCK):
                yield (
                    down,
                    self.target,
                    self.numbers(self.frame.iloc[down], self.source),
                )
        else:
            for across in blocks(width, nobs, LARGE_BLOCK):
                values = self.numbers(self.frame, self.source[across])
                yield slice(0, nobs), self.target[across], values

    def numbers(self, frame: pd.DataFrame, source: Ints, copy: bool = False) -> Floats:
        """Return columns of the frame, or of some of its rows, as float64."""
        # Filling in pd.NA costs a pass over the data, so ask only where it can occur.
        fill = {"na_value": np.nan} if self.nullable else {}
        return frame.iloc[:, _sliced(source)].to_numpy(float, copy=copy, **fill)


def gather(runs: list[Run], rows: Ints, width: int) -> Floats:
    """Build a matrix of the given increasing rows; columns in no run stay unset."""
    if not runs:
        return np.empty((len(rows), width), order="F")
    main = max(runs, key=lambda run: len(run.source))
    whole = (len(rows), width) == (len(main.frame), len(main.source))
    large = len(rows) * width > LARGE_BLOCK
    if whole and not large and not _jumps(main.source).any():
        return main.numbers(main.frame, main.source, copy=True)
    # Transposing is slow, so the matrix takes the order of the data.
    by_rows = large and main.by_rows
    out = np.empty((len(rows), width), order="C" if by_rows else "F")

    def place(part: tuple[slice, Ints, Floats]) -> None:
        down, targets, tile = part
        first, last = np.searchsorted(rows, [down.start, down.stop])
        if last - first < len(tile):
            kept = rows[first:last] - down.start if down.start else rows[:last]
            tile = tile[kept] if by_rows else tile.T.take(kept, axis=1).T
        out[first:last, _sliced(targets)] = tile

    for run in runs:
        if len(rows) == len(run.frame):
            in_parallel(place, run.tiles())
        else:
            # Picking rows copies each tile, and every worker would hold one.
            for part in run.tiles():
                place(part)
    return out


def _jumps(positions: Ints) -> np.ndarray:
    return positions[1:] - positions[:-1] != 1


def _sliced(positions: Ints) -> slice | Ints:
    """Turn consecutive positions into a slice."""
    if _jumps(positions).any():
        return positions
    return slice(int(positions[0]), int(positions[-1]) + 1)
