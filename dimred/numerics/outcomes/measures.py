"""How well predictions match a binary or a survival outcome.

``event`` is true or 1 where the event happened. Every argument is (n,), and the
scale of ``weights`` does not matter. A measure that the rows cannot give is NaN.
"""

from __future__ import annotations

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints, ratio


def auc(event: Bools | Floats, risk: Floats, weights: Floats | None = None) -> float:
    """Return the chance that an event has a higher risk than a non-event."""
    from sklearn.metrics import roc_auc_score

    if not has_both_classes(event, weights):
        return np.nan
    return float(roc_auc_score(event, risk, sample_weight=weights))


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
        total += (second * ~high) @ (before - np.maximum.accumulate(before * starts))
        order = np.argsort(high, kind="stable")
        rank, first, second = rank[order], first[order], second[order]
    return float(total)
