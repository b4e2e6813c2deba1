"""Loadings, arranged for reading."""

from __future__ import annotations

import numpy as np
import pandas as pd

from dimred.report import Table
from dimred.results.summaries import strongest

MEANINGFUL_LOADING = 0.32


def by_component(loadings: pd.DataFrame) -> pd.DataFrame:
    """Group the predictors by the component they load most on, strongest first."""
    sizes = np.nan_to_num(np.abs(loadings.to_numpy()), nan=-1.0)
    largest = sizes.max(axis=1)
    return loadings.iloc[np.lexsort([-largest, sizes.argmax(axis=1), largest < 0])]


def loadings_table(
    loadings: pd.DataFrame, communalities: pd.Series, title: str, max_rows: int | None
) -> tuple[Table, list[str]]:
    """Lay out the loadings with the communalities, and return the notes on them."""
    sizes = loadings.abs().max(axis=1).to_numpy()
    shown = by_component(loadings.iloc[strongest(sizes, max_rows)])
    frame = pd.concat([shown, communalities[shown.index]], axis=1)
    notes = [
        f"Loadings of {MEANINGFUL_LOADING} or more in size are marked. A communality "
        "is the share of a predictor's variance that the components explain."
    ]
    if len(shown) < len(loadings):
        notes.append(f"Shown are the {len(shown)} of {len(loadings):,} that load most.")
    marked = shown.abs() >= MEANINGFUL_LOADING
    return Table(frame, title, marked=marked, shares=list(frame)), notes


def direction_note(loadings: pd.DataFrame) -> str:
    """Say which way each component points, which its name alone may belie."""
    parts = []
    for name, column in loadings.items():
        top = column[column.abs().nlargest(2).index].dropna()
        words = [f"{'high' if x > 0 else 'low'} {item}" for item, x in top.items()]
        parts.append(f"{name} with {' and '.join(words)}")
    return f"High scores go with the strongest loadings: {'; '.join(parts)}."
