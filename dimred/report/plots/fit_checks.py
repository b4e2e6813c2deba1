"""Plots that check a fit: its permutations, outliers, residuals and predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from dimred.arrays import Bools, Floats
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
    null: pd.Series, observed: float, pvalue: float, label: str, ax: Panel
) -> Figure:
    draws = canvas.require_values(null[np.isfinite(null)], "permutations")
    ax = canvas.axes(ax)
    # Rounding keeps a statistic that is constant but for its last bits in one bin.
    rounded = draws.to_numpy(np.float32).astype(float)
    bins = min(40, int(len(draws) ** 0.5) + 1)
    ax.hist(rounded, bins, color=canvas.SKY, label=f"{len(draws):,} permutations")
    name = f"Observed: {format_column([observed])[0]} ({PValue(pvalue).stated})"
    ax.axvline(observed, color=canvas.ORANGE, linewidth=2, label=name)
    return canvas.finish(ax, canvas.literal(label), "Number of permutations")


def excess(distances: pd.DataFrame, top: int, ax: Panel) -> Figure:
    """Plot the multiple of the limit that each row reaches, in the rows' order."""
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
    rows: pd.DataFrame, fitted: pd.DataFrame | None, limits: Floats, top: int, ax: Panel
) -> Figure:
    """Plot the rows' two distances and their two limits, over any ``fitted`` rows."""
    both = ["score_distance", "residual_distance"]
    ax = canvas.axes(ax, height=4.8)
    for cutoff, draw in zip(limits, (ax.axvline, ax.axhline), strict=True):
        if 0 < cutoff < np.inf:
            draw(cutoff, **canvas.guide("--", label=canvas.once(ax, "Limit")))
    if fitted is not None:
        faint = canvas.dots(len(fitted), color=canvas.GREY, alpha=0.3, **UNCUT)
        ax.scatter(*fitted[both].to_numpy().T, label="Fitted", **faint)
    points = rows[both].to_numpy(float)
    ax.update_datalim(points)
    ax.margins(0.08)
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.set_xlabel("Score distance T² (within the components)")
    ax.set_ylabel("Residual distance Q (from the components)")
    return _flagged_points(ax, points, rows, top)


def _flagged_points(ax: Axes, points: Floats, rows: pd.DataFrame, top: int) -> Figure:
    """Draw the rows, marking the outliers and naming those furthest out."""
    far = rows["outlier"].to_numpy(bool)
    _scatter(ax, points, far, "Outliers", **UNCUT)
    canvas.finish(ax)
    named = canvas.largest(rows["excess"], top)[: far.sum()]
    return name_points(ax, points, named, rows.index)


def _scatter(ax: Axes, points: Floats, far: Bools, name: str, **style: Any) -> None:
    """Draw the points, with those that are ``far`` counted under their own name."""
    style |= canvas.dots(len(points))
    ax.scatter(*points[~far].T, color=canvas.BLUE, **style)
    if far.any():
        name = f"{name}: {far.sum():,} of {len(far):,}"
        ax.scatter(*points[far].T, label=name, **style | canvas.series_style(1))


def residuals(
    fitted: pd.Series, resid: pd.Series, kind: str | None, ax: Panel
) -> Figure:
    """Check the residuals for curvature, non-normality and unequal spread."""
    if resid.abs().max() <= ROUNDING_ERROR * fitted.abs().max():
        resid = resid * 0
    means, errors = fitted.to_numpy(float), resid.to_numpy(float)
    scaled = errors / (np.sqrt(np.mean(errors**2)) or 1)  # no allowance for leverage
    quantiles = ndtri((errors.argsort().argsort() + 0.5) / len(errors))
    spread = np.sqrt(abs(scaled))
    # Each check's points, the slope of a good fit's points, and the axes' labels.
    checks = {
        "fitted": (means, errors, 0, "Fitted value", "Residual"),
        "qq": (quantiles, scaled, 1, "Normal quantile", "Scaled residual"),
        "scale": (means, spread, None, "Fitted value", "√|Scaled residual|"),
        "observed": (means, means + errors, 1, "Fitted value", "Observed value"),
    }
    panels = canvas.chosen_panels(list(checks), kind, ax, size=(4, 3.2))
    for name, panel in panels.items():
        x, y, slope, xlabel, ylabel = checks[name]
        panel.scatter(x, y, color=canvas.BLUE, **canvas.dots(len(x)))
        if slope is not None:
            ends = np.array([x.min(), x.max()])
            panel.plot(ends, slope * ends, **canvas.guide("--"))
        # Where the points should be level, local means show whether they are.
        if not slope and (bins := min(MOST_BINS, len(x) // ROWS_PER_BIN)) >= 3:
            groups = np.array_split(x.argsort(), bins)
            local = [[part[rows].mean() for rows in groups] for part in (x, y)]
            panel.plot(*local, color=canvas.ORANGE, label="Local mean")
        panel.margins(0.08)
        figure = canvas.finish(panel, xlabel, ylabel)
    figure.draw_without_rendering()
    worst = canvas.largest(resid.abs(), NAMED_ROWS)[: np.count_nonzero(resid)]
    for name, panel in panels.items():
        place_names(panel, np.column_stack(checks[name][:2]), worst, resid.index)
    return figure


def predictions(
    measured: pd.Series,
    predicted: pd.Series,
    ax: Panel,
    intervals: pd.DataFrame | None = None,
    level: float = 0.95,
    outlier: pd.Series | None = None,
    measures: Mapping[str, float] | None = None,
    label: str = "Predicted",
) -> Figure:
    """Plot predictions against what was measured, and print the ``measures``."""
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
    canvas.finish(ax, f"Measured {response}".strip(), f"{label} {response}".strip())
    lines = [f"{k} = {format_column([v])[0]}" for k, v in (measures or {}).items()]
    text = ax.text(0.03, 0.97, "\n".join(lines), va="top", transform=ax.transAxes)
    # Biased predictions fill the corner on their side of the diagonal.
    if np.max(y - x) > np.max(x - y):
        text.set(position=(0.97, 0.03), ha="right", va="bottom")
    worst = canvas.largest(pd.Series(abs(y - x)), NAMED_ROWS)
    return name_points(ax, points, worst, measured.index)


def time_course(scaled: pd.Series, course: Floats, note: str, ax: Panel) -> Figure:
    """Fit a cubic to scaled Schoenfeld residuals, spaced by their times' ``course``."""
    ax, order = canvas.axes(ax), np.argsort(course)
    x, y = course[order], scaled.to_numpy()[order]
    size = min(4, len(np.unique(x)), len(x) - 1)
    basis = np.linalg.qr(np.vander(x - x.mean(), size))[0]
    smooth = basis @ (y @ basis)
    variances = np.sum(basis**2, axis=1) * np.sum((y - smooth) ** 2) / (len(x) - size)
    margin, color = 2 * np.sqrt(variances), canvas.ORANGE
    ax.scatter(x, y, **canvas.dots(len(x)))
    ax.fill_between(x, smooth - margin, smooth + margin, color=color, alpha=0.2, lw=0)
    ax.plot(x, smooth, color=color)
    ax.axhline(y.mean(), **canvas.guide("--"))
    at = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], 5)))
    ax.set_xticks(x[at], [f"{time:.4g}" for time in scaled.index[order][at]])
    ax.set_title(f"{canvas.literal(scaled.name)}: {note}")
    return canvas.finish(ax, "Time", "Log hazard ratio")
