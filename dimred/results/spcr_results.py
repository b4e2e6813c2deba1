"""The results of supervised principal components regression."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dimred.inference.analysis import Analysis
from dimred.inference.tuning import rule_search as screen_search
from dimred.inference.tuning.rule_search import ScreenSearch
from dimred.models.component_model import ComponentModel, Count
from dimred.numerics.arrays import Bools, Floats, Ints
from dimred.numerics.rules.screening import Screen
from dimred.options import check_choice, check_count
from dimred.report import plots
from dimred.results.component_results import ComponentResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CRITERIA = {
    "rmsep": "Cross-validated error (RMSEP)",
    "likelihood_ratio": "Likelihood ratio",
}


class SPCRResults(ComponentResults):
    """The results of `SPCR`. A predictor screened out has coefficient 0 and no test.

    Attributes
    ----------
    winnowing : Series or None
        After `reduce`, the mean held-out likelihood ratio by number of predictors.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.SPCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.importance.shape == (13, res.n_components)
    True
    """

    _title = "Supervised PCR Regression Results"
    _prefix = "SPC"
    winnowing: pd.Series | None = None

    def __init__(
        self,
        model: ComponentModel,
        analysis: Analysis,
        count: Count,
        search: ScreenSearch | None,
    ) -> None:
        super().__init__(model, analysis, count)
        assert isinstance(analysis.reduction.rule, Screen)
        self._search, self._screen = search, analysis.reduction.rule
        self._batch = analysis.reduction.batch
        self._kept = self._screen.passing(self._batch, self.n_components)

    @cached_property
    def _tested(self) -> Bools:  # type: ignore[override]
        tested = self._fit.estimated.copy()
        tested[self._predictors] = False
        tested[self._predictors][self._kept] = True
        return tested

    @property
    def selected(self) -> list[str]:
        """The predictors kept, in their written order."""
        return self._names[self._predictors][self._kept].tolist()

    @property
    def threshold(self) -> float:
        """The absolute correlation with the response that the screening demanded."""
        if self._screen.n_features is None:
            return self._screen.threshold
        return float(self._thresholds(np.array([self._screen.n_features]))[0])

    def _thresholds(self, sizes: Ints) -> Floats:
        """Place each threshold midway between the last kept and the first dropped."""
        relevance = np.append(self._batch.relevance[0, self._batch.ranking[0]], 0.0)
        return (relevance[sizes - 1] + relevance[sizes]) / 2

    @property
    def importance(self) -> pd.DataFrame:
        """The inner product of each predictor, kept or not, with each component.

        Both have unit length, so it is their correlation.
        """
        return self.components.loadings

    @cached_property
    def threshold_curve(self) -> pd.DataFrame:
        """The held-out error and likelihood ratio of each threshold and count."""
        search = self._search or screen_search.search_screens(
            self._plan, self.model.standardize, self.n_components
        )
        at, counts = np.nonzero(search.allowed)
        press = search.press.sum(axis=0)
        ratios = screen_search.likelihood_ratio(
            press[at, counts], press[at, 0], self.nobs
        )
        return pd.DataFrame(
            {
                "threshold": self._thresholds(search.n_features[at]),
                "n_features": search.n_features[at],
                "n_components": counts,
                "rmsep": np.sqrt(press[at, counts] / self.nobs),
                "likelihood_ratio": ratios,
            }
        )

    def predict(self, exog: Any = None) -> pd.Series:
        """Predict rows, which need only the covariates and the predictors kept.

        `get_prediction` needs every predictor, since other samples would keep others.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit()
        >>> res = dimred.SPCR.from_formula("kbit ~ .", df).fit(1, n_features=3)
        >>> res.predict(df[res.selected]).shape
        (13,)
        """
        return self._predicted(*self.model._encode(exog, needed=self._kept))

    def reduce(self, n_features: int | None = None) -> SPCRResults:
        """Refit on those of the kept predictors that are most important.

        Parameters
        ----------
        n_features : int, optional
            How many. The default has the highest mean likelihood ratio over five
            hold-outs of a quarter of the rows.

        Examples
        --------
        >>> import dimred
        >>> df = dimred.datasets.load_kbit(nobs=100)
        >>> res = dimred.SPCR.from_formula("kbit ~ .", df).fit(1, n_features=8)
        >>> set(res.reduce().selected) <= set(res.selected)
        True
        """
        winnowing, reduction = None, self._analysis.reduction
        if n_features is None:
            sizes = screen_search.candidate_sizes(self.n_components, len(self._kept))
            ratios = screen_search.winnowing_ratios(
                reduction, self._screen, sizes, self._plan
            )
            winnowing = pd.Series(ratios, pd.Index(sizes, name="n_features"))
            n_features = int(sizes[np.argmax(np.nan_to_num(ratios, nan=-np.inf))])
        check_count("n_features", n_features, self.n_components, len(self._kept))
        screen = replace(self._screen, n_important=n_features)
        count = replace(self._count, curve=None)
        analysis = self.model._analysis(screen, count, self._plan)
        reduced = SPCRResults(self.model, analysis, count, self._search)
        reduced.winnowing = winnowing
        return reduced

    def plot_threshold(
        self, criterion: str = "rmsep", *, ax: Axes | None = None
    ) -> Figure:
        """Plot "rmsep" or "likelihood_ratio" against the threshold."""
        check_choice("criterion", criterion, list(CRITERIA))
        table = self.threshold_curve
        return plots.threshold_curve(
            table.pivot_table(criterion, "threshold", "n_components"),
            chosen=self.threshold,
            n_components=self.n_components,
            n_features=table.groupby("threshold")["n_features"].first(),
            label=CRITERIA[criterion],
            ax=ax,
        )

    def plot_importance(self, *, top: int = 30, ax: Axes | None = None) -> Figure:
        """Plot the importance of the ``top`` predictors."""
        marked = self.importance.rename(
            index={name: f"{name} *" for name in self.selected}
        )
        return plots.importance(
            marked, label="Importance; * marks those kept", top=top, ax=ax
        )

    @cached_property
    def _luck(self) -> float:
        return super()._luck if self._search is None else self._search.luck(self._plan)

    def _method_facts(self) -> dict[str, Any]:
        facts = {"Predictors Kept": len(self._kept), "Threshold": self.threshold}
        return facts | super()._method_facts()

    def _method_notes(self) -> list[str]:
        how = "" if self._search is None else ", chosen by cross-validation"
        if self._screen.n_important is not None:
            how += ", and then winnowed by importance"
        note = (
            "Predictors are kept if their absolute correlation with the response "
            f"exceeds the threshold{how}. The others have coefficient 0 and no test, "
            "and the tests of those kept are conditional on this choice."
        )
        if self._search is not None and self._screen.n_important is None:
            note += (
                " Of choices that predict about as well as the best, this has the "
                "fewest components and the most predictors."
            )
        return [note, *super()._method_notes()]
