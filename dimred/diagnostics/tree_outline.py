"""Cut a tree of clusters down to what a plot can show."""

from __future__ import annotations

from dataclasses import dataclass

from dimred.numerics.terms.clusters import ClusterTree
from dimred.report.plots.cluster_tree import Branch

# A tree or a finding of more terms than these is not drawn term by term.
LARGEST_WHOLE_TREE = 20
LARGEST_WHOLE_FINDING = 12
MOST_IN_A_LABEL = 2


def outline(
    tree: ClusterTree, names: list[str], findings: dict[int, float], top: int
) -> Branch:
    """Keep the ways to the first ``top`` findings, given as p-values by node."""
    shown = dict(list(findings.items())[:top])
    leading = set(shown)
    for node in range(len(names), tree.root + 1):
        if leading.intersection(tree.children(node)):
            leading.add(node)
    pruner = _Pruner(tree, names, shown, leading)
    if len(names) <= LARGEST_WHOLE_TREE:
        return pruner.whole(tree.root)
    return pruner.pruned(tree.root) if shown else pruner.collapsed([tree.root], "")


@dataclass(frozen=True)
class _Pruner:
    """``leading`` holds the nodes that are findings or hold one."""

    tree: ClusterTree
    names: list[str]
    findings: dict[int, float]
    leading: set[int]

    def whole(self, node: int) -> Branch:
        halves = tuple(map(self.whole, self.tree.children(node)))
        label = "" if halves else self.names[node]
        return Branch(self.tree.distance(node), label, halves, self.findings.get(node))

    def pruned(self, start: int) -> Branch:
        """Go down to the next finding or fork, gathering the branches passed as one."""
        tree, node, passed = self.tree, start, []
        while len(onward := self.leading.intersection(tree.children(node))) == 1:
            passed += [half for half in tree.children(node) if half not in onward]
            node = onward.pop()
        if onward:
            halves = tuple(map(self.pruned, tree.children(node)))
            branch = Branch(tree.distance(node), "", halves)
        elif tree.sizes[node] <= LARGEST_WHOLE_FINDING:
            branch = self.whole(node)
        else:
            branch = self.collapsed([node], "")
        if not passed:
            return branch
        return Branch(
            tree.distance(start), "", (branch, self.collapsed(passed, "other "))
        )

    def collapsed(self, nodes: list[int], which: str) -> Branch:
        size = sum(self.tree.sizes[node] for node in nodes)
        label = f"{size:,} {which}terms"
        if size <= MOST_IN_A_LABEL:
            terms = (term for node in nodes for term in self.tree.members(node))
            label = ", ".join(self.names[term] for term in terms)
        distance = max(map(self.tree.distance, nodes))
        return Branch(distance, label, (), self.findings.get(nodes[0]))
