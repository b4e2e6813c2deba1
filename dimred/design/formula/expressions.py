"""Evaluate the Python expressions of a formula, on the data and again on new data."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.formula.operands import (
    ARITHMETIC,
    arithmetic,
    as_floats,
    compiled,
    kind_code,
    operand,
)
from dimred.design.formula.transforms import Categories, built_ins, refuse_too_wide
from dimred.design.input import columns
from dimred.design.input.table import InputTable
from dimred.numerics.arrays import Bools, Ints

# A stateful transform's attributes: patsy's instances refuse to pickle.
State = dict[str, Any]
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

    Attributes
    ----------
    dtypes : tuple
        For each column, the dtype that new data must take, or None.
    required : tuple of str
        The columns whose missing values make the row missing.
    opaque : bool
        Whether it runs anything but operators and the built-in functions.
    """

    code: str
    source: str
    columns: tuple[str, ...]
    dtypes: tuple[Any, ...]
    required: tuple[str, ...]
    variables: dict[str, Any]
    modules: dict[str, str]
    opaque: bool

    def evaluate(
        self, table: InputTable, rows: Ints, states: tuple[State, ...] | None = None
    ) -> tuple[Any, tuple[State, ...]]:
        """Return the value and the transforms' states, which are learnt unless given.

        Integers and booleans keep their types. Inside a function they might overflow
        or add up to True, so such an expression is checked against a run on floats.
        """
        operands = [
            operand(table.column(name), name, dtype, name not in self.required)
            for name, dtype in zip(self.columns, self.dtypes, strict=True)
        ]
        trials = [operands]
        if self.opaque and any(kind_code(o) in "bi" for o in operands):
            trials.append(
                [
                    o.astype(float) if kind_code(o) in "bi" else o.copy()
                    for o in operands
                ]
            )
        results, errors = [], []
        for trial in trials:
            try:
                results.append(self._run(trial, rows, states))
            except Exception as error:
                errors.append(error)
        if len(results) == 2 and "str" not in self.source:
            return results[_floats_differ(results[0][0], results[1][0])]
        if results:
            return results[0]
        for undefined in (e for e in errors if isinstance(e, UndefinedRowsError)):
            raise undefined
        self.refuse_text_operands(table)
        reason = getattr(errors[0], "message", errors[0])
        raise ValueError(f"Cannot evaluate {self.code}: {reason}")

    def _run(
        self, operands: list[pd.Series], rows: Ints, states: tuple[State, ...] | None
    ) -> tuple[Any, tuple[State, ...]]:
        used: list[State] = []

        def run(kind: type, *args: Any, **options: Any) -> Any:
            transform = kind()
            if states is None:
                refuse_too_wide(transform, args, options)
                transform.memorize_chunk(*args, **options)
                transform.memorize_finish()
            else:
                vars(transform).update(states[len(used)])
            used.append(vars(transform))
            return transform.transform(*args, **options)

        modules = {k: importlib.import_module(v) for k, v in self.modules.items()}
        scope = built_ins() | modules | self.variables
        nobs = len(operands[0])
        for name, value in scope.items():
            if kind := getattr(value, "__patsy_stateful_transform__", None):
                scope[name] = partial(_on_rows, partial(run, kind), rows, nobs)
        scope |= {COLUMNS: operands, ARITHMETIC: arithmetic}
        with np.errstate(all="ignore"):
            return eval(compiled(self.source), scope), tuple(used)

    def refuse_text_operands(self, table: InputTable) -> None:
        """Name the cause if a column used here holds numbers read as text."""
        for name in () if self.code.startswith("C(") else self.columns:
            if columns.is_text(column := table.column(name)):
                columns.refuse_numbers_as_text(column, name)


def _floats_differ(exact: Any, floats: Any) -> bool:
    """Tell whether the run on floats gave other numbers, and no more gaps."""
    try:
        first, second = (
            as_floats(v.data if isinstance(v, Categories) else v)
            for v in (exact, floats)
        )
        same = np.allclose(first, second, rtol=1e-12, atol=0, equal_nan=True)
    except (TypeError, ValueError):
        return False
    return not same and bool(np.isnan(second).sum() <= np.isnan(first).sum())


def _on_rows(
    transform: Callable[..., Any], rows: Ints, nobs: int, *args: Any, **options: Any
) -> Any:
    """Run a transform on the rows in use: one NaN must not spoil a mean or a knot."""

    def cut(argument: Any) -> Any:
        if getattr(argument, "shape", ())[:1] != (nobs,):
            return argument
        numeric = kind_code(argument) in "bif"
        values = (as_floats if numeric else np.asarray)(argument)[rows]
        if values.dtype.kind == "f":
            if np.isinf(values).any():
                raise ValueError("it meets infinite values. Remove those rows.")
            if np.isnan(values).any():
                raise UndefinedRowsError(np.isnan(values).reshape(len(rows), -1).any(1))
        return values

    options = {name: cut(value) for name, value in options.items()}
    result = np.asarray(transform(*map(cut, args), **options))
    if len(rows) == nobs:
        return result
    dtype = float if result.dtype.kind in "fiu" else object
    whole = np.full((nobs, *result.shape[1:]), np.nan, dtype=dtype)
    whole[rows] = result
    return whole
