"""How much tuning flatters the held-out error, from tuning again without each block.

The folds are dealt into a few blocks. For each block, the choice is made anew by
cross-validation among the other blocks, and the block's own folds are scored at that
choice. One fit without a pair of blocks serves both of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from math import comb

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.inference.tuning.error_curve import ErrorCurve
from dimred.inference.tuning.rule_search import RuleSearch
from dimred.numerics.arrays import Floats, Ints, ratio
from dimred.numerics.resample.folds import Folds
from dimred.numerics.resample.partition import MAX_LEFT_OUT_SINGLY, Partition
from dimred.numerics.resample.refits import Method, fit_folds

MAX_BLOCKS = 10
# This bounds the cost, as a multiple of the tuning's.
MAX_PAIRS_A_FOLD = 1.5


def optimism(
    tuning: ErrorCurve | RuleSearch, methods: Sequence[Method], resampling: Resampling
) -> Floats:
    """Return each response's honest loss over that of the choice made, at least 1."""
    sample, partition = resampling.sample, resampling.cv_folds.partition
    losses, sizes, n_folds = tuning.losses, tuning.sizes, len(partition)
    n_blocks = min(MAX_BLOCKS, n_folds)
    while comb(n_blocks, 2) > MAX_PAIRS_A_FOLD * n_folds:
        n_blocks -= 1
    # The losses without components order the folds, whatever order the rows came in.
    order = np.argsort(losses[:, 0, 0, 0] + 1e-7 * losses[:, -1, -1, 0])
    blocks = resampling.rng("blocks").permutation(n_folds)[np.argsort(order)] % n_blocks
    held = np.bincount(blocks, partition.sizes)
    if sample.nobs > MAX_LEFT_OUT_SINGLY or sample.df - np.sort(held)[-2:].sum() < 2:
        # The fits at hand serve if a block's rows hardly move them, or if too few
        # rows would be left for others.
        inner = np.broadcast_to(losses, (n_blocks, *losses.shape))
    else:
        inner = _inner_losses(methods, losses.shape[2] - 1, blocks, resampling)
    honest = np.zeros(losses.shape[-1])
    for block, seen in enumerate(inner):
        rest = blocks != block
        rule, count = tuning.pick(seen[rest], sizes[rest], sample.df - held[block])
        honest += losses[~rest, rule, count].sum(axis=0)
    rule, count = tuning.pick(losses, sizes, sample.df)
    return np.maximum(1.0, ratio(honest, losses[:, rule, count].sum(axis=0), 1.0))


def _inner_losses(
    methods: Sequence[Method], count: int, blocks: Ints, resampling: Resampling
) -> Floats:
    """Return (block, G, s, k + 1, q): each fold's loss without it and that block."""
    sample, fold_of = resampling.sample, resampling.cv_folds.partition.labels
    block_of, n_blocks = blocks[fold_of], blocks.max() + 1
    pairs = np.array(list(combinations(range(n_blocks), 2)))
    sets = Partition.of_sets(
        [np.flatnonzero((block_of == a) | (block_of == b)) for a, b in pairs]
    )
    other = np.repeat(pairs.sum(axis=1), sets.sizes) - block_of[sets.rows]
    passes = fit_folds(Folds(sample, sets), methods, count, by_row=True)
    squares = np.square(np.array([fits.errors for fits in passes])).swapaxes(0, 1)
    losses = np.zeros((n_blocks, len(blocks), *squares.shape[1:]))
    np.add.at(losses, (other, fold_of[sets.rows]), squares)
    return losses
