"""Plots of predictions against a binary or a survival outcome."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.numerics.outcomes.measures import CalibrationCurve, RocCurve, SurvivalCurve
from dimred.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SQUARE = 4.8
UNIT_RANGE = (-0.02, 1.02)
RISK_NAMES = {1: ["All"], 2: ["Low", "High"], 3: ["Low", "Middle", "High"]}
MOST_CENSORING_MARKS = 200
GOLDEN_RATIO = (5**0.5 - 1) / 2


def roc(
    curve: RocCurve, *, auc: float, label: str = "Held out", ax: Axes | None = None
) -> Figure:
    """Plot the share of events found against the share of false alarms.

    Parameters
    ----------
    curve : RocCurve
    auc : float
        The area, for the legend.
    label : str
        Which rows these are. Curves drawn on the same axes each get a colour.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> curve = RocCurve.of(np.array([0, 1, 0, 1]), np.array([0.1, 0.3, 0.4, 0.8]))
    >>> figure = roc(curve, auc=0.75)
    """
    ax, number = _unit_square(ax, "Chance")
    ax.plot(
        curve.false_positive,
        curve.true_positive,
        color=canvas.series_style(number)["color"],
        label=f"{canvas.legend_labels([label])[0]}: AUC = {auc:.3f}",
    )
    ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
    canvas.legend(ax)
    return canvas.figure_of(ax)


def calibration(
    curve: CalibrationCurve, *, label: str = "Held out", ax: Axes | None = None
) -> Figure:
    """Plot how often the event happened against the probability that it was given.

    Parameters
    ----------
    curve : CalibrationCurve
    label : str
        Which rows these are.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> event, probability = np.array([0, 1, 0, 1]), np.array([0.1, 0.3, 0.4, 0.8])
    >>> figure = calibration(CalibrationCurve.of(event, probability))
    """
    ax, number = _unit_square(ax, "Perfect")
    style = canvas.series_style(number)
    name = f"{canvas.legend_labels([label])[0]}, with 95% intervals"
    ax.plot(curve.predicted, curve.observed, markersize=5, label=name, **style)
    ax.vlines(curve.predicted, *curve.limits, color=style["color"], linewidth=1)
    ax.set(xlabel="Predicted probability", ylabel="Observed share of events")
    canvas.legend(ax)
    return canvas.figure_of(ax)


def by_class(
    values: pd.Series, classes: pd.Series, *, ax: Axes | None = None
) -> Figure:
    """Plot a score in each class: every row, over a box of the median and quartiles.

    Parameters
    ----------
    values, classes : Series
        By row, in the same order. Their names label the axes.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> figure = by_class(pd.Series([0.2, 0.7, 0.4]), pd.Series(["no", "yes", "no"]))
    """
    canvas.require_values(values, "scores")
    ax = canvas.axes(ax, SQUARE)
    codes, levels = pd.factorize(classes, sort=True)
    for code in range(len(levels)):
        own = values.to_numpy(float)[codes == code]
        ax.boxplot(
            own,
            positions=[code],
            widths=0.6,
            showfliers=False,
            showcaps=False,
            boxprops=canvas.guide(),
            whiskerprops=canvas.guide(),
            medianprops=canvas.guide(linewidth=2),
        )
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
    ax: Axes | None = None,
) -> Figure:
    """Plot Kaplan-Meier curves by risk group, with a tick for each censored row.

    Parameters
    ----------
    curves : sequence of SurvivalCurve
        From the lowest risk to the highest.
    time_label, label : str
        The name of the time axis, and the title of the legend.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> figure = survival([SurvivalCurve.of(np.array([2.0, 5]), np.array([1, 0]))])
    """
    ax = canvas.axes(ax, canvas.WIDTH + 1.2)
    between = map(str, range(2, len(curves)))
    names = RISK_NAMES.get(len(curves), ["Lowest", *between, "Highest"])
    for number, (name, curve) in enumerate(zip(names, curves, strict=True)):
        color = canvas.series_style(number)["color"]
        events = curve.nobs - len(curve.censored)
        ax.step(
            curve.time,
            curve.survival,
            where="post",
            color=color,
            linestyle=("-", "--", "-.")[number % 3],
            label=f"{name}: {events:,} of {curve.nobs:,} with the event",
        )
        if len(curve.censored) <= MOST_CENSORING_MARKS:
            steps = np.searchsorted(curve.time, curve.censored, side="right") - 1
            ax.plot(curve.censored, curve.survival[steps], "|", color=color)
    ax.set(xlim=(0, None), ylim=UNIT_RANGE, xlabel=canvas.literal(time_label))
    ax.set_ylabel("Share without the event")
    canvas.legend(ax, label, beside=True)
    return canvas.figure_of(ax)


def _unit_square(ax: Axes | None, diagonal: str) -> tuple[Axes, int]:
    """Give axes from 0 to 1 with a named diagonal, and count the curves they hold."""
    ax = canvas.axes(ax, SQUARE, SQUARE)
    if not ax.lines:
        ax.plot([0, 1], [0, 1], **canvas.guide("--", label=diagonal))
    ax.set(xlim=UNIT_RANGE, ylim=UNIT_RANGE, aspect="equal")
    return ax, len(ax.lines) - 1
