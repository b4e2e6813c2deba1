"""How results come to offer the names of their own family, and no others."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dimred.inference.tuning.held_out_risks import HeldOutRisks
from dimred.numerics.equation import evaluate
from dimred.numerics.outcomes.measures import Measure
from dimred.numerics.sample import Sample
from dimred.options import forwarded
from dimred.report import apa
from dimred.results.narrative import Narrative
from dimred.results.performance import inflations, performance_frame
from dimred.results.risk_predictions import RiskPredictions
from dimred.results.validation import new_rows

Scored = tuple[list[dict[str, Measure]], tuple[float, float]]
# Other layers read these, and users have no need of them.
INTERNAL = {"inference", "method_facts", "method_notes", "prefix", "title"}
INSTEAD = {
    "summary2": "Call summary(), or summary_frame() for the coefficients as a frame.",
    "get_influence": "Call distances() or plot_outliers() on PCR, PLSR or SPCR "
    "results, and get_influence() on those of OLS.fit.",
    "get_robustcov_results": "Fit again with cov_type= or groups=.",
}


class only_if:
    """Decorate a method or property that exists only where a condition holds."""

    def __init__(self, condition: Callable[[Any], object], otherwise: str) -> None:
        self.condition, self._otherwise = condition, otherwise

    def __call__(self, member: Any) -> Any:
        self._member = member
        return self

    def __get__(self, owner: Any, kind: type | None = None) -> Any:
        if owner is not None and not self.condition(owner):
            raise AttributeError(self._otherwise)
        return self._member.__get__(owner, kind)


def offered(owner: object) -> set[str]:
    """Return the names of an object's own attributes that work for it."""
    members = inspect.getmembers_static(type(owner))
    limited = {name: one for name, one in members if isinstance(one, only_if)}
    absent = {name for name, one in limited.items() if not one.condition(owner)}
    return set(object.__dir__(owner)) - INTERNAL - absent


def held_out(measure: str, doc: str) -> Any:
    """Return a property for one of a likelihood's held-out measures."""
    doc += " Every row is held out."
    return property(lambda self: self._results._cv[measure], doc=doc)


class Measures:
    """One family's view of some results.

    Each public name that a subclass adds becomes a name of the results. The names here
    are what the results ask of the family.
    """

    # Pooled fits have the names that need only coefficients and predictions, and the
    # mean of those that only describe a fit.
    from_coefficients: ClassVar[tuple[str, ...]] = ("validate",)
    averaged: ClassVar[tuple[str, ...]] = ()

    of_any_family: ClassVar[set[str]] = set()

    def __init_subclass__(cls) -> None:
        Measures.of_any_family.update(filter(cls.has, dir(cls)))

    def __init__(self, results: Any) -> None:
        self._results, self._model = results, results.model
        self._inference, self._family = results.inference, results.model.family
        self._has_components = bool(results._parts)

    @classmethod
    def has(cls, name: str) -> bool:
        """Tell whether this family gives results the name."""
        return hasattr(cls, name) and not hasattr(Measures, name) and name[0] != "_"

    def names(self) -> list[str]:
        """Return those names that work for these results."""
        return sorted(filter(self.has, offered(self)))

    def outcome_facts(self) -> dict[str, Any]:
        return {}

    def fit_facts(self) -> dict[str, Any]:
        """Return the summary's measures of fit, which pooled results have too."""
        raise NotImplementedError

    def further_facts(self) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        """Return one fit's others: for the left, and before and after the test."""
        return {}, {}, {}

    def notes(self) -> list[str]:
        return []

    def method_sentences(self) -> list[str]:
        """Return the paragraph's sentences on how this family was fitted."""
        return []

    def prediction(self, linear: Any) -> Any:
        """Turn the linear predictor, with its intervals, into this family's own."""
        return linear


class PredictionMeasures(Measures):
    """What a family offers whose fits predict one value for each row."""

    def performance(self, alpha: float = 0.05) -> pd.DataFrame:
        """Say how well the fit predicts new rows, and what the predictors add.

        Returns
        -------
        DataFrame
            A row for each held-out measure, with its ``value``, ``ci_lower`` and
            ``ci_upper``. With covariates, ``covariates_only`` is that of their own
            model in the same folds. ``gain``, between ``gain_lower`` and
            ``gain_upper``, is positive if the predictors improve on it.
        """
        scores, raised = self._scored(1 + bool(self._model.design.covariate_names))
        units = self._inference.resampling.units
        return performance_frame(scores, units, alpha, raised)

    def _scored(self, n_models: int) -> Scored:
        """Return the measures of the fit and of any covariates, and `inflations`."""
        raise NotImplementedError

    def _new_rows(
        self, new: Any, endog: Any, weights: Any, predicted: Any, status: Any = None
    ) -> pd.DataFrame:
        """Tabulate new rows with their predictions, and those by any covariates."""
        design, sample = self._model.design, self._model.sample
        table = new_rows(self._results, new, endog, weights, status)
        table["predicted"] = np.asarray(predicted)
        if design.covariate_names:
            covariates, _, y = sample.rows()
            y = y[:, [self._inference.fit.response]]
            own = Sample.of(covariates, y, weights=sample.weights)
            fit = self._model.outcome.fit_columns(own)
            given = design.encode(new, np.arange(0))[1]
            eta = evaluate(fit.sample, fit.coefficients, (given[:, :0], given))
            table["covariates_only"] = fit.mean(eta)
        return table


class LikelihoodMeasures(PredictionMeasures):
    """What every fit by a likelihood reports.

    The held-out measures come from fits without each of up to ten blocks of rows, with
    any tuning and calibration repeated.
    """

    averaged: ClassVar[tuple[str, ...]] = ("n_events", "calibration_slope")

    n_events: int = forwarded("_likelihood.n_events", "The number of events.")
    _likelihood = forwarded("_model.outcome.likelihood", "That of the rows fitted.")

    @only_if(lambda self: self._has_components, "Only components are calibrated.")
    @property
    def calibration_slope(self) -> float:
        """What the slopes were multiplied by, to calibrate held-out predictions."""
        return self._inference.fit.shrinkage

    @property
    def predictions_cv(self) -> pd.Series:
        """What ``predict`` gives each row when it is held out."""
        values = self._likelihood.fitted(self._inference.risks.eta)
        return pd.Series(values, self._model.design.index, copy=True)

    def _ratios(self, alpha: float) -> pd.DataFrame:
        frame = self._results.summary_frame(alpha)
        with np.errstate(over="ignore"):
            ratios = np.exp(frame[["coef", "ci_lower", "ci_upper"]])
        name = self._family.ratio.replace(" ", "_")
        ratios = ratios.rename(columns={"coef": name}).assign(pvalue=frame["pvalue"])
        kind = "shrunken, for" if self._results._shrunken else "for"
        return ratios.rename_axis(columns=f"{kind} {Narrative(self._results).event}")

    def _scores(self, risks: HeldOutRisks) -> dict[str, Measure]:
        """Return the measures of some held-out predictions, the chief one first."""
        raise NotImplementedError

    def _scored(self, n_models: int) -> Scored:
        outcome, risks = self._model.outcome, self._inference.risks
        each = [risks, risks.covariates_only or risks]
        at = risks.eta[None], risks.weights[None]
        null = outcome.null_predictor(self._model.sample)
        raised = inflations(
            np.array([self._inference.fit.linear_predictor, null]),
            np.array([one.eta for one in each]),
            self._likelihood.residuals(*at)[0] * risks.weights,
            self._likelihood.variances(*at)[0] * risks.weights,
        )
        return [self._scores(one) for one in each[:n_models]], raised

    def outcome_facts(self) -> dict[str, Any]:
        event, count = self._model.design.event, self._results.n_events
        return {} if event is None else {"Event": str(event), "No. Events": count}

    def fit_facts(self) -> dict[str, Any]:
        labels = self._family.held_out.items()
        found = {label: getattr(self._results, name) for name, label in labels}
        firth = self._inference.fit.is_penalized and "Firth" in self._family.penalty
        return {"Model": self._family.label + " (Firth)" * firth, **found}

    def further_facts(self) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        results, slope = self._results, {}
        if self._has_components and self._inference.reduction.rule.supervised:
            slope["Calibration Slope"] = self.calibration_slope
        after = {"Log-Likelihood": results.llf, "Covariance Type": results.cov_type}
        return {}, slope, after

    def notes(self) -> list[str]:
        note = (
            f"The predictors' {self._family.ratio}s are shrunken towards 1, and shared "
            "among correlated ones. associations gives each one's own."
        )
        return [note] if self._results._shrunken else []

    def method_sentences(self) -> list[str]:
        fit, text = self._inference.fit, []
        if fit.is_penalized:
            text.append(f"The estimates used {self._family.penalty}.")
        if fit.shrinkage < 1:
            text.append(
                "Against overfitting, the slopes were multiplied by the calibration "
                f"slope of held-out predictions, {apa.number(fit.shrinkage)}."
            )
        return text

    def prediction(self, linear: Any) -> Any:
        return RiskPredictions(linear, self._inference.fit.mean)
