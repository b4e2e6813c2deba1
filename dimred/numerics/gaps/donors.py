"""Draw values for one column, given predictors that have no gaps.

A fill is a donor's value, moved by the difference between the two rows' predictions:
the local residual draw of Schenker and Taylor (1996). Like predictive mean matching it
keeps a column's shape, and unlike it, it stays as close to collinear columns as the
observed values are. The regression is drawn from its posterior and the donors are
resampled, so the fills vary as much as the data leave in doubt.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, special
from scipy.linalg import lapack

from dimred.numerics.arrays import Bools, Floats, Ints

# The grids of the ridge penalty, per row, and of the groups' variance over the rows'.
PENALTIES = np.logspace(-8, 2, 14)
GROUP_VARIANCES = np.logspace(-2.5, 3, 14)
# With fewer rows than this for each predictor, the data choose a penalty.
ROWS_PER_PREDICTOR = 3
# A column is skewed if it correlates less than this with its normal scores.
STRAIGHT = 0.95
# The rest of the row all but fixes a value whose error is this share of its spread.
FIXED = 0.1
# The ends of amounts, shares and percentages.
NATURAL_LIMITS = np.array([-np.inf, 0.0, 1.0, 100.0, np.inf])
FEW_VALUES = 10


class Grouping:
    """Rows in groups numbered from 0."""

    def __init__(self, codes: Ints) -> None:
        self.codes, self.sizes, rows = codes, np.bincount(codes), np.arange(len(codes))
        self._members = sparse.csr_array((np.ones(len(codes)), (codes, rows)))

    def sums(self, columns: Floats) -> Floats:
        """Add up columns (k, n) within the groups."""
        return (self._members @ columns.T).T

    def means(self, columns: Floats) -> Floats:
        """Average columns (k, n) within the groups."""
        return self.sums(columns) / self.sizes


@dataclass(frozen=True)
class Regression:
    """One draw from a regression's posterior: slopes, predictions and error spread.

    ``best`` holds the predictions at the posterior's mode.
    """

    slopes: Floats
    predicted: Floats
    best: Floats
    spread: float


def drawn_regression(
    x: Floats,
    target: Floats,
    weights: Floats,
    free: Bools,
    groups: Grouping | None,
    rng: np.random.Generator,
    spread: float | None = None,
) -> Regression:
    """Draw a regression on columns (k, n), with a random intercept for any groups.

    The ``free`` columns are never shrunk. The penalty of the others, and the groups'
    variance, are drawn by their marginal likelihood, which a Cholesky factor of the
    cross-products with the target gives whole.
    """
    k, count = len(x), np.count_nonzero(weights)
    rooted = np.vstack([x, target])
    rooted *= np.sqrt(weights)
    gram = rooted @ rooted.T
    gram.flat[:: k + 2] += 1e-12 * (count + gram.diagonal())
    # This penalty is a standard normal prior on slopes between standardized columns.
    weak = np.linalg.cholesky(gram)[k, k] ** 2 / (count - k) if count > k + 2 else 0.1
    penalties, df = np.full((1, k), weak), count - 1
    if count < ROWS_PER_PREDICTOR * k:
        penalties = np.where(free, weak, count * PENALTIES[:, None])
    grams = np.repeat(gram[None], len(penalties), axis=0)
    grams[:, np.arange(k), np.arange(k)] += penalties
    evidence = np.log(penalties).sum(axis=1) / 2
    if groups is not None:
        sums, sizes = groups.sums(rooted * np.sqrt(weights)), groups.sums(weights)
        shares = 1 / (1 / GROUP_VARIANCES[:, None] + sizes)
        grams = grams[:, None] - np.array([(sums * own) @ sums.T for own in shares])
        spreads = np.log(shares / GROUP_VARIANCES[:, None]).sum(axis=1) / 2
        evidence = (evidence[:, None] + spreads).ravel()
    factors, at = np.linalg.cholesky(grams.reshape(-1, k + 1, k + 1)), 0
    if len(factors) > 1:
        logs = np.log(factors.diagonal(axis1=1, axis2=2))
        evidence -= logs[:, :k].sum(axis=1) + df * logs[:, k]
        at = int(np.argmax(evidence + rng.gumbel(size=len(evidence))))
    root, effects, left = factors[at, :k, :k], factors[at, k, :k], factors[at, k, k]
    if spread is None:
        spread = left / math.sqrt(rng.chisquare(max(df, 1)))
    both = np.column_stack([effects + spread * rng.normal(size=k), effects])
    slopes = lapack.dtrtrs(root, both, lower=1, trans=1)[0].T
    fitted = slopes @ x
    if groups is not None:
        share = shares[at % len(shares)]
        levels = share * (sums[k] - slopes @ sums[:k])
        levels[0] += spread * np.sqrt(share) * rng.normal(size=len(share))
        fitted += levels[:, groups.codes]
    return Regression(slopes[0], fitted[0], fitted[1], spread)


def near_donors(
    predicted: Floats, donors: Ints, takers: Ints, rng: np.random.Generator
) -> Ints:
    """Pick for each taker one of the √n resampled donors nearest to it in rank."""
    count = len(donors)
    pool = donors[rng.integers(count, size=count)]
    pool = pool[np.argsort(predicted[pool])]
    ranked, wanted = predicted[pool], predicted[takers]
    width = min(count, 2 * math.ceil(math.sqrt(count) / 2))
    # The window whose middle is nearest holds the nearest predictions.
    middles = (ranked[: count - width] + ranked[width:]) / 2
    first = np.searchsorted(middles, wanted - 1e-9)
    last = np.searchsorted(middles, wanted + 1e-9) + width
    return pool[first + (rng.random(takers.shape) * (last - first)).astype(int)]


class Variable:
    """What is known of one column: how it predicts others, and what values it takes.

    Parameters
    ----------
    seen : (observed rows,)
    is_nominal : bool
        Whether the values only name categories.
    n_below : int
        The number of gaps, if they lie under the smallest value seen; else 0.
    transformed : (observed rows,), optional
        A monotone function of the values, in which the analysis is linear.

    Attributes
    ----------
    curve : tuple or None
        Values, and the second scale on which they are modelled: the analysis's own, or
        the normal scores of a skewed column, or the logarithm of a censored one.
    """

    def __init__(
        self,
        seen: Floats,
        is_nominal: bool = False,
        n_below: int = 0,
        transformed: Floats | None = None,
    ) -> None:
        self.is_nominal, self.is_censored = is_nominal, n_below > 0
        self.levels, first, self.counts = np.unique(seen, True, return_counts=True)
        self.centre, self.is_whole = seen.mean(), bool((seen % 1 == 0).all())
        self.unit = seen.std() if len(self.levels) > 2 else np.ptp(seen) or 1.0
        self.curve: tuple[Floats, Floats] | None = None
        self.prefers_curve = False
        if is_nominal or len(self.levels) < 3:
            return
        if n_below:
            self._choose_logarithm(n_below)
        elif (
            transformed is not None and self._straightness(transformed[first]) < 0.9999
        ):
            own = (transformed[first] - transformed.mean()) / transformed.std()
            self.curve = self.levels, own * np.sign(own[-1] - own[0])
            self.prefers_curve = True
        elif len(self.levels) > FEW_VALUES:
            scores = special.ndtri((self.counts.cumsum() - self.counts / 2) / len(seen))
            if self._straightness(scores) < STRAIGHT:
                self.curve = self.levels, scores

    def _straightness(self, other: Floats) -> float:
        covariance = np.cov(self.levels - self.centre, other, fweights=self.counts)
        return abs(covariance[0, 1]) / np.sqrt(covariance.diagonal()).prod()

    def _choose_logarithm(self, n_below: int) -> None:
        """Model the logarithm, if that is nearer the upper part of a normal curve."""
        if self.levels[0] <= 0:
            return
        ranks = n_below + self.counts.cumsum() - self.counts / 2
        scores = special.ndtri(ranks / (n_below + self.counts.sum()))
        logs = np.log(self.levels)
        if np.corrcoef(logs, scores)[0, 1] > np.corrcoef(self.levels, scores)[0, 1]:
            under = logs[0] - np.linspace(10 * np.ptp(logs), 0, 2000, endpoint=False)
            own = (np.append(under, logs) - logs.mean()) / logs.std()
            self.curve = np.append(np.exp(under), self.levels), own
            self.prefers_curve = True

    @cached_property
    def by_frequency(self) -> Floats:
        """The values, from the most common."""
        return self.levels[np.argsort(-self.counts, kind="stable")]

    def features(self, values: Floats) -> Floats:
        """Return the columns (f, rows) by which it predicts others."""
        if self.is_nominal:
            return 1.0 * (values == self.by_frequency[1:, None])
        raw = (values - self.centre) / self.unit
        if self.curve is None:
            return raw[None]
        return np.array([raw, np.interp(values, *self.curve)])

    def _from_scale(self, drawn: Floats, scale: int) -> Floats:
        if scale and self.curve is not None:
            return np.interp(drawn, self.curve[1], self.curve[0], np.nan, np.nan)
        return self.centre + self.unit * drawn

    @cached_property
    def natural_limits(self) -> tuple[float, float]:
        """The nearest of 0, 1 and 100 on each side of all the values seen."""
        below = NATURAL_LIMITS[:2][NATURAL_LIMITS[:2] <= self.levels[0]]
        return below[-1], NATURAL_LIMITS[self.levels[-1] <= NATURAL_LIMITS][0]

    def drawn(
        self, values: Floats, known: Bools, takers: Ints, regress: Any, rng: Any
    ) -> Floats:
        """Draw a value for each of the takers, from the rows that are ``known``.

        ``regress(target, rows)`` draws a regression on the other columns.
        """
        if self.is_nominal:
            return self._drawn_level(values, known, takers, regress, rng)
        scales = self.features(values)
        tried = [1] if self.prefers_curve else range(len(scales))
        fits = {at: regress(scales[at], known) for at in tried}
        scale = min(fits, key=lambda at: fits[at].spread)
        fit, target = fits[scale], scales[scale]
        if self.is_censored:
            return self._drawn_below(fit, scale, takers, rng)
        donors = near_donors(fit.predicted, np.flatnonzero(known), takers, rng)
        moved = target[donors] + fit.predicted[takers] - fit.predicted[donors]
        return self._possible(
            self._from_scale(moved, scale), values[donors], fit.spread
        )

    def _possible(self, drawn: Floats, donated: Floats, spread: float) -> Floats:
        """Make draws look like the values seen; a donor's own value always does."""
        levels, total = self.levels, self.counts.sum()
        inside = (drawn >= levels[0]) & (drawn <= levels[-1])
        if spread < FIXED:
            low, high = self.natural_limits
            inside |= (drawn > low) & (drawn < high)
        drawn = np.where(inside, drawn, donated)
        if len(levels) > FEW_VALUES and self.counts.max() > max(total / 10, 2):
            # A heap, as of zeros, is a kind of answer: no fill is moved off it.
            drawn = np.where(donated == self.by_frequency[0], donated, drawn)
        if len(levels) <= max(2, total / 2):
            return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, drawn)]
        return np.round(drawn) if self.is_whole else drawn

    def _drawn_level(
        self, values: Floats, known: Bools, takers: Ints, regress: Any, rng: Any
    ) -> Floats:
        """Ask of each category in turn whether it is that one, or a rarer one."""
        drawn = np.full(takers.shape, np.nan)
        for level in self.by_frequency[:-1]:
            is_open = np.isnan(drawn)
            if is_open.any():
                fit = regress(1.0 * (values == level), known)
                own = np.flatnonzero(known)
                donors = near_donors(fit.predicted, own, takers[is_open], rng)
                drawn[is_open] = np.where(values[donors] == level, level, np.nan)
            known = known & (values != level)
        return np.where(np.isnan(drawn), self.by_frequency[-1], drawn)

    def _drawn_below(
        self, fit: Regression, scale: int, takers: Ints, rng: np.random.Generator
    ) -> Floats:
        """Draw from the normal tail under the smallest value, and above any zero."""
        least, floor = self.levels[0], self.natural_limits[0]
        ends = self.features(np.array([floor if floor < least else -np.inf, least]))
        means = fit.predicted[takers]
        low, high = (special.log_ndtr((e - means) / fit.spread) for e in ends[scale])
        lots = rng.uniform(np.exp(low - high), 1.0)
        drawn = means + fit.spread * special.ndtri_exp(high + np.log(lots))
        return np.fmin(self._from_scale(drawn, scale), least - 1e-6 * abs(least))
