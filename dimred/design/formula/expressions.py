"""Evaluate the Python expressions of a formula, on the data and again on new data."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.formula.transforms import built_ins
from dimred.design.input import columns
from dimred.design.input.table import InputTable
from dimred.numerics.arrays import Bools, Ints

# A stateful transform's class and attributes: patsy's instances refuse to pickle.
State = tuple[type, dict[str, Any]]
COLUMNS = "__columns__"


class UndefinedRowsError(Exception):
    """A transform gave NaN in the marked rows, so they must be left out."""

    def __init__(self, mask: Bools) -> None:
        self.mask = mask


@dataclass(frozen=True)
class Expression:
    """An expression cut loose from its caller, so that it can be kept and pickled.

    ``source`` is ``code`` with each column replaced by a look-up by number. It sees
    whole columns, as in patsy, so that a lag never reaches across a dropped row.
    Only the stateful transforms are confined to the ``rows`` in use.
    """

    code: str
    source: str
    columns: tuple[str, ...]
    variables: dict[str, Any]
    modules: dict[str, str]

    def learn(self, table: InputTable, rows: Ints) -> tuple[Any, tuple[State, ...]]:
        """Return the value, and what each stateful transform learnt on the way."""
        states: list[State] = []

        def fit(kind: type, *args: Any, **options: Any) -> Any:
            transform = kind()
            transform.memorize_chunk(*args, **options)
            transform.memorize_finish()
            states.append((kind, vars(transform)))
            return transform.transform(*args, **options)

        return self._evaluate(table, rows, fit), tuple(states)

    def replay(self, table: InputTable, rows: Ints, states: tuple[State, ...]) -> Any:
        """Return the value on other data, with the transforms as they were learnt."""
        pending = iter(states)

        def apply(_: type, *args: Any, **options: Any) -> Any:
            kind, attributes = next(pending)
            transform = kind()
            vars(transform).update(attributes)
            return transform.transform(*args, **options)

        return self._evaluate(table, rows, apply)

    def _evaluate(self, table: InputTable, rows: Ints, run: Callable[..., Any]) -> Any:
        modules = {k: importlib.import_module(v) for k, v in self.modules.items()}
        scope = built_ins() | modules | self.variables
        for name, value in scope.items():
            if kind := getattr(value, "__patsy_stateful_transform__", None):
                scope[name] = partial(_on_rows, partial(run, kind), rows, table.nobs)
        scope[COLUMNS] = [self._operand(table, name) for name in self.columns]
        try:
            with np.errstate(all="ignore"):
                return eval(self.source, scope)
        except UndefinedRowsError:
            raise
        except Exception as error:
            reason = getattr(error, "message", error)
        self.refuse_text_operands(table)
        raise ValueError(f"Cannot evaluate {self.code}: {reason}")

    def refuse_text_operands(self, table: InputTable) -> None:
        """Name the cause if a column used here holds numbers read as text."""
        for name in () if self._declares else self.columns:
            if columns.is_text(column := table.column(name)):
                columns.refuse_numbers_as_text(column, name)

    @property
    def _declares(self) -> bool:
        return self.code.startswith("C(")

    def _operand(self, table: InputTable, name: str) -> pd.Series:
        """Return a private copy of a column, in a dtype that is safe to compute in."""
        column = table.column(name).reset_index(drop=True)
        kind = columns.kind_of(column)
        if kind == "booleans":
            return pd.Series(columns.as_numbers(column, name) == 1, name=name)
        if columns.is_text(column):
            return column.astype(object).where(column.notna(), np.nan)
        if kind != "numbers":
            return column.copy()
        # Integers overflow silently under powers; as levels they must stay whole.
        if self._declares and pd.api.types.infer_dtype(column) == "integer":
            return column.astype("Int64" if column.hasnans else "int64")
        return pd.Series(columns.as_numbers(column, name), name=name, copy=True)


def _on_rows(
    transform: Callable[..., Any], rows: Ints, nobs: int, *args: Any, **options: Any
) -> Any:
    """Run a transform on the rows in use: one NaN must not spoil a mean or a knot."""

    def cut(argument: Any) -> Any:
        if getattr(argument, "shape", ())[:1] != (nobs,):
            return argument
        values = np.asarray(argument)[rows]
        if values.dtype.kind == "f":
            if np.isinf(values).any():
                raise ValueError("it meets infinite values. Remove those rows.")
            if np.isnan(values).any():
                raise UndefinedRowsError(np.isnan(values).reshape(len(rows), -1).any(1))
        return values.astype(float) if values.dtype.kind == "b" else values

    options = {name: cut(value) for name, value in options.items()}
    result = np.asarray(transform(*map(cut, args), **options))
    if len(rows) == nobs:
        return result
    dtype = float if result.dtype.kind in "fiu" else object
    whole = np.full((nobs, *result.shape[1:]), np.nan, dtype=dtype)
    whole[rows] = result
    return whole
