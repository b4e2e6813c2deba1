"""Check that one model lies within another, and test what the larger adds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from dimred.arrays import Floats, column_squares, ratio
from dimred.inference.covariance import Covariance
from dimred.inference.hypotheses import FTest, wald
from dimred.numerics.equation import LinearFit
from dimred.numerics.leverage import held_out_errors
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.partition import Partition

SAME_SPACE = 1e-6


@dataclass(frozen=True)
class Resampled:
    """What a comparison needs of a model whose components the response shaped.

    It is refitted only in the folds of its own ``partition``. ``fixed_basis`` spans its
    intercept and covariates, and ``pvalue`` tests everything beyond them.
    """

    partition: Partition
    fixed_basis: Floats
    pvalue: Callable[[], float]


@dataclass(frozen=True)
class Projection:
    """A fitted model as geometry.

    The fitted values could move along the orthonormal ``basis`` (n, k). A likelihood's
    ``resid`` (n,) is minus its linear predictor: only differences have meaning. The
    coordinates in that basis have ``covariance``, if not the classical one. ``test``
    tests directions (j, k) of it, if Wald's test is not the fit's own, and ``refit``
    gives the `held_out_errors`, if least squares does not.
    """

    basis: Floats
    resid: Floats
    df_resid: float
    covariance: Covariance | None = None
    resampled: Resampled | None = None
    test: Callable[[Floats], FTest] | None = None
    refit: Callable[[Partition], Floats] | None = None

    @classmethod
    def of(cls, fit: LinearFit, df_resid: float, covariance: Covariance | None) -> Self:
        if not isinstance(fit, LikelihoodFit):
            return cls(fit.basis(), fit.resid(), df_resid, covariance)
        away = -fit.linear_predictor * np.sqrt(fit.sample.row_weights)
        return cls(fit.basis(), away, df_resid, covariance, refit=fit.held_out_errors)

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    @property
    def ssr(self) -> float:
        return float(self.resid @ self.resid)

    def beyond(self, reduced: "Projection") -> Floats:
        """Return the directions (k, j) of this basis that a smaller model lacks."""
        return np.linalg.svd(self.basis.T @ reduced.basis)[0][:, reduced.size :]

    def held_out_errors(self, partition: Partition) -> Floats:
        """Return each row's error when its set is left out, the basis held fixed."""
        if self.refit is not None:
            return self.refit(partition)
        return held_out_errors(self.basis, self.resid, partition)


def _spans(basis: Floats, vectors: Floats, length: float = 1.0) -> bool:
    outside = vectors - basis @ (basis.T @ vectors)
    return bool(np.all(np.sqrt(column_squares(outside)) <= SAME_SPACE * length))


def nested_test(reduced: Projection, full: Projection) -> FTest:
    """Test ``full`` against ``reduced``, both fitted to the same response."""
    gap = reduced.resid - full.resid
    within = _spans(full.basis, reduced.basis)
    # The residuals of an exact fit are rounding error, which lies anywhere.
    exact = reduced.covariance is not None and reduced.covariance.df == 0
    length = max(reduced.ssr, full.ssr) ** 0.5
    if not (within and (exact or _spans(full.basis, gap[:, None], length))):
        raise ValueError(
            "The models are not nested: the smaller one fits something that the larger "
            "cannot. Compare their cross-validated measures instead."
        )
    if full.size == reduced.size:
        raise ValueError(
            "The two models span the same columns, so there is nothing to test."
        )
    df_num = reduced.df_resid - full.df_resid
    test = FTest.of_squares(float(gap @ gap), df_num, full.ssr, full.df_resid)
    if resampled := full.resampled or reduced.resampled:
        return replace(test, pvalue=_resampled_pvalue(reduced, full, resampled))
    if full.covariance is None:
        return test
    added = full.beyond(reduced).T
    if full.test is not None:
        return full.test(added)
    return wald(added @ (gap @ full.basis), full.covariance.mapped(added))


def _resampled_pvalue(reduced: Projection, full: Projection, own: Resampled) -> float:
    """``own`` is that of the larger model, if it has one."""
    fixed, folds = own.fixed_basis, own.partition
    is_fixed = reduced.size == fixed.shape[1] and _spans(fixed, reduced.basis)
    if is_fixed and full.resampled:
        return own.pvalue()
    other = (reduced.resampled or own).partition
    if len(other) != len(folds) or not np.array_equal(other.rows, folds.rows):
        raise ValueError(
            "Fit both models with the same groups and seed to compare them."
        )
    left = reduced.held_out_errors(folds)
    gains = folds.sums(left * (left - full.held_out_errors(folds)))
    pvalue = float(improvement_pvalues(gains[:, None])[0])
    # A gain over the covariates or more implies that the whole model is significant.
    beyond = full.resampled is not None and _spans(reduced.basis, fixed)
    return max(pvalue, own.pvalue()) if beyond else pvalue


def improvement_pvalues(gains: Floats) -> Floats:
    """Test whether each column of the folds' gains (G, j) is positive on the whole.

    This is the test of Clark and West (2007). Comparing the two models' errors would
    charge the larger for estimating more, and miss much.

    A gain is the smaller model's held-out error times the change in the prediction.
    Each pair of folds meets twice, once in the fit of each, which doubles the variance.
    """
    return special.ndtr(-ratio(gains.sum(axis=0), np.sqrt(2 * column_squares(gains))))
