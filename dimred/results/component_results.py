"""The results that PCR, PLSR and SPCR share."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from dimred.arrays import Rows
from dimred.design.names import abridged
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.components.given_scores import GivenScores
from dimred.inference.distances import OVERALL
from dimred.inference.tuning.error_curve import error_curve
from dimred.inference.tuning.null_eigenvalues import null_eigenvalues
from dimred.options import check_count
from dimred.report import plots
from dimred.report.plots.canvas import Figure, Panel, chosen_panels, require_values
from dimred.results.cross_validation import CrossValidation
from dimred.results.permutation_report import PermutationTest
from dimred.results.results import Results
from dimred.results.scores.components import Components


class OutsideModelWarning(UserWarning):
    """Rows to predict are unlike the rows fitted, so their intervals may not hold.

    Examples
    --------
    >>> import warnings
    >>> import dimred
    >>> with warnings.catch_warnings():  # refuse such rows
    ...     warnings.simplefilter("error", dimred.OutsideModelWarning)
    """


class ComponentViews:
    """The checks of rows and the plots of components, for one response or several."""

    model: Any
    components: Components
    n_components: int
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
            return pd.DataFrame(reach.of_fitted().columns, self.model.design.index)
        rows, index = self.model.encode(new, self._shared.reduction.kept)
        return pd.DataFrame(reach.of_new(rows).columns, index)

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
        found, limits = self.distances(new), self._shared.reach.limits[:OVERALL]
        require_values(found["excess"], "distances")
        panels = chosen_panels(("distances", "excess"), kind, ax)
        if "excess" in panels:
            figure = plots.excess(found, top=top, ax=panels["excess"])
        if panel := panels.get("distances"):
            fitted = None if new is None else self.distances()
            figure = plots.outliers(found, fitted, limits, top=top, ax=panel)
        return figure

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
        scores, style = self._plane(components, color)
        return plots.scores(scores, ellipse=ellipse, ax=ax, **style)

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
        scores, style = self._plane(components, color)
        arrows = self.components.loadings, self.components._response_loadings
        return plots.biplot(scores, *arrows, ellipse=ellipse, top=top, ax=ax, **style)

    def _plane(
        self, numbers: Sequence[int] | None, color: Any
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Return the numbered components' scores, and their colors and shares."""
        parts = self.components
        numbers = [1, 2][: len(parts.names)] if numbers is None else numbers
        for number in numbers:
            check_count("A component's number", number, 1, len(parts.names))
        names = parts.names[[number - 1 for number in numbers]]
        shares = parts.variance["x_share"][names]
        return parts.scores[names], {"color": self._color(color), "shares": shares}

    def _color(self, color: Any) -> pd.Series | None:
        if color is None:
            return None
        name = color if isinstance(color, str) else getattr(color, "name", None)
        design = self.model.design
        return pd.Series(design.row_values(color, "color"), design.index, name=name)


class ComponentResults(ComponentViews, Results):
    """One response's regression on components.

    A coefficient estimates the population's coefficient with the same number of
    components, which is not the partial effect that OLS estimates.

    Attributes
    ----------
    n_components : int
    components : Components
    """

    inference: GivenScores
    prefix = "C"
    _shrunken = True

    def __init__(self, model: Any, inference: GivenScores) -> None:
        super().__init__(model, inference)
        self._shared, self._reduction = inference.shared, inference.reduction
        self.n_components = inference.shared.count
        self.components = Components(model, [inference], self.prefix)
        self._parts = [self.components]

    @property
    def permutation_test(self) -> "PermutationTest":
        """The permutation test of the model, which allows unequal variances."""
        return PermutationTest(self.inference.association, self.inference.resampling)

    @property
    def _reach(self) -> Any:
        return None if self.model.sample.data is None else self._shared.reach

    def _warn_if_far(self, rows: Rows, index: pd.Index) -> None:
        if (found := self._reach.of_new(rows)).any_far:
            names = [str(name) for name in index[found.excess > 1]]
            warnings.warn(
                f"Outside the model: {len(names):,} of {len(index):,} new rows "
                f"({abridged(names)}). Their predictors are unlike those of the rows "
                "fitted, so their predictions may be biased and their intervals too "
                "narrow. See distances(new).",
                OutsideModelWarning,
                stacklevel=4,
            )

    def _refitted(self, model: Any, options: dict[str, Any]) -> Any:
        is_tuned = self._shared.choice.curve is not None
        return model.fit("cv" if is_tuned else self.n_components, **options)

    def method_facts(self) -> dict[str, Any]:
        return {"Components": f"{self.n_components} ({self._shared.choice.reason})"}
