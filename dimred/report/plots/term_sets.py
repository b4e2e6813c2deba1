"""Draw the sets of terms that matter: in their tree, or by their probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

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
    """Draw each term's ``probability``, by ``finding``; ``sets`` has the findings'."""
    table = table.dropna(subset="probability")
    shown = table.iloc[canvas.largest(table["probability"], top)]
    shown = shown.sort_values("finding", kind="stable")
    ax = canvas.named_rows(ax, shown.index)
    ax.set_xlim(0, 1)
    for number, own in shown.reset_index(drop=True).groupby("finding", dropna=False):
        color = canvas.GREY if pd.isna(number) else canvas.ORANGE
        ax.barh(own.index, own["probability"], height=0.65, color=color)
        if pd.notna(number):
            size = apa.count((table["finding"] == number).sum(), "term")
            text = f"{size}: {apa.percent(sets[number])}"
            _band(ax, own.index[0], own.index[-1] + 1, text)
    if sets.empty:
        ax.set_title("Nothing was found", loc="right", size="small")
    part = canvas.of_all(len(shown), len(table))
    return canvas.finish(ax, "Probability that the term matters" + part)


class Branch(NamedTuple):
    """A cluster whose ``halves`` join at ``distance``, with a label for each row.

    One with a distance but no halves is a row that stands for many terms. Only a
    finding has a ``pvalue``.
    """

    distance: float
    labels: list[str]
    halves: "Sequence[Branch]" = ()
    pvalue: float | None = None


def _outline(tree: ClusterTree, names: list[str], findings: dict[int, float]) -> Branch:
    """Keep the ways to the findings, which are given as p-values by node."""
    leading = set(findings)  # the nodes that are findings or hold one
    for node in range(len(names), tree.root + 1):
        if leading.intersection(tree.children(node)):
            leading.add(node)

    def joined(node: int, *halves: Branch) -> Branch:
        labels = [label for half in halves for label in half.labels] or [names[node]]
        return Branch(tree.distance(node), labels, halves, findings.get(node))

    def whole(node: int) -> Branch:
        return joined(node, *map(whole, tree.children(node)))

    def collapsed(nodes: list[int], noun: str = "terms") -> Branch:
        size = sum(tree.sizes[node] for node in nodes)
        label = f"{size:,} {noun}"
        if size <= MOST_IN_A_LABEL:
            label = ", ".join(names[at] for node in nodes for at in tree.members(node))
        distance = max(map(tree.distance, nodes))
        return Branch(distance, [label], pvalue=findings.get(nodes[0]))

    def pruned(start: int) -> Branch:
        """Go down to the next finding or fork, gathering the branches passed as one."""
        node, passed = start, []
        while len(onward := leading.intersection(tree.children(node))) == 1:
            passed += [half for half in tree.children(node) if half not in onward]
            node = onward.pop()
        if onward:
            branch = joined(node, *map(pruned, tree.children(node)))
        elif tree.sizes[node] <= LARGEST_WHOLE_FINDING:
            branch = whole(node)
        else:
            branch = collapsed([node])
        if not passed:
            return branch
        return joined(start, branch, collapsed(passed, "other terms"))

    # A large tree without findings has nothing to open, and collapses to one row.
    return whole(tree.root) if len(names) <= LARGEST_WHOLE_TREE else pruned(tree.root)


def dendrogram(
    tree: ClusterTree, names: list[str], findings: dict[int, float], top: int, ax: Panel
) -> Figure:
    """Draw a tree on its side, with a band and a p-value for the ``top`` findings."""
    shown = dict(list(findings.items())[:top])
    root = _outline(tree, names, shown)
    ax = canvas.named_rows(ax, root.labels, row_height=0.24)
    _draw(ax, root, 0, canvas.GREY)
    label = "Distance between clusters, 1 − r²"
    if len(shown) < len(findings):
        label += f" ({len(shown)} of {len(findings):,} findings marked)"
    ax.set_xlim(-MARGIN, 1 + MARGIN)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    if not shown:
        ax.set_title("Nothing was found", loc="right", size="small")
    return canvas.finish(ax, label)


def _draw(ax: Axes, branch: Branch, first: int, color: str) -> float:
    """Draw from the row ``first``, and return the height of the branch's middle."""
    color = color if branch.pvalue is None else canvas.ORANGE
    middle = float(first)
    if branch.halves:
        upper, lower = branch.halves
        top = _draw(ax, upper, first, color)
        bottom = _draw(ax, lower, first + len(upper.labels), color)
        across = [upper.distance, branch.distance, branch.distance, lower.distance]
        ax.plot(across, [top, top, bottom, bottom], color=color, linewidth=1.3)
        middle = (top + bottom) / 2
    elif branch.distance:
        corners = [first - 0.35, first + 0.35, first]
        ax.fill([0, 0, branch.distance], corners, color=color, alpha=0.35, linewidth=0)
    if branch.pvalue is not None:
        label = canvas.once(ax, "At least one of these terms matters")
        ax.plot(branch.distance, middle, "o", color=color, label=label, clip_on=False)
        _band(ax, first, first + len(branch.labels), PValue(branch.pvalue).stated)
    return middle


def _band(ax: Axes, first: int, stop: int, text: str) -> None:
    """Shade a finding's rows, and write beside them."""
    ax.axhspan(first - 0.44, stop - 0.56, color=canvas.ORANGE, alpha=0.1, linewidth=0)
    edge, frame = (1, (first + stop - 1) / 2), ax.get_yaxis_transform()
    ax.annotate(text, edge, (4, 0), frame, "offset points", va="center", size="small")
