"""Plots that diagnose multicollinearity."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.heat_map import MOST_PRINTED_COLUMNS, heat_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def correlation(matrix: pd.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draw a correlation matrix as a heat map."""
    canvas.require_values(matrix, "correlations")
    return canvas.figure_of(heat_map(matrix, ax, label="Correlation"))


def vif(
    values: pd.Series,
    *,
    top: int = 30,
    ax: Axes | None = None,
) -> Figure:
    """Rank variance inflation factors on a logarithmic axis.

    Infinite ones run off the axis, and missing ones are left out.
    """
    canvas.require_values(values, "variance inflation factors")
    values = values.dropna()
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
    _log_axis_from_one(ax, edge)
    part = canvas.of_all(len(shown), len(values)).strip()
    ax.set_xlabel(f"Variance inflation\n{part}".strip())
    canvas.legend(ax, columns=1)
    return canvas.figure_of(ax)


def variance_proportions(
    proportions: pd.DataFrame,
    condition_indices: pd.Series,
    *,
    top: int = 30,
    ax: Axes | None = None,
) -> Figure:
    """Show which coefficients owe their variance to which near-dependency.

    Two or more proportions over 0.5 (in bold) at a high condition index name the
    predictors of one. Shown are the 15 highest indices, and the ``top`` coefficients
    most involved in them.
    """
    canvas.require_values(proportions, "variance proportions")
    worst = canvas.largest(condition_indices, MOST_PRINTED_COLUMNS)[::-1]
    matrix = proportions.iloc[worst].T
    matrix = matrix.iloc[np.sort(canvas.largest(matrix.max(axis=1), top))]
    matrix.columns = [_index_label(index) for index in condition_indices.iloc[worst]]
    ax = heat_map(
        matrix, ax, label="Proportion of variance", signed=False, bold_from=0.5
    )
    highest = canvas.of_all(len(worst), len(proportions), "highest")
    involved = canvas.of_all(len(matrix), proportions.shape[1], "most involved")
    ax.set(xlabel="Condition index" + highest, ylabel="Coefficient" + involved)
    return canvas.figure_of(ax)


def _index_label(index: float) -> str:
    if np.isinf(index):
        return "∞"
    if index >= 1e5:
        return f"{index:.1e}"
    return f"{index:.1f}" if index < 100 else f"{index:.0f}"


def _log_axis_from_one(ax: Axes, edge: float) -> None:
    """Label so few ticks that they stay apart in a small panel."""
    ax.set(xscale="log", xlim=(1, edge))
    if edge < 1e4:
        ticks = [1, 2, 5, 10, 20] if edge < 40 else [1, 10, 100, 1000]
        ticks = [tick for tick in ticks if tick <= edge]
        ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.set_xticks([], minor=True)
