"""Firth's logistic regression, which stays finite when the classes are separated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from dimred.numerics.arrays import Floats, Ints, transposed
from dimred.numerics.outcomes.newton import Ascent, invertible, maximize, solved


@dataclass(frozen=True)
class Logistic:
    """The likelihood of 0/1 events (n,).

    Columns are (B, d, n), and weights and linear predictors (B, n). A row of weight
    zero is left out of that member's fit.
    """

    event: Floats
    family, has_level = "binomial", True

    def of_rows(self, rows: Ints) -> Logistic:
        """Return the likelihood of some rows."""
        return Logistic(self.event[rows])

    def llf(self, eta: Floats, weights: Floats) -> Floats:
        """Return the log-likelihoods, (B,)."""
        return -self.losses(eta, weights).sum(axis=-1) / 2

    def losses(self, eta: Floats, weights: Floats) -> Floats:
        """Return each row's part of the deviance, (B, n)."""
        return -2 * weights * special.log_expit(eta * (2 * self.event - 1))

    def mean(self, eta: Floats) -> Floats:
        """Return the probabilities."""
        return special.expit(eta)

    def residuals(self, eta: Floats, weights: Floats) -> Floats:
        """Return each event less its probability, (B, n)."""
        return self.event - special.expit(eta)

    def information(self, columns: Floats, eta: Floats, weights: Floats) -> Floats:
        """Return Fisher's information, (B, d, d)."""
        variance = weights * special.expit(eta) * special.expit(-eta)
        return (columns * variance[:, None]) @ transposed(columns)

    def estimate(
        self,
        columns: Floats,
        weights: Floats,
        offset: Floats,
        start: Floats,
        tolerance: float,
    ) -> Floats:
        """Maximize the likelihood times Jeffreys' prior, giving (B, d)."""

        def ascent(point: Floats, members: Ints) -> Ascent:
            x, w = columns[members], weights[members]
            eta = offset[members] + (point[:, None] @ x)[:, 0]
            # One exponential gives the probability, its variance and the likelihood.
            small = np.exp(-np.abs(eta))
            larger = 1 / (1 + small)
            excess, variance = np.copysign(larger - 0.5, eta), small * larger**2
            llf = np.log(larger) + np.minimum(eta * (2 * self.event - 1), 0.0)
            information = invertible((x * (w * variance)[:, None]) @ transposed(x))
            leverage = (
                w
                * variance
                * np.einsum("bdn,bdn->bn", np.linalg.inv(information) @ x, x)
            )
            score = w * (self.event - 0.5) - (w + leverage) * excess
            value = np.sum(w * llf, axis=1) + np.linalg.slogdet(information)[1] / 2
            return Ascent(value, solved(information, (x @ score[..., None])[..., 0]))

        return maximize(ascent, start, tolerance)
