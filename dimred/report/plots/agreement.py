"""Plot predicted against measured values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.labels import laid_out, name_points
from dimred.report.rounding import format_column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

NAMED_ROWS = 3
MOST_INTERVALS = 60


def predictions(
    measured: pd.Series,
    predicted: pd.Series,
    *,
    intervals: pd.DataFrame | None = None,
    level: float = 0.95,
    outlier: pd.Series | None = None,
    measures: Mapping[str, float] | None = None,
    label: str = "Predicted",
    ax: Axes | None = None,
) -> Figure:
    """Plot predictions against what was measured, naming the three largest errors.

    Parameters
    ----------
    measured, predicted : Series
        By row, in the same order. The name of ``measured`` labels the axes.
    intervals : DataFrame, optional
        Lower and upper limits in that order, drawn for up to 60 rows.
    level : float
        The intervals' level, for the legend.
    outlier : Series of bool, optional
        The rows to mark as lying outside the model.
    measures : mapping, optional
        Named numbers to print beside the points, such as the RMSEP.
    label : str
        What kind of prediction this is.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> measured = pd.Series([85.0, 87.5, 88.9], name="octane")
    >>> figure = predictions(measured, measured + [0.2, -0.1, 0.1])
    """
    canvas.require_values(predicted, "predictions")
    x, y = measured.to_numpy(float), predicted.to_numpy(float)
    far = np.zeros(len(x), bool) if outlier is None else outlier.to_numpy(bool)
    ax, style = canvas.axes(ax, 5.6, 5.4), canvas.dots(len(x))
    ax.scatter(x[~far], y[~far], color=canvas.BLUE, zorder=2, **style)
    if far.any():
        name = f"Outside the model: {far.sum():,} of {len(x):,}"
        style |= canvas.series_style(1)
        ax.scatter(x[far], y[far], label=name, zorder=2, **style)
    if intervals is not None and len(x) <= MOST_INTERVALS:
        name = f"{100 * level:g}% interval"
        limits = intervals.to_numpy(float).T
        ax.vlines(x, *limits, color=canvas.SKY, linewidth=1, zorder=1, label=name)
    low, high = min(ax.dataLim.min), max(ax.dataLim.max)
    ends = np.array([low, high]) + 0.07 * ((high - low) or 1) * np.array([-1, 1])
    ax.plot(ends, ends, **canvas.guide("--"))
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    response = canvas.literals([measured.name])[0]
    ax.set_xlabel(f"Measured {response}".strip())
    ax.set_ylabel(f"{label} {response}".strip())
    canvas.legend(ax)
    # Biased predictions fill the corner on their side of the diagonal.
    _print_measures(ax, measures or {}, below=np.max(y - x) > np.max(x - y))
    worst = canvas.largest(pd.Series(abs(y - x)), NAMED_ROWS)
    figure = laid_out(ax)
    name_points(ax, np.column_stack([x, y]), worst, measured.index)
    return figure


def _print_measures(ax: Axes, measures: Mapping[str, float], below: bool) -> None:
    lines = [f"{name} = {format_column([v])[0]}" for name, v in measures.items()]
    x, y, ha, va = (
        (0.97, 0.03, "right", "bottom") if below else (0.03, 0.97, "left", "top")
    )
    ax.text(x, y, "\n".join(lines), ha=ha, va=va, transform=ax.transAxes)
