"""Measures and curves of how well predictions match a binary or survival outcome.

``event`` is true or 1 where the event happened. Every argument is (n,), and the
scale of ``weights`` does not matter. A measure that the rows cannot give is NaN.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dimred.arrays import EPS, Bools, Floats, Ints, ratio

ROWS_PER_BIN, MOST_BINS = 15, 10


@dataclass(frozen=True)
class Measure:
    """How well predictions did, and what its error needs.

    A ``kind`` of "share" lies between 0 and 1, a "loss" above 0 and is best when low,
    and "explained" below 1. ``influence`` (n,) is how far each row moves the value, to
    first order. For a share, ``parts`` (n,) is how far each row could move it.
    """

    kind: str
    value: float
    influence: Floats
    parts: Floats | None = None

    @classmethod
    def of_ratio(cls, kind: str, above: Floats, below: Floats) -> Self:
        value, total = float(ratio(above.sum(), below.sum(), np.nan)), below.sum()
        parts = ratio(below, total) if kind == "share" else None
        return cls(kind, value, ratio(above - value * below, total), parts)

    @classmethod
    def loss(cls, losses: Floats, weights: Floats) -> Self:
        return cls.of_ratio("loss", weights * losses, weights)

    @classmethod
    def explained(cls, losses: Floats, null: Floats, weights: Floats) -> Self:
        """Return the share of the ``null`` losses that is saved."""
        return cls.of_ratio("explained", weights * (null - losses), weights * null)

    @classmethod
    def balanced(cls, right: Bools, classes: Ints, weights: Floats) -> Self:
        """Average the share of each class's rows that is called rightly."""
        totals = np.bincount(classes, weights)
        count, own = np.count_nonzero(totals), ratio(weights, totals[classes])
        each = np.bincount(classes, own * right)
        value = float(each.sum() / count) if count > 1 else np.nan
        return cls("share", value, own * (right - each[classes]) / count, own / count)


def binary_measures(
    event: Floats, probability: Floats, weights: Floats, cutoff: float
) -> dict[str, Measure]:
    """Judge probabilities. The best ``cutoff`` is the share of events fitted."""
    own = np.where(event, probability, 1 - probability).clip(EPS)
    right = (probability > cutoff) == event
    return {
        "brier": Measure.loss((event - probability) ** 2, weights),
        "log_loss": Measure.loss(-np.log(own), weights),
        "balanced_accuracy": Measure.balanced(right, event.astype(int), weights),
    }


@dataclass(frozen=True)
class Pairs:
    """The pairs in which one row has the event while another of its stratum is at risk.

    Tied risks count a half, and tied events are no pair. A row censored at the time
    of an event outlived it. A pair weighs the product of its rows' weights.

    With ``blocks`` (n,), both rows of a pair must be scored by one fit. Risks (n,) are
    then compared within the blocks. Of risks (n, B), row i's against a row of block b
    is ``risk[i, b]``.
    """

    time: Floats
    event: Bools | Floats
    entry: Floats | None = None
    strata: Ints | None = None
    blocks: Ints | None = None

    def measure(self, risk: Floats, weights: Floats | None = None) -> Measure:
        """Return the share in which the event has the higher risk: Harrell's C.

        With ``1 - event`` as the time, that is the AUC.
        """
        weights = np.ones(len(risk)) if weights is None else weights
        rows, rank, lives, fails, sets, risk = self._entries(risk, weights)

        def outlived(*keys: Floats | Ints) -> Any:
            """Weigh each row's pairs whose survivor comes first in this order."""
            at = np.lexsort((*keys, sets))
            found = _inversions(rank[at], sets[at], lives[at], fails[at])
            return np.bincount(rows[at], found, len(weights))

        # Tied risks are all left out by the first order, and all counted by the second.
        agreeing = (outlived(rank, risk) + outlived(-rank, risk)) / 2
        half = Measure.of_ratio("share", agreeing, outlived(-rank))
        parts = 2 * np.array(half.parts)
        return Measure("share", half.value, 2 * half.influence, parts)

    def _entries(self, risk: Floats, weights: Floats) -> tuple[Any, ...]:
        """List rows, with ranks, weights as survivors and as events, sets and risks."""
        rows, time, lives = np.arange(len(risk)), self.time, weights
        fails = weights * self.event
        if self.entry is not None:
            # A row of negative weight, censored at each entry, cancels earlier pairs.
            rows, time = np.tile(rows, 2), np.append(time, self.entry)
            lives, fails = np.append(lives, -lives), np.append(fails, 0 * fails)
        rank = 2 * np.unique(time, return_inverse=True)[1] + (fails == 0)
        sets = 0 * rows if self.strata is None else self.strata[rows]
        if self.blocks is None:
            return rows, rank, lives, fails, sets, risk[rows]
        own, count = self.blocks[rows], self.blocks.max() + 1
        if risk.ndim == 1:
            return rows, rank, lives, fails, sets * count + own, risk[rows]
        # The events of block a meet the survivors of block b in the set (a, b).
        roles = np.array([fails != 0, rank > rank.min()])
        role, at, other = np.nonzero(roles[..., None].repeat(count, axis=2))
        pair = np.where(role, other * count + own[at], own[at] * count + other)
        parts = rank[at], lives[at] * role, fails[at] * (1 - role)
        return rows[at], *parts, sets[at] * count**2 + pair, risk[rows[at], other]


def _inversions(rank: Ints, sets: Ints, first: Floats, second: Floats) -> Floats:
    """Sum ``first[i] * second[j]`` over i < j of one set with ``rank[i] > rank[j]``.

    The sums are for each i and j. They take n log n: a pair is counted at the highest
    bit in which its ranks differ, and each stable sort by a bit leaves ranks that agree
    so far side by side, in their first order.
    """
    bits, at = int(rank.max(initial=0)).bit_length(), np.arange(len(rank))
    keys, totals = sets << bits | rank, np.zeros(len(rank))
    for bit in reversed(range(bits)):
        high = keys >> bit & 1 == 1
        starts = np.flatnonzero(np.diff(keys >> (bit + 1), prepend=-1))
        sizes = np.diff(starts, append=len(keys))
        above, below = first * high, second * ~high
        before, so_far = np.cumsum(above) - above, np.cumsum(below)
        totals += below * (before - before[starts].repeat(sizes))
        totals += above * (so_far[starts + sizes - 1].repeat(sizes) - so_far)
        order = np.argsort(high, kind="stable")
        keys, first, second = keys[order], first[order], second[order]
        at, totals = at[order], totals[order]
    return np.bincount(at, totals).astype(float)


def roc_curve(event: Floats, risk: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the shares of non-events and of events that lie above each cutoff."""
    from sklearn import metrics

    if not np.ptp(1.0 * event[weights > 0]):
        raise ValueError("A ROC curve needs rows with the event and rows without.")
    return metrics.roc_curve(event, risk, sample_weight=weights)[:2]


def calibration_curve(event: Floats, chance: Floats, weights: Floats) -> Floats:
    """Return `calibration_bins` of about equal size."""
    count = min(max(len(event) // ROWS_PER_BIN, 2), MOST_BINS)
    bins = quantile_groups(chance, count, weights)
    total = np.bincount(bins, weights)
    said, seen = (np.bincount(bins, weights * own) / total for own in (chance, event))
    return calibration_bins(said, seen, total**2 / np.bincount(bins, weights**2))


def calibration_bins(predicted: Floats, observed: Floats, sizes: Floats) -> Floats:
    """Stack mean chances, shares of events, and Wilson's 95% limits for those."""
    from statsmodels.stats.proportion import proportion_confint

    limits = proportion_confint(observed * sizes, sizes, method="wilson")
    return np.array([predicted, observed, *limits])


def quantile_groups(values: Floats, count: int, weights: Floats) -> Ints:
    """Number at most ``count`` groups of about equal weight; ties stay together."""
    level = np.unique(values, return_inverse=True)[1]
    share = np.bincount(level, weights) / weights.sum()
    middle = np.cumsum(share) - share / 2
    group = np.minimum((middle * count).astype(int), count - 1)
    return np.unique(group, return_inverse=True)[1][level]
