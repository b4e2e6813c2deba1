"""Loadings, arranged for reading and put into words."""

import numpy as np
import pandas as pd

from dimred.numerics.arrays import Floats
from dimred.report import apa

MEANINGFUL_LOADING = 0.32
MOST_DESCRIBED = 5


def by_component(loadings: pd.DataFrame) -> pd.DataFrame:
    """Group the predictors by the component they load most on, strongest first."""
    sizes = np.nan_to_num(np.abs(loadings.to_numpy()), nan=-1.0)
    largest = sizes.max(axis=1)
    return loadings.iloc[np.lexsort([-largest, sizes.argmax(axis=1), largest < 0])]


def direction_note(loadings: pd.DataFrame) -> str:
    """Say which way each component points, which its name alone may belie."""
    parts = []
    for name, column in loadings.items():
        top = column[column.abs().nlargest(2).index].dropna()
        words = [f"{'high' if x > 0 else 'low'} {item}" for item, x in top.items()]
        parts.append(f"{name} with {' and '.join(words)}")
    return f"High scores go with the strongest loadings: {'; '.join(parts)}."


def makeup(loadings: pd.DataFrame, verb: str = "is") -> str:
    """Name what the first components are mostly made of."""
    named = 3 if loadings.shape[1] <= 3 else 2
    # A description of spectra or genes says less, so fewer are given.
    most = MOST_DESCRIBED if len(loadings) <= 50 else 3
    columns = np.nan_to_num(loadings).T[:most]
    first, *rest = (
        f"{name} mostly {_leading(column, loadings.index, named)}"
        for name, column in zip(loadings.columns, columns, strict=False)
    )
    return "; ".join([first.replace(" mostly ", f" {verb} mostly ", 1), *rest]) + "."


def _leading(loadings: Floats, names: pd.Index, named: int) -> str:
    """List the predictors that share at least half as much as the closest one does."""
    squares = loadings**2
    order = np.argsort(-squares, kind="stable")
    leading = order[: np.count_nonzero(squares >= squares.max() / 2)]
    high, low = (names[leading[sign * loadings[leading] > 0]] for sign in (1, -1))
    if len(high) and len(low):
        return f"{apa.listing(high, 2)} against {apa.listing(low, 2)}"
    return apa.listing(names[leading], named) + ", reversed" * bool(len(low))
