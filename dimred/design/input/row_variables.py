"""Weights and status: one value for each row, given beside the terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.input import columns
from dimred.design.input.table import InputTable, as_pandas
from dimred.design.names import listed
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.memory import HUGE_BLOCK


@dataclass(frozen=True, eq=False)
class Origin:
    """The rows as they were given, and those of them in use.

    Attributes
    ----------
    given : Index
    rows : Ints
        Positions in ``given``.
    labelled : bool
        Whether ``given`` is the user's own index.
    spare : tuple of (names, DataFrame)
        Copies of the columns that no matrix holds, such as group labels.
    array_columns : list of str or None
        The order in which new data without names is read; None for the terms' order.
    ones_at : int or None
        Where among those there was a column of ones.
    before_ones : frozenset of str
        The columns that came before it, if it was among the predictors.
    """

    given: pd.Index
    rows: Ints
    labelled: bool = True
    spare: tuple[tuple[list[str], pd.DataFrame], ...] = ()
    array_columns: list[str] | None = None
    ones_at: int | None = None
    before_ones: frozenset[str] = frozenset()

    @cached_property
    def index(self) -> pd.Index:
        """The labels of the rows in use."""
        whole = len(self.rows) == len(self.given) and (np.diff(self.rows) == 1).all()
        return self.given if whole else self.given[self.rows]

    def narrowed(self, table: InputTable, kept: Ints, copied: Ints) -> Origin:
        """Keep some of the rows, and the table's columns other than those copied."""
        wanted = np.ones(len(table.names), dtype=bool)
        wanted[copied] = False
        # Labels are rarely floats, so many such columns are not worth keeping.
        if wanted.sum() * len(kept) > HUGE_BLOCK:
            wanted &= ~table.float64
        spare = tuple(table.snapshots(np.flatnonzero(wanted), kept))
        rows = self.rows if len(kept) == len(self.rows) else self.rows[kept]
        rows.flags.writeable = False
        return replace(self, given=self.given.copy(), rows=rows, spare=spare)

    def matched(self, values: Any, what: str) -> pd.Series:
        """Cut one value per row, given or kept, to the kept rows."""
        values = as_pandas(values)
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        if not pd.api.types.is_list_like(values) or getattr(values, "ndim", 1) != 1:
            raise TypeError(f"{what} must be a column's name or one value per row.")
        if isinstance(values, pd.Series) and self.labelled:
            if values.index.equals(self.given):
                return values.iloc[self.rows]
            values = values[values.index.isin(self.index)]
            if not values.index.equals(self.index):
                raise ValueError(
                    f"The index of {what} disagrees with the data's, so their rows "
                    "may not match. Align it with .loc or .reindex, or pass "
                    ".to_numpy() to match by position."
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
class RowVariable:
    """A value for each row of a table.

    Attributes
    ----------
    values : Series
    name : str
        What messages call it.
    source : str or None
        The column of the table that it is, or was computed from.
    is_column : bool
        Whether it is that column as it stands.
    """

    values: pd.Series
    name: str
    source: str | None
    is_column: bool

    @classmethod
    def read(
        cls, given: Any, what: str, table: InputTable, origin: Origin
    ) -> RowVariable | None:
        """Find a column by its name, or match values to the table's rows."""
        if given is None:
            return None
        if isinstance(given, str):
            return cls(table.column(given), given, given, True)
        values = origin.matched(given, what)
        source = getattr(given, "name", None)
        if source is None or (source := str(source)) not in table.position:
            return cls(values, what, None, False)
        is_column = values.array.equals(table.column(source).array)
        return cls(values, source if is_column else what, source, is_column)

    def take(self, rows: Ints) -> RowVariable:
        """Keep some rows."""
        return replace(self, values=self.values.iloc[rows])

    def gaps(self) -> Ints:
        """Return the rows that lack a value."""
        return np.flatnonzero(columns.missing_in(self.values, self.name))


def reserved_columns(
    weights: RowVariable | None, status: RowVariable | None
) -> list[str]:
    """Return the columns that are no predictors unless they are written as terms."""
    # Weights such as 1 / x leave x a predictor. What gives the status never is one.
    names = [weights and weights.is_column and weights.source, status and status.source]
    return [name for name in names if isinstance(name, str)]


def checked_weights(weights: RowVariable, index: pd.Index) -> Floats:
    """Return the weights as numbers, NaN where missing."""
    values = columns.as_numbers(weights.values, weights.name)
    for bad, problem in ((np.isinf(values), "infinite"), (values < 0, "negative")):
        if bad.any():
            raise ValueError(
                f"Weights must be finite and not negative, but {weights.name!r} is "
                f"{problem} at index {listed(index[bad])} ({values[bad][0]:g}). If "
                "that is a code for a missing value, replace it with NaN."
            )
    if not (values > 0).any():
        raise ValueError(f"No row has a positive weight in {weights.name!r}.")
    return values
