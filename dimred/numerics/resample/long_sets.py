"""Compress each of many long sets of rows, in one pass down the data.

A set's rows lie scattered, and gathering them set by set would fetch each line of the
processor's cache many times over.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dimred.numerics.arrays import Floats, Ints, blocks
from dimred.numerics.memory import CACHE_BLOCK, LARGE_ROOT
from dimred.numerics.sample.roots import cholesky_root, triangular_root
from dimred.numerics.sample.sample import Sample
from dimred.numerics.threads import in_parallel

# With fewer in a product, adding up its result takes longer than the arithmetic.
MIN_ROWS_A_PRODUCT = 200


def set_roots(sample: Sample, sets: Sequence[Ints]) -> Floats:
    """Return a triangle (G, w, w) for each set's fixed basis and residuals."""
    fixed, width = sample.n_fixed, sample.n_fixed + len(sample.mean)
    ordered = [np.sort(rows) for rows in sets]
    roots = np.zeros((len(sets), width, width))

    def add(span: slice) -> None:
        block = np.empty((span.stop - span.start, width))

        def write(at: slice) -> None:
            rows = slice(span.start + at.start, span.start + at.stop)
            block[at, :fixed] = sample.fixed_basis(rows)
            block[at, fixed:] = sample.residual_rows(rows)

        def multiply(some: slice) -> None:
            for gram, rows in zip(roots[some], ordered[some], strict=True):
                first, last = rows.searchsorted((span.start, span.stop))
                own = block.take(rows[first:last] - span.start, axis=0)
                gram += own.T @ own

        in_parallel(write, sample.pieces(len(block)))
        in_parallel(multiply, blocks(len(sets), block.size // len(sets), CACHE_BLOCK))

    def factorize(some: slice) -> None:
        for gram, rows in zip(roots[some], ordered[some], strict=True):
            root = cholesky_root(gram)
            gram[:] = _reflected(sample, rows, width) if root is None else root

    most = max(LARGE_ROOT, MIN_ROWS_A_PRODUCT * len(sets) * width)
    for span in blocks(sample.nobs, width, most):
        add(span)
    in_parallel(factorize, blocks(len(sets), width**2, CACHE_BLOCK))
    return roots


def _reflected(sample: Sample, rows: Ints, width: int) -> Floats:
    def rows_of(at: slice) -> Floats:
        return np.hstack([sample.fixed_basis(rows[at]), sample.residual_rows(rows[at])])

    return triangular_root(rows_of, len(rows), width, exact=True)
