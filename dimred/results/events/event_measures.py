"""What a fit to a binary or survival outcome reports, in that field's terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.outcomes import measures
from dimred.numerics.outcomes.measures import (
    CalibrationCurve,
    RocCurve,
    survival_by_risk,
)
from dimred.options import check_count
from dimred.report import Facts, PValue, plots
from dimred.results.events.event_reports import EventReports
from dimred.results.events.event_validation import MAX_RISK_GROUPS
from dimred.results.events.vocabulary import VOCABULARY
from dimred.results.summaries import row_facts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class EventMeasures(EventReports):
    """Ratios, held-out measures and plots; each needs its own ``family``.

    The held-out measures come from fits without each of up to ten blocks of rows, with
    any tuning and calibration repeated.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df.pop("kbit") > 100
    >>> res = dimred.PLSR.from_formula("high ~ .", df, family="binomial").fit()
    >>> list(res.odds_ratios()), res.auc_cv > 0.5
    (['odds_ratio', 'ci_lower', 'ci_upper', 'pvalue'], True)
    """

    components: Any
    method_facts: Callable[..., dict[str, Any]]

    @property
    def _event(self) -> Floats:
        return self._of("binomial", "cox").fit.likelihood.event

    @property
    def n_events(self) -> int:
        """The number of rows with the event."""
        return int(self._event.sum())

    @property
    def calibration_slope(self) -> float:
        """What the slopes were multiplied by, to calibrate held-out predictions."""
        return self._of("binomial", "cox").fit.shrinkage

    @property
    def predictions_cv(self) -> pd.Series:
        """Each row's held-out probability or, in a Cox fit, linear predictor."""
        inference = self._of("binomial", "cox")
        values = inference.fit.mean(inference.risks.eta)
        return pd.Series(values, self.model.design.index, copy=True)

    @property
    def auc_cv(self) -> float:
        """The chance that an event outranks a non-event, in rows held out together."""
        risks, event = self._of("binomial").risks, self._event
        weights = risks.weights
        return risks.within_blocks(
            lambda rows: measures.auc(event[rows], risks.eta[rows], weights[rows]),
            lambda rows: (event * weights)[rows].sum(),
        )

    @property
    def brier_cv(self) -> float:
        """The mean squared error of the held-out probabilities."""
        weights = self._of("binomial").risks.weights
        return measures.brier_score(
            self._event, self.predictions_cv.to_numpy(), weights
        )

    @property
    def log_loss_cv(self) -> float:
        """The mean negative log of the held-out probability of what happened."""
        weights = self._of("binomial").risks.weights
        return measures.log_loss(self._event, self.predictions_cv.to_numpy(), weights)

    @property
    def balanced_accuracy_cv(self) -> float:
        """The mean of sensitivity and specificity, cut at the share of events."""
        weights, event = self._of("binomial").risks.weights, self._event
        share = float(np.average(event, weights=weights))
        held_out = self.predictions_cv.to_numpy()
        return measures.balanced_accuracy(event, held_out, weights, cutoff=share)

    @property
    def concordance_cv(self) -> float:
        """How often the earlier event has the higher risk, in rows held out as one."""
        risks, event, time = self._of("cox").risks, self._event, self.model.endog

        def concordance(rows: Ints) -> float:
            parts = time, event, risks.eta, risks.weights
            return measures.concordance(*(part[rows] for part in parts))

        return risks.within_blocks(
            concordance, lambda rows: (event * risks.weights)[rows].sum()
        )

    def plot_roc(self, *, ax: Axes | None = None) -> Figure:
        """Plot the ROC curve of the held-out probabilities."""
        risks = self._of("binomial").risks
        curve = RocCurve.of(self._event, risks.eta, risks.weights)
        return plots.roc(curve, auc=self.auc_cv, ax=ax)

    def plot_calibration(self, *, ax: Axes | None = None) -> Figure:
        """Plot the share of events against the held-out probability."""
        weights, held_out = self._of("binomial").risks.weights, self.predictions_cv
        return plots.calibration(
            CalibrationCurve.of(self._event, held_out.to_numpy(), weights), ax=ax
        )

    def plot_classes(
        self, component: int | None = None, *, ax: Axes | None = None
    ) -> Figure:
        """Plot each class's held-out probabilities, or its scores on a component.

        The scores of PLSR and SPCR were chosen to separate the classes, and do so even
        in noise.
        """
        self._of("binomial")
        values = self.predictions_cv.rename("Held-out probability")
        if component is not None:
            check_count("component", component, 1, len(self.components.names))
            values = self.components.scores.iloc[:, component - 1]
        design = self.model.design
        labels = pd.Categorical.from_codes(
            self._event.astype(int), list(map(str, design.classes))
        )
        classes = pd.Series(labels, design.index, name=self.model.endog_names)
        return plots.by_class(values, classes, ax=ax)

    def plot_survival(self, n_groups: int = 2, *, ax: Axes | None = None) -> Figure:
        """Plot Kaplan-Meier curves for equal groups, from low held-out risk to high."""
        risks = self._of("cox").risks
        check_count("n_groups", n_groups, 2, MAX_RISK_GROUPS)
        curves = survival_by_risk(
            self.model.endog, self._event, risks.eta, risks.weights, n_groups=n_groups
        )
        return plots.survival(curves, time_label=self.model.endog_names, ax=ax)

    def _event_facts(self, response: str) -> Facts:
        inference, design = self._of("binomial", "cox"), self.model.design
        left = {
            "Dep. Variable": response,
            "Event": str(design.event),
            **row_facts(design, self.model.sample),
            "No. Events": self.n_events,
            "No. Predictors": inference.sample.n_predictors,
            **self.method_facts(),
        }
        right = self._held_out_facts()
        if inference.reduction.rule.supervised:
            right["Calibration Slope"] = self.calibration_slope
        right |= {
            f"Prob ({inference.test_name})": PValue(inference.model_test.pvalue),
            "Log-Likelihood": inference.llf,
            "Covariance Type": inference.resampling.cov_type,
        }
        return Facts(left | right, len(left))

    def _event_notes(self) -> list[str]:
        inference, name = (
            self._of("binomial", "cox"),
            VOCABULARY[self.model.family].ratio,
        )
        notes = [
            f"Each {name}, with its interval, is for one more unit of its term. "
            "Cross-validated measures come from refits, with any tuning, without each "
            f"of {len(inference.risks.blocks)} blocks of rows."
        ]
        if self.calibration_slope < 1:
            notes.append(
                "Components shaped by the outcome make a fit overconfident, so its "
                "slopes were multiplied by the calibration slope of held-out "
                "predictions."
            )
        if self.model.design.covariate_names:
            notes.append(
                "The model test is for the predictors beyond the covariates; the "
                "cross-validated measures include the covariates."
            )
        return notes
