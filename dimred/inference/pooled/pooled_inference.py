"""One inference made of those of several imputations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dimred.inference.components.given_scores import GivenScores
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates, FTest
from dimred.inference.inference import Inference
from dimred.inference.nested.projection import Projection
from dimred.inference.pooled import rubin
from dimred.inference.pooled.joint_tests import (
    Directions,
    along_directions,
    pooled_association,
)
from dimred.numerics.arrays import Bools, Floats
from dimred.numerics.linear.equation import recentred


class Pooled(Inference):
    """Rubin's rules over ``each``. Its own sample is that of the first imputation."""

    def __init__(self, each: Sequence[Inference]) -> None:
        self.each, self.count, first = each, len(each), each[0]
        self.test_name, self.has_t_tests = first.test_name, first.has_t_tests
        if self.test_name == "LR":
            self.test_name = "Wald"  # which is what D1 pools
        self._coefficients = np.array(
            [self._moved(one, one.fit.coefficients[:, None])[:, 0] for one in each]
        )
        fit = replace(
            first.fit,
            coefficients=self._coefficients.mean(axis=0),
            estimated=np.all([one.fit.estimated for one in each], axis=0),
        )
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

    @property
    def missing_information(self) -> Floats:
        """The share of each coefficient's precision that the missing values cost."""
        return self._pooled[1].missing_information

    def combined(self, matrix: Floats) -> tuple[Estimates, Covariance]:
        found, covariances = zip(
            *(one.combined(matrix) for one in self.each), strict=True
        )
        values = np.array([one.values for one in found])
        covariance = rubin.pooled_covariance(values, covariances)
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
        scored = [one for one in self.each if isinstance(one, GivenScores)]
        if not self.has_t_tests:
            tests = [(t.fvalue, t.df_num, t.df_denom) for t in self._own_tests]
            fvalue, df_num, df_denom = np.mean(tests, axis=0).tolist()
            return FTest(fvalue, df_num, df_denom, pooled_association(scored).pvalue)
        directions = [_slope_directions(one) for one in self.each]
        return along_directions(self._own_tests, directions)

    @property
    def _own_tests(self) -> list[FTest]:
        return [one.model_test for one in self.each]

    def nested_test(self, reduced: Pooled, tests: Sequence[FTest]) -> FTest:
        """Pool the imputations' tests of this model against a smaller one."""
        pairs = zip(reduced.each, self.each, strict=True)
        added = [_added_directions(a.projection(), b.projection()) for a, b in pairs]
        test = along_directions(tests, added)
        if self.has_t_tests:
            return test
        return replace(test, pvalue=max(test.pvalue, self.model_test.pvalue))

    @property
    def y_norm(self) -> float:
        return float(np.mean([one.y_norm for one in self.each]))

    @property
    def fvalue(self) -> float:
        # A binary or survival fit has no F, and says so.
        return self.model_test.fvalue if self.has_units else self.each[0].fvalue

    @property
    def k_constant(self) -> int:
        return self.each[0].k_constant

    @property
    def df_resid(self) -> float:
        return float(np.mean([one.df_resid for one in self.each]))

    @property
    def press(self) -> float:
        return float(np.mean([one.press for one in self.each]))

    def projection(self) -> Projection:
        raise TypeError(
            "Pooled results can be compared only with other pooled results. Fit both "
            "models to the same imputed frames, and pool each."
        )

    def notes(self) -> list[str]:
        test = "D1, the pooled Wald test"
        if self.test_name == "permutation":
            test = "the permutation test, with an allowance for the imputed values"
        return [
            f"The fits to {self.count} imputations are pooled by Rubin's rules, so the "
            "standard errors include the uncertainty of the missing values, and each "
            f"t has its own df. The model is tested by {test}."
        ]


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
