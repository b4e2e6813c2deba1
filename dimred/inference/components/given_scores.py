"""The textbook inference for components, which takes their scores as given."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dimred.arrays import Bools, Floats, ratio
from dimred.inference import null_draws, permutation
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates, FTest
from dimred.inference.inference import Inference
from dimred.inference.projection import Projection
from dimred.inference.tuning.held_out_risks import HeldOutRisks, held_out_risks
from dimred.numerics.equation import LinearFit
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit


class GivenScores(Inference):
    """Tests that hold for the components only if the response had no say in them."""

    def __init__(self, shared: ComponentFit, response: int) -> None:
        self.shared, self.reduction = shared, shared.reduction
        super().__init__(shared.fits[response], shared.resampling)

    @cached_property
    def coordinates(self) -> Covariance:
        """The covariance of the fit's coordinates, with the scores held fixed."""
        if not isinstance(fit := self.fit, LikelihoodFit):
            return super().coordinates
        # Only a dispersion that is estimated limits the degrees of freedom.
        left = fit.sample.nobs - len(fit.point)
        df = left if fit.likelihood.is_overdispersed else np.inf
        return Covariance(fit.information_factor(), df)

    @cached_property
    def tested(self) -> Bools:
        tested = self.fit.estimated.copy()
        tested[self.predictors] = False
        tested[self.predictors][self.sample.levels.reached(self.reduction.kept)] = True
        return tested

    @cached_property
    def association(self) -> permutation.Association:
        asked, reduction, response = self.resampling, self.reduction, self.fit.response
        if not self.shared.choice.used_response and null_draws.are_exchangeable(asked):
            return permutation.added_test(asked, self.fit, self.along_slopes)
        scaled, sparse = reduction.standardize, reduction.rule.selects_columns
        return permutation.association_test(asked, scaled, response, sparse=sparse)

    @cached_property
    def optimism(self) -> float:  # type: ignore[override]
        return float(self.shared.optimism[self.fit.response])

    @cached_property
    def press(self) -> float:
        return float(self.shared.cv_loss[self.fit.response] * self.optimism)

    @cached_property
    def risks(self) -> HeldOutRisks:
        """A likelihood's held-out predictions, behind its cross-validated measures."""
        return held_out_risks(self.shared.choice, self.resampling)

    @property
    def effective_df(self) -> float:
        """What the rule spends, capped to leave one degree of freedom for error."""
        most = max(self.sample.df - 1, self.shared.count)
        df = min(self.reduction.df[self.fit.response], most)
        df = round(df) if abs(df - round(df)) < 1e-7 else float(df)
        return self.sample.n_fixed + df

    @property
    def y_scale(self) -> float:
        """What the response is multiplied by, in the coefficients of the scores."""
        scale = self.reduction.y_scale[self.fit.response]
        return float(scale) if self.is_least_squares else 1.0

    @property
    def to_alpha(self) -> Floats:
        """What turns the coordinates (k,) into the coefficients of the scores."""
        return np.diag(ratio(self.y_scale, self.reduction.lengths))

    @cached_property
    def components(self) -> Estimates:
        covariance = self.coordinates.after(self.sample.n_fixed).mapped(self.to_alpha)
        values = self.to_alpha @ self.fit.effects
        plain = Estimates(values, covariance.errors, covariance.dfs)
        return replace(plain, given=self._component_pvalues(plain.pvalues()))

    def _component_pvalues(self, of_t: Floats) -> Floats:
        return of_t

    def protected(self, pvalues: Floats) -> Floats:
        """Finish the p-values of parts of the model, which may depend on its own."""
        return pvalues

    def component_limits(self, limits: Floats, alpha: float) -> Floats:
        """Finish the intervals (k, 2) of the scores' coefficients."""
        return limits

    def dropped_signal(self) -> FTest | None:
        """Test the principal components after those kept, where that test holds.

        It is the F test of the residuals, which for a likelihood is a score test. If
        the components would leave few df for error, only the largest are tested.
        """
        asked, fit, count = self.resampling, self.fit, self.shared.count
        sample, spectrum = asked.sample, self.reduction.spectrum
        df, size = sample.df - count, len(spectrum.values) - count
        size = df // 2 if size > 0.8 * df else size
        is_plain = asked.groups is None and not asked.has_sampling_weights
        if not (size and self.has_t_tests and is_plain):
            return None
        dropped = slice(count, count + size)
        if self.is_least_squares:
            y, ssr = sample.y_root[:, fit.response], fit.ssr
            along = y @ spectrum.vectors[:, dropped]
        else:
            resid = fit.resid()
            along = resid @ null_draws.all_axis_rows(sample, spectrum)[:, dropped]
            ssr = float(resid @ resid)
        gain = float(along @ along)
        return FTest.of_squares(gain, size, ssr - gain, df - size)

    def projection(self) -> Projection:
        is_classical = self.is_least_squares and self.coordinates.joint_df is None
        own = None if is_classical else self.coordinates
        return Projection.of(self.fit, self.df_resid, own)

    def notes(self) -> list[str]:
        others = ", components and model" if self.shared.choice.used_response else ""
        return [
            "These are the textbook errors and tests, which take the components as "
            f"known. The p-values of the predictors{others} are too small; use them "
            "only to reproduce a published table."
        ]

    def methods(self) -> list[str]:
        return ["Standard errors and tests took the components as known."]


def error_floor(fit: LinearFit) -> Floats:
    """Return a factor of the coordinates' covariance that no resampled one undercuts.

    Where a level has no events, a likelihood's penalty holds its coefficient still in
    every refit, and only the information shows how little is known of it. Least
    squares needs no floor.
    """
    if isinstance(fit, LikelihoodFit):
        return fit.information_factor()
    return np.empty((fit.basis_map.shape[1], 0))
