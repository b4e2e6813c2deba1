"""Give an expression its columns, and arithmetic that counts and does not overflow."""

from __future__ import annotations

import ast
import operator
from contextlib import suppress
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.input import columns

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
    kind = columns.kind_of(column)
    if kind == "labels":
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
    """Return NumPy's letter for the kind of an array or a number."""
    if isinstance(value, int):
        return "i"
    return getattr(getattr(value, "dtype", None), "kind", "O")


def arithmetic(name: str, *operands: Any) -> Any:
    """Apply an operator: booleans are 0 and 1, and integers stay so while they fit."""
    operation = getattr(operator, name)
    operands = tuple(o * 1 if kind_code(o) == "b" else o for o in operands)
    arrays = any(hasattr(o, "dtype") for o in operands)
    if arrays and all(kind_code(o) in "iu" for o in operands):
        result = operation(*(o * 1.0 for o in operands))
        values = as_floats(result)
        if ((np.abs(values) >= 2**62) | (values % 1 > 0)).any():
            return result
        with suppress(ValueError, OverflowError):
            exact = operation(*operands)
            # Narrow integers, as from astype or cat.codes, overflow much sooner.
            if exact.dtype.itemsize == 8 and kind_code(exact) == "i":
                return exact
        return result
    return operation(*operands)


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
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return _as_call(node, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _as_call(node, node.operand)


def _as_call(node: ast.BinOp | ast.UnaryOp, *operands: ast.expr) -> ast.AST:
    if (name := _OPERATIONS.get(type(node.op))) is None:
        return node
    function = ast.Name(ARITHMETIC, ast.Load())
    return ast.Call(function, [ast.Constant(name), *operands], [])
