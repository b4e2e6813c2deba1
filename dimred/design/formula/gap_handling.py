"""Tell the expressions that deal with missing values from those that hide them.

``a.fillna(0)`` and ``a > 2`` both give a value where ``a`` is missing, and nothing in
the values tells them apart. The functions that they call do.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Mapping
from typing import Any

from dimred.design.formula.expressions import COLUMNS

_HANDLES_GAPS = re.compile(
    r"(is|not)(na|nan|null|finite)|nan\w+|[bf]?fill\w*|interpolate|combine_first|replace"
    r"|fmax|fmin|shift|axis|skipna|na|\w*[iI]mpute\w*"
)


def required_columns(
    tree: ast.AST, count: int, variables: Mapping[str, Any]
) -> list[int]:
    """Return the numbers of the columns whose gaps must be gaps in the result."""
    nodes = list(ast.walk(tree))
    calls = [n for n in nodes if isinstance(n, ast.Call) and _handles(n, variables)]
    if not calls:
        return list(range(count))
    comparisons = [node for node in nodes if isinstance(node, ast.Compare)]
    return sorted(_columns_in(comparisons) - _columns_in(calls))


def _handles(call: ast.Call, variables: Mapping[str, Any]) -> bool:
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    words = [name, *(option.arg or "" for option in call.keywords)]
    # The caller's own functions, called or passed to apply, are known by their text.
    for node in (call.func, *call.args):
        if code := getattr(variables.get(getattr(node, "id", "")), "__code__", None):
            words += code.co_names
        elif isinstance(node, ast.Lambda):
            words += [getattr(part, "attr", "") for part in ast.walk(node)]
    return any(map(_HANDLES_GAPS.fullmatch, words))


def _columns_in(trees: Iterable[ast.AST]) -> set[int]:
    return {
        ast.literal_eval(node.slice)
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Subscript) and getattr(node.value, "id", "") == COLUMNS
    }
