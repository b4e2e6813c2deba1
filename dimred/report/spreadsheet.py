"""Write comma-separated values in which a spreadsheet finds no formula."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.report.text_width import label

FORMULA_STARTS = ("=", "+", "-", "@")


def literal(cell: Any) -> Any:
    """Put an apostrophe before text that would be evaluated; leave numbers alone."""
    if not isinstance(cell, str):
        return cell
    text = label(cell)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def table(frame: pd.DataFrame) -> str:
    cells = np.frompyfunc(literal, 1, 1)(frame.to_numpy(object))
    safe = pd.DataFrame(cells, frame.index, frame.columns, dtype=object)
    safe = safe.rename(index=literal, columns=literal)
    return safe.rename_axis(index=literal, columns=literal).to_csv(lineterminator="\n")


def lines(texts: Sequence[str]) -> str:
    """Write each text as a row of one cell."""
    column = pd.Series(map(literal, texts), dtype=object)
    return column.to_csv(header=False, index=False, lineterminator="\n")
