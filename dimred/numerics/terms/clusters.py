"""Cluster terms by 1 - r², with average linkage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.terms.bases import TermBases


@dataclass(frozen=True)
class ClusterTree:
    """A binary tree. Nodes 0 to T - 1 are the terms, and node T + i is the i-th merge.

    ``merges`` (T - 1, 2) has the halves of each, and ``distances`` lie between them.
    """

    merges: Ints
    distances: Floats

    @classmethod
    def of(cls, bases: TermBases) -> Self:
        """Cluster the terms."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if len(bases) == 1:
            return cls(np.empty((0, 2), dtype=int), np.empty(0))
        likeness = squareform(bases.likeness(bases), checks=False)
        found = linkage(np.maximum(1 - likeness, 0.0), "average")
        return cls(found[:, :2].astype(int), found[:, 2])

    @property
    def root(self) -> int:
        """The node that holds every term."""
        return 2 * len(self.merges)

    def children(self, node: int) -> list[int]:
        """Return the two halves of a cluster, or nothing for a single term."""
        merge = node - len(self.merges) - 1
        return self.merges[merge].tolist() if merge >= 0 else []

    def distance(self, node: int) -> float:
        """Return the mean of 1 - r² between the halves of a cluster."""
        merge = node - len(self.merges) - 1
        return float(self.distances[merge]) if merge >= 0 else 0.0

    def members(self, node: int) -> Ints:
        """Return a node's terms, in their written order."""
        below = [node]
        for one in below:
            below += self.children(one)
        return np.sort([one for one in below if one <= len(self.merges)])

    @cached_property
    def sizes(self) -> list[int]:
        """The number of terms in each node."""
        sizes = [1] * (len(self.merges) + 1)
        for left, right in self.merges.tolist():
            sizes.append(sizes[left] + sizes[right])
        return sizes
