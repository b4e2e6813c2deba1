"""Find out whether an expression reads other rows, by trying it in other company."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dimred.design.input import columns
from dimred.design.input.table import InputTable
from dimred.numerics.arrays import Ints

Reader = Callable[[InputTable], np.ndarray]


@dataclass(frozen=True, eq=False)
class Witnesses:
    """A few rows of the data, and the values that an expression gave them."""

    frame: pd.DataFrame
    values: np.ndarray

    @classmethod
    def of(
        cls, table: InputTable, names: tuple[str, ...], rows: Ints, values: np.ndarray
    ) -> Witnesses:
        """Choose the rows where a minimum, a quantile or a filled gap would show."""
        series = [values.reshape(len(rows), -1)[:, 0]]
        for name in names:
            column = table.column(name, rows)
            plain = columns.is_plain(column.dtype)
            series.append(columns.as_numbers(column, name) if plain else column.isna())
        # argmax stops at the first NaN, so these include a gap where there is one.
        extremes = [pick(s) for s in series[:8] for pick in (np.argmin, np.argmax)]
        chosen = np.unique([*extremes, *np.linspace(0, len(rows) - 1, 4, dtype=int)])
        return cls(table.frame_of(names, rows[chosen]), values[chosen])

    def stand_alone(self, read: Reader) -> bool:
        """Tell whether each row keeps its value beside only a copy of itself."""
        pairs = ([row, row] for row in range(len(self.frame)))
        return all(self._gives(read, self.frame.take(p), self.values[p]) for p in pairs)

    def agree_with(self, read: Reader, new: InputTable, values: np.ndarray) -> bool:
        """Tell whether these rows and new ones keep their values when read together."""
        others = new.frame_of(self.frame.columns, np.arange(new.nobs))
        both = pd.concat([self.frame.astype(object), others.astype(object)])
        expected = np.concatenate([self.values, values])
        return self._gives(read, both.infer_objects(), expected)

    def _gives(self, read: Reader, frame: pd.DataFrame, expected: np.ndarray) -> bool:
        try:
            found = read(InputTable([frame]))
        except ValueError:
            return False
        slack = 1e-9 * np.ptp(self.values, axis=0).max()
        return bool(np.isclose(found, expected, 1e-12, slack, equal_nan=True).all())
