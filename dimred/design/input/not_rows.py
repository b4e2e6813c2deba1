"""Refuse a table whose rows are not all observations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dimred.design.input import columns
from dimred.design.input.table import InputTable
from dimred.design.names import listed

# A corner of the table is enough to tell.
TOP_ROWS, CORNER = 30, 60
MAX_VARIABLES = 10_000


def refuse_header_rows(table: InputTable) -> None:
    """Refuse rows of question texts or units between the header and the numbers."""
    top = table.frames[0].iloc[:TOP_ROWS, :CORNER]
    if top.select_dtypes(["number", "bool"]).head(1).notna().any(axis=None):
        return
    cells = top.to_numpy(dtype=object)
    filled = top.notna().to_numpy() & ~_where(cells, columns.is_missing_code)
    figures = _where(cells, columns.is_figure) & filled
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


def _where(cells: np.ndarray, test: Callable[[Any], bool]) -> np.ndarray:
    return np.vectorize(test, otypes=[bool])(cells)


def refuse_correlations(table: InputTable) -> None:
    """Refuse a correlation or covariance matrix, or one triangle of it."""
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
