"""A titled set of tables that shows itself as text, HTML, LaTeX or CSV."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from dimred.report import html, latex, spreadsheet, text
from dimred.report.blocks import Facts, Table
from dimred.report.grid import FactSheet, Grid
from dimred.report.text_width import label

if TYPE_CHECKING:
    from statsmodels.iolib.table import SimpleTable


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """The report of a fit or a diagnosis.

    Parameters
    ----------
    title : str
        The heading.
    blocks : sequence of Facts or Table
        What to show, from the top down.
    notes : sequence of str
        Sentences to number and print below.

    Examples
    --------
    >>> frame = pd.DataFrame({"coef": [1.5], "P>|t|": [1e-5]}, index=["age"])
    >>> facts = Facts({"R-squared": 0.72814, "No. Observations": 23})
    >>> Summary("A Fit", [facts, Table(frame, pvalues=["P>|t|"])], ["Made up."])
                                        A Fit
    ==============================================================================
    R-squared:                      0.728   No. Observations:                   23
    ==============================================================================
                coef         P>|t|
    ------------------------------------------------------------------------------
    age        1.500        <0.001
    ==============================================================================
    <BLANKLINE>
    Notes:
    [1] Made up.
    """

    title: str
    blocks: Sequence[Facts | Table]
    notes: Sequence[str] = ()

    @property
    def tables(self) -> list[SimpleTable]:
        """Each block as a statsmodels ``SimpleTable`` of rounded text."""
        from dimred.report.simple_table import BlockTable

        return [BlockTable(block.formatted()) for block in self.blocks]

    @property
    def frames(self) -> list[pd.DataFrame]:
        """Each block as a frame, unrounded and with its names in full."""
        return [block.frame.copy() for block in self.blocks]

    def as_text(self) -> str:
        """The summary as plain text, at most 100 columns wide."""
        return text.render(*self._formatted())

    def as_html(self) -> str:
        """The summary as HTML."""
        return html.render(*self._formatted())

    def as_latex(self, *, caption: str | None = None, label: str | None = None) -> str:
        """The summary as LaTeX, for a document that loads the booktabs package.

        A ``caption`` or ``label`` makes it a numbered table, captioned by default
        with the title.
        """
        title, blocks, notes = self._formatted()
        if caption is None and label is None:
            return latex.render(title, blocks, notes)
        return latex.floated(latex.render("", blocks, notes), caption or title, label)

    def as_csv(self) -> str:
        """The summary as comma-separated values, unrounded.

        Text that a spreadsheet would take for a formula gets a leading apostrophe.
        """
        parts = [spreadsheet.lines([self.title])]
        for block in self.blocks:
            title = [block.title] if isinstance(block, Table) and block.title else []
            parts.append(spreadsheet.lines(title) + spreadsheet.table(block.frame))
        return "\n".join(filter(None, [*parts, spreadsheet.lines(self.notes)]))

    def _formatted(self) -> tuple[str, list[FactSheet | Grid], list[str]]:
        blocks = [block.formatted() for block in self.blocks]
        return label(self.title), blocks, [label(note) for note in self.notes]

    def __repr__(self) -> str:
        return text.printable(self.as_text())

    _repr_html_ = as_html


class Displayed:
    """A mixin that makes an object with a ``summary()`` show it.

    A dataclass needs ``repr=False``, or its generated ``repr`` takes precedence.

    Examples
    --------
    >>> class Count(Displayed):
    ...     def summary(self):
    ...         return Summary("Count", [Facts({"Rows": 13})])
    >>> "Rows:" in repr(Count())
    True
    """

    def summary(self) -> Summary:
        """Describe the object; subclasses supply this."""
        raise NotImplementedError

    def __str__(self) -> str:
        return str(self.summary())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.summary().as_html()
