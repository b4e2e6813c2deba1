"""Name points on a plot without letting the names collide."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from dimred.report.plots.canvas import GREY, figure_of, literals

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation
    from matplotlib.transforms import Bbox

LONGEST_POINT_NAME = 22
DISTANCES = (4, 12, 22, 34, 48, 64)  # in points
TURNS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])


def name_points(ax: Axes, x: Any, y: Any, names: Iterable[Any], **style: Any) -> None:
    """Put each name in the nearest free place; earlier names choose first.

    Call it last, since it measures the finished layout. A name with no room is left
    out, and one far from its point gets a leader line.
    """
    texts = literals(names, LONGEST_POINT_NAME)
    if not texts:
        return
    from matplotlib.transforms import Bbox

    figure_of(ax).draw_without_rendering()
    points = np.column_stack([x, y]).astype(float)
    pixels = ax.transData.transform(points)
    taken = [Bbox([pixel, pixel]).padded(2) for pixel in pixels]
    for text, point, pixel in zip(texts, points, pixels, strict=True):
        note = ax.annotate(
            text, point, (0, 0), textcoords="offset points", size="small", **style
        )
        note.set(ha="center", va="center", in_layout=False)
        outward = pixel - ax.bbox.get_points().mean(axis=0)
        if not _settle(ax, note, np.arctan2(outward[1], outward[0]), taken):
            note.remove()


def _settle(ax: Axes, note: Annotation, angle: float, taken: list[Bbox]) -> bool:
    """Move a note from its point to a free place, if there is one."""
    pixels_per_point = figure_of(ax).dpi / 72
    box = note.get_window_extent().padded(1)
    for distance, direction in _places(angle):
        near_edge = distance * direction
        offset = near_edge + direction * box.size / 2 / pixels_per_point
        moved = box.translated(*(offset * pixels_per_point))
        inside = ax.bbox.contains(*moved.min) and ax.bbox.contains(*moved.max)
        if inside and not moved.count_overlaps(taken):
            note.set_position(tuple(offset))
            taken.append(moved)
            if distance > DISTANCES[0]:
                _leader(ax, note.xy, tuple(near_edge))
            return True
    return False


def _places(angle: float) -> Iterator[tuple[int, np.ndarray]]:
    """Offer the eight compass directions, nearest and most outward first."""
    for distance in DISTANCES:
        for turn in TURNS:
            yield distance, np.round([np.cos(angle + turn), np.sin(angle + turn)])


def _leader(ax: Axes, point: Any, offset: Any) -> None:
    line = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 0}
    ax.annotate("", point, offset, textcoords="offset points", arrowprops=line)
