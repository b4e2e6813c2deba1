"""Evaluate the Python expressions of a formula, on the data and again on new data."""

import ast
import importlib
import operator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from types import CodeType
from typing import Any, Self

import numpy as np
import pandas as pd

from dimred.arrays import Bools, Ints
from dimred.design.formula.transforms import built_ins, learn_transform, undeclared
from dimred.design.input import columns
from dimred.design.input.table import InputTable

# The attributes of each stateful transform: patsy's instances refuse to pickle.
States = tuple[dict[str, Any], ...]
COLUMN = "__column_{}__"
ARITHMETIC = "__arithmetic__"
_OPERATIONS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.USub: "neg",
}


class UndefinedRowsError(Exception):
    """A transform gave NaN in the marked rows, so they must be left out."""

    def __init__(self, mask: Bools) -> None:
        self.mask = mask


@dataclass(frozen=True)
class Expression:
    """An expression cut loose from its caller, so that it can be kept and pickled.

    ``source`` is its text with the columns numbered, and is empty for a bare column. It
    sees whole columns, as in patsy, so that a lag never reaches across a dropped row.
    Only the stateful transforms are confined to the ``rows`` in use.

    New data must take the ``dtypes``. A gap in a ``required`` column makes the row
    missing. It is ``opaque`` if it runs anything but operators and built-in functions.
    """

    name: str
    columns: tuple[str, ...]
    required: tuple[str, ...]
    source: str = ""
    dtypes: tuple[Any, ...] = ()
    variables: dict[str, Any] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    opaque: bool = False

    @classmethod
    def of_column(cls, name: str) -> Self:
        return cls(name, (name,), (name,))

    def evaluate(
        self, table: InputTable, rows: Ints, states: States | None = None
    ) -> tuple[Any, States]:
        """Return the value and the transforms' states, which are learnt unless given.

        Integers and booleans keep their types. Inside a function they might overflow
        or add up to True, so such an expression is checked against a run on floats.
        """
        if not self.source:
            return table.column(self.name), ()
        operands = [
            operand(table.column(name), name, dtype, name not in self.required)
            for name, dtype in zip(self.columns, self.dtypes, strict=True)
        ]
        trials = [operands]
        if self.opaque and any(kind_code(o) in "bi" for o in operands):
            floats = (o.astype(float) if kind_code(o) in "bi" else o for o in operands)
            trials.append([column.copy() for column in floats])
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
        raise ValueError(f"Cannot evaluate {self.name}: {reason}")

    def _run(
        self, operands: list[pd.Series], rows: Ints, states: States | None
    ) -> tuple[Any, States]:
        nobs = len(operands[0])
        used: list[dict[str, Any]] = []

        def on_rows(kind: type, /, *args: Any, **options: Any) -> np.ndarray:
            """Transform the rows in use: one NaN must not spoil a mean or a knot."""
            args = tuple(_cut(value, rows, nobs) for value in args)
            options = {name: _cut(value, rows, nobs) for name, value in options.items()}
            transform = kind()
            if states is None:
                learn_transform(transform, *args, **options)
            else:
                vars(transform).update(states[len(used)])
            used.append(vars(transform))
            result = np.asarray(transform.transform(*args, **options))
            if len(rows) == nobs:
                return result
            dtype = float if result.dtype.kind in "fiu" else object
            whole = np.full((nobs, *result.shape[1:]), np.nan, dtype=dtype)
            whole[rows] = result
            return whole

        modules = {k: importlib.import_module(v) for k, v in self.modules.items()}
        scope = built_ins() | modules | self.variables | {ARITHMETIC: arithmetic}
        for name, value in scope.items():
            if kind := getattr(value, "__patsy_stateful_transform__", None):
                scope[name] = partial(on_rows, kind)
        scope |= {COLUMN.format(at): column for at, column in enumerate(operands)}
        with np.errstate(all="ignore"):
            return eval(compiled(self.source), scope), tuple(used)

    def refuse_text_operands(self, table: InputTable) -> None:
        """Name the cause if a column used here holds numbers read as text."""
        for name in () if self.name.startswith("C(") else self.columns:
            if columns.is_text(column := table.column(name)):
                columns.refuse_numbers_as_text(column, name)


def _floats_differ(exact: Any, floats: Any) -> bool:
    """Tell whether the run on floats gave other numbers, and no more gaps."""
    try:
        first, second = as_floats(undeclared(exact)), as_floats(undeclared(floats))
        same = np.allclose(first, second, rtol=1e-12, atol=0, equal_nan=True)
    except (TypeError, ValueError):
        return False
    return not same and bool(np.isnan(second).sum() <= np.isnan(first).sum())


def _cut(argument: Any, rows: Ints, nobs: int) -> Any:
    """Keep the rows in use of a transform's argument, if it has a value for each."""
    if getattr(argument, "shape", ())[:1] != (nobs,):
        return argument
    values = (as_floats if kind_code(argument) in "bif" else np.asarray)(argument)[rows]
    if values.dtype.kind != "f":
        return values
    if np.isinf(values).any():
        raise ValueError("it meets infinite values. Remove those rows.")
    if np.isnan(values).any():
        raise UndefinedRowsError(np.isnan(values).reshape(len(rows), -1).any(1))
    return values


def lasting_dtype(column: pd.Series) -> Any:
    """Return the dtype that new data must take to compute as this column does."""
    if columns.is_declared(column):
        return column.dtype
    return pd.Int64Dtype() if pd.api.types.infer_dtype(column) == "integer" else None


def operand(column: pd.Series, name: str, dtype: Any, keep_gaps: bool) -> pd.Series:
    """Return a private copy of a column, in one of a few dtypes.

    Booleans keep their gaps only on request, since NumPy cannot test ``pd.NA``.
    """
    column = column.reset_index(drop=True).rename(name)
    if isinstance(dtype, pd.CategoricalDtype):
        if not (column.isin(dtype.categories) | column.isna()).all():
            return column.astype(object)
        return pd.Series(pd.Categorical(column.to_numpy(), dtype=dtype), name=name)
    if columns.is_declared(column):
        column = column.astype(object)
    if (kind := columns.kind_of(column)) == "labels":
        return column.astype(object).mask(columns.missing_in(column, name), np.nan)
    if kind not in ("numbers", "booleans"):
        return column.copy()
    numbers = pd.Series(columns.as_numbers(column, name), name=name, copy=True)
    if kind == "booleans":
        gaps = keep_gaps and numbers.hasnans
        return numbers.astype("boolean") if gaps else numbers == 1
    if dtype is not None and not (numbers.abs() >= 2**63).any():
        with suppress(TypeError, ValueError):
            whole = column.astype(dtype)
            return whole.copy() if whole.hasnans else whole.astype("int64")
    return numbers


def kind_code(value: Any) -> str:
    kind = getattr(getattr(value, "dtype", None), "kind", "O")
    return "i" if isinstance(value, int) else kind


def arithmetic(name: str, *operands: Any) -> Any:
    """Apply an operator: booleans are 0 and 1, and integers stay so while they fit."""
    operation = getattr(operator, name)
    operands = tuple(o * 1 if kind_code(o) == "b" else o for o in operands)
    arrays = any(hasattr(o, "dtype") for o in operands)
    if not (arrays and all(kind_code(o) in "iu" for o in operands)):
        return operation(*operands)
    result = operation(*(o * 1.0 for o in operands))
    values = as_floats(result)
    if not ((np.abs(values) >= 2**62) | (values % 1 > 0)).any():
        with suppress(ValueError, OverflowError):
            exact = operation(*operands)
            # Narrow integers, as from astype or cat.codes, overflow much sooner.
            if exact.dtype.itemsize == 8 and kind_code(exact) == "i":
                return exact
    return result


def as_floats(value: Any) -> np.ndarray:
    """Return numbers or booleans as float64, with NaN for ``pd.NA``."""
    if isinstance(value, pd.Series):
        return value.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(value, dtype=float)


@lru_cache(maxsize=1024)
def compiled(source: str) -> CodeType:
    """Compile an expression whose operators call ``arithmetic``."""
    tree = _Rewriter().visit(ast.parse(source, mode="eval"))
    return compile(ast.fix_missing_locations(tree), "<formula>", "eval")


class _Rewriter(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if (name := _OPERATIONS.get(type(getattr(node, "op", None)))) is None:
            return node
        operands = [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)]
        function = ast.Name(ARITHMETIC, ast.Load())
        return ast.Call(function, [ast.Constant(name), *operands], [])
