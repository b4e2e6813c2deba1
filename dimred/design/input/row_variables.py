"""Weights and status: one value for each row, given beside the terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.input import columns
from dimred.design.input.origin import Origin
from dimred.design.input.table import InputTable
from dimred.design.names import listed
from dimred.numerics.arrays import Floats, Ints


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
