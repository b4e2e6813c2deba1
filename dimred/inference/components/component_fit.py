"""A method's components, with the refits that all its responses share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from dimred.arrays import Floats, column_squares, ratio
from dimred.inference import covariance
from dimred.inference.components.chance import null_rsquared
from dimred.inference.covariance import Covariance
from dimred.inference.distances import Reach
from dimred.inference.resampling import Resampling
from dimred.inference.tuning import outer_loop
from dimred.inference.tuning.choice import Choice, supported_reduction
from dimred.inference.tuning.held_out_risks import Retuned, calibrated
from dimred.numerics.equation import LinearFit
from dimred.numerics.folds import Folds
from dimred.numerics.leverage import lone_directions
from dimred.numerics.refits import FoldFits, fit_folds, fit_resamples, fit_rows
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.rules.rule import Reduction
from dimred.numerics.sample import Sample

# The shrinkage factor is an estimate, so it is raised by this many standard errors.
FACTOR_ERRORS = 0.75


class ComponentFit:
    """The whole sample is fitted at once, and each refit is made on first use."""

    def __init__(
        self, choice: Choice, resampling: Resampling, names: Sequence[str] = ()
    ) -> None:
        self.choice, self.resampling, self._names = choice, resampling, names
        self.count = choice.count
        sample = resampling.sample
        self.reduction = supported_reduction(sample, choice.method, self.count)
        self.method = calibrated(choice.method, self.reduction, resampling)
        responses = range(sample.y_root.shape[1])
        self.fits = [self.method.outcome.fit(self.reduction, j) for j in responses]

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.reduction, self.resampling)

    @cached_property
    def fold_fits(self) -> FoldFits:
        folds, count = self.resampling.folds, self.count
        fits = fit_folds(folds, [self.method], count, replicates=True)[0]
        weakest = int(np.argmin(fits.supported))
        # No smaller count exists inside a tie, so there a fold fits what it has.
        if fits.supported[weakest] >= count or self.choice.completes_a_tie:
            return fits
        if (rest := folds.training(folds.partition[weakest])).rank >= count:
            return fits
        rank, idle = rest.rank, list(compress(self._names, rest.squares == 0))
        cause = f" Constant in that fold: {', '.join(idle[:6])}." if idle else ""
        mend = f"at most {rank} components" if rank else "predictors that vary more"
        raise ValueError(
            f"n_components={count} is more than the rank, {rank}, that the predictors "
            f"have in one fold, so the fit cannot be resampled. Use {mend}, or "
            f"cov_type='nonrobust'.{cause}"
        )

    @cached_property
    def cv_loss(self) -> Floats:
        """Each response's held-out loss as tuned; NaN if a fold lacks the rank."""
        asked, count = self.resampling, self.count
        if self.choice.curve is not None:
            loss = self.choice.curve.loss_sums[:, count]
        elif asked.cv_folds is asked.folds and asked.cov_type != "nonrobust":
            loss = self.fold_fits.loss_sums[:, -1]
        else:
            fits = fit_folds(asked.cv_folds, [self.method], count)[0]
            whole = self.method.rule.selects_columns or fits.supported.min() == count
            loss = fits.loss_sums[:, -1] * (1.0 if whole else np.nan)
        return loss.sum(axis=0) / self.share_held_out

    @cached_property
    def cv_errors(self) -> Floats:
        """Each row's held-out error with this many components, (n, q)."""
        fits = fit_rows(self.resampling.cv_folds, self.method, self.count)
        return fits.errors[:, -1] / np.sqrt(self.resampling.sample.row_weights)[:, None]

    def held_out_fit(self, response: int) -> LinearFit:
        """Regress a response on what each component adds to its held-out predictions.

        Scores that the response shaped follow its noise, so their slopes are too steep.
        This fit's slopes are the shares of them that hold in new rows.
        """
        fits = fit_rows(self.resampling.folds, self.method, self.count)
        sample, predictions = self.resampling.sample, fits.predictions
        if predictions is None:
            predictions = -fits.errors / np.sqrt(sample.row_weights)[:, None, None]
        covariates, _, y = sample.rows()
        steps = np.diff(predictions[..., response])
        added = Sample.of(steps, y[:, [response]], covariates, weights=sample.weights)
        # With all the components, the rule only changes coordinates.
        whole = Reduction.of(added, True, PrincipalAxes(), added.rank)
        return self.choice.method.outcome.fit(whole, 0)

    @cached_property
    def jackknife(self) -> tuple[list[Covariance], list[float]]:
        """Each response's covariance and shrinkage. This uses up the replicates."""
        folds, replicates = self.resampling.folds, self.fold_fits.replicates
        at, factors = slice(-folds.sample.n_predictors, None), []
        for fit, own in zip(self.fits, replicates, strict=True):
            factors.append(shrinkage_factor(folds, fit.coefficients[at], own[:, at]))
        return [covariance.jackknife(own) for own in replicates], factors

    @cached_property
    def resampled(self) -> list[Covariance]:
        asked = self.resampling
        if asked.cov_type == "bootstrap":
            draws = asked.resamples()
            replicates = fit_resamples(asked.sample, self.method, self.count, draws)
            found = [covariance.bootstrap(own, asked.n_units) for own in replicates]
        else:
            found = self.jackknife[0]
        return list(map(self._completed, found, self.fits))

    def _completed(self, found: Covariance, fit: LinearFit) -> Covariance:
        """Allow for what no refit measures: lone levels, an exact fit, the design."""
        nobs, outcome, fixed = fit.sample.nobs, self.method.outcome, fit.sample.n_fixed
        # Replicates have a place for an intercept, even if the outcome has none.
        found = replace(found, factor=found.factor[-len(fit.coefficients) :])
        if self._lone.size or fit.is_exact:
            loss = self.jackknife_loss(fit.response)
            # With many predictors, a fit can be exact and still predict nothing.
            if outcome.is_linear and loss <= nobs * fit.rounding**2:
                found = replace(found, df=0, joint_df=0)
            else:
                lone = fit.basis_map[:, :fixed] @ self._lone[-fixed:]
                found = found.filled_with(outcome.row_spread(loss / nobs) * lone)
        return found.for_design(self.resampling, fit, fit.basis_map)

    def jackknife_loss(self, response: int) -> float:
        return self.fold_fits.loss_sums[:, -1, response].sum() / self.share_held_out

    @cached_property
    def _lone(self) -> Floats:
        """The covariates' directions that a single fold's rows estimate."""
        sample, folds = self.resampling.sample, self.resampling.folds
        if not len(sample.covariate_part):
            return np.empty((sample.n_fixed, 0))
        return lone_directions(sample.fixed_basis(slice(None)), folds.partition.labels)

    @property
    def share_held_out(self) -> float:
        """The share of the rows' errors that folds see: a lone level fits its row."""
        return 1 - self._lone.shape[1] / self.resampling.sample.nobs

    @cached_property
    def chance_rsquared(self) -> Floats:
        """Each response's mean R-squared beyond the covariates, when permuted."""
        if self.method.rule.supervised:
            return null_rsquared(self.reduction, self.resampling)
        share = self.count / max(self.resampling.sample.effective_df, self.count)
        return np.full(len(self.fits), share)

    @cached_property
    def retuned(self) -> Retuned:
        """Classes' held-out predictions and Q², with any tuning repeated."""
        return Retuned(self.choice, self.resampling)

    @cached_property
    def optimism(self) -> Floats:
        """The factor by which tuning flatters each response's errors, (q,)."""
        return outer_loop.optimism(self.choice, self.method, self.resampling)


def shrinkage_factor(folds: Folds, slopes: Floats, replicates: Floats) -> float:
    """Say how far slopes (p,) fall short of the population's, given folds' (G, p).

    Weights fitted to a sample make its scores vary more than those of new rows, and the
    slopes shrink by the same factor. The jackknife's held-out rows measure it.
    """
    squares = []
    for held in folds.held_rows():
        rows, own = held.columns(slice(len(slopes))), replicates[held.numbers]
        both = np.stack([np.broadcast_to(slopes, own.shape), own], axis=2)
        squares.append(column_squares(rows @ both))
    parts = np.concatenate(squares)
    totals = parts.sum(axis=0)
    log_error = np.linalg.norm(np.diff(ratio(parts, totals)))
    return max(1.0, float(ratio(*totals) * np.exp(FACTOR_ERRORS * log_error)))
