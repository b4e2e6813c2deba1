"""The report of a cross-validation."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dimred.arrays import Floats, ratio
from dimred.inference.tuning.error_curve import ErrorCurve
from dimred.report import Displayed, Facts, Paragraph, Summary, Table, apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.family_measures import offered, only_if

MIN_COUNTS_SHOWN = 21
LOSS_LABELS = {
    "rmsep": "Cross-validated error (RMSEP)",
    "deviance": "Cross-validated deviance",
}
NO_SQUARES = "Squared errors have no meaning with this family. Use deviance."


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

    def __init__(
        self, model: Any, curve: ErrorCurve, folds: str, chosen: int | None = None
    ) -> None:
        self._model, self._curve, self._folds = model, curve, folds
        self.n_components = curve.best_count if chosen is None else chosen
        self._counts = pd.RangeIndex(curve.loss_sums.shape[1], name="n_components")
        self._by_squares = model.outcome.is_linear
        self._loss = curve.loss_sums.sum(axis=0)[:, : None if self._by_squares else 1]

    def __dir__(self) -> list[str]:
        return list(offered(self))

    def _labelled(self, values: Floats, name: str) -> Any:
        if values.shape[1] == 1:
            return pd.Series(values[:, 0], self._counts, name=name, copy=True)
        names = self._model.design.response_names
        return pd.DataFrame(values, self._counts, names, copy=True)

    @only_if(lambda self: self._by_squares, NO_SQUARES)
    @property
    def press(self) -> pd.Series:
        """The sum of squared held-out errors."""
        return self._labelled(self._loss, "press")

    @only_if(lambda self: self._by_squares, NO_SQUARES)
    @property
    def rmsep(self) -> pd.Series:
        """The root mean squared error of prediction."""
        return self._labelled(np.sqrt(self._loss / self._model.sample.nobs), "rmsep")

    @only_if(lambda self: self._by_squares, NO_SQUARES)
    @property
    def rsquared(self) -> pd.Series:
        """One less the held-out error's share of the total sum of squares."""
        total = self._model.sample.norm[self._model.sample.n_predictors :] ** 2
        return self._labelled(1 - self._loss / total, "rsquared")

    @only_if(lambda self: not self._by_squares, "Use rmsep for a numeric response.")
    @property
    def deviance(self) -> pd.Series:
        """Minus twice an average row's held-out log-likelihood, before calibration."""
        return self._labelled(self._loss / self._model.sample.nobs, "deviance")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each row's held-out prediction, with a column for each count."""
        design, outcome, columns = self._model.design, self._model.outcome, self._counts
        if (eta := self._curve.predictions) is None:
            roots = np.sqrt(self._model.sample.row_weights)[:, None, None]
            values = design.y[:, None] - np.asarray(self._curve.errors) / roots
        elif outcome.log_chances:
            values = np.exp(outcome.log_chances(eta, np.arange(len(eta))))
        else:
            values = outcome.likelihood.fitted(eta.T).T
        values = values.swapaxes(1, 2).reshape(design.nobs, -1)
        if len(design.fitted_names) > 1:
            columns = pd.MultiIndex.from_product([design.fitted_names, columns])
        return pd.DataFrame(values, design.index, columns)

    def summary(self) -> Summary:
        """Tabulate the error of each count, marking the choice."""
        lowest = int(np.argmin(self._curve.pooled()[0]))
        names = ["rmsep", "rsquared"] if self._by_squares else ["deviance"]
        parts = [getattr(self, name) for name in names]
        if parts[0].ndim > 1:
            parts = [p.add_prefix(f"{n} ") for n, p in zip(names, parts, strict=True)]
        shown = max(MIN_COUNTS_SHOWN, self.n_components + 3, lowest + 3)
        table = pd.concat(parts, axis=1).head(shown)
        marked = table.iloc[:, : self._loss.shape[1]].isna()
        marked.loc[self.n_components] = True
        facts = Facts({"Folds": self._folds, "Components chosen": self.n_components})
        title = f"{type(self._model).__name__} Cross-Validation"
        count = apa.count(self.n_components, "component")
        chosen = f"Cross-validation chooses {count}, marked below: {self._rule}."
        best = f"Held-out rows are predicted best with {lowest}."
        if not lowest:
            best = "No count predicts held-out rows better than none does."
        losses = Table(table, marked=marked, note="The number chosen is in bold.")
        return Summary(title, [facts, losses], [], [chosen, best])

    @property
    def _rule(self) -> str:
        if not self._curve.margin:
            return "the count with the lowest deviance"
        margin = "one" if self._curve.margin == 1 else "half a"
        loss = "error" if self._by_squares else "deviance"
        return f"the fewest within {margin} standard error of the lowest {loss}"

    def paragraph(self) -> Paragraph:
        """Write up the choice of a count, in APA style."""
        name = self._model.family.loss
        losses = pd.DataFrame(getattr(self, name)).loc[self.n_components]
        return Paragraph.of(
            f"We chose the number of components by {self._folds} cross-validation (N = "
            f"{self._model.sample.nobs:,}), as {self._rule}.",
            f"This gave {apa.count(self.n_components, 'component')}, with a held-out "
            f"{name.upper() if self._by_squares else name} of "
            f"{apa.listing([apa.number(loss) for loss in losses])}.",
        )

    def plot(self, *, ax: Panel = None) -> Figure:
        """Plot the error by count, with its standard error and the choice."""
        name, (mean, error) = self._model.family.loss, self._curve.pooled()
        loss, power = getattr(self, name), 0.5 if self._by_squares else 1.0
        se = loss * power * ratio(error, mean) if loss.ndim == 1 else None
        label = LOSS_LABELS[name]
        return plots.cross_validation(loss, self.n_components, se, label, ax)
