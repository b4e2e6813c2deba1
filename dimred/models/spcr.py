"""Supervised principal components regression."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from dimred.arrays import Floats, Ints
from dimred.inference.tuning.error_curve import RuleSearch, hold_out_ratios
from dimred.models.component_model import ComponentModel
from dimred.numerics.refits import Method
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.screening import SAME_CORRELATION, Screen, candidate_sizes
from dimred.options import check_choice, check_count, check_level, cov_values, forwarded
from dimred.report import apa, plots
from dimred.report.plots.canvas import Figure, Panel
from dimred.results.component_results import ComponentResults
from dimred.results.cross_validation import LOSS_LABELS, CrossValidation
from dimred.results.pooled.pooling import responses_of


class SPCRResults(ComponentResults):
    """The results of `SPCR`. A predictor screened out has coefficient 0 and no test.

    ``predict`` needs only the covariates and the predictors kept. ``get_prediction``
    needs every predictor, since other samples would keep others.

    Attributes
    ----------
    winnowing : Series or None
        After `reduce`, the mean held-out likelihood ratio by number of predictors.
    n_removed : int
        How many of the predictors that passed the threshold `reduce` has removed.

    Examples
    --------
    >>> import dimred
    >>> res = dimred.SPCR.from_formula("kbit ~ .", dimred.datasets.load_kbit()).fit()
    >>> res.importance.shape == (13, res.n_components)
    True
    >>> set(res.reduce().selected) <= set(res.selected)
    True
    """

    title = "Supervised PCR Regression Results"
    prefix = "SPC"
    _method_name = "supervised principal components (Bair et al., 2006)"
    winnowing: pd.Series | None = None
    n_removed = 0

    _screen: Screen = forwarded("_reduction.rule", "The rule, as it was tuned.")
    importance = forwarded(
        "components.loadings", "Each component's correlation with every predictor."
    )

    @property
    def selected(self) -> list[str]:
        """The columns kept, in their written order; each level of a factor has one."""
        return self._names[self._predictors][self._reduction.kept].tolist()

    @property
    def threshold(self) -> float:
        """The absolute correlation with the response that the screening demanded."""
        if self._screen.n_features is None:
            return self._screen.threshold or 0.0
        return float(self._thresholds(np.array(self._screen.n_features)))

    def _thresholds(self, sizes: Ints) -> Floats:
        """Place each threshold midway between the last kept and the first dropped."""
        batch = self._reduction.batch
        relevance = np.append(batch.relevance[0, batch.ranking[0]], 0.0)
        last = relevance[sizes - 1]
        beyond = np.searchsorted(-relevance, SAME_CORRELATION - last, side="right")
        return (last + relevance.take(beyond, mode="clip")) / 2

    @cached_property
    def threshold_curve(self) -> pd.DataFrame:
        """The held-out error and likelihood ratio of each threshold and count."""
        shared, outcome = self._shared, self.model.outcome
        untuned = shared.resampling, replace(shared.choice.method, rule=Screen())
        search = shared.choice.search or RuleSearch(*untuned, shared.count)
        at, counts = np.nonzero(search.allowed)
        sizes = np.array([cast(Screen, rule).n_features for rule in search.rules])[at]
        loss = search.loss_sums.sum(axis=0)
        mean = loss[at, counts] / self.nobs
        ratios = outcome.likelihood_ratio(loss[at, counts], loss[at, 0], self.nobs)
        columns = {"threshold": self._thresholds(sizes), "n_features": sizes}
        columns["n_components"] = counts
        columns[self.model.family.loss] = np.sqrt(mean) if outcome.is_linear else mean
        return pd.DataFrame(columns | {"likelihood_ratio": ratios})

    @cached_property
    def _needed(self) -> Ints:
        """The predictors kept, counted as the coefficients are: without references."""
        return self.model.sample.levels.reached(self._reduction.kept)

    def reduce(self, n_features: int | None = None) -> "SPCRResults":
        """Refit on the ``n_features`` most important of the predictors kept.

        The default has the highest mean likelihood ratio over five hold-outs of a
        quarter of the rows.
        """
        shared, winnowing = self._shared, None
        count, most = shared.count, len(self._reduction.kept)

        def keeping(size: int) -> Method:
            rule = replace(self._screen, n_important=size)
            return replace(shared.choice.method, rule=rule)

        if n_features is None:
            sizes = candidate_sizes(count, most)
            methods = [keeping(size) for size in sizes]
            ratios = hold_out_ratios(methods, count, shared.resampling)
            winnowing = pd.Series(ratios, pd.Index(sizes, name="n_features"))
            n_features = sizes[np.argmax(np.nan_to_num(ratios, nan=-np.inf))]
        check_count("n_features", n_features, count, most)
        choice = replace(shared.choice, method=keeping(n_features), curve=None)
        again = self.model.results_of(choice, shared.resampling)
        reduced = responses_of(again)[self._fit.response]
        reduced.winnowing = winnowing
        reduced.n_removed = self.n_removed + most - len(reduced.selected)
        return reduced

    def plot_threshold(
        self, criterion: str | None = None, *, ax: Panel = None
    ) -> Figure:
        """Plot the held-out error, or the "likelihood_ratio", against the threshold."""
        loss, table = self.model.family.loss, self.threshold_curve
        criterion = loss if criterion is None else criterion
        check_choice("criterion", criterion, [loss, "likelihood_ratio"])
        return plots.threshold_curve(
            table.pivot_table(criterion, "threshold", "n_components"),
            chosen=self.threshold,
            n_components=self.n_components,
            n_features=table.groupby("threshold")["n_features"].first(),
            label=LOSS_LABELS.get(criterion, "Likelihood ratio"),
            ax=ax,
        )

    def plot_importance(self, *, top: int = 30, ax: Panel = None) -> Figure:
        """Plot the importance of the ``top`` predictors."""
        marked = self.importance.rename({name: f"{name} #" for name in self.selected})
        label = "Importance; # marks those kept"
        return plots.importance(marked, label=label, top=top, ax=ax)

    def _refitted(self, model: Any, options: dict[str, Any]) -> Any:
        if self._shared.choice.search is None:
            options = options | {"n_features": len(self.selected)}
        return super()._refitted(model, options)

    def method_facts(self) -> dict[str, Any]:
        facts = {"Predictors Kept": len(self._needed), "Threshold": self.threshold}
        return facts | super().method_facts()

    def _method_sentences(self) -> list[str]:
        tuned = " (cross-validated)" * (self._shared.choice.search is not None)
        reduced = ", after winnowing by importance" * bool(self.n_removed)
        return [
            f"A screen for a correlation with the response above "
            f"{apa.share(self.threshold)} in size{tuned} kept "
            f"{apa.count(len(self._needed), 'predictor')}{reduced}.",
            *super()._method_sentences(),
        ]

    def method_notes(self) -> list[str]:
        tuned = self._shared.choice.search is not None
        how = ", chosen by cross-validation" if tuned else ""
        if self.n_removed:
            how += ", and then winnowed by importance"
        elif self._screen.n_important is not None:
            how += "; reduce() removed none of them"
        note = (
            "Predictors are kept if their absolute correlation with the response "
            f"exceeds the threshold{how}. The others have coefficient 0 and no test, "
            "and the tests of those kept are conditional on this choice."
        )
        if tuned and self._screen.n_important is None:
            note += (
                " Of choices that predict about as well as the best, this has the "
                "fewest components and the most predictors."
            )
        return [note, *super().method_notes()]


class SPCR(ComponentModel):
    """Keep the predictors most correlated with the response, then do PCR on those.

    This is the method of Bair, Hastie, Paul and Tibshirani (2006). By default
    cross-validation chooses the threshold and the count, screening anew in each fold.

    Parameters
    ----------
    endog, exog, covariates, standardize
        As in `PCR`, for one response. Screening is always by correlation, which is
        partial with covariates.
    family, weights, groups, event, status, strata, entry, exposure, missing
        As in `GLM.from_formula`.

    Examples
    --------
    >>> import dimred
    >>> model = dimred.SPCR.from_formula("kbit ~ .", dimred.datasets.load_kbit())
    >>> len(model.fit(2, n_features=5).selected)
    5
    """

    rule = Screen()
    results_class = SPCRResults

    def fit(
        self,
        n_components: int | float | str | None = None,
        *,
        threshold: float | None = None,
        n_features: int | None = None,
        cov_type: str | None = None,
        groups: Any = None,
        cv: Any = None,
        seed: int = 0,
        cov_kwds: Mapping[str, Any] | None = None,
        use_t: bool | None = None,
    ) -> SPCRResults:
        """Fit the model, which is left unchanged.

        Parameters
        ----------
        n_components : int, float or str, optional
            As in `PCR.fit`, for the predictors kept. The default is "cv".
        threshold : float, optional
            The absolute correlation with the response that a predictor must exceed.
        n_features : int, optional
            How many predictors to keep, in place of a threshold.
        cov_type, groups, cv, seed, cov_kwds, use_t
            As in `PCR.fit`.
        """
        (groups,) = cov_values(cov_kwds, use_t, groups=groups)
        model, resampling = self._prepared(cov_type, groups, cv, seed)
        screen = model._screen(threshold, n_features)
        return model._fit(screen, n_components, resampling)

    def cross_validate(
        self,
        max_components: int | None = None,
        *,
        threshold: float | None = None,
        n_features: int | None = None,
        cv: Any = None,
        groups: Any = None,
        seed: int = 0,
    ) -> CrossValidation:
        """Like `PCR.cross_validate`, at a given screening or else at the best one."""
        model, resampling = self._prepared("jackknife", groups, cv, seed)
        screen = model._screen(threshold, n_features)
        return model._cross_validate(screen, max_components, resampling)

    def _screen(self, threshold: float | None, n_features: int | None) -> Screen:
        if threshold is not None and n_features is not None:
            raise ValueError("Pass threshold or n_features, not both.")
        if n_features is not None:
            check_count("n_features", n_features, 1, self.sample.n_predictors)
            screen = Screen(n_features=int(n_features))
            tied = len(screen.kept(Batch.of(self.sample, self.standardize), 1))
            if tied > n_features:
                raise ValueError(
                    f"n_features={n_features} would split predictors that tie in their "
                    f"correlation with the response. Keep all of them with {tied}."
                )
            return screen
        if threshold is None:
            return Screen()
        if threshold != 0:
            check_level("threshold", threshold)
        largest = Batch.of(self.sample, self.standardize).relevance.max()
        if largest <= threshold + SAME_CORRELATION:
            raise ValueError(
                f"No predictor passes threshold={threshold}: the largest absolute "
                f"correlation with the response is {largest:.3g}."
            )
        return Screen(threshold=float(threshold))
