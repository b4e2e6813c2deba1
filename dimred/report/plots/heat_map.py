"""Draw a labelled matrix of values between -1 or 0 and 1."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from dimred.report.plots.canvas import (
    INCHES_PER_CHARACTER,
    MOST_ROWS,
    axes,
    fit_row_names,
    literals,
    name_columns,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PRINTED_COLUMNS = 15
SPARSE_TICKS = 12
MOST_PIXELS = 1000


def heat_map(
    matrix: pd.DataFrame,
    ax: Axes | None,
    *,
    label: str,
    signed: bool = True,
    bold_from: float = np.inf,
) -> Axes:
    """Colour the cells, printing their values too where there is room."""
    values = matrix.to_numpy(float)
    rows, columns = _Ticks.along(matrix.index), _Ticks.along(matrix.columns)
    printed = len(values) <= MOST_ROWS and values.shape[1] <= MOST_PRINTED_COLUMNS
    wide, high = _inches_for(values.shape, printed)
    slanted = columns.inches > wide / len(columns.names)
    ax = axes(ax, 1.5 + rows.inches + wide, 0.8 + 0.7 * slanted * columns.inches + high)
    _color_cells(ax, values, label, signed)
    name_columns(ax, columns.positions, columns.names)
    ax.set_yticks(rows.positions, rows.names)
    ax.tick_params(length=0, labelsize="small")
    fit_row_names(ax, len(rows.names))
    ax.spines[:].set_visible(False)
    ax.grid(False)
    if printed:
        _print_cells(ax, values, bold_from)
    return ax


class _Ticks(NamedTuple):
    positions: np.ndarray
    names: list[str]

    @classmethod
    def along(cls, index: pd.Index) -> _Ticks:
        """Name every row or column, or a few evenly spaced ones of many."""
        count = len(index) if len(index) <= MOST_ROWS else SPARSE_TICKS
        positions = np.linspace(0, len(index) - 1, count).round().astype(int)
        return cls(positions, literals(index[positions]))

    @property
    def inches(self) -> float:
        return INCHES_PER_CHARACTER * max(map(len, self.names))


def _inches_for(shape: tuple[int, ...], printed: bool) -> tuple[float, float]:
    rows, columns = shape
    if printed:
        return max(2.6, 0.42 * columns), max(1.9, min(0.3 * rows, 7))
    return min(max(2.6, 0.3 * columns), 6.5), min(max(1.9, 0.3 * rows), 6)


def _color_cells(ax: Axes, values: np.ndarray, label: str, signed: bool) -> None:
    # A page cannot show more cells than this, and drawing them all is slow.
    down, across = (-(-size // MOST_PIXELS) for size in values.shape)
    image = ax.imshow(
        values[::down, ::across],
        cmap="RdBu_r" if signed else "Blues",
        vmin=-1 if signed else 0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, values.shape[1] - 0.5, len(values) - 0.5, -0.5),
    )
    ax.figure.colorbar(image, ax=ax, label=label, aspect=25)


def _print_cells(ax: Axes, values: np.ndarray, bold_from: float) -> None:
    for row, column in np.argwhere(np.isfinite(values)):
        value = values[row, column]
        ax.text(
            column,
            row,
            f"{value:z.2f}".replace("-", "−"),
            ha="center",
            va="center",
            size=8,
            color="white" if abs(value) > 0.65 else "black",
            weight="bold" if abs(value) >= bold_from else "normal",
            in_layout=False,
        )
