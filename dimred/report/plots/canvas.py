"""What all plots share: axes, colours, literal text, legends and reference lines."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NewType

import numpy as np
import pandas as pd

from dimred.options import check_choice
from dimred.report.text_width import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    # matplotlib is slow to import, so until the first plot these only have its names.
    Axes, Figure = NewType("Axes", object), NewType("Figure", object)
# Where to draw; None makes a new figure.
Panel = Axes | None

# Okabe and Ito's colours, which stay distinct in colour blindness.
BLUE, SKY, ORANGE, GREY = "#0072B2", "#56B4E9", "#D55E00", "#808080"
COLORS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", SKY, "#666666")
MARKERS = "os^DvPX*"
DASHES = ("-", "--", "-.")
BAND: dict[str, Any] = {"color": SKY, "alpha": 0.35, "linewidth": 0}
SLANT: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
RING: dict[str, Any] = {
    "marker": "o",
    "markersize": 11,
    "markeredgewidth": 1.6,
    "fillstyle": "none",
    "linestyle": "none",
    "color": ORANGE,
}

WIDTH, HEIGHT = 6.4, 4.2
NARROWEST_AXES = 4.2
INCHES_PER_CHARACTER = 0.085
LONGEST_NAME = 30
LONGEST_AXIS_LABEL = 50
# More rows than this cannot each carry a legible name.
MOST_ROWS = 40


def axes(ax: Panel, width: float = WIDTH, height: float = HEIGHT) -> Axes:
    """Give the caller's axes, or those of a new figure."""
    if ax is None:
        return panels(1, width, height)[0]
    if not hasattr(ax, "spines"):
        raise TypeError(
            f"ax must be one matplotlib Axes, not {type(ax).__name__}. "
            "Of several from plt.subplots, pass one, such as axes[0]."
        )
    return ax


def panels(
    count: int, width: float = 4.8, height: float = 4.4, across: int = 3
) -> list[Axes]:
    """Give so many axes of a new figure, each of this size in inches."""
    from dimred.report.plots.figure import new_figure

    rows, columns = -(-count // across), min(count, across)
    figure = new_figure(width * columns, height * rows)
    for number in range(1, count + 1):
        ax = figure.add_subplot(rows, columns, number)
        ax.spines[["top", "right"]].set_visible(False)
    return figure.axes


def chosen_panels(kinds: Sequence[str], kind: str | None, ax: Panel) -> dict[str, Axes]:
    """Give axes for every kind of a plot, for the one named, or the first in ``ax``."""
    if kind is None and ax is None:
        return dict(zip(kinds, panels(len(kinds)), strict=True))
    kind = kinds[0] if kind is None else kind
    check_choice("kind", kind, kinds)
    return {kind: panels(1)[0] if ax is None else axes(ax)}


def named_rows(
    ax: Panel,
    names: Iterable[Any],
    limit: int = LONGEST_NAME,
    row_height: float = 0.21,
) -> Axes:
    """Give axes with a row for each name, the first at the top and at y = 0."""
    labels = literals(names, limit)
    width = max(WIDTH, NARROWEST_AXES + INCHES_PER_CHARACTER * max(map(len, labels)))
    ax = axes(ax, width, max(2.2, 1.3 + row_height * len(labels)))
    _refuse_other_rows(ax, labels)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    fit_row_names(ax, len(labels))
    return ax


def fit_row_names(ax: Axes, count: int) -> None:
    """Shrink the rows' names if the axes are too low to keep them apart."""
    room = 0.8 * 72 * _inches(ax)[1] / count
    if any(float(name.get_fontsize()) > room for name in ax.get_yticklabels()):
        ax.tick_params(axis="y", labelsize=room)


def name_columns(ax: Axes, positions: np.ndarray, labels: list[str]) -> None:
    """Name places along the bottom, at a slant if the names would otherwise touch."""
    needed = INCHES_PER_CHARACTER * (max(map(len, labels)) + 1) * len(labels)
    crowded = needed > _inches(ax)[0]
    style: dict[str, Any] = {**SLANT, "size": "small"} if crowded else {}
    ax.set_xticks(positions, labels, **style)


def _inches(ax: Axes) -> np.ndarray:
    return np.divide(ax.bbox.size, figure_of(ax).dpi)


def _refuse_other_rows(ax: Axes, labels: list[str]) -> None:
    from matplotlib.ticker import FixedLocator

    named = isinstance(ax.yaxis.get_major_locator(), FixedLocator)
    if named and any(a.has_data() for a in ax.get_shared_y_axes().get_siblings(ax)):
        present = ax.yaxis.get_major_formatter().format_ticks(list(ax.get_yticks()))
        if present and present != labels:
            raise ValueError(
                "These axes, or ones that share their y axis, have other rows, which "
                "this plot would mislabel. Use sharey=False, or plot the same rows."
            )


def figure_of(ax: Axes) -> Figure:
    """The whole figure, also when the axes are in a subfigure."""
    return ax.figure.figure


def literals(names: Iterable[Any], limit: int = LONGEST_NAME) -> list[str]:
    """Shorten names, and keep matplotlib from reading them as mathematics."""
    return [name.replace("$", r"\$") for name in shorten(names, limit)]


def literal(name: Any, default: str = "") -> str:
    """Make one name fit to label an axis."""
    return default if name is None else literals([name], LONGEST_AXIS_LABEL)[0]


def legend(
    ax: Axes, title: Any = None, *, beside: bool = False, columns: int = 3
) -> Figure:
    """Explain the labelled artists above the axes or beside them; give the figure."""
    if ax.get_legend_handles_labels()[0]:
        key = ax.legend(
            # The left corner is where matplotlib prints an axis's power of ten.
            loc="upper left" if beside else "lower right",
            bbox_to_anchor=(1, 1),
            ncols=1 if beside else columns,
            title=literals([title])[0] or None,
            frameon=False,
            fontsize="small",
        )
        for handle in key.legend_handles:
            if handle and hasattr(handle, "set_sizes"):  # a large scatter's tiny dots
                handle.set(sizes=[30], alpha=1)
    return figure_of(ax)


def legend_labels(names: Iterable[Any]) -> list[str]:
    """Make names fit for a legend, which would skip any with a leading underscore."""
    return [" " * name.startswith("_") + name for name in literals(names)]


def series_style(number: int) -> dict[str, Any]:
    """Vary both colour and marker, so that a grey print stays readable."""
    color, marker = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
    return {"color": color, "marker": marker}


def guide(style: str = "-", **options: Any) -> dict[str, Any]:
    """Style a reference line so that it stays behind the data."""
    return {"color": GREY, "linewidth": 0.8, "linestyle": style, "zorder": 1, **options}


def dots(count: int) -> dict[str, Any]:
    """Style a scatter of so many points: the more, the smaller and fainter."""
    return {
        "s": float(np.clip(400 / np.sqrt(max(count, 1)), 3, 36)),
        "alpha": 0.85 if count < 1000 else 0.4,
        "linewidths": 0,
        "rasterized": count > 5000,
    }


def largest(sizes: pd.Series, count: int) -> np.ndarray:
    """Give the positions of the largest values, largest first and missing last."""
    if count < 1:
        raise ValueError(f"top must be at least 1, not {count}.")
    return np.argsort(-sizes.to_numpy(float), kind="stable")[:count]


def of_all(shown: int, total: int, which: str = "largest") -> str:
    """Say, for the end of an axis label, that only part is shown."""
    return f" ({shown} {which} of {total:,})" if shown < total else ""


def require_values(data: pd.Series | pd.DataFrame, what: str) -> None:
    """Refuse to draw an empty plot."""
    if not data.notna().to_numpy().any():
        raise ValueError(f"There are no {what} to plot.")
