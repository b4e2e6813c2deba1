"""The textbook inference for components, which takes their scores as given."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from dimred.inference import hypotheses
from dimred.inference.components.component_fit import ComponentFit
from dimred.inference.covariance import Covariance, coordinate_covariance
from dimred.inference.hypotheses import FTest
from dimred.inference.inference import Inference
from dimred.inference.nested.projection import Projection
from dimred.inference.permutation.model_test import Association, association_test
from dimred.numerics.arrays import Bools, Floats, ratio


class GivenScores(Inference):
    """Tests that hold for the components only if the response had no say in them."""

    def __init__(self, shared: ComponentFit, response: int) -> None:
        self.shared, self.reduction = shared, shared.reduction
        super().__init__(shared.fits[response], shared.resampling)

    @cached_property
    def coordinates(self) -> Covariance:
        """The covariance of the fit's coordinates, with the scores held fixed."""
        return coordinate_covariance(self.fit, "nonrobust", self.resampling)

    @cached_property
    def covariance(self) -> Covariance:
        return self.coordinates.mapped(self.fit.basis_map)

    @cached_property
    def tested(self) -> Bools:
        tested = self.fit.estimated.copy()
        tested[self.predictors] = False
        tested[self.predictors][self.reduction.kept] = True
        return tested

    @cached_property
    def model_test(self) -> FTest:
        return hypotheses.slopes_test(self.fit, self.coordinates)

    @cached_property
    def association(self) -> Association:
        """The permutation test of all the predictors."""
        scaled, sparse = self.reduction.standardize, self.reduction.rule.selects_columns
        return association_test(
            self.resampling, scaled, self.fit.response, sparse=sparse
        )

    @property
    def optimism(self) -> float:
        return float(self.shared.optimism[self.fit.response])

    @property
    def press(self) -> float:
        return float(self.shared.cv_press[self.fit.response] * self.optimism)

    @property
    def effective_df(self) -> float:
        """What the rule spends, capped to leave one degree of freedom for error."""
        most = max(self.sample.df - 1, self.shared.count)
        df = min(self.reduction.df[self.fit.response], most)
        return self.sample.n_fixed + (
            round(df) if abs(df - round(df)) < 1e-7 else float(df)
        )

    @property
    def y_scale(self) -> float:
        """What the response is multiplied by, in the coefficients of the scores."""
        return float(self.reduction.y_scale[self.fit.response])

    @property
    def to_alpha(self) -> Floats:
        """What turns the coordinates (k,) into the coefficients of the scores."""
        return np.diag(ratio(self.y_scale, self.reduction.lengths))

    def combination(self, matrix: Floats) -> tuple[Floats, Floats, Floats]:
        """Estimate combinations (j, k) of the coordinates, with errors and p-values."""
        values = matrix @ self.fit.effects
        factor = self.coordinates.factor[self.sample.n_fixed :]
        errors = np.linalg.norm(matrix @ factor, axis=1)
        t = hypotheses.t_values(values, errors)
        return values, errors, hypotheses.t_pvalues(t, self.coordinates.df)

    def component_tests(self) -> tuple[Floats, Floats, Floats]:
        """Return the coefficients of the scores, their errors and their p-values."""
        return self.combination(self.to_alpha)

    def component_limits(self, limits: Floats, alpha: float) -> Floats:
        """Finish the intervals (k, 2) of the scores' coefficients."""
        return limits

    def table_facts(self) -> tuple[dict[str, float], dict[str, float]]:
        """Return the measures that a published table shows, and those on request."""
        extra = {"adj_r2": self.rsquared_adj, "r2_change": self.rsquared_change}
        return {"r2": 1 - self.ssr / self.tss}, extra

    def dropped_signal(self) -> FTest | None:
        """Test the principal components after those kept, where that test holds."""
        asked = self.resampling
        if (
            not self.has_t_tests
            or asked.groups is not None
            or asked.has_sampling_weights
        ):
            return None
        sample, count = self.sample, self.shared.count
        axes, df = self.reduction.spectrum.vectors[:, count:], sample.df - count
        if axes.shape[1] > 0.8 * df:
            axes = axes[:, : df // 2]
        gain = float(np.sum((sample.y_root[:, self.fit.response] @ axes) ** 2))
        return FTest.of_squares(
            gain, axes.shape[1], self.fit.ssr - gain, df - axes.shape[1]
        )

    def projection(self) -> Projection:
        robust = None if self.coordinates.joint_df is None else self.coordinates
        return Projection(self.fit.basis(), self.fit.resid(), self.df_resid, robust)

    def notes(self) -> list[str]:
        others = ", components and model" if self.shared.choice.used_response else ""
        return [
            "These are the textbook errors and tests, which take the components as "
            f"known. The p-values of the predictors{others} are too small; use them "
            "only to reproduce a published table."
        ]
