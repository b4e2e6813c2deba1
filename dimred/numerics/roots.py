"""Compress many rows into a few that have the same cross-products."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from dimred.numerics.arrays import BLOCK_SIZE, Floats, blocks, ratio

# Cross-products lose log10(condition) digits; past this the QR route is taken.
MAX_GRAM_CONDITION = 1e6


def triangular_root(row_blocks: Callable[[], Iterable[Floats]], exact: bool) -> Floats:
    """Return an upper triangular R with R'R = A'A, given A's blocks of rows.

    One pass of cross-products serves a well-conditioned A. Otherwise, or when
    ``exact`` is set, a pass of Householder reflections does.
    """
    if not exact:
        root = _cholesky_root(sum(block.T @ block for block in row_blocks()))
        if root is not None:
            return root
    pieces = iter(row_blocks())
    root = np.linalg.qr(next(pieces), mode="r")
    for block in pieces:
        root = np.linalg.qr(np.vstack([root, block]), mode="r")
    return root


def _cholesky_root(gram: Floats) -> Floats | None:
    norms = np.sqrt(np.diag(gram))
    inverse_norms = ratio(1.0, norms)
    unit = gram * inverse_norms * inverse_norms[:, None]
    # A column of zeros is harmless: give it a pivot, which its norm then erases.
    np.fill_diagonal(unit, 1.0)
    values = np.linalg.eigvalsh(unit)
    if values[0] * MAX_GRAM_CONDITION < values[-1]:
        return None
    return np.linalg.cholesky(unit).T * norms


def narrowed(matrix: Floats, scale: Floats) -> Floats:
    """Shrink ``matrix * scale`` to at most square, keeping its rows' products."""
    m, p = matrix.shape
    if p <= 2 * m:
        return matrix * scale

    def row_blocks() -> Iterable[Floats]:
        pieces = blocks(p, m, max(BLOCK_SIZE // 4, 4 * m * m))
        return ((matrix[:, piece] * scale[piece]).T for piece in pieces)

    return triangular_root(row_blocks, exact=True).T
