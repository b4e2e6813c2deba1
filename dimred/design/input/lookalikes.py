"""The one rule for labels that only look different."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from dimred.design.input import columns
from dimred.design.names import abridged, folded, printed


def refuse_lookalikes(column: pd.Series, name: str, *, meant: bool = False) -> None:
    """Refuse labels that differ only in case, spaces or what cannot be seen.

    Case and spaces may be ``meant``, as a categorical dtype also says.
    """
    if column.dtype.kind in "iub":
        return
    values = columns.distinct(column, name)[1]
    if twins := _clashes(values, printed, ascii):
        raise ValueError(
            f"{name!r} has levels that look the same but are stored differently: "
            f"{twins}. Merge them with .replace, with .str.normalize('NFKC') for "
            "accents and odd spaces, or with .round for numbers."
        )
    if meant or columns.is_declared(column):
        return
    if twins := _clashes(values, lambda value: folded(printed(value)), repr):
        raise ValueError(
            f"{name!r} has levels that differ only in case or spaces: {twins}. Merge "
            "them with .str.strip().str.lower(). If they are meant, give the column a "
            "categorical dtype, or write it inside C() in a formula."
        )


def _clashes(
    values: Iterable[Any], key: Callable[[Any], str], show: Callable[[Any], str]
) -> str:
    spellings = defaultdict(list)
    for value in values:
        spellings[key(value)].append(value)
    groups = [group for text, group in spellings.items() if text.strip() and group[1:]]
    return abridged([f"({abridged(list(map(show, group)))})" for group in groups])
