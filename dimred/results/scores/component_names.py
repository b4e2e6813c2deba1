"""Read the names that a user gives to rotated components."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dimred.design.names import closest, listed, repeated
from dimred.numerics.arrays import Floats


def names_and_signs(
    loadings: pd.DataFrame, names: Sequence[str] | Mapping[str, str]
) -> tuple[pd.Index, Floats]:
    """Name the components in order, by number, or by a predictor that marks each."""
    count = loadings.shape[1]
    signs = np.ones(count)
    if isinstance(names, Mapping):
        labels = list(loadings.columns)
        keys: dict[int, str] = {}
        for key, name in names.items():
            at, sign = _component_of(loadings, str(key))
            if keys.setdefault(at, key) != key:
                raise ValueError(
                    f"{keys[at]!r} and {key!r} both point to {loadings.columns[at]}, "
                    "so it would have two names. Look at rotated().sorted_loadings."
                )
            labels[at], signs[at] = str(name), sign
    else:
        labels = [names] if isinstance(names, str) else list(map(str, names))
    if len(labels) != count:
        raise ValueError(
            f"names needs a name for each of the {count} components, and has "
            f"{len(labels)}. A dict can name only some."
        )
    if twice := repeated(labels):
        raise ValueError(f"names must differ, and {listed(twice)} is there twice.")
    return pd.Index(labels), signs


def _component_of(loadings: pd.DataFrame, key: str) -> tuple[int, float]:
    """Return the position of the component that a key stands for, and its sign."""
    if key in loadings.columns:
        return list(loadings.columns).index(key), 1.0
    known = loadings.dropna()
    if key not in known.index:
        raise ValueError(
            f"names has {key!r}, which is neither a component nor a predictor with "
            "loadings. Write {predictor: name}. "
            f"{closest(key, [*loadings.columns, *known.index])}"
        )
    own = known.loc[key].to_numpy()
    at = int(np.argmax(np.abs(own)))
    return at, -1.0 if own[at] < 0 else 1.0
