"""Render a summary as HTML that takes its colours from the page around it."""

import html

from dimred.report.blocks import Column, FactSheet, Grid, Kind, Page

# Translucent grey shows on light and dark pages alike. Naming the class twice
# outranks the table rules of notebook themes.
STYLE = """<style>
.dimred.dimred {display: grid; grid-template-columns: minmax(0, max-content);
 overflow-x: auto; font-variant-numeric: tabular-nums}
.dimred.dimred table {width: 100%; margin: 0 0 1em; table-layout: auto;
 border-collapse: collapse; border: solid #888c; border-width: 2px 0; color: inherit}
.dimred.dimred caption {caption-side: top; padding: .3em 0; text-align: left;
 font-weight: bold; color: inherit}
.dimred.dimred thead {border-bottom: 1px solid #888c}
.dimred.dimred tbody tr {background: none}
.dimred.dimred tbody tr:nth-child(even) {background: #8881}
.dimred.dimred tbody tr:hover {background: #8883}
.dimred.dimred th, .dimred.dimred td {padding: .2em .7em; border: none;
 text-align: right; vertical-align: top; white-space: nowrap}
.dimred.dimred thead th {vertical-align: bottom; white-space: normal}
.dimred.dimred tbody th {font-weight: normal}
.dimred.dimred .words {text-align: left; white-space: normal; max-width: 32em;
 overflow-wrap: break-word}
.dimred.dimred .title {margin: .4em 0; font-size: 1.15em; font-weight: bold}
.dimred.dimred ol, .dimred.dimred p {width: 0; min-width: max(100%, 30em);
 box-sizing: border-box; margin: 0 0 .8em; text-align: left}
.dimred.dimred ol {padding-left: 1.8em; font-size: .92em}
</style>"""

# MathJax looks for its delimiters within one text node, so each gets its own.
MATH_DELIMITERS = str.maketrans({"$": "<span>$</span>", "\\": "<span>\\</span>"})
WORDS = ' class="words"'


def render(page: Page) -> str:
    """Give the title, the findings, a table for each block, and the notes."""
    parts = ['<div class="dimred tex2jax_ignore mathjax_ignore">', STYLE]
    if page.title:
        parts.append(f'<div class="title">{escape(page.title)}</div>')
    if page.findings:
        parts.append(f"<p>{escape(page.findings)}</p>")
    for block in page.blocks:
        parts.append(_table(block) if isinstance(block, Grid) else _facts(block))
    if page.notes:
        parts += ["<ol>", *(f"<li>{escape(note)}</li>" for note in page.notes), "</ol>"]
    return "\n".join([*parts, "</div>"])


def escape(text: str) -> str:
    """Keep text from being read as markup or as mathematics."""
    return html.escape(text).translate(MATH_DELIMITERS)


def _facts(sheet: FactSheet) -> str:
    rows = [
        "".join(f"<th{WORDS}>{escape(k)}</th><td>{escape(v)}</td>" for k, v in row)
        + "<th></th><td></td>" * (2 - len(row))
        for row in sheet.rows
    ]
    rows += [
        f'<th{WORDS}>{escape(name)}</th><td{WORDS} colspan="3">{escape(value)}</td>'
        for name, value in sheet.long
    ]
    return f"<table>{_body(rows)}</table>"


def _table(grid: Grid) -> str:
    caption = f"<caption>{escape(grid.title)}</caption>" if grid.title else ""
    head = "".join(f"<th{_class(c)}>{escape(c.header)}</th>" for c in grid.columns)
    rows = ["".join(row) for row in zip(*map(_cells, grid.columns), strict=True)]
    return f"<table>{caption}<thead><tr>{head}</tr></thead>{_body(rows)}</table>"


def _body(rows: list[str]) -> str:
    return "<tbody>\n" + "".join(f"<tr>{row}</tr>\n" for row in rows) + "</tbody>"


def _class(column: Column) -> str:
    return "" if column.kind is Kind.NUMBER else WORDS


def _cells(column: Column) -> list[str]:
    tag = "th" if column.kind is Kind.NAME else "td"
    texts = [escape(cell) for cell in column.cells]
    for row in column.marked:
        texts[row] = f"<strong>{texts[row]}</strong>"
    opening = f"<{tag}{_class(column)}>"
    return [f"{opening}{text}</{tag}>" for text in texts]
