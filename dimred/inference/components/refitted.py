"""Inference for components from refits of the whole method."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dimred.arrays import Floats, Rows, ratio
from dimred.inference import hypotheses, permutation
from dimred.inference.components.given_scores import GivenScores, error_floor
from dimred.inference.components.least_variance import LeastVariance
from dimred.inference.covariance import Covariance, coordinate_covariance, jackknife
from dimred.inference.hypotheses import Estimates, FTest, beyond, t_limits, wald
from dimred.inference.inference import Inference
from dimred.inference.null_draws import are_exchangeable, draws_name
from dimred.inference.permutation import resolved
from dimred.inference.projection import Projection, Resampled, improvement_pvalues
from dimred.inference.resampling import Resampling
from dimred.inference.tuning.held_out_risks import LEAST_SLOPE
from dimred.numerics.equation import LinearFit, centred_constraints, evaluate, variances
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.partition import Partition
from dimred.numerics.refits import fit_rows

# With this many df, a robust t holds its level and has the classical one's power.
AMPLE_DF = 50
MAX_ROWS_AVERAGED = 2000
# The jackknife's variance at a row is itself noisy, and too large when p > n.
ORDINARY_MULTIPLE, MAX_ESTIMATION_SHARE = 2.0, 0.9


class Refitted(GivenScores):
    """The predictors' errors allow for the components being estimated.

    The scores owe nothing to the response, so their own tests take them as fixed.
    """

    @cached_property
    def coordinates(self) -> Covariance:
        fit, asked = self.fit, self.resampling
        if not isinstance(fit, LikelihoodFit):
            kind = "jackknife" if asked.is_uneven else "leverage"
            return coordinate_covariance(fit, kind, asked)
        if asked.groups is None and not asked.has_sampling_weights:
            return super().coordinates
        found = _jackknife_of_basis(fit, asked)
        return replace(found, factor=fit.floored(found.factor))

    @cached_property
    def covariance(self) -> Covariance:
        return self.shared.resampled[self.fit.response]

    @cached_property
    def _least(self) -> LeastVariance:
        given = self.coordinates.factor[self.sample.n_fixed :]
        return LeastVariance(self.reduction, self.fit, self.resampling, given)

    @cached_property
    def _floor(self) -> Covariance:
        return Covariance(self.fit.basis_map @ error_floor(self.fit), np.inf)

    def _floor_of(self, matrix: Floats) -> Floats:
        return self._floor.mapped(centred_constraints(matrix, self.sample)).errors

    @property
    def _shrinkage(self) -> float:
        # A calibration is itself uncertain, so intervals reach the slopes before it.
        undone = 1 / self.shared.method.outcome.shrinkage
        return max(self.shared.jackknife[1][self.fit.response], undone)

    @cached_property
    def estimates(self) -> Estimates:
        plain, at = self.plain, self.predictors
        floor = self._floor.errors
        floor[: self.k_constant] = self._floor_of(np.eye(self.k_constant, at.stop))
        errors, shrinkage = np.maximum(plain.errors, floor), np.ones(at.stop)
        least = self._least.of_slopes()
        for own, rows in self.sample.levels.contrasts(len(least)):
            least[own] = self._least.of_combinations(rows)
        errors[at] = np.maximum(errors[at], np.sqrt(least))
        shrinkage[at] = self._shrinkage
        return replace(plain, errors=errors, shrinkage=shrinkage)

    def combined(self, matrix: Floats) -> tuple[Estimates, Covariance]:
        """Treat a combination of the predictors alone as one predictor."""
        (plain, covariance), at = super().combined(matrix), self.predictors
        alone = ~matrix[:, : at.start].any(axis=1)
        of_slopes = self.sample.levels.of_slopes(matrix[:, at])
        least = alone * self._least.of_combinations(of_slopes)
        errors = np.max([plain.errors, np.sqrt(least), self._floor_of(matrix)], axis=0)
        shrinkage = np.where(alone, self._shrinkage, 1.0)
        found = replace(plain, errors=errors, shrinkage=shrinkage)
        return found, covariance.mapped(np.diag(ratio(errors, plain.errors)))

    def unshrunk_means(self, rows: Rows) -> tuple[Floats, Floats]:
        (covariates, x), sample = rows, self.sample
        # Stretching what the covariates leave of a row is stretching the slopes.
        rows = covariates, x + (self._shrinkage - 1) * sample.freed(covariates, x)
        factors = self.covariance.factor, self._floor.factor
        errors = np.sqrt(np.maximum(*(variances(sample, f, rows) for f in factors)))
        return evaluate(sample, self.fit.coefficients, rows), errors

    @property
    def df_resid(self) -> float:
        return self.sample.nobs - self.effective_df

    @cached_property
    def _permutes(self) -> bool:  # type: ignore[override]
        """Whether rows can be permuted, and the formula's test is in doubt.

        It is if few rows carry the scores' variance, and always for a likelihood, whose
        events may be few.
        """
        in_doubt = 0 < self.coordinates.df < AMPLE_DF or not self.is_least_squares
        return in_doubt and are_exchangeable(self.resampling)

    @cached_property
    def model_test(self) -> FTest:
        test = hypotheses.slopes_test(self.fit, self.coordinates)
        return resolved(test, self.association.pvalue) if self._permutes else test

    def _component_pvalues(self, of_t: Floats) -> Floats:
        if not self._permutes and len(of_t) > 1:
            return of_t
        each = self.along_slopes[:, None]
        return np.array([self._added_test(added).pvalue for added in each])

    def _added_test(self, added: Floats) -> FTest:
        """Test orthonormal directions (j, k) among the coordinates, given the rest."""
        fixed, count = self.sample.n_fixed, self.shared.count
        if len(added) == count and np.allclose(added[:, :fixed], 0.0):
            return self.model_test
        test = wald(added @ self.fit.coordinates, self.coordinates.mapped(added))
        if not self._permutes:
            return test
        permuted = permutation.added_test(self.resampling, self.fit, added)
        return resolved(test, permuted.pvalue)

    def projection(self) -> Projection:
        return replace(super().projection(), test=self._added_test)

    def noise_variance(self, mean_variance: Floats) -> Floats:
        """Return what to add to each fitted value's variance to cover a new response.

        The residual variance would not do: with many predictors it is far too small.
        The held-out mean square already includes an ordinary row's estimation error, so
        it is the total, until a row's own variance shows that the row is unusual.
        """
        asked, sample = self.resampling, self.resampling.sample
        press = self.shared.jackknife_loss(self.fit.response)
        total = press * self.optimism / sample.nobs
        step = -(-sample.nobs // MAX_ROWS_AVERAGED)
        at = np.flatnonzero(asked.row_ranks % step == 0)
        covariates, x, _ = sample.rows()
        squares = evaluate(sample, self.covariance.factor, (covariates[at], x[at])) ** 2
        if asked.cov_type != "bootstrap":
            # A new row, unlike these, has no fold of its own.
            squares[np.arange(len(at)), asked.folds.partition.labels[at]] = 0.0
        ordinary = ORDINARY_MULTIPLE * squares.sum(axis=1).mean()
        ordinary = min(ordinary, MAX_ESTIMATION_SHARE * total)
        return total - np.minimum(mean_variance, ordinary)

    def notes(self) -> list[str]:
        asked, test = self.resampling, ""
        if self.test_name == "permutation":
            test = f", and the model's p-value from {draws_name(asked)}"
        notes = [
            f"Standard errors come from {asked.describe_refits()} of the whole "
            f"fit{test}. The coefficients are shrunken, so intervals can reach further "
            "on the side away from zero."
        ]
        if test and asked.groups is not None and asked.n_units <= 5:
            notes.append(
                f"With only {asked.n_units} groups, that test cannot reach 0.05. To "
                "adjust for so few, make them a covariate."
            )
        return notes

    def methods(self) -> list[str]:
        source = f"{self.resampling.describe_refits()} of the whole fit"
        test = "a Wald test, with the component scores held fixed"
        if self.test_name == "permutation":
            studentized = "with studentized statistics (DiCiccio & Romano, 2017)"
            test = f"{draws_name(self.resampling)}, {studentized}"
        errors = f"Standard errors came from {source}."
        return [errors, f"The model was tested by {test}."]


class Permuted(Refitted):
    """The response shaped the components or their number, so t and F do not hold."""

    test_name, has_t_tests = "permutation", False

    @cached_property
    def model_test(self) -> FTest:
        gain, df = np.sum(self.fit.effects**2), self.sample.df - self.df_resid
        test = FTest.of_squares(float(gain), df, self.fit.ssr, self.df_resid)
        fvalue = test.fvalue if self.is_least_squares else np.nan
        return replace(test, fvalue=fvalue, pvalue=self.association.pvalue)

    @property
    def n_parameters(self) -> float:
        """A screen has no trace, so it is charged what it gains on permuted responses.

        That is Ye's (1998) generalized df, under the null.
        """
        if len(self.reduction.kept) == np.count_nonzero(self.reduction.batch.scale):
            return self.effective_df
        chance = self.shared.chance_rsquared[self.fit.response] * self.sample.df
        return max(self.effective_df, self.sample.n_fixed + float(chance))

    def protected(self, pvalues: Floats) -> Floats:
        """Apply Fisher's rule: no part is significant unless the model is."""
        return np.maximum(pvalues, self.association.pvalue)

    def _component_pvalues(self, of_t: Floats) -> Floats:
        """Ask a later component to predict, in held-out rows, what the others leave.

        The first of a sequence has a slope if any predictor has, so its test is the
        model's. The rest follow in their order, up to the first that fails.
        """
        own, sequential = np.zeros_like(of_t), self.reduction.rule.sequential
        if not sequential:
            own[0] = np.nan_to_num(self._added_test(self.along_slopes[:1]).pvalue)
        if len(own) > 1:
            gains = self.shared.fold_fits.gains[:, 1:, self.fit.response]
            own[1:] = improvement_pvalues(gains)
        return self.protected(np.maximum.accumulate(own) if sequential else own)

    def step_test(self, test: FTest, reduced: Inference) -> FTest:
        """A step that adds only the last component has that component's test."""
        added = self.projection().beyond(reduced.projection())
        if added.shape[1] > 1 or not np.isclose(abs(added[-1, 0]), 1.0):
            return test
        return replace(test, pvalue=float(self.components.pvalues()[-1]))

    def component_limits(self, limits: Floats, alpha: float) -> Floats:
        """Extend them to hold the slopes in new rows, of scores that are supervised."""
        if not self.reduction.rule.supervised:
            return limits
        fit, count = self.shared.held_out_fit(self.fit.response), self.shared.count
        found = _jackknife_of_basis(fit, self.resampling).mapped(fit.basis_map[-count:])
        shares = fit.coefficients[-count:]
        # Every pair of rows enters twice, as each one predicts the other.
        real = t_limits(shares, 2**0.5 * found.errors, found.df, alpha)
        wider = hypotheses.spanning(limits, real * self.components.values[:, None])
        # A significant slope stays clear of zero, by as much of its margin as is real.
        margins = np.clip(0.0, *limits.T) * np.clip(shares, LEAST_SLOPE, 1.0)
        across = np.clip(0.0, *wider.T) * margins <= 0
        return np.where(across[:, None], beyond(wider, margins), wider)

    @property
    def rsquared_adj(self) -> float:
        chance = self.shared.chance_rsquared[self.fit.response]
        left = (1 - chance) * self.sample.df / (self.sample.nobs - 1)
        # Tuning picks by held-out error, and flatters the residuals about half as much.
        tuning = np.sqrt(self.optimism)
        factor = ratio(tuning, left * (left > 1e-9), np.nan)
        return float(1 - self.fit.ssr / self.tss * np.maximum(1.0, factor))

    def projection(self) -> Projection:
        own, folds = Projection.of(self.fit, self.df_resid, None), self.resampling.folds
        fixed = own.basis[:, : self.sample.n_fixed]

        def errors(_: Partition) -> Floats:
            fits = fit_rows(folds, self.shared.method, self.shared.count)
            return fits.errors[:, -1, self.fit.response]

        resampled = Resampled(folds.partition, fixed, lambda: self.model_test.pvalue)
        return replace(own, resampled=resampled, refit=errors)


def _jackknife_of_basis(fit: LinearFit, resampling: Resampling) -> Covariance:
    if isinstance(fit, LikelihoodFit):
        found = jackknife(fit.deleted(resampling.folds.partition))
        return found.for_design(resampling, fit)
    return coordinate_covariance(fit, "jackknife", resampling)
