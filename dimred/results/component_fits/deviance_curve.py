"""The report of a cross-validation, for a binary or survival outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import pandas as pd

from dimred.numerics.arrays import Floats
from dimred.report import plots
from dimred.results.component_fits.cross_validation import CrossValidation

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
