"""Turn a column of values into text, rounded to suit the column."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.report.text_width import label

MISSING = "-"
MOST_DECIMALS = 6
MOST_DIGITS = 10
USUAL_DIGITS = 7
NOISE = 1e-12


class PValue(float):
    """A float that a summary prints as a p-value.

    Examples
    --------
    >>> print(PValue(0.0412), PValue(3e-9))
    0.041 <0.001
    """

    def __str__(self) -> str:
        if math.isnan(self):
            return MISSING
        return "<0.001" if self < 0.001 else f"{self:.3f}"

    @property
    def stated(self) -> str:
        """The value as a sentence gives it, such as "p = 0.012"."""
        return "p < 0.001" if self < 0.001 else f"p = {self}"


class Nonzero(float):
    """A float that shows its first digit where a format would round it to zero."""

    def __format__(self, spec: str) -> str:
        text = format(float(self), spec)
        # Beside figures of three decimals, only rounding error is as small as NOISE.
        vanished = not text.strip("+-0.") and abs(self) > NOISE
        return f"{float(self):.1g}" if vanished else text


def is_number(value: Any) -> bool:
    numeric = isinstance(value, (float, int, np.floating, np.integer))
    return numeric and not isinstance(value, bool)


def is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (is_number(value) and math.isnan(value))


def magnitudes(values: Iterable[Any]) -> list[float]:
    """List the absolute values that rounding could spoil."""
    figures = (v for v in values if is_number(v) and not isinstance(v, PValue))
    return [abs(v) for v in figures if v and math.isfinite(v)]


def format_column(
    values: Sequence[Any], *, shares: bool = False, errors: Any = None
) -> list[str]:
    """Print values in one format that shows two digits of each, or more.

    That is a common number of decimals or, if it would take too many, an exponent.
    With ``shares``, the values are loadings or proportions, and get three decimals
    unless the whole column is tiny. A value smaller than its entry in ``errors`` needs
    only that entry's digits. One that would then print as zero keeps its first digit.

    >>> format_column([0.0076, 0.000633, float("inf"), None])
    ['0.00760', '0.00063', 'inf', '-']
    >>> format_column([12.3456, 2e-9])
    ['1.23e+01', '2.00e-09']
    """
    floored = values if errors is None else np.fmax(np.abs(values), errors).tolist()
    sizes = magnitudes(floored)
    spec = ".3f" if shares and max(sizes, default=1) >= 0.01 else _specification(sizes)
    return [_format_value(value, spec) for value in values]


def _specification(sizes: list[float]) -> str:
    """Choose a format that shows the column's small values as well as its large."""
    if not sizes:
        return ".0f"
    least, most = (math.floor(math.log10(size)) for size in (min(sizes), max(sizes)))
    digits = max(most, 0) + 1
    if all(size % 1 == 0 for size in sizes):
        decimals = 0
    elif least >= 1:
        decimals = max(0, min(2, 4 - least, USUAL_DIGITS - digits))
    else:
        # Three digits for the largest value, where there is room.
        usual = min(max(3, 2 - most), MOST_DECIMALS, USUAL_DIGITS - digits)
        decimals = max(usual, 1 - least)
    fits = decimals <= MOST_DECIMALS and digits + decimals <= MOST_DIGITS
    return f".{decimals}f" if fits else ".2e"


def _format_value(value: Any, spec: str) -> str:
    if is_missing(value):
        return MISSING
    if is_number(value):
        as_it_is = isinstance(value, (PValue, int, np.integer))
        return str(value) if as_it_is else format(Nonzero(value), "z" + spec)
    if isinstance(value, (bool, np.bool_)):
        return "yes" if value else "no"
    if isinstance(value, (tuple, list)):
        return ", ".join(map(label, value)) or "(none)"
    return label(value)
