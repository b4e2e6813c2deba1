"""Least squares in the columns' written order, with aliased columns set aside."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dimred.arrays import EPS, Bools, Floats, Ints, column_squares, ratio
from dimred.numerics.memory import TINY_BLOCK, blocks

# A column is aliased if what is new in it is within this many roundings of zero.
ROUNDINGS = 32
# A smaller part in a dependency, in units of the columns' lengths, is rounding.
NEGLIGIBLE_PART = 1e-6


@dataclass(frozen=True)
class Factorization:
    """A QR factorization of the r columns that do not depend on earlier ones.

    ``kept`` (r,) has their positions in ``columns`` (m, p); the others are aliased.
    ``basis`` (m, r) is Q, and ``upper`` (r, r) is R, with a positive diagonal.
    """

    kept: Ints
    basis: Floats
    upper: Floats
    inverse: Floats
    columns: Floats

    @cached_property
    def aliased(self) -> Ints:
        return np.delete(np.arange(self.columns.shape[1]), self.kept)

    def solve(self, targets: Floats) -> Floats:
        """Regress ``targets`` (m, ...) on the kept columns."""
        # R is triangular already, so this is plain back substitution.
        return np.linalg.solve(self.upper, self.basis.T @ targets)

    @cached_property
    def dependencies(self) -> Floats:
        """Each aliased column as a combination of the kept ones, (r, p - r)."""
        return self.recipes(self.aliased)

    @cached_property
    def dependent(self) -> Bools:
        """Which columns are exact combinations of others, earlier or later."""
        dependent = np.ones(self.columns.shape[1], dtype=bool)
        dependent[self.kept] = False
        for piece in blocks(len(self.aliased), len(self.columns), TINY_BLOCK):
            dependent[self.kept] |= self.recipes(self.aliased[piece]).any(axis=1)
            if dependent.all():
                break
        return dependent

    def recipes(self, positions: Ints) -> Floats:
        """Write these aliased columns as combinations of the kept ones, (r, j)."""
        columns = self.columns[:, positions]
        weights = self.inverse @ (self.basis.T @ columns)
        parts = np.abs(weights) * np.sqrt(column_squares(self.upper))[:, None]
        whole = np.sqrt(column_squares(columns))
        return np.where(parts > NEGLIGIBLE_PART * whole, weights, 0.0)

    def inflation(self, norms: Floats) -> Floats:
        """Return variance inflation factors, given the columns' centred lengths.

        They are infinite for dependent columns and NaN for constant ones.
        """
        vif = np.full(len(norms), np.inf)
        vif[self.kept] = column_squares(self.inverse.T) * norms[self.kept] ** 2
        vif[self.dependent] = np.inf
        vif[norms == 0] = np.nan
        return vif


def factorize(
    columns: Floats, raw_norm: Floats, max_rank: int | None = None
) -> Factorization:
    """Factorize ``columns``, whose lengths before centring were ``raw_norm``.

    Those lengths set each column's rounding error, so the verdict on aliasing
    is the same in any units and survives a large shift.
    """
    limit = min(*columns.shape, len(columns) if max_rank is None else max_rank)
    found = _decompose(columns, np.flatnonzero(columns.any(axis=0))[:limit])
    if found is None or not np.all(_is_new(found.inverse, raw_norm[found.kept])):
        found = _decompose(columns, _independent_columns(columns, raw_norm, limit))
    assert found is not None
    return found


def _decompose(columns: Floats, kept: Ints) -> Factorization | None:
    basis, upper = np.linalg.qr(columns[:, kept])
    signs = np.sign(np.diag(upper))
    if not signs.all():
        return None
    upper *= signs[:, None]
    return Factorization(kept, basis * signs, upper, np.linalg.inv(upper), columns)


def _is_new(inverse: Floats, raw_norm: Floats) -> Bools:
    # Column j of the inverse builds the j-th unit vector from the data, so this
    # is the rounding error that the unit vector carries.
    with np.errstate(over="ignore", invalid="ignore"):
        return ROUNDINGS * EPS * (raw_norm @ np.abs(inverse)) < 1


def _independent_columns(columns: Floats, raw_norm: Floats, limit: int) -> Ints:
    basis = np.zeros((limit, len(columns)))
    inverse = np.zeros((limit, limit))
    kept: list[int] = []
    for position, column in enumerate(columns.T):
        r = len(kept)
        if r == limit:
            break
        known = basis[:r] @ column
        rest = column - known @ basis[:r]
        rest -= (basis[:r] @ rest) @ basis[:r]
        scale = ratio(1.0, np.linalg.norm(rest))
        recipe = np.append(-inverse[:r, :r] @ known, 1.0) * scale
        if scale and _is_new(recipe, raw_norm[[*kept, position]]):
            basis[r], inverse[: r + 1, r] = rest * scale, recipe
            kept.append(position)
    return np.array(kept, dtype=int)


# The bits of a double that a single lacks, and the last two that it has.
_LACKING, _LAST = np.uint64(2**29 - 1), np.uint64(3 * 2**29)
# The verdict on aliasing allows many roundings of a double, but just one of a single.
SINGLE = float(np.finfo(np.float32).eps) / (ROUNDINGS * EPS)
ROWS_TRIED = 32


def coarseness(matrix: Floats) -> Floats:
    """Return how many times a double's rounding error each column carries.

    Columns from Stata, for one, were once rounded to single precision.
    The values decide, since a dtype is lost on the way. Whole numbers and short
    fractions fit a single without rounding, and count as exact.
    """
    rows = np.asarray(matrix[:: -(-len(matrix) // ROWS_TRIED)], dtype=float)
    bits = np.bitwise_or.reduce(rows.view(np.uint64), axis=0)
    single = ((bits & _LACKING) == 0) & ((bits & _LAST) != 0)
    single[single] = (rows[:, single] % 1 != 0).any(axis=0)
    return np.where(single, SINGLE, 1.0)
