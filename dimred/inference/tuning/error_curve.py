"""Choose the number of components by held-out error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints, ratio
from dimred.numerics.resample.refits import Method, fit_folds

N_RETUNINGS = 200


def mean_and_error(press: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Turn the folds' sums (..., G, j) into means a row, and their standard errors."""
    n, n_folds = sizes.sum(), len(sizes)
    mean = press.sum(axis=-2) / n
    spread = np.sum((press - sizes[:, None] * mean[..., None, :]) ** 2, axis=-2)
    return mean, np.sqrt(spread * n_folds / (n_folds - 1)) / n


def fewest_as_good(means: Floats, errors: Floats) -> Ints:
    """Return each row's first column within a standard error of its lowest."""
    lowest = means.argmin(axis=-1)[..., None]
    enough = np.take_along_axis(means + errors, lowest, axis=-1)
    # An exact fit leaves only rounding, which no further component should chase.
    return np.argmax(means <= enough + 1e-20 * means[..., :1], axis=-1)


def optimism_of_choosing(
    means: Floats, choose: Callable[[Floats], Ints], resampling: Resampling
) -> float:
    """Return the factor by which choosing among candidates flatters their error.

    ``means`` (G, candidates) holds each fold's part of the error. The choice is made
    again on resamples of the folds, and each is scored on all of them.
    """
    # Sorted folds give the same result in any row order, also when y has ties.
    means = means[np.argsort(means[:, 0] + 1e-7 * means.mean(axis=1))]
    n_folds, rng = len(means), resampling.rng("tuning")
    counts = rng.multinomial(n_folds, np.full(n_folds, 1 / n_folds), N_RETUNINGS)
    drawn, whole = counts @ means, means.sum(axis=0)
    chosen = choose(drawn)
    # Centring takes out the chance error of having drawn only so many resamples.
    seen = (drawn - (drawn - whole).mean(axis=0))[np.arange(len(drawn)), chosen]
    return max(1.0, float(ratio(whole[chosen].sum(), seen.sum(), 1.0)))


@dataclass(frozen=True)
class ErrorCurve:
    """Cross-validated error for 0 to k components.

    Attributes
    ----------
    press : (G, k + 1, q)
    sizes : (G,)
        Each fold's total weight, or number of rows.
    y_scale : (q,)
        Puts several responses on one scale.
    errors : (n, k + 1, q) or None
    """

    press: Floats
    sizes: Floats
    y_scale: Floats
    errors: Floats | None = None

    def pooled(self) -> tuple[Floats, Floats]:
        """Return the mean squared error over responses, and its standard error."""
        return mean_and_error(self.press @ self.y_scale**2, self.sizes)

    @property
    def best_count(self) -> int:
        """The fewest, at least one, within a standard error of the lowest."""
        return max(1, int(fewest_as_good(*self.pooled())))

    def optimism(self, resampling: Resampling) -> float:
        """Return the factor by which choosing the count flatters the error."""
        errors, parts = (
            self.pooled()[1],
            self.press @ self.y_scale**2 / self.sizes.sum(),
        )
        return optimism_of_choosing(
            parts,
            lambda drawn: np.maximum(1, fewest_as_good(drawn, errors)),
            resampling,
        )


def error_curve(
    resampling: Resampling, method: Method, max_count: int | None, by_row: bool = False
) -> ErrorCurve:
    """Cross-validate up to what the data and every fold support.

    Without ``max_count`` the range doubles while the error is still falling.
    """
    sample, folds = resampling.sample, resampling.cv_folds
    limit = min(sample.n_predictors, sample.df - int(folds.partition.sizes.max()))
    asked = max_count or method.rule.usual_max_count
    whole = method.reduce(sample, max(1, min(asked, limit)))
    count = min(whole.supported, limit)
    if count < 1:
        raise ValueError(
            f"A fold leaves out {folds.partition.sizes.max()} of {sample.nobs} rows, "
            "and the rest are too few to fit a component. Use smaller folds or more "
            "rows."
        )
    while True:
        fits = fit_folds(folds, [method], count, by_row=by_row)[0]
        # A fold in which few predictors pass the screen fits those that do.
        reach = (
            count if method.rule.selects_columns else max(1, int(fits.supported.min()))
        )
        errors = None if fits.errors is None else fits.errors[:, : reach + 1]
        sizes = folds.partition.totals(sample.weights)
        curve = ErrorCurve(fits.press[:, : reach + 1], sizes, whole.y_scale, errors)
        if max_count is not None or reach < asked or curve.best_count < reach - 1:
            return curve
        asked *= 2
        count = method.reduce(sample, min(asked, limit)).supported
