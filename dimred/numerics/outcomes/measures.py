"""Measures and curves of how well predictions match a binary or survival outcome.

``event`` is true or 1 where the event happened. Every argument is (n,), and the
scale of ``weights`` does not matter. A measure that the rows cannot give is NaN.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, ratio


def auc(event: Bools | Floats, risk: Floats, weights: Floats | None = None) -> float:
    """Return the chance that an event has a higher risk than a non-event."""
    return concordance(1.0 - event, event, risk, weights)


def brier_score(
    event: Bools | Floats, probability: Floats, weights: Floats | None = None
) -> float:
    """Return the mean squared error of the probabilities."""
    from sklearn.metrics import brier_score_loss

    return float(brier_score_loss(event, probability, sample_weight=weights))


def balanced_accuracy(
    event: Bools | Floats,
    probability: Floats,
    weights: Floats | None = None,
    *,
    cutoff: float,
) -> float:
    """Average the sensitivity and specificity of ``probability > cutoff``.

    The best cutoff for this measure is the share of events in the rows fitted.
    """
    from sklearn.metrics import balanced_accuracy_score

    if not has_both_classes(event, weights):
        return np.nan
    called = probability > cutoff
    return float(balanced_accuracy_score(event != 0, called, sample_weight=weights))


def log_loss(
    event: Bools | Floats, probability: Floats, weights: Floats | None = None
) -> float:
    """Return the mean negative log of the probability given to what happened."""
    from sklearn import metrics

    return float(
        metrics.log_loss(event, probability, sample_weight=weights, labels=[0, 1])
    )


def has_both_classes(event: Bools | Floats, weights: Floats | None = None) -> bool:
    """Tell whether the rows that count hold an event and a non-event."""
    counted = event if weights is None else event[weights > 0]
    return bool(counted.any() and not counted.all())


def concordance(
    time: Floats, event: Bools | Floats, risk: Floats, weights: Floats | None = None
) -> float:
    """Return Harrell's C: how often the earlier event of a pair has the higher risk.

    Tied risks count a half, and tied events are no pair. A row censored at the time
    of an event outlived it. A pair weighs the product of its rows' weights.
    """
    weights = np.ones(len(time)) if weights is None else weights
    failed = weights * event
    rank = 2 * np.unique(time, return_inverse=True)[1] + (event == 0)

    def outlived(order: Ints) -> float:
        return _inversions(rank[order], weights[order], failed[order])

    # Tied risks are all left out by the first order, and all counted by the second.
    agreeing = outlived(np.lexsort((rank, risk))) + outlived(np.lexsort((-rank, risk)))
    return float(ratio(agreeing, 2 * outlived(np.argsort(-rank)), np.nan))


def _inversions(rank: Ints, first: Floats, second: Floats) -> float:
    """Sum ``first[i] * second[j]`` over i < j with ``rank[i] > rank[j]``, in n log n.

    A pair is counted at the highest bit in which its ranks differ. Each stable sort
    by a bit leaves ranks that agree so far side by side, in their first order.
    """
    total = 0.0
    for bit in reversed(range(int(rank.max()).bit_length())):
        high = (rank >> bit) % 2 == 1
        before = np.append(0.0, np.cumsum(first * high)[:-1])
        starts = np.diff(rank >> (bit + 1), prepend=-1) != 0
        start = np.maximum.accumulate(np.arange(len(rank)) * starts)
        total += (second * ~high) @ (before - before[start])
        order = np.argsort(high, kind="stable")
        rank, first, second = rank[order], first[order], second[order]
    return float(total)


ROWS_PER_BIN = 15
MOST_BINS = 10


@dataclass(frozen=True)
class RocCurve:
    """The shares of non-events and of events that lie above each cutoff."""

    false_positive: Floats
    true_positive: Floats

    @classmethod
    def of(
        cls, event: Bools | Floats, risk: Floats, weights: Floats | None = None
    ) -> RocCurve:
        """Lower the cutoff through every value of the risk."""
        from sklearn.metrics import roc_curve

        if not has_both_classes(event, weights):
            raise ValueError("A ROC curve needs rows with the event and rows without.")
        return cls(*roc_curve(event, risk, sample_weight=weights)[:2])


@dataclass(frozen=True)
class CalibrationCurve:
    """The mean probability and the share of events, in bins of about equal size.

    ``limits`` (2, bins) are Wilson's 95% intervals for the shares.
    """

    predicted: Floats
    observed: Floats
    limits: Floats

    @classmethod
    def of(
        cls, event: Bools | Floats, probability: Floats, weights: Floats | None = None
    ) -> CalibrationCurve:
        """Bin the rows by their probability."""
        weights = np.ones(len(event)) if weights is None else weights
        count = min(max(len(event) // ROWS_PER_BIN, 2), MOST_BINS)
        bins = quantile_groups(probability, count, weights)
        total = np.bincount(bins, weights)
        observed = np.bincount(bins, weights * event) / total
        effective = total**2 / np.bincount(bins, weights**2)
        predicted = np.bincount(bins, weights * probability) / total
        return cls(predicted, observed, wilson_limits(observed, effective))


def wilson_limits(shares: Floats, sizes: Floats) -> Floats:
    """Return 95% limits (2, j) for shares of so many rows."""
    from statsmodels.stats.proportion import proportion_confint

    return np.array(proportion_confint(shares * sizes, sizes, method="wilson"))


def quantile_groups(values: Floats, count: int, weights: Floats) -> Ints:
    """Number at most ``count`` groups of about equal weight; ties stay together."""
    level = np.unique(values, return_inverse=True)[1]
    share = np.bincount(level, weights) / weights.sum()
    middle = np.cumsum(share) - share / 2
    group = np.minimum((middle * count).astype(int), count - 1)
    return np.unique(group, return_inverse=True)[1][level]
