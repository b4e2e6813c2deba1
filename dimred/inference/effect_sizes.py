"""Intervals for effect sizes: R-squared, its gains and standardized coefficients.

They take the predictors to be sampled along with the response, and assume neither
normal data nor equal variances.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dimred.arrays import EPS, Floats, column_squares, ratio
from dimred.inference.covariance import coordinate_covariance, jackknife
from dimred.inference.hypotheses import t_limits, tested_share
from dimred.inference.inference import Inference
from dimred.inference.projection import Projection
from dimred.inference.resampling import Resampling
from dimred.numerics.folds import relative_spreads
from dimred.options import check_level


@dataclass(frozen=True)
class Unexplained:
    """What a model leaves of the response's sum of squares.

    ``in_folds`` (G,) is the same for each fold's refit, unless the response shaped the
    model, and ``held_out`` (G,) its squared error in the rows left out. Both need rows.
    """

    ssr: float
    df: float
    in_folds: Floats | None = None
    held_out: Floats | None = None

    @classmethod
    def of(cls, model: Projection, asked: Resampling, optimism: float = 1.0) -> Self:
        folds = asked.folds.partition
        errors = model.held_out_errors(folds)
        held_out = folds.sums(errors**2)
        if model.resampled:
            return cls(model.ssr, model.df_resid, None, held_out * optimism)
        in_folds = model.ssr - folds.sums(model.resid * errors)
        return cls(model.ssr, model.df_resid, in_folds, held_out)

    @classmethod
    def of_fit(cls, inference: Inference, resampling: Resampling) -> Self:
        if inference.sample.data is None:
            return cls(inference.fit.ssr, inference.df_resid)
        return cls.of(inference.projection(), resampling, inference.optimism)

    @classmethod
    def of_columns(
        cls, resampling: Resampling, response: int, constant: bool, fixed: bool = False
    ) -> Self:
        """Do that for a model of nothing, of a constant, or of the ``fixed`` basis."""
        sample = resampling.sample
        if sample.data is None:
            return cls(float(sample.norm[-1] ** 2), sample.df)
        roots = np.sqrt(sample.row_weights)
        basis = (roots / np.linalg.norm(roots))[:, None][:, : int(constant)]
        basis = sample.fixed_basis(slice(None)) if fixed else basis
        y = sample.data[2][:, response]
        y = roots * (y - constant * np.average(y, weights=sample.weights))
        resid = y - basis @ (y @ basis)
        return cls.of(Projection(basis, resid, len(y) - basis.shape[1]), resampling)


@dataclass(frozen=True)
class Gain:
    """What ``full`` adds to ``reduced``, as a share of ``total``."""

    total: Unexplained
    reduced: Unexplained
    full: Unexplained
    resampling: Resampling

    def interval(self, alpha: float, pvalue: float) -> Floats:
        """Return limits, which reach zero if the gain's ``pvalue`` reaches alpha."""
        check_level("alpha", alpha)
        if not (self.full.df > 0 and self.full.ssr > EPS * self.total.ssr):
            return np.full(2, np.nan)
        # A model that the response shaped is flattered by its own fit.
        models = self.reduced, self.full
        shaped = any(m.in_folds is None and m.held_out is not None for m in models)
        limits = self._in_new_rows(alpha) if shaped else self._in_population(alpha)
        if pvalue >= alpha:
            limits[0] = min(limits[0], 0.0)
        elif pvalue < alpha and limits[0] == 0:
            # The root of the gain behaves as a slope does.
            gain = (self.reduced.ssr - self.full.ssr) / self.total.ssr
            limits[0] = gain * tested_share(pvalue, alpha) ** 2
            limits[1] = max(limits[1], gain)
        return limits

    def _in_population(self, alpha: float) -> Floats:
        """Work on Fisher's z of the gain's root, and then take off what chance adds."""
        total, reduced, full = self.total, self.reduced, self.full
        if reduced.df == full.df:
            return np.zeros(2)
        # The smaller model fits some noise too, which takes from what there is to gain.
        whole = max(total.ssr * reduced.df / total.df, reduced.ssr)
        before, after = reduced.ssr / whole, full.ssr / whole
        gain, df = float(np.clip(before - after, 0.0, 1 - EPS)), full.df
        # Alf and Graf's (1999) variance holds for normal data, and steadies the other.
        error = np.sqrt([(after**2 + before * (1 - before)) / df]) / (1 - gain)
        if full.in_folds is not None and reduced.in_folds is not None:
            gains = ratio(reduced.in_folds - full.in_folds, total.in_folds)
            each = np.arctanh(np.sqrt(np.clip(gains, 0.0, 1 - EPS)))
            found = jackknife(each[:, None]).for_weights(self.resampling)
            error, df = np.maximum(error, found.errors), min(df, found.df)
        z = t_limits(np.arctanh([gain**0.5]), error, df, alpha)[0]
        limits = np.tanh(np.maximum(z, 0.0)) ** 2
        # The root's sampling error already accounts for one of the added columns.
        chance = (reduced.df - full.df - 1) / (full.df + 1) * after
        return np.maximum(limits - chance * (1 - limits) / (1 - gain), 0.0)

    def _in_new_rows(self, alpha: float) -> Floats:
        """Work on the logarithm of what the held-out gain leaves."""
        models = self.total, self.reduced, self.full
        total, reduced, full = np.array([model.held_out for model in models])
        both = np.stack([total - reduced + full, total])
        # The sums over all the folds, and then without each one.
        sums = both.sum(axis=1, keepdims=True) - np.insert(both, 0, 0.0, axis=1)
        logs = np.log(np.divide(*np.maximum(sums, EPS * self.total.ssr)))
        found = jackknife(logs[1:, None]).for_weights(self.resampling)
        # Every pair of rows enters twice, as each one predicts the other.
        limits = t_limits(logs[:1], 2**0.5 * found.errors, found.df, alpha)
        return 1 - np.exp(limits[0, ::-1])


def fit_interval(inference: Inference, alpha: float, beyond_covariates: bool) -> Floats:
    """Return limits for a fit's R-squared, or for what it adds to the covariates'."""
    resampling, response = inference.resampling, inference.fit.response
    if not inference.rsquared_is_share:
        return np.full(2, np.nan)
    adjusted = len(inference.sample.covariate_part) > 0
    constant = bool(inference.k_constant)
    reduced = total = Unexplained.of_columns(resampling, response, constant)
    if adjusted and beyond_covariates:
        reduced = Unexplained.of_columns(resampling, response, True, fixed=True)
    # With covariates, the model's test is not that of the whole R-squared.
    is_tested = beyond_covariates or not adjusted
    pvalue = inference.model_test.pvalue if is_tested else np.nan
    full = Unexplained.of_fit(inference, resampling)
    return Gain(total, reduced, full, resampling).interval(alpha, pvalue)


def standardized_limits(inference: Inference, alpha: float) -> Floats:
    """Return the predictors' limits (p, 2), still to be multiplied by sd(x) / sd(y).

    Each margin is stretched by how the standard deviations' sampling error would change
    the coefficient's if the limit were the truth. At zero they change nothing, so the
    interval agrees with the coefficient's test. Limits that allow for shrinkage are not
    those of the delta method, and have room to spare, so they stay as they are.
    """
    at, estimates = inference.predictors, inference.estimates
    limits, values = estimates.intervals(alpha)[at], inference.values[at, None]
    # Only refitted components or penalties have a factor for each coefficient.
    is_widened = np.ndim(estimates.shrinkage) > 0
    if is_widened or not (inference.covariance.df > 0 and inference.is_least_squares):
        return limits
    moments = _by_normal_theory if inference.sample.data is None else _by_jackknife
    own, cross, units = (part[:, None] for part in moments(inference))
    variance = np.maximum(own + 2 * limits * cross + limits**2 * units, 0.0)
    stretched = limits + (limits - values) * (np.sqrt(ratio(variance, own, 1.0)) - 1)
    return np.where(stretched * limits < 0, limits, stretched)


def _by_jackknife(inference: Inference) -> tuple[Floats, Floats, Floats]:
    """Return var(b), cov(b, u) and var(u), for u the logarithm of sd(x) / sd(y)."""
    sample, fit, resampling = inference.sample, inference.fit, inference.resampling
    partition, (_, x, y) = resampling.folds.partition, sample.rows()
    covariance = inference.covariance
    if resampling.cov_type != "jackknife":
        covariance = coordinate_covariance(fit, "jackknife", resampling)
        covariance = covariance.mapped(fit.basis_map)
    slopes = covariance.factor[inference.predictors]
    response = relative_spreads(sample, y[:, [fit.response]], partition)
    units = jackknife(ratio(relative_spreads(sample, x, partition), response)).factor
    cross = np.einsum("jg,jg->j", slopes[:, : len(partition)], units)
    return column_squares(slopes.T), cross, column_squares(units.T)


def _by_normal_theory(inference: Inference) -> tuple[Floats, Floats, Floats]:
    """Return the same from moments alone, as in Yuan and Chan (2011)."""
    sample, at = inference.sample, inference.predictors
    lengths = sample.norm[:-1] * sample.norm[-1]
    correlations = ratio(sample.y_root[:, 0] @ sample.x_root, lengths)
    unexplained, df = inference.fit.ssr / inference.tss, inference.df_resid
    cross = -inference.fit.coefficients[at] * unexplained / df
    return inference.covariance.errors[at] ** 2, cross, (1 - correlations**2) / df
