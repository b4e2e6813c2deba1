"""Render a summary as HTML that takes its colours from the page around it."""

import html

from dimred.report.blocks import Column, FactSheet, Grid, Page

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
    parts = ['<div class="dimred tex2jax_ignore mathjax_ignore">', STYLE]
    if page.title:
        parts.append(f'<div class="title">{escape(page.title)}</div>')
    if page.findings:
        parts.append(f"<p>{escape(page.findings)}</p>")
    for block in page.blocks:
        parts.append(_grid(block) if isinstance(block, Grid) else _facts(block))
    if page.notes:
        parts += ["<ol>", *(f"<li>{escape(note)}</li>" for note in page.notes), "</ol>"]
    return "\n".join([*parts, "</div>"])


def escape(text: str) -> str:
    """Keep text from being read as markup or as mathematics."""
    return html.escape(text).translate(MATH_DELIMITERS)


def _facts(sheet: FactSheet) -> str:
    rows = []
    for row in sheet.rows:
        cells = [f"<th{WORDS}>{escape(k)}</th><td>{escape(v)}</td>" for k, v in row]
        rows.append("".join(cells) + "<th></th><td></td>" * (2 - len(row)))
    for name, value in (map(escape, fact) for fact in sheet.long):
        rows.append(f'<th{WORDS}>{name}</th><td{WORDS} colspan="3">{value}</td>')
    return _table("", rows)


def _grid(grid: Grid) -> str:
    caption = f"<caption>{escape(grid.title)}</caption>" if grid.title else ""
    head, *rows = map("".join, zip(*map(_cells, grid.columns), strict=True))
    return _table(f"{caption}<thead><tr>{head}</tr></thead>", rows)


def _cells(column: Column) -> list[str]:
    header, *texts = column.markup(escape, "<strong>{}</strong>")
    tag = "th" if column.kind == "name" else "td"
    style = "" if column.kind == "number" else WORDS
    return [f"<th{style}>{header}</th>", *(f"<{tag}{style}>{t}</{tag}>" for t in texts)]


def _table(head: str, rows: list[str]) -> str:
    body = "".join(f"<tr>{row}</tr>\n" for row in rows)
    return f"<table>{head}<tbody>\n{body}</tbody></table>"
