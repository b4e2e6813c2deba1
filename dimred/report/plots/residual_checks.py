"""Plots of a fit's errors: its residuals, and predicted against measured values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.labels import laid_out, name_points
from dimred.report.rounding import format_column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_INTERVALS = 60
NAMED_ROWS = 3
ROWS_PER_BIN = 20
MOST_BINS = 8
# Residuals this small beside the fitted values belong to an exact fit.
ROUNDING_ERROR = 1e-13


@dataclass(frozen=True)
class _Panel:
    """A point for each row, and the line that a good fit's points would follow."""

    x: np.ndarray
    y: np.ndarray
    xlabel: str
    ylabel: str
    slope: float | None
    trend: bool = False


def residuals(
    fitted: pd.Series,
    resid: pd.Series,
    *,
    kind: Literal["fitted", "qq", "scale", "observed"] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Check the residuals for curvature, non-normality and unequal spread.

    The three largest are named. They are scaled by their root mean square, with no
    allowance for leverage. Without ``kind``, all four checks are drawn, or the first if
    ``ax`` is given.
    """
    canvas.require_values(resid, "residuals")
    if resid.abs().max() <= ROUNDING_ERROR * fitted.abs().max():
        resid = resid * 0
    panels = _panels(fitted.to_numpy(float), resid.to_numpy(float))
    if kind is not None and kind not in panels:
        raise ValueError(f"kind must be one of {list(panels)}, not {kind!r}.")
    if kind is None and ax is None:
        drawn = list(zip(canvas.quartered(), panels.values(), strict=True))
    else:
        drawn = [(canvas.axes(ax), panels[kind or "fitted"])]
    for each, panel in drawn:
        _draw(each, panel)
    worst = canvas.largest(resid.abs(), NAMED_ROWS)[: np.count_nonzero(resid)]
    figure = laid_out(drawn[0][0])
    for each, panel in drawn:
        name_points(each, np.column_stack([panel.x, panel.y]), worst, resid.index)
    return figure


def _panels(fitted: np.ndarray, resid: np.ndarray) -> dict[str, _Panel]:
    from scipy.special import ndtri

    scaled = resid / (np.sqrt(np.mean(resid**2)) or 1)
    quantiles = ndtri((resid.argsort().argsort() + 0.5) / len(resid))
    size = np.sqrt(abs(scaled))
    return {
        "fitted": _Panel(fitted, resid, "Fitted value", "Residual", 0, trend=True),
        "qq": _Panel(quantiles, scaled, "Normal quantile", "Scaled residual", 1),
        "scale": _Panel(fitted, size, "Fitted value", "√|Scaled residual|", None, True),
        "observed": _Panel(fitted, fitted + resid, "Fitted value", "Observed value", 1),
    }


def _draw(ax: Axes, panel: _Panel) -> None:
    ax.scatter(panel.x, panel.y, color=canvas.BLUE, **canvas.dots(len(panel.x)))
    if panel.slope is not None:
        ends = np.array([panel.x.min(), panel.x.max()])
        ax.plot(ends, panel.slope * ends, **canvas.guide("--"))
    bins = min(MOST_BINS, len(panel.x) // ROWS_PER_BIN)
    if panel.trend and bins >= 3:
        groups = np.array_split(panel.x.argsort(), bins)
        means = [[part[rows].mean() for rows in groups] for part in (panel.x, panel.y)]
        ax.plot(*means, color=canvas.ORANGE, label="Local mean")
    ax.set(xlabel=panel.xlabel, ylabel=panel.ylabel)
    ax.margins(0.08)
    canvas.legend(ax)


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

    ``intervals`` are drawn for up to 60 rows, ``outlier`` marks the rows outside the
    model, and ``measures`` are printed beside the points.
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
