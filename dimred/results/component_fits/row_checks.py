"""The checks of whether rows resemble those that the components were fitted to."""

import warnings
from typing import Any

import pandas as pd

from dimred.design.names import abridged
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.new_rows.distances import RESIDUAL, SCORE, RowDistances
from dimred.numerics.arrays import Rows
from dimred.report import plots
from dimred.report.plots import canvas
from dimred.report.plots.canvas import Figure, Panel


class OutsideModelWarning(UserWarning):
    """Rows to predict are unlike the rows fitted, so their intervals may not hold.

    Examples
    --------
    >>> import warnings
    >>> import dimred
    >>> with warnings.catch_warnings():  # refuse such rows
    ...     warnings.simplefilter("error", dimred.OutsideModelWarning)
    """


class RowChecks:
    """Distances from the components, for one response or several."""

    model: Any
    _shared: ComponentFit

    def distances(self, new: Any = None) -> pd.DataFrame:
        """Measure how far new rows, or the rows fitted, lie from the model.

        Only the predictors count, so new rows need no response.

        Returns
        -------
        DataFrame
            ``score_distance`` is Hotelling's T², within the components, and
            ``residual_distance`` is Q, the sum of squares that they miss. A row is an
            ``outlier`` if its ``excess``, the multiple of a limit that it reaches, is
            above 1. It is at least 100 if a column that was constant has changed.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit(nobs=100)
        >>> res = dimred.PCR.from_formula("kbit ~ .", df.iloc[2:]).fit()
        >>> new = df.iloc[:2].copy()
        >>> new.loc[1, "Def1"] = -999
        >>> res.distances(new)["outlier"].tolist()
        [False, True]
        """
        reach = self._shared.reach
        if new is None:
            return pd.DataFrame(_columns(reach.of_fitted()), self.model.design.index)
        rows, index = self.model.encode(new, self._shared.reduction.kept)
        return pd.DataFrame(_columns(reach.of_new(rows)), index)

    def plot_outliers(
        self,
        new: Any = None,
        *,
        kind: str | None = None,
        top: int = 10,
        ax: Panel = None,
    ) -> Figure:
        """Plot the `distances` of new rows or those fitted; name the ``top`` outliers.

        ``kind`` is "distances", for T² against Q, or "excess", for what makes a row an
        outlier. The default is both, or the first where ``ax`` is given.
        """
        found, limits = self.distances(new), self._shared.reach.limits
        panels = canvas.chosen_panels(("distances", "excess"), kind, ax)
        if "excess" in panels:
            figure = plots.excess(found, top=top, ax=panels["excess"])
        if "distances" in panels:
            figure = plots.outliers(
                found,
                fitted=None if new is None else self.distances(),
                score_cutoff=limits[SCORE],
                residual_cutoff=limits[RESIDUAL],
                top=top,
                ax=panels["distances"],
            )
        return figure

    def _row_checks(self, rows: Rows) -> dict[str, Any]:
        if self.model.sample.data is None:
            return {}
        return _columns(self._shared.reach.of_new(rows))

    def _warn_if_far(self, rows: Rows, index: pd.Index) -> None:
        if self.model.sample.data is None:
            return
        if (found := self._shared.reach.of_new(rows)).any_far:
            names = [str(name) for name in index[found.excess > 1]]
            warnings.warn(
                f"Outside the model: {len(names):,} of {len(index):,} new rows "
                f"({abridged(names)}). Their predictors are unlike those of the rows "
                "fitted, so their predictions may be biased and their intervals too "
                "narrow. See distances(new).",
                OutsideModelWarning,
                stacklevel=4,
            )


def _columns(found: RowDistances) -> dict[str, Any]:
    return {
        "score_distance": found.score,
        "residual_distance": found.residual,
        "excess": found.excess,
        "outlier": found.excess > 1,
    }
