"""Render a summary as plain text, 78 to 100 columns wide."""

import re
import sys
from collections.abc import Iterator
from itertools import zip_longest

from dimred.report.blocks import GUTTER, Column, FactSheet, Grid, Page, span
from dimred.report.text_width import width, wrap

NARROWEST_PAGE = 78
WIDEST_GUTTER = 8


def render(content: Page) -> str:
    blocks, title, notes, findings = content
    panels = [block.panels() if isinstance(block, Grid) else [] for block in blocks]
    page = max([NARROWEST_PAGE, *(span(panel) for each in panels for panel in each)])
    lines = [*_centred(title, page), "=" * page]
    if findings:
        lines += [*wrap(findings, page), "=" * page]
    for block, its_panels in zip(blocks, panels, strict=True):
        if isinstance(block, Grid):
            lines += _centred(block.title, page)
        else:
            lines += _facts(block, page)
        for number, panel in enumerate(its_panels):
            lines += [""] * (number > 0) + _panel(panel, page)
        lines.append("=" * page)
    if notes:
        lines += ["", "Notes:"]
    for number, note in enumerate(notes, start=1):
        lines += _hanging(f"[{number}] ", note, page)
    # Many Windows code pages have no superscripts.
    return re.sub(r"\b([RTQ])²", r"\g<1>2", "\n".join(map(str.rstrip, lines)))


def printable(text: str) -> str:
    """Escape the characters of users' names that ``print`` could not encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _centred(title: str, page: int) -> list[str]:
    lines = wrap(title, page) if title else []
    return [" " * ((page - width(line)) // 2) + line for line in lines]


def _hanging(lead: str, text: str, page: int) -> list[str]:
    indent = width(lead)
    if indent > page // 2:
        return wrap(lead + text, page)
    first, *rest = wrap(text, page - indent)
    return [lead + first, *(" " * indent + line for line in rest)]


def _facts(sheet: FactSheet, page: int) -> list[str]:
    sides = ((page - 3) // 2, (page - 2) // 2)
    lines = ["   ".join(map(_spread, row, sides)) for row in sheet.rows]
    for name, value in sheet.long:
        lines += _hanging(name + " ", value, page)
    return lines


def _spread(fact: tuple[str, str], room: int) -> str:
    return (" " * (room - width("".join(fact)))).join(fact)


def _panel(columns: list[Column], page: int) -> list[str]:
    spare, gaps = page - span(columns), max(1, len(columns) - 1)
    gutter = min(WIDEST_GUTTER, GUTTER + spare // gaps)
    # The first gap takes what does not divide evenly, so that numbers end flush.
    extra = spare % gaps if gutter < WIDEST_GUTTER else 0
    lines = []
    for row in zip(*map(_cell_lines, columns), strict=True):
        for parts in zip_longest(*row, fillvalue=""):
            first, *rest = map(_padded, columns, parts)
            lines.append((" " * gutter).join([first + " " * extra, *rest]))
    return [lines[0], "-" * page, *lines[1:]]


def _cell_lines(column: Column) -> Iterator[list[str]]:
    """Give the heading and each cell as lines; only prose has more than one."""
    for row, cell in enumerate([column.header, *column.cells], start=-1):
        lines = wrap(cell, column.limit) if column.limit else [cell]
        if column.marked:
            # A star would be read as p < .05.
            lines[-1] += "#" if row in column.marked else " "
        yield lines


def _padded(column: Column, text: str) -> str:
    padding = " " * (column.width - width(text))
    return padding + text if column.kind == "number" else text + padding
