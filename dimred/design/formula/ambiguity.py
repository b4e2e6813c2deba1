"""Refuse formulas that a reader and the parser would understand differently."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from dimred.design.formula.syntax import OPERATORS, STRING, tokens_of, written_out
from dimred.design.names import quoted

_QUOTED = re.compile(rf"{STRING}|`[^`]*`")
_SPACED_OPERATOR = re.compile(r"\s*([*/:])\s*")


def refuse_spelled_names(text: str, names: Collection[str]) -> None:
    """Refuse text that holds a column's name and would be cut up at its operators."""
    if not re.search(r"[-+*/:(]", text):
        return
    text = _SPACED_OPERATOR.sub(r"\1", _QUOTED.sub("''", text))
    awkward = [name for name in names if not name.isidentifier()]
    for name in sorted(awkward, key=len, reverse=True):
        spelling = _SPACED_OPERATOR.sub(r"\1", name)
        if spelling not in text or not re.search(r"\w", name):
            continue
        pattern = rf"(?<![\w.]){re.escape(spelling)}(?![\w.(\[])"
        # I(...) around the whole of it says that arithmetic is meant.
        if not re.search(pattern, text.replace(f"I({spelling})", "")):
            continue
        if len(tokens := _tokens_or_none(name)) < 2:
            text = re.sub(pattern, "_", text)
            continue
        apart = written_out([t if t in OPERATORS else f"({t})" for t in tokens])
        raise ValueError(
            f"{name} is the name of a column, but a formula would cut it at its "
            f"operators. Write {quoted(name)} for the column, I({name}) for "
            f"arithmetic, or {apart} for the formula's own operators."
        )


def _tokens_or_none(name: str) -> list[str]:
    try:
        return tokens_of(name)
    except ValueError:
        return []


def response_tokens(tokens: Sequence[str], names: Collection[str]) -> list[str]:
    """Check that the left side only lists responses; there, 0 and 1 are names."""
    tokens = [f"Q({t!r})" if t in ("0", "1") and t in names else t for t in tokens]
    if len(tokens) > 1 and not {"-", "*", "/", "**", "0", "1"}.isdisjoint(tokens):
        left = written_out(tokens)
        raise ValueError(
            f"Operators do no arithmetic in a formula. Write I({left}) ~ ... to "
            "compute the response, or join several responses with '+'."
        )
    return tokens


def refuse_numerals(tokens: Sequence[str], names: Collection[str]) -> None:
    """Refuse a 0 or a 1 that could be the intercept or the column of that name."""
    numerals = [b for a, b in pairwise(["", *tokens]) if b.isdecimal() and a != "**"]
    conventional = (
        list(tokens) == ["1"]
        or list(tokens[:2]) == ["-", "1"]
        or (list(tokens[:2]) == ["0", "+"] and len(numerals) == 1)
    )
    for numeral in numerals[conventional:]:
        if numeral in ("0", "1") and numeral in names:
            raise ValueError(
                f"In the formula, {numeral} could be the intercept or the column of "
                f"that name. Write Q('{numeral}') for the column. The intercept is "
                "there by default; to remove it, begin the right side with '-1 +'."
            )
