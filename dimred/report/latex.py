"""Render a summary as LaTeX tables, which need the booktabs package."""

import re
from collections.abc import Sequence

from dimred.report.blocks import Column, FactSheet, Grid, Kind, Page

GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi "
    "mathrm{o} pi rho varsigma sigma tau upsilon phi chi psi omega"
)
ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # After a line break, a bare bracket or star would be read as its argument.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {chr(ord("α") + i): f"$\\{name}$" for i, name in enumerate(GREEK.split())}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": r"\textsuperscript{2}",
        "×": r"$\times$",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "≠": r"$\neq$",
        "√": r"$\surd$",
        "Δ": r"$\Delta$",
    }
)
MINUS = re.compile(r"(?<![\w-])-(?=\d|inf\b)")
EM_PER_CHARACTER = 0.45


def render(page: Page) -> str:
    """Give the title, the findings, a tabular for each block or panel, the notes."""
    parts = [_bold(escape(page.title))] if page.title else []
    if page.findings:
        parts.append(rf"\parbox{{\linewidth}}{{{escape(page.findings)}}}")
    for block in page.blocks:
        if isinstance(block, Grid):
            parts += [_panel(block, panel) for panel in block.panels()]
        else:
            parts.append(_facts(block))
    tables = "\n\n\\medskip\n".join(parts)
    numbered = [
        rf"\noindent{{\footnotesize [{number}] {escape(note)}\par}}"
        for number, note in enumerate(page.notes, start=1)
    ]
    return "\n".join([r"\begin{center}\small", tables, r"\end{center}", *numbered])


def floated(body: str, caption: str, label: str | None) -> str:
    """Wrap rendered tables in a numbered ``table`` environment."""
    if label is not None and not re.fullmatch(r"[\w:.\-]+", label, re.ASCII):
        raise ValueError(
            f"label may hold letters, digits and _ : . - only, not {label!r}."
        )
    lines = [r"\begin{table}", rf"\caption{{{escape(caption)}}}"]
    lines += [rf"\label{{{label}}}"] if label else []
    return "\n".join([*lines, body, r"\end{table}"])


def escape(text: str) -> str:
    """Keep text from being read as commands, and set minus signs as such."""
    return MINUS.sub("$-$", text.translate(ESCAPES))


def _bold(code: str) -> str:
    return rf"\textbf{{{code}}}"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _tabular(alignment: str, lines: Sequence[str]) -> str:
    opening = rf"\begin{{tabular}}{{{alignment}}}"
    return "\n".join([opening, *lines, r"\bottomrule", r"\end{tabular}"])


def _facts(sheet: FactSheet) -> str:
    rows = [[escape(text) for fact in row for text in fact] for row in sheet.rows]
    rows += [
        [escape(name), rf"\multicolumn{{3}}{{p{{24em}}}}{{{escape(value)}}}"]
        for name, value in sheet.long
    ]
    return _tabular("lrlr", [r"\toprule", *map(_row, rows)])


def _panel(grid: Grid, columns: list[Column]) -> str:
    # A paper needs its names whole, even if the table must then be scaled.
    names = [column for column in grid.columns if column.kind is Kind.NAME]
    title, columns = grid.title, names + columns[len(names) :]
    caption = rf"\multicolumn{{{len(columns)}}}{{c}}{{{_bold(escape(title))}}}"
    lines = [_row([caption])] if title else []
    lines += [r"\toprule", _row([escape(c.header) for c in columns]), r"\midrule"]
    lines += map(_row, zip(*map(_cells, columns), strict=True))
    return _tabular("".join(map(_alignment, columns)), lines)


def _alignment(column: Column) -> str:
    if column.kind is Kind.NUMBER:
        return "r"
    wraps = column.limit is not None and column.width >= column.limit
    return f"p{{{EM_PER_CHARACTER * column.width:.0f}em}}" if wraps else "l"


def _cells(column: Column) -> list[str]:
    cells = [escape(cell) for cell in column.cells]
    return [_bold(c) if row in column.marked else c for row, c in enumerate(cells)]
