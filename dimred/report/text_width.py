"""Measure and shorten names, keeping different names different."""

import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

GAP = "..."


def label(name: Any) -> str:
    """Write any pandas label on one line."""
    if isinstance(name, tuple):
        return " ".join(filter(None, map(label, name)))
    text = "" if name is None else str(name)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " for char in text)


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(unicodedata.combining(char) > 0 for char in text)


def wrap(text: str, limit: int) -> list[str]:
    lines, length = [text], limit
    while max(map(width, lines)) > limit:
        lines = textwrap.wrap(text, length, break_on_hyphens=False) or [""]
        length -= 1
    return lines


def shorten(names: Iterable[Any], limit: int) -> list[str]:
    """Cut the middle out of long names, so that distinct ones stay distinct.

    >>> shorten(["age", "reading_score_in_spring", "reading_score_in_autumn"], 16)
    ['age', 'reading...spring', 'reading...autumn']
    """
    texts = [label(name) for name in names]
    short = {text: _cut(text, limit) for text in texts}
    for group in _clashes(short):
        start = len(commonprefix(group))  # noqa: RUF071
        short.update({text: _around(text, start, limit) for text in group})
    still_alike = [text for group in _clashes(short) for text in group]
    for number, text in enumerate(still_alike, start=1):
        suffix = f" #{number}"
        short[text] = _cut(text, limit - len(suffix)) + suffix
    return [short[text] for text in texts]


def _clashes(short: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for text, cut in short.items():
        groups[cut].append(text)
    return [group for group in groups.values() if len(group) > 1]


def _cut(text: str, limit: int) -> str:
    cut, kept = text, limit - len(GAP)
    while width(cut) > limit and kept > 0:
        cut = text[: (kept + 1) // 2] + GAP + text[len(text) - kept // 2 :]
        kept -= 1
    return cut


def _around(text: str, start: int, limit: int) -> str:
    """Keep the beginning, and the part from ``start`` where the names differ."""
    if width(text) <= limit:
        return text
    room = limit - 2 * len(GAP)
    head = room // 2
    start = max(head, start - room // 4)
    stop = start + room - head
    return _cut(text[:head] + GAP + text[start:stop] + GAP * (stop < len(text)), limit)
