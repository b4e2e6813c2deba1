"""Plots of what the components are made of, and where the rows lie on them."""

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats
from dimred.report.apa import MEANINGFUL_LOADING
from dimred.report.plots import canvas
from dimred.report.plots.canvas import GREY, Axes, Figure, Panel
from dimred.report.plots.heat_map import heat_map
from dimred.report.plots.labels import name_points
from dimred.report.plots.profiles import Profile, is_smooth

MOST_CODED_GROUPS = 5
MOST_GROUPS = 20
FEWEST_FOR_ELLIPSE = 5
MOST_PROFILES = 6
# Names keep clear of this many points along each arrow.
POINTS_PER_SHAFT = 20
MOST_AVOIDED_ROWS = 40
ARROW = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 0}
RESPONSE_ARROW = ARROW | {"color": "black", "linewidth": 2}
Groups = list[tuple[Floats, str]]  # each one's points and colour


def loadings(values: pd.DataFrame, top: int, ax: Panel) -> Figure:
    """Draw a heat map: of many predictors, the ``top``. A spectrum gets curves."""
    values = canvas.require_values(values, "loadings")
    many = len(values) > canvas.MOST_ROWS
    if many and is_smooth(values):
        return _loading_curves(values, ax)
    shown = values.iloc[_strongest(values, top)] if many else values
    ax = heat_map(shown, ax, "Loading", MEANINGFUL_LOADING)
    part = canvas.of_all(len(shown), len(values), "strongest")
    return canvas.finish(ax, "Component", "Predictor" + part)


def scores(
    values: pd.DataFrame,
    color: pd.Series | None,
    shares: pd.Series,
    ax: Panel,
    ellipse: float | None = None,
) -> Figure:
    """Plot the rows on two components, or on one against their order.

    ``color`` has a value for each row: numbers get a colour bar, and text, categories
    and a few whole numbers are groups. ``shares`` of variance go in the axes' labels.
    ``ellipse`` is the level of Hotelling's, around all the rows or each group.
    """
    ax = canvas.axes(ax, canvas.WIDTH if color is None else canvas.KEYED_WIDTH, 5)
    names = [f"{canvas.literal(n)} ({shares[n]:.1%} of variance)" for n in values][:2]
    points = values.to_numpy(float)[:, :2]
    if len(names) == 1:
        names.insert(0, "Row")
        points = np.column_stack([np.arange(len(points)) + 1, points])
        ax.locator_params(axis="x", integer=True)
        ellipse = None
    else:
        ax.axvline(0, **canvas.guide(alpha=0.5))
    ax.axhline(0, **canvas.guide(alpha=0.5))
    if color is None:
        ax.scatter(*points.T, color=canvas.BLUE, **canvas.dots(len(points)))
    groups = [] if color is None else _colored_scatter(ax, points, color)
    for own, shade in groups or [(points, GREY)]:
        _outline(ax, own, ellipse, shade)
    legend = canvas.beside(color.name) if color is not None and groups else {}
    return canvas.finish(ax, *names, **legend)


def biplot(
    row_scores: pd.DataFrame,
    predictor_loadings: pd.DataFrame,
    response_loadings: pd.DataFrame,
    color: pd.Series | None,
    shares: pd.Series,
    ellipse: float | None,
    top: int,
    ax: Panel,
) -> Figure:
    """Plot the rows as in `scores`, with arrows for the predictors and responses."""
    if row_scores.shape[1] < 2:
        raise ValueError(
            f"A biplot needs two components, and there are {row_scores.shape[1]}. "
            "Fit with n_components=2 or more."
        )
    every = predictor_loadings[row_scores.columns[:2]].dropna()
    strongest = every.iloc[_strongest(every, top)]
    shown = pd.concat([response_loadings[every.columns], strongest])
    ax = canvas.axes(ax, canvas.WIDTH if color is None else canvas.KEYED_WIDTH, 6.2)
    scores(row_scores, color, shares, ax, ellipse)
    reach = np.abs(ax.dataLim.get_points()).max()
    stretch = 0.8 * reach / (shown.abs().max().max() or 1)
    limits = (-1.2 * reach, 1.2 * reach)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    convert = (lambda score: score / stretch, lambda loading: loading * stretch)
    label = "Loading" + canvas.of_all(len(strongest), len(every), "strongest")
    ax.secondary_xaxis("top", functions=convert).set_xlabel(label)
    tips = shown.to_numpy(float) * stretch
    for tip in tips[len(response_loadings) :]:
        ax.annotate("", tuple(tip), (0, 0), arrowprops=ARROW, zorder=0.9)
    for tip in tips[: len(response_loadings)]:
        ax.annotate("", tuple(tip), (0, 0), arrowprops=RESPONSE_ARROW, zorder=2)
    obstacles = [tips * part for part in np.linspace(1, 0, POINTS_PER_SHAFT)]
    # In a crowd of rows no place is clear, so only a few are worth avoiding.
    if len(row_scores) <= MOST_AVOIDED_ROWS:
        obstacles.append(row_scores[every.columns].to_numpy(float))
    return name_points(ax, np.concatenate(obstacles), np.arange(len(tips)), shown.index)


def s_plot(table: pd.DataFrame, top: int, ax: Panel) -> Figure:
    """Plot each predictor's ``correlation`` with a score against its ``covariance``."""
    table = table[["covariance", "correlation"]].dropna()
    ax, points = canvas.axes(ax), table.to_numpy()
    ax.scatter(*points.T, color=canvas.BLUE, **canvas.dots(len(points)))
    ax.axhline(0, **canvas.guide(alpha=0.5))
    ax.axvline(0, **canvas.guide(alpha=0.5))
    ax.margins(0.1)
    ax.set(xlabel="Covariance with the score, p", ylabel="Correlation, p(corr)")
    return name_points(ax, points, canvas.largest(table.prod(axis=1), top), table.index)


def _strongest(values: pd.DataFrame, count: int) -> np.ndarray:
    """Let the components take turns to pick predictors, and group each one's picks."""
    ranks = values.abs().rank(ascending=False, method="first", na_option="bottom")
    picked = canvas.largest(-ranks.min(axis=1), count)
    return picked[np.argsort(ranks.to_numpy()[picked].argmin(axis=1), kind="stable")]


def _loading_curves(values: pd.DataFrame, ax: Panel) -> Figure:
    profile = Profile(ax, values.index, "Loading")
    for number, style in enumerate(canvas.named_styles(values.columns[:MOST_PROFILES])):
        del style["marker"]
        profile.line(values.iloc[:, number], ls=canvas.DASHES[number % 3], **style)
    title = "Component" + canvas.of_all(MOST_PROFILES, values.shape[1], "leading")
    return canvas.finish(profile.ax, **canvas.beside(title))


def _colored_scatter(ax: Axes, points: Floats, color: pd.Series) -> Groups:
    """Draw the points as groups, which it returns, or else with a colour bar."""
    color, known, groups = color.infer_objects(), color.notna().to_numpy(), []
    if _are_groups(color[known]):
        groups = _scatter_groups(ax, points, color)
    else:
        style = canvas.dots(len(points), c=color[known].to_numpy(float), cmap="viridis")
        dots = ax.scatter(*points[known].T, **style)
        bar = ax.figure.colorbar(dots, aspect=25, label=canvas.literal(color.name))
        for strip in bar.ax.collections:
            strip.set_alpha(1)
    if not known.all():
        ax.plot(*points[~known].T, "x", color=GREY, ms=4, label="Missing")
    return groups


def _are_groups(values: pd.Series) -> bool:
    """Tell labels, and the codes of a few groups such as 1 and 2, from measurements."""
    if values.dtype.kind not in "fiu":
        return True
    return values.nunique() <= MOST_CODED_GROUPS and bool((values % 1 == 0).all())


def _scatter_groups(ax: Axes, points: Floats, labels: pd.Series) -> Groups:
    codes, levels = pd.factorize(labels, sort=True)
    if len(levels) > MOST_GROUPS:
        raise ValueError(
            f"color has {len(levels)} groups, and at most {MOST_GROUPS} can be told "
            "apart. Merge the rare ones, or colour by a number."
        )
    names = [f"{level:.12g}" if isinstance(level, float) else level for level in levels]
    styles = canvas.named_styles(names)
    for code, style in enumerate(styles):
        ax.scatter(*points[codes == code].T, **canvas.dots(len(points), **style))
    return [(points[codes == at], style["color"]) for at, style in enumerate(styles)]


def _outline(ax: Axes, points: Floats, level: float | None, color: str) -> None:
    """Draw Hotelling's ellipse, in which a new point falls with the given chance."""
    if level is not None and not 0 < level < 1:
        raise ValueError(f"ellipse must be a level such as 0.95, not {level!r}.")
    if level is None or (n := len(points)) < FEWEST_FOR_ELLIPSE:
        return
    squared_radius = 2 * (n**2 - 1) / (n * (n - 2)) * special.fdtri(2, n - 2, level)
    variances, directions = np.linalg.eigh(np.cov(points.T))
    angles = np.linspace(0, 2 * np.pi, 121)
    radii = np.sqrt(squared_radius * variances.clip(0))
    offsets = directions * radii @ [np.cos(angles), np.sin(angles)]
    label = canvas.once(ax, f"{100 * level:g}% ellipse")
    style = canvas.guide("--", color=color, linewidth=1.1, label=label)
    ax.plot(*(points.mean(axis=0)[:, None] + offsets), **style)
