"""The plots of a fit's components, for one response or several."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.tuning.error_curve import error_curve
from dimred.inference.tuning.null_eigenvalues import null_eigenvalues
from dimred.options import check_count
from dimred.report import plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.component_fits.cross_validation import CrossValidation
from dimred.results.scores.components import Components


class ComponentPlots:
    """Plots that take ``ax=`` and return their figure."""

    model: Any
    components: Components
    n_components: int
    _shared: ComponentFit
    _responses: list[int]

    def plot_permutation(self: Any, *, ax: Panel = None) -> Figure:
        """Plot the statistic of ``permutation_test`` against its draws."""
        return self.permutation_test.plot(ax=ax)

    def plot_scree(self, *, top: int = 20, ax: Panel = None) -> Figure:
        """Plot the predictors' eigenvalues with the line of parallel analysis."""
        shared, model = self._shared, self.model
        null = null_eigenvalues(model.sample, model.standardize, shared.resampling.seed)
        # Only PCR's components are the ones that the eigenvalues belong to.
        chosen = None if shared.method.rule.supervised else self.n_components
        observed, line = pd.Series(null.observed), pd.Series(null.threshold)
        return plots.scree(observed, line, n_components=chosen, top=top, ax=ax)

    def plot_cv(self, *, ax: Panel = None) -> Figure:
        """Plot the cross-validated error by count, marking the one fitted."""
        shared, resampling = self._shared, self._shared.resampling
        choice, most = shared.choice, max(10, shared.count + 3)
        curve = choice.curve or error_curve(resampling, choice.method, most)
        folds = resampling.describe(resampling.cv_folds)
        return CrossValidation(self.model, curve, folds, self.n_components).plot(ax=ax)

    def plot_loadings(
        self, rotation: str | None = None, *, top: int = 30, ax: Panel = None
    ) -> Figure:
        """Plot the loadings, plain or after a ``rotation`` such as "varimax"."""
        parts = self.components
        shown = parts if rotation is None else parts.rotated(rotation)
        return plots.loadings(shown.loadings, top=top, ax=ax)

    def plot_scores(
        self,
        components: Sequence[int] | None = None,
        *,
        color: Any = None,
        ellipse: float | None = 0.95,
        ax: Panel = None,
    ) -> Figure:
        """Plot the rows on two components, numbered from 1.

        ``color`` is a column's name, such as a group or the response, or a value for
        each row. ``ellipse`` is the level of Hotelling's ellipse, drawn around each
        group or else all the rows, or None for none.
        """
        names = self._pair(components)
        shares = self.components.variance["x_share"][names]
        scores = self.components.scores[names]
        return plots.scores(
            scores, color=self._color(color), shares=shares, ellipse=ellipse, ax=ax
        )

    def plot_biplot(
        self,
        components: Sequence[int] | None = None,
        *,
        color: Any = None,
        ellipse: float | None = None,
        top: int = 15,
        ax: Panel = None,
    ) -> Figure:
        """Like `plot_scores`, with arrows for the responses and ``top`` predictors."""
        names, parts = self._pair(components), self.components
        return plots.biplot(
            parts.scores[names],
            parts.loadings[names],
            response_loadings=self._response_loadings(names),
            color=self._color(color),
            ellipse=ellipse,
            shares=parts.variance["x_share"][names],
            top=top,
            ax=ax,
        )

    def _response_loadings(self, names: pd.Index) -> pd.DataFrame:
        """Return each response's correlation with the named components."""
        reduction = self._shared.reduction
        values = np.sign(reduction.effects) * np.sqrt(reduction.y_share)
        responses = self.model.family.response_labels(self.model.design)
        loadings = pd.DataFrame(values.T, responses, self.components.names)
        return loadings[names].iloc[self._responses]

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
