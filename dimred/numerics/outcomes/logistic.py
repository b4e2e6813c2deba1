"""Firth's logistic regression, which stays finite when the classes are separated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from dimred.numerics.arrays import Floats, Ints, dots, transposed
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
        return np.sum(weights * special.log_expit(eta * (2 * self.event - 1)), axis=-1)

    def held_out(
        self, eta: Floats, whole: Floats, weights: Floats, held: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """Return the deviance (B,) that rows (B, h) add, their residuals and parts.

        ``whole`` (n,) has every row's weight, and ``weights`` those of the fits.
        """
        eta, event = np.take_along_axis(eta, held, axis=1), self.event[held]
        losses = -2 * whole[held] * special.log_expit(eta * (2 * event - 1))
        return losses.sum(axis=1), event - special.expit(eta), losses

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
        ridge: Floats | float = 0.0,
    ) -> Floats:
        """Maximize the likelihood times Jeffreys' prior, giving (B, d).

        ``ridge`` (d,) is the precision of a further, normal prior.
        """

        signs = 2.0 * self.event - 1

        def ascent(point: Floats, members: Ints | slice) -> Ascent:
            x, w = columns[members], weights[members]
            eta = offset[members] + (point[:, None] @ x)[:, 0]
            # One exponential gives the probability, its variance and the likelihood.
            small = np.exp(-np.abs(eta))
            larger = 1 / (1 + small)
            excess, variance = np.copysign(larger - 0.5, eta), small * larger**2 * w
            llf = np.log(larger) + np.minimum(eta * signs, 0.0)
            varying = x * variance[:, None]
            information = invertible(varying @ transposed(x))
            leverage = np.einsum("bdn,bdn->bn", np.linalg.inv(information) @ x, varying)
            score = w * (signs / 2) - (w + leverage) * excess
            value = dots(w, llf) + np.linalg.slogdet(information)[1] / 2
            gradient = (x @ score[..., None])[..., 0] - ridge * point
            step = solved(information + ridge * np.eye(len(point.T)), gradient)
            return Ascent(value - dots(ridge * point, point) / 2, step)

        return maximize(ascent, start, tolerance)
