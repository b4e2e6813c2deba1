"""Plots of the evidence for a number of components or terms, or a threshold."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from dimred.options import check_choice
from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel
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


def scree(
    eigenvalues: pd.Series,
    reference: pd.Series | None = None,
    *,
    n_components: int | None = None,
    top: int = 20,
    ax: Panel = None,
) -> Figure:
    """Plot the eigenvalues in order, against those that noise would give.

    ``reference`` may be shorter. More than ``top`` are shown only if more were kept.
    """
    canvas.require_values(eigenvalues, "eigenvalues")
    shown = _numbered(eigenvalues, max(top, (n_components or 0) + 2))
    ax = canvas.axes(ax)
    _curve(ax, shown, "Observed")
    if reference is not None:
        noise = _numbered(reference, len(shown))
        ax.plot(noise.index, noise, "--", color=canvas.GREY, label="Parallel analysis")
    if n_components:
        kept = shown.iloc[:n_components]
        ax.plot(kept.index, kept, **canvas.RING, label=f"Kept: {n_components}")
    part = canvas.of_all(len(shown), len(eigenvalues))
    ax.set(xlabel="Component" + part, ylabel="Eigenvalue")
    ax.set_ylim(bottom=-0.02 * shown.max())
    _whole_ticks(ax)
    return canvas.legend(ax)


def cross_validation(
    error: pd.Series | pd.DataFrame,
    *,
    chosen: int | None = None,
    se: pd.Series | None = None,
    label: str = "Cross-validated error (RMSEP)",
    ax: Panel = None,
) -> Figure:
    """Plot prediction error against the number of components.

    A frame has a column for each response; those on very different scales are each
    divided by their first value. A single curve's ``se`` is drawn as a band.
    """
    if error.ndim == 2 and (first := error.iloc[0]).max() > MOST_RATIO * first.min():
        error, label = error / first, f"{label} / first value"
    ax = _curves(error, ax)
    if se is not None and error.ndim == 1:
        spread = se.reindex(error.index)
        band = error - spread, error + spread
        ax.fill_between(error.index, *band, **canvas.BAND, label="± 1 standard error")
    if chosen is not None:
        _mark(ax, chosen, f"Chosen: {chosen}")
    ax.set(xlabel="Number of components", ylabel=canvas.literal(label))
    _whole_ticks(ax)
    return canvas.legend(ax, beside=error.ndim == 2)


def threshold_curve(
    error: pd.Series | pd.DataFrame,
    *,
    chosen: float | None = None,
    n_components: int | None = None,
    n_features: pd.Series | None = None,
    label: str = "Cross-validated error (RMSEP)",
    ax: Panel = None,
) -> Figure:
    """Plot a cross-validated criterion against the threshold that screens predictors.

    A frame has a column for each count, of which ``n_components`` is ringed at the
    ``chosen`` threshold. ``n_features`` says how many predictors pass each.
    """
    error = error.sort_index()
    ax = _curves(error, ax)
    if chosen is not None:
        _mark(ax, chosen, f"Threshold {chosen:.3g}")
        if error.ndim == 2 and n_components in error and chosen in error.index:
            height = error.loc[chosen, n_components]
            ax.plot(chosen, height, **canvas.RING, label="Fitted")
    ax.set_xlabel("Threshold (absolute correlation with the response)")
    ax.set_ylabel(canvas.literal(label))
    if n_features is not None:
        _counts_on_top(ax, n_features.sort_index())
    return canvas.legend(ax, "Components" if error.ndim == 2 else None, beside=True)


def trace(
    slopes: pd.DataFrame,
    fitted: pd.Series,
    penalty: float,
    *,
    top: int = 7,
    ax: Panel = None,
) -> Figure:
    """Plot slopes, indexed by penalty, and name the ``top`` of those ``fitted``."""
    named = canvas.largest(fitted.abs(), top)
    order, ax = canvas.largest(fitted.abs(), max(top, MOST_TRACES)), canvas.axes(ax)
    if len(rest := order[len(named) :]):
        ax.plot(slopes.index, slopes.iloc[:, rest], **canvas.guide(alpha=0.4))
    for number, name in enumerate(canvas.legend_labels(slopes.columns[named])):
        style, values = canvas.series_style(number), slopes.iloc[:, named[number]]
        ax.plot(slopes.index, values, label=name, markevery=4, markersize=4, **style)
    if penalty:
        _mark(ax, penalty, f"Penalty {penalty:.3g}")
    label = "Standardized coefficient" + canvas.of_all(len(order), len(fitted))
    ax.set(xscale="log", xlabel="Penalty", ylabel=label)
    return canvas.legend(ax, beside=True)


def _numbered(values: pd.Series, count: int) -> pd.Series:
    first = values.iloc[:count]
    return first.set_axis(range(1, len(first) + 1))


def _curve(ax: Axes, values: pd.Series, label: str | None, number: int = 0) -> None:
    size = 4.5 if len(values) <= MOST_MARKED_POINTS else 0
    style = canvas.series_style(number)
    ax.plot(values.index, values.to_numpy(float), markersize=size, label=label, **style)


def _curves(error: pd.Series | pd.DataFrame, ax: Panel) -> Axes:
    canvas.require_values(error, "cross-validated errors")
    ax, frame = canvas.axes(ax), pd.DataFrame(error)
    for number, name in enumerate(canvas.legend_labels(frame.columns)):
        _curve(ax, frame.iloc[:, number], name if error.ndim == 2 else None, number)
    return ax


def _mark(ax: Axes, position: float, label: str) -> None:
    ax.axvline(position, **canvas.guide("--", linewidth=1.2, label=label))


def _whole_ticks(ax: Axes) -> None:
    ax.locator_params(axis="x", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])


def _counts_on_top(ax: Axes, counts: pd.Series) -> None:
    """Label thresholds with their counts, skipping any too close to the last."""
    spacing = (counts.index[-1] - counts.index[0]) / 7
    ticks = [0]
    for position, threshold in enumerate(counts.index):
        if threshold - counts.index[ticks[-1]] > spacing:
            ticks.append(position)
    top = ax.secondary_xaxis("top")
    top.set_xticks(counts.index[ticks], [f"{n:,.0f}" for n in counts.iloc[ticks]])
    top.set_xlabel("Predictors kept")


def subsets_path(
    table: pd.DataFrame,
    criterion: str = "bic",
    *,
    chosen: int | None = None,
    ax: Panel = None,
) -> Figure:
    """Follow a criterion over the best subsets, naming the terms that enter and leave.

    ``table`` is indexed by size, with each size's best first. By default the size
    marked has the highest R², or the lowest value of any other criterion.
    """
    check_choice("criterion", criterion, list(table.select_dtypes("number")))
    canvas.require_values(table[criterion], f"values of {criterion}")
    sizes = table.index.get_level_values(0)
    values, best = table[criterion].to_numpy(float), ~sizes.duplicated()
    rows = sizes[best].get_indexer(sizes)
    if chosen is None:
        sign = -1 if criterion.startswith("rsquared") else 1
        chosen = sizes[np.nanargmin(sign * values)]
    names = map("{}   {}".format, _changes(table["terms"][best].tolist()), sizes[best])
    ax = canvas.named_rows(ax, names, LONGEST_ROW_LABEL + 8)
    ax.plot(values[best], rows[best], "o-", color=canvas.BLUE, markersize=5)
    if not best.all():
        others = values[~best], rows[~best]
        ax.plot(*others, ".", color=canvas.GREY, zorder=1, label="Next best")
    mark = best & (sizes == chosen)
    ax.plot(values[mark], rows[mark], **canvas.RING, label=f"Chosen: {chosen}")
    ax.set_xlabel(canvas.literal(CRITERIA.get(criterion, criterion)))
    ax.set_ylabel("Terms changed; size")
    ax.grid(axis="y", alpha=0.25)
    return canvas.legend(ax)


def _changes(subsets: Sequence[Sequence[str]]) -> Iterator[str]:
    """Describe each subset by how it differs from the one before."""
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
