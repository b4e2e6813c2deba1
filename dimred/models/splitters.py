"""Read ``cv``: a number of folds, each row's label, or a scikit-learn splitter."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.design import Design
from dimred.options import check_count

ADVICE = (
    "Each row must be held out exactly once, with all the other rows to train on, as "
    "in KFold, GroupKFold, StratifiedKFold or LeaveOneOut. For other schemes, pass a "
    "regressor from dimred.sklearn to scikit-learn's cross_val_score."
)


def gives_splits(cv: Any) -> bool:
    """Recognize a splitter, or the (train, test) pairs that one yields."""
    if isinstance(cv, list | tuple) and cv and isinstance(cv[0], list | tuple):
        return len(cv[0]) == 2 and np.ndim(cv[0][0]) == 1
    return hasattr(type(cv), "get_n_splits") or isinstance(cv, Iterator)


def reusable(options: dict[str, Any]) -> dict[str, Any]:
    """Return a fit's options with any iterator of splits stored, for several fits."""
    cv = options.get("cv")
    return options | {"cv": list(cv)} if isinstance(cv, Iterator) else options


def gives_labels(cv: Any) -> bool:
    """Recognize a label for each row, or the name of a column of them."""
    if isinstance(cv, str):
        return cv != "loo"
    return not gives_splits(cv) and np.ndim(cv) > 0


def read_folds(cv: Any, design: Design, groups: Any, codes: Ints | None) -> int | Ints:
    """Return a number of folds, or each row's fold; ``codes`` number the groups."""
    if gives_splits(cv):
        # Splitters deal groups in the order of their labels, so pass no codes.
        labels = None if groups is None else design.row_values(groups, "groups")
        cv = split_labels(cv, design.x, design.y, labels)
    if gives_labels(cv):
        return design.row_codes(cv, "cv")
    units = np.arange(design.nobs) if codes is None else codes
    if isinstance(cv, str):
        return units
    check_count("cv", cv, 2, units.max() + 1)
    return int(cv)


def split_labels(cv: Any, x: Floats, y: Floats, groups: Any) -> Ints:
    """Number each row by the split that holds it out."""
    if hasattr(cv, "split"):
        cv = cv.split(x, y.squeeze(), groups)
    n, folds = len(x), np.full(len(x), -1)
    for number, (train, test) in enumerate(cv):
        if not np.array_equal(np.sort(np.r_[train, test]), np.arange(n)):
            raise ValueError(
                f"Split {number + 1} of cv does not divide the model's {n:,} rows in "
                f"two: it trains on {len(train):,} and tests {len(test):,}. {ADVICE}"
            )
        if (folds[test] >= 0).any():
            raise ValueError(f"cv holds some rows out more than once. {ADVICE}")
        folds[test] = number
    if (folds < 0).any():
        raise ValueError(f"cv never holds out {np.sum(folds < 0):,} rows. {ADVICE}")
    if groups is not None:
        codes = pd.factorize(np.ravel(groups))[0]
        if len(np.unique(codes * n + folds)) > codes.max() + 1:
            raise ValueError(
                "cv puts rows of one group in different folds, which flatters the "
                "predictions. Use GroupKFold, or a number of folds."
            )
    return np.unique(folds, return_inverse=True)[1]
