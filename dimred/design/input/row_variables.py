"""Values given beside the terms, one for each row, and the rows that they match."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.design.formula.expressions import Expression
from dimred.design.formula.transforms import undeclared
from dimred.design.input import columns
from dimred.design.input.events import refuse_negative
from dimred.design.input.table import ALIGN, InputTable, NamedColumns, as_pandas
from dimred.design.names import listed, printed
from dimred.numerics.memory import HUGE_BLOCK


@dataclass(frozen=True, eq=False)
class Origin:
    """The index that was ``given``, and the positions in it of the ``rows`` in use.

    It is ``labelled`` if it is the user's own. ``spare`` has copies of the columns that
    no matrix holds, such as group labels. New data without names is read in the order
    of ``array_columns``, or else of the terms. Among those a column of ones stood at
    ``ones_at``, after the predictors ``before_ones``.
    """

    given: pd.Index
    rows: Ints
    labelled: bool = True
    spare: tuple[NamedColumns, ...] = ()
    array_columns: list[str] | None = None
    ones_at: int | None = None
    before_ones: frozenset[str] = frozenset()

    @cached_property
    def index(self) -> pd.Index:
        whole = len(self.rows) == len(self.given) and (np.diff(self.rows) == 1).all()
        return self.given if whole else self.given[self.rows]

    def narrowed(self, table: InputTable, kept: Ints, copied: Ints) -> Self:
        """Keep some of the rows, and the table's columns other than those copied."""
        wanted = np.ones(len(table.names), dtype=bool)
        wanted[copied] = False
        # Labels are rarely floats, so many such columns are not worth keeping.
        if wanted.sum() * len(kept) > HUGE_BLOCK:
            wanted &= ~table.float64
        spare = tuple(table.snapshots(np.flatnonzero(wanted), kept))
        return replace(self, given=self.given.copy(), rows=self.rows[kept], spare=spare)

    def matched(self, values: Any, what: str) -> pd.Series:
        """Cut one value per row, given or kept, to the kept rows."""
        values = as_pandas(values)
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        if not pd.api.types.is_list_like(values) or getattr(values, "ndim", 1) != 1:
            raise TypeError(f"{what} must be a column's name or one value per row.")
        by_label = isinstance(values, pd.Series) and self.labelled
        if by_label and not values.index.equals(self.given):
            values = values[values.index.isin(self.index)]
            if not values.index.equals(self.index):
                raise ValueError(
                    f"The index of {what} disagrees with the data's, {ALIGN}"
                )
            return values
        array = pd.Series(values)
        if len(array) == len(self.given):
            return array.iloc[self.rows]
        if len(array) != len(self.rows):
            raise ValueError(
                f"{what} has {len(array):,} values, but needs one for each row: "
                f"{len(self.given):,} were given and {len(self.rows):,} are used."
            )
        return array


@dataclass(frozen=True)
class Source:
    """The columns or expressions that give a row variable, in any table."""

    parts: Mapping[str, Expression | None]

    @property
    def text(self) -> str:
        return ", ".join(self.parts)

    @property
    def inputs(self) -> list[str]:
        parts = self.parts.items()
        return [c for name, how in parts for c in (how.columns if how else [name])]

    @property
    def column(self) -> str | None:
        return self.text if self.inputs == [self.text] else None

    def read(self, table: InputTable) -> pd.Series:
        """Return its values; several parts are joined into one label."""
        each = [_evaluated(name, how, table) for name, how in self.parts.items()]
        if len(each) == 1:
            return each[0]
        for name, part in zip(self.parts, each, strict=True):
            columns.refuse_lookalikes(part, name)
        gaps = [columns.missing_in(part, self.text) for part in each]
        labels = [", ".join(map(printed, row)) for row in zip(*each, strict=True)]
        return pd.Series(labels, dtype="category").mask(np.any(gaps, axis=0))


def _evaluated(name: str, how: Expression | None, table: InputTable) -> pd.Series:
    if how is None:
        return table.column(name)
    values = pd.Series(undeclared(how.evaluate(table, np.arange(table.nobs))[0]))
    for column in how.required:
        values = values.mask(columns.missing_in(table.column(column), column))
    return values


@dataclass(frozen=True)
class RowVariable:
    """A value for each row of a table, such as its weight or its status.

    Messages call it ``name``, and ``source`` finds it in new data. ``.`` leaves out
    the ``reserved`` columns, which it is or was computed from. ``title`` names the
    column whose meaning it has.
    """

    values: pd.Series
    name: str
    source: Source | None
    reserved: list[str]
    title: str = ""

    @classmethod
    def read(cls, given: Any, what: str, table: InputTable, origin: Origin) -> Self:
        """Find columns by their names, or match values to the table's rows."""
        if isinstance(given, str):
            given = Source({given: None})
        elif what == "strata" and are_names(given, len(origin.given)):
            given = Source(dict.fromkeys(map(str, given)))
        if isinstance(given, Source):
            title = "" if any(given.parts.values()) else given.text
            values = given.read(table).set_axis(table.index)
            return cls(values, given.text, given, given.inputs, title)
        values = origin.matched(given, what).set_axis(table.index)
        label = "" if values.name is None else str(values.name)
        known = [label] if label in table.position else []
        # Weights such as x or 1 / x leave x a predictor, unless they go by its name.
        searched = what != "weights" and origin.array_columns is None
        for name in known + (_columns_like(values, table) if searched else []):
            if _same(values, column := table.column(name)):
                # A comparison, such as cens == 1, says what is meant.
                compared = values.dtype.kind == "b" != column.dtype.kind
                source, title = Source({name: None}), "" if compared else name
                return cls(values, name, source, [name, *known], title)
        reserved = [] if what == "weights" else known
        return cls(values, label or what, None, reserved, "" if known else label)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values.iloc[rows])

    def gaps(self) -> Ints:
        return np.flatnonzero(columns.missing_in(self.values, self.name))

    def numbers(self) -> Floats:
        values = columns.as_numbers(self.values, self.name)
        if len(infinite := self.values.index[np.isinf(values)]):
            fault = f"{self.name!r} is infinite at index {listed(infinite)}"
            raise ValueError(f"{fault}. Mend those rows or leave them out.")
        return values

    def sizes(self, what: str) -> Floats:
        values = self.numbers()
        refuse_negative(values, f"The {what} {self.name!r}", self.values.index)
        return values

    def logarithms(self) -> Floats:
        """Return the offset that these exposures make."""
        if len(empty := self.values.index[(values := self.sizes("exposure")) == 0]):
            fault = f"The exposure {self.name!r} is 0 at index {listed(empty)}"
            mend = "Leave them out."
            raise ValueError(f"{fault}, so those rows say nothing of a rate. {mend}")
        return np.log(values)


def are_names(given: Any, nobs: int) -> bool:
    is_short = isinstance(given, list | tuple) and len(given) != nobs
    return is_short and all(isinstance(name, str | int) for name in given)


def _columns_like(values: pd.Series, table: InputTable) -> list[str]:
    """Return the columns that agree with the values in a few rows."""
    rows = np.flatnonzero(~values.duplicated() & values.notna())[:4]
    if len(rows) < 2:
        return []
    cells = table.frames[0].iloc[rows].to_numpy()
    cells = np.where(pd.isna(cells), None, cells.astype(object))
    agree = cells == values.iloc[rows].to_numpy(dtype=object)[:, None]
    return [table.names[at] for at in np.flatnonzero(agree.all(axis=0))]


def _same(values: pd.Series, column: pd.Series) -> bool:
    alike = np.array_equal(values.notna(), column.notna())
    return alike and np.array_equal(values.dropna(), column.dropna())
