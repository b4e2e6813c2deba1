"""Choose among a rule's candidates, by held-out error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.inference.tuning.error_curve import (
    ErrorCurve,
    fewest_as_good,
    mean_and_error,
    optimism_of_choosing,
)
from dimred.numerics.arrays import Bools, Floats, Ints, transposed
from dimred.numerics.resample.folds import Folds
from dimred.numerics.resample.partition import Partition
from dimred.numerics.resample.refits import Method, fit_folds
from dimred.numerics.rules.rule import Rule

MAX_COUNT = 5
# With one standard error, intervals covered 91% at 50 x 200; with this, 93%.
PAIRED_ERRORS = 1.5
N_HOLD_OUTS, HOLD_OUT_SHARE = 5, 0.25


@dataclass(frozen=True)
class RuleSearch:
    """The held-out error of s candidate rules, each with 0 to k components.

    Attributes
    ----------
    rules : (s,)
        From those that keep few predictors to those that keep many.
    press : (G, s, k + 1)
    allowed : (s, k + 1)
        The candidates.
    sizes : (G,)
    """

    rules: Sequence[Rule]
    press: Floats
    allowed: Bools
    sizes: Floats

    @cached_property
    def _choice(self) -> tuple[int, int]:
        whole = self._parts.sum(axis=0, keepdims=True)
        return divmod(int(self._choose(whole)[0]), self.press.shape[2])

    @property
    def rule(self) -> Rule:
        """The rule chosen."""
        return self.rules[self._choice[0]]

    @property
    def count(self) -> int:
        """The number of components chosen."""
        return self._choice[1]

    @property
    def curve(self) -> ErrorCurve:
        """The error by count, with the rule chosen."""
        at = self._choice[0]
        reach = np.flatnonzero(self.allowed[at])[-1]
        return ErrorCurve(self.press[:, at, : reach + 1, None], self.sizes, np.ones(1))

    def optimism(self, resampling: Resampling) -> float:
        """Return the factor by which the search flatters the error."""
        return optimism_of_choosing(self._parts, self._choose, resampling)

    @property
    def _parts(self) -> Floats:
        return self.press.reshape(len(self.sizes), -1) / self.sizes.sum()

    def _choose(self, means: Floats) -> Ints:
        """Choose a cell for each row of mean errors, (B, s (k + 1)).

        First come the fewest components within a standard error of the lowest error.
        Then come the most predictors within 1.5 paired standard errors of that count's
        lowest: a handful often wins by luck, with coefficients that are too large.
        """
        means = np.where(self.allowed, means.reshape(-1, *self.allowed.shape), np.inf)
        errors = mean_and_error(self.press.swapaxes(0, 1), self.sizes)[1]
        best, draws = means.argmin(axis=1), np.arange(len(means))
        counts = np.arange(means.shape[2])
        lowest = means.min(axis=1)
        start = np.argmax(self.allowed.any(axis=0))
        count = start + fewest_as_good(
            lowest[:, start:], errors[best, counts][:, start:]
        )
        excess = means[draws, :, count] - lowest[draws, count, None]
        as_good = (
            excess <= PAIRED_ERRORS * self._paired_errors[count, best[draws, count]]
        )
        widest = as_good.shape[1] - 1 - np.argmax(as_good[:, ::-1], axis=1)
        return widest * len(counts) + count

    @cached_property
    def _paired_errors(self) -> Floats:
        """The standard error of the difference between two rules, (k + 1, s, s)."""
        press = transposed(self.press).swapaxes(0, 1)
        others = range(press.shape[2])
        errors = [
            mean_and_error(press - press[..., [i]], self.sizes)[1] for i in others
        ]
        return np.stack(errors, axis=1)


def search_rules(
    resampling: Resampling, method: Method, count: int | None
) -> RuleSearch:
    """Cross-validate the candidates, with ``count`` components or choosing that too."""
    sample, folds = resampling.sample, resampling.cv_folds
    limit = max(1, sample.df - int(folds.partition.sizes.max()))
    usable = int(np.count_nonzero(sample.squares[: sample.n_predictors]))
    most = count or min(MAX_COUNT, limit, usable)
    rules = method.rule.candidates(count or 1, usable)
    passes = fit_folds(folds, [replace(method, rule=rule) for rule in rules], most)
    reach = np.array([max(1, fits.supported.min()) for fits in passes])
    counts = np.arange(most + 1)
    if count is not None:
        # Too few columns, or duplicates among them, cannot supply the count.
        reach = np.where(reach == reach.max(), count, 0)
    allowed = (counts >= (count or 1)) & (counts <= reach[:, None])
    press = np.stack([fits.press[..., 0] for fits in passes], axis=1)
    return RuleSearch(rules, press, allowed, folds.partition.totals(sample.weights))


def likelihood_ratio(press: Floats, null_press: Floats, nobs: Ints | int) -> Floats:
    """Return twice the gain in held-out log-likelihood over no components."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(null_press / press) * np.asarray(nobs, dtype=float)


def hold_out_ratios(
    methods: Sequence[Method], count: int, resampling: Resampling
) -> Floats:
    """Return each method's mean likelihood ratio over a few large hold-outs."""
    rng, n_units = resampling.rng("winnowing"), resampling.n_units
    held = max(1, round(HOLD_OUT_SHARE * n_units))
    sets = [
        np.flatnonzero(rng.permutation(n_units)[resampling.units] < held)
        for _ in range(N_HOLD_OUTS)
    ]
    folds = Folds(resampling.sample, Partition.of_sets(sets))
    passes = fit_folds(folds, methods, count)
    press = np.array([fits.press[..., 0] for fits in passes])
    return likelihood_ratio(press[..., -1], press[..., 0], folds.partition.sizes).mean(
        axis=1
    )
