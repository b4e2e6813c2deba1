"""The principal components rule, and the choice among its three routes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, blocks, ratio
from dimred.numerics.memory import BLOCK_SIZE, SCRATCH
from dimred.numerics.rules import lanczos
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.decomposition import decomposed
from dimred.numerics.rules.rule import ComponentPath, DualPath, Rule
from dimred.numerics.rules.tracking import is_worth_tracking, tracked_components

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
        return equal_variances(batch, np.arange(batch.root.shape[1]))


def equal_variances(batch: Batch, columns: Ints) -> Ints:
    """Return the counts of principal axes that end among axes of equal variance."""
    if len(columns) > MAX_COLUMNS_FOR_TIES:
        return columns[:0]
    scaled = batch.root[:, columns] * batch.scale[0, columns]
    if len(scaled) < len(columns):
        scaled = scaled.T
    values = np.linalg.eigvalsh(scaled.T @ scaled)[::-1]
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
    own, width = batch, p
    if choice is not None:
        chosen, passed = choice
        own = replace(batch, scale=np.zeros(batch.scale.shape), whole=None)
        kept = np.take_along_axis(batch.scale, chosen, axis=1) * passed
        np.put_along_axis(own.scale, chosen, kept, axis=1)
        width = chosen.shape[1]
    for at, found in _shortcut(own, count, width, batch):
        carried[at], scores[at], lengths[at], trusted[at] = found
    if len(rest := np.flatnonzero(~trusted)):
        exact = decomposed(batch, rest, count, choice)
        carried[rest], scores[rest], lengths[rest] = exact
    if not batch.dual:
        return ComponentPath(carried, scores, lengths)
    directions = scores * ratio(1.0, lengths)[..., None]
    return DualPath(directions, scores, lengths, batch=own, images=carried)


def _shortcut(
    batch: Batch, count: int, width: int, unscreened: Batch
) -> Iterator[tuple[slice, tuple[Floats, Floats, Floats, Bools]]]:
    """Yield what `decomposed` would for some members, and which of them to trust."""
    m, p = batch.root.shape
    if min(m, width) < MIN_SIDE:
        return
    used = np.flatnonzero(batch.scale.any(axis=0))
    # A copy of many columns is not worth its memory.
    narrow = len(used) < p and m * len(used) <= 2 * BLOCK_SIZE
    span = len(used) if narrow else p
    size = _affordable_vectors(len(batch), m, width, span)
    is_affordable = size >= lanczos.fewest_vectors(count) + 5
    iterate = is_affordable and _stands_out(unscreened, count)
    prefers_tracking = count < MIN_COUNT_TO_ITERATE or not iterate
    if prefers_tracking and is_worth_tracking(batch, count):
        yield from tracked_components(batch, count)
    elif iterate:
        narrowed = batch.restricted(used) if narrow else batch
        for at in blocks(len(batch), 2 * size * m, SCRATCH // 2):
            scores, images, values, trusted = lanczos.iterated_scores(
                narrowed[at], count, size
            )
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
    return min(int(decomposition / vector), lanczos.MAX_VECTORS)


def _stands_out(batch: Batch, count: int) -> bool:
    """Tell whether the last component wanted may stand out from the crowd."""
    if batch.deletion is None or batch.whole is None:
        return True
    values = batch.whole().values[count - 1 :]
    return len(values) > N_MORE and values[0] > MIN_FALL * values[N_MORE]
