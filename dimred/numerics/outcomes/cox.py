"""Cox's partial likelihood, with Efron's treatment of tied times."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.numerics.arrays import Floats, Ints, ratio, transposed
from dimred.numerics.outcomes.newton import Ascent, invertible, maximize, solved

# A log hazard ratio past this, for one standard deviation, is on its way to infinity.
RUNAWAY = 10.0
# Such a fit is made again under a normal prior with this standard deviation.
PRIOR_SD = 2.5


@dataclass(frozen=True)
class Cox:
    """The likelihood of times (n,) that ended in an event (1) or were censored (0).

    Shapes are as in `Logistic`. The baseline hazard takes the place of a level.
    """

    time: Floats
    event: Floats
    family, has_level = "cox", False

    def of_rows(self, rows: Ints) -> Cox:
        """Return the likelihood of some rows."""
        return Cox(self.time[rows], self.event[rows])

    def llf(self, eta: Floats, weights: Floats) -> Floats:
        """Return the partial log-likelihoods, (B,)."""
        return self._at(eta, weights).llf

    def held_out(
        self, eta: Floats, whole: Floats, weights: Floats, held: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """Return the deviance (B,) that rows (B, h) add, their residuals and parts.

        The parts add up to it only to first order.
        """
        sets, found = self._sets, self._at(eta, np.broadcast_to(whole, eta.shape))
        losses = 2 * found.expected * whole[sets.order]
        losses[:, sets.failures] -= 2 * found.terms
        own = np.arange(len(held))[:, None], sets.place[held]
        deviance = 2 * (self.llf(eta, weights) - found.llf)
        return deviance, self.event[held] - found.expected[own], losses[own]

    def mean(self, eta: Floats) -> Floats:
        """Return the linear predictors, as nothing else is free of the baseline."""
        return eta

    def residuals(self, eta: Floats, weights: Floats) -> Floats:
        """Return the martingale residuals, (B, n)."""
        return self.event - self._at(eta, weights).expected[:, self._sets.place]

    def information(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        """Return the observed information, (B, d, d)."""
        return self._at(eta, weights).information(columns.take(self._sets.order, -1))

    def estimate(
        self,
        columns: Floats,
        weights: Floats,
        offset: Floats,
        start: Floats,
        tolerance: float,
        ridge: Floats | float = 0.0,
    ) -> Floats:
        """Maximize the likelihood, giving (B, d); under a prior if it has no peak."""
        sets, identity = self._sets, np.eye(start.shape[1])
        if not (start.size and len(sets.failures)):
            return np.zeros_like(start)
        columns, weights, offset = (
            a.take(sets.order, -1) for a in (columns, weights, offset)
        )
        precision, tamed = (
            np.zeros_like(start) + ridge,
            np.zeros(len(start), dtype=bool),
        )

        def ascent(point: Floats, members: Ints | slice) -> Ascent:
            x, w, prior = columns[members], weights[members], precision[members]
            found = _Hazards(sets, offset[members] + (point[:, None] @ x)[:, 0], w)
            score = (x @ (w * (sets.event - found.expected))[..., None])[..., 0]
            information = invertible(found.information(x) + prior[..., None] * identity)
            step = solved(information, score - prior * point)
            step[(np.abs(point) > RUNAWAY).any(axis=1) & ~tamed[members]] = 0.0
            return Ascent(found.llf - np.sum(prior * point**2, axis=1) / 2, step)

        point = maximize(ascent, start, tolerance)
        tamed[:] = (np.abs(point) > RUNAWAY).any(axis=1)
        if tamed.any():
            precision[tamed] += PRIOR_SD**-2
            point[tamed] = 0.0
            point = maximize(ascent, point, tolerance)
        return point

    @cached_property
    def _sets(self) -> _RiskSets:
        return _RiskSets(self.time, self.event)

    def _at(self, eta: Floats, weights: Floats) -> _Hazards:
        order = self._sets.order
        return _Hazards(self._sets, eta.take(order, 1), weights.take(order, 1))


class _RiskSets:
    """The rows from last to first, so that those at risk at any time lead the list."""

    def __init__(self, time: Floats, event: Floats) -> None:
        self.order = np.argsort(-time, kind="stable")
        self.place, self.event = np.argsort(self.order), event[self.order]
        before = -time[self.order]
        self.failures = np.flatnonzero(self.event)
        failed = before[self.failures]
        self.last_at_risk = np.searchsorted(before, failed, side="right") - 1
        self.first_faced = np.searchsorted(failed, before, side="left")
        _, self.tie_starts, self.tie = np.unique(failed, True, True)
        self.has_ties = len(self.tie_starts) < len(self.tie)

    def tied(self, values: Floats) -> Floats:
        """Sum the failures' values (..., e) over those at the same time."""
        return np.add.reduceat(values, self.tie_starts, axis=-1).take(self.tie, -1)

    def efron(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return how much of its ties each failure finds gone, and their weight."""
        counted = 1.0 * (weights > 0)
        ties, earlier = self.tied(counted), np.cumsum(counted, axis=1) - counted
        # The j-th of m tied failures finds j / m of each of them gone.
        gone = ratio(earlier - earlier.take(self.tie_starts[self.tie], 1), ties)
        return gone * counted, counted * ratio(self.tied(weights), ties)

    def at_risk(self, values: Floats, gone: Floats) -> Floats:
        """Sum values (..., n) over each failure's risk set, less some of its ties."""
        sums = np.cumsum(values, axis=-1).take(self.last_at_risk, -1)
        if self.has_ties:
            sums -= gone * self.tied(values.take(self.failures, -1))
        return sums


class _Hazards:
    """The likelihood's terms at linear predictors (B, n), in the risk sets' order."""

    def __init__(self, sets: _RiskSets, eta: Floats, weights: Floats) -> None:
        # The floor keeps the last rows' risk sets from underflowing to nothing.
        eta = np.maximum(eta - eta.max(axis=1, keepdims=True), -300.0)
        hazard, own = np.exp(eta), weights.take(sets.failures, 1)
        gone, share = sets.efron(own) if sets.has_ties else (np.zeros((1, 1)), own)
        self._sets, self._gone, self._share = sets, gone, share
        self._weights, self._hazard, self._risk = weights, hazard, weights * hazard
        self._total = np.where(own > 0, sets.at_risk(self._risk, gone), 1.0)
        self.terms = own * eta.take(sets.failures, 1) - share * np.log(self._total)
        self.llf = self.terms.sum(axis=1)

    @cached_property
    def expected(self) -> Floats:
        """Each row's cumulative hazard, (B, n)."""
        sets, jumps = self._sets, self._share / self._total
        faced = np.zeros((len(jumps), len(sets.tie) + 1))
        np.cumsum(jumps[:, ::-1], axis=1, out=faced[:, -2::-1])
        expected = faced.take(sets.first_faced, 1)
        if sets.has_ties:
            expected[:, sets.failures] -= sets.tied(jumps * self._gone)
        return expected * self._hazard

    def information(self, columns: Floats) -> Floats:
        """Sum the columns' covariances over the risk sets."""
        sums = self._sets.at_risk(columns * self._risk[:, None], self._gone[:, None])
        means = sums * (np.sqrt(self._share) / self._total)[:, None]
        second = (columns * (self._weights * self.expected)[:, None]) @ transposed(
            columns
        )
        return second - means @ transposed(means)
