"""A fitted linear equation, whatever method chose it.

Coefficients run: the centred intercept, the covariates, the predictors. The first is
the fitted value at the sample's means, which keeps its digits where an intercept far
from the data would not.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from dimred.arrays import EPS, Bools, Floats, Ints, Rows, column_squares, product
from dimred.numerics.memory import blocks
from dimred.numerics.sample import Sample
from dimred.numerics.sample.compression import weighted
from dimred.numerics.sample.factorization import ROUNDINGS
from dimred.numerics.threads import in_parallel

MIN_INFLATION_TO_REFINE = 1e5
MAX_CELLS_TO_REFINE = 200_000


@dataclass(frozen=True)
class LinearFit:
    """One response's equation, within a k-dimensional space of fitted values.

    ``coefficients`` (P,) are zero where not ``estimated``. ``basis_map`` (P, k) has
    those of an orthonormal basis of that space. ``effects`` (k - fixed,) are the
    response's coordinates in that basis, after the intercept and covariates.
    """

    sample: Sample
    response: int
    coefficients: Floats
    basis_map: Floats
    estimated: Bools
    ssr: float
    effects: Floats
    # Whether the equation is in the response's units, and so has sums of squares.
    is_least_squares: ClassVar[bool] = True

    @classmethod
    def on_scores(
        cls,
        sample: Sample,
        response: int,
        directions: Floats,
        scores: Floats,
        effects: Floats,
        estimated: Bools,
        slopes: Floats | None = None,
    ) -> Self:
        """Fit ``scores @ effects``, where the scores are ``x_root @ directions``."""
        p, y = sample.n_predictors, sample.y_root[:, response]
        if slopes is None:
            slopes = directions @ effects
        directions, estimated = sample.levels.contrasted(directions), estimated.copy()
        estimated[sample.levels.references] = False
        n_ones, covariates = int(sample.intercept), sample.covariate_factors
        own = np.zeros((n_ones + len(sample.covariate_mean), sample.n_fixed))
        own[:n_ones, :n_ones] = 1 / sample.ones_norm
        own[n_ones + covariates.kept, n_ones:] = covariates.inverse
        spill = own[:, n_ones:] @ sample.covariate_part[:, :p] @ directions
        basis_map = np.block([[own, -spill], [np.zeros((p, own.shape[1])), directions]])
        found = coefficients(sample, slopes[None, :, None], response=response)[0, :, 0]
        estimated = np.concatenate([own.any(axis=1), estimated])
        ssr = float(np.sum((y - scores @ effects) ** 2))
        return cls(sample, response, found, basis_map, estimated, ssr, effects)

    @property
    def params(self) -> Floats:
        """The coefficients with the usual intercept in place of the centred one."""
        return uncentred(self.coefficients, self.sample)

    @property
    def rounding(self) -> float:
        """The length of the residuals that rounding alone could leave."""
        sample, p = self.sample, self.sample.n_predictors
        parts = sample.raw_norm[:p] * self.coefficients[len(self.coefficients) - p :]
        whole = np.hypot(np.linalg.norm(parts), sample.raw_norm[p + self.response])
        return float(ROUNDINGS * EPS * whole)

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are only rounding error."""
        return self.ssr**0.5 <= self.rounding

    @property
    def llf(self) -> float:
        return normal_llf(self.ssr, self.sample.nobs, self.sample.weights)

    def mean(self, values: Floats) -> Floats:
        """Turn the equation's values into predictions."""
        return values

    def basis(self) -> Floats:
        """Return the orthonormal basis of the fitted values, (n, k)."""
        basis = evaluate(self.sample, self.basis_map)
        return weighted(basis, self.sample.weights, slice(None))

    def resid(self) -> Floats:
        """Return the residuals, (n,), weighted as the basis is."""
        return self.raw_resid() * np.sqrt(self.sample.row_weights)

    def resid_without(self, directions: Floats) -> Floats:
        """Return those of a fit without some orthonormal mixes (j, k) of the basis."""
        dropped = directions.T @ (directions @ self.coordinates)
        return self.resid() + self.basis() @ dropped

    @property
    def coordinates(self) -> Floats:
        """The fitted values' coordinates in the basis, (k,)."""
        fitted = evaluate(self.sample, self.coefficients)
        return fitted * np.sqrt(self.sample.row_weights) @ self.basis()

    def raw_resid(self) -> Floats:
        """Return the response less its fitted values, (n,)."""
        y = self.sample.rows()[2][:, self.response]
        # Taking the intercept from y first keeps the digits of a shifted response.
        varying = self.coefficients.copy()
        varying[: self.sample.intercept] = 0.0
        centre = self.coefficients[0] if self.sample.intercept else 0.0
        return y - centre - evaluate(self.sample, varying)


def least_squares(sample: Sample) -> LinearFit:
    factor, p, y = sample.predictor_factors, sample.n_predictors, sample.y_root[:, 0]
    directions, slopes = np.zeros((p, len(factor.kept))), np.zeros(p)
    directions[factor.kept], slopes[factor.kept] = factor.inverse, factor.solve(y)
    scores, kept = factor.basis, np.isin(np.arange(p), factor.kept)
    return LinearFit.on_scores(sample, 0, directions, scores, y @ scores, kept, slopes)


def broken_dependencies(sample: Sample, x: Floats) -> Ints:
    """Return the aliased predictors whose exact dependency new rows do not share."""
    factor, p = sample.predictor_factors, sample.n_predictors
    aliased = factor.aliased[sample.norm[factor.aliased] > 0]
    if not len(aliased):
        return aliased
    centred = x - sample.mean[:p]
    recipes = factor.solve(sample.x_root[:, aliased])
    gaps = np.abs(centred[:, aliased] - centred[:, factor.kept] @ recipes)
    sizes = np.abs(centred[:, factor.kept]) @ np.abs(recipes) + sample.norm[aliased]
    return aliased[np.any(gaps > 1e-5 * sizes, axis=0)]


def coefficients(
    sample: Sample, slopes: Floats, shift: Floats | None = None, response: int = 0
) -> Floats:
    """Complete slopes (B, p, q) with the intercept and the covariates' coefficients.

    ``shift`` (B, fixed, q) is how far a fold moves back the fit on those two. The
    slopes may be those of fewer responses, starting at ``response``.
    """
    p, n_ones = sample.n_predictors, int(sample.intercept)
    slopes = sample.levels.contrasted(slopes)
    part = np.vstack([np.zeros((n_ones, len(sample.mean))), sample.covariate_part])
    own = slice(p + response, p + response + slopes.shape[2])
    fixed = part[..., own] - part[..., :p] @ slopes
    if shift is not None:
        fixed -= shift
    factor = sample.covariate_factors
    covariates = np.zeros((len(slopes), len(sample.covariate_mean), slopes.shape[2]))
    covariates[:, factor.kept] = factor.inverse @ fixed[:, n_ones:]
    centres = sample.mean[own] + fixed[:, :n_ones] / sample.ones_norm
    return np.concatenate([centres, covariates, slopes], axis=1)


def recentred(stack: Floats, sample: Sample, centre: Floats) -> Floats:
    """Centre the intercept of coefficients (..., P, q) elsewhere, in place."""
    if sample.intercept:
        stack[..., 0, :] += (centre - sample.centre) @ stack[..., 1:, :]
    return stack


def uncentred(rows: Floats, sample: Sample) -> Floats:
    """Turn the centred intercept into the usual one, in coefficients (P, ...)."""
    if not sample.intercept:
        return rows
    return np.concatenate([rows[:1] - sample.centre[None] @ rows[1:], rows[1:]])


def centred_constraints(matrix: Floats, sample: Sample) -> Floats:
    """Rewrite combinations (r, P) of the intercept in terms of the centred one."""
    if not sample.intercept:
        return matrix
    return matrix - product(matrix[:, :1], np.append(0.0, sample.centre)[None])


def evaluate(sample: Sample, weights: Floats, new: Rows | None = None) -> Floats:
    """Apply coefficients (P, ...) to the sample's rows, or to new covariates and x."""
    covariates, x = sample.rows()[:2] if new is None else new
    n_ones, c = int(sample.intercept), covariates.shape[1]
    mean = sample.mean[: sample.n_predictors]
    values = np.empty((len(x), *weights.shape[1:]))

    def fill(rows: slice) -> None:
        values[rows] = (x[rows] - mean) @ weights[n_ones + c :]

    in_parallel(fill, sample.pieces(len(x)))
    if c:
        values += (covariates - sample.covariate_mean) @ weights[n_ones : n_ones + c]
    if n_ones:
        values += weights[0]
    return values


def variances(sample: Sample, factor: Floats, new: Rows) -> Floats:
    """Return the variance of each new row's fitted value, given a factor (P, m)."""
    covariates, x = new
    if len(factor) < min(len(x), factor.shape[1]):
        # A square factor of the same covariance makes each row cheaper.
        factor = np.asarray(np.linalg.qr(factor.T, "r")).T
    result = np.empty(len(x))
    for rows in blocks(len(x), factor.shape[1]):
        parts = evaluate(sample, factor, (covariates[rows], x[rows]))
        result[rows] = column_squares(parts.T)
    return result


def refined(fit: LinearFit) -> LinearFit:
    """Take one correcting step, from a gradient that is summed without rounding.

    The error of QR grows with the square of the condition number times the
    residual. The step costs a Python addition for each cell, so only small,
    ill-conditioned fits take it.
    """
    sample = fit.sample
    n_ones, p = int(sample.intercept), sample.n_predictors
    if sample.data is None or sample.nobs * p > MAX_CELLS_TO_REFINE:
        return fit
    inflation = column_squares(fit.basis_map[n_ones:].T) * sample.squares[:p]
    if inflation.max(initial=0.0) < MIN_INFLATION_TO_REFINE:
        return fit
    resid = fit.raw_resid() * sample.row_weights
    total = math.fsum(resid)
    # Halves of 26 bits multiply exactly.
    terms = [a * b for a in _halves(sample.rows()[1].T) for b in _halves(resid)]
    products = np.array([math.fsum(row) for row in np.hstack(terms).tolist()])
    gradient = np.append([total] * n_ones, products - sample.mean[:p] * total)
    step = fit.basis_map @ (gradient @ fit.basis_map)
    return replace(fit, coefficients=fit.coefficients + step)


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high


def normal_llf(ssr: float, nobs: float, weights: Floats | None = None) -> float:
    """Return the log-likelihood at its maximum, taking weights as precisions."""
    shift = 0.0 if weights is None else np.log(weights).sum() / 2
    with np.errstate(divide="ignore"):
        return float(shift - nobs / 2 * (np.log(2 * np.pi * ssr / nobs) + 1))


def information_criterion(name: str, llf: float, parameters: Any, nobs: float) -> Any:
    return -2 * llf + (2 if name == "aic" else float(np.log(nobs))) * parameters
