"""The curves that show how well predictions match a binary or a survival outcome."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import Bools, Floats, Ints
from dimred.numerics.outcomes.measures import has_both_classes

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
        from statsmodels.stats.proportion import proportion_confint

        weights = np.ones(len(event)) if weights is None else weights
        count = min(max(len(event) // ROWS_PER_BIN, 2), MOST_BINS)
        bins = quantile_groups(probability, count, weights)
        total = np.bincount(bins, weights)
        observed = np.bincount(bins, weights * event) / total
        effective = total**2 / np.bincount(bins, weights**2)
        limits = proportion_confint(observed * effective, effective, method="wilson")
        predicted = np.bincount(bins, weights * probability) / total
        return cls(predicted, observed, np.array(limits))


@dataclass(frozen=True)
class SurvivalCurve:
    """Kaplan and Meier's estimate, from time 0 to the end of the follow-up.

    ``survival`` holds from each ``time`` until the next. ``censored`` holds the times
    at which rows left without the event.
    """

    time: Floats
    survival: Floats
    censored: Floats
    nobs: int

    @classmethod
    def of(
        cls, time: Floats, event: Bools | Floats, weights: Floats | None = None
    ) -> SurvivalCurve:
        """Estimate the share of rows that are still without the event."""
        from statsmodels.duration.survfunc import SurvfuncRight

        # Its standard errors, unused here, divide by zero if the last row fails.
        with np.errstate(divide="ignore", invalid="ignore"):
            found = SurvfuncRight(time, event, freq_weights=weights)
        survival = np.append(1.0, found.surv_prob)
        return cls(
            np.concatenate([[0.0], found.surv_times, [time.max()]]),
            np.append(survival, survival[-1]),
            time[event == 0],
            len(time),
        )


def survival_by_risk(
    time: Floats,
    event: Bools | Floats,
    risk: Floats,
    weights: Floats | None = None,
    *,
    n_groups: int = 2,
) -> list[SurvivalCurve]:
    """Return a curve for each of some equal groups, from the lowest risk up."""
    weights = np.ones(len(time)) if weights is None else weights
    groups = quantile_groups(risk, n_groups, weights)
    members = [groups == group for group in range(groups.max() + 1)]
    return [SurvivalCurve.of(time[at], event[at], weights[at]) for at in members]


def quantile_groups(values: Floats, count: int, weights: Floats) -> Ints:
    """Number at most ``count`` groups of about equal weight; ties stay together."""
    level = np.unique(values, return_inverse=True)[1]
    share = np.bincount(level, weights) / weights.sum()
    middle = np.cumsum(share) - share / 2
    group = np.minimum((middle * count).astype(int), count - 1)
    return np.unique(group, return_inverse=True)[1][level]
