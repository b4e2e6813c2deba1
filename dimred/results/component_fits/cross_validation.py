"""The report of a cross-validation."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from dimred.inference.tuning.error_curve import ErrorCurve
from dimred.numerics.arrays import Floats, ratio
from dimred.report import Displayed, Facts, Summary, Table, plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MIN_COUNTS_SHOWN = 21


class CrossValidation(Displayed):
    """Held-out error by number of components, from zero.

    With several responses, each Series below is a frame with a column for each.

    Attributes
    ----------
    n_components : int
        The fewest, at least one, within one standard error of the lowest error.

    Examples
    --------
    >>> import dimred
    >>> model = dimred.PCR.from_formula("kbit ~ .", dimred.datasets.load_kbit())
    >>> model.cross_validate(4).predictions.shape
    (13, 5)
    """

    _rule = "the fewest within one standard error of the lowest error"

    def __init__(
        self, model: Any, curve: ErrorCurve, folds: str, chosen: int | None = None
    ) -> None:
        self._model, self._curve, self._folds = model, curve, folds
        self.n_components = curve.best_count if chosen is None else chosen
        self._counts = pd.RangeIndex(curve.press.shape[1], name="n_components")
        self._press = curve.press.sum(axis=0)

    def _labelled(self, values: Floats, name: str) -> Any:
        if values.shape[1] == 1:
            return pd.Series(values[:, 0], self._counts, name=name, copy=True)
        return pd.DataFrame(
            values, self._counts, self._model.design.response_names, copy=True
        )

    @property
    def press(self) -> pd.Series:
        """The sum of squared held-out errors."""
        return self._labelled(self._press, "press")

    @property
    def rmsep(self) -> pd.Series:
        """The root mean squared error of prediction."""
        return self._labelled(np.sqrt(self._press / self._model.sample.nobs), "rmsep")

    @property
    def rsquared(self) -> pd.Series:
        """One less the held-out error's share of the total sum of squares."""
        sample = self._model.sample
        return self._labelled(
            1 - self._press / sample.norm[sample.n_predictors :] ** 2, "rsquared"
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each row's held-out prediction, with a column for each count."""
        design, columns = self._model.design, self._counts
        values = self._predictions().swapaxes(1, 2).reshape(design.nobs, -1)
        if len(design.response_names) > 1:
            columns = pd.MultiIndex.from_product([design.response_names, columns])
        return pd.DataFrame(values, design.index, columns)

    def _predictions(self) -> Floats:
        errors = self._curve.errors
        assert errors is not None
        if (weights := self._model.sample.weights) is not None:
            errors = errors / np.sqrt(weights)[:, None, None]
        return self._model.design.y[:, None] - errors

    def _measures(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the summary's losses, and what stands beside them."""
        rmsep, rsquared = pd.DataFrame(self.rmsep), pd.DataFrame(self.rsquared)
        if rmsep.shape[1] == 1:
            return rmsep, rsquared
        return rmsep.add_prefix("rmsep "), rsquared.add_prefix("rsquared ")

    def summary(self) -> Summary:
        """Tabulate the error of each count, marking the choice."""
        rmsep, rsquared = self._measures()
        lowest = int(np.argmin(self._curve.pooled()[0]))
        rmsep = rmsep.head(max(MIN_COUNTS_SHOWN, self.n_components + 3, lowest + 3))
        marked = rmsep.isna()
        marked.loc[self.n_components] = True
        facts = Facts({"Folds": self._folds, "Components chosen": self.n_components})
        note = f"Marked: {self._rule}."
        title = f"{type(self._model).__name__} Cross-Validation"
        return Summary(
            title, [facts, Table(rmsep.join(rsquared), marked=marked)], [note]
        )

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Plot the error by count, with its standard error and the choice."""
        rmsep, se = self.rmsep, None
        if rmsep.ndim == 1:
            mean, error = self._curve.pooled()
            se = rmsep * ratio(error, 2 * mean)
        return plots.cross_validation(rmsep, chosen=self.n_components, se=se, ax=ax)


if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class DevianceCurve(CrossValidation):
    """Held-out deviance by number of components, before any calibration.

    Examples
    --------
    >>> import dimred
    >>> df = dimred.datasets.load_kbit(nobs=100)
    >>> df["high"] = df.pop("kbit") > 100
    >>> model = dimred.PCR.from_formula("high ~ .", df, family="binomial")
    >>> model.cross_validate(3).deviance.index.tolist()
    [0, 1, 2, 3]
    """

    _rule = "the fewest within half a standard error of the lowest deviance"

    @property
    def deviance(self) -> pd.Series:
        """Minus twice the held-out log-likelihood, for an average row."""
        return self._labelled(self._press / self._model.sample.nobs, "deviance")

    def _meaningless(self) -> NoReturn:
        raise AttributeError(
            f"Squared errors have no meaning with family={self._model.family!r}. Use "
            "deviance."
        )

    press = rmsep = rsquared = property(_meaningless)

    def _predictions(self) -> Floats:
        assert self._curve.predictions is not None
        return self._model.outcome.likelihood.mean(self._curve.predictions)

    def _measures(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return pd.DataFrame(self.deviance), pd.DataFrame(index=self._counts)

    def plot(self, *, ax: Axes | None = None) -> Figure:
        """Plot the deviance by count, with its standard error and the choice."""
        (mean, error), deviance = self._curve.pooled(), self.deviance
        return plots.cross_validation(
            deviance,
            chosen=self.n_components,
            se=deviance * error / mean,
            label="Cross-validated deviance",
            ax=ax,
        )


def curve_report(family: str) -> type[CrossValidation]:
    """Return the class that reports this family's cross-validation."""
    return CrossValidation if family == "gaussian" else DevianceCurve
