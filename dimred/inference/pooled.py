"""Rubin's rules, and one inference made by them of several imputations' own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import special

from dimred.arrays import Bools, Floats, nearest_orthogonal, ratio
from dimred.inference.components.rotated_effects import ModerationFit
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates, FTest, wald
from dimred.inference.inference import Inference
from dimred.inference.projection import Projection
from dimred.numerics.equation import recentred

# It stands for the infinite df of a large-sample test.
LARGE_DF = 1e7
# Orthonormal columns (n, j), the effects along them, and their covariance.
Directions = tuple[Floats, Floats, Covariance]


@dataclass(frozen=True)
class Rubin:
    """The mean of m sets of estimates, with the two parts of its variance.

    ``between`` includes the allowance for m being finite, and ``complete_df`` is what
    one imputation would have.
    """

    values: Floats
    within: Floats
    between: Floats
    count: int
    complete_df: float

    @classmethod
    def of(cls, values: Any, errors: Any, complete_df: Any) -> Self:
        """Pool estimates and their standard errors, each (m, j)."""
        values, count = np.asarray(values), len(values)
        between = (1 + 1 / count) * np.var(values, axis=0, ddof=1)
        within, df = np.mean(np.square(errors), axis=0), _finite(complete_df)
        return cls(values.mean(axis=0), within, between, count, df)

    @property
    def errors(self) -> Floats:
        return np.sqrt(self.within + self.between)

    @property
    def _share(self) -> Floats:
        return ratio(self.between, self.within + self.between, np.nan)

    @property
    def df(self) -> Floats:
        return barnard_rubin_df(self._share, self.count - 1, self.complete_df)

    @property
    def missing_information(self) -> Floats:
        """The share of each estimate's precision that the missing values cost."""
        return 1 - (1 - self._share) * (self.df + 1) / (self.df + 3)


def _finite(dfs: Any) -> float:
    return float(np.minimum(np.mean(dfs), LARGE_DF))


def barnard_rubin_df(share: Any, between_df: float, complete_df: Any) -> Floats:
    """Return the df of a variance of which ``share`` lies between imputations."""
    observed = (1 - 2 / (complete_df + 3)) * complete_df * (1 - share)
    return ratio(1.0, share**2 / between_df + ratio(1.0, observed, np.nan), np.nan)


def pooled_estimates(each: Sequence[Estimates]) -> tuple[Estimates, Rubin]:
    """Pool estimates. One that a fit leaves untested has no variance within it."""
    errors = np.array([one.errors for one in each])
    errors = np.where(np.isnan(errors).all(axis=0), np.nan, np.nan_to_num(errors))
    rubin = Rubin.of([one.values for one in each], errors, [one.df for one in each])
    shrinkage = np.array([one.shrinkage for one in each]).mean(axis=0)
    return Estimates(rubin.values, rubin.errors, rubin.df, shrinkage=shrinkage), rubin


def pooled_rsquared(each: Sequence[float]) -> float:
    """Average shares of variance as Fisher's z of their roots, if they have roots."""
    if not min(each) >= 0:
        return float(np.mean(each))
    roots = np.sqrt(np.minimum(each, 1 - 1e-15))
    return float(np.tanh(np.arctanh(roots).mean()) ** 2)


def pooled_limits(values: Floats, limits: Floats, alpha: float) -> Floats:
    """Widen intervals (m, j, 2) of any kind by the spread of their values (m, j)."""
    count = len(values)
    between = (1 + 1 / count) * values.var(axis=0, ddof=1)
    spread = special.stdtrit(count - 1, alpha / 2) ** 2 * between
    within = np.mean((limits - values[..., None]) ** 2, axis=0)
    return values.mean(axis=0)[:, None] + [-1, 1] * np.sqrt(within + spread[:, None])


def pooled_covariance(values: Any, each: Sequence[Covariance]) -> Covariance:
    """Join m factors; the last m columns hold the spread of ``values``, (m, P)."""
    count, values = len(each), np.asarray(values)
    between = (values - values.mean(axis=0)).T * np.sqrt((count + 1) / (count - 1))
    factor = np.hstack([*(one.factor for one in each), between])
    factor /= np.sqrt(count)
    df, filled = np.mean([one.df for one in each]), max(one.filled for one in each)
    return replace(each[0], factor=factor, df=float(df), filled=filled)


def relative_increase(covariance: Covariance, count: int) -> float:
    """Return the mean ratio of a pooled covariance's between part to its within."""
    unit = covariance.factor * ratio(1.0, covariance.errors)[:, None]
    if not np.isfinite(unit).all():
        return np.nan
    whitened = np.linalg.lstsq(unit[:, :-count], unit[:, -count:], rcond=None)[0]
    return float(ratio(np.sum(whitened**2), len(unit)))


def pooled_wald(effects: Floats, covariance: Covariance, count: int) -> FTest:
    """Test that all ``effects`` are zero, by Li, Raghunathan and Rubin's D1."""
    test = wald(effects, replace(covariance, factor=covariance.factor[:, :-count]))
    if np.isnan(test.fvalue):
        return test
    increase = relative_increase(covariance, count)
    df = _joint_df(increase, test.df_num, count, _finite(test.df_denom))
    return FTest.of(test.fvalue / (1 + increase), test.df_num, df)


def pooled_test(each: Sequence[FTest], size: int, increase: float) -> FTest:
    """Pool tests of ``size`` effects from their p-values, however those were found.

    D1 is a function of the fits' mean Wald statistic, so each p-value is taken back
    to the F that would have given it.
    """
    count, df = len(each), _finite([test.df_denom for test in each])
    pvalues = np.maximum([test.pvalue for test in each], 1e-300)
    share = special.betaincinv(df / 2, size / 2, pvalues)
    mean = float(np.mean(ratio(df * (1 - share), size * share, np.nan)))
    # On complete null data, the fits' mean statistic is 1.
    fvalue = max((mean - increase * (count - 1) / (count + 1)) / (1 + increase), 0.0)
    if size == 1:
        # This is a t test, and Reiter's df are far too few with few imputations.
        share = increase / (1 + increase)
        return FTest.of(fvalue, 1, float(barnard_rubin_df(share, count - 1, df)))
    return FTest.of(fvalue, size, _joint_df(increase, size, count, df))


def pooled_pvalues(pvalues: Any, df_num: Any = 1) -> Floats:
    """Pool tests (m, ...) of which only the p-values are known, by Li et al.'s D2."""
    if (count := len(pvalues)) == 1:
        return np.asarray(pvalues[0])
    statistics = special.chdtri(df_num, np.clip(pvalues, 1e-300, 1.0))
    increase = (1 + 1 / count) * np.sqrt(statistics).var(axis=0, ddof=1)
    allowance = increase * (count + 1) / (count - 1)
    fvalues = (statistics.mean(axis=0) / df_num - allowance) / (1 + increase)
    df = (count - 1) * (1 + 1 / increase.clip(1e-3)) ** 2 / df_num ** (3 / count)
    return np.asarray(special.fdtrc(df_num, df, fvalues.clip(0)))


def _joint_df(increase: float, size: float, count: int, complete_df: float) -> float:
    """Return Reiter's (2007) df for D1, or Barnard and Rubin's where it has none."""
    between_df = size * (count - 1)
    a = increase * between_df / max(between_df - 2, 1)
    star = complete_df * (complete_df + 1) / (complete_df + 3)
    near, far = star - 2 * (1 + a), star - 4 * (1 + a)
    if between_df <= 4 or far <= 0 or increase < 1e-12:
        share = increase / (1 + increase)
        return float(barnard_rubin_df(share, between_df, complete_df))
    terms = (
        near / ((1 + a) ** 2 * far)
        + (8 * near / far + 4) / ((1 + a) * far)
        + 4 / (far * near)
        + (16 * near / far + 8) / far**2
    )
    return 4 + 1 / (1 / far + float(ratio(a**2 * terms, between_df - 4, np.inf)))


class Pooled(Inference):
    """Rubin's rules over ``each``. Its own sample is that of the first imputation.

    ``blind`` holds, as ``results``, a refit on fills that never saw the response.
    """

    def __init__(self, each: Sequence[Inference], blind: Any) -> None:
        self.each, self.count, self.blind, first = each, len(each), blind, each[0]
        self.has_t_tests, self.k_constant = first.has_t_tests, first.k_constant
        self.y_norm = float(np.mean([one.y_norm for one in each]))
        # D1 pools Wald tests, and not likelihood ratios.
        self._by_wald = first.has_free_columns and not first.is_least_squares
        self.test_name = "Wald" if self._by_wald else first.test_name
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
        return pooled_covariance(self._coefficients, moved)

    @cached_property
    def tested(self) -> Bools:
        return self.fit.estimated & np.any([one.tested for one in self.each], axis=0)

    @cached_property
    def _pooled(self) -> tuple[Estimates, Rubin]:
        return pooled_estimates([one.estimates for one in self.each])

    @cached_property
    def estimates(self) -> Estimates:
        return self._pooled[0]

    @cached_property
    def plain(self) -> Estimates:
        return pooled_estimates([one.plain for one in self.each])[0]

    def combined(self, matrix: Floats) -> tuple[Estimates, Covariance]:
        found, covariances = zip(*(e.combined(matrix) for e in self.each), strict=True)
        covariance = pooled_covariance([e.values for e in found], covariances)
        return pooled_estimates(found)[0], covariance

    def joint_test(self, effects: Floats, covariance: Covariance) -> FTest:
        return pooled_wald(effects, covariance, self.count)

    def columns_test(self, columns: Bools) -> FTest:
        found, covariance = self.combined(np.eye(len(columns))[columns & self.tested])
        return self.joint_test(found.values, covariance)

    @property
    def has_same_columns(self) -> bool:
        """Whether every fit is plain least squares on the same columns."""
        are_free = all(one.has_free_columns for one in self.each)
        return are_free and all((one.tested == self.tested).all() for one in self.each)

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
        is_whole = reduced.each[0].projection().size == self.sample.n_fixed
        least = self.model_test.pvalue
        return replace(test, pvalue=least if is_whole else max(test.pvalue, least))

    @property
    def df_resid(self) -> float:
        return float(np.mean([one.df_resid for one in self.each]))

    @cached_property
    def press(self) -> float:
        return self.blind.results.inference.press

    def projection(self) -> Projection:
        raise TypeError(
            "Pooled results can be compared only with other pooled results. Fit both "
            "models to the same imputed frames, and pool each."
        )

    def notes(self) -> list[str]:
        doubt = "the standard errors include the doubt about the missing values"
        return [f"The fits to {self.count} imputations are pooled, so {doubt}."]

    def methods(self) -> list[str]:
        if self._by_wald:
            kind = self.resampling.cov_type
            robust = f", with a robust covariance ({kind})" * (kind != "nonrobust")
            return [f"The model and coefficients had pooled Wald tests{robust}."]
        own = self.each[0].methods()
        if not self.has_t_tests:
            return [*own, "That test used imputations made without the response."]
        return [*own[:1], "Joint tests were pooled by their Wald statistics."]


@dataclass(frozen=True)
class PooledModeration(ModerationFit):
    """The mean slopes of ``count`` imputations, with their pooled covariance."""

    count: int

    def combined(self, matrix: Floats) -> Estimates:
        found = super().combined(matrix)
        spread = self._mixes(matrix) @ self.covariance.factor[:, -self.count :]
        between = np.sum(spread**2, axis=1)
        df = barnard_rubin_df(between / found.errors**2, self.count - 1, found.df)
        return replace(found, df=df)

    def tests(self, joint_test: Any = None) -> list[FTest]:
        return super().tests(partial(pooled_wald, count=self.count))


def _along_directions(tests: Sequence[FTest], each: Sequence[Directions]) -> FTest:
    """Pool each fit's test of some directions, once those are turned to agree."""
    effects, covariances, reference = [], [], each[0][0]
    for basis, own, covariance in each:
        turn = nearest_orthogonal(basis.T @ reference)
        effects.append(own @ turn)
        covariances.append(covariance.mapped(turn.T))
    pooled = pooled_covariance(effects, covariances)
    increase = relative_increase(pooled, len(each))
    return pooled_test(tests, reference.shape[1], increase)


def _slope_directions(one: Inference) -> Directions:
    along = one.along_slopes
    effects = along[:, one.sample.n_fixed :] @ one.fit.effects
    return one.fit.basis() @ along.T, effects, one.coordinates.mapped(along)


def _added_directions(reduced: Projection, full: Projection) -> Directions:
    added = full.beyond(reduced)
    classical = np.eye(full.size) * np.sqrt(full.ssr / full.df_resid)
    covariance = full.covariance or Covariance(classical, full.df_resid)
    basis = full.basis @ added
    return basis, (reduced.resid - full.resid) @ basis, covariance.mapped(added.T)
