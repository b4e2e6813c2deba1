"""Scatter points coloured by a group or by a number."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from dimred.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CODED_GROUPS = 5
MOST_GROUPS = 20
FEWEST_FOR_ELLIPSE = 5


def colored_scatter(
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    color: pd.Series | None,
    ellipse: float | None,
) -> None:
    """Draw the points, with a legend for groups or a colour bar for numbers."""
    if ellipse is not None and not 0 < ellipse < 1:
        raise ValueError(
            f"ellipse must be a level such as 0.95, or None for none; got {ellipse!r}."
        )
    style = canvas.dots(len(x))
    if color is None:
        ax.scatter(x, y, color=canvas.BLUE, **style)
        _outline(ax, x, y, ellipse, canvas.GREY)
        canvas.legend(ax)
        return
    color = pd.Series(color).infer_objects()
    if len(color) != len(x):
        raise ValueError(f"color has {len(color)} values, but there are {len(x)} rows.")
    known = color.notna().to_numpy()
    if _is_measurement(color[known]):
        numbers = color[known].to_numpy(float)
        points = ax.scatter(x[known], y[known], c=numbers, cmap="viridis", **style)
        bar = ax.figure.colorbar(points, ax=ax, aspect=25)
        bar.set_label(canvas.literal(color.name))
        for strip in bar.ax.collections:
            strip.set_alpha(1)
        _outline(ax, x, y, ellipse, canvas.GREY)
        title = None
    else:
        _scatter_groups(ax, x, y, color, ellipse)
        title = color.name
    if not known.all():
        missing = x[~known], y[~known]
        ax.plot(*missing, "x", color=canvas.GREY, markersize=4, label="Missing")
    canvas.legend(ax, title, beside=not _is_measurement(color[known]))


def _is_measurement(values: pd.Series) -> bool:
    """Tell numbers from the codes of a few groups, such as 1 and 2 for sex."""
    if values.dtype.kind not in "fiu":
        return False
    distinct = np.unique(values.to_numpy(float))
    return len(distinct) > MOST_CODED_GROUPS or bool(
        (distinct.round() != distinct).any()
    )


def _scatter_groups(
    ax: Axes, x: np.ndarray, y: np.ndarray, groups: pd.Series, ellipse: float | None
) -> None:
    codes, levels = pd.factorize(groups, sort=True)
    if len(levels) > MOST_GROUPS:
        raise ValueError(
            f"color has {len(levels)} groups, and at most {MOST_GROUPS} can be told "
            "apart. Merge the rare ones, or colour by a number."
        )
    names = [f"{level:.0f}" if isinstance(level, float) else level for level in levels]
    for code, name in enumerate(canvas.legend_labels(names)):
        style = canvas.dots(len(x)) | canvas.series_style(code)
        ax.scatter(x[codes == code], y[codes == code], label=name, **style)
    for code in range(len(levels)):
        color = canvas.series_style(code)["color"]
        _outline(ax, x[codes == code], y[codes == code], ellipse, color)


def _outline(
    ax: Axes, x: np.ndarray, y: np.ndarray, level: float | None, color: str
) -> None:
    """Draw Hotelling's ellipse, in which a new point falls with the given chance."""
    n = len(x)
    if level is None or n < FEWEST_FOR_ELLIPSE:
        return
    squared_radius = 2 * (n**2 - 1) / (n * (n - 2)) * special.fdtri(2, n - 2, level)
    variances, directions = np.linalg.eigh(np.cov(x, y))
    angles = np.linspace(0, 2 * np.pi, 121)
    radii = np.sqrt(squared_radius * variances.clip(0))
    offsets = directions * radii @ [np.cos(angles), np.sin(angles)]
    name = f"{100 * level:g}% ellipse"
    label = "" if name in ax.get_legend_handles_labels()[1] else name
    style = canvas.guide("--", color=color, linewidth=1.1, label=label)
    ax.plot(x.mean() + offsets[0], y.mean() + offsets[1], **style)
