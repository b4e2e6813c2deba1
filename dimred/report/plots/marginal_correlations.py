"""Plot each predictor's relation to the response, and which are significant."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel
from dimred.report.plots.labels import name_points
from dimred.report.plots.profiles import Profile

LABEL = "Correlation with the response"
MOST_NAMED = 8
N_STRETCHES = 12


def correlations(
    table: pd.DataFrame, *, alpha: float = 0.05, ax: Panel = None
) -> Figure:
    """Rank up to 40 correlations by name, or draw more in their order."""
    canvas.require_values(table, "correlations")
    if len(table) > canvas.MOST_ROWS:
        return _in_order(table, alpha, ax)
    table = table.dropna(subset="pvalue")
    table = table.sort_values("correlation", ascending=False, kind="stable")
    ax = canvas.named_rows(ax, table.index)
    values, rows = table["correlation"].to_numpy(), np.arange(len(table))
    ax.hlines(rows, 0, values, **canvas.guide())
    ax.axvline(0, **canvas.guide())
    for chosen, style in _verdicts(table, alpha):
        ax.scatter(values[chosen], rows[chosen], s=40, zorder=2, **style)
    ax.set_xlabel(LABEL)
    return canvas.legend(ax)


def _in_order(table: pd.DataFrame, alpha: float, ax: Panel) -> Figure:
    profile = Profile(ax, table.index.rename(None))
    ax = profile.ax
    points = np.column_stack([profile.positions, table["correlation"]])
    _scatter(ax, points, table, alpha)
    ax.axhline(0, **canvas.guide())
    ax.margins(y=0.12)
    ax.set_ylabel(LABEL)
    # Neighbours tend to be alike, so each stretch of the axis gets one name at most.
    strongest = canvas.largest(-table["pvalue"], len(table))
    firsts = np.unique(strongest * N_STRETCHES // len(table), return_index=True)[1]
    strongest = strongest[np.sort(firsts)[:MOST_NAMED]]
    significant = table["fdr"].to_numpy()[strongest] < alpha
    return name_points(ax, points, strongest[significant], table.index)


def volcano(
    table: pd.DataFrame, column: str, label: str, *, alpha: float, ax: Panel
) -> Figure:
    """Plot -log10 of the p-values against a column of effects."""
    table = table.dropna(subset=column)
    if table.empty:
        raise ValueError("No term has a single effect to plot. Use plot() instead.")
    heights = -np.log10(table["pvalue"].clip(lower=np.finfo(float).tiny))
    ax, points = canvas.axes(ax), np.column_stack([table[column], heights])
    _scatter(ax, points, table, alpha)
    ax.axvline(0, **canvas.guide())
    ax.margins(0.1)
    ax.set(xlabel=canvas.literal(label), ylabel="Evidence, -log10(p)")
    strongest = canvas.largest(heights, MOST_NAMED)
    significant = table["fdr"].to_numpy()[strongest] < alpha
    return name_points(ax, points, strongest[significant], table.index)


def _scatter(ax: Axes, points: np.ndarray, table: pd.DataFrame, alpha: float) -> None:
    for chosen, style in _verdicts(table, alpha):
        dots: dict[str, Any] = canvas.dots(int(chosen.sum())) | {"alpha": 0.8}
        dots["s"] = min(dots["s"], 3 * canvas.dots(len(table))["s"])
        ax.scatter(points[chosen, 0], points[chosen, 1], **dots, **style)
    canvas.legend(ax)


def _verdicts(table: pd.DataFrame, alpha: float) -> Iterator[tuple[np.ndarray, Any]]:
    """Sort the predictors into three kinds, each with its style; the weakest first."""
    fdr, fwer = (table[name].to_numpy() < alpha for name in ("fdr", "fwer"))
    tested = table["pvalue"].notna().to_numpy()
    for chosen, color, marker, name in (
        (tested & ~fdr, canvas.GREY, "o", "Not significant"),
        (fdr & ~fwer, canvas.BLUE, "s", f"Only fdr < {alpha:g}"),
        (fwer, canvas.ORANGE, "D", f"fwer < {alpha:g}"),
    ):
        if chosen.any():
            label = f"{name} ({chosen.sum():,})"
            yield chosen, {"color": color, "marker": marker, "label": label}
