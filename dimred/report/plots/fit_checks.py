"""Plots that check a fit: its permutation test and its outliers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.labels import laid_out, name_points
from dimred.report.rounding import PValue, format_column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LARGEST_LINEAR = 10
# Distances near zero lie on an axis, which would cut their points in half.
UNCUT: dict[str, Any] = {"clip_on": False, "in_layout": False}


def permutation(
    null: pd.Series,
    observed: float,
    *,
    pvalue: float | None = None,
    label: str = "R²",
    ax: Axes | None = None,
) -> Figure:
    """Place a statistic among those of shuffled responses."""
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
        name += f" ({PValue(pvalue).stated})"
    ax.axvline(observed, color=canvas.ORANGE, linewidth=2, label=name)
    ax.set(xlabel=canvas.literal(label), ylabel="Number of permutations")
    canvas.legend(ax)
    return canvas.figure_of(ax)


def excess(distances: pd.DataFrame, *, top: int = 6, ax: Axes | None = None) -> Figure:
    """Plot the multiple of the limit that each row reaches, in the rows' order."""
    canvas.require_values(distances["excess"], "distances")
    ax = canvas.axes(ax)
    ax.set(xlabel="Row, in order", ylabel="Excess (multiple of the limit)")
    most = max(1, distances["excess"].max())
    if most > LARGEST_LINEAR:
        ax.set_yscale("symlog", linthresh=1)
        ax.yaxis.set_major_formatter("{x:g}")
    ax.locator_params(axis="x", integer=True)
    ax.axhline(1, **canvas.guide("--", label="Limit"))
    points = np.column_stack([np.arange(len(distances)) + 1, distances["excess"]])
    ax.set_ylim(0, most * (2 if most > LARGEST_LINEAR else 1.15))
    return _flagged_points(ax, points, distances, top)


def outliers(
    distances: pd.DataFrame,
    *,
    fitted: pd.DataFrame | None = None,
    score_cutoff: float = np.inf,
    residual_cutoff: float = np.inf,
    top: int = 6,
    ax: Axes | None = None,
) -> Figure:
    """Plot each row's distance within the components against its distance from them.

    ``distances`` is the frame of that name, and ``fitted`` the same for the rows
    fitted, which are drawn in grey behind new ones. The ``top`` outliers are named.
    """
    canvas.require_values(distances["excess"], "distances")
    both = ["score_distance", "residual_distance"]
    ax = canvas.axes(ax, height=4.8)
    name = "Limit"
    for cutoff, draw in ((score_cutoff, ax.axvline), (residual_cutoff, ax.axhline)):
        if 0 < cutoff < np.inf:
            draw(cutoff, **canvas.guide("--", label=name))
            name = ""
    if fitted is not None:
        x, y = fitted[both].to_numpy().T
        faint: dict[str, Any] = {**canvas.dots(len(x)), **UNCUT, "alpha": 0.3}
        ax.scatter(x, y, color=canvas.GREY, label="Fitted", **faint)
    points = distances[both].to_numpy(float)
    ax.update_datalim(points)
    ax.margins(0.08)
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.set_xlabel("Score distance T² (within the components)")
    ax.set_ylabel("Residual distance Q (from the components)")
    return _flagged_points(ax, points, distances, top)


def _flagged_points(
    ax: Axes, points: np.ndarray, distances: pd.DataFrame, top: int
) -> Figure:
    """Draw the rows, marking the outliers and naming those furthest out."""
    far, (x, y) = distances["outlier"].to_numpy(bool), points.T
    style = canvas.dots(len(points)) | UNCUT
    ax.scatter(x[~far], y[~far], color=canvas.BLUE, **style)
    if far.any():
        name = f"Outliers: {far.sum():,} of {len(far):,}"
        ax.scatter(x[far], y[far], label=name, **style, **canvas.series_style(1))
    canvas.legend(ax)
    named = canvas.largest(distances["excess"], top)[: far.sum()]
    figure = laid_out(ax)
    name_points(ax, points, named, distances.index)
    return figure
