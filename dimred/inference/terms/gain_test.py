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

from dimred.inference.terms.term_rows import Units
from dimred.numerics.arrays import Floats, dots, ratio, smaller_gram

# A unit that the fit leaves a smaller share of says nothing of its variance.
NOTHING_LEFT = 1e-8
# The response has unit length, so a smaller variance is rounding error.
LEAST_VARIANCE = 1e-24


@dataclass(frozen=True)
class GainTest:
    """A response (m,), and an orthonormal basis (m, k) that is fitted to it.

    ``uneven`` and ``levels`` are as in ``TermRows``. Each test takes orthonormal
    columns (m, q) that lie in the basis.
    """

    units: Units
    basis: Floats
    y: Floats
    uneven: bool
    levels: Floats | None = None

    @cached_property
    def resid(self) -> Floats:
        """What the basis leaves of the response."""
        return self.y - self.basis @ (self.y @ self.basis)

    def between(self, columns: Floats) -> float:
        """Return the columns' sum of squares between groups."""
        if self.levels is None:
            return 0.0
        return float(np.sum(self.units.totals((columns.T * self.levels).T) ** 2))

    @cached_property
    def df_between(self) -> float:
        """The degrees of freedom that the basis leaves between groups."""
        return (
            0.0 if self.levels is None else len(self.units) - self.between(self.basis)
        )

    def gain(self, tested: Floats) -> float:
        """Return the sum of squares that the columns explain."""
        return float(np.sum((self.y @ tested) ** 2))

    def classical(self, tested: Floats, df: int) -> float:
        """Return the F test's p-value, with variances between and within groups."""
        width, shared = tested.shape[1], self.between(tested)
        # Groups that the model fits exactly leave no measure of how they differ.
        if shared > NOTHING_LEFT > self.df_between:
            return 1.0
        between = self.between(self.resid)
        within = self.resid @ self.resid - between
        variance = shared * ratio(between, self.df_between - NOTHING_LEFT)
        variance += (width - shared) * ratio(
            within, df - self.df_between - NOTHING_LEFT
        )
        statistic = self.gain(tested) / (abs(variance) + LEAST_VARIANCE)
        return float(special.fdtrc(width, df, statistic))

    def robust(self, tested: Floats) -> float:
        """Return the p-value with each unit's variance taken from its residuals."""
        units = self.units
        sizes = units.totals(dots(tested, tested))
        # Fitting the basis shrinks a unit's residuals, so its score is scaled back up.
        left = sizes - units.cross_squares(self.basis, tested)
        left[left <= NOTHING_LEFT * sizes] = 0.0
        df = sizes.sum() * left.sum() / units.cross_squares(tested, tested).sum()
        if df <= NOTHING_LEFT:
            return 1.0
        weights = ratio(sizes, left) * sizes.sum() / sizes[left > 0].sum()
        scores = units.totals(tested * self.resid[:, None]) * np.sqrt(weights)[:, None]
        pvalue = _box(self.gain(tested), scores, df)
        if not self.uneven:
            return pvalue
        # With many terms, a fit hides more of a group's or a heavy row's error than
        # the sandwich allows for. The jackknife errs only on the safe side.
        scores = units.totals(tested * self._held_out[:, None])
        return max(pvalue, _box(self.gain(tested), scores, df))

    @cached_property
    def _held_out(self) -> Floats:
        return self.units.held_out(self.basis, self.resid)


def _box(gain: float, scores: Floats, df: float) -> float:
    """Refer a gain to the variance in the units' scores (G, q), and to its spread."""
    sizes = dots(scores, scores)
    # A unit's product with itself would measure its own tails.
    own = sizes @ sizes
    spread = ratio(sizes.sum() ** 2 - own, np.sum(smaller_gram(scores) ** 2) - own, 1.0)
    dimensions = np.clip(spread, 1, scores.shape[1])
    return float(special.fdtrc(dimensions, df, gain / (sizes.sum() + LEAST_VARIANCE)))
