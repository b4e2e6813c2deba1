"""Plots of coefficients with their intervals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.canvas import Figure, Panel
from dimred.report.plots.labels import name_points
from dimred.report.plots.profiles import Profile, is_smooth

NAMED_PEAKS = 5
# A spectrum's coefficients swing much faster than its loadings do.
LEAST_LIKENESS = 0.6


def coefficients(
    params: pd.Series,
    intervals: pd.DataFrame | None = None,
    *,
    level: float = 0.95,
    label: str = "Coefficient",
    top: int | None = None,
    ax: Panel = None,
) -> Figure:
    """Plot coefficients with their intervals: a row each, or a band for over 40."""
    canvas.require_values(params, "coefficients")
    bounds = _limits(intervals, params.index)
    left_out = (params == 0) & (bounds is not None and np.isnan(bounds[0]))
    shown, which = params, "estimable"
    if top is not None:
        shown, which = params.iloc[canvas.largest(params.abs(), top)], "largest"
    elif len(params) > canvas.MOST_ROWS:
        shown = params.dropna()
        if left_out.any() and 0 < (~left_out).sum() <= canvas.MOST_ROWS:
            shown, which = params[~left_out], "kept"
    label = canvas.literal(label) + canvas.of_all(len(shown), len(params), which)
    limits, name = _limits(intervals, shown.index), f"{100 * level:g}% interval"
    if top is None and len(shown) > canvas.MOST_ROWS:
        shown = shown.mask(left_out[shown.index])
        return _band(shown, limits, name, label, ax)
    ax = canvas.named_rows(ax, shown.index)
    values, rows = shown.to_numpy(float), np.arange(len(shown))
    absent = left_out[shown.index].to_numpy() | np.isnan(values)
    ax.plot(values[~absent], rows[~absent], "o", color=canvas.BLUE, markersize=5)
    if limits is not None:
        ax.hlines(rows, *limits, color=canvas.BLUE, linewidth=1.3, label=name)
    for row in rows[absent]:
        reason = " not estimable" if np.isnan(values[row]) else " left out"
        ax.text(0, row, reason, color=canvas.GREY, size="small", va="center")
    ax.plot([0, 0], ax.get_ylim(), **canvas.guide())
    ax.set_xlabel(label)
    return canvas.legend(ax)


def compared_coefficients(
    fits: Mapping[str, tuple[pd.Series, pd.DataFrame]],
    *,
    label: str = "Coefficient",
    ax: Panel = None,
) -> Figure:
    """Plot several fits' coefficients and intervals, side by side in each row.

    ``fits`` maps names to coefficients and limits, all for the same predictors. A
    coefficient without limits is not drawn.
    """
    names = next(iter(fits.values()))[0].index
    ax = canvas.named_rows(ax, names, row_height=0.11 * (len(fits) + 1))
    keys = canvas.legend_labels(fits)
    for number, (params, intervals) in enumerate(fits.values()):
        style, limits = canvas.series_style(number), intervals.to_numpy(float).T
        rows = np.arange(len(names)) + 0.7 * ((number + 0.5) / len(fits) - 0.5)
        values = np.where(np.isnan(limits[0]), np.nan, params)
        ax.plot(values, rows, ls="none", ms=4, label=keys[number], **style)
        ax.hlines(rows, *limits, color=style["color"], linewidth=1.1)
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=canvas.GREY, alpha=0.08, lw=0)
    ax.axvline(0, **canvas.guide())
    ax.set_xlabel(canvas.literals([label], 80)[0])
    return canvas.legend(ax, beside=True)


def _band(
    params: pd.Series, limits: np.ndarray | None, name: str, label: str, ax: Panel
) -> Figure:
    profile = Profile(ax, params.index)
    ax, positions, values = profile.ax, profile.positions, params.to_numpy(float)
    if limits is not None:
        profile.band(limits, name)
    # Predictors that were left out keep their place on the axis.
    ax.update_datalim([(positions[0], 0), (positions[-1], 0)])
    ax.axhline(0, **canvas.guide())
    ax.set_ylabel(label, wrap=True)
    figure = canvas.legend(ax)
    if is_smooth(params.to_frame(), LEAST_LIKENESS):
        profile.line(values, color=canvas.BLUE)
        return figure
    # A line through unrelated neighbours would be noise.
    used = np.isfinite(values)
    style = canvas.dots(used.sum())
    ax.scatter(positions[used], values[used], color=canvas.BLUE, zorder=2, **style)
    peaks = canvas.largest(params.abs(), min(NAMED_PEAKS, params.count()))
    ax.plot(positions[peaks], values[peaks], "o", color=canvas.ORANGE, markersize=4)
    return name_points(ax, np.column_stack([positions, values]), peaks, params.index)


def _limits(intervals: pd.DataFrame | None, names: pd.Index) -> np.ndarray | None:
    """Give lower and upper limits as two rows, or None where there are none."""
    if intervals is None:
        return None
    limits = intervals.reindex(names).to_numpy(float).T
    known = np.isfinite(limits)
    return np.where(known, limits, np.nan) if known.any() else None
