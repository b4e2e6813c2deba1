"""Scatter points coloured by a group or by a number."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CODED_GROUPS = 5
MOST_GROUPS = 20


def colored_scatter(
    ax: Axes, x: np.ndarray, y: np.ndarray, color: pd.Series | None
) -> None:
    """Draw the points, with a legend for groups or a colour bar for numbers."""
    style = canvas.dots(len(x))
    if color is None:
        ax.scatter(x, y, color=canvas.BLUE, **style)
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
        title = None
    else:
        _scatter_groups(ax, x, y, color)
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


def _scatter_groups(ax: Axes, x: np.ndarray, y: np.ndarray, groups: pd.Series) -> None:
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
