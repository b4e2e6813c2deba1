"""The items of a questionnaire: columns of answers on one ordered scale."""

from __future__ import annotations

from collections import Counter
from typing import Any

from dimred.design.input import columns
from dimred.design.input.table import InputTable
from dimred.design.names import abridged, listed

# This many columns with this many labels in common are the items of a questionnaire.
SEVERAL = 3


def refuse_unordered_items(table: InputTable, names: list[str]) -> None:
    """Refuse columns on one scale of answers whose order is not known."""
    if len(names) < SEVERAL:
        return
    labels = {name: columns.distinct(table.column(name), name)[1] for name in names}
    uses = Counter(label for found in labels.values() for label in found)
    shared = {
        name: [label for label in found if uses[label] >= SEVERAL]
        for name, found in labels.items()
    }
    items = [name for name in names if len(shared[name]) >= SEVERAL]
    if len(items) >= SEVERAL:
        raise ValueError(
            f"{listed(items)} share the labels {listed(shared[items[0]])}, as the "
            "items of a questionnaire do, but their order is not known. Read an SPSS "
            "file with convert_categoricals=False, or give the columns the dtype "
            "pandas.CategoricalDtype([...], ordered=True). For a dummy column per "
            "label, write each inside C() or use pandas.get_dummies."
        )


def scoring_notes(scales: dict[str, tuple[Any, ...]]) -> tuple[str, ...]:
    """Say which columns were scored, and in what order."""
    if not scales:
        return ()
    name, scale = next(iter(scales.items()))
    order = " < ".join(map(str, scale if len(scale) <= 12 else [*scale[:11], "..."]))
    return (
        f"The ordered categories of {abridged(list(scales))} were scored 1, 2, ... "
        f"({name}: {order}). "
        "For dummy columns, write a term inside C() or make it unordered.",
    )
