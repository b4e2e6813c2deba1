"""Choose the number of components by held-out error."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dimred.inference.resampling import Resampling
from dimred.numerics.arrays import Floats, Ints
from dimred.numerics.resample.refits import Method, fit_folds

# `_distrust` takes the upper confidence limit that is too low with this chance.
LUCK = 0.001


def mean_and_error(loss_sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Turn the folds' sums (..., G, j) into means a row, and their standard errors."""
    n, n_folds = sizes.sum(), len(sizes)
    mean = loss_sums.sum(axis=-2) / n
    spread = np.sum((loss_sums - sizes[:, None] * mean[..., None, :]) ** 2, axis=-2)
    return mean, np.sqrt(spread * n_folds / max(1, n_folds - 1)) / n


def fewest_as_good(means: Floats, errors: Floats) -> Ints:
    """Return each row's first column within a standard error of its lowest."""
    lowest = means.argmin(axis=-1)[..., None]
    enough = np.take_along_axis(means + errors, lowest, axis=-1)
    # An exact fit leaves only rounding, which no further component should chase.
    return np.argmax(means <= enough + 1e-20 * means[..., :1], axis=-1)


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
        """Return the rule and count that such losses would choose."""
        means, errors = mean_and_error(losses[:, 0] @ self.y_scale**2, sizes)
        factors = _distrust(np.arange(len(means)), df)
        count = fewest_as_good(means * factors, self.margin * errors * factors)
        return 0, max(1, int(count))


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
        order = folds.partition.places
        rows = [
            None if values is None else values[order, : reach + 1]
            for values in (fits.errors, fits.predictions)
        ]
        loss_sums = fits.loss_sums[:, : reach + 1]
        curve = ErrorCurve(loss_sums, sizes, whole.y_scale, sample.df, margin, *rows)
        if max_count is not None or reach < asked or 3 * curve.best_count <= 2 * reach:
            return curve
        asked *= 2
        count = method.reduce(sample, min(asked, limit)).supported
