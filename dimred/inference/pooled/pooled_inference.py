"""One inference made of those of several imputations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dimred.inference.components.rotated_effects import ModerationFit
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates, FTest
from dimred.inference.inference import Inference
from dimred.inference.nested.projection import Projection
from dimred.inference.pooled import rubin
from dimred.numerics.arrays import Bools, Floats, nearest_orthogonal
from dimred.numerics.linear.equation import recentred

# Orthonormal columns (n, j), the effects along them, and their covariance.
Directions = tuple[Floats, Floats, Covariance]


class Pooled(Inference):
    """Rubin's rules over ``each``. Its own sample is that of the first imputation.

    ``blind`` holds, as ``results``, a refit on fills that never saw the response.
    """

    def __init__(self, each: Sequence[Inference], blind: Any) -> None:
        self.each, self.count, self.blind, first = each, len(each), blind, each[0]
        self.test_name, self.has_t_tests = first.test_name, first.has_t_tests
        if first.has_free_columns and not first.is_least_squares:
            self.test_name = "Wald"  # which is what D1 pools
        own = [self._moved(one, one.fit.coefficients[:, None])[:, 0] for one in each]
        self._coefficients, mean = own, np.mean(own, axis=0)
        estimated = np.all([one.fit.estimated for one in each], axis=0)
        fit = replace(first.fit, coefficients=mean, estimated=estimated)
        super().__init__(fit, first.resampling)

    def _moved(self, one: Inference, coefficients: Floats) -> Floats:
        return recentred(coefficients.copy(), one.sample, self.each[0].sample.centre)

    @cached_property
    def covariance(self) -> Covariance:
        moved = [
            replace(one.covariance, factor=self._moved(one, one.covariance.factor))
            for one in self.each
        ]
        return rubin.pooled_covariance(self._coefficients, moved)

    @cached_property
    def tested(self) -> Bools:
        return self.fit.estimated & np.any([one.tested for one in self.each], axis=0)

    @cached_property
    def _pooled(self) -> tuple[Estimates, rubin.Rubin]:
        return rubin.pooled_estimates([one.estimates for one in self.each])

    @cached_property
    def estimates(self) -> Estimates:
        return self._pooled[0]

    @cached_property
    def raw_errors(self) -> Floats:
        own = [replace(one.estimates, errors=one.raw_errors) for one in self.each]
        return rubin.pooled_estimates(own)[0].errors

    def combined(self, matrix: Floats) -> tuple[Estimates, Covariance]:
        found, covariances = zip(*(e.combined(matrix) for e in self.each), strict=True)
        covariance = rubin.pooled_covariance([e.values for e in found], covariances)
        return rubin.pooled_estimates(found)[0], covariance

    def joint_test(self, effects: Floats, covariance: Covariance) -> FTest:
        return rubin.pooled_wald(effects, covariance, self.count)

    def columns_test(self, columns: Bools) -> FTest:
        """Test that some coefficients are all zero."""
        found, covariance = self.combined(np.eye(len(columns))[columns & self.tested])
        return self.joint_test(found.values, covariance)

    @property
    def has_same_columns(self) -> bool:
        """Whether every fit is plain least squares on the same columns."""
        return all(
            one.has_free_columns and (one.tested == self.tested).all()
            for one in self.each
        )

    @cached_property
    def model_test(self) -> FTest:
        if self.has_same_columns and self.sample.intercept == self.k_constant:
            return self.columns_test(np.arange(len(self.tested)) >= self.k_constant)
        if not self.has_t_tests:
            # Fills that saw the response repeat its chance relations, and components
            # that it shapes would find them.
            return self.blind.results.inference.model_test
        directions = [_slope_directions(one) for one in self.each]
        return _along_directions([one.model_test for one in self.each], directions)

    def nested_test(self, reduced: "Pooled", tests: Sequence[FTest]) -> FTest:
        """Pool the imputations' tests of this model against a smaller one."""
        pairs = zip(reduced.each, self.each, strict=True)
        added = [_added_directions(a.projection(), b.projection()) for a, b in pairs]
        test = _along_directions(tests, added)
        if self.has_t_tests:
            return test
        if reduced.each[0].projection().size == self.sample.n_fixed:
            return replace(test, pvalue=self.model_test.pvalue)
        return replace(test, pvalue=max(test.pvalue, self.model_test.pvalue))

    @property
    def y_norm(self) -> float:
        return float(np.mean([one.y_norm for one in self.each]))

    @property
    def df_resid(self) -> float:
        return float(np.mean([one.df_resid for one in self.each]))

    @property
    def k_constant(self) -> int:
        return self.each[0].k_constant

    @property
    def press(self) -> float:
        return self.blind.results.inference.press

    def projection(self) -> Projection:
        raise TypeError(
            "Pooled results can be compared only with other pooled results. Fit both "
            "models to the same imputed frames, and pool each."
        )

    def notes(self) -> list[str]:
        return [
            f"The fits to {self.count} imputations are pooled, so the standard errors "
            "include the doubt about the missing values."
        ]

    def methods(self) -> list[str]:
        if self.each[0].has_free_columns and not self.is_least_squares:
            kind = self.resampling.cov_type
            robust = f", with a robust covariance ({kind})" * (kind != "nonrobust")
            return [f"The model and coefficients had pooled Wald tests{robust}."]
        if not self.has_t_tests:
            blind = "That test used imputations made without the response."
            return [*self.each[0].methods(), blind]
        test = "Joint tests were pooled by their Wald statistics."
        return [*self.each[0].methods()[:1], test]


@dataclass(frozen=True)
class PooledModeration(ModerationFit):
    """The mean slopes of ``count`` imputations, with their pooled covariance."""

    count: int

    def combined(self, matrix: Floats) -> Estimates:
        found = super().combined(matrix)
        mixes = self._mixes(matrix).reshape(-1, self.values.size)
        spread = mixes @ self.covariance.factor[:, -self.count :]
        between = np.sum(spread**2, axis=1)
        df = rubin.barnard_rubin_df(between / found.errors**2, self.count - 1, found.df)
        return replace(found, df=df)

    def tests(self, joint_test: Any = None) -> list[FTest]:
        return super().tests(partial(rubin.pooled_wald, count=self.count))


def _along_directions(tests: Sequence[FTest], each: Sequence[Directions]) -> FTest:
    """Pool each fit's test of some directions, once those are turned to agree."""
    effects, covariances, reference = [], [], each[0][0]
    for basis, own, covariance in each:
        turn = nearest_orthogonal(basis.T @ reference)
        effects.append(own @ turn)
        covariances.append(covariance.mapped(turn.T))
    pooled = rubin.pooled_covariance(effects, covariances)
    increase = rubin.relative_increase(pooled, len(each))
    return rubin.pooled_test(tests, reference.shape[1], increase)


def _slope_directions(one: Any) -> Directions:
    fixed = one.sample.n_fixed
    basis, covariance = one.fit.basis()[:, fixed:], one.coordinates.after(fixed)
    if (along := one.along_slopes) is None:
        return basis, one.fit.effects, covariance
    return basis @ along.T, along @ one.fit.effects, covariance.mapped(along)


def _added_directions(reduced: Projection, full: Projection) -> Directions:
    added = full.beyond(reduced)
    classical = np.eye(full.size) * np.sqrt(full.ssr / full.df_resid)
    covariance = full.covariance or Covariance(classical, full.df_resid)
    basis = full.basis @ added
    return basis, (reduced.resid - full.resid) @ basis, covariance.mapped(added.T)
