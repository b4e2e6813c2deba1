"""The path of a search among subsets of predictors."""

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
