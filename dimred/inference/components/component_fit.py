"""A method's components, with the refits that all its responses share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np

from dimred.arrays import Floats, column_squares, ratio
from dimred.inference import covariance
from dimred.inference.covariance import Covariance
from dimred.inference.distances import Reach
from dimred.inference.permutation import null_rsquared
from dimred.inference.resampling import Resampling
from dimred.inference.tuning import outer_loop
from dimred.inference.tuning.choice import Choice, supported_reduction
from dimred.inference.tuning.held_out_risks import Retuned, calibrated, event_blocks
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
        """The region in which rows like the fitted ones lie."""
        return Reach(self.reduction, self.resampling)

    @cached_property
    def fold_fits(self) -> FoldFits:
        """The jackknife's refits."""
        folds, count = self.resampling.folds, self.count
        fits = fit_folds(folds, [self.method], count, replicates=True)[0]
        weakest = int(np.argmin(fits.supported))
        # No smaller count exists inside a tie, so there a fold fits what it has.
        if (
            fits.supported[weakest] < count
            and not self.choice.completes_a_tie
            and (rest := folds.training(folds.partition[weakest])).rank < count
        ):
            rank, idle = rest.rank, list(compress(self._names, rest.squares == 0))
            cause = f" Constant in that fold: {', '.join(idle[:6])}." if idle else ""
            mend = f"at most {rank} components" if rank else "predictors that vary more"
            raise ValueError(
                f"n_components={count} is more than the rank, {rank}, that the "
                "predictors have in one fold, so the fit cannot be resampled. Use "
                f"{mend}, or cov_type='nonrobust'.{cause}"
            )
        return fits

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

    def held_out_errors(self, folds: Folds) -> Floats:
        """Return each row's held-out error (n, q), times the root of its weight."""
        return fit_rows(folds, self.method, self.count).errors[:, -1]

    @cached_property
    def cv_errors(self) -> Floats:
        """Each row's held-out error with this many components, (n, q)."""
        errors = self.held_out_errors(self.resampling.cv_folds)
        return errors / np.sqrt(self.resampling.sample.row_weights)[:, None]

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
    def _jackknife(self) -> tuple[list[Covariance], Floats]:
        """Each response's covariance and shrinkage. This uses up the replicates."""
        folds, replicates = self.resampling.folds, self.fold_fits.replicates
        at, factors = slice(-folds.sample.n_predictors, None), []
        for fit, own in zip(self.fits, replicates, strict=True):
            factors.append(shrinkage_factor(folds, fit.coefficients[at], own[:, at]))
        return [covariance.jackknife(own) for own in replicates], np.array(factors)

    @property
    def shrinkage(self) -> Floats:
        """The factor by which each response's slopes may fall short, (q,)."""
        # A calibration is itself uncertain, so intervals reach the slopes before it.
        return np.maximum(self._jackknife[1], 1 / self.method.outcome.shrinkage)

    @cached_property
    def resampled(self) -> list[Covariance]:
        """Each response's covariance."""
        asked = self.resampling
        if asked.cov_type == "bootstrap":
            draws = asked.resamples()
            replicates = fit_resamples(asked.sample, self.method, self.count, draws)
            found = [covariance.bootstrap(own, asked.n_units) for own in replicates]
        else:
            found = self._jackknife[0]
        return [
            self._completed(own, response).for_design(asked, fit, fit.basis_map)
            for response, (own, fit) in enumerate(zip(found, self.fits, strict=True))
        ]

    def _completed(self, found: Covariance, response: int) -> Covariance:
        """Allow for what no refit measures: lone levels, and an exact fit."""
        sample, fit = self.resampling.sample, self.fits[response]
        # Replicates have a place for an intercept, even if the outcome has none.
        found = replace(found, factor=found.factor[-len(fit.coefficients) :])
        if not (self._lone.size or fit.is_exact):
            return found
        loss = self.fold_fits.loss_sums[:, -1, response].sum() / self.share_held_out
        # With many predictors, a fit can be exact and still predict nothing.
        if self.method.outcome.is_linear and loss <= sample.nobs * fit.rounding**2:
            return replace(found, df=0)
        fixed = fit.sample.n_fixed
        lone = fit.basis_map[:, :fixed] @ self._lone[-fixed:]
        spread = self.method.outcome.row_spread(loss / sample.nobs)
        return found.filled_with(spread * lone)

    @cached_property
    def _lone(self) -> Floats:
        """The covariates' directions that a single row or group estimates."""
        sample = self.resampling.sample
        if not len(sample.covariate_part):
            return np.empty((sample.n_fixed, 0))
        return lone_directions(sample.fixed_basis(slice(None)), self.resampling.units)

    @property
    def share_held_out(self) -> float:
        """The share of the rows' errors that folds see: a lone level fits its row."""
        return 1 - self._lone.shape[1] / self.resampling.sample.nobs

    @cached_property
    def chance_rsquared(self) -> Floats:
        """Each response's mean R-squared beyond the covariates, when permuted."""
        sample = self.resampling.sample
        if self.method.rule.supervised:
            return null_rsquared(self.reduction, self.resampling)
        share = self.count / max(sample.effective_df, self.count)
        return np.full(len(self.fits), share)

    @cached_property
    def retuned(self) -> Retuned:
        """Classes' held-out predictions and Q², with any tuning repeated."""
        asked = self.resampling
        return Retuned(self.choice, asked, event_blocks(asked))

    @cached_property
    def optimism(self) -> Floats:
        """The factor by which tuning flatters each response's errors, (q,)."""
        if (tuning := self.choice.tuning) is None:
            return np.ones(len(self.fits))
        rivals = self.choice.rivals(self.method)
        return outer_loop.optimism(tuning, rivals, self.resampling)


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
