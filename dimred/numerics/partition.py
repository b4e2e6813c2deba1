"""Ways to cut the rows into sets that are held out in turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from dimred.arrays import Floats, Ints, dots, ratio, transposed
from dimred.numerics.memory import blocks
from dimred.numerics.progress import progress

MAX_LEFT_OUT_SINGLY = 1000


@dataclass(frozen=True)
class Partition:
    """Sets of rows: set i is ``rows[starts[i] : starts[i] + sizes[i]]``."""

    rows: Ints
    sizes: Ints

    @classmethod
    def of_labels(cls, labels: Ints, fewest_sets: int = 0) -> Self:
        sizes = np.bincount(labels, minlength=fewest_sets)
        return cls(np.argsort(labels, kind="stable"), sizes)

    @classmethod
    def of_sets(cls, sets: Sequence[Ints]) -> Self:
        """Take the sets as given; they may overlap."""
        return cls(np.concatenate(sets), np.array([len(rows) for rows in sets]))

    @classmethod
    def random(
        cls, units: Ints, count: int, seed: int, events: Floats | None = None
    ) -> Self:
        """Deal whole units, given as a label for each row, into ``count`` sets.

        Any ``events``, 0 or 1 for each row, are spread evenly over the sets.
        """
        turns = np.random.default_rng(seed).permutation(units.max() + 1)
        if events is not None:
            shares = np.bincount(units, events) / np.bincount(units)
            turns = np.argsort(np.lexsort((turns, -shares)))
        return cls.of_labels((turns % count)[units])

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, number: int) -> Ints:
        return self.rows[self.starts[number] :][: self.sizes[number]]

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def labels(self) -> Ints:
        """Each row's set, if every row is in exactly one."""
        labels = np.empty_like(self.rows)
        labels[self.rows] = np.repeat(np.arange(len(self)), self.sizes)
        return labels

    @cached_property
    def places(self) -> Ints:
        """Each row's position in ``rows``, if every row is in exactly one set."""
        return np.argsort(self.rows)

    @property
    def is_single_rows(self) -> bool:
        return len(self.rows) == len(self.sizes)

    def sums(self, values: Floats) -> Floats:
        """Add up the rows' values (n, ...) within each set, (G, ...)."""
        flat = self._members @ values.reshape(len(values), -1)
        return flat.reshape(len(self), *values.shape[1:])

    def cross_squares(self, left: Floats, right: Floats) -> Floats:
        """Return ‖A'B‖² (G,) for each set's rows A and B, by the cheaper product."""
        if self.is_single_rows:
            return self.sums(dots(left, left) * dots(right, right))
        found = np.empty(len(self))
        for numbers, rows in self.of_equal_size(left.shape[1] + right.shape[1]):
            a, b = left[rows], right[rows]
            if a.shape[1] < b.shape[2]:
                cells = (a @ transposed(a)) * (b @ transposed(b))
            else:
                cells = (transposed(a) @ b) ** 2
            found[numbers] = cells.sum(axis=(1, 2))
        return found

    @cached_property
    def _members(self) -> sparse.csr_array:
        starts = np.append(self.starts, len(self.rows))
        return sparse.csr_array((np.ones(len(self.rows)), self.rows, starts))

    def of_equal_size(
        self, cost_a_row: int, cost_a_set: int = 0
    ) -> Iterator[tuple[Ints, Ints]]:
        """Yield the sets' numbers (B,) and rows (B, g), in blocks that fit memory."""
        for size in np.unique(self.sizes):
            alike = np.flatnonzero(self.sizes == size)
            windows = sliding_window_view(self.rows, int(size))
            for piece in blocks(len(alike), size * cost_a_row + cost_a_set):
                yield alike[piece], windows[self.starts[alike[piece]]]

    def resamples(self, count: int, rng: np.random.Generator) -> Iterator[Ints]:
        """Yield the rows of as many sets as there are, drawn with replacement."""
        for _ in progress(range(count), "Bootstrap"):
            drawn = rng.integers(len(self), size=len(self))
            if self.is_single_rows:
                yield self.rows[drawn]
                continue
            sizes = self.sizes[drawn]
            offsets = np.repeat(self.starts[drawn] - np.cumsum(sizes) + sizes, sizes)
            yield self.rows[offsets + np.arange(len(offsets))]


def centred_within(x: Floats, weights: Floats, strata: Ints) -> Floats:
    """Take each stratum's weighted means from the columns (n, j)."""
    sets = Partition.of_labels(strata)
    means = ratio(sets.sums(x * weights[:, None]), sets.sums(weights)[:, None])
    return x - means[strata]
