"""A titled set of tables that shows itself as text, HTML, LaTeX, CSV or Word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from dimred.report import html, latex, spreadsheet, text
from dimred.report.apa import Paragraph
from dimred.report.blocks import Facts, Page, Table
from dimred.report.text_width import label

if TYPE_CHECKING:
    from statsmodels.iolib.table import SimpleTable

PVALUE_COLUMN = re.compile(r"pvalue|^p$|^PR\(>")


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
    findings : sequence of str
        What was found, in plain sentences that open the summary.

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
    findings: Sequence[str] = ()

    @property
    def tables(self) -> "list[SimpleTable]":
        """Each block as a statsmodels ``SimpleTable`` of rounded text."""
        from dimred.report.simple_table import BlockTable

        return [BlockTable(block.formatted()) for block in self.blocks]

    @property
    def frames(self) -> list[pd.DataFrame]:
        """Each block as a frame, unrounded and with its names in full."""
        return [block.frame.copy() for block in self.blocks]

    def as_text(self) -> str:
        """The summary as plain text, at most 100 columns wide."""
        return text.render(self._page())

    def as_html(self) -> str:
        """The summary as HTML."""
        return html.render(self._page())

    def as_latex(self, *, caption: str | None = None, label: str | None = None) -> str:
        """The summary as LaTeX, for a document that loads the booktabs package.

        A ``caption`` or ``label`` makes it a numbered table, captioned by default
        with the title, and leaves out the findings.
        """
        page = self._page()
        if caption is None and label is None:
            return latex.render(page)
        body = latex.render(Page(page.blocks, notes=page.notes))
        return latex.floated(body, caption or page.title, label)

    def as_csv(self) -> str:
        """The summary as comma-separated values, unrounded.

        Text that a spreadsheet would take for a formula gets a leading apostrophe.
        """
        parts = [spreadsheet.lines([self.title])]
        for block in self.blocks:
            title = [block.title] if block.title else []
            parts.append(spreadsheet.lines(title) + spreadsheet.table(block.frame))
        parts.append(spreadsheet.lines([*self.findings, *self.notes]))
        return "\n".join(filter(None, parts))

    def to_docx(self, path: Any) -> None:
        """Write the findings, tables and notes to a Word file; see `to_docx`."""
        to_docx(path, self)

    def _titled(self) -> list[Facts | Table]:
        return [replace(one, title=one.title or self.title) for one in self.blocks]

    def _page(self) -> Page:
        blocks = [block.formatted() for block in self.blocks]
        notes, findings = list(map(label, self.notes)), label(" ".join(self.findings))
        return Page(blocks, label(self.title), notes, findings)

    def __repr__(self) -> str:
        return text.printable(self.as_text())

    _repr_html_ = as_html


class Displayed:
    """A mixin that makes an object with a ``summary()`` show it.

    A dataclass needs ``repr=False``, or its generated ``repr`` takes precedence.
    """

    def summary(self) -> Summary:
        """Describe the object; subclasses supply this."""
        raise NotImplementedError

    def paragraph(self) -> Paragraph:
        """Write the methods and results for a paper, in APA style."""
        raise NotImplementedError

    def _paper_tables(self) -> list[Table]:
        """Return the tables that go with the paragraph."""
        return [one for one in self.summary()._titled() if isinstance(one, Table)]

    def to_docx(self, path: Any) -> None:
        """Write the paragraph and its APA tables to a Word file; see `to_docx`."""
        to_docx(path, self)

    def __str__(self) -> str:
        return str(self.summary())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def to_docx(path: Any, *reports: Any) -> None:
    """Write paragraphs, APA tables and figures to a Word file, with their references.

    It needs python-docx, and replaces any file at ``path``.

    Parameters
    ----------
    path : str, Path or binary file
    *reports
        In order: fits and reports, each written as its ``paragraph()`` and its tables;
        summaries, written whole; matplotlib figures; frames; and text. Tables and
        figures are numbered. For a title of your own, pass a figure or a frame as
        ``{"The title": figure}``.

    Examples
    --------
    >>> import io
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.PCR.from_formula("kbit ~ .", df).fit()
    >>> file = io.BytesIO()  # or a name, such as "results.docx"
    >>> dimred.to_docx(file, res.summary(), {"Loadings": res.plot_loadings()})
    """
    from dimred.report import word

    if not (isinstance(path, str | PathLike) or hasattr(path, "write")) or not reports:
        raise TypeError(
            "to_docx needs the file's name and then what to write, as in "
            "to_docx('results.docx', res)."
        )
    paper, said = word.Paper(), {one for one in reports if isinstance(one, str)}
    for report in reports:
        _write(paper, report, said)
    paper.save(path)


def _write(paper: Any, report: Any, said: set[Any], title: str = "") -> None:
    """Add a report, without the text or shared sentences that are already ``said``."""
    if isinstance(report, Displayed):
        text = "" if (whole := report.paragraph()) in said else str(whole)
        shared = getattr(getattr(report, "components", report), "_background", ())
        for _, sentence in said.intersection(shared):
            text = text.replace(f" {sentence}", "")
        said.update(shared)
        paper.add(text, *report._paper_tables())
    elif isinstance(report, Summary):
        paper.add(" ".join(report.findings), *report._titled(), " ".join(report.notes))
    elif isinstance(report, pd.DataFrame | pd.Series):
        frame, known = pd.DataFrame(report), report.attrs.get("to_docx", {})
        tests = [name for name in frame if PVALUE_COLUMN.search(str(name))]
        title, names = title or known.get("title", ""), known.get("names", {})
        frame = frame.rename(index=names, columns=names)
        paper.add(Table(frame, title, tests, level=known.get("level")))
    elif isinstance(report, dict):
        for key, one in report.items():
            _write(paper, one, said, str(key))
    elif hasattr(report, "savefig"):
        paper.figure(title, report)
    elif isinstance(report, str | Table):
        paper.add(report)
    else:
        raise TypeError(
            "to_docx writes dimred's fits, reports and summaries, and figures, frames "
            f"and text, but not a {type(report).__name__}."
        )
