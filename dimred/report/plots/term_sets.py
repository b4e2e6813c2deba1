"""Draw the sets of terms that matter: in their tree, or by their probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from dimred.numerics.terms.bases import ClusterTree
from dimred.report import apa
from dimred.report.plots import canvas
from dimred.report.plots.canvas import Axes, Figure, Panel
from dimred.report.rounding import PValue

MARGIN = 0.02
# A tree or a finding of more terms than these is not drawn term by term.
LARGEST_WHOLE_TREE = 20
LARGEST_WHOLE_FINDING = 12
MOST_IN_A_LABEL = 2


def probabilities(table: pd.DataFrame, sets: pd.Series, top: int, ax: Panel) -> Figure:
    """Draw a bar for each term's ``probability``, gathered by its ``finding``.

    ``sets`` has each finding's own probability.
    """
    table = table.dropna(subset="probability")
    shown = table.iloc[canvas.largest(table["probability"], top)]
    shown = shown.sort_values("finding", kind="stable")
    ax = canvas.named_rows(ax, shown.index)
    label = "Probability that the term matters" + canvas.of_all(len(shown), len(table))
    ax.set(xlim=(0, 1), xlabel=label)
    for number, own in shown.reset_index(drop=True).groupby("finding", dropna=False):
        color = canvas.GREY if pd.isna(number) else canvas.ORANGE
        ax.barh(own.index, own["probability"], height=0.65, color=color)
        if pd.notna(number):
            size = apa.count((table["finding"] == number).sum(), "term")
            text = f"{size}: {apa.percent(sets[number])}"
            _band(ax, own.index[0], own.index[-1] + 1, text)
    if sets.empty:
        ax.set_title("Nothing was found", loc="right", size="small")
    return canvas.figure_of(ax)


@dataclass(frozen=True)
class Branch:
    """A cluster whose ``halves`` join at ``distance``, or a row with a ``label``.

    A row with a distance stands for many terms. Only a finding has a ``pvalue``.
    """

    distance: float
    label: str = ""
    halves: "tuple[Branch, ...]" = ()
    pvalue: float | None = None

    def labels(self) -> Iterator[str]:
        """Yield the rows' labels, from the top."""
        if not self.halves:
            yield self.label
        for half in self.halves:
            yield from half.labels()


def _outline(tree: ClusterTree, names: list[str], findings: dict[int, float]) -> Branch:
    """Keep the ways to the findings, which are given as p-values by node."""
    leading = set(findings)  # the nodes that are findings or hold one
    for node in range(len(names), tree.root + 1):
        if leading.intersection(tree.children(node)):
            leading.add(node)

    def whole(node: int) -> Branch:
        halves = tuple(map(whole, tree.children(node)))
        label = "" if halves else names[node]
        return Branch(tree.distance(node), label, halves, findings.get(node))

    def collapsed(nodes: list[int], noun: str = "terms") -> Branch:
        size = sum(tree.sizes[node] for node in nodes)
        label = f"{size:,} {noun}"
        if size <= MOST_IN_A_LABEL:
            label = ", ".join(names[at] for node in nodes for at in tree.members(node))
        return Branch(max(map(tree.distance, nodes)), label, (), findings.get(nodes[0]))

    def pruned(start: int) -> Branch:
        """Go down to the next finding or fork, gathering the branches passed as one."""
        node, passed = start, []
        while len(onward := leading.intersection(tree.children(node))) == 1:
            passed += [half for half in tree.children(node) if half not in onward]
            node = onward.pop()
        if onward:
            halves = tuple(map(pruned, tree.children(node)))
            branch = Branch(tree.distance(node), "", halves)
        elif tree.sizes[node] <= LARGEST_WHOLE_FINDING:
            branch = whole(node)
        else:
            branch = collapsed([node])
        if not passed:
            return branch
        others = collapsed(passed, "other terms")
        return Branch(tree.distance(start), "", (branch, others))

    if len(names) <= LARGEST_WHOLE_TREE:
        return whole(tree.root)
    return pruned(tree.root) if findings else collapsed([tree.root])


def dendrogram(
    clusters: ClusterTree,
    names: list[str],
    findings: dict[int, float],
    top: int,
    ax: Panel,
) -> Figure:
    """Draw a tree on its side, with a band and a p-value for the ``top`` findings."""
    shown = dict(list(findings.items())[:top])
    tree = _outline(clusters, names, shown)
    ax = canvas.named_rows(ax, tree.labels(), row_height=0.24)
    _draw(ax, tree, 0, found=False)
    label = "Distance between clusters, 1 − r²"
    if len(shown) < len(findings):
        label += f" ({len(shown)} of {len(findings):,} findings marked)"
    ax.set(xlim=(-MARGIN, 1 + MARGIN), xlabel=label)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    if not shown:
        ax.set_title("Nothing was found", loc="right", size="small")
    return canvas.legend(ax)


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
        explained = bool(ax.get_legend_handles_labels()[0])
        label = None if explained else "At least one of these terms matters"
        ax.plot(branch.distance, middle, "o", color=color, label=label, clip_on=False)
        _band(ax, first, row, PValue(branch.pvalue).stated)
    return middle, row


def _band(ax: Axes, first: int, stop: int, text: str) -> None:
    """Shade a finding's rows, and write beside them."""
    ax.axhspan(first - 0.44, stop - 0.56, color=canvas.ORANGE, alpha=0.1, linewidth=0)
    edge, frame = (1, (first + stop - 1) / 2), ax.get_yaxis_transform()
    ax.annotate(text, edge, (4, 0), frame, "offset points", va="center", size="small")
