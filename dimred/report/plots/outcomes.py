"""Plots of predictions against a binary or a survival outcome."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats
from dimred.numerics.outcomes.risk_sets import SurvivalCurve
from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel

SQUARE = 4.8
UNIT_RANGE = (-0.02, 1.02)
RISK_NAMES = {1: ["All"], 2: ["Low", "High"], 3: ["Low", "Middle", "High"]}
MOST_CENSORING_MARKS = 200
GOLDEN_RATIO = (5**0.5 - 1) / 2
Curves = Sequence[SurvivalCurve]


def roc(curve: Any, auc: float, ax: Panel, label: str = "Held out") -> Figure:
    ax, style = _unit_square(ax, "Chance")
    name = f"{canvas.literal(label)}: AUC = {auc:.3f}"
    ax.plot(*curve, color=style["color"], label=name)
    return canvas.finish(ax, "1 − specificity", "Sensitivity")


def calibration(bins: Floats, ax: Panel, label: str = "Held out") -> Figure:
    """Plot how often the event happened against the probability that it was given."""
    ax, style = _unit_square(ax, "Perfect")
    ax.plot(*bins[:2], markersize=5, label=f"{label}, with 95% intervals", **style)
    ax.vlines(bins[0], *bins[2:], color=style["color"], linewidth=1)
    return canvas.finish(ax, "Predicted probability", "Observed share of events")


def by_class(values: pd.Series, classes: pd.Series, ax: Panel) -> Figure:
    """Plot a score in each class: every row, over a box of the median and quartiles."""
    ax = canvas.axes(ax, SQUARE)
    codes, levels = pd.factorize(classes, sort=True)
    for code in range(len(levels)):
        own = values.to_numpy(float)[codes == code]
        box = ax.boxplot(own, positions=[code], widths=0.6, sym="", showcaps=False)
        for line in (*box["boxes"], *box["whiskers"]):
            line.set(**canvas.guide())
        box["medians"][0].set(**canvas.guide(linewidth=2))
        # Neighbours in value land far apart, without a random draw.
        spread = np.arange(len(own)) * GOLDEN_RATIO % 1 - 0.5
        style = canvas.dots(len(values), **canvas.series_style(code))
        ax.scatter(code + 0.45 * spread, np.sort(own), zorder=2, **style)
    counts = zip(canvas.literals(levels, 22), np.bincount(codes), strict=True)
    ax.set_xticks(range(len(levels)), [f"{name}\n(n = {n:,})" for name, n in counts])
    xlabel = canvas.literal(classes.name, "Class")
    return canvas.finish(ax, xlabel, canvas.literal(values.name, "Score"))


def survival(
    curves: Curves, time_label: str, ax: Panel, label: str = "Held-out risk"
) -> Figure:
    """Plot Kaplan-Meier curves, lowest risk first; a tick marks each censored row."""
    ax = canvas.axes(ax, canvas.KEYED_WIDTH, canvas.HEIGHT + 0.2 * len(curves))
    between = map(str, range(2, len(curves)))
    names = RISK_NAMES.get(len(curves), ["Lowest", *between, "Highest"])
    for number, (name, curve) in enumerate(zip(names, curves, strict=True)):
        color = canvas.series_style(number)["color"]
        censored = curve.rows.time[curve.rows.event == 0]
        key = f"{name}: {curve.nobs - len(censored):,} of {curve.nobs:,} with the event"
        time, dashes = curve.time, canvas.DASHES[number % 3]
        lower, upper = curve.band
        ax.fill_between(time, lower, upper, step="post", color=color, alpha=0.15, lw=0)
        ax.step(time, curve.survival, dashes, where="post", color=color, label=key)
        if len(censored) <= MOST_CENSORING_MARKS:
            steps = np.searchsorted(time, censored, side="right") - 1
            ax.plot(censored, curve.survival[steps], "|", color=color)
    ax.set(xlim=(0, None), ylim=UNIT_RANGE, xlabel=canvas.literal(time_label))
    _numbers_at_risk(ax, curves, names)
    return canvas.finish(ax, ylabel="Share without the event", **canvas.beside(label))


def _numbers_at_risk(ax: Axes, curves: Curves, names: Sequence[str]) -> None:
    """Write a row of counts for each curve, under the ticks of the time axis."""
    ticks = np.array([tick for tick in ax.get_xticks() if tick <= ax.get_xlim()[1]])
    xy = ax.get_xaxis_transform()  # x in time, and y from the axis
    write = partial(ax.annotate, xycoords=xy, textcoords="offset points", size="small")
    write("At risk", (0, 0), (-22, -42), ha="right")
    for number, (name, curve) in enumerate(zip(names, curves, strict=True)):
        depth, color = -55 - 13 * number, canvas.series_style(number)["color"]
        write(name, (0, 0), (-22, depth), ha="right", color=color)
        for tick, count in zip(ticks, curve.at_risk(ticks), strict=True):
            write(f"{count:,}", (tick, 0), (0, depth), ha="center", color=color)


def _unit_square(ax: Panel, diagonal: str) -> tuple[Axes, dict[str, Any]]:
    """Give axes from 0 to 1 with a named diagonal, and the next curve's style."""
    ax = canvas.axes(ax, SQUARE, SQUARE)
    if not ax.lines:
        ax.plot([0, 1], [0, 1], **canvas.guide("--", label=diagonal))
    ax.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE, aspect="equal")
    return ax, canvas.series_style(len(ax.lines) - 1)
