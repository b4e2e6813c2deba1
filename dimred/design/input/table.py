"""The user's frames seen as one table, with columns found by name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Floats, Index, Ints
from dimred.design.input.columns import as_numbers, is_plain
from dimred.design.names import closest, listed, misreading, repeated
from dimred.numerics.memory import LARGE_BLOCK, blocks
from dimred.numerics.threads import in_parallel

# Past this many runs of adjacent columns, one gather beats a pandas call per run.
MAX_RUNS = 16


def as_pandas(data: Any) -> Any:
    """Convert a polars or Arrow object, or an Arrow dictionary within pandas."""
    arrow = isinstance(data, pd.Series) and getattr(data.dtype, "pyarrow_dtype", None)
    if hasattr(arrow, "ordered"):
        import pyarrow

        return pyarrow.array(data).to_pandas().set_axis(data.index).rename(data.name)
    if not hasattr(type(data), "to_pandas"):
        return data
    if type(data).__module__.startswith("polars"):
        # Its own to_pandas needs pyarrow.
        if not hasattr(data, "columns"):
            return pd.Series(_polars_values(data), name=data.name or None)
        if {str(dtype) for dtype in set(data.dtypes)} == {"Float64"}:
            return pd.DataFrame(data.to_numpy(), columns=data.columns, copy=False)
        return pd.DataFrame({s.name: _polars_values(s) for s in data.get_columns()})
    converted = data.to_pandas()
    schema: Any = getattr(data, "schema", None)
    if getattr(schema, "pandas_metadata", True) is None:
        for name, column in converted.select_dtypes("category").items():
            # dictionary_encode lists them as they appear, which declares no order.
            kind = schema.field(name).type
            appear = column.dropna().unique().tolist() == list(column.cat.categories)
            if appear and not kind.ordered and kind.index_type == "int32":
                converted[name] = column.astype(object).astype("category")
    return converted


def _polars_values(series: Any) -> Any:
    kind = series.dtype.base_type().__name__
    if kind == "Enum":
        return pd.Categorical(series.to_numpy(), list(series.dtype.categories), True)
    if kind == "Categorical":
        return pd.Categorical(series.to_numpy())
    if series.dtype.is_integer() and series.null_count():
        return pd.array(series.to_list())
    return series.to_list() if series.dtype.is_nested() else series.to_numpy()


def as_frame(data: Any, what: str) -> pd.DataFrame:
    """Accept anything that has named columns."""
    data = as_pandas(data)
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        common_index({repr(name): values for name, values in data.items()})
        return pd.DataFrame(dict(data))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    raise TypeError(
        f"{what} must be a data frame or a dict of columns, not {type(data).__name__}."
        " Read a file with pandas first; give bare arrays as Model(endog, exog)."
    )


def common_index(inputs: Mapping[str, Any]) -> pd.Index | None:
    """Return the index that the pandas objects among the inputs share."""
    indexes = [
        (what, value.index)
        for what, value in inputs.items()
        if isinstance(value, pd.Series | pd.DataFrame)
    ]
    for (first, index), (second, other) in pairwise(indexes):
        if not index.equals(other):
            raise ValueError(
                f"The indexes of {first} ({len(index):,} rows) and {second} "
                f"({len(other):,} rows) disagree, so their rows may not match. Align "
                "them with .loc or .reindex, or pass .to_numpy() to match by position."
            )
    return indexes[0][1] if indexes else None


def names_of(frame: pd.DataFrame) -> list[str]:
    """Return the column labels as text."""
    if frame.columns.nlevels > 1:
        raise ValueError(
            "The columns have several header levels. Flatten them, as in "
            "data.columns = ['_'.join(map(str, c)) for c in data.columns]."
        )
    labels = frame.columns.tolist()
    return labels if set(map(type, labels)) <= {str} else list(map(str, labels))


class InputTable:
    """Frames of equal length, side by side; ``where`` names them in messages."""

    def __init__(
        self,
        frames: Sequence[pd.DataFrame],
        names: list[str] | None = None,
        where: str = "the data",
    ) -> None:
        self.frames, self.where, self.nobs = frames, where, len(frames[0])
        self.index = frames[0].index
        self.names = list(chain(*map(names_of, frames))) if names is None else names
        if len(set(self.names)) < len(self.names):
            raise ValueError(
                f"Duplicate column names in {where}: {listed(repeated(self.names))}. "
                "Rename or drop the repeats."
            )
        self._offsets = np.cumsum([0, *(frame.shape[1] for frame in frames)])
        self._dtypes = np.concatenate([frame.dtypes.to_numpy() for frame in frames])

    @cached_property
    def position(self) -> dict[str, int]:
        """Each column's position, by name."""
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def plain(self) -> Bools:
        """Mark the numeric columns, with a last False that position -1 finds."""
        plain = np.append(self.float64, False)
        others = np.flatnonzero(~self.float64)
        plain[others] = list(map(is_plain, self._dtypes[others]))
        return plain

    @cached_property
    def float64(self) -> Bools:
        """Mark the columns that need no conversion."""
        return self._dtypes == np.array([np.dtype(float)], dtype=object)

    def positions(self, keys: list[Any]) -> Ints:
        """Return the position of each column, and -1 for anything else."""
        # The usual case, a stretch of the columns as they stand, needs no look-ups.
        with suppress(ValueError):
            first = self.names.index(keys[0]) if keys else 0
            if self.names[first : first + len(keys)] == keys:
                return np.arange(first, first + len(keys))
        return np.fromiter(map(self.position.get, keys, repeat(-1)), np.intp)

    def absent(self, name: str) -> ValueError:
        """Build the error for a column that is not here."""
        top = self.frames[0].iloc[:10, :200]
        # pandas makes an index of the fields that a short first line leaves unnamed.
        cells = chain(top.index.to_frame().to_numpy().flat, top.to_numpy().flat)
        # A header among the rows turns every column into text.
        numeric = top.select_dtypes("number").notna().any(axis=None)
        cause = misreading(name, self.names, () if numeric else cells)
        advice = f"{closest(name, self.names)} {cause}".strip()
        return ValueError(f"There is no column {name!r} in {self.where}. {advice}")

    def column(self, name: str, rows: Ints | None = None) -> pd.Series:
        """Return one column, cut to the given increasing rows."""
        if name not in self.position:
            raise self.absent(name)
        position = self.position[name]
        part = int(np.searchsorted(self._offsets, position, side="right")) - 1
        column = as_pandas(self.frames[part].iloc[:, position - self._offsets[part]])
        return column if rows is None or len(rows) == self.nobs else column.iloc[rows]

    def take(self, rows: Ints) -> "InputTable":
        """Return a table of some of the rows."""
        table = InputTable([f.take(rows) for f in self.frames], self.names, self.where)
        table.index = self.index[rows]
        return table

    def frame_of(self, names: Iterable[str], rows: Ints) -> pd.DataFrame:
        """Return a few columns as a frame of their own."""
        return pd.DataFrame({name: self.column(name, rows).array for name in names})

    def snapshots(
        self, positions: Ints, rows: Ints
    ) -> Iterator[tuple[list[str], pd.DataFrame]]:
        """Yield copies of some columns, with their names."""
        for run in self._runs(positions):
            names = [self.names[position] for position in positions[run.target]]
            part = run.frame.iloc[:, _sliced(run.source)]
            yield names, part.copy() if len(rows) == len(part) else part.take(rows)

    def matrix(self, sources: Ints, rows: Ints) -> Floats:
        """Copy columns into a new matrix, leaving unset those whose source is -1."""
        plain = self.plain[sources]
        out = gather(self._runs(np.where(plain, sources, -1)), rows, len(sources))
        for target in np.flatnonzero(~plain & (sources >= 0)):
            name = self.names[sources[target]]
            out[:, target] = as_numbers(self.column(name, rows), name)
        return out

    def tiles(self, sources: Ints) -> Iterator[tuple[slice, Ints, Floats]]:
        """Yield numeric columns in small parts: rows, positions and values."""
        for run in self._runs(sources):
            for down, targets, tile in run.tiles():
                yield down, sources[targets], tile

    def _runs(self, sources: Ints) -> "list[Run]":
        runs = []
        bounds = pairwise(self._offsets)
        for frame, (low, high) in zip(self.frames, bounds, strict=True):
            target = np.flatnonzero((sources >= low) & (sources < high))
            if len(target):
                chosen = sources[target]
                dtypes = self._dtypes[chosen[~self.float64[chosen]]]
                nullable = not all(isinstance(dtype, np.dtype) for dtype in dtypes)
                runs += Run(frame, chosen - low, target, nullable).split()
        return runs


@dataclass(frozen=True)
class Run:
    """Columns of a frame at positions ``source``, bound for ``target`` in a matrix.

    They are copied once, with no temporary as large as the data.
    """

    frame: pd.DataFrame
    source: Ints
    target: Ints
    nullable: bool

    def split(self) -> "list[Run]":
        """Cut into adjacent columns, which pandas hands over without copying."""
        cuts = np.flatnonzero(_jumps(self.source) | _jumps(self.target)) + 1
        if not 0 < len(cuts) < MAX_RUNS:
            return [self]
        return [
            replace(self, source=self.source[low:high], target=self.target[low:high])
            for low, high in pairwise([0, *cuts, len(self.source)])
        ]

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
                values = self.numbers(self.frame.iloc[down], self.source)
                yield down, self.target, values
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


def _sliced(positions: Ints) -> Index:
    """Turn consecutive positions into a slice."""
    if _jumps(positions).any():
        return positions
    return slice(int(positions[0]), int(positions[-1]) + 1)
