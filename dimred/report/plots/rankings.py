"""Plots that rank the predictors by importance."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.profiles import Profile, is_smooth

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def vip(values: pd.Series, *, top: int = 30, ax: Axes | None = None) -> Figure:
    """Rank the predictors by variable importance in projection.

    Their squares average 1, which is drawn as a line. More than 40 that change smoothly
    with their order, as in a spectrum, are drawn as a curve.
    """
    canvas.require_values(values, "VIP values")
    label = "Variable importance in projection"
    line = canvas.guide("--", label="VIP = 1", zorder=2)
    if len(values) > canvas.MOST_ROWS and is_smooth(values.to_frame()):
        profile = Profile.of(ax, values.index)
        profile.line(values.to_numpy(float), color=canvas.BLUE)
        ax = profile.ax
        ax.axhline(1, **line)
        ax.set(ylabel=label, ylim=(0, None))
    else:
        ax = _ranking(values.to_frame(), label, top, ax)
        ax.axvline(1, **line)
    canvas.legend(ax)
    return canvas.figure_of(ax)


def importance(
    values: pd.Series | pd.DataFrame,
    *,
    label: str = "Importance",
    top: int = 30,
    ax: Axes | None = None,
) -> Figure:
    """Rank the predictors by the size of any measure of importance.

    A frame has a column for each component.
    """
    canvas.require_values(values, "importances")
    ax = _ranking(pd.DataFrame(values), canvas.literal(label), top, ax)
    several = pd.DataFrame(values).shape[1] > 1
    canvas.legend(ax, "Component" if several else None, beside=several)
    return canvas.figure_of(ax)


def _ranking(values: pd.DataFrame, label: str, top: int, ax: Axes | None) -> Axes:
    """Draw bars for one measure or dots for several, the largest at the top."""
    values = values.dropna(how="all")
    shown = values.iloc[canvas.largest(values.abs().max(axis=1), top)]
    ax = canvas.named_rows(ax, shown.index)
    rows, columns = np.arange(len(shown)), shown.to_numpy(float).T
    if len(columns) == 1:
        ax.barh(rows, columns[0], height=0.65, color=canvas.SKY)
    else:
        for number, name in enumerate(canvas.legend_labels(shown.columns)):
            style = canvas.series_style(number)
            ax.plot(columns[number], rows, ls="none", ms=5, label=name, **style)
        ax.grid(axis="y", alpha=0.25)
    ax.axvline(0, **canvas.guide())
    ax.set_xlabel(label + canvas.of_all(len(shown), len(values)))
    return ax
