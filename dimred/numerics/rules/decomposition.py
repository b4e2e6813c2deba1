"""Find principal components by decomposing each member's own cross-products."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial, reduce
from itertools import starmap

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, blocks, ratio, transposed
from dimred.numerics.memory import LARGE_BLOCK, SMALL_BLOCK
from dimred.numerics.rules.batch import Batch
from dimred.numerics.sample.spectrum import NEGLIGIBLE_LENGTH
from dimred.numerics.threads import in_parallel

# Below this ratio of last to first eigenvalue, cross-products lose too many digits.
MIN_EIGENVALUE_RATIO = 1e-7
# SciPy can find a few eigenpairs alone, but in one matrix and one thread at a time,
# and it is slow to import. So it needs large matrices, and enough work in all.
MIN_SIDE_FOR_SUBSET, SIDE_A_PAIR, MIN_WORK_FOR_SUBSET = 150, 10, 1e8


def decomposed(
    batch: Batch, wanted: Ints, count: int, choice: tuple[Ints, Bools] | None
) -> tuple[Floats, Floats, Floats]:
    """Return some members' unit weights (images, if dual), unit scores and lengths."""
    chosen, passed = choice or (None, None)
    m, p = batch.root.shape
    width = p if chosen is None else chosen.shape[1]
    side, found = min(width, m), min(count, width, m)
    subset = side >= max(MIN_SIDE_FOR_SUBSET, SIDE_A_PAIR * found)
    subset &= len(wanted) * side**3 >= MIN_WORK_FOR_SUBSET
    leading = partial(_leading, count=found, subset=subset)
    carried = np.zeros((len(wanted), count, m if batch.dual else p))
    scores, lengths = np.zeros((len(wanted), count, m)), np.zeros((len(wanted), count))

    def decompose(piece: slice) -> None:
        members = wanted[piece]

        @lru_cache(maxsize=1)
        def columns(start: int, stop: int) -> Floats:
            part = batch.columns(chosen, members, slice(start, stop))
            if passed is not None and not passed[members, start:stop].all():
                part *= passed[members, start:stop, None]
            return part

        deleted = partial(batch.deleted, members=members)
        own, scores[piece, :found], lengths[piece, :found] = _axes(
            columns, (width, m), deleted, leading, batch.dual
        )
        if chosen is None or batch.dual:
            carried[piece, :found] = own
        else:
            np.put_along_axis(carried[piece, :found], chosen[members, None], own, 2)

    in_parallel(decompose, blocks(len(wanted), width * m, SMALL_BLOCK))
    return carried, scores, lengths


def _axes(
    columns: Callable[[int, int], Floats],
    shape: tuple[int, int],
    deleted: Callable[..., Floats],
    leading: Callable[[Floats], tuple[Floats, Floats]],
    dual: bool,
) -> tuple[Floats, Floats, Floats]:
    """Decompose columns (B, p, m) on their shorter side.

    ``columns`` writes out a range of them, so that wide data are never copied whole.
    """
    p, m = shape
    if p > m:
        parts = [(at.start, at.stop) for at in blocks(p, m, max(LARGE_BLOCK, m * m))]
        kernel = reduce(np.add, (transposed(c) @ c for c in starmap(columns, parts)))
        values, scores = leading(deleted(transposed(deleted(kernel))))
        left = deleted(scores, back=True)
        sides = [kernel] if dual else map(transposed, starmap(columns, parts))
        carried = derived = np.concatenate([left @ side for side in sides], axis=2)
    else:
        kept = deleted(columns(0, p))
        values, weights = leading(kept @ transposed(kept))
        scores = derived = weights @ kept
        carried = weights @ columns(0, p) if dual else weights
    lengths = np.sqrt(np.maximum(values, 0.0))
    derived *= ratio(1.0, lengths)[..., None]
    unsafe = np.flatnonzero(values[:, -1] <= MIN_EIGENVALUE_RATIO * values[:, 0])
    if len(unsafe):
        count = values.shape[1]
        whole = columns(0, p)
        left, exact, right = np.linalg.svd(deleted(whole)[unsafe], full_matrices=False)
        size = np.linalg.norm(exact, axis=1, keepdims=True)
        alive = exact[:, :count] > NEGLIGIBLE_LENGTH * size
        weights = transposed(left[..., :count]) * alive[..., None]
        carried[unsafe] = weights @ whole[unsafe] if dual else weights
        scores[unsafe] = right[:, :count] * alive[..., None]
        lengths[unsafe] = exact[:, :count] * alive
    return carried, scores, lengths


def _leading(stack: Floats, count: int, subset: bool) -> tuple[Floats, Floats]:
    """Return the largest eigenvalues (B, k), descending, and their vectors as rows."""
    if subset:
        pairs = [_last_pairs(matrix, count) for matrix in stack]
        values, vectors = map(np.stack, zip(*pairs, strict=True))
    else:
        values, vectors = np.linalg.eigh(stack)
    leading = slice(-1, -count - 1, -1)
    return values[:, leading], np.ascontiguousarray(transposed(vectors)[:, leading])


def _last_pairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    from scipy.linalg import eigh

    # Where the cut falls among equal eigenvalues, LAPACK finds too few, or fails.
    with suppress(np.linalg.LinAlgError):
        side = len(matrix)
        values, vectors = eigh(matrix, subset_by_index=(side - count, side - 1))
        if len(values) == count:
            return values, vectors
    values, vectors = np.linalg.eigh(matrix)
    return values[-count:], vectors[:, -count:]
