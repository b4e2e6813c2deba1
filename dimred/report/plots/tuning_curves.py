"""Plots of the evidence for a number of components or terms, or a threshold."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dimred.options import check_choice
from dimred.report.plots import canvas
from dimred.report.plots.canvas import BLUE, GREY, ORANGE, Axes, Figure, Panel, Values
from dimred.report.text_width import shorten

CRITERIA = {
    "rsquared": "R²",
    "rsquared_adj": "Adjusted R²",
    "cp": "Mallows' Cp",
    "aic": "AIC",
    "bic": "BIC",
}
LONGEST_ROW_LABEL = 44
LONGEST_TERM = 20
MOST_MARKED_POINTS = 60
MOST_TRACES = 200
# Between curves further apart than this, a shared axis would flatten the lowest.
MOST_RATIO = 4
MARK = canvas.guide("--", linewidth=1.2)
RING: dict[str, Any] = {"color": ORANGE, "fillstyle": "none", "ms": 11, "mew": 1.6}
WHOLE_TICKS: dict[str, Any] = {"integer": True, "min_n_ticks": 1, "steps": [1, 2, 5]}


def scree(
    observed: pd.Series, noise: pd.Series, n_components: int | None, top: int, ax: Panel
) -> Figure:
    """Plot the ``top`` eigenvalues, or more if more were kept, against noise's."""
    top = max(top, (n_components or 0) + 2)
    shown = observed.set_axis(np.arange(len(observed)) + 1).head(top)
    ax = _curves(shown.to_frame("Observed"), ax)
    line = shown.index[: len(noise)], noise.head(len(shown))
    ax.plot(*line, "--", color=GREY, label="Parallel analysis")
    if n_components:
        ax.plot(shown.iloc[:n_components], "o", **RING, label=f"Kept: {n_components}")
    ax.set_ylim(bottom=-0.02 * shown.max())
    ax.locator_params(axis="x", **WHOLE_TICKS)
    part = canvas.of_all(len(shown), len(observed))
    return canvas.finish(ax, "Component" + part, "Eigenvalue")


def cross_validation(
    error: Values, chosen: int, se: pd.Series | None, label: str, ax: Panel
) -> Figure:
    """Plot error by count: one response's with its ``se``, or a column for each."""
    several = error.ndim == 2
    if several and (first := error.iloc[0]).max() > MOST_RATIO * first.min():
        error, label = error / first, f"{label} / first value"
    ax = _curves(error if several else error.to_frame(""), ax)
    if se is not None:
        band = error - se, error + se
        ax.fill_between(error.index, *band, **canvas.BAND, label="± 1 standard error")
    ax.axvline(chosen, **MARK, label=f"Chosen: {chosen}")
    ax.locator_params(axis="x", **WHOLE_TICKS)
    legend = canvas.beside() if several else {}
    return canvas.finish(ax, "Number of components", label, **legend)


def threshold_curve(
    error: pd.DataFrame,
    chosen: float,
    n_components: int,
    n_features: pd.Series,
    label: str,
    ax: Panel,
) -> Figure:
    """Plot a cross-validated criterion against the threshold that screens predictors.

    ``error`` has a column for each count, of which ``n_components`` is ringed at the
    ``chosen`` threshold. ``n_features`` says how many predictors pass each, in order.
    """
    ax = _curves(error, ax)
    ax.axvline(chosen, **MARK, label=f"Threshold {chosen:.3g}")
    if n_components in error and chosen in error.index:
        ax.plot(chosen, error.loc[chosen, n_components], "o", **RING, label="Fitted")
    # Label the thresholds with their counts, skipping any too close to the last.
    ticks, spacing = [n_features.index[0]], np.ptp(n_features.index.to_numpy()) / 7
    for threshold in n_features.index:
        if threshold - ticks[-1] > spacing:
            ticks.append(threshold)
    top = ax.secondary_xaxis("top", xlabel="Predictors kept")
    top.set_xticks(ticks, [f"{count:,.0f}" for count in n_features.loc[ticks]])
    xlabel = "Threshold (absolute correlation with the response)"
    return canvas.finish(ax, xlabel, label, **canvas.beside("Components"))


def trace(
    slopes: pd.DataFrame, fitted: pd.Series, penalty: float, top: int, ax: Panel
) -> Figure:
    """Plot slopes, indexed by penalty, and name the ``top`` of those ``fitted``."""
    order = canvas.largest(fitted.abs(), max(top, MOST_TRACES))
    ax = _curves(slopes.iloc[:, canvas.largest(fitted.abs(), top)], ax, marked_every=4)
    ax.plot(slopes.index, slopes.iloc[:, order[top:]], **canvas.guide(alpha=0.4))
    if penalty:
        ax.axvline(penalty, **MARK, label=f"Penalty {penalty:.3g}")
    ax.set_xscale("log")
    label = "Standardized coefficient" + canvas.of_all(len(order), len(fitted))
    return canvas.finish(ax, "Penalty", label, **canvas.beside())


def _curves(frame: pd.DataFrame, ax: Panel, marked_every: int = 1) -> Axes:
    ax = canvas.axes(ax)
    size = 4.5 if len(frame) <= MOST_MARKED_POINTS * marked_every else 0
    for number, style in enumerate(canvas.named_styles(frame)):
        ax.plot(frame.iloc[:, number], markersize=size, markevery=marked_every, **style)
    return ax


def subsets_path(table: pd.DataFrame, criterion: str, chosen: int, ax: Panel) -> Figure:
    """Follow a criterion over the best subsets, naming the terms that enter and leave.

    ``table`` is indexed by size, with each size's best first. If it lacks the size
    ``chosen``, the one marked has the highest R², or the lowest of any other criterion.
    """
    check_choice("criterion", criterion, list(table.select_dtypes("number")))
    canvas.require_values(table[criterion], f"values of {criterion}")
    sizes, values = table.index, table[criterion].to_numpy(float)
    best = ~sizes.duplicated()
    rows = sizes[best].get_indexer(sizes)
    if chosen not in sizes:
        sign = -1 if criterion.startswith("rsquared") else 1
        chosen = sizes[np.nanargmin(sign * values)]
    names = map("{}   {}".format, _changes(table["terms"][best].tolist()), sizes[best])
    ax = canvas.named_rows(ax, names, LONGEST_ROW_LABEL + 8)
    ax.plot(values[best], rows[best], "o-", color=BLUE, markersize=5)
    if not best.all():
        others = values[~best], rows[~best]
        ax.plot(*others, ".", color=GREY, zorder=1, label="Next best")
    mark = best & (sizes == chosen)
    ax.plot(values[mark], rows[mark], "o", **RING, label=f"Chosen: {chosen}")
    ax.grid(axis="y", alpha=0.25)
    return canvas.finish(ax, CRITERIA.get(criterion, criterion), "Terms changed; size")


def _changes(subsets: Sequence[Sequence[str]]) -> Iterator[str]:
    terms = list(dict.fromkeys(term for subset in subsets for term in subset))
    short = dict(zip(terms, shorten(terms, LONGEST_TERM), strict=True))
    for before, after in pairwise([(), *subsets]):
        parts = [f"+{short[term]}" for term in after if term not in before]
        parts += [f"−{short[term]}" for term in before if term not in after]
        text, kept = " ".join(parts) or "(none)", len(parts)
        while len(text) > LONGEST_ROW_LABEL:
            kept -= 1
            text = f"{' '.join(parts[:kept])} and {len(parts) - kept} more"
        yield text
