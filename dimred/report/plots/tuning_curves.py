"""Plots of the evidence for a number of components or a threshold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from dimred.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_MARKED_POINTS = 60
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
