"""The two kinds of block that a summary is made of."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from dimred.report.grid import NARROWEST_PAGE, Column, Fact, FactSheet, Grid, Kind
from dimred.report.rounding import (
    PValue,
    format_column,
    is_missing,
    is_number,
    magnitudes,
)
from dimred.report.text_width import label, width

LONGEST_PAIRED_FACT = NARROWEST_PAGE // 2 - 3
ESTIMATE = re.compile(r"coef|t|\[[\d.e-]+|[\d.]+\]")


@dataclass(frozen=True)
class Facts:
    """Labelled values, shown in two columns as at the head of a statsmodels summary.

    Parameters
    ----------
    values : mapping
        Label to text or number. A fact too long for half a line gets a whole one,
        below the others.
    n_left : int, optional
        How many go on the left. The default is half.

    Examples
    --------
    >>> Facts({"R-squared": 0.72814, "No. Observations": 23}).frame
                        value
    R-squared         0.72814
    No. Observations       23
    """

    values: Mapping[str, Any]
    n_left: int | None = None

    @property
    def frame(self) -> pd.DataFrame:
        """The values, unrounded."""
        values = [float(v) if type(v) is PValue else v for v in self.values.values()]
        return pd.Series(values, list(self.values), dtype=object).to_frame("value")

    def formatted(self) -> FactSheet:
        """Round the values and pair them into rows."""
        sides: tuple[list[Fact], list[Fact]] = [], []
        long: list[Fact] = []
        n_left = self.n_left or (len(self.values) + 1) // 2
        for number, (name, value) in enumerate(self.values.items()):
            fact = Fact(label(name).removesuffix(":") + ":", format_column([value])[0])
            fits = width(fact.label + fact.value) <= LONGEST_PAIRED_FACT
            (sides[number >= n_left] if fits else long).append(fact)
        rows = [[fact for fact in row if fact] for row in zip_longest(*sides)]
        return FactSheet(rows, long)


@dataclass(frozen=True, eq=False)
class Table:
    """A frame to show, each column rounded to suit its values.

    Parameters
    ----------
    frame : DataFrame
        Numbers, text, or tuples of names. Missing values print as a dash.
    title : str
        Shown above the table.
    pvalues : sequence
        The columns that hold p-values.
    marked : DataFrame of bool, optional
        Cells to emphasize, with a star in text and in bold elsewhere. It may cover
        only some of the rows and columns.
    shares : sequence, optional
        Columns of proportions, which print with three decimals. By default
        that is all columns, in a table of nothing but proportions or correlations.

    Examples
    --------
    >>> frame = pd.DataFrame({"t": [5.2, 0.31], "p": [0.00004, 0.76]})
    >>> Table(frame, pvalues=["p"]).formatted().columns[-1].cells
    ['<0.001', '0.760']
    """

    frame: pd.DataFrame
    title: str = ""
    pvalues: Sequence[Hashable] = ()
    marked: pd.DataFrame | None = None
    shares: Sequence[Hashable] | None = None

    def formatted(self) -> Grid:
        """Turn every cell into text."""
        values = self.frame.to_numpy(dtype=object).T.tolist()
        shares = self.shares is None and not self.pvalues and _are_shares(values)
        columns = _name_columns(self.frame.index)
        for name, cells, marked in zip(
            self.frame.columns, values, self._marked_rows(), strict=True
        ):
            if name in self.pvalues:
                cells = [PValue(v) if is_number(v) else v for v in cells]
            texts = format_column(
                cells,
                shares=shares or name in (self.shares or ()),
                errors=self._errors(name),
            )
            columns.append(Column(label(name), texts, _kind(cells), marked))
        return Grid(label(self.title), columns)

    def _errors(self, name: Hashable) -> list[float] | None:
        """In a table of coefficients, give the sizes below which digits are noise."""
        if "std err" not in self.frame or not ESTIMATE.fullmatch(str(name)):
            return None
        return (
            [0.5] * len(self.frame) if name == "t" else self.frame["std err"].tolist()
        )

    def _marked_rows(self) -> list[frozenset[int]]:
        if self.marked is None:
            return [frozenset()] * self.frame.shape[1]
        flags = self.marked.reindex_like(self.frame).to_numpy(float, na_value=np.nan)
        return [frozenset(np.flatnonzero(flag == 1).tolist()) for flag in flags.T]


def _are_shares(columns: list[list[Any]]) -> bool:
    """Recognize a table of loadings, correlations or proportions."""
    largest = max((max(magnitudes(cells), default=0) for cells in columns), default=0)
    return len(columns) > 1 and 0.1 <= largest <= 1 + 1e-9


def _kind(cells: list[Any]) -> Kind:
    numeric = all(is_number(cell) or is_missing(cell) for cell in cells)
    return Kind.NUMBER if numeric else Kind.PROSE


def _name_columns(index: pd.Index) -> list[Column]:
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return [Column(label(level.name), _row_names(level), Kind.NAME) for level in levels]


def _row_names(level: pd.Index) -> list[str]:
    if level.dtype.kind == "f":
        return [f"{value:.10g}" for value in level]
    return [label(name) for name in level.tolist()]
