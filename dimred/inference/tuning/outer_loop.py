"""How much tuning flatters the held-out error, from tuning again without each block.

The folds are dealt into a few blocks. For each block, the choice is made anew by
cross-validation among the other blocks, and the block's own folds are scored at that
choice. One fit without a pair of blocks serves both of them.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dimred.arrays import Bools, Floats, Ints, ratio
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.choice import Choice
from dimred.inference.tuning.error_curve import judged_shrunk, once_shrunk
from dimred.numerics.folds import Folds
from dimred.numerics.partition import MAX_LEFT_OUT_SINGLY, Partition
from dimred.numerics.refits import Method, fit_folds

# Their 45 or 10 pairs cost about as much as the tuning, by single units or by sets.
BLOCKS_OF_UNITS, BLOCKS_OF_SETS = 10, 5


def optimism(choice: Choice, method: Method, resampling: Resampling) -> Floats:
    """Return each response's honest loss over that of the choice made."""
    if (tuning := choice.tuning) is None:
        return np.ones(resampling.sample.y_root.shape[1])
    sample, partition = resampling.sample, resampling.cv_folds.partition
    losses, sizes, n_folds = tuning.losses, tuning.sizes, len(partition)
    singly = n_folds == resampling.n_units
    n_blocks = min(BLOCKS_OF_UNITS if singly else BLOCKS_OF_SETS, n_folds)
    # The losses without components order the folds, whatever order the rows came in.
    order = np.argsort(losses[:, 0, 0, 0] + 1e-7 * losses[:, -1, -1, 0])
    blocks = resampling.rng("blocks").permutation(n_folds)[np.argsort(order)] % n_blocks
    held = np.bincount(blocks, partition.sizes)
    if sample.nobs > MAX_LEFT_OUT_SINGLY or sample.df - np.sort(held)[-2:].sum() < 2:
        # The fits at hand serve if a block's rows hardly move them, or if too few
        # rows would be left for others.
        inner = np.broadcast_to(losses, (n_blocks, *losses.shape))
    else:
        fold_of, most = partition.labels, losses.shape[2] - 1
        dealt = Folds(sample, Partition.of_labels(blocks[fold_of]))
        pairs = PairFits(choice.rivals(method), most, dealt)
        inner = np.array([pairs.losses(block, fold_of) for block in range(n_blocks)])
    honest = np.zeros(losses.shape[-1])
    for block, seen in enumerate(inner):
        rest = blocks != block
        rule, count = tuning.pick(seen[rest], sizes[rest], sample.df - held[block])
        honest += losses[~rest, rule, count].sum(axis=0)
    rule, count = tuning.pick(losses, sizes, sample.df)
    return ratio(honest, losses[:, rule, count].sum(axis=0), 1.0)


class PairFits:
    """The fits of s methods, with up to k components, without each pair of blocks."""

    def __init__(
        self, methods: Sequence[Method], count: int, blocks: Folds, singly: bool = False
    ) -> None:
        """If ``singly``, the fit without one block stands in for all its pairs."""
        sample, block_of, self.singly = blocks.sample, blocks.partition.labels, singly
        left_out = combinations(range(len(blocks.partition)), 1 if singly else 2)
        pairs = np.array(list(left_out))
        sets = Partition.of_sets([np.flatnonzero(np.isin(block_of, p)) for p in pairs])
        self._rows, self._nobs, self._own = sets.rows, sample.nobs, block_of[sets.rows]
        self._other = np.repeat(pairs.sum(axis=1), sets.sizes) - self._own
        self._passes = fit_folds(Folds(sample, sets), methods, count, by_row=True)
        self._roots = np.sqrt(sample.row_weights)[sets.rows, None, None]
        self._shrunk = len(methods) > 1 and judged_shrunk(methods[0], sample)

    def _serving(self, block: int) -> Bools:
        """Mark, for each row of the other blocks, its fit that also lacks this one."""
        return self._own != block if self.singly else self._other == block

    def losses(self, block: int, fold_of: Ints) -> Floats:
        """Return (G, s, k + 1, q): each fold's loss without its block and this one."""
        at = self._serving(block)

        def stacked(name: str) -> Floats:
            return np.stack([getattr(fits, name)[at] for fits in self._passes], axis=1)

        by_row = stacked("losses")
        if self._shrunk:
            changes = np.diff(stacked("predictions")[..., 0]) * self._roots[at]
            gains = stacked("errors")[..., :-1, 0] * changes
            by_row = once_shrunk(by_row[..., 0], gains)[..., None]
        folds = Partition.of_labels(fold_of[self._rows[at]], fold_of.max() + 1)
        return folds.sums(by_row)

    def changes(self, block: int, rule: int, count: int) -> Floats:
        """Return what the components add to the same fits' predictions, (n,)."""
        at, changes = self._serving(block), np.zeros(self._nobs)
        found = self._passes[rule].predictions[at, :, 0]
        changes[self._rows[at]] = found[:, count] - found[:, 0]
        return changes

    def predictions(self, rules: Ints, counts: Ints) -> Floats:
        """Return (2, n, B): each row's prediction without its block and each other.

        The first has no components. ``rules`` and ``counts`` (B, B) are for each pair.
        """
        found = np.zeros((2, self._nobs, len(rules)))
        for rule, fits in enumerate(self._passes):
            at = np.flatnonzero(rules[self._own, self._other] == rule)
            own, other = self._own[at], self._other[at]
            wanted = np.outer([0, 1], counts[own, other])
            found[:, self._rows[at], other] = fits.predictions[at, wanted, 0]
        return found
