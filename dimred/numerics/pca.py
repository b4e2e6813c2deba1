"""The principal components rule."""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, blocks, ratio, transposed
from dimred.numerics.batch import Batch, Path
from dimred.numerics.eigen import leading_eigenpairs
from dimred.numerics.spectrum import NEGLIGIBLE_LENGTH

# Below this ratio of last to first eigenvalue, cross-products lose too many digits.
MIN_EIGENVALUE_RATIO = 1e-7


def principal_components(
    batch: Batch, count: int, chosen: Ints | None = None, passed: Bools | None = None
) -> Path:
    """Take the leading principal axes of each member's predictors.

    ``chosen`` (B, s) restricts each member to its own columns, and ``passed``
    (B, s) to those of them that are true.
    """
    m, p = batch.root.shape
    width = p if chosen is None else chosen.shape[1]
    found = min(count, width, m)
    weights = np.zeros((len(batch), count, p))
    scores = np.zeros((len(batch), count, m))
    lengths = np.zeros((len(batch), count))
    for members in blocks(len(batch), width * m, 2**18):
        columns = batch.columns(chosen, members)
        if passed is not None:
            columns *= passed[members, :, None]
        axes, scores[members, :found], lengths[members, :found] = _axes(columns, found)
        if chosen is None:
            weights[members, :found] = axes
        else:
            np.put_along_axis(weights[members, :found], chosen[members, None], axes, 2)
    return Path(weights, scores, lengths)


def _axes(columns: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Return the unit weights, unit scores and lengths of columns (B, p, m)."""
    wide = columns.shape[1] > columns.shape[2]
    short = transposed(columns) if wide else columns
    values, vectors = leading_eigenpairs(short @ transposed(short), count)
    other = vectors @ short
    lengths = np.sqrt(np.maximum(values, 0.0))
    other *= ratio(1.0, lengths)[..., None]
    for member in np.flatnonzero(values[:, -1] <= MIN_EIGENVALUE_RATIO * values[:, 0]):
        vectors[member], lengths[member], other[member] = _by_svd(short[member], count)
    return (other, vectors, lengths) if wide else (vectors, other, lengths)


def _by_svd(matrix: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    alive = values[:count, None] > NEGLIGIBLE_LENGTH * np.linalg.norm(values)
    return left.T[:count] * alive, values[:count] * alive[:, 0], right[:count] * alive
