"""Plots that rank the predictors, by importance or by variance inflation."""

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel
from dimred.report.plots.profiles import Profile, is_smooth


def vip(values: pd.Series, top: int, ax: Panel) -> Figure:
    """Rank the VIPs, whose squares average 1, or draw a spectrum's as a curve."""
    known = canvas.require_values(values, "VIP values")
    label = "Variable importance in projection"
    line = canvas.guide("--", label="VIP = 1", zorder=2)
    if len(values) > canvas.MOST_ROWS and is_smooth(values.to_frame()):
        profile = Profile(ax, values.index, label)
        profile.line(values, color=canvas.BLUE)
        ax = profile.ax
        ax.axhline(1, **line)
        ax.set_ylim(bottom=0)
    else:
        ax = _ranking(known.to_frame(), label, top, ax)
        ax.axvline(1, **line)
    return canvas.finish(ax)


def importance(values: pd.DataFrame, label: str, top: int, ax: Panel) -> Figure:
    """Rank the predictors by any importance, with a column for each component."""
    values = canvas.require_values(values, "importances")
    return canvas.finish(_ranking(values, label, top, ax), **canvas.beside("Component"))


def _ranking(values: pd.DataFrame, label: str, top: int, ax: Panel) -> Axes:
    """Draw bars for one measure or dots for several, the largest at the top."""
    shown = values.iloc[canvas.largest(values.abs().max(axis=1), top)]
    ax = canvas.named_rows(ax, shown.index)
    rows, columns = np.arange(len(shown)), shown.to_numpy(float).T
    if len(columns) == 1:
        ax.barh(rows, columns[0], height=0.65, color=canvas.SKY)
    else:
        for column, style in zip(columns, canvas.named_styles(shown), strict=True):
            ax.plot(column, rows, ls="none", ms=5, **style)
        ax.grid(axis="y", alpha=0.25)
    ax.axvline(0, **canvas.guide())
    ax.set_xlabel(label + canvas.of_all(len(shown), len(values)))
    return ax


def vif(values: pd.Series, top: int, ax: Panel) -> Figure:
    """Rank variance inflation factors on a log axis, off which infinite ones run."""
    values = canvas.require_values(values, "variance inflation factors")
    shown = values.iloc[canvas.largest(values, top)]
    sizes, rows = shown.to_numpy(float), np.arange(len(shown))
    finite = np.isfinite(sizes)
    edge = max([10, *sizes[finite]]) ** 1.12
    ax = canvas.named_rows(ax, shown.index)
    ax.hlines(rows, 1, np.where(finite, sizes, edge), color=canvas.BLUE, linewidth=1)
    if finite.any():
        ax.plot(sizes[finite], rows[finite], "o", color=canvas.BLUE, clip_on=False)
    if not finite.all():
        ends = np.full((~finite).sum(), edge), rows[~finite]
        name = f"Infinite: {np.isinf(values).sum():,} of {len(values):,}"
        ax.plot(*ends, ">", color=canvas.ORANGE, clip_on=False, label=name)
    ax.axvline(5, **canvas.guide(":", label="VIF = 5 and 10"))
    ax.axvline(10, **canvas.guide(":"))
    ax.set_xscale("log")
    if edge < 1e4:
        # So few ticks stay apart in a small panel.
        ticks = [1, 2, 5, 10, 20] if edge < 40 else [1, 10, 100, 1000]
        ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set_xlim(1, edge)
    part = canvas.of_all(len(shown), len(values)).strip()
    return canvas.finish(ax, f"Variance inflation\n{part}".strip(), ncols=1)
