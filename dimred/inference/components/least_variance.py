"""The variance that a predictor's coefficient has when every row is equally variable.

The jackknife's variance is noisy, and smallest just where chance has made a
coefficient large, so its t is too large in the tail. This variance is steady there.

A fit's slopes are Z'u for a vector u. A slope therefore varies as its part of the
components' coefficients does, and as the product of u with what the scores leave of
its column.
"""

from functools import cached_property

import numpy as np

from dimred.arrays import EPS, Floats, column_squares, ratio
from dimred.inference.resampling import Resampling
from dimred.numerics.equation import LinearFit
from dimred.numerics.memory import SMALL_BLOCK, blocks
from dimred.numerics.rules.rule import Reduction
from dimred.numerics.sample.spectrum import Spectrum
from dimred.numerics.threads import in_parallel, serial_if_small

# Dividing by the square of a shorter axis would magnify rounding into u.
SHORTEST_AXIS = 1e-6


class LeastVariance:
    """Vectors here are columns in the space of the sample's root.

    ``given`` (k, m) is a factor of the components' covariance, the scores held fixed.
    """

    def __init__(
        self, reduction: Reduction, fit: LinearFit, asked: Resampling, given: Floats
    ) -> None:
        sample, kept, scale = reduction.sample, reduction.kept, reduction.batch.scale[0]
        self._reduction, self._fit, self._resampling = reduction, fit, asked
        self._sample, self._given = sample, given
        self._scale = scale * np.isin(np.arange(len(scale)), kept)
        self._spectrum, self._scores = reduction.spectrum, reduction.path.scores[0].T
        if len(kept) != np.count_nonzero(scale):
            self._spectrum = Spectrum.of(sample.x_root[:, kept], scale[kept], sample.df)
        self._fitted = sample.x_root @ fit.coefficients[-len(scale) :]
        self._y = sample.y_root[:, [fit.response]]
        self._resid = self._beyond_scores(self._y)

    def of_slopes(self) -> Floats:
        """Return the variance of each predictor's coefficient, (p,)."""
        root, weights = self._sample.x_root, self._reduction.directions
        parts = blocks(len(weights), len(root), SMALL_BLOCK)
        squares = self._scale**2

        def of_part(at: slice) -> Floats:
            return self._variance(root[:, at] * squares[at], weights[at], squares[at])

        # The first part computes what all of them share.
        with serial_if_small(root.size):
            found = [of_part(parts[0]), *in_parallel(of_part, parts[1:])]
        return np.concatenate(found)

    def of_combinations(self, matrix: Floats) -> Floats:
        """Return the variance of combinations (r, p) of those coefficients."""
        columns = self._sample.x_root @ (matrix * self._scale**2).T
        squares = column_squares((matrix * self._scale).T)
        return self._variance(columns, matrix @ self._reduction.directions, squares)

    def _variance(self, columns: Floats, weights: Floats, squares: Floats) -> Floats:
        """Take combinations' columns, weights, and squared lengths when scaled."""
        if self._reduction.count >= len(self._reduction.spectrum.values):
            # The fit is least squares, and is tested as OLS would be.
            return np.zeros(len(weights))
        along = column_squares((weights @ self._given).T)
        if self._fit.is_least_squares:
            # The robust variance follows unequal variances; this one steadies it.
            steady = self._of_product(self._scores @ weights.T, self._resid)
            along = np.fmax(along, steady)
        left = self._beyond_scores(columns)
        on_axes = (self._spectrum.vectors.T @ left) ** 2
        beyond = self._of_product(self._dual, left) * self._share_of_dual(on_axes, left)
        if not self._reduction.rule.supervised:
            beyond *= self._pull(ratio(on_axes, squares))
        if not self._reduction.rule.selects_columns:
            return along + beyond
        values = weights @ (self._fitted @ self._scores)
        return np.maximum(along + beyond, self._screened(columns, values, squares))

    def _screened(self, columns: Floats, values: Floats, squares: Floats) -> Floats:
        """Return the variance at which t is no larger than a column's own evidence.

        A column that was kept by chance shares the weight of real ones, and their t. So
        it must itself correlate with the response: alone or, as a suppressor does, in
        its coefficient's direction given the rest of the fit.
        """
        rest = self._fitted[:, None] - columns * ratio(values, squares)
        # Where a column is the whole fit, the rest is rounding.
        rest *= column_squares(rest) > SHORTEST_AXIS**2 * (self._fitted @ self._fitted)
        alone = self._t(self._y, columns)
        given = self._t(_freed(self._y, rest), _freed(columns, rest)) * np.sign(values)
        # Below 1 no test is at stake, and the interval would grow without bound.
        return (values / np.maximum(np.abs(alone), given).clip(1.0)) ** 2

    def _t(self, y: Floats, columns: Floats) -> Floats:
        products = np.sum(y * columns, axis=0)
        errors = np.sqrt(self._of_product(y, _freed(columns, y)))
        return np.sign(products) * ratio(np.abs(products), errors, 1 / EPS)

    def _share_of_dual(self, on_axes: Floats, left: Floats) -> Floats:
        """Return the share of u's square that can act on each column.

        A fit divides by no less than the variance along a direction, as OLS does. So
        a column that lies along long axes does not feel what u holds for short ones.
        """
        spectrum, y = self._spectrum, self._y[:, 0]
        eigenvalues = ratio(spectrum.values**2 @ on_axes, column_squares(left))
        # The response's square, on the scale of the fitted values.
        scale = ratio(self._fitted @ self._fitted, np.sum((y @ self._scores) ** 2))
        share = ratio(scale * (y @ y), column_squares(self._dual) * eigenvalues**2)
        return np.minimum(1.0, share)

    def _pull(self, on_axes: Floats) -> Floats:
        """Return how much a column's variance grows as it turns the axes to itself.

        A kept axis gives way by the column's square along each dropped one, over the
        gap between their eigenvalues. That expansion holds only up to 1.
        """
        count, values = self._reduction.count, self._spectrum.values**2
        turns = ratio(1.0, values[:count, None] - values[count:]) @ on_axes[count:]
        shares = (self._dual[:, 0] @ self._scores) ** 2
        return ratio(shares @ (1 + np.minimum(turns, 1.0)) ** 2, shares.sum(), 1.0)

    def _beyond_scores(self, columns: Floats) -> Floats:
        return columns - self._scores @ (self._scores.T @ columns)

    @cached_property
    def _dual(self) -> Floats:
        """u, which the slopes determine only within the span of the predictors.

        Outside it, u is taken to hold the same multiple of the residuals as within.
        """
        values = self._spectrum.values
        long = values > SHORTEST_AXIS * values[0]
        axes = self._spectrum.vectors[:, long]
        dual, resid = self._fitted @ axes / values[long] ** 2, self._resid[:, 0]
        within = resid @ axes
        # The residuals' share within the span is rounding once the fit is OLS's.
        length = within @ within + SHORTEST_AXIS**2 * (resid @ resid)
        outside = ratio(dual @ within, length) * (resid - axes @ within)
        return (axes @ dual + outside)[:, None]

    def _of_product(self, fixed: Floats, random: Floats) -> Floats:
        """Return the variance of ``fixed`` times a column distributed as ``random``."""
        sample, length = self._sample, column_squares(fixed)
        each = ratio(column_squares(random), sample.df - self._reduction.count)
        if self._resampling.groups is None:
            return length * each
        # Any two rows of a group are taken to have the same covariance.
        sizes = self._resampling.folds.partition.sizes
        between = column_squares(self._totals @ random) * len(sizes) / (len(sizes) - 1)
        shared = ratio(between - sample.nobs * each, sizes @ (sizes - 1.0))
        pairs = column_squares(self._totals @ fixed) - length
        return np.maximum(length * each + pairs * np.minimum(shared, each), 0.0)

    @cached_property
    def _totals(self) -> Floats:
        """The map (G, m) from a column of the root to its sum over each fold's rows."""
        sample, folds = self._sample, self._resampling.folds
        if sample.root_is_rows:
            return np.eye(len(folds.partition))[:, folds.partition.labels]
        each = folds.held_rows()
        sums = [np.einsum("bh,bhj->bj", h.basis[..., 0], h.residuals) for h in each]
        scale = sample.scale(True)
        inverse = np.linalg.pinv(sample.root * scale, SHORTEST_AXIS**2)
        return (sample.ones_norm * np.concatenate(sums) * scale) @ inverse


def _freed(columns: Floats, others: Floats) -> Floats:
    """Return what each column leaves when regressed on its counterpart."""
    slopes = ratio(np.sum(columns * others, axis=0), column_squares(others))
    return columns - others * slopes
