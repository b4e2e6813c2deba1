"""Compress many rows into a few that have the same cross-products."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from dimred.numerics.arrays import Floats, blocks, ratio
from dimred.numerics.memory import SMALL_BLOCK
from dimred.numerics.threads import in_parallel

# Cross-products lose log10(condition) digits; past this the QR route is taken.
MAX_GRAM_CONDITION = 1e6
MIN_BLOCKS_A_TASK, MAX_TASKS = 4, 16


def _tasks(count: int, width: int) -> list[list[slice]]:
    """Cut rows into blocks that fit the cache, yet are taller than they are wide."""
    pieces = blocks(count, width, max(SMALL_BLOCK, 4 * width**2))
    a_task = max(MIN_BLOCKS_A_TASK, -(-len(pieces) // MAX_TASKS))
    return [pieces[part] for part in blocks(len(pieces), 1, a_task)]


def cross_products(
    rows_of: Callable[[slice], Floats], count: int, width: int
) -> Floats:
    """Return A'A; ``rows_of`` gives blocks of A."""

    def gram(task: list[slice]) -> Floats:
        return reduce(np.add, (block.T @ block for block in map(rows_of, task)))

    return reduce(np.add, in_parallel(gram, _tasks(count, width)))


def triangular_root(
    rows_of: Callable[[slice], Floats], count: int, width: int, exact: bool
) -> Floats:
    """Return an upper triangular R with R'R = A'A; ``rows_of`` gives blocks of A.

    One pass of cross-products serves a well-conditioned A. Otherwise, or when
    ``exact`` is set, a pass of Householder reflections does.
    """

    def stacked(root: Floats, block: Floats) -> Floats:
        return np.asarray(np.linalg.qr(np.vstack([root, block]), mode="r"))

    def householder(task: list[slice]) -> Floats:
        return reduce(stacked, map(rows_of, task), np.empty((0, width)))

    if not exact:
        gram = cross_products(rows_of, count, width)
        norms = np.sqrt(np.diag(gram))
        unit = ratio(ratio(gram, norms), norms[:, None])
        # A column of zeros is harmless: give it a pivot, which its norm then erases.
        np.fill_diagonal(unit, 1.0)
        values = np.linalg.eigvalsh(unit)
        if values[0] * MAX_GRAM_CONDITION >= values[-1]:
            return np.linalg.cholesky(unit).T * norms
    return reduce(stacked, in_parallel(householder, _tasks(count, width)))


def narrowed(matrix: Floats, scale: Floats) -> Floats:
    """Shrink ``matrix * scale`` to at most square, keeping its rows' products."""
    m, p = matrix.shape
    if p <= 2 * m:
        return matrix * scale
    return triangular_root(lambda at: (matrix[:, at] * scale[at]).T, p, m, exact=True).T
