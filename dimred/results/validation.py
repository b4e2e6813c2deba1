"""The report of how a fit does on rows that it has not seen."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from dimred.arrays import ratio
from dimred.numerics.outcomes.measures import Measure
from dimred.numerics.sample.sample import kish_size
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa
from dimred.report.rounding import format_column
from dimred.results.narrative import in_sentence
from dimred.results.performance import performance_frame

UNBOUNDED = ("rmsep", "bias", "sep", "rpd", "log_loss", "deviance")
TITLE, MOST_LISTED = "Validation on New Rows", 10
OUTCOME_COLUMNS = ["measured", "event", "predicted"]


def new_rows(
    results: Any, new: Any, endog: Any, weights: Any, status: Any = None
) -> pd.DataFrame:
    """Begin a `Validation`'s table, leaving ``predicted`` to be filled in."""
    model, design = results.model, results.model.design
    rows, index = results._rows_to_predict(new)
    if new is None or (endog is None and isinstance(new, np.ndarray | list)):
        raise TypeError(
            "validate needs new rows and their responses: a frame with both, or "
            "validate(X_new, y_new)."
        )
    column = design.status_column if status is None else status
    is_named = isinstance(column, str) and column in getattr(new, "columns", ())
    if endog is not None and is_named:
        status = np.asarray(new[column])
    y, events = design.observed(new if endog is None else endog, status)
    if len(y) != len(index):
        raise ValueError(
            f"There are {len(index):,} new rows, but {len(y):,} values in endog."
        )
    labelled = all(isinstance(v, pd.Series | pd.DataFrame) for v in (new, endog))
    if labelled and not endog.index.equals(index):
        raise ValueError(
            "The new rows and endog have different indexes. Align them, or pass "
            "endog.to_numpy() to pair them by position."
        )
    given = {"measured": y[:, results._fit.response], "event": events}
    given |= {"predicted": np.nan, "weight": design.new_weights(new, weights)}
    columns = {name: values for name, values in given.items() if values is not None}
    if results._reach:
        columns |= results._reach.of_new(rows).columns
    if results.inference.resampling.groups is not None:
        is_given = model._groups in getattr(new, "columns", ())
        columns["group"] = new[model._groups].to_numpy() if is_given else None
    return pd.DataFrame(columns, index)


class Validation(Displayed):
    """What the test-set reports of every kind of outcome share.

    ``table`` holds each complete new row's outcome and prediction, any ``distances``
    from components, any ``weight``, which counts in every measure, and any prediction
    by the ``covariates_only``. It has ``nobs`` rows; ``n_dropped`` lacked a value.
    """

    measures: ClassVar[dict[str, str]]  # the attributes shown, with their labels
    _legend = ""  # what they mean, if the labels do not say

    def __init__(self, response: str, table: pd.DataFrame) -> None:
        outcome = table.columns.intersection([*OUTCOME_COLUMNS, "weight", "entry"])
        self._is_used = table[outcome].notna().all(axis=1).to_numpy()
        self.endog_names, self.table = response, table[self._is_used]
        self.nobs, self.n_dropped = len(self.table), len(table) - len(self.table)
        if not self.nobs:
            raise ValueError(
                f"No new row has both {response!r} and all the predictors, so there is "
                "nothing to validate. distances() checks rows without a response."
            )
        self._weights = np.asarray(self.table.get("weight", np.ones(self.nobs)))
        vars(self).update({name: own.value for name, own in self._scores().items()})

    def _columns(self, *names: str) -> Any:
        return *self.table[list(names)].to_numpy().T, self._weights

    def _mean(self, values: Any, where: Any = True) -> float:
        """Average a value over the rows, or over some; NaN if there are none."""
        counted = self._weights * np.asarray(where)
        return float(ratio(counted @ np.asarray(values), counted.sum(), np.nan))

    def _scores(self, column: str = "predicted") -> dict[str, Measure]:
        """Return the measures of a column of predictions, the chief one first."""
        raise NotImplementedError

    def performance(self, alpha: float = 0.05, *, groups: Any = None) -> pd.DataFrame:
        """Return the measures with intervals, as a fit's ``performance`` does.

        ``groups`` labels each new row's cluster. The default is the column that was
        named in ``fit`` or ``from_formula``.
        """
        labels = self.table.get("group", pd.RangeIndex(self.nobs))
        if groups is not None:
            if np.ndim(groups) != 1 or len(groups) != len(self._is_used):
                raise ValueError(
                    f"groups needs a label for each of the {len(self._is_used):,} new "
                    "rows, as in groups=new['site']."
                )
            labels = np.asarray(groups)[self._is_used]
        if (units := pd.factorize(labels)[0]).min() < 0:
            raise ValueError(
                "The intervals need every new row's group. Pass their labels, as in "
                "performance(groups=new['site']), or new.index if each is its own."
            )
        given = self.table.columns.intersection(["predicted", "covariates_only"])
        return performance_frame(list(map(self._scores, given)), units, alpha)

    @property
    def outliers(self) -> pd.Index:
        """The labels of the rows that lie outside the model."""
        flags = self.table.get("outlier", np.zeros(self.nobs, dtype=bool))
        return self.table.index[flags]

    def _notes(self) -> list[str]:
        notes = [self._legend] * bool(self._legend)
        notes += ["Every measure uses the rows' weights."] * ("weight" in self.table)
        outside = (
            "A row is outside the model if its predictors are unlike those of the rows "
            "fitted; excess is the multiple of the limit that it reaches. Such rows "
            "count in every measure."
        )
        return notes + [outside] * bool(len(self.outliers))

    def summary(self) -> Summary:
        """Show the measures, and name the rows that lie outside the model."""
        left = {"Dep. Variable": self.endog_names, "No. Observations": self.nobs}
        if self.n_dropped:
            left["Rows Dropped"] = self.n_dropped
        if "weight" in self.table:
            left["Effective Size (Kish)"] = kish_size(self._weights)
        if "outlier" in self.table:
            left["Outside the Model"] = len(self.outliers)
        right = {label: getattr(self, name) for name, label in self.measures.items()}
        blocks: list[Facts | Table] = [Facts(left | right)]
        last = "plot() shows where they go wrong."
        if count := len(self.outliers):
            far = self.table[self.table["outlier"]].nlargest(MOST_LISTED, "excess")
            title = "Furthest Outside the Model"
            blocks.append(Table(far.filter([*OUTCOME_COLUMNS, "excess"]), title))
            last = (
                f"Predictions may be poor for {count:,} of them, whose predictors are "
                "unlike those of the rows fitted."
            )
        chief = self._stated(lambda name, value: format_column([value])[0])[:1]
        rows, name = apa.count(self.nobs, "new row"), self.endog_names
        first = f"In {rows}, the predictions of {name} have {apa.listing(chief)}."
        return Summary(TITLE, blocks, self._notes(), [first, last])

    def _stated(self, style: Callable[[str, float], str]) -> list[str]:
        """State the measures that these rows allow, but no counts; the chief first."""
        return [
            f"{in_sentence(label)} = {style(name, value)}"
            for name, label in self.measures.items()
            if isinstance(value := getattr(self, name), float) and np.isfinite(value)
        ]

    def paragraph(self) -> Paragraph:
        """Write up the validation, in APA style."""
        styles = dict.fromkeys(UNBOUNDED, apa.number)
        each = self._stated(lambda name, value: styles.get(name, apa.share)(value))
        return Paragraph.of(
            f"We validated the model of {self.endog_names} on "
            f"{apa.count(self.nobs, 'case')} that had no part in fitting it.",
            f"The predictions had {apa.listing(each)}.",
        )
