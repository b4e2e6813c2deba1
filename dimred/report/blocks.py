"""The blocks that a summary is made of, and their cells as text that fits a page."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from dimred.report import rounding
from dimred.report.rounding import PValue, format_column, is_missing, is_number
from dimred.report.text_width import label, shorten, width

WIDEST_PAGE = 100
GUTTER = 2
# Names and prose give way down to this width before a table is split.
SQUEEZED = 22
SPLIT_WIDTH = 30
LONGEST_PAIRED_FACT = 36  # two fit on the narrowest page of text
ESTIMATE = re.compile(r"coef|t|\[[\d.e-]+|[\d.]+\]")

Kind = Literal["name", "prose", "number"]
Fact = tuple[str, str]  # a label and its value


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

    def narrowed(self, limit: int) -> Self:
        if self.kind == "name":
            return replace(self, cells=shorten(self.cells, limit))
        return replace(self, limit=limit) if self.kind == "prose" else self

    def markup(self, escape: Callable[[str], str], bold: str) -> list[str]:
        """Escape the heading and the cells, and put marked ones in a template."""
        texts = [escape(text) for text in [self.header, *self.cells]]
        for row in self.marked:
            texts[row + 1] = bold.format(texts[row + 1])
        return texts


class Grid(NamedTuple):
    """A titled table. Columns of names come first."""

    title: str
    columns: list[Column]

    def panels(self) -> list[list[Column]]:
        """Fit the page by narrowing names and prose, else by splitting the table."""
        columns = self.columns
        if span(columns) <= WIDEST_PAGE:
            return [columns]
        headers = shorten([column.header for column in columns], SQUEEZED)
        columns = [replace(c, header=h) for c, h in zip(columns, headers, strict=True)]
        excess = span(columns) + GUTTER - WIDEST_PAGE
        texts = [c.width - bool(c.marked) for c in columns if c.kind != "number"]
        for limit in range(WIDEST_PAGE, SQUEEZED - 1, -1):
            if sum(max(0, length - limit) for length in texts) >= excess:
                return [[column.narrowed(limit) for column in columns]]
        return _split([column.narrowed(SPLIT_WIDTH) for column in columns])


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
    return sum(column.width for column in columns) + GUTTER * (len(columns) - 1)


def _split(columns: list[Column]) -> list[list[Column]]:
    """Deal the columns into panels, each of which repeats the row names."""
    names = [column for column in columns if column.kind == "name"]
    panels = [list(names)]
    for column in columns[len(names) :]:
        if len(panels[-1]) > len(names) and span([*panels[-1], column]) > WIDEST_PAGE:
            panels.append(list(names))
        panels[-1].append(column)
    return panels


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
        values = [float(v) if type(v) is PValue else v for v in self.values.values()]
        return pd.Series(values, list(self.values), dtype=object).to_frame("value")

    def formatted(self) -> FactSheet:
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

    ``pvalues`` and ``shares`` name columns. Shares print with three decimals, as does
    by default a table of nothing but proportions or correlations. ``marked`` flags the
    cells to emphasize, in any of the rows and columns: # in text, else bold. For Word
    there are the ``note`` below, the ``level`` of ci_lower to ci_upper, the ``df`` of
    each t, and in ``starred`` the p-values by which some columns' cells get stars.
    """

    frame: pd.DataFrame
    title: str = ""
    pvalues: Sequence[Hashable] = ()
    marked: pd.DataFrame | None = None
    shares: Sequence[Hashable] | None = None
    note: str = ""
    level: float | None = 0.95
    starred: pd.DataFrame | None = None
    df: Any = None

    @cached_property
    def share_columns(self) -> set[Hashable]:
        """The columns that hold proportions, loadings or correlations."""
        if self.shares is not None or self.pvalues or self.frame.shape[1] < 2:
            return set(self.shares or ())
        largest = max(rounding.magnitudes(self.frame.to_numpy(object).flat), default=0)
        return set(self.frame) if 0.1 <= largest <= 1 + 1e-9 else set()

    def formatted(self) -> Grid:
        frame, columns = self.frame, []
        for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
            floats = level.dtype.kind == "f"
            names = [f"{name:.10g}" if floats else label(name) for name in level]
            columns.append(Column(label(level.name), names, "name"))
        values = frame.to_numpy(dtype=object).T.tolist()
        for name, cells, marked in zip(frame, values, self._marked_rows(), strict=True):
            if name in self.pvalues:
                cells = [PValue(v) if is_number(v) else v for v in cells]
            # In a table of coefficients, digits below these sizes are noise.
            errors = None
            if "std err" in frame and ESTIMATE.fullmatch(str(name)):
                errors = 0.5 if name == "t" else frame["std err"].tolist()
            shares = name in self.share_columns
            texts = format_column(cells, shares=shares, errors=errors)
            numeric = all(is_number(cell) or is_missing(cell) for cell in cells)
            kind: Kind = "number" if numeric else "prose"
            columns.append(Column(label(name), texts, kind, marked))
        return Grid(label(self.title), columns)

    def _marked_rows(self) -> list[frozenset[int]]:
        if self.marked is None:
            return [frozenset()] * self.frame.shape[1]
        flags = self.marked.reindex_like(self.frame).to_numpy(float, na_value=np.nan)
        return [frozenset(np.flatnonzero(flag == 1).tolist()) for flag in flags.T]
