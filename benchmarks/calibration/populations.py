"""Simulated populations whose true coefficients are known."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import signal, special, stats

# The errors' standard deviation, given a normal variable. The last two span 1 to 5.
SPREADS = {
    "unequal": lambda z: np.sqrt((1 + 2 * z**2) / 3),
    "rising": lambda z: 5 ** special.ndtr(z),
    "V-shaped": lambda z: 1 + 4 * special.erf(np.abs(z) / np.sqrt(2)),
}


@dataclass(frozen=True)
class Factor:
    """A common cause of some predictors, and its effect on the response.

    It takes a ``share`` of the predictors, but at least ``fewest``.
    """

    share: float
    loading: float
    effect: float
    fewest: int = 2


@dataclass(frozen=True)
class Population:
    """Predictors of mean 0 and variance 1, and a response that is linear in them.

    Attributes
    ----------
    factors : tuple of Factor
        They take consecutive blocks of predictors, from the first.
    effects : tuple of float
        The direct effects of the first predictors, ``spacing`` apart.
    autocorrelation : float
        Between neighbours' unique parts. The chain breaks before the last third.
    tails : {"normal", "skewed", "heavy", "lognormal"}
        Of the factors and the unique parts.
    cuts : tuple of float
        If given, each predictor is an item: the number of these that it exceeds.
    classes : bool
        Whether the first factor is -1 or 1.
    errors : {"normal", "skewed", "heavy", "lognormal"} or a key of SPREADS
        Those spreads depend on the first factor, or else on the first predictor.
    group_size : int
        Rows of a group share half the variance of everything.
    """

    p: int
    factors: tuple[Factor, ...] = ()
    effects: tuple[float, ...] = ()
    spacing: int = 1
    autocorrelation: float = 0.0
    tails: str = "normal"
    cuts: tuple[float, ...] = ()
    classes: bool = False
    errors: str = "normal"
    noise: float = 0.7
    group_size: int = 1

    def groups(self, n):
        """Return each row's group, or None if the rows are independent."""
        return np.arange(n) // self.group_size if self.group_size > 1 else None

    def draw(self, n, rng):
        """Return the predictors (n, p) and the response (n,)."""
        factors = self._variates(self.tails, n, len(self.factors), rng)
        if self.classes:
            factors[:, 0] = rng.permutation(n) % 2 * 2 - 1
        unique = self._chained(self._variates(self.tails, n, self.p, rng))
        x = factors @ self._loadings.T + unique * self._uniqueness
        error = self._variates(self.errors, n, 1, rng)[:, 0]
        if self.errors in SPREADS:
            error *= SPREADS[self.errors]((factors if self.factors else x)[:, 0])
        y = factors @ self._factor_effects + x @ self._effects + self.noise * error
        return self._as_items(x) if self.cuts else x, y

    def sample(self, n, n_new, rng):
        """Return the rows to fit, and new rows."""
        return self.draw(n, rng), self.draw(n_new, rng)

    @cached_property
    def null(self):
        """Which predictors are independent of the response and of all that matter."""
        related = self._latent_covariance != 0
        return ~self._latent_correlation[related].any(axis=0)

    @cached_property
    def correlation(self):
        """The predictors' correlations."""
        if not self.cuts:
            return self._latent_correlation
        # Mehler's formula: a power series in the correlation before cutting.
        series = np.append(0.0, self._hermite**2)
        found = np.polynomial.polynomial.polyval(self._latent_correlation, series)
        np.fill_diagonal(found, 1.0)
        return found

    @cached_property
    def covariance(self):
        """The predictors' covariances with the response."""
        return self._latent_covariance * (self._hermite[0] if self.cuts else 1.0)

    def _variates(self, tails, n, width, rng):
        def independent(rows):
            if tails == "skewed":
                return rng.exponential(size=(rows, width)) - 1
            if tails == "lognormal":
                return (rng.lognormal(-0.5, 1, (rows, width)) - 1) / np.expm1(1) ** 0.5
            if tails == "heavy":
                return rng.standard_t(5, size=(rows, width)) * np.sqrt(3 / 5)
            return rng.normal(size=(rows, width))

        if (groups := self.groups(n)) is None:
            return independent(n)
        return (independent(n) + independent(groups[-1] + 1)[groups]) / np.sqrt(2)

    def _chained(self, unique):
        if rho := self.autocorrelation:
            step = np.sqrt(1 - rho**2)
            for chain in np.split(unique, [self._chain_break], axis=1):
                chain[:, 0] /= step
                chain[:] = signal.lfilter([step], [1, -rho], chain)
        return unique

    def _as_items(self, x):
        mean, sd = self._item_moments
        return (np.searchsorted(self.cuts, x) - mean) / sd

    @cached_property
    def _item_moments(self):
        shares = np.diff(stats.norm.cdf([-np.inf, *self.cuts, np.inf]))
        scores = np.arange(len(shares))
        return shares @ scores, np.sqrt(shares @ (scores - shares @ scores) ** 2)

    @cached_property
    def _hermite(self):
        """An item's coefficients on the unit Hermite polynomials, from degree 1."""
        degrees, cuts = np.arange(1, 41), np.array(self.cuts)
        steps = special.eval_hermitenorm(degrees[:, None] - 1, cuts)
        sizes = np.sqrt(special.factorial(degrees)) * self._item_moments[1]
        return steps @ stats.norm.pdf(cuts) / sizes

    @property
    def _chain_break(self):
        return self.p - self.p // 3

    @cached_property
    def _loadings(self):
        loadings, start = np.zeros((self.p, len(self.factors))), 0
        for column, factor in zip(loadings.T, self.factors, strict=True):
            size = max(factor.fewest, round(factor.share * self.p))
            column[start : start + size] = factor.loading
            start += size
        return loadings

    @cached_property
    def _uniqueness(self):
        return np.sqrt(1 - np.sum(self._loadings**2, axis=1))

    @cached_property
    def _factor_effects(self):
        return np.array([factor.effect for factor in self.factors])

    @cached_property
    def _effects(self):
        effects = np.zeros(self.p)
        effects[self.spacing * np.arange(len(self.effects))] = self.effects
        return effects

    @cached_property
    def _latent_correlation(self):
        at = np.arange(self.p)
        chain = at < self._chain_break
        unique = self.autocorrelation ** np.abs(at - at[:, None])
        unique *= (chain == chain[:, None]) * self._uniqueness
        return self._loadings @ self._loadings.T + self._uniqueness[:, None] * unique

    @cached_property
    def _latent_covariance(self):
        direct = self._latent_correlation @ self._effects
        return self._loadings @ self._factor_effects + direct
