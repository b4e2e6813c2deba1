"""Each term's orthonormal basis, which no unit or coding changes, and their tree."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints, column_squares, ratio
from dimred.numerics.sample.factorization import factorize


@dataclass(frozen=True)
class TermBases:
    """The bases of T terms, side by side in ``columns`` (m, P).

    ``raw_norm`` (P,) sets their rounding errors, as `factorize` takes it. ``given``
    (T,) has the terms' positions among those given, less any without variation.
    """

    columns: Floats
    raw_norm: Floats
    widths: Ints
    given: Ints

    @classmethod
    def of(cls, x: Floats, raw_norm: Floats, starts: Ints) -> Self:
        """Take columns (m, p), of which term t has ``starts[t] : starts[t + 1]``."""
        scale = ratio(1.0, np.sqrt(column_squares(x)))
        columns, raw, used = x * scale, raw_norm * scale, scale > 0
        for term in np.flatnonzero(np.diff(starts) > 1):
            own = np.arange(starts[term], starts[term + 1])
            factors = factorize(x[:, own], raw_norm[own])
            kept = own[factors.kept]
            columns[:, kept] = factors.basis
            raw[kept] = raw_norm[kept] @ np.abs(factors.inverse)
            used[own[factors.aliased]] = False
        widths = np.diff(np.append(0, np.cumsum(used))[starts])
        if not used.all():
            columns, raw = columns[:, used], raw[used]
        return cls(columns, raw, widths[widths > 0], np.flatnonzero(widths))

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def starts(self) -> Ints:
        """Each term's first column, and then the number of columns."""
        return np.append(0, np.cumsum(self.widths))

    @property
    def are_columns(self) -> bool:
        return len(self.widths) == self.columns.shape[1]

    def positions(self, terms: Ints) -> Ints:
        widths = self.widths[terms]
        offsets = np.repeat(self.starts[terms] - np.cumsum(widths) + widths, widths)
        return offsets + np.arange(len(offsets))

    def subset(self, terms: Ints) -> "TermBases":
        at = self.positions(terms)
        columns = self.columns[:, at], self.raw_norm[at]
        return TermBases(*columns, self.widths[terms], self.given[terms])

    def likeness(self, others: "TermBases") -> Floats:
        """Return r² with each of the others, (T, T').

        With a factor it is the mean of the squared canonical correlations.
        """
        squares = self.columns.T @ others.columns
        squares *= squares
        if self.are_columns and others.are_columns:
            return squares
        squares = np.add.reduceat(squares, self.starts[:-1], axis=0)
        squares = np.add.reduceat(squares, others.starts[:-1], axis=1)
        return squares / np.minimum.outer(self.widths, others.widths)


@dataclass(frozen=True)
class ClusterTree:
    """A binary tree. Nodes 0 to T - 1 are the terms, and node T + i is the i-th merge.

    ``merges`` (T - 1, 2) has the halves of each, and ``distances`` lie between them.
    ``sizes`` counts every node's terms.
    """

    merges: Ints
    distances: Floats
    sizes: list[int]

    @classmethod
    def of(cls, bases: TermBases) -> Self:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        gaps = np.maximum(1 - squareform(bases.likeness(bases), checks=False), 0.0)
        found = linkage(gaps, "average") if len(gaps) else np.empty((0, 4))
        sizes = [1] * len(bases) + found[:, 3].astype(int).tolist()
        return cls(found[:, :2].astype(int), found[:, 2], sizes)

    @property
    def root(self) -> int:
        return 2 * len(self.merges)

    def children(self, node: int) -> list[int]:
        merge = node - len(self.merges) - 1
        return self.merges[merge].tolist() if merge >= 0 else []

    def distance(self, node: int) -> float:
        """Return the mean of 1 - r² between the halves of a cluster."""
        merge = node - len(self.merges) - 1
        return float(self.distances[merge]) if merge >= 0 else 0.0

    def members(self, node: int) -> Ints:
        below = [node]
        for one in below:
            below += self.children(one)
        return np.sort([one for one in below if one <= len(self.merges)])
