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
# Each fit's coefficients and their limits, all for the same predictors.
Fits = Mapping[str, tuple[pd.Series, pd.DataFrame]]


def coefficients(
    params: pd.Series,
    intervals: pd.DataFrame | None,
    level: float,
    label: str,
    ax: Panel,
    top: int | None = None,
) -> Figure:
    """Plot coefficients with their intervals: a row each, or a band for over 40."""
    canvas.require_values(params, "coefficients")
    bounds = pd.DataFrame(intervals, params.index).replace([-np.inf, np.inf], np.nan)
    bounded = bounds.notna().any(axis=1)
    left_out = (params == 0) & ~bounded & bounded.any()
    shown, which = params, "estimable"
    if top is not None:
        shown, which = params.iloc[canvas.largest(params.abs(), top)], "largest"
    elif len(params) > canvas.MOST_ROWS:
        shown = params.dropna()
        if left_out.any() and 0 < (~left_out).sum() <= canvas.MOST_ROWS:
            shown, which = params[~left_out], "kept"
    label = canvas.literal(label) + canvas.of_all(len(shown), len(params), which)
    values, name = shown.mask(left_out), f"{100 * level:g}% interval"
    limits = bounds.loc[shown.index].to_numpy(float).T
    if top is None and len(shown) > canvas.MOST_ROWS:
        profile = Profile(ax, shown.index, label)
        if bounded.any():
            profile.band(limits, name)
        return _in_order(profile, values)
    ax, rows = canvas.named_rows(ax, shown.index), np.arange(len(shown))
    ax.plot(values.dropna(), rows[values.notna()], "o", color=canvas.BLUE, markersize=5)
    if np.isfinite(limits).any():
        ax.hlines(rows, *limits, color=canvas.BLUE, linewidth=1.3, label=name)
    for row in rows[values.isna()]:
        reason = " left out" if shown.iloc[row] == 0 else " not estimable"
        ax.text(0, row, reason, color=canvas.GREY, size="small", va="center")
    ax.plot([0, 0], ax.get_ylim(), **canvas.guide())
    return canvas.finish(ax, label)


def compared_coefficients(fits: Fits, ax: Panel, label: str = "Coefficient") -> Figure:
    """Plot fits side by side in each row. A coefficient without limits is not drawn."""
    names = next(iter(fits.values()))[0].index
    ax = canvas.named_rows(ax, names, row_height=0.11 * (len(fits) + 1))
    styles = canvas.named_styles(fits)
    for number, (params, intervals) in enumerate(fits.values()):
        style, limits = styles[number], intervals.to_numpy(float).T
        rows = np.arange(len(names)) + 0.7 * ((number + 0.5) / len(fits) - 0.5)
        values = np.where(np.isnan(limits[0]), np.nan, params)
        ax.plot(values, rows, ls="none", ms=4, **style)
        ax.hlines(rows, *limits, color=style["color"], linewidth=1.1)
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=canvas.GREY, alpha=0.08, lw=0)
    ax.axvline(0, **canvas.guide())
    return canvas.finish(ax, canvas.literals([label], 80)[0], **canvas.beside())


def _in_order(profile: Profile, params: pd.Series) -> Figure:
    ax, points = profile.ax, np.column_stack([profile.positions, params])
    # Predictors that were left out keep their place on the axis.
    ax.update_datalim(np.nan_to_num(points))
    figure = canvas.finish(ax)
    if is_smooth(params.to_frame(), LEAST_LIKENESS):
        profile.line(params, color=canvas.BLUE)
        return figure
    # A line through unrelated neighbours would be noise.
    ax.scatter(*points.T, color=canvas.BLUE, zorder=2, **canvas.dots(params.count()))
    peaks = canvas.largest(params.abs(), min(NAMED_PEAKS, params.count()))
    ax.plot(*points[peaks].T, "o", color=canvas.ORANGE, markersize=4)
    return name_points(ax, points, peaks, params.index)
