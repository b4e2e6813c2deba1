"""Rubin's rules, which add the spread between m imputations to that within each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates, FTest, wald
from dimred.numerics.arrays import Floats, ratio

# It stands for the infinite df of a large-sample test.
LARGE_DF = 1e7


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
        """The pooled standard errors."""
        return np.sqrt(self.within + self.between)

    @property
    def _share(self) -> Floats:
        return ratio(self.between, self.within + self.between, np.nan)

    @property
    def df(self) -> Floats:
        """Each estimate's degrees of freedom."""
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
