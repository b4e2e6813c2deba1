"""Plots that check a fit: its permutation test and its outliers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.labels import laid_out, name_points
from dimred.report.rounding import PValue, format_column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def permutation(
    null: pd.Series,
    observed: float,
    *,
    pvalue: float | None = None,
    label: str = "R²",
    ax: Axes | None = None,
) -> Figure:
    """Place a statistic in the distribution that it has when the response is shuffled.

    Parameters
    ----------
    null : Series
        The statistic in each permutation.
    observed : float
        Its value in the data.
    pvalue : float, optional
        For the legend.
    label : str
        The name of the statistic.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> figure = permutation(pd.Series([0.1, 0.2, 0.15, 0.3]), 0.6, pvalue=0.2)
    """
    draws = pd.Series(null, dtype=float)
    draws = draws[np.isfinite(draws)]
    canvas.require_values(draws, "permutations")
    ax = canvas.axes(ax)
    # Rounding keeps a statistic that is constant but for its last bits in one bin.
    ax.hist(
        draws.to_numpy(np.float32).astype(float),
        bins=min(40, int(len(draws) ** 0.5) + 1),
        color=canvas.SKY,
        label=f"{len(draws):,} permutations",
    )
    name = f"Observed: {format_column([observed])[0]}"
    if pvalue is not None:
        name += f" (p = {PValue(pvalue)})".replace("= <", "< ")
    ax.axvline(observed, color=canvas.ORANGE, linewidth=2, label=name)
    ax.set(xlabel=canvas.literal(label), ylabel="Number of permutations")
    canvas.legend(ax)
    return canvas.figure_of(ax)


def outliers(
    score_distance: pd.Series,
    residual_distance: pd.Series,
    *,
    score_cutoff: float | None = None,
    residual_cutoff: float | None = None,
    top: int = 6,
    ax: Axes | None = None,
) -> Figure:
    """Plot each row's distance within the components against its distance from them.

    Parameters
    ----------
    score_distance, residual_distance : Series
        By row, in the same order.
    score_cutoff, residual_cutoff : float, optional
        Drawn as lines. Rows past either are highlighted.
    top : int
        How many of those to name, the furthest out first.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> within, away = pd.Series([1.0, 3.5, 0.7]), pd.Series([0.4, 0.5, 2.0])
    >>> figure = outliers(within, away, score_cutoff=2.7, residual_cutoff=1.5)
    """
    canvas.require_values(score_distance, "distances")
    x, y = score_distance.to_numpy(float), residual_distance.to_numpy(float)
    ax = canvas.axes(ax, height=4.8)
    excess = np.zeros(len(x))
    name = "Cut-off"
    for distance, cutoff, draw in (
        (x, score_cutoff, ax.axvline),
        (y, residual_cutoff, ax.axhline),
    ):
        if cutoff is not None and 0 < cutoff < np.inf:
            excess = np.fmax(excess, distance / cutoff)
            draw(cutoff, **canvas.guide("--", label=name))
            name = ""
    far, style = excess > 1, canvas.dots(len(x))
    # Distances near zero lie on an axis, which would cut their points in half.
    style |= {"clip_on": False, "in_layout": False}
    ax.scatter(x[~far], y[~far], color=canvas.BLUE, **style)
    if far.any():
        name = f"Past a cut-off: {far.sum():,} of {len(x):,}"
        ax.scatter(x[far], y[far], color=canvas.ORANGE, marker="D", label=name, **style)
    ax.margins(0.08)
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.set_xlabel("Score distance (within the components)")
    ax.set_ylabel("Residual distance (from the components)")
    canvas.legend(ax)
    named = canvas.largest(pd.Series(excess), top)[: far.sum()]
    figure = laid_out(ax)
    name_points(ax, np.column_stack([x, y]), named, score_distance.index)
    return figure
