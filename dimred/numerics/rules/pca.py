"""The principal components rule."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import starmap

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, blocks, ratio, transposed
from dimred.numerics.memory import (
    LARGE_BLOCK,
    SMALL_BLOCK,
)
from dimred.numerics.rules.batch import Batch, ComponentPath
from dimred.numerics.rules.eigenpairs import leading_eigenpairs
from dimred.numerics.rules.rule import Rule
from dimred.numerics.rules.tracking import is_worth_tracking, tracked_axes
from dimred.numerics.sample.spectrum import NEGLIGIBLE_LENGTH
from dimred.numerics.threads import in_parallel

# Below this ratio of last to first eigenvalue, cross-products lose too many digits.
MIN_EIGENVALUE_RATIO = 1e-7


@dataclass(frozen=True)
class PrincipalAxes(Rule):
    """Take the directions in which the predictors vary most."""

    supervised = False
    # The axes ignore the response, so signal can follow a long plateau.
    usual_max_count = 50

    def __call__(self, batch: Batch, count: int) -> ComponentPath:
        """Apply the rule."""
        return principal_components(batch, count)


def principal_components(
    batch: Batch, count: int, chosen: Ints | None = None, passed: Bools | None = None
) -> ComponentPath:
    """Take the leading principal axes of each member's predictors.

    ``chosen`` (B, s) restricts each member to its own columns, and ``passed``
    (B, s) to those of them that are true.
    """
    m, p = batch.root.shape
    if chosen is None and is_worth_tracking(batch, count):
        scores: Floats
        weights, trusted = tracked_axes(batch, count)
        scores = batch.times(weights)
        lengths = np.linalg.norm(scores, axis=2)
        scores *= ratio(1.0, lengths)[..., None]
        remaining = np.flatnonzero(~trusted)
    else:
        weights, scores = (np.zeros((len(batch), count, size)) for size in (p, m))
        lengths, remaining = np.zeros((len(batch), count)), np.arange(len(batch))

    width = p if chosen is None else chosen.shape[1]
    found = min(count, width, m)

    def decompose(piece: slice) -> None:
        members = remaining[piece]

        @lru_cache(maxsize=1)
        def columns(start: int, stop: int) -> Floats:
            part = batch.columns(chosen, members, slice(start, stop))
            if passed is not None and not passed[members, start:stop].all():
                part *= passed[members, start:stop, None]
            return part

        axes, scores[members, :found], lengths[members, :found] = _axes(
            columns, (width, m), partial(batch.deleted, members=members), found
        )
        if chosen is None:
            weights[members, :found] = axes
        else:
            weights[
                members[:, None, None], np.arange(found)[:, None], chosen[members, None]
            ] = axes

    in_parallel(decompose, blocks(len(remaining), width * m, SMALL_BLOCK))
    return ComponentPath(weights, scores, lengths)


def _axes(
    columns: Callable[[int, int], Floats],
    shape: tuple[int, int],
    deleted: Callable[[Floats], Floats],
    count: int,
) -> tuple[Floats, Floats, Floats]:
    """Return the unit weights, unit scores and lengths of columns (B, p, m).

    ``columns`` writes out a range of them, so that wide data are never copied whole.
    """
    p, m = shape
    if p > m:
        parts = [
            (part.start, part.stop) for part in blocks(p, m, max(LARGE_BLOCK, m * m))
        ]
        kernel = reduce(np.add, (transposed(c) @ c for c in starmap(columns, parts)))
        values, scores = leading_eigenpairs(deleted(transposed(deleted(kernel))), count)
        left = deleted(scores)
        weights: Floats = np.concatenate(
            [left @ transposed(c) for c in starmap(columns, parts)], axis=2
        )
        derived = weights
    else:
        kept = deleted(columns(0, p))
        values, weights = leading_eigenpairs(kept @ transposed(kept), count)
        scores = derived = weights @ kept
    lengths = np.sqrt(np.maximum(values, 0.0))
    derived *= ratio(1.0, lengths)[..., None]
    unsafe = np.flatnonzero(values[:, -1] <= MIN_EIGENVALUE_RATIO * values[:, 0])
    if len(unsafe):
        left, exact, right = np.linalg.svd(
            deleted(columns(0, p))[unsafe], full_matrices=False
        )
        size = np.linalg.norm(exact, axis=1, keepdims=True)
        alive = exact[:, :count] > NEGLIGIBLE_LENGTH * size
        weights[unsafe] = transposed(left[..., :count]) * alive[..., None]
        scores[unsafe] = right[:, :count] * alive[..., None]
        lengths[unsafe] = exact[:, :count] * alive
    return weights, scores, lengths
