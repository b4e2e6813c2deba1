"""The user's frames seen as one table, with columns found by name."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, chain, pairwise, repeat
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Index, Ints
from dimred.design.input.columns import as_numbers, is_plain
from dimred.design.names import closest, listed, misreading, repeated
from dimred.numerics.memory import LARGE_BLOCK, TINY_BLOCK, blocks
from dimred.numerics.threads import in_parallel

# pandas hands over a run of columns without a copy; past this many, one gather wins.
MAX_RUNS = 16
# Some rows, some columns' places among those asked for, and their values.
Tile = tuple[slice, Ints, Floats]
NamedColumns = tuple[list[str], pd.DataFrame]
Frames = Sequence[pd.DataFrame]
ALIGN = (
    "so their rows may not match. Align them with .loc or .reindex, or pass "
    ".to_numpy() to match by position."
)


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
    labelled = pd.Series, pd.DataFrame
    indexes = [(k, v.index) for k, v in inputs.items() if isinstance(v, labelled)]
    for (first, index), (second, other) in pairwise(indexes):
        if not index.equals(other):
            both = f"{first} ({len(index):,} rows) and {second} ({len(other):,} rows)"
            raise ValueError(f"The indexes of {both} disagree, {ALIGN}")
    return indexes[0][1] if indexes else None


def names_of(frame: pd.DataFrame) -> list[str]:
    if frame.columns.nlevels > 1:
        raise ValueError(
            "The columns have several header levels. Flatten them, as in "
            "data.columns = ['_'.join(map(str, c)) for c in data.columns]."
        )
    return [str(label) for label in frame.columns.tolist()]


class InputTable:
    """Frames of equal length, side by side; ``where`` names them in messages.

    ``plain`` marks the numeric columns, with a last False that position -1 finds. If it
    is ``bare``, each frame wraps one array of numbers or booleans, under names of ours.
    """

    def __init__(
        self,
        frames: Frames,
        names: list[str] | None = None,
        where: str = "the data",
        bare: bool = False,
    ) -> None:
        self.frames, self.where, self.nobs = frames, where, len(frames[0])
        self.index, self.bare = frames[0].index, bare
        self.names = list(chain(*map(names_of, frames))) if names is None else names
        if not bare and len(set(self.names)) < len(self.names):
            fault = f"Duplicate column names in {where}: {listed(repeated(self.names))}"
            raise ValueError(f"{fault}. Rename or drop the repeats.")
        self._starts = [0, *accumulate(frame.shape[1] for frame in frames)]
        self._columns: dict[str, pd.Series] = {}
        each = [[f.to_numpy().dtype] if bare else f.dtypes.to_numpy() for f in frames]
        dtypes, widths = np.concatenate(each), np.diff(self._starts) if bare else 1
        plain = dtypes == np.array([np.dtype(float)], dtype=object)
        self.float64 = plain.repeat(widths)
        plain[~plain] = list(map(is_plain, dtypes[~plain]))
        self.plain = np.append(plain.repeat(widths), False)

    @cached_property
    def position(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def positions(self, keys: list[Any]) -> Ints:
        """Return the position of each column, and -1 for anything else."""
        # The usual case, a stretch of the columns as they stand, needs no look-ups.
        with suppress(ValueError):
            first = self.names.index(keys[0]) if keys else 0
            if self.names[first : first + len(keys)] == keys:
                return np.arange(first, first + len(keys))
        return np.fromiter(map(self.position.get, keys, repeat(-1)), np.intp)

    def absent(self, name: str) -> ValueError:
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
        if (position := self.position.get(name)) is None:
            raise self.absent(name)
        if (column := self._columns.get(name)) is None:
            part = bisect(self._starts, position) - 1
            column = self.frames[part].iloc[:, position - self._starts[part]]
            column = self._columns[name] = as_pandas(column)
        return column if rows is None or len(rows) == self.nobs else column.iloc[rows]

    def take(self, rows: Ints) -> "InputTable":
        table = InputTable([f.take(rows) for f in self.frames], self.names, self.where)
        table.index = self.index[rows]
        return table

    def frame_of(self, names: Iterable[str], rows: Ints) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name, rows).array for name in names})

    def snapshots(self, positions: Ints, rows: Ints) -> Iterator[NamedColumns]:
        for frame, own, targets in self._runs(positions):
            names, part = [self.names[at] for at in positions[targets]], _at(frame, own)
            yield names, part.copy() if len(rows) == len(part) else part.take(rows)

    def matrix(self, sources: Ints, rows: Ints) -> Floats:
        """Copy columns at increasing rows, leaving unset those whose source is -1.

        They are copied once, with no temporary as large as the data.
        """
        plain = np.where(self.plain[sources], sources, -1)
        # Transposing is slow, so the matrix takes the order of the data.
        by_rows = any(self._lie_by_rows(f, own) for f, own, _ in self._runs(plain))
        out = np.empty((len(rows), len(sources)), order="C" if by_rows else "F")

        def place(part: Tile) -> None:
            down, targets, tile = part
            first, last = np.searchsorted(rows, [down.start, down.stop])
            if last - first < len(tile):
                kept = rows[first:last] - down.start if down.start else rows[:last]
                tile = tile[kept] if by_rows else tile.T.take(kept, axis=1).T
            out[first:last, _sliced(targets)] = tile

        if len(rows) == self.nobs:
            in_parallel(place, self.tiles(plain))
        else:
            # Picking rows copies each tile, and every worker would hold one.
            for part in self.tiles(plain):
                place(part)
        for target in np.flatnonzero(plain != sources):
            name = self.names[sources[target]]
            out[:, target] = as_numbers(self.column(name, rows), name)
        return out

    def tiles(self, sources: Ints) -> Iterator[Tile]:
        """Yield numeric columns in parts that follow the memory's order."""
        for frame, own, targets in self._runs(sources):
            if self._lie_by_rows(frame, own):
                for down in blocks(self.nobs, len(own), LARGE_BLOCK):
                    yield down, targets, self._numbers(frame, down, own)
            else:
                down = slice(0, self.nobs)
                for at in blocks(len(own), self.nobs, LARGE_BLOCK):
                    yield down, targets[at], self._numbers(frame, down, own[at])

    def _runs(self, sources: Ints) -> Iterator[tuple[pd.DataFrame, Ints, Ints]]:
        """Yield a frame, adjacent positions in it, and their places in ``sources``."""
        for frame, (low, high) in zip(self.frames, pairwise(self._starts), strict=True):
            if len(own := np.flatnonzero((sources >= low) & (sources < high))):
                cuts = np.flatnonzero(sources[own[1:]] != sources[own[:-1]] + 1) + 1
                for run in np.split(own, cuts) if 0 < len(cuts) < MAX_RUNS else [own]:
                    yield frame, sources[run] - low, run

    def _lie_by_rows(self, frame: pd.DataFrame, positions: Ints) -> bool:
        if len(positions) < 2 or len(frame) * len(positions) <= TINY_BLOCK:
            return False
        cells = frame.to_numpy() if self.bare else frame.iloc
        return not np.asarray(cells[:, positions[len(positions) // 2]]).flags.contiguous

    def _numbers(self, frame: pd.DataFrame, down: slice, positions: Ints) -> Floats:
        if self.bare:
            return np.asarray(frame.to_numpy()[down, _sliced(positions)], float)
        part = frame if down == slice(0, self.nobs) else frame.iloc[down]
        return _at(part, positions).to_numpy(float, na_value=np.nan)


def _at(frame: pd.DataFrame, positions: Ints) -> pd.DataFrame:
    is_whole = np.array_equal(positions, np.arange(frame.shape[1]))
    return frame if is_whole else frame.iloc[:, _sliced(positions)]


def _sliced(positions: Ints) -> Index:
    is_run = (positions[1:] - positions[:-1] == 1).all()
    return slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions
