"""What stands between the scores and the coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from dimred.numerics.arrays import Floats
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
    """

    loss: Floats
    errors: Floats


class Outcome(Protocol):
    """A model of the response given the scores and covariates."""

    def fit(self, reduction: Reduction, response: int) -> LinearFit:
        """Fit one response to the whole sample's components."""

    def held_out(self, fold: FoldBatch, path: ComponentPath, by_row: bool) -> HeldOut:
        """Fit each fold at every count. Errors need be the rows' own only if asked."""

    def replicates(self, fold: FoldBatch, path: ComponentPath) -> Floats:
        """Return each fold's coefficients (B, P, q), about ``fold.sample``'s means."""
