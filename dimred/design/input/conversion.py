"""Take the frames and series of other libraries as pandas objects."""

from __future__ import annotations

from typing import Any

import pandas as pd


def as_pandas(data: Any) -> Any:
    """Convert a polars or Arrow object; leave anything else as it is."""
    if not hasattr(type(data), "to_pandas"):
        return data
    if type(data).__module__.startswith("polars"):
        # Its own to_pandas needs pyarrow.
        if not hasattr(data, "columns"):
            return pd.Series(_polars_values(data), name=data.name or None)
        if {str(dtype) for dtype in set(data.dtypes)} == {"Float64"}:
            return pd.DataFrame(data.to_numpy(), columns=data.columns, copy=False)
        return pd.DataFrame({s.name: _polars_values(s) for s in data.get_columns()})
    converted = data.to_pandas()
    if isinstance(converted, pd.DataFrame):
        for name, column in converted.select_dtypes("category").items():
            # Arrow lists them as they appear: the first row would be the reference.
            if not column.cat.ordered:
                converted[name] = column.astype(object).astype("category")
    return converted


def _polars_values(series: Any) -> Any:
    kind = series.dtype.base_type().__name__
    if kind == "Enum":
        return pd.Categorical(series.to_numpy(), list(series.dtype.categories), True)
    if kind == "Categorical":
        return pd.Categorical(series.to_numpy())
    if series.dtype.is_integer() and series.null_count():
        return pd.array(series.to_list())
    return series.to_list() if series.dtype.is_nested() else series.to_numpy()
