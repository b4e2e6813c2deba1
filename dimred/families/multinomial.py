"""Several classes: discriminant analysis on components, which for PLSR is PLS-DA.

The rule sees an indicator of each class, and least squares fits those. Linear
discriminants of the scores and covariates then give the probabilities. What the scores
add to them is multiplied by one factor, fitted to held-out rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import special

from dimred.arrays import EPS, Floats, Ints, ratio, transposed
from dimred.design import Design
from dimred.families.family import FEWEST_EVENTS, Family, observed_classes
from dimred.inference.tuning.held_out_risks import LEAST_SLOPE
from dimred.numerics.equation import coefficients, evaluate, uncentred
from dimred.numerics.folds import FoldBatch
from dimred.numerics.outcomes.measures import Measure
from dimred.numerics.outcomes.outcome import HeldOut, SquaredError
from dimred.numerics.refits import fit_folds
from dimred.numerics.rules.rule import ComponentPath
from dimred.options import forwarded
from dimred.report import Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.family_measures import Measures
from dimred.results.multi_response import COEFFICIENTS, MultiResponseResults
from dimred.results.narrative import MOST_FINDINGS, Narrative, relation, software
from dimred.results.performance import inflations, performance_frame
from dimred.results.validation import Validation, new_rows

HALVINGS, DOUBT = 12, 0.25
HELD_OUT = "Classes of Held-Out Rows"
MODELS = "predicted", "covariates_only"
MEASURES = {
    "balanced_accuracy": "Balanced Accuracy",
    "accuracy": "Accuracy",
    "log_loss": "Log Loss",
}


@dataclass(frozen=True)
class Discriminants(SquaredError):
    """Least squares on the indicators (n, K), tuned by the discriminants' deviance."""

    indicators: Floats
    weights: Floats
    # On real data, any margin in favour of fewer components cost accuracy.
    is_linear, margin = False, 0.0

    @cached_property
    def shares(self) -> Floats:
        """Each class's share of the rows' weight."""
        return self.weights @ self.indicators / self.weights.sum()

    def working_response(
        self, y: Floats, covariates: Floats, weights: Floats | None
    ) -> Floats:
        return self.indicators

    def equations(self, sizes: Floats, left: Floats) -> tuple[Floats, Floats]:
        """Return what turns centred fitted indicators u into log odds: u A + b.

        ``sizes`` (..., K) are the classes', and ``left`` (..., K, K) holds the
        residuals' cross-products. Discriminants of the fitted values equal those of the
        columns behind them, by Woodbury's identity. One more row, at the mean and
        shared among the classes, keeps them finite if the scores separate the classes.
        """
        total, padded = sizes.sum(axis=-1, keepdims=True), sizes + self.shares
        level = sizes[..., None] * (sizes / total)[..., None, :]
        slopes = total[..., None] * np.linalg.inv(left + level + np.diag(self.shares))
        squares = np.diagonal(slopes, axis1=-2, axis2=-1) - total / padded
        return slopes, np.log(self.shares) - squares / 2

    def held_out(self, fold: FoldBatch, path: ComponentPath, by_row: bool) -> HeldOut:
        found, y = super().held_out(fold, path, True), fold.batch.y
        own, weights = self.indicators[fold.held.rows], self.weights[fold.held.rows]
        sizes = self.weights @ self.indicators - np.einsum("bh,bhq->bq", weights, own)
        units = ratio(1.0, fold.y_scale)[:, None]
        effects, y = path.effects(y) * units, y * transposed(units)
        explained = np.cumsum(effects[..., None] * effects[..., None, :], axis=1)
        left = (y @ transposed(y))[:, None] - np.insert(explained, 0, 0.0, axis=1)
        slopes, levels = self.equations(sizes[:, None], left)
        centred = own - (sizes / sizes.sum(axis=1, keepdims=True))[:, None]
        fitted = centred[:, :, None] - found.errors / np.sqrt(weights)[..., None, None]
        eta = fitted.swapaxes(1, 2) @ slopes + levels[:, :, None]
        return replace(found, predictions=eta.swapaxes(1, 2))

    def factors(self, eta: Floats, rows: Ints) -> Floats:
        """Return the likeliest factor (k + 1,) for held-out log odds (r, k + 1, K).

        A quarter of a row is spread over the classes, or rows that are all classed
        rightly would ask for certainty.
        """
        eta, weights = np.ascontiguousarray(eta.T), self.weights[rows]
        doubt = DOUBT / len(self.weights)
        targets = self.indicators[rows] * (1 - doubt) + doubt * self.shares
        added = eta - eta[:, :1]
        wanted = np.einsum("qkr,rq->k", added, targets * weights[:, None])
        logs = np.full(eta.shape[1], np.log(LEAST_SLOPE) / 2)
        for step in -np.log(LEAST_SLOPE) / 4 * 0.5 ** np.arange(HALVINGS):
            chances = special.softmax(eta[:, :1] + np.exp(logs)[:, None] * added, 0)
            reached = np.einsum("qkr,qkr->kr", chances, added) @ weights
            logs += np.where(reached < wanted, step, -step)
        return np.exp(logs)

    def log_chances(self, eta: Floats, rows: Ints) -> Floats:  # type: ignore[override]
        """Return the calibrated log probabilities of such log odds."""
        added = self.factors(eta, rows)[:, None] * (eta - eta[:, :1])
        return special.log_softmax(eta[:, :1] + added, axis=2)


class ClassMeasures(Measures):
    """What one class's results offer."""

    from_coefficients, averaged = (), ("r2y",)

    @property
    def r2y(self) -> float:
        """The share of the indicator's variance explained, beyond any covariates."""
        shares = self._inference.reduction.y_share
        return float(shares[:, self._inference.fit.response].sum())

    @property
    def q2_cv(self) -> float:
        """Q², the same share in held-out rows."""
        return float(self._inference.shared.retuned.q2[self._inference.fit.response])

    def fit_facts(self) -> dict[str, Any]:
        return {"R2Y": self._results.r2y, "Q2": self._results.q2_cv}

    def notes(self) -> list[str]:
        return [
            "A class's coefficients are those of least squares on its 0/1 indicator, "
            "as in PLS-DA. The results of all the classes give probabilities and "
            "discriminants."
        ]

    def prediction(self, linear: Any) -> Any:
        raise ValueError("Classes' probabilities have no intervals. Use predict.")


def _likeliest(chances: Floats, classes: pd.Index) -> pd.Categorical:
    codes = np.where(np.isnan(chances[:, 0]), -1, chances.argmax(axis=1))
    return pd.Categorical.from_codes(codes, classes)


class ClassValidation(Validation):
    """How well ``probabilities``, a column for each class, match the rows' classes.

    ``accuracy`` is the share classed rightly, and ``balanced_accuracy`` the mean
    `sensitivity`. ``log_loss`` is the mean negative log of the own class's probability.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=150)
    >>> df["band"] = df.pop("kbit").rank(method="first") // 51
    >>> model = dimred.PLSR.from_formula("band ~ .", df[:100], family="multinomial")
    >>> model.fit().validate(df[100:]).confusion.shape
    (3, 3)
    """

    measures: ClassVar = MEASURES

    def __init__(self, classes: pd.Index, table: pd.DataFrame, chances: Floats) -> None:
        """``chances`` (1 or 2, m, K) are the fit's, and then any covariates' own."""
        self._chances = dict(zip(MODELS, chances, strict=False))
        codes = table["measured"].fillna(-1).astype(int)
        table["measured"] = pd.Categorical.from_codes(codes, classes)
        table["predicted"] = _likeliest(chances[0], classes)
        if len(chances) > 1:
            table.insert(2, "covariates_only", _likeliest(chances[1], classes))
        super().__init__(classes.name, table)
        every_row = pd.DataFrame(chances[0], table.index, classes)
        self.probabilities = every_row[self._is_used]

    def _own(self, column: str = "predicted") -> Floats:
        return self._chances[column][self._is_used, self.table["measured"].cat.codes]

    def _scores(self, column: str = "predicted") -> dict[str, Measure]:
        codes, weights = self.table["measured"].cat.codes.to_numpy(int), self._weights
        right = self.table[column].cat.codes.to_numpy() == codes
        return {
            "balanced_accuracy": Measure.balanced(right, codes, weights),
            "accuracy": Measure.of_ratio("share", right * weights, weights),
            "log_loss": Measure.loss(-np.log(self._own(column).clip(EPS)), weights),
        }

    @property
    def confusion(self) -> pd.DataFrame:
        """The rows of each class, counted by their most probable class."""
        measured, predicted = self.table["measured"], self.table["predicted"]
        return pd.crosstab(measured, predicted, dropna=False)

    @property
    def sensitivity(self) -> pd.Series:
        """The share of each class's rows that are classed rightly."""
        labels, measured = self.probabilities.columns, self.table["measured"]
        right = self.table["predicted"] == measured
        return pd.Series([self._mean(right, measured == k) for k in labels], labels)

    def _table(self, title: str) -> Table:
        frame = self.confusion.rename(index=str, columns="as {}".format)
        frame["Sensitivity"] = self.sensitivity.to_numpy()
        frame = frame.rename_axis(index=None, columns=None)
        return Table(frame, title, shares=["Sensitivity"])

    def summary(self) -> Summary:
        """Show the measures and the confusion matrix."""
        plain = super().summary()
        return replace(plain, blocks=[*plain.blocks, self._table("Classes")])

    def plot(self, *, ax: Panel = None) -> Figure:
        """Plot the probability that each row was given of its own class."""
        classes = self.table["measured"].rename(self.endog_names)
        values = pd.Series(self._own(), classes.index, name="Probability of own class")
        return plots.by_class(values, classes, ax=ax)


class ClassResults(MultiResponseResults):
    """Results with ``family="multinomial"``; ``results["A"]`` holds one class's.

    ``params``, its tests and ``vip`` have a column for each class, and are of least
    squares on its indicator. Names that end in ``_cv`` come from held-out rows, with
    any tuning and the calibration repeated without them.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=150)
    >>> df["band"] = df.pop("kbit").rank(method="first") // 51
    >>> res = dimred.PLSR.from_formula("band ~ .", df, family="multinomial").fit()
    >>> res.predict(df).shape, res.balanced_accuracy_cv > 1 / 3
    ((150, 3), True)
    """

    _of_each = COEFFICIENTS
    _first: Any
    _kind, _kinds = "class", "classes"

    f_pvalue = forwarded("joint_pvalue", "The p-value of `permutation_test`.")
    confusion_cv = forwarded("_held_out.confusion", "Each class by its prediction.")
    accuracy_cv = forwarded("_held_out.accuracy", "The share of rows classed rightly.")
    log_loss_cv = forwarded("_held_out.log_loss", "See `ClassValidation`.")
    balanced_accuracy_cv = forwarded(
        "_held_out.balanced_accuracy", "The mean share of a class classed rightly."
    )

    def __init__(self, each: Sequence[Any]) -> None:
        # Imputed data have a fit for each frame, and the components of the first.
        by_class = [getattr(one, "fits", [one]) for one in each]
        super().__init__([fits[0] for fits in by_class])
        self._frames, design = by_class[0], self.model.design
        self.classes = pd.Index(design.classes, name=self.model.endog_names)
        self._each, self._first = dict(zip(self.classes, each, strict=True)), each[0]
        self._is_adjusted = bool(design.covariate_names)
        self._narrative = Narrative(self._first, f"the classes of {self.classes.name}")

    @cached_property
    def _blind(self) -> "ClassResults":
        """The fit whose predictors owe nothing to the classes, as imputed ones do."""
        if len(self._frames) == 1:
            return self
        return self._frames[0]._refitted(*self._first.inference.blind.problem)

    @property
    def permutation_test(self) -> Any:  # type: ignore[override]
        """The test that the predictors are unrelated to the classes."""
        return super(ClassResults, self._blind).permutation_test

    @cached_property
    def _equations(self) -> list[tuple[Any, Floats, float]]:
        return [(fit, *_discriminants(fit._shared)) for fit in self._frames]

    @property
    def calibration_slope(self) -> float:
        """What the scores' part of the log odds was multiplied by."""
        return float(np.mean([factor for *_, factor in self._equations]))

    @property
    def discriminants(self) -> pd.DataFrame:
        """The coefficients of each class's log probability, less the classes' mean."""
        each = [uncentred(own[0], fit.model.sample) for fit, own, _ in self._equations]
        mean = np.mean(each, axis=0)[self.model.exog_order]
        return pd.DataFrame(mean, self.model.exog_names, self.classes)

    def _chances(self, exog: Any) -> tuple[pd.Index, Floats]:
        """Return the probabilities (2, m, K) by the fit and by the covariates alone."""
        each = []
        for fit, own, _ in self._equations:
            rows, index = fit.model.encode(exog, fit._needed)
            each.append([evaluate(fit.model.sample, one, rows) for one in own])
        return index, special.softmax(each, axis=3).mean(axis=0)

    def predict(self, exog: Any = None) -> pd.DataFrame:
        """Return the probability of each class, for new rows or those fitted."""
        index, chances = self._chances(exog)
        return pd.DataFrame(chances[0], index, self.classes)

    fittedvalues = property(predict)

    def predict_class(self, exog: Any = None) -> pd.Series:
        """Return each row's most probable class; NaN if a predictor is missing."""
        index, chances = self._chances(exog)
        labels = _likeliest(chances[0], self.classes)
        return pd.Series(labels, index, name=self.classes.name)

    def validate(  # type: ignore[override]
        self, new: Any, endog: Any = None, *, weights: Any = None
    ) -> ClassValidation:
        """Compare predictions with the classes of rows that were not fitted."""
        table = new_rows(self._frames[0], new, endog, weights)
        chances = self._chances(new)[1][: 1 + self._is_adjusted]
        return ClassValidation(self.classes, table, chances)

    @cached_property
    def _log_odds_cv(self) -> Floats:
        """Held out, (2, n, K): the fit's, and those of the covariates alone."""
        outcome = self._blind.model.outcome
        found = np.empty((2, *outcome.indicators.shape))
        for held, eta in self._blind._shared.retuned.fits:
            rest = np.delete(np.arange(len(eta)), held)
            factor = outcome.factors(eta[rest], rest)[1]
            found[:, held] = np.array([1 - factor, factor]) @ eta[held], eta[held, 0]
        return found

    @cached_property
    def _held_out(self) -> ClassValidation:
        design = self._blind.model.design
        chances = special.softmax(self._log_odds_cv[: 1 + self._is_adjusted], axis=2)
        columns = {"measured": design.y[:, 0], "predicted": np.nan}
        table = pd.DataFrame(columns, design.index)
        if design.weights is not None:
            table["weight"] = design.weights
        return ClassValidation(self.classes, table, chances)

    def performance(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the held-out measures with intervals, and any gain over covariates."""
        blind, held = self._blind, self._held_out
        outcome, chances = blind.model.outcome, held.probabilities.to_numpy()
        logs = np.array([np.log(blind._chances(None)[1].clip(EPS)), self._log_odds_cv])
        # Only differences between the classes count, so centre on each row's mean.
        logs -= np.sum(logs * chances, axis=3, keepdims=True)
        fitted, held_out = logs.reshape(2, 2, -1)
        parts = np.array([outcome.indicators - chances, chances])
        parts *= outcome.weights[:, None]
        raised = inflations(fitted, held_out, *parts.reshape(2, -1))
        scores, units = map(held._scores, held._chances), blind._shared.resampling.units
        return performance_frame(list(scores), units, alpha, raised)

    @property
    def predictions_cv(self) -> pd.DataFrame:
        """What ``predict`` gives each row when it is held out."""
        return self._held_out.probabilities.copy()

    @property
    def r2y(self) -> float:
        """The mean share of an indicator's variance explained."""
        return float(np.mean([one.r2y for one in self._each.values()]))

    @property
    def q2_cv(self) -> float:
        """Q², the same share in held-out rows."""
        return float(self._blind._shared.retuned.q2.mean())

    def plot_predictions(self, *, ax: Panel = None) -> Figure:
        """Plot each row's held-out probability of its own class."""
        return self._held_out.plot(ax=ax)

    def _color(self, color: Any) -> pd.Series | None:
        design = self.model.design
        return observed_classes(design) if color is None else super()._color(color)

    def _fit_blocks(self, facts: dict[str, Any]) -> list[Facts | Table]:
        right = {f"CV {t}": getattr(self._held_out, n) for n, t in MEASURES.items()}
        right |= {"R2Y": self.r2y, "Q2": self.q2_cv}
        right["Calibration Slope"] = self.calibration_slope
        left = {"Dep. Variable": self.classes.name} | facts
        return [Facts(left | right, len(left)), self._held_out._table(HELD_OUT)]

    def _gain(self) -> list[str]:
        if not self._is_adjusted:
            return []
        alone, gain, lower, upper = self.performance().iloc[0, -4:]
        return [
            f"The covariates alone had a balanced accuracy of {apa.share(alone)}, so "
            f"the predictors' gain was {apa.share(gain)}, "
            f"{apa.interval(lower, upper, style=apa.share)}."
        ]

    def _findings(self) -> list[str]:
        right, chance = self._held_out.sensitivity, 1 / len(self)
        hardest = f"; {right.idxmin()} is the hardest, at {apa.percent(right.min())}"
        return [
            relation(self._narrative._link, self.f_pvalue),
            f"In new data the fit identifies {apa.percent(right.mean())} of each class "
            f"on average, against {apa.percent(chance)} by chance"
            f"{hardest * bool(chance < right.mean() < 1)}.",
            *self._gain(),
            "Correlated predictors share the credit here; to see which matter, use "
            "credible_sets."
            if self.f_pvalue < apa.LEVEL
            else "Do not trust a plot of the scores: even noise can separate there.",
            *self._warnings(),
        ][:MOST_FINDINGS]

    def paragraph(self) -> Paragraph:
        """Write the methods and results, in APA style."""
        sizes = [f"{k}, n = {n:,}" for k, n in self.confusion_cv.sum(axis=1).items()]
        return Paragraph.of(
            *self._narrative.methods(),
            f"The classes were {'; '.join(sizes)}.",
            "Their probabilities came from linear discriminants of the scores, "
            f"multiplied by {apa.number(self.calibration_slope)} to calibrate held-out "
            "predictions.",
            self._narrative.tested(self.f_pvalue, apa.p(self.f_pvalue)),
            f"The components reached R²Y = {apa.share(self.r2y)}, and cross-validation "
            f"gave Q² = {apa.share(self.q2_cv)}, balanced accuracy = "
            f"{apa.share(self.balanced_accuracy_cv)} and log loss = "
            f"{apa.number(self.log_loss_cv)}.",
            *self._gain(),
            software(),
        )

    def _paper_tables(self) -> list[Table]:
        return [self._held_out._table(HELD_OUT), *super()._paper_tables()]


def _discriminants(shared: Any) -> tuple[Floats, float]:
    """Return the fit's and the covariates' coefficients (2, P, K), and the factor."""
    choice, sample = shared.choice, shared.reduction.sample
    outcome, y, folds = choice.method.outcome, sample.y_root, shared.resampling.cv_folds
    effects = np.array([fit.effects for fit in shared.fits])
    alone = coefficients(sample, np.zeros((1, sample.n_predictors, y.shape[1])))[0]
    fitted = [alone, np.column_stack([fit.coefficients for fit in shared.fits])]
    left = np.array([y.T @ y, y.T @ y - effects @ effects.T])
    slopes, levels = outcome.equations(outcome.weights @ outcome.indicators, left)
    without, whole = np.insert(np.array(fitted)[:, 1:] @ slopes, 0, levels, axis=1)
    eta = fit_folds(folds, [choice.method], choice.count)[0].predictions
    factor = float(outcome.factors(eta[:, [0, -1]], folds.partition.rows)[1])
    found = np.array([without + factor * (whole - without), without])
    return found - found.mean(axis=2, keepdims=True), factor


class Multinomial(Family):
    """A response of two or more classes, without order."""

    name, link, response, measures = "multinomial", "logit", "classes", ClassMeasures
    method, label, loss = "analysis of variance", "discriminant", "deviance"
    held_out: ClassVar = {"q2_cv": "Cross-validated Q-squared"}

    def events(self, design: Design) -> Floats:
        return design.y[:, 0]

    def outcome(self, design: Design) -> Discriminants:
        labels = design.classes or ()
        indicators = np.eye(len(labels))[design.y[:, 0].astype(int)]
        if (sizes := indicators.sum(axis=0)).min() < FEWEST_EVENTS:
            raise ValueError(
                f"Too few rows of a class: {labels[sizes.argmin()]!r} has "
                f"{sizes.min():.0f} of the {design.nobs:,} used, and each class needs "
                f"at least {FEWEST_EVENTS}. Merge it with another, or leave it out."
            )
        weights = np.ones(design.nobs) if design.weights is None else design.weights
        return Discriminants(indicators, weights / weights.mean())

    def combined(self, each: Sequence[Any]) -> ClassResults:
        return ClassResults(each)
