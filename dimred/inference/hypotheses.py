"""t and Wald tests from a covariance factor."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from dimred.inference.covariance import Covariance
from dimred.numerics.arrays import Bools, Floats, ratio
from dimred.numerics.linear.equation import LinearFit
from dimred.options import check_level

NO_VARIANCE = 1e-12
# An estimate of bias is noisy, so no more than this is believed.
MAX_BIAS_IN_ERRORS = 2.0


def t_values(estimates: Floats, errors: Floats) -> Floats:
    """Divide without warning; an exact fit has infinite t."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return estimates / errors


def t_pvalues(t: Floats, df: float) -> Floats:
    """Return two-sided p-values."""
    return 2 * special.stdtr(df if df > 0 else np.nan, -np.abs(t))


@dataclass(frozen=True)
class Estimates:
    """Estimates with t tests, and the intervals that invert those tests.

    Attributes
    ----------
    floors : (j,)
        The least p-value that the test of zero may give.
    bias : (j,)
        Each estimate's bias, which is allowed for where it is towards zero.
    """

    values: Floats
    errors: Floats
    df: float
    floors: Floats
    bias: Floats

    @cached_property
    def _span(self) -> tuple[Floats, Floats]:
        """The range from each estimate out to its unshrunk value."""
        sign = np.sign(self.values)
        reach = np.clip(-self.bias * sign, 0.0, MAX_BIAS_IN_ERRORS * self.errors)
        unshrunk = self.values + sign * reach
        return np.minimum(self.values, unshrunk), np.maximum(self.values, unshrunk)

    def gaps(self, null: Floats | float = 0.0) -> Floats:
        """Return how far the estimates lie from ``null``, beyond their bias."""
        return np.clip(null, *self._span) - null

    def tvalues(self, null: Floats | float = 0.0) -> Floats:
        """Return the t statistics."""
        return t_values(self.gaps(null), self.errors)

    def pvalues(self, null: Floats | float = 0.0) -> Floats:
        """Return the two-sided p-values."""
        floors = self.floors * np.equal(null, 0)
        return np.maximum(t_pvalues(self.tvalues(null), self.df), floors)

    def intervals(self, alpha: float) -> Floats:
        """Return the limits, (j, 2)."""
        check_level("alpha", alpha)
        df = self.df if self.df > 0 else np.nan
        margin = -special.stdtrit(df, alpha / 2) * self.errors
        limits = np.column_stack([self._span[0] - margin, self._span[1] + margin])
        doubted = self.floors >= alpha
        limits[doubted] = np.clip(limits[doubted], [-np.inf, 0.0], [0.0, np.inf])
        return limits


@dataclass(frozen=True)
class FTest:
    """An F statistic with its degrees of freedom and p-value."""

    fvalue: float
    df_num: float
    df_denom: float
    pvalue: float

    @classmethod
    def of(cls, fvalue: float, df_num: float, df_denom: float) -> FTest:
        """Refer ``fvalue`` to the F distribution."""
        if df_num <= 0 or df_denom <= 0:
            return cls(np.nan, df_num, df_denom, np.nan)
        pvalue = special.fdtrc(df_num, df_denom, fvalue)
        return cls(float(fvalue), df_num, df_denom, float(pvalue))

    @classmethod
    def of_squares(
        cls, gain: float, df_num: float, ssr: float, df_denom: float
    ) -> FTest:
        """Compare a gain in the sum of squares with what remains."""
        fvalue = ratio(max(gain, 0.0) * df_denom, ssr * df_num, np.inf)
        return cls.of(float(fvalue), df_num, df_denom)


def has_variance(matrix: Floats, covariance: Covariance) -> Bools:
    """Tell which rows of ``matrix`` vary by more than rounding."""
    return covariance.mapped(matrix).errors > NO_VARIANCE * (
        np.abs(matrix) @ covariance.errors
    )


def directions_spanned(covariance: Covariance) -> int:
    """Return the rank of a covariance."""
    if not np.isfinite(covariance.factor).all():
        return 0
    unit = covariance.factor * ratio(1.0, covariance.errors)[:, None]
    rank = np.linalg.matrix_rank(unit, NO_VARIANCE) if unit.size else 0
    return int(rank if covariance.joint_df is None else min(rank, covariance.joint_df))


def wald(effects: Floats, covariance: Covariance) -> FTest:
    """Test that all ``effects`` are zero; NaN if the covariance lacks the rank."""
    r, df = len(effects), covariance.df
    if r == 0 or directions_spanned(covariance) < r:
        return FTest(np.nan, r, df, np.nan)
    errors = covariance.errors
    left, values, _ = np.linalg.svd(
        covariance.factor / errors[:, None], full_matrices=False
    )
    fvalue = np.sum((effects / errors @ left / values) ** 2) / r
    if (joint := covariance.joint_df) is not None:
        # Hotelling's correction, for a covariance estimated from joint + 1 units.
        return FTest.of(fvalue * (joint - r + 1) / joint, r, min(df, joint - r + 1))
    return FTest.of(fvalue, r, df)


def slopes_test(
    fit: LinearFit, covariance: Covariance, along: Floats | None = None
) -> FTest:
    """Test the coordinates after the intercept and covariates, or some of them."""
    covariance = replace(covariance, factor=covariance.factor[fit.sample.n_fixed :])
    if along is None:
        return wald(fit.effects, covariance)
    return wald(along @ fit.effects, covariance.mapped(along))
