"""Draw a labelled matrix of values between -1 or 0 and 1."""

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel

MOST_PRINTED_COLUMNS = 15
SPARSE_TICKS = 12
MOST_PIXELS = 1000


def correlation(matrix: pd.DataFrame, ax: Panel) -> Figure:
    return canvas.finish(heat_map(matrix, ax, "Correlation", np.inf))


def variance_proportions(proportions: pd.DataFrame, ax: Panel) -> Figure:
    """Show the 15 highest condition indices, and the 30 coefficients most involved.

    The rows are labelled by their indices, which rise. Two or more proportions over
    0.5 (in bold) at a high index name a near-dependency.
    """
    matrix = proportions.tail(MOST_PRINTED_COLUMNS).rename(index=_index_label).T
    matrix = matrix.iloc[np.sort(canvas.largest(matrix.max(axis=1), 30))]
    ax = heat_map(matrix, ax, "Proportion of variance", bold_from=0.5, least=0)
    highest = canvas.of_all(matrix.shape[1], len(proportions), "highest")
    involved = canvas.of_all(len(matrix), proportions.shape[1], "most involved")
    return canvas.finish(ax, "Condition index" + highest, "Coefficient" + involved)


def _index_label(index: float) -> str:
    spec = ".1f" if index < 100 else ".0f" if index < 1e5 else ".1e"
    return "∞" if np.isinf(index) else format(index, spec)


def heat_map(
    matrix: pd.DataFrame, ax: Panel, label: str, bold_from: float, least: int = -1
) -> Axes:
    """Colour the cells, printing their values too where there is room."""
    values, (rows, columns) = matrix.to_numpy(float), matrix.shape
    y_ticks, y_names = _ticks(matrix.index)
    x_ticks, x_names = _ticks(matrix.columns)
    x_inches, y_inches = map(canvas.longest_inches, (x_names, y_names))
    printed = rows <= canvas.MOST_ROWS and columns <= MOST_PRINTED_COLUMNS
    wide = np.clip((0.42 if printed else 0.3) * columns, 2.6, 6.5)
    high = np.clip(0.3 * rows, 1.9, 7 if printed else 6)
    slanted = x_inches > wide / len(x_names)
    ax = canvas.axes(ax, 1.5 + y_inches + wide, 0.8 + 0.7 * slanted * x_inches + high)
    # A page cannot show more cells than this, and drawing them all is slow.
    down, across = (-(-size // MOST_PIXELS) for size in values.shape)
    image = ax.imshow(values[::down, ::across], aspect="auto", interpolation="nearest")
    image.set_extent((-0.5, columns - 0.5, rows - 0.5, -0.5))
    image.set(cmap="RdBu_r" if least < 0 else "Blues", clim=(least, 1))
    ax.figure.colorbar(image, ax=ax, label=label, aspect=25)
    ax.tick_params(length=0, labelsize="small")
    canvas.name_columns(ax, x_ticks, x_names)
    canvas.name_rows(ax, y_ticks, y_names)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    for row, column in np.argwhere(np.isfinite(values) & printed):
        value = values[row, column]
        text = ax.text(column, row, f"{value:z.2f}".replace("-", "−"), size=8)
        text.set(ha="center", va="center", in_layout=False)
        text.set_color("white" if abs(value) > 0.65 else "black")
        text.set_fontweight("bold" if abs(value) >= bold_from else "normal")
    return ax


def _ticks(index: pd.Index) -> tuple[np.ndarray, list[str]]:
    """Give the places and names of all labels, or of a few of many."""
    count = len(index) if len(index) <= canvas.MOST_ROWS else SPARSE_TICKS
    positions = np.linspace(0, len(index) - 1, count).round().astype(int)
    return positions, canvas.literals(index[positions])
