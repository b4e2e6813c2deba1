"""Decide which of two labels is the event, in a binary response or a status."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.input import columns
from dimred.design.input.columns import refuse_lookalikes
from dimred.design.input.row_variables import RowVariable
from dimred.design.names import folded, listed, quoted
from dimred.numerics.arrays import Floats, Ints

# The label of the other rows, then that of the event.
Classes = tuple[Any, Any]

_EVENT = re.compile(
    r"dead|death|died|deceased|event|fail(ed|ure)|relapsed?|recurr(ed|ence)|y(es)?|true"
)
_NO_EVENT = re.compile(r"alive|living|survived|censored|no?|none|noevent|false")


def binary_classes(levels: tuple[Any, ...], name: str) -> Classes:
    """Check that a response has two levels. As in R, the second is the event."""
    if len(levels) > 2:
        raise ValueError(
            f"A binary response has two classes, but {name!r} has {len(levels):,}: "
            f"{listed(levels)}. Keep two with subset=, or set one against the rest, as "
            f"in I({quoted(name)} == {levels[-1]!r})."
        )
    if len(levels) < 2:
        raise ValueError(
            f"The response {name!r} is constant ({listed(levels)} in all rows used), "
            "so there is nothing to explain. Check the column and any subset."
        )
    first, second = (_whole(level) for level in levels)
    return first, second


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def status_classes(status: RowVariable, rows: Ints) -> Classes:
    """Return the labels of censored rows and of events, where there is no doubt.

    Unlike a binary response, a status read the wrong way round gives another
    analysis, so the alphabet does not decide.
    """
    used, name = status.values.iloc[rows], status.name
    columns.refuse_unusable(columns.kind_of(used), name)
    refuse_lookalikes(used, name)
    labels = [_whole(label) for label in columns.distinct(used, name)[1]]
    if labels == [1] and (status.values == 2).any() and not (status.values == 0).any():
        labels.append(2)
    classes = _ordered(labels, used)
    says_censored = status.is_column and "censored" in folded(name)
    if classes is None or (says_censored and classes[1] in (1, "yes")):
        raise ValueError(
            f"Cannot tell which rows had the event: {name!r} holds {listed(labels)}. "
            "Pass status= as True for an event and False for a censored row, as in "
            f"status=data[{status.source or 'status'!r}] == {labels[0]!r}."
        )
    if not (used == classes[1]).any():
        raise ValueError(f"No row used has an event: {name!r} is always {labels[0]!r}.")
    return classes


def _ordered(labels: list[Any], column: pd.Series) -> Classes | None:
    if len(labels) > 2:
        return None
    if all(isinstance(label, bool) for label in labels):
        return False, True
    for coding in ((0, 1), (1, 2)):
        if set(labels) <= set(coding):
            return coding
    score = {label: _says_event(label) for label in labels}
    if len(labels) == 1:
        return {1: (None, labels[0]), -1: (labels[0], None)}.get(score[labels[0]])
    if len(set(score.values())) == 1:
        if not columns.is_ordered(column):
            return None
        score = {label: column.cat.categories.get_loc(label) for label in labels}
    first, second = sorted(labels, key=score.__getitem__)
    return first, second


def _says_event(label: Any) -> int:
    """Return 1 for a word that means the event, -1 for one that denies it, or 0."""
    word = folded(str(label))
    return bool(_EVENT.fullmatch(word)) - bool(_NO_EVENT.fullmatch(word))


def coded_status(column: pd.Series, classes: tuple[Any, ...], name: str) -> Floats:
    """Return 1 for an event, 0 for a censored row and NaN where it is missing."""
    present = ~columns.missing_in(column, name)
    if columns.kind_of(column) == "booleans":
        classes = (False, True)
    out = np.full(len(column), np.nan)
    out[present] = columns.level_codes(column[present], classes, name)
    return out


def refuse_bad_times(y: Floats, names: list[str], index: pd.Index) -> None:
    """Refuse a response that cannot be the time to an event."""
    if len(names) > 1:
        raise ValueError(
            f"With status=, the one response is the time, but got {listed(names)}."
        )
    if (negative := y[:, 0] < 0).any():
        raise ValueError(
            f"The time {names[0]!r} is negative at index {listed(index[negative])}. If "
            "that is a code for a missing value, replace it with NaN."
        )
