"""Survival times: Cox's model with Efron's rule for ties, and hazard ratios."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Index, Ints, dots, transposed
from dimred.design import Design
from dimred.design.names import listed
from dimred.families.family import LikelihoodFamily, require_events
from dimred.families.poisson import PoissonLikelihood
from dimred.inference.tuning.held_out_risks import HeldOutRisks
from dimred.numerics.outcomes import likelihood as likelihoods
from dimred.numerics.outcomes.likelihood import PRIOR_SD, combined, invertible
from dimred.numerics.outcomes.measures import Measure
from dimred.numerics.outcomes.risk_sets import Hazards, Lifetimes
from dimred.numerics.partition import centred_within
from dimred.numerics.sample import Sample
from dimred.options import check_count, forwarded
from dimred.report import plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.family_measures import LikelihoodMeasures, held_out
from dimred.results.proportional_hazards import ProportionalHazards
from dimred.results.validation import Validation

MAX_RISK_GROUPS = 6
# Of a log hazard ratio for one standard deviation.
LARGEST_ESTIMATE = 30.0


@dataclass(frozen=True)
class PartialLikelihood(likelihoods.Likelihood):
    """Cox's likelihood. Each stratum's baseline hazard takes an intercept's place.

    The penalty is a normal prior.
    """

    rows: Lifetimes
    has_intercept = False

    @property
    def n_events(self) -> int:
        return len(self.rows.failures)

    strata = forwarded("rows.strata", "The codes of any strata.")

    def of_rows(self, rows: Ints) -> Self:
        return replace(self, rows=self.rows.of_rows(rows))

    def llf(self, eta: Floats, weights: Floats) -> Floats:
        return Hazards(self.rows, eta, weights).llf

    def held_out(
        self, eta: Floats, whole: Floats, weights: Floats, held: Ints
    ) -> tuple[Floats, Floats, Floats]:
        # Verweij and van Houwelingen's deviance. Its parts add up to first order.
        found = Hazards(self.rows, eta, np.broadcast_to(whole, eta.shape))
        own = np.arange(len(held))[:, None], held
        deviance = 2 * (self.llf(eta, weights) - found.llf)
        return deviance, self.rows.event[held] - found.expected[own], found.losses[own]

    def mean(self, eta: Floats) -> Floats:
        """Return the linear predictors, as nothing else is free of the baseline."""
        return eta

    def residuals(self, eta: Floats, weights: Floats) -> Floats:
        """Return the martingale residuals, (B, n)."""
        return self.rows.event - self.variances(eta, weights)

    def variances(self, eta: Floats, weights: Floats) -> Floats:
        """Return each row's expected number of events, (B, n)."""
        return Hazards(self.rows, eta, weights).expected

    def information(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        return Hazards(self.rows, eta, weights).information(columns)

    def information_diagonal(self, x: Floats, eta: Floats, weights: Floats) -> Floats:
        """Return each column's own information (d,), for a single member."""
        found = Hazards(self.rows, eta[None], weights[None])
        second = x**2 @ (weights * found.expected[0])
        return second - found.means(x[None])[0] ** 2 @ found.share[0]

    def score_rows(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        return Hazards(self.rows, eta[None], weights[None]).score_rows(columns)

    def as_rows(self, eta: Floats, weights: Floats) -> tuple[PoissonLikelihood, Floats]:
        # With the baseline held still, the events are Poisson counts.
        found = Hazards(self.rows, eta[None], weights[None])
        expected = np.maximum(found.expected[0], np.finfo(float).tiny)
        counts = PoissonLikelihood(self.rows.event, np.log(expected) - eta)
        return counts, found.losses[0] + 2 * weights * counts.terms_at(eta).llf

    def plain(self) -> Self:
        # Events in perfect order outrun floating point before their gain vanishes.
        return replace(self, penalize_above=LARGEST_ESTIMATE)

    def spreads(self, columns: Floats) -> Floats | None:
        if self.strata is None:
            return None
        x = self._centred(columns)
        values, vectors = np.linalg.eigh(x @ transposed(x) / x.shape[-1])
        return vectors * np.sqrt(np.abs(values))[:, None] @ transposed(vectors)

    def _centred(self, columns: Floats) -> Floats:
        if self.strata is None:
            return columns
        flat = columns.reshape(-1, len(self.strata)).T
        within = centred_within(flat, np.ones(len(flat)), self.strata)
        return within.T.reshape(columns.shape)

    def objective(
        self, columns: Floats, weights: Floats, offset: Floats, penalized: bool
    ) -> likelihoods.Objective:
        # What sets the strata apart cancels, and would only cost digits.
        columns = self._centred(columns)
        prior = _precision(columns, weights, self.n_free) if penalized else None

        def at(point: Floats, members: Index) -> tuple[Floats, Floats, Floats]:
            x, w = columns[members], weights[members]
            found = Hazards(self.rows, offset[members] + combined(point, x), w)
            score = (x @ (w * (self.rows.event - found.expected))[..., None])[..., 0]
            llf, information = found.llf, found.information(x)
            if prior is not None:
                pull = combined(point, prior[members])
                llf, score = llf - dots(pull, point) / 2, score - pull
                information += prior[members]
            return llf, score, invertible(information)

        return at


def _precision(columns: Floats, weights: Floats, n_free: int | None) -> Floats:
    """Return that of a prior (B, d, d) that draws each row's log hazard to the mean.

    As in Firth's penalty, a row counts by its leverage. A level's rows then count once
    in all, so its log hazard ratio has a deviation of PRIOR_SD however rare it is.
    """
    if n_free is not None:
        columns = columns * (np.arange(columns.shape[1]) < n_free)[:, None]
    shares = weights / weights.sum(axis=1, keepdims=True)
    counted = columns * shares[:, None]
    inverse = np.linalg.pinv(counted @ transposed(columns), 1e-12, hermitian=True)
    leverage = np.sum(inverse @ columns * counted, axis=1)
    return (columns * leverage[:, None]) @ transposed(columns) / PRIOR_SD**2


@dataclass(frozen=True)
class Risks:
    """Some rows' lifetimes, with their log hazards and weights."""

    rows: Lifetimes
    eta: Floats
    weights: Floats

    def survival(self, eta: Floats, strata: Ints | None, times: Floats) -> Floats:
        """Return other rows' chances (m, times) of being still without the event.

        The baseline hazard is what these rows give each stratum, as in R's survfit.
        """
        found = Hazards(self.rows, self.eta[None], self.weights[None])
        strata = np.zeros(len(eta), int) if strata is None else strata
        used, own = np.unique(strata.clip(0), return_inverse=True)
        sums = self.rows.failed_by(np.tile(times, len(used)), used.repeat(len(times)))
        cumulative = sums(found.jumps[0]).reshape(len(used), len(times))
        relative = np.exp(np.minimum(eta - found.top[0], 300.0))
        relative[strata < 0] = np.nan
        return np.exp(-relative[:, None] * cumulative[own])

    def plot_calibration(
        self, fitted: Self, time: Any, label: str, ax: Panel
    ) -> Figure:
        """Plot the share of these rows with the event by a time, against its chance."""
        at = _read_times([np.median(self.rows.time) if time is None else time], "time")
        chance = 1 - fitted.survival(self.eta, self.rows.strata, at)[:, 0]
        curve = self.rows.calibration(at[0], chance, self.weights)
        return plots.calibration(curve, label=f"{label}, by time {at[0]:.4g}", ax=ax)


def _read_times(times: Any, name: str) -> Floats:
    values = np.atleast_1d(times)
    if values.ndim > 1 or values.dtype.kind not in "iuf" or not (values >= 0).all():
        raise ValueError(f"{name} must be numbers from 0 up, in the response's units.")
    return values


class SurvivalMeasures(LikelihoodMeasures):
    """What results offer with ``family="cox"``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100).assign(event=1)
    >>> res = dimred.PCR.from_formula("Surv(kbit, event) ~ .", df, family="cox").fit()
    >>> list(res.hazard_ratios()), res.concordance_cv > 0.5
    (['hazard_ratio', 'ci_lower', 'ci_upper', 'pvalue'], True)
    >>> res.predict_survival(df.head(3), [90, 100]).shape
    (3, 2)
    """

    from_coefficients = ("validate", "hazard_ratios", "predict_survival")
    averaged = (*LikelihoodMeasures.averaged, "predict_survival")

    concordance_cv = held_out("concordance", "How often the earlier event is riskier.")

    def hazard_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return how one more unit of each term multiplies the hazard of the event."""
        return self._ratios(alpha)

    @property
    def _baseline(self) -> Risks:
        eta = self._results.predict().to_numpy()
        return Risks(self._likelihood.rows, eta, self._model.sample.row_weights)

    def _scores(self, risks: HeldOutRisks) -> dict[str, Measure]:
        return {"concordance": risks.measure(self._likelihood.rows.pairs)}

    def predict_survival(
        self, new: Any = None, times: Any = None, *, strata: Any = None
    ) -> pd.DataFrame:
        """Return each row's chance of being still without the event, at some times.

        Parameters
        ----------
        new : DataFrame or array_like, optional
            The default is the rows fitted.
        times : float or array_like, optional
            A column for each. The default is the quartiles of the events' times.
        strata : str or array_like, optional
            The new rows' strata, unless ``new`` has the column that the model used.
        """
        rows, eta = self._likelihood.rows, self._results.predict(new)
        if times is None:
            times = np.unique(np.quantile(rows.time[rows.failures], [0.25, 0.5, 0.75]))
        if (times := _read_times(times, "times")).max(initial=0) > rows.time.max():
            warnings.warn(
                f"No row was followed past time {rows.time.max():g}. Later times get "
                "the survival at that one, which is too high.",
                stacklevel=2,
            )
        codes = rows.strata if new is None else self._new_strata(new, strata)
        found = self._baseline.survival(eta.to_numpy(), codes, times)
        return pd.DataFrame(found, eta.index, pd.Index(times, name="time"))

    def _new_strata(self, new: Any, strata: Any) -> Ints | None:
        if strata is not None and self._likelihood.rows.strata is None:
            raise ValueError("The model has no strata. Leave out strata=.")
        return self._model.design.new_strata(new, strata)

    def proportional_hazards(self, transform: str = "km") -> ProportionalHazards:
        """Test whether each hazard ratio stays the same over time.

        The terms are the covariates and predictors. With fewer components than
        predictors, PCR tests its components in the predictors' place. PLSR, SPCR and
        Ridge test one ``score``, the predictors' part of the held-out log hazard.

        Parameters
        ----------
        transform : {"km", "rank", "identity", "log"}
            The function of time along which a ratio may drift, as in R's cox.zph.
        """
        model, results = self._model, self._results
        design, (covariates, x, y) = model.design, model.sample.rows()
        every = [*design.covariate_terms, *design.terms]
        owners = [term.name for term in every for _ in term.columns]
        terms = pd.Series(owners, design.covariate_names + design.names)
        fit, fixed = self._inference.fit, self._inference.sample.n_fixed
        if results._shrunken and results.df_model < fixed + model.sample.rank - 1e-6:
            if self._has_components and not self._inference.reduction.rule.supervised:
                own, x = list(results.components.names), fit.columns[fixed:].T
            else:
                # In the rows that shaped it, a score's effect seems to change.
                adjustment = covariates @ fit.coefficients[: covariates.shape[1]]
                x = (self._inference.risks.eta - adjustment)[:, None]
                is_taken = "score" in design.covariate_names
                own = ["held-out score" if is_taken else "score"]
            terms = pd.concat([terms.iloc[: covariates.shape[1]], pd.Series(own, own)])
        if terms.empty:
            raise ValueError("The model has no predictors, and so no hazard ratios.")
        sample = Sample.of(np.hstack([covariates, x]), y, weights=model.sample.weights)
        fit = model.outcome.fit_columns(sample)
        return ProportionalHazards(fit, self._likelihood.rows, terms, transform)

    def plot_survival(self, n_groups: int = 2, *, ax: Panel = None) -> Figure:
        """Plot Kaplan-Meier curves for equal groups, from low held-out risk to high."""
        risks = self._inference.risks
        check_count("n_groups", n_groups, 1, MAX_RISK_GROUPS)
        curves = self._likelihood.rows.by_risk(risks.eta, risks.weights, n_groups)
        return plots.survival(curves, time_label=self._model.endog_names, ax=ax)

    def plot_calibration(
        self, time: float | None = None, *, ax: Panel = None
    ) -> Figure:
        """Plot the share with the event by a time against its held-out chance.

        The default is the median time.
        """
        risks = self._inference.risks
        held_out = Risks(self._likelihood.rows, risks.eta, risks.weights)
        return held_out.plot_calibration(self._baseline, time, "Held out", ax)

    def validate(
        self,
        new: Any,
        endog: Any = None,
        *,
        status: Any = None,
        strata: Any = None,
        entry: Any = None,
        weights: Any = None,
    ) -> "SurvivalValidation":
        """Compare predictions with the times of rows that were not fitted.

        ``new`` holds the predictors and, unless ``endog`` is given, the times. It also
        holds the model's columns for the other options, unless those are given.
        """
        table = self._new_rows(new, endog, weights, self._results.predict(new), status)
        if (codes := self._new_strata(new, strata)) is not None:
            table["stratum"] = codes
            table["predicted"] = table["predicted"].where(codes >= 0)
        if (entered := self._model.design.new_entry(new, entry)) is not None:
            if (late := entered >= table["measured"].to_numpy()).any():
                raise ValueError(
                    "Each row must enter before its time, and these do not: "
                    f"{listed(table.index[late])}."
                )
            table["entry"] = entered
        return SurvivalValidation(self._results.endog_names, table, self._baseline)

    def outcome_facts(self) -> dict[str, Any]:
        design, facts = self._model.design, super().outcome_facts()
        if design.strata is not None:
            facts["No. Strata"] = len(design.strata_levels)
        if design.entry is not None:
            facts["Entry"] = design.sources.get("entry", "as given")
        return facts

    def method_sentences(self) -> list[str]:
        design, text = self._model.design, super().method_sentences()
        if design.strata is not None:
            count = len(design.strata_levels)
            text.append(f"Each of {count:,} strata had its own baseline hazard.")
        late = "Cases were at risk only from their time of entry."
        return text + [late] * (design.entry is not None)


class Cox(LikelihoodFamily):
    """Times until an event, some of them censored."""

    name, link, response, measures = "cox", "log", "times", SurvivalMeasures
    has_intercept = False
    method = "Cox regression with Efron's rule for ties (Cox, 1972; Efron, 1977)"
    label, penalty = "Cox (Efron ties)", "a weak normal prior"
    unit, ratio, risk, chance = "log hazard", "hazard ratio", "hazard", 0.5
    held_out: ClassVar = {"concordance_cv": "Cross-validated Concordance"}
    seen_as = ("Hazard",)  # martingale residuals, which fall as time rises

    def events(self, design: Design) -> Floats:
        assert design.status is not None
        return design.status

    def event_column(self, design: Design, response: str) -> str:
        return design.status_column or "status"

    def likelihood(self, design: Design) -> PartialLikelihood:
        event = self.events(design)
        require_events(repr(design.event), event)
        if design.strata is not None:
            _refuse_stratum_columns(design, design.strata)
        rows = Lifetimes(design.y[:, 0], event, design.entry, design.strata)
        return PartialLikelihood(rows)

    def sample_size(self, outcome: Any, nobs: int) -> int:
        # Censored rows add little information (Volinsky and Raftery 2000).
        return outcome.likelihood.n_events


def _refuse_stratum_columns(design: Design, strata: Ints) -> None:
    """Refuse a column that differs only between strata, whose baselines absorb it."""
    first = np.unique(strata, return_index=True)[1][strata]
    named = (design.covariate_names, design.covariates), (design.names, design.x)
    for names, x in named:
        if (between := (x == x[first]).all(axis=0) & (x != x[0]).any(axis=0)).any():
            raise ValueError(
                f"{listed(compress(names, between))} cannot have an effect: it does "
                "not vary within any stratum. Leave it out, or leave out strata=."
            )


class SurvivalValidation(Validation):
    """How well a Cox fit ranks the survival times of new rows.

    In ``table``, ``measured`` is the time, ``event`` is 0 where it is censored, and
    ``predicted`` is the linear predictor. ``n_events`` counts the events, and
    ``concordance`` is how often the earlier event of a pair has the higher risk.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=150).assign(event=1)
    >>> model = dimred.PCR.from_formula("Surv(kbit, event) ~ .", df[:100], family="cox")
    >>> model.fit(3).validate(df[100:]).concordance > 0.5
    True
    """

    measures: ClassVar = {"n_events": "No. Events", "concordance": "Concordance"}

    def __init__(self, response: str, table: pd.DataFrame, baseline: Risks) -> None:
        super().__init__(response, table)
        self._baseline, self.n_events = baseline, len(self._lives.failures)

    @cached_property
    def _lives(self) -> Lifetimes:
        parts = map(self.table.get, ["measured", "event", "entry", "stratum"])
        given: Any = (None if part is None else part.to_numpy() for part in parts)
        return Lifetimes(*given)

    def _scores(self, column: str = "predicted") -> dict[str, Measure]:
        return {"concordance": self._lives.pairs.measure(*self._columns(column))}

    def plot(self, n_groups: int = 2, *, ax: Panel = None) -> Figure:
        """Plot Kaplan-Meier curves for equal groups, from low risk to high."""
        check_count("n_groups", n_groups, 1, MAX_RISK_GROUPS)
        name, (eta, weights) = self.endog_names, self._columns("predicted")
        curves = self._lives.by_risk(eta, weights, n_groups)
        return plots.survival(curves, time_label=name, label="Predicted risk", ax=ax)

    def plot_calibration(
        self, time: float | None = None, *, ax: Panel = None
    ) -> Figure:
        """Plot the share with the event by a time against its predicted chance."""
        new = Risks(self._lives, *self._columns("predicted"))
        return new.plot_calibration(self._baseline, time, "New rows", ax)
