"""The principal components rule, and the choice among its three routes."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from dimred.arrays import Bools, Floats, Ints, ratio, smaller_gram, transposed
from dimred.numerics.memory import BLOCK_SIZE, LARGE_BLOCK, SCRATCH, SMALL_BLOCK, blocks
from dimred.numerics.rules import tracking
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.lanczos import MAX_VECTORS, fewest_vectors, iterated_scores
from dimred.numerics.rules.rule import ComponentPath, DualPath, Rule
from dimred.numerics.sample.spectrum import NEGLIGIBLE_LENGTH
from dimred.numerics.threads import in_parallel

# Anything smaller is decomposed in less time than choosing a route takes.
MIN_SIDE = 15
# Iteration is quick if the singular values fall this far within so many more.
MIN_FALL, N_MORE = 2.0, 4
# For fewer components than this, tracking takes fewer products.
MIN_COUNT_TO_ITERATE = 3
SAME_VARIANCE = 1e-6
# Smaller eigenvalues, as a share of the largest, are too inexact to compare.
LEAST_VARIANCE = 1e-8
# Exact ties come of designed experiments, and looking for them takes a decomposition.
MAX_COLUMNS_FOR_TIES = 500
# Below this ratio of last to first eigenvalue, cross-products lose too many digits.
MIN_EIGENVALUE_RATIO = 1e-7
# SciPy can find a few eigenpairs alone, but in one matrix and one thread at a time,
# and it is slow to import. So it needs large matrices, and enough work in all.
MIN_SIDE_FOR_SUBSET, SIDE_A_PAIR, MIN_WORK_FOR_SUBSET = 150, 10, 1e8
# Unit weights (or images, if dual), unit scores, and the scores' lengths.
Axes = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class PrincipalAxes(Rule):
    """Take the directions in which the predictors vary most."""

    supervised = False
    dual = True
    # The axes ignore the response, so signal can follow a long plateau.
    usual_max_count = 50

    def __call__(self, batch: Batch, count: int) -> ComponentPath:
        return principal_components(batch, count)

    def split_counts(self, batch: Batch) -> Ints:
        """Return the counts that end among axes of equal variance."""
        if len(columns := self.kept(batch, 1)) > MAX_COLUMNS_FOR_TIES:
            return columns[:0]
        scaled = batch.root[:, columns] * batch.scale[0, columns]
        values = np.linalg.eigvalsh(smaller_gram(scaled))[::-1]
        tied = values[1:] > (1 - SAME_VARIANCE) * values[:-1]
        return 1 + np.flatnonzero(tied & (values[1:] > LEAST_VARIANCE * values[:1]))


def principal_components(
    batch: Batch, count: int, choice: tuple[Ints, Bools] | None = None
) -> ComponentPath:
    """Take the leading principal axes of each member's predictors.

    ``choice`` restricts each member to its own columns: to those of its candidates
    (B, s) that are marked true (B, s).
    """
    m, p = batch.root.shape
    carried = np.zeros((len(batch), count, m if batch.dual else p))
    scores, lengths = np.zeros((len(batch), count, m)), np.zeros((len(batch), count))
    trusted = np.zeros(len(batch), dtype=bool)
    own, chosen, width = batch, None, p
    if choice is not None:
        chosen, passed = choice
        own = replace(batch, scale=np.zeros(batch.scale.shape), whole=None)
        kept = np.take_along_axis(batch.scale, chosen, axis=1) * passed
        np.put_along_axis(own.scale, chosen, kept, axis=1)
        width = chosen.shape[1]
    for at, found in _shortcut(own, count, width, batch):
        carried[at], scores[at], lengths[at], trusted[at] = found
    rest, side = np.flatnonzero(~trusted), min(width, m)
    k = min(count, side)
    subset = side >= max(MIN_SIDE_FOR_SUBSET, SIDE_A_PAIR * k)
    subset &= len(rest) * side**3 >= MIN_WORK_FOR_SUBSET
    carried[rest, k:] = scores[rest, k:] = lengths[rest, k:] = 0.0

    def decompose(at: Ints) -> None:
        axes = _decomposed(own[at], None if chosen is None else chosen[at], k, subset)
        carried[at, :k], scores[at, :k], lengths[at, :k] = axes

    in_parallel(decompose, [rest[b] for b in blocks(len(rest), width * m, SMALL_BLOCK)])
    if not batch.dual:
        return ComponentPath(carried, scores, lengths)
    directions = scores * ratio(1.0, lengths)[..., None]
    return DualPath(directions, scores, lengths, batch=own, images=carried)


def _shortcut(batch: Batch, count: int, width: int, whole: Batch) -> tracking.Attempts:
    """Try a route quicker than `_decomposed`; ``whole`` is the batch unscreened."""
    m, p = batch.root.shape
    if min(m, width) < MIN_SIDE:
        return
    used = np.flatnonzero(batch.scale.any(axis=0))
    # A copy of many columns is not worth its memory.
    narrow = len(used) < p and m * len(used) <= 2 * BLOCK_SIZE
    span = len(used) if narrow else p
    size = _affordable_vectors(len(batch), m, width, span)
    is_affordable = size >= fewest_vectors(count) + 5
    iterate = is_affordable and _stands_out(whole, count)
    prefers_tracking = count < MIN_COUNT_TO_ITERATE or not iterate
    if prefers_tracking and tracking.is_worth_tracking(batch, count):
        yield from tracking.tracked_components(batch, count)
    elif iterate:
        narrowed = batch.restricted(used) if narrow else batch
        for at in blocks(len(batch), 2 * size * m, SCRATCH // 2):
            scores, images, values, trusted = iterated_scores(narrowed[at], count, size)
            lengths = np.sqrt(np.abs(values))
            carried = images if batch.dual else batch[at].cross(scores)
            carried *= ratio(1.0, lengths)[..., None]
            yield at, (carried, scores, lengths, trusted)
            if not trusted.any():
                return


def _affordable_vectors(members: int, m: int, width: int, span: int) -> int:
    """Return how many vectors of iteration cost about what a decomposition does.

    Costs are for one member, in arithmetic operations at the speed of a large product.
    """
    side = min(m, width)
    decomposition = side**2 * (1.5 * max(m, width) + 2 * side + 2000)
    vector = 4 * m * span * (1 + 5 / members) + 2000 * m + 5e6 / members
    return min(int(decomposition / vector), MAX_VECTORS)


def _stands_out(batch: Batch, count: int) -> bool:
    if batch.deletion is None or batch.whole is None:
        return True
    values = batch.whole().values[count - 1 :]
    return len(values) > N_MORE and values[0] > MIN_FALL * values[N_MORE]


def _decomposed(batch: Batch, chosen: Ints | None, count: int, subset: bool) -> Axes:
    """Decompose each member's columns, or its ``chosen`` ones, on the shorter side."""
    m, dual, deleted = len(batch.root), batch.dual, batch.deleted
    p = batch.root.shape[1] if chosen is None else chosen.shape[1]

    def columns(part: slice = slice(None)) -> Floats:
        """Write out a range of them (B, j, m), so that wide data are never copied."""
        if chosen is None:
            return batch.root.T[part] * batch.scale[:, part, None]
        own = batch.root.T[chosen[:, part]]
        own *= np.take_along_axis(batch.scale, chosen[:, part], axis=1)[..., None]
        return own

    if p > m:
        parts = blocks(p, m, max(LARGE_BLOCK, m * m))
        kernel = reduce(np.add, (transposed(c) @ c for c in map(columns, parts)))
        values, scores = _leading(deleted(transposed(deleted(kernel))), count, subset)
        left = deleted(scores, back=True)
        sides = [kernel] if dual else map(transposed, map(columns, parts))
        carried = derived = np.concatenate([left @ side for side in sides], axis=2)
    else:
        kept = deleted(whole := columns())
        values, weights = _leading(kept @ transposed(kept), count, subset)
        scores = derived = weights @ kept
        carried = weights @ whole if dual else weights
    lengths = np.sqrt(np.maximum(values, 0.0))
    derived *= ratio(1.0, lengths)[..., None]
    unsafe = np.flatnonzero(values[:, -1] <= MIN_EIGENVALUE_RATIO * values[:, 0])
    if len(unsafe):
        whole = columns()
        left, exact, right = np.linalg.svd(deleted(whole)[unsafe], full_matrices=False)
        size = np.linalg.norm(exact, axis=1, keepdims=True)
        alive = exact[:, :count] > NEGLIGIBLE_LENGTH * size
        weights = transposed(left[..., :count]) * alive[..., None]
        carried[unsafe] = weights @ whole[unsafe] if dual else weights
        scores[unsafe] = right[:, :count] * alive[..., None]
        lengths[unsafe] = exact[:, :count] * alive
    if chosen is None or dual:
        return carried, scores, lengths
    weights = np.zeros((len(batch), count, batch.root.shape[1]))
    np.put_along_axis(weights, chosen[:, None], carried, axis=2)
    return weights, scores, lengths


def _leading(stack: Floats, count: int, subset: bool) -> tuple[Floats, Floats]:
    """Return the largest eigenvalues (B, k), descending, and their vectors as rows."""
    values, vectors = (subset and _last_pairs(stack, count)) or np.linalg.eigh(stack)
    leading = slice(-1, -count - 1, -1)
    return values[:, leading], np.ascontiguousarray(transposed(vectors)[:, leading])


def _last_pairs(stack: Floats, count: int) -> tuple[Floats, Floats] | None:
    from scipy.linalg import eigh

    # Where the cut falls among equal eigenvalues, LAPACK finds too few, or fails.
    with suppress(np.linalg.LinAlgError):
        side = stack.shape[1]
        pairs = [eigh(one, subset_by_index=(side - count, side - 1)) for one in stack]
        values, vectors = zip(*pairs, strict=True)
        if min(map(len, values)) == count:
            return np.stack(values), np.stack(vectors)
    return None
