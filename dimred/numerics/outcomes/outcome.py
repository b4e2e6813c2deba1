"""What turns scores into coefficients, and its least-squares kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from dimred.arrays import Floats, Ints, ratio
from dimred.numerics.equation import LinearFit, coefficients, least_squares, refined
from dimred.numerics.folds import FoldBatch
from dimred.numerics.rules.batch import Batch
from dimred.numerics.rules.rule import ComponentPath, Reduction
from dimred.numerics.sample import Sample

# A method's way to find so many components of a sample.
Reducer = Callable[[Sample, int], Reduction]


@dataclass(frozen=True)
class HeldOut:
    """How B folds' fits of 0 to k components do on the h rows that each left out.

    ``loss`` is (B, k + 1, q), and ``changes`` (B, h, k, q) are what each component
    adds to the linear predictors. The rest are (B, h, k + 1, q). The ``errors`` and
    changes are times the roots of the rows' weights. ``losses`` are the rows' parts of
    the loss, if asked for. ``predictions`` are linear, and None if errors give them.
    """

    loss: Floats
    errors: Floats
    changes: Floats
    losses: Floats | None
    predictions: Floats | None = None


class Outcome(ABC):
    """A model of the response given the scores and covariates."""

    # Whether the loss is the squared error of the sample's own responses.
    is_linear = False
    # How many standard errors of held-out loss a smaller count may give away.
    margin = 1.0
    # What the scores' slopes are multiplied by, to calibrate them.
    shrinkage = 1.0
    # Tuning starts with the rule's usual range of counts divided by this.
    fewer_counts = 1
    # With classes: what calibrates some rows' held-out predictions together.
    log_chances: Callable[[Floats, Ints], Floats] | None = None

    def of_rows(self, rows: Ints) -> Self:
        return self

    @abstractmethod
    def likelihood_ratio(self, loss: Floats, null: Floats, nobs: Ints | int) -> Floats:
        """Return twice the gain in held-out log-likelihood over no components."""

    @abstractmethod
    def row_spread(self, mean_loss: float) -> float:
        """Return the standard error of a linear predictor that rests on one row."""

    @abstractmethod
    def fit(self, reduction: Reduction, response: int) -> LinearFit:
        """Fit one response to the whole sample's components."""

    @abstractmethod
    def fit_columns(self, sample: Sample) -> LinearFit:
        """Fit the first response to every predictor that is not aliased."""

    def working_response(
        self, y: Floats, covariates: Floats, weights: Floats | None
    ) -> Floats:
        """Return what a rule sees of the responses, (n, q)."""
        return y

    def for_folds(self, sample: Sample, reduce: Reducer, count: int) -> Self:
        """Return the outcome, made ready to fit many folds of this sample."""
        return self

    @abstractmethod
    def held_out(self, fold: FoldBatch, path: ComponentPath, by_row: bool) -> HeldOut:
        """Fit each fold at every count. Errors need be the rows' own only if asked."""

    @abstractmethod
    def replicates(self, fold: FoldBatch, path: ComponentPath) -> Floats:
        """Return each fold's coefficients (B, P, q), about ``fold.sample``'s means."""


class SquaredError(Outcome):
    """Least squares. The scores are orthogonal, so one projection fits every count."""

    is_linear = True

    def likelihood_ratio(self, loss: Floats, null: Floats, nobs: Ints | int) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(null / loss) * np.asarray(nobs, dtype=float)

    def row_spread(self, mean_loss: float) -> float:
        return mean_loss**0.5

    def fit_columns(self, sample: Sample) -> LinearFit:
        return refined(least_squares(sample))

    def fit(self, reduction: Reduction, response: int) -> LinearFit:
        sample, path = reduction.sample, reduction.path
        effects = path.effects(sample.y_root[None, None, :, response])[0, :, 0]
        axes = reduction.directions, path.scores[0].T
        varying = reduction.batch.scale[0] > 0
        return LinearFit.on_scores(sample, response, *axes, effects, varying)

    def held_out(self, fold: FoldBatch, path: ComponentPath, by_row: bool) -> HeldOut:
        scores, y = fold.held_out(path, by_row)
        alpha = self._alpha(fold.batch, path, fold.y_scale)
        changes = scores[..., None] * alpha[:, None]
        steps = np.cumsum(changes, axis=2)
        errors = np.concatenate([y[:, :, None], y[:, :, None] - steps], axis=2)
        loss = np.einsum("bhkq,bhkq->bkq", errors, errors)
        return HeldOut(loss, errors, changes, errors**2 if by_row else None)

    def replicates(self, fold: FoldBatch, path: ComponentPath) -> Floats:
        scores, y = fold.held_out(path, False)
        errors = y - scores @ self._alpha(fold.batch, path, fold.y_scale)
        slopes = self.slopes(fold.batch, path, fold.y_scale)
        return coefficients(fold.sample, slopes, fold.shift(errors))

    def slopes(self, batch: Batch, path: ComponentPath, y_scale: Floats) -> Floats:
        """Return each member's slopes in the data's units, (B, p, q)."""
        slopes = path.slopes(self._alpha(batch, path, y_scale))
        slopes *= batch.scale[..., None]
        return slopes

    def _alpha(self, batch: Batch, path: ComponentPath, y_scale: Floats) -> Floats:
        units = path.lengths[..., None] * y_scale[:, None]
        return ratio(path.effects(batch.y), units)
