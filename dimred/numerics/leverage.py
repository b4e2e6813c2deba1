"""What deleting rows does to a least-squares fit, in closed form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dimred.arrays import Floats, Ints, Pair, column_squares, dots, product, ratio
from dimred.numerics.equation import LinearFit, evaluate
from dimred.numerics.memory import blocks
from dimred.numerics.partition import Partition

CANNOT_BE_SPARED = 1e-10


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
    def lone(self) -> NDArray[np.bool_]:
        """Mark the directions (B, j) that only the held-out rows can estimate."""
        return self.kept <= CANNOT_BE_SPARED

    def apply(self, rows: Floats) -> Floats:
        """Map rows (B, g, j). A direction that cannot be spared maps to zero."""
        stretch = ratio(~self.lone, np.sqrt(np.abs(self.kept)))[..., None]
        if rows.shape[1] == 1:
            return rows * stretch
        along = self.vectors.swapaxes(1, 2) @ rows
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
            change: Floats = held.swapaxes(1, 2) @ errors
        else:
            # For long sets the same inverse is cheaper from the other side.
            whitened = Whitening.of_gram(held.swapaxes(1, 2) @ held)
            change = whitened.apply(whitened.apply(held.swapaxes(1, 2) @ errors))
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


class RowDeletions:
    """What leaving out each row does, from one pass that keeps no (n, k) matrix.

    ``errors`` (n,) are the held-out ones, and NaN where the fit cannot spare a row.
    ``spread`` (k, k), the cross-products of the changes in the coordinates, is HC3.
    """

    def __init__(self, fit: LinearFit, with_spread: bool) -> None:
        sample, k = fit.sample, fit.basis_map.shape[1]
        covariates, x, _ = sample.rows()
        self.leverage = leverage = sample.row_weights.copy()
        self.errors = errors = fit.resid()
        self.spread = np.zeros((k, k)) if with_spread else None
        for rows in blocks(len(x), k):
            basis = evaluate(sample, fit.basis_map, (covariates[rows], x[rows]))
            roots = np.sqrt(leverage[rows])
            leverage[rows] *= column_squares(basis.T)
            kept = 1 - leverage[rows]
            errors[rows] = ratio(errors[rows], kept * (kept > CANNOT_BE_SPARED), np.nan)
            if self.spread is not None:
                basis *= (roots * np.nan_to_num(errors[rows]))[:, None]
                self.spread += basis.T @ basis
