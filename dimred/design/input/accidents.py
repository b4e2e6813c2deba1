"""Find the columns, rows and values that would enter a model by accident."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, column_squares
from dimred.design.input import columns
from dimred.design.input.table import InputTable
from dimred.design.names import SEPARATORS, abridged, listed, quoted, wrong_separator
from dimred.numerics.memory import blocks

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|")
_ID_NAME = re.compile(
    r"\s*(?:(?i:(?:.*[\W_])?id|(?:subject|participant|patient|case|row)id"
    r"|index|level_0|rownames)|.*[a-z]I[dD])\s*"
)
# A quick search for these spares most wide frames a pattern match for each name.
_HINTS = ("\0\0", "id\0", "id \0", "unnamed: ", "index\0", "level_0\0", "rownames\0")
# This many columns with this many labels in common are the items of a questionnaire.
SEVERAL = 3
# A corner of the table is enough to tell.
TOP_ROWS, CORNER = 30, 60
MAX_VARIABLES = 10_000
MEANT = " If it is meant as a predictor, write it as a term of its own."
# At most FEW of the rows, GAP times as far out as the next, hold SHARE of the variance.
FEW, GAP, SHARE = 0.15, 4.0, 0.9
# Such a column's mean deviation is below this many standard deviations; 0.8 is normal.
PEAKED = 0.76
MIN_ROWS = 10


class UnwantedColumnError(ValueError):
    """A column that nobody asked for by name is no predictor."""


def leaving_out(table: InputTable, names: list[str], in_formula: bool) -> str:
    names = names[: columns.MAX_NAMED]
    if in_formula:
        return f"Leave it out with `. - {' - '.join(map(quoted, names))}`."
    # A frame's own labels need not be text.
    labels = [label for frame in table.frames for label in frame.columns.tolist()]
    dropped = [labels[table.position[name]] for name in names]
    return f"Leave it out with .drop(columns={dropped!r})."


def suspicious_names(table: InputTable) -> list[str]:
    """Return the columns whose names suggest an identifier or a saved index."""
    joined = "" if table.bare else "\0".join(["", *table.names, ""]).lower()
    if not any(hint in joined for hint in _HINTS):
        return []
    return [n for n in table.names if _UNNAMED.fullmatch(n) or _ID_NAME.fullmatch(n)]


def refuse_accidental(table: InputTable, suspects: list[str], in_formula: bool) -> None:
    """Refuse identifiers and dates among columns that nobody asked for by name."""
    if suspects and len(table.names) == 1:
        for separator in (s for s in SEPARATORS if s in suspects[0]):
            raise ValueError(f"There is only one column. {wrong_separator(separator)}")
    found = {name: _accident(table.column(name), name) for name in suspects}
    if not (names := [name for name, reason in found.items() if reason]):
        return
    others = f" Nor can {listed(names[1:])} be predictors." if names[1:] else ""
    keeping = MEANT * in_formula
    if found[names[0]].startswith("holds dates"):
        keeping = " " + columns.days_advice(table.column(names[0]))
    mend = leaving_out(table, names, in_formula) + keeping
    raise UnwantedColumnError(f"{names[0]!r} {found[names[0]]}.{others} {mend}")


def _accident(column: pd.Series, name: str) -> str:
    """Say why a column is no predictor, or return nothing."""
    # An empty column gets its own error later.
    if column.isna().all():
        return ""
    if _UNNAMED.fullmatch(name):
        if name in ("", "Unnamed: 0") or "." in name:
            return "has no name, like a saved index: read the file with index_col=0"
        return "has no name. Its header cell is empty: check header= when reading"
    if (kind := columns.kind_of(column)) == "dates":
        return "holds dates or times"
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
        if not (declared := columns.is_declared(column)):
            if columns.looks_like_dates(values):
                return f"holds dates as text, such as {listed(values[:2])}"
            columns.refuse_numbers_as_text(column, name)
        crowded = len(values) > max(columns.FEW_LEVELS, len(present) / 2)
        if unique or (crowded and not declared):
            return (
                f"looks like a name or identifier: it has {len(values):,} different "
                f"values in {len(present):,} rows, such as {listed(values[:2])}"
            )
    return ""


def refuse_unordered_items(table: InputTable, names: list[str]) -> None:
    labels = {name: columns.distinct(table.column(name), name)[1] for name in names}
    uses = Counter(label for found in labels.values() for label in found)
    common = {label for label, count in uses.items() if count >= SEVERAL}
    shared = {name: [v for v in labels[name] if v in common] for name in names}
    items = [name for name in names if len(shared[name]) >= SEVERAL]
    if len(items) >= SEVERAL:
        raise ValueError(
            f"{listed(items)} share the labels {listed(shared[items[0]])}, as the "
            "items of a questionnaire do, but their order is not known. Read an SPSS "
            "file with convert_categoricals=False, or give the columns the dtype "
            "pandas.CategoricalDtype([...], ordered=True). For a dummy column per "
            "label, write each inside C() or use pandas.get_dummies."
        )


def scoring_note(scales: dict[str, tuple[Any, ...]]) -> str:
    name, scale = next(iter(scales.items()))
    order = " < ".join(map(str, scale if len(scale) <= 12 else [*scale[:11], "..."]))
    scored = f"The ordered categories of {abridged(list(scales))} were scored 1, 2, ..."
    other = "For dummy columns, write a term inside C() or make it unordered."
    return f"{scored} ({name}: {order}). {other}"


def refuse_header_rows(table: InputTable) -> None:
    frame = table.frames[0]
    for at, dtype in enumerate(frame.dtypes.tolist()[:CORNER]):
        if dtype.kind in "fiub" and pd.notna(frame.iat[0, at]):
            return
    top = frame.iloc[:TOP_ROWS, :CORNER]
    cells = top.to_numpy(dtype=object)
    filled = top.notna().to_numpy() & ~np.vectorize(columns.is_missing_code, "?")(cells)
    figures = filled & np.vectorize(columns.is_figure, "?")(cells)
    count = int(np.argmax(figures.any(axis=1)))
    text = filled & ~figures
    # A label that comes again below is an answer, such as "refused".
    titles = [
        cells[row, at]
        for row, at in np.argwhere(text[:count])
        if figures[count:, at].sum() > max(1, text[count:, at].sum())
        and str(cells[row, at]) not in map(str, cells[count:, at])
    ]
    if titles:
        raise ValueError(
            f"The data begin with text such as {listed(titles[:2])} above their "
            f"numbers, so the file seems to have extra header rows. Read it with "
            f"skiprows={list(range(1, count + 1))}."
        )


def refuse_correlations(table: InputTable) -> None:
    numeric = np.flatnonzero(table.plain)
    if not 2 <= len(numeric) <= table.nobs <= MAX_VARIABLES:
        return
    sources, rows = numeric[:CORNER], np.full(1, -1)
    if table.index.dtype.kind == "O" and table.index.is_unique:
        rows = table.index.get_indexer([table.names[at] for at in sources])
    if (rows < 0).any():
        if not 2 < len(numeric) == table.nobs:
            return
        rows = np.arange(len(sources))
    given = table.matrix(sources, np.sort(rows))[np.argsort(np.argsort(rows))]
    with np.errstate(all="ignore"):
        spread = np.sqrt(np.diag(given))
        scaled = np.where(np.isnan(given), given.T, given) / np.outer(spread, spread)
    symmetric = np.allclose(scaled, scaled.T) and (np.abs(scaled) < 1.001).all()
    if symmetric and np.triu(scaled, 1).any():
        raise ValueError(
            "The data are a correlation or covariance matrix, and their rows would be "
            "taken for observations. Pass the raw data, or fit from correlations with "
            "OLS.from_correlation(formula, corr, nobs) or PCR.from_correlation."
        )


def extreme_notes(parts: Iterable[tuple[Sequence[str], Floats]]) -> Iterator[str]:
    """Describe values such as -999 in matrices; a column without a name is skipped."""
    found = [
        f"{name} ({abridged([f'{v:g}' for v in np.unique(values)], 3)} in "
        f"{len(values):,} of {len(matrix):,} rows)"
        for names, matrix in parts
        if len(matrix) >= MIN_ROWS and matrix.size
        for name, values in _extremes(names, matrix)
    ]
    if found:
        mend = "If such a value is a code for a missing one, replace it with NaN."
        yield f"A few rows hold nearly all the variance of {abridged(found, 3)}. {mend}"


def _extremes(names: Sequence[str], matrix: Floats) -> Iterator[tuple[str, Floats]]:
    suspects = [at for at in _peaked(matrix) if names[at]]
    most = int(FEW * len(matrix))
    for block in blocks(len(suspects), len(matrix)):
        ordered = np.sort(np.ascontiguousarray(matrix.T[suspects[block]]))
        squares = (ordered - ordered[:, [len(matrix) // 2]]) ** 2
        top = np.sort(squares)[:, : -most - 2 : -1]
        holds = np.cumsum(top[:, :-1], axis=1) >= SHARE * squares.sum(axis=1)[:, None]
        # Where the other rows are all alike, as in a rare dummy, nothing is amiss.
        cuts = holds & (top[:, :-1] > GAP**2 * top[:, 1:]) & (top[:, 1:] > 0)
        for at in np.flatnonzero(cuts.any(axis=1)):
            limit = top[at, np.flatnonzero(cuts[at])[-1]]
            yield names[suspects[block][at]], ordered[at, squares[at] >= limit]


def _peaked(matrix: Floats) -> Ints:
    """Rule out most columns without sorting them."""
    mean = matrix.mean(axis=0)
    spread, squares = np.zeros((2, len(mean)))
    for down in blocks(*matrix.shape):
        tile = matrix[down] - mean
        spread += np.abs(tile, out=tile).sum(axis=0)
        squares += column_squares(tile)
    return np.flatnonzero(spread < PEAKED * np.sqrt(len(matrix) * squares))
