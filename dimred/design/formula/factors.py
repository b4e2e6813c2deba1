"""Factors other than plain numbers: learn them once, then read them from any rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.design.formula.expressions import Expression, States, UndefinedRowsError
from dimred.design.formula.transforms import Categories, undeclared
from dimred.design.input import columns
from dimred.design.input.rows import infinity_error
from dimred.design.input.table import InputTable

# Numbers have shape (n, width). Categories are codes of shape (n,), -1 if missing.
Values = Floats | Ints
Demand = Literal["numbers", "classes", "scores"] | None


class Witnesses:
    """A few rows of the data, and the values that a factor gave them.

    Trying it on them in other company shows whether it reads other rows.
    """

    def __init__(
        self, factor: "Factor", table: InputTable, rows: Ints, values: Values
    ) -> None:
        """Choose the rows where a minimum, a quantile or a filled gap would show."""
        series = [values.reshape(len(rows), -1)[:, 0]]
        for name in factor.columns[:7]:
            column = table.column(name, rows)
            plain = columns.is_plain(column.dtype)
            series.append(columns.as_numbers(column, name) if plain else column.isna())
        # argmax stops at the first NaN, so these include a gap where there is one.
        extremes = [pick(s) for s in series for pick in (np.argmin, np.argmax)]
        chosen = np.unique([*extremes, *np.linspace(0, len(rows) - 1, 4, dtype=int)])
        self.factor, self.values = factor, values[chosen]
        self.frame = table.frame_of(factor.columns, rows[chosen])

    def read(self, new: InputTable) -> Values:
        """Read new rows, if they and these keep their values when read together."""
        if self._stand_alone:
            values = self.factor.read(new)
            others = new.frame_of(self.factor.columns, np.arange(new.nobs))
            both = pd.concat([self.frame.astype(object), others.astype(object)])
            if self._gives(both.infer_objects(), np.concatenate([self.values, values])):
                return values
        raise ValueError(
            f"{self.factor.name} depends on other rows or on values outside the data, "
            "so it would mean something else on new data. Use center, standardize or "
            "poly, which remember the original data, or make it a column."
        )

    @cached_property
    def _stand_alone(self) -> bool:
        """Whether each row keeps its value beside only a copy of itself."""
        pairs = ([row, row] for row in range(len(self.frame)))
        return all(self._gives(self.frame.take(p), self.values[p]) for p in pairs)

    def _gives(self, frame: pd.DataFrame, expected: np.ndarray) -> bool:
        try:
            found = self.factor.read(InputTable([frame]))
        except ValueError:
            return False
        slack = 1e-9 * np.ptp(self.values, axis=0).max()
        return bool(np.isclose(found, expected, 1e-12, slack, equal_nan=True).all())


@dataclass(frozen=True, kw_only=True)
class Factor(Expression):
    """A column or an expression, with all that was learnt of it from the data."""

    states: States
    levels: tuple[Any, ...] | None
    width: int
    # Ordered categories that count as the numbers 1, 2, ...
    scale: tuple[Any, ...] | None
    witnesses: Witnesses | None = None

    def read(self, table: InputTable) -> Values:
        """Return the values on new data, missing wherever they are undefined."""
        if self.witnesses:
            return self.witnesses.read(table)
        rows = np.arange(table.nobs)
        for name in self.required:
            rows = rows[~columns.missing_in(table.column(name), name)[rows]]
        out: Values = np.full(table.nobs, -1)
        if self.levels is None:
            out = np.full((table.nobs, self.width), np.nan)
        while len(rows):
            try:
                value = self.evaluate(table, rows, self.states)[0]
                value = _shaped(value, self.name, table.nobs, rows)
                out[rows] = self._coded(value, table, rows)
                break
            except UndefinedRowsError as undefined:
                rows = rows[~undefined.mask]
        return out

    def _coded(self, value: Any, table: InputTable, rows: Ints) -> Values:
        name = self.name
        if (labels := self.scale or self.levels) is not None:
            if value.ndim > 1:
                raise ValueError(f"{name} must be one column to serve as categories.")
            codes = columns.level_codes(value, labels, name)
            if (codes < 0).any():
                raise UndefinedRowsError(codes < 0)
            return codes[:, None] + 1.0 if self.scale else codes
        # A design keeps these, so a column of the user's is copied.
        numbers = value if value.ndim > 1 else np.c_[columns.as_numbers(value, name)]
        if (infinite := np.isinf(numbers).any(axis=1)).any():
            raise infinity_error(name, table.index[rows[infinite]])
        if numbers.shape[1] != self.width:
            widths = f"{numbers.shape[1]} columns here, but gave {self.width}"
            raise ValueError(f"{name} gives {widths} when the model was built.")
        if (undefined := np.isnan(numbers).any(axis=1)).any():
            raise UndefinedRowsError(np.asarray(undefined))
        return numbers


class Reading(NamedTuple):
    """A factor with its values on the rows that it was learnt from."""

    factor: Factor
    values: Values
    contrast: Any


def learnt(how: Expression, table: InputTable, rows: Ints, demand: Demand) -> Reading:
    """Learn a factor from complete rows, as what it holds or as ``demand`` says."""
    whole, states = how.evaluate(table, rows)
    name, value = how.name, _shaped(whole, how.name, table.nobs, rows)
    declared = whole if isinstance(whole, Categories) else None
    if demand == "numbers" and declared:
        advice = columns.class_advice(len(columns.distinct(value, name)[1]))
        raise ValueError(f"The response must be numeric, not {name}.{advice}")

    levels = declared.levels if declared else None
    if levels is None and value.ndim == 1 and demand in ("classes", None):
        if not declared:
            columns.refuse_unusable(value, name)
        # Arithmetic on text can succeed: "3,5" * 2 is "3,53,5".
        if how.source and name[:2] == "I(" and not declared and columns.is_text(value):
            how.refuse_text_operands(table)
        if demand or declared or columns.kind_of(value) != "numbers":
            limit = len(value) if demand else columns.MAX_LEVELS
            levels = columns.levels_of(value, name, limit, meant=bool(declared))
    if demand == "classes" and levels is None:
        raise ValueError(f"A response of classes is one column, but {name} has more.")
    width = math.prod(value.shape[1:]) if levels is None else len(levels)
    scale = tuple(table.column(name).cat.categories) if demand == "scores" else None
    factor = Factor(**vars(how), states=states, levels=levels, width=width, scale=scale)
    values = factor._coded(value, table, rows)
    if how.opaque:
        factor = replace(factor, witnesses=Witnesses(factor, table, rows, values))
    return Reading(factor, values, declared and declared.contrast)


def _shaped(value: Any, name: str, count: int, rows: Ints) -> pd.Series | Floats:
    """Return the rows in use: one column as a Series, and several as a matrix."""
    shape = np.shape(value := undeclared(value))
    if shape[:1] != (count,) or len(shape) > 2 or 0 in shape:
        raise ValueError(
            f"{name} must give a value for each of the {count:,} rows, but has "
            f"shape {shape}. Put every variable that it uses into the data frame."
        )
    if shape[1:] in ((), (1,)):
        if not isinstance(value, pd.Series):
            value = pd.Series(np.ravel(value) if shape[1:] else value, copy=False)
        return value if len(rows) == count else value.iloc[rows]
    matrix = np.asarray(value)[rows]
    if matrix.dtype.kind not in "fiub":
        raise ValueError(f"{name} gives several columns, so they must be numeric.")
    return matrix.astype(float, copy=False)
