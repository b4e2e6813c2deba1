"""Draw a tree of clustered terms, with the findings marked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dimred.report.plots import canvas
from dimred.report.rounding import PValue

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARGIN = 0.02


@dataclass(frozen=True)
class Branch:
    """A cluster whose ``halves`` join at ``distance``, or a row with a ``label``.

    A row with a distance stands for many terms. Only a finding has a ``pvalue``.
    """

    distance: float
    label: str = ""
    halves: tuple[Branch, ...] = ()
    pvalue: float | None = None

    @property
    def n_marked(self) -> int:
        """The number of findings in the branch."""
        return (self.pvalue is not None) + sum(half.n_marked for half in self.halves)

    def labels(self) -> Iterator[str]:
        """Yield the rows' labels, from the top."""
        if not self.halves:
            yield self.label
        for half in self.halves:
            yield from half.labels()


def dendrogram(tree: Branch, *, n_findings: int = 0, ax: Axes | None = None) -> Figure:
    """Draw a tree on its side, with a band and a p-value for each finding.

    Parameters
    ----------
    tree : Branch
    n_findings : int
        How many there are, if the tree shows only the first.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Examples
    --------
    >>> pair = Branch(0.1, halves=(Branch(0, "arm"), Branch(0, "leg")), pvalue=0.01)
    >>> figure = dendrogram(Branch(0.9, halves=(pair, Branch(0.7, "12 other terms"))))
    """
    ax = canvas.named_rows(ax, tree.labels(), row_height=0.24)
    _draw(ax, tree, 0, found=False)
    shown = tree.n_marked
    label = "Distance between clusters, 1 − r²"
    if shown < n_findings:
        label += f" ({shown} of {n_findings:,} findings marked)"
    ax.set(xlim=(-MARGIN, 1 + MARGIN), xlabel=label)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    if shown:
        canvas.legend(ax)
    else:
        ax.set_title("Nothing was found", loc="right", size="small")
    return canvas.figure_of(ax)


def _draw(ax: Axes, branch: Branch, first: int, *, found: bool) -> tuple[float, int]:
    """Draw from the row ``first``; return the branch's middle and the next row."""
    found = found or branch.pvalue is not None
    color = canvas.ORANGE if found else canvas.GREY
    middle, row, heights = float(first), first + (not branch.halves), []
    for half in branch.halves:
        height, row = _draw(ax, half, row, found=found)
        heights.append(height)
    if branch.halves:
        ends = [half.distance for half in branch.halves]
        ax.hlines(heights, ends, branch.distance, color=color, linewidth=1.3)
        ax.vlines(branch.distance, heights[0], heights[-1], color=color, linewidth=1.3)
        middle = (heights[0] + heights[-1]) / 2
    elif branch.distance:
        corners = [first - 0.35, first + 0.35, first]
        ax.fill([0, 0, branch.distance], corners, color=color, alpha=0.35, linewidth=0)
    if branch.pvalue is not None:
        _mark(ax, branch.distance, middle, first, row, branch.pvalue)
    return middle, row


def _mark(ax: Axes, x: float, y: float, first: int, stop: int, pvalue: float) -> None:
    explained = bool(ax.get_legend_handles_labels()[0])
    label = None if explained else "At least one of these terms matters"
    ax.axhspan(first - 0.44, stop - 0.56, color=canvas.ORANGE, alpha=0.1, linewidth=0)
    ax.plot(x, y, "o", color=canvas.ORANGE, label=label, clip_on=False)
    ax.annotate(
        PValue(pvalue).stated,
        (1, (first + stop - 1) / 2),
        (4, 0),
        xycoords=ax.get_yaxis_transform(),
        textcoords="offset points",
        va="center",
        size="small",
    )
