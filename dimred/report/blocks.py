"""The blocks that a summary is made of, and their cells as text that fits a page."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dimred.report.rounding import (
    PValue,
    format_column,
    is_missing,
    is_number,
    magnitudes,
)
from dimred.report.text_width import label, shorten, width

NARROWEST_PAGE = 78
WIDEST_PAGE = 100
GUTTER = 2
# Names and prose give way down to this width before a table is split.
SQUEEZED = 22
SPLIT_WIDTH = 30


class Kind(Enum):
    """What a column holds: names are shortened, prose wraps, numbers stay whole."""

    NAME = auto()
    PROSE = auto()
    NUMBER = auto()


@dataclass(frozen=True)
class Column:
    """A heading and its cells; ``marked`` holds the positions to emphasize."""

    header: str
    cells: Sequence[str]
    kind: Kind
    marked: frozenset[int] = frozenset()
    limit: int | None = None

    @cached_property
    def width(self) -> int:
        """The characters it needs, with room for a sign where cells are marked."""
        natural = max(map(width, [self.header, *self.cells]))
        return min(natural, self.limit or natural) + bool(self.marked)


@dataclass(frozen=True)
class Grid:
    """A titled table. Columns of names come first."""

    title: str
    columns: Sequence[Column]

    def panels(self) -> list[list[Column]]:
        """Fit the page by narrowing names and prose, else by splitting the table."""
        columns = list(self.columns)
        if span(columns) <= WIDEST_PAGE:
            return [columns]
        headers = shorten([column.header for column in columns], SQUEEZED)
        columns = [replace(c, header=h) for c, h in zip(columns, headers, strict=True)]
        for limit in range(WIDEST_PAGE, SQUEEZED - 1, -1):
            if sum(_width_within(c, limit) + GUTTER for c in columns) <= WIDEST_PAGE:
                return [[_narrowed(column, limit) for column in columns]]
        return _split([_narrowed(column, SPLIT_WIDTH) for column in columns])


# A label and its value.
Fact = tuple[str, str]


class FactSheet(NamedTuple):
    """Short facts in rows of up to two, then those that need a line each."""

    rows: Sequence[Sequence[Fact]]
    long: Sequence[Fact]


class Page(NamedTuple):
    """All that a renderer gets: a summary, as text."""

    blocks: Sequence[FactSheet | Grid]
    title: str = ""
    notes: Sequence[str] = ()
    findings: str = ""


def span(columns: Sequence[Column]) -> int:
    """The characters that columns need side by side."""
    return sum(column.width for column in columns) + GUTTER * (len(columns) - 1)


def _width_within(column: Column, limit: int) -> int:
    if column.kind is Kind.NUMBER:
        return column.width
    return min(column.width, limit + bool(column.marked))


def _narrowed(column: Column, limit: int) -> Column:
    if column.kind is Kind.NAME:
        return replace(column, cells=shorten(column.cells, limit))
    return replace(column, limit=limit) if column.kind is Kind.PROSE else column


def _split(columns: list[Column]) -> list[list[Column]]:
    """Deal the columns into panels, each of which repeats the row names."""
    names = [column for column in columns if column.kind is Kind.NAME]
    panels = [list(names)]
    for column in columns[len(names) :]:
        if len(panels[-1]) > len(names) and span([*panels[-1], column]) > WIDEST_PAGE:
            panels.append(list(names))
        panels[-1].append(column)
    return panels


LONGEST_PAIRED_FACT = NARROWEST_PAGE // 2 - 3
ESTIMATE = re.compile(r"coef|t|\[[\d.e-]+|[\d.]+\]")


@dataclass(frozen=True)
class Facts:
    """Labelled values, shown in two columns as at the head of a statsmodels summary.

    The first ``n_left``, by default half, go on the left. A fact too long for half a
    line gets a whole one, below the others.
    """

    values: Mapping[str, Any]
    n_left: int | None = None
    title: str = ""

    @property
    def frame(self) -> pd.DataFrame:
        """The values, unrounded."""
        values = [float(v) if type(v) is PValue else v for v in self.values.values()]
        return pd.Series(values, list(self.values), dtype=object).to_frame("value")

    def formatted(self) -> FactSheet:
        """Round the values and pair them into rows."""
        sides: tuple[list[Fact], list[Fact]] = [], []
        long: list[Fact] = []
        n_left = self.n_left or (len(self.values) + 1) // 2
        for number, (name, value) in enumerate(self.values.items()):
            fact = label(name).removesuffix(":") + ":", format_column([value])[0]
            fits = width("".join(fact)) <= LONGEST_PAIRED_FACT
            (sides[number >= n_left] if fits else long).append(fact)
        rows = [[fact for fact in row if fact] for row in zip_longest(*sides)]
        return FactSheet(rows, long)


@dataclass(frozen=True, eq=False)
class Table:
    """A frame of numbers, text or tuples of names, each column rounded to suit it.

    Parameters
    ----------
    pvalues : sequence
        The columns that hold p-values.
    marked : DataFrame of bool, optional
        Cells to emphasize, in any of the rows and columns: # in text, else bold.
    shares : sequence, optional
        Columns of proportions, which print with three decimals. By default
        that is all columns, in a table of nothing but proportions or correlations.
    note, level, starred
        In Word: the note below the table, the level of ``ci_lower`` to ``ci_upper``,
        and a frame of the p-values by which some columns' cells get stars.
    """

    frame: pd.DataFrame
    title: str = ""
    pvalues: Sequence[Hashable] = ()
    marked: pd.DataFrame | None = None
    shares: Sequence[Hashable] | None = None
    note: str = ""
    level: float = 0.95
    starred: pd.DataFrame | None = None

    def holds_shares(self, name: Hashable) -> bool:
        """Tell whether a column holds proportions, loadings or correlations."""
        return self._only_shares or name in (self.shares or ())

    @cached_property
    def _only_shares(self) -> bool:
        if self.shares is not None or self.pvalues or self.frame.shape[1] < 2:
            return False
        sizes = magnitudes(self.frame.to_numpy(dtype=object).ravel().tolist())
        return 0.1 <= max(sizes, default=0) <= 1 + 1e-9

    def formatted(self) -> Grid:
        """Turn every cell into text."""
        frame, columns = self.frame, []
        for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
            floats = level.dtype.kind == "f"
            names = [f"{name:.10g}" if floats else label(name) for name in level]
            columns.append(Column(label(level.name), names, Kind.NAME))
        values = frame.to_numpy(dtype=object).T.tolist()
        for name, cells, marked in zip(frame, values, self._marked_rows(), strict=True):
            if name in self.pvalues:
                cells = [PValue(v) if is_number(v) else v for v in cells]
            # In a table of coefficients, digits below these sizes are noise.
            errors = None
            if "std err" in frame and ESTIMATE.fullmatch(str(name)):
                errors = 0.5 if name == "t" else frame["std err"].tolist()
            texts = format_column(cells, shares=self.holds_shares(name), errors=errors)
            numeric = all(is_number(cell) or is_missing(cell) for cell in cells)
            kind = Kind.NUMBER if numeric else Kind.PROSE
            columns.append(Column(label(name), texts, kind, marked))
        return Grid(label(self.title), columns)

    def _marked_rows(self) -> list[frozenset[int]]:
        if self.marked is None:
            return [frozenset()] * self.frame.shape[1]
        flags = self.marked.reindex_like(self.frame).to_numpy(float, na_value=np.nan)
        return [frozenset(np.flatnonzero(flag == 1).tolist()) for flag in flags.T]
