"""Plot each predictor's relation to the response, and which are significant."""

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel
from dimred.report.plots.labels import name_points
from dimred.report.plots.profiles import Profile

LABEL = "Correlation with the response"
MOST_NAMED = 8
N_STRETCHES = 12


def correlations(table: pd.DataFrame, alpha: float, ax: Panel) -> Figure:
    """Rank up to 40 correlations by name, or draw more in their order."""
    if len(table) > canvas.MOST_ROWS:
        return _in_order(table, alpha, ax)
    table = table.dropna(subset="pvalue")
    table = table.sort_values("correlation", ascending=False, kind="stable")
    ax = canvas.named_rows(ax, table.index)
    values, rows = table["correlation"].to_numpy(), np.arange(len(table))
    ax.hlines(rows, 0, values, **canvas.guide())
    ax.axvline(0, **canvas.guide())
    _scatter(ax, np.column_stack([values, rows]), table, alpha)
    return canvas.finish(ax, LABEL)


def _in_order(table: pd.DataFrame, alpha: float, ax: Panel) -> Figure:
    profile = Profile(ax, table.index.rename(None), LABEL)
    ax, points = profile.ax, np.column_stack([profile.positions, table["correlation"]])
    _scatter(ax, points, table, alpha)
    ax.margins(y=0.12)
    canvas.finish(ax)
    # Neighbours tend to be alike, so each stretch of the axis gets one name at most.
    order = _strongest_found(table, alpha)
    firsts = np.unique(order * N_STRETCHES // len(table), return_index=True)[1]
    return name_points(ax, points, order[np.sort(firsts)][:MOST_NAMED], table.index)


def volcano(table: pd.DataFrame, outcome: str, alpha: float, ax: Panel) -> Figure:
    """Plot -log10 of the p-values against any differences, or else the effects."""
    column, label = "effect", f"Change in {outcome} for one SD"
    if "difference" in table:
        column, label = "difference", "Difference between the classes' means"
    if (table := table.dropna(subset=column)).empty:
        raise ValueError("No term has a single effect to plot. Use plot() instead.")
    heights = -np.log10(table["pvalue"].clip(lower=np.finfo(float).tiny))
    ax, points = canvas.axes(ax), np.column_stack([table[column], heights])
    _scatter(ax, points, table, alpha)
    ax.axvline(0, **canvas.guide())
    ax.margins(0.1)
    canvas.finish(ax, canvas.literal(label), "Evidence, -log10(p)")
    named = _strongest_found(table, alpha)[:MOST_NAMED]
    return name_points(ax, points, named, table.index)


def _strongest_found(table: pd.DataFrame, alpha: float) -> Ints:
    order = canvas.largest(-table["pvalue"], len(table))
    return order[table["fdr"].to_numpy()[order] < alpha]


def _scatter(ax: Axes, points: Floats, table: pd.DataFrame, alpha: float) -> None:
    """Draw the predictors in three kinds, the weakest first."""
    fdr, fwer = table["fdr"] < alpha, table["fwer"] < alpha
    for chosen, color, marker, name in (
        (table["pvalue"].notna() & ~fdr, canvas.GREY, "o", "Not significant"),
        (fdr & ~fwer, canvas.BLUE, "s", f"Only fdr < {alpha:g}"),
        (fwer, canvas.ORANGE, "D", f"fwer < {alpha:g}"),
    ):
        if count := chosen.sum():
            dots = canvas.dots(count, color=color, marker=marker, alpha=0.8, zorder=2)
            dots["s"] = min(dots["s"], 3 * canvas.dots(len(table))["s"])
            ax.scatter(*points[chosen].T, label=f"{name} ({count:,})", **dots)
