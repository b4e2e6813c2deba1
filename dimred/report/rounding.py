"""Turn a column of values into text, rounded to suit the column."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.report.text_width import label

MISSING = "-"
MOST_DECIMALS = 6
LARGEST_WITH_DECIMALS = 1e5
LARGEST_FIXED = 1e8
# A correlation below this is zero, as between two orthogonal components.
ROUNDING_ERROR = 1e-12


class PValue(float):
    """A float that a summary prints as a p-value.

    Examples
    --------
    >>> print(PValue(0.0412), PValue(3e-9))
    0.041 <0.001
    """

    def __str__(self) -> str:
        return format_share(self) if self else "<0.001"


def is_number(value: Any) -> bool:
    """Tell numbers from text, flags and lists."""
    numeric = isinstance(value, (float, int, np.floating, np.integer))
    return numeric and not isinstance(value, bool)


def is_missing(value: Any) -> bool:
    """Recognize None, NaN and pandas' NA."""
    return value is None or value is pd.NA or (is_number(value) and math.isnan(value))


def magnitudes(values: Sequence[Any]) -> list[float]:
    """List the absolute values that rounding could spoil."""
    return [abs(v) for v in values if is_number(v) and v and math.isfinite(v)]


def format_share(value: float) -> str:
    """Print a number of at most 1 to three decimals, but never as 0.000."""
    if math.isnan(value):
        return MISSING
    if abs(value) < 0.001:
        return "<0.001" if value > 0 else ">-0.001"
    return f"{value:.3f}"


def format_column(values: Sequence[Any], *, shares: bool = False) -> list[str]:
    """Print values with common decimals; those that do not fit get an exponent.

    With ``shares``, the values are loadings or proportions, where all that matters
    of a tiny one is that it is tiny, unless the whole column is.

    Examples
    --------
    >>> format_column([12.3456, -0.5, 2e-9, float("inf"), None])
    ['12.346', '-0.500', '2.00e-09', 'inf', '-']
    """
    sizes = magnitudes(values)
    decimals = _decimals(sizes)
    shares = shares and max(sizes, default=0) >= 0.01
    return [_format_value(value, decimals, shares) for value in values]


def _decimals(sizes: list[float]) -> int:
    """Choose decimals that show the column's small values as well as its large."""
    sizes = [size for size in sizes if 1e-4 <= size < LARGEST_FIXED] or sizes
    if all(size % 1 == 0 for size in sizes):
        return 0
    least, most = (math.floor(math.log10(size)) for size in (min(sizes), max(sizes)))
    if least >= 1:
        return max(0, min(2, 4 - least))
    # Three digits for the largest value, and where it is cheap two for the smallest.
    cheap = any(1e-3 <= size < 1e-2 for size in sizes)
    return min(MOST_DECIMALS, max(4 if cheap else 3, 2 - most))


def _format_value(value: Any, decimals: int, shares: bool) -> str:
    if is_missing(value):
        return MISSING
    if not is_number(value):
        return _format_text(value)
    if isinstance(value, (PValue, int, np.integer)):
        return str(value)
    if value == 0 or (shares and abs(value) < ROUNDING_ERROR):
        return "0"
    if shares:
        return format_share(value)
    if LARGEST_WITH_DECIMALS <= abs(value) < LARGEST_FIXED:
        return f"{value:.0f}"
    # Fixed notation must show two digits, or all there are.
    visible = abs(value) >= 10.0 ** (1 - decimals) or value % 1 == 0
    if visible and abs(value) < LARGEST_FIXED:
        return f"{value:.{decimals}f}"
    return f"{value:.2e}"


def _format_text(value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "yes" if value else "no"
    if isinstance(value, (tuple, list)):
        return ", ".join(map(label, value)) or "(none)"
    return label(value)
