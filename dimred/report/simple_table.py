"""One block of a summary as the statsmodels table that its users expect."""

import re
from typing import Any

import pandas as pd
from statsmodels.iolib.table import SimpleTable

from dimred.report import html, latex, spreadsheet, text
from dimred.report.blocks import FactSheet, Grid, Page

ROUNDED_NEGATIVE = re.compile(r"-(inf|[\d.]+(e[-+]\d+)?)?")


class BlockTable(SimpleTable):
    """A ``SimpleTable`` that renders as it does in the summary, its text escaped."""

    def __init__(self, block: FactSheet | Grid) -> None:
        if isinstance(block, Grid):
            columns = [[column.header, *column.cells] for column in block.columns]
            rows = [list(row) for row in zip(*columns, strict=True)]
        else:
            facts = [*(sum(row, ()) for row in block.rows), *block.long]
            rows = [[*texts, "", ""][:4] for texts in facts]  # four cells to a row
        super().__init__(rows)
        self._block = block

    def as_text(self) -> str:
        """The table as plain text."""
        return text.render(Page([self._block]))

    def as_html(self) -> str:
        """The table as HTML."""
        return html.render(Page([self._block]))

    def as_latex_tabular(self) -> str:
        """The table as LaTeX, for the booktabs package."""
        return latex.render(Page([self._block]))

    def as_csv(self) -> str:
        """The table's rounded text as comma-separated values."""
        cells = pd.DataFrame(self.data)
        figures = cells.map(ROUNDED_NEGATIVE.fullmatch).notna()
        if isinstance(self._block, Grid):
            figures.iloc[0] = figures[0] = False
        cells = cells.where(figures, cells.map(spreadsheet.literal))
        return cells.to_csv(header=False, index=False, lineterminator="\n")

    def _repr_latex_(self, *args: Any, **options: Any) -> None:
        """Offer notebooks no LaTeX: MathJax cannot set a tabular."""

    def __repr__(self) -> str:
        return text.printable(self.as_text())

    __str__ = __repr__
    _repr_html_ = as_html
