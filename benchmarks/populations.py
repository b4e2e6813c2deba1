"""Simulated populations whose true coefficients are known."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

NOISE_SD = 0.7


@dataclass(frozen=True)
class Population:
    """Predictors of unit variance, the last third of them pure noise.

    With "factor" predictors, two thirds of the others load 0.85 on one factor and
    the rest 0.85 on a second; the signal is 0.6 f1 + 0.4 f2. With "independent" ones,
    the signal is 0.4 times the sum of the first three.
    """

    p: int
    predictors: str = "factor"
    errors: str = "normal"
    signal: bool = True

    @property
    def n_informative(self):
        return self.p - self.p // 3

    @cached_property
    def loadings(self):
        loadings = np.zeros((self.p, 2))
        if self.predictors == "factor":
            first = round(2 * self.n_informative / 3)
            loadings[:first, 0] = loadings[first : self.n_informative, 1] = 0.85
        return loadings

    @cached_property
    def correlation(self):
        shared = self.loadings @ self.loadings.T
        return shared + np.diag(1 - np.diag(shared))

    @cached_property
    def covariance_with_y(self):
        if self.predictors == "factor":
            return self.signal * self.loadings @ [0.6, 0.4]
        return self.signal * 0.4 * (np.arange(self.p) < 3)

    def draw(self, n, rng):
        factors = rng.normal(size=(n, 2))
        unique = np.sqrt(1 - np.sum(self.loadings**2, axis=1))
        x = factors @ self.loadings.T + unique * rng.normal(size=(n, self.p))
        by_factor = self.predictors == "factor"
        mean = factors @ [0.6, 0.4] if by_factor else 0.4 * x[:, :3].sum(axis=1)
        error = (
            rng.exponential(size=n) - 1
            if self.errors == "skewed"
            else rng.normal(size=n)
        )
        if self.errors == "heteroscedastic":
            driver = factors[:, 0] if by_factor else x[:, 0]
            error *= np.sqrt((1 + driver**2) / 2)
        return x, self.signal * mean + NOISE_SD * error

    def true_count(self, method):
        """How many components hold signal; None if they are not identified."""
        if self.predictors == "factor":
            return 2
        return 1 if method == "PLSR" else None

    def coefficients(self, method, count, kept):
        """The method's coefficients in the population, on the predictors kept."""
        if self.true_count(method) is None:
            return None
        sigma, target = (
            self.correlation[np.ix_(kept, kept)],
            self.covariance_with_y[kept],
        )
        if method == "PLSR":
            powers = range(min(count, self.true_count(method)))
            basis = np.column_stack(
                [np.linalg.matrix_power(sigma, j) @ target for j in powers]
            )
        else:
            # Only the factors' axes covary with y, so other ties are harmless.
            basis = np.linalg.eigh(sigma)[1][:, ::-1][:, :count]
        return basis @ np.linalg.solve(basis.T @ sigma @ basis, basis.T @ target)


# Each of these returns x, y, the covariates and the groups.


def one_factor(rng):
    """50 x 200: two thirds load 0.85 on one factor f, and y = 0.4 f + 0.7 e."""
    x, factor = _on_one_factor(50, 200, rng)
    return x, 0.4 * factor + NOISE_SD * rng.normal(size=50), None, None


def minor_direction(rng):
    """60 x 18: y = x1 - x2 + 0.7 e, for two predictors of the same factor."""
    x, _ = _on_one_factor(60, 18, rng)
    return x, x[:, 0] - x[:, 1] + NOISE_SD * rng.normal(size=60), None, None


def confounded(rng):
    """40 x 18: y depends only on a covariate, which is the predictors' factor."""
    x, factor = _on_one_factor(40, 18, rng)
    return x, 2 * factor + rng.normal(size=40), factor[:, None], None


def clustered(rng):
    """20 groups of 2 to 6 rows, alike within a group; x and y are unrelated."""
    groups = np.repeat(np.arange(20), 2 + np.arange(20) % 5)
    x = _on_one_factor(20, 18, rng)[0][groups] + _on_one_factor(len(groups), 18, rng)[0]
    return x, rng.normal(size=20)[groups] + rng.normal(size=len(groups)), None, groups


def long_noise(rng):
    """3,000 x 18, where signs of blocks are flipped; y is skewed noise."""
    return _on_one_factor(3000, 18, rng)[0], rng.exponential(size=3000), None, None


def _on_one_factor(n, p, rng):
    factor, loadings = rng.normal(size=n), 0.85 * (np.arange(p) < p - p // 3)
    return np.outer(factor, loadings) + np.sqrt(1 - loadings**2) * rng.normal(
        size=(n, p)
    ), factor
