"""Draw each row's missing cells given its other cells, for many patterns at a time.

With P the precision matrix, the cells m of a row have the covariance inv(P[m, m]). So a
pattern costs a system as large as its gaps, and those of one size are solved together.
"""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats, blocks


class GapPatterns:
    """The incomplete rows of a matrix, grouped by which cells they lack."""

    def __init__(self, gaps: Bools) -> None:
        rows = np.flatnonzero(gaps.any(axis=1))
        packed = np.packbits(gaps[rows], axis=1)
        kinds = np.unique(packed, axis=0, return_inverse=True)[1].ravel()
        order = np.argsort(kinds, kind="stable")
        self.count, self._rows, kinds = int(kinds.max()) + 1, rows[order], kinds[order]
        self._gaps = gaps[self._rows]
        sizes, columns = self._gaps.sum(axis=1), np.nonzero(self._gaps)[1]
        starts = np.cumsum(sizes) - sizes
        # For each block of rows with equally many gaps: where their cells are listed,
        # the columns of each pattern among them, and each row's pattern.
        self._blocks = []
        for size in np.unique(sizes):
            alike = np.flatnonzero(sizes == size)
            for at in blocks(len(alike), size**2):
                cells = starts[alike[at], None] + np.arange(size)
                _, first, own = np.unique(kinds[alike[at]], True, True)
                self._blocks.append((cells, columns[cells[first]], own))

    def redraw(
        self, data: Floats, mean: Floats, covariance: Floats, rng: np.random.Generator
    ) -> None:
        """Overwrite the gaps of ``data`` with draws from the joint normal."""
        precision = np.linalg.inv(covariance)
        centred = np.where(self._gaps, 0.0, data[self._rows] - mean)
        pulls = (centred @ precision)[self._gaps]
        drawn = rng.normal(size=len(pulls))
        for cells, columns, own in self._blocks:
            spread = np.linalg.inv(precision[columns[..., None], columns[:, None]])
            noise = np.linalg.cholesky(spread)[own] @ drawn[cells, None]
            drawn[cells] = (noise - spread[own] @ pulls[cells, None])[..., 0]
        rows, columns = np.nonzero(self._gaps)
        data[self._rows[rows], columns] = mean[columns] + drawn
