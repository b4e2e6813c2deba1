"""What all plots share: axes, colours, literal text, legends and reference lines."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NewType, TypeAlias

import numpy as np
import pandas as pd

from dimred.options import check_choice, check_count
from dimred.report.text_width import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    # matplotlib is slow to import, so until the first plot these only have its names.
    Axes, Figure = NewType("Axes", object), NewType("Figure", object)
# Where to draw; None makes a new figure.
Panel = Axes | None
Values: TypeAlias = pd.Series | pd.DataFrame
Size = tuple[float, float]  # in inches

# Okabe and Ito's colours, which stay distinct in colour blindness.
BLUE, SKY, ORANGE, GREY = "#0072B2", "#56B4E9", "#D55E00", "#808080"
COLORS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", SKY, "#666666")
MARKERS = "os^DvPX*"
DASHES = ("-", "--", "-.")
BAND: dict[str, Any] = {"color": SKY, "alpha": 0.35, "linewidth": 0}

WIDTH, HEIGHT = 6.4, 4.2
KEYED_WIDTH = WIDTH + 1.2  # with room for a legend or a colour bar
PANEL_SIZE = (4.8, 4.4)
MOST_ACROSS = 3
NARROWEST_AXES = 4.2
INCHES_PER_CHARACTER = 0.085
LONGEST_NAME = 30
LONGEST_AXIS_LABEL = 50
# More rows than this cannot each carry a legible name.
MOST_ROWS = 40


def axes(ax: Panel, width: float = WIDTH, height: float = HEIGHT) -> Axes:
    """Give the caller's axes, or those of a new figure."""
    if ax is None:
        return panels(1, (width, height))[0]
    if not hasattr(ax, "spines"):
        raise TypeError(
            f"ax must be one matplotlib Axes, not {type(ax).__name__}. "
            "Of several from plt.subplots, pass one, such as axes[0]."
        )
    return ax


def panels(count: int, size: Size = PANEL_SIZE) -> list[Axes]:
    """Give so many axes of a new figure, each of this size."""
    import matplotlib.pyplot as plt

    from dimred.report.plots.figure import ShownOnce

    rows = -(-count // MOST_ACROSS)
    columns = -(-count // rows)
    inches = size[0] * columns, size[1] * rows
    figure = plt.figure(figsize=inches, layout="constrained", FigureClass=ShownOnce)
    for number in range(1, count + 1):
        ax = figure.add_subplot(rows, columns, number)
        ax.spines[["top", "right"]].set_visible(False)
    return figure.axes


def chosen_panels(
    kinds: Sequence[str], kind: str | None, ax: Panel, size: Size = PANEL_SIZE
) -> dict[str, Axes]:
    """Give axes for every kind of a plot, for the one named, or the first in ``ax``."""
    if kind is None and ax is None:
        return dict(zip(kinds, panels(len(kinds), size), strict=True))
    kind = kinds[0] if kind is None else kind
    check_choice("kind", kind, kinds)
    return {kind: axes(ax, *PANEL_SIZE)}


def named_rows(
    ax: Panel, names: Iterable[Any], limit: int = LONGEST_NAME, row_height: float = 0.21
) -> Axes:
    """Give axes with a row for each name, the first at the top and at y = 0."""
    from matplotlib.ticker import FixedLocator

    labels = literals(names, limit)
    width = max(WIDTH, NARROWEST_AXES + longest_inches(labels))
    ax = axes(ax, width, max(2.2, 1.3 + row_height * len(labels)))
    named = isinstance(ax.yaxis.get_major_locator(), FixedLocator)
    if named and any(a.has_data() for a in ax.get_shared_y_axes().get_siblings(ax)):
        present = ax.yaxis.get_major_formatter().format_ticks(list(ax.get_yticks()))
        if present and present != labels:
            raise ValueError(
                "These axes, or ones that share their y axis, have other rows, which "
                "this plot would mislabel. Use sharey=False, or plot the same rows."
            )
    name_rows(ax, np.arange(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    return ax


def name_rows(ax: Axes, positions: np.ndarray, labels: list[str]) -> None:
    """Name places up the side, in smaller type if the names would otherwise touch."""
    ax.set_yticks(positions, labels)
    room = 0.8 * 72 * ax.bbox.height / ax.figure.dpi / len(labels)
    if any(float(name.get_fontsize()) > room for name in ax.get_yticklabels()):
        ax.tick_params(axis="y", labelsize=room)


def name_columns(ax: Axes, positions: np.ndarray, labels: list[str]) -> None:
    """Name places along the bottom, at a slant if the names would otherwise touch."""
    ax.set_xticks(positions, labels)
    needed = (longest_inches(labels) + INCHES_PER_CHARACTER) * len(labels)
    if needed > ax.bbox.width / ax.figure.dpi:
        for name in ax.get_xticklabels():
            name.set(rotation=45, ha="right", rotation_mode="anchor", size="small")


def longest_inches(labels: list[str]) -> float:
    return INCHES_PER_CHARACTER * max(map(len, labels))


def literals(names: Iterable[Any], limit: int = LONGEST_NAME) -> list[str]:
    """Shorten names, and keep matplotlib from reading them as mathematics."""
    return [name.replace("$", r"\$") for name in shorten(names, limit)]


def literal(name: Any, default: str = "") -> str:
    return default if name is None else literals([name], LONGEST_AXIS_LABEL)[0]


def finish(ax: Axes, xlabel: str = "", ylabel: str = "", **legend: Any) -> Figure:
    """Label the axes, add a legend, by default above them, and give the figure."""
    ax.set(xlabel=xlabel or ax.get_xlabel(), ylabel=ylabel or ax.get_ylabel())
    if ax.get_legend_handles_labels()[0]:
        # The left corner is where matplotlib prints an axis's power of ten.
        style: dict[str, Any] = {"loc": "lower right", "ncols": 3, **legend}
        key = ax.legend(bbox_to_anchor=(1, 1), frameon=False, fontsize="small", **style)
        for handle in key.legend_handles:
            if handle and hasattr(handle, "set_sizes"):  # a large scatter's tiny dots
                handle.set(sizes=[30], alpha=1)
    return ax.figure.figure  # the whole figure, also if the axes are in a subfigure


def beside(title: Any = None) -> dict[str, Any]:
    """Style a legend that stands to the right of the axes."""
    return {"loc": "upper left", "ncols": 1, "title": literals([title])[0] or None}


def once(ax: Axes, label: str) -> str:
    return "" if label in ax.get_legend_handles_labels()[1] else label


def series_style(number: int) -> dict[str, Any]:
    """Vary both colour and marker, so that a grey print stays readable."""
    color, marker = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
    return {"color": color, "marker": marker}


def named_styles(names: Iterable[Any]) -> list[dict[str, Any]]:
    """Style and label a series for each name. A legend would skip a leading _."""
    labels = [" " * name.startswith("_") + name for name in literals(names)]
    return [series_style(at) | {"label": label} for at, label in enumerate(labels)]


def guide(style: str = "-", **options: Any) -> dict[str, Any]:
    """Style a reference line so that it stays behind the data."""
    return {"color": GREY, "linewidth": 0.8, "linestyle": style, "zorder": 1, **options}


def dots(count: int, **options: Any) -> dict[str, Any]:
    """Style a scatter of so many points: the more, the smaller and fainter."""
    size = float(np.clip(400 / np.sqrt(max(count, 1)), 3, 36))
    style = {"s": size, "alpha": 0.85 if count < 1000 else 0.4, "linewidths": 0}
    return {**style, "rasterized": count > 5000, **options}


def largest(sizes: pd.Series, count: int) -> np.ndarray:
    """Give the positions of the largest values, largest first and missing last."""
    check_count("top", count, 1)
    return np.argsort(-sizes.to_numpy(float), kind="stable")[:count]


def of_all(shown: int, total: int, which: str = "largest") -> str:
    """Say, for the end of an axis label, that only part is shown."""
    return f" ({shown} {which} of {total:,})" if shown < total else ""


def require_values(data: Values, what: str) -> Values:
    """Give the rows that hold any value, of which there must be some."""
    if (known := data.dropna(how="all")).empty:
        raise ValueError(f"There are no {what} to plot.")
    return known
