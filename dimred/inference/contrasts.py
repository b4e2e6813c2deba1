"""Linear hypotheses, answered with statsmodels' test objects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from statsmodels.stats.contrast import ContrastResults

from dimred.arrays import Floats, Ints, ratio
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import Estimates, FTest, directions_spanned
from dimred.numerics.sample.factorization import factorize


class TTest(ContrastResults):
    """statsmodels' t test, with p-values and intervals that match the summary."""

    def __init__(self, contrast: "Contrast") -> None:
        self._estimates = found = contrast.estimates
        t = found.tvalues(contrast.values)
        super().__init__(effect=found.values, t=t, sd=found.errors, df_denom=found.df)
        self.pvalue = found.pvalues(contrast.values).squeeze()[()]

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """Return the interval of each effect."""
        return self._estimates.intervals(alpha)


def f_result(test: FTest) -> ContrastResults:
    result = ContrastResults(F=test.fvalue, df_num=test.df_num, df_denom=test.df_denom)
    result.pvalue = test.pvalue
    return result


@dataclass(frozen=True)
class Contrast:
    """The hypothesis ``matrix @ params == values``, with estimates of its left side."""

    matrix: Floats
    values: Floats
    estimates: Estimates
    covariance: Covariance
    joint_test: Callable[[Floats, Covariance], FTest]

    def f_test(self, use_f: bool = True) -> ContrastResults:
        rows = _independent(self.matrix)
        if len(_independent(np.column_stack([self.matrix, self.values]))) > len(rows):
            raise ValueError("The constraints contradict one another.")
        covariance = self.covariance.mapped(np.eye(len(self.values))[rows])
        test = self.joint_test(self.estimates.gaps(self.values)[rows], covariance)
        if np.isnan(test.fvalue):
            raise ValueError(
                f"The hypothesis has {len(rows)} independent constraints, but the "
                f"covariance has only {directions_spanned(covariance)} "
                "directions among them. Test fewer at once; f_pvalue tests the whole "
                "model."
            )
        if use_f:
            return f_result(test)
        statistic, df = test.fvalue * test.df_num, len(rows)
        chi2 = {"distribution": "chi2", "dist_args": (df,)}
        return ContrastResults(statistic=statistic, df_denom=df, **chi2)


def _independent(rows: Floats) -> Ints:
    unit = rows * ratio(1.0, np.abs(rows).max(axis=0))
    return factorize(unit.T, np.linalg.norm(unit, axis=1)).kept
