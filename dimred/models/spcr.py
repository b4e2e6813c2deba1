"""Supervised principal components regression."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dimred.models.component_model import ComponentModel
from dimred.models.model import covariance_options
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.screening import Screen
from dimred.numerics.rules.ties import SAME_CORRELATION
from dimred.options import check_count, check_level
from dimred.results.component_fits.cross_validation import CrossValidation
from dimred.results.component_fits.spcr_results import SPCRResults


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
    weights : array_like, shape (n,), optional
        As in `from_formula`.
    family : {"gaussian", "binomial", "cox"}
        A numeric response, two classes, or survival times.
    status : str or array_like, optional
        With "cox": 1 where the time ended in the event, and 0 where it is censored.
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
        (groups,) = covariance_options(cov_kwds, use_t, groups=groups)
        model, groups = self.for_labels(groups, cv)
        resampling = model._fit_resampling(cov_type, groups, cv, seed)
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
        model, groups = self.for_labels(groups, cv)
        resampling = model._fit_resampling("jackknife", groups, cv, seed)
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
