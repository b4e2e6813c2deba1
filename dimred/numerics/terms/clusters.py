"""Cluster terms by 1 - r², with average linkage."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import Floats, Ints, blocks
from dimred.numerics.memory import BLOCK_SIZE
from dimred.numerics.progress import progress
from dimred.numerics.terms.bases import TermBases

# The distances among this many terms take 100 MB, and SciPy copies them.
MOST_AT_ONCE = 5000
N_NEIGHBOURS = 10


@dataclass(frozen=True)
class ClusterTree:
    """A binary tree. Nodes 0 to T - 1 are the terms, and node T + i is the i-th merge.

    Attributes
    ----------
    merges : (T - 1, 2)
    distances : (T - 1,)
    """

    merges: Ints
    distances: Floats

    @classmethod
    def of(cls, bases: TermBases) -> ClusterTree:
        """Cluster the terms; very many are clustered in parts, joined at the top."""
        merges: list[Ints] = []
        distances: list[Floats] = []
        roots, count = [], len(bases)
        for part in _parts(bases):
            pairs, heights = _average_linkage(bases.subset(part))
            nodes = np.append(part, count + np.arange(len(pairs)))
            merges.append(nodes[pairs])
            distances.append(heights)
            roots.append(nodes[-1])
            count += len(pairs)
        while len(roots) > 1:
            merges.append(np.array([roots[:2]]))
            distances.append(np.ones(1))
            roots, count = [*roots[2:], count], count + 1
        return cls(np.concatenate(merges), np.concatenate(distances))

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
        order, starts = self._layout
        return np.sort(order[starts[node] :][: self.sizes[node]])

    @cached_property
    def sizes(self) -> list[int]:
        """The number of terms in each node."""
        sizes = [1] * (len(self.merges) + 1)
        for left, right in self.merges.tolist():
            sizes.append(sizes[left] + sizes[right])
        return sizes

    @cached_property
    def _layout(self) -> tuple[Ints, list[int]]:
        """An order of the terms in which each node is a run, and where each starts."""
        count = len(self.merges) + 1
        starts = [0] * (self.root + 1)
        for node in range(self.root, count - 1, -1):
            left, right = self.children(node)
            starts[left], starts[right] = starts[node], starts[node] + self.sizes[left]
        return np.argsort(starts[:count]), starts


def _average_linkage(bases: TermBases) -> tuple[Ints, Floats]:
    from scipy.cluster.hierarchy import linkage

    count = len(bases)
    if count == 1:
        return np.empty((0, 2), dtype=int), np.empty(0)
    distances, done = np.empty(count * (count - 1) // 2), 0
    for piece in blocks(count, bases.columns.shape[1], BLOCK_SIZE):
        own = bases.between(piece.start, piece.stop)
        for at, row in enumerate(own.likeness(bases.between(piece.start, count)), 1):
            np.subtract(1.0, row[at:], out=distances[done : done + len(row) - at])
            done += len(row) - at
    found = linkage(np.maximum(distances, 0.0, out=distances), "average")
    return found[:, :2].astype(int), found[:, 2]


def _parts(bases: TermBases) -> list[Ints]:
    """Cut the terms into parts that can be clustered, keeping neighbours together."""
    from scipy.cluster.hierarchy import DisjointSet

    if len(bases) <= MOST_AT_ONCE:
        return [np.arange(len(bases))]
    joined = DisjointSet(range(len(bases)))
    for one, other in _closest_pairs(bases).tolist():
        if joined.subset_size(one) + joined.subset_size(other) <= MOST_AT_ONCE:
            joined.merge(one, other)
    parts: list[list[int]] = [[]]
    for terms in sorted(joined.subsets(), key=len):
        if len(parts[-1]) + len(terms) > MOST_AT_ONCE:
            parts.append([])
        parts[-1] += terms
    return [np.sort(part) for part in parts]


def _closest_pairs(bases: TermBases) -> Ints:
    """Pair each term with its nearest neighbours, the most alike pairs first."""
    nearest, likeness = [], []
    pieces = blocks(len(bases), bases.columns.shape[1], 4 * BLOCK_SIZE)
    for piece in progress(pieces, "Clustering"):
        block = bases.between(piece.start, piece.stop).likeness(bases)
        best = np.argpartition(block, -N_NEIGHBOURS)[:, -N_NEIGHBOURS:].copy()
        nearest.append(best)
        likeness.append(np.take_along_axis(block, best, axis=1))
    order = np.argsort(-np.concatenate(likeness), axis=None)
    return np.column_stack([order // N_NEIGHBOURS, np.concatenate(nearest).flat[order]])
