"""Tables whose cells are already text, and how they are fitted to a page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

from dimred.report.text_width import shorten, width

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
        """The characters it needs, with room for a star where cells are marked."""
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


@dataclass(frozen=True)
class Fact:
    """One labelled value of a summary's heading."""

    label: str
    value: str


@dataclass(frozen=True)
class FactSheet:
    """Short facts in rows of up to two, then those that need a line each."""

    rows: Sequence[Sequence[Fact]]
    long: Sequence[Fact]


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
