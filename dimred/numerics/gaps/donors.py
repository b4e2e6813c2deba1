"""Draw values for one column, given predictors that have no gaps.

A fill is a donor's value, moved by the difference between the two rows' predictions:
the local residual draw of Schenker and Taylor (1996). Like predictive mean matching it
keeps a column's shape, and unlike it, it stays as close to collinear columns as the
observed values are. The regression is drawn from its posterior and the donors are
resampled, so the fills vary as much as the data leave in doubt.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special
from scipy.linalg import lapack

from dimred.arrays import Bools, Floats, Ints
from dimred.numerics.partition import Partition

# The grids of the ridge penalty, per row, and of the groups' variance over the rows'.
PENALTIES = np.logspace(-8, 2, 14)
GROUP_VARIANCES = np.logspace(-2.5, 3, 14)
# With fewer rows than this for each predictor, the data choose a penalty.
ROWS_PER_PREDICTOR = 3
# A skewed column correlates with its normal scores below this, less 1 / n.
STRAIGHT = 0.985
# The rest of the row all but fixes a value whose error is this share of its spread.
FIXED = 0.1
FEW_VALUES = 10
WIDE_SHARE, WIDTH = 0.3, 3.0
# The prior standard deviation of a standardized slope on the log odds or log hazard.
LOG_ODDS_PRIOR = 5.0
Groups = Partition | None


class Regression(NamedTuple):
    """One draw from a regression's posterior, and the errors' spread."""

    slopes: Floats
    predicted: Floats
    best: Floats  # The predictions at the posterior's mode.
    spread: float


def posterior(
    x: Floats,
    target: Floats,
    weights: Floats,
    free: Bools,
    groups: Groups,
    rng: Generator,
    spread: float | None = None,
) -> Regression:
    """Draw a regression on columns (k, n), with a random intercept for any groups.

    The ``free`` columns are never shrunk. The penalty of the others, and the groups'
    variance, are drawn by their marginal likelihood, which a Cholesky factor of the
    cross-products with the target gives whole.
    """
    k, count = len(x), int(np.count_nonzero(weights))
    rooted = np.vstack([x, target])
    rooted *= np.sqrt(weights)
    gram = rooted @ rooted.T
    gram.flat[:: k + 2] += 1e-12 * (count + gram.diagonal())
    # This penalty is a standard normal prior on slopes between standardized columns.
    weak = np.linalg.cholesky(gram)[k, k] ** 2 / (count - k) if count > k + 2 else 0.1
    weak = weak if spread is None else LOG_ODDS_PRIOR**-2
    penalties, df = np.full((1, k), weak), count - 1
    if count < ROWS_PER_PREDICTOR * k:
        penalties = np.where(free, weak, count * PENALTIES[:, None])
    penalties[:, 0] = weak / 100
    grams = np.repeat(gram[None], len(penalties), axis=0)
    grams[:, np.arange(k), np.arange(k)] += penalties
    evidence = np.log(penalties).sum(axis=1) / 2
    if groups is not None:
        sums, sizes = groups.sums((rooted * np.sqrt(weights)).T).T, groups.sums(weights)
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
        fitted += levels[:, groups.labels]
    return Regression(slopes[0], fitted[0], fitted[1], spread)


def near_donors(predicted: Floats, donors: Ints, takers: Ints, rng: Generator) -> Ints:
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


def group_means(groups: Partition, columns: Floats) -> Floats:
    return groups.sums(columns.T).T / groups.sizes


def _extended(values: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """Continue a curve at both ends: along a line in the logarithm, if there is one."""
    line = np.log(values) if values[0] > 0 else values
    steps, middle = np.linspace(0.01, 8, 800), len(values) // 2

    def continued(own: Floats) -> Floats:
        low, high = (own[end] + steps * (own[end] - own[middle]) for end in (0, -1))
        return np.concatenate([low[::-1], own, high])

    beyond = continued(line)
    if values[0] > 0:
        beyond = np.exp(beyond.clip(-700, 700))
    beyond[len(steps) : -len(steps)] = values
    return beyond, continued(scale)


class Variable:
    """What is known of one column: how it predicts others, and what values it takes.

    ``seen`` has the observed values, and ``transformed`` any monotone function of them
    in which the analysis is linear. ``n_below`` counts the gaps, if they lie under the
    smallest value seen. If ``is_open``, fills may pass the values seen, up to the
    natural limits. Any ``curve`` holds values and the second scale on which they are
    modelled: the analysis's own, or one that makes a skewed column normal.
    """

    def __init__(
        self,
        seen: Floats,
        is_nominal: bool = False,
        n_below: int = 0,
        transformed: Floats | None = None,
        is_open: bool = False,
    ) -> None:
        self.is_nominal, self.is_censored = is_nominal, n_below > 0
        self.levels, first, self.counts = np.unique(seen, True, return_counts=True)
        self.by_frequency = self.levels[np.argsort(-self.counts, kind="stable")]
        self.centre, self.is_whole = seen.mean(), bool((seen % 1 == 0).all())
        self.unit = seen.std() if len(self.levels) > 2 else np.ptp(seen) or 1.0
        self._is_transformed = transformed is not None
        self._log_odds: dict[float, Floats] = {}
        self.curve: tuple[Floats, Floats] | None = None
        self.prefers_curve, self.is_open = False, is_open
        self.is_discrete = len(self.levels) <= max(2, len(seen) / 2)
        if is_nominal or len(self.levels) < 3:
            return
        if transformed is not None and not n_below:
            own = transformed[first] * np.sign(np.diff(transformed[first[[0, -1]]]))
            self.prefers_curve = self._agreement(self.levels, own) < 0.9999
            if self.prefers_curve:
                self.curve = self.levels, self._scaled(own)
        if self.curve is None and (n_below or len(self.levels) > FEW_VALUES):
            self._straighten(n_below)
        if self.curve is not None and (is_open or n_below):
            self.curve = _extended(*self.curve)

    def _scaled(self, values: Floats) -> Floats:
        centred = values - np.average(values, weights=self.counts)
        return centred / np.sqrt(np.average(centred**2, weights=self.counts))

    def _agreement(self, first: Floats, second: Floats) -> float:
        products = self._scaled(first) * self._scaled(second)
        return float(np.average(products, weights=self.counts))

    def _straighten(self, n_below: int) -> None:
        """Give a skewed column a second scale: its logarithm, or else normal scores."""
        total, ranks = self.counts.sum(), self.counts.cumsum() - self.counts / 2
        scores = special.ndtri((n_below + ranks) / (n_below + total))
        logs = np.log(self.levels) if self.levels[0] > 0 else self.levels
        raw, logged = (self._agreement(own, scores) for own in (self.levels, logs))
        if n_below and logged > raw:
            self.curve, self.prefers_curve = (self.levels, self._scaled(logs)), True
        elif not n_below and raw < (enough := STRAIGHT - 1 / total):
            self.curve = self.levels, self._scaled(logs if logged > enough else scores)

    @cached_property
    def in_model(self) -> Bools:
        """Mark the features that stand for the analysis's own columns."""
        if self.curve is None:
            return np.ones(len(self.features(self.levels[:1])), dtype=bool)
        return np.arange(2) == (self.prefers_curve and self._is_transformed)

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
        """The ends of an amount, a share or a percentage, if it could be one."""
        if self.levels[0] < 0:
            return -np.inf, 0.0 if self.levels[-1] <= 0 else np.inf
        return 0.0, next(end for end in (1.0, 100.0, np.inf) if self.levels[-1] <= end)

    def drawn(
        self, values: Floats, known: Bools, takers: Ints, regress: Any, rng: Any
    ) -> tuple[Floats, Any]:
        """Draw values for the takers (draws, gaps), from the rows that are ``known``.

        If all are, the draws are candidates, whose log weights come second.
        ``regress(target, weights, spread=)`` draws a regression on the other columns.
        """
        if self.is_nominal or (len(self.levels) == 2 and not self.is_censored):
            return self._drawn_level(values, known, takers, regress, rng), 0.0
        scales = self.features(values)
        on_curve = self.prefers_curve or (known.all() and self.curve is not None)
        tried = [1] if on_curve else range(len(scales))
        fits = {at: regress(scales[at], 1.0 * known) for at in tried}
        scale = min(fits, key=lambda at: fits[at].spread)
        fit, target = fits[scale], scales[scale]
        if self.is_censored:
            return self._drawn_below(fit, scale, takers, rng), 0.0
        donors = near_donors(fit.predicted, np.flatnonzero(known), takers, rng)
        errors = target[donors] - fit.predicted[donors]
        weights: Any = 0.0
        if known.all() and not self.is_discrete:
            # A far response may need a value far past all the donors'. So some errors
            # are drawn too wide, and all are weighted back to Student's.
            wide = WIDTH * fit.spread * rng.normal(size=errors.shape)
            errors = np.where(rng.random(errors.shape) < WIDE_SHARE, wide, errors)
            errors[0] = (target - fit.predicted)[takers[0]]
            t = errors / fit.spread
            excess = 5.5 * np.log1p(t**2 / 8) - (t / WIDTH) ** 2 / 2 - np.log(WIDTH)
            weights = -np.logaddexp(0, excess + special.logit(WIDE_SHARE))
        drawn = self._from_scale(fit.predicted[takers] + errors, scale)
        return self._possible(drawn, values[donors], fit.spread), weights

    def _possible(self, drawn: Floats, donated: Floats, spread: float) -> Floats:
        """Make draws look like the values seen; a donor's own value always does."""
        levels, total = self.levels, self.counts.sum()
        inside = (drawn >= levels[0]) & (drawn <= levels[-1])
        if self.is_open or spread < FIXED:
            low, high = self.natural_limits
            inside |= (drawn > low) & (drawn < high)
        drawn = np.where(inside, drawn, donated)
        if len(levels) > FEW_VALUES and self.counts.max() > max(total / 10, 2):
            # A heap, as of zeros, is a kind of answer: no fill is moved off it.
            drawn = np.where(donated == self.by_frequency[0], donated, drawn)
        if self.is_discrete:
            return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, drawn)]
        return np.round(drawn) if self.is_whole else drawn

    def _drawn_level(
        self, values: Floats, known: Bools, takers: Ints, regress: Any, rng: Any
    ) -> Floats:
        """Ask of each category in turn whether it is that one, or a rarer one.

        The chances come from a logistic regression of each against the commonest (Begg
        and Gray 1984). A donor's answer is changed just often enough to turn its chance
        into the taker's.
        """
        drawn, usual = np.full(takers.shape, np.nan), values == self.by_frequency[0]
        odds = np.zeros((len(self.levels), len(values)))
        for own, level in zip(odds[1:], self.by_frequency[1:], strict=True):
            is_it = values == level
            own[:] = self._logit(level, is_it, known & (is_it | usual), regress)
        for at, level in enumerate(self.by_frequency[:-1]):
            is_it, chances = values == level, special.softmax(odds[at:], axis=0)[0]
            donors = near_donors(chances, np.flatnonzero(known), takers, rng)
            lots = rng.random(takers.shape)
            theirs = chances[donors]
            place = np.where(is_it[donors], lots * theirs, 1 - lots * (1 - theirs))
            drawn[np.isnan(drawn) & (place < chances[takers])] = level
            known = known & (values != level)
        return np.where(np.isnan(drawn), self.by_frequency[-1], drawn)

    def _logit(self, level: float, is_it: Bools, known: Bools, regress: Any) -> Floats:
        """Draw log odds, by damped Newton steps from where the last sweep stopped."""
        is_new = level not in self._log_odds
        eta = self._log_odds.setdefault(level, np.zeros(len(known)))
        for _ in range(8 if is_new else 1):
            chances = special.expit(eta)
            weights = np.maximum(chances * (1 - chances), 1e-4)
            working = eta + (is_it - chances) / weights
            fit = regress(working, weights * known, spread=1.0)
            eta += (fit.best - eta).clip(-2, 2)
        return np.asarray(fit.predicted)

    def _drawn_below(
        self, fit: Regression, scale: int, takers: Ints, rng: Generator
    ) -> Floats:
        """Draw from the normal tail under the smallest value, and above any zero."""
        least, floor = self.levels[0], self.natural_limits[0]
        ends = self.features(np.array([floor if floor < least else -np.inf, least]))
        means = fit.predicted[takers]
        low, high = (special.log_ndtr((e - means) / fit.spread) for e in ends[scale])
        lots = rng.uniform(np.exp(low - high), 1.0)
        drawn = means + fit.spread * special.ndtri_exp(high + np.log(lots))
        return np.fmin(self._from_scale(drawn, scale), least - 1e-6 * abs(least))
