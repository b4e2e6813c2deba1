"""Choose the number of components, and among a rule's candidates, by held-out error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy import special

from dimred.arrays import Floats, Ints, ratio
from dimred.inference.resampling import Resampling
from dimred.numerics.folds import Folds
from dimred.numerics.outcomes.likelihood_outcome import LikelihoodOutcome
from dimred.numerics.partition import Partition
from dimred.numerics.refits import Method, fit_folds
from dimred.numerics.rules.screening import Screen
from dimred.numerics.sample import Sample

# `_distrust` takes the upper confidence limit that is too low with this chance.
LUCK = 0.001
MAX_COUNT = 5
# A narrower margin keeps too few predictors, whose intervals then cover too rarely.
PAIRED_ERRORS = 1.5
# A weak signal is within that margin of none. So with shrunken slopes, a list of more
# predictors than rows may give up only this share of the gain.
MOST_GIVEN_UP = 0.2
N_HOLD_OUTS, HOLD_OUT_SHARE = 5, 0.25


def mean_and_error(loss_sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Turn the folds' sums (..., G, j) into means a row, and their standard errors."""
    n, n_folds = sizes.sum(), len(sizes)
    mean = loss_sums.sum(axis=-2) / n
    spread = np.sum((loss_sums - sizes[:, None] * mean[..., None, :]) ** 2, axis=-2)
    return mean, np.sqrt(spread * n_folds / max(1, n_folds - 1)) / n


def fewest_as_good(means: Floats, errors: Floats) -> int:
    """Return the first place within a standard error of the lowest mean."""
    enough = (means + errors)[means.argmin()]
    # An exact fit leaves only rounding, which no further component should chase.
    return int(np.argmax(means <= enough + 1e-20 * means[0]))


def _distrust(counts: Ints, df: float) -> Floats:
    """Return what to multiply errors by, where counts use over half of the df.

    Such a fit nearly interpolates. Its held-out error rests on few degrees of freedom
    and is now and then tiny by luck, while it predicts new rows very badly. So it is
    judged by its upper confidence limit.
    """
    left = np.maximum(df - counts, 1.0)
    return np.where(2 * counts > df, left / special.chdtri(left, 1 - LUCK), 1.0)


@dataclass(frozen=True)
class ErrorCurve:
    """Cross-validated error for 0 to k components.

    ``loss_sums`` (G, k + 1, q) are those of folds whose total weights are ``sizes``,
    and ``y_scale`` (q,) puts the responses on one scale. The intercept and covariates
    leave ``df``. A smaller count may lie ``margin`` standard errors above the lowest.
    Any ``errors`` and ``predictions`` are (n, k + 1, q).
    """

    loss_sums: Floats
    sizes: Floats
    y_scale: Floats
    df: float
    margin: float
    errors: Floats | None = None
    predictions: Floats | None = None

    def pooled(self) -> tuple[Floats, Floats]:
        """Return the mean squared error over responses, and its standard error."""
        return mean_and_error(self.loss_sums @ self.y_scale**2, self.sizes)

    @property
    def best_count(self) -> int:
        """The fewest, at least one, within a standard error of the lowest."""
        return self.pick(self.losses, self.sizes, self.df)[1]

    @property
    def losses(self) -> Floats:
        """The folds' losses, as those of a search of one rule: (G, 1, k + 1, q)."""
        return self.loss_sums[:, None]

    def pick(self, losses: Floats, sizes: Floats, df: float) -> tuple[int, int]:
        means, errors = mean_and_error(losses[:, 0] @ self.y_scale**2, sizes)
        factors = _distrust(np.arange(len(means)), df)
        count = fewest_as_good(means * factors, self.margin * errors * factors)
        return 0, max(1, count)


def error_curve(
    resampling: Resampling, method: Method, max_count: int | None, by_row: bool = False
) -> ErrorCurve:
    """Cross-validate up to what the data and every fold support.

    Without ``max_count`` the range doubles while the choice is in its last third.
    """
    sample, folds = resampling.sample, resampling.cv_folds
    limit = min(sample.n_predictors, sample.df - int(folds.partition.sizes.max()))
    asked = max_count or method.rule.usual_max_count // method.outcome.fewer_counts
    whole = method.reduce(sample, max(1, min(asked, limit)))
    count = min(whole.supported, limit)
    if count < 1:
        raise ValueError(
            f"A fold leaves out {folds.partition.sizes.max()} of {sample.nobs} rows, "
            "and the rest are too few to fit a component. Use smaller folds or more "
            "rows."
        )
    sizes, margin = folds.partition.sums(sample.row_weights), method.outcome.margin
    while True:
        fits = fit_folds(folds, [method], count, by_row=by_row)[0]
        # A fold in which few predictors pass the screen fits those that do.
        least = max(1, int(fits.supported.min()))
        reach = count if method.rule.selects_columns else least
        kept = np.s_[folds.partition.places, : reach + 1]
        rows = [v[kept] for v in (fits.errors, fits.predictions) if v is not None]
        loss_sums = fits.loss_sums[:, : reach + 1]
        curve = ErrorCurve(loss_sums, sizes, whole.y_scale, sample.df, margin, *rows)
        if max_count is not None or reach < asked or 3 * curve.best_count <= 2 * reach:
            return curve
        asked *= 2
        count = method.reduce(sample, min(asked, limit)).supported


class RuleSearch:
    """Cross-validate s candidate rules, with ``count`` components or choosing that too.

    The ``rules`` run from those that keep few predictors to those that keep many.
    ``loss_sums`` is (G, s, k + 1), of which ``allowed`` (s, k + 1) marks the choices.
    They are judged by ``losses`` (G, s, k + 1, 1). ``rule`` and ``count`` are those
    chosen, and ``curve`` is that rule's error by count.
    """

    def __init__(self, asked: Resampling, method: Method, count: int | None) -> None:
        sample, folds = asked.sample, asked.cv_folds
        limit = max(1, sample.df - int(folds.partition.sizes.max()))
        usable = int(np.count_nonzero(sample.squares[: sample.n_predictors]))
        contrasts = max(1, sample.y_root.shape[1] - 1)
        most = count or min(MAX_COUNT * contrasts, limit, usable)
        self.rules = method.rule.candidates(count or 1, usable)
        passes = fit_folds(folds, [replace(method, rule=r) for r in self.rules], most)

        reach = np.array([max(1, fits.supported.min()) for fits in passes])
        if count is not None:
            # Too few columns, or duplicates among them, cannot supply the count.
            reach = np.where(reach == reach.max(), count, 0)
        counts = np.arange(most + 1)
        self.allowed = (counts >= (count or 1)) & (counts <= reach[:, None])
        self.loss_sums = np.stack([fits.loss_sums[..., 0] for fits in passes], axis=1)
        self.losses: Floats = self.loss_sums[..., None]
        self._is_shrunk = judged_shrunk(method, sample)
        if self._is_shrunk:
            gains = np.stack([fits.gains[..., 0] for fits in passes], axis=1)
            self.losses = once_shrunk(self.loss_sums, gains)[..., None]

        self.sizes = folds.partition.sums(sample.row_weights)
        self.margin = method.outcome.margin
        at, self.count = self.pick(self.losses, self.sizes, sample.df)
        self.rule, own = self.rules[at], self.loss_sums[:, at, : reach[at] + 1, None]
        self.curve = ErrorCurve(own, self.sizes, np.ones(1), sample.df, self.margin)

    def pick(self, losses: Floats, sizes: Floats, df: float) -> tuple[int, int]:
        """Return the rule and count that such losses would choose.

        First come the fewest components within a standard error of the lowest error.
        Then come the most predictors within 1.5 paired standard errors of that count's
        lowest: a handful often wins by luck, with coefficients that are too large.
        """
        loss_sums = losses[..., 0]
        means, errors = mean_and_error(loss_sums.swapaxes(0, 1), sizes)
        means = np.where(self.allowed, means, np.inf)
        best, counts = means.argmin(axis=0), np.flatnonzero(self.allowed.any(axis=0))
        at = best[counts], counts
        count = int(counts[fewest_as_good(means[at], self.margin * errors[at])])
        own = loss_sums[..., count]
        excess, paired = mean_and_error(own - own[:, [best[count]]], sizes)
        slack = PAIRED_ERRORS * paired
        if self._is_shrunk:
            gain = np.sum(loss_sums[:, 0, 0] - own[:, best[count]]) / sizes.sum()
            long = np.array([cast(Screen, rule).n_features for rule in self.rules]) > df
            slack[long] = np.minimum(slack[long], MOST_GIVEN_UP * max(gain, 0.0))
        as_good = self.allowed[:, count] & (excess <= slack)
        return int(np.flatnonzero(as_good)[-1]), count


def judged_shrunk(method: Method, sample: Sample) -> bool:
    """Tell whether a screen overfits, and the fit will shrink its slopes for that."""
    is_wide = sample.n_predictors > sample.df
    return is_wide and isinstance(method.outcome, LikelihoodOutcome)


def once_shrunk(loss_sums: Floats, gains: Floats) -> Floats:
    """Return the deviances (G, s, k + 1) with each candidate's slopes shrunk best.

    A short list that ranks new rows well is also overconfident, and would lose to a
    long one that says nothing. To second order, slopes multiplied by c change a
    deviance by c² bend - 2 c score, and the change is known at c = 1.
    """
    score = np.insert(gains.cumsum(axis=2), 0, 0.0, axis=2)
    bend = loss_sums - loss_sums[..., :1] + 2 * score
    factor = np.clip(ratio(score.sum(axis=0), bend.sum(axis=0), 1.0), 0.0, 1.0)
    return loss_sums[..., :1] + factor**2 * bend - 2 * factor * score


def hold_out_ratios(
    methods: Sequence[Method], count: int, resampling: Resampling
) -> Floats:
    """Return each method's mean likelihood ratio over a few large hold-outs."""
    rng, n_units = resampling.rng("winnowing"), resampling.n_units
    held = max(1, round(HOLD_OUT_SHARE * n_units))
    orders = [rng.permutation(n_units) for _ in range(N_HOLD_OUTS)]
    sets = [np.flatnonzero(order[resampling.ranked_units] < held) for order in orders]
    folds = Folds(resampling.sample, Partition.of_sets(sets))
    passes = fit_folds(folds, methods, count)
    loss_sums = np.array([fits.loss_sums[..., 0] for fits in passes])
    loss, null, sizes = loss_sums[..., -1], loss_sums[..., 0], folds.partition.sizes
    return methods[0].outcome.likelihood_ratio(loss, null, sizes).mean(axis=1)
