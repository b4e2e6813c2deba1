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


def roc(curve: Any, *, auc: float, label: str = "Held out", ax: Panel = None) -> Figure:
    """Plot the share of events found against the share of false alarms."""
    ax, number = _unit_square(ax, "Chance")
    color = canvas.series_style(number)["color"]
    name = f"{canvas.legend_labels([label])[0]}: AUC = {auc:.3f}"
    ax.plot(*curve, color=color, label=name)
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
    return canvas.legend(ax)


def calibration(bins: Floats, *, label: str = "Held out", ax: Panel = None) -> Figure:
    """Plot how often the event happened against the probability that it was given."""
    ax, number = _unit_square(ax, "Perfect")
    style = canvas.series_style(number)
    name = f"{canvas.legend_labels([label])[0]}, with 95% intervals"
    ax.plot(*bins[:2], markersize=5, label=name, **style)
    ax.vlines(bins[0], *bins[2:], color=style["color"], linewidth=1)
    ax.set(xlabel="Predicted probability", ylabel="Observed share of events")
    return canvas.legend(ax)


def by_class(values: pd.Series, classes: pd.Series, *, ax: Panel = None) -> Figure:
    """Plot a score in each class: every row, over a box of the median and quartiles."""
    canvas.require_values(values, "scores")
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
        style = canvas.dots(len(values)) | canvas.series_style(code)
        ax.scatter(code + 0.45 * spread, np.sort(own), zorder=2, **style)
    counts = zip(canvas.literals(levels, 22), np.bincount(codes), strict=True)
    ax.set_xticks(range(len(levels)), [f"{name}\n(n = {n:,})" for name, n in counts])
    ax.set_xlabel(canvas.literal(classes.name, "Class"))
    ax.set_ylabel(canvas.literal(values.name, "Score"))
    return canvas.figure_of(ax)


def survival(
    curves: Sequence[SurvivalCurve],
    *,
    time_label: str = "Time",
    label: str = "Held-out risk",
    ax: Panel = None,
) -> Figure:
    """Plot Kaplan-Meier curves, lowest risk first; a tick marks each censored row."""
    ax = canvas.axes(ax, canvas.WIDTH + 1.2, canvas.HEIGHT + 0.2 * len(curves))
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
    ax.set_ylabel("Share without the event")
    _numbers_at_risk(ax, curves, names)
    return canvas.legend(ax, label, beside=True)


def _numbers_at_risk(
    ax: Axes, curves: Sequence[SurvivalCurve], names: Sequence[str]
) -> None:
    """Write a row of counts for each curve, under the ticks of the time axis."""
    ticks = np.array([tick for tick in ax.get_xticks() if tick <= ax.get_xlim()[1]])
    write = partial(
        ax.annotate,
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
        fontsize="small",
        annotation_clip=False,
    )
    write("At risk", (0, 0), (-22, -42), ha="right")
    for number, (name, curve) in enumerate(zip(names, curves, strict=True)):
        depth, color = -55 - 13 * number, canvas.series_style(number)["color"]
        write(name, (0, 0), (-22, depth), ha="right", color=color)
        for tick, count in zip(ticks, curve.at_risk(ticks), strict=True):
            write(f"{count:,}", (tick, 0), (0, depth), ha="center", color=color)


def time_course(
    residuals: pd.Series, course: Floats, *, note: str = "", ax: Panel = None
) -> Figure:
    """Plot scaled Schoenfeld residuals, indexed by time, with a cubic and its band.

    ``course`` is the function of time that spaces them.
    """
    ax, order = canvas.axes(ax), np.argsort(course)
    x, y = course[order], residuals.to_numpy()[order]
    size = min(4, len(np.unique(x)), len(x) - 1)
    basis = np.linalg.qr(np.vander(x - x.mean(), size))[0]
    smooth = basis @ (y @ basis)
    variances = np.sum(basis**2, axis=1) * np.sum((y - smooth) ** 2) / (len(x) - size)
    margin, color = 2 * np.sqrt(variances), canvas.COLORS[1]
    ax.scatter(x, y, **canvas.dots(len(x)))
    ax.fill_between(x, smooth - margin, smooth + margin, color=color, alpha=0.2, lw=0)
    ax.plot(x, smooth, color=color)
    ax.axhline(y.mean(), **canvas.guide("--"))
    at = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], 5)))
    ax.set_xticks(x[at], [f"{time:.4g}" for time in residuals.index[order][at]])
    title = f"{canvas.literal(residuals.name)}: {note}".strip(": ")
    ax.set(xlabel="Time", ylabel="Log hazard ratio", title=title)
    return canvas.figure_of(ax)


def _unit_square(ax: Panel, diagonal: str) -> tuple[Axes, int]:
    """Give axes from 0 to 1 with a named diagonal, and count the curves they hold."""
    ax = canvas.axes(ax, SQUARE, SQUARE)
    if not ax.lines:
        ax.plot([0, 1], [0, 1], **canvas.guide("--", label=diagonal))
    ax.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE, aspect="equal")
    return ax, len(ax.lines) - 1
