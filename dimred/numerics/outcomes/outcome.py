"""What stands between the scores and the coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.linear.equation import LinearFit
from dimred.numerics.resample.folds import FoldBatch
from dimred.numerics.rules.path import ComponentPath
from dimred.numerics.rules.reduction import Reduction


@dataclass(frozen=True)
class HeldOut:
    """How B folds' fits of 0 to k components do on the h rows that each left out.

    Attributes
    ----------
    loss : (B, k + 1, q)
    errors : (B, h, k + 1, q)
        The responses less their predictions, times the roots of the rows' weights.
    changes : (B, h, k, q)
        What each component adds to the linear predictors, weighted alike.
    losses : (B, h, k + 1, q) or None
        Each row's part of the loss, if the rows' own figures were asked for.
    predictions : (B, h, k + 1, q) or None
        The linear predictors, where the errors do not give them.
    """

    loss: Floats
    errors: Floats
    changes: Floats
    losses: Floats | None
    predictions: Floats | None = None


class Outcome(Protocol):
    """A model of the response given the scores and covariates."""

    @property
    def is_linear(self) -> bool:
        """Whether the loss is the squared error of the sample's own responses."""

    @property
    def margin(self) -> float:
        """How many standard errors of held-out loss a smaller count may give away."""

    @property
    def fewer_counts(self) -> int:
        """What divides the number of counts that a rule is usually tuned over."""

    def of_rows(self, rows: Ints) -> Outcome:
        """Return the outcome of a resample."""

    def likelihood_ratio(self, press: Floats, null: Floats, nobs: Ints | int) -> Floats:
        """Return twice the gain in held-out log-likelihood over no components."""

    def row_spread(self, mean_loss: float) -> float:
        """Return the standard error of a linear predictor that rests on one row."""

    def fit(self, reduction: Reduction, response: int) -> LinearFit:
        """Fit one response to the whole sample's components."""

    def held_out(self, fold: FoldBatch, path: ComponentPath, by_row: bool) -> HeldOut:
        """Fit each fold at every count. Errors need be the rows' own only if asked."""

    def replicates(self, fold: FoldBatch, path: ComponentPath) -> Floats:
        """Return each fold's coefficients (B, P, q), about ``fold.sample``'s means."""
