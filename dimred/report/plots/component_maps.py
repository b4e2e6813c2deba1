"""Plots of what the components are made of, and where the rows lie on them."""

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats
from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel
from dimred.report.plots.heat_map import heat_map
from dimred.report.plots.labels import name_points
from dimred.report.plots.profiles import Profile, is_smooth

BOLD_LOADING = 0.32
MOST_CODED_GROUPS = 5
MOST_GROUPS = 20
FEWEST_FOR_ELLIPSE = 5
MOST_PROFILES = 6
# Names keep clear of this many points along each arrow.
POINTS_PER_SHAFT = 20
MOST_AVOIDED_ROWS = 40
ARROW = {"arrowstyle": "-|>", "color": canvas.GREY, "shrinkA": 0, "shrinkB": 0}
RESPONSE_ARROW = ARROW | {"color": "black", "linewidth": 2}


def loadings(values: pd.DataFrame, *, top: int = 30, ax: Panel = None) -> Figure:
    """Show how each predictor loads on each component, as a heat map.

    Of over 40 predictors it shows the ``top``, or a curve for each component if they
    change smoothly with their order, as in a spectrum.
    """
    canvas.require_values(values, "loadings")
    values = values.dropna(how="all")
    many = len(values) > canvas.MOST_ROWS
    if many and is_smooth(values):
        return _loading_curves(values, ax)
    shown = values.iloc[_strongest(values, top)] if many else values
    ax = heat_map(shown, ax, "Loading", BOLD_LOADING)
    ax.set_xlabel("Component")
    ax.set_ylabel("Predictor" + canvas.of_all(len(shown), len(values), "strongest"))
    return canvas.figure_of(ax)


def scores(
    values: pd.DataFrame,
    *,
    color: pd.Series | None = None,
    shares: pd.Series | None = None,
    ellipse: float | None = None,
    ax: Panel = None,
) -> Figure:
    """Plot the rows on two components, or on one against their order.

    ``color`` has a value for each row: numbers get a colour bar, and text, categories
    and a few whole numbers are groups. ``shares`` of variance go in the axes' labels.
    ``ellipse`` is the level of Hotelling's, around all the rows or each group.
    """
    canvas.require_values(values, "scores")
    ax = canvas.axes(ax, _width(color), 5)
    names = [_component_label(name, shares) for name in values.columns[:2]]
    points = values.iloc[:, :2].to_numpy(float).T
    if len(names) == 1:
        names.insert(0, "Row")
        points = np.array([np.arange(1, len(values) + 1), points[0]])
        ax.locator_params(axis="x", integer=True)
        ellipse = None
    else:
        ax.axvline(0, **canvas.guide(alpha=0.5))
    ax.axhline(0, **canvas.guide(alpha=0.5))
    ax.set(xlabel=names[0], ylabel=names[1])
    return _colored_scatter(ax, points[0], points[1], color, ellipse)


def biplot(
    row_scores: pd.DataFrame,
    predictor_loadings: pd.DataFrame,
    *,
    response_loadings: pd.DataFrame | None = None,
    color: pd.Series | None = None,
    shares: pd.Series | None = None,
    ellipse: float | None = None,
    top: int = 15,
    ax: Panel = None,
) -> Figure:
    """Plot the rows as points and the predictors as arrows, on two components.

    The arrows' scale, the same in both directions, runs along the top. The responses'
    arrows are black. The other options are those of `scores`.
    """
    if row_scores.shape[1] < 2:
        raise ValueError(
            f"A biplot needs two components, and there are {row_scores.shape[1]}. "
            "Fit with n_components=2 or more."
        )
    every = predictor_loadings[row_scores.columns[:2]].dropna()
    canvas.require_values(every, "loadings")
    shown = every.iloc[_strongest(every, top)]
    ax = canvas.axes(ax, _width(color), 6.2)
    scores(row_scores, color=color, shares=shares, ellipse=ellipse, ax=ax)
    remark = canvas.of_all(len(shown), len(every), "strongest")
    n_predictors = len(shown)
    if response_loadings is not None:
        shown = pd.concat([response_loadings[shown.columns], shown])
    reach = np.abs(ax.dataLim.get_points()).max()
    stretch = 0.8 * reach / (shown.abs().max().max() or 1)
    limits = (-1.2 * reach, 1.2 * reach)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    convert = (lambda score: score / stretch, lambda loading: loading * stretch)
    ax.secondary_xaxis("top", functions=convert).set_xlabel("Loading" + remark)
    tips = shown.to_numpy(float) * stretch
    for tip in tips[-n_predictors:]:
        ax.annotate("", tuple(tip), (0, 0), arrowprops=ARROW, zorder=0.9)
    for tip in tips[:-n_predictors]:
        ax.annotate("", tuple(tip), (0, 0), arrowprops=RESPONSE_ARROW, zorder=2)
    shafts = [tips * part for part in np.linspace(1, 0, POINTS_PER_SHAFT)]
    # In a crowd of rows no place is clear, so only a few are worth avoiding.
    rows = row_scores.iloc[:, :2].to_numpy(float)
    obstacles = [*shafts, rows] if len(rows) <= MOST_AVOIDED_ROWS else shafts
    return name_points(ax, np.concatenate(obstacles), np.arange(len(tips)), shown.index)


def s_plot(table: pd.DataFrame, *, top: int = 10, ax: Panel = None) -> Figure:
    """Plot each predictor's ``correlation`` with a score against its ``covariance``."""
    table = table[["covariance", "correlation"]].dropna()
    ax, points = canvas.axes(ax), table.to_numpy()
    ax.scatter(*points.T, color=canvas.BLUE, **canvas.dots(len(points)))
    ax.axhline(0, **canvas.guide(alpha=0.5))
    ax.axvline(0, **canvas.guide(alpha=0.5))
    ax.margins(0.1)
    ax.set(xlabel="Covariance with the score, p", ylabel="Correlation, p(corr)")
    return name_points(ax, points, canvas.largest(table.prod(axis=1), top), table.index)


def _width(color: pd.Series | None) -> float:
    """Leave room for the key to the colours."""
    return canvas.WIDTH + 1.2 * (color is not None)


def _strongest(values: pd.DataFrame, count: int) -> np.ndarray:
    """Let the components take turns to pick predictors, and group each one's picks."""
    ranks = values.abs().rank(ascending=False, method="first", na_option="bottom")
    picked = canvas.largest(-ranks.min(axis=1), count)
    return picked[np.argsort(ranks.to_numpy()[picked].argmin(axis=1), kind="stable")]


def _loading_curves(values: pd.DataFrame, ax: Panel) -> Figure:
    profile, shown = Profile(ax, values.index), values.iloc[:, :MOST_PROFILES]
    for number, name in enumerate(canvas.legend_labels(shown.columns)):
        color, dashes = canvas.COLORS[number], canvas.DASHES[number % 3]
        profile.line(
            shown.to_numpy(float).T[number], color=color, ls=dashes, label=name
        )
    profile.ax.axhline(0, **canvas.guide())
    profile.ax.set_ylabel("Loading")
    part = canvas.of_all(shown.shape[1], values.shape[1], "leading")
    return canvas.legend(profile.ax, "Component" + part, beside=True)


def _component_label(name: object, shares: pd.Series | None) -> str:
    share = "" if shares is None else f" ({shares[name]:.1%} of variance)"
    return canvas.literal(name) + share


def _colored_scatter(
    ax: Axes, x: Floats, y: Floats, color: pd.Series | None, ellipse: float | None
) -> Figure:
    """Draw the points, with a legend for groups or a colour bar for numbers."""
    if ellipse is not None and not 0 < ellipse < 1:
        raise ValueError(f"ellipse must be a level such as 0.95, not {ellipse!r}.")
    style = canvas.dots(len(x))
    if color is None:
        ax.scatter(x, y, color=canvas.BLUE, **style)
        _outline(ax, x, y, ellipse, canvas.GREY)
        return canvas.legend(ax)
    color = pd.Series(color).infer_objects()
    if len(color) != len(x):
        raise ValueError(f"color has {len(color)} values, but there are {len(x)} rows.")
    known = color.notna().to_numpy()
    if grouped := _are_groups(color[known]):
        _scatter_groups(ax, x, y, color, ellipse)
    else:
        numbers = color[known].to_numpy(float)
        points = ax.scatter(x[known], y[known], c=numbers, cmap="viridis", **style)
        bar = ax.figure.colorbar(points, ax=ax, aspect=25)
        bar.set_label(canvas.literal(color.name))
        for strip in bar.ax.collections:
            strip.set_alpha(1)
        _outline(ax, x, y, ellipse, canvas.GREY)
    if not known.all():
        ax.plot(x[~known], y[~known], "x", color=canvas.GREY, ms=4, label="Missing")
    return canvas.legend(ax, color.name if grouped else None, beside=grouped)


def _are_groups(values: pd.Series) -> bool:
    """Tell labels, and the codes of a few groups such as 1 and 2, from measurements."""
    if values.dtype.kind not in "fiu":
        return True
    return values.nunique() <= MOST_CODED_GROUPS and bool((values % 1 == 0).all())


def _scatter_groups(
    ax: Axes, x: Floats, y: Floats, groups: pd.Series, ellipse: float | None
) -> None:
    codes, levels = pd.factorize(groups, sort=True)
    if len(levels) > MOST_GROUPS:
        raise ValueError(
            f"color has {len(levels)} groups, and at most {MOST_GROUPS} can be told "
            "apart. Merge the rare ones, or colour by a number."
        )
    names = [f"{level:.0f}" if isinstance(level, float) else level for level in levels]
    for code, name in enumerate(canvas.legend_labels(names)):
        style = canvas.dots(len(x)) | canvas.series_style(code)
        ax.scatter(x[codes == code], y[codes == code], label=name, **style)
    # Drawn afterwards, the ellipse comes last in the legend.
    for code in range(len(levels)):
        color = canvas.series_style(code)["color"]
        _outline(ax, x[codes == code], y[codes == code], ellipse, color)


def _outline(ax: Axes, x: Floats, y: Floats, level: float | None, color: str) -> None:
    """Draw Hotelling's ellipse, in which a new point falls with the given chance."""
    n = len(x)
    if level is None or n < FEWEST_FOR_ELLIPSE:
        return
    squared_radius = 2 * (n**2 - 1) / (n * (n - 2)) * special.fdtri(2, n - 2, level)
    variances, directions = np.linalg.eigh(np.cov(x, y))
    angles = np.linspace(0, 2 * np.pi, 121)
    radii = np.sqrt(squared_radius * variances.clip(0))
    offsets = directions * radii @ [np.cos(angles), np.sin(angles)]
    name = f"{100 * level:g}% ellipse"
    label = "" if name in ax.get_legend_handles_labels()[1] else name
    style = canvas.guide("--", color=color, linewidth=1.1, label=label)
    ax.plot(x.mean() + offsets[0], y.mean() + offsets[1], **style)
