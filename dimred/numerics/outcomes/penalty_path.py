"""A ridge fit at every penalty, from one decomposition of the predictors.

Along the principal axes the penalty is diagonal. Least squares then has a closed form,
and a likelihood has no more coefficients than rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from dimred.arrays import EPS, Floats, Ints, Scaling, dots, ratio, transposed
from dimred.numerics.equation import LinearFit, recentred
from dimred.numerics.folds import FoldBatch
from dimred.numerics.leverage import CANNOT_BE_SPARED, Whitening, held_out_errors
from dimred.numerics.memory import blocks
from dimred.numerics.outcomes.likelihood import Likelihood, RowLikelihood, invertible
from dimred.numerics.outcomes.likelihood_fit import LikelihoodFit
from dimred.numerics.outcomes.likelihood_outcome import EXACT, ROUGH, LikelihoodOutcome
from dimred.numerics.outcomes.outcome import SquaredError
from dimred.numerics.partition import Partition
from dimred.numerics.refits import Method
from dimred.numerics.rules.pca import PrincipalAxes
from dimred.numerics.rules.penalized import Penalized, shares_kept
from dimred.numerics.rules.rule import ComponentPath, Reduction
from dimred.numerics.sample import Sample

# The grid reaches this factor beyond the largest eigenvalue and the least.
REACH = 1e3
# A likelihood's refits stop where the held-out deviance is this far above its least.
HOPELESS = 20.0
FEW_REFITS = 5
# With fewer rows, one step falls short of how far an unusual row moves a likelihood.
MAX_ROWS_REFITTED = 200


class PenaltyPath:
    """Least squares at K penalties, from one that keeps nothing to one that keeps all.

    Each figure below has a value for each penalty.
    """

    step = 2.0
    # What a row adds to the loss's curvature, against least squares' one.
    curvature = 1.0

    def __init__(self, sample: Sample, standardize: Scaling) -> None:
        self.sample, self.standardize = sample, standardize
        self.spectrum, y = sample.spectrum(standardize), sample.y_root[:, 0]
        self._along = y @ self.spectrum.vectors
        self._beyond = np.sum((y - self.spectrum.vectors @ self._along) ** 2)

    def method(self, penalty: float) -> Method:
        """Return what fits any penalty, in the sample and in its folds."""
        return Method(Penalized(penalty), SquaredError(), self.standardize)

    @property
    def penalties(self) -> Floats:
        squares = self.spectrum.values**2 * self.curvature
        least = squares[-1] / REACH
        if len(squares) < self.sample.df:
            # The less noise there is, the less shrinkage it takes to matter.
            least *= max(self._beyond / self.sample.squares[-1], 1e-5)
        return np.exp(np.arange(*np.log([squares[0] * REACH, least, 1 / self.step])))

    @cached_property
    def _kept(self) -> Floats:
        return shares_kept(self.spectrum, self.penalties)

    @property
    def df(self) -> Floats:
        return self._kept.sum(axis=1)

    @property
    def slopes(self) -> Floats:
        """The slopes in the data's units, (K, p)."""
        return self._kept * self._along @ self.spectrum.directions.T

    @property
    def loss(self) -> Floats:
        return (1 - self._kept) ** 2 @ self._along**2 + self._beyond

    @property
    def log_evidence(self) -> Floats:
        """The restricted likelihood, if slopes are normal with variance σ²/penalty."""
        lost = 1 / (1 + self.spectrum.values**2 / self.penalties[:, None])
        squares = lost @ self._along**2 + self._beyond
        return (np.log(lost).sum(axis=1) - self.sample.df * np.log(squares)) / 2

    def held_out_loss(self, sets: Ints, may_merge: bool) -> Floats:
        """Sum the loss of each set of rows, labelled from 0, under the fit without it.

        The predictors keep the whole sample's scaling. If each set takes a refit, the
        caller ``may_merge`` them into a few.
        """
        partition = Partition.of_labels(sets)
        sample, p = self.sample, self.sample.n_predictors
        fixed, rows = sample.fixed_basis(slice(None)), sample.residual_rows(slice(None))
        axes = self.spectrum.vectors
        if not sample.root_is_rows:
            axes = rows[:, :p] @ self.spectrum.directions
        errors: Floats = rows[:, p] - self._kept * self._along @ axes.T
        if partition.is_single_rows:
            spared = 1 - dots(fixed, fixed) - self._kept @ (axes**2).T
            errors = ratio(errors, spared * (spared > CANNOT_BE_SPARED))
            return dots(errors, errors)
        for kept, own in zip(self._kept, errors, strict=True):
            basis = np.hstack([fixed, axes * np.sqrt(kept)])
            own[:] = held_out_errors(basis, own, partition)
        return dots(errors, errors)


class LikelihoodPath(PenaltyPath):
    """A likelihood's fits, each of which starts from the one before."""

    step = 3.0

    def __init__(self, sample: Sample, standardize: Scaling, likelihood: Likelihood):
        super().__init__(sample, standardize)
        self._likelihood = likelihood.plain()

    def method(self, penalty: float) -> Method:
        outcome = PenalizedOutcome(self._likelihood, path=self, strength=penalty)
        return Method(PrincipalAxes(), outcome, self.standardize)

    @cached_property
    def null(self) -> "PenalizedFit":
        """The fit at a penalty that leaves only the intercept and covariates."""
        return PenalizedFit.of(self.sample, self.standardize, self._likelihood)

    @cached_property
    def curvature(self) -> float:  # type: ignore[override]
        weights, eta = self.sample.row_weights, self.null.point @ self.null.columns
        variances = self._likelihood.variances(eta[None], weights[None])[0]
        return float(np.average(variances, weights=weights))

    @cached_property
    def _fits(self) -> "list[PenalizedFit]":
        """The path ends, as glmnet's does, at a fit that leaves almost no deviance."""
        fits = [self.null]
        for penalty in super().penalties:
            fits.append(fits[-1].at(penalty, ROUGH))
            if fits[-1].llf > self.null.llf / REACH:
                break
        return fits[1:]

    @property
    def penalties(self) -> Floats:
        return super().penalties[: len(self._fits)]

    @property
    def df(self) -> Floats:
        return np.array([fit.df for fit in self._fits])

    @property
    def slopes(self) -> Floats:
        p = self.sample.n_predictors
        return np.array([fit.coefficients[-p:] for fit in self._fits])

    @property
    def loss(self) -> Floats:
        return self._deviance(np.array([fit.point @ fit.columns for fit in self._fits]))

    def held_out_loss(self, sets: Ints, may_merge: bool) -> Floats:
        """Return the deviance of the held-out linear predictors, taken together.

        One step is accurate for a single row, if the likelihood is a sum over rows.
        """
        are_rows, columns = sets.max() + 1 == len(sets), self.null.columns
        steps = are_rows and isinstance(self._likelihood, RowLikelihood)
        sets = sets % FEW_REFITS if may_merge and not steps else sets
        partition, loss = Partition.of_labels(sets), np.empty(len(self._fits))
        for k, fit in enumerate(self._fits):
            if steps:
                points = OneStep(fit).without(partition.rows[:, None])
            else:
                points = fit.deleted(partition) / self.sample.ones_norm
            loss[k:] = self._deviance(dots(points[sets], columns.T)[None])
            if loss[k] > loss[: k + 1].min() + HOPELESS / self.sample.efficiency:
                break
        return loss

    def _deviance(self, eta: Floats) -> Floats:
        """Return it up to a constant; a free dispersion is profiled out, as σ² is."""
        weights = np.broadcast_to(self.sample.row_weights, eta.shape)
        beyond_null = 2 * (self.null.llf - self._likelihood.llf(eta, weights))
        if not self._likelihood.is_overdispersed:
            return beyond_null
        left = np.maximum(1 + beyond_null / self.null.deviance, EPS)
        return self.sample.nobs * np.log(left)


def on_axes(sample: Sample, standardize: Scaling) -> LinearFit:
    """Return least squares on all the principal axes, which span every ridge fit."""
    spectrum = sample.spectrum(standardize)
    effects, varying = sample.y_root[:, 0] @ spectrum.vectors, spectrum.scale > 0
    axes = spectrum.directions, spectrum.vectors
    return LinearFit.on_scores(sample, 0, *axes, effects, varying)


@dataclass(frozen=True, kw_only=True)
class PenalizedFit(LikelihoodFit):
    """A likelihood's fit on all the axes.

    ``costs`` (k,) is the squared length of the scaled slopes for a unit of each column.
    """

    costs: Floats

    @classmethod
    def of(cls, sample: Sample, standardize: Scaling, likelihood: Likelihood) -> Self:
        """Fit the intercept and covariates alone."""
        values = sample.spectrum(standardize).values
        n_free = sample.n_fixed - likelihood.skip
        outcome = LikelihoodOutcome(replace(likelihood, n_free=n_free))
        costs = np.append(np.zeros(n_free), sample.total_weight / values**2)
        ridge = costs * values[0] ** 2 / EPS
        fit = outcome.in_space_of(on_axes(sample, standardize), ridge)
        return cls(**vars(fit), costs=costs)

    def at(self, penalty: float, tolerance: float = EXACT) -> Self:
        """Climb from this fit to that of another penalty."""
        likelihood, ridge = self.likelihood, penalty * self.costs
        if not penalty:
            likelihood = replace(likelihood, n_free=None)
        x, start = self.columns[None], self.point[None]
        found = likelihood.maximum(x, self._weights, tolerance, start, ridge)
        coordinates = found.point[0] * self.sample.ones_norm
        return replace(
            self,
            coefficients=self.basis_map @ coordinates,
            effects=coordinates[self.sample.n_fixed :],
            likelihood=likelihood,
            ridge=ridge,
            point=found.point[0],
            is_penalized=bool(found.penalized[0]),
        )

    @cached_property
    def df(self) -> float:
        return float(len(self.effects) - np.trace(self.solved(np.diag(self.ridge))))

    def information_factor(self) -> Floats:
        """Allow for overdispersion by Pearson's estimate, as the axes may be n - 1."""
        if not self.likelihood.is_overdispersed:
            return self.model_factor
        return self.model_factor * np.sqrt(self.pearson / (self.sample.df - self.df))


class OneStep:
    """Newton's one step from a fit towards the fit without some rows.

    This is the approximate leave-one-out of Rad and Maleki (2020). A row's leverage
    comes from its own variance, which for Cox's likelihood holds the baseline fixed.
    """

    def __init__(self, fit: PenalizedFit) -> None:
        likelihood, weights = fit.likelihood, fit.sample.row_weights
        columns, eta, self._point = fit.columns, fit.point @ fit.columns, fit.point
        variances = weights * likelihood.variances(eta[None], weights[None])[0]
        scores = likelihood.score_rows(columns, eta, weights) * weights
        if not likelihood.has_intercept:
            columns = columns - np.average(columns, 1, variances, keepdims=True)
        rows = columns * np.sqrt(variances)
        curvature = invertible((rows @ rows.T)[None])[0] + np.diag(fit.ridge)
        root = np.linalg.cholesky(curvature)
        whitening = np.linalg.inv(root).T
        self._basis, self._scores = rows.T @ whitening, scores.T @ whitening
        self._to_point = fit.solved(root).T

    def without(self, rows: Ints) -> Floats:
        """Return the coefficients (B, k) without each set of rows (B, g)."""
        basis, score = self._basis[rows], self._scores[rows].sum(axis=1)
        whitened = Whitening.of(basis)
        errors = whitened.apply(whitened.apply(basis @ score[..., None]))
        score += (transposed(errors) @ basis)[:, 0]
        return self._point - score @ self._to_point


@dataclass(frozen=True, kw_only=True)
class PenalizedOutcome(LikelihoodOutcome):
    """A likelihood's ridge. Folds keep the whole sample's scaling, and so its axes."""

    path: LikelihoodPath
    strength: float

    def for_folds(self, *asked: Any) -> Self:
        """Return the outcome as it is, since its folds have their own shortcut."""
        return self

    def fit(self, reduction: Reduction, response: int) -> PenalizedFit:
        if reduction.sample is self.path.sample:
            return self._fits[-1]
        null = PenalizedFit.of(reduction.sample, reduction.standardize, self.likelihood)
        return null.at(self.strength)

    @cached_property
    def _fits(self) -> tuple[PenalizedFit, PenalizedFit]:
        return self.path.null, self.path.null.at(self.strength)

    @cached_property
    def _steps(self) -> list[OneStep]:
        return [OneStep(fit) for fit in self._fits]

    def _without(self, k: int, rows: Ints, refit: bool) -> Floats:
        """Return the points (B, d) of one of the fits without rows (B, g)."""
        if not refit:
            return self._steps[k].without(rows)
        fit, weights = self._fits[k], self.path.sample.weights_without(rows)
        return fit.refitted(weights, ROUGH, np.tile(fit.point, (len(rows), 1)))

    def _refits(
        self, fold: FoldBatch, path: ComponentPath, members: Ints, by_row: bool
    ) -> Iterator[tuple[Ints, int, Floats, Floats]]:
        """Yield each fold's fit without the predictors, and with them.

        The measures all need the rows' own figures. For summed losses one step will do.
        """
        sample, columns = self.path.sample, self.path.null.columns
        parts = blocks(len(members), columns.size if by_row else 8 * sample.nobs)
        for part, k in product(parts, range(2)):
            held = fold.held.rows[members[part]]
            eta = self._without(k, held, by_row) @ columns
            yield members[part], k, eta, sample.weights_without(held)

    def replicates(self, fold: FoldBatch, path: ComponentPath) -> Floats:
        sample, held = self.path.sample, fold.held.rows
        refit = sample.nobs <= MAX_ROWS_REFITTED
        parts = blocks(len(held), self.path.null.columns.size if refit else 1)
        points = np.vstack([self._without(1, held[at], refit) for at in parts])
        found = points * sample.ones_norm @ self.path.null.basis_map.T
        found = np.pad(found, ((0, 0), (self.likelihood.skip, 0)))
        return recentred(found[..., None], sample, fold.sample.centre)
