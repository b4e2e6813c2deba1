"""The plots of a fit's components, for one response or several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from dimred.inference.component_fit import ComponentFit
from dimred.inference.distances import row_distances
from dimred.inference.tuning.error_curve import error_curve
from dimred.inference.tuning.null_eigenvalues import null_eigenvalues
from dimred.options import check_count
from dimred.report import plots
from dimred.results.components import Components
from dimred.results.cross_validation import CrossValidation

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ComponentPlots:
    """Plots that take ``ax=`` and return their figure."""

    model: Any
    components: Components
    n_components: int
    _shared: ComponentFit

    def plot_scree(self, *, top: int = 20, ax: Axes | None = None) -> Figure:
        """Plot the predictors' eigenvalues with the line of parallel analysis."""
        shared = self._shared
        null = null_eigenvalues(
            self.model.sample, self.model.standardize, shared.resampling.seed
        )
        # Only PCR's components are the ones that the eigenvalues belong to.
        chosen = None if shared.method.rule.supervised else self.n_components
        observed, line = pd.Series(null.observed), pd.Series(null.threshold)
        return plots.scree(observed, line, n_components=chosen, top=top, ax=ax)

    def plot_cv(self, *, ax: Axes | None = None) -> Figure:
        """Plot the cross-validated error by count, marking the one fitted."""
        shared, resampling = self._shared, self._shared.resampling
        most = max(10, shared.count + 3)
        curve = shared.choice.curve or error_curve(resampling, shared.method, most)
        folds = resampling.describe(resampling.cv_folds)
        return CrossValidation(self.model, curve, folds, self.n_components).plot(ax=ax)

    def plot_loadings(
        self, rotation: str | None = None, *, top: int = 30, ax: Axes | None = None
    ) -> Figure:
        """Plot the loadings, plain or after a ``rotation`` such as "varimax"."""
        parts = self.components
        values = (
            parts.loadings if rotation is None else parts.rotated_loadings(rotation)
        )
        return plots.loadings(values, top=top, ax=ax)

    def plot_scores(
        self,
        components: Sequence[int] | None = None,
        *,
        color: Any = None,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot the rows on two components, numbered from 1.

        ``color`` is a column's name, such as a group or the response, or a value for
        each row.
        """
        names = self._pair(components)
        shares = self.components.variance["x_share"][names]
        scores = self.components.scores[names]
        return plots.scores(scores, color=self._color(color), shares=shares, ax=ax)

    def plot_biplot(
        self,
        components: Sequence[int] | None = None,
        *,
        color: Any = None,
        top: int = 15,
        ax: Axes | None = None,
    ) -> Figure:
        """Like `plot_scores`, with arrows for the ``top`` predictors."""
        names, parts = self._pair(components), self.components
        return plots.biplot(
            parts.scores[names],
            parts.loadings[names],
            color=self._color(color),
            shares=parts.variance["x_share"][names],
            top=top,
            ax=ax,
        )

    def plot_outliers(self, *, top: int = 10, ax: Axes | None = None) -> Figure:
        """Plot score distance against residual distance, with 97.5% cut-offs."""
        found = row_distances(self._shared.reduction, self.components.scores.to_numpy())
        index = self.model.design.index
        return plots.outliers(
            pd.Series(found.score, index),
            pd.Series(found.residual, index),
            score_cutoff=found.score_cutoff,
            residual_cutoff=found.residual_cutoff,
            top=top,
            ax=ax,
        )

    def _pair(self, numbers: Sequence[int] | None) -> pd.Index:
        names = self.components.names
        if numbers is None:
            return names[:2]
        for number in numbers:
            check_count("A component's number", number, 1, len(names))
        return names[[number - 1 for number in numbers]]

    def _color(self, color: Any) -> pd.Series | None:
        if color is None:
            return None
        name = color if isinstance(color, str) else getattr(color, "name", None)
        design = self.model.design
        return pd.Series(design.row_values(color, "color"), design.index, name=name)
