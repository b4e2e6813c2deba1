"""The CR2 sandwich, and the degrees of freedom that groups and weights leave."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import linalg

from dimred.arrays import Floats, column_squares, product, ratio, smaller_gram
from dimred.numerics.leverage import Whitening
from dimred.numerics.memory import blocks
from dimred.numerics.partition import Partition

# Past this many degrees of freedom, t hardly depends on their exact number.
MANY_DF = 100


class BiasReduction:
    """Bell and McCaffrey's (2002) sandwich, CR2, for a weighted ``basis`` (n, k).

    If the rows' errors are independent and alike before weighting, the residuals have
    the covariance I + Z N Z'. Z holds the basis over, and then times, the roots of the
    weights. Each unit's residuals are whitened by its own block of that.
    """

    def __init__(self, basis: Floats, weights: Floats | None, units: Partition) -> None:
        self.weights, self.units = weights, units
        # How far each row's error moves the coordinates, (n, k).
        self._pulls = basis if weights is None else basis * np.sqrt(weights)[:, None]
        self._spread = self._pulls.T @ self._pulls
        self._middle = minus = -np.eye(basis.shape[1])
        if weights is not None:
            self._middle = np.block([[self._spread, minus], [minus, 0 * minus]])

    def scores(self, resid: Floats) -> Floats:
        """Return each unit's part of the coordinates, (G, k), from weighted resid."""
        plain = resid if self.weights is None else resid / np.sqrt(self.weights)
        whitened = self._whitened(plain[:, None])
        parts = [pull.swapaxes(1, 2) @ errors for _, pull, errors in whitened]
        return np.concatenate(parts)[..., 0]

    def df(self, contrasts: Floats) -> Floats:
        """Return Satterthwaite's df for combinations (r, k) of the coordinates.

        A combination that no residual informs has NaN.
        """
        (n, k), found = self._pulls.shape, self._rough_df(contrasts)
        few = np.flatnonzero(found < MANY_DF)
        for part in blocks(len(few), n + 4 * k * (len(self.units) + k)):
            found[few[part]] = self._exact_df(contrasts[few[part]].T)
        return found

    def joint_df(self, contrasts: Floats) -> tuple[float, float]:
        """Return the df of a typical contrast in the span of these, and of them all.

        The second are Tipton and Pustejovsky's (2015) for independent scores. If they
        are few, they are corrected as much as `df` corrects the first.
        """
        (n, k), span = self._pulls.shape, linalg.orth(contrasts.T)
        span = span @ np.linalg.inv(np.linalg.cholesky(span.T @ self._spread @ span)).T
        rows, q, squares = self._pulls @ span, span.shape[1], 0.0
        for _, members in self.units.of_equal_size(q):
            grams = smaller_gram(rows[members])
            squares += np.sum(grams**2) + np.sum(np.einsum("gii->g", grams) ** 2)
        if (rough := q * (q + 1) / squares * (1 - k / n)) >= MANY_DF:
            return rough, rough
        # These axes depend only on the span, however its contrasts were written.
        turn = np.linalg.eigh(rows.T * column_squares(rows.T) @ rows)[1]
        axes = (span @ turn).T
        typical = q / np.sum(1 / np.fmax(self.df(axes), 1.0))
        return typical, rough * typical * np.mean(1 / self._rough_df(axes))

    def _rough_df(self, contrasts: Floats) -> Floats:
        """Return the df that the units' scores would have if no fit tied them."""
        (n, k), squares = self._pulls.shape, np.zeros(len(contrasts))
        for _, members in self.units.of_equal_size(k + len(contrasts)):
            shares = column_squares(product(self._pulls[members], contrasts.T))
            squares += column_squares(shares)
        variances = np.sum(contrasts @ self._spread * contrasts, axis=1)
        return ratio(variances**2, squares) * (1 - k / n)

    def _exact_df(self, contrasts: Floats) -> Floats:
        """Return tr(C)² / tr(C²), for C the covariance of the units' scores."""
        own, shared = [], []
        for z, pull, _ in self._pieces:
            pulled = product(pull, contrasts)
            own.append(column_squares(pulled))
            shared.append(pulled.swapaxes(1, 2) @ z)
        ties = np.concatenate(shared).swapaxes(0, 1)
        mixed = product(ties, self._middle)
        through_fit = np.einsum("rgw,rgw->rg", mixed, ties)
        variances = np.concatenate(own).T + through_fit
        loop = ties.swapaxes(1, 2) @ mixed
        squares = np.einsum("rvw,rwv->r", loop, loop)
        squares += np.sum(variances**2 - through_fit**2, axis=1)
        return ratio(variances.sum(axis=1) ** 2, squares, np.nan)

    @cached_property
    def _pieces(self) -> list[tuple[Floats, Floats, Floats]]:
        return list(self._whitened(self._pulls[:, :0]))

    def _whitened(self, beside: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Yield some units' Z, their whitened pull on the fit, and ``beside``.

        A long unit is compressed to fewer rows with the same cross-products.
        """
        k, width = self._pulls.shape[1], len(self._middle)
        for _, rows in self.units.of_equal_size(width):
            both = np.concatenate([self._pulls[rows], beside[rows]], axis=2)
            if self.weights is not None:
                both = np.dstack([both[..., :k] / self.weights[rows, None], both])
            if rows.shape[1] > both.shape[2]:
                both = np.asarray(np.linalg.qr(both, "r"))
            z = both[..., :width]
            whitening = Whitening.of_gram(-product(z, self._middle) @ z.swapaxes(1, 2))
            yield z, whitening.apply(z[..., width - k :]), both[..., width:]
