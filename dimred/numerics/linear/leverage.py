"""What deleting rows does to a least-squares fit, in closed form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dimred.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    blocks,
    column_squares,
    product,
    ratio,
    transposed,
)
from dimred.numerics.linear.equation import LinearFit, evaluate
from dimred.numerics.resample.partition import Partition

CANNOT_BE_SPARED = 1e-10


@dataclass(frozen=True)
class Whitening:
    """The map (I - H)^(-1/2), for H the held-out rows' block of a hat matrix."""

    vectors: Floats
    kept: Floats

    @classmethod
    def of(cls, basis: Floats) -> Whitening:
        """Build it from rows (B, g, k) of an orthonormal basis."""
        if basis.shape[1] == 1:
            leverage = column_squares(transposed(basis))
            return cls(np.ones((len(basis), 1, 1)), 1 - leverage)
        vectors, values, _ = np.linalg.svd(basis, full_matrices=False)
        return cls(vectors, 1 - values**2)

    @classmethod
    def of_gram(cls, gram: Floats) -> Whitening:
        """Build it from H itself."""
        values, vectors = np.linalg.eigh(gram)
        return cls(vectors, 1 - values)

    @property
    def least_kept(self) -> Floats:
        """The least eigenvalue of I - H; zero where the rows cannot be spared."""
        return self.kept.min(axis=1, initial=1.0)

    @property
    def lone(self) -> Bools:
        """Mark the directions (B, j) that only the held-out rows can estimate."""
        return self.kept <= CANNOT_BE_SPARED

    def apply(self, rows: Floats) -> Floats:
        """Map rows (B, g, j). A direction that cannot be spared maps to zero."""
        stretch = ratio(self.kept > CANNOT_BE_SPARED, np.sqrt(np.abs(self.kept)))[
            ..., None
        ]
        if rows.shape[1] == 1:
            return rows * stretch
        along = transposed(self.vectors) @ rows
        return rows + product(self.vectors, (stretch - 1) * along)


def deletion_effects(
    basis: Floats, resid: Floats, partition: Partition
) -> tuple[Floats, Floats]:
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
        spared = whitened.least_kept > CANNOT_BE_SPARED
        press[numbers] = np.where(spared, column_squares(errors)[:, 0], np.nan)
    return changes, press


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
class RowDeletions:
    """What leaving out each row does, from one pass that keeps no (n, k) matrix.

    Attributes
    ----------
    leverage, errors : (n,)
        An error is the row's held-out one, and NaN if the fit cannot spare the row.
    spread : (k, k) or None
        The cross-products of the changes in the coordinates, which is HC3.
    """

    leverage: Floats
    errors: Floats
    spread: Floats | None

    @classmethod
    def of(cls, fit: LinearFit, with_spread: bool) -> RowDeletions:
        """Delete each row of a least-squares fit in turn."""
        sample, errors = fit.sample, fit.resid()
        covariates, x, _ = sample.rows()
        leverage = sample.row_weights.copy()

        def delete(rows: slice) -> Floats | float:
            basis = evaluate(sample, fit.basis_map, (covariates[rows], x[rows]))
            roots = np.sqrt(leverage[rows])
            leverage[rows] *= column_squares(basis.T)
            kept = 1 - leverage[rows]
            errors[rows] = ratio(errors[rows], kept * (kept > CANNOT_BE_SPARED), np.nan)
            if not with_spread:
                return 0.0
            basis *= (roots * np.nan_to_num(errors[rows]))[:, None]
            return basis.T @ basis

        spread = sum(map(delete, blocks(len(x), fit.basis_map.shape[1])))
        return cls(leverage, errors, np.asarray(spread) if with_spread else None)
