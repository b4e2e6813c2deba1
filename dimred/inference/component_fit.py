"""A method's components, with the refits that all its responses share."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from dimred.inference import covariance
from dimred.inference.covariance import Covariance
from dimred.inference.distances import Reach
from dimred.inference.permutation.chance_fit import null_rsquared
from dimred.inference.permutation.draws import permutes_rows
from dimred.inference.resampling import Resampling
from dimred.inference.tuning import retuning
from dimred.inference.tuning.choice import Choice, supported_reduction
from dimred.numerics.arrays import Floats
from dimred.numerics.resample.refits import FoldFits, fit_folds, fit_resamples


class ComponentFit:
    """The components are found at once, and each refit is made on first use."""

    def __init__(self, choice: Choice, resampling: Resampling) -> None:
        self.choice, self.resampling = choice, resampling
        self.method, self.count = choice.method, choice.count
        self.reduction = supported_reduction(resampling.sample, self.method, self.count)

    @cached_property
    def reach(self) -> Reach:
        """The region in which rows like the fitted ones lie."""
        return Reach(self.reduction, self.resampling)

    @cached_property
    def fold_fits(self) -> FoldFits:
        """The jackknife's refits. `resampled` uses up their replicates."""
        folds, count = self.resampling.folds, self.count
        fits = fit_folds(folds, [self.method], count, replicates=True)[0]
        weakest = int(np.argmin(fits.supported))
        if (
            fits.supported[weakest] < count
            and (rank := folds.training(folds.partition[weakest]).rank) < count
        ):
            mend = f"at most {rank} components" if rank else "predictors that vary more"
            raise ValueError(
                f"n_components={count} is more than the rank, {rank}, that the "
                "predictors have in one fold, so the fit cannot be resampled. Use "
                f"{mend}, or cov_type='nonrobust'."
            )
        return fits

    @cached_property
    def cv_press(self) -> Floats:
        """Each response's held-out loss; NaN if a fold lacks the rank."""
        resampling = self.resampling
        if self.choice.curve is not None:
            return self.choice.curve.press[:, self.count].sum(axis=0)
        if resampling.cv is None and resampling.cov_type != "nonrobust":
            return self.fold_fits.press[:, -1].sum(axis=0)
        fits = fit_folds(resampling.cv_folds, [self.method], self.count)[0]
        whole = self.method.rule.selects_columns or fits.supported.min() == self.count
        return fits.press[:, -1].sum(axis=0) * (1.0 if whole else np.nan)

    @cached_property
    def cv_errors(self) -> Floats:
        """Each row's held-out error with this many components, (n, q)."""
        folds, weights = self.resampling.cv_folds, self.resampling.sample.weights
        errors = fit_folds(folds, [self.method], self.count, by_row=True)[0].errors
        assert errors is not None
        return errors[:, -1] / (1.0 if weights is None else np.sqrt(weights)[:, None])

    @cached_property
    def resampled(self) -> list[tuple[Covariance, Floats, int]]:
        """Each response's covariance, mean replicate, and the multiple of its bias."""
        resampling = self.resampling
        if resampling.cov_type == "bootstrap":
            draws, units = resampling.resamples(), resampling.n_units
            replicates = fit_resamples(
                resampling.sample, self.method, self.count, draws
            )
            means = replicates.mean(axis=1)
            found, multiple = (
                [covariance.bootstrap(own, units) for own in replicates],
                1,
            )
        else:
            assert self.fold_fits.replicates is not None
            replicates = self.fold_fits.replicates
            means, multiple = replicates.mean(axis=1), replicates.shape[1] - 1
            found = [covariance.jackknife(own) for own in replicates]
        found = [own.for_weights(resampling) for own in found]
        return [(*pair, multiple) for pair in zip(found, means, strict=True)]

    @cached_property
    def chance_rsquared(self) -> Floats:
        """Each response's mean R-squared beyond the covariates, when permuted."""
        sample = self.resampling.sample
        if self.method.rule.supervised:
            return null_rsquared(self.reduction, self.resampling)
        return np.full(
            sample.y_root.shape[1], self.count / max(sample.effective_df, self.count)
        )

    @cached_property
    def optimism(self) -> float:
        """The factor by which tuning on the held-out error flatters every error."""
        tuning, resampling = self.choice.search or self.choice.curve, self.resampling
        if tuning is None:
            return 1.0
        if (
            resampling.sample.nobs > retuning.MAX_ROWS
            or self.method.rule.selects_columns
            or not permutes_rows(resampling)
            or resampling.sample.weights is not None
        ):
            return tuning.optimism(resampling)
        most = tuning.press.shape[1] - 1
        return retuning.optimism_when_permuted(self.reduction, resampling, most)
