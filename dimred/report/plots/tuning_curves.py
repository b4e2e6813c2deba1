"""Plots of the evidence for a number of components or terms, or a threshold."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.report.plots import canvas
from dimred.report.text_width import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_MARKED_POINTS = 60
MOST_TRACES = 200
WIDEST_SCALE_RATIO = 4


def scree(
    eigenvalues: pd.Series,
    reference: pd.Series | None = None,
    *,
    n_components: int | None = None,
    reference_label: str = "Parallel analysis",
    top: int = 20,
    ax: Axes | None = None,
) -> Figure:
    """Plot the eigenvalues in order, against those that noise would give.

    Parameters
    ----------
    eigenvalues : Series
        Largest first. They are numbered from 1, whatever their labels.
    reference : Series, optional
        The value that each had to exceed. It may be shorter.
    n_components : int, optional
        How many were kept.
    reference_label : str
        The legend's name for the reference line.
    top : int
        The most eigenvalues to show, unless more were kept.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> observed, noise = pd.Series([2.1, 0.6, 0.3]), pd.Series([1.5, 1.1, 0.9])
    >>> figure = scree(observed, noise, n_components=1)
    """
    canvas.require_values(eigenvalues, "eigenvalues")
    shown = _numbered(eigenvalues, max(top, (n_components or 0) + 2))
    ax = canvas.axes(ax)
    _curve(ax, shown, "Observed")
    if reference is not None:
        noise = _numbered(reference, len(shown))
        ax.plot(noise.index, noise, "--", color=canvas.GREY, label=reference_label)
    if n_components:
        kept = shown.iloc[:n_components]
        ax.plot(kept.index, kept, **canvas.RING, label=f"Kept: {n_components}")
    part = canvas.of_all(len(shown), len(eigenvalues))
    ax.set(xlabel="Component" + part, ylabel="Eigenvalue")
    ax.set_ylim(bottom=-0.02 * shown.max())
    _whole_ticks(ax)
    canvas.legend(ax)
    return canvas.figure_of(ax)


def cross_validation(
    error: pd.Series | pd.DataFrame,
    *,
    chosen: int | None = None,
    se: pd.Series | None = None,
    label: str = "Cross-validated error (RMSEP)",
    ax: Axes | None = None,
) -> Figure:
    """Plot prediction error against the number of components.

    Parameters
    ----------
    error : Series or DataFrame
        Indexed by the number of components; a frame has a column per response.
        Responses on very different scales are each divided by their first value.
    chosen : int, optional
        The number to mark.
    se : Series, optional
        Standard errors of a single curve, in its units, drawn as a band.
    label : str
        The name of the vertical axis.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> figure = cross_validation(pd.Series([12.0, 8.1, 7.7, 7.9]), chosen=1)
    """
    if isinstance(error, pd.DataFrame) and _differ_in_scale(error):
        error, label = error / error.iloc[0], f"{label} / first value"
    ax = _curves(error, ax, se)
    if chosen is not None:
        _mark(ax, chosen, f"Chosen: {chosen}")
    ax.set(xlabel="Number of components", ylabel=canvas.literal(label))
    _whole_ticks(ax)
    canvas.legend(ax, beside=error.ndim == 2)
    return canvas.figure_of(ax)


def threshold_curve(
    error: pd.Series | pd.DataFrame,
    *,
    chosen: float | None = None,
    n_components: int | None = None,
    n_features: pd.Series | None = None,
    label: str = "Cross-validated error (RMSEP)",
    ax: Axes | None = None,
) -> Figure:
    """Plot a cross-validated criterion against the threshold that screens predictors.

    Parameters
    ----------
    error : Series or DataFrame
        Indexed by threshold; a frame has a column per number of components.
    chosen : float, optional
        The threshold to mark.
    n_components : int, optional
        The column of ``error`` whose value at that threshold is ringed.
    n_features : Series, optional
        How many predictors pass each threshold, shown along the top.
    label : str
        The name of the vertical axis, such as ``"Likelihood ratio"``.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> figure = threshold_curve(pd.Series({0.1: 9, 0.3: 7, 0.5: 8}), chosen=0.3)
    """
    error = error.sort_index()
    ax = _curves(error, ax)
    if chosen is not None:
        _mark(ax, chosen, f"Threshold {chosen:.3g}")
        if error.ndim == 2 and n_components in error and chosen in error.index:
            ax.plot(
                chosen, error.loc[chosen, n_components], **canvas.RING, label="Fitted"
            )
    ax.set_xlabel("Threshold (absolute correlation with the response)")
    ax.set_ylabel(canvas.literal(label))
    if n_features is not None:
        _counts_on_top(ax, n_features.sort_index())
    title = "Components" if error.ndim == 2 else None
    canvas.legend(ax, title, beside=True)
    return canvas.figure_of(ax)


def trace(
    slopes: pd.DataFrame,
    fitted: pd.Series,
    penalty: float,
    *,
    top: int = 7,
    ax: Axes | None = None,
) -> Figure:
    """Plot slopes, indexed by penalty, and name the ``top`` of those ``fitted``.

    Examples
    --------
    >>> slopes = pd.DataFrame({"a": [0.9, 0.2], "b": [-0.4, 0.1]}, [1, 100])
    >>> figure = trace(slopes, slopes.mean(), 10)
    """
    named = canvas.largest(fitted.abs(), top)
    order, ax = canvas.largest(fitted.abs(), max(top, MOST_TRACES)), canvas.axes(ax)
    if len(rest := order[len(named) :]):
        ax.plot(slopes.index, slopes.iloc[:, rest], **canvas.guide(alpha=0.4))
    for number, name in enumerate(canvas.legend_labels(slopes.columns[named])):
        style = canvas.series_style(number) | {"markevery": 4, "markersize": 4}
        ax.plot(slopes.index, slopes.iloc[:, named[number]], label=name, **style)
    if penalty:
        _mark(ax, penalty, f"Penalty {penalty:.3g}")
    label = "Standardized coefficient" + canvas.of_all(len(order), len(fitted))
    ax.set(xscale="log", xlabel="Penalty", ylabel=label)
    canvas.legend(ax, beside=True)
    return canvas.figure_of(ax)


def _differ_in_scale(error: pd.DataFrame) -> bool:
    """Tell whether a shared axis would flatten the smallest curve."""
    first = error.iloc[:1].T
    return bool((first.max() > WIDEST_SCALE_RATIO * first.min()).any())


def _numbered(values: pd.Series, count: int) -> pd.Series:
    first = values.iloc[:count]
    return first.set_axis(range(1, len(first) + 1))


def _curve(ax: Axes, values: pd.Series, label: str | None, number: int = 0) -> None:
    size = 4.5 if len(values) <= MOST_MARKED_POINTS else 0
    style = canvas.series_style(number)
    ax.plot(values.index, values.to_numpy(float), markersize=size, label=label, **style)


def _curves(
    error: pd.Series | pd.DataFrame, ax: Axes | None, se: pd.Series | None = None
) -> Axes:
    canvas.require_values(error, "cross-validated errors")
    ax = canvas.axes(ax)
    if isinstance(error, pd.DataFrame):
        for number, name in enumerate(canvas.legend_labels(error.columns)):
            _curve(ax, error.iloc[:, number], name, number)
        return ax
    _curve(ax, error, None)
    if se is not None:
        spread = se.reindex(error.index)
        band = error - spread, error + spread
        ax.fill_between(error.index, *band, **canvas.BAND, label="± 1 standard error")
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


if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CRITERIA = {
    "rsquared": "R²",
    "rsquared_adj": "Adjusted R²",
    "cp": "Mallows' Cp",
    "aic": "AIC",
    "bic": "BIC",
}
LONGEST_ROW_LABEL = 44
LONGEST_TERM = 20


def subsets_path(
    table: pd.DataFrame,
    criterion: str = "bic",
    *,
    chosen: int | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Follow a criterion over the best subsets, naming the terms that enter and leave.

    Parameters
    ----------
    table : DataFrame
        Indexed by size, with a column ``terms`` of tuples of names. Where a size
        has several rows, the first is its best and the others are drawn faintly.
    criterion : str
        The column to plot.
    chosen : int, optional
        The size to mark. By default, the one with the highest R² or adjusted R², or
        the lowest value of any other criterion.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> table = pd.DataFrame({"terms": [("a",), ("b", "c")], "bic": [9, 4]}, [1, 2])
    >>> figure = subsets_path(table)
    >>> [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    ['+a   1', '+b +c −a   2']
    """
    criteria = list(table.select_dtypes("number"))
    if criterion not in criteria:
        raise ValueError(f"criterion must be one of {criteria}, not {criterion!r}.")
    canvas.require_values(table[criterion], f"values of {criterion}")
    sizes = table.index.get_level_values(0)
    values, best = table[criterion].to_numpy(float), ~sizes.duplicated()
    rows = sizes[best].get_indexer(sizes)
    if chosen is None:
        sign = -1 if criterion.startswith("rsquared") else 1
        chosen = sizes[np.nanargmin(sign * values)]
    changes = _changes(table["terms"][best].tolist())
    names = [
        f"{text}   {size}" for text, size in zip(changes, sizes[best], strict=True)
    ]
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
    canvas.legend(ax)
    return canvas.figure_of(ax)


def _changes(subsets: Sequence[Sequence[str]]) -> list[str]:
    """Describe each subset by how it differs from the one before."""
    terms = list(dict.fromkeys(term for subset in subsets for term in subset))
    short = dict(zip(terms, shorten(terms, LONGEST_TERM), strict=True))
    changes = []
    for before, after in pairwise([(), *subsets]):
        added = [f"+{short[term]}" for term in after if term not in before]
        dropped = [f"−{short[term]}" for term in before if term not in after]
        changes.append(_within_a_row([*added, *dropped]))
    return changes


def _within_a_row(parts: list[str]) -> str:
    text, kept = " ".join(parts) or "(none)", len(parts)
    while len(text) > LONGEST_ROW_LABEL:
        kept -= 1
        text = f"{' '.join(parts[:kept])} and {len(parts) - kept} more"
    return text
