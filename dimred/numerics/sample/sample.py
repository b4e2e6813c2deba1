"""One data set, centred, freed of its covariates and compressed."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dimred.arrays import EPS, Floats, Index, Ints, Scaling, column_squares, ratio
from dimred.numerics.memory import CACHE_BLOCK, blocks
from dimred.numerics.sample.compression import Data, centred_root, narrowed, weighted
from dimred.numerics.sample.factorization import Factorization, coarseness, factorize
from dimred.numerics.sample.levels import NO_LEVELS, Levels
from dimred.numerics.sample.spectrum import Spectrum
from dimred.numerics.threads import serial_if_small


@dataclass(frozen=True)
class Sample:
    """What every method needs of n rows, p predictors, q responses and c covariates.

    Every row is multiplied by the root of its weight, and so is the intercept's column.

    ``mean`` and ``norm`` (p + q,) are the means, and lengths after centring, of the
    predictors and then the responses; a constant has length zero. ``root`` (m, p + q)
    has their cross-products after centring and removing the covariates, in the data's
    units. With few rows it is those rows (``root_is_rows``); otherwise m <= p + q.

    ``covariate_part`` (independent covariates, p + q) has the columns' coordinates in
    the basis of ``covariate_factors``, which is that of the centred covariates.
    ``data`` is None if only moments are known. ``expansions`` remembers those of the
    likelihood that the response came from.
    """

    nobs: int
    n_predictors: int
    intercept: bool
    mean: Floats
    norm: Floats
    root: Floats
    root_is_rows: bool
    covariate_mean: Floats
    covariate_factors: Factorization
    covariate_part: Floats
    data: Data | None
    weights: Floats | None = None
    levels: Levels = NO_LEVELS
    _spectra: dict[Scaling, Spectrum] = field(default_factory=dict, init=False)
    expansions: dict[Any, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        x: Floats,
        y: Floats | None = None,
        covariates: Floats | None = None,
        *,
        intercept: bool = True,
        weights: Floats | None = None,
    ) -> Self:
        """Compress predictors (n, p), responses (n, q) and covariates (n, c).

        The weights are rescaled to a mean of one, so that their scale never matters.
        Equal weights are none.
        """
        nothing = np.empty((len(x), 0))
        covariates = nothing if covariates is None else covariates
        data = covariates, x, nothing if y is None else y
        if weights is not None and not np.ptp(weights):
            weights = None
        if weights is not None:
            weights = weights / weights.max()
            weights /= weights.mean()
        return cls._compressed(data, intercept, weights)

    @classmethod
    def _compressed(cls, data: Data, intercept: bool, weights: Floats | None) -> Self:
        (n, p), c = data[1].shape, data[0].shape[1]
        width = c + p + data[2].shape[1]
        with serial_if_small(min(n, width) * width):
            mean, root = centred_root(data, intercept, weights)
        norm = np.sqrt(column_squares(root))
        ones_norm = np.sqrt(n if weights is None else weights.sum())
        # A spread within rounding of the mean is no spread.
        constant = norm <= 4 * EPS * ones_norm * np.abs(mean)
        norm[constant] = 0.0
        root[:, constant] = 0.0

        raw_norm = np.hypot(norm, ones_norm * mean)
        if c:
            raw_norm *= np.concatenate([coarseness(part) for part in data])
        factor = factorize(root[:, :c], raw_norm[:c])
        part = factor.basis.T @ root[:, c:]
        root = root[:, c:]
        if len(part):
            root -= factor.basis @ part
            explained = np.sqrt(column_squares(root)) <= 64 * EPS * raw_norm[c:]
            root[:, explained] = 0.0
        return cls(
            n, p, intercept, mean[c:], norm[c:], root, len(root) == n,
            mean[:c], factor, part, data, weights,
        )  # fmt: skip

    @classmethod
    def of_moments(
        cls, correlation: Floats, sd: Floats, mean: Floats, nobs: int
    ) -> Self:
        """Stand in for data of which only moments are known; the response is last."""
        values, vectors = np.linalg.eigh(correlation)
        values[values < len(values) * EPS * values[-1]] = 0.0
        norm = sd * np.sqrt(nobs - 1)
        root = (vectors * np.sqrt(values)).T * norm
        return cls(
            nobs, len(sd) - 1, True, mean, norm, root, False,
            np.empty(0), factorize(root[:, :0], np.empty(0)), root[:0], None,
        )  # fmt: skip

    @property
    def x_root(self) -> Floats:
        return self.root[:, : self.n_predictors]

    @property
    def y_root(self) -> Floats:
        return self.root[:, self.n_predictors :]

    @property
    def n_fixed(self) -> int:
        return self.intercept + len(self.covariate_part)

    @property
    def df(self) -> int:
        """The degrees of freedom that the intercept and covariates leave."""
        return self.nobs - self.n_fixed

    @cached_property
    def total_weight(self) -> float:
        return float(self.nobs if self.weights is None else self.weights.sum())

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.rows()[1])) if self.weights is None else self.weights

    def weights_without(self, rows: Ints) -> Floats:
        """Return the rows' weights (B, n), with zeros for each set of rows (B, g)."""
        weights = np.tile(self.row_weights, (len(rows), 1))
        np.put_along_axis(weights, rows, 0.0, axis=1)
        return weights

    @cached_property
    def effective_nobs(self) -> float:
        """How many equally weighted rows would give as precise a mean."""
        return self.nobs if self.weights is None else kish_size(self.weights)

    @property
    def efficiency(self) -> float:
        return self.effective_nobs / self.nobs

    @property
    def effective_df(self) -> float:
        return self.effective_nobs - self.n_fixed

    @property
    def ones_norm(self) -> float:
        return self.total_weight**0.5

    @cached_property
    def raw_norm(self) -> Floats:
        """The columns' rounding errors over EPS: as a rule, their uncentred lengths."""
        lengths = np.hypot(self.norm, self.ones_norm * self.mean)
        if self.data is None:
            return lengths
        return lengths * np.concatenate([coarseness(part) for part in self.data[1:]])

    @cached_property
    def squares(self) -> Floats:
        """The columns' sums of squares once the covariates are removed."""
        return column_squares(self.root) if len(self.covariate_part) else self.norm**2

    @cached_property
    def predictor_factors(self) -> Factorization:
        """The predictors' least-squares factorization, in their written order."""
        return factorize(self.x_root, self.raw_norm[: self.n_predictors], self.df)

    @cached_property
    def inverse_root(self) -> Floats:
        """What writes a row of residuals as a mix of the root's rows, (p + q, m)."""
        scale = ratio(1.0, np.sqrt(self.squares))
        unit = self.root * scale
        pivots = np.abs(np.diag(unit))
        if not np.tril(unit, -1).any() and pivots.min() > 1e-3:
            return scale[:, None] * np.linalg.inv(unit)
        return scale[:, None] * np.linalg.pinv(unit, 1e-13)

    @cached_property
    def rank(self) -> int:
        """The rank of the predictors, judged against their rounding error."""
        # In these units every column carries the same rounding error.
        p = self.n_predictors
        unit = narrowed(self.x_root, ratio(1.0, self.raw_norm[:p]))
        values = np.linalg.svd(unit, compute_uv=False)
        return min(int(np.sum(values > 8 * EPS * np.sqrt(p))), self.df)

    @cached_property
    def centre(self) -> Floats:
        return np.concatenate([self.covariate_mean, self.mean[: self.n_predictors]])

    def spectrum(self, standardize: Scaling) -> Spectrum:
        if standardize not in self._spectra:
            scale = self.scale(standardize)[: self.n_predictors]
            with serial_if_small(self.root.size):
                found = Spectrum.of(self.x_root, scale, self.df)
            if found.values[-1] < self.doubtful_share * np.linalg.norm(found.values):
                found = found.leading(self.rank)
            self._spectra[standardize] = found
        return self._spectra[standardize]

    @cached_property
    def doubtful_share(self) -> float:
        """A score shorter than this share of the whole calls for a look at the rank."""
        shift = ratio(self.raw_norm, self.norm)[: self.n_predictors].max()
        return max(1e-6, 1e3 * EPS * shift)

    def scale(self, standardize: Scaling) -> Floats:
        """Return what the predictors and responses are multiplied by, (p + q,)."""
        spread = self.norm**2 / (1 - self.level_shares())
        return column_scale(self.squares, spread, self.nobs, standardize)

    def level_shares(self, moved: Floats | float = 0, part: Index = np.s_[:]) -> Floats:
        """Return each indicator's mean, as a refit has ``moved`` it; 0 for the rest.

        An indicator's sum of squares, divided by 1 - mean, is the size of its level.
        """
        return np.minimum(self.mean[part] + moved, 1 - EPS) * self._is_indicator[part]

    @cached_property
    def _is_indicator(self) -> Floats:
        return 1.0 * np.isin(np.arange(len(self.mean)), self.levels.indicators)

    @property
    def scales_by_squares(self) -> bool:
        """Whether, without covariates or levels, the `squares` set the scale."""
        return not (len(self.covariate_part) or self.levels.terms)

    @cached_property
    def shown(self) -> Index:
        """The predictors that have a coefficient: all but the reference levels."""
        hidden, every = self.levels.references, np.arange(self.n_predictors)
        return np.delete(every, hidden) if len(hidden) else slice(None)

    @property
    def as_given(self) -> "Sample":
        """The sample without the reference levels' columns."""
        return self if isinstance(self.shown, slice) else self.restricted(self.shown)

    def rows(self) -> Data:
        if self.data is None:
            raise ValueError(
                "This needs the rows of the data, and the model was built from a "
                "correlation matrix. Use from_formula on the raw data."
            )
        return self.data

    def refitted(self, rows: Ints) -> "Sample":
        """Compress the chosen rows afresh; their weights keep this sample's scale."""
        covariates, x, y = self.rows()
        own = None if self.weights is None else self.weights[rows]
        parts = covariates[rows], x[rows], y[rows]
        found = Sample._compressed(parts, self.intercept, own)
        return replace(found, levels=self.levels)

    def restricted(self, predictors: Ints) -> "Sample":
        covariates, x, y = self.rows()
        parts = x[:, predictors], y, covariates
        return Sample.of(*parts, intercept=self.intercept, weights=self.weights)

    def fixed_basis(self, rows: Index) -> Floats:
        """Return rows of the orthonormal basis of the intercept and covariates."""
        factor = self.covariate_factors
        centred = (self.rows()[0][rows] - self.covariate_mean)[..., factor.kept]
        ones = np.full((*centred.shape[:-1], int(self.intercept)), 1 / self.ones_norm)
        basis = np.concatenate([ones, centred @ factor.inverse], axis=-1)
        return weighted(basis, self.weights, rows)

    def residual_rows(self, rows: Index) -> Floats:
        """Return rows of the predictors and responses, less the covariates' part."""
        if self.root_is_rows:
            return self.root[rows]
        _, x, y = self.rows()
        centred = np.concatenate([x[rows], y[rows]], axis=-1)
        centred -= self.mean
        weighted(centred, self.weights, rows)
        if len(self.covariate_part):
            basis = self.fixed_basis(rows)[..., int(self.intercept) :]
            centred -= basis @ self.covariate_part
        return centred

    def plain_columns(self, rows: Index) -> Floats:
        """Return rows of the fixed basis and freed predictors, unweighted: (d, h)."""
        x = self.residual_rows(rows)[..., : self.n_predictors]
        both = np.concatenate([self.fixed_basis(rows), x], axis=-1)
        if self.weights is not None:
            both /= np.sqrt(self.weights[rows])[..., None]
        return both.swapaxes(-1, -2)

    def freed(self, covariates: Floats, x: Floats, kept: Index | None = None) -> Floats:
        """Return new rows' ``kept`` predictors, less the means and covariates' part."""
        kept = slice(self.n_predictors) if kept is None else kept
        factor, centred = self.covariate_factors, x[:, kept] - self.mean[kept]
        if len(factor.kept):
            basis = (covariates - self.covariate_mean)[:, factor.kept] @ factor.inverse
            centred -= basis @ self.covariate_part[:, kept]
        return centred

    def pieces(self, count: int) -> list[slice]:
        """Cut ``count`` rows into blocks that fit the processor's cache."""
        return blocks(count, len(self.mean) + len(self.covariate_mean), CACHE_BLOCK)


def kish_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def column_scale(
    squares: Floats, spread: Floats, nobs: int, standardize: Scaling
) -> Floats:
    """Return one over the standard deviation or its root, or one; zero if empty.

    ``spread`` holds the sums of squares about the mean, and ``squares`` what the
    covariates leave of them.
    """
    if not standardize:
        return (squares > 0).astype(float)
    scale = np.sqrt(ratio((nobs - 1) * (squares > 0), spread))
    return np.sqrt(scale) if standardize == "pareto" else scale
