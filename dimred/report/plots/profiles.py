"""Draw a value for each of very many predictors, in their order, as in a spectrum."""

from typing import Any

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.plots.canvas import Panel

PROFILE_WIDTH = 7.5
NAMED_TICKS = 7
NUMBERED_NAME = r"^(\D*?)(\d+(?:\.\d+)?)(\D*)$"
# Wavelengths rounded to whole numbers can step by 1 and 2 in turn.
WIDEST_STEP = 2.5
MOST_GAPS = 0.1
STROKES: dict[str, Any] = canvas.BAND | {"linewidth": 0.8, "alpha": 0.6, "zorder": 1}


class Profile:
    """Axes with the predictors along the bottom. Nothing is drawn across a gap."""

    def __init__(self, ax: Panel, names: pd.Index, label: str) -> None:
        """Place names such as 900 or nm_900 by their number, and others in turn."""
        self.ax = ax = canvas.axes(ax, width=PROFILE_WIDTH)
        ax.margins(x=0.01)
        ax.axhline(0, **canvas.guide())
        ax.set_ylabel(label, wrap=True)
        if (numbers := _numbers(names)) is not None:
            extent = " to ".join(canvas.literals(names[[0, -1]], 15))
        else:
            numbers, extent = np.arange(len(names)), f"{len(names):,} in order"
            ticks = np.linspace(0, len(names) - 1, NAMED_TICKS).round().astype(int)
            canvas.name_columns(ax, ticks, canvas.literals(names[ticks], 20))
        ax.set_xlabel(canvas.literal(names.name, f"Predictor ({extent})"))
        self.positions = numbers

    def line(self, values: pd.Series, **style: Any) -> None:
        """Join the values that are known; one without neighbours gets a dot."""
        x, y = self._broken(self.positions), self._broken(values.to_numpy())
        alone = _alone(np.isfinite(y))
        dots = {"marker": ".", "markevery": alone.tolist()} if alone.any() else {}
        self.ax.plot(x, y, **dots, **style)

    def band(self, limits: np.ndarray, label: str) -> None:
        """Shade between limits (2, p); an interval without neighbours gets a stroke."""
        x, limits = self._broken(self.positions), self._broken(limits)
        known = np.isfinite(limits).all(axis=0)
        alone = _alone(known)
        if (known & ~alone).any():
            self.ax.fill_between(x, *limits, **canvas.BAND, label=label)
        if alone.any():
            label = canvas.once(self.ax, label)
            self.ax.vlines(x[alone], *limits[:, alone], **STROKES, label=label)

    def _broken(self, values: np.ndarray) -> np.ndarray:
        gaps = np.flatnonzero(_is_gap(self.positions)) + 1
        return np.insert(values.astype(float), gaps, np.nan, axis=-1)


def _numbers(names: pd.Index) -> np.ndarray | None:
    """Read the names as a scale, if they differ only in a number that moves evenly."""
    numbers = pd.to_numeric(names.astype(str), errors="coerce").to_numpy(float)
    if np.isnan(numbers).any():
        parts = names.astype(str).str.extract(NUMBERED_NAME)
        if len(parts[[0, 2]].drop_duplicates()) > 1:
            return None
        numbers = parts[1].astype(float).to_numpy()
    ordered = np.isfinite(numbers).all() and abs(np.sign(np.diff(numbers)).mean()) == 1
    return numbers if ordered and _is_gap(numbers).mean() <= MOST_GAPS else None


def _is_gap(positions: np.ndarray) -> np.ndarray:
    """Tell which steps are much longer than those around them."""
    steps = pd.Series(np.abs(np.diff(positions)))
    usual = steps.rolling(7, min_periods=1, center=True).median()
    return (steps > WIDEST_STEP * usual).to_numpy()


def _alone(known: np.ndarray) -> np.ndarray:
    padded = np.pad(known, 1)
    return known & ~padded[:-2] & ~padded[2:]


def is_smooth(values: pd.DataFrame, likeness: float = 0.95) -> bool:
    """Tell whether neighbours correlate so well that their order means something."""
    known = values.dropna().to_numpy(float)
    steps = np.square(np.diff(known, axis=0)).sum()
    spread = np.square(known - known.mean(axis=0)).sum()
    return bool(steps < 2 * (1 - likeness) * spread)
