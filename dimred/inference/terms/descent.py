"""Test the clusters of a tree from the root down, with familywise control."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dimred.numerics.arrays import Ints
from dimred.numerics.terms.clusters import ClusterTree


class ClusterTest(Protocol):
    """A test of whether some terms add anything to all the others."""

    def pvalue(self, terms: Ints, sharing: Ints) -> float:
        """Return it over the share of the level that belongs to the terms ``sharing``.

        The shares of all the terms sum to one.
        """


@dataclass(frozen=True)
class TestedCluster:
    """A node, the one that it is half of, and its adjusted p-value."""

    node: int
    parent: int | None
    pvalue: float


def descend(tree: ClusterTree, test: ClusterTest, alpha: float) -> list[TestedCluster]:
    """Test the halves of each significant cluster, depth first (Meinshausen 2008)."""
    tested = []
    waiting: list[tuple[int, int | None, int, float]] = [
        (tree.root, None, tree.root, 0)
    ]
    while waiting:
        node, parent, sharing, least = waiting.pop()
        pvalue = test.pvalue(tree.members(node), tree.members(sharing))
        pvalue = float(np.clip(pvalue, least, 1.0))
        tested.append(TestedCluster(node, parent, pvalue))
        if pvalue <= alpha:
            halves = tree.children(node)
            for half, other in zip(halves[::-1], halves, strict=True):
                # Shaffer: if this half is null, a lone term beside it cannot be, and
                # has no use for its share.
                sharing = node if tree.sizes[other] == 1 else half
                waiting.append((half, node, sharing, pvalue))
    return tested
