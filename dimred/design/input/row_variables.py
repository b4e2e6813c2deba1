"""Values given beside the terms, one for each row, and the rows that they match."""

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
                fault = f"The index of {what} disagrees with the data's"
                raise ValueError(f"{fault}, {ALIGN}")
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


class Source(tuple[Expression, ...]):
    """The columns or expressions that give a row variable, in any table."""

    @property
    def text(self) -> str:
        return ", ".join(part.name for part in self)

    @property
    def inputs(self) -> list[str]:
        return [name for part in self for name in part.columns]

    @property
    def column(self) -> str | None:
        return self.text if self.inputs == [self.text] else None

    def read(self, table: InputTable) -> pd.Series:
        """Return its values; several parts are joined into one label."""
        each = []
        for part in self:
            own = pd.Series(undeclared(part.evaluate(table, np.arange(table.nobs))[0]))
            for name in part.required if part.source else ():
                own = own.mask(columns.missing_in(table.column(name), name))
            if len(self) == 1:
                return own
            columns.refuse_lookalikes(own, part.name)
            each.append(own)
        gaps = [columns.missing_in(own, self.text) for own in each]
        labels = [", ".join(map(printed, row)) for row in zip(*each, strict=True)]
        return pd.Series(labels, dtype="category").mask(np.any(gaps, axis=0))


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
            given = Source([Expression.of_column(given)])
        elif what == "strata" and are_names(given, len(origin.given)):
            given = Source([Expression.of_column(str(n)) for n in dict.fromkeys(given)])
        if isinstance(given, Source):
            title = "" if any(part.source for part in given) else given.text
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
                title = "" if values.dtype.kind == "b" != column.dtype.kind else name
                source = Source([Expression.of_column(name)])
                return cls(values, name, source, [name, *known], title)
        reserved = [] if what == "weights" else known
        return cls(values, label or what, None, reserved, "" if known else label)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values.iloc[rows])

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
