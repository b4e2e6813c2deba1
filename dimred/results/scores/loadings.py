"""Read components from their loadings: order, describe and name them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dimred.arrays import Floats
from dimred.design.names import closest, listed, repeated
from dimred.report import apa

MOST_DESCRIBED = 5
Names = Sequence[str] | Mapping[str, str] | None


def by_component(loadings: pd.DataFrame) -> pd.DataFrame:
    """Group the predictors by the component they load most on, strongest first."""
    sizes = np.nan_to_num(np.abs(loadings.to_numpy()), nan=-1.0)
    largest = sizes.max(axis=1)
    return loadings.iloc[np.lexsort([-largest, sizes.argmax(axis=1), largest < 0])]


def makeup(loadings: pd.DataFrame, verb: str = "is") -> str:
    """Name what the first components are mostly made of."""
    named = 3 if loadings.shape[1] <= 3 else 2
    # A description of spectra or genes says less, so fewer are given.
    most = MOST_DESCRIBED if len(loadings) <= 50 else 3
    first = zip(loadings, np.nan_to_num(loadings).T[:most], strict=False)
    parts = [f"{name} mostly {_leading(x, loadings.index, named)}" for name, x in first]
    return "; ".join(parts).replace(" mostly ", f" {verb} mostly ", 1) + "."


def _leading(loadings: Floats, names: pd.Index, named: int) -> str:
    """List the predictors that share at least half as much as the closest one does."""
    squares = loadings**2
    order = np.argsort(-squares, kind="stable")
    leading = order[: np.count_nonzero(squares >= squares.max() / 2)]
    high, low = (names[leading[sign * loadings[leading] > 0]] for sign in (1, -1))
    if len(high) and len(low):
        return f"{apa.listing(high, 2)} against {apa.listing(low, 2)}"
    return apa.listing(names[leading], named) + ", reversed" * bool(len(low))


def names_and_signs(loadings: pd.DataFrame, names: Names) -> tuple[pd.Index, Floats]:
    """Name the components in order, by number, or by a predictor that marks each."""
    labels, signs = list(loadings.columns), np.ones(loadings.shape[1])
    if isinstance(names, Mapping):
        keys: dict[int, str] = {}
        for key, name in names.items():
            at, sign = _component_of(loadings, str(key))
            if keys.setdefault(at, key) != key:
                raise ValueError(
                    f"{keys[at]!r} and {key!r} both point to {loadings.columns[at]}, "
                    "so it would have two names. Look at rotated().sorted_loadings."
                )
            labels[at], signs[at] = str(name), sign
    elif names is not None:
        labels = [names] if isinstance(names, str) else list(map(str, names))
    if len(labels) != len(signs):
        raise ValueError(
            f"names needs a name for each of the {len(signs)} components, and has "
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
