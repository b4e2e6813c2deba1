"""Name points on a plot without letting the names collide."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.report.plots.canvas import GREY, Axes, Figure, literals

if TYPE_CHECKING:
    from matplotlib.text import Annotation
    from matplotlib.transforms import Bbox

LONGEST_POINT_NAME = 22
DISTANCES = (4, 11, 19, 28, 38, 50, 64)  # in points
TURNS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])
# Covering any data is as bad as standing this much further off.
COVERING_COST = 40
LEADER = {"arrowstyle": "-", "color": GREY, "lw": 0.7, "ls": ":", "shrinkA": 0}


def name_points(ax: Axes, points: Floats, chosen: Ints, names: pd.Index) -> Figure:
    """Fix where everything is on the figure, then `place_names`; give the figure."""
    figure = ax.figure.figure
    figure.draw_without_rendering()
    place_names(ax, points, chosen, names)
    return figure


def place_names(ax: Axes, points: Floats, chosen: Ints, names: pd.Index) -> None:
    """Name the chosen of the (x, y) points, clear of each other and of the rest.

    Earlier ones pick their place first. A name with no room is left out, and one
    far from its point gets a leader line.
    """
    pixels = ax.transData.transform(points)
    backing = {"facecolor": ax.get_facecolor(), "alpha": 0.7, "lw": 0, "pad": 0.5}
    taken: list[Bbox] = []
    texts = literals(names[chosen], LONGEST_POINT_NAME)
    for at, text in zip(chosen, texts, strict=True):
        note = ax.annotate(text, points[at], (0, 0), textcoords="offset points")
        note.set(size="small", ha="center", va="center", bbox=backing, in_layout=False)
        _settle(ax, note, pixels, taken)


def _settle(ax: Axes, note: "Annotation", pixels: Floats, taken: "list[Bbox]") -> None:
    """Move a note from its point to the best free place, or else remove it."""
    pixels_per_point = ax.figure.dpi / 72
    box = note.get_window_extent().padded(pixels_per_point)
    across, up = ax.transData.transform(note.xy) - ax.bbox.get_points().mean(axis=0)
    least, best = np.inf, None
    # The eight compass directions, nearest and most outward first.
    for distance, turn in product(DISTANCES, np.arctan2(up, across) + TURNS):
        if distance >= least:
            break
        direction = np.round([np.cos(turn), np.sin(turn)])
        offset = direction * (distance + np.divide(box.size, 2) / pixels_per_point)
        moved = box.translated(*(offset * pixels_per_point))
        inside = ax.bbox.contains(*moved.min) and ax.bbox.contains(*moved.max)
        if inside and not moved.count_overlaps(taken):
            covers = moved.padded(2 * pixels_per_point).count_contains(pixels) > 0
            if (cost := distance + COVERING_COST * covers) < least:
                least, best = cost, (moved, offset, distance * direction)
    if best is None:
        note.remove()
        return
    moved, offset, near_edge = best
    taken.append(moved)
    note.set_position(tuple(offset))
    if abs(near_edge).max() > DISTANCES[0]:
        ax.annotate("", note.xy, near_edge, "data", "offset points", LEADER)
