"""Write paragraphs, tables and figures to a Word file, in APA style."""

import io
import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.report import apa, rounding
from dimred.report.blocks import Column, Facts, Grid, Table, span
from dimred.report.plots.canvas import Figure
from dimred.report.rounding import PValue, format_column, is_missing, is_number
from dimred.report.text_width import label

try:
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls
    from docx.shared import Inches, Pt
except ImportError as error:
    raise ImportError(
        "Writing Word files needs python-docx: pip install python-docx."
    ) from error

TEXT_WIDTH = 6.5  # inches
INDENT, CENTRED = Inches(0.5), WD_ALIGN_PARAGRAPH.CENTER
MOST_ROWS_ON_A_PAGE = 35
MOST_CELLS = 20_000
RULE = 'w:val="single" w:sz="6" w:color="000000"'
TABLE_STYLE = (
    f"<w:tblPr {nsdecls('w')}><w:tblBorders><w:top {RULE}/><w:bottom {RULE}/>"
    '</w:tblBorders><w:tblCellMar><w:left w:w="50" w:type="dxa"/>'
    '<w:right w:w="50" w:type="dxa"/></w:tblCellMar></w:tblPr>',
    f'<w:tblStylePr {nsdecls("w")} w:type="firstRow"><w:trPr><w:tblHeader/></w:trPr>'
    f"<w:tcPr><w:tcBorders><w:bottom {RULE}/></w:tcBorders></w:tcPr></w:tblStylePr>",
)
SYMBOLS = {
    **dict.fromkeys(["P>|t|", "P (perm.)", "pvalue", "PR(>F)"], "p"),
    **dict.fromkeys(["std err", "std_err"], "SE"),
    **dict.fromkeys(["std coef", "std_coef"], "β"),
    "coef": "B",
    "chi2": "χ²",
}
STATISTICS = {"t", "z", "F", "β", "F change", "χ²", "VIF"}
STARS = "*p < .05. **p < .01. ***p < .001."
LATIN = "(SE|SD|df|[BFMNRfnprtz])"
# In a sentence, a symbol stands before its value; in a heading, it stands alone.
IN_SENTENCE = re.compile(rf"(?<![^ (Δ*]){LATIN}(?=²| value|(?:\([\d., ]+\))? [=<>] )")
IN_HEADING = re.compile(rf"(?<![^ Δ]){LATIN}(?=²|$| )")
MINUS = re.compile(r"(?<![^\s\[(])-(?=[\d.∞])")
LOWER_LIMIT = re.compile(r"(?:ci|gain)_lower|\[(0\.\d+|\d(?:\.\d+)?e-\d+)")


class Paper:
    """A document that numbers its tables and figures."""

    def __init__(self) -> None:
        self.document, self.counts = docx.Document(), {"Table": 0, "Figure": 0}
        self.document.core_properties.author = ""
        self.document.core_properties.comments = ""
        section, styles = self.document.sections[0], self.document.styles
        section.left_margin = section.right_margin = Inches(1)
        font = styles["Normal"].font
        font.name, font.size = "Times New Roman", Pt(12)
        self.cell_style = styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH)
        self.cell_style.base_style, self.cell_style.font.size = styles["Normal"], Pt(10)
        spacing = self.cell_style.paragraph_format
        spacing.space_before = spacing.space_after = Pt(2)
        spacing.line_spacing = 1
        ruled = styles.add_style("APA Table", WD_STYLE_TYPE.TABLE)
        ruled.element.extend(map(parse_xml, TABLE_STYLE))

    def add(self, *items: str | Facts | Table) -> None:
        for item in items:
            if isinstance(item, Facts):
                frame = pd.Series(item.values, dtype=object).to_frame("Value")
                self.table(Table(frame, item.title))
            elif isinstance(item, Table):
                self.table(item)
            else:
                for line in filter(str.strip, item.splitlines()):
                    text = self.paragraph(first_line_indent=INDENT, space_before=Pt(10))
                    _set(text, line, IN_SENTENCE)

    def paragraph(self, **formats: Any) -> Any:
        paragraph = self.document.add_paragraph()
        for name, value in formats.items():
            setattr(paragraph.paragraph_format, name, value)
        return paragraph

    def caption(self, kind: str, title: str) -> None:
        self.counts[kind] += 1
        number = self.paragraph(space_before=Pt(18), keep_with_next=True)
        number.add_run(f"{kind} {self.counts[kind]}").bold = True
        if title:
            self.paragraph(keep_with_next=True).add_run(label(title)).italic = True

    def table(self, table: Table) -> None:
        if table.frame.size > MOST_CELLS:
            raise ValueError(
                f"A table of {table.frame.size:,} cells is too large for Word; the "
                f"limit is {MOST_CELLS:,}. Pass fewer rows, or save it with to_csv."
            )
        self.caption("Table", table.title)
        if table.df is not None and "t" in (frame := table.frame.copy()):
            df = pd.Series(table.df, frame.index).where(frame["t"].notna())
            frame.insert(list(frame).index("t") + 1, "df", df)
            table = replace(table, frame=frame)
        grid = Grid("", _columns(_with_headings(table)))
        for number, panel in enumerate(grid.panels()):
            if number:
                self.document.add_paragraph()
            # Word wraps long names, so they need no shortening.
            self.panel([grid.columns[0], *panel[1:]], span(panel[:1]), span(panel))
        if note := f"{table.note} {STARS if table.starred is not None else ''}".strip():
            paragraph = self.document.add_paragraph(style=self.cell_style)
            paragraph.add_run("Note. ").italic = True
            _set(paragraph, note, IN_SENTENCE)

    def panel(self, columns: list[Column], name_width: int, total: int) -> None:
        table = self.document.add_table(0, len(columns), "APA Table")
        table.autofit = False
        widths = np.array([name_width, *(c.width for c in columns[1:])]) + 2.0
        for column, share in zip(table.columns, widths / widths.sum(), strict=True):
            column.width = Inches(TEXT_WIDTH * share)
        for row in range(len(columns[0].cells) + 1):
            for cell, column in zip(table.add_row().cells, columns, strict=True):
                paragraph = cell.paragraphs[0]
                text = column.cells[row - 1] if row else column.header
                paragraph.style = self.cell_style
                together = row < len(column.cells) <= MOST_ROWS_ON_A_PAGE
                paragraph.paragraph_format.keep_with_next = together
                if column.kind == "number":
                    paragraph.alignment = CENTRED
                _set(paragraph, text, None if row else IN_HEADING)
                for run in paragraph.runs:
                    run.bold = row - 1 in column.marked or None
                    run.font.size = Pt(9) if total > 88 else None

    def figure(self, title: str, figure: Figure) -> None:
        self.caption("Figure", title)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=300, bbox_inches="tight")
        wide, high = figure.get_size_inches()
        width = min(wide, TEXT_WIDTH, 8 * wide / high)
        self.document.add_picture(image, width=Inches(width))

    def save(self, path: Any) -> None:
        """Write the file, ending with the works that it cites."""
        text = " ".join(paragraph.text for paragraph in self.document.paragraphs)
        if cited := list(apa.cited_in(text)):
            heading = self.paragraph(alignment=CENTRED, page_break_before=True)
            heading.add_run("References").bold = True
        for entry in cited:
            paragraph = self.paragraph(left_indent=INDENT, first_line_indent=-INDENT)
            for number, part in enumerate(entry.split("*")):
                paragraph.add_run(part).italic = number % 2 == 1
        self.document.save(path if hasattr(path, "write") else str(path))


def _set(paragraph: Any, text: str, symbols: re.Pattern[str] | None) -> None:
    """Add text with true minus signs, and with any statistical symbols in italics."""
    text = MINUS.sub("−", label(text))
    for number, part in enumerate(symbols.split(text) if symbols else [text]):
        if part:
            paragraph.add_run(part).italic = number % 2 == 1 or None


def _columns(table: Table) -> list[Column]:
    """Round each column as APA does, and join pairs of limits into intervals."""
    (names, *plain), styles = table.formatted().columns, _styles(table)
    columns: list[Column] = []
    for column, (name, values) in zip(plain, table.frame.items(), strict=True):
        header = SYMBOLS.get(str(name), column.header)
        cells = [_cell(value, styles[name]) for value in values]
        if table.starred is not None and name in table.starred:
            for row, pvalue in enumerate(table.starred[name]):
                cells[row] += "*" * sum(pvalue < level for level in apa.STAR_LEVELS)
        lower = LOWER_LIMIT.fullmatch(columns[-1].header) if columns else None
        if lower and header.endswith(("]", "_upper")):
            level = 1 - 2 * float(lower[1]) if lower[1] else table.level
            pairs = zip(columns.pop().cells, cells, strict=True)
            cells = [f"[{low}, {high}]" if low else "" for low, high in pairs]
            header = f"{100 * level:g}% CI" if level else "CI"
        columns.append(replace(column, header=header, cells=cells))
    return [names, *columns]


def _styles(table: Table) -> dict[Hashable, apa.Style]:
    """Choose each column's rounding. Those in the data's units share their decimals."""
    frame = table.frame
    styles: dict[Hashable, apa.Style]
    styles = {n: apa.degrees for n in frame if re.match(r"df(\d|\b|_)", str(n))}
    styles |= {n: apa.statistic for n in frame if SYMBOLS.get(str(n), n) in STATISTICS}
    styles |= dict.fromkeys(table.share_columns, apa.share)
    styles |= dict.fromkeys(table.pvalues, apa.probability)
    in_units = frame.to_numpy(object)[:, [name not in styles for name in frame]]
    small = np.quantile(rounding.magnitudes(in_units.flat) or [1], 0.25)
    decimals = 2 + int(small < 0.1) + int(small < 0.01)
    return defaultdict(lambda: partial(apa.number, digits=1, decimals=decimals), styles)


def _with_headings(table: Table) -> Table:
    """Turn an index's outer level into heading rows, above indented names.

    A row whose inner name is empty holds the heading's own figures.
    """
    index = table.frame.index
    if index.nlevels == 1:
        return table
    names, rows = [], []
    for row, (outer, *inner) in enumerate(index):
        own = label(tuple(inner))
        if not row or outer != index[row - 1][0]:
            names.append(label(outer))
            rows.append(-1 if own else row)
        if own:
            names.append("    " + own)
            rows.append(row)
    frame = table.frame.astype(object).reset_index(drop=True).reindex(rows)
    return replace(table, frame=frame.set_axis(names).rename_axis(index.names[-1]))


def _cell(value: Any, style: apa.Style) -> str:
    if is_missing(value):
        return ""
    style = apa.probability if isinstance(value, PValue) else style
    return style(value) if is_number(value) else format_column([value])[0]
