"""Accept new data in any of the forms that people pass to ``predict``."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dimred.design.input.table import InputTable, as_frame, as_pandas, names_of
from dimred.design.names import listed, repeated

WHERE = "the new data"
_NUMERAL = re.compile(r"\s*[-+]?\d+\.?\d*([eE][-+]?\d+)?\s*")


def bare_frame(values: Any, what: str) -> pd.DataFrame:
    if hasattr(values, "toarray"):
        raise TypeError(f"{what} is a sparse matrix. Pass {what}.toarray().")
    if isinstance(values, list | tuple):
        if len(set(map(np.shape, values))) > 1:
            raise ValueError(f"The rows of {what} differ in length.")
    elif (values := np.asanyarray(values)).ndim not in (1, 2):
        error = ValueError if values.ndim else TypeError
        wanted = "a vector, a matrix or a data frame"
        raise error(f"{what} must be {wanted}, but it has {values.ndim} dimensions.")
    return pd.DataFrame(values, copy=False)


def new_table(new: Any, inputs: list[str], ones_at: int = 0) -> InputTable:
    """Name new data's columns: by default ``inputs``, with any ones at ``ones_at``."""
    new = as_pandas(new)
    if isinstance(new, pd.Series):
        # It is one row, unless it is the model's only column.
        if len(inputs) == 1 and inputs[0] not in map(str, new.index):
            new = new.to_frame(inputs[0] if new.name is None else new.name)
        else:
            new = new.to_frame().T.infer_objects()
    elif isinstance(new, Mapping) and not any(map(np.ndim, new.values())):
        new = pd.DataFrame([new])
    elif isinstance(new, list) and new and isinstance(new[0], Mapping):
        new = pd.DataFrame(new)
    if isinstance(new, pd.DataFrame) and _is_unlabelled(new.columns, inputs):
        return InputTable([_without_ones(new, inputs, ones_at)], inputs, WHERE)
    if has_named_columns(new):
        frame = as_frame(new, WHERE)
        if not frame.columns.is_unique:
            frame = frame.loc[:, np.isin(names_of(frame), inputs)]
        return InputTable([frame], _matched_by_value(names_of(frame), inputs), WHERE)
    frame = bare_frame([new] if np.isscalar(new) and len(inputs) == 1 else new, WHERE)
    if len(inputs) > 1 and frame.shape[1] == 1 and np.ndim(new) == 1:
        frame = bare_frame([list(new)], WHERE)
    return InputTable([_without_ones(frame, inputs, ones_at)], inputs, WHERE)


def _is_unlabelled(labels: pd.Index, inputs: list[str]) -> bool:
    """Tell whether labels are pandas' default 0, 1, ..., and mean nothing here."""
    if not isinstance(labels, pd.RangeIndex):
        return False
    numbers = {_value_of(name) for name in inputs} - {None}
    default = (labels.start, labels.step) == (0, 1)
    whole = any(map(str.isdecimal, inputs))
    return not numbers or (default and not whole and numbers.isdisjoint(labels))


def _value_of(name: str) -> float | None:
    """Return the number that a name spells, to the digits that any file keeps."""
    if not _NUMERAL.fullmatch(name):
        return None
    return float(np.float32(name)) if abs(float(name)) < 2**24 else float(name)


def _matched_by_value(names: list[str], inputs: list[str]) -> list[str]:
    """Give columns such as 900 the model's names for them, such as 900.0."""
    if not (lacking := set(inputs).difference(names)):
        return names
    wanted = {_value_of(name): name for name in lacking}
    taken = set(inputs)
    values = [None if name in taken else _value_of(name) for name in names]
    doubtful = {None, *repeated(map(_value_of, lacking)), *repeated(values)}
    return [
        name if value in doubtful else wanted.get(value, name)
        for name, value in zip(names, values, strict=True)
    ]


def has_named_columns(values: Any) -> bool:
    structured = getattr(getattr(values, "dtype", None), "names", None)
    return isinstance(values, Mapping) or hasattr(values, "columns") or bool(structured)


def _without_ones(frame: pd.DataFrame, inputs: list[str], ones_at: int) -> pd.DataFrame:
    """Remove a column that ``add_constant`` added, and check the width."""
    if frame.shape[1] == len(inputs) + 1 and (frame.iloc[:, ones_at] == 1).all():
        return frame.drop(columns=frame.columns[ones_at])
    if frame.shape[1] != len(inputs):
        raise ValueError(
            f"The new data has {frame.shape[1]:,} columns, but the model reads "
            f"{len(inputs):,}: {listed(inputs)}. Pass them in that order, or pass a "
            "data frame with those names."
        )
    return frame
