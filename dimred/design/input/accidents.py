"""Refuse columns that would enter a model by accident."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from dimred.design.input import columns
from dimred.design.input.table import InputTable
from dimred.design.names import SEPARATORS, listed, quoted, wrong_separator

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|")
_ID_NAME = re.compile(
    r"\s*(?:(?i:(?:.*[\W_])?id|(?:subject|participant|patient|case|row)id"
    r"|index|level_0|rownames)|.*[a-z]I[dD])\s*"
)
# A quick search for these spares most wide frames a pattern match for each name.
_HINTS = ("id\0", "id \0", "unnamed: ", "index\0", "level_0\0", "rownames\0")
MAX_NAMED = 30


def formula_mend(names: list[str]) -> str:
    """Say how to keep columns out of ``.``."""
    removal = " - ".join(map(quoted, names[:MAX_NAMED]))
    return (
        f"Leave it out with `. - {removal}`, or write it as a term of its own if it "
        "is meant as a predictor."
    )


def frame_mend(names: list[str]) -> str:
    """Say how to keep columns out of a frame of predictors."""
    return f"Leave it out with .drop(columns={names[:MAX_NAMED]!r})."


def suspicious_names(table: InputTable) -> list[str]:
    """Return the columns whose names suggest an identifier or a saved index."""
    joined = "\0".join(table.names).lower() + "\0"
    if "" not in table.names and not any(hint in joined for hint in _HINTS):
        return []
    return [n for n in table.names if _UNNAMED.fullmatch(n) or _ID_NAME.fullmatch(n)]


def refuse_accidental(
    table: InputTable, suspects: list[str], mend: Callable[[list[str]], str]
) -> None:
    """Refuse identifiers and dates among columns that nobody asked for by name."""
    if suspects and len(table.names) == 1:
        for separator in (s for s in SEPARATORS if s in suspects[0]):
            raise ValueError(f"There is only one column. {wrong_separator(separator)}")
    for name in filter(_UNNAMED.fullmatch, suspects):
        _refuse_unnamed(table.column(name), name, mend)
    found = {name: _accident(table.column(name), name) for name in suspects}
    if names := [name for name, reason in found.items() if reason]:
        others = f" The same goes for {listed(names[1:])}." if names[1:] else ""
        raise ValueError(f"{names[0]!r} {found[names[0]]}.{others} {mend(names)}")


def _refuse_unnamed(
    column: pd.Series, name: str, mend: Callable[[list[str]], str]
) -> None:
    # An empty column gets its own error later.
    if column.isna().all():
        return
    cause = "Its header cell is empty: check header= when reading the file."
    if name in ("", "Unnamed: 0") or "." in name:
        cause = "It looks like a saved index: read the file with index_col=0."
    raise ValueError(f"The column {name!r} has no name. {cause} {mend([name])}")


def _accident(column: pd.Series, name: str) -> str:
    """Say why a column is no predictor, or return nothing."""
    kind = columns.kind_of(column)
    if kind == "dates":
        return "holds dates or times, which must be turned into numbers to be used"
    present = column[~columns.missing_in(column, name)]
    values = columns.distinct(present, name)[1]
    unique = len(values) == len(present) > 2
    if kind == "numbers":
        named = _ID_NAME.fullmatch(name) and len(values) > 2
        whole = named and (np.modf(columns.as_numbers(present, name))[0] == 0).all()
        # Only a column called just "id" is an identifier even where it repeats.
        if whole and (unique or name.strip().lower() == "id"):
            return "looks like an identifier: it numbers the rows or subjects"
    elif kind == "labels":
        declared = columns.is_declared(column)
        if not declared and columns.looks_like_dates(values):
            return f"holds dates as text, such as {listed(values[:2])}"
        if not declared:
            columns.refuse_numbers_as_text(column, name)
        crowded = len(values) > max(columns.FEW_LEVELS, len(present) / 2)
        if unique or (crowded and not declared):
            return (
                f"looks like a name or identifier: it has {len(values):,} different "
                f"values in {len(present):,} rows, such as {listed(values[:2])}"
            )
    return ""
