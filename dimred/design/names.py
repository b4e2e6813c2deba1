"""Write names into formulas and messages, and explain a name that is not found."""

import difflib
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pandas.api.types import is_list_like

SEPARATORS = ";\t|,"
_UNSEEN = ("Cc", "Cf")
# What word processors make of hyphens and quotes, and the micro sign for mu.
_TYPOGRAPHY = str.maketrans("‐‑–—−‘’“”\u00b5", "-----''\"\"\u03bc")


def as_names(given: Any) -> list[str]:
    """Read an option that takes one label, several or None."""
    if is_list_like(given):
        return list(map(str, given))
    return [] if given is None else [str(given)]


def quoted(name: str) -> str:
    # Python rewrites some letters in identifiers, such as the micro sign.
    bare = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return name if bare and not keyword.iskeyword(name) else f"Q({name!r})"


def abridged(texts: Sequence[str], limit: int = 6) -> str:
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def listed(values: Iterable[object]) -> str:
    return abridged([repr(str(v)) if isinstance(v, str) else str(v) for v in values])


def printed(label: object) -> str:
    """Return one text for all the labels that a reader cannot tell apart."""
    if isinstance(label, float):
        return f"{label:.0f}" if label.is_integer() else f"{label:.12g}"
    if (text := str(label)).isascii() and text.isprintable():
        return text
    text = unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY)
    visible = (c for c in text if c.isspace() or unicodedata.category(c) not in _UNSEEN)
    return "".join(" " if c.isspace() else c for c in visible)


def folded(text: str) -> str:
    """Remove the differences of case and spacing that a reader overlooks."""
    return "".join(unicodedata.normalize("NFKC", printed(text)).split()).casefold()


def repeated(names: Iterable[Any]) -> list[Any]:
    return [name for name, count in Counter(names).items() if count > 1]


def closest(name: str, names: Sequence[str]) -> str:
    by_fold = {folded(other): other for other in names}
    if folded(name) in by_fold:
        match = by_fold[folded(name)]
        if printed(match) == printed(name):
            return f"Did you mean {match!a}, which looks the same but is stored so?"
        return f"Did you mean {match!r}, which differs only in case or spaces?"
    if near := difflib.get_close_matches(folded(name), by_fold):
        return f"The closest names are {listed(by_fold[key] for key in near)}."
    return f"The names are {listed(names)}." if names else "There are none."


def wrong_separator(separator: str) -> str:
    return (
        "The file seems to have been read with the wrong separator: pass "
        f"sep={separator!r} to read_csv, and decimal=',' if it has decimal commas."
    )


def misreading(name: str, names: Sequence[str], top_cells: Iterable[object]) -> str:
    """Explain a missing column by how the file was read, if that is the cause."""
    wanted = folded(name)
    for match in (other for other in names if folded(other) == wanted):
        renaming = f"data.rename(columns={{{match!r}: {name!r}}})"
        return f"Write {quoted(match)}, or rename it with {renaming}."
    # Names often hold spaces, so only a lone column suggests that separator.
    for separator in SEPARATORS if len(names) > 1 else SEPARATORS + " ":
        if any(wanted in _fields(other, separator) for other in names):
            return wrong_separator(separator)
    if any(wanted in _fields(str(cell), SEPARATORS) for cell in top_cells):
        return (
            "That name appears among the first rows, so the header seems to be lower "
            "in the file: pass header= or skiprows= when reading it."
        )
    unnamed = [n for n in names if re.fullmatch(r"[-+.\d]+|Unnamed: \d+", n)]
    if 2 * len(unnamed) > len(names):
        return "If the file's first row is not its header, pass header= or names=."
    return ""


def _fields(line: str, separators: str) -> list[str]:
    fields = re.split(f"[{re.escape(separators)}]", line)
    return [folded(field).strip("\"'") for field in fields]
