"""Plots that check a fit: its permutations, outliers, residuals and predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dimred.arrays import Bools, Floats
from dimred.options import check_choice
from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel
from dimred.report.plots.labels import name_points, place_names
from dimred.report.rounding import PValue, format_column

LARGEST_LINEAR = 10
MOST_INTERVALS = 60
NAMED_ROWS = 3
ROWS_PER_BIN = 20
MOST_BINS = 8
# Residuals this small beside the fitted values belong to an exact fit.
ROUNDING_ERROR = 1e-13
# Distances near zero lie on an axis, which would cut their points in half.
UNCUT: dict[str, Any] = {"clip_on": False, "in_layout": False}


def permutation(
    null: pd.Series,
    observed: float,
    *,
    pvalue: float | None = None,
    label: str = "R²",
    ax: Panel = None,
) -> Figure:
    """Place a statistic among those of shuffled responses."""
    draws = pd.Series(null, dtype=float)
    draws = draws[np.isfinite(draws)]
    canvas.require_values(draws, "permutations")
    ax = canvas.axes(ax)
    # Rounding keeps a statistic that is constant but for its last bits in one bin.
    rounded = draws.to_numpy(np.float32).astype(float)
    bins = min(40, int(len(draws) ** 0.5) + 1)
    ax.hist(rounded, bins, color=canvas.SKY, label=f"{len(draws):,} permutations")
    name = f"Observed: {format_column([observed])[0]}"
    if pvalue is not None:
        name += f" ({PValue(pvalue).stated})"
    ax.axvline(observed, color=canvas.ORANGE, linewidth=2, label=name)
    ax.set(xlabel=canvas.literal(label), ylabel="Number of permutations")
    return canvas.legend(ax)


def excess(distances: pd.DataFrame, *, top: int = 6, ax: Panel = None) -> Figure:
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
    ax: Panel = None,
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
    ax: Axes, points: Floats, distances: pd.DataFrame, top: int
) -> Figure:
    """Draw the rows, marking the outliers and naming those furthest out."""
    far = distances["outlier"].to_numpy(bool)
    _scatter(ax, points, far, "Outliers", **UNCUT)
    canvas.legend(ax)
    named = canvas.largest(distances["excess"], top)[: far.sum()]
    return name_points(ax, points, named, distances.index)


def _scatter(ax: Axes, points: Floats, far: Bools, name: str, **style: Any) -> None:
    """Draw the points, with those that are ``far`` counted under their own name."""
    style |= canvas.dots(len(points))
    x, y = points.T
    ax.scatter(x[~far], y[~far], color=canvas.BLUE, **style)
    if far.any():
        name = f"{name}: {far.sum():,} of {len(far):,}"
        ax.scatter(x[far], y[far], label=name, **style, **canvas.series_style(1))


def residuals(
    fitted: pd.Series,
    resid: pd.Series,
    *,
    kind: str | None = None,
    ax: Panel = None,
) -> Figure:
    """Check the residuals for curvature, non-normality and unequal spread.

    They are scaled by their root mean square, with no allowance for leverage. Without
    ``kind``, all four checks are drawn, or the first if ``ax`` is given.
    """
    canvas.require_values(resid, "residuals")
    if resid.abs().max() <= ROUNDING_ERROR * fitted.abs().max():
        resid = resid * 0
    means, errors = fitted.to_numpy(float), resid.to_numpy(float)
    scaled = errors / (np.sqrt(np.mean(errors**2)) or 1)
    quantiles = ndtri((errors.argsort().argsort() + 0.5) / len(errors))
    # Each check's points, their names, and the slope of a good fit's points.
    checks = {
        "fitted": (means, errors, "Fitted value", "Residual", 0),
        "qq": (quantiles, scaled, "Normal quantile", "Scaled residual", 1),
        "scale": (
            means,
            abs(scaled) ** 0.5,
            "Fitted value",
            "√|Scaled residual|",
            None,
        ),
        "observed": (means, means + errors, "Fitted value", "Observed value", 1),
    }
    if kind is not None:
        check_choice("kind", kind, list(checks))
    if kind is None and ax is None:
        drawn = dict(zip(canvas.panels(4, 4, 3.2, 2), checks.values(), strict=True))
    else:
        drawn = {canvas.axes(ax): checks[kind or "fitted"]}
    for each, (x, y, xlabel, ylabel, slope) in drawn.items():
        _residual_check(each, x, y, slope)
        each.set(xlabel=xlabel, ylabel=ylabel)
        figure = canvas.legend(each)
    figure.draw_without_rendering()
    worst = canvas.largest(resid.abs(), NAMED_ROWS)[: np.count_nonzero(resid)]
    for each, (x, y, *_) in drawn.items():
        place_names(each, np.column_stack([x, y]), worst, resid.index)
    return figure


def _residual_check(ax: Axes, x: Floats, y: Floats, slope: float | None) -> None:
    """Draw the points and any line to follow. Where they should be level, add means."""
    ax.scatter(x, y, color=canvas.BLUE, **canvas.dots(len(x)))
    if slope is not None:
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, slope * ends, **canvas.guide("--"))
    if not slope and (bins := min(MOST_BINS, len(x) // ROWS_PER_BIN)) >= 3:
        groups = np.array_split(x.argsort(), bins)
        means = [[part[rows].mean() for rows in groups] for part in (x, y)]
        ax.plot(*means, color=canvas.ORANGE, label="Local mean")
    ax.margins(0.08)


def predictions(
    measured: pd.Series,
    predicted: pd.Series,
    *,
    intervals: pd.DataFrame | None = None,
    level: float = 0.95,
    outlier: pd.Series | None = None,
    measures: Mapping[str, float] | None = None,
    label: str = "Predicted",
    ax: Panel = None,
) -> Figure:
    """Plot predictions against what was measured, naming the three largest errors.

    ``outlier`` marks the rows outside the model, and ``measures`` are printed.
    """
    canvas.require_values(predicted, "predictions")
    x, y = measured.to_numpy(float), predicted.to_numpy(float)
    far = np.zeros(len(x), bool) if outlier is None else outlier.to_numpy(bool)
    ax, points = canvas.axes(ax, 5.6, 5.4), np.column_stack([x, y])
    _scatter(ax, points, far, "Outside the model", zorder=2)
    if intervals is not None and len(x) <= MOST_INTERVALS:
        name, limits = f"{100 * level:g}% interval", intervals.to_numpy(float).T
        ax.vlines(x, *limits, color=canvas.SKY, linewidth=1, zorder=1, label=name)
    low, high = min(ax.dataLim.min), max(ax.dataLim.max)
    ends = np.array([low, high]) + 0.07 * ((high - low) or 1) * np.array([-1, 1])
    ax.plot(ends, ends, **canvas.guide("--"))
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    response = canvas.literals([measured.name])[0]
    ax.set(xlabel=f"Measured {response}".strip(), ylabel=f"{label} {response}".strip())
    canvas.legend(ax)
    lines = [f"{k} = {format_column([v])[0]}" for k, v in (measures or {}).items()]
    text = ax.text(0.03, 0.97, "\n".join(lines), va="top", transform=ax.transAxes)
    # Biased predictions fill the corner on their side of the diagonal.
    if np.max(y - x) > np.max(x - y):
        text.set(position=(0.97, 0.03), ha="right", va="bottom")
    worst = canvas.largest(pd.Series(abs(y - x)), NAMED_ROWS)
    return name_points(ax, points, worst, measured.index)
