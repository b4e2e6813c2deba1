"""Two classes: logistic regression, with odds ratios and the AUC."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import Floats
from dimred.design import Design
from dimred.families.family import LikelihoodFamily, observed_classes, require_events
from dimred.inference.tuning.held_out_risks import HeldOutRisks
from dimred.numerics.outcomes import measures
from dimred.numerics.outcomes.likelihood import RowLikelihood, RowTerms
from dimred.numerics.outcomes.measures import Measure, Pairs, binary_measures
from dimred.options import check_count
from dimred.report import plots
from dimred.report.plots.canvas import Figure, Panel, chosen_panels
from dimred.results.family_measures import LikelihoodMeasures, held_out, only_if
from dimred.results.validation import Validation


@dataclass(frozen=True)
class Logistic(RowLikelihood):
    """The likelihood of 0/1 events. Scores often separate them, so it is Firth's."""

    penalize_above: float = field(default=0.0, kw_only=True)

    def mean(self, eta: Floats) -> Floats:
        return special.expit(eta)

    def terms(self, y: Floats, eta: Floats) -> RowTerms:
        # One exponential gives the probability, its variance and the likelihood.
        small = np.exp(-np.abs(eta))
        larger = 1 / (1 + small)
        excess = np.copysign(larger - 0.5, eta)
        llf = np.log(larger) + np.minimum(eta * (2 * y - 1), 0.0)
        return RowTerms(llf, y - 0.5 - excess, small * larger**2, -2 * excess)


class BinaryMeasures(LikelihoodMeasures):
    """What results offer with ``family="binomial"``.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df.pop("kbit") > 100
    >>> res = dimred.PLSR.from_formula("high ~ .", df, family="binomial").fit()
    >>> list(res.odds_ratios()), res.auc_cv > 0.5
    (['odds_ratio', 'ci_lower', 'ci_upper', 'pvalue'], True)
    """

    from_coefficients = ("validate", "odds_ratios")

    auc_cv = held_out("auc", "The chance that an event outranks a non-event.")
    brier_cv = held_out("brier", "The mean squared error of the probabilities.")
    log_loss_cv = held_out("log_loss", "The mean negative log of the outcome's chance.")
    balanced_accuracy_cv = held_out(
        "balanced_accuracy",
        "The mean of sensitivity and specificity, cut at the share of events.",
    )

    @property
    def _share(self) -> float:
        return float(np.average(self._model.endog, weights=self._model.design.weights))

    @property
    def _held_out(self) -> tuple[Floats, Floats, Floats]:
        weights = self._model.sample.row_weights
        return self._model.endog, self.predictions_cv.to_numpy(), weights

    def _scores(self, risks: HeldOutRisks) -> dict[str, Measure]:
        event, chances = self._model.endog, special.expit(risks.eta)
        others = binary_measures(event, chances, risks.weights, self._share)
        return {"auc": risks.measure(Pairs(1 - event, event))} | others

    def odds_ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return how one more unit of each term multiplies the odds of the event."""
        return self._ratios(alpha)

    @only_if(lambda self: self._has_components, "Only components have Q².")
    @property
    def q2_cv(self) -> float:
        """Q², the share of the 0/1 variance that the components predict, held out."""
        return float(self._inference.shared.retuned.q2[0])

    def plot_roc(self, *, ax: Panel = None) -> Figure:
        """Plot the ROC curve of the held-out probabilities."""
        return plots.roc(measures.roc_curve(*self._held_out), auc=self.auc_cv, ax=ax)

    def plot_calibration(self, *, ax: Panel = None) -> Figure:
        """Plot the share of events against the held-out probability."""
        return plots.calibration(measures.calibration_curve(*self._held_out), ax=ax)

    def plot_classes(self, component: int | None = None, *, ax: Panel = None) -> Figure:
        """Plot each class's held-out probabilities, or its scores on a component.

        The scores of PLSR and SPCR were chosen to separate the classes, and do so even
        in noise.
        """
        values = self.predictions_cv.rename("Held-out probability")
        if component is not None:
            if not self._has_components:
                raise ValueError("This fit has no components. Leave out component.")
            scores = self._results.components.scores
            check_count("component", component, 1, scores.shape[1])
            values = scores.iloc[:, component - 1]
        classes = observed_classes(self._model.design).cat.rename_categories(str)
        return plots.by_class(values, classes, ax=ax)

    def validate(
        self, new: Any, endog: Any = None, *, weights: Any = None
    ) -> "BinaryValidation":
        """Compare predictions with the classes of rows that were not fitted.

        ``new`` holds the predictors and, unless ``endog`` is given, the response. The
        default ``weights`` are the column that weighted the fit, if ``new`` has it.
        """
        results, event = self._results, self._model.design.event
        table = self._new_rows(new, endog, weights, results.predict(new))
        return BinaryValidation(results.endog_names, table, event, self._share)


class Binomial(LikelihoodFamily):
    """A response of two classes."""

    name, link, response, measures = "binomial", "logit", "binary", BinaryMeasures
    method, label = "logistic regression", "logistic"
    unit, ratio, risk, chance = "log odds", "odds ratio", "chance", 0.5
    held_out: ClassVar = {
        "auc_cv": "Cross-validated AUC",
        "brier_cv": "Cross-validated Brier",
        "balanced_accuracy_cv": "CV Balanced Accuracy",
    }

    def likelihood(self, design: Design) -> Logistic:
        event = design.y[:, 0]
        for code, label in enumerate(design.classes or ()):
            require_events(repr(label), event == code)
        return Logistic(event)


class BinaryValidation(Validation):
    """How well a fit's probabilities match the classes of new rows.

    In ``table``, ``measured`` is 1 for the event. A measure that needs both classes is
    NaN if the new rows hold only one.

    Attributes
    ----------
    cutoff : float
        The share of events in the rows fitted. A higher probability predicts one.
    n_events : int
    auc : float
        The chance that an event has a higher probability than a non-event.
    brier, log_loss : float
        The mean squared error of the probabilities, and the mean negative log of that
        given to what happened.
    sensitivity, specificity, balanced_accuracy : float
        The shares of events and of non-events that are predicted, and their mean.
    bias : float
        The mean probability less the share of events.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=150)
    >>> df["high"] = df.pop("kbit") > 100
    >>> res = dimred.PCR.from_formula("high ~ .", df[:100], family="binomial").fit(3)
    >>> res.validate(df[100:]).auc > 0.5
    True
    """

    auc: float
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

    def __init__(self, name: str, table: pd.DataFrame, event: Any, cutoff: float):
        self.cutoff = cutoff
        super().__init__(name, table)
        y, chances, _ = self._columns("measured", "predicted")
        self.sensitivity = self._mean(chances > cutoff, y == 1)
        self.specificity = self._mean(chances <= cutoff, y == 0)
        self.n_events, self.bias = int(y.sum()), self._mean(chances - y)
        self._legend = (
            f"The event is {event}. It is predicted where its probability is above "
            f"{cutoff:.3f}, its share of the rows fitted. Bias is the mean "
            "probability less the share of events."
        )

    def _scores(self, column: str = "predicted") -> dict[str, Measure]:
        y, chances, weights = self._columns("measured", column)
        auc = Pairs(1 - y, y).measure(chances, weights)
        return {"auc": auc} | binary_measures(y, chances, weights, self.cutoff)

    def plot(self, kind: str | None = None, *, ax: Panel = None) -> Figure:
        """Plot the "roc" or "calibration" curve; without ``kind`` or ``ax``, both."""
        panels = chosen_panels(("roc", "calibration"), kind, ax)
        given, label = self._columns("measured", "predicted"), "New rows"
        if "roc" in panels:
            curve = measures.roc_curve(*given)
            figure = plots.roc(curve, auc=self.auc, label=label, ax=panels["roc"])
        if "calibration" in panels:
            bins = measures.calibration_curve(*given)
            figure = plots.calibration(bins, label=label, ax=panels["calibration"])
        return figure
