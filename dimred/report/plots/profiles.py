"""Draw a value for each of very many predictors, in their order, as in a spectrum."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PROFILE_WIDTH = 7.5
NAMED_TICKS = 7


def profile_axes(ax: Axes | None, names: pd.Index) -> tuple[Axes, np.ndarray]:
    """Give axes with the predictors along the bottom, and their positions.

    Names that are ordered numbers, such as wavelengths, are their own positions.
    """
    ax = canvas.axes(ax, width=PROFILE_WIDTH)
    ax.set_xlabel(canvas.literal(names.name, f"Predictor ({len(names):,} in order)"))
    ax.margins(x=0.01)
    numbers = pd.to_numeric(names.astype(str), errors="coerce").to_numpy(float)
    if np.isfinite(numbers).all() and abs(np.sign(np.diff(numbers)).mean()) == 1:
        return ax, numbers
    ticks = np.linspace(0, len(names) - 1, NAMED_TICKS).round().astype(int)
    labels = canvas.literals(names[ticks], 20)
    ax.set_xticks(ticks, labels)
    if max(map(len, labels)) > 9:
        ax.set_xticks(ticks, labels, **canvas.SLANT, size="small")
    return ax, np.arange(len(names))


def is_smooth(values: pd.DataFrame, likeness: float = 0.95) -> bool:
    """Tell whether neighbours are so alike that their order must mean something.

    ``likeness`` is the least correlation between neighbours.
    """
    known = values.dropna().to_numpy(float)
    steps = np.square(np.diff(known, axis=0)).sum()
    spread = np.square(known - known.mean(axis=0)).sum()
    return bool(steps < 2 * (1 - likeness) * spread)
