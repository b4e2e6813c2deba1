"""Supervised principal components regression."""

from __future__ import annotations

from dataclasses import replace
from numbers import Integral
from typing import Any

from dimred.design import Design
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.rule_search import ScreenSearch, search_screens
from dimred.models.component_model import ComponentModel, Count
from dimred.models.model import require_one_response
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.pca import principal_components
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.rules.screening import Screen
from dimred.options import check_count, check_level
from dimred.results.cross_validation import CrossValidation
from dimred.results.spcr_results import SPCRResults

# Each fold is decomposed at twenty thresholds. Past this much work (folds times the
# smaller side cubed), the default is a few folds.
MAX_TUNING_WORK = 5e8
FEW_FOLDS = 10


class SPCR(ComponentModel):
    """Keep the predictors most correlated with the response, then do PCR on those.

    This is the method of Bair, Hastie, Paul and Tibshirani (2006). By default
    cross-validation chooses the threshold and the count, screening anew in each fold.

    Parameters
    ----------
    endog : array_like, shape (n,)
    exog : array_like, shape (n, p)
    covariates : str, list of str or array_like, optional
        Adjusted for, and kept out of the components. Screening is then by partial
        correlation.
    missing : {"drop", "raise"}
    standardize : bool, default True
        If false, the variables are only centred. Screening is still by correlation.

    Examples
    --------
    >>> import dimred
    >>> model = dimred.SPCR.from_formula("kbit ~ .", dimred.datasets.load_kbit())
    >>> len(model.fit(2, n_features=5).selected)
    5
    """

    _default_count = "cv"

    def _check(self, design: Design) -> None:
        super()._check(design)
        require_one_response(design, "SPCR")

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
        cov_type, groups, cv, seed
            As in `PCR.fit`.
        """
        resampling = self._component_plan(cov_type, groups, cv, seed)
        screen, search = self._screen(threshold, n_features, n_components, resampling)
        if search is not None and n_components in (None, "cv"):
            count = Count(search.count, "cross-validation", search.curve)
        elif isinstance(n_components, Integral) or n_components in (None, "cv"):
            count = self._count(n_components, screen, resampling)
        else:
            kept = self.sample.restricted(screen.passing(self._whole(), 1))
            count = self._count(n_components, principal_components, resampling, kept)
        return SPCRResults(
            self, self._analysis(screen, count, resampling), count, search
        )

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
        resampling = self._component_plan("jackknife", groups, cv, seed)
        screen, _ = self._screen(threshold, n_features, None, resampling)
        return self._cross_validate(screen, max_components, resampling)

    def _component_plan(
        self, cov_type: str | None, groups: Any, cv: Any, seed: int
    ) -> Resampling:
        resampling = super()._component_plan(cov_type, groups, cv, seed)
        work = len(resampling.folds.partition) * min(self.sample.root.shape) ** 3
        if (
            cv is None
            and work > MAX_TUNING_WORK
            and len(resampling.folds.partition) > FEW_FOLDS
        ):
            return replace(resampling, cv=FEW_FOLDS)
        return resampling

    def _whole(self) -> Batch:
        return Batch.of(self.sample, self.standardize)

    def _screen(
        self,
        threshold: float | None,
        n_features: int | None,
        count: Any,
        resampling: Resampling,
    ) -> tuple[Screen, ScreenSearch | None]:
        if threshold is not None and n_features is not None:
            raise ValueError("Pass threshold or n_features, not both.")
        if n_features is not None:
            check_count("n_features", n_features, 1, self.sample.n_predictors)
            return Screen(n_features=int(n_features)), None
        if threshold is not None:
            if threshold != 0:
                check_level("threshold", threshold)
            largest = self._whole().relevance.max()
            if largest <= threshold:
                raise ValueError(
                    f"No predictor passes threshold={threshold}: the largest absolute "
                    f"correlation with the response is {largest:.3g}."
                )
            return Screen(threshold=float(threshold)), None
        given = None
        if isinstance(count, Integral):
            # Refuses a count that not even all the predictors support.
            whole = self._analysis(
                Screen(), self._count(count, Screen(), resampling), resampling
            )
            given = whole.reduction.count
        search = search_screens(resampling, self.standardize, given)
        return search.screen, search

    def _too_few(self, reduction: Reduction) -> str:
        assert isinstance(reduction.rule, Screen)
        kept = len(reduction.rule.passing(reduction.batch, reduction.count))
        return (
            f"n_components={reduction.count} is more than the rank, "
            f"{reduction.supported}, of the {kept} predictors kept. Keep more of them, "
            "or use fewer components."
        )
