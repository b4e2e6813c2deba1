"""Test the gain in fit from some orthonormal columns, whatever the errors' variances.

The gain is divided by an estimate of its mean under the null, and referred to an F
distribution whose degrees of freedom match the spread of both (Box's approximation).
No covariance is inverted, so there may be as many columns as the rows allow. For one
column of independent rows it is the HC2 t test with Satterthwaite's degrees of freedom.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from dimred.numerics.arrays import Floats, column_squares, ratio
from dimred.numerics.resample.units import Units, gram_squares, row_squares

# A unit that the fit leaves a smaller share of says nothing of its variance.
NOTHING_LEFT = 1e-8
# The response has unit length, so a smaller variance is rounding error.
LEAST_VARIANCE = 1e-24


@dataclass(frozen=True)
class Ratios:
    """J statistics that follow F distributions under the null."""

    values: Floats
    df_num: Floats
    df_denom: Floats

    @property
    def pvalues(self) -> Floats:
        """Their p-values; 1 where nothing is left to estimate a variance from."""
        tails = special.fdtrc(self.df_num, self.df_denom, self.values)
        return np.where(self.df_denom > NOTHING_LEFT, tails, 1.0)


@dataclass(frozen=True)
class Sandwich:
    """How G units share J sets of q tested columns.

    Attributes
    ----------
    sizes, squares : (G, J)
        The trace and the squared norm of a unit's cross-products of the columns.
    absorbed : (G, J)
        The part of ``sizes`` by which fitting the model shrinks the unit's residuals.
    """

    sizes: Floats
    squares: Floats
    absorbed: Floats

    @cached_property
    def left(self) -> Floats:
        """What the fit leaves of ``sizes``."""
        left = self.sizes - self.absorbed
        return np.where(left > NOTHING_LEFT * self.sizes, left, 0.0)

    @cached_property
    def weights(self) -> Floats:
        """What makes the squared scores' sum unbiased, when variances are equal."""
        measured = np.sum(self.sizes * (self.left > 0), axis=0)
        return ratio(self.sizes, self.left) * ratio(self.sizes.sum(axis=0), measured)

    @cached_property
    def df(self) -> Floats:
        """The degrees of freedom of that sum: few if few units hold the columns."""
        return self.sizes.sum(axis=0) * self.left.sum(axis=0) / self.squares.sum(axis=0)

    def variance(self, scores: Floats) -> Floats:
        """Estimate the null's mean gain from the units' scores (G, J, q)."""
        return np.sum(self.weights * row_squares(scores), axis=0) + LEAST_VARIANCE

    def dimensions(self, scores: Floats) -> Floats:
        """Estimate over how many directions, of the q, that variance is spread."""
        if (width := scores.shape[2]) == 1:
            return np.ones(scores.shape[1])
        scores = (scores * np.sqrt(self.weights)[..., None]).swapaxes(0, 1)
        sizes = row_squares(scores)
        # A unit's product with itself would measure its own tails.
        own = row_squares(sizes)
        spread = ratio(sizes.sum(axis=1) ** 2 - own, gram_squares(scores) - own, 1.0)
        return np.clip(spread, 1, width)


@dataclass(frozen=True)
class Projector:
    """An orthonormal basis (m, k) that has been fitted to ``nobs`` rows.

    ``levels`` is as in ``TermRows``.
    """

    units: Units
    basis: Floats
    nobs: int
    levels: Floats | None

    def absorbed(self, tested: Floats) -> Floats:
        """Return how much this basis shrinks each unit's scores, (G, J)."""
        return self.units.cross_squares(self._roots, tested)

    def between(self, columns: Floats) -> Floats:
        """Return the sum of squares between groups of each of (m, J), or (m, J, q)."""
        if self.levels is None:
            return np.zeros(columns.shape[1])
        means = self.units.totals((columns.T * self.levels).T)
        return row_squares(np.atleast_3d(means)).sum(axis=0)

    @cached_property
    def df_between(self) -> float:
        """The degrees of freedom that the basis leaves between groups."""
        if self.levels is None:
            return 0.0
        return len(self.units) - float(self.between(self.basis).sum())

    @cached_property
    def _roots(self) -> list[Floats]:
        return self.units.roots(self.basis)


@dataclass(frozen=True)
class Gains:
    """What J sets of orthonormal columns add to a fit, each on its own.

    Attributes
    ----------
    tested : (m, J, q)
    effects : (J, q)
        The response's coordinates.
    resid : (m, J)
    beside : bool
        Whether the columns were fitted beside the projector's basis, or lie in it.
    """

    projector: Projector
    tested: Floats
    effects: Floats
    resid: Floats
    beside: bool

    @classmethod
    def within(
        cls, projector: Projector, tested: Floats, y: Floats, resid: Floats
    ) -> Gains:
        """Test one subspace (m, q) of a model that was fitted to ``y``."""
        return cls(projector, tested[:, None], y[None] @ tested, resid[:, None], False)

    @classmethod
    def added(cls, projector: Projector, tested: Floats, y: Floats) -> Gains:
        """Add each set in turn to a model, of which it and ``y`` are already free."""
        effects = np.tensordot(y, tested, 1)
        resid = y[:, None] - np.einsum("mjq,jq->mj", tested, effects)
        return cls(projector, tested, effects, resid, True)

    @cached_property
    def gains(self) -> Floats:
        """The sums of squares explained, (J,)."""
        return row_squares(self.effects)

    @cached_property
    def sandwich(self) -> Sandwich:
        """The units' shares of the tested columns."""
        units = self.projector.units
        squares = units.own_squares(self.tested)
        absorbed = self.projector.absorbed(self.tested)
        sizes = units.totals(row_squares(self.tested))
        return Sandwich(sizes, squares, absorbed + squares if self.beside else absorbed)

    @cached_property
    def robust(self) -> Ratios:
        """The tests that measure each unit's variance by its own residuals."""
        scores = self.projector.units.totals(self.tested * self.resid[..., None])
        values = self.gains / self.sandwich.variance(scores)
        return Ratios(values, self.sandwich.dimensions(scores), self.sandwich.df)

    def jackknife(self, held_out: Floats) -> Ratios:
        """Return the tests that measure it by the errors (m,) of leaving it out."""
        scores = self.projector.units.totals(self.tested * held_out[:, None, None])
        values = self.gains / (row_squares(scores).sum(axis=0) + LEAST_VARIANCE)
        return Ratios(values, self.sandwich.dimensions(scores), self.sandwich.df)

    @property
    def classical(self) -> Ratios:
        """The F tests; with groups, from one variance between them and one within."""
        projector, width = self.projector, self.tested.shape[2]
        between, shared = projector.between(self.resid), projector.between(self.tested)
        df = projector.nobs - projector.basis.shape[1] - (width if self.beside else 0)
        df_between = projector.df_between - (shared if self.beside else 0.0)
        within = column_squares(self.resid) - between
        variance = shared * ratio(between, df_between - NOTHING_LEFT)
        variance += (width - shared) * ratio(within, df - df_between - NOTHING_LEFT)
        # Groups that the model fits exactly leave no measure of how they differ.
        variance[(shared > NOTHING_LEFT) & (df_between < NOTHING_LEFT)] = np.inf
        values = self.gains / (np.abs(variance) + LEAST_VARIANCE)
        return Ratios(values, np.full(len(values), width), np.full(len(values), df))

    @property
    def pvalues(self) -> Floats:
        """The larger of the two tests' p-values.

        A sandwich collapses when the few rows that hold a column happen to agree, as
        in an empty cell of a table, and there the classical test is sound.
        """
        return np.maximum(self.robust.pvalues, self.classical.pvalues)
