"""What deleting rows does to a least-squares fit, in closed form."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from dimred.arrays import (
    Bools,
    Floats,
    Ints,
    Pair,
    column_squares,
    dots,
    product,
    ratio,
    smaller_gram,
    transposed,
)
from dimred.numerics.equation import LinearFit, evaluate
from dimred.numerics.memory import blocks
from dimred.numerics.partition import Partition

CANNOT_BE_SPARED = 1e-10
# Past this many degrees of freedom, t hardly depends on their exact number.
MANY_DF = 100


@dataclass(frozen=True)
class Whitening:
    """The map (I - H)^(-1/2), for H the held-out rows' block of a hat matrix."""

    vectors: Floats
    kept: Floats

    @classmethod
    def of(cls, basis: Floats) -> Self:
        """Build it from rows (B, g, k) of an orthonormal basis."""
        if basis.shape[1] == 1:
            return cls(np.ones((len(basis), 1, 1)), 1 - dots(basis, basis))
        vectors, values, _ = np.linalg.svd(basis, full_matrices=False)
        return cls(vectors, 1 - values**2)

    @classmethod
    def of_gram(cls, hat_block: Floats) -> Self:
        values, vectors = np.linalg.eigh(hat_block)
        return cls(vectors, 1 - values)

    @property
    def lone(self) -> Bools:
        """Mark the directions (B, j) that only the held-out rows can estimate."""
        return self.kept <= CANNOT_BE_SPARED

    def apply(self, rows: Floats) -> Floats:
        """Map rows (B, g, j). A direction that cannot be spared maps to zero."""
        stretch = ratio(~self.lone, np.sqrt(np.abs(self.kept)))[..., None]
        if rows.shape[1] == 1:
            return rows * stretch
        along = transposed(self.vectors) @ rows
        return rows + product(self.vectors, (stretch - 1) * along)


def deletion_effects(basis: Floats, resid: Floats, partition: Partition) -> Pair:
    """Return each deletion's change of coordinates (G, k) and its squared error (G,).

    ``basis`` (n, k) is orthonormal. Where the other rows cannot estimate the
    model, the error is NaN and the change is the smallest that fits them.
    """
    changes = np.empty((len(partition), basis.shape[1]))
    press = np.empty(len(partition))
    for numbers, rows in partition.of_equal_size(basis.shape[1]):
        held, errors = basis[rows], resid[rows][..., None]
        if rows.shape[1] <= basis.shape[1]:
            whitened = Whitening.of(held)
            errors = whitened.apply(whitened.apply(errors))
            change: Floats = transposed(held) @ errors
        else:
            # For long sets the same inverse is cheaper from the other side.
            whitened = Whitening.of_gram(transposed(held) @ held)
            change = whitened.apply(whitened.apply(transposed(held) @ errors))
            errors = errors + held @ change
        changes[numbers] = -change[..., 0]
        spared = ~whitened.lone.any(axis=1)
        press[numbers] = np.where(spared, column_squares(errors)[:, 0], np.nan)
    return changes, press


def held_out_errors(basis: Floats, resid: Floats, partition: Partition) -> Floats:
    """Return each row's error (n,) when its set is left out of the fit."""
    changes = deletion_effects(basis, resid, partition)[0]
    return resid - dots(basis, changes[partition.labels])


def lone_directions(basis: Floats, units: Ints) -> Floats:
    """Return the directions (k, j) of a basis (n, k) that one unit alone estimates.

    A level with one row is one. The residuals are zero along it, so they say nothing
    of its variance.
    """
    found = [np.empty((0, basis.shape[1]))]
    leverage = np.bincount(units, column_squares(basis.T))
    for unit in np.flatnonzero(leverage > 1 - CANNOT_BE_SPARED):
        rows = basis[units == unit]
        short = len(rows) < basis.shape[1]
        values, vectors = np.linalg.eigh(rows @ rows.T if short else rows.T @ rows)
        lone = vectors.T[values > 1 - CANNOT_BE_SPARED]
        found.append(lone @ rows if short else lone)
    return np.concatenate(found).T


@dataclass(frozen=True)
class BiasReduction:
    """Bell and McCaffrey's (2002) sandwich, CR2, for a weighted ``basis`` (n, k).

    If the rows' errors are independent and alike before weighting, the residuals have
    the covariance I + Z N Z'. Z holds the basis over, and then times, the roots of the
    weights. Each unit's residuals are whitened by its own block of that.
    """

    basis: Floats
    weights: Floats | None
    units: Partition

    def scores(self, resid: Floats) -> Floats:
        """Return each unit's part of the coordinates, (G, k), from weighted resid."""
        plain = resid if self.weights is None else resid / np.sqrt(self.weights)
        parts = [transposed(pull) @ e for _, pull, e in self._whitened(plain[:, None])]
        return np.concatenate(parts)[..., 0]

    def df(self, contrasts: Floats) -> Floats:
        """Return Satterthwaite's df for combinations (r, k) of the coordinates.

        A combination that no residual informs has NaN.
        """
        (n, k), found = self.basis.shape, self._rough_df(contrasts)
        few = np.flatnonzero(found < MANY_DF)
        for part in blocks(len(few), n + 4 * k * (len(self.units) + k)):
            found[few[part]] = self._exact_df(contrasts[few[part]].T)
        return found

    def joint_df(self, contrasts: Floats) -> tuple[float, float]:
        """Return the df of a typical contrast in the span of these, and of them all.

        The second are Tipton and Pustejovsky's (2015) for independent scores. If they
        are few, they are corrected as much as `df` corrects the first.
        """
        (n, k), span = self.basis.shape, linalg.orth(contrasts.T)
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
        (n, k), squares = self.basis.shape, np.zeros(len(contrasts))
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
            shared.append(transposed(pulled) @ z)
        ties = np.concatenate(shared).swapaxes(0, 1)
        mixed = product(ties, self._middle)
        through_fit = np.einsum("rgw,rgw->rg", mixed, ties)
        variances = np.concatenate(own).T + through_fit
        loop = transposed(ties) @ mixed
        squares = np.einsum("rvw,rwv->r", loop, loop)
        squares += np.sum(variances**2 - through_fit**2, axis=1)
        return ratio(variances.sum(axis=1) ** 2, squares, np.nan)

    @cached_property
    def _pulls(self) -> Floats:
        """How far each row's error moves the coordinates, (n, k)."""
        if self.weights is None:
            return self.basis
        return self.basis * np.sqrt(self.weights)[:, None]

    @cached_property
    def _spread(self) -> Floats:
        return self._pulls.T @ self._pulls

    @cached_property
    def _middle(self) -> Floats:
        identity = np.eye(self.basis.shape[1])
        if self.weights is None:
            return -identity
        return np.block([[self._spread, -identity], [-identity, 0 * identity]])

    @cached_property
    def _pieces(self) -> list[tuple[Floats, Floats, Floats]]:
        return list(self._whitened(self.basis[:, :0]))

    def _whitened(self, beside: Floats) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Yield some units' Z, their whitened pull on the fit, and ``beside``.

        A long unit is compressed to fewer rows with the same cross-products.
        """
        k, width = self.basis.shape[1], len(self._middle)
        for _, rows in self.units.of_equal_size(width):
            both = np.concatenate([self._pulls[rows], beside[rows]], axis=2)
            if self.weights is not None:
                both = np.dstack([both[..., :k] / self.weights[rows, None], both])
            if rows.shape[1] > both.shape[2]:
                both = np.asarray(np.linalg.qr(both, "r"))
            z = both[..., :width]
            whitening = Whitening.of_gram(-product(z, self._middle) @ transposed(z))
            yield z, whitening.apply(z[..., width - k :]), both[..., width:]


@dataclass(frozen=True)
class RowDeletions:
    """What leaving out each row does, from one pass that keeps no (n, k) matrix.

    ``errors`` (n,) are the held-out ones, and NaN where the fit cannot spare a row.
    ``spread`` (k, k), the cross-products of the changes in the coordinates, is HC3.
    """

    leverage: Floats
    errors: Floats
    spread: Floats | None

    @classmethod
    def of(cls, fit: LinearFit, with_spread: bool) -> "RowDeletions":
        sample, errors, k = fit.sample, fit.resid(), fit.basis_map.shape[1]
        covariates, x, _ = sample.rows()
        leverage = sample.row_weights.copy()
        spread = np.zeros((k, k)) if with_spread else None
        for rows in blocks(len(x), k):
            basis = evaluate(sample, fit.basis_map, (covariates[rows], x[rows]))
            roots = np.sqrt(leverage[rows])
            leverage[rows] *= column_squares(basis.T)
            kept = 1 - leverage[rows]
            errors[rows] = ratio(errors[rows], kept * (kept > CANNOT_BE_SPARED), np.nan)
            if spread is not None:
                basis *= (roots * np.nan_to_num(errors[rows]))[:, None]
                spread += basis.T @ basis
        return cls(leverage, errors, spread)
