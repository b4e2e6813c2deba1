"""Render a summary as LaTeX tables, which need the booktabs package."""

import re
from collections.abc import Sequence

from dimred.report.blocks import Column, FactSheet, Grid, Page

GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi "
    "mathrm{o} pi rho varsigma sigma tau upsilon phi chi psi omega"
)
SIGNS = {"×": "times", "≤": "leq", "≥": "geq", "≈": "approx", "≠": "neq", "√": "surd"}
ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    # After a line break, a bare bracket or star would be read as its argument.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {chr(ord("α") + i): f"$\\{name}$" for i, name in enumerate(GREEK.split())}
    | {char: f"$\\{name}$" for char, name in SIGNS.items()}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "²": r"\textsuperscript{2}",
        "−": "$-$",
        "Δ": r"$\Delta$",
    }
)
BOLD = r"\textbf{{{}}}"
MINUS = re.compile(r"(?<![\w-])-(?=\d|inf\b)")
EM_PER_CHARACTER = 0.45


def render(page: Page) -> str:
    parts = [BOLD.format(escape(page.title))] if page.title else []
    if page.findings:
        parts.append(rf"\parbox{{\linewidth}}{{{escape(page.findings)}}}")
    for block in page.blocks:
        if isinstance(block, Grid):
            parts += [_panel(block, panel) for panel in block.panels()]
        else:
            parts.append(_facts(block))
    lines = [r"\begin{center}\small", "\n\n\\medskip\n".join(parts), r"\end{center}"]
    for number, note in enumerate(page.notes, start=1):
        lines.append(rf"\noindent{{\footnotesize [{number}] {escape(note)}\par}}")
    return "\n".join(lines)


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


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _tabular(alignment: str, lines: Sequence[str]) -> str:
    opening = rf"\begin{{tabular}}{{{alignment}}}"
    return "\n".join([opening, *lines, r"\bottomrule", r"\end{tabular}"])


def _facts(sheet: FactSheet) -> str:
    rows = [[escape(text) for fact in row for text in fact] for row in sheet.rows]
    for name, value in (map(escape, fact) for fact in sheet.long):
        rows.append([name, rf"\multicolumn{{3}}{{p{{24em}}}}{{{value}}}"])
    return _tabular("lrlr", [r"\toprule", *map(_row, rows)])


def _panel(grid: Grid, columns: list[Column]) -> str:
    # A paper needs its names whole, even if the table must then be scaled.
    names = [column for column in grid.columns if column.kind == "name"]
    columns = names + columns[len(names) :]
    cells = [column.markup(escape, BOLD) for column in columns]
    head, *rows = map(_row, zip(*cells, strict=True))
    lines = [r"\toprule", head, r"\midrule", *rows]
    if grid.title:
        title = BOLD.format(escape(grid.title))
        lines.insert(0, rf"\multicolumn{{{len(columns)}}}{{c}}{{{title}}} \\")
    return _tabular("".join(map(_alignment, columns)), lines)


def _alignment(column: Column) -> str:
    if column.limit and column.width >= column.limit:
        return f"p{{{EM_PER_CHARACTER * column.width:.0f}em}}"
    return "r" if column.kind == "number" else "l"
