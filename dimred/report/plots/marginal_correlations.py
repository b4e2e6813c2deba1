"""Plot each predictor's relation to the response, and which are significant."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.labels import laid_out, name_points
from dimred.report.plots.profiles import Profile

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LABEL = "Correlation with the response"
MOST_NAMED = 8
N_STRETCHES = 12


def correlations(
    table: pd.DataFrame, *, alpha: float = 0.05, ax: Axes | None = None
) -> Figure:
    """Rank up to 40 correlations by name, or draw more in their order.

    Parameters
    ----------
    table : DataFrame
        By predictor, with ``correlation``, ``pvalue``, ``fdr`` and ``fwer``.
    alpha : float
        The level at which the adjusted p-values are marked.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> values = {"correlation": 0.6, "pvalue": 0.001, "fdr": 0.002, "fwer": 0.002}
    >>> figure = correlations(pd.DataFrame(values, ["age"]))
    """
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
    canvas.legend(ax)
    return canvas.figure_of(ax)


def _in_order(table: pd.DataFrame, alpha: float, ax: Axes | None) -> Figure:
    profile = Profile.of(ax, table.index.rename(None))
    ax = profile.ax
    points = np.column_stack([profile.positions, table["correlation"]])
    _scatter(ax, points, table, alpha)
    ax.axhline(0, **canvas.guide())
    ax.margins(y=0.12)
    ax.set_ylabel(LABEL)
    canvas.legend(ax)
    figure = laid_out(ax)
    # Neighbours tend to be alike, so each stretch of the axis gets one name at most.
    strongest = canvas.largest(-table["pvalue"], len(table))
    firsts = np.unique(strongest * N_STRETCHES // len(table), return_index=True)[1]
    strongest = strongest[np.sort(firsts)[:MOST_NAMED]]
    significant = table["fdr"].to_numpy() < alpha
    name_points(ax, points, strongest[significant[strongest]], table.index)
    return figure


def volcano(
    table: pd.DataFrame, column: str, label: str, *, alpha: float, ax: Axes | None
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
    canvas.legend(ax)
    figure, strongest = laid_out(ax), canvas.largest(heights, MOST_NAMED)
    significant = table["fdr"].to_numpy()[strongest] < alpha
    name_points(ax, points, strongest[significant], table.index)
    return figure


def _scatter(ax: Axes, points: np.ndarray, table: pd.DataFrame, alpha: float) -> None:
    for chosen, style in _verdicts(table, alpha):
        dots: dict[str, Any] = canvas.dots(int(chosen.sum())) | {"alpha": 0.8}
        dots["s"] = min(dots["s"], 3 * canvas.dots(len(table))["s"])
        ax.scatter(points[chosen, 0], points[chosen, 1], **dots, **style)


def _verdicts(
    table: pd.DataFrame, alpha: float
) -> list[tuple[np.ndarray, dict[str, Any]]]:
    """Sort the predictors into three kinds, each with its style; the weakest first."""
    fdr, fwer = (table[name].to_numpy() < alpha for name in ("fdr", "fwer"))
    neither = ~fdr & table["pvalue"].notna().to_numpy()
    kinds = [
        (neither, canvas.GREY, "o", "Not significant"),
        (fdr & ~fwer, canvas.BLUE, "s", f"Only fdr < {alpha:g}"),
        (fwer, canvas.ORANGE, "D", f"fwer < {alpha:g}"),
    ]
    return [
        (
            chosen,
            {"color": color, "marker": marker, "label": f"{label} ({chosen.sum():,})"},
        )
        for chosen, color, marker, label in kinds
        if chosen.any()
    ]
