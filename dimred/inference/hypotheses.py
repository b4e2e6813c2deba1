"""t and Wald tests from a covariance factor."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from dimred.arrays import Bools, Floats, f_tail, ratio
from dimred.inference.covariance import Covariance
from dimred.numerics.equation import LinearFit
from dimred.options import check_level

NO_VARIANCE, TINY = 1e-12, 1e-300
# An interval's far limit guards one side only, as the near one is then amply safe.
ONE_SIDED_MARGIN = 1.645

# One number for all the estimates, or one for each.
Numbers = Floats | float


def t_limits(values: Floats, errors: Floats, df: Numbers, alpha: float) -> Floats:
    """Return two-sided limits, (j, 2)."""
    check_level("alpha", alpha)
    margin = -special.stdtrit(np.where(df > 0, df, np.nan), alpha / 2) * errors
    return np.column_stack([values - margin, values + margin])


def far_margin(df: Numbers) -> Floats:
    """Return the far limit's margin, as a share of the two-sided one at 95%."""
    return ONE_SIDED_MARGIN / special.stdtrit(np.where(df > 0, df, np.inf), 0.975)


def reaching(
    limits: Floats, unshrunk: Floats, errors: Floats, df: Numbers, alpha: float
) -> Floats:
    """Widen limits (j, 2) to take in those of the unshrunk estimates."""
    return spanning(limits, t_limits(unshrunk, far_margin(df) * errors, df, alpha))


def spanning(first: Floats, second: Floats) -> Floats:
    """Return the limits (j, 2) that take in two sets of limits."""
    both = np.hstack([first, second])
    return np.column_stack([both.min(axis=1), both.max(axis=1)])


def tested_share(pvalues: Numbers, alpha: float) -> Floats:
    """Return the share of an estimate that its test rules in; 0 if p reaches alpha.

    That is Miettinen's (1976) test-based limit, over the estimate.
    """
    z = special.ndtri(np.clip(pvalues, TINY, alpha) / 2)
    return np.where(pvalues < alpha, 1 - special.ndtri(alpha / 2) / z, 0.0)


def beyond(limits: Floats, least: Floats) -> Floats:
    """Keep limits (j, 2) on the far side of ``least``; where it is 0, take in zero."""
    lower, upper = limits.T
    lower = np.where(least > 0, np.maximum(lower, least), lower)
    upper = np.where(least < 0, np.minimum(upper, least), upper)
    limits = np.column_stack([lower, upper])
    return np.where(least[:, None] == 0, spanning(limits, least[:, None]), limits)


@dataclass(frozen=True)
class Estimates:
    """Estimates with t tests, and the intervals that invert those tests.

    ``given`` (j,) has the p-values of zero, where a test other than t gives them. Each
    may fall short by the factor ``shrinkage``, which leaves the test of zero alone.
    """

    values: Floats
    errors: Floats
    df: Numbers
    given: Floats | None = None
    shrinkage: Numbers = 1.0

    def gaps(self, null: Numbers = 0.0) -> Floats:
        """Return how far the estimates lie from ``null``, beyond their shrinkage."""
        near = self.values - null
        far = (self.values - null / self.shrinkage) / far_margin(self.df)
        return np.clip(0.0, np.minimum(near, far), np.maximum(near, far))

    def tvalues(self, null: Numbers = 0.0) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.df > 0, self.gaps(null) / self.errors, np.nan)

    def pvalues(self, null: Numbers = 0.0) -> Floats:
        own = 2 * special.stdtr(self.df, -np.abs(self.tvalues(null)))
        return own if self.given is None else np.where(null == 0, self.given, own)

    def intervals(self, alpha: float) -> Floats:
        """Return the limits, (j, 2)."""
        unshrunk = self.shrinkage * self.values, self.shrinkage * self.errors
        limits = t_limits(self.values, self.errors, self.df, alpha)
        limits = reaching(limits, *unshrunk, self.df, alpha)
        if self.given is None:
            return limits
        return beyond(limits, self.values * tested_share(self.given, alpha))


@dataclass(frozen=True)
class FTest:
    fvalue: float
    df_num: float
    df_denom: float
    pvalue: float

    @classmethod
    def of(cls, fvalue: float, df_num: float, df_denom: float) -> Self:
        if df_num <= 0 or df_denom <= 0:
            return cls(np.nan, df_num, df_denom, np.nan)
        pvalue = f_tail(fvalue, df_num, df_denom)
        return cls(float(fvalue), df_num, df_denom, float(pvalue))

    @classmethod
    def of_squares(cls, gain: float, df_num: float, ssr: float, df: float) -> Self:
        """Compare a gain in the sum of squares with the ``ssr`` that remains on df."""
        fvalue = ratio(max(gain, 0.0) * df, ssr * df_num, np.inf)
        return cls.of(float(fvalue), df_num, df)


def has_variance(matrix: Floats, covariance: Covariance) -> Bools:
    """Tell which rows of ``matrix`` vary by more than rounding."""
    rounding = NO_VARIANCE * (np.abs(matrix) @ covariance.errors)
    return covariance.mapped(matrix).errors > rounding


def directions_spanned(covariance: Covariance) -> int:
    if not np.isfinite(covariance.factor).all():
        return 0
    unit = covariance.factor * ratio(1.0, covariance.errors)[:, None]
    rank = np.linalg.matrix_rank(unit, NO_VARIANCE) if unit.size else 0
    return int(rank if covariance.joint_df is None else min(rank, covariance.joint_df))


def wald(effects: Floats, covariance: Covariance) -> FTest:
    """Test that all ``effects`` are zero; NaN if the covariance lacks the rank."""
    r, (df, joint) = len(effects), covariance.together
    if r == 0 or directions_spanned(covariance) < r:
        return FTest(np.nan, r, df, np.nan)
    errors = covariance.errors
    unit = covariance.factor / errors[:, None]
    left, values, _ = np.linalg.svd(unit, full_matrices=False)
    fvalue = np.sum((effects / errors @ left / values) ** 2) / r
    if r > 1 and joint is not None:
        # Hotelling's correction, for a covariance estimated from joint + 1 units.
        df *= (r + 1) / 2 if covariance.by_leverage or covariance.design else 1
        return FTest.of(fvalue * (joint - r + 1) / joint, r, min(df, joint - r + 1))
    return FTest.of(fvalue, r, df)


def slopes_test(
    fit: LinearFit, covariance: Covariance, along: Floats | None = None
) -> FTest:
    """Test the coordinates after the intercept and covariates, or some of them."""
    covariance = covariance.after(fit.sample.n_fixed)
    if along is None:
        return wald(fit.effects, covariance)
    return wald(along @ fit.effects, covariance.mapped(along))
