"""The resampling that one component fit needs, done once for all its responses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from dimred.inference import covariance
from dimred.inference.covariance import Covariance
from dimred.inference.permutation.chance_fit import null_rsquared
from dimred.inference.refits import FoldFits, fit_folds, fit_resamples
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.error_curve import ErrorCurve
from dimred.numerics.arrays import Floats
from dimred.numerics.rules.pca import principal_components
from dimred.numerics.rules.pls import effective_df
from dimred.numerics.rules.reduction import Reduction
from dimred.numerics.rules.screening import Screen
from dimred.numerics.sample.spectrum import Spectrum


@dataclass(frozen=True)
class Analysis:
    """A reduction, its resampling, and any error curve that chose its count."""

    reduction: Reduction
    resampling: Resampling
    curve: ErrorCurve | None = None

    @property
    def spectrum(self) -> Spectrum:
        """The spectrum of all the predictors."""
        return self.resampling.sample.spectrum(self.reduction.standardize)

    @property
    def screens(self) -> bool:
        """Whether the rule leaves predictors out."""
        return isinstance(self.reduction.rule, Screen)

    @property
    def is_principal(self) -> bool:
        """Whether the components are the principal axes of all the predictors."""
        return self.reduction.rule is principal_components

    @cached_property
    def _fold_fits(self) -> FoldFits:
        r, folds = self.reduction, self.resampling.folds
        fits = fit_folds(folds, r.standardize, [r.rule], r.count, replicates=True)[0]
        weakest = int(np.argmin(fits.supported))
        if fits.supported[weakest] < r.count:
            rank = folds.training(folds.partition[weakest]).rank
            if rank < r.count:
                mend = (
                    f"at most {rank} components"
                    if rank
                    else "predictors that vary more"
                )
                raise ValueError(
                    f"n_components={r.count} is more than the rank, {rank}, that the "
                    "predictors have in one fold, so the fit cannot be resampled. Use "
                    f"{mend}, or cov_type='nonrobust'."
                )
        return fits

    @property
    def press(self) -> Floats:
        """Each jackknife fold's squared error for 0 to k components, (G, k + 1, q)."""
        return self._fold_fits.press

    @cached_property
    def cv_press(self) -> Floats:
        """Each response's held-out squared error; NaN if a fold lacks the rank."""
        r, resampling = self.reduction, self.resampling
        if self.curve is not None:
            return self.curve.press[:, r.count].sum(axis=0)
        if resampling.cv is None and resampling.cov_type != "nonrobust":
            return self.press[:, -1].sum(axis=0)
        fits = fit_folds(resampling.cv_folds, r.standardize, [r.rule], r.count)[0]
        complete = self.screens or fits.supported.min() == r.count
        return fits.press[:, -1].sum(axis=0) * (1.0 if complete else np.nan)

    @cached_property
    def _resampled(self) -> tuple[list[Covariance], Floats]:
        if self.resampling.cov_type == "bootstrap":
            replicates = fit_resamples(self.reduction, self.resampling)
            use = partial(
                covariance.bootstrap, n_units=int(self.resampling.units.max()) + 1
            )
            multiple = 1
        else:
            assert self._fold_fits.replicates is not None
            replicates, use = self._fold_fits.replicates, partial(covariance.jackknife)
            multiple = replicates.shape[1] - 1
        bias = multiple * (replicates.mean(axis=1) - self.reduction.coefficients.T)
        return [use(own) for own in replicates], bias

    @property
    def covariances(self) -> list[Covariance]:
        """Each response's covariance, from refitting the whole method."""
        return self._resampled[0]

    @property
    def bias(self) -> Floats:
        """The same refits' estimate of each coefficient's bias, (q, P)."""
        return self._resampled[1]

    @cached_property
    def null_rsquared(self) -> Floats:
        """Each response's mean R-squared beyond the covariates, when permuted."""
        r = self.reduction
        rule = r.rule.by_count(r.batch) if isinstance(r.rule, Screen) else r.rule
        return null_rsquared(
            r, rule, self.resampling, self.spectrum, screens=self.screens
        )

    @cached_property
    def effective_df(self) -> Floats:
        """Each response's degrees of freedom, for a rule that is smooth in y."""
        r, values = self.reduction, self.spectrum.values
        y = r.batch.y[0] @ self.spectrum.vectors
        return effective_df(r.rule, values, y, r.count)
