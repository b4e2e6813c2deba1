"""The report of how a fit does on rows that it has not seen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from dimred.design import Design
from dimred.numerics.arrays import Floats, ratio
from dimred.report import Displayed, Facts, Summary, Table, plots
from dimred.report.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LISTED = 10
OUTCOME_COLUMNS = ["measured", "event", "predicted"]


def observed(
    design: Design, new: Any, endog: Any, index: pd.Index, status: Any = None
) -> tuple[Floats, Floats | None]:
    """Return the responses and any status of the new rows that ``index`` labels."""
    if new is None or (endog is None and isinstance(new, np.ndarray | list)):
        raise TypeError(
            "validate needs new rows and their responses: a frame with both, or "
            "validate(X_new, y_new)."
        )
    column = design.status_column if status is None else status
    if (
        endog is not None
        and isinstance(column, str)
        and column in getattr(new, "columns", ())
    ):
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
    return y, events


class Validation(Displayed):
    """What the test-set reports of every kind of outcome share.

    Attributes
    ----------
    table : DataFrame
        Each complete new row's outcome and prediction and, for a fit with components,
        its ``distances``.
    nobs, n_dropped : int
        The rows used, and those left out for a missing value.
    """

    measures: ClassVar[dict[str, str]]
    """The attributes that the summary shows, with their labels."""

    def __init__(self, response: str, table: pd.DataFrame) -> None:
        outcome = table.columns.intersection(OUTCOME_COLUMNS)
        self.endog_names, self.table = response, table.dropna(subset=outcome)
        self.nobs, self.n_dropped = len(self.table), len(table) - len(self.table)
        if not self.nobs:
            raise ValueError(
                f"No new row has both {response!r} and all the predictors, so there is "
                "nothing to validate. distances() checks rows without a response."
            )

    @property
    def outliers(self) -> pd.Index:
        """The labels of the rows that lie outside the model."""
        flags = self.table.get("outlier", np.zeros(self.nobs, dtype=bool))
        return self.table.index[flags]

    def notes(self) -> list[str]:
        """Return the summary's notes."""
        if not len(self.outliers):
            return []
        return [
            "A row is outside the model if its predictors are unlike those of the rows "
            "fitted; excess is the multiple of the limit that it reaches. Such rows "
            "count in every measure."
        ]

    def summary(self) -> Summary:
        """Show the measures, and name the rows that lie outside the model."""
        left = {"Dep. Variable": self.endog_names, "No. Observations": self.nobs}
        if self.n_dropped:
            left["Rows Dropped"] = self.n_dropped
        if "outlier" in self.table:
            left["Outside the Model"] = len(self.outliers)
        right = {label: getattr(self, name) for name, label in self.measures.items()}
        blocks: list[Facts | Table] = [Facts(left | right)]
        if len(self.outliers):
            far = self.table[self.table["outlier"]].nlargest(MOST_LISTED, "excess")
            title = "Furthest Outside the Model"
            blocks.append(Table(far.filter([*OUTCOME_COLUMNS, "excess"]), title))
        return Summary("Validation on New Rows", blocks, self.notes())


class LinearValidation(Validation):
    """The errors of a fit's predictions for new rows, each of which counts once.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.PLSR.from_formula("kbit ~ .", df.iloc[:80]).fit()
    >>> list(res.validate(df.iloc[80:]).table)[:4]
    ['measured', 'predicted', 'obs_ci_lower', 'obs_ci_upper']
    """

    measures: ClassVar = {
        "rmsep": "RMSEP",
        "bias": "Bias",
        "sep": "SEP",
        "rsquared": "R-squared",
        "rpd": "RPD",
        "coverage": "Coverage",
    }

    def __init__(self, response: str, table: pd.DataFrame, alpha: float) -> None:
        super().__init__(response, table)
        self._measured, self._level = self.table["measured"], 1 - alpha
        self._errors = self.table["predicted"] - self._measured
        self._limits = self.table[["obs_ci_lower", "obs_ci_upper"]]

    @property
    def rmsep(self) -> float:
        """The root mean squared error of prediction, in the response's units."""
        return float(np.sqrt(np.mean(self._errors**2)))

    @property
    def bias(self) -> float:
        """The mean of the predicted less the measured values."""
        return float(self._errors.mean())

    @property
    def sep(self) -> float:
        """The standard error of prediction: the errors' standard deviation."""
        return float(self._errors.std())

    @property
    def rsquared(self) -> float:
        """One less the squared errors' share of the new responses' variance."""
        return float(1 - ratio(self.rmsep**2, self._measured.var(ddof=0), np.nan))

    @property
    def rpd(self) -> float:
        """The new responses' standard deviation over the RMSEP."""
        return float(ratio(self._measured.std(), self.rmsep, np.nan))

    @property
    def coverage(self) -> float:
        """The share of the measured values that lie in their prediction intervals."""
        lower, upper = self._limits.to_numpy().T
        inside = self._measured.between(lower, upper)
        return float(inside.where(~np.isnan(lower)).mean())

    def notes(self) -> list[str]:
        """Return the summary's notes."""
        return [
            "RMSEP is the root mean squared error, Bias the mean of predicted less "
            "measured, and SEP the errors' standard deviation. RPD is the measured "
            "values' standard deviation over RMSEP. Coverage is the share of them "
            f"inside their {100 * self._level:g}% prediction intervals.",
            *super().notes(),
        ]

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Plot predicted against measured values, marking rows outside the model."""
        return plots.predictions(
            self._measured.rename(self.endog_names),
            self.table["predicted"],
            intervals=self._limits,
            level=self._level,
            outlier=self.table.get("outlier"),
            measures={"RMSEP": self.rmsep, "Bias": self.bias, "R²": self.rsquared},
            ax=ax,
        )


class MultiValidation(Displayed):
    """A `LinearValidation` of each of several responses, as ``validation["y"]``.

    Each measure, such as ``rmsep``, is a Series here.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> res = dimred.PLSR.from_formula("kbit + CALPEng ~ .", df.iloc[:80]).fit(2)
    >>> res.validate(df.iloc[80:]).rmsep.index.tolist()
    ['kbit', 'CALPEng']
    """

    def __init__(self, each: dict[str, Any]) -> None:
        self._each = each

    def __getitem__(self, response: str) -> LinearValidation:
        return self._each[str(response)]

    def __getattr__(self, name: str) -> Any:
        if name not in ("nobs", *LinearValidation.measures):
            raise AttributeError(
                f"The validation of several responses has no {name!r}. Take one "
                "response first, as in validation['y']."
            )
        return pd.Series({y: getattr(one, name) for y, one in self._each.items()})

    def summary(self) -> Summary:
        """Tabulate the measures of each response."""
        labels = {"nobs": "Rows", **LinearValidation.measures}
        frame = pd.DataFrame({label: getattr(self, n) for n, label in labels.items()})
        notes = dict.fromkeys(n for one in self._each.values() for n in one.notes())
        frame["Outside"] = [len(one.outliers) for one in self._each.values()]
        return Summary("Validation on New Rows", [Table(frame)], list(notes))

    def plot(self) -> Figure:
        """Plot predicted against measured values, in a panel for each response."""
        panels = canvas.panels(len(self._each))
        for one, ax in zip(self._each.values(), panels, strict=True):
            one.plot(ax=ax)
        return canvas.figure_of(panels[0])
