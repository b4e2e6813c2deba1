"""Survival times: Cox's model with Efron's rule for ties, and hazard ratios."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from dimred.design import Design
from dimred.families.family import LikelihoodFamily, require_events
from dimred.numerics.arrays import Floats, Ints, dots, ratio, transposed
from dimred.numerics.outcomes import measures
from dimred.numerics.outcomes.likelihood import (
    PRIOR_SD,
    Likelihood,
    Objective,
    combined,
    invertible,
)
from dimred.numerics.outcomes.measures import (
    survival_by_risk,
)
from dimred.options import check_count
from dimred.report import plots
from dimred.results.family_measures import LikelihoodMeasures
from dimred.results.validation import OUTCOME_COLUMNS, Validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_RISK_GROUPS = 6


@dataclass(frozen=True)
class PartialLikelihood(Likelihood):
    """The likelihood of times (n,) that ended in an event (1) or were censored (0).

    The baseline hazard takes the place of an intercept. The penalty is a normal prior.
    """

    time: Floats
    event: Floats
    has_intercept = False

    @property
    def n_events(self) -> int:
        return int(self.event.sum())

    def of_rows(self, rows: Ints) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])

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

    def variances(self, eta: Floats, weights: Floats) -> Floats:
        """Return each row's expected number of events, (B, n)."""
        return self.event - self.residuals(eta, weights)

    def information_diagonal(
        self, columns: Floats, eta: Floats, weights: Floats
    ) -> Floats:
        found, x = self._at(eta[None], weights[None]), columns[:, self._sets.order]
        second = x**2 @ (found.weights * found.expected)[0]
        return second - found.means(x[None])[0] ** 2 @ found.share[0]

    def score_rows(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        found, x = self._at(eta[None], weights[None]), columns[:, self._sets.order]
        return found.score_rows(x)[:, self._sets.place]

    def objective(
        self, columns: Floats, weights: Floats, offset: Floats, penalized: bool
    ) -> Objective:
        sets = self._sets
        columns, weights, offset = (
            a.take(sets.order, -1) for a in (columns, weights, offset)
        )

        prior = _precision(columns, weights, self.n_free) if penalized else None

        def at(point: Floats, members: Ints | slice) -> tuple[Floats, Floats, Floats]:
            x, w = columns[members], weights[members]
            found = _Hazards(sets, offset[members] + combined(point, x), w)
            score = (x @ (w * (sets.event - found.expected))[..., None])[..., 0]
            llf, information = found.llf, found.information(x)
            if prior is not None:
                pull = combined(point, prior[members])
                llf, score = llf - dots(pull, point) / 2, score - pull
                information += prior[members]
            return llf, score, invertible(information)

        return at

    @cached_property
    def _sets(self) -> _RiskSets:
        return _RiskSets(self.time, self.event)

    def _at(self, eta: Floats, weights: Floats) -> _Hazards:
        order = self._sets.order
        return _Hazards(self._sets, eta.take(order, 1), weights.take(order, 1))


def _precision(columns: Floats, weights: Floats, n_free: int | None) -> Floats:
    """Return that of a prior (B, d, d) that draws each row's log hazard to the mean.

    As in Firth's penalty, a row counts by its leverage. A level's rows then count once
    in all, so its log hazard ratio has a deviation of PRIOR_SD however rare it is.
    """
    if n_free is not None:
        columns = columns * (np.arange(columns.shape[1]) < n_free)[:, None]
    shares = weights / weights.sum(axis=1, keepdims=True)
    leverage = np.sum(columns**2, axis=1) * shares
    return (columns * leverage[:, None]) @ transposed(columns) / PRIOR_SD**2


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
        self._sets, self._gone, self.share = sets, gone, share
        self.weights, self._hazard, self._risk = weights, hazard, weights * hazard
        self._total = np.where(own > 0, sets.at_risk(self._risk, gone), 1.0)
        self.terms = own * eta.take(sets.failures, 1) - share * np.log(self._total)
        self.llf = self.terms.sum(axis=1)

    @cached_property
    def expected(self) -> Floats:
        """Each row's cumulative hazard, (B, n)."""
        return self._faced(self.share / self._total)

    def _faced(self, jumps: Floats) -> Floats:
        """Sum the failures' values (j, e) that each row faced, times its hazard."""
        sets = self._sets
        faced = np.zeros((len(jumps), len(sets.tie) + 1))
        np.cumsum(jumps[:, ::-1], axis=1, out=faced[:, -2::-1])
        sums = faced.take(sets.first_faced, 1)
        if sets.has_ties:
            sums[:, sets.failures] -= sets.tied(jumps * self._gone)
        return sums * self._hazard

    def means(self, columns: Floats) -> Floats:
        """Average the columns over each failure's risk set, (B, d, e)."""
        sums = self._sets.at_risk(columns * self._risk[:, None], self._gone[:, None])
        return sums / self._total[:, None]

    def information(self, columns: Floats) -> Floats:
        """Sum the columns' covariances over the risk sets."""
        means, rows = self.means(columns), self.weights * self.expected
        second = (columns * rows[:, None]) @ transposed(columns)
        return second - (means * self.share[:, None]) @ transposed(means)

    def score_rows(self, columns: Floats) -> Floats:
        """Return one member's score residuals (d, n), of Lin and Wei (1989)."""
        sets, means = self._sets, self.means(columns[None])[0]
        rows = columns * (sets.event - self.expected)
        rows += self._faced(means * self.share / self._total)
        rows[:, sets.failures] -= ratio(
            sets.tied(means * self.share), sets.tied(self.share)
        )
        return rows


class SurvivalMeasures(LikelihoodMeasures):
    """What results offer with ``family="cox"``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100).assign(event=1)
    >>> res = dimred.PCR.from_formula("Surv(kbit, event) ~ .", df, family="cox").fit()
    >>> list(res.hazard_ratios()), res.concordance_cv > 0.5
    (['hazard_ratio', 'ci_lower', 'ci_upper', 'pvalue'], True)
    """

    from_coefficients = ("validate", "hazard_ratios")

    def hazard_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return how one more unit of each term multiplies the hazard of the event."""
        return self._ratios(alpha)

    @property
    def concordance_cv(self) -> float:
        """How often the earlier event has the higher risk, in rows held out as one."""
        outcomes = self._model.endog, self._model.design.status
        return self._inference.risks.within_blocks(measures.concordance, *outcomes)

    def plot_survival(self, n_groups: int = 2, *, ax: Axes | None = None) -> Figure:
        """Plot Kaplan-Meier curves for equal groups, from low held-out risk to high."""
        model, risks = self._model, self._inference.risks
        check_count("n_groups", n_groups, 2, MAX_RISK_GROUPS)
        curves = survival_by_risk(
            model.endog,
            model.design.status,
            risks.eta,
            risks.weights,
            n_groups=n_groups,
        )
        return plots.survival(curves, time_label=model.endog_names, ax=ax)

    def validate(
        self, new: Any, endog: Any = None, *, status: Any = None, weights: Any = None
    ) -> SurvivalValidation:
        """Compare predictions with the times of rows that were not fitted.

        ``new`` holds the predictors and, unless ``endog`` is given, the times. It also
        holds the columns of ``status`` and any ``weights``, unless those are given.
        """
        table = self._new_rows(new, endog, weights, status)
        return SurvivalValidation(self._results.endog_names, table)


class Cox(LikelihoodFamily):
    """Times until an event, some of them censored."""

    name, link, response, measures = "cox", "log", "times", SurvivalMeasures
    has_intercept = False
    method = "Cox regression with Efron's rule for ties (Cox, 1972; Efron, 1977)"
    label, penalty = "Cox (Efron ties)", "a weak normal prior"
    unit, ratio, risk, chance = "log hazard", "hazard ratio", "hazard", 0.5
    held_out: ClassVar = {"concordance_cv": "Cross-validated Concordance"}

    def events(self, design: Design) -> Floats:
        assert design.status is not None
        return design.status

    def likelihood(self, design: Design) -> PartialLikelihood:
        if design.strata is not None or design.entry is not None:
            raise ValueError("Cox fits do not take strata or entry times.")
        require_events(repr(design.event), self.events(design))
        return PartialLikelihood(design.y[:, 0], self.events(design))

    def sample_size(self, outcome: Any, nobs: int) -> int:
        # Censored rows add little information (Volinsky and Raftery 2000).
        return outcome.likelihood.n_events

    def response_labels(self, design: Design) -> list[str]:
        # The rule sees the martingale residuals, which fall as time rises.
        return ["Hazard"]


class SurvivalValidation(Validation):
    """How well a Cox fit ranks the survival times of new rows.

    In ``table``, ``measured`` is the time, ``event`` is 0 where it is censored, and
    ``predicted`` is the linear predictor.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=150).assign(event=1)
    >>> model = dimred.PCR.from_formula(
    ...     "kbit ~ .", df[:100], family="cox", status="event"
    ... )
    >>> model.fit(3).validate(df[100:]).concordance > 0.5
    True
    """

    measures: ClassVar = {"n_events": "No. Events", "concordance": "Concordance"}

    @property
    def n_events(self) -> int:
        """The number of new rows with the event."""
        return int(self.table["event"].sum())

    @property
    def concordance(self) -> float:
        """How often the earlier event of a pair has the higher risk (Harrell's C)."""
        return measures.concordance(*self._columns(*OUTCOME_COLUMNS))

    def plot(self, n_groups: int = 2, *, ax: Axes | None = None) -> Figure:
        """Plot Kaplan-Meier curves for equal groups, from low risk to high."""
        check_count("n_groups", n_groups, 2, MAX_RISK_GROUPS)
        curves = survival_by_risk(*self._columns(*OUTCOME_COLUMNS), n_groups=n_groups)
        return plots.survival(
            curves, time_label=self.endog_names, label="Predicted risk", ax=ax
        )
