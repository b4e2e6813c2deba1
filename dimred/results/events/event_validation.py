"""The test-set reports of fits to a binary or a survival outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from dimred.numerics.outcomes import measures
from dimred.numerics.outcomes.measures import (
    CalibrationCurve,
    RocCurve,
    survival_by_risk,
)
from dimred.options import check_count
from dimred.report import plots
from dimred.report.plots import canvas
from dimred.results.validation import OUTCOME_COLUMNS, Validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LABEL = "New rows"

MAX_RISK_GROUPS = 6


class BinaryValidation(Validation):
    """How well a fit's probabilities match the classes of new rows.

    In ``table``, ``measured`` is 1 for the event. A measure that needs both classes is
    NaN if the new rows hold only one.

    Attributes
    ----------
    cutoff : float
        The share of events in the rows fitted. A higher probability predicts one.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=150)
    >>> df["high"] = df.pop("kbit") > 100
    >>> res = dimred.PCR.from_formula("high ~ .", df[:100], family="binomial").fit(3)
    >>> res.validate(df[100:]).auc > 0.5
    True
    """

    measures: ClassVar = {
        "n_events": "No. Events",
        "auc": "AUC",
        "brier": "Brier Score",
        "log_loss": "Log Loss",
        "balanced_accuracy": "Balanced Accuracy",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "bias": "Bias",
    }

    def __init__(
        self, response: str, table: pd.DataFrame, event: object, cutoff: float
    ) -> None:
        super().__init__(response, table)
        self.cutoff, self._label = cutoff, str(event)
        self._event, self._probability = (
            self.table[["measured", "predicted"]].to_numpy().T
        )

    @property
    def n_events(self) -> int:
        """The number of new rows with the event."""
        return int(self._event.sum())

    @property
    def auc(self) -> float:
        """The chance that an event has a higher probability than a non-event."""
        return measures.auc(self._event, self._probability)

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities."""
        return measures.brier_score(self._event, self._probability)

    @property
    def log_loss(self) -> float:
        """The mean negative log of the probability given to what happened."""
        return measures.log_loss(self._event, self._probability)

    @property
    def sensitivity(self) -> float:
        """The share of events whose probability is above the ``cutoff``."""
        return float((self.table["predicted"][self._event == 1] > self.cutoff).mean())

    @property
    def specificity(self) -> float:
        """The share of non-events whose probability is not."""
        return float((self.table["predicted"][self._event == 0] <= self.cutoff).mean())

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the sensitivity and the specificity."""
        return (self.sensitivity + self.specificity) / 2

    @property
    def bias(self) -> float:
        """The mean probability less the share of events."""
        return float((self._probability - self._event).mean())

    def notes(self) -> list[str]:
        """Return the summary's notes."""
        return [
            f"The event is {self._label}. It is predicted where its probability is "
            f"above {self.cutoff:.3f}, its share of the rows fitted. Bias is the mean "
            "probability less the share of events.",
            *super().notes(),
        ]

    def plot(self, kind: str | None = None, *, ax: Axes | None = None) -> Figure:
        """Plot the "roc" or "calibration" curve; without ``kind`` or ``ax``, both."""
        panels = canvas.chosen_panels(("roc", "calibration"), kind, ax)
        given = self._event, self._probability
        if "roc" in panels:
            curve = RocCurve.of(*given)
            figure = plots.roc(curve, auc=self.auc, label=LABEL, ax=panels["roc"])
        if "calibration" in panels:
            bins = CalibrationCurve.of(*given)
            figure = plots.calibration(bins, label=LABEL, ax=panels["calibration"])
        return figure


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
        return measures.concordance(*self.table[OUTCOME_COLUMNS].to_numpy().T)

    def plot(self, n_groups: int = 2, *, ax: Axes | None = None) -> Figure:
        """Plot Kaplan-Meier curves for equal groups, from low risk to high."""
        check_count("n_groups", n_groups, 2, MAX_RISK_GROUPS)
        time, event, risk = self.table[OUTCOME_COLUMNS].to_numpy().T
        curves = survival_by_risk(time, event, risk, n_groups=n_groups)
        return plots.survival(
            curves, time_label=self.endog_names, label="Predicted risk", ax=ax
        )
