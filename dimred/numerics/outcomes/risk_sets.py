"""Sums over the rows at risk at each event, and what survival analysis makes of them.

A row is at risk after its entry and up to its time, in its own stratum. A *failure* is
a row with the event; there are e of them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints, ratio, transposed
from dimred.numerics.outcomes import measures

EVENTS_PER_BIN = 10
NORMAL_QUANTILE = 1.959963984540054


class RunningSums:
    """Sums, for each query, of the values in its stratum whose key is no greater.

    Each stratum has its own cumulative sum, so that none loses digits to another.
    Strata of one size stand together, and are summed as the rows of one matrix.
    """

    def __init__(
        self, keys: Floats, strata: Ints, queries: Floats, query_strata: Ints
    ) -> None:
        sizes = np.bincount(strata, minlength=query_strata.max(initial=0) + 1)
        place = np.argsort(np.argsort(sizes, kind="stable"))
        ranks = np.unique(np.append(keys, queries), return_inverse=True)[1]
        codes = place[np.append(strata, query_strata)] * len(ranks) + ranks
        self._order = np.argsort(codes[: len(keys)], kind="stable")
        count = np.searchsorted(codes[self._order], codes[len(keys) :], side="right")
        starts = np.cumsum(np.sort(sizes)) - np.sort(sizes)
        # The sums follow a zero, which is what a query before every key finds.
        self._found = count * (count > starts[place[query_strata]])
        self._shapes = np.transpose(np.unique(sizes[sizes > 0], return_counts=True))

    def __call__(self, values: Floats) -> Floats:
        values, members = values.take(self._order, -1), values.shape[:-1]
        sums, start = np.zeros((*members, 1 + len(self._order))), 0
        for size, count in self._shapes:
            stop, shape = start + size * count, (*members, count, size)
            out = sums[..., 1 + start : 1 + stop].reshape(shape)
            np.cumsum(values[..., start:stop].reshape(shape), axis=-1, out=out)
            start = stop
        return sums.take(self._found, -1)


@dataclass(frozen=True)
class Lifetimes:
    """Times (n,) that ended in the event (1) or were censored (0)."""

    time: Floats
    event: Floats
    entry: Floats | None = None
    strata: Ints | None = None

    def of_rows(self, rows: Ints) -> "Lifetimes":
        entry = None if self.entry is None else self.entry[rows]
        strata = None if self.strata is None else self.strata[rows]
        return Lifetimes(self.time[rows], self.event[rows], entry, strata)

    @cached_property
    def _strata(self) -> Ints:
        return np.zeros(len(self.time), int) if self.strata is None else self.strata

    @cached_property
    def failures(self) -> Ints:
        rows = np.flatnonzero(self.event)
        return rows[np.lexsort((self.time[rows], self._strata[rows]))]

    @cached_property
    def ties(self) -> tuple[Ints, Ints]:
        """Where each run of simultaneous failures starts, and each failure's run."""
        time, strata = self.time[self.failures], self._strata[self.failures]
        first = np.diff(time, prepend=-np.inf) != 0
        first |= np.diff(strata, prepend=0) != 0
        return np.flatnonzero(first), np.cumsum(first) - 1

    def tied(self, values: Floats) -> Floats:
        """Sum the failures' values (..., e) over those at the same time."""
        starts, run = self.ties
        return np.add.reduceat(values, starts, axis=-1).take(run, -1)

    def failed_by(self, times: Floats, strata: Ints) -> RunningSums:
        """Return what sums the failures' values up to some times."""
        at = self.failures
        return RunningSums(self.time[at], self._strata[at], times, strata)

    @cached_property
    def _sums(self) -> tuple[list[RunningSums], list[RunningSums]]:
        """For exits and any entries: sums of later rows, and of earlier failures."""
        strata = self._strata
        failed = -self.time[self.failures], strata[self.failures]
        ends = [self.time] if self.entry is None else [self.time, self.entry]
        later = [RunningSums(-end, strata, *failed) for end in ends]
        return later, [self.failed_by(end, strata) for end in ends]

    def at_risk(self, values: Floats) -> Floats:
        """Sum the rows' values (..., n) over each failure's risk set."""
        remaining, *waiting = (later(values) for later in self._sums[0])
        return remaining - waiting[0] if waiting else remaining

    def faced(self, values: Floats) -> Floats:
        """Sum the failures' values (..., e) over those that each row is at risk of."""
        by_exit, *by_entry = (earlier(values) for earlier in self._sums[1])
        return by_exit - by_entry[0] if by_entry else by_exit

    @property
    def pairs(self) -> measures.Pairs:
        """The pairs of rows that were at risk together, which Harrell's C counts."""
        return measures.Pairs(self.time, self.event, self.entry, self.strata)

    def by_risk(self, risk: Floats, weights: Floats, n: int) -> "list[SurvivalCurve]":
        """Return a curve for each of ``n`` equal groups, from the lowest risk up."""
        groups = measures.quantile_groups(risk, n, weights)
        members = [np.flatnonzero(groups == g) for g in range(groups.max() + 1)]
        return [SurvivalCurve.of(self.of_rows(at), weights[at]) for at in members]

    def calibration(self, time: float, chance: Floats, weights: Floats) -> Floats:
        """Set chances of the event by a time against Kaplan and Meier's, in bins."""
        if time > self.time.max():
            raise ValueError(f"No row was followed as far as time={time:g}.")
        count = min(max(len(self.failures) // EVENTS_PER_BIN, 2), measures.MOST_BINS)
        bins = measures.quantile_groups(chance, count, weights)
        found = []
        for at, curve in enumerate(self.by_risk(chance, weights, count)):
            step = np.searchsorted(curve.time, time, side="right") - 1
            left, followed = curve.survival[step], curve.at_risk(np.array([time]))[0]
            if time <= curve.time[-1] or not left:
                # As many rows as would give Greenwood's variance without censoring.
                size = ratio(1 - left, left * curve.log_variance[step], curve.nobs)
                mean = np.average(chance[bins == at], weights=weights[bins == at])
                found.append((mean, 1 - left, size if left < 1 else max(followed, 1)))
        return measures.calibration_bins(*np.array(found, dtype=float).T)


@dataclass(frozen=True)
class SurvivalCurve:
    """Kaplan and Meier's estimate, from time 0 to the end of the follow-up.

    ``survival``, and Greenwood's variance of its log, hold from each ``time`` on.
    """

    rows: Lifetimes
    time: Floats
    survival: Floats
    log_variance: Floats

    @classmethod
    def of(cls, rows: Lifetimes, weights: Floats | None = None) -> Self:
        """Estimate the share of rows still without the event, across any strata."""
        rows = Lifetimes(rows.time, rows.event, rows.entry)
        weights = np.ones(len(rows.time)) if weights is None else weights
        first = rows.ties[0]
        total, squares = rows.at_risk(np.array([weights, weights**2]))[:, first]
        lost = np.minimum(rows.tied(weights[rows.failures])[first] / total, 1.0)
        variances = ratio(lost * squares, (1 - lost) * total**2)
        time = np.r_[0.0, rows.time[rows.failures][first], rows.time.max()]
        survival = np.r_[1.0, 1 - lost, 1.0].cumprod()
        return cls(rows, time, survival, np.r_[0.0, variances, 0.0].cumsum())

    @property
    def nobs(self) -> int:
        return len(self.rows.time)

    @property
    def band(self) -> Floats:
        """Pointwise 95% limits (2, times), made on the log scale as in R's survfit."""
        margin = NORMAL_QUANTILE * np.sqrt(self.log_variance)
        return np.minimum(self.survival * np.exp([-margin, margin]), 1.0)

    def at_risk(self, times: Floats) -> Ints:
        """Count the rows under observation at some times."""
        entry = 0.0 if self.rows.entry is None else self.rows.entry
        entered = (entry < times[:, None]) | (entry == 0)
        return np.sum(entered & (self.rows.time >= times[:, None]), axis=1)


class Hazards:
    """The terms of Cox's likelihood with Efron's ties, at linear predictors (B, n).

    ``course`` (e,), where it is taken, multiplies each failure's term.
    """

    def __init__(self, rows: Lifetimes, eta: Floats, weights: Floats) -> None:
        self.top = eta.max(axis=1, keepdims=True)
        # The floor keeps the last rows' risk sets from underflowing to nothing.
        eta = np.maximum(eta - self.top, -300.0)
        self._rows, self.weights, self._hazard = rows, weights, np.exp(eta)
        self._risk, own = weights * self._hazard, weights.take(rows.failures, 1)
        self._gone, self.share = None, own
        starts, run = rows.ties
        if len(starts) < len(run):
            # The j-th of m tied failures finds j / m of each of them gone.
            counted = 1.0 * (own > 0)
            ties, earlier = rows.tied(counted), np.cumsum(counted, axis=1) - counted
            self._gone = counted * ratio(earlier - earlier.take(starts[run], 1), ties)
            self.share = counted * ratio(rows.tied(own), ties)
        # Taking off the rows yet to enter can round a small sum away.
        total = np.maximum(self._sums(self._risk[:, None])[:, 0], np.finfo(float).tiny)
        self._total = np.where(own > 0, total, 1.0)
        self.terms = own * eta.take(rows.failures, 1) - self.share * np.log(self._total)
        self.llf, self.jumps = self.terms.sum(axis=1), self.share / self._total

    def _sums(self, values: Floats) -> Floats:
        """Sum values (B, d, n) over each failure's risk set, less the ties gone."""
        sums = self._rows.at_risk(values)
        if self._gone is not None:
            tied = self._rows.tied(values.take(self._rows.failures, -1))
            sums -= self._gone[:, None] * tied
        return sums

    def _faced(self, jumps: Floats) -> Floats:
        """Sum the failures' values (j, e) that each row faced, times its hazard."""
        sums = self._rows.faced(jumps)
        if self._gone is not None:
            sums[:, self._rows.failures] -= self._rows.tied(jumps * self._gone)
        return sums * self._hazard

    @cached_property
    def expected(self) -> Floats:
        """Each row's cumulative hazard, (B, n)."""
        return self._faced(self.jumps)

    @property
    def losses(self) -> Floats:
        """What each row adds to the deviance, to first order, (B, n)."""
        losses = 2 * self.expected * self.weights
        losses[:, self._rows.failures] -= 2 * self.terms
        return losses

    def means(self, columns: Floats) -> Floats:
        """Average the columns over each failure's risk set, (B, d, e)."""
        return self._sums(columns * self._risk[:, None]) / self._total[:, None]

    def information(self, columns: Floats, course: Floats | None = None) -> Floats:
        means, share, expected = self.means(columns), self.share, self.expected
        if course is not None:
            share, expected = share * course, self._faced(self.jumps * course)
        second = (columns * (self.weights * expected)[:, None]) @ transposed(columns)
        return second - (means * share[:, None]) @ transposed(means)

    def schoenfeld(self, columns: Floats) -> Floats:
        """Return one member's failures' columns less their risk sets' means, (d, e)."""
        rows, means = self._rows, self.means(columns[None])[0]
        means = ratio(rows.tied(means * self.share), rows.tied(self.share))
        return columns[:, rows.failures] - means

    def score_rows(self, columns: Floats, course: Floats | float = 1.0) -> Floats:
        """Return one member's score residuals (d, n), of Lin and Wei (1989)."""
        jumps = self.jumps * course
        rows = self._faced(self.means(columns[None])[0] * jumps)
        rows -= columns * self._faced(jumps)
        rows[:, self._rows.failures] += self.schoenfeld(columns) * course
        return rows
