"""Choose the count, and the screening, by held-out error."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from dimred.inference.plan import Plan
from dimred.inference.refits import fit_folds
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.batch import Rule
from dimred.numerics.folds import Folds
from dimred.numerics.partition import Partition
from dimred.numerics.reduction import Reduction
from dimred.numerics.screening import Screen

FIRST_MAX_COUNT = 15
MAX_SCREENED_COUNT = 5
N_THRESHOLDS = 20
N_HOLD_OUTS, HOLD_OUT_SHARE = 5, 0.25


@dataclass(frozen=True)
class ErrorCurve:
    """Cross-validated error for 0 to k components.

    Attributes
    ----------
    press : (G, k + 1, q)
    sizes : (G,)
        The rows in each fold.
    y_scale : (q,)
        Puts several responses on one scale.
    errors : (n, k + 1, q) or None
    """

    press: Floats
    sizes: Ints
    y_scale: Floats
    errors: Floats | None = None

    def pooled(self) -> tuple[Floats, Floats]:
        """Return the mean squared error over responses, and its standard error."""
        press, n, count = (
            self.press @ self.y_scale**2,
            self.sizes.sum(),
            len(self.sizes),
        )
        mean = press.sum(axis=0) / n
        spread = np.sum((press - np.outer(self.sizes, mean)) ** 2, axis=0)
        return mean, np.sqrt(spread * count / (count - 1)) / n

    @property
    def best_count(self) -> int:
        """The fewest components, at least one, within a standard error of the lowest."""
        mean, error = self.pooled()
        lowest = np.argmin(mean)
        return max(
            1, int(np.argmax(mean <= mean[lowest] + error[lowest] + 1e-20 * mean[0]))
        )


def error_curve(
    plan: Plan,
    standardize: bool,
    rule: Rule,
    max_count: int | None,
    by_row: bool = False,
) -> ErrorCurve:
    """Cross-validate up to what the data and every fold support.

    Without ``max_count`` the range doubles while the error is still falling.
    """
    sample, folds = plan.sample, plan.cv_folds
    limit = min(sample.n_predictors, sample.df - int(folds.partition.sizes.max()))
    asked = FIRST_MAX_COUNT if max_count is None else max_count
    whole = Reduction.of(sample, standardize, rule, max(1, min(asked, limit)))
    count = min(whole.supported, limit)
    if count < 1:
        raise ValueError(
            f"A fold leaves out {folds.partition.sizes.max()} of {sample.nobs} rows, and "
            "the rest are too few to fit a component. Use smaller folds or more rows."
        )
    while True:
        fits = fit_folds(folds, standardize, [rule], count, by_row=by_row)[0]
        # A fold in which few predictors pass the screen fits those that do.
        reach = count if isinstance(rule, Screen) else max(1, int(fits.supported.min()))
        errors = None if fits.errors is None else fits.errors[:, : reach + 1]
        curve = ErrorCurve(
            fits.press[:, : reach + 1], folds.partition.sizes, whole.y_scale, errors
        )
        if max_count is not None or reach < asked or curve.best_count < reach - 1:
            return curve
        asked *= 2
        count = Reduction.of(sample, standardize, rule, min(asked, limit)).supported


@dataclass(frozen=True)
class ScreenSearch:
    """An error curve for each number of predictors kept, and the choice among them."""

    n_features: Ints
    curves: list[ErrorCurve]
    chosen: int
    count: int


def search_screens(plan: Plan, standardize: bool, count: int | None) -> ScreenSearch:
    """Cross-validate the screening, with ``count`` components or choosing that too.

    Candidates are numbers of predictors, not the correlations that those reach in
    the whole sample, which have seen the held-out rows.
    """
    sample, folds = plan.sample, plan.cv_folds
    limit = max(1, sample.df - int(folds.partition.sizes.max()))
    usable = np.count_nonzero(sample.squares[: sample.n_predictors])
    sizes = candidate_sizes(count or 1, usable)
    most = count or min(MAX_SCREENED_COUNT, limit, usable)
    rules = [Screen(n_features=int(size)) for size in sizes]
    y_scale = sample.scale(standardize)[sample.n_predictors :]
    curves = []
    error = np.full((len(sizes), most + 1), np.inf)
    for i, fits in enumerate(fit_folds(folds, standardize, rules, most)):
        reach = count or max(1, int(fits.supported.min()))
        curves.append(
            ErrorCurve(fits.press[:, : reach + 1], folds.partition.sizes, y_scale)
        )
        error[i, 1 : reach + 1] = curves[i].pooled()[0][1:]
    if count is None:
        best, at = np.unravel_index(np.argmin(error), error.shape)
        enough = error[best, at] + curves[best].pooled()[1][at]
        count = int(np.argmax(error.min(axis=0) <= enough))
    return ScreenSearch(sizes, curves, int(np.argmin(error[:, count])), count)


def candidate_sizes(fewest: int, most: int) -> Ints:
    """Space numbers of predictors evenly on a log scale."""
    return np.unique(np.rint(np.geomspace(fewest, most, N_THRESHOLDS)).astype(int))


def likelihood_ratio(press: Floats, null_press: Floats, nobs: Floats | int) -> Floats:
    """Return twice the gain in held-out log-likelihood over no components."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return nobs * np.log(null_press / press)


def winnowing_ratios(
    reduction: Reduction, screen: Screen, sizes: Ints, plan: Plan
) -> Floats:
    """Return the mean held-out likelihood ratio of keeping only the most important."""
    rng, n_units = plan.rng("winnowing"), plan.units.max() + 1
    held = max(1, round(HOLD_OUT_SHARE * n_units))
    sets = [
        np.flatnonzero(rng.permutation(n_units)[plan.units] < held)
        for _ in range(N_HOLD_OUTS)
    ]
    folds = Folds(plan.sample, Partition.of_sets(sets))
    rules = [replace(screen, n_important=int(size)) for size in sizes]
    passes = fit_folds(folds, reduction.standardize, rules, reduction.count)
    press = np.array([fits.press[..., 0] for fits in passes])
    return likelihood_ratio(press[..., -1], press[..., 0], folds.partition.sizes).mean(
        axis=1
    )
