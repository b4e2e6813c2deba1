"""Choose the rows to use, and account for those left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints, column_squares
from dimred.design.input.columns import MAX_NAMED
from dimred.design.input.table import InputTable, as_pandas, common_index
from dimred.design.names import abridged, listed
from dimred.options import check_choice

# Squares, and their sums over many rows, must neither overflow nor vanish.
LARGEST = 1e100


def subset_rows(subset: Any, frame: pd.DataFrame) -> Ints:
    if isinstance(subset, slice):
        return pd.Series(range(len(frame)), frame.index).loc[subset].to_numpy()
    subset = as_pandas(subset)
    if not pd.api.types.is_list_like(subset):
        raise TypeError(
            "subset must be a boolean mask, such as data.age > 12, or a list of index "
            f"labels, not {type(subset).__name__}."
        )
    chosen = pd.Series(subset)
    if pd.api.types.infer_dtype(chosen) == "boolean":
        common_index({"the data": frame, "subset": subset})
        if len(chosen) != len(frame):
            counts = f"{len(chosen):,} values for {len(frame):,} rows"
            raise ValueError(f"subset has {counts} of data.")
        return np.flatnonzero(chosen.to_numpy(dtype=bool, na_value=False))
    labels = pd.Index(chosen.tolist())
    if len(unknown := labels[~labels.isin(frame.index)]):
        raise ValueError(f"subset has labels not in the index: {listed(unknown)}.")
    if len(labels) == len(frame) > 2 and set(labels) == {0, 1}:
        mend = "For a mask, pass np.array(subset).astype(bool)."
        raise ValueError(f"subset holds 0 and 1. {mend}")
    return frame.index.get_indexer_for(labels.unique())


class ListwiseDeletion:
    """The rows still in use, and why the others went."""

    def __init__(self, table: InputTable, missing: str) -> None:
        if missing == "impute":
            mend = "run it on each frame from dimred.impute"
            raise ValueError(f"This gives one table, so {mend}.")
        check_choice("missing", missing, ("drop", "raise", "impute"))
        if not table.nobs:
            raise ValueError("There are no rows to use. Check the data and any subset.")
        self.rows: Ints = np.arange(table.nobs)
        self._total, self._refuse = table.nobs, missing == "raise"
        self._lost = {"missing": Counter[str](), "undefined": Counter[str]()}

    def drop(self, gaps: dict[str, Ints], cause: str = "missing") -> None:
        """Leave out the rows that each column lacks, by place among those in use."""
        empty = [name for name, places in gaps.items() if len(places) == self._total]
        if empty and cause == "missing":
            code = f".drop(columns={empty[:MAX_NAMED]!r})"
            mend = f"Leave them out of the formula, or drop them with {code}."
            raise ValueError(f"No values at all in {listed(empty)}. {mend}")
        if lacking := {name: len(own) for name, own in gaps.items() if len(own)}:
            self._lost[cause].update(lacking)
            self.rows = np.delete(self.rows, np.concatenate(list(gaps.values())))
        if self._refuse and len(self.rows) < self._total:
            mend = "Fill them in, or pass missing='drop'."
            raise ValueError(f"Found {self._account()}, and missing='raise'. {mend}")
        if len(self.rows) < min(2, self._total):
            left = "Only one" if len(self.rows) else "No"
            raise ValueError(
                f"{left} complete row is left: found {self._account()}. Leave out the "
                "columns that lack the most, or pass missing='impute'."
            )

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Add the missing values to any error, if they have taken most of the rows."""
        try:
            yield
        except ValueError as error:
            if 2 < 2 * len(self.rows) <= self._total and not self._refuse:
                raise ValueError(f"{error} {self.notes()[0]}") from None
            raise

    def notes(self) -> tuple[str, ...]:
        return (f"Dropped {self._account()}.",) if len(self.rows) < self._total else ()

    def _account(self) -> str:
        causes = []
        for cause, counts in self._lost.items():
            if worst := [f"{name} ({n:,})" for name, n in counts.most_common()]:
                causes.append(f"{cause} values in {abridged(worst)}")
        dropped = self._total - len(self.rows)
        return f"{dropped:,} of {self._total:,} rows with {' and '.join(causes)}"


def infinity_error(name: str, labels: pd.Index) -> ValueError:
    where = f"in {name!r}, at index {listed(labels)}"
    cause = "the division by zero or the log of zero behind them"
    return ValueError(f"Infinite values {where}. Remove those rows, or mend {cause}.")


def missing_cells(
    matrix: Floats, names: Sequence[str], index: pd.Index, check_range: bool = False
) -> dict[str, Ints]:
    """Return the rows with NaN in each column that has any; refuse infinity."""
    # One quick pass: any bad cell shows in its column's sum of squares.
    with np.errstate(all="ignore"):
        squares = column_squares(matrix)
    sound = (squares > len(matrix) / LARGEST**2) & (squares < LARGEST**2)
    gaps: dict[str, Ints] = {}
    for at in np.flatnonzero(~sound).tolist():
        name, values = names[at], np.ascontiguousarray(matrix[:, at])
        if (infinite := np.isinf(values)).any():
            raise infinity_error(name, index[infinite])
        if (missing := np.isnan(values)).any():
            gaps[name] = np.flatnonzero(missing)
        size = np.nanmax(np.abs(values), initial=0.0) if check_range else 0
        if size > LARGEST or 0 < size < 1 / LARGEST:
            raise ValueError(
                f"The largest value of {name!r} has the size {size:.3g}, outside "
                f"the limits of {1 / LARGEST:g} to {LARGEST:g}. Change its units "
                "or, if that is a code for a missing value, replace it with NaN."
            )
    return gaps
