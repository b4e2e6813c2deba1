"""Find what the names in a formula refer to: columns, built-ins or the caller's."""

import ast
import builtins
import copy
import inspect
import math
import re
from collections import ChainMap
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from dimred.design.formula.expressions import COLUMN, Expression, lasting_dtype
from dimred.design.formula.r_syntax import refuse_r_operators, respelling
from dimred.design.formula.syntax import python_tree
from dimred.design.formula.transforms import built_ins
from dimred.design.input.table import InputTable

_HANDLES_GAPS = re.compile(
    r"(is|not)(na|nan|null|finite)|nan\w+|[bf]?fill\w*|interpolate|combine_first|replace"
    r"|fmax|fmin|shift|axis|skipna|na|\w*[iI]mpute\w*"
)


def caller_variables() -> Mapping[str, Any]:
    """Return the variables of the nearest caller outside this package."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] == "dimred":
        frame = frame.f_back
    return ChainMap(dict(frame.f_locals), frame.f_globals) if frame else {}


class Resolver:
    """Turn the Python text in a formula into names of factors.

    A factor is a column, or an expression that is then kept under that name.
    """

    def __init__(self, table: InputTable) -> None:
        self.table = table
        self._bound: dict[str, Expression] = {}

    def expression(self, name: str) -> Expression:
        return self._bound.get(name) or Expression.of_column(name)

    def __call__(self, text: str) -> str:
        if text in self.table.position:
            return text
        refuse_r_operators(text)
        if (tree := python_tree(text)) is None:
            raise ValueError(
                f"{self.table.absent(text)} Nor is it a Python expression. Join terms "
                "with '+', and write an awkward name as Q('name')."
            )
        if isinstance(tree, ast.Tuple):
            raise ValueError(f"Join terms with '+', not with commas as in {text!r}.")
        if isinstance(tree, ast.Constant):
            mend = f"For arithmetic with {text}, write I(...), as in I(x / 100)."
            raise ValueError(f"{mend} {self.table.absent(text)}")
        if isinstance(tree, ast.Name):
            raise self.table.absent(text)
        if (name := _quoted_name(tree)) in self.table.position:
            return name
        from patsy import EvalFactor

        code = EvalFactor(" ".join(text.splitlines())).code
        if code not in self.table.position and code not in self._bound:
            self._bound[code] = _Binder(self.table, tree).bind(code)
        return code


def _quoted_name(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=name)]):
            return str(name)
    return None


class _Binder(ast.NodeTransformer):
    """Sort an expression's names into columns, built-ins and the caller's own."""

    def __init__(self, table: InputTable, tree: ast.expr) -> None:
        self.table, self.tree, self.caller = table, tree, caller_variables()
        # The name that stands for each column.
        self.columns: dict[str, str] = {}
        self.variables: dict[str, Any] = {}
        self.modules: dict[str, str] = {}
        nodes = list(ast.walk(tree))
        self.opaque = any(isinstance(node, ast.Subscript) for node in nodes)
        names = [node for node in nodes if isinstance(node, ast.Name)]
        self.local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        self.local |= {node.arg for node in nodes if isinstance(node, ast.arg)}

    def bind(self, code: str) -> Expression:
        tree = self.visit(self.tree)
        if not (names := tuple(self.columns)):
            mend = "Add its values with data.assign(name=...), and use that name."
            raise ValueError(f"{code} uses no column of the data. {mend}")
        dtypes = tuple(lasting_dtype(self.table.column(name)) for name in names)
        required, source = self._required(tree), ast.unparse(tree)
        captured = self.variables, self.modules, self.opaque
        return Expression(code, names, required, source, dtypes, *captured)

    def _required(self, tree: ast.AST) -> tuple[str, ...]:
        """Return the columns whose gaps must be gaps in the result.

        ``a.fillna(0)`` and ``a > 2`` both give a value where ``a`` is missing, and
        nothing in the values tells them apart. The functions that they call do.
        """
        nodes = list(ast.walk(tree))
        calls = [n for n in nodes if isinstance(n, ast.Call) and self._handles_gaps(n)]
        if not calls:
            return tuple(self.columns)
        compared = _names_in(node for node in nodes if isinstance(node, ast.Compare))
        required = compared - _names_in(calls)
        return tuple(name for name, own in self.columns.items() if own in required)

    def _handles_gaps(self, call: ast.Call) -> bool:
        name = getattr(call.func, "attr", getattr(call.func, "id", ""))
        words = [name, *(option.arg or "" for option in call.keywords)]
        # The caller's functions, called or passed to apply, are known by their text.
        for node in (call.func, *call.args):
            own: Any = self.variables.get(getattr(node, "id", ""))
            words += own.__code__.co_names if hasattr(own, "__code__") else ()
            if isinstance(node, ast.Lambda):
                words += [getattr(part, "attr", "") for part in ast.walk(node)]
        return any(map(_HANDLES_GAPS.fullmatch, words))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (name := _quoted_name(node)) is not None:
            return self._column(name)
        if not isinstance(node.func, ast.Name) or node.func.id in self.local:
            return self.generic_visit(node)
        # What is called is never a column, even if one has that name.
        name = node.func.id
        if name == "Q" and len(node.args) == 1:
            if (variable := getattr(node.args[0], "id", "")) not in self.caller:
                raise ValueError("Q takes a column's name in quotes, as in Q('a b').")
            return self._column(str(self.caller[variable]))
        if not self._is_built_in(name) and not self._capture(name):
            mend = f"Write np.{name}." if hasattr(np, name) else "Define or import it."
            unknown = f"The formula calls {name}, which is unknown. {mend}"
            raise ValueError(respelling(node) or unknown)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(option) for option in node.keywords]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (dotted := ast.unparse(node)) in self.table.position:
            return self._column(dotted)
        self.opaque = True
        if isinstance(node.value, ast.Name):
            name = node.value.id
            value = self.caller.get(name, built_ins().get(name))
            if isinstance(value, ModuleType) and hasattr(value, node.attr):
                self.modules[name] = value.__name__
                return node
            if value is None and name not in {*self.table.position, *self.local}:
                raise self.table.absent(dotted)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        like_a_power = node is self.tree or isinstance(node.right, ast.Constant)
        if isinstance(node.op, ast.BitXor) and like_a_power:
            mend = "Write I(x**2) or (a + b)**2."
            raise ValueError(f"In {ast.unparse(node)}, '^' is not a power. {mend}")
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.local:
            return node
        if node.id in self.table.position:
            return self._column(node.id)
        if not self._capture(node.id) and node.id not in built_ins():
            raise self.table.absent(node.id)
        return node

    def _is_built_in(self, name: str) -> bool:
        """Let the caller's function replace a built-in, unless it is a stray."""
        own = self.caller.get(name)
        scalar = own is getattr(math, name, None)
        stray = name in ("C", "I") or not callable(own) or own is np.poly or scalar
        return name in built_ins() and stray

    def _column(self, name: str) -> ast.AST:
        own = self.columns.setdefault(name, COLUMN.format(len(self.columns)))
        return ast.Name(own, ast.Load())

    def _capture(self, name: str) -> bool:
        """Keep the caller's value of a name; tell whether it or Python knows it."""
        if isinstance(value := self.caller.get(name), ModuleType):
            self.modules[name] = value.__name__
            return True
        if name in self.caller:
            self.variables[name] = value if callable(value) else copy.deepcopy(value)
        known = name in self.caller or hasattr(builtins, name)
        self.opaque |= known
        return known


def _names_in(trees: Iterable[ast.AST]) -> set[str]:
    return {getattr(node, "id", "") for tree in trees for node in ast.walk(tree)}
